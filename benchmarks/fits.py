"""The estimators beside every solver of scikit-learn, glum and statsmodels that could be the fastest."""

from __future__ import annotations

import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor
from scipy.special import expit
from sklearn import discriminant_analysis, linear_model

import numeric
from benchmarks.timing import error, features, race, table, targets
from numeric.datasets import diabetes

MOST_ERROR = 1e-8

Fit = Callable[[np.ndarray, np.ndarray], np.ndarray]


def by(kind: Any, **parameters: Any) -> Fit:
    def fit(X: np.ndarray, y: np.ndarray) -> np.ndarray:
        model = kind(**parameters).fit(X, y)
        return np.append(model.intercept_, model.coef_)

    return fit


def by_statsmodels(kind: Any, **options: Any) -> Fit:
    return lambda X, y: kind(y, sm.add_constant(X)).fit(**options).params


def newton_by_hand(logistic: bool, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The reference for errors: plain Newton on centred columns, until its step is at the level of rounding."""
    centre = X.mean(axis=0)
    Z, w = np.column_stack([np.ones(len(X)), X - centre]), np.zeros(X.shape[1] + 1)
    for _ in range(20):
        mean = expit(Z @ w) if logistic else Z @ w
        scaled = Z * np.sqrt(mean * (1 - mean))[:, None] if logistic else Z
        step = np.linalg.solve(scaled.T @ scaled, Z.T @ (y - mean))
        w += step
        if np.abs(step).max() < 1e-11:
            break
    return np.append(w[0] - centre @ w[1:], w[1:])


def discriminant_by_hand(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    means = np.array([X[y == k].mean(axis=0) for k in (0, 1)])
    residuals = X - means[y.astype(int)]
    w = np.linalg.solve(residuals.T @ residuals / len(X), means[1] - means[0])
    return np.append(np.log(y.mean() / (1 - y.mean())) - w @ means.mean(axis=0), w)


_logistic = partial(by, linear_model.LogisticRegression, C=np.inf, max_iter=1000)
_discriminant = partial(by, discriminant_analysis.LinearDiscriminantAnalysis)

# Name: our estimator, the reference, and the peers. The first peer is scikit-learn's default.
MODELS: dict[str, tuple[Any, Fit, dict[str, Fit]]] = {
    "Least squares": (
        numeric.LinearRegression,
        partial(newton_by_hand, False),
        {
            "scikit-learn `LinearRegression`": by(linear_model.LinearRegression),
            "scikit-learn `Ridge(0)`, cholesky": by(linear_model.Ridge, alpha=0, solver="cholesky"),
            "glum": by(GeneralizedLinearRegressor, family="normal", alpha=0),
            "statsmodels, qr": by_statsmodels(sm.OLS, method="qr"),
        },
    ),
    "Logistic": (
        numeric.LogisticRegression,
        partial(newton_by_hand, True),
        {
            "scikit-learn, lbfgs": _logistic(),
            "scikit-learn, newton-cholesky": _logistic(solver="newton-cholesky", tol=1e-8),
            "scikit-learn, newton-cg": _logistic(solver="newton-cg", tol=1e-10),
            "glum": by(GeneralizedLinearRegressor, family="binomial", alpha=0, gradient_tol=1e-8),
            "statsmodels, newton": by_statsmodels(sm.Logit, disp=0),
        },
    ),
    "LDA": (
        numeric.LinearDiscriminantAnalysis,
        discriminant_by_hand,
        {f"scikit-learn, {solver}": _discriminant(solver=solver) for solver in ("svd", "lsqr", "eigen")},
    ),
}


def cases(X: np.ndarray) -> Iterator[tuple[str, Fit, np.ndarray]]:
    response, labels = targets(X)
    for name, (kind, _, _) in MODELS.items():
        yield name, by(kind), response if kind is numeric.LinearRegression else labels


def against_peers(X: np.ndarray) -> Iterator[tuple[str, ...]]:
    """All run once. Then ours and the fastest that is accurate enough take turns."""
    for name, ours, y in cases(X):
        _, reference, peers = MODELS[name]
        truth, runners = reference(X, y), {peer: partial(fit, X, y) for peer, fit in peers.items()}
        ours(X[:5000], y[:5000])  # generates the code
        results = race(runners, 1)
        _, best = min(
            (t, peer) for peer, (t, answer) in results.items() if error(answer, truth) <= MOST_ERROR
        )
        results |= race({"Derivant": partial(ours, X, y), best: runners[best]}, 3)
        for solver in ("Derivant", *peers):
            seconds, answer = results[solver]
            ratio = f"**{seconds / results['Derivant'][0]:.1f}**" if solver == best else ""
            yield (
                name if solver == "Derivant" else "",
                solver,
                f"{seconds:.2f}",
                f"{error(answer, truth):.0e}",
                ratio,
            )


def growth(X: np.ndarray) -> Iterator[tuple[str, ...]]:
    for name, fit, y in cases(X):
        part = len(X) // 10
        (whole, _), (tenth, _) = race(
            {"all": partial(fit, X, y), "tenth": partial(fit, X[:part], y[:part])}, 5
        ).values()
        tracemalloc.start()
        fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield name, f"{peak / X.nbytes:.1%}", f"{tenth:.3f}", f"{whole:.3f}", f"{whole / tenth:.1f}"


def small() -> Iterator[tuple[str, ...]]:
    X, response, _ = diabetes()
    defaults = (
        linear_model.LinearRegression,
        linear_model.LogisticRegression,
        discriminant_analysis.LinearDiscriminantAnalysis,
    )
    for (name, (kind, _, _)), default in zip(MODELS.items(), defaults, strict=True):
        y = response if kind is numeric.LinearRegression else 1.0 * (response > 140)
        runners = {"ours": partial(by(kind), X, y), "theirs": partial(by(default), X, y)}
        (ours, _), (theirs, _) = race(runners, 9, calls=100).values()
        yield name, f"{ours * 1e3:.2f}", f"{theirs * 1e3:.2f}", f"{theirs / ours:.2f}"


def main() -> None:
    warnings.filterwarnings("ignore", module="sklearn|glum|statsmodels")
    header = ("Model", "Solver", "Seconds", "Error", "Derivant is faster by")
    X = features(1_000_000, 50)
    table("Fits, 1,000,000 × 50", header, against_peers(X))
    table(
        "Memory and growth",
        ("Model", "Peak memory over X", "100,000 rows, s", "1,000,000, s", "Ratio"),
        growth(X),
    )
    table("Fits, 20,000 × 1,000", header, against_peers(features(20_000, 1000)))
    table(
        "Repeated fits, 442 × 10",
        ("Model", "Derivant, ms", "scikit-learn's default, ms", "Times faster"),
        small(),
    )


if __name__ == "__main__":
    main()
