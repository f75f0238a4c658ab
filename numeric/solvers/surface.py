"""An objective on its data, as a function of one vector that is to be minimised."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from derive import Objective
from derive.codegen import blocks
from derive.codegen.program import Program
from derive.codegen.rowwise import row_sums
from derive.errors import InputError
from numeric.cached import cached_property
from numeric.solvers.formulas import formulas, is_quadratic
from numeric.solvers.layout import Layout
from numeric.solvers.reductions import is_finite

# The most coordinates for which the Hessian is formed: from its formula, and from products.
MOST_BY_FORMULA, _MOST_BY_PRODUCTS = 2000, 400
_STRIDES = range(4, 17)  # by which rows are worth thinning
_ROWS_PER_COORDINATE, _FEWEST_ROWS = 40, 500  # that must be left, for the Hessian to resemble the whole's


def as_array(value: Any) -> Any:
    """In memory and in float64."""
    return np.asarray(value.whole() if isinstance(value, blocks.Mapped) else value, dtype=float)


@dataclass(eq=False)
class Point:
    """Outside the domain the value is +∞. `curvature` is filled in when it is first needed."""

    x: np.ndarray
    value: float
    gradient: np.ndarray
    hessian: np.ndarray | None = None
    curvature: Any = None

    @cached_property
    def finite(self) -> bool:
        return math.isfinite(self.value) and is_finite(self.gradient)


class Surface:
    """`given` are the arrays and sizes as `Program.read` returns them. `sign` is -1 to maximise."""

    stride = 1  # The sums over the rows are estimated from one row in this many.
    fixed_scale: np.ndarray | None = None  # if set, directions that are flat in these units are left alone

    def __init__(self, objective: Objective, given: Mapping[Any, Any], layout: Layout, sign: int) -> None:
        self.objective, self.compiled = objective, formulas(objective)
        self.given, self.layout, self.sign = dict(given), layout, sign
        self.constant: Point | None = None  # a quadratic's point whose curvature serves for all
        self.large = any(map(blocks.is_large, given.values()))

    @cached_property
    def values(self) -> dict[Any, Any]:
        """Small data is converted once, and large data block by block."""
        return {
            k: v if self.large or isinstance(v, (int, float)) else as_array(v)[()]
            for k, v in self.given.items()
        }

    def sibling(self, objective: Objective, more: Mapping[Any, Any] | None = None) -> Surface:
        """Another objective of the same variables, on the same rows."""
        other = Surface(objective, {**self.values, **(more or {})}, self.layout, self.sign)
        other.stride = self.stride
        return other

    @cached_property
    def thinned(self) -> Surface | None:
        """The same on evenly spaced rows, if it is a sum over many and takes more than one step."""
        if not self.large or self.quadratic or not self.dense:
            return None
        sums = row_sums(self.compiled.program("gradient"), self.values)
        needed = max(_ROWS_PER_COORDINATE * self.layout.size, _FEWEST_ROWS)
        stride = min(self.values[sums.dim] // self.stride // needed, _STRIDES[-1]) if sums else 0
        if stride not in _STRIDES:
            return None
        other = copy(self)
        other.stride = self.stride * stride
        return other

    def at(self, x: np.ndarray) -> dict[Any, Any]:
        values = self.values.copy()
        values.update(zip(self.objective.wrt, self.layout.unpack(x), strict=True))
        return values

    def run(self, program: Program, values: Mapping[Any, Any]) -> tuple[Any, ...]:
        """The shapes were checked once, so on small data the kernel is called directly."""
        if self.large:
            return program.run(values, self.stride)
        return program.kernel(*map(values.__getitem__, program.keys))

    def _attempt(self, program: Program, values: Mapping[Any, Any]) -> tuple[Any, ...] | None:
        try:
            return self.run(program, values)
        except (np.linalg.LinAlgError, InputError):  # a matrix to be inverted is singular
            return None

    def _evaluate(self, x: np.ndarray, *wanted: str) -> tuple[Any, ...] | None:
        outside = self.layout.constrained and self.layout.violated(x)
        return None if outside else self._attempt(self.compiled.program(*wanted), self.at(x))

    def _packed(self, results: tuple[Any, ...] | None) -> np.ndarray:
        return self.sign * self.layout.pack(results) if results else np.full(self.layout.size, np.nan)

    def _signed(self, value: Any) -> float:
        return np.inf if math.isnan(value) else self.sign * float(value)

    def value(self, x: np.ndarray) -> float:
        results = self._evaluate(x, "value")
        return self._signed(results[0]) if results else np.inf

    def point(self, x: np.ndarray, second_order: bool = False) -> Point:
        """With `second_order`, the Hessian shares the work."""
        shared = second_order and self.dense and bool(self.compiled.hessian_blocks)
        results = self._evaluate(x, "value", "gradient", *["hessian"] * shared)
        if results is None:
            return Point(x, np.inf, self._packed(None))
        end = 1 + len(self.layout.variables)
        hessian = self._assembled(results[end:]) if shared else None
        return Point(x, self._signed(results[0]), self._packed(results[1:end]), hessian)

    def gradient(self, x: np.ndarray) -> np.ndarray:
        return self._packed(self._evaluate(x, "gradient"))

    def products(self, x: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """Multiplication by the Hessian at x."""
        program, values = self.compiled.program("hvp"), self.at(x)
        names = [direction.name for direction in self.compiled.directions.values()]

        def times(v: np.ndarray) -> np.ndarray:
            values.update(zip(names, self.layout.unpack(v), strict=True))
            return self._packed(self._attempt(program, values))

        return times

    @cached_property
    def quadratic(self) -> bool:
        return is_quadratic(self.objective)

    @cached_property
    def dense(self) -> bool:
        """Is the Hessian small enough to form?"""
        size = self.layout.size
        return size <= _MOST_BY_PRODUCTS or (
            size <= MOST_BY_FORMULA and (self.quadratic or bool(self.compiled.hessian_blocks))
        )

    def hessian(self, point: Point) -> np.ndarray:
        if point.hessian is None and self.compiled.hessian_blocks:
            point.hessian = self._assembled(self._evaluate(point.x, "hessian") or ())
        elif point.hessian is None:
            columns = np.array(list(map(self.products(point.x), np.eye(point.x.size))))
            point.hessian = (columns + columns.T) / 2
        return point.hessian

    def _assembled(self, upper: tuple[Any, ...]) -> np.ndarray:
        if len(upper) == 1 and getattr(upper[0], "ndim", 0) == 2:
            return self.sign * upper[0]
        spans = dict(zip(self.objective.wrt, self.layout.spans, strict=True))
        hessian = np.full((self.layout.size,) * 2, np.nan)
        for (a, b), block in zip(self.compiled.hessian_blocks, upper, strict=False):
            hessian[spans[a], spans[b]] = np.reshape(block, hessian[spans[a], spans[b]].shape)
            hessian[spans[b], spans[a]] = hessian[spans[a], spans[b]].T
        return self.sign * hessian

    @cached_property
    def level_at_origin(self) -> bool:
        """Does the gradient vanish at 0? If so, the solution may have no size to measure errors by."""
        return not self.gradient(np.zeros(self.layout.size)).any()
