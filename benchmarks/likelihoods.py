"""Typed objectives beside the estimators, and further models beside their fastest peers."""

from __future__ import annotations

import tracemalloc
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor
from scipy.special import softmax
from sklearn import linear_model

import numeric
from benchmarks.fits import Fit, Peer, by, loosest, tightening
from benchmarks.timing import error, features, race, rows_wanted, table, targets
from derive import Objective

TYPED = {
    "Least squares": ("norm2(X*w + b - y)^2", numeric.LinearRegression),
    "Logistic": ("sum(log(1 + exp(X*w + b))) - y'*(X*w + b)", numeric.LogisticRegression),
}
PENALTY = 0.05
QUANTILE = 0.9
QUANTILE_ROWS = 20_000  # as many as the peers finish in under a minute


def typed(text: str) -> Fit:
    objective = Objective(text, ["b", "w"])
    return lambda X, y: np.append(*numeric.minimize(objective, {"X": X, "y": y}).solution.values())


def named(name: str, **values: float) -> Fit:
    return by(partial(numeric.Model, name), values=values)


def responses(X: np.ndarray) -> dict[str, np.ndarray]:
    """One for each named model, all from the same scores."""
    random, (response, labels) = np.random.default_rng(2), targets(X)
    scores = X @ random.standard_normal(X.shape[1])
    mean = np.exp(1 + (scores - scores.mean()) / scores.std() / 2)
    return {
        "poisson": 1.0 * random.poisson(mean),
        "gamma": random.gamma(3, mean / 3),
        "negative-binomial": 1.0 * random.poisson(random.gamma(3, mean / 3)),
        "probit": labels,
        "student-t": response + random.standard_t(3, len(X)),
        **dict.fromkeys(("huber", "quantile", "lasso"), response),
    }


def against_estimators(X: np.ndarray) -> Iterator[tuple[str, ...]]:
    for (name, (text, kind)), y in zip(TYPED.items(), targets(X), strict=True):
        runners = {"typed": partial(typed(text), X, y), "estimator": partial(by(kind), X, y)}
        race(runners, 1)
        (ours, answer), (theirs, truth) = race(runners, 5).values()
        yield name, f"{ours:.2f}", f"{theirs:.2f}", f"{error(answer, truth):.0e}", f"**{theirs / ours:.2f}**"


def beside(name: str, ours: Fit, peers: dict[str, Peer], X: Any, y: Any, truth: Any) -> tuple[str, ...]:
    """The fastest of the peers that are accurate enough takes turns with ours; if none is, the nearest."""
    tried = [loosest(*peer, X, y, truth) for peer in peers.items()]
    label, runner, (seconds, _) = min(tried, key=lambda t: (max(error(t[2][1], truth), 1e-8), t[2][0]))
    ours(X, y)  # generates the code
    raced = race({"ours": partial(ours, X, y), label: runner}, 5 if seconds < 5 else 1)
    cells = [(f"{time:.3g}", f"{error(answer, truth):.0e}") for time, answer in raced.values()]
    return name, *cells[0], label, *cells[1], f"**{raced[label][0] / raced['ours'][0]:.1f}**"


def lasso(name: str, X: np.ndarray, y: np.ndarray) -> tuple[str, ...]:
    descent = partial(tightening, linear_model.Lasso, "tol", range(6, 15), alpha=PENALTY, max_iter=10**6)
    peers = {
        "scikit-learn `Lasso(precompute=True)`": descent(precompute=True),
        "scikit-learn `LassoLars`": by(linear_model.LassoLars, alpha=PENALTY),
        **({"scikit-learn `Lasso`": descent()} if len(X) < X.shape[1] else {}),
    }
    truth = by(linear_model.Lasso, alpha=PENALTY, precompute=True, tol=1e-15, max_iter=10**6)(X, y)
    return beside(name, named("lasso", lam=PENALTY), peers, X, y, truth)


def against_peers(X: np.ndarray) -> Iterator[tuple[str, ...]]:
    y, random, size = responses(X), np.random.default_rng(3), "{:,} × {:,}".format
    poisson = partial(tightening, GeneralizedLinearRegressor, "gradient_tol", family="poisson", alpha=0)
    truth = by(linear_model.PoissonRegressor, alpha=0, solver="newton-cholesky", tol=1e-13)(X, y["poisson"])
    peers = {"glum": poisson(range(4, 11))}
    yield beside(f"Poisson, {size(*X.shape)}", named("poisson"), peers, X, y["poisson"], truth)
    yield lasso(f"Lasso, {size(*X.shape)}", X, y["lasso"])

    wide = features(100, 1000)
    response = wide[:, ::100] @ random.standard_normal(10) + random.standard_normal(100) / 2
    yield lasso(f"Lasso, {size(*wide.shape)}", wide, response)

    part = X[: len(X) // 5]
    chances = softmax((part - 1) @ random.normal(0, 0.15, (X.shape[1], 10)), axis=1)
    classes = np.sum(chances.cumsum(axis=1)[:, :-1] < random.random((len(part), 1)), axis=1)
    conjugate = partial(tightening, linear_model.LogisticRegression, "tol", C=np.inf, solver="newton-cg")
    truth = conjugate(range(14, 15))[1e-14](part, classes)
    peers = {"scikit-learn, newton-cg": conjugate(range(8, 13))}
    name = f"Softmax, {size(*part.shape)}, 10 classes"
    yield beside(name, by(numeric.LogisticRegression), peers, part, classes, truth)

    part, response = X[:QUANTILE_ROWS], y["quantile"][:QUANTILE_ROWS]
    program = by(linear_model.QuantileRegressor, quantile=QUANTILE, alpha=0, solver="highs-ipm")
    peers = {
        "scikit-learn, highs-ipm": program,
        "statsmodels": lambda X, y: sm.QuantReg(y, sm.add_constant(X)).fit(QUANTILE).params,
    }
    ours = named("quantile", tau=QUANTILE)
    yield beside(f"Quantile, {size(*part.shape)}", ours, peers, part, response, program(part, response))


def memory(X: np.ndarray) -> Iterator[tuple[str, ...]]:
    for name, y in responses(X).items():
        fit = partial(named(name, **({"lam": PENALTY} if name == "lasso" else {})), X, y)
        fit()
        ((seconds, _),) = race({name: fit}, 3).values()
        tracemalloc.start()
        fit()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield name, f"{seconds:.2f}", f"{peak / X.nbytes:.1%}"


def main() -> None:
    warnings.filterwarnings("ignore", module="sklearn|glum|statsmodels")
    X = features(rows_wanted(), 50)
    size = f"{len(X):,} × 50"
    header = ("Model", "`minimize`, s", "Estimator, s", "Difference", "Share of the estimator's speed")
    table(f"Typed objectives beside the estimators, {size}", header, against_estimators(X))
    columns = ("Model", "Derivant, s", "Error", "Fastest peer", "Its seconds", "Error", "Times faster")
    table("Further models", columns, against_peers(X))
    table(f"Named models, {size}", ("Model", "Seconds", "Peak memory over X"), memory(X))


if __name__ == "__main__":
    main()
