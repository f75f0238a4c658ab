"""Where each row's loss changes its slope, read from the loss and its derivatives."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from derive import Objective
from derive.calculus.direct import slope
from derive.codegen.program import Program
from derive.core import nodes
from numeric.solvers.curvature import EPS
from numeric.solvers.formulas import formulas, objective_of
from numeric.solvers.linear.rows import OnRows, row_loss
from numeric.solvers.linear.structure import Structure
from numeric.solvers.smoothing import argument, kinks

SAME = 1e-9  # the relative difference within which the two sides of a knot meet
_ROUNDING = 32 * EPS  # and that within which two knots are one
_FAR = 1e3  # times a knot's size: where a rounded one has surely ended
_MOST_KNOTS = 8  # in a row


class NotOfThisKind(Exception):
    """On the data, the loss has a jump, a peak or too many knots, or it curves on for ever."""


class Kinks(NamedTuple):
    """`program` gives their arguments, then the derivatives of those. `nested` arguments hold other kinks."""

    program: Program
    nested: int
    curves: bool


@lru_cache(maxsize=32)
def kinks_of(found: Structure) -> Kinks | None:
    """Of a loss that curves, those that are linear in the score. Of any other, all."""
    loss = row_loss(found).objective
    slopes = {u: slope(loss.problem, u) for u in map(argument, kinks(loss)) if u is not None}
    known = {u: s for u, s in slopes.items() if s is not None}
    linear = {u: s for u, s in known.items() if found.scores not in s.symbols}
    if not linear:
        return None
    if _curves(loss):
        return Kinks(Program([*linear, *linear.values()]), 0, True)
    nested = [objective_of(nodes.Reduce("sum", u), [found.scores]) for u in known if u not in linear]
    if len(known) < len(slopes) or any(map(_curves, nested)):
        return None
    return Kinks(Program([*known, *known.values()]), len(nested), False)


def _curves(objective: Objective) -> bool:
    return not nodes.is_zero(formulas(objective).formulas("hvp")[0])


class Knots(NamedTuple):
    """A row's slope is a sum of terms, each `low` up to `begin`, and rising evenly to `high` at `end`.

    The terms are along the first axis, and the rows along the second.
    """

    begin: np.ndarray
    end: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class Reader:
    """Reads the knots of a block of rows."""

    arguments: OnRows
    loss: OnRows
    direction: str
    nested: int
    curves: bool
    sign: int

    def __call__(self, count: int, block: tuple[Any, ...]) -> Knots:
        roots = self._roots(np.zeros(count), block)
        first, last = np.nan_to_num(np.fmin.reduce(roots)), np.nan_to_num(np.fmax.reduce(roots))
        knot, sizes = (first + last) / 2, np.abs(first) + np.abs(last)
        if self.curves:
            return self._rounded(knot, (1 + sizes) * _FAR, block)
        if not (self.nested or np.any(last - first > _ROUNDING * sizes)):
            return self._sharp(knot[None], 1 + sizes, block)
        # A root is only as exact as the score from which it is found, so those keep to the knots' own size.
        gap = np.where(sizes, sizes, np.median(sizes[sizes > 0]) if sizes.any() else 1)
        knots = _distinct(roots, gap)
        # Each round finds the kinks whose arguments are linear between the knots that are known.
        for _ in range(self.nested):
            edges = np.pad(knots, [(1, 1), (0, 0)], constant_values=(-np.inf, np.inf))
            found = [knots]
            for begin, probe, end in zip(edges, _between(knots, gap), edges[1:], strict=False):
                roots = self._roots(probe, block)
                found.append(np.where((begin < roots) & (roots < end), roots, np.nan))
            knots = _distinct(np.vstack(found), gap)
        return self._sharp(knots, 1 + np.abs(knots[0]) + np.abs(knots[-1]), block)

    def _roots(self, scores: np.ndarray, block: tuple[Any, ...]) -> np.ndarray:
        """Of each kink's argument, if it went on as it does at `scores`."""
        results = self.arguments(scores, block, **{self.direction: np.ones(len(scores))})
        values, rates = np.reshape(results, (2, -1, len(scores)))
        return np.where(rates != 0, scores - values / rates, np.nan)

    def _at(self, scores: np.ndarray, block: tuple[Any, ...]) -> list[Any]:
        """The block's loss, and each row's first and second derivatives."""
        results = self.loss(scores, block, **{self.direction: np.ones(len(scores))})
        return [self.sign * result for result in results]

    def _rounded(self, knot: np.ndarray, gap: np.ndarray, block: tuple[Any, ...]) -> Knots:
        (_, low, bent), (_, high, bending) = self._at(knot - gap, block), self._at(knot + gap, block)
        if not np.all(low <= high) or bent.any() or bending.any():
            raise NotOfThisKind
        inside = np.nextafter(knot, np.inf)
        _, middle, curvature = self._at(inside, block)
        if not np.all((curvature > 0) | (low == high)):
            raise NotOfThisKind
        begin, end = (inside + np.nan_to_num((side - middle) / curvature) for side in (low, high))
        return Knots(begin[None], end[None], low[None], high[None])

    def _sharp(self, knots: np.ndarray, gap: np.ndarray, block: tuple[Any, ...]) -> Knots:
        probes = _between(knots, gap)
        values, slopes = map(np.array, zip(*(self._at(probe, block)[:2] for probe in probes), strict=True))
        low, high = slopes[:-1].copy(), slopes[1:]
        gains = np.vecdot(low, knots - probes[:-1]) + np.vecdot(high, probes[1:] - knots)
        slack = SAME * (np.abs(low[0]) + np.abs(high[-1])) @ (probes[-1] - probes[0]) / 2
        if not np.all(low <= high) or np.any(np.abs(np.diff(values) - gains) > slack):
            raise NotOfThisKind
        high[1:] -= low[1:]
        low[1:] = 0
        return Knots(knots, knots, low, high)


def _between(knots: np.ndarray, gap: np.ndarray) -> np.ndarray:
    """A score within each piece."""
    return np.vstack([knots[0] - gap, (knots[:-1] + knots[1:]) / 2, knots[-1] + gap])


def _distinct(roots: np.ndarray, gap: np.ndarray) -> np.ndarray:
    """Each row's, ascending. A row that has fewer than others gets more, `gap` apart, where nothing bends."""
    roots = np.sort(roots, axis=0)
    roots[1:][np.diff(roots, axis=0) <= _ROUNDING * (np.abs(roots[1:]) + gap)] = np.nan
    roots = np.sort(roots, axis=0)
    roots = roots[: max(np.count_nonzero(~np.isnan(roots).all(axis=1)), 1)]
    if len(roots) > _MOST_KNOTS:
        raise NotOfThisKind
    missing = np.isnan(roots)
    return np.where(missing, np.nan_to_num(np.fmax.reduce(roots)) + gap * missing.cumsum(axis=0), roots)
