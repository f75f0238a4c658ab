"""Rows whose loss is linear on both sides of one knot, as in quantile regression and the hinge.

That is a linear or quadratic program, solved by Mehrotra's interior-point method. Of many rows only those
near their knots take part, as Portnoy and Koenker have it: the rest are linear while they keep sides.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache, partial
from operator import add
from typing import Any

import numpy as np
from scipy.linalg import lapack

from derive.calculus.direct import slope
from derive.codegen import blocks, support
from derive.codegen.program import Program
from derive.core import nodes
from numeric.solvers.curvature import EPS, inverse_root
from numeric.solvers.formulas import formulas
from numeric.solvers.linear.coordinates import Coordinates
from numeric.solvers.linear.rows import OnRows, Rows, row_loss
from numeric.solvers.linear.structure import Structure
from numeric.solvers.proximal import kink_slopes, split
from numeric.solvers.result import Verdict
from numeric.solvers.run import Run
from numeric.solvers.smoothing import argument, kinks

_THINNING = 4
# The fit to a quarter of n rows misplaces about √(nd) of them. This many times that are kept near.
_BAND, _WIDENING = 4.5, 1.2
_SAMPLED_NEAR = 300  # rows within the band, in the sample that sets its width
_MOST_STEPS = 100
_TO_BOUNDARY = 0.9995  # the share of the way that a step may go
_GAP, _ACCEPTED_GAP = 1e-14, 1e-9  # of a typical row's loss: aimed at, and enough if rounding ends the steps
_SAME = 1e-9  # the relative difference within which two knots, or two sides of one, meet


class _NotOfThisKind(Exception):
    """On the data, the loss has several knots, a jump or a peak."""


@lru_cache(maxsize=32)
def _knots(found: Structure) -> tuple[Program, str] | None:
    """Each kink's argument and its slope in the score, if the loss is linear between the kinks."""
    loss = row_loss(found).objective
    arguments = [u for u in map(argument, kinks(loss)) if u is not None]
    if not arguments or not nodes.is_zero(formulas(loss).formulas("hvp")[0]):
        return None
    slopes = [slope(loss.problem, u) for u in arguments]
    if any(s is None or found.scores in s.symbols for s in slopes):
        return None
    return Program([*arguments, *filter(None, slopes)]), formulas(loss).directions[found.scores.name].name


@dataclass(frozen=True)
class _Pieces:
    """Called with a block of rows, gives each one's knot and its slopes below and above."""

    arguments: OnRows
    direction: str
    loss: OnRows
    sign: int

    def __call__(self, count: int, block: tuple[Any, ...]) -> tuple[np.ndarray, ...]:
        results = self.arguments(np.zeros(count), block, **{self.direction: np.ones(count)})
        at_zero, rates = np.reshape(results, (2, -1, count))
        each = np.where(rates != 0, -at_zero / rates, np.nan)
        knot = np.nan_to_num(np.fmax.reduce(each))
        gap = 1 + np.abs(knot)
        (below, low), (above, high) = (self.loss(knot + side * gap, block) for side in (-1, 1))
        jump = abs(above - below - (low + high) @ gap) > _SAME * (np.abs(low) + np.abs(high)) @ gap
        if jump or np.any(knot - each > _SAME * np.abs(knot)) or np.any(self.sign * (high - low) < 0):
            raise _NotOfThisKind
        return knot, self.sign * low, self.sign * high


@dataclass(frozen=True)
class _Program:
    """The least of ½x'Qx + g'x + Σ max(Ax - b, 0)."""

    Q: np.ndarray
    g: np.ndarray
    A: np.ndarray
    b: np.ndarray

    def solve(self, x: np.ndarray) -> np.ndarray | None:
        """Ax - b = p - q, and each row's slope a = 1 - s lies between 0 and 1. At the optimum ps = qa = 0."""
        Q, g, A, b = self.Q, self.g, self.A, self.b
        if not len(b):
            return None
        residuals = A @ x - b
        p, q = (np.maximum(side * residuals, 0) + (np.abs(residuals).mean() or 1) for side in (1, -1))
        a, s, imbalance = np.full(len(b), 0.5), np.full(len(b), 0.5), 1.0
        floor, best = EPS * (np.median(np.abs(b)) or np.abs(b).mean() or 1), None
        for _ in range(_MOST_STEPS):
            gap, typical = (p @ s + q @ a) / (2 * len(b)), np.median(p + q)
            # A step of length t leaves the share 1 - t of the gradient's imbalance.
            if gap <= _ACCEPTED_GAP * typical + floor and imbalance <= _ACCEPTED_GAP:
                best = x
                if gap <= _GAP * typical + floor / len(b):
                    break
            weights = 1 / (p / s + q / a)
            (normal,) = blocks.fold(_weighted_gram, [A, weights])
            (factor, failed), gradient = lapack.dpotrf(_damped(normal + Q, 64 * EPS)), Q @ x + g + a @ A
            if failed or not np.isfinite(factor).all():
                break
            target_p = target_q = np.zeros(len(b))
            for predicting in (True, False):
                pull = A @ x - b - target_p / s + target_q / a
                dx = -lapack.dpotrs(factor, gradient + (weights * pull) @ A)[0]
                da = weights * (A @ dx + pull)
                dp, dq = (target_p + p * da) / s - p, (target_q - q * da) / a - q
                primal, dual = _longest((p, dp), (q, dq)), _longest((a, da), (s, -da))
                primal, dual = (min(primal, dual),) * 2 if Q.any() else (primal, dual)
                if predicting:
                    ahead = (p + primal * dp) @ (s - dual * da) + (q + primal * dq) @ (a + dual * da)
                    centre = gap * (ahead / (2 * len(b)) / gap) ** 3
                    target_p, target_q = centre + dp * da, centre - dq * da
            x, p, q = x + primal * dx, p + primal * dp, q + primal * dq
            a, s, imbalance = a + dual * da, s - dual * da, imbalance * (1 - dual)
        return best


def _weighted_gram(A: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray]:
    return (support.weighted_gram(A, weights),)


def _damped(matrix: np.ndarray, share: float) -> np.ndarray:
    """Definite, even where no row holds a coordinate."""
    diagonal = matrix.diagonal()
    return matrix + np.diag(np.where(diagonal > 0, share * diagonal, EPS))


def _longest(*moves: tuple[np.ndarray, np.ndarray]) -> float:
    """The step, up to 1, that keeps each of these positive."""
    return _TO_BOUNDARY / max(_TO_BOUNDARY, *(np.max(-change / value) for value, change in moves))


def _distances(X: np.ndarray, residuals: np.ndarray, root: np.ndarray) -> np.ndarray:
    """From the knots, in units of how uncertain each row's score is."""
    whitened = X @ root
    return np.nan_to_num(np.abs(residuals) / np.sqrt(np.einsum("ij,ij->i", whitened, whitened)))


def _select(
    pieces: _Pieces, x: np.ndarray, root: np.ndarray, reach: float, X: Any, *block: Any
) -> tuple[Any, ...]:
    """The rows within `reach` of their knots, as A and b; and the gradient of all that is linear."""
    knot, low, high = pieces(len(X), block)
    residuals = X @ x - knot
    near = (high > low) & (_distances(X, residuals, root) <= reach if reach < np.inf else True)
    rises = (high - low)[near]
    return [X[near] * rises[:, None]], [knot[near] * rises], X.T @ np.where(near | (residuals < 0), low, high)


def _crossings(
    pieces: _Pieces, x: np.ndarray, root: np.ndarray, reach: float, moved: np.ndarray, X: Any, *block: Any
) -> tuple[int]:
    knot, low, high = pieces(len(X), block)
    before, after = (X @ np.column_stack([x, moved])).T - knot
    crossed = (high > low) & (before * after < 0)
    return (int(np.sum(_distances(X[crossed], before[crossed], root) > reach)),)


def _sampled(pieces: _Pieces, X: Any, *block: Any) -> tuple[np.ndarray]:
    return (np.column_stack([np.asarray(X), pieces(len(X), block)[0]]),)


def _solve(pieces: _Pieces, arrays: list[Any], weight: float, penalty: _Program, x: np.ndarray) -> Any:
    """Each row counts `weight` times. None if the program has no solution, or none was reached."""

    def within(reach: float, centre: np.ndarray, root: Any) -> Any:
        parts, knots, g = blocks.fold(partial(_select, pieces, centre, root, reach), arrays, [add] * 3)
        parts, knots = np.vstack([*parts, penalty.A / weight]), np.concatenate([*knots, penalty.b])
        return _Program(penalty.Q / weight, g + penalty.g / weight, parts, knots).solve(centre)

    rows = arrays[0].shape[0]
    share = _BAND * np.sqrt(len(x) / rows)
    thinned = [array[::_THINNING] for array in arrays]
    if share >= 1 / 2 or (rough := _solve(pieces, thinned, weight * _THINNING, penalty, x)) is None:
        return within(np.inf, x, None)
    stride = max(1, int(rows * share) // (_SAMPLED_NEAR + len(x)))
    (sample,) = blocks.fold(partial(_sampled, pieces), [array[::stride] for array in arrays], [_stacked])
    X, knots = sample[:, :-1], sample[:, -1]
    root = inverse_root(_damped(X.T @ X, _SAME))
    while share < 1 / 2 and root is not None:
        reach = float(np.quantile(_distances(X, X @ rough - knots, root), share))
        moved, crossed = within(reach, rough, root), rows
        if moved is not None:
            (crossed,) = blocks.fold(partial(_crossings, pieces, rough, root, reach, moved), arrays)
        if not crossed:
            return moved
        # A few rows on the wrong side leave a better centre. Many mean that the band was too narrow.
        rough, share = (moved, share * _WIDENING) if crossed < len(x) else (rough, share * _WIDENING**4)
    return within(np.inf, rough, None)


def _stacked(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.vstack([a, b])


def _penalty(frame: Coordinates) -> _Program | None:
    """Its quadratic part, and a row for each separable kink."""
    surface, size = frame.penalty, frame.basis.size
    Q, g, A = np.zeros((size, size)), np.zeros(size), np.zeros((0, size))
    if frame.structure.sparse:
        if (slopes := kink_slopes(frame.surface)) is None:
            return None
        g, A = slopes[0], np.diag(slopes[1] - slopes[0])[slopes[1] > slopes[0]]
        parts = surface and split(surface.objective)
        only_kinks = len(frame.structure.penalties) == 1
        if not (parts or only_kinks):
            return None
        surface = surface.sibling(parts[0]) if surface and parts else None
    if surface:
        if not (surface.quadratic and surface.dense):
            return None
        origin = surface.point(np.zeros(size))
        Q, g = surface.hessian(origin), g + origin.gradient
        if np.linalg.eigvalsh(Q)[0] < -_SAME * np.abs(Q).max():
            return None
    return _Program(Q, g, A, np.zeros(len(A)))


def through_knots(run: Run, frame: Coordinates) -> Verdict | None:
    """Moves `run` to the minimum, which duality proves. None if the objective is not of this kind."""
    found = frame.structure
    if found.others or found.by_class or run.over or not kinks(found.objective):
        return None
    if not (knots := _knots(found)) or not (penalty := _penalty(frame)):
        return None
    rows = Rows(found, run.surface, run.point.x)
    pieces = _Pieces(rows.bound(knots[0]), knots[1], rows.on_block("value", "gradient"), rows.sign)
    try:
        x = _solve(pieces, [rows.design, *rows.arrays], 1, penalty, run.point.x)
    except _NotOfThisKind:
        return None
    if x is None:
        return None
    sizes = np.abs(x) * frame.basis.typical_sizes() if found.sparse else np.abs(x)
    point = run.surface.point(np.where(penalty.A.any(axis=0) & (sizes < _SAME * (sizes.max() or 1)), 0, x))
    run.advance(replace(point, gradient=np.zeros(x.size)))  # the subgradient that the dual solution gives
    return Verdict("minimum", 0)
