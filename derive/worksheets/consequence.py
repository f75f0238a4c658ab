"""Does one equation follow from another? It does if it is a multiple of it, or has the same solution."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from derive.algebra import canonical as c
from derive.algebra.factoring import expand
from derive.calculus.problem import EQUALS, formula
from derive.check.checker import Checker
from derive.claims.equations import Equation
from derive.claims.judge import Judge, Misfit, Side
from derive.claims.unfold import has_derivative, tidied, written_out
from derive.core import nodes
from derive.core.nodes import ZERO, Node
from derive.message import Message
from derive.verdict import Verdict


def residual_of(left: Side, right: Side) -> Node | None:
    if isinstance(left, Misfit) or isinstance(right, Misfit):
        return None
    return left - right if left.shape == right.shape or ZERO in (left, right) else None


def follows(old: Equation, left: Side, right: Side) -> Verdict:
    """Does left = right follow from `old`?"""
    variable, residual = old.variable, residual_of(left, right)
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
    if multiple is not None and not residual.scalar and _multiplied(before, residual, checker):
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


def _multiplied(old: Node, new: Node, checker: Checker) -> bool:
    """Is `new` the old equation times a scalar, and perhaps times a matrix that either of them inverts?"""
    inverses = [node for node in nodes.walk(old, new) if isinstance(node, nodes.Inverse)]
    matrices = [matrix for node in inverses[:4] for matrix in (node, node.arg)]
    lefts = [nodes.ONE, *(matrix for matrix in matrices if matrix.shape[1] == old.shape[0])]
    rights = [nodes.ONE, *(matrix for matrix in matrices if matrix.shape[0] == old.shape[1])]
    return any(checker.proportional(left * old * right, new).passed for left in lefts for right in rights)


def _misshapen(old: Equation, left: Side, right: Side, checker: Checker) -> Verdict:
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
