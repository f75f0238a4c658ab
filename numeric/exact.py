"""The oracle for least squares: the derived normal equation, solved in rationals.

It shares no arithmetic with the solver that it judges.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np
from sympy import QQ
from sympy.polys.matrices import DomainMatrix
from sympy.polys.matrices.exceptions import DMNonInvertibleMatrixError

from derive import models
from derive.codegen.program import Program

MOST_TERMS = 30
MOST_PRODUCTS = 300_000  # rows × terms²
MOST_DIGITS = 16.0


def exact_coefficients(model: Any, X: Any, y: Any) -> list[Fraction] | None:
    """Those of a fitted `LinearRegression`'s terms on this data, taking each number as exactly what it is.

    None past MOST_TERMS or MOST_PRODUCTS, and if the equation is singular or is so but for rounding.
    """
    monomials = model.monomials_
    if len(monomials) > MOST_TERMS or len(X) * len(monomials) ** 2 > MOST_PRODUCTS:
        return None
    if model.rank_ < len(monomials):
        return None
    columns = _rationals(X)
    arrays = {
        "X": np.column_stack([np.prod(columns[:, list(m)], axis=1, initial=QQ(1)) for m in monomials]),
        "y": _rationals(y).ravel(),
        "lam": QQ(*float(model.ridge).as_integer_ratio()),
        "D": _rationals(np.diag([int(bool(m)) for m in monomials])),
    }
    solution = models.least_squares("textbook" if model.ridge else None).stationary_point()
    assert solution is not None
    program = Program(solution.system[::2])
    sides = program.kernel(*(arrays[str(key)] for key in program.keys))
    left, right = (DomainMatrix.from_list(side.reshape(len(side), -1).tolist(), QQ) for side in sides)
    try:
        whole = left.hstack(right).clear_denoms_rowwise(convert=True)[1]
        numerators, denominator = whole[:, :-1].solve_den(whole[:, -1:])
    except DMNonInvertibleMatrixError:
        return None
    return [Fraction(int(numerator), int(denominator)) for numerator in numerators.to_list_flat()]


def _rationals(given: Any) -> np.ndarray:
    return np.frompyfunc(lambda value: QQ(*value.as_integer_ratio()), 1, 1)(np.asarray(given).astype(object))


def digits(computed: Any, exact: Any) -> float:
    """The fewest significant digits that agree, from 0 to 16. Where `exact` is 0, of decimal places."""
    if isinstance(exact, Iterable) and not isinstance(exact, str):
        return min(digits(a, b) for a, b in zip(computed, exact, strict=True))
    if not math.isfinite(computed):
        return 0.0
    error = abs(Fraction(float(computed)) - Fraction(exact)) / (abs(Fraction(exact)) or 1)
    return 0.0 - math.log10(min(max(error, Fraction(10**-MOST_DIGITS)), Fraction(1)))
