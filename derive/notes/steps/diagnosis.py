"""Whether a step that no reading confirms is wrong. A false alarm costs more than a miss."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from derive.core import nodes
from derive.documents.formulas.symbols import factors, spelled
from derive.documents.statements import Side, Statement
from derive.message import Code, Message
from derive.notation.syntax.tree import Syntax
from derive.notes import prose
from derive.notes.reading.readings import Wording
from derive.notes.steps import certainty, cues
from derive.notes.steps.comparison import Comparison
from derive.notes.steps.corrections import Correction, Corrector
from derive.notes.steps.counterexamples import counterexample
from derive.notes.steps.edits import Edit, quoted
from derive.notes.steps.evidence import has_array
from derive.notes.steps.search import Search
from derive.verdict import Verdict

# What the sign claims: a link of a chain or a derivative; an equation of its own, which might be a condition;
# a name again, which might be a new definition; or what follows from an earlier equation.
Claim = Literal["link", "equation", "restatement", "consequence"]
_TRIED = 2  # readings in which a correction is looked for
_SCALED = 4  # and in which a sign or a constant factor is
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
        search = self.search
        if any(side.guessed or (side.tree and certainty.by_a_formula(side.tree)) for side in self.sides):
            return None
        failed = next(iter(search.failed), None)
        if found := next(filter(self._convinces, self._corrections()), None):
            return self._corrected(found)
        if self.claim in ("link", "equation") and (slip := miscalculation(search, self.statement)):
            return slip
        if self.claim != "link" or search.sense.kind != "exact" or search.undecided or not failed:
            return None
        if certainty.is_doubtful(failed, self.statement) or search.cut:
            return None
        if certainty.mixes_partials(failed) or not certainty.is_closed(
            failed, self.statement, self.confirmed
        ):
            return None
        return Slip(Verdict(False, "other", Message("notes.differ"), counterexample(failed)), failed)

    def _corrected(self, found: Correction) -> Slip:
        """An edit that only makes one side a copy of the other is not offered as a correction."""
        edit, comparison = found.edit, found.failed or found.passed
        example = counterexample(found.failed) if found.failed else None
        if self.claim == "equation" and _is_trivial(found.passed):
            left, right = (quoted(side.text) for side in self.sides)
            key = "notes.no-commuting" if edit.kind == "order" else "notes.no-law"
            return Slip(Verdict(False, edit.kind, Message(key, wrong=right, right=left), example), comparison)
        message = edit.message if found.side else Message("notes.on-the-left", slip=edit.message)
        return Slip(Verdict(False, edit.kind, message, example), comparison, self.sides[found.side], edit)

    def _corrections(self) -> Iterator[Correction]:
        search, sides = (
            self.search,
            (1,) if self.sides[0] is not self.statement.sides[0] or self.claim == "restatement" else (1, 0),
        )
        corrector = Corrector(search, self.sides, self._allows)
        accounted = [each for each in search.failed if self._is_accounted(each.reading.wording)]
        likely = accounted[:_TRIED]
        likely += [
            each for each in self.suggested if each.witness and likely and each.reading is likely[0].reading
        ][:_TRIED]
        for side in sides:
            for failed in likely[: None if side else 1]:
                yield from corrector.of_value(failed, side)
        for failed in accounted[_TRIED:_SCALED]:
            yield from corrector.of_value(failed, 1, scaling=True)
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
        return right <= left.union(*premises) and (
            self.claim != "consequence" or left <= set().union(*premises)
        )

    def _allows(self, edit: Edit) -> bool:
        right = self.sides[1].tree
        if edit.kind in ("transpose", "order") and right and all(map(_is_derivatives, factors(right))):
            return False  # a chain rule is often written before its shapes are thought of
        if edit.kind in ("transpose", "order") and any(map(_has_dots, self.sides)):
            return False  # an array that is written with dots is read as a row or as a column
        scales = edit.kind in ("sign", "factor")
        if any(map(certainty.mixes_partials, self.search.failed[:1])) and not (
            edit.kind == "sign" and edit.whole
        ):
            return False
        if _is_law(edit):
            return self.claim in ("link", "equation") and cues.is_asserted(self.statement)
        if edit.copies and self.claim != "link":
            return False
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
        if certainty.is_doubtful(correction.passed, self.statement):
            return False
        arrays = any(has_array(reading, side) for side in reading.wording.equations[0])
        if edit.kind in ("transpose", "order") and not arrays:
            return False  # the edit has only let everything be a number
        if not reading.left.symbols and not resolver.used and not miscalculation(self.search, self.statement):
            return False
        if _is_law(edit):
            return (
                not resolver.stand_ins
                and "ℙ" not in reading.arrays
                and not (arrays and cues.names_a_property(self.statement))
            )
        if not correction.side and edit.kind in ("other", "missing-term", "chain-rule"):
            return False  # a term may be known to vanish
        if edit.kind not in _SURE and any(
            isinstance(n, nodes.Grad) and not n.by.symbols & n.arg.symbols for n in nodes.walk(reading.left)
        ):
            return False  # what is differentiated may depend on the variable in a way that was not said
        if _is_trivial(correction.passed) and (self.claim != "link" or edit.copies):
            return (
                self.claim == "equation"
                and edit.kind == "order"
                and self._are_any_matrices(correction.passed)
            )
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

    def _are_any_matrices(self, passed: Comparison) -> bool:
        """Are they said to be matrices, with nothing more said of them?"""
        resolver = passed.reading.wording.resolver
        stated = all((name, 0) in resolver.context.matrices for name in passed.reading.arrays)
        return stated and cues.is_asserted(self.statement) and not cues.names_a_property(self.statement)


def miscalculation(search: Search, statement: Statement) -> Slip | None:
    comparison = next(iter((*search.failed, *search.undecided)), None)
    if comparison is None or not certainty.is_miscalculated(comparison, statement):
        return None
    left, right = (", ".join(f"{entry:.4g}" for entry in side.flat) for side in comparison.values)
    message = Message("notes.miscalculated", left=Code(left), right=Code(right))
    return Slip(Verdict(False, "other", message), comparison)


def _has_dots(side: Side) -> bool:
    return side.written is not None and any(part.token == "..." for part in side.written.walk())


def _is_law(edit: Edit) -> bool:
    return edit.copies and edit.kind == "other"


def _is_derivatives(tree: Syntax) -> bool:
    return tree.kind == "derivative" or (tree.kind == "*" and all(map(_is_derivatives, tree.parts)))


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
