"""Lines of text sorted into chains of formulas, and remarks that may declare something."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from derive.errors import InputError
from derive.notation.syntax import NAME, read
from derive.worksheets import limits
from derive.worksheets.declarations import KEYWORD
from derive.worksheets.source import Source, Span

Mood = Literal["", "let", "set", "implies"]

_COMMENT = r"#|//|%|<--|←|\s{2}[(\[][^\W\d]{2,}[\w ,'’-]*[)\]]\s*$|\s[(\[][^\W\d]{2,}(?: [\w'’-]+)+[)\]]\s*$|\s{2}\(\d+\)\s*$|(?<=[\w)'])\s{2,}(?:by|since|because|using) "
_RULE = r"[-=_*~\s]*$|==+ .* ==+$"
_EQUALS = r":=|≔|≜|(?<![<>!=])==?(?!>)|∝"
_ARROW = r"<=>|<==>|==?>|-->?|->|[⇒⟹⇔⟺→∴]"
_BREAK = rf"{_ARROW}|[;,]|\.\s+(?=[A-Z][a-z]+ )|\b(?:where|with(?! respect)|and|so|hence|thus|gives|yields|implies)\b|其中|\s(?=w\.?r\.?t\b|with respect to |over )"
_NUMBERING = r"^(?:(?:\d+[.):]|\(\d+\)|\(?[a-z]\)|[•>])\s+(?![-+*/.^=']))"
_WORDS = (
    "so|then|thus|hence|therefore|now|next|finally|first|also|we|is|are|get|have|find|obtain|gives?|giving|yields?"
    "|that|to|becomes?|let|define|set|setting|solve|solving|minimi[sz]e|maximi[sz]e|min|max|consider|given|the|as|for"
)
_LEAD_IN = (
    rf"(?i)^(?:[^=]*:(?!=)\s*)?(?:(?:[^\W\d][\w'’-]*\s+)*(?:{_WORDS})\s+(?![*/.^=+])|[\u4e00-\u9fff]+\s*)?"
)
_OBJECTIVE = r"(?i)^(?:(?:minimi[sz]e|maximi[sz]e)\s*:?|(?:objective|loss|cost)\s*:)\s*(?=.*[*(^'])"
_SOLVING = r"(?i)to (?:zero|0)|closed.form|solution|solv|stationary|minimi[sz]er|为零|求解"


@dataclass
class Chain:
    """Formulas joined by equals signs. `numbers` holds the line on which each is joined to the last."""

    sides: list[Span]
    numbers: list[int]
    mood: Mood = ""
    announced: bool = False  # the remark before it speaks of solving


@dataclass
class Reading:
    chains: list[Chain] = field(default_factory=list)
    remarks: list[Span] = field(default_factory=list)
    reasons: dict[int, str] = field(default_factory=dict)
    _announced: bool = False

    def add(self, line: Span, continued: bool) -> None:
        """`continued` says that the next line starts with an equals sign."""
        line = line.sub(_NUMBERING, "")
        if re.match(KEYWORD, line.text) or re.match(rf"(?:shape|size)\({NAME}\)|{NAME}\.shape", line.text):
            self.remarks.append(line)
            return
        if not re.search(_EQUALS, line.text):
            line = line.sub(_OBJECTIVE, "J := ")
        if not re.search(_EQUALS, line.text) and not continued:
            self._prose(line)
            return
        pieces, mood, remark = line.split(_BREAK), "", None
        for index, (separator, piece) in enumerate(pieces):
            mood = _mood(separator, piece.text) or mood
            if re.search(_EQUALS, piece.text) or (continued and index == len(pieces) - 1 and piece.text):
                self._formula(piece, mood)
                mood, remark = "let" if mood == "let" and separator != "" else "", None
            elif piece.text and remark is not None:
                self.remarks[-1] = remark = remark.put(len(remark.text), len(remark.text), ",") + piece
            elif piece.text:
                self.remarks.append(remark := piece)

    def _prose(self, line: Span) -> None:
        if _is_formula(line.text):
            mend = "Start it with = to continue the line above, give it a name as in J = ..., or start a remark with #."
            raise line.refuse("This formula has no equals sign.", mend)
        self.remarks.append(line)
        self.hear(line.text)

    def hear(self, words: str) -> None:
        self._announced |= bool(re.search(_SOLVING, words))

    def _formula(self, piece: Span, mood: str) -> None:
        lead_in = re.match(_LEAD_IN, piece.text)
        assert lead_in
        self.hear(lead_in[0])
        piece = piece[lead_in.end() :].sub(r"(?i)\s+to\s+(?:zero|0)\b", " = 0").strip(" .:")
        if piece.text.count("(") != piece.text.count(")"):
            with piece.located():
                read(piece.text)
        (_, first), *rest = piece.split(_EQUALS)
        if first.text:
            defines = bool(rest) and rest[0][0] in (":=", "≔", "≜") and rest[0][1].text != "0"
            self.chains.append(Chain([first], [first.number], "let" if defines else mood, self._announced))  # type: ignore[arg-type]
        elif not self.chains:
            raise piece.refuse("There is no formula above for this line to continue.", end=1)
        self._announced = False
        signs = [found.start() for found in re.finditer(_EQUALS, piece.text)]
        for at, (_, side) in zip(signs, rest, strict=False):
            if not side.text:
                raise piece.refuse(
                    "Nothing follows this equals sign.", "Add a formula, or remove it.", at, at + 1
                )
            self.chains[-1].sides.append(side)
            self.chains[-1].numbers.append(side.number)


def _mood(separator: str, piece: str) -> str:
    if separator in ("where", "with", "其中") or re.match(r"(?i)(?:\w+ )?(?:let|define)\s|[令设]", piece):
        return "set" if re.search(r"=\s*0\W*$", piece) else "let"
    if re.match(r"(?i)(?:[\w ]+:\s*|\w+ )?(?:set|setting|solve|solving)\b", piece):
        return "set"
    return "implies" if re.fullmatch(_ARROW, separator) else ""


def _is_formula(text: str) -> bool:
    try:
        tree = read(text)
    except InputError:
        return False
    return any(
        part.kind in ("*", ".*", "^", ".^") and len(part.parts[0].token) < 4 for part in tree.walk()
    ) and not re.fullmatch(r".*\((\w+\*\w+)\)", text)


def _runs_on(above: Span, line: Span) -> bool:
    """Is a formula broken across the two lines?"""
    if not re.search(_EQUALS, above.text):
        return False
    if re.match(_EQUALS, line.text) or re.match(_ARROW, line.text):
        return False
    unfinished = re.search(r"[-+*/=^]$", above.text) or above.text.count("(") > above.text.count(")")
    resumed = re.match(r"[-+−*/]|\.[*/]", line.text) and not re.search(rf"{_EQUALS}|:|\w\s+\w", line.text)
    return bool(unfinished or resumed)


def _logical_lines(source: Source, reading: Reading) -> Iterator[Span | str]:
    """Lines without their comments, joined where a formula runs on; and the comments that stand alone."""
    above: Span | None = None
    for number, whole in enumerate(source.spans(), 1):
        whole = whole.sub(r" {3,}", "  ")
        comment = re.search(_COMMENT, whole.text)
        line = whole[: comment.start() if comment else None].strip()
        reason = whole.text[comment.start() :].strip(" #/%<-←") if comment else ""
        if re.match(_RULE, line.text):
            yield from filter(None, [above, reason])
            above = None
            continue
        reading.reasons |= {number: reason} if reason else {}
        if above and _runs_on(above, line):
            above += line
        else:
            yield from filter(None, [above])
            above = line
    yield from filter(None, [above])


def read_source(source: Source) -> Reading:
    reading = Reading()
    items = list(_logical_lines(source, reading))
    following = iter([*(item for item in items if isinstance(item, Span)), None][1:])
    for item in items:
        if isinstance(item, str):
            reading.hear(item)
            continue
        below = next(following)
        reading.add(item, below is not None and bool(re.match(_EQUALS, below.text)))
        if sum(len(chain.sides) for chain in reading.chains) > limits.FORMULAS:
            raise item.refuse(
                f"There are too many formulas; the limit is {limits.FORMULAS}.", "Split the file."
            )
    return reading
