"""To and from SymPy's own classes."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from typing import Any

import sympy
from sympy.matrices import expressions as mx
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction

from derive.core import indices, nodes
from derive.core.nodes import Dim, Node
from derive.errors import InputError
from derive.notation.parse import check_name
from derive.notation.syntax import MAX_DEPTH, MAX_LENGTH
from derive.operations import FUNCTIONS

_U = sympy.Dummy("u")
_INDEX = object()  # among the bound variables, the key of the index that is running
_CALLS = {type(call): name for name, f in FUNCTIONS.items() if (call := f.symbolic(_U)).args == (_U,)}
_CALLS |= {
    mx.Trace: "tr",
    mx.Determinant: "det",
    mx.Inverse: "inv",
    mx.DiagMatrix: "diag",
    mx.DiagonalOf: "diag",
}


class FromSympy:
    """Spells a SymPy expression in the notation, so that it meets the same checks as typed text."""

    def __init__(self, expression: Any) -> None:
        self.shapes: dict[str, tuple[Dim, ...]] = {}
        self.assume: dict[str, str] = {}
        self.symbols: dict[str, Any] = {}
        self.text = self._spell(expression, {}, 0)

    def _name(self, symbol: Any) -> str:
        name = check_name(symbol.name)
        if self.symbols.setdefault(name, symbol) != symbol:
            raise InputError(f"Two different symbols are both called {name}. Rename one.")
        return name

    def _size(self, dim: Any) -> Dim:
        if not (dim.is_Symbol or dim.is_Integer):
            raise InputError(f"The size {dim} is an expression. Give it a symbol of its own.")
        return self._name(dim) if dim.is_Symbol else int(dim)

    def _spell(self, e: Any, bound: Mapping[Any, Any], depth: int) -> str:
        if depth > MAX_DEPTH:
            raise InputError(f"The expression is nested too deeply; the limit is {MAX_DEPTH} levels.")
        if e == bound.get(_INDEX):
            raise InputError(f"The index {e} is used as a number. Pass its values as a vector instead.")
        spelled = bound[e] if e in bound else self._leaf(e) or self._operation(e, bound, depth + 1)
        if len(spelled) > MAX_LENGTH:
            raise InputError(f"The expression is too long; the limit is {MAX_LENGTH:,} characters.")
        return spelled

    def _leaf(self, e: Any) -> str | None:
        if isinstance(e, sympy.Symbol | sympy.MatrixSymbol):
            name = self._name(e)
            self.shapes[name] = tuple(map(self._size, getattr(e, "shape", ())))
            self.assume |= {name: "positive"} if isinstance(e, sympy.Symbol) and e.is_positive else {}
            return name
        if isinstance(e, mx.Identity):
            return f"eye({self._size(e.rows)})"
        if isinstance(e, mx.OneMatrix | mx.ZeroMatrix):
            return f"({int(isinstance(e, mx.OneMatrix))}*ones({self._size(e.rows)}, {self._size(e.cols)}))"
        if isinstance(e, sympy.Rational | sympy.Float):
            return f"({float(e)!r})" if e.is_Float else f"({e})"
        return {sympy.pi: "pi", sympy.E: "exp(1)"}.get(e)

    def _operation(self, e: Any, bound: Mapping[Any, Any], depth: int) -> str:
        if isinstance(e, ElementwiseApplyFunction):
            inside = {**bound, e.function.variables[0]: self._spell(e.expr, bound, depth)}
            return self._spell(e.function.expr, inside, depth)
        if isinstance(e, mx.matexpr.MatrixElement):
            return self._entry(e, bound, depth)
        if isinstance(e, sympy.Sum):
            return self._sum(e, bound, depth)
        if isinstance(e, sympy.MatrixBase):
            raise InputError("A matrix of given entries is not supported. Use a MatrixSymbol in its place.")
        args = [self._spell(arg, bound, depth) for arg in e.args]
        if type(e) in _CALLS:
            return f"{_CALLS[type(e)]}({args[0]})"
        if isinstance(e, mx.Transpose | mx.Adjoint):
            return f"{args[0]}'"
        if isinstance(e, sympy.Heaviside):
            return f"step({args[0]})"
        if isinstance(e, sympy.Max | sympy.Min):
            form = "({0} + relu({1} - {0}))" if isinstance(e, sympy.Max) else "({0} - relu({0} - {1}))"
            return reduce(
                lambda a, b: f"relu({b})" if a == "(0)" and isinstance(e, sympy.Max) else form.format(a, b),
                args,
            )
        if isinstance(e, mx.MatPow):
            return f"({args[0]}^{args[1].strip('()') if e.exp.is_Integer else args[1]})"
        operators = {
            mx.MatMul: "*",
            sympy.Add: " + ",
            sympy.Mul | mx.HadamardProduct: ".*",
            sympy.Pow | mx.HadamardPower: ".^",
        }
        for kind, operator in operators.items():
            if isinstance(e, kind):
                return f"({operator.join(args)})"
        raise InputError(f"There is no rule for SymPy's {type(e).__name__}, as in {e}.")

    def _entry(self, e: Any, bound: Mapping[Any, Any], depth: int) -> str:
        """Under a sum, the entries that the running index visits are spelled as their column."""
        i, (rows, columns) = bound.get(_INDEX), e.parent.shape
        forms = {
            (0, 0, 1, 1): "{}",
            (i, 0, rows, 1): "{}",
            (0, i, 1, columns): "{}'",
            (i, i, rows, columns): "diag({})",
        }
        if (e.i, e.j, rows, columns) not in forms:
            raise InputError(
                f"The single entry {e} is not supported. Write the objective with whole matrices."
            )
        return forms[e.i, e.j, rows, columns].format(self._spell(e.parent, {}, depth))

    def _sum(self, e: Any, bound: Mapping[Any, Any], depth: int) -> str:
        """SymPy turns (x.T*A*x)[0, 0] into sums over indices; this turns them back into products."""
        body, i = e.function, bound.get(_INDEX)
        limits = list(e.limits)
        while len(limits) > 1:  # an index at the end of a chain of factors is summed first
            indices = {i, *(limit[0] for limit in limits)}
            parts = {limit: body.as_independent(limit[0], as_Add=False) for limit in limits}
            end = min(limits, key=lambda limit: len(indices & parts[limit][1].free_symbols))
            body = parts[end][0] * sympy.Sum(parts[end][1], end)
            limits.remove(end)
        k, first, last = limits[0]
        if first != 0:
            raise InputError(f"The sum {e} is not supported: it must run over a whole dimension, from 0.")
        ones = f"ones({self._size(last + 1)})"

        def column(entry: Any) -> str:
            return f"({self._spell(entry, {**bound, _INDEX: k}, depth)}.*{ones})"

        if i not in body.free_symbols:
            return f"sum({column(body)})"
        terms = []
        for term in sympy.Add.make_args(sympy.expand_mul(body, deep=False)):
            outside, rest = term.as_independent(k, as_Add=False)
            inside, link = rest.as_independent(i, as_Add=False)
            if not isinstance(link, mx.matexpr.MatrixElement) or {link.i, link.j} != {i, k}:
                raise InputError(f"The sum {e} is not a matrix product. Write it with whole matrices.")
            matrix = self._spell(link.parent, {}, depth) + "'" * (link.i == k)
            terms.append(f"{self._spell(outside, bound, depth)}.*({matrix}*{column(inside)})")
        return f"({' + '.join(terms)})"


def to_sympy(node: Node, left: Node | None = None, symbols: Mapping[str, Any] | None = None) -> Any:
    """The expression, or the equation `left` = `node`. `symbols` are used where their names occur."""
    convert = _ToSympy(symbols or {})
    return convert(node) if left is None else sympy.Eq(convert(left), convert(node), evaluate=False)


class _ToSympy:
    """A scalar becomes a scalar expression, with a 1×1 product inside a trace."""

    def __init__(self, symbols: Mapping[str, Any]) -> None:
        self.symbols = symbols

    def size(self, dim: Dim) -> Any:
        return sympy.Integer(dim) if isinstance(dim, int) else self.symbols.get(dim, sympy.Symbol(dim))

    def filled(self, value: Any, node: Node) -> Any:
        return value if node.scalar or value.is_Matrix else value * mx.OneMatrix(*map(self.size, node.shape))

    def __call__(self, node: Node) -> Any:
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
            case indices.Index():
                return sympy.Symbol(node.name, integer=True)
            case indices.Entry():
                return args[0][args[1], :].T if not node.scalar else args[0][args[1], [*args, 0][2]]
            case indices.SumOver(index):
                return sympy.Sum(args[1], (args[0], 0, self.size(index.dim) - 1))
            case indices.Stack():
                return args[1]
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
