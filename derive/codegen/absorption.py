"""Products in which an exact 0 wins against a factor that is infinite or has no value.

It wins where the product is truly 0: if it stays 0 as the variables move, as a mask in the data or the flat
side of a step does, or if the other factor is only a logarithm. Any other 0 × ∞, as in sin(x)/x, stays NaN.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cache

from derive.codegen import operations as ops
from derive.codegen.operations import Op
from derive.core import nodes
from derive.core.nodes import ZERO, Node, Num, Sym
from derive.operations import OPERATIONS

_JUMPS = ("floats", *(each.numpy for each in OPERATIONS.values() if each.jumps))
_PRODUCTS = ("*", "neg", "@", "einsum", "T", "view", "take", "sum", "np.sqrt")


class Absorption:
    def __init__(self, variables: Collection[Node]) -> None:
        self.variables = variables
        self._is_flat, self._masks, self._poles = (
            cache(self._flat),
            cache(self._mask_factors),
            cache(self._divisors),
        )
        self._logarithms, self._entrywise = cache(self._has_logarithm), cache(self._entrywise_symbols)

    def __call__(self, results: Sequence[Node]) -> tuple[Node, ...]:
        done: dict[Node, Node] = {}
        for node in nodes.walk(*results):
            # Operands come first, so that no fact recurses far down a long sum.
            for fact in (self._is_flat, self._masks, self._poles, self._logarithms, self._entrywise):
                fact(node)
            done[node] = self._guarded(node, [done[arg] for arg in node.args]) if node.args else node
        return tuple(done[result] for result in results)

    def _guarded(self, node: Node, args: list[Node]) -> Node:
        plain = node.func(*args)
        if len(args) != 2 or not ops.is_op(node, "*", "/", "@", "einsum", "weighted_gram"):
            return plain
        assert isinstance(node, Op)
        left, right = node.args
        if node.name == "/":
            if not self._wins(left, ops.divide(nodes.ONE, right)):
                return plain
            if isinstance(ops.viewed(left), Sym) and right.symbols.isdisjoint(self.variables):
                return ops.select(
                    ops.each("==", args[1], ZERO), plain, _unless_zero(args[0], plain)
                )  # 0/0 in data
            return _unless_zero(args[0], plain)
        winners = self._wins(left, right), self._wins(right, left)
        if node.name == "*":
            for factor, wins in zip(args, winners, strict=True):
                plain = _unless_zero(factor, plain) if wins else plain
        elif node.name == "weighted_gram":
            plain = node.func(_unless_zero(args[1], args[0]), args[1]) if winners[1] else plain
        elif any(winners):
            plain = ops.placed("absorbing", ops.layout(node), *args, detail=(node.detail or "", *winners))
        return plain

    def _wins(self, zero: Node, other: Node) -> bool:
        if not _may_be_zero(zero) or not (other.symbols or ops.layout(other)):
            return False
        poles = self._poles(other)
        if self._logarithms(other) and not poles:
            return True
        # In x/(exp(ax) - 1), the divisor is 0 just where x is.
        return any(
            not mask.symbols.isdisjoint(self.variables) or self._entrywise(mask).isdisjoint(poles)
            for mask in self._masks(zero)
        )

    def _flat(self, value: Node) -> bool:
        """Does it stay as it is when the variables move a little?"""
        if value.symbols.isdisjoint(self.variables) or ops.is_op(value, *_JUMPS):
            return True
        operands = value.args[1:] if ops.is_op(value, "np.where") else value.args
        return bool(operands) and all(map(self._is_flat, operands))

    def _mask_factors(self, value: Node) -> tuple[Node, ...]:
        if self._is_flat(value) or (ops.is_op(value, "np.where") and ZERO in value.args[1:]):
            return (value,) * _may_be_zero(value)
        factors = value.args if ops.is_op(value, *_PRODUCTS) else value.args[: ops.is_op(value, "/", "**")]
        if ops.is_op(value, "+", "-") and all(map(self._masks, value.args)):
            factors = value.args
        return tuple(dict.fromkeys(mask for factor in factors for mask in self._masks(factor)))

    def _entrywise_symbols(self, value: Node) -> frozenset[Node]:
        """Those that it is a function of, entry by entry."""
        if isinstance(value, Sym):
            return value.symbols
        passes = ops.is_entrywise(value) or ops.is_view(value)
        return frozenset().union(*map(self._entrywise, value.args if passes else ())) or frozenset([value])

    def _divisors(self, value: Node) -> frozenset[Node]:
        """What its divisors are made of, but for those under a logarithm."""
        if ops.is_op(value, "np.log") or not (ops.is_entrywise(value) or ops.is_view(value)):
            return frozenset()
        own = frozenset().union(*map(self._poles, value.args))
        if ops.is_op(value, "/") and value.args[1].symbols:
            return own | self._entrywise(value.args[1])
        if ops.is_op(value, "**") and not isinstance(value.args[1], Num):
            return own | self._entrywise(value.args[0])
        return own

    def _has_logarithm(self, value: Node) -> bool:
        passes = ops.is_op(value, "+", "-", "*", "/", "**", "neg", "np.where") or ops.is_view(value)
        return ops.is_op(value, "np.log", "np.log1p") or (passes and any(map(self._logarithms, value.args)))


def _may_be_zero(value: Node) -> bool:
    return value is ZERO or (bool(value.symbols or ops.batch(value)) and not ops.is_op(value, "np.ones"))


def _unless_zero(factor: Node, product: Node) -> Node:
    return ops.select(ops.each("==", factor, ZERO), ZERO, product)
