"""Generated code is as accurate as the formula allows, compiled or standalone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from derive import Formula, InputError, Objective
from derive.codegen import blocks
from derive.codegen.program import Program
from derive.operations import FUNCTIONS
from tests.cases import faults
from tests.derive.codegen.exact import agrees, exactly, standalone

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*could not be checked")

rng = np.random.default_rng(0)
X, y, w = rng.normal(size=(5, 2)), rng.normal(size=5), np.array([0.5, -0.25])
FAR = X.round(2) + 1e8
MASK = np.array([1.0, 0, 1, 1, 0])


@pytest.mark.parametrize("case", faults("value"), ids=lambda case: case["id"])
def test_the_known_faults(case):
    objective, tolerance = Objective(case["expr"], case["wrt"]), case.get("tolerance", 1e-9)
    for code in (standalone(objective), {k: getattr(objective.compile(), k) for k in ("value", "gradient")}):
        for name in ("value", "gradient"):
            found, size = code[name](**case["point"]), np.abs(case[name]).max() or 1
            assert_allclose(found, case[name], rtol=0, atol=tolerance * size)


@pytest.mark.parametrize(
    ("text", "scores"),
    [
        ("log(1 - exp(-exp(z)))", [-800, -40, 3]),
        ("log(1 - tanh(z).^2)", [-400, 15, 1e-9]),
        ("log(1 + tanh(z))", [-400, -20, 20]),
        ("log(sigmoid(z) - sigmoid(z - 1))", [-800, 0.7, 20, 45]),
        ("log(1 - sigmoid(z).*sigmoid(2*z))", [40, -40]),
        ("log(1 - (1 + exp(z)).^(-3))", [-800, -40]),
        ("log(softplus(z))", [-800, -30, 800]),
        ("log(1 + exp(z)) - z", [40, -40]),
        ("log1p(exp(z))", [800, -40]),
        ("log(exp(z) - 1)", [1e-12, 800]),
        ("log(1 - exp(-z))", [1e-12, 40]),
        ("log(sinh(z))", [1e-9, 800]),
        ("log(cosh(z))", [1e-9, -800]),
        ("log(1 - cos(z))", [1e-9]),
        ("log(1 - sin(z).^2)", [1.5707963]),
        ("log(pi/2 - atan(z))", [1999]),
        ("sqrt(1 + z.^2) - 1", [1e-9, 1e9]),
        ("log(sqrt(4 + z.^2) - 2)", [1e-9]),
        ("log(z + sqrt(1 + z.^2))", [-1e3, 3]),
        ("log(normcdf(z))", [-40, 0, 10]),
        ("log(1 - normcdf(z))", [40]),
        ("log(normcdf(z) - normcdf(z - 1))", [-40, 9]),
        ("log(1 + erf(z))", [-30, 1e-9]),
        ("log(erfc(z))", [30]),
    ],
)
def test_a_difference_keeps_its_digits(text, scores):
    """The value and the derivative relative to themselves, and the second derivative to the first as well."""
    objective = Objective(f"sum({text})", "z", {"z": ("n",)})
    f = objective.compile()
    for score in scores:
        z, one = np.array([float(score)]), np.ones(1)
        value, first, second = exactly(objective, {"z": z}, one, 1000 if 25 < abs(score) < 999 else 200)
        assert_allclose([f.value(z=z), *f.gradient(z=z)], [value, *first], rtol=1e-11, atol=1e-300)
        for found in (f.hvp(one, z=z), f.hessian(z=z)[0]):
            assert_allclose(found, second, rtol=1e-10, atol=1e-12 * abs(first[0]))


@pytest.mark.parametrize("name", [name for name, function in FUNCTIONS.items() if function.limits])
def test_a_functions_head_and_tail_add_up_to_it(name):
    formula, z = Formula(f"{name}(z)", {"z": ("n",)}), np.array([-5, -1.2, -0.7, -0.2, 0.3, 0.8, 1.6, 3, 6.2])
    for limit in FUNCTIONS[name].limits(formula.node.arg):
        near, total = Program([limit.near, limit.head + limit.tail])(z=z)
        assert near.any()
        assert_allclose(total[near == 1], formula(z=z)[near == 1], rtol=1e-14)


@pytest.mark.parametrize(
    ("text", "wrt", "arrays"),
    [
        ("norm2(X*w - mean(X*w) - y)^2", "w", {"X": FAR, "y": y, "w": w}),
        ("c'*(X*w - c'*X*w/sum(c) - y).^2", "w", {"X": FAR, "y": y, "w": w, "c": y**2}),
        ("sum_i (w'*x_i - sum_j w'*x_j/n - y_i)^2", "w", {"x": FAR, "y": y, "w": w}),
        ("sum((x - mu).^2)", "mu", {"x": FAR[:, 0], "mu": 1e8 + 0.1}),
        ("norm2(X - ones(n)*mu')^2", "mu", {"X": FAR, "mu": FAR[0] + 0.5}),
        ("sum_i sum_k r_ik*norm2(x_i - mu_k)^2", "mu", {"x": FAR, "mu": FAR[:2] + 0.5, "r": X**2}),
    ],
)
def test_data_far_from_the_origin(text, wrt, arrays):
    """X*w is rounded to 1e-8 before anything is taken from it."""
    agrees(Objective(text, wrt), arrays, tolerance=1e-7 if wrt == "w" else 1e-12)


@pytest.mark.parametrize(
    ("text", "smooth"),
    [
        ("sum(max(z, 0) - y.*z + log(1 + exp(-abs(z))))", "sum(softplus(z) - y.*z)"),
        ("sum(where(z >= 0, z, 0) + softplus(-abs(z)) - y.*z)", "sum(softplus(z) - y.*z)"),
        ("y'*(relu(z).^2 + relu(-z).^2 + relu(2*z) - 2*relu(-z))", "y'*(z.^2 + 2*z)"),
        ("y'*(abs(z) + log(1 + exp(-2*abs(z))))", "y'*log(2*cosh(z))"),
        ("sum(max(z, y) + min(z, y))^2", "sum(z + y)^2"),
    ],
)
def test_kinks_that_cancel(text, smooth):
    agrees(
        Objective(text, "z"),
        {"z": np.array([0, 1, -1.0]), "y": np.array([0.5, 1, 2])},
        Objective(smooth, "z"),
    )


def test_a_lone_kink_keeps_its_convention():
    f = Objective("norm1(w) + sum(relu(w - 1))", "w").compile()
    assert f.gradient(w=[0, 1, 2]).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("text", "wrt", "arrays"),
    [
        ("sum(p.*log(p./q))", "q", {"p": MASK, "q": y**2}),
        ("sum(exp(X*w) - p + p.*log(p./exp(X*w)))", "w", {"p": MASK, "X": X, "w": w}),
        ("sum((y - 2*p.^b).^2)", "b", {"p": 3 * MASK, "y": y, "b": 0.7}),
    ],
)
def test_zero_times_an_infinite_logarithm_is_its_limit(text, wrt, arrays):
    agrees(Objective(text, wrt, {"b": ()} if wrt == "b" else None), arrays, exact={"p": arrays["p"] + 1e-200})


def test_the_flat_side_of_a_kink_has_no_curvature():
    f = Objective("sum(relu(z).^1.5)", "z").compile()
    assert_allclose(f.hessian(z=[-1, 4]), np.diag([0, 0.375]))


@pytest.mark.parametrize("text", ["sum(sin(a*x)./x)", "sum(x./(exp(a*x) - 1))", "sum((x./x - a).^2)"])
def test_zero_over_zero_is_not_passed_off_as_zero(text):
    assert np.isnan(Objective(text, "a", {"a": (), "x": ("n",)}).compile().value(a=2, x=[0, 1]))


@pytest.mark.parametrize("block_bytes", [blocks.BLOCK_BYTES, 32])
@pytest.mark.parametrize(
    "text",
    [
        "sum(m.*(X*w - y).^2)",
        "m'*(log(1 + exp(X*w)) - y.*(X*w))",
        "log(sum(m.*exp(X*w + y)))",
        "sum_i m_i*(w'*X_i - y_i)^2/y_i^2",
    ],
)
def test_entries_under_a_zero_mask_may_be_missing(text, block_bytes, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    objective = Objective(text, "w")
    arrays = {"X": np.where(MASK[:, None], X, np.nan), "y": np.where(MASK, y, np.nan), "m": MASK, "w": w}
    agrees(objective, arrays, exact={"X": X, "y": y})
    assert np.isnan(objective.compile().gradient(**arrays | {"m": np.ones(5)})).all()


@pytest.mark.parametrize(
    ("text", "wrt", "arrays"),
    [
        ("sum(log(R*exp(Z)))", "Z", {"R": np.triu(np.ones((2, 2))), "Z": np.array([[800, 1], [0, -730.0]])}),
        ("sum(z - log(revcumsum(exp(z))))", "z", {"z": np.array([800, 0, -800, -801.0])}),
        ("sum_i (z_i - log(sum_{j>=i} exp(z_j)))", "z", {"z": np.array([800, 0, -1.0])}),
        ("log(p'*exp(z))", "z", {"z": np.array([740, 0, 1.0]), "p": np.array([0, 0.5, 0.5])}),
        ("p'*softmax(z) + logsumexp(z)", "z", {"z": np.array([800, 799, -800.0]), "p": y[:3]}),
        ("sum(Y.*log(softmax(X*W + b')))", "b", {"X": X, "W": 300 * X[:2], "b": w, "Y": X**2}),
        ("y'*where(X*w > 0, log(X*w), sqrt(-X*w))", "w", {"X": X, "y": y, "w": w}),
    ],
)
def test_terms_that_are_left_out_have_no_say(text, wrt, arrays):
    agrees(Objective(text, wrt), arrays)


@pytest.mark.parametrize(
    "A",
    [
        np.arange(1.0, 10).reshape(3, 3),
        np.outer([1, 2, 3.0], [1, 0, 2]),
        np.zeros((3, 3)),
        np.diag([1, 2, 1e-14]),
    ],
)
@pytest.mark.parametrize("text", ["det(A)", "det(A)^2 + det(2*A') + tr(A)^2"])
def test_a_determinant_at_a_singular_matrix(text, A):
    agrees(Objective(text, "A"), {"A": A}, digits=200)


@pytest.mark.parametrize("text", ["logdet(A)", "det(A) + tr(inv(A))", "log(abs(det(A)))"])
def test_a_true_pole_is_still_refused(text):
    with pytest.raises(InputError, match="singular"):
        Objective(text, "A").compile().gradient(A=[[2, 6], [1, 3]])


def test_outside_its_domain_a_function_has_no_value():
    assert np.isnan(Formula("lgamma(a) + digamma(a)", {"a": ()})(a=-0.5))
