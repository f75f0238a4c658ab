"""Rows whose loss is linear between knots, as in quantile regression, or beside Huber's rounded one.

That is a linear or quadratic program. Of many rows only those near their knots take part in it, as Portnoy
and Koenker have it: the rest are linear for as long as they keep their sides.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from operator import add
from typing import Any

import numpy as np

from derive.codegen.blocks import fold
from numeric.solvers.curvature import inverse_root
from numeric.solvers.linear.coordinates import Coordinates
from numeric.solvers.linear.interior import Hinges, damped
from numeric.solvers.linear.pieces import SAME, NotOfThisKind, Reader, kinks_of
from numeric.solvers.linear.rows import Rows
from numeric.solvers.proximal import kink_slopes, split
from numeric.solvers.result import Verdict
from numeric.solvers.run import Run
from numeric.solvers.smoothing import kinks

_THINNING = 4
# The fit to a quarter of n rows misplaces about √(nd) of them. This many times that are kept near.
_BAND, _WIDENING = 4.5, 1.2
_SAMPLED_NEAR = 300  # rows within the band, in the sample that sets its width


def _beyond(scores: np.ndarray, begin: np.ndarray, end: np.ndarray) -> np.ndarray:
    return scores - np.clip(scores, begin, end)


def _distances(X: Any, beyond: np.ndarray, root: np.ndarray) -> np.ndarray:
    """From the knots, in units of how uncertain each row's score is."""
    whitened = X @ root
    return np.nan_to_num(np.abs(beyond) / np.sqrt(np.einsum("ij,ij->i", whitened, whitened)))


def _select(read: Reader, x: np.ndarray, root: Any, reach: float, X: Any, *block: Any) -> tuple[Any, ...]:
    """The knots within `reach` of their scores, as A, b and κ; and the gradient of all that is linear."""
    begin, end, low, high = read(len(X), block)
    beyond = _beyond(X @ x, begin, end)
    near = (high > low) & (_distances(X, beyond, root) <= reach if reach < np.inf else True)
    rises, linear = (high - low)[near], X.T @ np.where(near | (beyond < 0), low, high).sum(axis=0)
    return (
        [X[near.nonzero()[1]] * rises[:, None]],
        [begin[near] * rises],
        [(end - begin)[near] * rises],
        linear,
    )


def _crossings(
    read: Reader, x: np.ndarray, root: np.ndarray, reach: float, moved: np.ndarray, X: Any, *block: Any
) -> tuple[int]:
    """The rows that were left out, and are no longer on their side."""
    begin, end, low, high = read(len(X), block)
    before, after = _beyond((X @ np.column_stack([x, moved])).T[:, None], begin, end)
    crossed = (high > low) & (np.sign(before) != np.sign(after))
    return (int(np.sum(_distances(X[crossed.nonzero()[1]], before[crossed], root) > reach)),)


def _sampled(read: Reader, x: np.ndarray, X: Any, *block: Any) -> tuple[list[np.ndarray]]:
    """Each row, and the ends of its nearest knot."""
    begin, end, low, high = read(len(X), block)
    nearest = np.where(high > low, np.abs(_beyond(X @ x, begin, end)), np.inf).argmin(axis=0), range(len(X))
    return ([np.column_stack([np.asarray(X), begin[nearest], end[nearest]])],)


def _solve(
    read: Reader, arrays: list[Any], weight: float, penalty: Hinges, x: np.ndarray
) -> tuple[Any, bool]:
    """The minimum if each row counts `weight` times, or None; and whether all the rows went into it.

    They do not where many lie within rounded knots, since Newton's method is then the quicker.
    """

    def within(reach: float, centre: np.ndarray, root: Any) -> Any:
        A, b, kappa, g = fold(partial(_select, read, centre, root, reach), arrays, [add] * 4)
        A, b, kappa = (
            np.vstack([*A, penalty.A / weight]),
            np.hstack([*b, penalty.b]),
            np.hstack([*kappa, penalty.b]),
        )
        return Hinges(penalty.Q / weight, g + penalty.g / weight, A, b, kappa).minimum(centre)

    rows, rough = arrays[0].shape[0], None
    if (share := _BAND * np.sqrt(len(x) / rows)) < 1 / 2:
        rough, exact = _solve(read, [array[::_THINNING] for array in arrays], weight * _THINNING, penalty, x)
        if not exact:
            return rough, False
    if rough is None:
        return within(np.inf, x, None), True
    stride = max(1, int(rows * share) // (_SAMPLED_NEAR + len(x)))
    sample = np.vstack(fold(partial(_sampled, read, rough), [array[::stride] for array in arrays], [add])[0])
    X, (begin, end) = sample[:, :-2], sample[:, -2:].T
    inside = np.mean((begin < X @ rough) & (X @ rough < end))
    if inside > share:
        return rough, False
    root = inverse_root(damped(X.T @ X, SAME))
    while share < 1 / 2 and root is not None:
        reach = float(np.quantile(_distances(X, _beyond(X @ rough, begin, end), root), share + inside))
        moved, crossed = within(reach, rough, root), rows
        if moved is not None:
            (crossed,) = fold(partial(_crossings, read, rough, root, reach, moved), arrays)
        if not crossed:
            return moved, True
        # A few rows on the wrong side leave a better centre. Many mean that the band was too narrow.
        rough, share = (moved, share * _WIDENING) if crossed < len(x) else (rough, share * _WIDENING**4)
    return within(np.inf, rough, None), True


def _penalty(frame: Coordinates) -> Hinges | None:
    """Its quadratic part, and a row for each separable kink."""
    surface, size = frame.penalty, frame.basis.size
    Q, g, A = np.zeros((size, size)), np.zeros(size), np.zeros((0, size))
    if frame.structure.sparse:
        if (slopes := kink_slopes(frame.surface)) is None:
            return None
        g, A = slopes[0], np.diag(slopes[1] - slopes[0])[slopes[1] > slopes[0]]
        parts = split(surface.objective) if surface else None
        surface = surface.sibling(parts[0]) if surface and parts else None
    if surface:
        if not (surface.quadratic and surface.dense):
            return None
        origin = surface.point(np.zeros(size))
        Q, g = surface.hessian(origin), g + origin.gradient
        if np.linalg.eigvalsh(Q)[0] < -SAME * np.abs(Q).max():
            return None
    return Hinges(Q, g, A, np.zeros(len(A)), np.zeros(len(A)))


def through_knots(run: Run, frame: Coordinates) -> Verdict | None:
    """Moves `run` to the minimum, which duality proves. None if it is left to the other methods.

    Rounded knots have a gradient by which to judge, so there the program only gives those methods a start.
    """
    found = frame.structure
    if found.others or found.by_class or run.over or not kinks(found.objective):
        return None
    if not (kinked := kinks_of(found)) or not (penalty := _penalty(frame)):
        return None
    rows, (arguments, nested, curves) = Rows(found, run.surface, run.point.x), kinked
    loss = rows.on_block("value", "gradient", "hvp")
    read = Reader(rows.bound(arguments), loss, rows.direction, nested, curves, rows.sign)
    try:
        x, run.warm = _solve(read, [rows.design, *rows.arrays], 1, penalty, run.point.x)
    except NotOfThisKind:
        return None
    if x is None:
        return None
    sizes = np.abs(x) * frame.basis.typical_sizes() if found.sparse else np.abs(x)
    point = run.surface.point(np.where(penalty.A.any(axis=0) & (sizes < SAME * (sizes.max() or 1)), 0, x))
    if not curves:
        run.advance(replace(point, gradient=np.zeros(x.size)))  # the subgradient that the dual solution gives
        return Verdict("minimum", 0)
    if point.finite and point.value < run.point.value:
        run.advance(point)
    return None
