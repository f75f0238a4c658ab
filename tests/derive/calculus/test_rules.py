"""Each rule is broken in turn, and the checker must stop at the very step that used it."""

import dataclasses
from itertools import pairwise

import pytest

from derive import DerivationError, Objective
from derive.algebra import canonical
from derive.calculus import differential, gradient, isolate, simplify
from derive.check.checker import Checker
from derive.core.nodes import Apply, Grad, Sym
from derive.operations import FUNCTIONS, scalars
from derive.operations.table import OPERATIONS, OPERATORS

SHAPES = {"w": ("d",), "u": ("d",), "y": ("n",), "X": ("n", "d"), "A": ("d", "d"), "W": ("d", "d"), "a": ()}

DIFFERENTIALS = {
    "sum": "u'*w + w'*w",
    "negation": "-sum(w)",
    "constant-factor": "u'*w",
    "constant-weights": "sum(u.*w)",
    "constant-divisor": "sum(w)/a",
    "transpose": "w'*u",
    "diag": "tr(A*diag(w))",
    "diagonal": "u'*diag(W)",
    "linear-reduction": "mean(X*w)",
    "product": "w'*A*w",
    "hadamard": "sum(w.*(A*w))",
    "quotient": "(u'*w)/(w'*w)",
    "power": "sum(w.^3)",
    "exponent": "sum(2.^w)",
    "matrix-power": "tr(W^3)",
    "chain": "sum(sin(w))",
    "logarithm": "log((u'*w)/(w'*w))",
    "inverse": "tr(inv(W))",
    "det": "det(W)",
    "logdet": "logdet(W)",
    "squared-norm": "norm2(X*w - y)^2",
    "norm2": "norm2(X*w - y)",
    "norm1": "norm1(X*w - y)",
}
ADJOINTS = {
    "negation": "y'*(y - X*w)",
    "scale": "a*sum(sin(w))",
    "left": "y'*X*w",
    "right": "tr(W*A)",
    "trace": "tr(A*W)",
    "transposed": "w'*u",
    "scalar-out": "y'*sin((u'*w)*y)",
    "broadcast": "y'*(X*w + u'*w)",
    "weights": "y'*sin(X*w)",
    "ones": "sum(X*w)",
    "average": "mean(X*w)",
    "diag": "tr(A*diag(w))",
    "diagonal": "u'*diag(W)",
}


def objective(text):
    return Objective(text, "W" if "W" in text else "w", SHAPES)


def assert_caught(text, rule):
    loss = objective(text)
    steps = loss.gradient().steps
    used = next(step for step in steps if rule in step.rules)
    assert next(step for step in steps if step.status == "failed") is used
    example = used.check.counterexample
    assert example.expected != example.claimed
    assert not loss.gradient().verified
    with pytest.raises(DerivationError, match="failed its check"):
        loss.compile().formulas("gradient")


@pytest.mark.parametrize("rule", DIFFERENTIALS)
def test_a_broken_differential_rule_fails_at_its_step(rule, monkeypatch):
    assert objective(DIFFERENTIALS[rule]).gradient().verified
    right = differential.rules_of

    def broken(each):
        return dataclasses.replace(each, formula=lambda *operands: 3 * each.formula(*operands))

    monkeypatch.setattr(
        differential, "rules_of", lambda op: [broken(r) if r.name == rule else r for r in right(op)]
    )
    assert_caught(DIFFERENTIALS[rule], rule)


@pytest.mark.parametrize("rule", ADJOINTS)
def test_a_broken_adjoint_rule_fails_at_its_step(rule, monkeypatch):
    assert objective(ADJOINTS[rule]).gradient().verified

    def broken(each):
        return dataclasses.replace(each, formula=lambda g: 3 * each.formula(g)) if each.name == rule else each

    for table in (OPERATIONS, OPERATORS):
        for key, op in table.items():
            if op.adjoint:
                wrong = dataclasses.replace(op, adjoint=lambda *given, op=op: map(broken, op.adjoint(*given)))
                monkeypatch.setitem(table, key, wrong)
    assert_caught(ADJOINTS[rule], f"adjoint-{rule}")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_wrong_derivative_of_any_function_fails_at_the_chain_rule(name, monkeypatch):
    text = f"u'*{name}(w)"
    assert objective(text).gradient().verified
    monkeypatch.setattr(differential, "derivative", lambda f, u: scalars.derivative(f, u) + Sym("a") / 10**12)
    assert_caught(text, "chain")


@pytest.mark.parametrize("name", [name for name, function in FUNCTIONS.items() if function.derivative])
def test_a_spelling_of_a_derivative_is_used_only_if_sympy_confirms_it(name):
    function, u = FUNCTIONS[name], Sym("u")
    assert scalars.derivative(function, u) is function.derivative(u)
    wrong = dataclasses.replace(function, derivative=lambda u: 2 * function.derivative(u))
    assert Checker(u).equal(function.derivative(u), scalars.derivative(wrong, u)).passed


def test_broken_simplifying_fails_at_its_step(monkeypatch):
    right = gradient.simplified

    def simplified(*arguments):
        form, reasons = right(*arguments)
        return canonical.scale(3, form), reasons

    monkeypatch.setattr(gradient, "simplified", simplified)
    assert_caught("w'*A*w", "simplify")


def test_a_node_without_a_rule_is_an_error_and_never_a_zero():
    w = Sym("w")
    with pytest.raises(ValueError, match="no rule to differentiate Grad"):
        differential.differential(Grad(Apply("exp", w), w), w)


@pytest.mark.parametrize("line", simplify.IDENTITIES.values())
def test_the_identities_in_reasons_are_true(line):
    for left, right in pairwise(line):
        assert Checker(left).equal(left, right).passed


@pytest.mark.parametrize("sides", isolate.CROSSING_IDENTITIES.values())
def test_the_regroupings_in_reasons_are_true(sides):
    for left, right in pairwise(sides):
        assert Checker(left).equal(left, right).passed
