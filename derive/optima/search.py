"""A numerical search for a feasible point that is better than a supposed optimum."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from derive.check.checker import Checker
from derive.check.draws import admits
from derive.check.floats import Floats
from derive.check.point import Point
from derive.core import nodes
from derive.core.nodes import Node, Relation, Sym
from derive.optima.constraints import Constraint

_DATA, _ITERATIONS = 2, 25  # draws of the data, and steps from each start
_SPREADS = (0.05, 0.5, 1, 2, 4, 8)  # of the starts, relative to the point's size
_RADII, _DIRECTIONS = (1e-3, 1e-2), 32  # of the neighbourhood in which an optimum is local
_STEP, _FEASIBLE, _GAIN = 1e-6, 1e-11, 1e-4  # a violation of ε may gain about √ε


class _Landscape:
    """The objective times `sign`, and the constraints, at one draw of the data, by the variables' entries."""

    def __init__(
        self, point: Point, variables: Sequence[Sym], objective: Node, gaps: Sequence[Constraint], sign: int
    ) -> None:
        self.point, self.variables, self.objective, self.sign = point, variables, objective, sign
        self.constraints = gaps
        self.arrays = [point.floats(v) for v in variables]
        self.centre = np.concatenate([array.ravel() for array in self.arrays])
        self.size = float(np.abs(self.centre).max()) or 1.0

    def _moved(self, batch: np.ndarray) -> dict[Sym, np.ndarray]:
        parts = np.split(batch, np.cumsum([array.size for array in self.arrays])[:-1], axis=1)
        moved = {}
        for variable, array, part in zip(self.variables, self.arrays, parts, strict=True):
            part = part.reshape(-1, *array.shape)
            moved[variable] = (part + part.swapaxes(-1, -2)) / 2 if variable.symmetric else part
        return moved

    def __call__(self, batch: np.ndarray) -> list[np.ndarray]:
        """For each row: the value, then each constraint's gaps."""
        floats = Floats(self.point, self._moved(batch))
        return [self.sign * floats(self.objective), *(floats(each.array) for each in self.constraints)]

    def best(self, batch: np.ndarray) -> float:
        """The least value among the feasible rows."""
        (values, *gaps), moved = self(batch), self._moved(batch)
        allowed = np.isfinite(values[:, 0])
        for each, gap in zip(self.constraints, gaps, strict=True):
            allowed &= ((np.abs(gap) if each.is_equation else gap) <= _FEASIBLE).all(axis=1)
        for variable, arrays in moved.items():
            allowed &= [admits(array, variable.assumption) for array in arrays]
        return float(values[allowed].min(initial=np.inf))

    def descended(self, start: np.ndarray) -> list[np.ndarray]:
        """The points on SLSQP's way."""
        from scipy.optimize import minimize

        steps = _STEP * self.size * np.eye(start.size)

        @lru_cache(maxsize=1)
        def linearised(key: bytes) -> list[tuple[np.ndarray, np.ndarray]]:
            x, n = np.frombuffer(key), start.size
            parts = self(np.vstack([x, x + steps, x - steps]))
            return [(p[0], (p[1 : n + 1] - p[n + 1 :]).T / (2 * steps[0, 0])) for p in parts]

        constraints = [
            {
                "type": "eq" if each.is_equation else "ineq",
                "fun": lambda x, k=k: -linearised(x.tobytes())[k][0],
                "jac": lambda x, k=k: -linearised(x.tobytes())[k][1],
            }
            for k, each in enumerate(self.constraints, 1)
        ]
        way = [start]
        result = minimize(
            lambda x: linearised(x.tobytes())[0][0][0],
            start,
            jac=lambda x: linearised(x.tobytes())[0][1][0].copy(),
            method="SLSQP",
            constraints=constraints,
            callback=lambda x: way.append(x.copy()),
            options={"maxiter": _ITERATIONS, "ftol": _FEASIBLE},
        )
        return [*way, result.x]

    def is_beaten(self, nearby: bool) -> bool:
        random, centre = np.random.default_rng(0), self.centre
        here = self(centre[None])[0].item()
        if nearby:
            directions = np.vstack([np.eye(centre.size), random.normal(size=(_DIRECTIONS, centre.size))])
            moves = [side * radius * self.size * directions for radius in _RADII for side in (1, -1)]
            rounding = 64 * np.finfo(float).eps * max(abs(here), 1)
            return all(self.best(centre + np.vstack(moves[k : k + 2])) < here - rounding for k in (0, 2))
        starts = (centre + spread * self.size * random.normal(size=centre.size) for spread in _SPREADS)
        bar = here - _GAIN * max(abs(here), 1)
        return any(self.best(np.array(self.descended(start))) < bar for start in starts)


def is_beaten(
    objective: Node,
    constraints: Sequence[Constraint],
    values: Mapping[Sym, Node],
    maximize: bool,
    nearby: bool = False,
    assume: Mapping[str, str] | None = None,
    given: Sequence[Relation] = (),
) -> bool:
    """Is a better feasible point found, for some data that meet `assume` and `given`? Not to is no proof.

    With `nearby`, only the neighbourhood is searched, as for a local optimum without constraints.
    """
    defined = [Relation("=", v, nodes.spread(value, v.shape)) for v, value in values.items()]
    anchors = (objective, *(each.array for each in constraints))
    checker = Checker(*anchors, assume=assume, given=[*defined, *given], points=_DATA)
    has_data = any(not each.symbols <= set(values) for each in (*anchors, *values.values()))
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        return any(
            _Landscape(point, list(values), objective, constraints, -1 if maximize else 1).is_beaten(nearby)
            for point in checker.usual[: _DATA if has_data else 1]
        )
