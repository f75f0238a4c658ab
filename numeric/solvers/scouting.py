"""Further starts, scaled from the data: for a curve, which has poor local fits, and after a flat start."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from derive.core.nodes import Num, Sym, walk
from numeric.solvers.curvature import rounding
from numeric.solvers.formulas import objective_of
from numeric.solvers.methods import carry_out
from numeric.solvers.newton import newton
from numeric.solvers.optimizers import trust_region
from numeric.solvers.plateaus import saturation
from numeric.solvers.result import Verdict
from numeric.solvers.run import Run
from numeric.solvers.settings import DESCENTS, Settings
from numeric.solvers.surface import Point, Surface

_DRAWS = 300  # of starts, each of which costs one evaluation
_STARTS, _STEPS = 12, 25  # short runs from each kind of draw, and their length
_FULL_RUNS = 4
_MOST_SCALARS = 12


def from_several_starts(run: Run, method: str, free: Sequence[Sym]) -> tuple[Run, Verdict | None]:
    """The best run and its verdict. The variables in `free` had no start of the caller's."""
    if method in DESCENTS or run.settings.max_iter is not None:
        return run, _carry_out(run, method)
    surface, first = run.surface, run.start
    if free and not run.iterations and first.x.any() and _is_mostly_saturated(surface, first.x):
        first = _desaturated(surface, first, free) or first
    scouted = _scouted(run, first, method, free)
    first = next(scouted, first) if method == "trust-region" else first
    run = run if first is run.start else Run(surface, run.settings, first)
    verdict = _carry_out(run, method)
    if verdict is None or verdict.kind in ("minimum", "unbounded") or run.reached_threshold:
        return run, verdict
    for start in islice(_further(run, verdict, scouted), _FULL_RUNS):
        other = Run(surface, run.settings, start)
        outcome = _carry_out(other, method)
        converged = outcome is not None and outcome.kind == "minimum"
        if other.point.value < run.point.value + (1 if converged else -1) * rounding(run.point):
            run, verdict = other, outcome
            if converged:
                break
    return run, verdict


def _carry_out(run: Run, method: str) -> Verdict | None:
    with run.showing_progress(method):
        return carry_out(run, method)


def _further(run: Run, verdict: Verdict, scouted: Iterator[Point]) -> Iterator[Point]:
    """First, if the start or the end was flat, the same with its functions brought back into their range."""
    surface = run.surface
    for point in (run.start, run.point) if verdict.kind in ("plateau", "asymptote") else ():
        flat = verdict.kind == "plateau" or point is run.start
        if flat and (start := _desaturated(surface, point, surface.layout.variables)):
            yield start
            break
    yield from scouted


def _is_mostly_saturated(surface: Surface, x: np.ndarray) -> bool:
    found = None if surface.large else saturation(surface.objective)
    return found is not None and not found.measure(surface, x)[1] <= 1 / 2


def _desaturated(surface: Surface, point: Point, free: Sequence[Sym]) -> Point | None:
    """`point`, with `free` moved until the arguments of the functions that level off are of size 1."""
    found = saturation(surface.objective)
    if found is None or found.spread.symbols.isdisjoint(free) or not found.measure(surface, point.x)[1]:
        return None
    spread = objective_of(found.spread, free)
    layout, places = surface.layout.part(spread.problem.variables)
    inner = Surface(spread, surface.at(point.x), layout, 1)
    run, x = Run(inner, Settings(loss_below=1, max_iter=200), inner.point(point.x[places])), point.x.copy()
    if run.start.finite:
        newton(run)
    x[places] = run.point.x
    return start if run.iterations and (start := surface.point(x)).finite else None


def _scouted(run: Run, first: Point, method: str, free: Sequence[Sym]) -> Iterator[Point]:
    """Starts in the order of how low a short run gets. `first` leads unless another is clearly better."""
    surface, scalars = run.surface, [variable for variable in free if variable.scalar]
    if surface.large or not 0 < len(scalars) <= _MOST_SCALARS or not surface.dense:
        return
    curve = method == "trust-region"
    if curve and len(scalars) < len(surface.layout.variables):
        yield first
    settings, ends = replace(run.settings, max_iter=_STEPS), {}
    for start in (first, *map(surface.point, _guesses(run, first.x, surface.layout.part(scalars)[1]))):
        if start.finite:
            (trust_region if curve else newton)(trial := Run(surface, settings, start))
            ends[start] = float(f"{trial.point.value:.6g}")  # Runs to one minimum tie.
    yield from sorted(ends, key=ends.__getitem__)


def _guesses(run: Run, x: np.ndarray, places: np.ndarray) -> list[np.ndarray]:
    """Ones; numbers of any size; and the lowest unsaturated ones of many draws from the data's own sizes."""
    surface, rng = run.surface, np.random.default_rng(run.settings.seed)

    def placed(draws: np.ndarray) -> list[np.ndarray]:
        points = np.tile(x, (len(draws), 1))
        # A curve's parameters are more often positive than not.
        points[:, places] = draws * np.where(rng.random(draws.shape) < 0.2, -1, 1)
        return list(points)

    shape = _DRAWS, len(places)
    drawn = placed(rng.choice(_sizes(surface), shape) * rng.uniform(0.98, 1.02, shape))
    lowest = (each for each in sorted(drawn, key=surface.value) if not _is_mostly_saturated(surface, each))
    ones = x.copy()
    ones[places] = 1
    return [ones, *placed(10 ** rng.normal(size=(_STARTS, len(places)))), *islice(lowest, _STARTS)]


def _sizes(surface: Surface) -> np.ndarray:
    """What a location, a width, a rate or an amplitude may be near, and the numbers in the formula."""
    problem = surface.objective.problem
    sizes = [1.0, *(float(node.value) for node in walk(problem.expression) if isinstance(node, Num))]
    for array in (surface.values[each.name] for each in problem.arrays if each not in problem.variables):
        widths = np.std(array) * np.array([1, 1 / 4])
        sizes += [*np.quantile(array, [0.1, 0.3, 0.5, 0.7, 1]), *widths, *1 / widths, 1 / np.mean(array)]
    return np.unique([size for size in sizes if 0 < abs(size) < np.inf])
