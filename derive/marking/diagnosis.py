"""What is wrong with an equation that does not follow."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from derive.algebra import canonical as c
from derive.algebra.factoring import expand
from derive.calculus.problem import EQUALS, formula
from derive.check.checker import Check, Checker
from derive.claims.judge import Judge, Misfit, Side
from derive.claims.mistakes import IN_EQUATIONS
from derive.claims.unfold import has_derivative, tidied, written_out
from derive.core import nodes
from derive.core.nodes import ZERO, Node, Relation
from derive.marking.chain import shown
from derive.message import Math, Message
from derive.verdict import Verdict


def wrong_equation(
    left: Side,
    right: Side,
    checker: Checker,
    source: Relation | None,
    premises: Sequence[Math],
    holds: Callable[[Checker], Check],
) -> Verdict:
    """`checker` has the points at which the `premises` hold. The line was made from `source`."""
    whole = formula(shown(left), EQUALS, shown(right))
    if (
        isinstance(left, Misfit)
        or isinstance(right, Misfit)
        or (left.shape != right.shape and ZERO not in (left, right))
    ):
        sound, faulty = (right, left) if isinstance(left, Misfit) else (left, right)
        sound = (
            sound
            if isinstance(sound, Node) and sound is not ZERO
            else nodes.zero(source.shape if source else (1, 1))
        )
        return replace(Judge(sound, sound, (), checker, IN_EQUATIONS).verdict(faulty), answer=None)
    opening = Message("marking.does-not-follow", items=premises)
    plain = Verdict(False, "other", opening, holds(checker.but(whole=True)).counterexample, claim=whole)
    plain = plain if plain.counterexample else replace(plain, counterexample=holds(checker).counterexample)

    def repaired(verdict: Verdict, mend: Math | None, *more: Message) -> Verdict:
        message = Message("claims.sentences", parts=[opening, *more, verdict.message])
        return replace(plain, mistake=verdict.mistake, message=message, mend=mend)

    for kept, faulty in ((left, right), (right, left)):
        if faulty is not ZERO:
            kept_whole = nodes.spread(kept, faulty.shape)
            verdict = Judge(kept_whole, kept_whole, (), checker, IN_EQUATIONS).verdict(faulty)
            if verdict.correct is False and (verdict.mend or verdict.mistake == "symmetry"):
                sides = (kept, verdict.mend) if kept is left else (verdict.mend, kept)
                mend = formula(sides[0], EQUALS, sides[1]) if sides[0] and sides[1] else None
                return repaired(
                    verdict, mend, Message("marking.on-the-right" if kept is left else "marking.on-the-left")
                )
    if source is not None and not has_derivative(before := source.left - source.right, after := left - right):
        multiple = _like(before if before.shape == after.shape else before.T, after)
        free = checker.but(given=tuple(each for each in checker.given if each.sign != "="))
        verdict = Judge(multiple, multiple, checker.unknowns, free).verdict(after)
        if multiple.shape == after.shape and verdict.mend:
            return repaired(verdict, formula(verdict.mend, EQUALS, ZERO), Message("marking.on-one-side"))
    return plain


def _like(old: Node, new: Node) -> Node:
    """`old`, scaled so that as many of its terms as can be are terms of `new`."""
    before, after = ([c.split(t) for t in c.terms(expand(c.canonical(written_out(n))))] for n in (old, new))
    ratios = Counter(
        c.product(c.join(b.coefficient / a.coefficient, b.scalars, ()), *map(c.reciprocal, a.scalars))
        for a in before
        for b in after
        if a.word == b.word and a.coefficient and b.coefficient
    )
    best = min(ratios, key=lambda ratio: (-ratios[ratio], ratio.order), default=nodes.ONE)
    return tidied(best * old, old, new)
