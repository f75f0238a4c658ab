"""A start from the fit to some of the rows, which saves the passes over all of them far from the answer."""

from __future__ import annotations

import numpy as np

from numeric.solvers.bfgs import bfgs
from numeric.solvers.curvature import curvature
from numeric.solvers.newton import newton
from numeric.solvers.proximal import proximal_newton, split
from numeric.solvers.run import Run
from numeric.solvers.settings import Settings

_ROUGH = Settings(tol=1e-2, max_iter=40)


def warm_start(run: Run) -> None:
    """One iteration, if the objective is a sum over enough rows. It is dropped unless it lowers the value."""
    surface, thinned = run.surface, run.surface.thinned
    if thinned is None or run.iterations or run.over or not run.opening.finite:
        return
    rough, sparse = Run(thinned, _ROUGH, run.opening), split(surface.objective)
    warm_start(rough)
    (proximal_newton if sparse else newton)(rough)
    x, model = rough.point.x, None if sparse else curvature(thinned, rough.point)
    if model and model.root is not None:
        starts = (x, surface.gradient(x)), (run.start.x, run.start.gradient)
        nearer = min(starts, key=lambda start: np.linalg.norm(start[1] / model.scale @ model.root))
        x = bfgs(surface, *nearer, model, run.settings.tolerance)
    point = surface.point(x, second_order=not sparse)
    if point.finite and point.value < run.start.value:
        run.advance(point)
