"""The formulas of an objective's value and derivatives, their programs, and what they assume."""

from __future__ import annotations

import warnings
from functools import cache, cached_property
from itertools import combinations_with_replacement

from derive.algebra.canonical import canonical
from derive.algebra.forms import matrix_form
from derive.algebra.simplify import Simplifier
from derive.calculus.differentiable import Differentiable
from derive.calculus.hessian import directions
from derive.codegen.arrays import (
    refusal,
)
from derive.codegen.differences import Differences
from derive.codegen.kinks import one_sided
from derive.codegen.labels import compared_with_indices
from derive.codegen.program import Program
from derive.core.nodes import DISTRIBUTIONS, LABELS, Node, declared, dimensions
from derive.derivation import Derivation, DerivationError
from derive.message import Message

_MOST_BLOCKED = 3  # variables, above which the Hessian is assembled from products


def trusted(derivation: Derivation) -> Node:
    """The result of a derivation that no check has refuted."""
    for step in derivation.steps:
        if step.status == "failed":
            raise DerivationError(Message("arrays.refuted", line=step.text))
    if not derivation.verified:
        warnings.warn(Message("arrays.unchecked", title=derivation.title), RuntimeWarning, stacklevel=2)
    return derivation.expression


def _in_matrix_form(objective: Differentiable) -> Differentiable:
    """The same objective without indices, if it has such a form: its derivatives make the quickest code."""
    problem = objective.problem
    form = None if problem.definitions.bodies else matrix_form(problem.expression)
    if form is None or form is problem.expression or form.symbols != problem.expression.symbols:
        return objective
    if not problem.checker.equal(problem.expression, form).passed:
        return objective
    return type(objective)(form, objective.wrt, name=problem.label)


class Programs:
    """Each is derived and generated when it is first needed."""

    def __init__(self, objective: Differentiable) -> None:
        self.objective, self.problem = objective, objective.problem
        self._derived = _in_matrix_form(objective)
        self.variables = {variable.name: declared(variable) for variable in self.problem.variables}
        self.directions = {
            variable.name: direction for variable, direction in directions(self._derived.problem).items()
        }
        self._unused = (
            set(objective.scope.names) - {array.name for array in self.problem.arrays} - objective.scope.sizes
        )
        # Every function takes the same sizes, whether or not its own formula has them.
        loose = set(dimensions(self.problem.expression)) - {
            dim for array in self.problem.arrays for dim in array.shape
        }
        self._loose = {dim for dim in loose if isinstance(dim, str)}
        self._checked = cache(self.assumed_for)
        self._programs: dict[tuple[str, ...], Program] = {}

    def program(self, *wanted: str) -> Program:
        """The program whose results are, in turn, those of each of `wanted`. "hvp" may be among them."""
        if wanted not in self._programs:
            arrays = self.problem.arrays + tuple(self.directions.values()) * ("hvp" in wanted)
            results = [
                formula if name == "value" else one_sided(formula, self.problem.variables)
                for name in wanted
                for formula in self.formulas(name)
            ]
            program = self._programs[wanted] = Program(results, arrays, self.problem.variables)
            program.loose |= self._loose
            program.compared = compared_with_indices(self.problem.expression)
        return self._programs[wanted]

    def formulas(self, name: str) -> list[Node]:
        """The expressions of the value, or of the gradient, hvp or hessian for each variable or pair."""
        if name == "value":
            return [self._stable_objective]
        if name == "hessian":
            return list(self.hessian_blocks.values())
        if name not in ("gradient", "hvp"):
            raise refusal("no-result", name=repr(name))
        derived = {v: trusted(self._derivation(name, v.name)) for v in self.problem.variables}
        return [getattr(self._differences, name)(formula, v) for v, formula in derived.items()]

    def _derivation(self, name: str, variable: str) -> Derivation:
        """Where there are definitions, the gradients share their work by backpropagation."""
        if name == "gradient" and len(self.variables) > 1 and self.problem.definitions.bodies:
            return self._derived.gradients()[variable]
        return getattr(self._derived, name)(variable)

    @cached_property
    def _differences(self) -> Differences:
        return Differences(self._derived.problem, self._stable_objective)

    @cached_property
    def _stable_objective(self) -> Node:
        """The objective as it was typed, but for the functions that `identities` recognise in it."""
        problem, form = self._derived.problem, canonical(self._derived.problem.expression)
        known = Simplifier().recognise(form)
        if known is form or not problem.checker.equal(problem.expression, problem.present(known)).passed:
            return problem.expression
        return problem.present(known)

    @cached_property
    def hessian_blocks(self) -> dict[tuple[str, str], Node]:
        """The blocks on and above the diagonal; none if the Hessian is to be assembled from products."""
        if len(self.variables) > _MOST_BLOCKED or any(len(shape) > 1 for shape in self.variables.values()):
            return {}
        blocks = {
            pair: self._derived.hessian_block(*pair)
            for pair in combinations_with_replacement(self.variables, 2)
        }
        if not all(whole for _, whole in blocks.values()):
            return {}
        return {
            pair: self._differences.hessian(trusted(block), *map(self.objective.variable, pair))
            for pair, (block, _) in blocks.items()
        }

    @cached_property
    def assumed(self) -> dict[str, str]:
        """What the arrays must satisfy for the derivatives to be right."""
        used = {
            name: kind
            for v in self.variables
            for name, kind in self._derivation("gradient", v).assumptions.items()
        }
        data = {name: kind for name, kind in used.items() if name not in self.variables}
        symmetric = {array.name: "symmetric" for array in self.problem.arrays if array.symmetric}
        return symmetric | data | self._of_entries

    @cached_property
    def _of_entries(self) -> dict[str, str]:
        """The assumptions that any formula may rest on, as the algebra applies them unasked."""
        data = (array for array in self.problem.arrays if array not in self.problem.variables)
        kinds = (*LABELS, *DISTRIBUTIONS, "orthonormal")
        return {array.name: array.assumption for array in data if array.assumption in kinds}

    def assumed_for(self, *wanted: str) -> dict[str, str]:
        """What is checked before these are computed. A variable always has to keep its assumption."""
        own = {v.name: v.assumption for v in self.problem.variables if v.assumption}
        if wanted != ("value",):
            return self._of_second_order(wanted) | self.assumed | own
        if self._stable_objective is self._derived.problem.expression:
            return own
        rewritten = {a.name: "symmetric" if a.symmetric else a.assumption for a in self.problem.arrays}
        return {k: v for k, v in rewritten.items() if v in ("symmetric", "positive")} | self._of_entries | own

    def _of_second_order(self, wanted: tuple[str, ...]) -> dict[str, str]:
        derivations = []
        if "hessian" in wanted:
            derivations += [self._derived.hessian_block(*pair)[0] for pair in self.hessian_blocks]
        if "hvp" in wanted:
            derivations += [self._derived.hvp(variable) for variable in self.variables]
        used = {name: kind for derivation in derivations for name, kind in derivation.assumptions.items()}
        return {name: kind for name, kind in used.items() if name in self.objective.shapes}
