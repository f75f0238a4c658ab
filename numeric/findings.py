"""What a fit or a table reader noticed about the data."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from derive import stored
from derive.message import Message

Kind = Literal[
    "collinear",
    "constant",
    "separation",
    "singular-scatter",
    "boundary",
    "diverged",
    "not-converged",
    "infeasible",
    "unbounded",
    "rows-dropped",
    "ignored-column",
]


@stored.record("finding")
@dataclass(frozen=True)
class Finding:
    kind: Kind
    columns: tuple[str, ...]
    message: Message

    def __str__(self) -> str:
        return str(self.message)


class FindingWarning(UserWarning):
    """The warning as which the library raises a finding."""


def warn(findings: Iterable[Finding], depth: int = 1) -> None:
    """Raise each finding as a warning, at the user's line, which is `depth` calls above the caller's."""
    for finding in findings:
        warnings.warn(str(finding.message), FindingWarning, stacklevel=2 + depth)
