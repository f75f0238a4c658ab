"""Points where the gradient vanishes only because a function such as exp or tanh has levelled off."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

import mpmath
import numpy as np

from derive import Objective
from derive.codegen.program import Program
from derive.core import nodes
from derive.core.nodes import Apply, MapRows, Node, Power
from derive.operations import FUNCTIONS, record
from numeric.solvers.curvature import WEAK, curvature
from numeric.solvers.reductions import is_zero, smallest
from numeric.solvers.result import Verdict
from numeric.solvers.smoothing import averaged, in_matrix_form
from numeric.solvers.surface import Point, Surface

_LEVEL = 1e-10  # a change in a function's value, or an eigenvalue of the scaled Hessian, that is as none
_BOUNDS = (3, 6, 12, 24)  # the arguments past which a function may have levelled off
_STEPS_AHEAD = 16  # Newton's steps, within which a minimum as flat as that of x^16 lies
_MOST_DIRECTIONS = 4


@dataclass(frozen=True)
class Saturation:
    """Of the functions that level off: `spread` is the mean square of their arguments.

    `measure` gives it, and the largest share of any one's entries that are saturated.
    """

    spread: Node
    program: Program

    def measure(self, surface: Surface, x: np.ndarray) -> tuple[float, float]:
        spread, *shares = surface.run(self.program, surface.at(x))
        return float(spread), float(max(shares))


@cache
def _bound(name: str) -> int | None:
    """The size of argument past which this function is level on one side, from its exact values."""
    function = FUNCTIONS[name]
    if function.kink or function.domain or function.exact is None:
        return None
    for bound in _BOUNDS:
        for u in (mpmath.mpf(bound), mpmath.mpf(-bound)):
            if abs(function.exact(mpmath.mp, 2 * u) - function.exact(mpmath.mp, u)) < _LEVEL:
                return bound
    return None


def _is_bounded(node: Node) -> bool:
    known = record(node)
    return known is not None and bool(np.isfinite(known.values).all())


def _arguments(objective: Objective) -> Iterator[tuple[Node, Node, int]]:
    """Each function that levels off, its argument, and the size past which it has."""
    variables = objective.problem.variables
    for node in nodes.walk(in_matrix_form(objective)):
        match node:
            case Apply(name, u) if not u.symbols.isdisjoint(variables) and (bound := _bound(name)):
                yield node, u, bound
            case MapRows(_, u) if not u.symbols.isdisjoint(variables) and _is_bounded(node):
                yield node, u, _BOUNDS[-1]
            case Power(base, exponent) if not exponent.symbols.isdisjoint(variables):
                size = Apply("abs", base)
                yield (
                    node,
                    nodes.hadamard(exponent, Apply("log", size + 1 - Apply("step", size))),
                    _BOUNDS[-1],
                )


@lru_cache(maxsize=32)
def saturation(objective: Objective) -> Saturation | None:
    if not (arguments := list(_arguments(objective))):
        return None
    whole = in_matrix_form(objective)
    spread = nodes.plus(*(averaged(u**2, part, whole) for part, u, _ in arguments)) / len(arguments)
    shares = [averaged(Apply("step", Apply("abs", u) - bound), part, whole) for part, u, bound in arguments]
    return Saturation(spread, Program([spread, *shares], None, objective.problem.variables))


def plateau(surface: Surface, point: Point) -> Verdict | None:
    direction = _fading(surface, point)
    direction = _saturated(surface, point) if direction is None else direction
    return None if direction is None else Verdict("plateau", np.inf, direction)


def _fading(surface: Surface, point: Point) -> np.ndarray | None:
    """A step in coordinates so faint that the test of the gradient overlooks them, if they are still moving.

    At a minimum such a slope is either rounding, and then the curvature ahead is the same, or it turns.
    """
    model = curvature(surface, point)
    slight = WEAK * model.reach(point)
    if smallest(np.abs(point.x) * model.scale) > slight:
        return None
    steps = -point.gradient / model.scale**2
    faint = (np.abs(point.x) + np.abs(steps)) * model.scale <= slight
    moving = faint & (np.abs(steps) > WEAK * np.abs(point.x))
    if is_zero(moving) or not surface.dense or surface.quadratic:
        return None
    step = np.where(moving, steps, 0)
    ahead = surface.point(point.x + _STEPS_AHEAD * step, second_order=True)
    if not ahead.finite:
        return None
    here, there = (surface.hessian(each).diagonal() for each in (point, ahead))
    fading = (step != 0) & (np.abs(there - here) > np.abs(here) / 2) & (ahead.gradient * np.sign(step) <= 0)
    return 1.0 * fading if fading.any() else None


def _saturated(surface: Surface, point: Point) -> np.ndarray | None:
    """A direction with no curvature that moves the argument of a saturated function, and is no symmetry."""
    model = curvature(surface, point)
    if model.root is not None or not (flat := np.abs(model.values) < _LEVEL).any():
        return None
    if not (found := saturation(surface.objective)):
        return None
    spread, share = found.measure(surface, point.x)
    vectors, rng = model.vectors[:, flat], np.random.default_rng(0)
    for _ in range(_MOST_DIRECTIONS if share else 0):
        unit = vectors @ rng.normal(size=vectors.shape[1])
        direction = np.where(np.abs(unit) > WEAK * np.abs(unit).max(), unit, 0) / model.scale
        direction /= (np.abs(direction) / np.where(point.x == 0, 1, np.abs(point.x))).max()
        moved = found.measure(surface, point.x + direction / 100)[0]
        if not abs(moved - spread) <= _LEVEL * spread and not _is_symmetry(surface, point, direction):
            return unit
    return None


def _is_symmetry(surface: Surface, point: Point, direction: np.ndarray) -> bool:
    """Do slopes cancel along it near the origin too, as they do for a shift of all of a softmax's scores?"""
    near = point.x * np.random.default_rng(0).uniform(1e-3, 2e-3, point.x.size)
    terms = surface.gradient(near) * direction
    return bool(abs(terms.sum()) < WEAK * np.abs(terms).sum())
