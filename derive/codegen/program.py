"""Expressions, compiled together so that they share their work, and run whole or in blocks of rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from math import prod
from typing import Any

import numpy as np

from derive.codegen import blocks, rows, support
from derive.codegen.arrays import as_floats, check_compared, check_labels, read_arrays, refusal
from derive.codegen.kernel import Kernel
from derive.codegen.labels import compared_with_indices
from derive.codegen.lower import lowered
from derive.codegen.operations import batch
from derive.codegen.singular import TURN
from derive.core import nodes
from derive.core.indices import Labels
from derive.core.nodes import Dim, Node, Size, Sym, declared

_UNSHARED = 5000  # entries


def lazily(given: Any, name: str) -> Any:
    """A large array is converted block by block, and so never copied whole."""
    if isinstance(given, np.ndarray) and given.size > 1 and given.dtype.kind in "biuf":
        return np.asarray(given)
    if blocks.is_dask(given):
        if np.isnan(given.shape).any():
            raise refusal("unknown-size", name=name)
        return given if given.ndim else as_floats(given, name)
    return as_floats(given, name)


class Code:
    """Array operations on `parameters`. The dimensions in `fixed` are never split into blocks."""

    def __init__(self, parameters: Sequence[Node], operations: Sequence[Node], fixed: Sequence[Dim]) -> None:
        self.parameters, self.operations, self._fixed = tuple(parameters), tuple(operations), fixed
        # Under an index, what is computed can be far larger than what is given: n×K×d for k-means.
        self._indexed = {rows.dims(node) for node in nodes.walk(*operations) if batch(node)}
        self._arrays = [p for p in self.parameters if not p.scalar]
        self._plans: dict[Dim, rows.RowPlan | None] = {}

    @cached_property
    def kernel(self) -> Kernel:
        return Kernel(self.parameters, self.operations)

    def plan(self, dim: Dim) -> rows.RowPlan | None:
        if dim not in self._plans:
            self._plans[dim] = (
                None if dim in self._fixed else rows.plan(self.parameters, self.operations, dim)
            )
        return self._plans[dim]

    def run(self, *arguments: Any, stride: int = 1) -> tuple[Any, ...]:
        arrays = self._arrays
        if not arrays or (not self._indexed and all(map(_is_slight, arguments))):
            return self.kernel(*map(_ready, arguments))
        known = dict(zip(self.parameters, arguments, strict=True))
        # Under an index, the rows are the longest axis. A family of matrices may well have more entries.
        largest = max(arrays, key=lambda p: known[p].shape[0] if self._indexed else known[p].size)
        dim, entries = largest.shape[0], self._most_entries(known, largest.shape[0])
        large = blocks.is_large(known[largest]) or 8 * entries > blocks.BLOCK_BYTES
        plan = self.plan(dim) if large else None
        # How BLAS shares a sum among its threads shows in the last bits. It shares no small one.
        held = known[largest].size > _UNSHARED and (plan or not large)
        with blocks.single_threaded_blas if held else nullcontext():
            if plan is None:
                return self.kernel(*map(_ready, arguments))
            return _in_passes(plan, known, entries // known[largest].shape[0], stride)

    def _most_entries(self, known: Mapping[Node, Any], dim: Dim) -> int:
        """Of anything that is computed under an index and has an axis of this size."""
        sizes: dict[Dim, Any] = {}
        for p, value in known.items() if self._indexed else ():
            sizes |= (
                {p.dim: value}
                if isinstance(p, Size)
                else zip(rows.dims(p), getattr(value, "shape", ()), strict=False)
            )
        return max((prod(sizes.get(d, d) for d in dims) for dims in self._indexed if dim in dims), default=0)


class Program:
    """Computes `results` from `arrays`, which are by default the symbols in them.

    `variables` are those that change from call to call. It runs `fast` code, and where a result of that is
    not finite, `careful` code.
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
        self.classes = {array.name: array.classes for array in self.arrays if isinstance(array, Labels)}
        self.compared = compared_with_indices(*results)
        self._lowered = partial(lowered, results, self.arrays, variables)
        self.operations = self._lowered()
        used = dict.fromkeys(nodes.walk(*self.operations))
        made = [
            dim for node in used if not node.args and not isinstance(node, Sym) for dim in rows.dims(node)
        ]
        sizes = dict.fromkeys([*(node.dim for node in used if isinstance(node, Size)), *made])
        self.parameters = (
            *(array for array in self.arrays if array in used),
            *(Size(dim) for dim in sizes if isinstance(dim, str)),
        )
        self.keys = tuple(p.name if isinstance(p, Sym) else p.dim for p in self.parameters)
        given = {dim for array in self.arrays for dim in array.shape}
        self.loose = {dim for dim in nodes.dimensions(*results) if isinstance(dim, str)} - given
        self._fixed = nodes.dimensions(*variables)
        self.fast = Code(self.parameters, self.operations, self._fixed)
        self.plan = self.fast.plan

    @cached_property
    def careful(self) -> Code:
        """Its last parameter is TURN if it has to go round a singular matrix."""
        operations = self._lowered(careful=True)
        turn = [TURN] * any(TURN in operation.symbols for operation in operations)
        return Code((*self.parameters, *turn), operations, self._fixed)

    @cached_property
    def kernel(self) -> Kernel:
        """The whole computation in one function, whose arguments are named by `keys`."""
        return Kernel(
            self.parameters, self.operations, lambda *given: self._rescue(self.careful.kernel, *given)
        )

    def _rescue(self, careful: Callable[..., Any], *arguments: Any) -> Any:
        if TURN in self.careful.parameters:
            return support.around_singularity(careful, *arguments)
        return careful(*arguments)

    def read(self, given: Mapping[str, Any]) -> dict[Any, Any]:
        """The arrays and their sizes by name, checked."""
        return self.with_labels_checked(self.shaped(given))

    def shaped(self, given: Mapping[str, Any]) -> dict[Any, Any]:
        """The part of `read` that looks at no array's entries."""
        return read_arrays(dict(given), self.shapes, self.loose, lazily)

    def with_labels_checked(self, values: dict[Any, Any]) -> dict[Any, Any]:
        check_labels(values, self.classes)
        check_compared(values, self.compared)
        return values

    def __call__(self, /, **given: Any) -> tuple[Any, ...]:
        return self.run(self.read(given))

    def run(self, values: Mapping[Any, Any], stride: int = 1) -> tuple[Any, ...]:
        """`values` are as `read` returns them, or `blocks.Mapped` arrays.

        With a `stride`, the sums over the rows of large data are estimated from one row in that many.
        """
        try:
            return support.rescued(
                partial(self.fast.run, stride=stride),
                lambda *given: self._rescue(partial(self.careful.run, stride=stride), *given),
                *[values[key] for key in self.keys],
            )
        except np.linalg.LinAlgError:
            raise refusal("singular") from None


def _is_slight(value: Any) -> bool:
    return blocks.entries(value) <= _UNSHARED and not blocks.is_large(value)


def _ready(value: Any) -> Any:
    """In memory and in float64. An array class with arithmetic of its own is left as it is."""
    if isinstance(value, (np.ndarray, np.generic)):
        return value if value.dtype.char in "dD" else as_floats(value, "")
    if isinstance(value, blocks.Mapped):
        return _ready(value.whole())
    return as_floats(value, "") if blocks.is_dask(value) else value


def _on_block(kernel: Kernel, shared: tuple[Any, ...], *arrays: Any) -> tuple[Any, ...]:
    return kernel(len(arrays[0]), *map(_ready, arrays), *shared)


def _in_passes(plan: rows.RowPlan, known: dict[Node, Any], widest: int, stride: int) -> tuple[Any, ...]:
    def call(kernel: Kernel) -> tuple[Any, ...]:
        return kernel(*(_ready(known[parameter]) for parameter in kernel.parameters))

    for each in plan.passes:
        function = partial(_on_block, each.block, call(each.prepare))
        joins = [getattr(np, name) for name in each.combine]
        whole = [known[array] for array in each.arrays]
        arrays = whole if stride == 1 else [array[::stride] for array in whole]
        sums = blocks.fold(function, arrays, joins, blocks.block_length(arrays, widest))
        if stride > 1:
            factor = whole[0].shape[0] / arrays[0].shape[0]
            sums = tuple(s * factor if join is np.add else s for s, join in zip(sums, joins, strict=True))
        known.update(zip(each.sums, sums, strict=True))
    return call(plan.finish)
