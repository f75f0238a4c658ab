"""Expressions in SymPy's own classes."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from typing import Any

import sympy
from sympy.matrices import expressions as mx
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction

from derive.core import indices, nodes
from derive.core.nodes import Dim, Node
from derive.operations import FUNCTIONS, OPERATIONS, said

_U = sympy.Dummy("u")


def to_sympy(node: Node, left: Node | None = None, symbols: Mapping[str, Any] | None = None) -> Any:
    """The expression, or the equation `left` = `node`. `symbols` are used where their names occur.

    An array that is written with a free index gives its general entry.
    """
    convert, node = _ToSympy(symbols or {}, node), indices.opened(node)[1]
    return convert(node) if left is None else sympy.Eq(convert(left), convert(node), evaluate=False)


class _ToSympy:
    """A scalar becomes a scalar expression, with a 1×1 product inside a trace."""

    def __init__(self, symbols: Mapping[str, Any], root: Node) -> None:
        self.symbols = symbols
        # An index's symbol runs from 0, as a matrix's entries do, unless the user's own arrays say otherwise.
        self.numbered = any(isinstance(symbol, sympy.IndexedBase) for symbol in symbols.values())
        self.firsts = {part.dim: part.first for part in nodes.walk(root) if isinstance(part, indices.Index)}

    def size(self, dim: Dim) -> Any:
        if isinstance(dim, int):
            return sympy.Integer(dim)
        name, _, extra = dim.partition("+")
        return self.symbols.get(name, sympy.Symbol(name)) + int(extra or 0)

    def filled(self, value: Any, node: Node) -> Any:
        return value if node.scalar or value.is_Matrix else value * mx.OneMatrix(*map(self.size, node.shape))

    def position(self, subscript: Node) -> Any:
        """Counted from 0."""
        own = subscript.args[0] if isinstance(subscript, nodes.Add) else subscript
        return self(subscript) - (own.first if isinstance(own, indices.Index) else 0)

    def entrywise(self, node: Node) -> Any:
        """What SymPy has only for scalars, as the matrix of its entries."""
        if node.scalar:
            return self.entry(node, [])
        places = [sympy.Dummy(letter, integer=True) for letter in "ab"]
        own = [place for place, dim in zip(places, node.shape, strict=True) if dim != 1]
        return mx.FunctionMatrix(
            *map(self.size, node.shape), sympy.Lambda(tuple(places), self.entry(node, own))
        )

    def entry(self, node: Node, places: list[Any]) -> Any:
        """At these positions along its axes."""
        places = [] if node.scalar else places
        match node:
            case indices.Entry(array, subscripts):
                return self.entry(array, [*map(self.position, subscripts), *places])
            case nodes.Named(_, value):
                return self.entry(value, places)
            case nodes.Rows(row):
                return self.entry(row, places[1:])
            case indices.Stack(index, body):
                shift = index.first * self.numbered
                return self.entry(body, places[1:]).subs(_letter(index), places[0] + shift)
            case indices.Bound():
                return self.over(node, places)
            case indices.Kronecker():
                return sympy.KroneckerDelta(*map(self.position, node.args))
            case nodes.Relation():
                return sympy.Piecewise((1, self.relation(node, places)), (0, True))
            case nodes.Combine("where"):
                condition, chosen, otherwise = node.args
                return sympy.Piecewise(
                    (self.entry(chosen, places), self.relation(condition, places)),
                    (self.entry(otherwise, places), True),
                )
            case nodes.Combine(name) if symbolic := OPERATIONS[name].symbolic:
                return symbolic(*(self.entry(arg, places) for arg in node.args))
            case nodes.Sym(name) if len(places) > 2 or isinstance(self.symbols.get(name), sympy.IndexedBase):
                shifts = [self.firsts.get(dim, 1) * self.numbered for dim in indices.axes(node.shape)]
                return self.symbols.get(name, sympy.IndexedBase(name))[tuple(map(sympy.Add, places, shifts))]
        rest = iter(places)
        return (
            self(node)[tuple(0 if dim == 1 else next(rest) for dim in node.shape)] if places else self(node)
        )

    def over(self, node: indices.Bound, places: list[Any]) -> Any:
        """A condition that bounds the index is a limit, and any other is a case of the term."""
        index, cases = node.index, []
        skipped = 0 if self.numbered else index.first  # by which the symbol is less than the index
        ends = {">=": index.first - skipped, "<=": self(index.last) - skipped}
        bounded = set[str]()
        for holds in node.conditions:
            if (
                isinstance(holds, nodes.Relation)
                and holds.sign in ends.keys() - bounded
                and _is_limit(holds, index)
            ):
                ends[holds.sign] = self(holds.right) - skipped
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

    def __call__(self, node: Node) -> Any:
        if isinstance(
            node,
            indices.Entry | indices.Bound | indices.Kronecker | nodes.Rows | nodes.Combine | nodes.Relation,
        ):
            return self.entrywise(node)
        if isinstance(node, nodes.MapRows | nodes.ReduceRows):
            return self(said(node, "definition") or node)
        args = [self(arg) for arg in node.args]
        rows, columns = map(self.size, node.shape)
        match node:
            case nodes.Sym(name) if isinstance(self.symbols.get(name), sympy.IndexedBase):
                return self.entrywise(node)
            case nodes.Sym(name):
                given = self.symbols.get(
                    name, sympy.Symbol(name) if node.scalar else sympy.MatrixSymbol(name, rows, columns)
                )
                return mx.Trace(given) if node.scalar and given.is_Matrix else given
            case nodes.Num(value):
                return sympy.Rational(value.numerator, value.denominator)
            case nodes.Pi():
                return sympy.pi
            case nodes.Size(dim):
                return self.size(dim)
            case nodes.Zero() | nodes.Ones():
                return (mx.ZeroMatrix if isinstance(node, nodes.Zero) else mx.OneMatrix)(rows, columns)
            case nodes.Eye():
                return mx.Identity(rows)
            case nodes.Add():
                return reduce(lambda a, b: a + b, (self.filled(arg, node) for arg in args))
            case nodes.Neg():
                return -args[0]
            case nodes.Mul():
                return reduce(_multiply, args)
            case nodes.Hadamard():
                return mx.HadamardProduct(*args)
            case nodes.Div(top, bottom):
                if bottom.scalar:
                    return args[0] / args[1]
                inverse = mx.HadamardPower(args[1], -1)
                return args[0] * inverse if top.scalar else mx.HadamardProduct(args[0], inverse)
            case nodes.Power():
                return args[0] ** args[1] if node.scalar else mx.HadamardPower(*args)
            case nodes.Apply(name):
                return _mapped(name, args[0])
            case nodes.Reduce(name):
                return _reduced(name, args[0])
            case indices.Index():
                return _letter(node) + (0 if self.numbered else node.first)
            case nodes.Matrix():
                return sympy.ImmutableMatrix(*node.shape, args)
            case nodes.MatrixPower(times):
                return args[0] ** times
            case nodes.Transpose():
                return args[0].T
            case nodes.Named():
                return args[0]
        return {nodes.Inverse: mx.Inverse, nodes.Diag: mx.DiagMatrix, nodes.Diagonal: mx.DiagonalOf}[
            type(node)
        ](args[0])


def _is_limit(holds: nodes.Relation, index: indices.Index) -> bool:
    """Does it compare the index with a value that the index takes?"""
    other = holds.right
    own = isinstance(other, indices.Index) and other.dim == index.dim
    return holds.left is index and (own or not (other.symbols or other.indices))


def _letter(index: indices.Index) -> Any:
    return sympy.Symbol(index.name, integer=True)


def _multiply(left: Any, right: Any) -> Any:
    whole = left * right
    return mx.Trace(whole) if whole.is_Matrix and whole.shape == (1, 1) else whole


def _mapped(name: str, array: Any) -> Any:
    function = FUNCTIONS[name].symbolic
    return (
        ElementwiseApplyFunction(sympy.Lambda(_U, function(_U)), array)
        if array.is_Matrix
        else function(array)
    )


def _reduced(name: str, array: Any) -> Any:
    def total(entries: Any) -> Any:
        return mx.Trace(mx.MatMul(mx.OneMatrix(*entries.shape[::-1]), entries))

    match name:
        case "sum" | "mean":
            return total(array) / (array.rows * array.cols if name == "mean" else 1)
        case "norm1":
            return total(_mapped("abs", array))
        case "norm2":
            return sympy.sqrt(mx.Trace(array.T * array))
        case "tr":
            return mx.Trace(array)
    return mx.Determinant(array) if name == "det" else sympy.log(mx.Determinant(array))
