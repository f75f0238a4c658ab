"""An objective as it was given, and as its arrays say that it was meant."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from derive.core import nodes
from derive.core.nodes import Named, Node
from derive.errors import InputError
from derive.message import Message
from derive.notation.declarations import Shapes, check_name
from derive.notation.parse import MAX_OPERATIONS, Interpretation, Scope, readings
from derive.notation.shapes import describe

Ranks = dict[str, tuple[int, ...]]  # how many axes each array may be taken to have


def variable_names(wrt: Any) -> tuple[str, ...]:
    several = isinstance(wrt, Sequence) and not isinstance(wrt, str)
    names = tuple(check_name(getattr(name, "name", name)) for name in (wrt if several else [wrt]))
    if not names or len(set(names)) < len(names):
        raise InputError(Message("notation.bad-wrt"))
    return names


def interpret(
    expression: Any,
    wrt: tuple[str, ...],
    shapes: Shapes | None = None,
    assume: Mapping[str, str] | None = None,
    relations: Sequence[Any] = (),
    given: Mapping[str, Collection[int]] | None = None,
) -> Interpretation:
    """The likeliest reading of an objective and its constraints. An expression is taken as it is."""
    if isinstance(expression, Node):
        if not expression.scalar or expression.indices:
            raise InputError(Message("notation.not-scalar", shape=describe(expression.shape)))
        scope = Scope.of(expression, *(each for each in relations if isinstance(each, Node)))
        chains = tuple((each,) if isinstance(each, Node) else scope.relations(each) for each in relations)
        return Interpretation(expression, scope, chains)
    best = next(readings(expression, shapes, assume, wrt, True, relations, given))
    if _length(best.node) > 2 * MAX_OPERATIONS:
        raise InputError(Message("notation.too-many-operations", limit=MAX_OPERATIONS))
    return best


def _length(root: Node) -> int:
    """How many parts it has, with each definition counted once."""
    lengths, defined = dict[Node, int](), 0
    for node in nodes.walk(root):
        lengths[node] = 1 + sum(lengths[arg] for arg in node.args)
        if isinstance(node, Named):
            defined, lengths[node] = defined + lengths[node], 1
    return lengths[root] + defined


def ranks_of(arrays: Mapping[str, Any], reading: Interpretation) -> Ranks:
    """For each inferred name that has an array. An axis of length 1 at the end may or may not count."""
    ranks = {}
    sizes = [
        name for name in ("n", "m", "N") if name in reading.scope.names
    ]  # a number that is supplied is no size
    for name in (*reading.scope.inferred, *sizes):
        other = name[:1].swapcase() + name[1:]  # the rows xᵢ may be passed as X
        array = arrays.get(
            name, arrays.get(other) if other not in reading.scope.names and name not in sizes else None
        )
        if (shape := _shape(array)) is not None:
            least = len(shape)
            while least and shape[least - 1] == 1:
                least -= 1
            ranks[name] = tuple(range(least, len(shape) + 1))
    return ranks


def _shape(array: Any) -> tuple[Any, ...] | None:
    """None for what is no array, of which the reading of the arrays will complain."""
    if array is None or isinstance(array, str):
        return None
    try:
        return tuple(array.shape) if hasattr(array, "shape") else np.shape(array)
    except ValueError:
        return None
