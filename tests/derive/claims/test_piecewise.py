"""What is said of a wrong piecewise claim is true."""

import pytest

from derive import Objective

HINGE = "sum_i max(0, 1 - y_i*w'*x_i)"
HUBER = "sum(where(abs(w) < delta, w.^2/2, delta*abs(w) - delta^2/2))"


@pytest.mark.parametrize(
    ("objective", "claim", "said"),
    [
        ("sum(max(0, 1 - w))", "-(w < 1.2)", "1.2 stands where 1 belongs"),
        ("sum(max(0, 1 - w))", "-(w < 0)", "0 stands where 1 belongs"),
        ("sum(relu(w))", "(w > 0.01)", "0.01 stands where 0 belongs"),
        (HINGE, "-sum_{i: y_i*w'*x_i < 2} y_i*x_i", "2 stands where 1 belongs"),
        (HINGE, "-sum_{i: y_i*w'*x_i > 1} y_i*x_i", "wrong way round"),
        (HUBER, "where(abs(w) < 1, w, delta*sign(w))", "1 stands where delta belongs"),
        (HUBER, "min(max(w, -1), 1)", "1 stands where delta belongs"),
    ],
)
def test_a_wrong_condition_is_corrected(objective, claim, said):
    loss = Objective(objective, "w", {"w": ("d",)}, {"delta": "positive"} if objective == HUBER else {})
    verdict = loss.check(claim)
    assert verdict.correct is False
    assert said in verdict.message
    assert "would be right" not in verdict.message
    assert f"Corrected: {verdict.mend}" in str(verdict)
    assert loss.check(verdict.mend).correct is True


@pytest.mark.parametrize(
    ("objective", "assume", "claim", "condition"),
    [
        (HINGE, {}, "-sum_i y_i*x_i", "y_i*w'*x_i < 1"),
        ("sum(-log(max(w, 1e-7)))", {"w": "positive"}, "-1./w", "w > 1e-7"),
        (HUBER, {"delta": "positive"}, "w", "abs(w) < delta"),
    ],
)
def test_a_missing_condition_is_named(objective, assume, claim, condition):
    verdict = Objective(objective, "w", assume=assume).check(claim)
    assert f"A condition is missing: this is right where {condition}," in verdict.message


def test_a_factor_that_changes_at_a_kink_is_not_constant():
    verdict = Objective("max(a'*w, a'*w/10)", "w").check("pi*a")
    assert verdict.correct is False
    assert "constant" not in verdict.message


def test_a_term_missing_inside_a_sum_is_named_alone():
    loss = Objective(r"\sum_{i,j}W_{ij}(f_i-f_j)^2", "f")
    verdict = loss.check(r"2\sum_jW_{ij}(f_i-f_j)")
    assert verdict.mistake == "missing-term"
    assert "W_ji" in verdict.message
    assert "W_ij" not in verdict.message
    assert loss.check(verdict.mend).correct is True


def test_a_solution_is_not_corrected_to_one_that_holds_the_variable():
    loss = Objective("norm2(w - y)^2/2 + lam*norm1(w)", "w", assume={"lam": "positive"})
    verdict = loss.check("w = y.*(abs(y) > lam)")
    assert verdict.correct is False
    assert verdict.mend is None


def test_a_dual_is_judged_where_its_multipliers_are_feasible():
    svm = Objective("w'*w/2", ["w", "b"], subject_to=["y_i*(w'*x_i + b) >= 1"])
    verdict = svm.check("sum_i alpha_i - sum_{i,j} alpha_i*alpha_j*y_i*y_j*x_i'*x_j", of="dual")
    assert verdict.mistake == "factor"
    assert "would be right" not in verdict.message
    assert min(verdict.counterexample.point["alpha"]) >= 0
