"""What is known, sorted by how a point is brought to satisfy it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import copy

from derive.core.indices import closed
from derive.core.nodes import Node, Relation, Sym, is_zero


class Relations:
    """A relation holds at each entry, and for each value of its free indices.

    `definitions` give a symbol in terms of others, and are substituted. `equations` must be zero.
    `inequalities` each compare an expression with zero, by >, >= or !=.
    """

    def __init__(self, given: Iterable[Relation]) -> None:
        self.definitions: dict[Sym, Node] = {}
        self.equations: list[Node] = []
        self.inequalities: list[tuple[Node, str]] = []
        for relation in given:
            sign, left, right = relation.sign, relation.left, relation.right
            if sign != "=":
                gap = right - left if sign[0] == "<" else left - right
                self.inequalities.append((closed(gap), sign.replace("<", ">")))
            elif type(left) is Sym and self._defines(left, right):
                self.definitions[left] = right
            else:
                self.equations.append(closed(left - right))

    def with_equation(self, residual: Node) -> Relations:
        other = copy(self)
        other.equations = [*self.equations, residual]
        return other

    def _defines(self, symbol: Sym, value: Node) -> bool:
        fits = (value.shape == symbol.shape or is_zero(value)) and not value.indices
        return fits and symbol not in self.definitions and symbol not in self.reach(value)

    def reach(self, *roots: Node) -> set[Node]:
        """The symbols in `roots`, and those that define them."""
        found = {symbol for root in roots for symbol in root.symbols}
        inner = [value for symbol, value in self.definitions.items() if symbol in found]
        return found | self.reach(*inner) if inner else found


def connected(given: Sequence[Relation], *roots: Node) -> tuple[Relation, ...]:
    """The relations that bear on `roots`, directly or through others. One about sizes alone always does."""
    symbols, count = {symbol for root in roots for symbol in root.symbols}, -1
    while count < (count := len(symbols)):
        symbols.update(*(relation.symbols for relation in given if relation.symbols & symbols))
    return tuple(relation for relation in given if relation.symbols <= symbols)
