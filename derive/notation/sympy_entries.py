"""Expressions in SymPy's classes, entry by entry: for indices, and for what SymPy has only for scalars."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache, reduce
from typing import Any

import sympy
from sympy.matrices import expressions as mx

from derive.core import indices, nodes
from derive.core.nodes import Dim, Node
from derive.operations import record, said


class Entries:
    """`whole` converts an array that has no index anywhere in it."""

    def __init__(self, symbols: Mapping[str, Any], root: Node, whole: Callable[[Node], Any]) -> None:
        self.symbols, self.whole = symbols, whole
        # An index's symbol runs from 0, as a matrix's entries do, unless the user's own arrays say otherwise.
        self.numbered = any(isinstance(symbol, sympy.IndexedBase) for symbol in symbols.values())
        self.firsts = {part.dim: part.first for part in nodes.walk(root) if isinstance(part, indices.Index)}
        self.indexed = cache(self._indexed)

    def _indexed(self, node: Node) -> bool:
        """SymPy's matrix operators try to evaluate each sum that they meet, so these are kept from them."""
        if isinstance(node, nodes.Sym):
            return len(node.shape) > 2 or isinstance(self.symbols.get(node.name), sympy.IndexedBase)
        parts = (said(node, "definition") or node,) if isinstance(node, nodes.MapRows) else node.args
        return isinstance(node, indices.Index | indices.Entry) or any(map(self.indexed, parts))

    def size(self, dim: Dim) -> Any:
        if isinstance(dim, int):
            return sympy.Integer(dim)
        name, extra = nodes.parted(dim)
        return self.symbols.get(name, sympy.Symbol(name)) + extra

    def array(self, node: Node) -> Any:
        """A scalar, or the matrix of its entries."""
        if node.scalar:
            return self.entry(node, [])
        places = [sympy.Dummy(letter, integer=True) for letter in "ab"]
        entry = self.cell(node, *places)
        return mx.FunctionMatrix(*map(self.size, node.shape), sympy.Lambda(tuple(places), entry))

    def cell(self, node: Node, row: Any, column: Any) -> Any:
        return self.entry(
            node, [place for place, dim in zip((row, column), node.shape, strict=True) if dim != 1]
        )

    def position(self, subscript: Node) -> Any:
        """Counted from 0."""
        own = indices.offset(subscript)
        return self.entry(subscript, []) - (own[0].first if own else 0)

    def total(self, dim: Dim, term: Callable[[Any], Any]) -> Any:
        k = sympy.Dummy("k", integer=True)
        return term(0) if dim == 1 else sympy.Sum(term(k), (k, 0, self.size(dim) - 1))

    def entry(self, node: Node, places: list[Any]) -> Any:
        """At these positions along its axes."""
        places = [] if node.scalar else places
        if isinstance(node, nodes.Sym) and self.indexed(node):
            shifts = [self.firsts.get(dim, 1) * self.numbered for dim in indices.axes(node.shape)]
            array = self.symbols.get(node.name, sympy.IndexedBase(node.name))
            return array[tuple(map(sympy.Add, places, shifts))]
        rest = iter(places)
        row, column = (0 if dim == 1 else next(rest) for dim in node.shape[-2:])
        match node:
            case nodes.Relation():
                return sympy.Piecewise((1, self.relation(node, places)), (0, True))
            case nodes.Combine("where"):
                chosen, otherwise = (self.entry(branch, places) for branch in node.args[1:])
                return sympy.Piecewise((chosen, self.relation(node.args[0], places)), (otherwise, True))
            case indices.Kronecker():
                return sympy.KroneckerDelta(*map(self.position, node.args))
        scaling = isinstance(node, nodes.Mul) and any(factor.scalar for factor in node.args)
        passes = places and (scaling or isinstance(node, nodes.Entrywise | nodes.Transpose))
        if not (self.indexed(node) or passes or isinstance(node, nodes.Combine)):
            return mx.matexpr.MatrixElement(self.whole(node), row, column) if places else self.whole(node)
        match node:
            case indices.Index():
                return _letter(node) + (0 if self.numbered else node.first)
            case indices.Entry(array, subscripts):
                return self.entry(array, [*map(self.position, subscripts), *places])
            case indices.Stack(index, body):
                return self.entry(body, places[1:]).subs(
                    _letter(index), places[0] + index.first * self.numbered
                )
            case indices.Bound():
                return self.over(node, places)
            case nodes.Named(_, value):
                return self.entry(value, places)
            case nodes.Entrywise() if (known := record(node)) and known.symbolic:
                return known.symbolic(*(self.entry(arg, places) for arg in node.args))
        return self.of_matrices(node, row, column)

    def of_matrices(self, node: Node, row: Any, column: Any) -> Any:
        last = node.args[-1]
        match node:
            case nodes.Mul() if node.args[1:]:
                first = reduce(nodes.Mul, node.args[:-1])
                if first.scalar or last.scalar:
                    return self.cell(first, row, column) * self.cell(last, row, column)
                return self.total(
                    last.shape[0], lambda k: self.cell(first, row, k) * self.cell(last, k, column)
                )
            case nodes.Transpose():
                return self.cell(last, column, row)
            case nodes.Rows():
                return self.cell(last, 0, column)
            case nodes.Diag():
                return sympy.KroneckerDelta(row, column) * self.cell(last, row, 0)
            case nodes.Diagonal():
                return self.cell(last, row, row)
            case nodes.Reduce("sum"):
                rows, columns = last.shape
                return self.total(rows, lambda a: self.total(columns, lambda b: self.cell(last, a, b)))
            case nodes.Reduce("det"):
                return mx.Determinant(self.array(last))
            case nodes.Inverse():
                return mx.matexpr.MatrixElement(mx.Inverse(self.array(last)), row, column)
            case nodes.MatrixPower(times):
                return self.cell(nodes.Mul(*[last] * times), row, column)
            case nodes.Matrix():
                cells = sympy.ImmutableMatrix(*node.shape, [self.entry(cell, []) for cell in node.args])
                return cells[row, column]
        definition = said(node, "definition")
        assert definition is not None, f"no entries for {node}"
        return self.cell(definition, row, column)

    def over(self, node: indices.Bound, places: list[Any]) -> Any:
        """A condition that bounds the index is a limit, and any other is a case of the term."""
        index, cases = node.index, []
        skipped = 0 if self.numbered else index.first  # by which the symbol is less than the index
        ends = {">=": index.first - skipped, "<=": self.entry(index.last, []) - skipped}
        bounded = set[str]()
        for holds in node.conditions:
            if (
                isinstance(holds, nodes.Relation)
                and holds.sign in ends.keys() - bounded
                and _is_limit(holds, index)
            ):
                ends[holds.sign] = self.entry(holds.right, []) - skipped
                bounded.add(holds.sign)
            else:
                cases.append(self.relation(holds, []))
        kind, neutral = (sympy.Sum, 0) if isinstance(node, indices.SumOver) else (sympy.Product, 1)
        term = sympy.Piecewise((self.entry(node.arg, places), sympy.And(*cases)), (neutral, True))
        return kind(term, (_letter(index), ends[">="], ends["<="]))

    def relation(self, node: Node, places: list[Any]) -> Any:
        if not isinstance(node, nodes.Relation):
            return sympy.Ne(self.entry(node, places), 0)
        sign = "==" if node.sign == "=" else node.sign
        return sympy.Rel(self.entry(node.left, places), self.entry(node.right, places), sign)


def _is_limit(holds: nodes.Relation, index: indices.Index) -> bool:
    """Does it compare the index with a value that the index takes?"""
    other = holds.right
    own = isinstance(other, indices.Index) and other.dim == index.dim
    return holds.left is index and (own or not (other.symbols or other.indices))


def _letter(index: indices.Index) -> Any:
    return sympy.Symbol(index.name, integer=True)
