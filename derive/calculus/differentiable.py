"""An objective as it was read, and its derivatives, each derived once."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, Self, TypeVar

from derive.algebra.canonical import canonical
from derive.algebra.present import plainly
from derive.calculus import hessian as second_order
from derive.calculus.backpropagation import Gradients, gradients
from derive.calculus.components import components
from derive.calculus.convexity import Convexity, convexity
from derive.calculus.gradient import Gradient, gradient
from derive.calculus.passage import Form, checked_form
from derive.calculus.problem import Problem
from derive.check.checker import Checker
from derive.core import nodes
from derive.core.garbage import seldom_collected
from derive.core.nodes import Dim, Node, Sym
from derive.derivation import Derivation
from derive.errors import InputError, ShapeError
from derive.message import Message
from derive.notation.declarations import Shapes, check_name
from derive.notation.latex import latex
from derive.notation.objectives import Ranks, interpret, ranks_of, variable_names
from derive.notation.parse import Interpretation
from derive.notation.text import carrying, text

T = TypeVar("T")


class Differentiable:
    """The part of `derive.Objective` from which code is generated."""

    def __init__(
        self,
        expression: Any,
        wrt: Any,
        shapes: Shapes | None = None,
        assume: Mapping[str, str] | None = None,
        name: str = "J",
        subject_to: Any = (),
    ) -> None:
        self.wrt: tuple[str, ...] = variable_names(wrt)
        # The arguments by name, from which a pickle builds the objective again.
        self._given: dict[str, Any] = {"expression": expression, "wrt": self.wrt, "name": name} | {
            key: dict(value) if isinstance(value, Mapping) else value
            for key, value in (("shapes", shapes), ("assume", assume))
        }
        if subject_to is not None and (listed := _listed(subject_to)):
            self._given["subject_to"] = listed
        self.reading = self._read()
        self.scope = self.reading.scope
        self._variables = tuple(map(self.reading.variable, self.wrt))
        check_name(name)
        self._derived: dict[tuple[Any, ...], Any] = {}

    def _read(self, given: Ranks | None = None) -> Interpretation:
        expression, shapes, assume = (self._given[key] for key in ("expression", "shapes", "assume"))
        return interpret(expression, self.wrt, shapes, assume, self._given.get("subject_to", ()), given)

    @cached_property
    def problem(self) -> Problem:
        """Where a variable's shape is in doubt, this raises the question, which arrays may yet answer."""
        reading, name = self.reading.settled(self.wrt), self._given["name"]
        node = _respelled(reading.node) if reading.symbols else reading.node
        wishes = f"{reading.label if name == 'J' else ''} {name} L f F"
        label = nodes.fresh_name(wishes, nodes.names_in(node) | set(self.scope.names))
        return Problem(node, self._variables, label, self.scope.inferred, reading.symbols)

    def with_arrays(self, data: Mapping[str, Any], start: Mapping[str, Any] | None = None) -> Self:
        """The objective with its inferred shapes read again, from these arrays; itself if none changes."""
        ranks = ranks_of({**data, **(start or {})}, self.reading)
        key = (Differentiable.with_arrays, *ranks.items())
        if key not in self._derived:
            self._derived[key] = self._with_ranks(ranks)
        if self._derived[key] is None and start:
            return self.with_arrays(data)
        return self._derived[key] or self

    def _with_ranks(self, ranks: Ranks) -> Self | None:
        """None if no reading fits the arrays. Their own reader then says which does not fit."""
        try:
            reading = self._read(ranks) if ranks else self.reading
        except ShapeError:
            return None
        shapes = reading.settled(self.wrt).shapes
        if shapes == self.reading.shapes and not self.reading.rivals.keys() & set(self.wrt):
            return self
        return self._declared(shapes)

    def _declared(self, shapes: Shapes) -> Self:
        arguments: dict[str, Any] = self._given | {"shapes": shapes}
        return type(self)(**arguments)

    @cached_property
    def rivals(self) -> dict[str, Self]:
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
        """The shape of every name in the objective and its constraints, declared or inferred."""
        parts = nodes.walk(*self.problem.arrays, *chain.from_iterable(self.reading.relations))
        return {array.name: nodes.declared(array) for array in parts if isinstance(array, Sym)}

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
        return self._kept(make, self.problem, *arguments)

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

    @seldom_collected()
    def _kept(self, make: Callable[..., T], *arguments: Any) -> T:
        key = (make, *(id(a) if isinstance(a, Derivation) else a for a in arguments))
        if key not in self._derived:
            self._derived[key] = make(*arguments)
        return self._derived[key]

    def convexity(self) -> Convexity:
        """In all the variables together, for every value of the data that the assumptions allow."""
        return self._once(convexity)


def _respelled(node: Node) -> Node:
    """SymPy reorders what it is given, so its spelling is nobody's, and a plainer one may take its place."""
    plain = plainly(canonical(node))
    return plain if plain.symbols == node.symbols and Checker(node).equal(node, plain).passed else node


def _listed(constraints: Any) -> tuple[Any, ...]:
    several = isinstance(constraints, Sequence) and not isinstance(constraints, str)
    return tuple(constraints) if several else (constraints,)
