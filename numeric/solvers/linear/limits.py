"""Fits with no finite optimum: which rows let their scores run off, and the limit of the other weights."""

from __future__ import annotations

from copy import copy
from functools import partial
from typing import Any

import numpy as np

from derive.codegen.blocks import fold
from derive.message import Message
from numeric.findings import Finding
from numeric.solvers.curvature import WEAK, curvature
from numeric.solvers.linear import separation
from numeric.solvers.linear.coordinates import Coordinates
from numeric.solvers.linear.dependencies import some
from numeric.solvers.linear.features import ends
from numeric.solvers.linear.rows import OnRows, Rows
from numeric.solvers.linear.separation import IDLE, TIED, Separation
from numeric.solvers.newton import newton, polish
from numeric.solvers.run import Run
from numeric.solvers.settings import Settings
from numeric.solvers.smoothing import kinks
from numeric.solvers.verdict import error, is_firm

PATIENCE = 14  # Newton's steps before separation is looked for
_SCORES = np.array([1, 4, 30, 700, 1e10])  # at which the sign of a row's slope is taken, on both sides of 0
_CERTAIN = 50  # the least margin given to a separated row, whose probability is then 1 in float64
_MOST_RANGE = 1e13  # of a column's farthest value over its typical one
_TO_THE_LIMIT = Settings(tol=1e-10, max_iter=200)


def may_separate(frame: Coordinates) -> bool:
    """A penalty keeps the weights finite, and at a kink a loss can reach its least value."""
    found = frame.structure
    contrasted = frame.contrasts is None or len(frame.contrasts) < frame.contrasts.shape[1]
    return contrasted and not found.penalties and not kinks(found.objective)


def find(frame: Coordinates, run: Run, early: bool) -> Separation | None:
    """Unless the run has reached a firm minimum. An `early` search keeps to the weights that are moving."""
    if not may_separate(frame) or (error(run) <= run.settings.tolerance and is_firm(run)):
        return None
    rows = Rows(frame.structure, run.surface, run.point.x)
    count = 0 if frame.contrasts is None else frame.contrasts.shape[1]
    function = partial(_classes_on_block, rows.on_block("gradient"), rows.sign, count)
    (codes,) = fold(function, rows.arrays or [rows.design], [np.append])
    if codes.max() < 0:
        return None
    step = curvature(run.surface, run.point).step(run.point)
    theta, hint = (np.atleast_2d(frame.theta(x).T) for x in (run.point.x, step))
    return separation.find(frame.basis, codes, theta, hint if early and hint.any() else None)


def _classes_on_block(gradient: OnRows, sign: int, classes: int, *block: Any) -> tuple[np.ndarray]:
    """Each row's class: the one whose score can rise for ever while the loss falls and levels off.

    A single score is that of the second of two classes. A row whose loss does nothing of the kind is TIED.
    """
    count = len(block[0])

    def slopes(scores: np.ndarray) -> np.ndarray:
        return sign * gradient(scores, block[: len(gradient.by_row)])[0]

    at_zero = slopes(np.zeros((count, classes) if classes else count))
    codes = at_zero.argmin(axis=1) if classes else 1 * (at_zero < 0)
    ahead = np.eye(classes)[codes] if classes else 2.0 * codes - 1
    along = np.array(
        [(slopes(t * ahead) * ahead).reshape(count, -1).sum(axis=1) for t in (0, *-_SCORES, *_SCORES)]
    )
    # A comparison with NaN is false, so a slope that overflows is passed over.
    convex = ~np.any(along[1 : len(_SCORES) + 1] > along[0] * (1 - WEAK), axis=0)
    levels_off = ~np.any(along > 0, axis=0) & ~(along[-1] < 0)
    falls = convex & levels_off & ((along[0] < 0) | ~along.any(axis=0))
    return (np.where(falls, np.where(along.any(axis=0), codes, IDLE), TIED).astype(np.int16),)


def approach(frame: Coordinates, run: Run, found: Separation) -> bool:
    """Go far out along the separating direction. Did the other weights reach their finite limits?"""
    direction = frame.basis.from_working(found.direction.T).ravel()
    surface, x = copy(run.surface), run.point.x.copy()
    surface.fixed_scale = curvature(surface, surface.point(frame.with_theta(x, 0 * direction))).scale
    limit = Run(surface, _TO_THE_LIMIT, surface.point(frame.with_theta(x, _CERTAIN * direction)))
    if not limit.start.finite:
        return False
    newton(limit, escape=False)
    settled = error(limit) <= run.settings.tolerance
    polish(limit)
    curvature(surface, limit.point)
    run.advance(limit.point)
    return settled


def swamped(frame: Coordinates, run: Run, converged: bool) -> Finding | None:
    """Terms in which only far outliers count: their rounding outweighs the other rows."""
    if run.iterations <= PATIENCE or frame.structure.sparse or (converged and is_firm(run)):
        return None
    basis = frame.basis
    typical, weights = basis.typical_sizes(), basis.working(frame.theta(run.point.x))
    by_class = np.sort(np.insert(weights.reshape(len(typical), -1), 0, 0, axis=1), axis=1)
    pinned = (np.diff(by_class, axis=1).min(axis=1) * typical < 2 * _CERTAIN / _MOST_RANGE) | (not converged)
    if not pinned.any():
        return None
    low, high = fold(ends, [basis.design.of(basis.data.X)], [np.minimum, np.maximum])
    far = np.maximum(-low, high) > _MOST_RANGE * typical
    columns = tuple(basis.design.terms.names[j] for j in np.flatnonzero(far & pinned))
    message = Message("fits.swamped", columns=some(columns), ratio=_MOST_RANGE)
    return Finding("not-converged", columns, message) if columns else None
