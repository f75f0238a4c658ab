"""The places in an expression at which a repair can be tried."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from derive.core import nodes
from derive.core.indices import Bound, Entry, Kronecker, Stack, SumOver
from derive.core.nodes import Add, Derivative, Div, Hadamard, Mul, Named, Neg, Node, Reduce, Transpose

_MOST = 80  # places, outermost first


@dataclass(frozen=True)
class Place:
    """`put` gives the whole with something else here. The place is `linear` if the whole is affine in it.

    `share` then gives what something here adds to the whole.
    """

    node: Node
    parent: Node | None
    put: Callable[[Node], Node]
    linear: bool
    share: Callable[[Node], Node] = lambda node: node

    @property
    def term(self) -> bool:
        return isinstance(self.parent, Add)


def places(root: Node) -> list[Place]:
    """Each occurrence of a part, and then all the occurrences of a repeated part at once."""
    found = [Place(root, None, lambda node: node, True)]
    for place in found:
        if len(found) < _MOST and not isinstance(place.node, Named | Derivative | Entry | Kronecker):
            found += _below(place)
    counts = Counter(place.node for place in found)
    repeated = [node for node, count in counts.items() if count > 1 and isinstance(node, Add | nodes.Apply)]
    together = [Place(node, None, partial(_everywhere, root, node), False) for node in repeated]
    return found + [below for place in together for below in (place, *_below(place))]


def _everywhere(root: Node, old: Node, new: Node) -> Node:
    return nodes.replace(root, {old: new})


def _below(place: Place) -> Iterator[Place]:
    parent = place.node

    def put(index: int, node: Node) -> Node:
        args = [*parent.args[:index], node, *parent.args[index + 1 :]]
        return place.put(nodes.reassemble(parent, args))

    def share(index: int, node: Node) -> Node:
        args = [*parent.args[:index], node, *parent.args[index + 1 :]]
        is_sum = isinstance(parent, Add)
        return place.share(nodes.spread(node, parent.shape) if is_sum else nodes.reassemble(parent, args))

    for index, arg in enumerate(parent.args):
        if not isinstance(parent, Bound) or index == 1:  # its body, and not its index or its limits
            linear = place.linear and is_linear_in(parent, index)
            yield Place(arg, parent, partial(put, index), linear, partial(share, index))


def is_linear_in(node: Node, index: int) -> bool:
    if isinstance(node, SumOver | Stack):
        return index == 1
    if isinstance(node, Reduce):
        return node.name in ("sum", "mean", "tr")
    kinds = Add | Neg | Mul | Hadamard | Transpose | nodes.Diag | nodes.Diagonal
    return isinstance(node, kinds) or (isinstance(node, Div) and index == 0)


def unsigned(node: Node) -> Node:
    return node.arg if isinstance(node, Neg) else node


def summands(node: Node, variables: tuple[nodes.Sym, ...]) -> list[Node]:
    """The terms that add up to `node`, with its sums and constant factors taken over each."""
    moving = [k for k, arg in enumerate(node.args) if not arg.symbols.isdisjoint(variables)]
    if isinstance(node, Named):
        return summands(node.arg, variables)
    if isinstance(node, Add):
        return [nodes.spread(t, node.shape) for k in moving for t in summands(node.args[k], variables)]
    if len(moving) == 1 and is_linear_in(node, k := moving[0]):
        before, after = node.args[:k], node.args[k + 1 :]
        return [nodes.reassemble(node, [*before, t, *after]) for t in summands(node.args[k], variables)]
    return [node]
