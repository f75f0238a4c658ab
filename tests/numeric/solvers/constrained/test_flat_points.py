"""Points that meet the KKT conditions, and of which the Hessian says nothing."""

from itertools import product

import numpy as np
import pytest

from derive import Objective
from numeric import maximize, minimize
from numeric.solvers.constrained import search

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize(
    ("solver", "text", "names", "constraints", "start", "best"),
    [
        (maximize, "x^4", "x", "-1 <= x <= 2", None, 16),
        (minimize, "x^3", "x", "-1 <= x <= 1", None, -1),
        (minimize, "x^3", "x", "-1 <= x <= 1", 0.5, -1),
        (minimize, "x^3", "x", "-1 <= x <= 0", 0, -1),
        (minimize, "x^3", "x", "0 <= x <= 1", 0, 0),
        (minimize, "x^4", "x", "-1 <= x <= 2", None, 0),
        (minimize, "x^4", "x", "-1 <= x <= 2", 0.5, 0),
        (maximize, "x*y*z", "xyz", "x^2 + y^2 + z^2 <= 1", None, 3**-1.5),
        (maximize, "x*y*z", "xyz", "x^2 + y^2 + z^2 <= 1", 0, 3**-1.5),
        (maximize, "x*y*z", "xyz", ["x >= 0", "y >= 0", "z >= 0", "x + y + z <= 3"], 0, 1),
        (maximize, "x^2*y", "xy", "x^2 + y^2 <= 3", None, 2),
        (minimize, "x^3 + y^3", "xy", "x^2 + y^2 <= 1", None, -1),
        (minimize, "(y - x^2)*(y - 2*x^2)", "xy", "-1 <= x <= 1", 0, -0.25),
    ],
)
def test_a_flat_point_is_left_unless_it_is_an_optimum(solver, text, names, constraints, start, best):
    start = None if start is None else dict.fromkeys(names, start)
    result = solver(Objective(text, list(names), subject_to=constraints), {}, start)
    assert result.converged and result.value == pytest.approx(best)


def test_a_flat_point_does_not_hide_that_there_is_no_bound():
    result = minimize(Objective("x^3 + y^2", ["x", "y"], subject_to="y = 1"), {})
    assert not result.converged and result.findings[0].kind == "unbounded"


@pytest.mark.parametrize(
    ("text", "constraint", "start"),
    [("-exp(-(x - 50)^2)", "0 <= x <= 200", None), ("exp(-x)", "x >= 0", {"x": 1000})],
)
def test_underflow_is_not_convergence(text, constraint, start):
    result = minimize(Objective(text, "x", subject_to=constraint), {}, start)
    assert not result.converged and "plateau" in result.message


@pytest.mark.parametrize(
    ("text", "constraint"),
    [
        ("norm2(X*w - y)^2", "w >= 0"),
        ("sum(softplus(X*w - y)) + k*w'*w", "w'*w <= 1"),
        ("sum(w.*log(w))", "sum(w) = 1"),
    ],
)
def test_a_convex_problem_takes_one_start_and_no_probe(text, constraint, monkeypatch):
    random, runs, descended = np.random.default_rng(0), [], search._descended
    monkeypatch.setattr(search, "_descended", lambda *given: runs.append(given) or descended(*given))
    monkeypatch.delattr(search.Neighbourhood, "lower")
    loss = Objective(text, "w", {"w": (3,)}, subject_to=constraint)
    data = {"X": random.normal(size=(9, 3)), "y": random.normal(size=9), "k": 2}
    assert minimize(loss, {name: data[name] for name in data if name in loss.shapes}).converged
    assert len(runs) == 1


@pytest.mark.parametrize("region", ["box", "ball"])
def test_no_feasible_point_nearby_beats_a_converged_one(region):
    powers = [each for each in product(range(5), repeat=2) if 2 <= sum(each) <= 4]
    names = [f"c{letter}" for letter in "abcdefghijkl"]
    terms = (f"{name}{'*x' * i}{'*y' * j}" for name, (i, j) in zip(names, powers, strict=True))
    constraints = ["lo <= x <= 1", "lo <= y <= 1"] if region == "box" else "(x - lo - 1)^2 + y^2 <= 1"
    shapes = dict.fromkeys([*names, "lo", "x", "y"], ())
    loss, converged = Objective(" + ".join(terms), ["x", "y"], shapes, subject_to=constraints), 0
    for seed in range(count := 12):
        random = np.random.default_rng(seed)
        weights, lo = random.integers(-3, 4, len(names)) * (random.random(len(names)) < 0.3), -(seed % 2)
        start = {"x": 0, "y": 0} if seed % 4 else None
        result = minimize(loss, dict(zip(names, weights, strict=True)) | {"lo": lo}, start)
        if result.converged:
            converged += 1
            x, y = (result.solution[name] + random.uniform(-0.01, 0.01, 2000) for name in "xy")
            box = (np.minimum(x, y) >= lo) & (np.maximum(x, y) <= 1)
            inside = box if region == "box" else (x - lo - 1) ** 2 + y**2 <= 1
            values = sum(weight * x**i * y**j for weight, (i, j) in zip(weights, powers, strict=True))
            assert values[inside].min() >= result.value - 1e-11, seed
    assert converged >= 0.8 * count
