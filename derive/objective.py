"""An objective, typed once: everything else is derived from it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from derive import stored
from derive.algebra.canonical import canonical
from derive.algebra.present import plainly
from derive.calculus import hessian as second_order
from derive.calculus.backpropagation import Gradients, gradients
from derive.calculus.components import components
from derive.calculus.convexity import Convexity, convexity
from derive.calculus.gradient import Gradient, gradient
from derive.calculus.passage import Form, checked_form
from derive.calculus.problem import Problem
from derive.calculus.stationary import Solution, stationary_point
from derive.check.checker import Checker
from derive.core import nodes
from derive.core.indices import Stack
from derive.core.nodes import Dim, Node, Sym
from derive.derivation import Derivation
from derive.errors import InputError, ShapeError
from derive.message import Message
from derive.notation.declarations import Shapes, check_name
from derive.notation.latex import latex, symbol
from derive.notation.objectives import Ranks, interpret, ranks_of, variable_names
from derive.notation.parse import Interpretation
from derive.notation.text import carrying, text
from derive.verdict import Verdict

if TYPE_CHECKING:
    from derive.codegen.compiled import Compiled

# Version 1 of the pickle was a call of the constructor, and has no state to migrate.
_MIGRATIONS: list[stored.Migration] = [dict]

T = TypeVar("T")


class Objective:
    """A scalar function of the variables `wrt`, as text, LaTeX, or a SymPy or core expression.

    `shapes` gives names their sizes, such as {"X": ("n", "d"), "w": ("d",), "b": ()}; those left out are
    inferred. `assume` says that a name is symmetric, positive-semidefinite, positive-definite, positive,
    binary or sign. `name` is the objective's symbol in derivations.
    """

    __module__ = "derive"  # A pickle names the class by its public name.

    def __init__(
        self,
        expression: Any,
        wrt: Any,
        shapes: Shapes | None = None,
        assume: Mapping[str, str] | None = None,
        name: str = "J",
    ) -> None:
        self.wrt: tuple[str, ...] = variable_names(wrt)
        # The arguments by name, from which a pickle builds the objective again.
        self._given: dict[str, Any] = {"expression": expression, "wrt": self.wrt, "name": name} | {
            key: dict(value) if isinstance(value, Mapping) else value
            for key, value in (("shapes", shapes), ("assume", assume))
        }
        self.reading = self._read()
        self.scope = self.reading.scope
        self._variables = tuple(map(self.reading.variable, self.wrt))
        check_name(name)
        self._derived: dict[tuple[Any, ...], Any] = {}

    def _read(self, given: Ranks | None = None) -> Interpretation:
        arguments = self._given
        return interpret(
            arguments["expression"], self.wrt, arguments["shapes"], arguments["assume"], given=given
        )

    @cached_property
    def problem(self) -> Problem:
        """Where a variable's shape is in doubt, this raises the question, which arrays may yet answer."""
        reading, name = self.reading.settled(self.wrt), self._given["name"]
        node = _respelled(reading.node) if reading.symbols else reading.node
        wishes = f"{reading.label if name == 'J' else ''} {name} L f F"
        label = nodes.fresh_name(wishes, nodes.names_in(node) | set(self.scope.names))
        return Problem(node, self._variables, label, self.scope.inferred, reading.symbols)

    def with_arrays(self, data: Mapping[str, Any], start: Mapping[str, Any] | None = None) -> Objective:
        """The objective with its inferred shapes read again, from these arrays; itself if none changes."""
        ranks = ranks_of({**data, **(start or {})}, self.reading)
        key = (Objective.with_arrays, *ranks.items())
        if key not in self._derived:
            self._derived[key] = self._with_ranks(ranks)
        if self._derived[key] is None and start:
            return self.with_arrays(data)
        return self._derived[key] or self

    def _with_ranks(self, ranks: Ranks) -> Objective | None:
        """None if no reading fits the arrays. Their own reader then says which does not fit."""
        try:
            reading = self._read(ranks) if ranks else self.reading
        except ShapeError:
            return None
        shapes = reading.settled(self.wrt).shapes
        if shapes == self.reading.shapes and not self.reading.rivals.keys() & set(self.wrt):
            return self
        return self._declared(shapes)

    def _declared(self, shapes: Shapes) -> Objective:
        arguments: dict[str, Any] = self._given | {"shapes": shapes}
        return Objective(**arguments)

    @cached_property
    def rivals(self) -> dict[str, Objective]:
        """For each name whose shape no firm convention chose, the objective with its other shape."""
        others = self.reading.rivals.items()
        return {name: self._declared(other.shapes) for name, other in others}

    @property
    def text(self) -> str:
        return carrying(text, "; ", self.problem.expression)

    @property
    def latex(self) -> str:
        return carrying(latex, r";\quad ", self.problem.expression)

    @property
    def expression(self) -> Any:
        """The objective in SymPy's own classes."""
        from derive.notation.sympy_bridge import to_sympy

        return to_sympy(self.problem.expression, None, self.problem.symbols)

    @cached_property
    def shapes(self) -> dict[str, tuple[Dim, ...]]:
        """The shape of every name in the objective, declared or inferred."""
        return {array.name: nodes.declared(array) for array in self.problem.arrays}

    @property
    def inferred(self) -> tuple[str, ...]:
        return self.scope.inferred

    def variable(self, name: Any = None) -> Sym:
        """The variable of this name. The name may be left out where there is only one."""
        if name is None and len(self.wrt) > 1:
            raise InputError(Message("notation.which-variable", name=repr(self.wrt[0])))
        if name is not None and str(name) not in self.wrt:
            raise InputError(Message("notation.not-a-variable", name=str(name), names=", ".join(self.wrt)))
        return self.problem.variables[self.wrt.index(str(name)) if name is not None else 0]

    def _once(self, make: Callable[..., T], *arguments: Any) -> T:
        key = (make, *(id(a) if isinstance(a, Derivation) else a for a in arguments))
        if key not in self._derived:
            self._derived[key] = make(self.problem, *arguments)
        return self._derived[key]

    def gradient(self, wrt: Any = None, form: Form = None) -> Gradient:
        """In the `form` "index" or "matrix"; by default, in that of the objective."""
        return self._once(gradient, self.variable(wrt), checked_form(form))

    def gradients(self) -> Gradients:
        """By all the variables, in one derivation that shares its work: backpropagation."""
        return self._once(gradients)

    def components(self, wrt: Any = None) -> Derivation | None:
        """The gradient's general entry, where that is a sum over the rows of a matrix."""
        return self._once(components, self.gradient(wrt), self.variable(wrt))

    def hessian(self, wrt: Any = None, by: Any = None, form: Form = None) -> Derivation:
        """The Hessian, or with `by` the block for two variables.

        For a matrix variable, whose Hessian is no matrix, this is its product with a direction.
        """
        return self.hessian_block(wrt, by, form)[0]

    def hessian_block(self, wrt: Any = None, by: Any = None, form: Form = None) -> tuple[Derivation, bool]:
        """`hessian`, and whether its result is the matrix itself."""
        first = self.gradient(wrt, "index" if checked_form(form) == "index" else None)
        return self._once(second_order.hessian, first, self.variable(wrt), self.variable(by or wrt), form)

    def hvp(self, wrt: Any = None, form: Form = None) -> Derivation:
        """The Hessian times a direction in which all the variables move."""
        first = self.gradient(wrt, "index" if checked_form(form) == "index" else None)
        return self._once(second_order.product, first, self.variable(wrt), self.problem.variables, form)

    def stationary_point(self, wrt: Any = None, form: Form = None) -> Solution | None:
        """The closed form or the eigenproblem, with other variables held fixed; None if there is neither."""
        if wrt is None and len(self.wrt) > 1:
            return None
        first = self.gradient(wrt, form)
        first = self.gradient(wrt, "matrix") if isinstance(first.expression, Stack) else first
        return self._once(stationary_point, first, self.variable(wrt))

    def convexity(self) -> Convexity:
        """In all the variables together, for every value of the data that the assumptions allow."""
        return self._once(convexity)

    def compile(self) -> Compiled:
        return self._compiled

    @cached_property
    def _compiled(self) -> Compiled:
        from derive.codegen.compiled import Compiled

        return Compiled(self)

    def check(self, claim: Any, wrt: Any = None, of: str = "gradient") -> Verdict:
        """A verdict on a claimed `gradient`, `hessian` or `solution`."""
        from derive.claims import check_claim

        return check_claim(self, claim, wrt, of)

    def __getstate__(self) -> tuple[int, stored.State]:
        return stored.pack({"arguments": self._given, "shapes": self.shapes}, _MIGRATIONS)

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
        return f"Objective({self.text!r}, wrt={self.wrt[0] if len(self.wrt) == 1 else list(self.wrt)!r})"

    def _repr_latex_(self) -> str:
        arguments = ", ".join(map(symbol, self.wrt))
        return rf"$\displaystyle {symbol(self.problem.label)}({arguments}) = {self.latex}$"


def _respelled(node: Node) -> Node:
    """SymPy reorders what it is given, so its spelling is nobody's, and a plainer one may take its place."""
    plain = plainly(canonical(node))
    return plain if plain.symbols == node.symbols and Checker(node).equal(node, plain).passed else node
