"""A point: a size for every dimension and a value for every symbol."""

from __future__ import annotations

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np

from derive.check.draws import Draw, Style, admits
from derive.check.evaluate import DIGITS, Evaluator, Undefined, context
from derive.core.indices import Labels
from derive.core.nodes import Dim, Node, Shape, Sym, spread


@lru_cache(maxsize=1 << 11)
def _drawn(
    seed: str,
    style: Style,
    whole: bool,
    digits: int,
    sizes: tuple[int, ...],
    assumption: str | None,
    classes: int | None,
) -> np.ndarray:
    """The checkers of one problem start from the same seeds, and share these values."""
    draw = Draw(random.Random(seed), style, whole, context(digits))
    values = draw.array(sizes, assumption) if classes is None else draw.labels(tuple(range(classes)), sizes)
    values.flags.writeable = False
    return values


@dataclass(frozen=True, eq=False)
class Point:
    """Values are drawn when they are first asked for, but for those that were `solved` for or are `defined`.

    `assume` overrides symbols' own assumptions. With `whole`, drawn values are round numbers.
    """

    seed: int
    sizes: Mapping[Dim, int]
    usual: Style = field(default_factory=Style)
    styles: Mapping[Node, Style] = field(default_factory=dict)
    assume: Mapping[str, str | None] = field(default_factory=dict)
    whole: bool = False
    defined: Mapping[Sym, Node] = field(default_factory=dict)
    solved: Mapping[Sym, np.ndarray] = field(default_factory=dict)
    digits: int = DIGITS
    placed: Mapping[Sym, np.ndarray] = field(default_factory=dict)  # exact, unlike what was solved for

    @cached_property
    def evaluate(self) -> Evaluator:
        return Evaluator(self, self.digits)

    @cached_property
    def _precisions(self) -> dict[int, Point]:
        return {}

    @cached_property
    def flat_sizes(self) -> dict[Shape, tuple[int, int]]:
        """Kept for the float64 evaluator, which visits a point many times."""
        return {}

    @cached_property
    def floats(self) -> Callable[[Sym], np.ndarray]:
        return cache(lambda symbol: np.asarray(self.array(symbol), dtype=float))

    def to_digits(self, digits: int) -> Point:
        """The same point in another precision."""
        if digits not in self._precisions:
            self._precisions[digits] = replace(self, digits=digits)
        return self._precisions[digits]

    def scaled(self, factors: Mapping[Node, float], sign: int = 0) -> Point:
        """With these symbols drawn at so many times their scale, and with one `sign` if that is given."""
        old = {symbol: self.styles.get(symbol, self.usual) for symbol in factors}
        new = {s: replace(own, scale=own.scale * factors[s], sign=sign or own.sign) for s, own in old.items()}
        return replace(self, styles={**self.styles, **new})

    def size(self, dim: Dim) -> int:
        return self.sizes.get(dim, dim if isinstance(dim, int) else 2 + self.seed % 5)

    def assumption(self, symbol: Sym) -> str | None:
        return self.assume.get(symbol.name, symbol.assumption)

    def array(self, symbol: Sym) -> np.ndarray:
        if symbol in self.placed:
            return self.placed[symbol]
        if symbol in self.solved:
            return self.solved[symbol]
        sizes, assumption = tuple(map(self.size, symbol.shape)), self.assumption(symbol)
        if symbol in self.defined:
            values = self.evaluate(spread(self.defined[symbol], symbol.shape))
            if not admits(values, assumption):
                raise Undefined(self.defined[symbol], "outside" if symbol.scalar else "pole")
            return values
        # Orthonormal or independent columns need as many rows. A matrix declared wide has such rows instead.
        wide = sizes[-2] < sizes[-1] and not all(isinstance(dim, int) for dim in symbol.shape[-2:])
        if wide and symbol.shape[-2] != 1 and assumption in ("orthonormal", "full-rank"):
            raise Undefined(symbol, "pole")
        style = self.styles.get(symbol, self.usual)
        seed = f"{self.seed} {type(symbol).__name__} {symbol.name} {style}"
        classes = self.size(symbol.classes) if isinstance(symbol, Labels) else None
        return _drawn(seed, style, self.whole, self.digits, sizes, assumption, classes)

    def fault(self, *roots: Node) -> Undefined | None:
        """Why one of `roots` has no value here."""
        try:
            for root in roots:
                self.evaluate(root)
        except Undefined as fault:
            return fault
        return None

    def has_value(self, *roots: Node) -> bool:
        return self.fault(*roots) is None

    def signs(self, argument: Node) -> set[int]:
        """Those of its entries, with 0 for a zero."""
        entries: Any = self.evaluate(argument).flat if self.has_value(argument) else ()
        return {(x > 0) - (x < 0) for x in entries}
