"""Directions along which a likelihood rises for ever.

A margin is a row's score for its own class less that for another. Classes are separated by a direction with
no negative margin and some positive ones. That is a linear program with a constraint for each margin. Only
the constraints that bind are ever formed: a pass over the rows finds those that a trial direction breaks.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from derive.codegen.blocks import fold
from derive.message import Message
from numeric.findings import Finding
from numeric.solvers.linear.basis import Basis
from numeric.solvers.linear.dependencies import combination, rounded, some
from numeric.solvers.linear.design import Design

# Shares of |row| × |direction|, up to which a negative or a positive margin counts as zero.
_NEGATIVE, _POSITIVE = 1e-12, 1e-10
TIED, IDLE = -1, -2  # in place of a class: a row whose scores must stay level, and one that does not count
_MOST_ROUNDS = 200
_MOST_IN_RULE = 6
_MOST_FOR_SPARSE = 200  # unknowns, above which no search is made for fewer columns


@dataclass(frozen=True)
class Separation:
    """`direction` has working coefficients for each class but the first. Its least positive margin is 1.

    `rows` counts the rows for which it rules out a class, and `ties` the zero margins by class and rival.
    """

    direction: np.ndarray
    rows: int
    ties: np.ndarray

    def finding(self, basis: Basis, names: Sequence[Any] | None) -> Finding:
        """`names` are those of the classes, where the scores are for such."""
        terms, change = basis.design.terms, basis.design.change
        user = change @ self.direction.T
        user[np.abs(user) <= 1e-13 * abs(change) @ np.abs(self.direction.T)] = 0
        columns = tuple(terms.names[j] for j in np.flatnonzero(user.any(axis=1)) if j >= terms.first)
        facts = {"columns": some(columns or terms.names[:1]), "rows": self.rows, "total": basis.data.rows}
        if names is None:
            return Finding("separation", columns, Message("solvers.separation", **facts))
        classes = np.fromiter(names, dtype=object)
        apart = [str(name) for name in classes[~(self.ties + self.ties.T).any(axis=0)]]
        rule: Any = Message("fits.apart", classes=some(apart)) if 0 < len(apart) < len(classes) else ""
        if len(classes) == 2 and 0 < len(columns) <= _MOST_IN_RULE:
            rule = self._rule(basis, user[:, 0], *map(str, classes))
        key = "fits.quasi-separation" if self.ties.any() else "fits.separation"
        message = Message(key, rule=rule, fit=Message(f"{key}-fit"), **facts)
        return Finding("separation", columns, message)

    def _rule(self, basis: Basis, weights: np.ndarray, negative: str, positive: str) -> Message:
        """Such as hours > 3.5, rounded by far less than would change the side of any sampled row."""
        terms = basis.design.terms
        lead = next(weight for weight in weights[terms.first :] if weight)
        sizes = np.abs(Design.plain(terms)(basis.data.sample)).max(axis=0)
        errors = 1e-12 * np.abs(weights / lead) if self.ties.any() else 1e-2 / abs(lead) / sizes
        slopes = np.where(np.arange(len(terms)) < terms.first, 0, weights / lead)
        left, bound = combination(slopes, errors, terms), 0.0 - weights[: terms.first].sum() / lead
        above, below = (f"{left} {sign} {rounded(bound, errors[0])}" for sign in ("><" if lead > 0 else "<>"))
        key = "fits.partial-rule" if self.ties.any() else "fits.rule"
        return Message(key, above=above, below=below, positive=positive, negative=negative)


def find(basis: Basis, codes: Any, theta: np.ndarray, step: np.ndarray | None) -> Separation | None:
    """`theta` is where Newton's method stopped. Its last `step`, if given, says which columns to search."""
    kept, first = basis.kept, basis.design.terms.first
    sizes = basis.typical_sizes()[kept]
    mix = np.eye(basis.design.width)[:, kept] / sizes
    search = Search(replace(basis, mix=mix).matrix, codes, theta.shape)
    direction, free = basis.working(theta.T).T[:, kept] * sizes, np.ones(len(kept), dtype=bool)
    if np.any(codes == TIED) or search.census(direction).open:
        if step is not None:
            moves = np.abs(basis.working(step.T)[kept]).max(axis=1) * sizes
            free = (moves > 1e-3 * moves.max()) | (kept < first)
        direction = search.widest(free)
    if not direction.any():
        return None
    if len(theta) * free.sum() <= _MOST_FOR_SPARSE and basis.data.rows > basis.design.width:
        direction = search.sparsest(direction, free, first)
    census = search.census(direction)
    return Separation(direction @ mix.T / census.least, census.rows, census.ties)


@dataclass(frozen=True)
class Census:
    """Of a direction: the `rows` with a positive margin, the `least` such, and the zero margins."""

    rows: int
    least: float
    ties: np.ndarray  # counts of the margins that are not positive, by class and rival
    pull: np.ndarray  # the gradient of their sum

    @property
    def open(self) -> int:
        return self.ties.sum()


class Search:
    """Keeps the constraints that have been found to matter: each is a row, its class, and a rival class."""

    def __init__(self, X: Any, codes: Any, shape: tuple[int, ...]) -> None:
        self.arrays, self.shape = [X, codes], shape
        self.constraints = np.empty((0, shape[1] + 2))

    def census(self, direction: np.ndarray) -> Census:
        return Census(*fold(partial(_census, direction), self.arrays, [np.add, np.minimum, np.add, np.add]))

    def widest(self, free: np.ndarray) -> np.ndarray:
        """A direction with as many positive margins as any has. The sum of two has those of both."""
        direction = np.zeros(self.shape)
        census = self.census(direction)
        while census.open and (more := self._solve(free, census.pull, None)) is not None:
            if (after := self.census(direction + more)).open >= census.open:
                break
            direction, census = direction + more, after
        return direction

    def sparsest(self, known: np.ndarray, free: np.ndarray, first: int) -> np.ndarray:
        """The same positive margins from few columns: those that weigh most in the least 1-norm."""
        costs = np.broadcast_to(1.0 * (np.arange(self.shape[1]) >= first), self.shape)
        if (best := self._solve(free, costs, known)) is None:
            return known
        ranks = np.argsort(np.argsort(-np.where(costs, np.abs(best), np.inf).max(axis=0), kind="stable"))
        found = {}

        def suffices(count: int) -> bool:
            found[count] = self._solve(free & (ranks < count), costs, known)
            return found[count] is not None

        counts = range(first + 1, first + np.count_nonzero(best[:, first:].any(axis=0)))
        fewest = found.get(first + 1 + bisect_left(counts, True, key=suffices))
        return best if fewest is None else fewest

    def _solve(self, free: np.ndarray, aim: np.ndarray, known: np.ndarray | None) -> np.ndarray | None:
        """The greatest ⟨aim, v⟩ in a box; or the least ⟨aim, |v|⟩ with margins of 1 where `known` has any."""
        count = max(50, 2 * self.shape[0] * int(free.sum()))
        for _ in range(_MOST_ROUNDS):
            if (direction := self._program(free, aim, known)) is None:
                return None
            (broken,) = fold(partial(_broken, direction, known, count), self.arrays, [partial(_worst, count)])
            if not len(broken):
                return direction
            before = len(self.constraints)
            self.constraints = np.unique(np.vstack([self.constraints, broken[:, 1:]]), axis=0)
            if len(self.constraints) == before:  # It was feasible only within the solver's tolerance.
                break
        return None

    def _program(self, free: np.ndarray, aim: np.ndarray, known: np.ndarray | None) -> np.ndarray | None:
        from scipy.optimize import linprog

        (own, rival), rows = self.constraints[:, :2].T.astype(int), self.constraints[:, 2:]
        signs = (np.eye(self.shape[0] + 1)[own] - np.eye(self.shape[0] + 1)[rival])[:, 1:]
        matrix = (signs[:, :, None] * rows[:, None, free]).reshape(len(rows), self.shape[0] * free.sum())
        costs, lengths = aim[:, free].ravel(), _lengths(rows)
        if known is None:
            options = {"primal_feasibility_tolerance": 1e-10}
            costs = -costs / (np.abs(costs).max() or 1)
            result = linprog(costs, -matrix / lengths[:, None], 0 * lengths, bounds=(-1, 1), options=options)
        else:
            positive = np.sum(signs * (rows @ known.T), axis=1) > _POSITIVE * lengths * np.abs(known).max()
            result = linprog(np.tile(costs, 2), np.hstack([-matrix, matrix]), -1.0 * positive)
        if not result.success:
            return None
        direction = np.zeros(self.shape)
        solution = result.x if known is None else np.subtract(*result.x.reshape(2, -1))
        direction[:, free] = solution.reshape(self.shape[0], -1)
        return direction


def _lengths(X: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", X, X)) + 1e-300


def _margins(direction: np.ndarray, X: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, ...]:
    """A column for each class; the size by which their rounding goes; and each row's own class.

    That of a tied row is the one that is furthest behind, so that any difference is a negative margin.
    """
    scores = np.column_stack([np.zeros(len(X)), X @ direction.T]) * (codes != IDLE)[:, None]
    own = np.where(codes < 0, scores.argmin(axis=1), codes)
    margins = np.take_along_axis(scores, own[:, None], axis=1) - scores
    return margins, _lengths(X)[:, None] * np.abs(direction).max(), own


def _census(direction: np.ndarray, X: np.ndarray, codes: np.ndarray) -> tuple[Any, ...]:
    margins, sizes, _ = _margins(direction, X, codes)
    positive, own = margins > _POSITIVE * sizes, codes[:, None] == np.arange(margins.shape[1])
    rivals = ~positive & ~own & (codes >= 0)[:, None]
    signs = (own * rivals.sum(axis=1, keepdims=True) - rivals)[:, 1:] / _lengths(X)[:, None]
    ties = (1.0 * own).T @ (1.0 * rivals)
    return positive.any(axis=1).sum(), margins.min(initial=np.inf, where=positive), ties, signs.T @ X


def _broken(
    direction: np.ndarray, known: np.ndarray | None, count: int, X: np.ndarray, codes: np.ndarray
) -> tuple[np.ndarray]:
    """The worst of the broken constraints, each after its shortfall."""
    margins, sizes, own = _margins(direction, X, codes)
    if known is not None:
        wanted, units, _ = _margins(known, X, codes)
        margins -= (1 - 1e-6) * (wanted > _POSITIVE * units)
    rows, rivals = np.nonzero(margins < -_NEGATIVE * sizes)
    shortfalls = margins[rows, rivals] / _lengths(X)[rows]
    worst = np.argsort(shortfalls, kind="stable")[:count]
    return (np.column_stack([shortfalls[worst], own[rows[worst]], rivals[worst], X[rows[worst]]]),)


def _worst(count: int, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Without repeats, which indicator columns make in plenty."""
    both = np.vstack([a, b])
    return both[np.unique(both[:, 0], return_index=True)[1][:count]]
