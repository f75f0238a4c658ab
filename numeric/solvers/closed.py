"""Closed forms: the linear system of a quadratic, and the eigenproblem of a quotient of quadratics."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import linalg

from derive import Objective
from derive.codegen.program import Program
from derive.codegen.programs import trusted
from derive.core.nodes import Node
from derive.errors import InputError
from derive.message import Message
from numeric.findings import Finding
from numeric.solvers.curvature import EPS, curvature, rounding
from numeric.solvers.residuals import Residuals
from numeric.solvers.run import Run
from numeric.solvers.surface import Point, Surface

_WORST_CONDITION = 1e10  # of the scaled Hessian, up to which refinement wins back the digits that it loses
_REFINEMENTS = 5
_ROUNDING = 1e-6  # at the very most, in an eigenvalue of the scaled Hessian or as a share of the value

Step = Callable[[Point], np.ndarray]


def normal(run: Run) -> None:
    """One step to where the gradient vanishes, refined while that helps."""
    surface = run.surface
    if not surface.quadratic:
        raise InputError(Message("solvers.not-quadratic"))
    # Where the curvature is negative, the gradient vanishes at a saddle or at the opposite extreme.
    model = curvature(surface, run.point)
    if not run.over and (model.definite or model.values[0] > -_ROUNDING):
        (_by_refinement if surface.dense else _by_factors)(run)


def _by_refinement(run: Run) -> None:
    surface = run.surface
    step, null, scale = _factorization(run)
    point, last = run.point, np.inf
    for _ in range(_REFINEMENTS):
        change = step(point)
        size = float(np.linalg.norm(change * scale))
        if size > last / 4 or (last < np.inf and size <= 8 * EPS * np.linalg.norm(point.x * scale)):
            break
        x = point.x + change
        point, last = surface.point(x - null @ np.linalg.lstsq(null, x, rcond=0)[0]), size
        if not point.finite:  # outside a positive variable's domain
            return
    # Along a direction with a slope and no curvature there is no solution, and the shortest point is worse.
    if null.size and point.value - run.point.value > _ROUNDING * abs(run.point.value) + rounding(run.point):
        return
    if point is not run.point:
        run.advance(point)
    if null.size:
        _not_unique(run, point.x.size - null.shape[1], surface.layout.names(np.abs(null).sum(axis=1) * scale))


def _factorization(run: Run) -> tuple[Step, np.ndarray, np.ndarray]:
    """The step to the solution, a basis of the null space, and each coordinate's scale."""
    model = curvature(run.surface, run.point)
    if model.root is not None:
        return model.step, np.zeros((model.scale.size, 0)), model.scale
    sizes = np.abs(model.values)
    if sizes.min() * _WORST_CONDITION <= sizes.max() and (residuals := Residuals.of(run.surface)):
        return _orthogonal(residuals, run.point, model.scale)
    kept = sizes > sizes.size * model.resolution
    basis = model.vectors / model.scale[:, None]

    def step(point: Point) -> np.ndarray:
        return -basis[:, kept] @ (point.gradient @ basis[:, kept] / model.values[kept])

    return step, _null_space(model.vectors[:, ~kept], model.scale), model.scale


def _orthogonal(residuals: Residuals, start: Point, scale: np.ndarray) -> tuple[Step, np.ndarray, np.ndarray]:
    """From the Jacobian itself, whose condition number is the square root of the Hessian's."""
    triangles = {start: residuals.triangle(start.x)}
    left, sizes, right = np.linalg.svd(triangles[start][:-1, :-1] / scale)
    kept = sizes > 8 * EPS * sizes.size**0.5 * sizes[0]

    def step(point: Point) -> np.ndarray:
        if point is not start and kept.any() and (sizes[0] / sizes[kept][-1]) ** 2 < _WORST_CONDITION:
            # What is left is well conditioned, so the gradient refines as well as a new factorization would.
            return -(right[kept] @ (point.gradient / scale) / sizes[kept] ** 2) @ right[kept] / scale
        rotated = (triangles[point] if point in triangles else residuals.triangle(point.x))[:-1, -1]
        return -(rotated @ left[:, kept] / sizes[kept]) @ right[kept] / scale

    return step, _null_space(right[~kept].T, scale), scale


def _null_space(vectors: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """In the caller's units, where the rounding in a coordinate that takes no part could grow large."""
    return np.where(np.abs(vectors) > 1e3 * EPS, vectors, 0) / scale[:, None]


def _not_unique(run: Run, rank: int, names: tuple[str, ...]) -> None:
    message = Message("solvers.singular", names=names, rank=rank, size=run.point.x.size)
    run.findings = [Finding("collinear", names, message)]


def _by_factors(run: Run) -> None:
    """A X B = C, one side at a time, where the Hessian is too large to form."""
    solution = run.surface.objective.linear_system()
    if solution is None or run.surface.layout.variables[0].symmetric:
        raise InputError(Message("solvers.too-large"))
    (shape,), size = run.surface.layout.shapes, run.point.x.size
    *sides, x = system(run.surface.objective, run.surface.values)
    x, rank = np.broadcast_to(x, shape).reshape(shape[0], -1), 1
    for side in (sides[0], sides[1].T):
        solved = np.linalg.lstsq(side, x) if side.size > 1 else (x / side, None, len(x))
        x, rank = solved[0].T, rank * int(solved[2])
    if (point := run.surface.point(x.ravel())).finite:
        run.advance(point)
        if rank < size:
            _not_unique(run, rank, run.surface.objective.wrt)


@lru_cache(maxsize=32)
def _program(system: tuple[Node, ...]) -> Program:
    return Program(system)


def system(objective: Objective, values: Mapping[Any, Any]) -> list[np.ndarray]:
    """The parts of the derived stationarity condition, on these arrays: A X B = C, or A w = λ B w."""
    solution = objective.linear_system()
    assert solution is not None
    trusted(solution)
    return [np.asarray(part, dtype=float) for part in _program(solution.system).run(values)]


def top_directions(objective: Objective, values: Mapping[Any, Any], count: int) -> np.ndarray:
    """Where a quotient is greatest, as columns: by its closed form if it has one, or else as eigenvectors."""
    solution = objective.linear_system()
    assert solution is not None
    if solution.direction is not None:
        trusted(solution)
        return _program((solution.direction,)).run(values)[0][:, None]
    a, b = system(objective, values)
    return linalg.eigh(a, b, subset_by_index=(len(a) - count, len(a) - 1))[1][:, ::-1]


def extreme_vectors(surface: Surface) -> np.ndarray | None:
    """The first and last eigenvectors of a quotient whose denominator is definite, as rows."""
    solution = None if surface.layout.constrained else surface.objective.linear_system()
    if solution is None or solution.kind != "eigenproblem":
        return None
    size = surface.layout.shapes[0][0] if surface.layout.shapes[0] else 1
    a, b = (m if m.ndim else m * np.eye(size) for m in system(surface.objective, surface.values))
    try:
        return linalg.eigh(a, b * np.sign(np.trace(b)))[1].T[[0, -1]]
    except np.linalg.LinAlgError:
        return None


def eigen(run: Run) -> None:
    """The better end of the spectrum, at unit length and with its largest entry positive."""
    vectors = extreme_vectors(run.surface)
    if vectors is None:
        raise InputError(Message("solvers.not-quotient"))
    # A quotient of traces is extreme when every column is the extreme eigenvector.
    columns = run.point.x.size // vectors.shape[1]
    ends = (np.repeat(v * np.sign(v[np.abs(v).argmax()]) / np.linalg.norm(v), columns) for v in vectors)
    if not run.over:
        run.advance(min(map(run.surface.point, ends), key=lambda point: point.value))
