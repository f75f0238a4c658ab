"""A point is moved onto the relations by shortest Gauss-Newton steps: in float64, then in full precision."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from derive.check.draws import admits
from derive.check.evaluate import Undefined
from derive.check.floats import Floats
from derive.check.point import Point
from derive.check.relations import Relations
from derive.core import nodes
from derive.core.indices import Labels
from derive.core.nodes import SYMMETRIES, Node, Sym

EXACT = 1e-62  # a residual that counts as none: the checker compares 35 digits, and rounds to 50
_ROUGH = 1e-10  # the residual, as a share of that at the start, at which float64 hands over
_RANK = 1e-7  # singular values below this share of the largest come from redundant equations
_STEP = 1e-5  # of the central differences for the Jacobian
_RANGE = 1e4  # a symbol that has grown or shrunk by more than this has run off or collapsed
_HUGE = 1e100  # a residual past this, or one that is NaN, ends the search
_MARGIN = 0.01  # by which a strict inequality is made to hold
_ITERATIONS, _HALVINGS, _SUBSETS = 30, 8, 5
_ROUGH_ITERATIONS, _ROUGH_SUBSETS = 10, 4  # for a caller that has many guesses to try


def project(
    start: Point,
    relations: Relations,
    unknowns: Sequence[Sym],
    rough: bool = False,
    subsets: int | None = None,
) -> Iterator[Point]:
    """Points near `start` at which the relations hold; if `rough`, only as far as float64 can tell.

    The `unknowns` move first, so that the data stay in general position if they can. Then the scalars join
    them, as an eigenvalue must. Then random subsets of all the symbols move: moving all at once tends to
    end where everything is zero. `subsets` limits how many of these are tried.
    """
    if relations.lacks_rank(start.size):
        return
    conditions = [*relations.equations, *(gap for gap, _ in relations.inequalities)]
    free = relations.reach(*conditions) - set(relations.definitions)
    symbols = [s for s in sorted(free, key=lambda s: s.order) if isinstance(s, Sym) and _is_movable(start, s)]
    own, rng = [s for s in symbols if s in unknowns], random.Random(start.seed)
    groups = [own, [s for s in symbols if s in own or s.scalar]] if own else []
    groups += [rng.sample(symbols, rng.randint(1, len(symbols))) for _ in range(2 * _SUBSETS) if symbols]
    distinct = dict.fromkeys(tuple(s for s in symbols if s in subset) for subset in groups)
    for subset in list(distinct)[: subsets or (_ROUGH_SUBSETS if rough else _SUBSETS + 2)]:
        if (point := _System(start, relations, subset).solve(rough)) is not None:
            yield point


def _is_movable(point: Point, symbol: Sym) -> bool:
    fixed = (*nodes.LABELS, "one-hot", *(("probability", "orthonormal") if len(symbol.shape) > 2 else ()))
    return not isinstance(symbol, Labels) and point.assumption(symbol) not in fixed


def _implied(symbol: Sym, assumption: str | None) -> list[Node]:
    """The equations that keep a symbol that moves within its assumption."""
    if assumption == "orthonormal":
        return [symbol.T * symbol - nodes.eye(symbol.shape[1])]
    if assumption == "probability":
        rows = symbol.T if symbol.shape[1] == 1 else symbol
        return [rows * nodes.ones((rows.shape[1], 1)) - 1]
    return []


class _System:
    """The relations as functions of one vector, which holds the entries of the symbols that move."""

    def __init__(self, start: Point, relations: Relations, moved: Sequence[Sym]) -> None:
        self.start, self.moved = start, moved
        implied = [equation for s in moved for equation in _implied(s, start.assumption(s))]
        self.equations = [*relations.equations, *implied]
        self.bounds = [(gap, sign == ">") for gap, sign in relations.inequalities if sign != "!="]
        # Which coordinate each entry is. Mirrored entries of a symmetric matrix are one.
        self.cells: dict[Sym, np.ndarray] = {}
        coordinates: list[float] = []
        for symbol in moved:
            values = np.asarray(start.array(symbol), dtype=float)
            cells = np.arange(values.size).reshape(values.shape)
            if start.assumption(symbol) in SYMMETRIES:
                cells = np.minimum(cells, cells.swapaxes(-1, -2))
            kept, places = np.unique(cells, return_inverse=True)
            self.cells[symbol] = len(coordinates) + places.reshape(values.shape)
            coordinates += list(values.flat[kept])
        self.origin = np.array(coordinates)

    def _floats(self, batch: np.ndarray) -> Floats:
        return Floats(self.start, {s: batch[:, cells] for s, cells in self.cells.items()})

    def _residuals(self, batch: np.ndarray) -> tuple[np.ndarray, int]:
        """The equations, and how many they are; then the inequalities, which are negative where they fail."""
        floats = self._floats(batch)
        equations = [floats(equation) for equation in self.equations]
        bounds = [floats(gap) - _MARGIN * strict for gap, strict in self.bounds]
        return np.hstack([*equations, *bounds]), sum(block.shape[1] for block in equations)

    def _violations(self, batch: np.ndarray) -> np.ndarray:
        rows, count = self._residuals(batch)
        with np.errstate(all="ignore"):
            return np.linalg.norm(np.hstack([rows[:, :count], np.minimum(rows[:, count:], 0)]), axis=1)

    def _linearised(self, x: np.ndarray, slack: float) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """The rows that bind, their residuals, and the pseudo-inverse of their Jacobian."""
        steps = _STEP * np.maximum(np.abs(x), 0.01)
        rows, count = self._residuals(np.vstack([x, x + np.diag(steps), x - np.diag(steps)]))
        if not (np.abs(rows) < _HUGE).all():
            return None
        binding = (np.arange(rows.shape[1]) < count) | (rows[0] < slack)
        ahead, behind = np.split(rows[1:, binding], 2)
        return binding, rows[0, binding], np.linalg.pinv((ahead - behind).T / (2 * steps), _RANK)

    def _is_sound(self, x: np.ndarray) -> bool:
        """Is each symbol of a moderate size, and within an assumption that is an inequality?"""
        for symbol, cells in self.cells.items():
            before, assumption = np.abs(self.origin[cells]).max(), self.start.assumption(symbol)
            if not min(before, 1) / _RANGE < np.abs(x[cells]).max() < max(before, 1) * _RANGE:
                return False
            if assumption in ("positive", "probability"):
                if x[cells].min() < _RANK * min(before, 1):
                    return False
            elif assumption != "orthonormal" and not admits(x[cells], assumption):
                return False
        return True

    def solve(self, rough: bool) -> Point | None:
        x = self.origin
        first = violation = self._violations(x[None])[0]
        for _ in range(_ROUGH_ITERATIONS if rough else _ITERATIONS):
            if violation <= _ROUGH * max(first, 1):
                return self._at(x) if rough else self._polished(x)
            if (linear := self._linearised(x, 0.0)) is None:
                return None
            shares = 0.5 ** np.arange(_HALVINGS)
            steps = x - np.outer(shares, linear[2] @ linear[1])
            for share, ahead, left in zip(shares, steps, self._violations(steps), strict=True):
                if left < (1 - share / 10) * violation and self._is_sound(ahead):
                    x, violation = ahead, left
                    break
            else:
                return None
        return None

    def _at(self, x: np.ndarray) -> Point:
        return replace(
            self.start, solved={**self.start.solved, **{s: x[cells] for s, cells in self.cells.items()}}
        )

    def _polished(self, x: np.ndarray) -> Point | None:
        """With the Jacobian held fixed, each step gains about ten digits. One that does not is at no root."""
        if (linear := self._linearised(x, _RANK)) is None:
            return None
        binding, _, inverse = linear
        mp, last = self.start.evaluate.mp, np.inf
        exact = np.array([mp.mpf(value) for value in x])
        while True:
            point = self._at(exact)
            try:
                blocks = [point.evaluate(equation).ravel() for equation in self.equations]
                blocks += [point.evaluate(gap).ravel() - _MARGIN * strict for gap, strict in self.bounds]
            except Undefined:
                return None
            residual = np.concatenate(blocks)[binding].astype(float)
            if (size := np.abs(residual).max(initial=0)) < EXACT:
                return point if self._is_sound(exact.astype(float)) else None
            if size > last * 1e-4:
                return None
            exact, last = exact - inverse @ residual, size
