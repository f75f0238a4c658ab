"""Expressions, compiled together so that they share their work, and run whole or in blocks of rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from typing import Any

import numpy as np

from derive.codegen import blocks, rows, support
from derive.codegen.kernel import Kernel
from derive.codegen.lower import Lowering
from derive.core import nodes
from derive.core.nodes import Dim, Node, Size, Sym, declared
from derive.errors import InputError

_UNSHARED = 5000  # entries


def _lazily(given: Any, name: str) -> Any:
    """A large array is converted block by block, and so never copied whole."""
    if blocks.is_dask(given):
        if np.isnan(given.shape).any():
            raise ValueError(f"The size of {name} is unknown. Call {name}.compute_chunk_sizes() first.")
        return given if given.ndim else support.as_floats(given, name)
    if isinstance(given, np.ndarray) and given.size > 1 and given.dtype.kind in "biuf":
        return np.asarray(given)
    return support.as_floats(given, name)


class Program:
    """Computes `results` from `arrays`, which are by default the symbols in them.

    `variables` are those that change from call to call. Their dimensions are never split into blocks.
    """

    def __init__(
        self, results: Sequence[Node], arrays: Sequence[Sym] | None = None, variables: Sequence[Sym] = ()
    ) -> None:
        self.arrays = (
            tuple(node for node in nodes.walk(*results) if isinstance(node, Sym))
            if arrays is None
            else tuple(arrays)
        )
        self.shapes = {array.name: declared(array) for array in self.arrays}
        self.operations = tuple(map(Lowering(self.arrays, variables), results))
        used = list(nodes.walk(*self.operations))
        made = [node.shape[0] for node in used if not node.args and not isinstance(node, Sym)]
        sizes = dict.fromkeys([*(node.dim for node in used if isinstance(node, Size)), *made])
        self.parameters = (
            *(array for array in self.arrays if array in used),
            *(Size(dim) for dim in sizes if isinstance(dim, str)),
        )
        self.keys = tuple(p.name if isinstance(p, Sym) else p.dim for p in self.parameters)
        self.loose = {str(dim) for dim in nodes.dimensions(*results) if isinstance(dim, str)} - set(
            nodes.dimensions(*self.arrays)
        )
        self._fixed = nodes.dimensions(*variables)
        self._plans: dict[Dim, rows.RowPlan | None] = {}

    @cached_property
    def kernel(self) -> Kernel:
        """The whole computation in one function, whose arguments are named by `keys`."""
        return Kernel(self.parameters, self.operations)

    def plan(self, dim: Dim) -> rows.RowPlan | None:
        if dim not in self._plans:
            self._plans[dim] = (
                None if dim in self._fixed else rows.plan(self.parameters, self.operations, dim)
            )
        return self._plans[dim]

    def read(self, given: Mapping[str, Any]) -> dict[Any, Any]:
        """The arrays and their sizes by name, checked."""
        try:
            return support.read_arrays(dict(given), self.shapes, self.loose, _lazily)
        except ValueError as error:
            raise InputError(str(error)) from None

    def __call__(self, /, **given: Any) -> tuple[Any, ...]:
        return self.run(self.read(given))

    def run(self, values: Mapping[Any, Any], stride: int = 1) -> tuple[Any, ...]:
        """`values` are as `read` returns them, or `blocks.Mapped` arrays.

        With a `stride`, the sums over the rows of large data are estimated from one row in that many.
        """
        known = dict(zip(self.parameters, (values[key] for key in self.keys), strict=True))
        largest = max((p for p in self.parameters if not p.scalar), key=lambda p: known[p].size, default=None)
        large = largest is not None and blocks.is_large(known[largest])
        plan = self.plan(largest.shape[0]) if largest is not None and large else None
        try:
            # How BLAS shares a sum among its threads shows in the last bits. It shares no small one.
            held = largest is not None and known[largest].size > _UNSHARED and (plan or not large)
            with blocks.single_threaded_blas if held else nullcontext():
                return _in_passes(plan, known, stride) if plan else self.kernel(*map(_ready, known.values()))
        except np.linalg.LinAlgError:
            raise InputError("A matrix that the formula inverts is singular at this point.") from None


def _ready(value: Any) -> Any:
    """In memory and in float64. An array class with arithmetic of its own is left as it is."""
    if isinstance(value, blocks.Mapped):
        return _ready(value.whole())
    if isinstance(value, np.ndarray | np.generic):
        return value if value.dtype.char in "dD" else support.as_floats(value, "")
    return support.as_floats(value, "") if blocks.is_dask(value) else value


def _on_block(kernel: Kernel, shared: tuple[Any, ...], *arrays: Any) -> tuple[Any, ...]:
    return kernel(len(arrays[0]), *map(_ready, arrays), *shared)


def _in_passes(plan: rows.RowPlan, known: dict[Node, Any], stride: int) -> tuple[Any, ...]:
    def call(kernel: Kernel) -> tuple[Any, ...]:
        return kernel(*(_ready(known[parameter]) for parameter in kernel.parameters))

    for each in plan.passes:
        function = partial(_on_block, each.block, call(each.prepare))
        joins = [getattr(np, name) for name in each.combine]
        whole = [known[array] for array in each.arrays]
        sums = blocks.fold(function, whole if stride == 1 else [array[::stride] for array in whole], joins)
        if stride > 1:
            factor = whole[0].shape[0] / whole[0][::stride].shape[0]
            sums = tuple(s * factor if join is np.add else s for s, join in zip(sums, joins, strict=True))
        known.update(zip(each.sums, sums, strict=True))
    return call(plan.finish)
