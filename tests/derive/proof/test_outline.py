import pytest

from derive.notation.parse import parse
from derive.proof import prove
from derive.proof.outline import outlined

SHAPES = {"X": ("n", "d"), "w": ("d",), "y": ("n",), "a": (), "b": ()}


def sides(line):
    return [parse(side, SHAPES)[0] for side in line.split(" = ")]


def test_parts_that_are_never_opened_cost_no_work(monkeypatch):
    monkeypatch.setattr("derive.proof.polynomials.WORK", 300)
    part = "(tanh(X*w - y) + sigmoid(y)).^4"
    assert prove(*sides(f"y'*{part}/n = sum({part}.*y)/n"))
    assert not prove(*sides(f"y'*{part}/n = sum({part})/n"))


def test_a_line_that_opens_a_part_is_still_proved():
    line = sides("(a + b)^2 + a*b = a*(a + b) + b*(a + b) + a*b")
    assert outlined(*line) and prove(*line)


@pytest.mark.parametrize("part", ["log(a)", "1/a", "a^(-2)", "a^0.5", "relu(a)", "sum(1./y)", "sum_i y_i"])
def test_no_domain_or_kink_is_hidden_in_a_symbol(part):
    assert outlined(*sides(f"2*(b + {part}) = (b + {part})*2")) is None
