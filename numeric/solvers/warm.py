"""A start from the fit to some of the rows, which saves the passes over all of them far from the answer."""

from __future__ import annotations

import numpy as np

from numeric.solvers.bfgs import bfgs
from numeric.solvers.curvature import curvature
from numeric.solvers.newton import NEGLIGIBLE, newton
from numeric.solvers.proximal import proximal_newton, split
from numeric.solvers.run import Run
from numeric.solvers.settings import Settings

_ROUGH = Settings(tol=1e-2, max_iter=40)


def warm_start(run: Run) -> None:
    """One iteration, if the objective is a sum over enough rows. It is dropped unless it lowers the value."""
    surface, thinned = run.surface, run.surface.thinned
    wanted, run.warm = not (run.warm or run.over), True
    sparse, start = split(surface.objective), run.point
    if thinned is None or not wanted or (sparse and surface.sibling(sparse[0]).quadratic):
        return
    rough = Run(thinned, _ROUGH, run.opening if start is run.start else thinned.point(start.x))
    if not rough.start.finite:
        return
    warm_start(rough)
    (proximal_newton if sparse else newton)(rough)
    x, model = rough.point.x, None if sparse else curvature(thinned, rough.point)
    if model and model.root is not None:
        starts = (x, surface.gradient(x)), (start.x, start.gradient)
        nearer = min(starts, key=lambda each: np.linalg.norm(each[1] / model.scale @ model.root))
        x = bfgs(surface, *nearer, model, max(run.settings.tolerance, NEGLIGIBLE / 2))
    point = surface.point(x, second_order=not sparse)
    if point.finite and point.value < start.value:
        run.advance(point)
