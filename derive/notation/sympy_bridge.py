"""Expressions in SymPy's own classes."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from typing import Any

import sympy
from sympy.matrices import expressions as mx
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction

from derive.core import indices, nodes
from derive.core.nodes import Node
from derive.notation.sympy_entries import Entries
from derive.operations import FUNCTIONS, said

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
        self.entries = Entries(symbols, root, self)
        self.size = self.entries.size

    def filled(self, value: Any, node: Node) -> Any:
        return value if node.scalar or value.is_Matrix else value * mx.OneMatrix(*map(self.size, node.shape))

    def __call__(self, node: Node) -> Any:
        if self.entries.indexed(node) or isinstance(node, indices.Kronecker | nodes.Combine | nodes.Relation):
            return self.entries.array(node)
        if isinstance(node, nodes.MapRows | nodes.ReduceRows):
            return self(said(node, "definition") or node)
        args = [self(arg) for arg in node.args]
        rows, columns = map(self.size, node.shape)
        match node:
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
            case nodes.Rows():
                return mx.OneMatrix(rows, 1) * args[0]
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
