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
ARRAYS |= {"y": np.array([2, 1, 2]), "x_old": p, "pi": p, "pred": p}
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
    (r"P_{12} + \sum_{i,j} P_{ij}", P[0, 1] + P.sum()),
    (r"MSE = \frac1n \sum_i (pred_i - x_i)^2", ((p - x) ** 2).mean()),
    (r"x^T PKP_{1,:}^\top", x @ P @ P @ P[0]),
    (r"\sum_k \frac{\pi_k}{\sqrt{2\pi}}", p.sum() / np.sqrt(2 * np.pi)),
    (r"\sum_{i,j} (B_i)_j", B.sum()),
    (r"\|x\|_{\ell_1} + |x|_2^2 + \|B\|_{Fro}", abs(x).sum() + x @ x + np.linalg.norm(B)),
    (r"\langle P, K \rangle_F", (P * P).sum()),
    (r"\sum_i x_i \qquad (2)", x.sum()),
    (r"\sum_{i \in [n]} i x_i", x @ [1, 2, 3]),
    (r"\sum_{i \in \{2, 3, \dots, n\}} x_i", x[1:].sum()),
    (r"\sum_{i = 2, \ldots, n} x_i", x[1:].sum()),
    (r"\sum_{i = 2..n} x_i", x[1:].sum()),
    ("sum_{i=2:n} x_i", x[1:].sum()),
    (r"\sum_i \sum_{k=1}^K \delta_{y_i, k} B_{ik}", B[0, 1] + B[1, 0] + B[2, 1]),
    (r"\sum_i \delta(y_i = 2) x_i", x[0] + x[2]),
    (r"\|x - x^{old}\|^2 + \sum_i x_i^{\text{old}}", (x - p) @ (x - p) + p.sum()),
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
        (r"\sum_i \sum_{k=1}^K 1\{y_i = k\} w_k^2", "w", r"2 \sum_i \delta_{y_i,k} w_k"),
        (r"\|B\|_{2,1}", "B", r"B_{j,:} / \|B_{j,:}\|"),
        (r"-\sum_x p(x) \log p(x)", "p", r"-\log p(x) - 1"),
        (r"\sum_{i,j} a_i a_j K(x_i, x_j)", "a", r"\sum_j a_j (K(x_i, x_j) + K(x_j, x_i))"),
    ],
)
def test_a_claim_may_be_spelled_as_its_objective_is(typed, wrt, claim):
    assert Objective(typed, wrt).check(claim).correct


def test_a_normal_density_with_a_capital_sigma_is_of_vectors():
    mixture = Objective(r"\sum_n \ln \sum_k \pi_k \mathcal{N}(x_n | \mu_k, \Sigma_k)", "mu")
    assert mixture.shapes["Sigma"] == ("K", "d", "d")


def test_the_pseudoinverse_of_independent_columns_is_read():
    loss = Objective(r"\|Xw - y\|^2", "w", assume={"X": "full-rank"})
    assert loss.check(r"X^\dagger y", of="solution").correct


@pytest.mark.parametrize(
    ("typed", "wrt", "cause"),
    [
        (r"\|X^{+} y\|^2", "y", "pseudoinverse"),
        (r"\|(X^T X)^+ y\|^2", "y", "pseudoinverse"),
        (r"\|W\|_*", "W", "nuclear norm"),
        (r"\sum_i round(w x_i)", "w", "no function round"),
        (r"\sum_i Var(w x_i + 1)", "w", "no function Var"),
        (r"\sum_i l(y_i - w x_i)", "w", "no function l"),
        (r"\sum_i s(w^T x_i)", "w", "no function s"),
        (r"\lambda xlogx", "x", "xlogx is not understood"),
        (r"\log \sum_k e^{z_k} - z_y", "z", "member of the family z"),
        (r"z_i^T z_j - \log \sum_{k \ne i} e^{z_i^T z_k}", "z", "member of the family z"),
        (r"\frac{1}{|D|} \sum_i w^T x_i", "w", "members of a set"),
        (r"\|Ax - z^k\|^2", "x", "number of a step"),
        (r"\|x - x^0\|^2", "x", "number of a step"),
        (r"\|x - x'\|^2", "x", "a second x"),
        (r"f^T D^{-1/2} A D^{-1/2} f", "f", "whole number"),
        (r"\sum_{(u,i) \in K} r_{ui}", "r", "over a set"),
        (r"\sum_{i \in \{1, 3, \dots, n\}} x_i", "x", "over a set"),
        (r"\tan x", "x", "Write sin"),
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
