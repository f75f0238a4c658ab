"""Lines of text sorted into chains of formulas, and remarks that may declare something."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from derive.errors import InputError
from derive.notation.shapes import CALLS
from derive.notation.syntax import NAME, read
from derive.worksheets import limits
from derive.worksheets.declarations import KEYWORD
from derive.worksheets.source import Source, Span

_WORD = r"[^\W\d]{2,}"
_COMMENTS = (
    r"#|//|%|<--|←",
    rf"\s\s[(\[](?:{_WORD}[\w ,'’-]*|\d+)[)\]]\s*$",  # a reason or a number in brackets, set apart
    rf"\s[(\[]{_WORD}(?: [\w'’]+)+[)\]]\s*$",
    r"(?<=[\w)'])\s\s(?:by|since|because|using) ",
)
_RULE = r"[-=_*~\s]*$|==+ .* ==+$"
_EQUALS = r":=|≔|≜|(?<![<>!=])==?(?!>)|∝"
_ARROW = r"<=>|<==>|==?>|--?>|[⇒⟹⇔⟺→∴]"
_BREAK = (
    rf"{_ARROW}|[;,]|\.\s+(?=[A-Z][a-z]+ )|其中|\s(?=w\.?r\.?t\b|with respect to |over )"
    r"|\b(?:where|with(?! respect)|and|so|hence|thus|gives|yields|implies)\b"
)
_UPDATE = rf"\b(?P<name>{NAME}?)(?:(?P<new>_?(?:new|next)) *:?=| *(?:←|<-))(?= *(?P=name) *[-+−])"
_NUMBERING = r"^(?:(?:\d+[.):]|\(\d+\)|\(?[a-z]\)|[•>])\s+(?![-+*/.^=']))"
_LEADING_WORDS = (
    "so|then|thus|hence|therefore|now|next|finally|first|also|we|is|are|get|have|find|obtain|gives?|giving"
    "|yields?|that|to|becomes?|let|define|set|setting|solve|solving|minimi[sz]e|maximi[sz]e|min|max|consider"
    "|given|the|as|for"
)
_LEAD_IN = (
    r"(?i)^(?:[^=]*:(?!=)\s*)?"
    rf"(?:(?:[^\W\d][\w'’-]*\s+)*(?:{_LEADING_WORDS})\s+(?![*/.^=+])|[\u4e00-\u9fff]+\s*)?"
)
_FORMULA = r" *(?P<formula>.+?)(?= over | w\.?r\.?t|\.?$)"
# Formulas that words introduce, in place of an equals sign.
_IN_WORDS = {
    rf"(?i)^(?:(?:minimi[sz]e|maximi[sz]e) ?:?|(?:objective|loss|cost) ?:){_FORMULA}": r"J := \g<formula>",
    rf"(?i)^(?:\w+,? )*?(gradient|hessian)(?: ?:| is){_FORMULA}": r"\1 = \g<formula>",
}
_SOLVING = r"(?i)to (?:zero|0)|closed.form|solution|solv|stationary|minimi[sz]er|为零|求解"


@dataclass
class Chain:
    """Formulas joined by equals signs. `numbers` holds the line on which each is joined to the last."""

    sides: list[Span]
    numbers: list[int]
    mood: str = ""  # the word that introduces it: let, where, set or implies
    announced: bool = False  # the remark before it speaks of solving
    proportional: bool = False  # its first sign is ∝

    @property
    def defining(self) -> bool:
        return self.mood in ("let", "where")


@dataclass
class Reading:
    chains: list[Chain] = field(default_factory=list)
    remarks: list[Span] = field(default_factory=list)
    reasons: dict[int, str] = field(default_factory=dict)
    _announced: bool = False

    def add(self, line: Span, continued: bool) -> None:
        """`continued` says that the next line starts with an equals sign."""
        line = line.sub(_NUMBERING, "")
        if re.match(rf"{KEYWORD}|(?:shape|size)\({NAME}\)|{NAME}\.shape", line.text):
            self.remarks.append(line)
            return
        mirrored = re.fullmatch(rf"({NAME})'? *= *\1'?", line.text) and line.text.count("'") == 1
        if mirrored and all(
            chain.sides[0].text != line.text.split("=")[0].strip(" '") for chain in self.chains
        ):
            self.remarks.append(line)  # A = A' says that A is symmetric
            return
        for pattern, spelling in _IN_WORDS.items():
            if not re.search(_EQUALS, line.text) and (found := re.match(pattern, line.text)):
                line = line.sub(pattern, spelling) if _is_formula(found["formula"]) else line
        if re.search(_EQUALS, line.text) or continued:
            self._clauses(line, continued)
        elif _is_formula(line.text):
            mend = "Start it with = to continue the line above, or with J = to name it, or with # to skip it."
            raise line.refuse("This formula has no equals sign.", mend)
        else:
            self.remarks.append(line)
            self.hear(line.text)

    def hear(self, words: str) -> None:
        self._announced |= bool(re.search(_SOLVING, words))

    def _clauses(self, line: Span, continued: bool) -> None:
        """A line may hold several formulas, with remarks between them."""
        pieces, mood, in_remark = line.split(_BREAK), "", False
        for index, (separator, piece) in enumerate(pieces):
            mood = _mood(separator, piece.text) or mood
            if re.search(_EQUALS, piece.text) or (continued and index == len(pieces) - 1 and piece.text):
                self._formula(piece, mood)
                mood, in_remark = mood if mood == "where" else "", False
            elif piece.text:
                self.hear(piece.text)
                self.remarks.append(self.remarks.pop() + piece.put(0, 0, ", ") if in_remark else piece)
                in_remark = True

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
            sign, value = (rest[0][0], rest[0][1].text) if rest else ("=", "")
            update = first.text in re.findall(NAME, value)
            if sign in (":=", "≔", "≜") and value != "0" and mood != "where" and not update:
                mood = "let"
            self.chains.append(Chain([first], [first.number], mood, self._announced, sign == "∝"))
        # A line that starts with = passes over any definitions that were made in passing.
        passing = (chain for chain in reversed(self.chains) if first.text or chain.mood != "where")
        if (chain := next(passing, None)) is None:
            raise piece.refuse("There is no formula above for this line to continue.", end=1)
        self._announced = False
        for found, (sign, side) in zip(re.finditer(_EQUALS, piece.text), rest, strict=False):
            if not side.text:
                raise piece.refuse(
                    "Nothing follows this equals sign.", "Add a formula, or remove it.", *found.span()
                )
            if sign == "∝" and (len(chain.sides) > 1 or not re.fullmatch(rf"{NAME}\^?\*?", first.text)):
                raise piece.refuse(
                    "∝ can only give a solution's direction.", "Write the factor, and =.", *found.span()
                )
            chain.sides.append(side)
            chain.numbers.append(side.number)


def _mood(separator: str, piece: str) -> str:
    if separator in ("where", "with", "其中"):
        return "where"
    if re.match(r"(?i)(?:\w+ )?(?:let|define)\s|[令设]", piece):
        return "set" if re.search(r"=\s*0\W*$", piece) else "let"
    if re.match(r"(?i)(?:[\w ]+:\s*|\w+ )?(?:set|setting|solve|solving)\b", piece):
        return "set"
    return "implies" if re.fullmatch(_ARROW, separator) else ""


def _is_formula(text: str) -> bool:
    """A title such as Least-squares parses too, but has no product, power or function in it."""
    try:
        parts = list(read(text).walk())
    except InputError:
        return False
    return any(p.kind in ("*", ".*", "^", ".^") or (p.kind == "call" and p.token in CALLS) for p in parts)


def _runs_on(above: Span, line: Span) -> bool:
    """Is a formula broken across the two lines?"""
    if not re.search(_EQUALS, above.text) or re.match(KEYWORD, above.text):
        return False
    if re.match(_EQUALS, line.text) or re.match(_ARROW, line.text):
        return False
    unfinished = re.search(r"[-+*/=^]$", above.text) or above.text.count("(") > above.text.count(")")
    resumed = re.match(r"[-+−*/]|\.[*/]", line.text) and not re.search(
        rf"{_EQUALS}|:|[^\W\d]{{2}}\s+\w", line.text
    )
    return bool(unfinished or resumed)


def _narrow(line: Span) -> Span:
    if len(line.text) > limits.WIDTH:
        raise line.refuse(f"This line is too long; the limit is {limits.WIDTH:,} characters.")
    return line


def _as_update(source: Source, found: re.Match[str]) -> str:
    """w_new stays a definition if another line uses it."""
    used = found["new"] and sum(found["name"] + found["new"] in line for line in source.lines) > 1
    return found[0] if used else f"{found['name']} ="


def _logical_lines(source: Source, reading: Reading) -> Iterator[Span | str]:
    """Lines without their comments, joined where a formula runs on; and the comments that stand alone."""
    above: Span | None = None
    for number, whole in enumerate(source.spans(), 1):
        whole = _narrow(whole).sub(r" {3,}", "  ").sub(_UPDATE, partial(_as_update, source))
        comment = re.search("|".join(_COMMENTS), whole.text)
        line = whole[: comment.start() if comment else None].strip()
        reason = whole.text[comment.start() :].strip(" #/%<-←") if comment else ""
        if re.match(_RULE, line.text):
            yield from filter(None, [above, reason])
            above = None
            continue
        reading.reasons |= {number: reason} if reason else {}
        if above and _runs_on(above, line):
            above = _narrow(above + line)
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
