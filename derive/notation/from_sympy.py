"""SymPy's expressions as syntax trees, so that they meet the same checks as typed text."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

import sympy
from sympy.matrices import expressions as mx
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction

from derive.core.nodes import Dim, fresh_name
from derive.errors import InputError
from derive.message import Message
from derive.notation.declarations import check_name
from derive.notation.syntax import MAX_DEPTH, MAX_LENGTH, Syntax
from derive.operations import FUNCTIONS

_U = sympy.Dummy("u")
_RUNNING = object()  # among the bound variables, the key of the index that a column runs along, and its size
# Each with its number of arguments, all of which are passed on.
_CALLS = {(type(call), 1): name for name, f in FUNCTIONS.items() if (call := f.symbolic(_U)).args == (_U,)}
_CALLS |= {
    (mx.Trace, 1): "tr", (mx.Determinant, 1): "det", (mx.DiagMatrix, 1): "diag", (mx.DiagonalOf, 1): "diag",
    (sympy.polygamma, 2): "polygamma", (sympy.digamma, 1): "digamma", (sympy.factorial, 1): "!",
    (sympy.binomial, 2): "binom", (sympy.KroneckerDelta, 2): "delta",
}  # fmt: skip
_OPERATORS = {
    mx.MatPow: "^", mx.MatMul: "*", sympy.Mul: ".*", mx.HadamardProduct: ".*", sympy.And: ".*",
    sympy.Pow: ".^", mx.HadamardPower: ".^",
}  # fmt: skip

Bound = Mapping[Any, Any]


class _NoProduct(Exception):
    """A sum is no plain product of matrices."""


def _make(kind: str, *parts: Syntax, token: str = "", style: str = "") -> Syntax:
    if (depth := max((part.depth + 1 for part in parts), default=0)) > 2 * MAX_DEPTH:
        raise InputError(Message("notation.too-deep", limit=MAX_DEPTH))
    return Syntax(kind, 0, 0, parts, token, depth, style, grouped=True)


def _call(name: str, *parts: Syntax) -> Syntax:
    return _make("call", *parts, token=name)


def _number(value: Any) -> Syntax:
    if value < 0:
        return _make("neg", _number(-value))
    if isinstance(value, sympy.Rational) and value.q != 1:
        return _make("/", _number(value.p), _number(value.q))
    return _make("number", token=repr(float(value)) if isinstance(value, sympy.Float) else str(value))


class FromSympy:
    """Also collects what the symbols say about themselves."""

    def __init__(self) -> None:
        self.shapes: dict[str, tuple[Dim, ...]] = {}
        self.ranks: dict[str, tuple[int]] = {}  # of the indexed arrays that have no shape
        self.assume: dict[str, str] = {}
        self.symbols: dict[str, Any] = {}
        self._taken: set[str] = set()
        self._parts = 0

    def tree(self, expression: Any) -> Syntax:
        self._taken |= {str(symbol) for symbol in expression.free_symbols}
        tree = self._tree(expression, {}, 0)
        return replace(tree, grouped=False)

    def _name(self, symbol: Any) -> str:
        name = check_name(symbol.name)
        if self.symbols.setdefault(name, symbol) != symbol:
            raise InputError(Message("notation.same-name", name=name))
        return name

    def _size(self, dim: Any) -> Dim:
        if not (dim.is_Symbol or dim.is_Integer):
            raise InputError(Message("notation.size-expression", size=str(dim)))
        return self._name(dim) if dim.is_Symbol else int(dim)

    def _filled(self, name: str, *dims: Any) -> Syntax:
        return _call(
            name, *(_make("name" if dim.is_Symbol else "number", token=str(self._size(dim))) for dim in dims)
        )

    def _tree(self, e: Any, bound: Bound, depth: int) -> Syntax:
        self._parts += 1
        if depth > MAX_DEPTH:
            raise InputError(Message("notation.too-deep", limit=MAX_DEPTH))
        if self._parts > MAX_LENGTH:
            raise InputError(Message("notation.too-many-parts", limit=MAX_LENGTH))
        if isinstance(e, sympy.MatrixBase):
            rows = (
                _make("list", *(self._tree(cell, bound, depth + 1) for cell in row)) for row in e.tolist()
            )
            return _make("matrix", *rows)
        if _RUNNING in bound and e == bound[_RUNNING][0]:
            raise _NoProduct
        return replace(bound[e]) if e in bound else self._leaf(e) or self._operation(e, bound, depth + 1)

    def _leaf(self, e: Any) -> Syntax | None:
        if isinstance(e, sympy.Symbol | sympy.MatrixSymbol):
            name = self._name(e)
            self.shapes[name] = tuple(map(self._size, getattr(e, "shape", ())))
            self.assume |= {name: "positive"} if isinstance(e, sympy.Symbol) and e.is_positive else {}
            return _make("name", token=name, style="word")
        if isinstance(e, mx.Identity):
            return self._filled("eye", e.rows)
        if isinstance(e, mx.OneMatrix | mx.ZeroMatrix):
            return _make("*", _number(int(isinstance(e, mx.OneMatrix))), self._filled("ones", *e.shape))
        if isinstance(e, sympy.Rational | sympy.Float):
            return _number(e)
        return _make("pi") if e is sympy.pi else _call("exp", _number(1)) if e is sympy.E else None

    def _operation(self, e: Any, bound: Bound, depth: int) -> Syntax:
        def tree(part: Any) -> Syntax:
            return self._tree(part, bound, depth)

        if isinstance(e, ElementwiseApplyFunction):
            (u,), body = e.function.variables, e.function.expr
            value = self._tree(body, {**bound, u: tree(e.expr)}, depth)
            return value if u in body.free_symbols else _make("*", value, self._filled("ones", *e.shape))
        if isinstance(e, mx.matexpr.MatrixElement | sympy.Indexed):
            return self._column(e, bound, depth) if _RUNNING in bound else self._entry(e, bound, depth)
        if isinstance(e, sympy.Sum | sympy.Product):
            return self._over(e, bound, depth)
        if isinstance(e, sympy.Piecewise):
            return _make("cases", *(tree(part) for case in e.args for part in case if part is not sympy.true))
        if isinstance(e, sympy.log) and isinstance(e.args[0], sympy.gamma) and len(e.args) == 1:
            return _call("lgamma", tree(e.args[0].args[0]))
        args = list(map(tree, e.args))
        if name := _CALLS.get((type(e), len(args))):
            return _call(name, *args)
        match e, args:
            case sympy.log(), [u, base]:
                return _make("/", _call("log", u), _call("log", base))
            case mx.Transpose() | mx.Adjoint(), [u]:
                return _make("'", u)
            case sympy.Heaviside(), [u, _] if e.args[1] == 0:
                return _call("step", u)
            case sympy.Heaviside(), [u, at_zero]:
                below = _make("+", _number(1), _make("neg", _call("step", _make("neg", u))))
                return _make(
                    "+",
                    _make(".*", _make("+", _number(1), _make("neg", at_zero)), _call("step", u)),
                    _make(".*", at_zero, below),
                )
            case sympy.Max(), [_, u] if e.args[0] == 0:
                return _call("relu", u)
            case sympy.Max() | sympy.Min(), _:
                return _call("max" if isinstance(e, sympy.Max) else "min", *args)
            case sympy.core.relational.Relational(), _:
                return _make("relation", *args, token="=" if e.rel_op == "==" else e.rel_op)
            case sympy.Add(), _:
                return _make("+", *args)
        for kind, operator in _OPERATORS.items():
            if isinstance(e, kind):
                return reduce(lambda left, right: _make(operator, left, right), args)
        raise InputError(Message("notation.no-rule", kind=type(e).__name__, example=str(e)))

    def _entry(self, e: Any, bound: Bound, depth: int) -> Syntax:
        if isinstance(e, sympy.Indexed):
            name, places = self._name(e.base), e.indices
            if e.base.shape is None:
                self.ranks[name] = (len(places),)
            else:
                self.shapes[name] = tuple(map(self._size, e.base.shape))
            array, style = _make("name", token=name, style="word"), "["
        else:
            places = [place for place, dim in zip((e.i, e.j), e.parent.shape, strict=True) if dim != 1]
            array, style = self._tree(e.parent, bound, depth), "0"
        subscripts = [self._tree(place, bound, depth) for place in places]
        return _make("subscript", array, *subscripts, style=style) if subscripts else array

    def _over(self, e: Any, bound: Bound, depth: int) -> Syntax:
        """As a product of matrices where it is plainly one, and otherwise with its indices."""
        indexed = any(index in bound for index in e.free_symbols) and _RUNNING not in bound
        if isinstance(e, sympy.Sum) and not indexed:
            try:
                return self._contracted(e, bound, depth)
            except _NoProduct:
                pass
        if _RUNNING in bound:
            raise _NoProduct
        *inner, (index, first, last) = e.limits
        letter = fresh_name(
            f"{index.name * index.name.isalpha()} i j k l",
            self._taken | {getattr(b, "token", "") for b in bound.values()},
        )
        own = _make("name", token=letter, style="latex")
        below = _make("list", _make("relation", own, self._tree(first, bound, depth), token="="))
        body = self._tree(type(e)(e.function, *inner) if inner else e.function, {**bound, index: own}, depth)
        kind = "sum_over" if isinstance(e, sympy.Sum) else "product_over"
        return _make(kind, below, _make("list", self._tree(last, bound, depth)), body)

    def _column(self, e: Any, bound: Bound, depth: int) -> Syntax:
        """Under a sum, the entries that the running index visits, as their column."""
        if isinstance(e, sympy.Indexed):
            raise _NoProduct
        (i, size), matrix = bound[_RUNNING], self._tree(e.parent, {}, depth)
        forms = {
            (0, 0, 1, 1): matrix,
            (i, 0, size, 1): matrix,
            (0, i, 1, size): _make("'", matrix),
            (i, i, size, size): _call("diag", matrix),
        }
        if (e.i, e.j, *e.parent.shape) not in forms or i in e.parent.free_symbols:
            raise _NoProduct
        return forms[e.i, e.j, *e.parent.shape]

    def _contracted(self, e: Any, bound: Bound, depth: int) -> Syntax:
        """SymPy turns (x.T*A*x)[0, 0] into sums over indices; this turns them back into products."""
        body, (i, size), limits = e.function, bound.get(_RUNNING, (None, None)), list(e.limits)
        if any(
            first != 0 or not (last + 1).is_Atom or last.free_symbols & {i, *e.variables}
            for _, first, last in limits
        ):
            raise _NoProduct
        while len(limits) > 1:  # an index at the end of a chain of factors is summed first
            running = {i, *(limit[0] for limit in limits)}
            parts = {limit: body.as_independent(limit[0], as_Add=False) for limit in limits}
            end = min(limits, key=lambda limit: len(running & parts[limit][1].free_symbols))
            body = parts[end][0] * sympy.Sum(parts[end][1], end)
            limits.remove(end)
        k, _, last = limits[0]

        def column(entry: Any) -> Syntax:
            entries = self._tree(entry, {**bound, _RUNNING: (k, last + 1)}, depth)
            return _make(".*", entries, self._filled("ones", last + 1))

        if i not in body.free_symbols:
            return _call("sum", column(body))
        terms = []
        for term in sympy.Add.make_args(sympy.expand_mul(body, deep=False)):
            outside, rest = term.as_independent(k, as_Add=False)
            inside, link = rest.as_independent(i, as_Add=False)
            if not isinstance(link, mx.matexpr.MatrixElement):
                raise _NoProduct
            if {(link.i, link.parent.rows), (link.j, link.parent.cols)} != {(i, size), (k, last + 1)}:
                raise _NoProduct
            matrix = self._tree(link.parent, {}, depth)
            applied = _make("*", _make("'", matrix) if link.i == k else matrix, column(inside))
            terms.append(_make(".*", self._tree(outside, bound, depth), applied))
        return _make("+", *terms) if terms[1:] else terms[0]
