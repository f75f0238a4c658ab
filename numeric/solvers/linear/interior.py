"""A quadratic plus hinges, which may be rounded as in Huber's loss, by Mehrotra's interior-point method."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from derive.codegen import blocks, support
from numeric.solvers.curvature import EPS

_MOST_STEPS = 100
_TO_BOUNDARY = 0.9995  # the share of the way that a step may go
_GAP, _ACCEPTED_GAP = 1e-14, 1e-9  # of a typical row's loss: aimed at, and enough if rounding ends the steps


@dataclass(frozen=True)
class Hinges:
    """½x'Qx + g'x + Σ hᵢ, where h is the greatest of a(Ax - b) - κa²/2 for a slope a between 0 and 1.

    With κ = 0 that is max(Ax - b, 0).
    """

    Q: np.ndarray
    g: np.ndarray
    A: np.ndarray
    b: np.ndarray
    kappa: np.ndarray

    def minimum(self, x: np.ndarray) -> np.ndarray | None:
        """With s = 1 - a and Ax - b - κa = p - q, it is where the gradient, ps and qa all vanish."""
        Q, g, A, b, kappa, count = self.Q, self.g, self.A, self.b, self.kappa, len(self.b)
        if not count:
            return None
        a, s = np.full(count, 0.5), np.full(count, 0.5)
        residuals = A @ x - b - kappa * a
        p, q = (np.maximum(side * residuals, 0) + (np.abs(residuals).mean() or 1) for side in (1, -1))
        floor, best = EPS * (np.median(np.abs(b)) or np.abs(b).mean() or 1), None
        imbalance = 1.0  # A step of length t leaves the share 1 - t of the gradient.
        for _ in range(_MOST_STEPS):
            gap, typical = (p @ s + q @ a) / (2 * count), np.median(p + q + kappa)
            if gap <= _ACCEPTED_GAP * typical + floor and imbalance <= _ACCEPTED_GAP:
                best = x
                if gap <= _GAP * typical + floor / count:
                    break
            weights = 1 / (p / s + q / a + kappa)
            (normal,) = blocks.fold(_weighted_gram, [A, weights])
            factor, failed = lapack.dpotrf(damped(normal + Q, 64 * EPS))
            if failed or not np.isfinite(factor).all():
                break
            gradient, residuals = Q @ x + g + a @ A, A @ x - b - kappa * a
            target_p = target_q = np.zeros(count)
            for predicting in (True, False):
                pull = residuals - target_p / s + target_q / a
                dx = -lapack.dpotrs(factor, gradient + (weights * pull) @ A)[0]
                da = weights * (A @ dx + pull)
                dp, dq = (target_p + p * da) / s - p, (target_q - q * da) / a - q
                primal, dual = _longest((p, dp), (q, dq)), _longest((a, da), (s, -da))
                if Q.any() or kappa.any():  # Only in a linear program are the two steps independent.
                    primal = dual = min(primal, dual)
                if predicting:
                    ahead = (p + primal * dp) @ (s - dual * da) + (q + primal * dq) @ (a + dual * da)
                    centre = gap * (ahead / (2 * count) / gap) ** 3
                    target_p, target_q = centre + dp * da, centre - dq * da
            x, p, q = x + primal * dx, p + primal * dp, q + primal * dq
            a, s, imbalance = a + dual * da, s - dual * da, imbalance * (1 - dual)
        return best


def _weighted_gram(A: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray]:
    return (support.weighted_gram(A, weights),)


def damped(matrix: np.ndarray, share: float) -> np.ndarray:
    """Definite, even where no row holds a coordinate."""
    diagonal = matrix.diagonal()
    return matrix + np.diag(np.where(diagonal > 0, share * diagonal, EPS))


def _longest(*moves: tuple[np.ndarray, np.ndarray]) -> float:
    """The step, up to 1, that keeps each of these positive."""
    return _TO_BOUNDARY / max(_TO_BOUNDARY, *(np.max(-change / value) for value, change in moves))
