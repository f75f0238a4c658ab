"""An objective's value and derivatives as functions of arrays."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from operator import methodcaller
from typing import Any

import numpy as np

from derive.codegen.arrays import (
    as_blocks,
    by_own_names,
    check_assumptions,
    from_products,
    refusal,
    shaped_like,
    symmetrised,
)
from derive.codegen.program import Program
from derive.codegen.programs import Programs
from derive.errors import InputError


class Compiled(Programs):
    """Arrays are passed by name, and sizes are read from them.

    With several variables, a gradient, a direction and a product are dicts by name, and the Hessian is a dict
    of such dicts.
    """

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

    def _named(self, arrays: Mapping[str, Any]) -> Mapping[str, Any]:
        return by_own_names(dict(arrays), self.objective.shapes)

    def shaped(self, program: Program, arrays: Mapping[str, Any]) -> dict[Any, Any]:
        """An array that does not fit a shape that was only inferred may well be the right one."""
        try:
            return program.shaped({k: v for k, v in arrays.items() if k not in self._unused})
        except InputError as error:
            facts = getattr(error.args[0], "arguments", {})
            if "shape" not in facts or facts["name"] not in self.objective.inferred:
                raise
            raise refusal("inferred", problem=error.args[0], name=facts["name"]) from None

    def _run(self, wanted: tuple[str, ...], arrays: Mapping[str, Any]) -> tuple[Any, ...]:
        program = self.program(*wanted)
        values = program.with_labels_checked(self.shaped(program, arrays))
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
