"""Finds the parts of a computation that are sums over rows, and splits it into passes over them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from derive.codegen import operations as ops
from derive.codegen.kernel import Kernel
from derive.codegen.operations import REDUCING, Axis, Op
from derive.codegen.printer import BlockLength
from derive.core import nodes
from derive.core.nodes import Dim, Node, Sym


@dataclass(frozen=True)
class Pass:
    """`prepare` computes what all blocks share. `block` takes the block's length, its rows, then those.

    Its results are the values of `sums` on that block, and `combine` names the ufunc that joins each.
    """

    prepare: Kernel
    arrays: tuple[Sym, ...]
    block: Kernel
    sums: tuple[Node, ...]
    combine: tuple[str, ...]


@dataclass(frozen=True)
class RowPlan:
    """Most objectives need one pass. One that centres or normalises over the rows needs more."""

    passes: tuple[Pass, ...]
    finish: Kernel


def plan(parameters: Sequence[Node], results: Sequence[Node], dim: Dim) -> RowPlan | None:
    """None if rows meet each other, as in an n×n matrix, or if a result has a value for each row."""
    parts = list(nodes.walk(*results))
    by_row = {node for node in parts if dim in dims(node)}
    sums = [node for node in parts if node not in by_row and by_row.intersection(node.args)]
    if not sums or by_row.intersection(results) or any(_mixes(node, dim) for node in parts):
        return None
    if any(isinstance(node, Sym) and node.shape[0] != dim for node in by_row) or any(
        n.name not in REDUCING for n in sums
    ):
        return None
    stage: dict[Node, int] = {}
    for node in parts:
        stage[node] = max((stage[arg] for arg in node.args), default=0) + (node in sums)

    known, passes = [node for node in parameters if node not in by_row and dim not in node.shape], []
    for current in range(1, max(stage.values()) + 1):
        now = tuple(node for node in sums if stage[node] == current)
        inside = _row_work(now, by_row)
        shared = tuple(
            dict.fromkeys(a for node in inside for a in node.args if a not in by_row and _varies(a))
        )
        arrays = tuple(node for node in inside if isinstance(node, Sym))
        sizes = tuple(p for p in known if isinstance(p, nodes.Size) and p not in shared)
        block = Kernel((BlockLength(dim), *arrays, *shared, *sizes), tuple(map(_unlocked, now)))
        passes.append(
            Pass(Kernel(known, shared + sizes), arrays, block, now, tuple(REDUCING[n.name] for n in now))
        )
        known = [*known, *now]
    return RowPlan(tuple(passes), Kernel(known, results))


def dims(value: Node) -> tuple[Dim, ...]:
    return tuple(axis.dim for axis in ops.layout(value))


def _mixes(value: Node, dim: Dim) -> bool:
    """Does one of its rows depend on another row, or on its own position?"""
    along = value.detail if isinstance(value, Op) else None
    return dims(value).count(dim) > 1 or (isinstance(along, Axis) and along.dim == dim)


def _unlocked(total: Node) -> Node:
    """A product over the rows, spelled so that other threads can run meanwhile."""
    return ops.op("over_rows", total.shape, *total.args) if total.name == "@" else total


def _varies(node: Node) -> bool:
    return isinstance(node, Op | Sym)


def _row_work(sums: Sequence[Node], by_row: set[Node]) -> list[Node]:
    """The sums, and everything with a value for each row that they are made from."""
    found = dict.fromkeys(sums)
    for node in reversed(list(nodes.walk(*sums))):
        if node in found:
            found |= dict.fromkeys(arg for arg in node.args if arg in by_row)
    return list(found)
