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
from benchmarks.timing import error, features, race, rows_wanted, table, targets

MOST_ERROR = 1e-8

Fit = Callable[[np.ndarray, np.ndarray], np.ndarray]
Peer = Fit | dict[float, Fit]  # An iterative one has a fit for each tolerance, the loosest first.


def by(kind: Any, **parameters: Any) -> Fit:
    def fit(X: np.ndarray, y: np.ndarray) -> np.ndarray:
        model = kind(**parameters).fit(X, y)
        return np.append(model.intercept_, model.coef_)

    return fit


def tightening(kind: Any, option: str, powers: range, **parameters: Any) -> Peer:
    return {10.0**-k: by(kind, **{option: 10.0**-k}, **parameters) for k in powers}


def by_statsmodels(kind: Any, **options: Any) -> Fit:
    return lambda X, y: kind(y, sm.add_constant(X)).fit(**options).params


def newton_by_hand(logistic: bool, X: np.ndarray, y: np.ndarray, ridge: float = 0) -> np.ndarray:
    """The reference for errors: plain Newton on centred columns, until its step is only rounding."""
    centre = X.mean(axis=0)
    Z, w = np.column_stack([np.ones(len(X)), X - centre]), np.zeros(X.shape[1] + 1)
    penalty = np.append(0, np.full(X.shape[1], ridge))
    for _ in range(20):
        mean = expit(Z @ w) if logistic else Z @ w
        scaled = Z * np.sqrt(mean * (1 - mean))[:, None] if logistic else Z
        step = np.linalg.solve(scaled.T @ scaled + np.diag(penalty), Z.T @ (y - mean) - penalty * w)
        w += step
        if np.abs(step).max() < 1e-11:
            break
    return np.append(w[0] - centre @ w[1:], w[1:])


def discriminant_by_hand(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    means = np.array([X[y == k].mean(axis=0, dtype=np.longdouble) for k in (0, 1)], dtype=float)
    residuals = X - means[y.astype(int)]
    w = np.linalg.solve(residuals.T @ residuals / len(X), means[1] - means[0])
    return np.append(np.log(y.mean() / (1 - y.mean())) - w @ means.mean(axis=0), w)


_logistic = partial(tightening, linear_model.LogisticRegression, "tol", C=np.inf, max_iter=1000)
_discriminant = partial(by, discriminant_analysis.LinearDiscriminantAnalysis)

# Name: our estimator, the reference, and the peers.
MODELS: dict[str, tuple[Any, Fit, dict[str, Peer]]] = {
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
            "scikit-learn, lbfgs": _logistic(range(10, 11)),
            "scikit-learn, newton-cholesky": _logistic(range(4, 11), solver="newton-cholesky"),
            "scikit-learn, newton-cg": _logistic(range(8, 13), solver="newton-cg"),
            "glum": tightening(
                GeneralizedLinearRegressor, "gradient_tol", range(4, 11), family="binomial", alpha=0
            ),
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


def loosest(name: str, peer: Peer, X: np.ndarray, y: np.ndarray, truth: np.ndarray) -> tuple[str, Any, Any]:
    """A peer's name, runner and timed result, at the first of its tolerances that is accurate enough."""
    for tolerance, fit in peer.items() if isinstance(peer, dict) else [(None, peer)]:
        label, runner = f"{name}, tol {tolerance:.0e}" if tolerance else name, partial(fit, X, y)
        result = race({label: runner}, 1)[label]
        if error(result[1], truth) <= MOST_ERROR:
            break
    return label, runner, result


def against_peers(X: np.ndarray) -> Iterator[tuple[str, ...]]:
    """All run once. Then ours and the two fastest that are accurate enough take turns."""
    for name, ours, y in cases(X):
        _, reference, peers = MODELS[name]
        truth = reference(X, y)
        tried = [loosest(*peer, X, y, truth) for peer in peers.items()]
        accurate = [each for each in tried if error(each[2][1], truth) <= MOST_ERROR]
        finalists = {label: runner for label, runner, _ in sorted(accurate, key=lambda each: each[2][0])[:2]}
        ours(X, y)  # generates the code
        raced = race({"Derivant": partial(ours, X, y), **finalists}, 5)
        best = min(finalists, key=lambda label: raced[label][0])
        results = {"Derivant": raced["Derivant"], **{label: result for label, _, result in tried}, **raced}
        for solver, (seconds, answer) in results.items():
            ratio = f"**{seconds / raced['Derivant'][0]:.1f}**" if solver == best else ""
            yield (
                name * (solver == "Derivant"),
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


def compare(X: np.ndarray) -> None:
    warnings.filterwarnings("ignore", module="sklearn|glum|statsmodels")
    header = ("Model", "Solver", "Seconds", "Error", "Derivant is faster by")
    table(f"Fits, {len(X):,} × {X.shape[1]:,}", header, against_peers(X))


def main() -> None:
    X = features(rows_wanted(), 50)
    compare(X)
    header = ("Model", "Peak memory over X", f"{len(X) // 10:,} rows, s", f"{len(X):,}, s", "Ratio")
    table("Memory and growth", header, growth(X))


if __name__ == "__main__":
    main()
