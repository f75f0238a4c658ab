"""A computation made of sums over the rows of its data, and its estimate from some of those rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from derive.codegen.blocks import entries
from derive.codegen.kernel import Kernel
from derive.codegen.program import Program
from derive.codegen.rows import RowPlan
from derive.codegen.support import rescued
from derive.core.indices import Bound, Entry, Index, Stack
from derive.core.nodes import Dim, MapRows, Node, Size, walk


class RowSums:
    """`arrays` names those that have an entry or a row for each index of `dim`."""

    def __init__(self, dim: Dim, program: Program, plan: RowPlan) -> None:
        self.dim, self._program, self._plan = dim, program, plan
        self.arrays = tuple(array.name for array in plan.passes[0].arrays)

    def estimate(self, values: Mapping[Any, Any], batch: Sequence[np.ndarray]) -> tuple[Any, ...]:
        """The results with each sum scaled up from `batch`, which holds some rows of each of `arrays`."""
        return rescued(partial(self._estimate, self._plan), self._carefully, values, batch)

    def _carefully(self, values: Mapping[Any, Any], batch: Sequence[np.ndarray]) -> tuple[Any, ...]:
        careful = self._program.careful
        plan = careful.plan(self.dim) if careful.parameters == self._program.parameters else None
        return self._estimate(plan if plan and _only_adds(plan) else self._plan, values, batch)

    def _estimate(self, plan: RowPlan, values: Mapping[Any, Any], batch: Sequence[Any]) -> tuple[Any, ...]:
        (only,), given = plan.passes, dict(zip(self.arrays, batch, strict=True))
        known, rows = [values[key] for key in _keys(only.prepare)], len(batch[0])
        arrays = (given[array.name] for array in only.arrays)
        sums = only.block.function(rows, *arrays, *only.prepare.function(*known))
        factor = values[self.dim] / rows
        return plan.finish.function(*known, *[factor * total for total in sums])


def _only_adds(plan: RowPlan) -> bool:
    return len(plan.passes) == 1 and set(plan.passes[0].combine) == {"add"} and bool(plan.passes[0].arrays)


def _keys(kernel: Kernel) -> list[Any]:
    return [p.dim if isinstance(p, Size) else p.name for p in kernel.parameters]


def row_sums(program: Program, values: Mapping[Any, Any]) -> RowSums | None:
    """None unless the rows of one of the arrays, the largest first, meet only in sums."""
    for array in sorted(program.arrays, key=lambda array: -entries(values[array.name])):
        plan = program.plan(array.shape[0]) if array.shape[0] != 1 else None
        if plan and _only_adds(plan):
            return RowSums(array.shape[0], program, plan)
    return None


def _is_row_by_row(node: Bound) -> bool:
    """Is it a stack whose index is only ever a plain subscript?"""
    users = [part for part in walk(node.arg) if node.index in part.args]
    return isinstance(node, Stack) and not node.conditions and all(isinstance(part, Entry) for part in users)


def _picks_row(node: Node, dim: Dim) -> bool:
    return isinstance(node, Entry) and isinstance(node.subscripts[0], Index) and node.subscripts[0].dim == dim


def is_rowwise(node: Node) -> bool:
    """Does each row of `node` depend only on the same row of the data, so that it can be had in blocks?"""
    dim = node.shape[0]
    return isinstance(dim, str) and all(
        part is not Size(dim)
        and part.shape[1] != dim
        and not (isinstance(part, MapRows) and part.shape == (dim, 1))
        and not (isinstance(part, Bound) and part.index.dim == dim and not _is_row_by_row(part))
        and (part.shape[0] == dim or _picks_row(part, dim) or all(dim not in arg.shape for arg in part.args))
        for part in walk(node)
    )
