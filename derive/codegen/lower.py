"""From expressions to array operations that are cheap and stable."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial, reduce

from derive.codegen import operations as ops
from derive.codegen import scaled, singular, subscripts
from derive.codegen.absorption import Absorption
from derive.codegen.cancellation import Respelling, SparseSum
from derive.codegen.chains import Planner, factors, flatten
from derive.codegen.contraction import Contractions
from derive.codegen.growth import divides_by_growth, grows, passes_origin
from derive.codegen.products import Products
from derive.codegen.scaled import Scaled
from derive.core import nodes
from derive.core.indices import Bound, Entry, Index, Kronecker, ProductOver, Stack, SumOver, closed
from derive.core.nodes import (
    ONE,
    ZERO,
    Add,
    Apply,
    Call,
    Diag,
    Diagonal,
    Div,
    Eye,
    Hadamard,
    Inverse,
    MapRows,
    Matrix,
    MatrixPower,
    Mul,
    Named,
    Neg,
    Node,
    Num,
    Ones,
    Power,
    Reduce,
    Relation,
    Size,
    Sym,
    Transpose,
)
from derive.operations import FUNCTIONS, OPERATIONS, record, said
from derive.operations.operation import Coded
from derive.operations.scalars import derivative

_TINY = Num(Fraction(1, 10**20))  # below this, a smooth function is its tangent at 0 to rounding


def lowered(
    results: Sequence[Node], arrays: Sequence[Sym], variables: Sequence[Sym], careful: bool = False
) -> tuple[Node, ...]:
    """The operations that compute each whole result, with an axis for any index that is free in it."""
    planner, respelled = Planner(arrays, variables), Respelling()
    lowering, ordered = Lowering(planner, careful), Contractions(planner.size)
    plain = singular.marked([nodes.rewrite(closed(result), _written_out) for result in results])
    operations = tuple(ordered(lowering.whole(respelled(result))) for result in plain)
    return Absorption(variables)(operations) if careful else operations


def _written_out(old: Node, args: list[Node]) -> Node:
    """A name becomes its value, and a function that has no code of its own its definition."""
    node = old.func(*args) if args else old
    known = record(node)
    if isinstance(node, Named) or known is None or known.numpy or known.definition is None:
        return node.arg if isinstance(node, Named) else node
    # These are the matrix algebra that `Products` orders, and a matrix of plain numbers.
    kept = isinstance(node, MatrixPower) or known.name == "tr"
    if kept or (isinstance(node, Matrix) and not node.symbols and not node.indices):
        return node
    return nodes.rewrite(said(node, "definition") or node, _written_out)


class Lowering(Products):
    def __init__(self, planner: Planner, careful: bool) -> None:
        super().__init__(planner, careful)
        self._done: dict[tuple[Node, bool], Scaled] = {}

    def lower(self, node: Node, keep: bool) -> Scaled:
        keep = keep and grows(node)
        if (node, keep) not in self._done:
            result = self._lower(node, keep or divides_by_growth(node) or (self.careful and grows(node)))
            self._done[node, keep] = result if keep else Scaled(result.value)
        return self._done[node, keep]

    def _lower(self, node: Node, keep: bool) -> Scaled:
        match node:
            case Num(value) if value < 0:
                return Scaled(ops.negative(Num(-value)))
            case Sym() | Num() | Size() | nodes.Pi():
                return Scaled(node)
            case nodes.Zero() | Ones():
                return Scaled(ONE if isinstance(node, Ones) else ZERO)
            case Eye():
                return Scaled(ops.op("np.eye", node.shape))
            case Matrix():
                return Scaled(ops.op("np.array", node.shape, *map(self.value, node.args)))
            case Named(_, inside):
                return self.lower(inside, keep)
            case Add():
                terms = [self.lower(term, keep) for term in node.args]
                return scaled.add(terms, self.careful or isinstance(node, SparseSum))
            case Neg(inside):
                return self.lower(inside, keep).negated()
            case Hadamard():
                return reduce(Scaled.times, (self.lower(arg, keep) for arg in node.args))
            case Div(top, bottom):
                return self.lower(top, keep).over(self.lower(bottom, keep))
            case Power(Apply("sqrt", Reduce("sum", Power(_, nodes.TWO)) as squares), nodes.TWO):
                return self.lower(squares, keep)
            case Power(base, exponent):
                return self.lower(base, keep).to(self.value(exponent))
            case Relation(sign):
                test = ops.each("==" if sign == "=" else sign, *map(self.value, node.args))
                return Scaled(ops.each("floats", test))
            case Mul() | MatrixPower():
                scalars, chain = factors(node.args) if isinstance(node, Mul) else flatten(node)
                return self._scaled(scalars, self._chain(chain, keep) if chain else Scaled(ONE), keep)
            case Transpose(inside):
                return self.lower(inside, keep).T
            case Inverse(inside):
                return Scaled(ops.op("np.linalg.inv", node.shape, self.whole(inside)))
            case singular.Lifted(inside):
                name, *turn = ("lifted", singular.TURN) if self.careful else ("regular",)
                return Scaled(ops.op(str(name), node.shape, self.whole(inside), *turn))
            case Diag(inside):
                return self.lower(inside, keep).times(Scaled(ops.op("np.eye", node.shape)))
            case Diagonal(inside):
                scalars, chain = flatten(inside)
                return self._scaled(scalars, self._diagonal(chain, keep), keep)
            case Coded():
                return Scaled(ops.each(node.code, *map(self.value, node.args)))
            case Call():
                return self._call(node, keep)
        return self._indexed(node, keep)

    def _call(self, node: Call, keep: bool) -> Scaled:
        match node:
            case Reduce("sum", Power(inside, nodes.TWO)) if not keep:
                return Scaled(self._sum_of_squares(inside))
            case Reduce("sum", inside):
                return self._total(inside, keep)
            case Reduce("tr", inside):
                return self._trace(inside, keep)
            case Reduce("det", inside):
                # A negative determinant has no logarithm: the logarithm of its sign makes the result NaN.
                parts = ops.op("np.linalg.slogdet", nodes.SCALAR, self.whole(inside))
                return Scaled(
                    ops.op(".sign", nodes.SCALAR, parts), ops.op(".logabsdet", nodes.SCALAR, parts), 1
                )
            case Apply("log", inside):
                known = said(inside, "logarithm")
                return Scaled(self.lower(inside, True).log() if known is None else self.value(known))
            case Call("where"):
                return scaled.select(self.value(node.args[0]), *(self.lower(x, keep) for x in node.args[1:]))
            case MapRows():
                return self._along_rows(node, keep)
        return self._function(node, keep)

    def _function(self, node: Call, keep: bool) -> Scaled:
        """One that works entry by entry, as its record says."""
        known = OPERATIONS[node.name]
        if known.homogeneous is not None:  # f(m·exp(s)) = f(m)·exp(s)^k
            inside = self.lower(node.arg, keep or not known.homogeneous)
            factor = (
                replace(inside, mantissa=ONE).to(Num(known.homogeneous)) if known.homogeneous else Scaled(ONE)
            )
            return replace(factor, mantissa=ops.each(known.numpy, inside.mantissa))
        if keep and known.factored:
            mantissa, scale = known.factored(node.arg)
            result = Scaled(self.value(mantissa), self.value(scale), 1)
        elif keep and known.logarithm:
            result = Scaled(ONE, self.value(known.logarithm(node.arg)), 1)
        elif known.continued:  # The operand is what loses its value: far outside, such code can take minutes.
            inside, *fixed, u = map(self.value, (said(node, "domain") or ONE, *node.args))
            u = scaled.select(inside, Scaled(u), Scaled(ops.no_value())).mantissa
            return Scaled(ops.each(known.numpy, *fixed, u))
        else:
            result = Scaled(ops.each(known.numpy, *map(self.value, node.args)))
        if keep and passes_origin(node.name) and grows(node.arg):
            tangent = nodes.hadamard(derivative(FUNCTIONS[node.name], ZERO), node.arg)
            tiny = self.value(Relation("<", Apply("abs", node.arg), _TINY))
            return scaled.select(tiny, self.lower(tangent, True), result)
        return result

    def _along_rows(self, node: MapRows, keep: bool) -> Scaled:
        """Its code works along the last axis. If it is linear, the scale of a row passes through."""
        known, last = OPERATIONS[node.name], ops.places(node.shape)[-1]
        inside = self.lower(node.arg, keep)
        if self.careful and known.numpy_scaled and inside.scale is not None:
            inside = inside.with_zeros()
            one = ops.full(
                ops.each("np.ones_like", ops.add(inside.mantissa, inside.scale or ZERO)), node.shape
            )
            arrays = (ops.multiply(part or ZERO, one) for part in (inside.mantissa, inside.scale))
            pair = ops.op(known.numpy_scaled, node.shape, *arrays, detail=last)
            return Scaled(ops.op("[0]", node.shape, pair), ops.op("[1]", node.shape, pair), inside.degree)
        level = inside.levelled(last)
        mantissa = ops.op(known.numpy, node.shape, ops.full(level.mantissa, node.shape), detail=last)
        return Scaled(mantissa, level.scale, level.degree, level.scale is not None)

    def _indexed(self, node: Node, keep: bool) -> Scaled:
        match node:
            case Index():
                counted = subscripts.counted(node)
                return Scaled(
                    ops.add(counted, self.value(nodes.number(node.first))) if node.first else counted
                )
            case Kronecker():
                return self.lower(Relation("=", *map(subscripts.from_zero, node.args)), False)
            case Entry(array):
                positions = [self.value(subscripts.from_zero(subscript)) for subscript in node.subscripts]
                return self.lower(array, keep).moved(partial(subscripts.entry, node, positions=positions))
            case Stack(_, body):
                return self._within(node, self.lower(body, keep)).moved(partial(subscripts.stack, node))
            case ProductOver(index, body):
                return subscripts.product(index, self.lower(body, keep), self._holds(node), keep)
            case SumOver(index, body):
                terms = self._within(node, self.lower(body, keep))
                return terms.summed(subscripts.axis(index), index.dim, self.careful or bool(node.conditions))
        raise TypeError(f"no code for {type(node).__name__}")

    def _holds(self, node: Bound) -> Node:
        return reduce(ops.multiply, map(self.value, node.conditions), ONE)

    def _within(self, node: Bound, body: Scaled) -> Scaled:
        """The body, and 0 where a condition fails."""
        return Scaled(self._holds(node)).times(body)
