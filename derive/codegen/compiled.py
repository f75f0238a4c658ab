"""An objective's value and derivatives as functions of arrays."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from functools import cached_property
from itertools import combinations_with_replacement
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import numpy as np

from derive.algebra.canonical import canonical
from derive.algebra.simplify import Simplifier
from derive.calculus.hessian import directions
from derive.codegen import support
from derive.codegen.program import Program
from derive.core.nodes import LABELS, Node, declared, dimensions
from derive.derivation import Derivation, DerivationError
from derive.errors import InputError

if TYPE_CHECKING:
    from derive.objective import Objective

_MOST_BLOCKED = 3  # variables, above which the Hessian is assembled from products


def trusted(derivation: Derivation) -> Node:
    """The result of a derivation that no check has refuted."""
    for step in derivation.steps:
        if step.status == "failed":
            raise DerivationError(f"No code was generated, because this line failed its check: {step.text}")
    if not derivation.verified:
        warnings.warn(f"{derivation.title} could not be checked at any point.", RuntimeWarning, stacklevel=2)
    return derivation.expression


class Compiled:
    """Arrays are passed by name, and sizes are read from them. Code is generated when it is first needed.

    With several variables, a gradient, a direction and a product are dicts by name, and the Hessian is a dict
    of such dicts.
    """

    def __init__(self, objective: Objective) -> None:
        self.objective, self.problem = objective, objective.problem
        self.variables = {variable.name: declared(variable) for variable in self.problem.variables}
        self.directions = {
            variable.name: direction for variable, direction in directions(self.problem).items()
        }
        self._unused = (
            set(objective.scope.names) - {array.name for array in self.problem.arrays} - objective.scope.sizes
        )
        # Every function takes the same sizes, whether or not its own formula has them.
        loose = set(dimensions(self.problem.expression)) - set(dimensions(*self.problem.arrays))
        self._loose = {dim for dim in loose if isinstance(dim, str)}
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
            raise InputError(
                f"The direction must be a dict with an entry for each of {', '.join(self.variables)}."
            )
        return self._one_or_all(
            self._products(
                direction if isinstance(direction, Mapping) else dict.fromkeys(self.variables, direction),
                arrays,
            )
        )

    def value_and_gradient(self, /, **arrays: Any) -> tuple[Any, ...]:
        return self.evaluate(("value", "gradient"), arrays)

    def evaluate(self, wanted: tuple[str, ...], arrays: Mapping[str, Any]) -> tuple[Any, ...]:
        """Any of "value", "gradient" and "hessian", sharing their work and their pass over the rows."""
        results = iter(self._run(wanted, arrays))
        packed = []
        for name in wanted:
            if name == "value":
                packed.append(np.asarray(next(results)).item())
            elif name == "gradient":
                packed.append(
                    self._one_or_all(
                        {v: support.shaped_like(arrays[v], next(results)) for v in self.variables}
                    )
                )
            else:
                blocks = support.as_blocks(
                    {pair: next(results) for pair in self.hessian_blocks}
                ) or support.from_products(self._products, dict(arrays), self.variables)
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
            results = [result for name in wanted for result in self.formulas(name)]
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
            raise InputError(f"There is no {name!r} to evaluate. Choose from value, gradient and hessian.")
        return [trusted(getattr(self.objective, name)(variable)) for variable in self.variables]

    @cached_property
    def _stable_objective(self) -> Node:
        """The objective as it was typed, but for the functions that `identities` recognise in it."""
        problem, form = self.problem, canonical(self.problem.expression)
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
            pair: self.objective.hessian_block(*pair)
            for pair in combinations_with_replacement(self.variables, 2)
        }
        return (
            {pair: trusted(block) for pair, (block, _) in blocks.items()}
            if all(whole for _, whole in blocks.values())
            else {}
        )

    @cached_property
    def assumed(self) -> dict[str, str]:
        """What the arrays must satisfy for the derivatives to be right."""
        used = {
            name: kind
            for v in self.variables
            for name, kind in self.objective.gradient(v).assumptions.items()
        }
        data = {name: kind for name, kind in used.items() if name not in self.variables}
        data |= {a.name: a.assumption for a in self.problem.arrays if a.assumption in LABELS}
        return data | {array.name: "symmetric" for array in self.problem.arrays if array.symmetric}

    @cached_property
    def assumed_for_value(self) -> dict[str, str]:
        """The assumptions that the stable form of the value can rest on."""
        rewritten = self._stable_objective is not self.problem.expression
        return {a.name: a.assumption for a in self.problem.arrays if a.assumption in LABELS and rewritten}

    def read(self, program: Program, arrays: Mapping[str, Any]) -> dict[Any, Any]:
        """An array that does not fit a shape that was only inferred may well be the right one."""
        try:
            return program.read({k: v for k, v in arrays.items() if k not in self._unused})
        except InputError as error:
            name, _, problem = str(error).partition(" ")
            if name not in self.objective.inferred or "shape" not in problem:
                raise
            raise InputError(f"{error} The shape of {name} was inferred. Declare it in shapes.") from None

    def _run(self, wanted: tuple[str, ...], arrays: Mapping[str, Any]) -> tuple[Any, ...]:
        program = self.program(*wanted)
        values = self.read(program, arrays)
        if assumed := self.assumed_for_value if wanted == ("value",) else self.assumed:
            try:
                support.check_assumptions(values, assumed)
            except ValueError as error:
                raise InputError(str(error)) from None
        return program.run(values)

    def _products(self, direction: Mapping[str, Any], arrays: Mapping[str, Any]) -> dict[str, Any]:
        along = {
            symbol.name: support.symmetrised(direction[name]) if symbol.symmetric else direction[name]
            for name, symbol in self.directions.items()
        }
        results = self._run(("hvp",), {**arrays, **along})
        return {
            name: support.shaped_like(arrays[name], result)
            for name, result in zip(self.variables, results, strict=True)
        }

    def _one_or_all(self, by_name: dict[str, Any]) -> Any:
        return by_name if len(self.variables) > 1 else next(iter(by_name.values()))

    def __reduce__(self) -> tuple[Any, ...]:
        return methodcaller("compile"), (self.objective,)
