"""What is known, sorted by how a point is brought to satisfy it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from copy import copy

from derive.core.indices import closed
from derive.core.nodes import Dim, Eye, Mul, Node, Relation, Sym, is_zero


class Relations:
    """A relation holds at each entry, and for each value of its free indices.

    `definitions` give a symbol in terms of others, and are substituted. `equations` must be zero.
    `inequalities` each compare an expression with zero, by >, >= or !=.
    """

    def __init__(self, given: Iterable[Relation]) -> None:
        self.definitions: dict[Sym, Node] = {}
        self.equations: list[Node] = []
        self.inequalities: list[tuple[Node, str]] = []
        self._full_rank: list[Node] = []  # products that equal an identity matrix
        for relation in given:
            sign, left, right = relation.sign, relation.left, relation.right
            if sign == "=" and isinstance(left, Mul) and isinstance(right, Eye) and not left.scalar:
                self._full_rank.append(left)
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

    def lacks_rank(self, size: Callable[[Dim], int]) -> bool:
        """W'SW = I has no solution where W is wider than it is tall."""
        return any(min(map(size, _passed(each))) < size(each.shape[0]) for each in self._full_rank)

    def _defines(self, symbol: Sym, value: Node) -> bool:
        fits = (value.shape == symbol.shape or is_zero(value)) and not value.indices
        return fits and symbol not in self.definitions and symbol not in self.reach(value)

    def reach(self, *roots: Node) -> set[Node]:
        """The symbols in `roots`, and those that define them."""
        found = {symbol for root in roots for symbol in root.symbols}
        inner = [value for symbol, value in self.definitions.items() if symbol in found]
        return found | self.reach(*inner) if inner else found


def _passed(product: Node) -> list[Dim]:
    """The dimensions that a product which is not a scalar passes through. Each bounds its rank."""
    factors = (factor for factor in product.args if not factor.scalar)
    return [dim for each in factors for dim in (_passed(each) if isinstance(each, Mul) else each.shape)]


def connected(given: Sequence[Relation], *roots: Node) -> tuple[Relation, ...]:
    """The relations that bear on `roots`, directly or through others. One about sizes alone always does."""
    symbols, count = {symbol for root in roots for symbol in root.symbols}, -1
    while count < (count := len(symbols)):
        symbols.update(*(relation.symbols for relation in given if relation.symbols & symbols))
    return tuple(relation for relation in given if relation.symbols <= symbols)
