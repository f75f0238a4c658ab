"""Witnesses against convexity and concavity: chords whose midpoint is on the wrong side of the graph."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from derive.check.comparison import plain
from derive.check.draws import Style
from derive.check.evaluate import Undefined
from derive.check.point import Point
from derive.check.points import Sampler
from derive.core.nodes import Node, Sym
from derive.message import Code

_DATA_SETS = 8
_CHORDS = 24
_SCALES = (1.0, 0.25, 4.0)


@dataclass(frozen=True)
class Chord:
    """With the other symbols at `data`, the midpoint's value exceeds the mean of the ends' by `excess`."""

    data: dict[str, Any]
    start: dict[str, Any]
    end: dict[str, Any]
    excess: float

    @property
    def setting(self) -> Code:
        return spelled(self.data)


def spelled(values: dict[str, Any]) -> Code:
    return Code(
        ", ".join(f"{name} = {value}" for name, value in values.items())
        .replace(".0,", ",")
        .replace(".0]", "]")
    )


def chords(expression: Node, variables: tuple[Sym, ...], data_sets: int = _DATA_SETS) -> tuple[Chord, ...]:
    """A chord below the graph and one above it, for the same data; or nothing."""
    for point in Sampler([expression], whole=True).points(data_sets):
        found: dict[bool, Chord] = {}
        for k in range(_CHORDS):
            if chord := _chord(expression, variables, point, k):
                found.setdefault(chord.excess > 0, chord)
            if len(found) == 2:
                return found[True], found[False]
    return ()


def _chord(expression: Node, variables: tuple[Sym, ...], point: Point, k: int) -> Chord | None:
    evaluate = point.evaluate
    ends = []
    for seed in (2 * k, 2 * k + 1):
        styles = {v: point.styles.get(v, Style()) for v in variables}
        scaled = {
            v: replace(style, scale=style.scale * _SCALES[k % len(_SCALES)]) for v, style in styles.items()
        }
        drawn = replace(point, seed=point.seed + 7919 * (seed + 1), styles=scaled)
        ends.append({v: drawn.evaluate(v) for v in variables})
    if k % 2:  # a short chord sees curvature that a long one averages away
        ends[1] = {v: (3 * ends[0][v] + ends[1][v]) / 4 for v in variables}
    middle = {v: (ends[0][v] + ends[1][v]) / 2 for v in variables}
    try:
        first, second, between = (evaluate.at(place)(expression)[0, 0] for place in (*ends, middle))
    except Undefined:
        return None
    excess = between - (first + second) / 2
    if abs(excess) <= 1e-6 * (abs(first) + abs(second)) + 1e-12 or not np.isfinite(float(excess)):
        return None
    data = {
        s.name: plain(evaluate(s))
        for s in sorted(expression.symbols, key=lambda s: s.name)
        if s not in variables
    }
    start, end = ({v.name: plain(place[v]) for v in variables} for place in ends)
    return Chord(data, start, end, float(excess))
