"""Whether a step that no reading confirms is wrong. A false alarm costs more than a miss."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from derive.claims.judge import round_counterexample
from derive.core import nodes
from derive.core.indices import Bound
from derive.message import Message
from derive.notation.syntax.tree import Syntax
from derive.notes import prose
from derive.notes.reading.glossary import key_of
from derive.notes.reading.readings import Wording
from derive.notes.reading.symbols import factors, spelled
from derive.notes.statements import Side, Statement
from derive.notes.steps.comparison import Comparison
from derive.notes.steps.corrections import Correction, Corrector
from derive.notes.steps.edits import Edit
from derive.notes.steps.search import Search
from derive.operations import said
from derive.verdict import Counterexample, Verdict

# What the sign claims: a link of a chain or a derivative; an equation of its own, which might be a condition;
# a name again, which might be a new definition; or what follows from an earlier equation.
Claim = Literal["link", "equation", "restatement", "consequence"]
_TRIED = 2  # readings in which a correction is looked for
_SURE = ("sign", "factor", "transpose", "order")  # kinds that no unstated fact is likely to excuse


@dataclass(frozen=True)
class Slip:
    verdict: Verdict
    comparison: Comparison | None = None
    side: Side | None = None
    edit: Edit | None = None


@dataclass
class Diagnosis:
    """The left side is in doubt unless it has been `confirmed`."""

    search: Search
    statement: Statement
    sides: tuple[Side, Side]
    claim: Claim
    confirmed: bool
    suggested: Sequence[Comparison] = ()  # under usual conditions that the passage suggests

    def slip(self) -> Slip | None:
        if any(side.guessed for side in self.sides) or any(
            _mixes_partials(each) for each in self.search.failed[:1]
        ):
            return None
        if self.search.failed and prose.has_inequality(self.statement) and _has_kink(self.search.failed[0]):
            return None  # it may be about one branch
        if any(_by_a_formula(side.tree) for side in self.sides if side.tree):
            return None
        found = next((each for each in self._corrections() if self._convinces(each)), None)
        if found:
            message = (
                found.edit.message if found.side else Message("notes.on-the-left", slip=found.edit.message)
            )
            verdict = Verdict(
                False, found.edit.kind, message, counterexample(found.failed) if found.failed else None
            )
            return Slip(verdict, found.failed or found.passed, self.sides[found.side], found.edit)
        failed = next(iter(self.search.failed), None)
        if failed and self._is_closed(failed):
            return Slip(Verdict(False, "other", Message("notes.differ"), counterexample(failed)), failed)
        return None

    def _corrections(self) -> Iterator[Correction]:
        search, sides = (
            self.search,
            (1,) if self.sides[0] is not self.statement.sides[0] or self.claim == "restatement" else (1, 0),
        )
        corrector = Corrector(search, self.sides, self._allows)
        likely = [each for each in search.failed if self._is_accounted(each.reading.wording)][:_TRIED]
        likely += [
            each for each in self.suggested if each.witness and likely and each.reading is likely[0].reading
        ][:_TRIED]
        for side in sides:
            for failed in likely[: None if side else 1]:
                yield from corrector.of_value(failed, side)
        wording = next((each for each in search.wordings[:_TRIED] if self._is_accounted(each)), None)
        matrices = any(
            1 not in array.shape[-2:]
            for failed in likely[:1]
            for array in failed.reading.arrays.values()
            if array.name[0].isupper()
        )
        if likely and all(
            each.fails_for_numbers for each in likely if not each.assume.keys() - search.assume.keys()
        ):
            return
        if wording and (matrices or any(part.kind == "'" for part in wording.program.walk())):
            for side in sides:
                yield from corrector.of_shape(wording, side, likely[0] if likely else None)

    def _is_accounted(self, wording: Wording) -> bool:
        """Does the right side bring in no name of its own?"""
        left, right, *premises = wording.names
        if self.claim == "equation":
            return left == right
        return right <= left.union(*premises) and (
            self.claim != "consequence" or left <= set().union(*premises)
        )

    def _allows(self, edit: Edit) -> bool:
        right = self.sides[1].tree
        if edit.kind in ("transpose", "order") and right and all(map(_is_derivatives, factors(right))):
            return False  # a chain rule is often written before its shapes are thought of
        scales = edit.kind in ("sign", "factor")
        if self.search.sense.kind == "optimum":
            return edit.kind == "sign"
        if self.claim == "restatement":
            return edit.kind in _SURE and not (edit.whole and scales)
        if prose.is_loose(self.statement):
            return edit.kind in ("sign", "transpose", "order", "index")
        return self.claim == "link" or edit.kind in _SURE

    def _convinces(self, correction: Correction) -> bool:
        reading, edit = correction.passed.reading, correction.edit
        resolver = reading.wording.resolver
        if not correction.side and edit.kind in (
            "other",
            "missing-term",
            "chain-rule",
        ):  # a term may be known to vanish
            return False
        if edit.kind not in _SURE and any(
            isinstance(n, nodes.Grad) and not n.by.symbols & n.arg.symbols for n in nodes.walk(reading.left)
        ):
            return False  # what is differentiated may depend on the variable in a way that was not said
        if self.claim != "link" and _is_trivial(correction.passed):
            return False
        if (
            self.claim == "consequence"
            and replace(
                correction.passed, reading=replace(reading, equations=reading.equations[:1])
            ).check.passed
        ):
            return False
        far = any(self.statement.section.number - meaning.section > 2 for meaning in resolver.used)
        if far and (
            (edit.whole and edit.kind != "sign") or edit.kind not in _SURE or self.claim == "restatement"
        ):
            return False
        return edit.kind in _SURE or not resolver.stand_ins or edit.kind == "index"

    def _is_closed(self, failed: Comparison) -> bool:
        """Is it a derivative of something that is given in full, so that nothing unsaid could change it?"""
        reading, resolver = failed.reading, failed.reading.wording.resolver
        if self.claim != "link" or self.search.sense.kind != "exact" or prose.is_loose(self.statement):
            return False
        derivatives = [node for node in nodes.walk(reading.left) if isinstance(node, nodes.Grad)]
        near = all(self.statement.section.number - meaning.section <= 1 for meaning in resolver.used) and len(
            reading.wording.names[0]
        ) <= 2 * len(reading.wording.names[1])
        whole = not resolver.stand_ins and near and reading.left.indices == reading.right.indices
        left, right = reading.wording.names[:2]
        moving = all(node.by.symbols & node.arg.symbols for node in derivatives)
        explicit = (bool(derivatives) and moving) or (
            left == right
            and self.confirmed
            and _is_polynomial(reading.left - reading.right)
            and not prose.gives_a_reason(self.statement)
        )
        return whole and explicit and right <= left and bool(right) and not self.search.undecided


def _is_derivatives(tree: Syntax) -> bool:
    return tree.kind == "derivative" or (tree.kind == "*" and all(map(_is_derivatives, tree.parts)))


def _by_a_formula(tree: Syntax) -> bool:
    """∂f/∂(Wx) is read entry by entry, which can confirm a step but is not the only reading."""
    variables = (by for part in tree.walk() if part.kind == "derivative" for by in part.parts[1:])
    return any(not key_of(by.parts[0] if by.kind == "'" else by) for by in variables)


def _is_polynomial(node: nodes.Node) -> bool:
    """A term of a sum over samples, or the like, may vanish for a reason that is given only in words."""
    return not any(
        isinstance(part, nodes.Call | nodes.Derivative | nodes.Inverse | nodes.Div | Bound) and part.symbols
        for part in nodes.walk(node)
    )


def _has_kink(comparison: Comparison) -> bool:
    return any(said(node, "kink") is not None for node in nodes.walk(*comparison.reading.equations[0]))


def _mixes_partials(failed: Comparison) -> bool:
    """Beside ∂f/∂a, where a depends on u, is ∂f/∂u taken with a held fixed or not?"""
    own = [node for node in nodes.walk(failed.reading.right) if isinstance(node, nodes.Grad)]
    return any(a.arg is b.arg and a is not b and b.by in nodes.walk(a.by) for a in own for b in own)


def _is_trivial(passed: Comparison) -> bool:
    """Has the edit only made one side a copy of the other, or the step a copy of what it rests on?"""
    reading = passed.reading
    plan = reading.wording.resolver.plan
    left, right, *premises = map(spelled, plan.sides)
    return (
        left == right
        or {left, right} <= {*premises}
        or right in {spelled(m.body) for m in plan.meanings.values()}
    )


def counterexample(failed: Comparison) -> Counterexample | None:
    """There is none to show where a function that the document leaves open had to be made up."""
    if any("#" in symbol.name or "()" in symbol.name for side in failed.sides for symbol in side.symbols):
        return None
    found = round_counterexample(failed.checker, *failed.sides, failed.check)
    return found and replace(
        found, point={name.rstrip("∙"): value for name, value in found.point.items() if name != "ε′"}
    )
