"""The canonical form and the simplifier keep an expression's value, and bring equal ones together."""

import random

import pytest

from derive.algebra import canonical as c
from derive.algebra.factoring import expand
from derive.algebra.present import Presenter, plainly
from derive.algebra.signs import definiteness, sign_of
from derive.algebra.simplify import Simplifier, cost
from derive.check.checker import Checker
from derive.notation.parse import parse
from tests.derive.expressions import ASSUME, SHAPES, draw
from tests.derive.notation.test_round_trip import FAMILIES, indexed


def form(text, shapes=SHAPES, assume=ASSUME):
    return c.canonical(parse(text, shapes, assume)[0])


def keeps_its_value(node):
    checker, whole = Checker(node, points=3), c.canonical(node)
    simplified = Simplifier(node)(whole)
    for other in (whole, expand(whole), Presenter(node)(simplified)):
        assert checker.equal(node, other).passed


@pytest.mark.parametrize("seed", range(40))
def test_a_random_matrix_expression_keeps_its_value(seed):
    rng = random.Random(seed)
    keeps_its_value(parse(draw(rng, rng.choice([(1, 1), ("d", 1), ("n", "d")]), 2), SHAPES, ASSUME)[0])


@pytest.mark.parametrize("seed", range(40))
def test_a_random_expression_with_indices_keeps_its_value(seed):
    keeps_its_value(parse(indexed(random.Random(seed), 3), FAMILIES)[0])


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("u'*A*w", "w'*A'*u"),
        ("tr(A*X'*Y)", "tr(Y'*X*A')"),
        ("sum(u.*w)", "w'*u"),
        ("diag(u)*w", "w.*u"),
        ("inv(A)*A*w", "w"),
        ("S'", "S"),
        ("X + u'", "X + ones(n)*u'"),
        ("sum_i a*y_i*z_i", "a*sum_j z_j*y_j"),
        ("sum_i sum_j delta(i, j)*y_i*z_j", "sum_k y_k*z_k"),
        ("sum_{i=1}^n a + 0*sum(y)", "n*a"),
    ],
)
def test_equal_expressions_have_one_form(left, right):
    assert form(left) is form(right)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("A*S", "S*A"),
        ("A'", "A"),
        ("sqrt(a^2)", "a"),
        ("sum_{i=2}^n y_i", "sum_i y_i"),
        ("(a*t)^0.5", "a^0.5*t^0.5"),
    ],
)
def test_different_expressions_have_different_forms(left, right):
    assert form(left) is not form(right)


@pytest.mark.parametrize(
    ("text", "shortest", "used"),
    [
        ("X'*X*w - X'*y", "X'*(X*w - y)", []),
        ("exp(z)./(1 + exp(z))", "sigmoid(z)", ["sigmoid"]),
        ("exp(z)/sum(exp(z))", "softmax(z)", ["softmax"]),
        ("sum(softmax(z))*a", "a", ["totals"]),
        ("sum_i y_i*z_i + sum_j y_j*a", "sum_i y_i*(z_i + a)", []),
    ],
)
def test_the_simplifier_finds_the_short_spelling_and_names_what_it_used(text, shortest, used):
    simplifier = Simplifier()
    found = simplifier(form(text))
    assert (str(plainly(found)), list(simplifier.used)) == (shortest, used)
    assert cost(found) <= cost(form(text))


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("w'*S*w", 1),
        ("w'*A*w", 0),
        ("-sum_i y_i^2", -1),
        ("max(a, 0)", 1),
        ("min(a, 1)", 0),
        ("cumsum(exp(w))", 1),
    ],
)
def test_a_sign_is_shown_only_where_it_holds(text, sign):
    assert sign_of(form(text)) == sign


@pytest.mark.parametrize(("text", "level"), [("X'*X", 1), ("X'*X + S", 2), ("A*A", 0), ("inv(S)", 2)])
def test_definiteness(text, level):
    assert definiteness(form(text)) == level
