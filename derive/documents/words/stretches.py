"""Telling formulas from words in a line of plain text, in which nothing marks them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from itertools import takewhile

from derive.documents.words import vocabulary as words
from derive.documents.words.phrases import CHINESE, Phrases
from derive.notation.functions import is_function
from derive.notation.syntax import NAME
from derive.notation.syntax.commands import GREEK

_MARKS = re.compile(
    rf"""(?P<label>^\s*(?:[-*](?=\s.*=)|[•>①-⑳]|\d+[.):]|\(\d+\)|\(?(?:[a-z]|[ivx]+)\))\s+(?![-+*/.^=']))
    |(?P<prose>[{CHINESE}✓✔∎□■]+|\bQED\b|\b(?i:s\.t|w\.r\.t|i\.e|e\.g)\b\.?|(?<!\.)\.(?=\s|$)|[?!](?=\s+[A-Z]|\s*$)(?<=[a-z]{{4}}.))
    |(?P<word>(?<![\w\\])[A-Za-z]{{2,}}(?>(?:-[a-z]{{2,}}|['’](?:s|t|ll|ve|re)\b)*)(?![^\W{CHINESE}]))
    |(?P<pause>[;,]|:(?!=)(?<!\d:)|:(?![=\w]))|(?P<open>[(\[{{⟨])|(?P<close>[)\]}}⟩])""",
    re.VERBOSE,
)
_BEFORE_OPERAND = "=+-−–*/^·×⋅⊙⊘@<>≤≥≠∝←∂∇√|‖"
_AFTER_OPERAND = re.compile(r"[('’ᵀ²³\[]|\.[^\s.]|\s*(?::=|\.?[*/^]|[=+·×⋅⊙⊘@∝←≔≜]|<-)")
_MINUS = re.compile(r"\s+[-−]\s|[-−]")
_OPERATORS = Phrases("grad | hess | nabla | partial | const")
_OPERATOR = re.compile(
    r"(?:\b(?:grad|hess|nabla)(?:_\S+)?|∇\S*[_²2]\S*|(?<![\w)])[d∂] ?/ ?[d∂]\w+) +$"
)  # of a derivative
_BEFORE_MINUS = words.CONCLUDING | words.SMALL  # after these, a minus sign starts a formula
_DERIVATIVE = re.compile(rf"(?i:gradient|hessian)(?:\s+of\s+{NAME}|\s+[fJLEF])\s*(?:\([^()]*\))?\s*=")
_NO_OPERATOR = re.compile(r"[=-]>\s*$|\w\^?\* +$")  # an arrow, or the star of w*
_ATTRIBUTE = words.ARTICLES | Phrases("the @ | its | their | with")
_NEAR = 40  # characters before a word that have a say in what it is
_NEXT_WORD = re.compile(r" (of|[a-z]{4,})(?![\w('^])")
_CASE = re.compile(r",\s*[a-z]\s*(?:=|≠|!=)\s*[a-z]\s*$")  # as in ", i ≠ j"


def stretches(line: str, continued: bool = False) -> Iterator[tuple[int, int]]:
    """The start and the end of each stretch that has no words in it.

    A `continued` line is followed by one that starts with an equals sign.
    """
    start = 0
    for first, last in (*_cuts(f"{line.rstrip()} =" if continued else line), (len(line), len(line))):
        own = line[start:first]
        if own.strip():
            yield start + len(own) - len(own.lstrip()), start + len(own.rstrip())
        start = last


def _cuts(line: str) -> Iterator[tuple[int, int]]:
    """Words, and the punctuation and the brackets that belong to them."""
    brackets, spoken, skip = list[bool](), 0, 0  # for each open bracket, whether it holds words
    for found in _MARKS.finditer(line):
        kind, (start, end) = found.lastgroup, found.span()
        if start < skip:
            continue
        if derivative := kind == "word" and _DERIVATIVE.match(line, start):
            skip = derivative.end()
        elif kind == "open":
            brackets.append(all(brackets) and _holds_words(line, start))
            yield from [(start, end)] * brackets[-1]
        elif kind == "close":
            yield from [(start, end)] * (bool(brackets) and brackets.pop())
        elif kind == "pause":
            if all(brackets) and not (_CASE.match(line, start) and "=" in line[spoken:start]):
                spoken = end
                yield start, end
        elif kind != "word" or _is_prose(line, found, not all(brackets), not line[spoken:start].strip()):
            spoken = end
            yield start, end


def _holds_words(line: str, opening: int) -> bool:
    """Is it the bracket of a remark, which stands apart and has a word before any other bracket?"""
    before = line[max(0, opening - _NEAR) : opening]
    if before[-1:].strip() or before.rstrip().endswith((*_BEFORE_OPERAND,)):
        return False
    inside = takewhile(
        lambda found: found.lastgroup not in ("open", "close"), _MARKS.finditer(line, opening + 1)
    )
    return any(_is_prose(line, found, True, found.start() == opening + 1) for found in inside)


def _is_prose(line: str, found: re.Match[str], enclosed: bool, first: bool) -> bool:
    """Is it a word, and no name? It is `enclosed` in a formula's brackets, or `first` of its stretch."""
    if found.lastgroup != "word":
        return found.lastgroup == "prose"
    word, before, end = found[0], line[max(0, found.start() - _NEAR) : found.start()], found.end()
    after_sign = before.rstrip().endswith((*_BEFORE_OPERAND, *"([{,;" * enclosed))
    operand = after_sign and not _NO_OPERATOR.search(before)
    if before.rstrip().endswith("=") and _is_description(line, found):
        return True
    if (operand and not first) or _AFTER_OPERAND.match(line, end):
        return not operand and line[end:].strip() == "=" and bool(words.LEADING.spells(word))
    if _MINUS.match(line, end) and not _BEFORE_MINUS.spells(word):
        return False
    if words.LEADING.spells(word):
        return True
    if is_function(word):  # as in "min J" and "the sample mean", but not "so log L"
        return first and (word in ("min", "max") or bool(_ATTRIBUTE.closes(before)))
    if _OPERATORS.spells(word) or _OPERATOR.search(before) or {word, word.removeprefix("d")} & GREEK:
        return False
    return len(word) > 3 and word[1:].islower()


def _is_description(line: str, word: re.Match[str]) -> bool:
    """Does it start the words of "W = diagonal matrix of weights"?"""
    following = _NEXT_WORD.match(line, word.end())
    own = words.ARTICLES.spells(word[0]) or (len(word[0]) > 3 and word[0].islower() and word[0] not in GREEK)
    if (
        not (own and following)
        or is_function(word[0])
        or _OPERATORS.spells(word[0])
        or words.FOLLOWING.opens(line, word.end())
    ):
        return False
    return not is_function(following[1]) and following[1] not in GREEK


def formulas_in(sentence: str, names: Collection[str]) -> list[str]:
    """The stretches of a sentence in which these names are operated on, or given as an answer."""
    sentence = _NO_FORMULA.sub(" ; ", sentence)
    own = [(start, sentence[start:end]) for start, end in stretches(sentence)]
    own = [
        (start, text)
        for start, text in own
        if any(w in names and not is_function(w) for w in re.findall(NAME, text))
    ]
    found = [text for _, text in own if is_operated(text)]
    for start, text in own[-1:] * (not found):
        lead = sentence[:start]
        offered = words.ANSWER.within(lead) and _OFFERING.closes(lead)
        found += [text] * bool(
            offered and sentence[start:].rstrip(" .") == text and text.lstrip("-0123456789") in names
        )
    return found


# A set of real numbers, a derivative that is only named, and a possessive
_NO_FORMULA = re.compile(
    rf"(?:\\mathbb\{{R\}}|\bR|ℝ)\^(?:\([^)]*\)|\S+)|[d∂](?:\^?2|²)?\s*{NAME}?\s*/\s*[d∂]\s*{NAME}(?:\^?2|²)?|['’]s\b"
)
_OFFERING = Phrases(": | is | 为 | 是")
_OPERATED = re.compile(r"[*/^@·⊙][\s(]*[-\w]|['’ᵀ²](?![a-z])|\s[-+−<>≤≥≠≈!]=?\s|\+")


def is_operated(text: str) -> bool:
    return bool(_OPERATED.search(text)) or any(map(is_function, re.findall(rf"({NAME})\(", text)))
