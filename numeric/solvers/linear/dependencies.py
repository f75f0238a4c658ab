"""Exact dependencies among the terms: in words, and the shortest coefficients that they allow."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

from derive.message import Message
from numeric.findings import Finding
from numeric.solvers.linear.design import Design
from numeric.solvers.linear.rank import Revealed
from numeric.solvers.linear.terms import Terms

_MOST_SPELLED = 10  # dependencies, and terms in one


def some(names: Any) -> Any:
    """The first few of a long list."""
    names = tuple(names)
    rest = len(names) - _MOST_SPELLED
    return names if rest <= 1 else (*names[:_MOST_SPELLED], Message("fits.more", count=rest))


def rounded(value: float, error: float) -> str:
    """With the fewest digits that come within `error` of it."""
    candidates = (float(f"{value:.{digits}g}") for digits in range(1, 16))
    return f"{next((near for near in candidates if abs(near - value) <= error), value):.15g}"


def combination(weights: np.ndarray, errors: np.ndarray, terms: Terms) -> str:
    """Such as "2*a - b + 273.15"."""
    parts, used = [], sorted(np.flatnonzero(weights), key=lambda j: j < terms.first)
    if len(used) > _MOST_SPELLED:  # It is cut short, so nobody can use all its digits.
        errors = np.maximum(errors, 1e-4 * np.abs(weights))
    for j in used[:_MOST_SPELLED]:
        size, name = rounded(abs(weights[j]), errors[j]), terms.names[j]
        term = size if j < terms.first else name if size == "1" else f"{size}*{name}"
        parts.append(f"{'-' if weights[j] < 0 else '+'} {term}")
    text = " ".join(parts + ["+ …"] * (len(used) > _MOST_SPELLED))
    return text[2:] if text.startswith("+") else f"-{text[2:]}" if text else "0"


def in_user_terms(design: Design, null: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Null vectors and their errors, with what cancels in the change of terms made exactly zero."""
    change = design.change
    uncertain = null != 0
    uncertain[: design.terms.first] = True  # The shift makes the constant small, but not exactly zero.
    null, errors = change @ null, abs(change) @ (errors * uncertain + 1e-15 * np.abs(null))
    return np.where(np.abs(null) > errors, null, 0), errors


@dataclass(frozen=True)
class Dependencies:
    """Null vectors of the `working` design and of the `user`'s, which are the identity at `dropped`."""

    terms: Terms
    dropped: np.ndarray
    working: np.ndarray
    user: np.ndarray
    errors: np.ndarray

    @classmethod
    def of(cls, design: Design, found: Revealed) -> Dependencies:
        dropped = np.setdiff1d(np.arange(len(design.terms)), found.kept)
        user, errors = in_user_terms(design, found.null, found.errors)
        pivots = design.to_user.hi.diagonal()[dropped]
        working, user, errors = found.null / pivots, user / pivots, errors / pivots
        if design.terms.products:  # A shifted power brings in lower ones, which may have been dropped too.
            clear = linalg.solve_triangular(user[dropped], np.eye(len(dropped)), unit_diagonal=True)
            working, user, errors = working @ clear, user @ clear, errors @ np.abs(clear)
            user[np.abs(user) <= errors] = 0
        user[dropped] = np.eye(len(dropped))
        return cls(design.terms, dropped, working, user, errors)

    @cached_property
    def _constant(self) -> np.ndarray:
        return np.count_nonzero(self.user[self.terms.first :], axis=0) == 1

    @property
    def undetermined(self) -> np.ndarray:
        """A constant column is left out of the model, so it leaves the intercept determined."""
        terms = np.count_nonzero(self.user[:, ~self._constant], axis=1) > 0
        terms[self.dropped] = True
        return terms

    def shorten(self, working: np.ndarray, user: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Both forms of the coefficients that fit as these do and are shortest, the intercept apart."""
        first, shortest = self.terms.first, user.copy()
        shortest[self.dropped] = 0
        tied = np.setdiff1d(first + np.flatnonzero(self.user[first:].any(axis=1)), self.dropped)
        if tied.size:
            # Least norm through QR of the row space, sorted and pivoted since its rows differ in scale.
            space = np.vstack([np.eye(len(tied)), -self.user[tied].T])
            members = np.append(tied, self.dropped)
            order = np.argsort(-np.abs(space).max(axis=1), kind="stable")
            q, r, pivots = linalg.qr(space[order], mode="economic", pivoting=True)
            shortest[members[order]] = q @ linalg.solve_triangular(r, (space.T @ user[members])[pivots], "T")
        moved = shortest[self.dropped] - user[self.dropped]
        shortest[:first] += self.user[:first] @ moved
        return working + self.working @ moved, shortest

    def findings(self, rows: int) -> list[Finding]:
        names, size = self.terms.names, len(self.terms)
        found = []
        if constant := tuple(names[j] for j in self.dropped[self._constant]):
            key = "fits.constant" if len(constant) == 1 else "fits.constants"
            found.append(Finding("constant", constant, Message(key, columns=some(constant))))
        if (others := np.flatnonzero(~self._constant)).size:
            columns = tuple(names[j] for j in np.flatnonzero(self.user[:, others].any(axis=1)))
            columns = columns[bool(self.user[: self.terms.first, others].any()) :]
            facts = {"rank": size - len(self.dropped), "terms": size, "rows": rows}
            rules = [self._equation(k) for k in others[: 1 if rows < size else _MOST_SPELLED]]
            if len(others) > len(rules):
                rules.append(Message("fits.more", count=len(others) - len(rules)))
            key = "fits.wide" if rows < size else "fits.collinear"
            found.append(Finding("collinear", columns, Message(key, rules=rules, **facts)))
        return found

    def equations(self) -> Any:
        """The first few dependencies."""
        rules: list[Any] = [self._equation(k) for k in range(min(len(self.dropped), _MOST_SPELLED))]
        return rules + [Message("fits.more", count=len(self.dropped) - len(rules))] * (
            len(self.dropped) > len(rules)
        )

    def _equation(self, k: int) -> str:
        weights = -self.user[:, k]
        weights[self.dropped[k]] = 0
        return f"{self.terms.names[self.dropped[k]]} = {combination(weights, self.errors[:, k], self.terms)}"
