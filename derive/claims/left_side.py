"""The left side of a claim, as in dJ/dw = ... or w^* = ..., which says what is claimed."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from derive.errors import NotationError
from derive.message import Message
from derive.notation.syntax.commands import GREEK

_SIGNS = re.compile(
    r"(?P<open>[(\[{](?<!\\[(\[])|\\begin\{(?:d?cases|array|\w?matrix)\})"
    r"|(?P<close>[)\]}](?<!\\[)\]])|\\end\{(?:d?cases|array|\w?matrix)\})"
    r"|(?P<equals>:?(?<![<>!=~])=(?!=))|(?P<end>(?<!\\)[;,]|\n|\\\\|(?:\\text\w*\{\s*)(?:where|with|and)\s*\})"
)
_LEAD = re.compile(r"(?:\s|\$|\\[(\[]|\\begin\{\w+\*?\}|\\displaystyle|\\q?quad|\\[,;! ])*")
_TRIM = re.compile(r"\\(?:begin|end)\{\w+\*?\}|\\displaystyle|\\q?quad")
_STYLE = (
    r"\\(?:math[a-z]+|boldsymbol|bm|vec|text(?:rm|bf)?|operatorname|left|right|rm)(?![A-Za-z])|\\[,;! ]|&"
)
# In turn, they bring LaTeX, Unicode and plain text to one spelling.
_SPELLINGS = [
    (_STYLE, " "),
    (r"\\(?:wide)?hat\s*\{?\s*\{?\s*(\\[A-Za-z]+|\w)", r"\1^hat "),
    ("\N{COMBINING CIRCUMFLEX ACCENT}", "^hat "),
    (r"\\(?:star|ast)(?![A-Za-z])|[∗⋆]", "*"),
    (r"\\(?:top|intercal)(?![A-Za-z])|ᵀ", "T"),
    (r"\\[dt]?frac\s*\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}", r"\1/"),
    (r"\\partial|∂", " d"),
    (r"\\?nabla", "∇"),
    (r"\\(?:var)?([A-Za-z]+)", r" \1 "),
    ("²", "^2"),
    (r"[{}]", " "),
    (r"\s*([_^/(),\[\]∇*'])\s*", r"\1"),
    (r"\s+", " "),
    (r"\bd (?=\w)", "d"),
]
_LONGEST = 200  # characters of a left side
# What an objective is called. Two letters may be a product, and one in a subscript may pick a term.
_OBJECTIVES = rf"[A-Za-z]|(?i:{'|'.join(sorted(GREEK))}|ell|loss|cost|obj|objective|mse|sse|rss|nll|elbo)"
_ENTRY = r"(?:[_\[(]([a-z](?:[, ]?[a-z])?)[\])]?)?"
_OPTIMUM = r"[_^]?(?:\*|hat|star)|[_^](?:opt|best|min|max|(?i:mle?|map|o?ls|wls|gls|ridge|lasso))"


@dataclass(frozen=True)
class LeftSide:
    """It claims `of`, for the variable `wrt` if it names one, at the entry whose indices are `entry`.

    It lies from `start` to `end` of the claim, where its equals sign begins; the claim proper is at `rest`.
    """

    of: str
    wrt: str | None
    entry: tuple[str, ...]
    start: int
    end: int
    rest: int


def left_side(claim: object, names: Collection[str], label: str = "J", dual: bool = False) -> LeftSide | None:
    """`names` and `label` are the objective's. A left side that does more than name the claim is refused."""
    if not isinstance(claim, str):
        return None
    equations = [each for each in statements(claim) if each[1]]
    if equations and re.match(r";\s*\S", claim[equations[-1][2] :]):
        return None  # they are definitions, and the claim follows them
    # A bare name may be a definition, so any other left side comes first.
    equations.sort(key=lambda each: claim[each[0] :].partition("=")[0].strip() in names)
    for start, signs, stop in equations:
        end, rest = signs[0]
        head = flattened(claim[start:end]) if end - start <= _LONGEST else ""
        elsewhere = claim[:start] + claim[rest:]
        if meaning := _Head(head, names, label, elsewhere, dual).meaning():
            if signs[1:]:
                raise NotationError(Message("claims.chain"), claim, *signs[1], Message("claims.chain-hint"))
            return LeftSide(*meaning, start, len(claim[:end].rstrip(" &")), rest)
        if len(equations) == 1 and not claim[stop:].strip() and start == _after_lead(claim, 0):
            raise NotationError(
                Message("claims.left-side"), claim, start, end, Message("claims.left-side-hint")
            )
    return None


def claimed_variable(claim: str, names: Collection[str]) -> str | None:
    """The one of `names` that its left side is about, for a caller that has no objective yet."""
    try:
        left = left_side(claim, names)
    except NotationError:  # it is reported when the claim is judged
        return None
    return left.wrt if left else None


def statements(text: str) -> Iterator[tuple[int, list[tuple[int, int]], int]]:
    """For each one: its start, the places of its equals signs outside all brackets, and its end."""
    depth, start, signs = 0, 0, list[tuple[int, int]]()
    for found in _SIGNS.finditer(text + ";"):
        depth += bool(found["open"]) - bool(found["close"])
        if found["equals"] and not depth:
            signs.append(found.span())
        elif found["end"] and not depth:
            if signs or re.search(r"\w", _TRIM.sub("", text[start : found.start()])):
                yield _after_lead(text, start), signs, found.start()
            start, signs = found.end(), []


def _after_lead(text: str, start: int) -> int:
    lead = _LEAD.match(text, start)
    return lead.end() if lead else start


def flattened(text: str) -> str:
    text = "".join(map(_letter, unicodedata.normalize("NFD", text)))
    for pattern, spelling in _SPELLINGS:
        text = re.sub(pattern, spelling, text)
    return text.strip()


def _letter(character: str) -> str:
    """A Greek letter as its command."""
    greek = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(character, ""))
    if not greek:
        return character
    word = greek[2].replace("LAMDA", "LAMBDA")
    return "\\" + (word.lower() if greek[1] == "SMALL" else word.capitalize()) + " "


Meaning = tuple[str, str | None, tuple[str, ...]]


class _Head:
    """A left side in its one spelling. A name that is used `elsewhere` in the claim is a definition."""

    def __init__(self, text: str, names: Collection[str], label: str, elsewhere: str, dual: bool) -> None:
        self.text, self.elsewhere, self.dual = text, elsewhere, dual
        self.names = {flattened(name): name for name in names if name != label}
        self.word = rf"(?:{re.escape(flattened(label))}|{_OBJECTIVES})(?:_(?:[^\W\d_]{{2,}}|[A-Z]))?"
        self.name = "(?:" + "|".join(map(re.escape, sorted(self.names, key=len, reverse=True))) + ")"

    def meaning(self) -> Meaning | None:
        name, v, word = self.name, f"(?P<v>{self.name})", self.word
        at = rf"(?:\((?P<at>{name}(?:[,;] ?{name})*)\))?"
        f = rf"(?P<f>{word})?{at}"
        operand = rf" ?(?:{f}|\((?P<g>{word})\))"
        by = rf"(?:_{v}{_ENTRY})?"
        twice = rf"(?:\^2|(?:\^?T|')? ?d(?P=v){_ENTRY}(?:\^?T|')?)"
        spellings = [
            ("solution", rf"{v}(?:{_OPTIMUM})*{_ENTRY}(?:{_OPTIMUM})?"),
            ("hessian", rf"(?:∇\^2|[Hh]ess(?:ian)?){by}{operand}"),
            ("hessian", rf"∇_{v}(?:\^2|(?P=v)){operand}"),
            ("hessian", rf"d\^?2 ?{f}/d{v}{_ENTRY}{twice}"),
            ("hessian", rf"\(?d\^?2/d{v}{_ENTRY}{twice}\)?{operand}"),
            ("hessian", rf"(?P<f>{word})''\({v}\)"),
            ("gradient", rf"(?:∇|[Gg]rad(?:ient)?){by}{operand}"),
            ("gradient", rf"[(\[]∇(?:_{v})?{operand}[)\]]{_ENTRY}"),
            ("gradient", rf"grad\((?P<f>{word}),{v}\)"),
            ("gradient", rf"d{f}[/_]d{v}{_ENTRY}"),
            ("gradient", rf"\(?d/d{v}{_ENTRY}\)?{operand}"),
            ("gradient", rf"(?P<f>{word})'\({v}\)"),
            ("gradient", rf"(?P<label>d{v})"),
            ("dual", rf"(?P<label>{word})(?:\([\w,]+\))?" if self.dual else r"(?!)"),
            ("hessian", rf"(?P<label>H){_ENTRY}{at}"),
            ("gradient", rf"(?P<label>[gG]){_ENTRY}{at}"),
        ]
        matches = ((of, re.fullmatch(pattern, self.text)) for of, pattern in spellings)
        return next((self._of(of, found) for of, found in matches if found and self._fits(found)), None)

    def _fits(self, found: re.Match[str]) -> bool:
        """What is differentiated must be the objective, and so has none of the names that are in it."""
        parts = found.groupdict()
        if any(parts.get(key) in self.names for key in ("f", "g", "label")):
            return False
        return not (parts.get("label") and re.search(rf"(?<![^\W\d]){parts['label']}", self.elsewhere))

    def _of(self, of: str, found: re.Match[str]) -> Meaning:
        parts, named = found.groupdict(), set(found.re.groupindex.values())
        letters = "".join(group or "" for k, group in enumerate(found.groups(), 1) if k not in named)
        variable = parts.get("v") or parts.get("at") or ""
        return of, self.names.get(variable), tuple(filter(str.isalpha, letters))
