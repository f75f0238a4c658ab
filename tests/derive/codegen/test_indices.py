"""Objectives with indices and definitions: right, in row blocks, and small in memory."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from derive import InputError, Objective
from derive.codegen import blocks
from derive.codegen.program import Program
from tests.cases import INDEXED
from tests.derive.codegen.exact import agrees, computed, standalone

normal = np.random.default_rng(0).normal
x, y, w, mu = normal(size=(4, 3)), normal(size=4), normal(size=3), normal(size=(2, 3))
K_MEANS = "sum_i sum_k r_ik*norm2(x_i - mu_k)^2"
MIXTURE = "sum_i log(sum_k p_k*exp(-(x_i - mu_k)'*inv(S_k)*(x_i - mu_k)/2)/sqrt(det(S_k)))"
LABELLED = "-sum_i log(exp(mu[y_i]'*x_i)/sum_k exp(mu_k'*x_i))"


@pytest.mark.parametrize("case", INDEXED, ids=lambda case: case["id"])
def test_the_indexed_cases(case):
    objective = Objective(case["expr"], case["wrt"], assume=case.get("assume"))
    direction, expected = np.array(case["direction"]), [case[key] for key in ("value", "gradient", "hvp")]
    for code in (objective.compile(), standalone(objective)):
        for found, right in zip(computed(code, case["point"], direction), expected, strict=True):
            assert_allclose(found, right, rtol=1e-9, atol=1e-11)
    product = np.tensordot(objective.compile().hessian(**case["point"]), direction, direction.ndim)
    assert_allclose(product, case["hvp"], rtol=1e-9, atol=1e-11)
    # Matrix form serves most of them, so the derivative by index is run too.
    problem = objective.problem
    program = Program(
        [problem.expression, objective.gradient().expression], problem.arrays, problem.variables
    )
    values = program.read(case["point"])
    for code in (program.fast, program.careful):
        with np.errstate(all="ignore"):
            results = code.run(*(values[key] for key in program.keys))
        for found, right in zip(results, expected, strict=False):
            assert_allclose(found, right, rtol=1e-9, atol=1e-11)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("text", "wrt", "arrays"),
    [
        ("sum_i sum_{j!=i} 1/norm2(x_i - x_j)", "x", {"x": mu}),
        ("sum_i log(sum_k p_k*exp(-norm2(x_i - mu_k)^2))", "mu", {"x": 15 * x, "mu": mu, "p": [0, 1]}),
        ("prod_i (w_i + 1)", "w", {"w": np.array([-1, 2, 3.0])}),
        ("log(prod_i sigmoid(y_i*w'*x_i))", "w", {"x": x, "y": y, "w": 300 * w}),
        ("sum_{t=3}^T (y_t - a*y[t-1] - b*y[t-2])^2", "a", {"y": y, "a": 0.3, "b": 0.1}),
        ("sum_i (y_i - w[g[i]])^2 + sum_k w_k^4", "w", {"y": y, "w": w, "g": [0, 2, 2, 1]}),
        ("sum_i (log(sum_k exp(x_ik)) - x[i, g[i]])", "x", {"x": 500 * mu, "g": [2, 0]}),
        ("sum_i sum_k (x_i'*A_k*x_i)^2", "A", {"x": mu.T, "A": normal(size=(2, 2, 2))}),
        ("h(x) = sigmoid(w'*x); -sum_i y_i*log(h(x_i))", "w", {"x": x, "y": y, "w": 300 * w}),
        ("p_ik = exp(w_k'*x_i)/sum_j exp(w_j'*x_i); sum_i sum_k log(p_ik)", "w", {"x": x, "w": 200 * mu}),
        ("w'*[4 1; 1 6]*w + ([a 1]*w)^2", "w", {"w": w[:2], "a": 2}),
    ],
)
def test_other_uses_of_indices(text, wrt, arrays):
    agrees(Objective(text, wrt), arrays)


def test_a_family_may_be_passed_as_its_matrix():
    objective = Objective("sum_i (w'*x_i - y_i)^2/m", "w")
    for gradient in (objective.compile().gradient, standalone(objective)["gradient"]):
        assert_allclose(gradient(X=x, y=y, w=w), 2 * x.T @ (x @ w - y) / 4)
        with pytest.raises(ValueError, match="no X"):
            gradient(X=x, x=x, y=y, w=w)


@pytest.mark.parametrize("labels", [[0, 1, 2, 1], [0, -1, 1, 1], [0, 0.5, 1, 1], [0, np.nan, 1, 1]])
def test_a_label_must_be_a_position(labels):
    objective = Objective(LABELLED, "mu")
    with pytest.raises(InputError, match="whole numbers from 0 to 1"):
        objective.compile().value(x=x, y=labels, mu=mu)
    with pytest.raises(ValueError, match="whole numbers from 0 to 1"):
        standalone(objective)["value"](x=x, y=labels, mu=mu)


def large(objective, rows):
    arrays = {"x": normal(size=(rows, 8)), "mu": normal(size=(12, 8)), "r": normal(size=(rows, 12))}
    arrays |= {"p": np.ones(12), "S": np.tile(np.eye(8), (12, 1, 1)), "y": np.arange(rows) % 12}
    return {name: arrays[name] for name in objective.shapes}


@pytest.mark.parametrize("text", [K_MEANS, MIXTURE, LABELLED])
def test_what_has_three_axes_is_held_a_block_at_a_time(text, monkeypatch):
    objective, rows = Objective(text, "mu"), 20_000
    f, arrays = objective.compile(), large(objective, rows)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 40)
    whole = f.value_and_gradient(**arrays)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 17)
    monkeypatch.setenv("DERIVANT_THREADS", "1")
    f.value_and_gradient(**arrays)
    tracemalloc.start()
    found = f.value_and_gradient(**arrays)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * rows * 12 * 8 / 8
    for ours, right in zip(found, whole, strict=True):
        assert_allclose(ours, right, rtol=1e-9)


def test_rows_that_are_shifted_or_counted_are_not_split(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 16)
    agrees(Objective("sum_{t=2}^T (y_t - a*y[t-1] - t)^2", "a"), {"y": normal(size=9), "a": 0.3})


def test_a_double_sum_forms_no_square_array():
    objective, rows = Objective("sum_i sum_j a_i*a_j*y_i*y_j*x_i'*x_j", "a"), 3000
    program = Program([objective.problem.expression, objective.gradient().expression])
    arrays = {"x": normal(size=(rows, 3)), "y": normal(size=rows), "a": normal(size=rows)}
    program(**arrays)
    tracemalloc.start()
    value, _ = program(**arrays)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * rows * rows / 20
    assert value == pytest.approx(np.sum((arrays["x"].T @ (arrays["a"] * arrays["y"])) ** 2))


def test_a_networks_code_grows_with_its_depth():
    def operations(depth):
        layers = "".join(f"h{k} = tanh(W{k}*h{k - 1}); " for k in range(1, depth + 1))
        names = [f"W{k}" for k in range(1, depth + 1)]
        f = Objective(f"{layers}norm2(h{depth} - y)^2", names).compile()
        return f.program("value", "gradient").kernel.source("f").count(" @ ")

    assert operations(4) <= 2 * operations(2) + 1
