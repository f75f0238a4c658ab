"""Steps by gradients alone, from a Hessian that is old or comes from some of the rows."""

from __future__ import annotations

import numpy as np

from numeric.solvers.curvature import Curvature
from numeric.solvers.surface import Surface

# A new Hessian costs a gradient, and one more for every so many coordinates. Its step gains two digits.
_COORDINATES_PER_GRADIENT, _NEWTON_CONTRACTION = 25, 0.01
_SLOWEST = 0.8  # the contraction that is never worth going on with
_PACE = 3  # steps over which the contraction is taken, since one may grow while the curvature is learnt


def bfgs(
    surface: Surface, x: np.ndarray, gradient: np.ndarray, model: Curvature, tolerance: float
) -> np.ndarray:
    """From x, for as long as the steps shrink fast enough to be cheaper than a new Hessian."""
    assert model.root is not None
    root = model.root / model.scale[:, None]
    worthwhile = min(_SLOWEST, _NEWTON_CONTRACTION ** (1 / (1 + x.size / _COORDINATES_PER_GRADIENT)))
    gradients = [gradient @ root]
    moves: list[np.ndarray] = []
    while True:
        moves.append(_two_loops(moves, gradients))
        step, lengths = root @ moves[-1], np.linalg.norm(moves[-1 - _PACE :], axis=1)
        length = lengths[-1]
        if not length > 0 or (len(lengths) > _PACE and length > worthwhile**_PACE * lengths[0]):
            return x
        # If the steps go on shrinking at this rate, all the later ones add up to length²/(last - length).
        if len(lengths) > 1 and length**2 < (lengths[-2] - length) * tolerance * np.linalg.norm(
            x * model.scale
        ):
            return x + step
        gradients.append(surface.gradient(x + step) @ root)
        if not np.linalg.norm(gradients[-1]) <= np.linalg.norm(gradients[0]):
            return x
        x = x + step


def _two_loops(moves: list[np.ndarray], gradients: list[np.ndarray]) -> np.ndarray:
    """The next move, by Nocedal's recursion, in coordinates where the old Hessian is the identity."""
    changes = ((s, after - before) for s, before, after in zip(moves, gradients, gradients[1:], strict=False))
    pairs = [(s, change) for s, change in changes if s @ change > 0]
    move, shares = -gradients[-1], []
    for s, change in reversed(pairs):
        shares.append(s @ move / (s @ change))
        move -= shares[-1] * change
    for s, change in pairs[-1:]:
        move *= (s @ change) / (change @ change)
    for s, change in pairs:
        move += (shares.pop() - change @ move / (s @ change)) * s
    return move
