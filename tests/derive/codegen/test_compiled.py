"""Generated code: right where the naive spelling overflows, small in memory, and fit to keep."""

import ast
import tracemalloc

import mpmath
import numpy as np
import pytest

from derive import Formula, InputError, Objective, background, models
from derive.message import translate
from tests.cases import OBJECTIVES, pitfalls

rng = np.random.default_rng(0)
X, w, y = rng.normal(size=(9, 3)), rng.normal(size=3), 1.0 * (rng.random(9) < 0.5)
SCATTERS = {"S_b": np.outer(w + 1, w + 1), "S_w": X.T @ X}


def complex_step(f, x):
    return np.array([f(x + 1e-30j * unit).imag / 1e-30 for unit in np.eye(len(x))])


@pytest.mark.parametrize(
    ("model", "data", "oracle"),
    [
        (models.least_squares, {"X": X, "y": y}, lambda w: np.mean((X @ w - y) ** 2)),
        (background.log_likelihood, {"X": X, "y": y}, lambda w: y @ X @ w - np.log(1 + np.exp(X @ w)).sum()),
        (models.rayleigh, SCATTERS, lambda w: (w @ SCATTERS["S_b"] @ w) / (w @ SCATTERS["S_w"] @ w)),
    ],
)
def test_the_core_code_against_complex_steps(model, data, oracle):
    f = model().compile()
    assert f.value(**data, w=w) == pytest.approx(oracle(w), rel=1e-14)
    np.testing.assert_allclose(f.gradient(**data, w=w), complex_step(oracle, w), rtol=1e-12)
    second = complex_step(lambda z: f.gradient(**data, w=z), w)
    np.testing.assert_allclose(f.hessian(**data, w=w), second, rtol=1e-11)


def test_the_closed_form_zeroes_the_complex_step_gradient():
    best = Formula(models.least_squares().stationary_point().text)(X=X, y=y)
    np.testing.assert_allclose(complex_step(lambda w: np.mean((X @ w - y) ** 2), best), 0, atol=1e-14)


def _sigmoid(z):
    return 1 / (1 + mpmath.exp(-z))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scores", [(800, -800), (-800, -790), (40, 0.5), (800, 799)])
@pytest.mark.parametrize(
    ("text", "oracle"),
    [
        ("sum(log(1 + exp(z)))", lambda *z: sum(mpmath.log(1 + mpmath.exp(u)) for u in z)),
        ("sum(1./(1 + exp(-z)))", lambda *z: sum(map(_sigmoid, z))),
        ("sum(exp(z)./(1 + exp(z)))", lambda *z: sum(map(_sigmoid, z))),
        ("sum(log(sigmoid(z)))", lambda *z: sum(mpmath.log(_sigmoid(u)) for u in z)),
        ("sum(log(1 - sigmoid(z)))", lambda *z: sum(mpmath.log(_sigmoid(-u)) for u in z)),
        ("log(sum(exp(z)))", lambda *z: mpmath.log(sum(map(mpmath.exp, z)))),
        ("norm2(exp(z)/sum(exp(z)))^2", lambda a, b: _sigmoid(a - b) ** 2 + _sigmoid(b - a) ** 2),
        ("sum(log((exp(z) + exp(-z))/2))", lambda *z: sum(mpmath.log(mpmath.cosh(u)) for u in z)),
        ("log(norm2(exp(z)))", lambda *z: mpmath.log(sum(mpmath.exp(2 * u) for u in z)) / 2),
        ("sum(log(cosh(z)))", lambda *z: sum(mpmath.log(mpmath.cosh(u)) for u in z)),
    ],
)
def test_extreme_scores(text, oracle, scores):
    f, z = Objective(text, "z").compile(), np.array(scores, dtype=float)
    with mpmath.workdps(60):
        value, *gradient, curvature = (
            float(mpmath.diff(oracle, scores, orders)) for orders in ((0, 0), (1, 0), (0, 1), (2, 0))
        )
    assert f.value(z=z) == pytest.approx(value, rel=1e-12, abs=1e-50)
    np.testing.assert_allclose(f.gradient(z=z), gradient, rtol=1e-11, atol=1e-15)
    assert f.hessian(z=z)[0, 0] == pytest.approx(curvature, rel=1e-10, abs=1e-14)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text",
    [
        "sum(log(exp(Z)*ones(k))) - sum(Y.*Z)",
        "-sum(Y.*log(exp(Z)./(exp(Z)*ones(k)*ones(k)')))",
        "-sum(Y.*log(diag(1./(exp(Z)*ones(k)))*exp(Z)))",
    ],
)
def test_every_spelling_of_the_softmax_loss_is_stable(text):
    f = Objective(text, "Z", {"Z": ("n", "k")}).compile()
    point = {"Z": [[800, -800], [-800, -800]], "Y": [[0, 1], [1, 0]]}
    assert f.value(**point) == pytest.approx(1600 + np.log(2))
    np.testing.assert_allclose(f.gradient(**point), [[1, -1], [-0.5, 0.5]])
    np.testing.assert_allclose(f.hvp(np.eye(2), **point), [[0, 0], [-0.25, 0.25]], atol=1e-15)


@pytest.mark.parametrize("text", ["logdet(S)", "log(det(S))"])
def test_a_log_determinant_does_not_overflow(text):
    assert Objective(text, "S").compile().value(S=1e3 * np.eye(300)) == pytest.approx(300 * np.log(1e3))


def test_the_overflow_pitfall():
    (given,) = (case["input"] for case in pitfalls("overflow"))
    f = Objective(given["objective"], given["wrt"], given["shapes"]).compile()
    value, gradient = f.value_and_gradient(**given["values"])
    assert (value, gradient.tolist()) == (800, [800])


def test_the_code_generation_pitfalls():
    results = [
        Formula(case["input"]["expression"], case["input"]["shapes"])(**case["input"]["values"])
        for case in pitfalls("codegen")
    ]
    np.testing.assert_array_equal(results[0], [[5, 3], [3, 7]])
    np.testing.assert_allclose(results[1], [2, 8.154845485])


@pytest.mark.parametrize("y_shape", [(3,), (3, 1)])
@pytest.mark.parametrize("w_shape", [(2,), (2, 1)])
def test_vectors_in_either_layout_give_one_answer(y_shape, w_shape):
    f = Objective("norm2(X*w - y)^2", "w").compile()
    gradient = f.gradient(X=[[1, 0], [1, 1], [1, 2]], w=np.zeros(w_shape), y=np.reshape([1, 2, 4], y_shape))
    np.testing.assert_array_equal(gradient, np.reshape([-14, -20], w_shape))


@pytest.mark.parametrize(
    "text",
    [
        "sum(softplus(X*w)) - y'*X*w",
        "(X*w - y)'*diag(exp(y))*(X*w - y)",
        "norm2(X*X'*y - X*w)^2",
        "norm2((eye(n) - ones(n)*ones(n)'/n)*(X*w - y))^2",
        "tr((X*w - y)*(X*w - y)')",
        "log(sum(exp(X*w))) - y'*X*w",
    ],
)
def test_no_n_by_n_array_is_formed(text):
    f, n = Objective(text, "w").compile(), 3000
    arrays = {"X": rng.normal(size=(n, 3)), "w": w, "y": rng.normal(size=n)}

    def everything():
        return f.value(**arrays), f.gradient(**arrays), f.hessian(**arrays), f.hvp(w, **arrays)

    everything()
    tracemalloc.start()
    everything()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * n * n / 20


def test_an_inverse_that_meets_a_vector_is_a_solve():
    source = Objective("(y - X*w)'*inv(K)*(y - X*w)", "w").compile().source
    assert "solve(" in source and "linalg.inv(" not in source


@pytest.mark.parametrize("case", OBJECTIVES[::4], ids=lambda case: case["id"])
def test_the_source_stands_alone(case):
    source = Objective(case["expr"], case["wrt"], case["shapes"], case.get("assume")).compile().source
    imported = {
        name.partition(".")[0]
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in ([node.module] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names])
    }
    assert imported <= {"numpy", "scipy", "__future__", "typing", "collections"}
    module, point, direction = {}, case["point"], np.array(case["direction"])
    exec(source, module)
    results = {
        "value": module["value"](**point),
        "gradient": module["gradient"](**point),
        "hvp": module["hvp"](direction, **point),
    }
    for key, result in results.items():
        np.testing.assert_allclose(result, case[key], rtol=1e-9, atol=1e-12)
    product = np.tensordot(module["hessian"](**point), direction, direction.ndim)
    np.testing.assert_allclose(product, case["hvp"], rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(
    ("changes", "said"),
    [({"y": y[:-1]}, r"\by\b"), ({"w": np.ones((3, 2))}, r"\bw\b"), ({"q": 1}, "q"), ({"X": "text"}, "X")],
)
def test_arrays_are_checked_at_the_door(changes, said):
    with pytest.raises(InputError, match=said):
        models.least_squares().compile().gradient(**{"X": X, "w": w, "y": y} | changes)


def test_data_that_breaks_a_used_assumption_is_refused():
    f = Objective("w'*A*w", "w", assume={"A": "symmetric"}).compile()
    with pytest.raises(InputError, match="symmetric"):
        f.gradient(A=X[:3], w=w)


def test_a_likelihood_by_cases_is_stable_for_binary_labels_and_refuses_others():
    text = "sum(log(y.*sigmoid(z) + (1 - y).*(1 - sigmoid(z))))"
    f = Objective(text, "z", assume={"y": "binary"}).compile()
    assert f.value(z=[800, -800], y=[0, 1]) == -1600
    with pytest.raises(InputError, match="binary"):
        f.value(z=[1, 2], y=[0.5, 1])


def test_integers_and_float32_are_computed_in_float64():
    f, large = Objective("w'*w", "w").compile(), 2**40 + 1
    assert f.value(w=np.array([large])) == float(large) ** 2
    assert f.value(w=np.float32([4097])) == 4097**2


@pytest.mark.parametrize(
    ("assumption", "good", "bad"),
    [
        ("positive", [[1, 2], [3, 4]], [[1, 2], [3, -4]]),
        ("symmetric", [[1, 2], [2, 1]], [[1, 2], [3, 1]]),
        ("positive-definite", [[2, 1], [1, 2]], [[1, 2], [2, 1]]),
        ("invertible", [[1e9, 1e-9], [1e9, 0]], [[1, 2], [2, 4]]),
    ],
)
def test_a_variable_that_breaks_its_assumption_is_refused(assumption, good, bad):
    objective, module = Objective("tr(A*A)", "A", assume={"A": assumption}), {}
    exec(objective.compile().source, module)
    for name in ("value", "gradient", "hessian"):
        for function, error in ((getattr(objective.compile(), name), InputError), (module[name], ValueError)):
            assert np.isfinite(function(A=good)).all()
            with pytest.raises(error, match=f"A was assumed to be {assumption}"):
                function(A=bad)


@pytest.mark.parametrize(
    ("assumption", "good", "bad"),
    [
        ("one-hot", [[0, 1], [1, 0], [1, 0]], [[0, 1], [1, 1], [1, 0]]),
        ("probability", np.float32([[0.1, 0.9], [0.3, 0.7], [1, 0]]), [[0.1, 0.8], [0.3, 0.7], [1, 0]]),
        ("orthonormal", [[0.6, 0], [0.8, 0], [0, 1]], [[0.6, 0.8], [0.8, 0.6], [0, 0]]),
    ],
)
def test_data_is_checked_for_the_assumptions_of_its_entries(assumption, good, bad):
    f = Objective("sum(Y.*log(softmax(Z))) + norm2(Z*Y')^2", "Z", assume={"Y": assumption}).compile()
    assert np.isfinite(f.gradient(Z=X[:3, :2], Y=good)).all()
    with pytest.raises(InputError, match=assumption):
        f.gradient(Z=X[:3, :2], Y=bad)


def test_a_masked_array_is_refused_in_either_language():
    f, module = models.least_squares().compile(), {}
    exec(f.source, module)
    with pytest.raises(ValueError, match="y has masked entries"):
        module["value"](X=X, w=w, y=np.ma.masked_equal(y, 0))
    with pytest.raises(InputError) as refused:
        f.value(X=X, w=w, y=np.ma.masked_equal(y, 0))
    assert "掩盖" in refused.value.worded(lambda message: translate(message, "zh"))
    assert f.value(X=X, w=w, y=np.ma.array(y)) == f.value(X=X, w=w, y=y)


def test_scipy_is_imported_only_where_it_is_needed():
    assert "scipy" not in Objective("sum(normpdf(z)) + logsumexp(z)", "z").compile().source
    assert "from scipy import special" in Objective("sum(erf(z))", "z").compile().source


def test_a_sum_as_long_as_the_notation_allows():
    terms = " + ".join(f"a_i*{k}" for k in range(1, 301))
    formula = Formula(f"sum_i m_i*({terms})*exp({terms})/exp(a_i)")
    assert formula(m=[0, 2], a=[np.nan, 1e-6]) == pytest.approx(2 * 0.04515 * np.exp(0.04515 - 1e-6))
