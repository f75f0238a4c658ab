"""Every part of a claim is judged, and an optimum is of the kind that is sought."""

import pytest

from derive import InputError, Objective
from derive.claims.parts import claimed_variables

BOWL = Objective("(x-1)^2+(y-2)^2", ["x", "y"])
CIRCLE = Objective("x*y+x/2+y/2", ["x", "y"], subject_to="x^2+y^2=2")
LINE = Objective("x^2+y^2", ["x", "y"], subject_to="x+y=2")
NOISE = Objective("-n*log(sigma) - norm2(y - X*w)^2/(2*sigma^2)", ["w", "sigma"])
BALL = Objective("c'*x", "x", subject_to="x'*x<=1")
SPHERE = Objective("c'*x", "x", subject_to="x'*x=1")
SADDLE = Objective("x^2+y^2+z^2+3*x*y", ["x", "y", "z"], subject_to="z=1")
CUBIC = Objective("x^3-3*x", "x")
LOW = "x=(-1+sqrt(15))/4; y=(-1-sqrt(15))/4"


@pytest.mark.parametrize(
    "form",
    ["x=1; y={}", "y={}, x=1", r"x = 1,\quad y = {}", "$x^*=1$, $y^*={}$", "x=1\ny={}", "k={}; x=1; y=k",
     r"x=1 \text{{ and }} y={}", "x=1; y={}*x", r"\begin{{aligned}}x &= 1\\ y &= {}\end{{aligned}}"],
)  # fmt: skip
def test_each_part_counts(form):
    assert BOWL.check(form.format(2), of="solution").correct is True
    wrong = BOWL.check(form.format(1), of="solution")
    assert wrong.correct is False and "For y" in wrong.message


@pytest.mark.parametrize(
    ("loss", "claim", "maximize", "correct"),
    [
        (CIRCLE, "x=1; y=1", True, True),
        (CIRCLE, "x=1; y=7", True, False),
        (CIRCLE, "x=1; y=-1", True, False),
        (CIRCLE, "x=-1; y=-1", True, False),
        (CIRCLE, "x=-1; y=-1", False, False),
        (CIRCLE, "x=1; y=1", False, False),
        (CIRCLE, LOW, False, None),
        (LINE, "x=1; y=1; lambda=2", None, True),
        (LINE, "x=1; y=1; lambda=5", None, False),
        (LINE, "x=lambda/2; y=lambda/2", None, True),
        (LINE, "x=lambda/2; y=lambda", None, False),
        (LINE, "x=1; y=1", True, False),
        (SADDLE, "x=0; y=0; z=1", None, False),
        (NOISE, "w = inv(X'*X)*X'*y; sigma = norm2(y - X*w)/sqrt(n)", True, True),
        (NOISE, "w = inv(X'*X)*X'*y; sigma = norm2(y - X*w)/n", None, False),
        (BOWL, "x=y; y=x", None, False),
        (BOWL, "x=1; y=2", True, False),
        (BALL, "c/norm2(c)", None, False),
        (BALL, "c/norm2(c)", True, True),
        (BALL, "-c/norm2(c)", None, True),
        (SPHERE, "c/norm2(c)", None, False),
        (CUBIC, "1", True, False),
        (CUBIC, "-1", True, True),
        (CUBIC, "-1", False, False),
        (CUBIC, "-1", None, True),
        (Objective("x^3", "x"), "0", False, False),
    ],
)
def test_solutions(loss, claim, maximize, correct):
    assert loss.check(claim, of="solution", maximize=maximize).correct is correct


@pytest.mark.parametrize("form", ["x = 2*(x-1); y = {}", "dJ/dx = 2*(x-1), dJ/dy = {}"])
def test_gradients_by_several_variables(form):
    assert BOWL.check(form.format("2*(y-2)"), of="gradient").correct is True
    assert BOWL.check(form.format("y-2"), of="gradient").correct is False


@pytest.mark.parametrize("loss", [BOWL, NOISE, LINE])
def test_what_is_printed_is_read_back(loss):
    solution = loss.stationary_point()
    assert loss.check(solution.text).correct is loss.check(solution.latex).correct is True


@pytest.mark.parametrize("claim", ["x=1; q=7", "x=1; x=3", "y=7; 1", "1; y=7", "x=1; y=2=3", "x=1; y=2; 5"])
def test_a_part_that_cannot_be_judged_is_refused(claim):
    with pytest.raises(InputError):
        BOWL.check(claim, "x", "solution")


def test_the_parts_name_the_variables():
    assert claimed_variables("r = x - 1; dJ/dx = 2*r; dJ/dy = c", ["x", "y", "c"]) == ["x", "y"]
