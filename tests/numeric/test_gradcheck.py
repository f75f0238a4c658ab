import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import rosen, rosen_der
from scipy.special import expit

from derive.errors import InputError
from derive.message import translate
from numeric.gradcheck import check_gradient
from numeric.testing import assert_gradient

rng = np.random.default_rng(0)
X, A, y, w = rng.normal(size=(7, 3)), rng.normal(size=(3, 3)), rng.normal(size=7), rng.normal(size=3)
M, B = rng.normal(size=(3, 3)), rng.normal(size=(7, 3))
S = A @ A.T + np.eye(3)
UNLIKE = np.array([1e-8, 1.0, 1e8])


def squares(w):
    return np.sum((X @ w - y) ** 2)


def d_squares(w):
    return 2 * X.T @ (X @ w - y)


def sines(x):
    return np.sum(np.sin(x))


def real_only(f):
    return lambda x: f(np.asarray(x, dtype=float))


def single(f):
    return lambda x: np.asarray(f(x.astype(np.float32)), dtype=np.float32).astype(float)


def mutating(f):
    def call(x):
        result = f(x)
        x *= 0
        return result

    return call


def buffered(grad):
    out = np.empty(3)
    return lambda x: np.positive(grad(x), out=out)


def on_positives(x):
    if np.any(x < 0):
        raise ValueError("outside the domain")
    return np.sum(np.exp(x))


RIGHT = {
    "rosenbrock": (rosen, rosen_der, [-1.2, 1.0, 0.7]),
    "minimum": (rosen, rosen_der, [1, 1, 1]),
    "fitted": (squares, d_squares, np.linalg.lstsq(X, y)[0]),
    "origin": (lambda x: x @ x, lambda x: 2 * x, np.zeros(3)),
    "unlike x": (lambda x: np.linalg.norm(x) ** 2, lambda x: 2 * x, UNLIKE),
    "unlike terms": (lambda x: UNLIKE**2 @ np.sin(x), lambda x: UNLIKE**2 * np.cos(x), w),
    "unlike units": (real_only(lambda x: sines(x / UNLIKE)), lambda x: np.cos(x / UNLIKE) / UNLIKE, 0 * w),
    "far out": (real_only(sines), np.cos, 1e8 + w),
    "offset": (lambda x: 1e18 + sines(x), np.cos, w),
    "offset, real": (real_only(lambda x: 1e10 + sines(x)), np.cos, w),
    "cancelling": (real_only(lambda x: np.sum(np.exp(x) - 1 + x)), lambda x: np.exp(x) + 1, 1e-20 * w),
    "saturated": (lambda x: np.sum(np.tanh(x)), lambda x: 1 - np.tanh(x) ** 2, [0.5, 15.0, 25.0]),
    "abs": (lambda x: sines(x) + np.abs(x).sum(), lambda x: np.cos(x) + np.sign(x), w),
    "conj": (lambda x: np.vdot(x, x) + x @ x, lambda x: 4 * x, w),
    "near a kink": (lambda x: np.abs(x - 1).sum(), lambda x: np.sign(x - 1), [1 + 1e-9, 1 - 1e-6, 3]),
    "dead relu": (lambda x: np.maximum(x, 0).sum(), lambda x: x > 0, [-1e-7, -2.0, 1e-7]),
    "smooth joint": (lambda x: np.sum(np.maximum(x, 0) ** 2), lambda x: 2 * np.maximum(x, 0), [0.0, 1.0]),
    "near the edge": (lambda x: np.log(x).sum(), lambda x: 1 / x, [1e-12, 2.0]),
    "on the edge": (on_positives, np.exp, [0.0, 1.0]),
    "float32 x": (sines, np.cos, w.astype(np.float32)),
    "float32 inside": (single(squares), single(d_squares), w),
    "float32 grad": (squares, single(d_squares), w),
    "float32 term": (lambda x: single(sines)(x) + x @ x, lambda x: np.cos(x) + 2 * x, w),
    "noisy": (lambda x: squares(x) + 1e-5 * rng.normal(), d_squares, w),
    "mutating": (mutating(squares), mutating(d_squares), w),
    "buffer": (squares, buffered(d_squares), w),
    "(1, 1) result": (lambda x: x.T @ S @ x, lambda x: 2 * S @ x.ravel(), w[:, None]),
    "column result": (lambda x: np.array([squares(x)]), lambda x: d_squares(x)[:, None], w),
    "scalar": (lambda x: x**3, lambda x: 3 * x**2, 2),
    "matrix": (lambda m: np.linalg.slogdet(m)[1], lambda m: np.linalg.inv(m).T, M),
    "symmetric": (lambda m: np.log(np.linalg.det(m)), np.linalg.inv, np.round(S)),
    "many": (lambda x: np.abs(x).sum() + sines(x), lambda x: np.sign(x) + np.cos(x), rng.normal(size=500)),
    "many, float32": (sines, np.cos, rng.normal(size=5000).astype(np.float32)),
    "many, origin": (lambda x: x @ x, lambda x: 2 * x, np.zeros(500)),
}


@pytest.mark.parametrize("name", RIGHT)
def test_right_gradient_passes_and_its_negative_fails(name):
    f, grad, x = RIGHT[name]
    before = np.copy(x)
    assert_gradient(f, grad, x)
    verdict = check_gradient(f, lambda x: -1.0 * grad(x), x)
    assert (verdict.correct, verdict.mistake) == (False, "sign"), verdict
    assert np.array_equal(x, before)


WRONG = [
    ("shape", squares, lambda w: X @ w - y, w),
    ("shape", lambda m: np.sum(B * m), lambda m: 2 * B.T, B),
    ("transpose", lambda m: np.sum(B * m), lambda m: B.T, B),
    ("transpose", lambda m: np.trace(A @ m), lambda m: A, np.eye(3)),
    ("transpose", lambda m: np.linalg.slogdet(m)[1], np.linalg.inv, M),
    ("symmetry", lambda x: x @ A @ x, lambda x: 2 * A @ x, w),
    ("symmetry", lambda m: np.trace(S @ m), lambda m: S * (2 - np.eye(3)), S),
    ("factor", squares, lambda w: d_squares(w) / 7, w),
    ("factor", squares, lambda w: d_squares(w) * (1 + 1e-9), w),
    ("factor", real_only(sines), lambda x: np.cos(x) * (1 - 1e-9), w),
    ("factor", lambda x: 1e12 + sines(x), lambda x: np.cos(x) * (1 + 1e-9), w),
    ("factor", lambda x: x**3, lambda x: x**2, 2.0),
    ("missing-term", lambda w: squares(w) + 0.1 * w @ w, d_squares, w),
    ("missing-term", lambda w: squares(w) + 0.1 * w @ w, d_squares, np.zeros(3)),
    ("missing-term", lambda w: squares(w) + np.abs(w).sum(), d_squares, w),
    ("missing-term", squares, lambda w: 2 * X.T @ X @ w, w),
    ("missing-term", lambda x: np.maximum(x, 0).sum(), np.zeros_like, [1e-6, -2.0]),
    ("chain-rule", lambda w: np.sqrt(squares(w)), d_squares, w),
    ("chain-rule", lambda x: sines(y[:3] * x), lambda x: np.cos(y[:3] * x), w),
    ("other", lambda w: np.exp(X @ w).sum(), lambda w: X.T @ expit(X @ w), w),
    ("other", lambda x: np.sum(x**2), lambda x: 2 * x**2, np.ones(3)),
    ("other", squares, lambda w: np.nan * w, w),
    ("other", sines, np.zeros_like, w),
]


@pytest.mark.parametrize(("kind", "f", "grad", "x"), WRONG)
def test_kind_of_mistake(kind, f, grad, x):
    verdict = check_gradient(f, grad, x)
    assert (verdict.correct, verdict.mistake) == (False, kind), verdict
    assert translate(verdict.message, "zh") != verdict.message


@settings(max_examples=25)
@given(st.integers(-100, 100), st.lists(st.integers(-9, 9), min_size=3, max_size=3), st.integers(0, 2))
def test_verdict_ignores_scale(power, powers, culprit):
    scale, units = 10.0**power, 10.0 ** np.array(powers)
    f = real_only(lambda x: scale * np.logaddexp(0, X @ (x / units)).sum())

    def grad(x):
        return scale * X.T @ expit(X @ (x / units)) / units

    assert_gradient(f, grad, w * units)
    verdict = check_gradient(f, lambda x: grad(x) * (1 + 1e-8 * (np.arange(3) == culprit)), w * units)
    assert (verdict.correct, verdict.worst) == (False, (culprit,))
    assert verdict.error == pytest.approx(1e-8, rel=0.05)


def test_function_that_reads_one_triangle_of_a_symmetric_matrix():
    def logdet(m):
        return 2 * np.log(np.diag(np.linalg.cholesky(m))).sum()

    assert_gradient(logdet, np.linalg.inv, S)
    assert check_gradient(logdet, lambda m: -np.linalg.inv(m), S).mistake == "sign"
    assert check_gradient(logdet, lambda m: 2 * np.linalg.inv(m), S).mistake == "factor"


def test_verdict_gives_the_mend_and_a_true_counterexample():
    verdict = check_gradient(squares, lambda w: d_squares(w) / 7, w)
    assert "multiply it by 7." in verdict.message
    assert verdict.counterexample.point == {"x": w.tolist()}
    assert verdict.counterexample.expected == pytest.approx(d_squares(w)[verdict.worst], rel=1e-10)
    assert verdict == check_gradient(squares, lambda w: d_squares(w) / 7, w)


@pytest.mark.parametrize(
    ("reason", "f", "grad", "x"),
    [
        ("kink", lambda x: np.abs(x).sum(), np.sign, [0.0, 1.0]),
        ("noise", real_only(lambda x: sines(x) + rng.normal()), np.cos, w),
        ("noise", real_only(lambda x: 1e18 + sines(x)), np.cos, w),
        ("domain", lambda x: np.sqrt(x).sum(), lambda x: 0.5 / np.sqrt(x), [0.0, 1.0]),
        ("float32", squares, lambda w: 2 * X.T.astype(np.float32) @ (X @ w - y), w),
        ("domain", lambda x: np.log(x).sum(), lambda x: 1 / x, [-1.0]),
        (
            "Complex steps",
            lambda x: 1e18 + sines(x) + sines(abs(2 * x)),
            lambda x: np.cos(x) + 2 * np.cos(2 * x),
            1.2,
        ),
    ],
)
def test_says_when_it_cannot_tell(reason, f, grad, x):
    assert check_gradient(f, grad, x).correct is None
    with pytest.raises(AssertionError, match=f"Cannot tell.*{reason}"):
        assert_gradient(f, grad, x)


def test_finds_one_wrong_component_in_a_hundred_thousand():
    x, calls = np.random.default_rng(1).normal(size=(200, 500)), []

    def f(x):
        calls.append(1)
        return np.einsum("ij,ij", x, x)

    def slipped(x):
        gradient = 2 * x
        gradient[123, 456] *= 1.003
        return gradient

    assert_gradient(f, lambda x: 2 * x, x)
    verdict = check_gradient(f, slipped, x)
    assert (verdict.correct, verdict.worst) == (False, (123, 456))
    assert len(calls) < 2700


@pytest.mark.parametrize(
    ("cause", "f", "grad", "x"),
    [
        ("one number", np.sin, np.cos, w),
        ("NaN", sines, np.cos, [np.nan]),
        ("at least one", sines, np.cos, []),
        ("x must be a real", sines, np.cos, [1j]),
        ("x must be a real", sines, np.cos, [[1], [1, 2]]),
        ("result of grad", sines, lambda x: None, w),
        ("pass grad itself", sines, np.cos(w), w),
    ],
)
def test_bad_input_names_the_cause(cause, f, grad, x):
    with pytest.raises(InputError, match=cause):
        check_gradient(f, grad, x)


@pytest.mark.parametrize(
    ("f", "right", "wrong"),
    [
        (lambda w: np.sum(w**3), lambda w: 3 * w**2, lambda w: 2 * w),
        (lambda w: np.sum(w**4), lambda w: 4 * w**3, lambda w: 4 * w**2),
        (lambda w: np.sum(np.log(np.cosh(w))), np.tanh, lambda w: w),
    ],
)
def test_a_flat_spot_at_zero_is_judged_a_real_distance_away(f, right, wrong):
    assert check_gradient(f, right, np.zeros(3)).correct
    verdict = check_gradient(f, wrong, np.zeros(3))
    assert (verdict.correct, verdict.mistake) == (False, "other")
