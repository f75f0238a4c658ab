"""Batch, stochastic and mini-batch descent, and Adagrad. An iteration is one pass over the rows."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from derive.message import Message
from numeric.findings import Finding
from numeric.solvers.batches import Batches, Gradient
from numeric.solvers.coordinates import Coordinates, coordinates
from numeric.solvers.curvature import curvature, rounding, spectrum
from numeric.solvers.run import Run
from numeric.solvers.surface import Point
from numeric.solvers.verdict import error, is_running_away, judge

_BATCH_SIZES = {"sgd": 1, "minibatch": 32}
_UPDATES = 100_000  # allowed by default
_JAMMED = 1e-6  # of the default rate: a step this short that gains nothing is against a kink or an edge
_BLOWN_UP = 1e6  # times the objective's own size


class Descent:
    """A rate set by hand is used as it is. The default comes from the Hessian and is halved if it overshoots.

    By default a batch's gradient is corrected by that batch's own error at the start of the pass (SVRG).
    The noise then dies away at the minimum, so that a constant rate converges.
    """

    def __init__(self, run: Run, method: str) -> None:
        self.run, self.surface, self.settings = run, run.surface, run.settings
        size = run.settings.batch_size or _BATCH_SIZES.get(method)
        self.batches = Batches(run.surface, size) if size else None
        self.rng = np.random.default_rng(run.settings.seed)
        self.by_hand = run.settings.learning_rate is not None
        self.adagrad = method == "adagrad"
        self.squares = np.zeros(run.point.x.size)
        self.updates, self.caution = 0, 1.0
        self.coordinates = self._coordinates()
        self.rate = run.settings.learning_rate or self._default_rate()
        per_pass = (self.batches.count if self.batches else 1) * (
            1 if run.settings.simultaneous else run.point.x.size
        )
        plain = self.by_hand or run.settings.decay
        run.allow(max(_UPDATES // per_pass, 10 if plain else 1000 if per_pass <= 1000 else 100))

    def go(self) -> None:
        run, model = self.run, curvature(self.surface, self.run.point)
        ceiling = run.point.value + _BLOWN_UP * model.reach(run.point) ** 2
        while not run.over:
            # The Hessian is renewed each time the count doubles, and to confirm a forecast of convergence.
            doubled = run.iterations.bit_count() == 1 and run.iterations >= 4
            due = self.settings.tolerance and run.iterations % 2 ** (run.iterations >> 7).bit_length() == 0
            if doubled or (due and error(run, model) <= self.settings.tolerance):
                model = curvature(self.surface, run.point)
                if self._review():
                    break
            point = self._next()
            if point is None or point.value == -np.inf:
                break
            if point.finite:
                run.advance(point, self._current_rate(self.updates - 1))
            if not point.finite or point.value > ceiling:
                self._diverged()
                return
        if self.by_hand and run.point.value > run.start.value + rounding(run.start) and self._above_bound():
            self._diverged()

    def _review(self) -> bool:
        """Is the run at its end? If not, a default rate is renewed."""
        run = self.run
        if self.settings.tolerance and error(run) <= self.settings.tolerance:
            lower = None if self.by_hand else judge(run).lower
            if lower is None or not (point := self.surface.point(lower)).finite:
                return True
            run.advance(point)
        elif run.iterations >= 128 and self.settings.max_iter is None and is_running_away(run):
            return True
        if not (self.by_hand or self.adagrad or self.settings.decay):
            self.coordinates = self._coordinates()
            self.rate, self.caution = self._default_rate(), 1.0
        return run.over

    def _coordinates(self) -> Coordinates:
        """A rate that is set by hand refers to the caller's own."""
        return coordinates(self.surface, self.run.point, bool(self.settings.scale) and not self.by_hand)

    def _default_rate(self) -> float:
        """1/λmax. A single row's curvature is about the trace, and that of m rows lies between the two."""
        point, sizes = self.run.point, self.coordinates.sizes
        slope = float(np.linalg.norm(self.coordinates.slopes(point.gradient)))
        largest = sizes[-1] or slope / (np.linalg.norm(point.x) or 1) or 1.0
        if self.adagrad:  # Its rate is a length: that of the first step.
            return float(2 * slope / largest) or 1.0
        if self.batches and self.batches.count > 1:
            largest += 2 * sizes.mean() * point.x.size / self.batches.size
        return float(1 / largest)

    def _current_rate(self, updates: int) -> float:
        return self.caution * self.rate / ((updates + 1) ** 0.5 if self.settings.decay else 1)

    def _next(self) -> Point | None:
        """The point after one pass, or None if no default rate gets anywhere."""
        point, updates, squares = self.run.point, self.updates, self.squares.copy()
        noisy = self.adagrad or (self.batches is not None and self.settings.decay)
        allowed = self.run.start.value if noisy else point.value
        for _ in range(100):
            x = point.x.copy()
            for gradient, share in self._gradients():
                self._update(x, gradient, share)
            trial = self.surface.point(x)
            slack = 1e-12 * (abs(allowed) + abs(self.run.start.value)) + noisy * abs(allowed)
            if self.caution < _JAMMED and abs(trial.value - point.value) <= slack:
                return None
            if self.by_hand or trial.value == -np.inf or (trial.finite and trial.value <= allowed + slack):
                return trial
            self.caution, self.updates, self.squares = self.caution / 2, updates, squares.copy()
        return None

    def _gradients(self) -> Iterator[tuple[Gradient, float]]:
        anchor = self.run.point
        if self.batches is None:
            yield (lambda _: anchor.gradient) if self.settings.simultaneous else self.surface.gradient, 1
        elif self.by_hand or self.settings.decay:
            yield from ((estimate, 1) for estimate, _ in self.batches.epoch(self.rng))
        else:
            for estimate, share in self.batches.epoch(self.rng):
                yield _corrected(estimate, anchor.gradient - estimate(anchor.x)), share

    def _update(self, x: np.ndarray, gradient: Gradient, share: float) -> None:
        rate = share * self._current_rate(self.updates)
        for part in [slice(None)] if self.settings.simultaneous else (slice(k, k + 1) for k in range(x.size)):
            slope = self.coordinates.slopes(gradient(x), part)
            if self.adagrad:
                self.squares[part] += slope**2
                slope = slope / np.sqrt(np.where(self.squares[part] > 0, self.squares[part], 1))
            self.coordinates.move(x, -rate * slope, part)
        self.updates += 1

    def _above_bound(self) -> bool:
        return not self.adagrad and self.rate * spectrum(self.surface, self.run.start)[-1] >= 2

    def _diverged(self) -> None:
        sizes = spectrum(self.surface, self.run.start)
        facts = {"rate": self.rate, "bound": 2 / sizes[-1], "condition": sizes[-1] / sizes[0]}
        key = "solvers.diverged" if self._above_bound() else "solvers.diverged-below-bound"
        self.run.findings.append(Finding("diverged", (), Message(key, **facts)))


def _corrected(estimate: Gradient, correction: np.ndarray) -> Gradient:
    return lambda x: estimate(x) + correction
