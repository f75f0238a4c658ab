"""A program whose shapes have been solved, as expressions."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache, partial, reduce

from derive.core import indices, nodes
from derive.core.indices import Definition, Entry, Index, Kronecker, Labels, ProductOver, SumOver
from derive.core.nodes import (
    Add,
    Div,
    Hadamard,
    Inverse,
    Matrix,
    MatrixPower,
    Mul,
    Named,
    Neg,
    Node,
    Num,
    Pi,
    Power,
    Relation,
    Rows,
    Size,
    Sym,
)
from derive.core.positions import FromZero
from derive.notation import constants
from derive.notation.functions import FILLED
from derive.notation.program import Count
from derive.notation.resolve.sums import offset
from derive.notation.shapes import Reading
from derive.notation.shapes.rules import Unknown, is_flipped
from derive.notation.syntax.tree import Syntax, fault, is_name, whole
from derive.operations import call

MAX_MATRIX_POWER = 16
_INDEPENDENT = ("full-rank", "invertible", "orthonormal", "positive-definite")


def counted(count: Count) -> Node:
    dim, extra = count
    return nodes.number(dim - extra) if isinstance(dim, int) else Size(dim) - extra


class Builder:
    """`names` are the arrays and the earlier definitions; the program's own definitions are added."""

    def __init__(self, reading: Reading, names: Mapping[str, Node]) -> None:
        self.reading, self.program, self.sizes = reading, reading.program, reading.sizes
        self.names = {name: counted(count) for name, count in self.sizes.counts.items()} | dict(names)
        for name, dim in self.sizes.trial.labels.items():
            if type(array := self.names[name]) is Sym and not self.program.setting.closed:
                self.names[name] = Labels(name, array.shape, self.sizes.size(dim))
        self.axes = dict(self.sizes.trial.positions)
        self.parameters: dict[str, Node] = {}
        self.functions: dict[tuple[str, tuple[Sym, ...]], Definition] = {}
        self.constants = constants.Constants()
        self.multiplicity = cache(self._multiplicity)
        self.text, self.wanted = "", None

    def results(self) -> list[tuple[Node, ...]]:
        """For each source, its expression or its relations."""
        for source, shape in zip(self.program.sources, self.sizes.trial.results, strict=True):
            for dim, wanted in zip(shape, source.shape or (), strict=False):
                self.sizes.size(dim, wanted)
        for name, each in self.program.definitions.items():
            if not each.parameters:
                self.text, own = each.text, [self.reading.indices[key] for key in each.indices]
                self.names[name] = Named(name, indices.closed(self.node(each.tree), own))
        results = []
        for source in self.program.sources:
            self.text = source.text
            results.append(
                tuple(map(self.node, source.tree.parts if source.tree.kind == "list" else [source.tree]))
            )
        return results

    def node(self, tree: Syntax) -> Node:
        if (node := self.leaf(tree)) is not None:
            return node
        args = [self.node(part) for part in tree.parts]
        if tree.kind in ("/", "./") and not tree.parts[0].parts:
            self.constants.check_operand(self.text, tree, args[1])
        node = self.operation(tree, args)
        self.constants.check(self.text, tree, node)
        if tree.kind in ("/", "./", "^", ".^"):
            self.constants.check_operand(self.text, tree, args[1])
        return node

    def leaf(self, tree: Syntax) -> Node | None:
        """What is not built from the values of all its parts."""
        match tree.kind:
            case "number":
                return constants.number(self.text, tree)
            case "pi":
                return Pi()
            case "name" | "defined" if tree.token in self.names:
                return self.names[tree.token]
            case "name" | "identity":
                return nodes.eye(self.sizes.size(Unknown(tree)))
            case "ones":
                return nodes.ones((self.sizes.size(Unknown(tree)), 1))
            case "parameter":
                return self.parameters[tree.token]
            case "index":
                return self.reading.indices[tree.token]
            case "shifted":
                return self.node(tree.parts[0]) + int(tree.token)
            case "position":
                shift = int(tree.token) - (first := self.sizes.first(self.axes[tree]))
                if not (first or tree.parts):
                    return FromZero(shift)
                dim, extra = self.sizes.counts[tree.parts[0].token] if tree.parts else (0, 0)
                return counted((dim, extra - shift))
            case "matrix":
                cells = [self.node(cell) for row in tree.parts for cell in row.parts]
                return Matrix((len(tree.parts), len(tree.parts[0].parts)), *cells) if cells[1:] else cells[0]
            case "call" if tree.token in FILLED:
                return self.filled(tree)
        return None

    def filled(self, tree: Syntax) -> Node:
        dims = [int(part.token) if part.token.isdecimal() else part.token for part in tree.parts]
        for dim, part in zip(dims, tree.parts, strict=True):
            known = self.program.setting
            if isinstance(dim, str) and (
                dim in known.shapes or (known.closed and nodes.parted(dim)[0] not in known.counts)
            ):
                raise fault(self.text, part, "not-a-size", name=dim)
        return nodes.eye(dims[0]) if tree.token == "eye" else nodes.ones((dims[0], [*dims, 1][1]))

    def operation(self, tree: Syntax, args: list[Node]) -> Node:
        first = args[0]
        match tree.kind:
            case "call":
                if tree.token == "polygamma" and (whole(tree.parts[0]) is None or isinstance(first, Neg)):
                    raise fault(self.text, tree.parts[0], "whole-order")
                if (
                    tree.token == "log"
                    and tree.style
                    and isinstance(first, nodes.Reduce)
                    and first.name == "det"
                ):
                    return call("logdet", first.arg)  # LaTeX has no other way to write it
                return call(tree.token, *_broadcast(args))
            case "'":
                return first.T
            case "^T" if not first.scalar:
                return (Inverse(first) if isinstance(args[1], Neg) else first).T
            case "neg":
                return Neg(first)
            case "+":
                return Add(*_broadcast(args))
            case "^" if 1 not in first.shape:
                return self.matrix_power(tree, first)
            case "^" if tree.style and not first.scalar and self.is_iterate(*tree.parts):
                raise fault(self.text, tree, "iterate")
            case "^" | ".^" | "^T":
                return Power(*_broadcast(args))
            case "bars":
                return call("abs" if 1 in first.shape else "det", first)
            case "inner":
                return nodes.inner(*args)
            case "weighted":
                return Mul(Mul(first.T, args[1]), first)
            case "as_matrix":
                return first
            case "pinv":
                return self.pseudoinverse(tree, first)
            case "normal":
                return _normal(*args)
            case "relation":
                return Relation(tree.token, *_broadcast([_as_number(side, args) for side in args]))
            case "entry":
                return (
                    Entry(first.arg, *first.subscripts, *args[1:])
                    if isinstance(first, Entry)
                    else Entry(*args)
                )
            case "kronecker" if any(isinstance(each, Entry) and type(each.arg) is Sym for each in args):
                # Data that is no subscript is compared with the index as the reader counts it.
                written = (
                    Num(int(part.token)) if part.kind == "position" and not part.parts else side
                    for part, side in zip(tree.parts, args, strict=True)
                )
                return Relation("=", *written)
            case "kronecker":
                return Kronecker(*args)
            case "sum_over" | "product_over":
                kind = SumOver if tree.kind == "sum_over" else ProductOver
                return kind(self.reading.indices[tree.token], first, *self.limits(tree.token), *args[1:])
            case "derivative":
                return reduce(partial(_derivative, tree), args)
            case "differential":
                moving = [self.names[name] for name in self.program.setting.variables if name in self.names]
                return (
                    nodes.delta(first)
                    if isinstance(first, Sym) and first in moving
                    else nodes.D(first, *moving)
                )
            case "invoked":
                return self.function(tree.token, args)(*args)
        return self.product(tree, *args)

    def product(self, tree: Syntax, left: Node, right: Node) -> Node:
        if isinstance(left, Neg):
            return Neg(self._times(tree, left.arg, right))
        return self._times(tree, left, right)

    def _times(self, tree: Syntax, left: Node, right: Node) -> Node:
        arrays = not left.scalar and not right.scalar
        if "/" in tree.kind or (tree.kind == ".*" and arrays):
            return (Div if "/" in tree.kind else Hadamard)(*_broadcast([left, right]))
        dot = tree.style == "dot" and arrays and left.shape[1] == right.shape[1] == 1
        return Mul(left.T if dot else left, right)

    def limits(self, key: str) -> list[Node]:
        """The conditions under which an index, which runs along a whole axis, keeps within its limits."""
        own, index = self.program.ranges[key], self.reading.indices[key]
        lower = index.first - min([0, *own.shifts]) if own.lower is None and not own.guarded else own.lower
        conditions: list[Node] = [Relation(">=", index, Num(lower))] if lower and lower > index.first else []
        if own.top is None:
            upper = (index.dim, 1 - index.first + (0 if own.guarded else max([0, *own.shifts])))
        else:
            dim, extra = self.sizes.counts[own.size] if own.size else (0, 0)
            upper = (dim, extra - own.top)
        if counted(upper) is not counted((index.dim, 1 - index.first)):
            conditions.append(Relation("<=", index, counted(upper)))
        return conditions

    def function(self, name: str, arguments: list[Node]) -> Definition:
        if name not in self.program.definitions:
            return self.program.setting.functions[name]
        each, outer = self.program.definitions[name], (self.parameters, self.text)
        own = tuple(
            Sym(parameter, value.shape) for parameter, value in zip(each.parameters, arguments, strict=True)
        )
        # A parameter that is passed itself keeps what is assumed of it.
        own = tuple(
            v if type(v) is Sym and v.name == p.name else p for p, v in zip(own, arguments, strict=True)
        )
        if (name, own) not in self.functions:
            self.parameters, self.text = dict(zip(each.parameters, own, strict=True)), each.text
            self.functions[name, own] = Definition(name, own, self.node(each.tree))
            self.parameters, self.text = outer
        return self.functions[name, own]

    def is_iterate(self, base: Syntax, exponent: Syntax) -> bool:
        """Of a vector, x⁰, xᵏ and xᵗ⁺¹ are more often steps of an iteration than powers."""
        setting = self.program.setting
        name, shift = offset(exponent) or (exponent, 0)
        step = is_name(name, "k", "t") and name.token not in setting.words if name else not shift
        return step and base.kind == "name" and not base.grouped and not setting.closed

    def pseudoinverse(self, tree: Syntax, base: Node) -> Node:
        """Only where the columns are known to be independent. Of numbers in brackets, (u)⁺ is max(u, 0)."""
        if tree.style == "+" and 1 in base.shape:
            return call("relu", base)
        if not (isinstance(base, Sym) and base.assumption in _INDEPENDENT):
            raise fault(self.text, tree, "pseudoinverse")
        return Mul(Inverse(Mul(base.T, base)), base.T)

    def matrix_power(self, tree: Syntax, base: Node) -> Node:
        times = whole(tree.parts[1]) or 0
        if abs(times) * self.multiplicity(base) > MAX_MATRIX_POWER:
            raise fault(self.text, tree, "high-power", limit=MAX_MATRIX_POWER)
        base = Inverse(base) if times < 0 else base
        return (
            MatrixPower(abs(times), base) if abs(times) > 1 else base if times else nodes.eye(base.shape[0])
        )

    def _multiplicity(self, node: Node) -> int:
        """The most times that any part is repeated once the powers of matrices are written out."""
        times = node.times if isinstance(node, MatrixPower) else 1
        return times * max(map(self.multiplicity, node.args), default=1)


def _broadcast(operands: list[Node]) -> list[Node]:
    """With each row that meets a matrix repeated down its rows."""
    matrix = next((each for each in operands if 1 not in each.shape), None)

    def spread(each: Node) -> Node:
        if matrix is None or each.scalar or each.shape[0] != 1:
            return each
        return Neg(spread(each.arg)) if isinstance(each, Neg) else Rows(matrix.shape[0], each)

    return list(map(spread, operands))


def _derivative(tree: Syntax, operand: Node, by: Node) -> Node:
    """By a transposed array, a scalar's gradient is transposed."""
    variable = by.arg if isinstance(by, nodes.Transpose) else by
    value = nodes.Grad(operand.T if operand.shape[0] == 1 and not by.scalar else operand, variable)
    value = value.T if operand.scalar and variable is not by else value
    return value.T if is_flipped(tree, operand.shape, by.shape) else value


def _as_number(side: Node, sides: list[Node]) -> Node:
    """Labels count from 0, so an index along their classes that counts from 1 is compared less 1."""
    classes = {each.arg.classes for each in sides if isinstance(each, Entry) and isinstance(each.arg, Labels)}
    return side - side.first if isinstance(side, Index) and side.dim in classes else side


def _normal(x: Node, mean: Node, variance: Node) -> Node:
    """The normal density."""
    gap, turn = x if nodes.is_zero(mean) else Add(x, Neg(mean)), Mul(nodes.TWO, Pi())
    if x.scalar:
        exponent, spread = Div(gap**2, Mul(nodes.TWO, variance)), Mul(turn, variance)
    else:
        exponent = Div(Mul(Mul(gap.T, Inverse(variance)), gap), nodes.TWO)
        spread = Mul(Power(turn, Size(x.shape[0])), call("det", variance))
    return Div(call("exp", Neg(exponent)), call("sqrt", spread))
