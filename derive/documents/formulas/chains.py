"""A formula cut into chains, a = b = c, so that a side which cannot be read spoils no other."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from derive.documents.excerpt import Excerpt
from derive.documents.formulas.spelling import GROUP, TEXT
from derive.documents.pieces import ENVIRONMENTS

_END = "(?![A-Za-z])"
_WORDS = (
    "where|with|if|iff|for|and|or|since|so|then|let|set|otherwise|else|by|as|because|when|thus|hence|therefore"
    r"|all|is|i\.e\.|s\.\s*t\.?|st|given|gives|but|from|using|implies"
)
_MARKS = re.compile(
    rf"""(?:[Σ∑Π∏]|\b(?:sum|prod))\s*_?\s*[ijknt]\s*=(?=\s*\d)
    |(?P<defines>:\s*=|=:|<-(?=\s|[^\W\d])|\\(?:triangleq|coloneqq|equiv|doteq|leftarrow|gets|defeq){_END}|[≡≜←≔]
        |\\(?:stackrel|overset)\s*\{{[^=]{{0,20}}?(?:def|\\Delta|\\triangle)[^=]{{0,8}}=\s*\}}?)
    |(?P<equals>\\(?:stackrel|overset|underset)\s*{GROUP}\s*(?:=|\{{\s*=\s*\}})|\\xlongequal\s*{GROUP}|==?(?![=>]))
    |(?P<implies>\\(?:[Ll]ong)?(?:[Rr]ightarrow|[Ll]eftrightarrow){_END}|\\(?:implies|iff|therefore|rArr){_END}
        |<?==?>|--?>|[⇒⟹⇔⟺∴→])
    |(?P<compares>[<>]=?|!=|[≤≥≠≈∝∈~](?<!~)|\\(?:[lg]eq?(?:slant)?|[lg]t|neq?|approx|simeq|sim|propto|in|to|succeq|succ|ll|gg|mapsto|subset\w*){_END})
    |(?P<row>\\\\(?:\s*\[[-\d.]+\w+\])?)
    |(?P<words>(?:\(\s*)?(?:{TEXT}\s*\{{[\s,(]*(?i:{_WORDS})[\s,:]*\}}
        |\\(?:text\w*|mbox|intertext)\s*\{{(?=[^{{}}]*(?:[A-Za-z.,]\s+[\w$(]|[^\x00-\x7f]|(?<![A-Za-z])\())(?:[^{{}}]|{GROUP})*\}})
        |\bs\.\s*t\b\.?|\\(?:forall|because){_END}|[\u4e00-\u9fff]+|\b(?:where|if|for|and|otherwise)\b(?!\([^()]*[<>]))
    |(?P<comma>[,;:，；：。、]|\.(?=\s*(?:$|\\\\|\\q|\\end))(?<!\.\.)(?<!\\right\.))
    |(?P<gap>(?:\\q?quad{_END}\s*)+|&\s*&|(?:\\[ ;]\s*){{3,}})
    |(?P<column>&)
    |(?P<open>\\begin\s*\{{[\w*]+\}}|\\left\s*(?:<|\\langle)|\\langle|\\\{{|[({{\[⟨])
    |(?P<close>\\end\s*\{{[\w*]+\}}|\\right\s*(?:>|\\rangle|\.)|\\rangle|\\\}}|[)}}\]⟩])
    |\\[A-Za-z]+|\\.""",
    re.VERBOSE | re.DOTALL,
)
_LAYOUT = re.compile(
    r"\\(?:displaylines|eqalign)(?=\s*\{)|\\begin\s*\{(?:align(?:ed)?at|IEEEeqnarray)\*?\}\s*\{\w+\}"
    rf"|\\(?:begin|end)\s*\{{(?:{ENVIRONMENTS}|subequations)\}}|\\left\s*\.(?=\s*\\begin)"
)
# A table that stands alone and holds equations only lays them out.
_SYSTEM = re.compile(
    r"(?:^|(?<=arrow)|(?<=\\\\))[\s&]*(?P<open>(?:\\left\s*\\\{)?\s*\\begin\s*\{(?P<title>array|cases|matrix)\}(?:\s*\{[lcr|@{}\s]*?\}(?!\}))?)"
    r"(?P<body>.*=.*?)(?P<close>\\end\s*\{(?P=title)\}\s*(?:\\right\s*\.)?)"
    r"|^\s*(?P<brace>\\left\s*\\\{)(?P<rows>.*=.*)(?P<blank>\\right\s*\.)",
    re.DOTALL,
)
_BLANK = r"(?:\s|&|~|\\[,;:! ]|\\q?quad(?![A-Za-z]))"
_LEADING, _TRAILING = re.compile(f"{_BLANK}*"), re.compile(rf"(?:{_BLANK}|\\(?!.)|(?<![.t])\.)+$")
_OPERATOR = r"(?:[-+*/]|\\(?:times|cdot|odot)(?![A-Za-z]))"
_CONTINUES = re.compile(rf"{_BLANK}*(?:\\left\s*\.\s*)?{_OPERATOR}")
_UNFINISHED = re.compile(rf"{_OPERATOR}{_BLANK}*$")
_ASIDE = re.compile(
    r"(?<=[\s\d})])\(\s*(?:[ijkn]\s*(?:=|\\neq?)[^()]*|\d+[.-]\d+[.\d]*(?<!\(0\.\d))\)\s*$|(?<=\s\s)\(\d+\)\s*$"
)


@dataclass
class Chain:
    """`signs` has "=", ":=" or the sign of another relation for each side but the first.

    `words` led up to it inside the formula. An `aside` follows another chain in its row.
    """

    sides: list[Excerpt]
    signs: list[str] = field(default_factory=list)
    words: str = ""
    implied: bool = False
    aside: bool = False
    row: int = 0


def chains(formula: Excerpt, plain: bool = False) -> list[Chain]:
    """An empty side at the start or the end means that a chain runs across formulas.

    A formula in `plain` text has no layout around its sides.
    """
    formula = formula if plain else unwrapped(formula)
    found, row, words, implied = list[Chain](), 0, "", False
    for before, after, chain in _segments(formula, Excerpt.strip if plain else _trimmed):
        row += before.lastgroup == "row" if before else 0
        words += before[0] if before and before.lastgroup == "words" else ""
        implied |= bool(before and before.lastgroup == "implies")
        if not chain.signs and not chain.sides[0].text:
            continue
        main = next((each for each in reversed(found) if not each.aside), None)
        if main and _joined(main, chain, before.lastgroup if before else "", main is found[-1], implied):
            main.row = row
        else:
            chain.aside = bool(main and main.row == row and main.signs and not implied and not _is_case(main))
            chain.words, chain.implied, chain.row = words, implied, row
            found.append(chain)
        words, implied = "" if after is None or after.lastgroup != "comma" or chain.signs else words, False
    return found


def _is_case(chain: Chain) -> bool:
    return len(chain.sides[0].text) == 1 and chain.sides[0].text in "ijkl"


def _joined(main: Chain, chain: Chain, joint: str | None, adjacent: bool, implied: bool) -> bool:
    """Add `chain` to `main` if it only carries it on."""
    last, first = main.sides[-1], chain.sides[0]
    if not first.text:
        if not last.text and main.signs:  # a row that ends in =, and the next starts with it
            del main.sides[-1], main.signs[-1]
    elif implied or not adjacent or joint not in ("row", "gap"):
        return False
    elif not last.text:
        if chain.signs and joint == "row" and _is_heading(first):
            del main.sides[-1], main.signs[-1]
            return False
        main.sides[-1] = first
    elif _UNFINISHED.search(last.text) or (
        (
            _CONTINUES.match(first.text)
            and not (chain.signs and main.signs and joint == "row" and first.text[0] == "-")
        )
        or (joint == "gap" and not main.signs and re.search(r"min|max|sum", last.text))
    ):
        main.sides[-1] = Excerpt.join([last, last[-1:].standing_for(" "), first])
    else:
        return False
    main.sides += chain.sides[1:]
    main.signs += chain.signs
    return True


def _is_heading(side: Excerpt) -> bool:
    """Is it a name or a derivative, with which a new chain starts?"""
    return not re.search(r"[-+]|\\sum", re.sub(GROUP, "", side.text))


def _segments(
    formula: Excerpt, trimmed: Callable[[Excerpt], Excerpt]
) -> Iterator[tuple[re.Match[str] | None, re.Match[str] | None, Chain]]:
    """The stretches between separators, with the separator on either side."""
    chain, done, before = Chain([]), 0, None
    for mark in _without_idle_columns(list(_outside_brackets(formula.text))):
        chain.sides.append(trimmed(formula[done : mark.start()]))
        done = mark.end()
        if mark.lastgroup in ("defines", "equals", "compares"):
            chain.signs.append({"defines": ":=", "equals": "="}.get(mark.lastgroup or "", mark[0]))
        else:
            yield before, mark, chain
            chain, before = Chain([]), mark
    chain.sides.append(trimmed(formula[done:]))
    yield before, None, chain


def _without_idle_columns(marks: list[re.Match[str]]) -> Iterator[re.Match[str]]:
    """An & only aligns, but for the one that parts the equations of a &= b & c &= d."""
    for k, mark in enumerate(marks):
        if mark.lastgroup == "column":
            kinds = [each.lastgroup for each in (*marks[max(0, k - 1) : k], *marks[k + 1 : k + 3])]
            if kinds != ["equals", "column", "equals"]:
                continue
            text, (before, _, after, sign) = mark.string, marks[k - 1 : k + 3]
            sides = text[before.end() : mark.start()], text[mark.end() : after.start()]
            if not all(side.strip() for side in sides) or text[after.end() : sign.start()].strip():
                continue
        yield mark


def _trimmed(side: Excerpt) -> Excerpt:
    side = side[len(_LEADING.findall(side.text)[0]) :]
    for pattern in (_TRAILING, _ASIDE, _TRAILING):
        if found := pattern.search(side.text, max(0, len(side) - 80)):
            side = side[: found.start()]
    return side


def _outside_brackets(text: str) -> Iterator[re.Match[str]]:
    """A bracket that is not closed before the next row of the chain holds nothing."""
    marks, stack, held = list[re.Match[str]](), list[tuple[str, int]](), 0
    for mark in _MARKS.finditer(text):
        if mark.lastgroup == "open":
            stack.append((mark[0], len(marks)))
            held += _is_firm(mark[0])
        elif mark.lastgroup == "close":
            firm = mark[0] == "}" or mark[0].startswith(r"\end")
            while firm and held and not _is_firm(stack[-1][0]):
                stack.pop()
            if stack and firm == _is_firm(stack[-1][0]):
                held -= firm
                del marks[stack.pop()[1] :]
        elif mark.lastgroup:
            if (
                mark.lastgroup == "equals"
                and not held
                and re.search(r"(?:&|\\\\)\s*$", text[: mark.start()][-9:])
            ):
                stack.clear()
            if mark.lastgroup == "words" and mark[0][0] == "(":
                stack.append(("(", len(marks) + 1))
            marks.append(mark)
    return iter(marks)


def _is_firm(opening: str) -> bool:
    return opening == "{" or opening.startswith(r"\begin")


def unwrapped(formula: Excerpt) -> Excerpt:
    """With blanks for the environments and braces that stand around whole equations."""
    text = _LAYOUT.sub(lambda found: " " * len(found[0]), formula.text)
    blanks = list[tuple[int, int]]()
    if found := _SYSTEM.search(text):
        blanks += [found.span(name) for name in ("open", "close", "brace", "blank") if found[name]]
    stack: list[tuple[int, bool]] = []
    for found in re.finditer(r"\\[{}\\]|[{}]|=", text):
        if found[0] == "{":
            stack.append((found.start(), False))
        elif found[0] == "=" and stack:
            stack[-1] = (stack[-1][0], True)
        elif found[0] == "}" and stack:
            start, equation = stack.pop()
            own = text[start + 1 : found.start()]
            free = re.search(
                r"(?:^|[&{,]|\\\\|\{[lcr]+\}|\\(?:large|Large|small))\s*$", text[max(0, start - 40) : start]
            )
            if (
                equation
                and free
                and own.count("(") == own.count(")")
                and not re.search(r"[_^]\s*\{\s*$", text[:start][-9:])
            ):
                blanks += [(start, start + 1), found.span()]
                stack[-1:] = [(place, True) for place, _ in stack[-1:]]
    letters = list(text)
    for start, end in blanks:
        letters[start:end] = " " * (end - start)
    return Excerpt("".join(letters), formula.origins)
