import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import assume, given, reject, settings
from hypothesis import strategies as st

from derive import Formula, InputError, Objective
from derive.claims.places import places
from derive.core import nodes
from derive.message import translate
from derive.notation.text import text
from tests.cases import CLAIMS, OBJECTIVES, pitfalls

SQUARE = {"A": "d d", "B": "d d", "C": "d d", "M": "d d"}
LS = "norm2(X*w - y)^2"
RIDGE = "norm2(X*w - y)^2/n + lam*w'*w"
LOGISTIC = "sum(log(1 + exp(X*w)) - y.*(X*w))"
MARGIN = "sum(log(1 + exp(-y.*(X*w))))"
SQUASHED = "norm2(sigmoid(X*w) - y)^2"
RAYLEIGH = "(w'*A*w)/(w'*B*w)"
G = "2*X'*(X*w - y)"


def objective(formula, wrt="w", **assumed):
    shapes = {name: shape for name, shape in SQUARE.items() if name in formula}
    return Objective(formula, wrt, shapes, assumed)


@pytest.mark.parametrize("case", CLAIMS, ids=lambda case: case["id"])
def test_the_shared_claims(case):
    verdict = Objective(case["objective"], case["wrt"], case["shapes"]).check(case["claim"])
    assert (verdict.correct, verdict.mistake) == (case["correct"], case["mistake"])


@pytest.mark.parametrize(
    ("formula", "claim", "kind", "said"),
    [
        (LS, "2*(X*w - y)", "shape", "is n×1, but it must be d×1"),
        (LS, "2*X*(X*w - y)", "shape", "transpose X"),
        (LS, "2*X*X*w - 2*X*y", "shape", "undefined"),
        (LS, "(X*w - y)'*X", "shape", "is 1×d"),
        (SQUASHED, "2*X'*((sigmoid(X*w) - y)*sigmoid(X*w).*sigmoid(-X*w))", "shape", "write .* for *"),
        ("sum(w)", "1", "shape", "ones(d)"),
        (LS, "2*X'*(X*w + y)", "sign", "sign of y"),
        (RIDGE, G + "/n - 2*lam*w", "sign", "2*lam*w"),
        (RIDGE, "2*X'*X*w/n + 2*X'*y/n - 2*lam*w", "sign", "and"),
        (LOGISTIC, "X'*(sigmoid(-X*w) - y)", "sign", "inside"),
        (LS, "2*(X*w - y)'*X", "transpose", "layout"),
        ("w'*A*w", "w'*(A + A')", "transpose", "layout"),
        ("u'*A*B*w", "(A*B)*u", "transpose", "A*B must be transposed"),
        ("u'*A*w", "A*u", "symmetry", "A'*u"),
        ("w'*A*w + u'*B*w", "2*A*w + B'*u", "symmetry", "only if A is"),
        ("w'*A*w + w'*B*w", "2*(A + B)*w", "symmetry", "A and B are"),
        (RAYLEIGH, "2*(A*w - J*B*w)/(w'*B*w)", "symmetry", "A and B are"),
        (LS + "/2", G, "factor", "1/2"),
        ("mean((X*w - y).^2)", "X'*(X*w - y)", "factor", "2/n"),
        (LS, "-X'*(X*w - y)", "factor", "-2"),
        (LS, G + "*1e-30", "factor", "1e30"),
        (LS, "2.000000002*X'*(X*w - y)", "factor", "factor"),
        (RIDGE, G + "/n + 2*w", "factor", "factor of lam"),
        (RIDGE, G + "/n + 2*lam^2*w", "factor", "1/lam"),
        (RIDGE, "X'*(X*w - y) + lam*w", "factor", "2/n"),
        (RIDGE, "2/n*(X'*X + lam*eye(d))*w - 2/n*X'*y", "factor", "factor of n"),
        ("sum(c.*(X*w - y).^2)", G, "factor", "factor c"),
        (RIDGE, G + "/n", "missing-term", "The term from lam*w'*w is missing"),
        ("sum(exp(X*w) - y.*(X*w))", "X'*exp(X*w)", "missing-term", "y.*(X*w)"),
        (LS, "2*X'*X*w", "missing-term", "2*X'*y"),
        ("w'*A*w", "A*w", "missing-term", "A'*w"),
        (RAYLEIGH, "(A + A')*w/(w'*B*w)", "missing-term", "B + B'"),
        ("-sum(w.*log(w))", "-log(w)", "missing-term", "missing"),
        ("(u'*w)*(v'*w)", "(v'*w)*u", "missing-term", "missing"),
        (SQUASHED, "2*X'*(sigmoid(X*w) - y)", "chain-rule", "inner derivative of sigmoid"),
        (SQUASHED, "2*X'*sigmoid(X*w) - 2*X'*y", "chain-rule", "inner derivative of sigmoid"),
        ("norm2(tanh(X*w) - y)^2", "2*X'*(tanh(X*w) - y)", "chain-rule", "inner derivative of tanh"),
        (LOGISTIC, "X'*(1./(1 + exp(X*w)) - y)", "chain-rule", "exp(X*w)"),
        (MARGIN, "-X'*sigmoid(-y.*(X*w))", "chain-rule", "brings in y"),
        (MARGIN, "X'*sigmoid(-y.*(X*w))", "chain-rule", "brings in -y"),
        ("norm2(A*w - u)^2", "2*(A*w - u)", "chain-rule", "A'"),
        ("sum(relu(1 - y.*(X*w)))", "-X'*y", "chain-rule", "relu"),
        ("log(sum(exp(w)))", "exp(w)", "chain-rule", "1/sum(exp(w))"),
        ("exp(-w'*w/2)", "-w", "chain-rule", "exp("),
        ("(u'*w - 1)^2", "2*u", "chain-rule", "depends on w"),
        ("norm2(w) + u'*w", "w + u", "chain-rule", "norm2(w)"),
        ("sum(sin(w.^2))", "cos(w.^2)", "chain-rule", "w"),
        (LS, G + " + w", "other", "does not belong"),
        (LS, "0", "other", "wrong"),
        (LS, "X'*exp(y)", "other", "wrong"),
        ("sum(sin(w))", "sin(w)", "other", "cos"),
    ],
)
def test_each_kind_of_mistake_with_a_mend_that_passes(formula, claim, kind, said):
    loss = objective(formula)
    verdict = loss.check(claim)
    assert (verdict.correct, verdict.mistake) == (False, kind)
    assert said in str(verdict)
    assert verdict.mend is None or loss.check(verdict.mend).correct
    assert translate(verdict.message, "zh") != verdict.message


@pytest.mark.parametrize(
    ("claim", "kind"),
    [
        ("2*sum(X*w + b - y)", "factor"),
        ("2*mean(X*w - y)", "missing-term"),
        ("b*mean(y)", "other"),
        ("2*(X*w + b - y)/n", "shape"),
    ],
)
def test_a_wrong_scalar_is_not_called_a_multiple_just_because_it_is_a_scalar(claim, kind):
    assert Objective("mean((X*w + b - y).^2)", ["w", "b"], {"b": ()}).check(claim, "b").mistake == kind


@pytest.mark.parametrize(
    ("formula", "claim"),
    [
        (LS, "2*X'*X*(w - inv(X'*X)*X'*y)"),  # only if n >= d
        (LS, "2*X'*X*X'*inv(X*X')*(X*w - y)"),  # only if n <= d
        (LS, G + "*step(n - d)"),
        (LS, G + "*n/d"),
        (LS, G + "*(1 + (n - 1)*(n - 2)*(n - 3)*(n - 4)*(n - 5))"),
        (LS, G + "*(1 + relu(d - 5))"),
        (LS, G + "*step(200 - n)"),
        (LS, G + " + relu(abs(w) - 1000)"),
        (LS, G + " + (w/1000).^40"),
        (LS, G + ".*step(abs(w) - 1e-9)"),
        (LS, G + " + 1e-9*w"),
        (LS, "2*X'*(X*abs(w) - y)"),
        (LS, "2*X'*(X*exp(log(w)) - y)"),
        (LS, G + "*sqrt(1000 - w'*w)/sqrt(1000 - w'*w)"),
        (LS, G + ".*relu(w)./relu(w)"),
        (LS + "*1e-30", "-1e-30*" + G),
        (LOGISTIC, "X'*(sigmoid(X*w) - y) + relu(w - 5000)"),
        ("norm1(w)", "ones(d)"),
        ("sum(relu(w - 1000))", "0"),
        ("det(A)*u'*w", "abs(det(A))*u"),
        ("det(A)*u'*w", "exp(logdet(A))*u"),
        ("sum(y.*(X*w))", "X'*(y.^2)"),
    ],
)
def test_near_misses_fail_with_a_true_counterexample(formula, claim):
    loss = objective(formula)
    verdict = loss.check(claim)
    assert verdict.correct is False
    example = verdict.counterexample
    assert example.claimed != example.expected
    point = {name: np.array(value) for name, value in example.point.items()}
    np.testing.assert_allclose(loss.compile().gradient(**point), example.expected, rtol=1e-9, atol=1e-300)


@pytest.mark.parametrize(
    ("formula", "claim", "assumed"),
    [
        ("w'*A*w", "2*A*w", {"A": "symmetric"}),
        ("w'*inv(A)*w", "2*inv(A)*w", {"A": "positive-definite"}),
        ("norm1(w)", "ones(d)", {"w": "positive"}),
        ("sum(y.*(X*w))", "X'*(y.^2)", {"y": "binary"}),
        ("logdet(A)*u'*w", "log(abs(det(A)))*u", {}),
        ("w'*(A - A')*w", "0", {}),
        ("norm1(w)", "w./abs(w)", {}),
        (LS + "*1e-30", "1e-30*" + G, {}),
        ("exp(u'*w)", "J*u", {}),
        (
            "sum(log(sigmoid(X*w)))",
            "X'*(sigmoid(X*w).*(1 - sigmoid(X*w)).^2./(sigmoid(X*w).*(1 - sigmoid(X*w))))",
            {},
        ),
        ("sum(tanh(X*w))", "X'*(4./(exp(X*w) + exp(-X*w)).^2)", {}),
    ],
)
def test_right_claims_pass(formula, claim, assumed):
    assert objective(formula, **assumed).check(claim).correct is True


@pytest.mark.parametrize("rows", [4, 100, 100_000])
def test_literal_sizes(rows):
    loss = Objective("mean((X*w - y).^2)", "w", {"X": (rows, 3)})
    assert loss.check(f"2/{rows}*X'*(X*w - y)").correct
    assert loss.check(G).mistake == "factor"
    assert loss.check(f"-2/{rows}*X'*(X*w - y)").mistake == "sign"
    assert not loss.check(f"2/{rows}*X'*(X*w - y) + (w/1000).^40").correct
    assert not loss.check(f"2/{rows + 1}*X'*(X*w - y)").correct


def test_a_counterexample_is_small_and_round():
    point = objective(RIDGE).check(G).counterexample.point
    assert set(point) == {"X", "w", "y", "lam"}
    entries = np.concatenate([np.ravel(value) for value in point.values()])
    assert len(entries) <= 12
    assert set(np.abs(entries)) <= {1, 2, 3}


def test_the_pitfall_of_layout():
    case = pitfalls("layout-convention")[0]["input"]
    verdict = Objective(case["objective"], case["wrt"], case["shapes"]).check(case["claim"])
    assert "n×1 times d×n is undefined; swap the factors" in verdict.message
    assert verdict.mend == "-2*X'*(y - X*w)"


def test_the_pitfall_of_a_misplaced_n():
    case = pitfalls("gradient-check")[0]["input"]
    verdict = Objective(case["objective"], case["wrt"], case["shapes"]).check(case["claim"])
    assert "factor of n^2" in verdict.message
    assert "in the objective" in verdict.message


def test_the_pitfall_of_symmetric_variables():
    case = pitfalls("symmetry-convention")[0]["input"]
    loss = Objective(case["objective"], case["wrt"], case["shapes"], {"S": "symmetric"})
    assert loss.check("inv(S)").correct
    doubled = loss.check("2*inv(S) - diag(diag(inv(S)))")
    assert (doubled.mistake, "other convention" in doubled.message) == ("symmetry", True)
    lopsided = objective("tr(A*M)", "M", M="symmetric").check("A'")
    assert lopsided.correct
    assert "symmetric directions" in lopsided.message


@pytest.mark.parametrize(
    ("formula", "wrt", "of", "claim", "kind"),
    [
        (RIDGE, "w", "hessian", "2*X'*X/n + 2*lam*eye(d)", None),
        (RIDGE, "w", "hessian", "2*X'*X/n", "missing-term"),
        (RIDGE, "w", "hessian", "2*X'*X/n + 2*lam", "other"),
        (LS, "w", "hessian", "X'*X", "factor"),
        (LS, "w", "hessian", "2*X*X'", "shape"),
        ("w'*A*w", "w", "hessian", "2*A", "symmetry"),
        (LOGISTIC, "w", "hessian", "X'*diag(sigmoid(X*w).*sigmoid(-X*w))*X", None),
        (LOGISTIC, "w", "hessian", "X'*diag(sigmoid(X*w))*X", "chain-rule"),
        ("norm2(X*W - Y)^2", "W", "hessian", "2*X'*X*V", None),
        ("norm2(X*W - Y)^2", "W", "hessian", "X'*X*V", "factor"),
        (LS, "w", "solution", "inv(X'*X)*X'*y", None),
        (LS, "w", "solution", "X'*inv(X*X')*y", None),
        (LS, "w", "solution", "-inv(X'*X)*X'*y", "sign"),
        (LS, "w", "solution", "inv(X)*y", "shape"),
        (LS, "w", "solution", "X'*y*inv(X'*X)", "shape"),
        (LS, "w", "solution", "X'*y", "other"),
        (LS, "w", "solution", "w", "other"),
        (LS + " + lam*w'*w", "w", "solution", "X'*inv(X*X' + lam*eye(n))*y", None),
        (LS + " + lam*w'*w", "w", "solution", "inv(X'*X)*X'*y", "missing-term"),
        (RIDGE, "w", "solution", "inv(X'*X + lam*eye(d))*X'*y", "factor"),
        ("sum(exp(w)) - u'*w", "w", "solution", "log(u)", None),
        ("sum(exp(w)) - u'*w", "w", "solution", "exp(u)", "other"),
        ("sum(log(w)) + w'*w", "w", "solution", "0", "other"),
        ("w'*w", "w", "solution", "0", None),
    ],
)
def test_hessians_and_closed_forms(formula, wrt, of, claim, kind):
    verdict = objective(formula, wrt).check(claim, of=of)
    assert (verdict.correct, verdict.mistake) == (kind is None, kind)


def test_any_multiple_of_a_direction_is_a_solution():
    loss = objective("(w'*(u - v))^2/(w'*A*w)", A="positive-definite")
    assert loss.check("-3*inv(A)*(u - v)", of="solution").correct
    assert loss.check("u - v", of="solution").correct is False
    assert loss.check("0", of="solution").correct is False


def test_sympy_claims():
    n, d = sympy.symbols("n d")
    X, w, y = sympy.MatrixSymbol("X", n, d), sympy.MatrixSymbol("w", d, 1), sympy.MatrixSymbol("y", n, 1)
    loss = objective(LS + "/n")
    assert loss.check(2 * X.T * (X * w - y) / n).correct
    assert loss.check(loss.gradient().result).correct
    assert loss.check(X.T * (X * w - y)).mistake == "factor"


@pytest.mark.parametrize(
    ("claim", "of", "said"),
    [
        ("2*X'*(X*w - z)", "gradient", "z is not defined"),
        ("2*X'(", "gradient", "never closed"),
        ("", "gradient", "empty"),
        ([1], "gradient", "list"),
        (G, "jacobian", "Choose from"),
    ],
)
def test_bad_input(claim, of, said):
    with pytest.raises(InputError, match=said):
        objective(LS).check(claim, of=of)


def test_a_verdict_displays_itself_and_pickles():
    verdict = objective(RIDGE).check(G + "/n")
    assert r"\lambda" in verdict._repr_markdown_()
    assert str(pickle.loads(pickle.dumps(verdict))) == str(verdict)


SLIPS = (
    lambda part: -part,
    lambda part: 2 * part,
    lambda part: part + 1,
    lambda part: nodes.Num(Fraction("1.000000001")) * part,
    lambda part: nodes.zero(part.shape),
    lambda part: nodes.Apply("abs", part),
    lambda part: part.T if part.shape[0] == part.shape[1] else nodes.Apply("tanh", part),
)


@pytest.mark.parametrize("case", OBJECTIVES, ids=lambda case: case["id"])
@settings(max_examples=1)
@given(st.randoms(use_true_random=True))
def test_a_planted_mistake_that_changes_the_value_is_caught(case, random):
    """The oracle is the case's own gradient, which was computed elsewhere."""
    loss = Objective(case["expr"], case["wrt"], case["shapes"])
    random.seed(case["id"] + str(random.random()))
    place = random.choice(places(loss.gradient().expression))
    planted = place.put(random.choice(SLIPS)(place.node))
    arrays = {symbol.name: np.array(case["point"][symbol.name]) for symbol in loss.problem.arrays}
    try:
        with np.errstate(all="ignore"):
            value = Formula(f"{text(planted)} + 0*({case['expr']})", case["shapes"])(**arrays)
    except (InputError, np.linalg.LinAlgError):  # the slip left a division by zero
        reject()
    assume(not np.allclose(value, case["gradient"], rtol=1e-11, atol=1e-11))
    verdict = loss.check(text(planted))
    assert verdict.correct is False
    assert verdict.mend is None or loss.check(verdict.mend).correct


def test_i_in_a_claim_is_the_identity_and_leaving_it_out_is_named():
    loss = Objective("norm2(X*w - y)^2 + lam*w'*w", "w")
    assert loss.check("inv(X'*X + lam*I)*X'*y", of="solution").correct
    assert loss.check("2*X'*X + 2*lam*I", of="hessian").correct
    verdict = loss.check("2*X'*X + 2*lam", of="hessian")
    assert (verdict.correct, verdict.mend) == (False, "2*X'*X + 2*lam*eye(d)")


@pytest.mark.parametrize(
    ("rows", "columns", "claim", "correct"),
    [
        (100, 3, "inv(X'*X)*X'*y", True),
        (100, 3, "X'*inv(X*X')*y", False),
        (100, 20, "X'*inv(X*X')*y", False),
        (20, 100, "X'*inv(X*X')*y", True),
    ],
)
def test_a_tall_matrix_stays_tall_when_its_sizes_are_stood_in_for(rows, columns, claim, correct):
    loss = Objective("norm2(X*w - y)^2", "w", {"X": (rows, columns)})
    assert loss.check(claim, of="solution").correct is correct
