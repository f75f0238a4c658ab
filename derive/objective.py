"""An objective, typed once: everything else is derived from it."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from derive import stored
from derive.core.nodes import Node, Sym, walk
from derive.errors import InputError
from derive.notation.latex import latex, symbol
from derive.notation.text import text
from derive.optima.optimisable import Optimisable
from derive.verdict import Verdict

if TYPE_CHECKING:
    from derive.codegen.compiled import Compiled

# Version 1 of the pickle was a call of the constructor, and has no state to migrate.
_MIGRATIONS: list[stored.Migration] = [dict]


class Objective(Optimisable):
    """A scalar function of the variables `wrt`, as text, LaTeX, or a SymPy or core expression.

    `shapes` gives names their sizes, such as {"X": ("n", "d"), "w": ("d",), "b": ()}; those left out are
    inferred. `assume` says that a name is symmetric, positive-semidefinite, positive-definite, positive,
    binary or sign. `name` is the objective's symbol in derivations. `subject_to` lists constraints, with
    =, <= or >=.
    """

    __module__ = "derive"  # A pickle names the class by its public name.

    def compile(self) -> Compiled:
        return self._compiled

    @cached_property
    def _compiled(self) -> Compiled:
        from derive.codegen.compiled import Compiled

        return Compiled(self)

    def check(
        self, claim: Any, wrt: Any = None, of: str | None = None, maximize: bool | None = None
    ) -> Verdict:
        """A verdict on a claimed `gradient`, `hessian`, `solution` or `dual`.

        A left side, as in dJ/dw = ..., says what `of` and `wrt` do not. Failing that, it is a gradient.
        """
        from derive.claims import check_claim

        return check_claim(self, claim, wrt, of, maximize)

    def __getstate__(self) -> tuple[int, stored.State]:
        return stored.pack({"arguments": self._plain_arguments(), "shapes": self.shapes}, _MIGRATIONS)

    def _plain_arguments(self) -> dict[str, Any]:
        """A core expression, such as a Lagrangian's, is kept as text, so that its classes may move."""
        if not isinstance(self._given["expression"], Node):
            return self._given
        relations = [each.relation for each in self.constraints]
        arrays = (part for part in walk(*self.problem.arrays, *relations) if isinstance(part, Sym))
        return self._given | {
            "expression": self.text,
            "shapes": self.shapes,
            "assume": {array.name: array.assumption for array in arrays if array.assumption},
            "subject_to": tuple(map(text, relations)),
        }

    def __setstate__(self, packed: tuple[int, stored.State]) -> None:
        """The stored shapes are declared if they would no longer be inferred, so that the meaning stays."""
        state = stored.unpack(packed, _MIGRATIONS)
        with suppress(InputError):
            Objective.__init__(self, **state["arguments"])
            if self.shapes == state["shapes"]:
                return
        vars(self).clear()
        Objective.__init__(self, **state["arguments"] | {"shapes": state["shapes"]})

    def __repr__(self) -> str:
        wrt = self.wrt[0] if len(self.wrt) == 1 else list(self.wrt)
        constraints = [text(each.relation) for each in self.constraints]
        return f"Objective({self.text!r}, wrt={wrt!r}{f', subject_to={constraints!r}' * bool(constraints)})"

    def _repr_latex_(self) -> str:
        arguments = ", ".join(map(symbol, self.wrt))
        constraints = r",\ ".join(latex(each.relation) for each in self.constraints)
        after = rf"\quad \text{{subject to}} \quad {constraints}" * bool(constraints)
        return rf"$\displaystyle {symbol(self.problem.label)}({arguments}) = {self.latex}{after}$"
