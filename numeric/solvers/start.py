"""The caller's data and start, checked, and a start in the domain where none is given."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from derive import Objective
from derive.codegen import blocks, support
from derive.core.nodes import Sym, declared
from derive.errors import InputError
from derive.message import Message
from numeric.solvers.curvature import curvature
from numeric.solvers.formulas import formulas
from numeric.solvers.layout import Layout
from numeric.solvers.surface import Point, Surface


def prepare(
    objective: Objective, data: Any, start: Any, sign: int, seed: int | None
) -> tuple[Surface, Point, list[Sym]]:
    """The last are the variables for which no start was given."""
    if not isinstance(objective, Objective):
        raise InputError(Message("solvers.not-objective", kind=type(objective).__name__))
    given = _named_data(objective, data)
    chosen = {name: given.pop(name) for name in objective.wrt if name in given} | _named_start(
        objective, start
    )
    given, chosen = ({k: _numbers(v, k) for k, v in part.items()} for part in (given, chosen))
    free = [v for v in objective.problem.variables if v.name not in chosen]
    shapes = _free_shapes(objective, free, given | chosen)
    given |= chosen | {v.name: np.zeros(shapes[v]) for v in free}
    compiled = formulas(objective)
    values = compiled.read(compiled.program("value"), given)
    _check_assumptions(objective, values)
    surface = Surface(objective, values, Layout(objective.problem.variables, values, given), sign)
    fallback = None
    for guess in _guesses(shapes, np.random.default_rng(seed)):
        x = surface.layout.pack([(values | guess)[name] for name in objective.wrt])
        for variable in surface.layout.violated(x):
            raise InputError(
                Message("solvers.start-outside", name=variable.name, assumption=variable.assumption)
            )
        point = surface.point(x.copy(), second_order=True)
        if point.finite and not (free and _may_be_trapped(surface, point)):
            return surface, point, free
        fallback = fallback or (point if point.finite else None)
    if fallback:
        return surface, fallback, free
    raise InputError(Message("solvers.no-start" if free else "solvers.bad-start"))


def _may_be_trapped(surface: Surface, point: Point) -> bool:
    """A variable's gradient that is zero by symmetry would stay zero."""
    stuck = not all(point.gradient[span].any() for span in surface.layout.spans)
    return stuck and not surface.quadratic and not curvature(surface, point).definite


def _named_data(objective: Objective, data: Any) -> dict[str, Any]:
    """A data frame may have more columns than the objective uses."""
    used = {array.name for array in objective.problem.arrays} | set(objective.scope.sizes)
    if hasattr(data, "columns"):
        return {name: data[name] for name in data.columns if name in used and name not in objective.wrt}
    if not isinstance(data, Mapping | None):
        raise InputError(Message("solvers.not-named", kind=type(data).__name__))
    return {str(k): v for k, v in (data or {}).items() if str(k) in used or k not in objective.scope.names}


def _named_start(objective: Objective, start: Any) -> dict[str, Any]:
    if start is None or isinstance(start, Mapping):
        named = {str(name): value for name, value in (start or {}).items()}
    elif len(objective.wrt) == 1:
        named = {objective.wrt[0]: start}
    else:
        raise InputError(Message("solvers.start-not-named", names=objective.wrt))
    for name in named:
        objective.variable(name)
    return named


def _numbers(given: Any, name: str) -> Any:
    """Real and finite. An array of numbers is neither copied nor converted."""
    if isinstance(given, int | np.integer):
        return given
    if hasattr(given, "isna") and np.any(given.isna()):
        given = given.astype(object).where(given.notna(), np.nan)
    if hasattr(given, "toarray"):
        raise InputError(Message("solvers.sparse", name=name))
    if np.ma.is_masked(given):
        given = given.astype(float).filled(np.nan)
    try:
        array = given if blocks.is_dask(given) else np.asarray(given)
    except ValueError:
        raise InputError(Message("solvers.ragged", name=name)) from None
    try:
        array = array if array.dtype.kind in "biuf" else support.as_floats(given, name)
    except ValueError as error:
        raise InputError(str(error)) from None
    if array.dtype.kind == "c":
        raise InputError(Message("solvers.complex", name=name))
    # The sum finds a bad entry with no temporary. If it overflows by itself, the search below finds none.
    if array.dtype.kind == "f" and not np.isfinite(array.sum()):
        for place in np.argwhere(np.atleast_1d(~np.isfinite(array)))[:1].tolist():
            key = "solvers.missing-entry" if array.ndim else "solvers.missing"
            raise InputError(Message(key, name=name, place=", ".join(map(str, place))))
    return array


def _free_shapes(objective: Objective, free: list[Sym], given: dict[str, Any]) -> dict[Sym, tuple[int, ...]]:
    """The shapes of the variables that have no start, from the sizes of the other arrays."""
    known = {name: shape for name, shape in objective.shapes.items() if name not in {v.name for v in free}}
    dims = {dim for v in free for dim in declared(v) if isinstance(dim, str)}
    try:
        sizes = support.read_arrays(
            {name: given[name] for name in known if name in given},
            known,
            (),
            lambda array, _: array if hasattr(array, "shape") else np.asarray(array),
        )
    except ValueError as error:
        raise InputError(str(error)) from None
    for dim in sorted(dims - sizes.keys()):
        if not isinstance(given.get(dim), int | np.integer) or given[dim] < 1:
            raise InputError(Message("solvers.no-size", dim=dim, example=f'data={{"{dim}": 3}}'))
        sizes[dim] = given[dim]
    return {v: tuple(sizes.get(dim, dim) for dim in declared(v)) for v in free}


def _check_assumptions(objective: Objective, values: dict[Any, Any]) -> None:
    try:
        support.check_assumptions(values, formulas(objective).assumed)
    except ValueError as error:
        raise InputError(str(error)) from None


def _guesses(shapes: dict[Sym, tuple[int, ...]], rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    """Zero; then small random entries, which break symmetry; then positive ones of several sizes."""

    def guess(variable: Sym, centre: float, spread: float) -> Any:
        shape = shapes[variable]
        noise = spread * rng.uniform(-1, 1, shape)
        if variable.assumption == "positive-definite":
            return (abs(centre) or 1) * (np.eye(shape[0]) if shape else 1.0)
        if variable.assumption == "positive":
            return (abs(centre) or 1) + noise / 2
        if len(shape) == 2 and variable.shape[0] == variable.shape[1]:
            return centre * np.eye(shape[0]) + (noise + noise.T) / (2 * shape[0])
        return centre + noise

    yield {v.name: guess(v, 0, 0) for v in shapes}
    if shapes:
        yield {v.name: guess(v, 0, 0.5) for v in shapes}
        for size in (0.5, 2, 1e-2, 1e2, 1e-4, 1e4, 1e-8, 1e8):
            for centre in (size, -size):
                yield {v.name: guess(v, centre, size / 4) for v in shapes}
        # A location and a scale, say, may need unlike signs and sizes.
        for _ in range(40):
            yield {v.name: guess(v, c, abs(c)) for v in shapes for c in [rng.normal() * 10 ** rng.normal()]}
