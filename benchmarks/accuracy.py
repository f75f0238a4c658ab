"""Certified digits on NIST's linear sets, which are read from the folder that DERIVANT_REFERENCE names."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import statsmodels.api as sm
from sklearn import linear_model

from benchmarks.timing import table
from numeric import LinearRegression
from numeric.exact import digits, exact_coefficients


def rows(folder: Path) -> Iterator[list[str]]:
    for name, case in json.loads((folder / "certified.json").read_text()).items():
        data, intercept = np.loadtxt(folder / case["file"], delimiter=",", skiprows=1), case["intercept"]
        X, y = data[:, 1:], data[:, 0]
        ours = LinearRegression(degree=case["degree"] or 1, fit_intercept=intercept).fit(X, y)
        design, answers = ours.design_matrix(X), [exact_coefficients(ours, X, y), ours.summary().coef]
        for options in ({}, {"tol": 0}):
            peer = linear_model.LinearRegression(fit_intercept=intercept, **options).fit(
                design[:, intercept:], y
            )
            answers.append(np.append([peer.intercept_] * intercept, peer.coef_))
        answers += [sm.OLS(y, design).fit(method=method).params for method in ("pinv", "qr")]
        yield [name, *(f"{min(digits(answer, case['coef']), 15):.1f}" for answer in answers)]


def main() -> None:
    warnings.filterwarnings("ignore", "The design matrix is rank-deficient")
    header = ("Set", "Exact", "Derivant", "scikit-learn", "with `tol=0`", "statsmodels", "with `qr`")
    table(
        "Certified digits in the worst coefficient",
        header,
        rows(Path(os.environ["DERIVANT_REFERENCE"], "nist_linear")),
    )


if __name__ == "__main__":
    main()
