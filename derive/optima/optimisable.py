"""An objective's constraints, and what is derived about its optima."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import Any, Self

from derive.calculus.differentiable import Differentiable
from derive.calculus.passage import Form, checked_form
from derive.core.nodes import Node, Relation, Sym, replace
from derive.errors import InputError
from derive.message import Message
from derive.notation.declarations import Shapes
from derive.notation.objectives import variable_names
from derive.optima.conditions import Conditions, conditions
from derive.optima.constraints import Lagrangian, lagrangian_of, with_multipliers
from derive.optima.domain import SETS, implied
from derive.optima.dual import Dual, dual
from derive.optima.solution import Solution, Unsolved
from derive.optima.stationary import linear_system, stationary_point


class Optimisable(Differentiable):
    """The part of `derive.Objective` against which claims are judged."""

    def __init__(
        self,
        expression: Any,
        wrt: Any,
        shapes: Shapes | None = None,
        assume: Mapping[str, str] | None = None,
        name: str = "J",
        subject_to: Any = (),
    ) -> None:
        super().__init__(expression, wrt, shapes, assume, name, subject_to)
        relations = list(chain.from_iterable(self.reading.relations))
        taken = {*self.scope.names, self.reading.label, name}
        self.constraints = with_multipliers(relations, self.reading.node, self._variables, taken)

    @cached_property
    def explicit(self) -> Self:
        """The same problem, in which "p is a probability" and "W is orthonormal" are further constraints."""
        assumed = [v for v in self.problem.variables if v.assumption in SETS]
        if not assumed:
            return self
        plain = {v: Sym(v.name, v.shape) for v in assumed}
        own = [
            Relation(c.relation.sign, *(replace(side, plain) for side in c.relation.args))
            for c in self.constraints
        ]
        more = [relation for v in assumed for relation in implied(plain[v], v.assumption, own)]
        expression = replace(self.problem.expression, plain)
        return type(self)(expression, self.wrt, name=self.problem.label, subject_to=[*own, *more])

    def stationary_point(
        self, wrt: Any = None, form: Form = None, maximize: bool | None = None
    ) -> Solution | None:
        """The closed form or the eigenproblem, under the constraints; None if there is neither.

        It is for all the variables together, or for those in `wrt` with the others held fixed. `maximize`
        chooses among several solutions, and says on which side an inequality holds.
        """
        found = self.stationary_equations(wrt, form, maximize)
        return found if isinstance(found, Solution) else None

    def stationary_equations(
        self, wrt: Any = None, form: Form = None, maximize: bool | None = None
    ) -> Solution | Unsolved:
        """`stationary_point` or, where there is none, the equations as far as they go, with the `reason`."""
        variables = tuple(map(self.explicit.variable, self.wrt if wrt is None else variable_names(wrt)))
        whole = self._lagrangian(bool(maximize), checked_form(form))
        return self._kept(stationary_point, whole, variables, maximize)

    def linear_system(self) -> Solution | None:
        """For solvers: `stationary_point`, only of a linear gradient or a Rayleigh quotient."""
        if len(self.wrt) > 1 or self.explicit.constraints:
            return None
        return self._kept(linear_system, self._lagrangian(False, None), self.variable())

    def lagrangian(self, maximize: bool = False) -> Self:
        """A function of the same variables, in which the multipliers are further names."""
        if self.explicit is not self:
            return self.explicit.lagrangian(maximize)
        return self._kept(self._as_lagrangian, self._has_sides and maximize) if self.constraints else self

    def conditions(self, maximize: bool = False) -> Conditions:
        """The Karush–Kuhn–Tucker conditions."""
        return self._kept(conditions, self._lagrangian(maximize, None))

    def dual(self, maximize: bool = False) -> Dual | None:
        """The Lagrange dual, with an `objective` to solve; None if the inner problem has no closed form."""
        if not self.explicit.constraints:
            raise InputError(Message("optima.no-constraints"))
        return self._kept(dual, self._lagrangian(maximize, None), type(self)._of_dual)

    @property
    def _has_sides(self) -> bool:
        return any(not each.is_equation for each in self.constraints)

    def _lagrangian(self, maximize: bool, form: Form) -> Lagrangian:
        if self.explicit is not self:
            return self.explicit._lagrangian(maximize, form)
        if (key := (Lagrangian, maximize, form)) not in self._derived:
            whole = self.lagrangian(maximize)
            derived = partial(whole.gradient, form=form)
            self._derived[key] = Lagrangian(
                self.problem, self.constraints, whole.problem, maximize, form, derived
            )
        return self._derived[key]

    def _as_lagrangian(self, maximize: bool) -> Self:
        problem = lagrangian_of(self.problem, self.constraints, maximize)
        whole = type(self)(problem.expression, self.wrt, name=problem.label)
        whole.problem = problem  # which knows what was inferred, and the caller's SymPy symbols
        return whole

    @classmethod
    def _of_dual(cls, value: Node, multipliers: Sequence[Sym], relations: Sequence[Node], name: str) -> Self:
        return cls(value, multipliers, name=name, subject_to=relations)
