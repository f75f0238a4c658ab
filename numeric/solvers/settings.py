"""The options of a run, checked."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from derive.errors import InputError
from derive.message import Message

DESCENTS = ("gd", "sgd", "minibatch", "adagrad")
METHODS = ("auto", "normal", "eigen", "newton", "trust-region", "lbfgs", "newton-cg", *DESCENTS)
TOLERANCE = 1e-8

# A setting's type, its least value, and the words for both.
_RANGES: dict[str, tuple[Any, float, str]] = {
    "learning_rate": (Real, math.ulp(0), "solvers.positive"),
    "tol": (Real, 0, "solvers.not-negative"),
    "loss_below": (Real, -math.inf, "solvers.finite"),
    "batch_size": (Integral, 1, "solvers.count"),
    "max_iter": (Integral, 0, "solvers.whole"),
    "seed": (Integral, 0, "solvers.whole"),
}


@dataclass(frozen=True)
class Settings:
    method: str = "auto"
    learning_rate: float | None = None
    decay: bool = False
    batch_size: int | None = None
    simultaneous: bool = True
    tol: float | None = None
    loss_below: float | None = None
    max_iter: int | None = None
    seed: int | None = 0
    progress: bool | None = None
    scale: bool | str = True  # "auto" is for a `DesignMatrix`

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            choices = ", ".join(METHODS)
            raise InputError(Message("solvers.no-method", method=repr(self.method), choices=choices))
        for name, (kind, least, wanted) in _RANGES.items():
            value: Any = getattr(self, name)
            if value is not None and not (
                isinstance(value, (int, kind)) and math.isfinite(value) and value >= least
            ):
                raise InputError(
                    Message("solvers.must-be", name=name, wanted=Message(wanted), value=repr(value))
                )
        if self.tunes_descent and self.method not in ("auto", *DESCENTS):
            raise InputError(Message("solvers.for-descent", descents=", ".join(DESCENTS), method=self.method))
        if self.method == "gd" and self.batch_size is not None:
            raise InputError(Message("solvers.no-batches", option="method"))

    @property
    def tunes_descent(self) -> bool:
        return bool(self.learning_rate or self.decay or self.batch_size or not self.simultaneous)

    @property
    def rescales(self) -> bool:
        """A rate that is set by hand refers to the user's own columns, unless `scale` says otherwise."""
        return self.learning_rate is None if self.scale == "auto" else bool(self.scale)

    @property
    def tolerance(self) -> float:
        return TOLERANCE if self.tol is None else self.tol
