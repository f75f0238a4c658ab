"""The kind of mistake in a wrong gradient: the first whose repair makes it right at every site."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from itertools import chain

import numpy as np

from derive.message import Message
from numeric.gradcheck.readings import Reading
from numeric.gradcheck.survey import Survey


class Evidence:
    """Readings as arrays, with a row for each site and a column for each probe."""

    def __init__(self, table: list[list[Reading]]) -> None:
        self.claimed = np.array([[r.claimed for r in row] for row in table])
        self.true = np.nan_to_num([[r.measured.value for r in row] for row in table])
        self.error = np.array([[r.measured.error for r in row] for row in table]) + np.finfo(float).tiny
        self.gap = self.true - self.claimed

    def folded(self, mirror: np.ndarray) -> Evidence:
        """The same evidence along symmetric directions, where only G + G' counts."""
        folded = copy(self)
        vars(folded).update({name: (a + a[:, mirror]) / 2 for name, a in vars(self).items()})
        return folded

    def mended_by(self, repaired: np.ndarray) -> bool:
        return bool(np.all(np.abs(repaired - self.true) <= 2 * self.error))

    def multiple(self, term: np.ndarray, axis: int | None = None) -> np.ndarray | None:
        """The c for which the claim plus c * term is right: one number, or one for each site or probe."""
        weighted = term / self.error
        top = np.abs(weighted).max(axis, keepdims=True)
        weighted = np.nan_to_num(weighted / top)
        c = np.sum(weighted * self.gap / self.error, axis, keepdims=True)
        c = np.nan_to_num(c / np.sum(weighted**2, axis, keepdims=True) / top)
        # Each c is fitted to one clear discrepancy, so it takes a second to test it.
        tested = np.any(np.sum(np.abs(self.gap) > 3 * self.error, axis) > 1)
        return c if tested and self.mended_by(self.claimed + c * term) else None

    def is_scaled(self) -> bool:
        """Whether each slope is off by a constant factor, and not just as well by a constant term."""
        return self.multiple(self.claimed, 0) is not None and self.multiple(np.ones_like(self.gap), 0) is None


Repair = tuple[str | None, Message]


def diagnose(survey: Survey) -> Repair:
    """The kind and its mend. The kind is None for the right gradient of a function of symmetric matrices."""
    evidence = Evidence(survey.table())
    if not np.isfinite(evidence.claimed).all():
        return "other", Message("gradcheck.not_finite")
    folded = evidence.folded(survey.mirror) if survey.complete and survey.mirror is not None else None
    relevant = folded if folded and survey.symmetric else evidence
    repairs = chain(_rearrangements(survey, evidence, folded), _amendments(survey, relevant))
    return next(repairs, ("other", Message("gradcheck.other")))


def _rearrangements(survey: Survey, evidence: Evidence, folded: Evidence | None) -> Iterator[Repair]:
    relevant = folded if folded and survey.symmetric else evidence
    if relevant.mended_by(-relevant.claimed) and relevant.claimed.any():
        yield "sign", Message("gradcheck.sign")
    if survey.mirror is not None and evidence.mended_by(survey.along(lambda site: site.claim[survey.mirror])):
        yield "transpose", Message("gradcheck.transpose")
    if folded and folded.mended_by(folded.claimed):
        if survey.symmetric:
            yield None, Message("gradcheck.right_if_symmetric")
        yield "symmetry", Message("gradcheck.symmetry")
    if relevant is folded and folded.mended_by(
        folded.claimed / (2 - np.eye(survey.program.shape[0]).ravel())
    ):
        yield "symmetry", Message("gradcheck.doubled")
    if survey.complete and _is_skew(np.array([site.x for site in survey.sites]), evidence):
        yield "symmetry", Message("gradcheck.symmetry")


def _amendments(survey: Survey, evidence: Evidence) -> Iterator[Repair]:
    claimed = evidence.claimed
    if (c := evidence.multiple(claimed)) is not None and np.any(np.abs(evidence.true) > evidence.error):
        yield "factor", Message("gradcheck.factor", factor=_factor(c.item()))
    for name, term in (("x", lambda site: site.x), ("sign(x)", lambda site: np.sign(site.x))):
        if (c := evidence.multiple(survey.along(term))) is not None:
            yield "missing-term", Message("gradcheck.term", term=f"{c.item():.6g} * {name}")
    if evidence.multiple(np.ones_like(claimed), axis=0) is not None:
        yield "missing-term", Message("gradcheck.constant_term")
    if (c := evidence.multiple(claimed, axis=1)) is not None and len(c) > 1:
        first, second = _factor(c[0, 0]), _factor(c[1, 0])
        yield "chain-rule", Message("gradcheck.varying_factor", first=first, second=second)
    if survey.complete and (c := evidence.multiple(claimed, axis=0)) is not None:
        off = np.abs(np.abs(1 + c) - 1) > 1e-3  # a few stray components, or flipped signs, are other slips
        if off.mean() > 0.5 and off.sum() > 1:
            yield "chain-rule", Message("gradcheck.component_factors")


def _is_skew(points: np.ndarray, evidence: Evidence) -> bool:
    """Whether the error is Kx for a skew K, as 2Ax - (A + A')x is: (x - y)'K(x - y) = 0, but not termwise."""
    gap, error = evidence.gap, evidence.error
    moves = points - np.roll(points, 1, axis=0)
    terms = moves * (gap - np.roll(gap, 1, axis=0))
    slack = np.sum(np.abs(moves) * (error + np.roll(error, 1, axis=0)), axis=1)
    return bool(np.all((np.abs(terms.sum(axis=1)) <= slack) & (np.abs(terms).sum(axis=1) > 100 * slack)))


def _factor(excess: float) -> str:
    """1 + excess, spelled so that a factor close to 1 does not print as 1."""
    if abs(excess) < 1e-3:
        return f"1 {'-' if excess < 0 else '+'} {abs(excess):.2g}"
    return f"{1 + excess:.6g}"
