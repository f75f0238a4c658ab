"""Spellings from papers that are read by rewriting, and those that are refused by name."""

import numpy as np
import pytest

from derive import NotationError, Objective
from derive.notation.parse import parse
from derive.notation.text import text
from tests.derive.notation.values import value

rng = np.random.default_rng(0)
B, P, x, p, q = rng.normal(size=(3, 2)), rng.random((3, 3)), rng.normal(size=3), *rng.random((2, 3))
ARRAYS = {"B": B, "P": P, "K": P, "k": P, "x": x, "a": x, "p": p, "q": q, "w": x[:2]}
rows, columns = np.linalg.norm(B, axis=1), np.linalg.norm(B, axis=0)

READ = [
    (r"\|B\|_{2,1}", rows.sum()),
    (r"\|PB\|_{21}^2", np.linalg.norm(P @ B, axis=1).sum() ** 2),
    (r"\sum_j \|B_{j,:}\|_2", rows.sum()),
    (r"\sum_j \|B_{j\cdot}\|_2", rows.sum()),
    (r"\sum_j \|B_{:,j}\|_2", columns.sum()),
    (r"\sum_j \|B_{*j}\|_2", columns.sum()),
    (r"\sum_{i,j} (P_{i,:} B_{\cdot,j})^2", ((P @ B) ** 2).sum()),
    ("sum_i (B[i,:]*w)^2 + norm2(B[:,2])", ((B @ x[:2]) ** 2).sum() + columns[1]),
    (r"\|x\|_P^2", x @ P @ x),
    (r"\|p\|_P", np.sqrt(p @ P @ p)),
    (r"\|x - p\|^2_{P^{-1}}", (x - p) @ np.linalg.solve(P, x - p)),
    ("sum(clip(x, -0.2, 0.3))", x.clip(-0.2, 0.3).sum()),
    (r"\sum_i \mathrm{clip}(x_i, 0, p_i)", x.clip(0, p).sum()),
    (r"\sum_i (x_i - p_i)^+", (x - p).clip(0).sum()),
    (r"\sum_x p(x) \log \frac{p(x)}{q(x)}", p @ np.log(p / q)),
    ("sum_x p(x)*log(p(x))", p @ np.log(p)),
    (r"\sum_s q(s) \sum_{s'} P(s, s') q(s')", q @ P @ q),
    (r"\sum_x p(x) r(x) \text{ where } r(x) = \frac{q(x)}{\sum_{x'} q(x')}", p @ q / q.sum()),
    (r"f(k) = k^2; \sum_k f(k) p_k", p @ [1, 4, 9]),
    (r"\sum_{i,j} a_i p_j K(x_i, x_j)", x @ P @ p),
    (r"\sum_{i,j} a_i p_j k(x^{(i)}, x^{(j)})", x @ P @ p),
]


@pytest.mark.parametrize(("typed", "expected"), READ)
def test_it_has_the_value_that_is_meant_and_reads_back(typed, expected):
    node, scope = parse(typed, scalar=True)
    assert value(node, ARRAYS) == pytest.approx(expected)
    assert value(scope.parse(text(node)), ARRAYS) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("typed", "wrt", "claim"),
    [
        (r"\|B\|_{2,1}", "B", r"B_{j,:} / \|B_{j,:}\|"),
        (r"-\sum_x p(x) \log p(x)", "p", r"-\log p(x) - 1"),
        (r"\sum_{i,j} a_i a_j K(x_i, x_j)", "a", r"\sum_j a_j (K(x_i, x_j) + K(x_j, x_i))"),
    ],
)
def test_a_claim_may_be_spelled_as_its_objective_is(typed, wrt, claim):
    assert Objective(typed, wrt).check(claim).correct


def test_the_pseudoinverse_of_independent_columns_is_read():
    loss = Objective(r"\|Xw - y\|^2", "w", assume={"X": "full-rank"})
    assert loss.check(r"X^\dagger y", of="solution").correct


@pytest.mark.parametrize(
    ("typed", "wrt", "cause"),
    [
        (r"\|X^{+} y\|^2", "y", "pseudoinverse"),
        (r"\|(X^T X)^+ y\|^2", "y", "pseudoinverse"),
        (r"\|W\|_*", "W", "nuclear norm"),
        (r"\|W\|_{1,2}", "W", "no norm of this kind"),
        (r"\|f\|_{\mathcal{H}}^2", "f", "no norm of this kind"),
        (r"\|x\|_\Sigma^2", "x", "others by its inverse"),
        (r"\sum_{x,y} p(x,y) \log p(x)", "p", "two different arrays"),
        (r"\sum_{x,y} p(x) p(y)", "p", "two different arrays"),
        (r"\theta \sum_x p_\theta(x)", "theta", "no function p_theta"),
        (r"\sum_{i,j} K(x_i, x_j)", "x", "no function K"),
        (r"\sum_{i,j} a_i K(x_i, x_j) + \sum_i x_i", "a", "no function K"),
        (r"\sum_t (y_t - \sum_j a_j y_{t-j})^2", "a", "Write the lags out"),
        (r"\sum_i \min_k \|x_i - \mu_k\|^2", "mu", "over the index k"),
        (r"\max_{1 \le i \le n} w^T x_i", "w", "over the index i"),
        ("sum_i min_k norm2(x_i - mu_k)^2", "mu", "over the index k"),
        (r"\sum_i \min_z \|x_i - Dz\|^2", "D", "inside an objective"),
    ],
)
def test_what_cannot_be_read_safely_is_refused_with_its_cause(typed, wrt, cause):
    with pytest.raises(NotationError, match=cause):
        Objective(typed, wrt)
