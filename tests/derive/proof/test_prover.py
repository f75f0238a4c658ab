"""Identities that must be proved, and near misses that must never be."""

import re
from pathlib import Path

import pytest
import sympy

from derive.check.checker import Checker
from derive.core import nodes
from derive.core.indices import Entry, Index, Kronecker, Labels, SumOver
from derive.core.nodes import Apply, D, Grad, Named, Sym
from derive.notation.parse import Scope
from derive.notation.text import text
from derive.operations import OPERATIONS
from derive.operations.elementwise import Function
from derive.proof import polynomials, prove

SHAPES = {
    "a": "11", "b": "11", "c": "11", "u": "d1", "w": "d1", "y": "n1", "z": "n1",
    "X": "nd", "Z": "nd", "A": "dd", "B": "dd", "C": "dd",
}  # fmt: skip
NAMES = {name: Sym(name, tuple(1 if dim == "1" else dim for dim in dims)) for name, dims in SHAPES.items()}
NAMES |= {
    "S": Sym("S", ("d", "d"), "positive-definite"),
    "s": Sym("s", assumption="positive"),
    "r": Sym("r", ("n", 1), "binary"),
    "g": Sym("g", ("n", 1), "sign"),
    "p": Sym("p", ("d", 1), "probability"),
    "Y": Sym("Y", ("n", "d"), "one-hot"),
    "U": Sym("U", ("n", "d"), "orthonormal"),
    "M": Sym("M", (2, 2)),
    "F": Sym("F", (5, 5)),
}
SCOPE = Scope.of(*NAMES.values())


def sides(line):
    return [SCOPE.parse(side) for side in line.split(" == ")]


def named(proof):
    assumed = (f"{name} {kind}" for name, kind in proof.assumptions.items())
    return ", ".join([*assumed, *map(text, proof.conditions), *["kinks"] * proof.kinks])


@pytest.mark.parametrize(
    ("line", "conditions"),
    [
        ("tr((A.*B)'*C) == tr(A'*(B.*C))", ""),
        ("tr(A*B*C) == tr(C*A*B)", ""),
        ("tr(A^8) == tr(A'^4*A'^4)", ""),
        ("diag(A*diag(w)*B) == (A.*B')*w", ""),
        ("norm2(X*w - y)^2 == w'*X'*X*w - 2*y'*X*w + y'*y", ""),
        ("sum(y - mean(y)) == 0", ""),
        ("w'*(A - A')*w == 0", ""),
        ("(0.1 + 0.2)*a == 0.3*a", ""),
        ("sigmoid(X*w) + sigmoid(-X*w) == ones(n)", ""),
        ("sum(y.*tanh(z)) == sum(y.*(2*sigmoid(2*z) - 1))", ""),
        ("log(1 - sigmoid(a)) == -softplus(a)", ""),
        ("sum(y.*sin(z).^2) + sum(y.*cos(z).^2) == sum(y)", ""),
        ("sin(2*a) == 2*sin(a)*cos(a)", ""),
        ("normcdf(a) + normcdf(-a) == 1", ""),
        ("erf(a) + erfc(a) == 1", ""),
        ("sqrt(a^2) == abs(a)", ""),
        ("sqrt(8) == 2*sqrt(2)", ""),
        ("sqrt((a - b)^2) == abs(b - a)", ""),
        ("max(a, b) + min(a, b) == a + b", ""),
        ("softmax(X)*ones(d) == ones(n)", ""),
        ("log(softmax(w)) == w - logsumexp(w)", ""),
        ("softmax(w + a) == softmax(w)", ""),
        ("u'*cumsum(w) == revcumsum(u)'*w", ""),
        ("det(A*B) == det(B')*det(A)", ""),
        ("M*M == tr(M)*M - det(M)*eye(2)", ""),
        ("[1, 2; 3, 4]*[a; b] == [a + 2*b; 3*a + 4*b]", ""),
        ("sum_i y_i*x_i == X'*y", ""),
        ("sum_i sum_{j != i} y_i*y_j == sum(y)^2 - y'*y", ""),
        ("2*sum_i sum_{j < i} y_i*y_j == sum(y)^2 - y'*y", ""),
        ("sum_{i=2}^n y_i == sum(y) - y_1", ""),
        ("log(prod_i exp(y_i)) == sum(y)", ""),
        ("S*w == S'*w", "S symmetric"),
        ("sqrt(s^2) == s", "s positive"),
        ("(s^a)^b == s^(a*b)", "s positive"),
        ("r.*r == r", "r binary"),
        ("g.^2 == ones(n)", "g sign"),
        ("sum(p) == 1", "p probability"),
        ("Y*ones(d) == ones(n)", "Y one-hot"),
        ("Y'*Y == diag(Y'*ones(n))", "Y one-hot"),
        ("norm2(U*w)^2 == w'*w", "U orthonormal"),
        ("a/a == 1", "a != 0"),
        ("1 == a/a", "a != 0"),
        ("2*log(a) == log(a^2)", "a > 0"),
        ("sqrt(a)^2 == a", "a >= 0"),
        ("1/(a + 1) - 1/(a + 2) == 1/(a^2 + 3*a + 2)", "a + 1 != 0, a + 2 != 0"),
        ("A*inv(A) == eye(d)", "det(A) != 0"),
        ("X'*(X*inv(X'*X)*X'*y - y) == 0*w", "det(X'*X) != 0"),
        ("inv(A + a*eye(d))*A == eye(d) - a*inv(A + a*eye(d))", "det(A + a*eye(d)) != 0"),
        ("step(a) + step(-a) == 1", "kinks"),
        ("where(a > 0, a, 0) == relu(a)", "kinks"),
    ],
)
def test_an_identity_is_proved_under_the_conditions_that_it_names(line, conditions):
    left, right = sides(line)
    proof = prove(left, right)
    assert (proof.proved, named(proof)) == (True, conditions)
    assert Checker(left, right).equal(left, right).passed


@pytest.mark.parametrize(
    "line",
    [
        "sqrt(a^2) == a",
        "log(a*b) == log(a) + log(b)",
        "log(a^2) == 2*log(a)",
        "sqrt(a*b) == sqrt(a)*sqrt(b)",
        "(a^2)^b == a^(2*b)",
        "(a^2)^(n/2) == a^n",
        "abs(a)^n == a^n",
        "a == exp(log(a))",
        "a == sqrt(a)^2",
        "0 == 0*log(a)",
        "0 == 0/(a - a)",
        "1 == relu(a)/relu(a)",
        "1 == (n - 13)/(n - 13)",
        "y == y.*r./r",
        "sign(relu(1e40 - a)) == 1",
        "sign(y*ones(n)' - ones(n)*y').^2 == ones(n)*ones(n)'",
        "where(a > 0, 1/step(a), 5) == 1 + 5*(1 - step(a))",
        "where(a > 0, a, 0) == where(a > -1, exp(log(a)), 0)",
        "A*B == B*A",
        "A == A'",
        "tr(A*B*C) == tr(A*C*B)",
        "inv(A + B) == inv(A) + inv(B)",
        "inv(A*B) == inv(A)*inv(B)",
        "A'*inv(A) == eye(d)",
        "X*inv(X'*X)*X' == eye(n)",
        "det(2*A) == 2*det(A)",
        "det(-A) == det(A)",
        "U*U' == eye(n)",
        "Y'*ones(n) == ones(d)",
        "p'*p == 1",
        "F*F == tr(F)*F - det(F)*eye(5)",
        "A*A == tr(A)*A - det(A)*eye(d)",
        "sum(ones(n)) == sum(ones(d))",
        "sum(y.*z) == sum(y)*sum(z)",
        "cumsum(w) == revcumsum(w)",
        "sum_{i=2}^n y_i == sum(y)",
        "sum_i sum_{j < i} y_i*z_j == sum_i sum_{j <= i} y_i*z_j",
        "1/3 == 0.3333333333333333",
    ],
)
def test_a_near_miss_is_not_proved(line):
    assert not prove(*sides(line))


@pytest.mark.parametrize(
    "line",
    [
        "a == a*(1 + 1e-60)",
        "sigmoid(X*w) == sigmoid((1 + 1e-60)*X*w)",
        "a == a + relu(a - 1e40)",
        "w == w + relu(w - 1e6)",
        "a == a + a*relu(n - 12)",
        "a == a + exp(-1000 - a^2)",
        "a == a + " + "*".join(f"(n - {k})" for k in range(1, 13)),
    ],
)
def test_a_difference_that_points_may_miss_is_seen(line):
    proof = prove(*sides(line))
    assert (proof.proved, proof.differs) == (False, True)


def test_the_objective_grants_its_own_domain():
    left, right = sides("log(a*b) == log(a) + log(b)")
    proof = prove(left, right, SCOPE.parse("log(a)*log(b)"))
    assert (proof.proved, proof.conditions) == (True, ())


def test_an_assumption_can_be_overridden():
    assert not prove(*sides("S == S'"), assume={"S": None})
    assert prove(*sides("A == A'"), assume={"A": "symmetric"})


@pytest.mark.parametrize(
    ("objective", "by", "right", "wrong"),
    [
        ("w'*A*w", "w", "(A + A')*w", "2*A*w"),
        ("tr(A*S)", "S", "(A + A')/2", "A'"),
        ("logdet(A)", "A", "inv(A)'", "inv(A)"),
        ("u'*inv(A)*w", "A", "-inv(A)'*u*w'*inv(A)'", "-inv(A)'*w*u'*inv(A)'"),
        ("softmax(w)", "w", "diag(softmax(w)) - softmax(w)*softmax(w)'", "diag(softmax(w))"),
        ("A*w", "w", "A", "A'"),
        ("sum(p)", "p", "ones(d)", "0*p"),
        ("lgamma(s)", "s", "digamma(s)", "log(s)"),
        ("sum_{i=2}^n (y_i - y_{i-1})*a", "a", "sum_{i=2}^n (y_i - y_{i-1})", "sum(y)"),
    ],
)
def test_derivatives_are_taken_entry_by_entry(objective, by, right, wrong):
    derivative = Grad(SCOPE.parse(objective), NAMES[by])
    assert prove(derivative, SCOPE.parse(right)) and not prove(derivative, SCOPE.parse(wrong))


def test_a_derivative_by_a_name_holds_the_rest_still():
    h = Named("h", SCOPE.parse("X*w"))
    derivative = Grad(nodes.inner(h, h) + SCOPE.parse("w'*w"), h)
    assert prove(derivative, 2 * h) and not prove(derivative, h)


def test_labels_pick_entries():
    labels, i, k = Labels("t", ("n", 1), "d"), Index("i", "n"), Index("k", "d")
    w, label = NAMES["w"], Entry(labels, i)
    picked = SumOver(i, Apply("exp", Entry(w, label)))
    counted = SumOver(i, Kronecker(k, label)) * Apply("exp", Entry(w, k))
    assert prove(picked, SumOver(k, counted)) and prove(Grad(picked, Entry(w, k)), counted)
    assert not prove(picked, SumOver(k, Apply("exp", Entry(w, k))))


def test_an_entry_beyond_the_end_has_no_value():
    i, y = Index("i", "n"), NAMES["y"]
    inside = SumOver(i, Entry(y, i - 1), nodes.Relation(">=", i, nodes.TWO))
    assert prove(2 * inside, inside + inside) and not prove(inside, SumOver(i, Entry(y, i - 1)))


def test_a_new_function_needs_only_its_record(monkeypatch):
    monkeypatch.setitem(OPERATIONS, "asinh", Function(name="asinh", symbolic=sympy.asinh))
    a = NAMES["a"]
    assert prove(D(Apply("asinh", a), a), nodes.delta(a) / SCOPE.parse("sqrt(1 + a^2)"))
    assert prove(Apply("asinh", -a), -Apply("asinh", a))


def test_a_line_is_not_proved_once_the_work_runs_out(monkeypatch):
    line = sides("(a + b + c)^6 == (a + b + c)^3*(c + b + a)^3")
    assert prove(*line)
    monkeypatch.setattr(polynomials, "WORK", 100)
    assert not prove(*line)


@pytest.mark.parametrize(
    "large", ["(a + b + c)^500", "tr((A + B + C)^16)", "(3*a + 1e90)^1000", "lgamma(s + 1e9)"]
)
def test_the_work_is_bounded(large):
    assert not prove(SCOPE.parse(large), SCOPE.parse(f"{large} + a"))


def test_the_proofs_read_no_rule():
    source = "".join(
        path.read_text(encoding="utf-8") for path in Path(polynomials.__file__).parent.glob("*.py")
    )
    assert set(re.findall(r"from derive\.(\w+)", source)) == {"core", "operations", "proof"}
    assert not re.findall(r"\.(?:rules|adjoint|derivative)\b|operations\.scalars", source)
