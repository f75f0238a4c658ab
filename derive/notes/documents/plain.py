"""The pieces of plain text, in which a formula has no marks around it and may run over several lines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from derive.errors import InputError
from derive.notation.functions import is_function
from derive.notation.syntax import NAME, read
from derive.notes.documents import vocabulary as words
from derive.notes.documents.phrases import filled
from derive.notes.documents.pieces import Piece, comment
from derive.notes.documents.sentences import is_hedged
from derive.notes.documents.stretches import stretches
from derive.notes.excerpt import Excerpt

_NARROW = str.maketrans("：，；＝（）＋－＊。、＃＜＞\t\u00a0\u3000\ufeff\u200b`$", ":,;=()+-*;,#<>       ")
_EQUALS = re.compile(r"(?<![<>!=~])==?(?![=>])|[≔≜∝←]|<-(?=\s*[^\W\d])")
_WORD = r"[^\W\d]{2,}"
_COMMENT = re.compile(r"(?:#+|//|(?<!%\*)%(?!\*%)|<--|(?<=\s)--(?= [A-Za-z]+ [a-z])|(?<=[^=←])(?:←|<- ))")
# A reason or a number in brackets, or a reason that is set apart by spaces
_REASON = re.compile(
    rf"\s\s[(\[](?:{_WORD}[\w ,'’-]*|\d+)[)\]]\s*$|\s[(\[]{_WORD}(?: [\w'’]+)+[)\]]\s*$"
    r"|(?<=[\w)'])\s\s+(?:(?:by|since|because|using) |[A-Za-z]{2,}(?: [\w'’,-]+)+\.?\s*$)"
)
_RULE = re.compile(r"[-=_*~\s]*|\s*==+ .* ==+\s*")
_RANGE = re.compile(r"[a-z]\s*=\s*[\d, ]+(?:\.\.|…|:\w|to )")
_SHAPE_OF = re.compile(rf"\s*(?:(?:shape|size)\({NAME}\)|{NAME}\.shape)")


@dataclass
class _Line:
    """Without its comments, which are `after` it, and with the lines that its formula runs on to."""

    typed: Excerpt
    after: list[Piece] = field(default_factory=list)

    @property
    def text(self) -> str:
        return narrowed(self.typed).text


def narrowed(typed: Excerpt) -> Excerpt:
    """With ASCII for full-width punctuation and odd spaces."""
    return Excerpt(typed.text.translate(_NARROW), typed.origins)


def pieces(whole: Excerpt) -> Iterator[Piece]:
    groups = list[list[_Line]]()
    for found in re.finditer(r"(.*)\n|(.+)", whole.text):
        line = _uncommented(whole[slice(*found.span(found.lastindex or 0))])
        line.after.append(Piece("prose", whole[found.end(found.lastindex or 0) : found.end()]))
        if groups and _runs_on(groups[-1], line.text.strip()):
            groups[-1].append(line)
        else:
            groups.append([line])
    lines = list(map(_joined, groups))
    continued, below = [], ""
    for line in reversed(lines):
        continued.append(bool(_EQUALS.match(below)))
        below = (
            ""
            if _RULE.fullmatch(line.text) and not below
            else below
            if _RULE.fullmatch(line.text)
            else line.text.strip()
        )
    for line, flag in zip(lines, reversed(continued), strict=True):
        yield from _cut(line.typed, flag)
        yield from line.after


def _uncommented(typed: Excerpt) -> _Line:
    text = narrowed(typed).text
    # An arrow starts a comment only where the line has had its equals sign.
    comments = (m for m in _COMMENT.finditer(text) if m[0] not in ("←", "<- ") or "=" in text[: m.start()])
    mark = next(comments, None)
    end = mark.start() if mark else len(text)
    reason = _REASON.search(text, 0, end) if _EQUALS.search(text, 0, end) or mark is None else None
    line = _Line(typed[: reason.start() if reason else end])
    line.after += [Piece("prose", typed[reason.start() : end], aside="reason")] if reason else []
    if mark:
        line.after += comment(typed[mark.end() :]) or [Piece("prose", typed[end:], aside="comment")]
    return line


def _runs_on(above: list[_Line], line: str) -> bool:
    """Is a formula broken across the lines?"""
    first, last = above[0].text, above[-1].text.rstrip()
    if (
        not _equates(first)
        or _RULE.fullmatch(line)
        or _EQUALS.match(line)
        or re.match("<?[=-]+>|[⇒⟹⇔⟺→∴]", line)
    ):
        return False
    depth = sum(each.text.count("(") - each.text.count(")") for each in above)
    resumed = line.startswith((*"-+−*/", ".*", "./")) and not _EQUALS.search(line)
    return (
        last.endswith((*"-+*/=^",))
        or depth > 0
        or (resumed and next(stretches(line))[1] >= len(line.rstrip(".,")))
    )


def _joined(lines: list[_Line]) -> _Line:
    parts = (part for line in lines for part in (line.typed, line.typed[-1:].standing_for(" ")))
    after = [piece for line in lines for piece in line.after if piece.text != "\n" or line is lines[-1]]
    return _Line(Excerpt.join(parts)[:-1], after)


def _equates(line: str) -> bool:
    """In "shape X = n, d" the sign is no equation."""
    listing = (found := words.LISTING.opens(line)) and re.match(r"\s*:|\s+\w", line[found.end() :])
    return bool(_EQUALS.search(line)) and not (listing or _SHAPE_OF.match(line) or _RULE.fullmatch(line))


def _cut(typed: Excerpt, continued: bool) -> Iterator[Piece]:
    line, done = narrowed(typed), 0
    text, equates = line.text, _equates(line.text)
    for start, end in stretches(text, continued and not equates) if not _RULE.fullmatch(text) else ():
        formula, last = line[start:end], not text[end:].strip()
        if _RANGE.match(text, start) or (formula.text.endswith("=") and text[end:].strip(" .:")):
            continue  # the values of an index, or a name that words describe
        if (equates and _EQUALS.search(formula.text)) or (continued and last and not equates):
            if zero := words.TO_ZERO.opens(text, end):
                formula = Excerpt.join([formula, line[zero.start() :].standing_for(" = 0")])
                end = zero.end()
        elif (
            start >= done
            and (lead := _lead(text[:start], text[end:]))
            and is_formula(formula.text)
            and not is_hedged(text)
        ):
            formula = Excerpt.join([formula.standing_for(lead), formula])
        else:
            continue
        yield Piece("prose", typed[done:start])
        yield Piece("math", formula, not text[:start].strip() and last, plain=True)
        done = end
    yield Piece("prose", typed[done:])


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


def is_formula(text: str) -> bool:
    """A title such as Least-squares parses too, but has no product, power or function in it."""
    try:
        parts = list(read(text).walk())
    except InputError:
        return False
    return parts[0].kind != "relation" and any(
        part.kind in ("*", ".*", "^", ".^") or (part.kind == "call" and is_function(part.token))
        for part in parts
    )
