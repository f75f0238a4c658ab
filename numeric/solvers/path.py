"""Minima on a kink or at the edge of the domain, as the limit of the minima of ever sharper stand-ins."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from numeric.solvers.curvature import rounding
from numeric.solvers.newton import newton
from numeric.solvers.rays import endless
from numeric.solvers.result import Verdict
from numeric.solvers.run import Run
from numeric.solvers.smoothing import Smoothed
from numeric.solvers.surface import Surface
from numeric.solvers.verdict import judge

_LEVELS = 10.0 ** -np.arange(1, 21)
# Near a rounded kink Newton's step is short wherever the minimum is, so a stage must be solved to rounding.
_STAGE = {"tol": 1e-13, "max_iter": 100, "loss_below": None}
_FIRST_STAGE = 1000  # iterations, as it has no last stage to start from


def follow(run: Run, smooth: Smoothed) -> Verdict | None:
    """The verdict on the path's limit, to which `run` is moved; None if the path has none.

    The stand-in's gradient is a subgradient of the objective in the limit, so that is what is tested.
    """
    # Wide roundings make the quickest path, but where the objective is not convex they can leave the basin.
    return _follow(run, smooth, _LEVELS) or _follow(run, smooth, _LEVELS[3:])


def _follow(run: Run, smooth: Smoothed, levels: np.ndarray) -> Verdict | None:
    surface, before, tolerance = run.surface, run.point, run.settings.tolerance
    units, settings = _units(run, smooth), replace(run.settings, **_STAGE)  # type: ignore[arg-type]
    x, move, peak = before.x, np.zeros(before.x.size), np.zeros(before.x.size)
    followed = 0
    for level in levels:
        widths = {name: np.float64(level * unit) for name, unit in units.items()}
        stand_in = surface.sibling(smooth.objective, widths)
        # The minimum moves in proportion to the width, so the next move is a tenth of the last.
        start = stand_in.point(min(x + move / 10, x, key=stand_in.value))
        if run.over or not start.finite:
            break
        stage = Run(stand_in, settings if followed else replace(settings, max_iter=_FIRST_STAGE), start)
        newton(stage)
        verdict = judge(stage)
        if verdict.kind == "unbounded" and verdict.direction is not None:
            if not surface.layout.constrained or endless(
                surface, surface.point(stage.point.x), verdict.direction
            ):
                return verdict
            continue  # A heavy barrier outweighs an objective that grows as a logarithm.
        reached = _held(surface, stage.point.x, before.x)
        move, x, followed = (reached - x) * bool(followed), reached, followed + 1
        peak = np.maximum(peak, np.abs(x))
        if (point := surface.point(x)).finite and point.value <= run.point.value:
            run.advance(point)
        settled = np.abs(move) <= tolerance * np.maximum(peak, 1e-3 * peak.max())
        if level <= tolerance and followed > 1 and settled.all():
            return _arrive(run, x, move, verdict)
    return None


def _held(surface: Surface, x: np.ndarray, before: np.ndarray) -> np.ndarray:
    """A rounded kink slopes for ever on its flat side, so a coordinate that has only drifted is put back."""
    point = surface.point(x)
    back = np.where(point.gradient == 0, before, x)
    return back if surface.value(back) <= point.value else x


def _units(run: Run, smooth: Smoothed) -> dict[str, float]:
    """The size of each kink's argument, and for the barrier that of the changes in the objective."""
    surface, point = run.surface, run.point
    places = (point.x, run.start.x - run.start.gradient / run.first_curvature.scale**2)
    sizes = [surface.run(smooth.sizes, surface.at(x)) for x in places]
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
