"""From expressions to array operations that are cheap and stable."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache, reduce

from derive.codegen import operations as ops
from derive.codegen import scaled
from derive.codegen.chains import MINUS, Chain, Planner, factors, flatten, flipped
from derive.codegen.operations import Op
from derive.codegen.scaled import Scaled
from derive.core import nodes
from derive.core.nodes import (
    HALF,
    ONE,
    TWO,
    ZERO,
    Add,
    Apply,
    Diag,
    Diagonal,
    Div,
    Eye,
    Hadamard,
    Inverse,
    MatrixPower,
    Mul,
    Named,
    Neg,
    Node,
    Num,
    Ones,
    Power,
    Reduce,
    Size,
    Sym,
    Transpose,
)
from derive.operations import FUNCTIONS, said

_PASSING = Add | Neg | Mul | Hadamard | Div | Transpose | Diag | Diagonal | Named
_PASSING_REDUCTIONS = ("sum", "mean", "tr", "norm2")


def _passed(node: Node) -> tuple[Node, ...]:
    """The operands whose scale passes through to the node."""
    if isinstance(node, _PASSING) or (isinstance(node, Reduce) and node.name in _PASSING_REDUCTIONS):
        return node.args
    return (
        node.args[:1] if isinstance(node, Power) or (isinstance(node, Apply) and node.name == "sqrt") else ()
    )


@lru_cache(maxsize=1 << 12)
def _grows(node: Node) -> bool:
    """Can it overflow or underflow for arguments of ordinary size?"""
    if isinstance(node, Apply | Reduce) and not _passed(node):
        return bool(node.symbols) and (
            node.name == "det" or (node.name in FUNCTIONS and FUNCTIONS[node.name].logarithm is not None)
        )
    return any(map(_grows, _passed(node)))


@lru_cache(maxsize=1 << 12)
def _divides_by_growth(node: Node) -> bool:
    if isinstance(node, Div) and _grows(node.bottom):
        return True
    if isinstance(node, Mul | Hadamard) and sum(map(_grows, node.args)) > 1:
        # One factor's exponential may cancel against a divisor deep inside another.
        return any(isinstance(part, Div) and _grows(part.bottom) for part in nodes.walk(node))
    return isinstance(node, Mul | Hadamard | Div | Neg | Transpose | Diag) and any(
        map(_divides_by_growth, node.args)
    )


def _is_implicit(term: Node) -> bool:
    """Is it a square matrix that need not be formed in order to multiply by it?"""
    if isinstance(term, Neg) or (isinstance(term, Div) and term.bottom.scalar):
        return _is_implicit(term.args[0])
    _, chain = flatten(term)
    return len(chain) != 1 or isinstance(chain[0], Diag | Eye | Inverse)


class Lowering:
    """`keep` says that exponentials are to stay as scales, because a logarithm or a quotient is waiting."""

    def __init__(self, arrays: Iterable[Sym], variables: Iterable[Sym]) -> None:
        self.planner = Planner(arrays, variables)
        self._done: dict[tuple[Node, bool], Scaled] = {}

    def __call__(self, node: Node) -> Node:
        """The whole array."""
        return ops.full(self.value(node), node.shape)

    def value(self, node: Node) -> Node:
        return self.lower(node, False).mantissa

    def lower(self, node: Node, keep: bool) -> Scaled:
        keep = keep and _grows(node)
        if (node, keep) not in self._done:
            result = self._lower(node, keep or _divides_by_growth(node))
            self._done[node, keep] = result if keep else Scaled(result.value)
        return self._done[node, keep]

    def _lower(self, node: Node, keep: bool) -> Scaled:
        match node:
            case Sym() | Num() | Size() | nodes.Pi():
                return Scaled(node)
            case nodes.Zero() | Ones():
                return Scaled(ONE if isinstance(node, Ones) else ZERO)
            case Eye():
                return Scaled(Op("np.eye", node.shape))
            case Named(_, inside):
                return self.lower(inside, keep)
            case Add():
                return self._sum(node, keep)
            case Neg(inside):
                return self.lower(inside, keep).negated()
            case Hadamard():
                return reduce(Scaled.times, (self.lower(arg, keep) for arg in node.args))
            case Div(top, bottom):
                return self.lower(top, keep).over(self.lower(bottom, keep))
            case Power(Reduce("norm2", inside), nodes.TWO) if keep:
                return self.lower(Reduce("sum", inside**2), keep)
            case Power(Reduce("norm2", inside), nodes.TWO):
                return Scaled(self._sum_of_squares(inside))
            case Power(base, exponent):
                return self.lower(base, keep).to(self.value(exponent))
            case Apply(name, inside):
                return self._apply(name, inside, keep)
            case Mul() | MatrixPower():
                scalars, chain = factors(node.args) if isinstance(node, Mul) else flatten(node)
                return self._scaled(scalars, self._chain(chain, keep) if chain else Scaled(ONE), keep)
            case Transpose(inside):
                return self.lower(inside, keep).T
            case Inverse(inside):
                return Scaled(Op("np.linalg.inv", node.shape, self(inside)))
            case Diag(inside):
                entries = self.lower(inside, keep).levelled(0)
                matrix = Op("np.diag", node.shape, ops.full(entries.mantissa, inside.shape))
                return Scaled(matrix, entries.scale, entries.degree)
            case Diagonal(inside):
                scalars, chain = flatten(inside)
                return self._scaled(scalars, self._diagonal(chain, keep), keep)
            case Reduce(name, inside):
                return self._reduce(name, inside, keep)
        if (definition := said(node, "definition")) is not None:
            return self.lower(definition, keep)
        raise TypeError(f"no code for {type(node).__name__}")

    def _sum(self, node: Node, keep: bool) -> Scaled:
        match node.args:
            case (nodes.ONE, Neg(Apply("sigmoid", z))):
                return self.lower(Apply("sigmoid", -z), keep)
            case (Apply("exp", z), Neg(nodes.ONE)) if not keep:
                return Scaled(ops.each("np.expm1", self.value(z)))
            case (nodes.ONE, Neg(Apply("exp", z))) if not keep:
                return Scaled(ops.negative(ops.each("np.expm1", self.value(z))))
        return scaled.add([self.lower(term, keep) for term in node.args])

    def _apply(self, name: str, inside: Node, keep: bool) -> Scaled:
        function = FUNCTIONS[name]
        if name == "sqrt":
            return self.lower(inside, keep).to(HALF)
        if name == "log" and _grows(inside):
            return Scaled(self.lower(inside, True).log())
        if name == "log" and isinstance(inside, Add) and inside.args[0] is ONE:
            return Scaled(ops.each("np.log1p", self.value(nodes.plus(*inside.args[1:]))))
        if keep and function.logarithm:
            return Scaled(ONE, self.value(function.logarithm(inside)), 1)
        return Scaled(ops.each(function.numpy, self.value(inside)))

    def _reduce(self, name: str, inside: Node, keep: bool) -> Scaled:
        rows, columns = inside.shape
        match name:
            case "sum":
                scalars, chain = flatten(inside)
                ends = [Transpose(Ones(rows))] * (rows != 1), [Ones(columns)] * (columns != 1)
                return self._scaled(scalars, self._chain((*ends[0], *chain, *ends[1]), keep), keep)
            case "mean":
                return self.lower(Reduce("sum", inside) / nodes.count(inside.shape), keep)
            case "tr" if isinstance(inside, Add):
                return self.lower(
                    Add(*(Reduce("tr", nodes.spread(term, inside.shape)) for term in inside.args)), keep
                )
            case "tr":
                scalars, chain = flatten(inside)
                turns = [chain[k:] + chain[:k] for k in range(len(chain))]
                chain = min(
                    turns, key=lambda t: (self.planner.size(t[0].shape[0]), self.planner.split(t, True)[0])
                )
                return self._scaled(scalars, self._diagonal(chain, keep).summed(0, chain[0].shape[0]), keep)
            case "norm1":
                return self.lower(Reduce("sum", Apply("abs", inside)), False)
            case "norm2" if keep:
                return self.lower(Reduce("sum", inside**2), keep).to(HALF)
            case "norm2":
                return Scaled(ops.power(self._sum_of_squares(inside), HALF))
        parts = Op("np.linalg.slogdet", nodes.SCALAR, self(inside))
        determinant = Scaled(Op(".sign", nodes.SCALAR, parts), Op(".logabsdet", nodes.SCALAR, parts), 1)
        # A negative determinant has no logarithm: the logarithm of its sign makes the result NaN.
        return determinant if name == "det" else Scaled(determinant.log())

    def _sum_of_squares(self, array: Node) -> Node:
        rows, columns = array.shape
        if rows == columns and any(
            self.planner.size(a.shape[1]) < self.planner.size(rows) for a in flatten(array)[1]
        ):
            return self.value(Reduce("tr", array.T * array))
        if 1 in array.shape:
            column = self(array if columns == 1 else array.T)
            return ops.matmul(ops.transpose(column), column)
        return ops.total(ops.total(ops.power(self.value(array), TWO), 0, rows), 1, columns)

    def _scaled(self, scalars: list[Node], body: Scaled, keep: bool) -> Scaled:
        factor = reduce(Scaled.times, (self.lower(s, keep) for s in scalars if s is not MINUS), Scaled(ONE))
        return factor.times(body).negated() if scalars.count(MINUS) % 2 else factor.times(body)

    def _chain(self, chain: Chain, keep: bool) -> Scaled:
        if len(chain) == 1:
            return self.lower(chain[0], keep)
        if (distributed := self._distributed(chain)) is not None:
            return self.lower(distributed, keep)
        if len(chain) > 2 and (gram := self._gram(chain, keep)) is not None:
            return gram
        k = self.planner.commit(chain)
        left, right = chain[:k], chain[k:]
        for part, other, turned in ((left, right, False), (right, left, True)):
            if len(part) == 1 and isinstance(part[0], Eye | Diag | Inverse):
                array = self._chain(other, keep)
                atom = flipped(part)[0] if turned else part[0]
                columns = chain[0].shape[0] if turned else chain[-1].shape[1]
                result = self._acting(atom, array.T if turned else array, columns, keep)
                return result.T if turned else result
        return scaled.matmul(self._chain(left, keep), self._chain(right, keep), right[0].shape[0])

    def _acting(self, atom: Node, array: Scaled, columns: nodes.Dim, keep: bool) -> Scaled:
        """An identity, a diagonal or an inverse times `array`, without forming it."""
        if isinstance(atom, Inverse):
            return Scaled(ops.solve(self(atom.arg), ops.full(array.value, (atom.shape[0], columns))))
        return self.lower(atom.arg, keep).times(array) if isinstance(atom, Diag) else array

    def _gram(self, chain: Chain, keep: bool) -> Scaled | None:
        """A' diag(c) A."""
        half, middle = len(chain) // 2, chain[len(chain) // 2]
        if len(chain) % 2 == 0 or not isinstance(middle, Diag) or flipped(chain[:half]) != chain[half + 1 :]:
            return None
        columns = chain[-1].shape[1]
        if columns == 1 or (keep and any(map(_grows, chain[:half]))):
            return None
        weights = self.lower(middle.arg, keep).levelled(0)
        matrix = self(reduce(Mul, chain[half + 1 :]))
        product = Op(
            "weighted_gram", (columns, columns), matrix, ops.full(weights.mantissa, middle.arg.shape)
        )
        return Scaled(product, weights.scale, weights.degree)

    def _distributed(self, chain: Chain) -> Node | None:
        """A sum of matrices that are never formed, such as I - 11'/n, meets its neighbour term by term."""
        for k, atom in enumerate(chain):
            total, turned = (atom.arg, True) if isinstance(atom, Transpose) else (atom, False)
            if not isinstance(total, Add | Div) or atom.shape[0] != atom.shape[1]:
                continue
            terms = total.args if isinstance(total, Add) else [total]
            if not all(map(_is_implicit, terms)) or (isinstance(total, Div) and not total.bottom.scalar):
                continue
            terms = [
                nodes.spread(term, atom.shape).T if turned else nodes.spread(term, atom.shape)
                for term in terms
            ]
            before, after = chain[:k], chain[k + 1 :]
            if after and chain[-1].shape[1] != atom.shape[0]:
                rest = Named("", reduce(Mul, after))
                return reduce(Mul, (*before, Add(*(_times(term, rest, True) for term in terms))))
            if before and chain[0].shape[0] != atom.shape[0]:
                rest = Named("", reduce(Mul, before))
                return reduce(Mul, (Add(*(_times(term, rest, False) for term in terms)), *after))
        return None

    def _diagonal(self, chain: Chain, keep: bool) -> Scaled:
        """diag(AB) is the row sums of A ⊙ B'."""
        size = chain[0].shape[0]
        if len(chain) == 1 and isinstance(chain[0], Eye | Diag):
            return self.lower(chain[0].arg, keep) if isinstance(chain[0], Diag) else Scaled(ONE)
        k = self.planner.split(chain, True)[1]
        left, right = chain[:k], chain[k:]
        special = any(len(part) == 1 and isinstance(part[0], Eye | Diag | Inverse) for part in (left, right))
        if not k or special or self._distributed(chain) is not None:
            return Scaled(
                Op("np.diagonal", (size, 1), ops.full(self._chain(chain, keep).value, (size, size)))
            )
        return self._chain(flipped(left), keep).times(self._chain(right, keep)).summed(0, right[0].shape[0]).T


def _times(term: Node, rest: Node, on_right: bool) -> Node:
    """The product of a term and a matrix, with the term's sign and divisor outside."""
    match term:
        case Neg(inside):
            return Neg(_times(inside, rest, on_right))
        case Div(top, bottom):
            return Div(_times(top, rest, on_right), bottom)
        case Transpose(Div(top, bottom)):
            return Div(_times(top.T, rest, on_right), bottom)
    return Mul(term, rest) if on_right else Mul(rest, term)
