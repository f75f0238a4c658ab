"""The caller's data and start, checked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np

from derive import Objective
from derive.codegen import blocks
from derive.codegen.arrays import as_floats
from derive.codegen.program import lazily
from derive.core.nodes import Sym
from derive.errors import InputError
from derive.message import Message
from numeric.cached import cached_property
from numeric.solvers.linear.design import Design
from numeric.solvers.linear.features import DesignMatrix
from numeric.solvers.plan import plan_for, stand_in
from numeric.solvers.reductions import is_finite
from numeric.solvers.surface import Surface


@dataclass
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
    plan = plan_for(objective, given, tuple(chosen))
    values = plan.numbers | {variable.name: np.zeros(shape)[()] for variable, shape in plan.free.items()}
    designs, lazy = {}, {}
    for name, (own, shape) in plan.arrays.items():
        array = given[name]
        if isinstance(array, DesignMatrix):
            designs[own], array = array, blocks.Mapped(Design.plain(array.terms), array.data.X, shape[1:])
        if isinstance(array, blocks.Mapped):
            lazy[own], values[own] = array, stand_in(shape)
        else:
            array = lazily(array, own)
            array = array if array.shape == shape else array.reshape(shape)
            values[own] = array if shape else array[()]
    objective, values = plan.objective, plan.program.with_labels_checked(values) | lazy
    columns = {plan.arrays[name][0]: each for name, each in columns.items() if name in plan.arrays}
    unchecked = {name: values[name] for name in objective.shapes if name not in (*objective.wrt, *lazy)}
    return Task(Surface(objective, values, plan.layout, sign), list(plan.free), designs, columns, unchecked)


def named_data(objective: Objective, data: Any) -> dict[str, Any]:
    """A data frame may have more columns than the objective uses."""
    if hasattr(data, "columns"):
        used = {*objective.scope.names, *objective.scope.sizes} - set(objective.wrt)
        return {name: data[name] for name in data.columns if name in used}
    if data is not None and not isinstance(data, (dict, Mapping)):
        raise InputError(Message("solvers.not-named", kind=type(data).__name__))
    return {str(name): value for name, value in (data or {}).items()}


def named_start(objective: Objective, start: Any) -> dict[str, Any]:
    if start is None:
        return {}
    if isinstance(start, Mapping):
        named = {str(name): value for name, value in start.items()}
    elif len(objective.wrt) == 1:
        named = {objective.wrt[0]: start}
    else:
        raise InputError(Message("solvers.start-not-named", names=objective.wrt))
    for name in named.keys() - set(objective.wrt):
        objective.variable(name)
    return named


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
    return lazily(array, name) if blocks.is_dask(array) else array


def _is_finite(array: Any) -> bool:
    """A large array's sum finds a bad entry with no temporary. It may overflow, so False is not final."""
    if isinstance(array, float):
        return isfinite(array)
    if not (hasattr(array, "dtype") and array.dtype.kind == "f"):
        return True
    return is_finite(np.asarray(array.sum()) if blocks.is_large(array) else array)


def _require_finite(array: Any, name: str) -> None:
    if not _is_finite(array):
        for place in np.argwhere(np.atleast_1d(~np.isfinite(array)))[:1].tolist():
            key = "solvers.missing-entry" if array.ndim else "solvers.missing"
            raise InputError(Message(key, name=name, place=", ".join(map(str, place))))
