"""A threshold that is off, by however little, is found; and the right one passes."""

import random

import pytest

from derive import Objective, notes
from derive.worksheets import check_text

R, M = "(X*w - y)", "(y.*(X*w))"
# An objective by w, its assumptions, and its gradient, in which @ is the threshold that is shifted.
PIECEWISE = [
    ("sum(max(0, T - w))", {}, "-(w < @)"),
    ("sum_i max(0, T - y_i*w'*x_i)", {}, "-sum_{i: y_i*w'*x_i < @} y_i*x_i"),
    (f"sum(relu(T - {M}).^2)", {"y": "sign"}, f"-2*X'*(y.*(T - {M}).*({M} < @))"),
    ("y'*relu(X*w - T)", {"y": "binary"}, "X'*(y.*(X*w > @))"),
    ("sum(min(relu(w), T))", {}, "(w > 0).*(w < @)"),
    ("sum(min(max(w, T), 3*T))", {}, "(w > @).*(w < 3*T)"),
    (f"sum(where(abs{R} < T, {R}.^2/2, T*abs{R} - T^2/2))", {}, f"X'*where(abs{R} < @, {R}, T*sign{R})"),
    (f"sum(relu(abs{R} - T))", {}, f"X'*(({R} > T) - ({R} < -@))"),
    (f"sum(relu({R}.^2 - T))", {}, f"2*X'*({R}.*({R}.^2 > @))"),
    ("sum(abs(w - T))", {}, "sign(w - @)"),
    ("max(norm2(w - c), T)", {}, "(norm2(w - c) > @)*(w - c)/norm2(w - c)"),
    ("sum(-log(max(w, T)))", {"w": "positive"}, "-(w > @)./w"),
    ("sum(max(w, T/(1 + T)))", {"w": "probability"}, "(w > @/(1 + T))"),
    ("max(w'*A*w, T)", {"A": "positive-definite"}, "2*(w'*A*w > @)*A*w"),
    ("sum(min(exp(w), T))", {}, "exp(w).*(w < log(@))"),
    ("v'*min(relu(B*relu(w)), T)", {}, "(w > 0).*(B'*(v.*(B*relu(w) > 0).*(B*relu(w) < @)))"),
    ("sum_{i,j} relu(w_i - a_j - T)", {}, "sum_j (w_i - a_j > @)"),
]


def filled(text, threshold, shifted):
    return text.replace("T", threshold).replace("@", shifted)


@pytest.mark.parametrize(("objective", "assume", "gradient"), PIECEWISE)
def test_a_shifted_threshold_is_never_right(objective, assume, gradient):
    rng = random.Random(objective)
    for threshold in (rng.choice(["0.001", "1e-7", "0.3"]), rng.choice(["1", "6", "250", "1e6"])):
        loss = Objective(filled(objective, threshold, ""), "w", {"w": ("d",)}, assume)
        assert loss.check(filled(gradient, threshold, threshold)).correct is True
        shift = rng.choice((-1, 1)) * rng.choice((0.2, 0.01, 1e-5, 1e-9))
        verdict = loss.check(filled(gradient, threshold, f"{float(threshold) * (1 + shift):.12g}"))
        assert verdict.correct is False, (threshold, shift)
        assert verdict.counterexample.expected != verdict.counterexample.claimed


def test_a_piece_that_no_random_point_is_on_counts():
    assert Objective("sum(min(max(r, 7), 7.001))", "r").check("0").correct is False
    assert Objective("sum(relu(abs(r - 5) - 1e-6))", "r").check("sign(r - 5)").correct is False
    assert Objective("sum(relu(x))", "x", assume={"x": "probability"}).check("(x > 0.01)").correct is False
    assert Objective("sum(relu(x))", "x").check("(x > 1e-30)").correct is False


@pytest.mark.parametrize("labels", "abcyz")  # the name seeds their order
def test_kinks_that_coincide_for_one_label_only(labels):
    loss = Objective(f"sum(abs(X*w - {labels}))", "w", assume={labels: "binary"})
    assert loss.check(f"X'*sign(1.0001*X*w - {labels})").correct is False


def test_the_counterexample_is_round_and_between_the_kinks():
    hinge = Objective("max(0, 1 - w)", "w", {"w": ()})
    assert hinge.check("-(w < 1.2)").counterexample.point == {"w": 1.1}
    clipped = Objective("sum(-log(max(p, 1e-7)))", "p", assume={"p": "positive"})
    assert min(clipped.check("-1./p").counterexample.point["p"]) < 0.99e-7


HINGE = "X: n x d, w: d, y: n\nJ(w) = sum(max(0, 1 - y.*(X*w))) + lam*w'*w\n"


@pytest.mark.parametrize(
    "text",
    [
        HINGE + "dJ = 2*lam*w'*dw - (y.*(y.*(X*w) < @))'*X*dw",
        HINGE + "grad J = 0\n2*lam*w = X'*(y.*(y.*(X*w) < @))",
        "w: d, y: d\nJ(w) = norm2(w - y)^2/2 + sum(relu(w - 1))\ngrad J = 0\ny - w = (w > @)",
        "w: d\nassume sum(w) = 1\nJ(w) = sum(relu(w - 1))\ngrad J = (w > @)",
        "w: d, y: d\nJ(w) = norm2(w - y)^2/2 + norm1(w)\ngrad J = 0\nw = (y - sign(y)).*(abs(y) > @)",
    ],
)
def test_in_a_derivation_and_under_its_conditions(text):
    assert [check_text(text.replace("@", k)).correct for k in ("1", "0.999")] == [True, False]


def test_in_notes():
    text = r"$$J(w)=\sum_i \max(0,1-y_i w^T x_i)$$ so $$\nabla_w J = -\sum_{i: y_i w^T x_i<@} y_i x_i$$"
    assert [notes.check_text(text.replace("@", k)).correct for k in ("1", "0.999")] == [True, False]
