"""What is called a global optimum is one, and the result is the best of the roots."""

import numpy as np
import pytest

from derive import Objective
from derive.optima import nature

SADDLE = ("x^2+y^2+z^2+3*x*y", ["x", "y", "z"])


def test_a_saddle_is_no_optimum_though_convex_in_each_variable():
    solution = Objective(*SADDLE, subject_to="z=1").stationary_point()
    assert solution.nature is None and "better feasible point" in solution.notes[-1]


def test_the_argument_needs_no_numerical_guard(monkeypatch):
    monkeypatch.setattr(nature, "_is_extreme", lambda *_: True)
    assert Objective(*SADDLE, subject_to="z=1").stationary_point().nature is None


def test_the_search_stops_a_false_argument(monkeypatch):
    monkeypatch.setattr(nature, "_turns", lambda _, variables, __: variables)
    assert Objective(*SADDLE, subject_to="z=1").stationary_point().nature is None


def test_the_result_is_one_root_throughout():
    loss = Objective("x*y+x/2+y/2", ["x", "y"], subject_to="x^2+y^2=2")
    top, bottom = (loss.stationary_point(maximize=m) for m in (True, False))
    assert top.text == "x = 1; y = 1" and top.result == top.evaluate() == {"x": 1, "y": 1}
    assert all("x = 1" in note for note in top.notes if "global" in note)
    assert bottom.nature is None
    assert all(words in " ".join(bottom.notes) for words in ("incomplete", "better feasible point"))


def test_a_root_with_a_negative_multiplier_is_not_ticked():
    solution = Objective("c'*x", "x", subject_to="x'*x<=1").stationary_point()
    assert not any("alpha = -" in step.text for step in solution.steps)
    assert any("alpha = -norm2(c)/2 is left out" in note for note in solution.notes)


@pytest.mark.parametrize("seed", range(12))
def test_random_polynomials_against_brute_force(seed):
    a, b, c, d, e = np.random.default_rng(seed).integers(-3, 4, 5)
    angle, t = np.linspace(0, 2 * np.pi, 20001), np.linspace(-50, 50, 401)
    circle = np.sqrt(2) * np.cos(angle), np.sqrt(2) * np.sin(angle), 0
    text, constraint, (x, y, z) = [
        (f"({a})*x*y + ({d or 1})*(x + y)", "x^2 + y^2 = 2", circle),
        (f"({a or 1})*(x^2 + y^2) + ({b})*x*y + ({c})*x + ({d})*y*z + z^2", "z = 1", (*np.meshgrid(t, t), 1)),
        (f"({a or 1})*x^2 + ({b or 1})*y^2 + ({c})*x*y + ({e})*x", "x + y = 1", (t, 1 - t, 0)),
    ][seed % 3]
    values = eval(text.replace("^", "**"), {"x": x, "y": y, "z": z})
    loss = Objective(text, [name for name in "xyz" if name in text], subject_to=constraint)
    for maximize in (False, True):
        if (solution := loss.stationary_point(maximize=maximize)) is None:
            continue
        point = solution.evaluate()
        assert point == pytest.approx({name: float(value) for name, value in solution.result.items()})
        value = eval(text.replace("^", "**"), dict(point))
        if solution.nature:
            assert (
                value <= values.min() + 1e-9 if solution.nature == "minimum" else value >= values.max() - 1e-9
            )
        if solution.nature != ("minimum" if maximize else "maximum"):
            beaten = values.max() > value + 1e-2 if maximize else values.min() < value - 1e-2
            assert beaten == any("better feasible point" in note for note in solution.notes)
