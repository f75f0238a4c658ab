"""LaTeX as people type it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from derive import InputError, NotationError, Objective
from derive.notation.parse import built, parse, setting_for
from derive.notation.program import Source
from derive.notation.resolve import resolve
from derive.notation.shapes import readings
from derive.notation.syntax import read, read_latex
from derive.notation.text import text
from tests.derive.notation.values import value


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        (r"\boldsymbol\theta^{\mathrm T}\vec x + {\bf w}^\top\bm{x}", "theta'*x + w'*x"),
        (r"$$\mathbf{w}^{\rm T}\mathbf{S}_\mathrm{B}\mathbf{w}.$$", "w'*S_B*w"),
        (r"\hat{\mathbf y}^\intercal \overline{x} + \hat{w_1} \varepsilon", "y_hat'*x_bar + w_hat_1*epsilon"),
        ("x^T A x + b^Tx", "x'*A*x + b'*x"),
        ("x^TAx", "x'*A*x"),
        (r"\frac12 a + \cfrac{a}{b} + {a \over 2} + \tfrac1n a", "1/2*a + a/b + a/2 + 1/n*a"),
        (r"\Bigl[ a \Bigr]\,\left\{ b + 1 \right\}\!\bigg( c + 1 \bigg)^2", "a*(b + 1)*(c + 1)^2"),
        (r"\lambda(w^Tw - 1)^2 + w^T x(a + 1)", "lambda*(w'*w - 1)^2 + (w'*x)*(a + 1)"),
        (r"\langle w, x\rangle + \left< w, x \right> + w \cdot x", "w'*x + w'*x + w'*x"),
        (
            r"||w||^2 + \lVert w \rVert_1 + \|W\|_F^2 + |a||b|",
            "norm2(w)^2 + norm1(w) + norm2(W)^2 + abs(a)*abs(b)",
        ),
        (r"\|w\|_3", "sum(abs(w).^3)^(1/3)"),
        (r"\ln|A| + |a| + \operatorname{Tr} AB + tr(A^{-T})", "logdet(A) + abs(a) + tr(A*B) + tr(inv(A)')"),
        (r"a\log a b \log c + \log^2 a + \log_2 a", "a*log(a*b)*log(c) + log(a)^2 + log(a)/log(2)"),
        (r"\log \frac{1}{a}\exp(-b) + \mathrm{e}^{-a}", "log(1/a*exp(-b)) + exp(-a)"),
        (r"\log k! + \ln\Gamma(a)\,b + \sqrt[3]{a}", "lgamma(k + 1) + lgamma(a)*b + a^(1/3)"),
        (r"\sigma(a) + \Phi(a) + 2\pi", "sigmoid(a) + normcdf(a) + 2*pi"),
        (r"\sigma^2(a + 1) + \sum_k \pi_k", "sigma^2*(a + 1) + sum_k pi_k"),
        (r"\log\sigma(w^Tx + b) - \frac{a}{\sigma}", "log(sigmoid(w'*x + b)) - a/sigma"),
        (r"\lambda_{\max} + a_{tr} + {\rm tr}(A) + 1e-3", "lambda_max + a_tr + tr(A) + 0.001"),
        (r"sum((y - X*w).^2) + \lambda*norm1(w)", "sum((y - X*w).^2) + lambda*norm1(w)"),
        (r"\max\{0, a\} + [1 - a]_+ + (a)_{+}^2", "max(0, a) + relu(1 - a) + relu(a)^2"),
        (r"\mathbf{1}^T (y \odot Xw)", "ones(n)'*(y.*(X*w))"),
        (r"\operatorname{tr}(K + \sigma^2 \mathbf{I}_n)", "tr(K + sigma^2*eye(n))"),
        (r"\|W^{[1]} x + b^{(1)}\|", "norm2(W_1*x + b_1)"),
        (r"\sum\limits^m_{i=1} x^{(i)T}{x^{(i)}} + x_1^{(i)}", "sum_{i=1}^m (x_i'*x_i + x[i,1])"),
        (r"\sum_{i,j=1}^m a^T_i a_j", "sum_{i=1}^m sum_{j=1}^m a_i'*a_j"),
        (r"\sum_{\substack{i=1 \\ y_i > 0}}^n y_i", "sum_{i=1, y_i>0}^n y_i"),
        (r"\Sigma_{i=1}^n y_i + \Sigma_i y_i^2", "sum_{i=1}^n y_i + sum_i y_i^2"),
        (r"\frac{1}{N}\sum (y_i - a)^2", "1/N*sum_i (y_i - a)^2"),
        (r"\sum_k z_k / \sum_{k'} z_{k'}^2", "sum_k z_k/(sum_j z_j^2)"),
        (r"\sum_i \mathbb{1}[y_i = 1] a + \mathbb{I}(y_i < 0)", "sum_i ((y_i = 1)*a + (y_i < 0))"),
        (r"\sum_n w^T\phi(x_n) + \sum_j w_j\phi_j(x_n)", "sum_n (w'*phi_n + sum_j w_j*phi_nj)"),
        (r"\frac12[\sum_i{{{\left( {{y}^{(i)}} \right)}^{2}}]}", "1/2*sum_i y_i^2"),
        (r"\begin{cases} a & a \le 1 \\ 2, & \text{if } a > 1 \end{cases}", "where(a <= 1, a, 2)"),
        (
            r"\left\{\begin{array}{ll} a & a < 0 \\ b & a < 1 \\ 1 & \text{else} \end{array}\right.",
            "where(a < 0, a, where(a < 1, b, 1))",
        ),
        (r"\begin{pmatrix}2 & 7\end{pmatrix} x", "[2, 7]*x"),
        (r"\begin{align} J &= a \nonumber \\ &\quad + \color{red}{b} \tag{1} \end{align} % cost", "a + b"),
        (r"\underbrace{a + b}_{\text{fit, by far}} \times 2", "(a + b)*2"),
        (r"J = g(a)^2, \quad \text{where } g(z) = 2z", "g(a)^2"),
        (r"$θ^⊤x_1 + ‖θ‖² − λ$", "theta'*x_1 + norm2(theta)^2 - lambda"),
    ],
)
def test_latex_means_what_plain_text_does(typed, plain):
    assert text(parse(typed, scalar=True)[0]) == plain


@pytest.mark.parametrize(
    ("typed", "shapes"),
    [
        (r"\|Y - X\beta\|_2^2", {"Y": 1, "X": 2, "beta": 1}),
        (r"\|Ax - b\|^2 + c", {"A": 2, "x": 1, "b": 1, "c": 0}),
        (r"\|Xw + b - y\|^2", {"X": 2, "w": 1, "b": 0, "y": 1}),
        (r"\sum_n (x_n - \mu)^2", {"x": 1, "mu": 0}),
        (r"\sum_i \|x_i - W z_i\|^2", {"x": 2, "W": 2, "z": 2}),
        (r"\sum_i \|y_i - w^Tx_i\|^2", {"y": 1, "w": 1, "x": 2}),
        (r"\sum_i \|x_i - \mu_{c_i}\|^2", {"x": 2, "mu": 2, "c": 1}),
        (r"\sum_k N_k \ln|\Sigma_k|", {"N": 1, "Sigma": 3}),
        (r"\frac12 w^Tw + C\sum_i \xi_i", {"w": 1, "C": 0, "xi": 1}),
        (r"y\log p + (1-y)\log(1-p)", {"y": 0, "p": 0}),
        (r"-\sum_i \log \operatorname{softmax}(W x_i + b)_{y_i}", {"W": 2, "x": 2, "b": 1, "y": 1}),
    ],
)
def test_use_decides_the_shapes(typed, shapes):
    assert {name: len(shape) for name, shape in Objective(typed, next(iter(shapes))).shapes.items()} == shapes


def test_a_known_name_is_matched_by_how_it_prints():
    loss = Objective("lam*w'*Sw*w + b1", "w", {"b1": ()})
    assert text(loss.scope.parse(r"\lambda S_{\mathrm{w}} w + b_1")) == "lam*Sw*w + b1"


def test_the_normal_density():
    at = {"x": np.array([1.0, 2]), "mu": np.array([0.0, 1]), "Sigma": np.array([[2.0, 1], [1, 3]]), "a": 0.5}
    node = parse(r"\mathcal{N}(x \mid \mu, \Sigma) \mathcal{N}(a; 0, 4)", scalar=True)[0]
    expected = stats.multivariate_normal(at["mu"], at["Sigma"]).pdf(at["x"]) * stats.norm(0, 2).pdf(0.5)
    assert value(node, at) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("typed", "marked", "said"),
    [
        (r"\int w", r"\int", "not understood"),
        (r"w \pm 1", r"\pm", "not understood"),
        (r"w^Tw \text{ is least } w", r"\text{ is least }", "not understood"),
        (r"\frac{w}{2} 5% w", "%", "not understood"),
        (r"\tanh^{-1} w", "{-1}", "not understood"),
        (r"\sum_i g(w^Tx_i)", "g", "Define it"),
        (r"\log p(y|w)", "p", "Define it"),
        (r"\operatorname{erfi}(2w)", "erfi", "no function"),
        (r"\sigma(w - 1)/\sigma", r"\sigma(w - 1)", "product or the sigmoid"),
        (r"1/2m \sum_i w_i", "2", "where this divisor ends"),
        (r"\log w/2", r"\log w", "whole quotient"),
        (r"\log(1-w)^{1-y}", r"\log(1-w)", "inside the logarithm"),
        (r"\frac{w^10}{2}", "10", "first digit"),
        (r"\|W\|_2 w", r"\|W\|_2", "singular value"),
        (r"\|w\|_\infty", r"\infty", "no norm"),
        (r"\min_w w^2", r"\min_w w^2", "objective alone"),
        (r"\sum_{i \in C} w_i", r"i \in C", "over a set"),
        (r"\sum w_{ij}", r"\sum w_{ij}", "any of i and j"),
        (r"\sum_i (y^i - w x^i)^2", "i", "round brackets"),
        (r"w_1 + \dots + w", r"\dots", "no value"),
        (r"\frac{\partial J}{\partial w}", r"\frac{\partial J}{\partial w}", "derivative"),
        (r"\begin{cases} w & w < 0 \\ 1 & w > 1 \end{cases}", "w > 1", "otherwise"),
        (r"\left( w \right]", "(", "never closed"),
        (r"\frac{w", "{", "never closed"),
    ],
)
def test_what_is_not_understood_is_pointed_at(typed, marked, said):
    with pytest.raises(NotationError, match=said) as raised:
        Objective(typed, "w", {"W": "n d"})
    assert typed[raised.value.start : raised.value.end] == marked


@pytest.mark.parametrize(
    "typed",
    [
        r"\frac{1}{" * 60 + "w" + "}" * 60,
        r"\sqrt" * 3000 + " w",
        r"\log " * 3000 + "w",
        r"\sum_i" * 3000 + " w_i",
        r"\lambda " * 2000 + "w",
        "$w" + "^2" * 5000 + "$",
        "$" + "-" * 5000 + "w$",
        r"\lambda w" + " " * 20_000,
    ],
    ids=range(8),
)
def test_limits_hold(typed):
    with pytest.raises(InputError, match="limit"):
        Objective(typed, "w")


PIECES = [
    *"wxiT12{}()[]|_^+-/=,'!&",
    r"\frac",
    r"\sum",
    r"\sum_i",
    r"\log",
    r"\|",
    r"\hat",
    r"\mathbf",
    r"\\",
]
PIECES += [
    r"\left",
    r"\partial",
    r"\nabla",
    r"\Sigma",
    r"\sigma",
    r"\begin{cases}",
    r"\end{cases}",
    "_i",
    "d",
]


@settings(max_examples=400, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map(" ".join))
def test_any_latex_is_read_or_refused_with_a_message(typed):
    try:
        loss = Objective(f"$w + {typed}$", "w", {"w": ()})
    except InputError as error:
        assert str(error).strip()
    else:
        assert loss.reading.node.scalar


def test_both_grammars_give_the_same_tree_with_places():
    typed = r"-\frac{a}{b} \exp(c)^2 + 1"
    trees = read(typed), read("-(a/b)*exp(c)^2 + 1")
    assert len({tuple((part.kind, part.token) for part in tree.walk()) for tree in trees}) == 1
    assert [typed[part.start : part.end] for part in trees[0].parts] == [r"-\frac{a}{b} \exp(c)^2", "1"]


def test_a_passage_with_derivatives_is_read_together():
    lines = {
        r"h(x) = \theta^T x": "definition",
        r"J = \frac12\sum_i (h(x_i) - y_i)^2": "definition",
        r"\frac{\partial J}{\partial \theta_j} = \sum_i (h(x_i) - y_i)x_{ij}": "relation",
        r"\nabla^2 J = \frac{\partial^2 J}{\partial\theta\partial\theta^T} = X^TX": "relation",
        r"\mathrm{d}J = \nabla J^T \mathrm{d}\theta = (\frac{d}{d\theta} J)^T \mathrm{d}\theta": "relation",
    }
    sources = [Source(line, read_latex(line), role) for line, role in lines.items()]
    setting = replace(setting_for(sources, {}, {}, ("theta",)), calculus=True)
    chains, _ = built(next(readings(resolve(sources, setting))), {})
    arrays = {"X": np.array([[1.0, 2], [3, -1], [0.5, 4]]), "y": np.arange(3.0), "theta": np.array([1.0, -2])}
    steps = [step for chain in chains for step in chain]
    assert len(steps) == 5
    for step in steps:
        np.testing.assert_allclose(value(step.left, arrays), value(step.right, arrays), 1e-9)
