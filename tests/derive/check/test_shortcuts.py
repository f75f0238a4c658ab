"""What the checker knows without a search."""

import pytest

from derive.check.checker import Checker
from derive.check.points import Sampler
from derive.check.relations import Relations
from derive.core.nodes import Apply, Eye, Relation, Sym

W, S, U = Sym("W", ("d", "k")), Sym("S", ("d", "d")), Sym("u", ("k", 1))


@pytest.mark.parametrize(
    ("left", "d", "lacks"),
    [
        (W.T * S * W, 2, True),
        (W.T * S * W, 3, False),
        (2 * (W.T * W), 4, False),
        ((U.T * U) * (W.T * W), 3, False),
        (U * U.T, 4, True),
        (W.T * W + U * U.T, 2, False),
    ],
)
def test_an_identity_needs_the_rank_of_its_size(left, d, lacks):
    relations = Relations([Relation("=", left, Eye("k"))])
    assert relations.lacks_rank({"d": d, "k": 3, 1: 1}.__getitem__) == lacks


def test_a_sign_that_changes_only_far_out_is_found_and_rounding_is_no_sign():
    s = Sym("s", assumption="positive")
    checker = Checker(s, points=3)
    assert checker.nonnegative(10 - s).passed and checker.takes_both_signs(10 - s, [s])
    assert not checker.takes_both_signs(s + 1, [s])
    assert not checker.takes_both_signs(Apply("sin", s) ** 2 + Apply("cos", s) ** 2 - 1, [s])


def test_only_a_new_edge_of_the_domain_is_searched_beyond(monkeypatch):
    searched, across = [], Sampler.across
    monkeypatch.setattr(Sampler, "across", lambda *given: searched.append(given[1]) or across(*given))
    s = Sym("s")
    log = Apply("log", 2 * (s + 30))
    checker = Checker(log, thorough=True)
    assert checker.equal(log, Apply("log", 2 * s + 60)).passed and not searched
    assert checker.equal(log, log + Apply("log", s + 20) - Apply("log", s + 20)).status == "failed"
