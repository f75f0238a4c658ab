"""Entries, stacks, sums and products over an index, as operations on arrays that have an axis for it."""

from __future__ import annotations

from functools import reduce

from derive.codegen import operations as ops
from derive.codegen import scaled
from derive.codegen.operations import Axis
from derive.codegen.scaled import Scaled
from derive.core.indices import Entry, Index, Stack
from derive.core.nodes import ONE, ZERO, Add, Neg, Node, Size


def axis(index: Index) -> Axis:
    return Axis(index.name, index.dim)


def counted(index: Index) -> Node:
    """Its positions, from 0."""
    return ops.placed("np.arange", [axis(index)], detail=axis(index)) if index.dim != 1 else ZERO


def from_zero(subscript: Node) -> Node:
    """A subscript as a number, in which an index is its position."""
    if isinstance(subscript, Index):
        return subscript.but(first=0)
    return subscript.func(*map(from_zero, subscript.args)) if isinstance(subscript, Add | Neg) else subscript


def entry(node: Entry, array: Node, positions: list[Node]) -> Node:
    """A subscript that is an index only renames an axis. Any other picks the entries at its `positions`."""
    own, changes, picks = ops.places(node.arg.shape), {}, []
    for k, (old, subscript) in enumerate(zip(own, node.subscripts, strict=False)):
        plain = isinstance(subscript, Index) and subscript.dim == old.dim
        changes[old] = axis(subscript) if plain else Axis(f"picked {k}", old.dim)
        picks += [] if plain else [(changes[old], positions[k])]
    changes |= dict(zip(own[len(changes) :], ops.places(node.shape), strict=True))
    return reduce(lambda x, pick: ops.take(x, *pick), picks, ops.relabelled(array, changes, len(node.shape)))


def stack(node: Stack, body: Node) -> Node:
    old = (axis(node.index),) * (node.index.dim != 1) + ops.places(node.arg.shape)
    return ops.relabelled(body, dict(zip(old, ops.places(node.shape), strict=True)), len(node.shape))


def product(index: Index, factors: Scaled, holds: Node, keep: bool) -> Scaled:
    """Over the values of the index where the condition `holds`. With `keep`, it is a sum of logarithms."""
    along = axis(index)
    factors = factors if holds is ONE else scaled.select(holds, factors, Scaled(ONE))

    def multiplied(value: Node) -> Node:
        varies = along in ops.batch(value)
        return ops.reduce_axis("prod", value, along) if varies else ops.power(value, Size(index.dim))

    if not keep:
        return Scaled(multiplied(factors.value))
    sign, size = (
        ONE if factors.mantissa is ONE else ops.each(f, factors.mantissa) for f in ("np.sign", "np.abs")
    )
    return Scaled(multiplied(sign), ops.total(Scaled(size, factors.scale).log(), along, index.dim), 1)
