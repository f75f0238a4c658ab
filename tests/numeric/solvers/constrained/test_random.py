"""Random convex problems with linear constraints, against CVXPY with solvers other than Clarabel."""

import os
from collections import Counter

import cvxpy as cp
import numpy as np
import pytest

from derive import Objective
from numeric import minimize

pytestmark = pytest.mark.filterwarnings("ignore")

COUNT = int(os.environ.get("DERIVANT_EXAMPLES", 30))
CONSTRAINTS = ["A*w <= a", "B*w = b", "lo <= w <= hi"]
SHAPES = dict.fromkeys(("w", "c", "lo", "hi"), ("d",)) | {"A": ("m", "d"), "B": ("p", "d")}
KINDS = {
    "linear": ("c'*w", lambda w, X, y, c: c @ w),
    "quadratic": ("norm2(X*w - y)^2 + c'*w", lambda w, X, y, c: cp.sum_squares(X @ w - y) + c @ w),
    "absolute": ("norm1(X*w - y) + c'*w", lambda w, X, y, c: cp.norm1(X @ w - y) + c @ w),
    "logistic": ("sum(softplus(X*w - y)) + c'*w", lambda w, X, y, c: cp.sum(cp.logistic(X @ w - y)) + c @ w),
}


def problem(random):
    """With repeated and dependent rows, flat directions, and at times no feasible point."""
    d = random.integers(2, 9)
    m, p, n = random.integers(2, 2 * d), random.integers(1, max(d // 2, 1) + 1), random.integers(2, 3 * d)
    inside = random.normal(size=d)
    A, B = random.normal(size=(m, d)), random.normal(size=(p + 1, d))
    B[-1] = B[0] * random.integers(1, 3)
    A[-1] = A[0] if random.random() < 0.3 else A[-1]
    room = random.exponential(size=m) * (random.random(m) < 0.7)
    a = A @ inside + room - 3 * (random.random() < 0.2)
    lo, hi = inside - random.exponential(2, d) * (random.random(d) < 0.8), inside + random.exponential(2, d)
    data = {"X": random.normal(size=(n, d)), "y": random.normal(size=n), "c": random.normal(size=d)}
    return data | {"A": A, "a": a, "B": B, "b": B @ inside, "lo": lo, "hi": hi}


def reference(kind, data, bounded):
    w = cp.Variable(len(data["c"]))
    constraints = [data["A"] @ w <= data["a"], data["B"] @ w == data["b"]]
    constraints += [data["lo"] <= w, w <= data["hi"]] if bounded else []
    if cp.Problem(cp.Minimize(0), constraints).solve("HIGHS"):
        return np.inf
    task = cp.Problem(
        cp.Minimize(KINDS[kind][1](w, data["X"], data["y"], data["c"])),
        constraints,
    )
    return task.solve("SCS", eps=1e-9) if kind in ("logistic", "quadratic") else task.solve("HIGHS")


def in_other_units(data, random):
    """The same problem, with each variable and each constraint in a unit of its own."""
    units = 10.0 ** random.integers(-5, 6, len(data["c"]))
    scaled = data | {name: data[name] * units for name in "XABc"}
    scaled |= {name: data[name] / units for name in ("lo", "hi")}
    for matrix, bound in ("Aa", "Bb"):
        rows = 10.0 ** random.integers(-5, 6, len(data[bound]))
        scaled |= {matrix: scaled[matrix] * rows[:, None], bound: data[bound] * rows}
    return scaled, units


@pytest.mark.parametrize("kind", KINDS)
def test_each_verdict_and_each_optimum_is_that_of_another_solver(kind):
    objectives = [Objective(KINDS[kind][0], "w", SHAPES, subject_to=CONSTRAINTS[: 2 + k]) for k in (0, 1)]
    seen = Counter()
    for seed in range(COUNT):
        random = np.random.default_rng(seed)
        data, bounded = problem(random), seed % 3 > 0
        best, loss = reference(kind, data, bounded), objectives[bounded]
        given, units = in_other_units(data, random) if seed % 2 else (data, 1)
        result = minimize(loss, {name: given[name] for name in loss.shapes if name != "w"})
        verdict = "converged" if result.converged else result.findings[0].kind
        seen[verdict] += 1
        if verdict == "not-converged":
            continue
        assert verdict == {np.inf: "infeasible", -np.inf: "unbounded"}.get(best, "converged"), seed
        if result.converged:
            w = result.solution["w"] * units
            assert result.value == pytest.approx(best, rel=1e-6, abs=1e-6), seed
            assert (data["A"] @ w - data["a"]).max() < 1e-7 > np.abs(data["B"] @ w - data["b"]).max(), seed
            inequalities = [y for k, y in enumerate(result.multipliers) if k != 1]
            assert all((y >= 0).all() for y in inequalities), seed
    assert seen["converged"] > COUNT / 2 and seen["infeasible"] and seen["not-converged"] <= COUNT / 30, seen
