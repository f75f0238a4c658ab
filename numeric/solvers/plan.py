"""What follows from an objective and the shapes of its arrays. It is worked out once for repeated fits."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from derive import Objective
from derive.codegen.arrays import by_own_names, read_arrays
from derive.codegen.program import Program
from derive.core.nodes import Sym, declared, parted
from derive.errors import InputError
from derive.message import Message
from numeric.solvers.formulas import formulas
from numeric.solvers.layout import Layout


@dataclass(frozen=True)
class Plan:
    """`objective` has the shapes that the arrays settle, and `program` is that of its value.

    `arrays` has, by the caller's name for each that is used, the objective's name and the shape to give it.
    `numbers` are the sizes, and the scalars that came as whole numbers. The `free` variables have no start.
    """

    objective: Objective
    program: Program
    arrays: dict[str, tuple[str, tuple[int, ...]]]
    numbers: dict[Any, Any]
    free: dict[Sym, tuple[int, ...]]
    layout: Layout


def plan_for(objective: Objective, given: dict[str, Any], started: tuple[str, ...]) -> Plan:
    """`given` holds the data, and the starts of the variables in `started`."""
    outlines = {name: _outline(objective, name, value) for name, value in given.items()}
    return _plan(objective, started, **outlines)


def _outline(objective: Objective, name: str, value: Any) -> Any:
    """An array's shape. A number that may be a size stands for itself."""
    if isinstance(value, (int, np.integer)):
        return value
    if value.shape or (name in objective.scope.names and name not in objective.scope.sizes):
        return value.shape
    return np.asarray(value)[()].astype(float)


@lru_cache(maxsize=16)
def stand_in(shape: tuple[int, ...]) -> np.ndarray:
    """It takes no memory."""
    return np.broadcast_to(0.0, shape)


@lru_cache(maxsize=64, typed=True)
def _plan(objective: Objective, started: tuple[str, ...], /, **outlines: Any) -> Plan:
    given = {name: stand_in(each) if type(each) is tuple else each for name, each in outlines.items()}
    objective = objective.with_arrays(
        {k: v for k, v in given.items() if k not in started}, {k: given[k] for k in started}
    )
    unused = objective.scope.names.keys() - objective.shapes.keys() - objective.scope.sizes
    given = {
        name: value for name, value in by_own_names(given, objective.shapes).items() if name not in unused
    }
    free = _free_shapes(objective, [v for v in objective.problem.variables if v.name not in started], given)
    given |= {variable.name: stand_in(shape) for variable, shape in free.items()}
    compiled = formulas(objective)
    values = compiled.shaped(program := compiled.program("value"), given)
    sources = by_own_names({k: k if type(v) is tuple else 0 for k, v in outlines.items()}, objective.shapes)
    arrays = {
        name: (own, values[own].shape) for own, name in sources.items() if name and own in program.shapes
    }
    free = {variable: values[variable.name].shape for variable in free}
    others = {own for own, _ in arrays.values()} | {variable.name for variable in free}
    numbers = {key: value for key, value in values.items() if key not in others}
    return Plan(
        objective, program, arrays, numbers, free, Layout.of(objective.problem.variables, values, given)
    )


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
