"""A run in progress: where it is, its history, and whether it has been told to stop."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from numeric.cached import cached_property
from numeric.findings import Finding
from numeric.solvers.curvature import Curvature, curvature, length
from numeric.solvers.reductions import largest
from numeric.solvers.result import Record, Verdict
from numeric.solvers.settings import Settings
from numeric.solvers.surface import Point, Surface

MOST_RECORDS = 4000
MOST_PARAMETERS = 100  # in a record


class Run:
    """`limit` is the number of iterations allowed, which a method may set if the caller has not."""

    def __init__(self, surface: Surface, settings: Settings, start: Point) -> None:
        self.surface, self.settings = surface, settings
        self.start = self.point = start
        self.first_size = float(largest(np.abs(start.x)))
        self.iterations, self.limit = 0, 0
        self.findings: list[Finding] = []
        self.hopeless: Verdict | None = None  # once the objective is seen to have no minimum ahead
        # The iteration, the point's size and the answer at the last look for a runaway.
        self.watched = 16, self.first_size, False
        self.warm = False  # once there is nothing more to gain from a fit to some of the rows
        self.judged: tuple[Point, Verdict] | None = None
        self.errors: dict[bool, float] = {}  # what `error` has found at this point
        self._kept = [self._entry(None)]
        self._last, self._stride = self._kept[0], 1
        self._bar: Any = None
        self.allow(1000)

    @cached_property
    def opening(self) -> Point:
        """The start, on thinned rows where there are such."""
        thinned = self.surface.thinned
        return thinned.point(self.start.x, second_order=True) if thinned else self.start

    @property
    def first_curvature(self) -> Curvature:
        return curvature(self.surface.thinned or self.surface, self.opening)

    @property
    def first_hessian(self) -> np.ndarray:
        return (self.surface.thinned or self.surface).hessian(self.opening)

    def continued(self, surface: Surface, start: Point, convert: Callable[[np.ndarray], np.ndarray]) -> Run:
        """The same run in other coordinates, to which `convert` takes a point. `start` is where it stands."""
        run = Run(surface, self.settings, start)
        run._kept = [(*entry[:-1], None if entry[-1] is None else convert(entry[-1])) for entry in self._kept]
        run._last = run._kept[-1] if self._kept[-1] is self._last else run._last
        run.iterations, run._stride, run.warm = self.iterations, self._stride, True
        run.amend(start)
        return run

    def allow(self, iterations: int) -> None:
        self.limit = iterations if self.settings.max_iter is None else self.settings.max_iter

    @property
    def reached_threshold(self) -> bool:
        """For `maximize` the threshold is passed from below."""
        threshold = self.settings.loss_below
        return threshold is not None and self.point.value < self.surface.sign * threshold

    @property
    def over(self) -> bool:
        return self.iterations >= self.limit or self.reached_threshold

    def advance(self, point: Point, rate: float | None = None) -> None:
        self.point, self.errors = point, {}
        self.iterations += 1
        self._last = self._entry(rate)
        if self.iterations % self._stride == 0:
            self._kept.append(self._last)
        if len(self._kept) >= MOST_RECORDS:
            # The first quarter, where most happens, is kept whole. The rest stays evenly spaced.
            self._stride *= 2
            self._kept = [e for e in self._kept if e[0] < MOST_RECORDS // 4 or e[0] % self._stride == 0]
        if self._bar is not None:
            self._bar.total = self.limit
            self._bar.set_postfix_str(f"{self.surface.sign * point.value:.6g}", refresh=False)
            self._bar.update()

    def amend(self, point: Point) -> None:
        """Let the last iteration end at `point`."""
        kept, self.point, self.errors = self._kept[-1] is self._last, point, {}
        self._last = self._entry(self._last[3])
        if kept:
            self._kept[-1] = self._last

    def _entry(self, rate: float | None) -> tuple[int, float, float, float | None, np.ndarray | None]:
        x, value, gradient = self.point.x, self.surface.sign * self.point.value, self.point.gradient
        small = x.size <= MOST_PARAMETERS
        return self.iterations, value, length(gradient), rate, x if small else None

    def history(
        self, named: Callable[[np.ndarray], dict[str, Any]], last: dict[str, Any]
    ) -> tuple[Record, ...]:
        """`named` turns a point into the caller's variables, which at the end are `last`."""
        entries = self._kept[:-1] if self._kept[-1] is self._last else self._kept
        records = [
            Record(k, value, norm, rate, None if x is None else named(x))
            for k, value, norm, rate, x in entries
        ]
        k, value, norm, rate, x = self._last
        return (*records, Record(k, value, norm, rate, None if x is None else last))

    def showing_progress(self, label: str) -> AbstractContextManager[Any]:
        asked = self.settings.progress
        if not (sys.stderr is not None and sys.stderr.isatty() if asked is None else asked):
            return nullcontext()
        from tqdm import tqdm

        self._bar = tqdm(desc=label, delay=0 if asked else 1, leave=bool(asked))
        return self._bar
