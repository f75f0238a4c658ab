"""What a class was asked to derive, and whether a submission ends with it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from derive.calculus.differentiable import Differentiable
from derive.documents.formulas.lettering import Lettering
from derive.documents.formulas.scripts import Symbols
from derive.documents.formulas.symbols import spelled, stem
from derive.documents.statements import Section, Side, Statement
from derive.errors import InputError
from derive.message import Code, Message
from derive.notation.declarations import Shapes
from derive.notation.resolve.names import split
from derive.notation.syntax import Syntax, read
from derive.notation.syntax.commands import GREEK
from derive.notation.syntax.tree import whole
from derive.notes.answers import is_special_case, name_answers
from derive.notes.reading.context import Context
from derive.notes.reading.glossary import Meaning, can_be_defined, key_of, keys_in
from derive.notes.steps.counterexamples import counterexample
from derive.notes.steps.passages import Passages
from derive.notes.steps.roles import is_derivative
from derive.notes.steps.search import Search
from derive.notes.steps.senses import Sense, is_optimum
from derive.verdict import Verdict

KINDS = ("gradient", "hessian", "solution")
_LEADS = {"gradient": r"\nabla_{{{}}} J", "hessian": r"\nabla_{{{}}}^2 J", "solution": "{}"}
_LETTERS = {"lam": "lambda", "eps": "epsilon"}


@dataclass(frozen=True)
class Question:
    """The gradient, the Hessian or the solution of an objective, as `formula` spells it."""

    formula: str
    wrt: str
    of: str = "gradient"
    shapes: Shapes | None = None
    assume: dict[str, str] | None = None

    def __post_init__(self) -> None:
        if self.of not in KINDS:
            raise InputError(Message("notes.question-kind", kind=repr(self.of), kinds=", ".join(KINDS)))
        self.objective  # noqa: B018

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Question, (self.formula, self.wrt, self.of, self.shapes, self.assume)

    @cached_property
    def objective(self) -> Differentiable:
        return Differentiable(self.formula, self.wrt, self.shapes, self.assume)

    @cached_property
    def statements(self) -> list[tuple[Syntax | None, Syntax]]:
        """Its definitions and then the objective, each with its name if it has one."""
        written = _as_in_notes(read(self.formula))
        own = [
            Symbols(self.formula, Lettering.of([written]))(each)
            for each in (written.parts if written.kind == "statements" else [written])
        ]
        return [(each.parts[0], each.parts[-1]) if each.kind == "relation" else (None, each) for each in own]

    @property
    def variable(self) -> Syntax:
        return Syntax("name", 0, 0, token=_LETTERS.get(self.wrt, self.wrt), style="latex")

    def prepare(self, passages: Passages, sections: Sequence[Section]) -> None:
        """A submission may use the question's shapes and assumptions, and a name for its objective."""
        for name, shape in self.objective.shapes.items():
            passages.stated[_LETTERS.get(name, name), 0] = (
                (len(shape), 2) if len(shape) == 1 else (len(shape),)
            )
        passages.comments.assume |= {
            _LETTERS.get(name, name): kind for name, kind in (self.assume or {}).items()
        }
        passages.variable = self.variable
        by = ("\\" if self.variable.token in GREEK else "") + self.variable.token
        name_answers(sections, self.of, _LEADS[self.of].format(by))
        leads = [lead for section in sections for each in section.statements if (lead := each.sides[0].tree)]
        operands = [_operand(lead) for lead in leads if is_derivative(lead)]
        *given, (_, objective) = self.statements
        own = {key_of(lead) for lead in leads}
        unnamed = [
            (name, objective)
            for name in operands
            if can_be_defined(name) and key_of(name) not in own | keys_in(objective)
        ]
        for target, body in (*given, *unnamed):
            if target is not None:
                passages.record.glossary.add(Meaning(target, body, 0, 0, 0))

    def verdict(self, passages: Passages, sections: Sequence[Section]) -> Verdict:
        """On the last formula that is offered as the answer."""
        what = Message(f"notes.the-{self.of}")
        statements = [each for section in sections for each in section.statements]
        offered = [
            found
            for earlier, each in pairwise([None, *statements])
            if each and (found := self._offered(each)) and not is_special_case(each, earlier)
        ]
        if not offered or passages.context is None:
            last = [each for each in statements if each.signs or each.display][-1:]
            if last and (not last[0].signs or last[0].sides[0].tree is None):  # it may be meant as the answer
                return Verdict(
                    None, None, Message("notes.answer-unread", line=passages.line(last[0].sides[-1]))
                )
            return Verdict(False, "unfinished", Message("notes.no-answer", what=what))
        lead, side = offered[-1]
        line = passages.line(side)
        if side.tree is None:
            return Verdict(None, None, Message("notes.answer-unread", line=line))
        if any(self._is_unworked(part) for part in side.tree.walk()):
            return Verdict(False, "unfinished", Message("notes.unfinished", what=what, line=line))
        searches = [search.run() for search in self._searches(lead, side.tree, passages)]
        if any(search.found for search in searches):
            return Verdict(True, None, Message("notes.answered", what=what, line=line))
        search = searches[0]
        if not search.wordings or (search.undecided and not search.failed):
            return Verdict(None, None, Message("notes.answer-unread", line=line))
        known = set().union(*search.wordings[0].names[:1])
        strange = (
            sorted(set().union(*search.wordings[0].names[1:]) - known)
            if self.of != "solution" or search.wordings[0].names[2:]
            else []
        )
        if strange and not search.failed:
            return Verdict(
                False,
                "other",
                Message("notes.other-names", what=what, line=line, names=list(map(Code, strange))),
            )
        example = counterexample(search.failed[0]) if search.failed and self.of != "solution" else None
        return Verdict(False, "other", Message("notes.other-answer", what=what, line=line), example)

    def _is_unworked(self, part: Syntax) -> bool:
        """A derivative or an optimum. In X'(Xw - y), with X one of the objective's, the prime transposes."""
        if part.kind == "apply" and is_derivative(part):
            return key_of(part.parts[0].parts[0]) not in keys_in(self.statements[-1][1])
        return (is_derivative(part) and part.kind != "'") or is_optimum(part)

    def _offered(self, statement: Statement) -> tuple[Syntax, Side] | None:
        lead = statement.sides[0].tree
        if lead is None or not statement.signs or set(statement.signs) - {"=", ":="}:
            return None
        sides = [side for side in statement.sides[1:] if not side.tree or whole(side.tree) != 0]
        order = (
            _order(lead)
            if is_derivative(lead)
            else 2 * (stem(key_of(lead)) == "H") or int(key_of(lead) == "g")
        )
        if self.of == "solution":
            named = (
                can_be_defined(lead)
                and stem(key_of(lead)).partition("_")[0] == self.variable.token
                and not order
            )
            wanted = (
                named
                and bool(sides)
                and not (sides[-1].tree and self.variable.token in keys_in(sides[-1].tree))
            )
        else:
            by = [key_of(each) for each in lead.parts[1:]] if lead.kind == "derivative" else []
            own = not by or any(stem(key).partition("_")[0] == self.variable.token for key in by)
            wanted = (
                own
                and order == KINDS.index(self.of) + 1
                and can_be_defined(_operand(lead) if is_derivative(lead) else lead)
            )
            wanted = wanted or (
                own
                and order == KINDS.index(self.of) + 1
                and spelled(_operand(lead)) == spelled(self.statements[-1][1])
            )
        return (lead, sides[-1]) if wanted and sides else None

    def _searches(self, lead: Syntax, answer: Syntax, passages: Passages) -> Iterator[Search]:
        assert passages.context
        glossary, objective = passages.record.glossary, self.statements[-1][1]
        for name in keys_in(objective) - {key_of(target) for target, _ in self.statements[:-1] if target}:
            glossary.meanings.pop(name, None)
        context: Context = replace(passages.context, ranks={**passages.context.ranks, **passages.stated})
        entries = lead.kind == "derivative" and lead.parts[1:] and self.of != "solution"
        by = (
            lead.parts[1:] * (1 + (lead.token == "∇²"))
            if entries
            else (self.variable,) * (1 + (self.of == "hessian"))
        )
        derivative = replace(objective.to("derivative", replace(objective, grouped=True), *by), grouped=True)
        assume = {_LETTERS.get(name, name): kind for name, kind in (self.assume or {}).items()}
        if self.of == "solution":
            yield Search(
                [(derivative, answer.to("number", token="0")), (self.variable, answer)],
                Sense(),
                context,
                assume,
            )
        else:
            yield Search([(derivative, answer)], Sense(), context, assume)


def _operand(derivative: Syntax) -> Syntax:
    if derivative.kind == "apply":
        return replace(derivative, parts=(derivative.parts[0].parts[0], *derivative.parts[1:]))
    return derivative.parts[0] if derivative.parts else derivative


def _order(derivative: Syntax) -> int:
    if derivative.kind == "differential":
        return 0
    return (
        2
        if derivative.token == "∇²"
        else max(1, len(derivative.parts) - 1)
        if derivative.kind == "derivative"
        else 1
    )


def _as_in_notes(tree: Syntax) -> Syntax:
    """Plain text has subscripts inside its names, no products before brackets, and ' for a transpose."""
    if tree.kind == "name":
        base, items = split(tree)
        base = replace(base, token=_LETTERS.get(base.token, base.token), style=base.style or "latex")
        return tree.to("subscript", base, *items) if items else base
    parts = tuple(map(_as_in_notes, tree.parts))
    if tree.kind == "call" and len(tree.token) == 1 and tree.token.isalpha():
        return tree.to(
            "apply", tree.to("name", token=tree.token, style="latex"), *parts, token="," * (len(parts) - 1)
        )
    return replace(tree, parts=parts, style="T" if tree.kind == "'" else tree.style)
