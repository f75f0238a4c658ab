"""A plateau, an underflowed objective or a saturated curve is not a minimum."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from scipy.special import expit

from derive import Objective
from numeric import maximize, minimize
from tests.cases import faults

pytestmark = pytest.mark.filterwarnings("ignore::numeric.FindingWarning")

# A curve in a, b and c; and its parameters, for x within `s` of `m` and a height `h`.
CURVES = {
    "a./(1 + exp(-b*(x - c)))": (lambda x, a, b, c: a * expit(b * (x - c)), lambda m, s, h: (h, -3 / s, m)),
    "a*exp(-(x - b).^2/(2*c^2))": (
        lambda x, a, b, c: a * np.exp(-((x - b) ** 2) / (2 * c**2)),
        lambda m, s, h: (h, m + s / 3, s / 6),
    ),
    "a*tanh(b*x + c)": (lambda x, a, b, c: a * np.tanh(b * x + c), lambda m, s, h: (h, 2 / s, -2 * m / s)),
    "a*exp(-b*x) + c": (lambda x, a, b, c: a * np.exp(-b * x) + c, lambda m, s, h: (h, 2 / (m + s), h / 4)),
}


def curve_fit(text, seed):
    """The objective, its data, and the least value that SciPy finds from the true parameters."""
    function, parameters = CURVES[text]
    random = np.random.default_rng(seed)
    s, h = 10 ** random.uniform(-3, 4, 2)
    m = s * random.choice([1, 3, 15])
    x, truth = np.linspace(m - s, m + s, 30), np.array(parameters(m, s, h))
    y = function(x, *truth)
    y += 0.02 * y.std() * random.normal(size=30)
    found = optimize.least_squares(lambda q: (function(x, *q * truth) - y) / h, np.ones(3), ftol=1e-14)
    return {"x": x, "y": y}, truth, 2 * found.cost * h**2


def squares(text):
    return Objective(f"sum((y - ({text})).^2)", list("abc"), {"x": ("n",), "y": ("n",)})


@pytest.mark.parametrize("case", faults("minimize"), ids=lambda case: case["id"])
def test_the_recorded_faults_are_solved(case):
    result = minimize(Objective(case["expr"], case["wrt"]), case["data"])
    assert result.converged
    for name, expected in case["solution"].items():
        assert result.shapes[name] == np.shape(expected)
        assert_allclose(result.solution[name], expected, rtol=1e-6)


@pytest.mark.parametrize("text", CURVES)
def test_a_curve_is_found_in_any_units(text):
    loss = squares(text)
    for seed in range(2):
        data, _, least = curve_fit(text, seed)
        result = minimize(loss, data)
        assert result.converged and result.value <= least * (1 + 1e-6)


@pytest.mark.parametrize("text", CURVES)
def test_a_search_for_false_convergence(text):
    """From wild starts, what is called a minimum is one at which the data determine every parameter."""
    loss, function, random = squares(text), CURVES[text][0], np.random.default_rng(0)
    for seed in range(12):
        data, truth, _ = curve_fit(text, seed)
        start = truth * 10 ** random.normal(size=3) * random.choice([-1, 1, 1], 3)
        with np.errstate(all="ignore"):
            if not np.abs(function(data["x"], *start)).max() < 1e50:
                continue
            result = minimize(loss, data, dict(zip("abc", start, strict=True)), max_iter=100)
            if result.converged:
                end = np.array(list(result.solution.values()))
                nudged = (function(data["x"], *end * (1 + 1e-5 * e)) for e in np.eye(3))
                changes = np.array([each - function(data["x"], *end) for each in nudged])
                assert np.linalg.svd(changes)[1][-1] > 1e-13 * np.linalg.norm(data["y"])


@pytest.mark.parametrize(
    ("text", "wrt", "best"),
    [
        ("1 - exp(-(x - 10)^2)", "x", [10]),
        ("-exp(-(x + 4000)^2)", "x", [-4000]),
        ("tanh(x - 300)^2 + (z - 1)^2", "x z", [300, 1]),
        ("(sigmoid(x - 900) - 0.5)^2", "x", [900]),
        ("5 - exp(-(x - 30)^2 - (z + 50)^2)", "x z", [30, -50]),
    ],
)
def test_a_far_well_is_found_or_else_the_plateau_is_named(objective, text, wrt, best):
    loss, start = objective(text, wrt), dict.fromkeys(wrt.split(), 0)
    for result in (minimize(loss), minimize(loss, start=start)):
        assert result.converged and list(result.solution.values()) == pytest.approx(best)
    for options in ({"max_iter": 3}, {"learning_rate": 0.1}):
        assert not minimize(loss, start=start, **options).converged


def test_a_bounded_loss_that_is_flat_at_the_default_start(objective, sample):
    y = 1000 * sample.X[:, 0] + 0.1 * sample.y
    result = minimize(objective("sum(1 - exp(-(X*w - y).^2))"), {"X": sample.X, "y": y})
    assert result.converged
    assert_allclose(result.solution["w"], np.linalg.lstsq(sample.X, y)[0], atol=1e-3)


def test_a_likelihood_that_underflows_everywhere_says_so(objective, sample):
    likelihood = objective("exp(-sum((y - m).^2))", "m")
    assert maximize(likelihood, {"y": 50 + sample.y}).solution["m"] == pytest.approx(50 + sample.y.mean())
    result = maximize(likelihood, {"y": 100 * sample.y})
    assert not result.converged and "underflowed" in result.message


def test_saturated_rows_do_not_make_a_plateau_of_a_symmetry(objective, sample):
    X = np.vstack([sample.X, 100 * sample.fit])
    y = np.append(sample.labels, 1)
    assert minimize(objective("sum(softplus(X*w) - y.*(X*w))"), {"X": np.c_[X, X], "y": y}).converged
    softmax = objective("sum(log(exp(X*W)*ones(k))) - sum(Y.*(X*W))", "W")
    assert minimize(softmax, {"X": X, "Y": np.c_[1 - y, y]}).converged


@pytest.mark.parametrize("power", [1.1, 1.5, 2])
def test_a_hinge_to_a_power(objective, sample, power):
    y = 2 * sample.labels - 1
    result = minimize(objective(f"sum(relu(1 - y.*(X*w)).^{power})"), {"X": sample.X, "y": y})
    hinges = np.maximum(1 - y * (sample.X @ result.solution["w"]), 0)
    search = optimize.minimize(lambda w: np.sum(np.maximum(1 - y * (sample.X @ w), 0) ** power), np.zeros(4))
    assert result.converged and result.value == pytest.approx(np.sum(hinges**power))
    assert result.value <= search.fun + 1e-10


@pytest.mark.parametrize("start", [None, 3e7])
def test_a_limit_that_rounding_hides_is_no_maximum(start):
    """Tails lighter than the normal's put the degrees of freedom at infinity, where lgamma's cancel."""
    text = "n*(lgamma((nu + 1)/2) - lgamma(nu/2) - log(nu)/2) - (nu + 1)/2*sum(log1p(y.^2/nu))"
    result = maximize(Objective(text, "nu"), {"y": np.linspace(-1.7, 1.7, 200)}, start)
    assert not result.converged and (start or result.message.key == "solvers.asymptote")


@pytest.mark.parametrize(
    ("text", "best"),
    [("min((x - 10)^2, 1)", 10), ("where(abs(x + 500) < 1, 1 - (1 - (x + 500)^2)^3, 1)", -500)],
)
def test_a_level_piece_is_left_for_a_lower_one(objective, text, best):
    result = minimize(objective(text, "x"))
    assert result.converged and result.solution["x"] == pytest.approx(best)
