"""What a solver returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from derive import stored
from derive.message import Message
from numeric.findings import Finding


@stored.record("iteration")
@dataclass(frozen=True)
class Record:
    """The state after an iteration. `rate` is the learning rate, or the fraction of Newton's step taken.

    `parameters` is shaped like the solution, and is None when there are too many to keep.
    """

    iteration: int
    value: float
    gradient_norm: float
    rate: float | None
    parameters: dict[str, Any] | None


@dataclass(frozen=True)
class Result:
    """`history` begins with the start and ends with the solution. That of a long run is thinned."""

    solution: dict[str, Any]
    value: float
    converged: bool
    history: tuple[Record, ...] = field(repr=False)
    method: str
    iterations: int
    findings: tuple[Finding, ...]
    message: Message


@dataclass(frozen=True)
class Verdict:
    """What a point is. `error` is the relative change that the gradient still asks for.

    `direction` leads from a saddle to the point `lower`, and otherwise to where there is no minimum.
    """

    kind: Literal["minimum", "unfinished", "saddle", "unbounded", "asymptote", "edge"]
    error: float
    direction: np.ndarray | None = None
    lower: np.ndarray | None = None
