"""What a command hands back to be printed and written."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reports.document import Document


@dataclass(frozen=True)
class Outcome:
    """`shown` goes to the terminal and `data` to --json. -o takes `page`, or else `shown`.

    `problems` are inputs that could not be read while the others were. `lines` are printed first and
    never wrapped, for editors to read.
    """

    shown: Document
    data: dict[str, Any]
    passed: bool
    page: Document | None = None
    files: Mapping[Path, str] = field(default_factory=dict)
    problems: Sequence[str] = ()
    lines: Sequence[str] = ()
