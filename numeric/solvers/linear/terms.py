"""The terms of a model: the intercept, the columns, and their monomials up to a degree."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from numbers import Integral
from typing import Any

from derive import stored
from derive.errors import InputError
from derive.message import Message

MOST_TERMS = 5000
MOST_DEGREE = 30


@stored.record("terms")
@dataclass(frozen=True)
class Terms:
    """A monomial lists the positions of its factors among `columns`. The intercept's is empty."""

    columns: tuple[str, ...]
    monomials: tuple[tuple[int, ...], ...]

    def __len__(self) -> int:
        return len(self.monomials)

    @cached_property
    def first(self) -> int:
        """The position of the first term that is not the intercept."""
        return int(not self.monomials[0])

    @cached_property
    def linear(self) -> slice:
        return slice(self.first, self.first + len(self.columns))

    @cached_property
    def names(self) -> tuple[str, ...]:
        products = tuple(map(self._name, self.monomials[self.linear.stop :]))
        return ("intercept",) * self.first + self.columns + products

    def _name(self, monomial: tuple[int, ...]) -> str:
        return "*".join(self.columns[j] + f"^{k}" * (k > 1) for j, k in Counter(monomial).items())

    @cached_property
    def products(self) -> tuple[tuple[int, int, int], ...]:
        """For each monomial above the first degree: its position, and those of two whose product it is."""
        position = {monomial: j for j, monomial in enumerate(self.monomials)}
        return tuple((j, position[m[:-1]], position[m[-1:]]) for m, j in position.items() if len(m) > 1)


def expand(columns: Sequence[str], degree: Any, intercept: bool, indicators: Iterable[Any] = ()) -> Terms:
    """Lowest degree first. No monomial has two factors from one of `indicators`: a column or a list."""
    if not isinstance(degree, (int, Integral)) or not 1 <= int(degree) <= MOST_DEGREE:
        raise InputError(Message("fits.degree", most=MOST_DEGREE, value=repr(degree)))
    groups = tuple((j, g) for g, item in enumerate(indicators) for j in _positions(item, columns))
    return _expanded(tuple(columns), int(degree), bool(intercept), groups)


@lru_cache(maxsize=8)
def _expanded(columns: tuple[str, ...], degree: int, intercept: bool, groups: tuple[Any, ...]) -> Terms:
    """`groups` pairs the position of each indicator with the number of its category."""
    level: list[tuple[int, ...]] = [()]
    monomials, group = level * intercept, dict(groups)
    for _ in range(degree):
        lower, level = level, []
        for monomial in lower:
            taken = {group[j] for j in monomial if j in group}
            start = monomial[-1] if monomial else 0
            level += [(*monomial, j) for j in range(start, len(columns)) if group.get(j) not in taken]
            if len(monomials) + len(level) > MOST_TERMS + intercept:
                raise InputError(
                    Message("fits.many-terms", columns=len(columns), degree=degree, most=MOST_TERMS)
                )
        monomials += level
    return Terms(columns, tuple(monomials))


def _positions(item: Any, columns: Sequence[str]) -> list[int]:
    if not isinstance(item, str | Integral):
        return [j for member in item for j in _positions(member, columns)]
    if item not in columns and item not in range(len(columns)):
        raise InputError(Message("fits.indicator", value=repr(item)))
    return [columns.index(item) if isinstance(item, str) else int(item)]
