"""The verdict on a gradient written in Python."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from derive.errors import InputError
from derive.message import Code, Message
from derive.verdict import Counterexample, Verdict
from numeric.gradcheck.mistakes import Evidence, diagnose
from numeric.gradcheck.precision import uses_float32
from numeric.gradcheck.program import Program
from numeric.gradcheck.readings import RESOLUTION, Reading
from numeric.gradcheck.survey import EVERY_COMPONENT, Survey

# A constant rounded to float32 is off by up to 6e-8. A few such constants stay within the first of these
# relative errors, and cancellation or a steep function can take them to the second.
_SINGLE_AGREES, _SINGLE_MAY_EXPLAIN = 1e-6, 1e-4


@dataclass(frozen=True)
class GradientVerdict(Verdict):
    """`worst` is an index into x.

    `error` is relative: that of the worst component of a wrong gradient, or the widest error bar within
    which a right one was confirmed.
    """

    worst: tuple[int, ...] | None = None
    error: float | None = None


def check_gradient(
    f: Any,
    grad: Callable[..., Any],
    x: Any,
    *,
    data: Mapping[str, Any] | None = None,
    wrt: str | None = None,
    seed: int = 0,
) -> GradientVerdict:
    """Whether `grad` is the gradient of `f` at `x`, and if not, what is wrong with it.

    `f` is a function of x alone, or an `Objective` whose other arrays are in `data`; `wrt` then says which
    variable x is, if `data` leaves that open. `correct` is None when the check cannot tell.
    """
    derived = None
    if hasattr(f, "compile") and hasattr(f, "wrt"):
        f, derived = _compiled(f, data or {}, wrt)
    elif data is not None or wrt is not None:
        raise InputError(Message("gradcheck.not_objective"))
    if not callable(f) or not callable(grad):
        raise InputError(Message("gradcheck.not_functions"))
    # Probing leaves f's domain and hands it complex numbers on purpose.
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return _judge(Program(f, grad, x, derived), seed)


def _compiled(loss: Any, data: Mapping[str, Any], wrt: str | None) -> tuple[Callable[..., Any], ...]:
    """An objective's value and derived gradient as functions of one variable."""
    names = [wrt] if wrt else [name for name in loss.wrt if name not in data] or list(loss.wrt)
    if len(names) != 1 or names[0] not in loss.wrt:
        raise InputError(Message("gradcheck.which_variable", names=loss.wrt))
    code, name = loss.compile(), names[0]

    def gradient(x: Any) -> Any:
        result = code.gradient(**{**data, name: x})
        return result[name] if isinstance(result, Mapping) else result

    return lambda x: code.value(**{**data, name: x}), gradient


def _judge(program: Program, seed: int) -> GradientVerdict:
    shapes = {"got": str(program.claim_shape), "wanted": str(program.shape)}
    misshapen = GradientVerdict(False, "shape", Message("gradcheck.shape", **shapes))
    if not program.fits and not program.flipped:
        return misshapen
    if not np.isfinite(program.start_value):
        return GradientVerdict(None, None, Message("gradcheck.undefined", value=program.start_value))
    verdict = _conclude(Survey(program, seed))
    if not program.flipped:
        return verdict
    return GradientVerdict(False, "transpose", Message("gradcheck.transpose")) if verdict else misshapen


def _conclude(survey: Survey) -> GradientVerdict:
    x = survey.program.start
    # A wrong formula can be right by accident at round numbers, and wherever the gradient vanishes.
    if np.any(abs(x - np.round(x, 1)) < 1e-6) or not all(
        r.confirmed for r in survey.real[0] + survey.best(0)
    ):
        survey.visit_nearby()
    if survey.unconfirmed() and not _refuted(survey):
        survey.visit_nearby(shrink=True)
    if refuted := _refuted(survey):
        for _ in range((3 if survey.complete else 2) - len(survey.sites)):  # to test repairs at
            survey.visit_nearby()
        return _discrepancy(survey, *refuted)
    doubt = _doubt(survey)
    return _acceptance(survey) if doubt is None else doubt


def _refuted(survey: Survey) -> tuple[int, list[Reading]] | None:
    """The first site at which the claim is shown wrong, and the readings that show it."""
    table = survey.table()
    for k, readings in enumerate(survey.real):
        if wrong := [b if b.wrong else r for r, b in zip(readings, table[k], strict=True) if r.wrong]:
            return k, wrong
    # Complex steps alone may have lost a term such as abs(x), but that would not leave a constant ratio.
    wrong = [
        column[0]
        for column in zip(*table, strict=True)
        if column[0].wrong and Evidence([[reading] for reading in column]).is_scaled()
    ]
    return (0, wrong) if wrong else None


def _discrepancy(survey: Survey, k: int, wrong: list[Reading]) -> GradientVerdict:
    program, site = survey.program, survey.sites[k]
    components = [r for r in wrong if r.probe.index is not None]
    worst = max(components or wrong, key=lambda r: (round(np.log(_relative(r)), 3), r.gap))
    mistake, mend = diagnose(survey)
    if mistake is None:
        return GradientVerdict(True, None, mend)
    single = uses_float32(program.f)
    if not single and mistake == "other" and _like_rounding(survey.best(k)):
        message = Message("gradcheck.rounded_constant", **_figures(program, worst))
        return GradientVerdict(None, None, message, worst=_index(program, worst), error=_relative(worst))
    if (error := _typical_error(survey)) < _SINGLE_MAY_EXPLAIN and (single or uses_float32(program.grad)):
        return _in_single_precision(survey, worst, error)
    parts = [mend, Message("gradcheck.nearby")] if k else [mend]
    if survey.complete and site.x.size > 1:
        parts.append(Message("gradcheck.count", wrong=len(wrong), total=site.x.size))
    parts.append(Message("gradcheck.worst", error=_relative(worst), **_figures(program, worst)))
    point = {"x": site.x.reshape(program.shape).tolist()} if site.x.size <= EVERY_COMPONENT**2 else {}
    return GradientVerdict(
        False,
        mistake,
        Message("gradcheck.sentences", parts=parts),
        Counterexample(point, worst.measured.value, worst.claimed),
        worst=_index(program, worst),
        error=_relative(worst),
    )


def _typical_error(survey: Survey) -> float:
    """The widest gap, relative to its derivative's usual size over the sites: at x itself that may be 0."""
    errors = [
        reading.gap / np.median([max(r.size, abs(r.measured.value)) for r in column])
        for column in zip(*survey.table(), strict=True)
        for reading in column
        if reading.wrong
    ]
    return float(np.max(errors)) if errors else np.inf


def _in_single_precision(survey: Survey, worst: Reading, error: float) -> GradientVerdict:
    index, columns = _index(survey.program, worst), list(zip(*survey.table(), strict=True))
    bars = [min(reading.precision for reading in column) for column in columns]
    if error < _SINGLE_AGREES and max(bars) <= RESOLUTION and not any(r.kink for r in survey.best(0)):
        error = max(error, *bars)
        return GradientVerdict(
            True, None, Message("gradcheck.right_in_single", error=error), worst=index, error=error
        )
    message = Message("gradcheck.single_doubt", **_figures(survey.program, worst))
    return GradientVerdict(None, None, message, worst=index, error=error)


def _like_rounding(readings: list[Reading]) -> bool:
    """Whether most slopes differ as they would by a constant rounded in float32, which no x can vary."""
    wrong = [r for r in readings if r.wrong]
    if 2 * len(wrong) <= max(2, len(readings)):
        return False
    errors = [_relative(r) for r in wrong]
    return bool(np.median(errors) < 1e-6 and 3e-9 < max(errors) < 1e-4)


def _doubt(survey: Survey) -> GradientVerdict | None:
    program, here = survey.program, survey.best(0)
    kinks = sorted((r for r in here if r.kink), key=lambda r: r.probe.index is None)
    broken = [r for r in here if not np.isfinite(r.claimed)]
    doubtful = kinks + broken + [here[j] for j in survey.unconfirmed()]
    if not doubtful:
        return None
    reading = doubtful[0]
    figures = _figures(program, reading)
    if reading.kink:
        message = Message("gradcheck.kink", left=reading.kink[0], right=reading.kink[1], **figures)
    elif reading.wrong:
        message = Message("gradcheck.complex_only", error=_relative(reading), **figures)
    elif not np.isfinite(reading.measured.error):
        message = Message("gradcheck.no_slope", **figures)
    else:
        message = Message("gradcheck.unresolved", bar=reading.measured.error, **figures)
    return GradientVerdict(None, None, message, worst=_index(program, reading))


def _acceptance(survey: Survey) -> GradientVerdict:
    loosest = survey.loosest()
    key = "gradcheck.right" if survey.complete else "gradcheck.right_in_directions"
    message = Message(key, error=loosest.precision)
    return GradientVerdict(
        True, None, message, worst=_index(survey.program, loosest), error=loosest.precision
    )


def _relative(reading: Reading) -> float:
    error = reading.gap / max(reading.size, abs(reading.measured.value))
    return error if np.isfinite(error) else np.inf


def _index(program: Program, reading: Reading) -> tuple[int, ...] | None:
    index = reading.probe.index
    return None if index is None else tuple(int(i) for i in np.unravel_index(index, program.shape))


def _figures(program: Program, reading: Reading) -> dict[str, Any]:
    index = _index(program, reading)
    place = Message("gradcheck.direction") if index is None else Code(f"x{list(index) or ''}")
    digits = int(np.clip(3 - np.log10(_relative(reading)), 6, 15)) if reading.wrong else 6
    claimed, measured = (f"{value:.{digits}g}" for value in (reading.claimed, reading.measured.value))
    return {"place": place, "claimed": claimed, "measured": measured}
