"""An objective's value and derivatives as functions of arrays."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from functools import cache, cached_property
from itertools import combinations_with_replacement
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import numpy as np

from derive.algebra.canonical import canonical
from derive.algebra.forms import matrix_form
from derive.algebra.simplify import Simplifier
from derive.calculus.hessian import directions
from derive.codegen.arrays import (
    as_blocks,
    by_own_names,
    check_assumptions,
    from_products,
    refusal,
    shaped_like,
    symmetrised,
)
from derive.codegen.differences import Differences
from derive.codegen.kinks import one_sided
from derive.codegen.program import Program
from derive.core.nodes import DISTRIBUTIONS, LABELS, Node, declared, dimensions
from derive.derivation import Derivation, DerivationError
from derive.errors import InputError
from derive.message import Message

if TYPE_CHECKING:
    from derive.objective import Objective

_MOST_BLOCKED = 3  # variables, above which the Hessian is assembled from products


def trusted(derivation: Derivation) -> Node:
    """The result of a derivation that no check has refuted."""
    for step in derivation.steps:
        if step.status == "failed":
            raise DerivationError(Message("arrays.refuted", line=step.text))
    if not derivation.verified:
        warnings.warn(Message("arrays.unchecked", title=derivation.title), RuntimeWarning, stacklevel=2)
    return derivation.expression


def _in_matrix_form(objective: Objective) -> Objective:
    """The same objective without indices, if it has such a form: its derivatives make the quickest code."""
    problem = objective.problem
    form = None if problem.definitions.bodies else matrix_form(problem.expression)
    if form is None or form is problem.expression or form.symbols != problem.expression.symbols:
        return objective
    if not problem.checker.equal(problem.expression, form).passed:
        return objective
    return type(objective)(form, objective.wrt, name=problem.label)


class Compiled:
    """Arrays are passed by name, and sizes are read from them. Code is generated when it is first needed.

    With several variables, a gradient, a direction and a product are dicts by name, and the Hessian is a dict
    of such dicts.
    """

    def __init__(self, objective: Objective) -> None:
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

    def value(self, /, **arrays: Any) -> Any:
        return self.evaluate(("value",), arrays)[0]

    def gradient(self, /, **arrays: Any) -> Any:
        return self.evaluate(("gradient",), arrays)[0]

    def hessian(self, /, **arrays: Any) -> Any:
        """Its shape is the variable's twice over: d×d for a vector, and four-dimensional for a matrix."""
        return self.evaluate(("hessian",), arrays)[0]

    def hvp(self, direction: Any, /, **arrays: Any) -> Any:
        """The Hessian times `direction`, without forming the Hessian."""
        if len(self.variables) > 1 and not (
            isinstance(direction, Mapping) and direction.keys() == self.variables.keys()
        ):
            raise refusal("direction", names=", ".join(self.variables))
        return self._one_or_all(
            self._products(
                direction if isinstance(direction, Mapping) else dict.fromkeys(self.variables, direction),
                self._named(arrays),
            )
        )

    def value_and_gradient(self, /, **arrays: Any) -> tuple[Any, ...]:
        return self.evaluate(("value", "gradient"), arrays)

    def evaluate(self, wanted: tuple[str, ...], arrays: Mapping[str, Any]) -> tuple[Any, ...]:
        """Any of "value", "gradient" and "hessian", sharing their work and their pass over the rows."""
        arrays = self._named(arrays)
        results = iter(self._run(wanted, arrays))
        packed = []
        for name in wanted:
            if name == "value":
                packed.append(np.asarray(next(results)).item())
            elif name == "gradient":
                packed.append(
                    self._one_or_all({v: shaped_like(arrays[v], next(results)) for v in self.variables})
                )
            else:
                blocks = as_blocks({pair: next(results) for pair in self.hessian_blocks}) or from_products(
                    self._products, dict(arrays), self.variables
                )
                packed.append(self._one_or_all({a: self._one_or_all(row) for a, row in blocks.items()}))
        return tuple(packed)

    @cached_property
    def source(self) -> str:
        """A standalone module with value, gradient, hessian and hvp."""
        from derive.codegen.module import module_source

        return module_source(self)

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

    def _named(self, arrays: Mapping[str, Any]) -> Mapping[str, Any]:
        return by_own_names(dict(arrays), self.objective.shapes)

    def read(self, program: Program, arrays: Mapping[str, Any]) -> dict[Any, Any]:
        """An array that does not fit a shape that was only inferred may well be the right one."""
        try:
            return program.read({k: v for k, v in arrays.items() if k not in self._unused})
        except InputError as error:
            facts = getattr(error.args[0], "arguments", {})
            if "shape" not in facts or facts["name"] not in self.objective.inferred:
                raise
            raise refusal("inferred", problem=error.args[0], name=facts["name"]) from None

    def _run(self, wanted: tuple[str, ...], arrays: Mapping[str, Any]) -> tuple[Any, ...]:
        program = self.program(*wanted)
        values = self.read(program, arrays)
        check_assumptions(values, self._checked(*wanted))
        return program.run(values)

    def _products(self, direction: Mapping[str, Any], arrays: Mapping[str, Any]) -> dict[str, Any]:
        along = {
            symbol.name: symmetrised(direction[name]) if symbol.symmetric else direction[name]
            for name, symbol in self.directions.items()
        }
        results = self._run(("hvp",), {**arrays, **along})
        return {
            name: shaped_like(arrays[name], result)
            for name, result in zip(self.variables, results, strict=True)
        }

    def _one_or_all(self, by_name: dict[str, Any]) -> Any:
        return by_name if len(self.variables) > 1 else next(iter(by_name.values()))

    def __reduce__(self) -> tuple[Any, ...]:
        return methodcaller("compile"), (self.objective,)
