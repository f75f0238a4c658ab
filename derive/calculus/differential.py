"""The rules that push a differential inward, each by exactly one step."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from operator import mul

from derive.algebra.canonical import canonical
from derive.algebra.present import plainly
from derive.core import nodes
from derive.core.nodes import (
    ONE,
    Add,
    Apply,
    D,
    Diag,
    Diagonal,
    Div,
    Hadamard,
    Inverse,
    MatrixPower,
    Mul,
    Named,
    Neg,
    Node,
    Power,
    Reduce,
    Sym,
    Transpose,
    hadamard,
    inner,
    plus,
)
from derive.errors import InputError
from derive.notation.parse import instantiate
from derive.operations.elementwise import FUNCTIONS

Inward = Callable[[Node], Node]  # takes the differential of an operand
Rule = Callable[..., Node]  # takes an Inward and the operands


def _leibniz(d: Inward, multiply: Callable[[Node, Node], Node], factors: tuple[Node, ...]) -> Node:
    terms = []
    for k, factor in enumerate(factors):
        # A factor that is itself a product is part of this one, so its terms join these.
        nested = isinstance(factor, Mul if multiply is mul else Hadamard)
        moved = _leibniz(d, multiply, factor.args) if nested else d(factor)
        for part in moved.args if nested and isinstance(moved, Add) else [moved]:
            terms.append(reduce(multiply, [*factors[:k], part, *factors[k + 1 :]]))
    return plus(*terms)


def _sum(d: Inward, *terms: Node) -> Node:
    return plus(*map(d, terms))


def _product(d: Inward, *factors: Node) -> Node:
    return _leibniz(d, mul, factors)


def _hadamard(d: Inward, *factors: Node) -> Node:
    return _leibniz(d, hadamard, factors)


def _linear(kind: Callable[[Node], Node]) -> Rule:
    def rule(d: Inward, u: Node) -> Node:
        return nodes.reassemble(kind(u), [d(u)])

    return rule


def slope(name: str, u: Node) -> Node:
    """The derivative of an elementwise function at u."""
    return instantiate(FUNCTIONS[name].derivative, u)


def _chain(d: Inward, name: str, u: Node) -> Node:
    outer = slope(name, u)
    return d(u) / outer.bottom if isinstance(outer, Div) and outer.top is ONE else hadamard(outer, d(u))


def _entry_factors(u: Node, sign: int = 1) -> list[tuple[int, Node]]:
    """The factors of an elementwise product or quotient, with 1 above the line and -1 below it."""
    if isinstance(u, Div):
        return _entry_factors(u.top, sign) + _entry_factors(u.bottom, -sign)
    if isinstance(u, Hadamard) or (
        isinstance(u, Mul) and any(arg.scalar for arg in u.args) and len(u.args) == 2
    ):
        return [factor for arg in u.args for factor in _entry_factors(arg, sign)]
    return [(sign, u)]


def _logarithm(d: Inward, u: Node) -> Node:
    return plus(*(d(factor) * sign / factor for sign, factor in _entry_factors(u)))


def _power(d: Inward, u: Node, p: Node) -> Node:
    lower = plainly(canonical(p - 1)) if not p.symbols else p - 1
    by_base = hadamard(hadamard(p, ONE if nodes.is_zero(lower) else u**lower), d(u))
    return nodes.spread(by_base, Power(u, p).shape)


def _exponent(d: Inward, u: Node, p: Node) -> Node:
    return hadamard(u**p, hadamard(Apply("log", u), d(p)) + hadamard(p, d(u)) / u)


RULES: dict[str, Rule] = {
    # Linear rules. A reader takes these in at once, so they get no line of their own.
    "sum": _sum,
    "negation": lambda d, u: -d(u),
    "constant-factor": _product,
    "constant-weights": _hadamard,
    "constant-divisor": lambda d, u, c: d(u) / c,
    "transpose": lambda d, u: d(u).T,
    "diag": _linear(Diag),
    "diagonal": _linear(Diagonal),
    "linear-reduction": lambda d, name, u: _linear(lambda du: Reduce(name, du))(d, u),
    # The others.
    "product": _product,
    "hadamard": _hadamard,
    "quotient": lambda d, u, v: (hadamard(v, d(u)) - hadamard(u, d(v))) / v**2,
    "power": _power,
    "exponent": _exponent,
    "matrix-power": lambda d, times, a: _leibniz(d, mul, (a,) * times),
    "chain": _chain,
    "logarithm": _logarithm,
    "inverse": lambda d, a: -(Inverse(a) * d(a) * Inverse(a)),
    "det": lambda d, a: Reduce("det", a) * Reduce("tr", Inverse(a) * d(a)),
    "logdet": lambda d, a: Reduce("tr", Inverse(a) * d(a)),
    "squared-norm": lambda d, u: d(inner(u, u)),
    "norm2": lambda d, u: inner(u, d(u)) / Reduce("norm2", u),
    "norm1": lambda d, u: inner(Apply("sign", u), d(u)),
}
LINEAR = frozenset(list(RULES)[: list(RULES).index("product")])


@dataclass(frozen=True)
class Firing:
    """One use of a rule. `detail` is the function's name for the chain rule."""

    rule: str
    detail: str = ""


@dataclass
class Differentiator:
    """Applies rules for the given variables and records each one in `fired`.

    `known` holds differentials that were derived before.
    """

    variables: tuple[Sym, ...]
    known: Mapping[Node, Node] = field(default_factory=dict)
    fired: list[Firing] = field(default_factory=list)
    _pushed: dict[Node, Node] = field(default_factory=dict)

    def moves(self, node: Node) -> bool:
        return not node.symbols.isdisjoint(self.variables)

    def push(self, node: Node) -> Node:
        """The differential as far as the linear rules take it."""
        if not self.moves(node):
            return nodes.zero(node.shape)
        if isinstance(node, Sym):
            return nodes.delta(node)
        if node in self.known:
            self.fired.append(Firing("known"))
            return self.known[node]
        if isinstance(node, Named):
            return self.push(node.arg)
        if node not in self._pushed:
            linear = self._match(node)[0] in LINEAR
            self._pushed[node] = self._fire(node) if linear else D(node, *self.variables)
        return self._pushed[node]

    def advance(self, line: Node) -> Node:
        """Apply one rule to each differential in `line` that is still waiting."""

        def rule(node: Node, args: list[Node]) -> Node:
            if isinstance(node, D):
                return self._fire(node.arg)
            return node if tuple(args) == node.args else nodes.reassemble(node, args)

        return nodes.rewrite(line, rule)

    def _fire(self, node: Node) -> Node:
        name, operands = self._match(node)
        self.fired.append(Firing(name, operands[0] if name == "chain" else ""))
        return nodes.spread(RULES[name](self.push, *operands), node.shape)

    def _match(self, node: Node) -> tuple[str, tuple]:
        match node:
            case Mul():
                return ("product" if self._moving_factors(node) > 1 else "constant-factor"), node.args
            case Hadamard():
                return ("hadamard" if self._moving_factors(node) > 1 else "constant-weights"), node.args
            case Div(_, bottom):
                return ("quotient" if self.moves(bottom) else "constant-divisor"), node.args
            case Power(Reduce("norm2", u), nodes.TWO):
                return "squared-norm", (u,)
            case Power(_, exponent):
                return ("exponent" if self.moves(exponent) else "power"), node.args
            case Apply("log", u) if len(_entry_factors(u)) > 1:
                return "logarithm", (u,)
            case Reduce("sum" | "mean" | "tr"):
                return "linear-reduction", node.fields
            case Reduce(name):
                return name, node.args
        if type(node) not in _BY_TYPE:
            raise InputError(f"There is no rule to differentiate {type(node).__name__}, as in {node}.")
        return _BY_TYPE[type(node)], node.fields

    def _moving_factors(self, node: Node) -> int:
        return sum(
            self._moving_factors(arg) if type(arg) is type(node) else self.moves(arg) for arg in node.args
        )


_BY_TYPE: dict[type, str] = {
    Add: "sum",
    Neg: "negation",
    Transpose: "transpose",
    Diag: "diag",
    Diagonal: "diagonal",
    MatrixPower: "matrix-power",
    Apply: "chain",
    Inverse: "inverse",
}


def is_waiting(line: Node) -> bool:
    return any(isinstance(node, D) for node in nodes.walk(line))


def per_unit(line: Node, variable: Sym) -> Node:
    """The canonical derivative by a scalar variable, from the differential `line`."""
    return canonical(nodes.replace(line, {nodes.delta(variable): ONE}))


def differential(node: Node, *variables: Sym) -> Node:
    """The whole differential at once, with no record of the steps."""
    differentiator = Differentiator(variables)
    line = differentiator.push(node)
    while is_waiting(line):
        line = differentiator.advance(line)
    return line
