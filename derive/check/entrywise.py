"""An exact second check of a gradient: written out entry by entry, it must match SymPy's scalar `diff`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
import sympy

from derive.core import nodes
from derive.core.nodes import Dim, Node, Sym
from derive.operations import FUNCTIONS


def small_sizes(expression: Node, variable: Sym) -> dict[Dim, int]:
    """2 for the variable's first dimension, and another size for each of the others."""
    dims = sorted(nodes.dimensions(expression), key=lambda dim: dim not in variable.shape)
    return {dim: 2 + k for k, dim in enumerate(dims)}


def exact_difference(expression: Node, variable: Sym, gradient: Node) -> list[Any]:
    """The gradient minus SymPy's derivative for each entry of the variable, reduced by exact algebra."""
    sizes = small_sizes(expression, variable)
    value, entries, derived = (written_out(node, sizes) for node in (expression, variable, gradient))
    return [
        _reduced(claimed - value[0, 0].diff(x)) for x, claimed in zip(entries.flat, derived.flat, strict=True)
    ]


def _reduced(difference: Any) -> Any:
    """Each exponential becomes a symbol, which leaves a rational function to cancel."""
    symbols: dict[Any, Any] = {}

    def symbol(exponent: Any) -> Any:
        exponent = sympy.expand(exponent)
        sign = -1 if exponent.could_extract_minus_sign() else 1
        return symbols.setdefault(sign * exponent, sympy.Dummy()) ** sign

    numerator, _ = sympy.together(difference.replace(sympy.exp, symbol)).as_numer_denom()
    return numerator if numerator.is_Number else sympy.poly(numerator).as_expr()


def written_out(node: Node, sizes: Mapping[Dim, int]) -> np.ndarray:
    """A two-dimensional array of scalar SymPy expressions."""
    args = [written_out(arg, sizes) for arg in node.args]
    rows, columns = (sizes.get(dim, 1) for dim in node.shape)
    match node:
        case Sym(name):
            cells = [
                [sorted((i, j)) if node.symmetric else (i, j) for j in range(columns)] for i in range(rows)
            ]
            return np.array([[sympy.Symbol(f"{name}[{i},{j}]", real=True) for i, j in row] for row in cells])
        case nodes.Mul():
            return reduce(lambda a, b: a * b if 1 in (a.size, b.size) else a @ b, args)
        case nodes.Apply(name):
            return np.frompyfunc(FUNCTIONS[name].symbolic, 1, 1)(args[0])
        case nodes.Entrywise():
            ufuncs = {
                nodes.Add: np.add,
                nodes.Hadamard: np.multiply,
                nodes.Div: np.divide,
                nodes.Power: np.power,
            }
            return -args[0] if isinstance(node, nodes.Neg) else reduce(ufuncs[type(node)], args)
        case nodes.Transpose():
            return args[0].T
    return np.array(sympy.Matrix([_whole(node, [sympy.Matrix(arg) for arg in args], rows, sizes)]).tolist())


def _whole(node: Node, args: list[Any], rows: int, sizes: Mapping[Dim, int]) -> Any:
    match node:
        case nodes.Num(value):
            return sympy.Rational(value.numerator, value.denominator)
        case nodes.Size(dim):
            return sizes[dim]
        case nodes.Pi():
            return sympy.pi
        case nodes.Ones() | nodes.Eye():
            return sympy.ones(rows, 1) if isinstance(node, nodes.Ones) else sympy.eye(rows)
        case nodes.Zero():
            return sympy.zeros(rows, sizes.get(node.shape[1], 1))
        case nodes.Inverse():
            return args[0].adjugate() / args[0].det()
        case nodes.MatrixPower(times):
            return args[0] ** times
        case nodes.Diag() | nodes.Diagonal():
            return sympy.diag(*args[0]) if isinstance(node, nodes.Diag) else args[0].diagonal().T
        case nodes.Reduce("det" | "logdet" as name):
            return args[0].det() if name == "det" else sympy.log(args[0].det())
        case nodes.Reduce("sum" | "mean" as name):
            return sum(args[0]) / (len(args[0]) if name == "mean" else 1)
        case nodes.Reduce("tr"):
            return args[0].trace()
        case nodes.Reduce(name):
            return sum(map(abs, args[0])) if name == "norm1" else sympy.sqrt(sum(x**2 for x in args[0]))
    raise TypeError(f"{type(node).__name__} cannot be written out")
