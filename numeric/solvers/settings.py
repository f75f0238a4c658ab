"""The options of a run, checked."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from derive.errors import InputError

DESCENTS = ("gd", "sgd", "minibatch", "adagrad")
METHODS = ("auto", "normal", "eigen", "newton", "trust-region", "lbfgs", "newton-cg", *DESCENTS)
TOLERANCE = 1e-8


@dataclass(frozen=True)
class Settings:
    method: str
    learning_rate: float | None
    decay: bool
    batch_size: int | None
    simultaneous: bool
    tol: float | None
    loss_below: float | None
    max_iter: int | None
    seed: int | None
    progress: bool | None
    scale: bool = True

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"There is no method {self.method!r}. Choose from {', '.join(METHODS)}.")
        self._require("learning_rate", Real, math.ulp(0), "a positive number")
        self._require("tol", Real, 0, "a number that is not negative")
        self._require("loss_below", Real, -math.inf, "a finite number")
        self._require("batch_size", Integral, 1, "a positive whole number")
        self._require("max_iter", Integral, 0, "a whole number that is not negative")
        self._require("seed", Integral, 0, "a whole number that is not negative")
        if self.tunes_descent and self.method not in ("auto", *DESCENTS):
            raise InputError(
                f"learning_rate, decay, batch_size and simultaneous are for {', '.join(DESCENTS)}, "
                f"not for {self.method}."
            )
        if self.method == "gd" and self.batch_size is not None:
            raise InputError('gd uses all the rows at each step. For batch_size, use method="minibatch".')

    def _require(self, name: str, kind: Any, least: float, wanted: str) -> None:
        value = getattr(self, name)
        if value is not None and not (isinstance(value, kind) and math.isfinite(value) and value >= least):
            raise InputError(f"{name} must be {wanted}, not {value!r}.")

    @property
    def tunes_descent(self) -> bool:
        return bool(self.learning_rate or self.decay or self.batch_size or not self.simultaneous)

    @property
    def tolerance(self) -> float:
        return TOLERANCE if self.tol is None else self.tol
