"""The first point: the caller's start, or where none is given, one that lies in the domain."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from derive.codegen.arrays import check_assumptions
from derive.core.nodes import Sym
from derive.errors import InputError
from derive.message import Message
from numeric.solvers.arguments import Task
from numeric.solvers.curvature import WEAK, curvature
from numeric.solvers.reductions import is_zero
from numeric.solvers.surface import Point, Surface


def guesses(task: Task, seed: int | None) -> Iterator[np.ndarray]:
    """Starts in the order in which to try them."""
    layout, values = task.surface.layout, task.surface.given
    for guess in _guesses({v: values[v.name].shape for v in task.free}, seed):
        x = layout.pack([guess.get(variable.name, values[variable.name]) for variable in layout.variables])
        for variable in layout.violated(x):
            raise InputError(
                Message("solvers.start-outside", name=variable.name, assumption=variable.assumption)
            )
        yield x.copy()


def first_point(
    surface: Surface,
    starts: Iterable[np.ndarray],
    guessed: bool,
    check: Callable[[], Any],
    curved: bool = False,
) -> Point:
    """`check` is called if a start has no value, to raise where that is the fault of the data.

    `curved` says that the Hessian there will be wanted.
    """
    _check_assumptions(surface)
    fallback = None
    for count, x in enumerate(starts):
        point = surface.point(x, second_order=surface.quadratic or (curved and not count))
        if point.finite and not (guessed and _may_be_trapped(surface, point)):
            return point
        if not (point.finite or count):
            check()
        fallback = fallback or (point if point.finite else None)
    if fallback:
        return fallback
    raise InputError(Message("solvers.no-start" if guessed else "solvers.bad-start"))


def _may_be_trapped(surface: Surface, point: Point) -> bool:
    """A variable's gradient that is zero by symmetry would stay zero. Not so if it curves up."""
    spans = () if surface.quadratic else surface.layout.spans
    stuck = [span for span in spans if is_zero(point.gradient[span])]
    if not stuck or (model := curvature(surface, point)).definite:
        return False
    curved = surface.dense and all(np.all(surface.hessian(point).diagonal()[span] > 0) for span in stuck)
    return not curved or model.values[0] < -WEAK


def _check_assumptions(surface: Surface) -> None:
    if assumed := {k: v for k, v in surface.compiled.assumed.items() if k not in surface.objective.wrt}:
        check_assumptions(surface.values, assumed)


def _guesses(shapes: dict[Sym, tuple[int, ...]], seed: int | None) -> Iterator[dict[str, Any]]:
    """Zero; then small random entries, which break symmetry; then positive ones of several sizes."""

    def guess(variable: Sym, centre: float, spread: float) -> Any:
        shape = shapes[variable]
        noise = spread * rng.uniform(-1, 1, shape) if spread else np.zeros(shape)
        if variable.assumption == "positive-definite":
            return (abs(centre) or 1) * (np.broadcast_to(np.eye(shape[-1]), shape) if shape else 1.0)
        if variable.assumption == "positive":
            return (abs(centre) or 1) + noise / 2
        if len(shape) >= 2 and variable.shape[-2] == variable.shape[-1]:
            return centre * np.eye(shape[-1]) + (noise + noise.swapaxes(-1, -2)) / (2 * shape[-1])
        return centre + noise if centre else noise

    yield {v.name: guess(v, 0, 0) for v in shapes}
    if shapes:
        rng = np.random.default_rng(seed)
        yield {v.name: guess(v, 0, 0.5) for v in shapes}
        for size in (0.5, 2, 1e-2, 1e2, 1e-4, 1e4, 1e-8, 1e8):
            for centre in (size, -size):
                yield {v.name: guess(v, centre, size / 4) for v in shapes}
        # A location and a scale, say, may need unlike signs and sizes.
        for _ in range(40):
            yield {v.name: guess(v, c, abs(c)) for v in shapes for c in [rng.normal() * 10 ** rng.normal()]}
