"""What the reader found, by line: chains of formulas, sentences that may declare something, and reasons."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from derive.documents.excerpt import Excerpt, Sources
from derive.documents.formats.plain import narrowed
from derive.documents.pieces import SWITCHES, Document, Piece
from derive.documents.statements import EQUALS, Section, Statement
from derive.documents.unreadable import TooLarge, Unreadable
from derive.documents.words import vocabulary as words
from derive.documents.words.descriptions import described
from derive.documents.words.phrases import Phrases
from derive.documents.words.sentences import IN_PASSING, Mood, Sentence, is_conditional, is_hedged
from derive.documents.words.stretches import stretches
from derive.errors import InputError
from derive.message import Message
from derive.notation.functions import is_function
from derive.notation.syntax import NAME, read
from derive.worksheets import limits


@dataclass(frozen=True, eq=False)
class Chain:
    """Formulas joined by equals signs."""

    sides: list[Excerpt]
    mood: Mood = ""
    announced: bool = False  # the words before it speak of solving
    proportional: bool = False  # its first sign is ∝
    conditional: bool = False  # its sentence has an "if" in it
    skipped: bool = False

    @property
    def defining(self) -> bool:
        return self.mood in ("let", "where")


@dataclass
class Script:
    """`faults` are in the layout, such as a sign that nothing follows. `reasons` are by line."""

    sources: Sources
    chains: list[Chain] = field(default_factory=list)
    sentences: list[Sentence] = field(default_factory=list)
    reasons: dict[int, str] = field(default_factory=dict)
    faults: list[Unreadable] = field(default_factory=list)

    def number(self, excerpt: Excerpt) -> int:
        return self.sources.place(excerpt.origins[0]).line

    def numbers(self, excerpt: Excerpt) -> range:
        return range(self.number(excerpt), self.number(excerpt[-1:]) + 1)

    def refuse(
        self, excerpt: Excerpt, problem: str, mend: str = "", start: int = 0, end: int | None = None
    ) -> None:
        """`problem` and `mend` are keys in the catalogue."""
        hint = Message(f"worksheets.{mend}") if mend else ""
        self.faults.append(Unreadable(excerpt, Message(f"worksheets.{problem}"), hint, start, end))

    def without(self, numbers: Collection[int], kept: Collection[Excerpt] = ()) -> Script:
        """Without these lines, but for the `kept` left sides on them."""

        def stays(excerpt: Excerpt) -> bool:
            return self.number(excerpt) not in numbers or any(excerpt is each for each in kept)

        chains = (replace(each, sides=list(filter(stays, each.sides))) for each in self.chains)
        return replace(
            self,
            chains=[chain for chain in chains if chain.sides[1:]],
            sentences=[each for each in self.sentences if stays(each.excerpt)],
            faults=[fault for fault in self.faults if stays(fault.excerpt)],
        )


def script_of(document: Document, sections: Sequence[Section]) -> Script:
    script, lines = Script(document.sources), dict[Piece, str]()
    for broken, group in groupby(document.pieces, key=lambda piece: piece.text == "\n"):
        pieces = [] if broken else [piece for piece in group if narrowed(piece.excerpt).text.strip()]
        line = "".join(narrowed(p.excerpt).text for p in pieces if p.kind != "comment" and not p.aside)
        lines |= dict.fromkeys(pieces, line)
        for piece, after in zip(pieces, [*pieces[1:], None], strict=False):
            _take_words(script, piece, after, line)
    for statement in (statement for section in sections for statement in section.statements):
        _take_formulas(script, statement, lines[statement.sides[0].piece])
    script.sentences.sort(key=lambda sentence: sentence.excerpt.origins[0])
    script.faults.sort(key=lambda fault: fault.origins[0])
    if extra := [side for chain in script.chains for side in chain.sides][limits.FORMULAS :]:
        raise TooLarge(extra[0], Message("worksheets.too-many-formulas", limit=limits.FORMULAS))
    return script


def _take_words(script: Script, piece: Piece, after: Piece | None, line: str) -> None:
    text = narrowed(piece.excerpt).strip()
    if len(line) > limits.WIDTH:
        raise TooLarge(text, Message("worksheets.too-wide", limit=limits.WIDTH))
    if piece.kind == "math":
        if after and after.kind == "prose" and not after.aside:
            rest = narrowed(after.excerpt).strip()
            if rest.text[0].isalpha() and not words.FOLLOWING.opens(rest.text):
                script.refuse(Excerpt.join([text, rest]), "runs-on", "set-apart", len(text))
    elif piece.aside:
        script.reasons[script.number(text)] = text.text.strip(" #/%<-←")
        if piece.aside == "reason" and "=" not in text.text:
            script.sentences.append(Sentence(text.sub(r"[()\[\]]", " ").strip(), text.text, reason=True))
    elif piece.kind == "comment":
        script.sentences += [Sentence(text)] * (piece.directive not in SWITCHES)
    elif text.text == line.strip() and _is_bare_formula(text.text):
        script.refuse(text, "no-equals", "name-it")
    elif after and after.kind == "math":
        script.sentences.append(Sentence(text.sub("(?<=.):$", ""), line, introduces=True))
    else:
        script.sentences.append(Sentence(text, line))


def _take_formulas(script: Script, statement: Statement, line: str) -> None:
    sides, signs = [side.typed for side in statement.sides], statement.signs
    first, last = (statement.sides[k].piece.excerpt for k in (0, -1))
    if not (statement.has_steps or statement.unfinished or "∝" in signs):
        start, end = statement.sides[0].span[0], statement.sides[-1].span[1]
        script.sentences.append(Sentence(first[start:end] if start < end else first, line))
    elif (name := _mirrored(sides)) and (statement.mood in IN_PASSING or not _leads(script, name)):
        script.sentences.append(Sentence(sides[0].standing_for(f"{name} symmetric"), line))
    elif not sides[0].text:
        for piece in dict.fromkeys(side.piece for side in statement.sides):
            script.refuse(piece.excerpt, "nothing-above", end=1)
    else:
        if statement.unfinished or not all(side.text for side in sides):
            script.refuse(last, "nothing-follows", "add-formula", last.text.rfind("="))
        proportional = signs == ["∝"] and bool(re.fullmatch(rf"{NAME}\^?\*?", sides[0].text))
        for sign, side in zip(signs, sides[1:], strict=True):
            if sign == "∝" and side.text and not proportional:
                script.refuse(side, "proportional", "write-factor")
            elif sign not in (*EQUALS, "∝") and side.text:
                script.refuse(side, "compared", "own-line")
        if (sides := [side for side in sides if side.text])[1:]:
            mood, solving = _mood(statement, line), bool(words.SOLVING.within(statement.before))
            script.chains.append(
                Chain(sides, mood, solving, proportional, is_conditional(line), statement.skipped)
            )


def _mood(statement: Statement, line: str) -> Mood:
    """The signs and the sides have their say too."""
    mood, (lead, *rest) = statement.mood, (side.typed.text for side in statement.sides)
    update = any(lead in re.findall(NAME, value) for value in rest[:1])
    if mood == "let" and rest[-1:] == ["0"]:
        return "set"
    if statement.signs[:1] == [":="] and rest[0] != "0" and mood != "where" and not update:
        return "let"
    if (
        mood == "assume"
        and not words.ASSUMING.closes(statement.before)
        and re.search(r"[∇∂]|/\s*d\w+$|\bgrad\b", lead)
    ):
        return ""
    if not mood and _declares(statement.before.rpartition("\n")[2]):
        return "since"
    return "since" if mood == "assume" and is_hedged(line) else mood


def _declares(before: str) -> bool:
    """Do the words describe a name and go on, as in "U is d x k and"?"""
    subject, joint = Phrases("@").opens(before), Phrases("and | , | ;").closes(before)
    return bool(
        subject
        and joint
        and words.VERB.opens(before, subject.end())
        and described(before[subject.end() : joint.start()])
    )


def _mirrored(sides: Sequence[Excerpt]) -> str | None:
    """The name in A = A' or A' = A, which says that it is symmetric."""
    name, *rest = sorted(side.text for side in sides)
    return name if rest == [f"{name}'"] and re.fullmatch(NAME, name) else None


def _leads(script: Script, name: str) -> bool:
    return any(chain.sides[0].text == name for chain in script.chains)


def _is_bare_formula(text: str) -> bool:
    """A title such as Least-squares parses too, but has no product, power or function in it.

    A term with short names may be meant to carry on the line above.
    """
    try:
        parts = list(read(text).walk()) if list(stretches(text)) == [(0, len(text))] else []
    except InputError:
        return False
    if not parts or parts[0].kind == "relation":
        return False
    term = text.startswith(("+", "−")) or (text.startswith("-") and " " not in text[2:])
    return (term and all(len(part.token) < 3 for part in parts if part.kind == "name")) or any(
        part.kind in ("*", ".*", "^", ".^") or (part.kind == "call" and is_function(part.token))
        for part in parts
    )
