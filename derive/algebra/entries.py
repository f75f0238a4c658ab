"""Index form: entries taken of each part, until they reach the symbols."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from functools import reduce

from derive.core import indices, nodes
from derive.core.indices import Entry, Index, Kronecker, Stack, SumOver
from derive.core.nodes import Apply, Diag, Dim, Mul, Named, Node, Power, Reduce, Sym, Transpose
from derive.operations import call, record, said

Place = Node | None  # a subscript, or None for a whole axis


class Picker:
    """Picks rows and columns, keeping the spelling. Sums along the `opened` sizes get an index."""

    def __init__(self, opened: Collection[Dim] = (), taken: Iterable[str] = ()) -> None:
        self.opened, self.taken = opened, set(taken)

    def entry(self, array: Node, *subscripts: Node) -> Node:
        """What `Entry` stands for."""
        if len(array.shape) > 2:
            return indices.entry(array, *subscripts)
        places = iter(subscripts)
        part = self.pick(array, *(None if dim == 1 else next(places, None) for dim in array.shape))
        return part.T if part.shape[0] == 1 else part

    def pick(self, node: Node, row: Place = None, column: Place = None) -> Node:
        """An axis that is picked has size 1 in the result, so a row stays a row."""
        if len(node.shape) > 2:
            return node
        row, column = (
            None if dim == 1 else place for dim, place in zip(node.shape, (row, column), strict=True)
        )
        if not (row or column or self.opened):
            return node
        match node:
            case Power(Reduce("norm2", a), nodes.TWO) if self._opens(a):
                return self._over(a, lambda part: call("norm2", part) ** 2 if not part.scalar else part**2)
            case nodes.Entrywise():
                args = [self.pick(arg, row, column) for arg in node.args]
                return reduce(nodes.hadamard, args) if isinstance(node, nodes.Hadamard) else node.func(*args)
            case Transpose(a):
                return self.pick(a, column, row).T
            case Mul():
                return self._product(reduce(Mul, node.args[:-1]), node.args[-1], row, column)
            case nodes.Ones() | nodes.Zero():
                shape = tuple(
                    1 if place else dim for dim, place in zip(node.shape, (row, column), strict=True)
                )
                return nodes.ones(shape) if isinstance(node, nodes.Ones) else nodes.zero(shape)
            case nodes.Eye() if row and column:
                return Kronecker(row, column)
            case Diag(a) if row and column:
                return Kronecker(row, column) * self.pick(a, row)
            case nodes.Diagonal(a) if row:
                return self.pick(a, row, row)
            case Reduce("sum" | "norm1" as name, a) if self._opens(a):
                return self._over(a, lambda part: call(name, part))
            case Reduce("norm2", a) if self._opens(a):
                return Apply("sqrt", self.pick(node**2))
            case Reduce("tr", a) if self._opens(a):
                return self._sum(a.shape[0], [a], lambda i: self.pick(a, i, i))
            case Reduce("tr", Mul(args=(a, b))) if not a.scalar and self._opens(b):
                return self.pick(Reduce("tr", b * a))
            case nodes.MapRows(name, a) | nodes.ReduceRows(name, a) if row and 1 not in a.shape:
                return self.pick(call(name, self.pick(a, row).T).T, None, column)
            case Entry(a, subscripts) if not isinstance(a, Sym | Named):
                return _whole(self.entry(a, *subscripts), row, column)
            case SumOver(index, body) if index.name not in indices.letters(*filter(None, (row, column))):
                inner = Picker(self.opened, {*self.taken, index.name}).pick(body, row, column)
                return SumOver(index, inner, *node.conditions)
            case Stack() if not (row or column):
                return node
        if self._needs_definition(node, row or column):
            return self.pick(said(node, "definition") or node, row, column)
        if not isinstance(node, Named | Entry | nodes.Derivative | Stack):
            node = node.func(*map(self.pick, node.args)) if node.args else node
        return _whole(node, row, column)

    def _needs_definition(self, node: Node, place: Place) -> bool:
        known = record(node)
        if known is None or known.definition is None or isinstance(node, nodes.Matrix):
            return False
        along = isinstance(node, nodes.MapRows | nodes.ReduceRows) and 1 in node.arg.shape
        opens = any(map(self._opens, node.args))
        return (known.abbreviation and bool(place or opens)) or (
            along and (opens or bool(place and known.curvature == 0))
        )

    def _opens(self, array: Node) -> bool:
        return any(dim in self.opened for dim in array.shape)

    def _sum(self, dim: Dim, around: list[Place], body: Callable[[Index], Node]) -> Node:
        name = nodes.fresh_name("i j k l r s t p q", self.taken | indices.letters(*filter(None, around)))
        self.taken.add(name)
        try:
            return nodes.reassemble(
                SumOver(index := Index(name, dim), inside := body(index)), [index, inside]
            )
        finally:
            self.taken.remove(name)

    def _over(self, array: Node, reduced: Callable[[Node], Node]) -> Node:
        """The sum along the opened axes of what `reduced` makes of the rest."""

        def upright(part: Node) -> Node:
            return reduced(part.T if part.shape[0] == 1 else part)

        def along(row: Place) -> Node:
            if array.shape[1] not in self.opened:
                return upright(self.pick(array, row))
            return self._sum(array.shape[1], [array], lambda j: upright(self.pick(array, row, j)))

        return self._sum(array.shape[0], [array], along) if array.shape[0] in self.opened else along(None)

    def _product(self, left: Node, right: Node, row: Place, column: Place) -> Node:
        if left.scalar or right.scalar:
            return self.pick(left, row, column) * self.pick(right, row, column)
        if (
            isinstance(left, Mul)
            and len(left.args) == 2
            and all(arg.shape[1] != 1 for arg in left.args)
            and left.shape[1] in self.opened
        ):
            return self._product(left.args[0], Mul(left.args[1], right), row, column)
        if isinstance(left, Diag) and row:
            return self.pick(left.arg, row) * self.pick(right, row, column)
        if isinstance(right, Diag) and column:
            return self.pick(right.arg, column) * self.pick(left, row, column)
        if left.shape[1] not in self.opened:
            whole = self.pick(left, row, None) * self.pick(right, None, column)
            new = nodes.walk(whole, skip=set(nodes.walk(left, right)))
            if left.shape[1] == 1 or not any(map(_is_column, new)):
                return whole
        around = [left, right, row, column]
        return self._sum(
            left.shape[1], around, lambda i: _times(self.pick(left, row, i), self.pick(right, i, column))
        )


def _times(left: Node, right: Node) -> Node:
    return right * left if right.scalar and not left.scalar else left * right


def _is_column(node: Node) -> bool:
    """Of a matrix, or of an identity: it has no usual spelling."""
    return isinstance(node, Entry) and isinstance(node.arg, Transpose | nodes.Eye | Diag)


def _whole(node: Node, row: Place, column: Place) -> Node:
    if column and not row and node.shape[0] != 1:
        return Entry(node.T, column)
    part = indices.entry(node, *filter(None, (row, column)))
    return part.T if row and not column else part


def index_form(node: Node, variables: Collection[Sym] = ()) -> Node:
    """With sums over the rows of the data or, if it has none, over every axis. Other products stay."""
    arrays = [part for part in nodes.walk(node) if isinstance(part, Sym) and len(part.shape) == 2]
    oblong = [a.shape for a in arrays if a not in variables and 1 not in a.shape and a.shape[0] != a.shape[1]]
    opened = {rows for rows, _ in oblong} - {columns for _, columns in oblong}
    opened -= {dim for variable in variables for dim in variable.shape[1:]}
    if not opened or any(a.shape[1] in opened and a.shape[0] not in (1, *opened) for a in arrays):
        opened = set(nodes.dimensions(node))
    taken = nodes.names_in(node) | indices.letters(node)
    own: list[Index] = []
    for dim in indices.axes(node.shape) if opened.intersection(node.shape) else ():
        own.append(indices.fresh_index(dim, node, *own, wishes="j k i"))
    picker = Picker(opened, taken | indices.letters(*own))
    return indices.closed(picker.entry(node, *own) if own else picker.pick(node), own)


def pushed_down(root: Node, taken: Iterable[str] = ()) -> Node:
    """With entries taken of symbols alone, and with no stack but at the root. No new index is `taken`."""
    own, body = indices.opened(root)
    stacked = {
        arg.index.dim
        for node in nodes.walk(body, skip={part for part in nodes.walk(body) if isinstance(part, Named)})
        for arg in node.args
        if isinstance(arg, Stack) and not isinstance(node, Entry | Stack)
    }
    picker = Picker(stacked, {*taken, *nodes.names_in(root), *indices.letters(root)})

    def rule(node: Node, args: list[Node]) -> Node:
        if isinstance(node, Entry) and not isinstance(args[0], Sym | Named):
            return picker.entry(*args)
        return node if isinstance(node, Named) or tuple(args) == node.args else nodes.reassemble(node, args)

    return indices.closed(picker.pick(nodes.rewrite(body, rule)), own)
