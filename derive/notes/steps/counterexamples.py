"""Small numbers at which a step fails."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from derive.claims.judge import round_counterexample
from derive.notes.reading.functions import STEP
from derive.notes.steps.comparison import Comparison
from derive.verdict import Counterexample

_DIGITS = 6


def counterexample(failed: Comparison) -> Counterexample | None:
    """There is none to show where a function that the document leaves open had to be made up."""
    if any("#" in symbol.name or "()" in symbol.name for side in failed.sides for symbol in side.symbols):
        return None
    arrays = failed.reading.arrays.items()
    positive = {name: "positive" for name, array in arrays if array.scalar and not array.assumption}
    likely = failed.checker.but(assume={**positive, **failed.assume})  # as counts, rates and weights are
    found = (
        round_counterexample(likely, *failed.sides, failed.check)
        if positive and STEP not in positive
        else None
    )
    found = found or round_counterexample(failed.checker, *failed.sides, failed.check)
    point = found.point.items() if found else ()
    return found and replace(found, point={name.rstrip("∙"): _short(x) for name, x in point if name != STEP})


def _short(value: Any) -> Any:
    """What was solved for has all its digits."""
    if isinstance(value, list):
        return list(map(_short, value))
    return float(f"{value:.{_DIGITS}g}") if isinstance(value, float) else value
