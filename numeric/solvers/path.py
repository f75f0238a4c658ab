"""Minima on a kink or at the edge of the domain, as the limit of the minima of ever sharper stand-ins."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from numeric.solvers.curvature import curvature, rounding
from numeric.solvers.newton import newton
from numeric.solvers.result import Verdict
from numeric.solvers.run import Run
from numeric.solvers.smoothing import Smoothed
from numeric.solvers.surface import Surface
from numeric.solvers.verdict import judge

_LEVELS = 10.0 ** -np.arange(1, 21)
# Near a rounded kink Newton's step is short wherever the minimum is, so a stage must be solved to rounding.
_STAGE = {"tol": 1e-13, "max_iter": 100, "loss_below": None}


def follow(run: Run, smooth: Smoothed) -> Verdict | None:
    """The verdict on the path's limit, to which `run` is moved; None if the path has none.

    The stand-in's gradient is a subgradient of the objective in the limit, so that is what is tested.
    """
    surface, before, tolerance = run.surface, run.point, run.settings.tolerance
    units, settings = _units(run, smooth), replace(run.settings, **_STAGE)  # type: ignore[arg-type]
    x, move, peak = before.x, np.zeros(before.x.size), np.zeros(before.x.size)
    for count, level in enumerate(_LEVELS):
        widths = {name: np.float64(level * unit) for name, unit in units.items()}
        stand_in = Surface(smooth.objective, surface.values | widths, surface.layout, surface.sign)
        # The minimum moves in proportion to the width, so the next move is a tenth of the last.
        start = stand_in.point(min(x + move / 10, x, key=stand_in.value))
        if run.over or not start.finite:
            break
        stage = Run(stand_in, settings, start)
        newton(stage)
        verdict = judge(stage)
        if verdict.kind == "unbounded":
            return verdict
        move, x = (stage.point.x - x) * bool(count), stage.point.x
        peak = np.maximum(peak, np.abs(x))
        if (point := surface.point(x)).finite and point.value <= run.point.value:
            run.advance(point)
        settled = np.abs(move) <= tolerance * np.maximum(peak, 1e-3 * peak.max())
        if level <= tolerance and settled.all():
            return _arrive(run, x, move, verdict)
    return None


def _units(run: Run, smooth: Smoothed) -> dict[str, float]:
    """The size of each kink's argument, and for the barrier that of the changes in the objective."""
    surface, point = run.surface, run.point
    places = (point.x, run.start.x - run.start.gradient / curvature(surface, run.start).scale ** 2)
    sizes = [[np.abs(u).mean() for u in surface.run(smooth.kinks, surface.at(x))] for x in places]
    units = [size if size > 0 else 1 for size in np.fmax(*np.array(sizes))]
    barrier = np.abs(run.start.gradient * run.start.x).mean() or 1
    return dict(zip(smooth.widths, units, strict=True)) | {smooth.barrier: surface.sign * barrier}


def _arrive(run: Run, x: np.ndarray, move: np.ndarray, verdict: Verdict) -> Verdict | None:
    """Coordinates that shrink with the width are 0 in the limit."""
    surface = run.surface
    limit = np.where(np.abs(x) <= np.abs(move), 0, x + move / 9)
    edges = surface.layout.violated(limit) or surface.layout.violated(x + 10 * move)
    point = surface.point(x if edges else limit)
    slack = rounding(run.point) + run.settings.tolerance * abs(run.start.value - run.point.value)
    if verdict.kind != "minimum" or not point.value <= run.point.value + slack:
        return None
    # A norm has no gradient at 0, where the subgradient that was found is 0.
    run.advance(replace(point, gradient=np.nan_to_num(point.gradient)))
    return Verdict("edge", np.inf, np.abs(move) / (np.abs(x) + 1e-300)) if edges else verdict
