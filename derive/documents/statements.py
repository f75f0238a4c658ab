"""A document's chains in order, each with the words around it and the section that it stands in."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from derive.documents import limits
from derive.documents.excerpt import Excerpt
from derive.documents.formats.macros import RUNAWAY
from derive.documents.formats.plain import narrowed
from derive.documents.formulas.chains import Chain, chains
from derive.documents.formulas.lettering import Lettering
from derive.documents.formulas.scripts import Symbols
from derive.documents.formulas.spelling import parsed, respelled, with_markup
from derive.documents.omissions import unread
from derive.documents.pieces import Document, Piece, Spelling
from derive.documents.words.sentences import IN_PASSING, Mood, mood_of
from derive.errors import InputError, NotationError
from derive.message import Code, Message
from derive.notation.syntax.tree import Syntax

EQUALS = ("=", ":=")
_SENTENCE = 160  # characters of prose, on each side of a formula, that may say what it is
_QUOTED = 30  # characters of a part that cannot be read
_CASE = re.compile(r"(?<![\w\\])([a-z])\s*(=|\\neq?|≠)\s*([a-z])(?![\w^({\\])")


@dataclass(eq=False)
class Section:
    number: int
    lettering: Lettering = field(default_factory=Lettering)
    pieces: list[Piece] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)

    @cached_property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces if piece.kind in ("prose", "math"))


@dataclass(eq=False)
class Side:
    """`guessed`: it has a bracket with no partner, or a macro that is not defined."""

    typed: Excerpt  # in LaTeX, or else with a `spelling` in LaTeX
    section: Section
    piece: Piece
    span: tuple[int, int] = (0, 0)  # in the text of the piece
    unread: Message | None = None  # why it stands for a whole formula
    spelling: Spelling | None = None

    @cached_property
    def excerpt(self) -> Excerpt:
        """In LaTeX."""
        return respelled(self.spelling(self.typed)).strip() if self.spelling else self.typed

    @property
    def text(self) -> str:
        return self.excerpt.text

    @cached_property
    def _read(self) -> tuple[Syntax | None, bool, Message | None]:
        if self.unread:
            return None, False, self.unread
        if RUNAWAY.strip() in self.text:
            return None, False, Message("notes.runaway", limit=limits.EXPANSION, depth=limits.NESTING)
        if not self.text:
            return None, False, Message("notes.no-side")
        try:
            return *parsed(self.text), None
        except InputError as error:
            start, problem = (
                (error.start, error.problem) if isinstance(error, NotationError) else (0, error.args[0])
            )
            part = " ".join(self.text[start : start + _QUOTED].split())
            return None, False, Message("notes.unreadable", part=Code(part), problem=problem)

    @property
    def written(self) -> Syntax | None:
        return self._read[0]

    @property
    def guessed(self) -> bool:
        return self._read[1]

    @property
    def problem(self) -> Message | None:
        return self._read[2]

    @cached_property
    def tree(self) -> Syntax | None:
        return self.written and with_markup(
            Symbols(self.text, self.section.lettering)(self.written), self.text
        )

    def edited(self, text: str) -> Side:
        return Side(self.excerpt.standing_for(text), self.section, self.piece)


@dataclass(eq=False)
class Statement:
    """`before` and `after` are the words on either side. `case` is such as i ≠ j, if it is said to hold."""

    sides: list[Side]
    signs: list[str]
    section: Section
    before: str = ""
    after: str = ""
    implied: bool = False
    aside: bool = False
    display: bool = False
    skipped: bool = False
    case: tuple[str, str, str] | None = None
    order: int = 0
    mood: Mood = ""
    unfinished: bool = False  # nothing followed its last sign, which is left out

    @property
    def has_steps(self) -> bool:
        return any(sign in EQUALS for sign in self.signs)


def sections(document: Document) -> list[Section]:
    found = [Section(0)]
    for piece in document.pieces:
        if piece.kind == "heading":
            found.append(Section(len(found)))
        found[-1].pieces.append(piece)
    skipped, order = set(_skipped(document)), 0
    for section in found:
        _gather(section, skipped)
        for statement in section.statements:
            statement.order = order = order + statement.has_steps
        if order > limits.STEPS:
            raise InputError(Message("notes.too-many-steps", path=document.name, limit=limits.STEPS))
    return found


def note_lettering(found: Sequence[Section]) -> None:
    """Find how each section uses its letters, which the `tree` of each side depends on."""
    for section in found:
        worth = (
            side
            for each in section.statements
            if each.signs or (each.display and len(each.sides[0].text) > 12)
            for side in each.sides
        )
        section.lettering = Lettering.of([side.written for side in worth if side.written])
        section.lettering.expectations = _speaks_of_expectations(section)
        for name, value in (each.sides[:2] for each in section.statements if each.has_steps):
            if name.written and value.written:
                section.lettering.note_equation(name.written, value.written)
    for run in (found, found[::-1]):
        for earlier, later in pairwise(run):
            later.lettering.adopt(earlier.lettering)


def _speaks_of_expectations(section: Section) -> bool:
    """An E that is differentiated or minimised is an error or an energy."""
    error = re.search(
        r"(?:\\partial|\\nabla|\\min)(?:_\S+)?\W*E\b|(?i:energy|error function)|能量", section.text
    )
    return not error and bool(
        re.search(
            r"(?i)expect(?:ation|ed value)|unbiased|variance|\b(?:var|cov)\b|期望|方差|无偏", section.text
        )
    )


def _skipped(document: Document) -> Iterator[Piece]:
    """A skip is for the formula on its own line, or else for the next one that has a step."""
    last, waiting, off = None, False, False
    for piece in document.pieces:
        word = piece.directive
        off = word == "off" or (off and word != "on")
        if word == "skip":
            lines = [document.sources.place(each.excerpt.origins[-1]) for each in (last or piece, piece)]
            waiting = not last or (lines[0].line, lines[0].cell) != (lines[1].line, lines[1].cell)
            yield from [last] if last and not waiting else []
        elif piece.kind == "math" and "=" in piece.text:
            yield from [piece] * (waiting or off)
            last, waiting = piece, False


def _gather(section: Section, skipped: set[Piece]) -> None:
    statements, words, latest = section.statements, "", list[Statement]()
    for piece in section.pieces:
        if piece.kind == "prose":
            words += piece.text
            for statement in latest:
                statement.after = (statement.after + piece.text)[:_SENTENCE]
        if piece.kind != "math":
            continue
        local = Excerpt(piece.text, range(len(piece.text)))
        own = (
            chains(local if piece.plain else respelled(local), piece.plain)
            if len(local) <= limits.FORMULA
            else []
        )
        gap, latest = re.sub(r"<br\s*/?>|&nbsp;|\\\\|[\s>*]", "", words), []
        if reason := unread(piece, any(chain.signs for chain in own)):
            whole = Side(piece.excerpt.strip()[:_QUOTED], section, piece, unread=reason)
            statements.append(Statement([whole, whole], ["="], section, aside=True, skipped=piece in skipped))
            words = ""
            continue
        for chain in own:
            sides = [_placed(side, section, piece) for side in chain.sides]
            if chain is own[0] and (open_one := _carried_on(statements, chain, gap, piece.plain)):
                _join(open_one, sides, chain.signs, gap)
                open_one.skipped |= piece in skipped
                latest.append(open_one)
                continue
            before = words[-_SENTENCE:] * (chain is own[0] or not piece.display) + chain.words
            latest.append(
                Statement(
                    sides,
                    chain.signs,
                    section,
                    before,
                    "",
                    chain.implied,
                    chain.aside,
                    piece.display,
                    piece in skipped,
                )
            )
            latest[-1].mood = _mood(words * (chain is own[0]), chain, statements)
            statements.append(latest[-1])
        _note_cases(latest, own)
        ends = any(each.has_steps for each in latest) and not _CASE.fullmatch(piece.text.strip())
        words = "" if ends or piece.display else f"{words} {piece.text} "[-_SENTENCE:]
    for statement in statements:
        if statement.signs and not statement.sides[-1].typed.text:
            del statement.sides[-1], statement.signs[-1]
            statement.unfinished = True


def _mood(words: str, chain: Chain, earlier: list[Statement]) -> Mood:
    """A sentence ends with its line, at the latest."""
    _, broken, sentence = words[-_SENTENCE:].rpartition("\n")
    carried = earlier[-1].mood if earlier and not broken else ""
    return "implies" if chain.implied else mood_of(narrowed(Excerpt(sentence + chain.words)).text, carried)


def _placed(local: Excerpt, section: Section, piece: Piece) -> Side:
    span = (local.origins[0], local.origins[-1] + 1) if local.text else (0, 0)
    typed = Excerpt(local.text, [piece.excerpt.origins[k] for k in local.origins])
    return Side(typed, section, piece, span, spelling=piece.spelling)


def _carried_on(statements: list[Statement], chain: Chain, gap: str, plain: bool) -> Statement | None:
    """The earlier chain that this one continues, if it starts with a sign or that one ended with one."""
    if not statements:
        return None
    last = statements[-1]
    if last.sides[0].unread:
        return None
    if chain.sides[0].text:
        unfinished = last.signs and not last.sides[-1].text and len(gap) < 2
        return (
            last
            if unfinished
            or (
                gap.endswith("=")
                and gap[:-1]
                == re.sub(r"\s", "", last.sides[-1].text * (not last.has_steps and not last.display))
            )
            else None
        )
    if plain:  # it passes over what was said in passing
        return next((each for each in reversed(statements) if each.mood not in IN_PASSING), None)
    if (
        gap == re.sub(r"[\s>*]", "", last.sides[-1].piece.text * (not last.has_steps and not last.display))
        and not last.aside
    ):
        return last
    return next(
        (each for each in reversed(statements) if not each.aside and (each.display or each.signs[1:])), last
    )


def _join(statement: Statement, sides: list[Side], signs: list[str], gap: str) -> None:
    unfinished = bool(statement.signs) and not statement.sides[-1].text
    if unfinished:
        del statement.sides[-1], statement.signs[-1]
    statement.sides += sides if sides[0].text else sides[1:]
    statement.signs += ["="] * bool(sides[0].text) + signs


def _note_cases(statements: list[Statement], own: list[Chain]) -> None:
    """An i ≠ j in the same row, or else in the words before, is the case that a chain is about."""
    for statement, chain in zip(statements, own, strict=True):
        row = (
            other for other in own if other.row == chain.row and other is not chain and len(other.sides) == 2
        )
        texts = [f"{other.sides[0].text}{other.signs[0]} {other.sides[1].text}" for other in row]
        found = (
            next(filter(None, map(_CASE.fullmatch, texts)), None)
            or [None, *_CASE.finditer(statement.before)][-1]
        )
        if found and not statement.case:
            statement.case = (found[1], "=" if found[2] == "=" else "!=", found[3])
