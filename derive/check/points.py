"""Seeded points at which to compare expressions: inside their domain, and where the given relations hold."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from derive.check.borders import marks
from derive.check.crossings import Crossing, crossings, crossings_on
from derive.check.draws import Style
from derive.check.evaluate import Undefined
from derive.check.point import Point
from derive.check.projection import EXACT, project
from derive.check.relations import Relations
from derive.core.nodes import Dim, Inverse, Node, Reduce, Relation, Size, Sym, dimensions, walk

SMALL = 8  # a literal size above this is stood in for by a small one
_SCALES = (1.0, 0.4, 2.5, 1.0, 0.05, 9.0)
_ATTEMPTS = 120
_RESIZES = 16
_MOST_SIZES = 8
_FAR_SCALES = (1e3, 1e-4, 1e9, 1e-12)
_FAR_SIZES = (7, 12)
MAX_ENTRIES = 20_000  # the work of one array, where a size is not ours to choose


class Sampler:
    """Draws points at which all the `anchors` have a value and the `given` relations hold.

    To satisfy an equation, the `unknowns` are moved before any other symbol is.
    """

    def __init__(
        self,
        anchors: Sequence[Node],
        assume: Mapping[str, str | None] | None = None,
        whole: bool = False,
        true_sizes: bool = False,
        given: Sequence[Relation] = (),
        unknowns: Sequence[Sym] = (),
    ) -> None:
        self.relations, self.unknowns = Relations(given), unknowns
        self.anchors = (*anchors, *self.relations.definitions, *self.relations.equations)
        self.assume, self.whole, anchors = assume or {}, whole, (*anchors, *given)
        dims = dimensions(*anchors)
        literal = [dim for dim in dims if isinstance(dim, int) and (true_sizes or dim <= SMALL)]
        self.dims = [dim for dim in dims if dim not in literal]
        self._largest_literal = max(literal, default=1)
        choices = [size for size in range(2, 2 * SMALL + len(self.dims) + 2) if size not in literal]
        wanted = len(self.dims) if whole else max(4, len(self.dims) + 1)
        self.choices = choices[: min(wanted, _MOST_SIZES)]

    def points(self, wanted: int) -> Iterator[Point]:
        found: list[Point] = []
        # Equations may have no solution at some sizes, so more seeds are tried before giving up.
        patience = 6 if self.relations.equations else 3
        for seed in range(3 * wanted):
            # A domain that was hard to reach is entered again from the last point that was in it.
            point = self.place(self.start(seed))
            if point is None and found and not found[-1].solved:
                point = self.place(replace(found[-1], seed=seed))
            if point:
                found.append(point)
                yield point
            if len(found) == wanted or (seed + 1 >= patience and not found):
                break

    def place(self, start: Point) -> Point | None:
        """A point in the domain and on the relations, from one that is neither."""
        inside = self.settle(start, bounded=True)
        if inside and self._balances(inside):
            return inside
        if not inside and any(gap.symbols for gap, _ in self.relations.inequalities):
            inside = self.settle(start, bounded=False)
        moved = project(inside, self.relations, self.unknowns) if inside else ()
        return next((point for point in moved if self._fault(point) is None), None)

    def _balances(self, point: Point) -> bool:
        return all(
            abs(x) < EXACT for equation in self.relations.equations for x in point.evaluate(equation).flat
        )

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
        return Point(seed, ordered, usual, {}, self.assume, self.whole, self.relations.definitions)

    def _in_order(self, sizes: dict[Dim, int]) -> dict[Dim, int]:
        """The stand-ins for literal sizes keep their order, so that a tall matrix stays tall."""
        floor, sizes = self._largest_literal, dict(sizes)
        for dim in sorted(dim for dim in sizes if isinstance(dim, int)):
            while sizes[dim] <= floor or any(sizes[other] == sizes[dim] for other in sizes if other != dim):
                sizes[dim] += 1
            floor = sizes[dim]
        return sizes

    def settle(self, point: Point, bounded: bool = True) -> Point | None:
        """Move into the domain by drawing again, in other styles, the symbols of whatever is undefined.

        Unless it is `bounded`, only those inequalities count that are about sizes alone.
        """
        rng, resizes = random.Random(point.seed), _RESIZES
        best, fault = point, self._fault(point, bounded)
        for attempt in range(_ATTEMPTS):
            if fault is None:
                return best
            # A matrix that is singular for its sizes stays so in any style, so other sizes are tried.
            singular = fault.reason == "pole" and isinstance(fault.node, Inverse)
            if singular and (resizes := resizes - 1) < 0:
                return None
            point = self._restyle(best, fault.node, rng, fault.reason == "large")
            if singular or (fault.reason == "pole" and attempt % 2) or not fault.node.symbols:
                point = replace(point, sizes=self.start(rng.randrange(1000)).sizes)
            found = self._fault(point, bounded)
            if found is None or attempt % 8 == 7 or len(point.evaluate.known) >= len(best.evaluate.known):
                best, fault = point, found
        return None

    def across(self, argument: Node, sign: int) -> Point | None:
        """A point at which some entry of `argument` has this sign."""
        rng, chances = random.Random(sign), 3  # solving is slow, and the equations may fix the sign
        for seed in range(100, 100 + _ATTEMPTS // 2):
            point = self._resize(self._restyle(self.start(seed), argument, rng, False), argument, rng)
            if sign in point.signs(argument):
                inside = self.place(point)
                if inside and sign in inside.signs(argument):
                    return inside
                if self.relations.equations and (chances := chances - 1) == 0:
                    break
        return None

    def far(self, base: Point, symbols: Sequence[Node]) -> Iterator[Point]:
        """Larger sizes, one sign throughout, and extreme scales: for all symbols, and for each in turn."""
        ranked = sorted(self.dims, key=base.size)
        points = [replace(base, sizes={dim: _FAR_SIZES[0] + k % _MOST_SIZES for k, dim in enumerate(ranked)})]
        points += [replace(base, sizes={**base.sizes, dim: _FAR_SIZES[1]}) for dim in ranked[:4]]
        points = [replace(point, sizes=self._in_order(dict(point.sizes))) for point in points]
        points += [base.scaled(dict.fromkeys(symbols, 1.0), sign) for sign in (1, -1)]
        points += [base.scaled(dict.fromkeys(symbols, scale)) for scale in _FAR_SCALES]
        points += [base.scaled(dict.fromkeys(symbols, 1e-3) | {symbol: 1e3}) for symbol in symbols[:6]]
        return (point for point in points if self.allows(point))

    def allows(self, point: Point) -> bool:
        return self._fault(point) is None and self._balances(point)

    def crossings(self, kink: Node, bases: Sequence[Point]) -> Iterator[Crossing]:
        """By moving symbols that no equation holds; then by solving the equations again."""
        relations = self.relations
        free = relations.reach(kink) - relations.reach(*relations.equations) - set(relations.definitions)
        symbols = sorted(
            (s for s in free if isinstance(s, Sym)), key=lambda s: (s not in self.unknowns, s.order)
        )
        smallest = sorted(bases, key=lambda point: math.prod(map(point.size, self.dims)))
        found = crossings(kink, smallest, symbols)
        if not relations.reach(kink).isdisjoint(relations.reach(*relations.equations)):
            found = chain(found, crossings_on(relations, kink, smallest))
        return (crossing for crossing in found if any(map(self.allows, crossing.pair)))

    def _resize(self, point: Point, node: Node, rng: random.Random) -> Point:
        """Where `node` compares a size with a constant, that size is tried just past the constant."""
        dims = [part.dim for part in walk(node) if isinstance(part, Size) and part.dim in self.dims]
        if not dims or not (constants := marks(node)):
            return point
        resized = replace(point, sizes={**point.sizes, rng.choice(dims): int(rng.choice(constants)) + 1})
        return resized if entries(resized.size, *self.anchors) <= MAX_ENTRIES else point

    def _fault(self, point: Point, bounded: bool = True) -> Undefined | None:
        bounds = [(gap, sign) for gap, sign in self.relations.inequalities if bounded or not gap.symbols]
        if fault := point.fault(*self.anchors, *(gap for gap, _ in bounds)):
            return fault
        for gap, sign in bounds:
            entries, noise = point.evaluate(gap), EXACT if point.solved else 0
            if sign == "!=" and all(abs(x) <= noise for x in entries.flat):
                return Undefined(gap, "pole")
            if sign != "!=" and not all(x > noise if sign == ">" else x >= -noise for x in entries.flat):
                return Undefined(gap, "outside")
        return None

    def _restyle(self, point: Point, node: Node, rng: random.Random, shrink: bool) -> Point:
        """The constants in `node` mark where its domain may begin, and are tried as scales and centres."""
        constants = marks(node)
        symbols = sorted(self.relations.reach(node), key=lambda symbol: symbol.order)
        square = isinstance(node, Reduce)
        together = rng.choice((1, 1, 1, None, None))
        styles = dict(point.styles)
        for symbol in symbols if rng.random() < 0.6 else rng.sample(symbols, min(1, len(symbols))):
            mark = rng.choice(constants) if constants and rng.random() < 0.6 else None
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


def entries(size: Callable[[Dim], int], *roots: Node) -> int:
    """The most work that one array in `roots` takes. A square one may have to be inverted."""
    shapes = {node.shape for node in walk(*roots)}
    return max(
        math.prod(map(size, shape)) * (size(shape[-1]) if shape[-2] == shape[-1] else 1) for shape in shapes
    )
