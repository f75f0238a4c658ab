"""A differential pushed inward by the operations' rules, exactly one step at a time."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial

from derive.algebra.canonical import canonical
from derive.core import nodes
from derive.core.nodes import ONE, D, Div, Hadamard, Mul, Named, Node, Sym, hadamard, plus
from derive.errors import InputError
from derive.message import Message
from derive.operations import OPERATIONS, record
from derive.operations.arithmetic import K, U, V
from derive.operations.elementwise import Function
from derive.operations.operation import Inward, Operation, Rule, operands
from derive.operations.scalars import derivative


def _chain(function: Function, d: Inward, *arguments: Node) -> Node:
    outer, inner = derivative(function, *arguments), d(arguments[-1])
    return inner / outer.bottom if isinstance(outer, Div) and outer.top is ONE else hadamard(outer, inner)


def entry_factors(u: Node, sign: int = 1) -> list[tuple[int, Node]]:
    """The factors of an elementwise product or quotient, with 1 above the line and -1 below it."""
    if isinstance(u, Div):
        return entry_factors(u.top, sign) + entry_factors(u.bottom, -sign)
    if isinstance(u, Hadamard) or (
        isinstance(u, Mul) and any(arg.scalar for arg in u.args) and len(u.args) == 2
    ):
        return [factor for arg in u.args for factor in entry_factors(arg, sign)]
    return [(sign, u)]


LOGARITHM = Rule(
    "logarithm",
    lambda d, u: plus(*(d(factor) * sign / factor for sign, factor in entry_factors(u))),
    lambda varies, u: len(entry_factors(u)) > 1,
    sample=nodes.Apply("log", U / V),
)
_LOGDET = OPERATIONS["logdet"].rules[0]
LOG_OF_DETERMINANT = replace(
    _LOGDET,
    formula=lambda d, det: _LOGDET.formula(d, det.arg),
    when=lambda varies, u: isinstance(u, nodes.Reduce) and u.name == "det",
)
KNOWN = Rule("known", lambda d: nodes.ZERO)


@cache
def rules_of(operation: Operation) -> tuple[Rule, ...]:
    if not isinstance(operation, Function):
        return operation.rules
    sample = operation.node(operation.name, *[K] * (operation.arity - 1), U)
    chain = Rule("chain", partial(_chain, operation), sample=sample)
    return (LOGARITHM, LOG_OF_DETERMINANT, chain) if operation.name == "log" else (chain,)


@dataclass
class Differentiator:
    """Applies rules for the given variables and records each one in `fired`.

    `known` holds differentials that were derived before.
    """

    variables: tuple[Sym, ...]
    known: Mapping[Node, Node] = field(default_factory=dict)
    fired: list[Rule] = field(default_factory=list)
    _pushed: dict[Node, Node] = field(default_factory=dict)

    def varies(self, node: Node) -> bool:
        return not node.symbols.isdisjoint(self.variables)

    def push(self, node: Node) -> Node:
        """The differential as far as the linear rules take it."""
        if not self.varies(node):
            return nodes.zero(node.shape)
        if isinstance(node, Sym):
            return nodes.delta(node)
        if node in self.known:
            self.fired.append(KNOWN)
            return self.known[node]
        if isinstance(node, Named):
            return self.push(node.arg)
        if node not in self._pushed:
            self._pushed[node] = self._fire(node) if self.rule(node).linear else D(node, *self.variables)
        return self._pushed[node]

    def advance(self, line: Node) -> Node:
        """Apply one rule to each differential in `line` that is still waiting."""

        def rule(node: Node, args: list[Node]) -> Node:
            if isinstance(node, D):
                return self._fire(node.arg)
            return node if tuple(args) == node.args else nodes.reassemble(node, args)

        return nodes.rewrite(line, rule)

    def _fire(self, node: Node) -> Node:
        self.fired.append(rule := self.rule(node))
        return nodes.spread(rule.formula(self.push, *operands(node)), node.shape)

    def rule(self, node: Node) -> Rule:
        for rule in rules_of(known) if (known := record(node)) else ():
            if rule.when is None or rule.when(self.varies, *operands(node)):
                return rule
        raise InputError(Message("steps.no-rule", kind=type(node).__name__, part=str(node)))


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
