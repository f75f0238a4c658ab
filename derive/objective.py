"""An objective, typed once: everything else is derived from it."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import sympy

from derive import stored
from derive.algebra.canonical import canonical
from derive.algebra.present import plainly
from derive.calculus import hessian as second_order
from derive.calculus.components import components
from derive.calculus.convexity import Convexity, convexity
from derive.calculus.gradient import Gradient, gradient
from derive.calculus.problem import Problem
from derive.calculus.stationary import Solution, stationary_point
from derive.check.checker import Checker
from derive.core import nodes
from derive.core.nodes import Dim, Node, Sym
from derive.derivation import Derivation
from derive.errors import InputError, NotationError
from derive.notation.latex import latex, symbol
from derive.notation.parse import Scope, Shapes, as_product, check_name, parse
from derive.notation.text import text
from derive.verdict import Verdict

if TYPE_CHECKING:
    from derive.codegen.compiled import Compiled

MAX_OPERATIONS = 1000
# Version 1 of the pickle was a call of the constructor, and has no state to migrate.
_MIGRATIONS: list[stored.Migration] = [dict]

T = TypeVar("T")


class Objective:
    """A scalar function of the variables `wrt`, in the notation or as a SymPy expression.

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
        self.wrt: tuple[str, ...] = _names(wrt)
        # The arguments by name, from which a pickle builds the objective again.
        self._given = {"expression": expression, "wrt": self.wrt, "name": name} | {
            key: dict(value) if isinstance(value, Mapping) else value
            for key, value in (("shapes", shapes), ("assume", assume))
        }
        symbols: Mapping[str, Any] = {}
        if isinstance(expression, sympy.Basic):
            from derive.notation.sympy_bridge import FromSympy

            spelled = FromSympy(expression)
            expression, symbols = spelled.text, spelled.symbols
            shapes, assume = (
                {**(shapes or {}), **spelled.shapes},
                {**spelled.assume, **{str(k): v for k, v in (assume or {}).items()}},
            )
        if not isinstance(expression, str):
            raise InputError(f"An objective is text or a SymPy expression, not {type(expression).__name__}.")
        node, self.scope = parse(expression, shapes, assume, self.wrt, scalar=True)
        if node.order[0] > 2 * MAX_OPERATIONS:
            raise InputError(f"The objective is too long; the limit is about {MAX_OPERATIONS:,} operations.")
        node = _respelled(node) if symbols else node
        variables = tuple(_variable(name, node, self.scope, expression) for name in self.wrt)
        label = nodes.fresh_name(f"{check_name(name)} L f F", nodes.names_in(node) | set(self.scope.names))
        self.problem = Problem(node, variables, label, self.scope.inferred, symbols)
        self._derived: dict[tuple[Any, ...], Any] = {}

    @property
    def text(self) -> str:
        return text(self.problem.expression)

    @property
    def latex(self) -> str:
        return latex(self.problem.expression)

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
            raise InputError(f"There are several variables: say which, as in gradient({self.wrt[0]!r}).")
        if name is not None and str(name) not in self.wrt:
            raise InputError(f"{name} is not a variable here. The variables are {', '.join(self.wrt)}.")
        return self.problem.variables[self.wrt.index(str(name)) if name is not None else 0]

    def _once(self, make: Callable[..., T], *arguments: Any) -> T:
        key = (make, *(id(a) if isinstance(a, Derivation) else a for a in arguments))
        if key not in self._derived:
            self._derived[key] = make(self.problem, *arguments)
        return self._derived[key]

    def gradient(self, wrt: Any = None) -> Gradient:
        return self._once(gradient, self.variable(wrt))

    def components(self, wrt: Any = None) -> Derivation | None:
        """The gradient's general entry, where that is a sum over the rows of a matrix."""
        return self._once(components, self.gradient(wrt), self.variable(wrt))

    def hessian(self, wrt: Any = None, by: Any = None) -> Derivation:
        """The Hessian, or with `by` the block for two variables.

        For a matrix variable, whose Hessian is no matrix, this is its product with a direction.
        """
        return self.hessian_block(wrt, by)[0]

    def hessian_block(self, wrt: Any = None, by: Any = None) -> tuple[Derivation, bool]:
        """`hessian`, and whether its result is the matrix itself."""
        return self._once(
            second_order.hessian, self.gradient(wrt), self.variable(wrt), self.variable(by or wrt)
        )

    def hvp(self, wrt: Any = None) -> Derivation:
        """The Hessian times a direction in which all the variables move."""
        return self._once(
            second_order.product, self.gradient(wrt), self.variable(wrt), self.problem.variables
        )

    def stationary_point(self, wrt: Any = None) -> Solution | None:
        """The closed form or the eigenproblem, with other variables held fixed; None if there is neither."""
        if wrt is None and len(self.wrt) > 1:
            return None
        return self._once(stationary_point, self.gradient(wrt), self.variable(wrt))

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


def _names(wrt: Any) -> tuple[str, ...]:
    several = isinstance(wrt, Sequence) and not isinstance(wrt, str)
    names = tuple(check_name(getattr(name, "name", name)) for name in (wrt if several else [wrt]))
    if not names or len(set(names)) < len(names):
        raise InputError("wrt must name one or more variables, each of them once.")
    return names


def _variable(name: str, expression: Node, scope: Scope, typed: str) -> Sym:
    variable = scope.names.get(name)
    if not isinstance(variable, Sym) or variable not in expression.symbols:
        names = sorted(str(array) for array in expression.symbols)
        near = difflib.get_close_matches(name, names, 1) or [
            other for other in names if other.lower() == name.lower()
        ]
        joined = (as_product(other, [name, other.replace(name, "")]) for other in names)
        listed = f"Its names are {', '.join(names)}." if names else "It has no names."
        mend = next(filter(None, joined), f"Did you mean {near[0]}?" if near else listed)
        raise NotationError(f"The variable {name} is not in the objective.", typed, 0, len(typed), mend)
    if variable.assumption in nodes.LABELS:
        raise InputError(
            f"{name} is assumed to take two values, so it has no derivative. Drop that assumption."
        )
    if variable.assumption == "positive-semidefinite":
        raise InputError(
            f"{name} is a variable, and needs room to move. Assume it positive-definite instead."
        )
    return variable
