"""A computation made of sums over the rows of its data, and its estimate from some of those rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from derive.codegen.blocks import entries
from derive.codegen.kernel import Kernel
from derive.codegen.program import Program
from derive.codegen.rows import RowPlan
from derive.core.nodes import Dim, Node, Size, walk


class RowSums:
    """`arrays` names those that have an entry or a row for each index of `dim`."""

    def __init__(self, dim: Dim, plan: RowPlan) -> None:
        (self._pass,), self._finish, self.dim = plan.passes, plan.finish, dim
        self.arrays = tuple(array.name for array in self._pass.arrays)
        self._keys = _keys(self._pass.prepare)

    def estimate(self, values: Mapping[Any, Any], batch: Sequence[np.ndarray]) -> tuple[Any, ...]:
        """The results with each sum scaled up from `batch`, which holds some rows of each of `arrays`."""
        known, rows = [values[key] for key in self._keys], len(batch[0])
        sums = self._pass.block.function(rows, *batch, *self._pass.prepare.function(*known))
        factor = values[self.dim] / rows
        return self._finish.function(*known, *[factor * total for total in sums])


def _keys(kernel: Kernel) -> list[Any]:
    return [p.dim if isinstance(p, Size) else p.name for p in kernel.parameters]


def row_sums(program: Program, values: Mapping[Any, Any]) -> RowSums | None:
    """None unless the rows of one of the arrays, the largest first, meet only in sums."""
    for array in sorted(program.arrays, key=lambda array: -entries(values[array.name])):
        plan = program.plan(array.shape[0]) if array.shape[0] != 1 else None
        if (
            plan
            and len(plan.passes) == 1
            and set(plan.passes[0].combine) == {"add"}
            and plan.passes[0].arrays
        ):
            return RowSums(array.shape[0], plan)
    return None


def is_rowwise(node: Node) -> bool:
    """Does each row of `node` depend only on the same row of the data, so that it can be had in blocks?"""
    dim = node.shape[0]
    return isinstance(dim, str) and all(
        part is not Size(dim)
        and part.shape[1] != dim
        and (part.shape[0] == dim or all(dim not in arg.shape for arg in part.args))
        for part in walk(node)
    )
