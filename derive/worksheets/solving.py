"""The part of a derivation that sets a gradient to zero and solves: each equation must follow from the last."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from derive import nodes
from derive.algebra import canonical as c
from derive.algebra.factoring import expand
from derive.calculus.problem import EQUALS, formula
from derive.check.checker import Checker
from derive.claims.equations import Equation
from derive.claims.judge import Judge, Misfit
from derive.claims.unfold import has_derivative, tidied, written_out
from derive.message import Message
from derive.nodes import ZERO, Node, Sym
from derive.verdict import Verdict
from derive.worksheets.beliefs import ADRIFT, CARRIED, RIGHT, Mark, mark_of


class Solving:
    """`true` is the equation that should be solved, and `stated` the writer's last; None if it had no meaning."""

    def __init__(self, true: Equation, stated: Node | None) -> None:
        self.true = true
        self.stated = None if stated is None else replace(true, residual=stated)
        self.sound = stated is true.residual

    def mark(self, left: Node | Misfit, right: Node | Misfit, solved: dict[Sym, Node]) -> Mark:
        """`solved` holds the values found for other variables, which the writer may have put in."""
        stated, residual = self.stated, _residual(left, right)
        others = {name: value for name, value in solved.items() if name is not self.true.variable}
        verdict = _verdict(self.true, left, right)
        if others and residual is not None and not verdict:
            assert isinstance(left, Node) and isinstance(right, Node)
            joint = replace(self.true, residual=nodes.replace(self.true.residual, others))
            verdict = _verdict(joint, nodes.replace(left, others), nodes.replace(right, others)) or verdict
        if verdict or self.sound:
            mark = mark_of(verdict)
        elif stated is None:
            mark = ADRIFT
        else:
            mark = CARRIED if (verdict := _verdict(stated, left, right)) else mark_of(verdict)
        self.sound = mark is RIGHT or (self.sound and mark.status == "not checked")
        self.stated = None if residual is None else replace(self.true, residual=residual)
        return mark


def _residual(left: Node | Misfit, right: Node | Misfit) -> Node | None:
    if isinstance(left, Misfit) or isinstance(right, Misfit):
        return None
    return left - right if left.shape == right.shape or ZERO in (left, right) else None


def _verdict(old: Equation, left: Node | Misfit, right: Node | Misfit) -> Verdict:
    """Does left = right follow from `old`?"""
    variable, residual = old.variable, _residual(left, right)
    if left is variable and (isinstance(right, Misfit) or variable not in right.symbols):
        return old.verdict(right)
    checker = Checker(*old.domain, old.residual, thorough=True)
    if residual is None:
        return _misshapen(old, left, right, checker)
    new = replace(old, residual=residual)
    before = old.residual if old.residual.shape == residual.shape else old.residual.T
    multiple = _like(before, residual) if before.shape == residual.shape else None
    if multiple is not None and checker.equal(multiple, residual).passed:
        return _FOLLOWS
    if multiple is not None and not residual.scalar and checker.proportional(before, residual).passed:
        return _FOLLOWS
    check = (
        new.solved_by(old.root)
        if old.root is not None
        else old.solved_by(new.root)
        if new.root is not None
        else None
    )
    if check and check.passed:
        return _FOLLOWS
    failed = check is not None and check.status == "failed"
    if multiple is not None:
        verdict = Judge(multiple, multiple, (variable,), checker).verdict(residual)
        if failed or verdict.mistake not in ("other", None):
            mend, answer = (side and formula(side, EQUALS, ZERO) for side in (verdict.mend, verdict.answer))
            return replace(verdict, mend=mend, answer=answer)
    if check and failed:
        return Verdict(
            False,
            "other",
            Message("worksheets.does-not-follow"),
            check.counterexample,
            claim=formula(residual),
        )
    return Verdict(None, None, Message("worksheets.nonlinear"))


_FOLLOWS = Verdict(True, None, Message("worksheets.follows"))


def _misshapen(old: Equation, left: Node | Misfit, right: Node | Misfit, checker: Checker) -> Verdict:
    """The side that has no meaning is judged against the other, at the solution if there is one."""
    sound, faulty = (right, left) if isinstance(left, Misfit) else (left, right)
    sound = sound if isinstance(sound, Node) and sound is not ZERO else old.residual
    if old.root is not None and old.variable in sound.symbols and sound is not old.residual:
        sound, checker = tidied(old.at(sound, old.root), old.residual), old.checker(old.root)
    return replace(Judge(sound, sound, (old.variable,), checker).verdict(faulty), answer=None)


def _like(old: Node, new: Node) -> Node:
    """`old`, scaled so that as many of its terms as can be are terms of `new`."""
    if has_derivative(old, new):
        return old
    before, after = ([c.split(t) for t in c.terms(expand(c.canonical(written_out(n))))] for n in (old, new))
    ratios = Counter(
        c.product(c.join(b.coefficient / a.coefficient, b.scalars, ()), *map(c.reciprocal, a.scalars))
        for a in before
        for b in after
        if a.word == b.word
    )
    best = min(ratios, key=lambda ratio: (-ratios[ratio], ratio.order), default=nodes.ONE)
    return tidied(best * old, old, new)
