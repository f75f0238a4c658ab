"""Is this point a minimum, and if not, why not? Every method is judged here, in the same way."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from numeric.solvers.curvature import EPS, HIDDEN, WEAK, Curvature, curvature, length, relative_change
from numeric.solvers.plateaus import plateau
from numeric.solvers.rays import endless, first_change, has_underflowed
from numeric.solvers.reductions import is_zero, largest
from numeric.solvers.result import Verdict
from numeric.solvers.run import Run
from numeric.solvers.settings import TOLERANCE
from numeric.solvers.smoothing import kinks
from numeric.solvers.surface import Point, Surface

_SHRUNK = 1e-2  # of the start: a point this small may be heading for 0, and is measured against that
_GROWTH, _GROWTH_TO_CONFIRM = 30, 10  # of the point, before a look ahead
_NEARBY = 1e-12, 1e-3  # relative moves
_MOST_BLUR = 1e-4
_MOST_PROBES = 4
_BOTTOMLESS = 1e100  # times the objective's size at the start


def error(run: Run, model: Curvature | None = None, significant: bool = True) -> float:
    """The test of the gradient. A `model` from an earlier point gives a cheap forecast of it."""
    if model is not None:
        return _error(run, run.point, model, significant)
    if run.errors.get(False, np.inf) <= run.settings.tolerance:  # It passes with no slope excused.
        return run.errors[False]
    if significant not in run.errors:
        run.errors[significant] = _error(run, run.point, curvature(run.surface, run.point), significant)
    return run.errors[significant]


def _error(run: Run, point: Point, model: Curvature, significant: bool) -> float:
    step, sizes = model.step(point, significant), point.x
    if run.first_size and largest(np.abs(sizes)) < _SHRUNK * run.first_size and run.surface.level_at_origin:
        sizes = np.maximum(np.abs(sizes), _SHRUNK * np.abs(run.start.x))
    change = relative_change(step * model.scale, sizes * model.scale)
    if change > 1:
        return change
    if change <= run.settings.tolerance and model is point.curvature and not run.surface.dense:
        change = max(change, _unresolved(run.surface, point) * TOLERANCE)
    # Beside a pole, or with a large offset, a small change in x can still be a large one in the value.
    size = abs(point.value) + abs(run.start.value - point.value) + 1e-300
    if not significant and abs(point.gradient.dot(step)) > change * size:
        step = model.step(point, significant=True)
    return max(change, float(abs(point.gradient.dot(step)) / size))


def _unresolved(surface: Surface, point: Point) -> float:
    """The gradient that a step within the Krylov space leaves, in units of rounding.

    The curvature outside that space may be as slight as any, so only rounding can be overlooked there.
    """
    model = curvature(surface, point)
    left = point.gradient + surface.products(point.x)(model.step(point)) if model.definite else 0 * point.x
    return float(np.abs(left / model.scale).max() / (model.noise(point) + 1e-300))


def judge(run: Run) -> Verdict:
    if not run.judged or run.judged[0] is not run.point:
        run.judged = run.point, _judge(run)
    return run.hopeless or run.judged[1]


def is_firm(run: Run) -> bool:
    """Does the objective curve up along every direction, and by more than a trace of what it did at first?"""
    model = curvature(run.surface, run.point)
    shrinkage = np.maximum(run.first_curvature.scale / model.scale, 1)
    return model.root is not None and length((model.root.T * shrinkage).ravel()) < WEAK**-0.5


def _judge(run: Run) -> Verdict:
    if verdict := run.hopeless or _bottomless(run):
        return verdict
    surface, point, remaining = run.surface, run.point, error(run)
    if not (remaining <= run.settings.tolerance or _is_rounding(run)):
        return _runaway(run) or _edge(run) or plateau(surface, point) or Verdict("unfinished", remaining)
    for direction in _doubtful_directions(run):
        (ahead, there), (behind, back) = (first_change(surface, point, side * direction) for side in (1, -1))
        if ahead < 0 or behind < 0:
            downhill, lower = (direction, there) if ahead < 0 else (-direction, back)
            return endless(surface, point, downhill) or Verdict("saddle", remaining, downhill, lower)
        if behind > 0 and (np.isnan(ahead) or (not ahead and has_underflowed(surface, point, direction))):
            return Verdict("asymptote", remaining, direction)
    return _pole(run) or _cancelled(run) or plateau(surface, point) or Verdict("minimum", remaining)


def is_running_away(run: Run) -> bool:
    """Looks ahead whenever the iterations have doubled or the point has grown many times over.

    A path may point at a plateau and then turn away, so an asymptote has to be seen twice running.
    """
    (iterations, size, seen), now = run.watched, float(largest(np.abs(run.point.x)))
    if run.iterations >= 2 * iterations or now > (_GROWTH_TO_CONFIRM if seen else _GROWTH) * size > 0:
        verdict = _bottomless(run) or _runaway(run)
        run.watched = max(run.iterations, iterations), now, verdict is not None
        run.hopeless = verdict if verdict and (seen or verdict.kind == "unbounded") else None
    elif not size:
        run.watched = iterations, now, seen
    return run.hopeless is not None


def is_smooth_at(surface: Surface, point: Point) -> bool:
    """Does the gradient change on both sides as the Hessian says? Across a kink it jumps."""
    if not kinks(surface.objective):
        return True
    model = curvature(surface, point)
    move = WEAK * model.reach(point) * np.random.default_rng(0).normal(size=point.x.size) / model.scale
    change = (
        surface.hessian(point) @ move if surface.dense else surface.products(point.x)(move)
    ) / model.scale
    found = (side * (surface.gradient(point.x + side * move) - point.gradient) for side in (1, -1))
    return all(np.linalg.norm(each / model.scale - change) < np.linalg.norm(change) / 2 for each in found)


def _is_rounding(run: Run) -> bool:
    """Does the test pass without the components that vary as much when x changes in its last digits?"""
    surface, point, rng = run.surface, run.point, np.random.default_rng(0)
    if kinks(surface.objective):
        return False
    nearby = [surface.gradient(point.x * (1 + EPS * rng.integers(-2, 3, point.x.size))) for _ in range(6)]
    noise = np.median(np.abs(np.diff([point.gradient, *nearby], axis=0)), axis=0)
    model = curvature(surface, point)
    # Rounding that leaves a coordinate with hardly a digit excuses nothing: it may be on its way to infinity.
    if relative_change(noise / model.scale, point.x * model.scale) > _MOST_BLUR:
        return False
    rest = replace(point, gradient=np.where(np.abs(point.gradient) <= 4 * noise, 0, point.gradient))
    return _error(run, rest, model, True) <= run.settings.tolerance


def _doubtful_directions(run: Run) -> Iterator[np.ndarray]:
    """Where the curvature is negative or slight, or has collapsed since the start. Each points outward."""
    point, model = run.point, curvature(run.surface, run.point)
    if is_firm(run) and is_smooth_at(run.surface, point):
        return
    scale = np.maximum(model.scale, run.first_curvature.scale)
    values, vectors = model.values, model.vectors
    if run.surface.dense:
        shrunk = vectors * (model.scale / scale)[:, None]
        values, vectors = np.linalg.eigh((shrunk * values) @ shrunk.T)
    else:
        values, scale = values * (model.scale @ model.scale) / (scale @ scale), model.scale
    # The Hessian does not see a kink, so beside one no direction is safe.
    weak = vectors[:, values < (np.inf if kinks(run.surface.objective) else WEAK)]
    # A mixture of the falling directions breaks every symmetry at once.
    rng, falling = np.random.default_rng(0), vectors[:, values < -WEAK]
    mixed = [part @ rng.normal(size=part.shape[1]) for part in (falling, weak, weak) if part.shape[1] > 1]
    reach = np.linalg.norm(point.x * scale) or np.linalg.norm(run.start.x * scale) or scale.max()
    for direction in (*mixed, weak @ (point.x * scale @ weak), *weak.T[:_MOST_PROBES]):
        if direction.any():
            unit = direction / np.linalg.norm(direction) / scale
            yield np.copysign(reach, point.x @ unit) * unit


def _bottomless(run: Run) -> Verdict | None:
    """So near overflow, no test can be trusted."""
    size = run.first_curvature.reach(run.start) ** 2 if run.point.value < 0 else 0
    return Verdict("unbounded", np.inf, run.point.x) if run.point.value < -_BOTTOMLESS * size < 0 else None


def _pole(run: Run) -> Verdict | None:
    """Within rounding of a pole the step is tiny, but the objective bends down and has much to gain."""
    point, model = run.point, curvature(run.surface, run.point)
    if model.definite:
        return None
    step = -point.gradient / model.scale**2
    steep = model.values[0] < -0.1 and -point.gradient @ step > 1e-6 * abs(point.value)
    return Verdict("edge", np.inf, step) if steep else None


def _cancelled(run: Run) -> Verdict | None:
    """A gradient that is exactly 0 where the value falls or jumps nearby has cancelled, and not vanished."""
    point = run.point
    if np.count_nonzero(point.gradient) == point.x.size or kinks(run.surface.objective):
        return None
    # At a firm minimum, a sum over many rows is often 0 by chance, and each probe would be a pass over them.
    if is_zero(lost := (point.gradient == 0) & (point.x != 0)) or (run.surface.large and is_firm(run)):
        return None
    near, far = (
        np.array([run.surface.value(point.x * (1 + side * share * lost)) - point.value for side in (1, -1)])
        for share in _NEARBY
    )
    slight = HIDDEN * abs(point.value)
    moved = far.min() < -slight or near.max() > max(slight, far.max() / 2)
    return Verdict("plateau", np.inf, 1.0 * lost) if moved else None


def _runaway(run: Run) -> Verdict | None:
    """Does the objective fall for ever along a direction in which the run is heading?"""
    point = run.point
    step = curvature(run.surface, point).step(point)
    leading = np.where(np.abs(step) > 1e-4 * np.abs(step).max(), step, 0)
    for direction in (point.x - run.start.x, point.x, leading):
        if point.gradient @ direction < 0 and (verdict := endless(run.surface, point, direction)):
            return verdict
    return None


def _edge(run: Run) -> Verdict | None:
    """Is the domain's edge ahead, a millionth as far as the run has come?"""
    way = run.point.x - run.start.x
    if run.point.gradient @ way < 0 and not np.isfinite(run.surface.value(run.point.x + 1e-6 * way)):
        return Verdict("edge", np.inf, way)
    return None
