"""Indices, the entries that they pick, and the sums, products and stacks that bind them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, product
from typing import Any, Self

from derive.core import nodes
from derive.core.nodes import Dim, Named, Node, Shape, Size, Sym

_MOST_WAYS = 12


class Index(Node):
    """Runs over all of `dim`. As a subscript it is a position, from 0, and as a number that plus `first`.

    The rest is how the reader writes it: `raised` as in x⁽ⁱ⁾, and with `limits` on its sum.
    """

    name: str
    dim: Dim
    first: int
    raised: bool
    limits: bool

    def __new__(cls, name: str, dim: Dim, first: int = 1, raised: bool = False, limits: bool = False) -> Self:
        self = super().__new__(cls, name, dim, first, raised, limits)
        self.name, self.dim, self.first, self.raised, self.limits = self.fields
        return self

    def _indices(self) -> frozenset[Node]:
        return frozenset([self])

    @property
    def dims(self) -> tuple[Dim, ...]:
        return (self.dim,)

    def but(self, **changes: Any) -> Index:
        return Index(**dict(zip(Index.__annotations__, self.fields, strict=True)) | changes)

    @property
    def last(self) -> Node:
        """Its last value as a number."""
        return Size(self.dim) + (self.first - 1)


class Labels(Sym):
    """`Labels(name, shape, classes)`: whole numbers from 0, each a position along the dimension `classes`."""

    def __new__(cls, name: str, shape: Shape, classes: Dim) -> Self:
        return Node.__new__(cls, name, shape, None, classes)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return Labels, (self.name, self.shape, self.classes)

    @property
    def func(self) -> Any:
        return lambda: self

    @property
    def classes(self) -> Dim:
        return self.fields[3]

    @property
    def dims(self) -> tuple[Dim, ...]:
        return (*self.shape, self.classes)


def axes(shape: Shape) -> tuple[Dim, ...]:
    """Those that a subscript can run along."""
    return tuple(dim for dim in shape if dim != 1)


def shape_with(dims: Iterable[Dim]) -> Shape:
    """The shape that has these axes. A vector is a column."""
    dims = tuple(dims)
    return dims if len(dims) > 1 else (*dims, 1, 1)[:2]


class Entry(Node):
    """`Entry(array, *subscripts)` picks along the first axes: xᵢ, the row of a matrix, is a column.

    A subscript is a position: an index, one that is shifted by a whole number, a number, or a label.
    """

    __match_args__ = ("arg", "subscripts")

    @property
    def arg(self) -> Node:
        return self.args[0]

    @property
    def subscripts(self) -> tuple[Node, ...]:
        return self.args[1:]

    def _shape(self) -> Shape:
        if len(self.subscripts) > len(own := axes(self.arg.shape)):
            raise TypeError(f"{len(self.subscripts)} subscripts on the shape {self.arg.shape}")
        return shape_with(own[len(self.subscripts) :])


class Kronecker(Node):
    """1 where its two subscripts are the same position, and otherwise 0."""


class Bound(Node):
    """`Bound(index, body, *conditions)`: the index takes each value at which the conditions hold."""

    __match_args__ = ("index", "arg")

    @property
    def index(self) -> Index:
        return self.fields[0]

    @property
    def arg(self) -> Node:
        return self.args[1]

    @property
    def conditions(self) -> tuple[Node, ...]:
        return self.args[2:]

    def _shape(self) -> Shape:
        return self.arg.shape

    def _indices(self) -> frozenset[Node]:
        return super()._indices() - {self.index}


class SumOver(Bound):
    linear = True


class ProductOver(Bound):
    """Of scalars."""


class Stack(Bound):
    """The array whose first axis is the index. It prints as its general entry."""

    def _shape(self) -> Shape:
        return shape_with((self.index.dim, *axes(self.arg.shape)))


@dataclass(frozen=True)
class Definition:
    """A function that the reader defined: name(parameters) = body."""

    name: str
    parameters: tuple[Sym, ...]
    body: Node

    def __call__(self, *arguments: Node) -> Invoked:
        value = put(self.body, dict(zip(self.parameters, arguments, strict=True)))
        return Invoked(self.name, self, value, *arguments)


class Invoked(Named):
    """h(xᵢ), made by calling a `Definition`. `arg` is its value."""

    @property
    def definition(self) -> Definition:
        return self.fields[1]

    @property
    def arg(self) -> Node:  # type: ignore[override]
        return self.args[0]

    @property
    def arguments(self) -> tuple[Node, ...]:
        return self.args[1:]


def entry(array: Node, *subscripts: Node) -> Node:
    """`Entry`, with the subscripts of an entry joined, and those of a stack put into its body."""
    if not subscripts:
        return array
    if isinstance(array, Entry):
        return Entry(array.arg, *array.subscripts, *subscripts)
    if (
        isinstance(array, Stack)
        and isinstance(subscripts[0], Index)
        and subscripts[0].first == array.index.first
    ):
        member = put(array.arg, {array.index: subscripts[0]})
        return entry(member.T if member.shape[0] == 1 else member, *subscripts[1:])
    return Entry(array, *subscripts)


def free(*roots: Node) -> list[Index]:
    """The free indices, in alphabetical order."""
    found = {index for root in roots for index in root.indices if isinstance(index, Index)}
    return sorted(found, key=lambda index: (index.name, index.order))


def closed(node: Node, indices: Iterable[Index] | None = None) -> Node:
    """The array of its values at all values of `indices`, which are by default its free ones."""
    for index in reversed(list(free(node) if indices is None else indices)):
        node = Stack(index, node)
    return node


def opened(node: Node) -> tuple[list[Index], Node]:
    """The inverse of `closed`."""
    indices: list[Index] = []
    while isinstance(node, Stack):
        indices, node = [*indices, node.index], node.arg
    return indices, node


def letters(*roots: Node) -> set[str]:
    """The names of all their indices, bound or free."""
    return {node.name for node in nodes.walk(*roots) if isinstance(node, Index)}


def fresh_index(like: Index | Dim, *roots: Node, wishes: str = "i j k l r s t p q") -> Index:
    """One whose letter is nothing's in `roots`."""
    name = nodes.fresh_name(wishes, letters(*roots) | nodes.names_in(*roots))
    return like.but(name=name) if isinstance(like, Index) else Index(name, like)


def put(root: Node, changes: Mapping[Any, Node]) -> Node:
    """Replace symbols and free indices. A bound index that would be mistaken for a new one is renamed."""
    if changes.keys().isdisjoint(root.indices | root.symbols):
        return root
    arriving = {index.name for index in free(*changes.values())}
    done: dict[Node, Node] = dict(changes)

    def visit(node: Node) -> Node:
        if node not in done:
            done[node] = node if changes.keys().isdisjoint(node.indices | node.symbols) else rebuilt(node)
        return done[node]

    def rebuilt(node: Node) -> Node:
        if isinstance(node, Bound) and (node.index in changes or node.index.name in arriving):
            other = fresh_index(node.index, root, *changes.keys(), *changes.values())
            return node.func(*(put(arg, {**changes, node.index: other}) for arg in node.args))
        return node.func(*map(visit, node.args))

    return visit(root)


def as_number(index: Index, root: Node) -> bool:
    """Is it used other than in a subscript, or beside another index in a condition?"""
    compared = {
        node for node in nodes.walk(root) if isinstance(node, nodes.Relation) and len(node.indices) > 1
    }
    subscripted = {node for node in nodes.walk(root) if isinstance(node, Entry | Kronecker | Named)}
    parts = nodes.walk(root, skip=subscripted | compared)
    return root is index or any(index in node.args[isinstance(node, Bound) :] for node in parts)


def offset(subscript: Node) -> tuple[Index, int] | None:
    """The index and the whole number that is added to it, if the subscript is such a sum."""
    terms = subscript.args if isinstance(subscript, nodes.Add) else (subscript,)
    own = [term for term in terms if isinstance(term, Index)]
    numbers = [nodes.rational(term) for term in terms if term not in own]
    return (own[0], int(sum(filter(None, numbers)))) if len(own) == 1 and None not in numbers else None


def placed(root: Node, index: Index, position: Node) -> Node:
    """`root` where the index is at `position`, which is any subscript."""
    shifted = offset(position)
    number = position + (index.first - (shifted[0].first if shifted else 0))
    stand_in = index.but(name="position")

    def rule(node: Node, args: list[Node]) -> Node:
        if isinstance(node, Entry | Kronecker):
            whole = isinstance(node, Entry)
            pairs = list(zip(node.args, args, strict=True))[whole:]
            args[whole:] = [put(old, {index: stand_in}) if offset(old) else new for old, new in pairs]
        return node.func(*args)

    unbound = put(root, {index: (index := index.but(name="index"))})
    return put(nodes.rewrite(unbound, rule), {index: number, stand_in: position})


def relettered(model: Node, like: Node) -> Iterator[Node]:
    """`model` with its free indices replaced by those of `like`, in each of the first few ways that fit."""
    own, letters = free(model), free(like)
    choices = ([k for k in letters if (k.dim, k.first) == (index.dim, index.first)] for index in own)
    for chosen in islice(product(*choices), _MOST_WAYS):
        yield put(model, dict(zip(own, chosen, strict=True)))


def has_indices(*roots: Node) -> bool:
    return any(isinstance(node, Index | Entry) for node in nodes.walk(*roots))


class Alias(Named):
    """Another name for the same array: X, whose rows are xᵢ. It needs no definition."""


@lru_cache(maxsize=1 << 14)
def _binds(node: Node) -> bool:
    return isinstance(node, Bound) or (not isinstance(node, Named) and any(map(_binds, node.args)))


def unshadowed(root: Node, around: Iterable[Index] = ()) -> Node:
    """With no bound index that has the letter of one outside it, and with no limits that may be left out."""

    def visit(node: Node, scope: tuple[Index, ...]) -> Node:
        if not _binds(node):
            return node
        if not isinstance(node, Bound):
            return node.func(*(visit(arg, scope) for arg in node.args))
        taken = any(index.name == node.index.name for index in scope)
        own = fresh_index(node.index, node, *scope, wishes="j k l i r s t p q") if taken else node.index
        own = own.but(limits=False)
        return node.func(own, *(visit(put(arg, {node.index: own}), (*scope, own)) for arg in node.args[1:]))

    return visit(root, (*around, *free(root)))


def with_limits(root: Node) -> Node:
    """With limits on a sum whose size is used as a number, unless as a divisor that is usually left so."""
    parts = [node for node in nodes.walk(root) if not isinstance(node, nodes.Div)]
    counted = {node.dim for node in parts if isinstance(node, Size)}
    divisors = {node.bottom for node in nodes.walk(root) if isinstance(node, nodes.Div)}
    above = {node.dim for node in nodes.walk(root, skip=divisors) if isinstance(node, Size)}
    counted = {dim for dim in counted if dim in above or dim not in ("n", "m", "N")}
    sums = (node.index for node in parts if isinstance(node, Bound) and not isinstance(node, Stack))
    return nodes.replace(root, {index: index.but(limits=True) for index in sums if index.dim in counted})


def definition(named: Named) -> tuple[Node, Node]:
    """The two sides that define a name: p_i = …, or h(x) = …"""
    if isinstance(named, Invoked):
        return named.definition(*named.definition.parameters), named.definition.body
    own, body = opened(named.arg)
    return entry(named, *own), body


def definitions(*roots: Node) -> list[tuple[Node, Node]]:
    """Those of the names in `roots`, each after those that it uses."""
    found = {
        node.name: node
        for node in nodes.walk(*roots)
        if isinstance(node, Named) and not isinstance(node, Alias)
    }
    return [definition(named) for named in found.values()]
