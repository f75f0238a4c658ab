"""The caller's data and start, checked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from derive import Objective
from derive.codegen import blocks
from derive.codegen.arrays import as_floats, by_own_names, read_arrays
from derive.core.nodes import Sym, declared, parted
from derive.errors import InputError
from derive.message import Message
from numeric.solvers.formulas import formulas
from numeric.solvers.layout import Layout
from numeric.solvers.linear.design import Design
from numeric.solvers.linear.features import DesignMatrix
from numeric.solvers.surface import Surface


@dataclass(frozen=True)
class Task:
    """`surface` holds the start, with zeros for the variables that are `free` of one.

    `columns` are the names in data frames. The `unchecked` arrays may yet have entries that are not finite.
    """

    surface: Surface
    free: list[Sym]
    designs: dict[str, DesignMatrix]
    columns: dict[str, list[str]]
    unchecked: dict[str, Any]

    def require_finite(self, but: str = "") -> None:
        """NaN is let through where a zero always multiplies it, as for the missing entries of a table."""
        for name in [name for name in self.unchecked if name != but]:
            array = self.unchecked.pop(name)
            if not _is_finite(array) and (np.isinf(array).any() or not self._ignores_nan):
                _require_finite(array, name)

    @cached_property
    def _ignores_nan(self) -> bool:
        """Judged away from 0, where a variable itself would be that zero."""
        layout, random = self.surface.layout, np.random.default_rng(0)
        start = layout.pack([self.surface.given[variable.name] for variable in layout.variables])
        return self.surface.point(np.where(start, start, random.uniform(0.1, 0.2, start.size))).finite


def read(objective: Objective, data: Any, start: Any, sign: int) -> Task:
    if not isinstance(objective, Objective):
        raise InputError(Message("solvers.not-objective", kind=type(objective).__name__))
    given, chosen = named_data(objective, data), named_start(objective, start)
    chosen = {name: given.pop(name) for name in objective.wrt if name in given} | chosen
    columns = {name: list(map(str, v.columns)) for name, v in given.items() if hasattr(v, "columns")}
    given = {name: _numbers(value, name) for name, value in (given | chosen).items()}
    for name in chosen:
        _require_finite(given[name], name)
    designs = {name: value for name, value in given.items() if isinstance(value, DesignMatrix)}
    lazy = {name: value for name, value in given.items() if isinstance(value, blocks.Mapped)}
    lazy |= {k: blocks.Mapped(Design.plain(v.terms), v.data.X, v.shape[1:]) for k, v in designs.items()}
    given |= {name: _stand_in(value.shape) for name, value in lazy.items()}
    objective = objective.with_arrays(
        {k: v for k, v in given.items() if k not in chosen}, {k: given[k] for k in chosen}
    )
    given, lazy, designs, columns = (
        by_own_names(d, objective.shapes) for d in (given, lazy, designs, columns)
    )
    unused = objective.scope.names.keys() - objective.shapes.keys() - objective.scope.sizes
    given = {name: value for name, value in given.items() if name not in unused}
    free = [v for v in objective.problem.variables if v.name not in chosen]
    given |= {v.name: np.zeros(shape) for v, shape in _free_shapes(objective, free, given).items()}
    compiled = formulas(objective)
    values = compiled.read(compiled.program("value"), given) | lazy
    surface = Surface(objective, values, Layout(objective.problem.variables, values, given), sign)
    unchecked = {name: values[name] for name in objective.shapes if name not in (*objective.wrt, *lazy)}
    return Task(surface, free, designs, columns, unchecked)


def named_data(objective: Objective, data: Any) -> dict[str, Any]:
    """A data frame may have more columns than the objective uses."""
    if hasattr(data, "columns"):
        used = {*objective.scope.names, *objective.scope.sizes} - set(objective.wrt)
        return {name: data[name] for name in data.columns if name in used}
    if not isinstance(data, Mapping | None):
        raise InputError(Message("solvers.not-named", kind=type(data).__name__))
    return {str(name): value for name, value in (data or {}).items()}


def named_start(objective: Objective, start: Any) -> dict[str, Any]:
    if start is None or isinstance(start, Mapping):
        named = {str(name): value for name, value in (start or {}).items()}
    elif len(objective.wrt) == 1:
        named = {objective.wrt[0]: start}
    else:
        raise InputError(Message("solvers.start-not-named", names=objective.wrt))
    for name in named.keys() - set(objective.wrt):
        objective.variable(name)
    return named


@lru_cache(maxsize=16)
def _stand_in(shape: tuple[int, ...]) -> np.ndarray:
    """It takes no memory."""
    return np.broadcast_to(0.0, shape)


def _numbers(given: Any, name: str) -> Any:
    """Real. An array of numbers is neither copied nor converted."""
    plain = type(given) is np.ndarray and given.dtype.kind in "biuf"
    if plain or isinstance(given, (int, np.integer, DesignMatrix, blocks.Mapped)):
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
    array = array if array.dtype.kind in "biuf" else as_floats(given, name)
    if array.dtype.kind == "c":
        raise InputError(Message("solvers.complex", name=name))
    return array


def _is_finite(array: Any) -> bool:
    """The sum finds a bad entry with no temporary. It may overflow by itself, so False is not final."""
    return not (hasattr(array, "dtype") and array.dtype.kind == "f") or bool(np.isfinite(array.sum()))


def _require_finite(array: Any, name: str) -> None:
    if not _is_finite(array):
        for place in np.argwhere(np.atleast_1d(~np.isfinite(array)))[:1].tolist():
            key = "solvers.missing-entry" if array.ndim else "solvers.missing"
            raise InputError(Message(key, name=name, place=", ".join(map(str, place))))


def _with_shape(array: Any, name: str) -> Any:
    return array if hasattr(array, "shape") else np.asarray(array)


def _free_shapes(objective: Objective, free: list[Sym], given: dict[str, Any]) -> dict[Sym, tuple[int, ...]]:
    """The shapes of the variables that have no start, from the sizes of the other arrays."""
    names = {v.name for v in free}
    known = {name: shape for name, shape in objective.shapes.items() if name not in names}
    dims = {dim for v in free for dim in declared(v) if isinstance(dim, str)}
    sizes = read_arrays({name: given[name] for name in known if name in given}, known, (), _with_shape)
    numbers = {name: value for name, value in given.items() if isinstance(value, (int, np.integer))}
    sizes = by_own_names(numbers, {" ": tuple(dims)}) | sizes
    for dim in sorted(dims):
        if not sizes.get(dim, 0) >= 1:
            dim = parted(dim)[0]
            raise InputError(Message("solvers.no-size", dim=dim, example=f'data={{"{dim}": 3}}'))
    return {v: tuple(sizes.get(dim, dim) for dim in declared(v)) for v in free}
