"""The pieces of plain text, in which a formula has no marks around it and may run over several lines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial

from derive.documents import limits
from derive.documents.excerpt import Excerpt
from derive.documents.pieces import Piece, Spelling, comment
from derive.documents.words import vocabulary as words
from derive.documents.words.phrases import filled
from derive.documents.words.sentences import is_hedged
from derive.documents.words.stretches import is_operated, stretches
from derive.notation.syntax import NAME

_NARROW = str.maketrans("：，；＝（）＋－＊。、＃＜＞\t\u00a0\u3000\ufeff\u200b`$", ":,;=()+-*;,#<>       ")
_EQUALS = re.compile(r"(?<![<>!=~])==?(?![=>])|[≔≜∝←]|<-(?=\s*[^\W\d])")
_WORD = r"[^\W\d]{2,}"
_COMMENT = re.compile(r"(?:#+|//|(?<!%\*)%(?!\*%)|<--|(?<=\s)--(?= [A-Za-z]+ [a-z])|(?<=[^=←])(?:←|<- ))")
# A reason or a number in brackets, or a reason that is set apart by spaces
_REASON = re.compile(
    rf"\s\s[(\[](?:{_WORD}[\w ,'’-]*|\d+)[)\]]\s*$|\s[(\[]{_WORD}(?: [\w'’]+)+[)\]]\s*$"
    r"|(?<=[\w)'])\s\s+(?:(?:by|since|because|using) |[A-Za-z]{2,}(?: [\w'’,-]+)+\.?\s*$)"
)
_RULE = re.compile(r"[-=_*~\s]*|==++ .* ==+")
_ARROW = re.compile("<?[=-]+>|[⇒⟹⇔⟺→∴]")
_NEAR = 80  # characters, on each side of a formula, that may stand for a part of it
_RANGE = re.compile(r"[a-z]\s*=\s*[\d, ]+(?:\.\.|…|:\w|to )")
_SHAPE_OF = re.compile(rf"\s*(?:(?:shape|size)\({NAME}\)|{NAME}\.shape)")


@dataclass
class _Line:
    """Without its comments, which are `after` it. `text` is `typed`, narrowed."""

    typed: Excerpt
    after: list[Piece]

    @cached_property
    def text(self) -> str:
        return narrowed(self.typed).text

    @cached_property
    def equates(self) -> bool:
        """In "shape X = n, d" the sign is no equation."""
        text = self.text
        listing = (found := words.LISTING.opens(text)) and re.match(r"\s*:|\s+\w", text[found.end() :])
        return bool(_EQUALS.search(text)) and not (listing or _SHAPE_OF.match(text) or self.blank)

    @property
    def blank(self) -> bool:
        return bool(_RULE.fullmatch(self.text.strip()))


def narrowed(typed: Excerpt) -> Excerpt:
    """With ASCII for full-width punctuation and odd spaces."""
    return Excerpt(typed.text.translate(_NARROW), typed.origins)


def pieces(whole: Excerpt, spelling: Spelling) -> Iterator[Piece]:
    lines = list(map(_joined, _grouped(whole)))
    below = iter([*(line for line in lines if not line.blank), None][1:])
    for line in lines:
        following = None if line.blank else next(below)
        if line.blank or len(line.text) > limits.FORMULA:
            yield Piece("math" if line.equates else "prose", line.typed, spelling=spelling)
        else:
            yield from _cut(
                line, spelling, following is not None and bool(_EQUALS.match(following.text.lstrip()))
            )
        yield from line.after


def _grouped(whole: Excerpt) -> Iterator[list[_Line]]:
    """The lines, with those together over which a formula is broken."""
    group, depth = list[_Line](), 0
    for found in re.finditer(r"(?=.)([^\n]*)(\n?)", whole.text, re.DOTALL):
        line = _uncommented(whole[slice(*found.span(1))])
        line.after.append(Piece("prose", whole[slice(*found.span(2))]))
        if group and not (group[0].equates and _runs_on(group[-1], line, depth > 0)):
            yield group
            group, depth = [], 0
        group.append(line)
        depth += line.text.count("(") - line.text.count(")")
    yield from [group] if group else []


def _uncommented(typed: Excerpt) -> _Line:
    text = narrowed(typed).text
    if len(text) > limits.FORMULA:
        return _Line(typed, [])
    # An arrow starts a comment only where the line has had its equals sign.
    comments = (m for m in _COMMENT.finditer(text) if m[0] not in ("←", "<- ") or "=" in text[: m.start()])
    mark = next(comments, None)
    end = mark.start() if mark else len(text)
    reason = _REASON.search(text, 0, end) if _EQUALS.search(text, 0, end) or mark is None else None
    line = _Line(typed[: reason.start() if reason else end], [])
    line.after += [Piece("prose", typed[reason.start() : end], aside="reason")] if reason else []
    if mark:
        line.after += comment(typed[mark.end() :]) or [Piece("prose", typed[end:], aside="comment")]
    return line


def _runs_on(above: _Line, line: _Line, in_brackets: bool) -> bool:
    text = line.text.strip()
    if line.blank or _EQUALS.match(text) or _ARROW.match(text):
        return False
    if in_brackets or above.text.rstrip().endswith((*"-+*/=^",)):
        return True
    resumed = text.startswith((*"-+−*/", ".*", "./")) and not _EQUALS.search(text)
    return resumed and next(stretches(text))[1] >= len(text.rstrip(".,"))


def _joined(lines: list[_Line]) -> _Line:
    if not lines[1:]:
        return lines[0]
    parts = (part for line in lines for part in (line.typed, line.typed[-1:].standing_for(" ")))
    after = [piece for line in lines for piece in line.after if piece.text != "\n" or line is lines[-1]]
    return _Line(Excerpt.join(parts)[:-1], after)


def _cut(line: _Line, spelling: Spelling, continued: bool) -> Iterator[Piece]:
    """It is `continued` if the next line starts with an equals sign, and so may end with a left side."""
    text, narrow, done = line.text, narrowed(line.typed), 0
    heading, hedged = continued and not line.equates, cache(partial(is_hedged, text))
    for start, end in stretches(text, heading):
        formula, after = narrow[start:end], text[end : end + _NEAR]
        if _RANGE.match(text, start) or (formula.text.endswith("=") and after.strip(" .:")):
            continue  # the values of an index, or a name that words describe
        if (line.equates and _EQUALS.search(formula.text)) or (heading and not after.strip()):
            if zero := words.TO_ZERO.opens(after):
                formula = Excerpt.join([formula, narrow[end + zero.start() :].standing_for(" = 0")])
                end += zero.end()
        elif start >= done and (lead := _lead(text[max(0, start - _NEAR) : start], after)):
            if not is_operated(formula.text) or hedged():
                continue
            formula = Excerpt.join([formula.standing_for(lead), formula])
        else:
            continue
        yield Piece("prose", line.typed[done:start])
        yield Piece("math", formula, not text[:start].strip() and not after.strip(), spelling=spelling)
        done = end
    yield Piece("prose", line.typed[done:])


def _lead(before: str, after: str) -> str:
    """The left side for which words stand, as in "The gradient is"."""
    if after.strip(" .;")[:1] not in ("", ",") and not words.FOLLOWING.opens(after):
        return ""
    if (found := words.OBJECTIVE.closes(before)) and not re.search(r"[^\W\d]{2}", before[: found.start()]):
        return "J := "
    for phrases, operator in ((words.GRADIENT, "grad"), (words.HESSIAN, "hess")):
        if found := phrases.closes(before):
            return " ".join([operator, *filled(found), "= "])
    return ""
