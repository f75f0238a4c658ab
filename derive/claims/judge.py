"""One formula against another: the verdict, with its repair and a counterexample in round numbers."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from derive.check.checker import Check, Checker
from derive.claims.assumptions import lacking_assumption
from derive.claims.dispute import Dispute, Repair
from derive.claims.mistakes import SEARCHES, Searches, diagnose
from derive.core import nodes
from derive.core.nodes import Node, Sym
from derive.errors import ShapeError
from derive.message import Math, Message
from derive.notation.latex import math, symbol
from derive.notation.shapes import Mismatch, describe
from derive.proof import Proof
from derive.verdict import Counterexample, Verdict


@dataclass(frozen=True)
class Misfit:
    """Text whose shapes do not fit. `refits` gives what small edits make of it."""

    text: str
    error: ShapeError
    refits: Callable[[], Iterable[tuple[Node, list[Message]]]]


Side = Node | Misfit


@dataclass(frozen=True)
class Judge:
    """Judges claims to equal `expected`, which is `source` with its derivatives carried out."""

    source: Node
    expected: Node
    variables: tuple[Sym, ...]
    checker: Checker
    searches: Searches = SEARCHES

    def check(self, claim: Node) -> Check:
        return self.checker.equal(self.expected, claim)

    def verdict(self, claim: Node | Misfit) -> Verdict:
        if isinstance(claim, Misfit):
            return self._wrong(self._refit(claim), as_typed(claim.text))
        shown, claim = math(claim), nodes.zero(self.expected.shape) if nodes.is_zero(claim) else claim
        if claim.shape != self.expected.shape:
            return self._wrong(self._reshape(claim), shown)
        check = self.check(claim)
        if check.passed:
            return self.passed(claim, check, shown)
        if check.status == "not checked":
            return Verdict(None, None, Message("claims.no-point"), claim=shown, answer=self._answer)
        expected, sized = self.checker.sized(self.expected), self.checker.sized(claim)
        equation = self.searches is not SEARCHES
        dispute = Dispute(self.source, expected, sized, self.variables, self.checker, equation)
        repair = diagnose(dispute, self.searches)
        if repair.kind == "other" and repair.corrected is None and not repair.conditional:
            undefined = check.counterexample is not None and check.counterexample.claimed is None
            key = "claims.narrow" if undefined else "claims.sometimes" if check.points > 1 else "claims.other"
            repair = replace(repair, message=Message(key))
        if not repair.conditional and (condition := lacking_assumption(dispute)):
            remark = Message("claims.right-if", condition=condition)
            repair = replace(repair, message=Message("claims.sentences", parts=[repair.message, remark]))
        return self._wrong(repair, shown, round_counterexample(self.checker, self.expected, claim, check))

    def passed(self, claim: Node, check: Check, shown: Math) -> Verdict:
        """On a claim that passed its check. Its proof starts from the source, and so rests on no rule."""
        proof = self.checker.proof(self.source, claim) if self.searches is SEARCHES else Proof()
        if proof.differs:
            return Verdict(None, None, Message("proofs.doubt"), claim=shown, answer=self._answer)
        message = Message("proofs.claim" if proof else "claims.right", points=check.points)
        return Verdict(True, None, message, claim=shown, proof=proof)

    @cached_property
    def _answer(self) -> Math:
        return math(self.expected)

    def _wrong(self, repair: Repair, claim: Math, witness: Counterexample | None = None) -> Verdict:
        mend = None if repair.corrected is None else math(repair.corrected)
        return Verdict(False, repair.kind, repair.message, witness, None, claim, self._answer, mend)

    def _fits(self, candidate: Node) -> bool:
        return candidate.shape == self.expected.shape and self.check(candidate).passed

    def _reshape(self, claim: Node) -> Repair:
        if self._fits(claim.T):
            return Repair("transpose", Message("claims.transpose"), claim.T)
        message = Message("claims.shape", got=_shape(claim), wanted=_shape(self.expected))
        arrays = [n for n in nodes.walk(self.source) if isinstance(n, Sym) and not n.scalar]
        lefts = [f for array in arrays for f in (array.T, array) if f.shape[1] == claim.shape[0]]
        corrections = (
            [nodes.spread(claim, self.expected.shape)] if claim.scalar else [nodes.Reduce("sum", claim)]
        )
        corrections += [left * claim for left in lefts]
        return Repair("shape", message, next(filter(self._fits, corrections), None))

    def _refit(self, claim: Misfit) -> Repair:
        error = claim.error
        problem = Message(
            "claims.undefined", part=as_typed(error.text[error.start : error.end]), cause=_cause(error)
        )
        tried = set()
        for node, edits in claim.refits():
            if node not in tried and self._fits(node):
                return Repair(
                    "shape", Message("claims.refit", problem=problem, edits=edits, mend=math(node)), node
                )
            tried.add(node)
        return Repair("shape", Message("claims.sentence", clause=problem))


def _cause(error: ShapeError) -> Message:
    """The notation's own complaint, as a message that can be translated."""
    rule, operands = (error.rule, error.shapes) if isinstance(error, Mismatch) else ("", ())
    shapes = [describe(shape) for shape in operands if shape != nodes.SCALAR]
    if len(shapes) == 2:
        key = "claims.product" if rule == "product" else "claims.entrywise"
        return Message(key, left=shapes[0], right=shapes[1])
    return Message("claims.operand", shape=shapes[0] if shapes else describe(nodes.SCALAR))


def _shape(node: Node) -> Math | Message:
    if node.scalar:
        return Message("claims.scalar")
    return Math(describe(node.shape), r" \times ".join(symbol(str(dim)) for dim in node.shape))


def as_typed(text: str) -> Math:
    """Text that has no expression to typeset. Only the notation's own characters are in it."""
    text = " ".join(text.split())
    spelled = text.replace("_", r"\_").replace("^", "ˆ")
    return Math(text, rf"\text{{{spelled}}}")


def round_counterexample(
    checker: Checker, expected: Node, claim: Node, check: Check
) -> Counterexample | None:
    """In small whole numbers if the failure shows there, and for the same reason."""
    found = check.counterexample
    undefined = found is not None and found.claimed is None
    for thorough in (False, True):
        whole = checker.but(whole=True, thorough=thorough).equal(expected, claim).counterexample
        if whole and (whole.claimed is None) == undefined and whole.claimed != whole.expected:
            return whole
    return found


def remarked(verdict: Verdict, remark: Message) -> Verdict:
    return replace(verdict, message=Message("claims.sentences", parts=[verdict.message, remark]))
