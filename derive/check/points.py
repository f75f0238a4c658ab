"""Seeded points at which to compare expressions: inside their domain, and on both sides of each kink."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from derive.check.evaluate import Evaluator, Undefined
from derive.core.indices import Bound
from derive.core.nodes import (
    LABELS,
    SYMMETRIES,
    Apply,
    Dim,
    Node,
    Num,
    Power,
    Reduce,
    Size,
    Sym,
    dimensions,
    walk,
)
from derive.operations import FUNCTIONS

SMALL = 8  # a literal size above this is stood in for by a small one
_SCALES = (1.0, 0.4, 2.5, 1.0, 0.05, 9.0)
_ATTEMPTS = 120
_MOST_SIZES = 8
_FAR_SCALES = (1e3, 1e-4, 1e9, 1e-12)
_FAR_SIZES = (7, 12)
MAX_ENTRIES = 20_000  # the work of one array, where a size is not ours to choose


@dataclass(frozen=True)
class Style:
    """How one symbol is drawn. `sign` 0 is mixed; a `dominant` diagonal makes a determinant positive."""

    scale: float = 1.0
    sign: int = 0
    dominant: bool = False
    centre: float = 0.0


@dataclass(frozen=True, eq=False)
class Point:
    """A value for every symbol, drawn when it is first asked for.

    `assume` overrides symbols' own assumptions. With `whole`, values are round numbers.
    """

    seed: int
    sizes: Mapping[Dim, int]
    usual: Style = field(default_factory=Style)
    styles: Mapping[Node, Style] = field(default_factory=dict)
    assume: Mapping[str, str | None] = field(default_factory=dict)
    whole: bool = False

    @cached_property
    def evaluate(self) -> Evaluator:
        return Evaluator(self)

    def size(self, dim: Dim) -> int:
        return self.sizes.get(dim, dim if isinstance(dim, int) else 2 + self.seed % 5)

    def array(self, symbol: Sym) -> np.ndarray:
        style = self.styles.get(symbol, self.usual)
        rng = random.Random(f"{self.seed} {type(symbol).__name__} {symbol.name} {style}")
        rows, columns = map(self.size, symbol.shape)
        assumption = self.assume.get(symbol.name, symbol.assumption)
        if assumption in LABELS:
            labels = [*rng.sample(LABELS[assumption], 2), *rng.choices(LABELS[assumption], k=rows * columns)]
            return np.array(labels[: rows * columns], dtype=float).reshape(rows, columns)
        sign = 1 if assumption == "positive" else style.sign
        values = np.array([self._entry(rng, sign) for _ in range(rows * columns)]).reshape(rows, columns)
        if definite := assumption in SYMMETRIES[1:]:
            values = values @ values.T + np.eye(rows)
            if assumption == "positive-semidefinite" and rng.random() < 0.4:
                values[0] = 0  # exactly singular, once it is mirrored
        elif style.dominant and rows == columns:
            np.fill_diagonal(values, np.abs(values).sum(axis=1) + np.abs(values).sum(axis=0))
        if assumption in SYMMETRIES:
            values = np.triu(values) + np.triu(values, 1).T
        if definite:
            return values * style.scale
        return values * style.scale + (abs(style.centre) if assumption == "positive" else style.centre)

    def _entry(self, rng: random.Random, sign: int) -> float:
        return (sign or rng.choice((-1, 1))) * (rng.randint(1, 3) if self.whole else rng.uniform(0.15, 1.5))


class Sampler:
    """Draws points at which all the `anchors` have a value."""

    def __init__(
        self,
        anchors: Sequence[Node],
        assume: Mapping[str, str | None] | None = None,
        whole: bool = False,
        true_sizes: bool = False,
    ) -> None:
        self.anchors, self.assume, self.whole = anchors, assume or {}, whole
        literal = [
            dim for dim in dimensions(*anchors) if isinstance(dim, int) and (true_sizes or dim <= SMALL)
        ]
        self.dims = [dim for dim in dimensions(*anchors) if dim not in literal]
        self._largest_literal = max(literal, default=1)
        choices = [size for size in range(2, 2 * SMALL + len(self.dims) + 2) if size not in literal]
        wanted = len(self.dims) if whole else max(4, len(self.dims) + 1)
        self.choices = choices[: min(wanted, _MOST_SIZES)]

    def points(self, wanted: int) -> list[Point]:
        found: list[Point] = []
        for seed in range(3 * wanted):
            # A domain that was hard to reach is entered again from the last point that was in it.
            point = self.settle(self.start(seed))
            if point is None and found:
                point = self.settle(replace(found[-1], seed=seed))
            found += [point] if point else []
            if len(found) == wanted or (seed >= 2 and not found):
                break
        return found

    def start(self, seed: int) -> Point:
        """Each dimension has its own size, and their order turns round from one point to the next.

        Where there are too many for that, those that share a size change from point to point.
        """
        crowded = len(self.dims) > len(self.choices)
        rng = random.Random(seed if crowded else seed // 2)
        sizes = (rng.choices if crowded else rng.sample)(self.choices, k=len(self.dims))
        sizes = [self.choices[-1 - self.choices.index(size)] for size in sizes] if seed % 2 else sizes
        usual = Style(1.0 if self.whole else _SCALES[seed % len(_SCALES)])
        ordered = self._in_order(dict(zip(self.dims, sizes, strict=True)))
        return Point(seed, ordered, usual, {}, self.assume, self.whole)

    def _in_order(self, sizes: dict[Dim, int]) -> dict[Dim, int]:
        """The stand-ins for literal sizes keep their order, so that a tall matrix stays tall."""
        floor, sizes = self._largest_literal, dict(sizes)
        for dim in sorted(dim for dim in sizes if isinstance(dim, int)):
            while sizes[dim] <= floor or any(sizes[other] == sizes[dim] for other in sizes if other != dim):
                sizes[dim] += 1
            floor = sizes[dim]
        return sizes

    def settle(self, point: Point) -> Point | None:
        """Move into the domain by drawing again, in other styles, the symbols of whatever is undefined."""
        rng = random.Random(point.seed)
        best, fault = point, self._fault(point)
        for attempt in range(_ATTEMPTS):
            if fault is None:
                return best
            point = self._restyle(best, fault.node, rng, fault.reason == "large")
            if (fault.reason == "pole" and attempt % 2) or not fault.node.symbols:
                point = replace(point, sizes=self.start(rng.randrange(1000)).sizes)
            found = self._fault(point)
            if found is None or attempt % 8 == 7 or len(point.evaluate.known) >= len(best.evaluate.known):
                best, fault = point, found
        return None

    def across(self, argument: Node, sign: int) -> Point | None:
        """A point at which some entry of `argument` has this sign."""
        rng = random.Random(sign)
        for seed in range(100, 100 + _ATTEMPTS // 2):
            point = self._resize(self._restyle(self.start(seed), argument, rng, False), argument, rng)
            inside = self.settle(point) if sign in sides(point, argument) else None
            if inside and sign in sides(inside, argument):
                return inside
        return None

    def far(self, base: Point, symbols: Sequence[Node]) -> Iterator[Point]:
        """Larger sizes, one sign throughout, and extreme scales: for all symbols, and for each in turn."""

        def restyled(changes: Mapping[Node, float], sign: int = 0) -> Point:
            old = {symbol: base.styles.get(symbol, base.usual) for symbol in changes}
            new = {
                s: replace(old[s], scale=old[s].scale * k, sign=sign or old[s].sign)
                for s, k in changes.items()
            }
            return replace(base, styles={**base.styles, **new})

        ranked = sorted(self.dims, key=base.size)
        points = [replace(base, sizes={dim: _FAR_SIZES[0] + k % _MOST_SIZES for k, dim in enumerate(ranked)})]
        points += [replace(base, sizes={**base.sizes, dim: _FAR_SIZES[1]}) for dim in ranked[:4]]
        points = [replace(point, sizes=self._in_order(dict(point.sizes))) for point in points]
        points += [restyled(dict.fromkeys(symbols, 1.0), sign) for sign in (1, -1)]
        points += [restyled(dict.fromkeys(symbols, scale)) for scale in _FAR_SCALES]
        points += [restyled(dict.fromkeys(symbols, 1e-3) | {symbol: 1e3}) for symbol in symbols[:6]]
        return (point for point in points if self._fault(point) is None)

    def _resize(self, point: Point, node: Node, rng: random.Random) -> Point:
        """Where `node` compares a size with a constant, that size is tried just past the constant."""
        dims = [part.dim for part in walk(node) if isinstance(part, Size) and part.dim in self.dims]
        if not dims or not (marks := _marks(node)):
            return point
        resized = replace(point, sizes={**point.sizes, rng.choice(dims): int(rng.choice(marks)) + 1})
        return resized if entries(resized.size, *self.anchors) <= MAX_ENTRIES else point

    def _fault(self, point: Point) -> Undefined | None:
        try:
            for anchor in self.anchors:
                point.evaluate(anchor)
        except Undefined as fault:
            return fault
        return None

    def _restyle(self, point: Point, node: Node, rng: random.Random, shrink: bool) -> Point:
        """The constants in `node` mark where its domain may begin, and are tried as scales and centres."""
        marks = _marks(node)
        symbols = sorted(node.symbols, key=lambda symbol: symbol.order)
        square = isinstance(node, Reduce)
        together = rng.choice((1, 1, 1, None, None))
        styles = dict(point.styles)
        for symbol in symbols if rng.random() < 0.6 else rng.sample(symbols, min(1, len(symbols))):
            mark = rng.choice(marks) if marks and rng.random() < 0.6 else None
            scale = rng.choice((0.5, 0.5, 1.0, 0.1, 5.0, 40.0))
            if shrink:
                scale = styles.get(symbol, point.usual).scale * rng.choice((0.3, 0.1, 0.01, 1 / (mark or 1)))
            elif mark and rng.random() < 0.7:
                scale *= rng.choice((4 * mark, 4 / mark))
            centre = mark * rng.choice((1, -1)) if mark and not shrink and rng.random() < 0.3 else 0.0
            scale = 10.0 ** round(math.log10(max(scale, 1e-200))) if self.whole else scale
            sign = together or rng.choice((0, 1, -1))
            styles[symbol] = Style(scale, sign, square and rng.random() < 0.7, centre)
        return replace(point, styles=styles, seed=point.seed + 1000)


def _marks(node: Node) -> list[float]:
    return [float(n.value) for n in walk(node) if isinstance(n, Num) and 1e-99 < n.value < 1e99]


def entries(size: Callable[[Dim], int], *roots: Node) -> int:
    """The most work that one array in `roots` takes. A square one may have to be inverted."""
    shapes = {node.shape for node in walk(*roots)}
    return max(
        size(rows) * size(columns) * (size(rows) if rows == columns else 1) for rows, columns in shapes
    )


def edges(*roots: Node) -> Iterator[Node]:
    """The arguments at whose zeros the domain of something in `roots` ends."""
    for node in walk(*roots):
        match node:
            case Apply(name, argument) if FUNCTIONS[name].domain:
                yield argument
            case Reduce("logdet", argument):
                yield Reduce("det", argument)
            case Power(argument, exponent) if not (isinstance(exponent, Num) and exponent.value % 1 == 0):
                yield argument


def kinks(*roots: Node) -> Iterator[Node]:
    """The arguments at whose zeros something in `roots` changes its formula.

    One entry of an argument has no value outside its sum, and the whole argument stands for it.
    """
    for node in walk(*roots, skip={node for node in walk(*roots) if isinstance(node, Bound)}):
        match node:
            case Apply(name, argument) if FUNCTIONS[name].kink:
                yield argument
            case Reduce("norm1", argument):
                yield argument
            case Apply("sqrt", Power(argument, _)) | Power(Power(argument, _), _):
                yield argument


def sides(point: Point, argument: Node) -> set[int]:
    try:
        return {1 if x > 0 else -1 for x in point.evaluate(argument).flat if x}
    except Undefined:
        return set()
