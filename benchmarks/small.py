"""Repeated fits on the diabetes data, where fixed costs dominate, beside scikit-learn's defaults."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from sklearn import discriminant_analysis, linear_model

from benchmarks.fits import MODELS, by
from benchmarks.timing import error, race, table
from numeric.datasets import diabetes

# Its default penalty would make scikit-learn's logistic regression another model, so ours gets it too.
DEFAULTS = {
    "Least squares": linear_model.LinearRegression,
    "Logistic": linear_model.LogisticRegression,
    "LDA": discriminant_analysis.LinearDiscriminantAnalysis,
}


def rows() -> Iterator[tuple[str, ...]]:
    X, response, _ = diabetes()
    for name, default in DEFAULTS.items():
        kind, reference, _ = MODELS[name]
        y = response if name == "Least squares" else 1.0 * (response > 140)
        options = {"ridge": 1.0} if name == "Logistic" else {}
        runners = {"ours": partial(by(kind, **options), X, y), "theirs": partial(by(default), X, y)}
        race(runners, 1)
        results, truth = race(runners, 9, calls=100), reference(X, y, **options)
        cells = [
            cell
            for t, answer in results.values()
            for cell in (f"{t * 1e3:.2f}", f"{error(answer, truth):.0e}")
        ]
        yield name, *cells, f"{results['theirs'][0] / results['ours'][0]:.2f}"


if __name__ == "__main__":
    header = ("Model", "Derivant, ms", "Error", "scikit-learn, ms", "Error", "Times faster")
    table("Repeated fits, 442 × 10", header, rows())
