"""The checker under given relations, and under the assumptions that it draws."""

import numpy as np
import pytest

from derive import Objective
from derive.check.checker import Checker
from derive.check.floats import Floats
from derive.check.points import Sampler
from derive.core.indices import Entry, Index, Labels, SumOver
from derive.core.nodes import ONE, ZERO, Apply, Combine, Grad, Reduce, Relation, Sym, eye
from derive.notation.parse import Scope
from derive.operations import FUNCTIONS

SHAPES = {"S": "dd", "B": "dd", "X": "nd", "U": "dk", "y": "n1", "a": "n1", "u": "d1", "w": "d1", "m": "d1"}
NAMES = {name: Sym(name, tuple(1 if dim == "1" else dim for dim in dims)) for name, dims in SHAPES.items()}
NAMES |= {
    "S": Sym("S", ("d", "d"), "positive-definite"),
    "lam": Sym("lam"),
    "t": Sym("t"),
    "s": Sym("s", assumption="positive"),
}


def relation(text):
    left, sign, right = (
        part.strip() for part in text.partition(next(s for s in (">=", "<=", "=", ">") if s in text))
    )
    return Relation(sign, Scope(NAMES).parse(left), Scope(NAMES).parse(right))


def checker(given, unknowns=""):
    return Checker(given=[relation(text) for text in given.split(";")], unknowns=[NAMES[n] for n in unknowns])


@pytest.mark.parametrize(
    ("given", "unknowns", "right", "wrong"),
    [
        ("S*u = lam*u", "u", "S*S*u = lam^2*u", "S*u = 5*lam*u"),
        ("S*u = lam*u; u'*u = 1", "u", "u'*S*u = lam", "u'*inv(S)*u = lam"),
        ("X'*(X*w - y) = 0", "w", "y'*X*w = norm2(X*w)^2", "X*w = y"),
        ("X'*(sigmoid(X*w) - y) = 0", "w", "X'*sigmoid(X*w) = X'*y", "sigmoid(X*w) = y"),
        ("U'*U = eye(k)", "", "norm2(U*U'*u)^2 = u'*U*U'*u", "U*U'*u = u"),
        ("sum(y) = 1", "", "sum(y*t) = t", "y'*y = 1"),
        ("w = X'*(a.*y); a'*y = 0", "", "sum(a.*y.*(X*w + t)) = w'*w", "sum(a.*(X*w + t)) = w'*w"),
        ("n/s = y'*y/s^3", "s", "s = norm2(y)/sqrt(n)", "s^2 = y'*y/(n - 1)"),
        ("(t - 1)*(t + 1) = 0", "t", "t^2 = 1", "t = 1"),
        ("X*w <= y; a >= 0", "", "a'*X*w <= a'*y", "a'*X*w >= a'*y"),
        ("X*w <= y; a >= 0; a.*(X*w - y) = 0", "", "a'*X*w = a'*y", "X*w = y"),
        ("n > d", "", "inv(X'*X)*X'*X = eye(d)", "det(X*X') = 1"),
    ],
)
def test_a_line_is_judged_where_the_relations_hold(given, unknowns, right, wrong):
    under = checker(given, unknowns)
    assert (under.holds(relation(right)).status, under.holds(relation(wrong)).status) == ("checked", "failed")


@pytest.mark.parametrize("given", ["t^2 = -1", "S*u = 0", "t = 1; t = 2", "s = -1"])
def test_nothing_is_checked_where_there_is_no_point_but_zero(given):
    assert checker(given).holds(relation("u = 5*u")).status == "not checked"


def test_the_relations_that_a_line_uses_are_named():
    under = checker("m*m'*w = lam*S*w; sum(y) = 1", "w")
    direction = Scope(NAMES).parse("inv(S)*m")

    def holds(each):
        return each.proportional(direction, NAMES["w"])

    assert holds(under).passed
    assert (under.used(holds), under.nonzero(holds)) == (under.given[:1], [NAMES["lam"]])


def test_a_condition_may_be_a_derivative_of_a_sum():
    i, w = Index("i", "n"), NAMES["w"]
    x, y = Entry(NAMES["X"], i), Entry(NAMES["y"], i)
    for zero in (Grad(SumOver(i, (x.T * w - y) ** 2), w), SumOver(i, (x.T * w - y) * x)):
        under = Checker(given=[Relation("=", zero, ZERO)], unknowns=[w], points=3)
        assert under.holds(relation("X'*X*w = X'*y")).passed


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_search_computes_each_function_as_the_checker_does(name):
    node = Apply(name, u := NAMES["u"])
    point = next(Sampler([node]).points(1))
    rough = Floats(point, {u: point.array(u)[None]})(node)
    np.testing.assert_allclose(rough[0], point.evaluate(node).astype(float).ravel(), rtol=1e-9)


def test_each_member_of_a_family_meets_the_assumption():
    k = Index("k", "K")
    sigma, basis = (
        Sym("Sigma", ("K", "d", "d"), "positive-definite"),
        Sym("Q", ("K", "d", "r"), "orthonormal"),
    )
    member = Entry(sigma, k)
    assert Checker(sigma).equal(member, member.T).passed
    assert Checker(sigma).nonnegative(Reduce("det", member)).passed
    assert Checker(basis).equal(Entry(basis, k).T * Entry(basis, k), eye("r")).passed


def test_labels_pick_entries():
    i, w = Index("i", "n"), NAMES["w"]
    picked = SumOver(i, Entry(w, Entry(Labels("c", ("n", 1), "d"), i)))
    assert Checker(picked).equal(picked, SumOver(i, Entry(w, ZERO))).status == "failed"
    assert Checker(picked).equal(Reduce("sum", Grad(picked, w)), SumOver(i, ONE)).passed


def test_both_sides_of_a_kink_inside_a_sum_are_visited():
    i = Index("i", "n")
    y, far = Entry(NAMES["y"], i), ONE * 1000
    for kinked in (Combine("min", y, far), Combine("where", Relation("<", y, far), y, far)):
        assert Checker(NAMES["y"]).equal(SumOver(i, y), SumOver(i, kinked)).status == "failed"


@pytest.mark.parametrize(
    ("formula", "wrt", "assume", "claim"),
    [
        ("-y'*log(exp(z)/sum(exp(z)))", "z", {"y": "one-hot"}, "exp(z)/sum(exp(z)) - y.^2"),
        ("-y'*log(exp(z)/sum(exp(z)))", "z", {"y": "probability"}, "exp(z)/sum(exp(z)) - y"),
        ("sum(Y'*z)", "z", {"Y": "probability"}, "z./z"),
        ("norm2(U*z)^2", "z", {"U": "orthonormal"}, "2*z"),
        ("norm2(X*w - y)^2", "w", {"X": "full-rank"}, "2*X'*X*(w - inv(X'*X)*X'*y)"),
    ],
)
def test_a_claim_that_needs_an_assumption(formula, wrt, assume, claim):
    assert Objective(formula, wrt, assume=assume).check(claim).correct is True
    assert Objective(formula, wrt).check(claim).correct is False


@pytest.mark.parametrize(
    ("assumption", "shape", "line", "used"),
    [
        ("one-hot", ("d", 1), "sum(v) = 1", "probability"),
        ("one-hot", ("d", 1), "v.*v = v", "binary"),
        ("one-hot", ("d", 1), "v'*v = 1", "one-hot"),
        ("orthonormal", ("d", "k"), "v'*v = eye(k)", "orthonormal"),
        ("invertible", ("d", "d"), "inv(v)*v = eye(d)", "invertible"),
        ("full-rank", ("n", "d"), "inv(v'*v)*v'*v = eye(d)", "full-rank"),
        ("invertible", ("d", "d"), "tr(v') = tr(v)", None),
    ],
)
def test_the_weakest_assumption_that_a_line_needs(assumption, shape, line, used):
    v = Sym("v", shape, assumption)
    left, right = map(Scope({"v": v}).parse, line.split("="))
    assert Checker(v).needed(lambda each: each.equal(left, right), left).get("v") == used


def test_sizes_are_found_at_which_an_inverse_exists():
    loss = Objective("det(A*X*B)", "X", {"A": "k n", "X": "n d", "B": "d k"})
    assert loss.gradient().verified
    assert loss.check("det(A*X*B)*A'*inv(A*X*B)'*B'").correct is True
    assert loss.check("det(A*X*B)*A'*inv(A*X*B)*B'").correct is False
