"""What a claim's letters mean beside an objective's names and sizes, and what its labels may be."""

import numpy as np
import pytest

from derive import InputError, NotationError, Objective
from tests.derive.notation.values import value

TSNE = (
    r"-\sum_{i \ne j} p_{ij} \log q_{ij} \text{ where }"
    r" q_{ij} = \frac{(1 + \|y_i - y_j\|^2)^{-1}}{\sum_{k \ne l} (1 + \|y_k - y_l\|^2)^{-1}}"
)
SOFTMAX = r"-\sum_i \sum_{k=%s} 1\{y^{(i)} = k\} \theta_k^T x^{(i)}"


@pytest.mark.parametrize(
    ("objective", "claim", "right"),
    [
        ("norm2(X*W-Y)^2", "2*sum_i X_ij*((X*W)[i,k]-Y_ik)", True),
        ("norm2(X*W-Y)^2", "2*sum_i X_ij*((X*W)[i,k]+Y_ik)", False),
        ("mean((X*W-Y).^2)", "2/(n*k)*sum_i X_ij*(X*W-Y)[i,k]", True),
        (r"\sum_i \sum_{j=1}^k 1\{y_i = j\} W_j^T x_i", r"\sum_i 1\{y_i = k\} x_i", True),
        ("sum_{i=1}^k W_i^2 + W_k", "2*W_i + delta(i, k)", True),
    ],
)
def test_a_free_index_may_have_the_name_of_a_size(objective, claim, right):
    shapes = {"W": ("k",)} if "W_k" in objective else {"W": ("k", "d")} if "W_j" in objective else None
    loss = Objective(objective, "W", shapes=shapes)
    assert "k" in loss.scope.sizes
    assert loss.check(claim).correct is right


@pytest.mark.parametrize(
    ("objective", "shapes"),
    [
        (r"\sum_{u,i}(r_{ui}-x_u^Ty_i)^2", None),
        (r"\sum_{u,i}(r_{ui}-x_u^Ty_i)^2", {"x": ("m", "k")}),
        (r"\sum_j \|x_{:,j}\|", None),
        (r"\sum_i F_i (x_i - a_i)^2", None),
        (r"\|x\|^2", None),
        (r"\log \sum_k \pi_k \mathcal{N}(y | x_k, \Sigma_k)", None),
        ("sum_{i,j,k} T_ijk*x_i*x_j*x_k", None),
        ("sum_{i,j,k} (A_ij - x_ik*x_jk)^2", None),
    ],
)
def test_a_gradient_reads_back(objective, shapes):
    loss = Objective(objective, "x", shapes=shapes)
    assert shapes or "k" not in loss.scope.sizes
    assert loss.check(loss.gradient().text).correct and loss.check(loss.gradient().latex).correct


def test_a_sum_over_a_pair_binds_both_in_a_definition():
    y, p = np.random.default_rng(0).random((2, 3, 3))
    near = (1 - np.eye(3)) / (1 + ((y[:, None] - y) ** 2).sum(-1))
    expected = -(p * np.log(near / near.sum() + np.eye(3))).sum()
    assert value(Objective(TSNE, "y").problem.expression, {"y": y, "p": p}) == pytest.approx(expected)


def test_in_a_claim_the_shape_says_whether_a_pair_is_summed():
    loss = Objective(r"\log \sum_{k \ne l} y_k y_l", "y")
    assert loss.check(r"\frac{2 \sum_{j \ne i} y_j}{\sum_{k \ne l} y_k y_l}").correct
    assert loss.check(r"\frac{\sum_{j \ne i} y_j}{\sum_{k \ne l} y_k y_l}").correct is False


@pytest.mark.parametrize(
    ("objective", "wrt", "claim"),
    [
        (r"-n\log\lambda + \lambda\sum_{i=1}^n x_i", "lambda", r"1/\bar x"),
        (r"\sum_i \|x_i - \mu\|^2", "mu", r"\bar{x}"),
        (r"\sum_i (y_i - a x_i)^2", "a", r"\frac{\overline{xy}}{\overline{x^2}}"),
        (r"\sum_i (x_i - \bar x - a)^2", "a", r"\mathrm{mean}(x) - \bar x"),
    ],
)
def test_a_bar_in_a_claim_is_a_mean_unless_it_is_a_name(objective, wrt, claim):
    loss = Objective(objective, wrt)
    assert loss.check(claim, of="solution").correct
    assert loss.check(rf"2 \cdot ({claim})", of="solution").correct is False


def test_the_bar_of_a_square_is_not_the_square_of_a_name():
    with pytest.raises(NotationError):
        Objective(r"a \overline{x^2}", "a")


@pytest.mark.parametrize(
    ("limits", "labels", "refusal"),
    [
        ("1}^{K", [0, 1, 2], "holds 0, .* from 1 to 3"),
        ("1}^{K", [1, 2.5, 3], "holds 2.5"),
        ("0}^{K-1", [1, 2, 3], "holds 3, .* from 0 to 2"),
        ("1}^{K", [1, 2, 3], None),
        ("0}^{K-1", [0, 1, 2], None),
        ("1}^{K-1", [1, 2, 4], None),
    ],
)
def test_a_label_that_its_index_never_takes_is_refused(limits, labels, refusal):
    compiled, module = Objective(SOFTMAX % limits, "theta").compile(), {}
    exec(compiled.source, module)
    arrays = {"theta": np.ones((3, 2)), "x": np.ones((3, 2)), "y": labels}
    for function in (compiled.value, compiled.gradient, module["value"]):
        if refusal:
            with pytest.raises((InputError, ValueError), match=refusal):
                function(**arrays)
    if not refusal:
        assert compiled.value(**arrays) == module["value"](**arrays) == -2 * sum(y < 4 for y in labels)


@pytest.mark.parametrize("head", [r"\hat y", r"\hat{\mathbf{y}}", r"{\tilde z}", r"\vec a", "y^*"])
@pytest.mark.parametrize("around", ["%s", r"\begin{aligned} %s \end{aligned}"])
def test_a_decorated_name_heads_a_definition(head, around):
    loss = Objective(around % rf"z &= Wx \\ {head} &= 2z \\ L &= \|{head} - y\|^2", "W")
    arrays = {"W": np.eye(2), "x": np.array([1.0, 2]), "y": np.ones(2)}
    assert value(loss.problem.expression, arrays) == 10


def test_limits_that_leave_no_value_are_refused():
    with pytest.raises(NotationError, match="from 5 down to 2"):
        Objective(r"\sum_{i=5}^{2} x_i", "x")
