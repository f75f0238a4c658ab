"""Numbers, and the parts that are made of numbers alone, which must have a value that float64 holds."""

from __future__ import annotations

from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any

import mpmath

from derive.core import nodes
from derive.core.nodes import Node, Num
from derive.errors import NotationError
from derive.notation.syntax import Syntax, fault
from derive.operations import record
from derive.operations.operation import NoValue

MAX_MAGNITUDE = 300  # numbers lie between 1e-300 and 1e300, as float64 needs
MAX_DIGITS = 100
MAX_EXPONENT = 1000

_MP = mpmath.mp.clone()
_MP.dps = MAX_DIGITS


def _out_of_range(text: str, tree: Syntax) -> NotationError:
    return fault(text, tree, "out-of-range", magnitude=MAX_MAGNITUDE, digits=MAX_DIGITS)


def number(text: str, tree: Syntax) -> Node:
    try:
        value = Decimal(tree.token)
    except InvalidOperation:
        raise _out_of_range(text, tree) from None
    if len(value.as_tuple().digits) > MAX_DIGITS or abs(value.adjusted()) > MAX_MAGNITUDE:
        raise _out_of_range(text, tree)
    return Num(Fraction(value))


class Constants:
    def __init__(self) -> None:
        self.values: dict[Node, Any] = {}

    def value(self, node: Node) -> Any:
        """None if it is no scalar made of numbers alone."""
        if node.symbols or not node.scalar:
            return None
        if node not in self.values:
            self.values[node] = self._computed(node)
        return self.values[node]

    def _computed(self, node: Node) -> Any:
        if isinstance(node, Num):
            return _MP.mpf(node.value.numerator) / node.value.denominator
        if isinstance(node, nodes.Pi):
            return +_MP.pi
        operands = [self.value(arg) for arg in node.args]
        if not operands or None in operands:
            return None
        if isinstance(node, nodes.Mul | nodes.Named):
            return _MP.fprod(operands if isinstance(node, nodes.Mul) else operands[:1])
        known = record(node)
        return (
            _MP.mpf(known.exact(_MP, *node.fields[: isinstance(node, nodes.Relation)], *operands))
            if known and known.exact and isinstance(node, nodes.Entrywise)
            else None
        )

    def check_operand(self, text: str, tree: Syntax, last: Node) -> None:
        """Refuse a divisor of zero, and an exponent that is too large."""
        if (value := self.value(last)) is None:
            return
        if "/" in tree.kind and value == 0:
            raise fault(text, tree.parts[1], "by-zero")
        if "^" in tree.kind and abs(value) > MAX_EXPONENT:
            raise fault(text, tree.parts[1], "large-exponent", limit=MAX_EXPONENT)

    def check(self, text: str, tree: Syntax, node: Node) -> None:
        try:
            size = abs(self.value(node) or 0)
        except NoValue as undefined:
            large = undefined.reason == "large"
            raise (_out_of_range(text, tree) if large else fault(text, tree, "no-real-value")) from None
        if size > 10**MAX_MAGNITUDE or 0 < size < 10.0**-MAX_MAGNITUDE:
            raise _out_of_range(text, tree)
