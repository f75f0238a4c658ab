"""Lines of text sorted into chains of formulas, and remarks that may declare something."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from derive.errors import InputError
from derive.message import Message
from derive.notation.shapes import CALLS
from derive.notation.syntax import NAME, read
from derive.worksheets import limits
from derive.worksheets.declarations import KEYWORD, MIRRORED, WRT
from derive.worksheets.prose import is_conditional, is_hedged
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
    r"|\b(?:where|with(?! respect)|and|so|then|hence|thus|gives|yields|implies)\b"
    r"|\b(?:subject to|such that|s\.t\.)|\b(?:we (?:get|have|obtain|find)|to (?:get|obtain))\b|可得|得到"
)
_UPDATE = rf"\b(?P<name>{NAME}?)(?:(?P<new>_?(?:new|next)) *:?=| *(?:←|<-))(?= *(?P=name) *[-+−])"
_NUMBERING = r"^(?:(?:\d+[.):]|\(\d+\)|\(?[a-z]\)|[•>])\s+(?![-+*/.^=']))"
_LEADING_WORDS = (
    "so|then|thus|hence|therefore|now|next|finally|first|also|we|is|are|get|have|find|obtain|gives?|giving"
    "|yields?|that|to|becomes?|let|define|set|setting|solve|solving|minimi[sz]e|maximi[sz]e|min|max|consider"
    "|given|the|as|for|since|because|using|assume|assuming|suppose"
)
_LEAD_IN = (
    r"(?i)^(?:[^=]*:(?!=)\s*)?"
    rf"(?:(?:[^\W\d][\w'’-]*\s+)*(?:{_LEADING_WORDS})\s+(?![*/.^=+])|[\u4e00-\u9fff]+\s*)?"
)
_FORMULA = r" *(?P<formula>.+?)(?= over | w\.?r\.?t|\.?$)"
# Formulas that words introduce, in place of an equals sign.
_IN_WORDS = {
    rf"(?i)^(?:(?:minimi[sz]e|maximi[sz]e) ?:?|(?:objective|loss|cost) ?:){_FORMULA}": r"J := \g<formula>",
    rf"(?i)^(?:\w+,? )*?(gradient|hessian)( of {NAME})?(?: ?:| is){_FORMULA}": r"\1\2 = \g<formula>",
    rf"^[\u4e00-\u9fff, ]*梯度[为是:]{_FORMULA}": r"gradient = \g<formula>",
}
_ASSUMING = r"(?i)(?:we )?(?:assum\w+|suppose|subject to|such that|s\.t\.|constraints?)(?!\w)|假设"
_CONCLUDING = ("so", "then", "hence", "thus", "gives", "yields", "implies", "we get", "we have", "=>", "⇒")
_DERIVATIVE = r"[∇∂]|/\s*d\w+\s*=|\bgrad\b"
_SOLVING = r"(?i)to (?:zero|0)|closed.form|solution|solv|stationary|minimi[sz]er|为零|求解"


@dataclass
class Chain:
    """Formulas joined by equals signs. `numbers` holds the line on which each is joined to the last."""

    sides: list[Span]
    numbers: list[int]
    mood: str = ""  # the word that introduces it: let, where, assume, since, set or implies
    announced: bool = False  # the remark before it speaks of solving
    proportional: bool = False  # its first sign is ∝
    conditional: bool = False  # its sentence has an "if" in it

    @property
    def defining(self) -> bool:
        return self.mood in ("let", "where")


@dataclass
class Reading:
    chains: list[Chain] = field(default_factory=list)
    remarks: list[Span] = field(default_factory=list)
    hedged: set[int] = field(default_factory=set)  # the lines whose remarks assume nothing
    lead_ins: list[Span] = field(default_factory=list)  # the words before formulas
    reasons: dict[int, str] = field(default_factory=dict)
    _announced: bool = False

    def add(self, line: Span, continued: bool) -> None:
        """`continued` says that the next line starts with an equals sign."""
        line = line.sub(_NUMBERING, "")
        self.hedged.update(line.numbers if is_hedged(line.text) else ())
        if (variables := re.match(WRT, line.text)) and re.search(_EQUALS, line.text[variables.end() :]):
            self.remarks.append(line[: variables.end()])
            line = line[variables.end() :].sub(r"^[\s:;,.]+", "")
        equates = re.match(_ASSUMING, line.text) and re.search(_EQUALS, re.sub(MIRRORED, "", line.text))
        if not equates and re.match(rf"{KEYWORD}|(?:shape|size)\({NAME}\)|{NAME}\.shape", line.text):
            self.remarks.append(line)
            return
        mirrored = re.fullmatch(rf"({NAME})'? *= *\1'?", line.text) and line.text.count("'") == 1
        if mirrored and all(
            chain.sides[0].text != line.text.split("=")[0].strip(" '") for chain in self.chains
        ):
            self.remarks.append(line)  # A = A' says that A is symmetric
            return
        # An objective in words may have its constraints after it.
        constrained = re.search(r"(?i)[,;]?\s*\b(?:subject to|such that|s\.t\.)", line.text)
        if constrained and constrained.start() and not re.search(_EQUALS, line.text[: constrained.start()]):
            self.add(line[: constrained.start()], False)
            self.add(line[constrained.start() :].sub(r"^[\s,;]+", ""), continued)
            return
        for pattern, spelling in _IN_WORDS.items():
            if not re.search(_EQUALS, line.text) and (found := re.match(pattern, line.text)):
                line = (
                    line.sub(pattern, spelling)
                    if _is_formula(found["formula"]) and not is_hedged(line.text)
                    else line
                )
        if re.search(_EQUALS, line.text) or continued:
            self._clauses(line, continued)
        elif _is_formula(line.text) or (re.match(r"[+−]|- ?\S+$", line.text) and _parses(line.text)):
            raise line.refuse(Message("worksheets.no-equals"), Message("worksheets.name-it"))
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
            if mood in ("assume", "where") and separator in _CONCLUDING:
                mood = ""
            if mood == "assume" and index and re.search(_DERIVATIVE, piece.text):
                mood = ""
            equates = re.search(
                _EQUALS, re.sub(MIRRORED, "", piece.text) if mood in ("assume", "since") else piece.text
            )
            if equates or (continued and index == len(pieces) - 1 and piece.text):
                count = len(self.chains)
                self._formula(piece, "since" if mood == "assume" and is_hedged(line.text) else mood)
                for chain in self.chains[count:]:
                    chain.conditional = is_conditional(line.text)
                mood, in_remark = mood if mood in ("where", "assume") else "", False
            elif piece.text:
                self.hear(piece.text)
                self.remarks.append(self.remarks.pop() + piece.put(0, 0, ", ") if in_remark else piece)
                mood, in_remark = "" if mood == "since" else mood, True

    def _formula(self, piece: Span, mood: str) -> None:
        lead_in = re.match(_LEAD_IN, piece.text)
        assert lead_in
        self.hear(lead_in[0])
        self.lead_ins += [piece[: lead_in.end()]] if lead_in[0] else []
        piece = (
            piece[lead_in.end() :]
            .sub(r"(?i)^(?:assum\w+|suppose|since|because|using)\s+", "")
            .sub(r"(?i)\s+to\s+(?:zero|0)\b", " = 0")
            .strip(" .:")
        )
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
        passing = (
            chain
            for chain in reversed(self.chains)
            if first.text or chain.mood not in ("where", "assume", "since")
        )
        if (chain := next(passing, None)) is None:
            raise piece.refuse(Message("worksheets.nothing-above"), end=1)
        self._announced = False
        for found, (sign, side) in zip(re.finditer(_EQUALS, piece.text), rest, strict=False):
            if not side.text:
                raise piece.refuse(
                    Message("worksheets.nothing-follows"), Message("worksheets.add-formula"), *found.span()
                )
            if sign == "∝" and (len(chain.sides) > 1 or not re.fullmatch(rf"{NAME}\^?\*?", first.text)):
                raise piece.refuse(
                    Message("worksheets.proportional"), Message("worksheets.write-factor"), *found.span()
                )
            chain.sides.append(side)
            chain.numbers.append(side.number)


def _mood(separator: str, piece: str) -> str:
    if separator in ("where", "with", "其中"):
        return "where"
    if re.match(_ASSUMING, separator) or re.match(_ASSUMING, piece):
        return "assume"
    if re.match(r"(?i)(?:since|because|using|given)\s|因为|由于", piece):
        return "since"
    if re.match(r"(?i)(?:\w+ )?(?:let|define)\s|[令设]", piece):
        return "set" if re.search(r"=\s*0\W*$", piece) else "let"
    if re.match(r"(?i)(?:[\w ]+:\s*|\w+ )?(?:set|setting|solve|solving)\b", piece):
        return "set"
    return "implies" if re.fullmatch(_ARROW, separator) else ""


def _parses(text: str) -> bool:
    """And has names of the length that symbols have."""
    try:
        return all(len(part.token) < 3 for part in read(text).walk() if part.kind == "name")
    except InputError:
        return False


def _is_formula(text: str) -> bool:
    """A title such as Least-squares parses too, but has no product, power or function in it."""
    try:
        parts = list(read(text).walk())
    except InputError:
        return False
    if parts[0].kind == "relation":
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
        raise line.exceeds(Message("worksheets.too-wide", limit=limits.WIDTH))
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
            raise item.exceeds(Message("worksheets.too-many-formulas", limit=limits.FORMULAS))
    return reading
