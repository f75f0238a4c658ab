"""Indices, definitions, relations and the other spellings of plain text."""

import numpy as np
import pytest
from scipy import special

from derive import InputError, NotationError, Objective
from derive.core import indices
from derive.notation.parse import parse
from derive.notation.text import text
from tests.cases import INDEXED
from tests.derive.notation.values import value

x, y, w = np.array([[1.0, 2], [3, -1], [0.5, 4]]), np.array([2.0, -1, 3]), np.array([0.5, -2])
ARRAYS = {"x": x, "X": x, "y": y, "w": w, "v": w, "b": 0.7, "c": np.array([1, 0, 1]), "A": x[:2]}
SHAPES = {"x": "n d", "X": "n d", "y": "n", "w": "d", "b": "", "c": "n", "A": "d d"}


@pytest.mark.parametrize("case", INDEXED, ids=lambda case: case["id"])
def test_an_indexed_objective_reads_with_no_shapes_declared(case):
    loss = Objective(case["expr"], case["wrt"], assume=case.get("assume"))
    node = loss.problem.expression
    assert value(node, case["point"]) == pytest.approx(case["value"], rel=1e-12)
    if "textbook" in case:
        gradient = value(loss.scope.parse(case["textbook"]), case["point"], node)
        np.testing.assert_allclose(gradient, case["gradient"], 1e-9)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("sum_i y_i + b", 4.7),
        ("sum_i y_i - b + y_i^2", 4 - 2.1 + 14),
        ("-sum_i y_i + y_i^2", -18),
        ("(sum_i y_i)^2 - sum_i(y_i)^2", 2),
        ("sum_i y_i*sum_i y_i", 16),
        ("sum_i -y_i", -4),
        ("prod_i y_i", -6),
        ("sum_{i=2}^n y[i]*i", 7),
        ("sum_{i=0}^{n-1} y[i]*i", 5),
        ("sum_{i=1}^2 y_i", 1),
        ("sum_{i=1}^m y_i/m", 4 / 3),
        ("sum_{i<j} y_i*y_j", 1),
        ("sum_i sum_{j!=i} y_i*y_j", 2),
        ("sum_{i=1}^n sum_{j=i+1}^n y_i*y_j", 1),
        ("sum_{i=1}^n sum_{j=1}^i y_j", 7),
        ("sum_{i: y_i > 0} y_i", 5),
        ("sum_ij x_ij*w_j", (x @ w).sum()),
        ("sum_{i,j} x[i,j]^2", (x**2).sum()),
        ("sum_i x[i][1] + x_{i,2}", x.sum()),
        ("sum_t (y[t] - y[t-1])^2", 25),
        ("sum_t y[t+1]*y[t]", -5),
        ("sum_i w[c[i]]", -3.5),
        ("sum_i sum_k (c_i == k)*w_k", -3.5),
        ("sum_i w[c[i]] + sum_{k=1}^d (c_i == k)*w_k", -7),
        ("sum_i (X*w)[i]*y_i", y @ x @ w),
        ("sum_i y^(i)*w'*x^(i)", y @ x @ w),
        ("y[1] + 10*y[n]", 32),
        ("y[0] + 10*y[1]", -8),
        ("sum_{i=1}^n y_i + y_1 + y_n", 4 + 2 + 3),
        ("sum_{k=0}^3 b^k", 1 + 0.7 + 0.49 + 0.343),
        ("z = X*w; p = sigmoid(z); y'*p", y @ special.expit(x @ w)),
        ("z = X*w\nr = z\n  - y\n-r'*r", -((x @ w - y) ** 2).sum()),
        ("J(w) = w'*w\n - b", 3.55),
        ("r_i = y_i - w'*x_i; sum_j r_j^2", ((x @ w - y) ** 2).sum()),
        ("h(u) = u'*u; g(u, s) = s*h(u); g(w, 2) + h(y)", 22.5),
        ("h(x) = sum_j w_j*x_j; sum_j h(x_j)*y_j", y @ x @ w),
        ("sum(where(-1 < y <= 2, y, 10))", 22),
        ("sum(max(y, 0, b)) + sum(minimum(y, 0))", 4.7),
        ("sum(logsumexp(X + w'))", special.logsumexp(x + w, axis=1).sum()),
        ("sum(X./w' - w'.*X)", (x / w - w * x).sum()),
        ("v'*[4 1; 1 6]*v - [2; 7]'*v + [1 -2]*v + [1 - 2]", 23 + 13 + 4.5 - 1),
        ("sum([[1, 2], [3, 4]]*v)", -10),
        ("‖X@w - y‖² + ||w||^2", ((x @ w - y) ** 2).sum() + 4.25),
        ("norm(w, 1) + ‖w‖₁ + |b - 1| + norm(w)**2", 9.55),
        ("w^T*A^T*A.T*w + trace(A^-T) + sum(w**2)", w @ x[:2].T @ x[:2].T @ w + 4.25),
        ("polygamma(1, b) + ln(3!)", special.polygamma(1, 0.7) + np.log(6)),
    ],
)
def test_what_the_notation_means(typed, expected):
    assert value(parse(typed, SHAPES)[0], ARRAYS) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("typed", "names"),
    [
        ("sum_x - n*mean_x*w", {"sum_x", "mean_x"}),
        ("tr(S_w + W_1*Sw)*w", {"S_w", "W_1", "Sw"}),
        ("(x_i - min)/(max - w)", {"x_i", "min", "max"}),
        ("sum_i y_i*y_min*w", {"y", "y_min"}),
        ("sum_i (y_i - w_0 - w'*x_i)^2", {"y", "w_0", "x"}),
    ],
)
def test_a_subscript_that_no_sum_binds_is_part_of_a_name(typed, names):
    assert set(Objective(typed, "w").shapes) - {"w", "n"} == names


def test_the_power_T_of_a_scalar_is_a_power_only_where_T_is_a_number():
    assert Objective("g^T + w^T*w", "w", {"T": (), "g": ()}).text == "g^T + w'*w"


def test_an_n_inside_a_sum_is_no_length():
    assert Objective("sum_i (n - k_i)*log(1 - p)", "p").shapes["n"] == ()
    assert Objective("n*log(p) - sum_i k_i*p", "p").shapes == {"p": (), "k": ("n",)}


def test_a_result_may_have_free_indices_and_either_name_for_the_rows():
    loss = Objective("sum_i (y_i - w'*x_i)^2", "w")
    by_entry = loss.scope.parse("sum_i y_i*x_ij + sum_k delta(j, k)*w_k")
    assert [index.name for index in indices.free(by_entry)] == ["j"]
    for claim in (by_entry, loss.scope.parse("X'*y + w")):
        np.testing.assert_allclose(value(claim, ARRAYS), x.T @ y + w)
    scope = Objective("norm2(X*w - y)^2", "w").scope
    np.testing.assert_allclose(value(scope.parse("sum_i y_i*x_i"), ARRAYS), x.T @ y)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("0 <= a_i <= C", ["0 <= a_i", "a_i <= C"]),
        (r"\sum_i a_i y_i = 0", ["sum_i a_i*y_i = 0"]),
        (r"a_l \ge 0, \quad l = 1, \dots, n", ["a_l >= 0"]),
        (r"a_l \geqslant 0 \quad \forall l", ["a_l >= 0"]),
        ("a ≥ 0; sum(a) == 1", ["a >= 0", "sum(a) = 1"]),
    ],
)
def test_relations_and_chains(typed, expected):
    assert list(map(text, Objective("C*sum_i a_i*y_i", "a").scope.relations(typed))) == expected


@pytest.mark.parametrize("first", [0, 1])
def test_numbered_entries_are_printed_as_they_were_counted(first):
    loss = Objective(f"w[{first}]^2*w[{first + 1}]", "w")
    gradient = loss.gradient()
    assert loss.text == f"w[{first}]^2*w[{first + 1}]"
    for printed in (gradient.text, gradient.latex):
        np.testing.assert_allclose(value(loss.scope.parse(printed, ("d", 1)), ARRAYS), [-2, 0.25])


def test_an_objective_is_built_from_an_expression_and_named_by_its_definition():
    loss = Objective("L(w) = norm2(X*w - y)^2", "w")
    again = Objective(loss.problem.expression, "w")
    assert (loss.problem.label, again.gradient().text) == ("L", "2*X'*(X*w - y)")


@pytest.mark.parametrize(
    ("typed", "marked", "said"),
    [
        ("sum_i w", "i", "nothing says how far"),
        ("w[t]", "t", "No sum runs over t"),
        ("sum_i w[2*i]", "2*i", "cannot be a subscript"),
        ("sum_{t=1}^T w[t-1]", "{t=1}", "Start the sum at 2"),
        ("sum_{i=1}^n w_i + sum_{i=1}^m w_i", "{i=1}", "both m and n"),
        ("sum_{i=1}^{2*n} w_i", "{2*n}", "cannot be the limit"),
        ("w'*[1; 2] + w[3]", "3", "past the last"),
        ("sum([1 2; 3]*w)", "3", "not as long"),
        ("a = b; b = a*w; a", "a", "in terms of itself"),
        ("a = w; a = 2; a", "a", "already has a meaning"),
        ("r = y_i - w; sum_i r", "y_i", "Define r_i"),
        ("w'*w; sum(w)", "w'*w", "neither a definition"),
        ("w'*w <= 1", "w'*w <= 1", "expression is wanted"),
        ("h(u) = u; h(w, w)", "h(w, w)", "takes 1"),
        ("max(w)", "max(w)", "takes 2"),
        ("polygamma(w, 2)", "w", "whole number"),
        ("asin(w)", "asin", "The functions are"),
        ("sinc(w)", "sinc", "The functions are"),
        ("logsumexpp(w)", "logsumexpp", "Did you mean logsumexp"),
    ],
)
def test_a_fault_is_pointed_at(typed, marked, said):
    with pytest.raises(NotationError, match=said) as raised:
        Objective(typed, "w")
    assert typed[raised.value.start : raised.value.end] == marked


@pytest.mark.parametrize(
    "typed",
    [
        "".join(f"a{k + 1} = exp(a{k});" for k in range(400)) + "a400*w",
        "f0(u) = u;" + "".join(f"f{k + 1}(u) = f{k}(u) + f{k}(2*u);" for k in range(30)) + "f30(w)",
        "sum_i " * 60 + "w_i",
        "w" + "[1]" * 60,
    ],
    ids=["definitions", "calls", "sums", "subscripts"],
)
def test_limits_hold_through_definitions_and_indices(typed):
    with pytest.raises(InputError, match="limit"):
        Objective(typed, "w")
