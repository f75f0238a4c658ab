"""A curve has poor local fits, so where no start is given, several are tried for a few steps each."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from numeric.solvers.optimizers import trust_region
from numeric.solvers.run import Run
from numeric.solvers.surface import Point

_STARTS, _STEPS, _MOST_VARIABLES = 24, 25, 12


def best_start(run: Run) -> Point:
    """The start from which a short run gets lowest. The run's own stays unless one is clearly better."""
    surface, settings = run.surface, replace(run.settings, max_iter=_STEPS)
    if surface.large or len(surface.layout.shapes) > _MOST_VARIABLES or any(surface.layout.shapes):
        return run.start
    rng, size = np.random.default_rng(settings.seed), surface.layout.size
    # A curve's parameters are more often positive than not, and of any size.
    guesses = np.where(rng.random((_STARTS, size)) < 0.2, -1, 1) * 10 ** rng.normal(size=(_STARTS, size))
    best, lowest = run.start, np.inf
    for start in (run.start, *map(surface.point, [np.ones(size), *guesses])):
        if start.finite:
            trust_region(trial := Run(surface, settings, start))
            if trial.point.value + 1e-6 * abs(trial.point.value) < lowest:
                best, lowest = start, trial.point.value
    return best
