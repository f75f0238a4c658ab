"""Further starts, scaled from the data: for a curve, which has poor local fits, and after a flat start."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from derive.core.nodes import Node, Num, Sym, plus, walk
from numeric.solvers.curvature import WEAK, length, rounding
from numeric.solvers.formulas import objective_of
from numeric.solvers.methods import carry_out
from numeric.solvers.newton import newton
from numeric.solvers.optimizers import trust_region
from numeric.solvers.plateaus import saturation
from numeric.solvers.reductions import is_zero
from numeric.solvers.result import Verdict
from numeric.solvers.run import Run
from numeric.solvers.settings import DESCENTS, Settings
from numeric.solvers.smoothing import argument, averaged, in_matrix_form, kinks
from numeric.solvers.surface import Point, Surface
from numeric.solvers.verdict import is_firm

_DRAWS = 300  # of starts, each of which costs one evaluation
_STARTS, _STEPS = 12, 25  # short runs from each kind of draw, and their length
_FURTHER_RUNS, _FURTHER_STEPS = 4, 500  # after a run that found no minimum
_MOST_SCALARS = 12


def from_several_starts(run: Run, method: str, free: Sequence[Sym]) -> tuple[Run, Verdict | None]:
    """The best run and its verdict. The variables in `free` had no start of the caller's."""
    if method in DESCENTS or run.settings.max_iter is not None:
        return run, _carry_out(run, method)
    surface, first = run.surface, run.start
    if free and not run.iterations and not is_zero(first.x) and _is_mostly_saturated(surface, first.x):
        first = _desaturated(surface, first, free) or first
    scouted = _scouted(run, first, method, free)
    first = next(scouted, first) if method == "trust-region" else first
    run = run if first is run.start else Run(surface, run.settings, first)
    verdict = _carry_out(run, method)
    if verdict and verdict.kind == "minimum" and (start := _off_a_flat_piece(run)):
        outcome = _carry_out(other := Run(surface, run.settings, start), method)
        return (
            (other, outcome) if other.point.value < run.point.value - rounding(run.point) else (run, verdict)
        )
    if verdict is None or verdict.kind in ("minimum", "unbounded") or run.reached_threshold:
        return run, verdict
    for start in islice(_further(run, verdict, scouted), _FURTHER_RUNS):
        outcome = _carry_out(
            other := Run(surface, replace(run.settings, max_iter=_FURTHER_STEPS), start), method
        )
        gain = run.point.value - other.point.value
        if _is_further_out(other.point.x - run.point.x, verdict):
            continue
        if outcome and outcome.kind == "minimum" and gain > -rounding(run.point):
            return other, outcome
        if outcome and outcome.kind not in ("unfinished", "plateau") and gain > rounding(run.point):
            run, verdict = other, outcome
    return run, verdict


def _is_further_out(move: np.ndarray, verdict: Verdict) -> bool:
    """Along an asymptote the objective has been probed, and what seems lower far out is rounding."""
    if verdict.kind != "asymptote" or verdict.direction is None:
        return False
    return bool(move @ verdict.direction > (1 - WEAK) * length(move) * length(verdict.direction))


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
    return _lessened(found.spread, 1, surface, point, free)


def _off_a_flat_piece(run: Run) -> Point | None:
    """A level piece between kinks is a minimum, as for a hinge; but one past the kinks may be lower."""
    surface, whole = run.surface, in_matrix_form(run.surface.objective)
    between = run.judged is not None and run.judged[0] is run.point and run.judged[1].kind == "minimum"
    if not (kinks(surface.objective) and between) or is_firm(run):
        return None
    squares = [averaged(u**2, kink, whole) for kink in kinks(surface.objective) if (u := argument(kink))]
    return _lessened(plus(*squares), None, surface, run.point, surface.layout.variables)


def _lessened(
    size: Node, enough: float | None, surface: Surface, point: Point, free: Sequence[Sym]
) -> Point | None:
    objective = objective_of(size, free)
    layout, places = surface.layout.part(objective.problem.variables)
    inner, x = Surface(objective, surface.at(point.x), layout, 1), point.x.copy()
    run = Run(inner, Settings(loss_below=enough, max_iter=200), inner.point(point.x[places]))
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
