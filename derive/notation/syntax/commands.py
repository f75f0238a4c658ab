"""LaTeX to tokens. What only changes the look is removed: fonts, sizes, spaces, colours and alignment."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import replace

from derive.notation.functions import is_function
from derive.notation.syntax.grammar import Token
from derive.notation.syntax.plain import DIGITS, SPELLINGS


def _each(words: str, value: str) -> dict[str, str]:
    return dict.fromkeys(words.split(), value)


_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi "
    "chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega ell"
)
GREEK = frozenset(_GREEK.split())
_FONTS = (
    _each("mathbf boldsymbol bm pmb bold textbf mathbfit symbf Bold", "bold")
    | _each("mathrm text textrm operatorname mbox textnormal mathsf textsf mathtt texttt", "word")
    | _each("mathit textit", "word")
    | _each("mathbb mathds mathbbm Bbb", "double")
    | _each("mathcal mathscr mathfrak mathnormal mathop mathbin mathrel mathord boxed smash", "")
)
_SWITCHES = {"bf": "bold", "rm": "word", "sf": "word", "it": "", "cal": "", "tt": "word"}
_ACCENTS = {
    "hat": "hat", "widehat": "hat", "bar": "bar", "overline": "bar", "tilde": "tilde", "widetilde": "tilde",
    "check": "check", "dot": "dot", "ddot": "ddot", "vec": "", "overrightarrow": "", "underline": "",
}  # fmt: skip
_MARKS = (
    _each("cdot cdotp bullet", "·") | _each("times ast", "*") | _each("odot circ", ".*")
    | _each("oslash", "./") | _each("div", "/") | _each("star", "*") | _each("prime", "'")
    | _each("frac dfrac tfrac cfrac nicefrac", "frac") | _each("binom dbinom tbinom", "binom")
    | _each("dagger dag †", "dagger")
    | _each("sum ∑", "sum") | _each("prod ∏", "prod") | _each("top intercal ⊤", "top")
    | _each("vert mid lvert rvert", "|") | _each("| Vert lVert rVert parallel ∥", "‖")
    | _each("{ lbrace", "\\{") | _each("} rbrace", "\\}") | _each("lbrack", "[") | _each("rbrack", "]")
    | _each("langle ⟨", "<<") | _each("rangle ⟩", ">>") | _each("partial ∂", "partial")
    | _each("nabla ∇ triangledown bigtriangledown", "nabla") | _each("sqrt √", "sqrt")
    | _each("dots dotsb dotsc ldots cdots vdots ddots …", "...")
    | _each("colon", ":") | _each("infty ∞", "infinity")
    | _each("underbrace overbrace", "brace") | {name: name for name in ("over", "substack", "norm", "abs")}
)  # fmt: skip
_RELATIONS = (
    _each("le leq leqslant", "<=") | _each("ge geq geqslant", ">=") | _each("ne neq", "!=")
    | {"lt": "<", "gt": ">", "in": "∈", "∈": "∈", "approx": "≈", "simeq": "≈", "≈": "≈", "sim": "~"}
    | _each("equiv triangleq coloneqq doteq", "=") | _each("propto ∝", "∝") | _each("leftarrow gets ←", "←")
    | _each("Rightarrow implies Longrightarrow ⇒ therefore", "⇒")
    | _each("Leftrightarrow iff Longleftrightarrow ⇔", "⇔") | _each("to rightarrow longrightarrow →", "→")
)  # fmt: skip
_PROSE = _each("if for when", "if") | _each("otherwise else", "otherwise") | _each("where with", "where")
_ALIGNING = re.compile(
    r"(equation|align|aligned|alignat|split|gather|gathered|eqnarray|multline|displaymath)\*?"
)
_LABELS = "old|new|true|init|prev|next|ref|target|train|test|obs|pred|opt|ridge|lasso|MAP|MLE|OLS"
_WORD = re.compile(r"(?=...)[A-Za-z][a-z]*[aeio][a-z]*|[A-Z]{3,}")
_UNSPACED = re.compile(r"[a-z]?(log|exp|sin|cos)[a-z]")  # as in xlogx
_NOTHING = r"""\\(?:q?quad|hfill|eqno)\s*\(\d+(?:\.\d+)*[a-z]?\)(?=\s*(?:\$|\\\\|\\end|\\\]|\Z))
    |\s|[$~\u200b\ufeff]|(?<!\S)%[^\n]*|%(?=\n)|\\[,;:!> \n\[\]()]
    |\\(?:q?quad|(?:display|text|script|scriptscript)style|(?:no)?limits|nonumber|notag|(?:thin|en|med)space
        |small|large|Large|LARGE|normalsize|tiny|huge|middle|allowbreak)(?![A-Za-z])
    |\\(?:label|tag|color|textcolor|hspace|[hv]?phantom)\*?\s*\{[^{}]*\}"""
_TOKEN = re.compile(
    rf"""(?P<row>\\\\(?:\[[\d.]+\w+\])?)|(?P<break>\n)|{_NOTHING}
    |\\(?P<size>left|right|[Bb]igg?[lrm]?)(?![A-Za-z])\s*(?P<blank>\.)?
    |\\(?P<environment>begin|end)\s*\{{(?P<title>[\w*]+)\}}(?:(?<=array\}})\s*\{{[lcr|\s]*\}})?
    |\\(?:text|mbox|textrm|mathrm)\s*\{{[\s,]*(?P<prose>{"|".join(_PROSE)})?[\s,.]*\}}
    |(?P<forall>\\forall(?![A-Za-z])|∀|\\text\s*\{{[\s,]*for\s+(?:all|each|every)\s*\}})
    |(?P<sentence>\\(?:text|mbox|textrm)\s*\{{\s*[^{{}}\s]+\s+[^{{}}\s][^{{}}]*\}})
    |\\(?:stackrel|overset)\s*\{{(?:[^{{}}]|\{{[^{{}}]*\}})*\}}\s*(?P<annotated>=|\{{=\}})
    |\\(?P<command>operatorname\*|[A-Za-z]+|.)
    |(?P<number>(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:e-?[0-9]+)?)
    |(?P<letters>[A-Za-z]+)
    |(?P<relation>[<>=:]=|(?<=\s)!=|[=<>≤≥≠])
    |(?P<raised>⁻?[²³¹⁰⁴-⁹]+)|(?P<lowered>[₀-₉]+)
    |(?P<other>\.\.\.?|\.[*/]|.)""",
    re.VERBOSE | re.DOTALL,
)


def tokens(text: str, names: Collection[str]) -> list[Token]:
    found = list(_spelled(text, _uncrossed(_styled(text, list(_scanned(text)))), {*GREEK, "lam", *names}))
    found = list(_bare_functions(found))
    while found and (found[-1].kind in (",", ";", "break") or found[-1].text == "."):
        found.pop()
    return found


def _scanned(text: str) -> Iterator[Token]:
    tables, side = [False], ""  # whether each open environment has cells; what \left or \right has said
    for found in _TOKEN.finditer(text):
        kind, place = found.lastgroup, found.span()
        if found["size"]:
            side = "open" if found["size"][-1] in "tl" and found["size"] != "right" else "close"
            side = "" if found["size"][-1] in "gm" else side
            if found["blank"]:
                yield Token("blank", *place, style=side)
                side = ""
        elif found["environment"]:
            if not _ALIGNING.fullmatch(found["title"]):
                yield Token(found["environment"], *place, found["title"])
                tables = [*tables, True] if found["environment"] == "begin" else tables[:-1] or [False]
        elif kind in ("row", "break") or found[0] == "&":
            cell = tables[-1] and kind != "break"
            if cell or kind == "row" or (kind == "break" and not tables[-1]):
                yield Token(("row" if kind == "row" else "&") if cell else "break", *place, found[0])
        elif kind in ("raised", "lowered"):
            marks = ["^" if kind == "raised" else "_", "{", *"-" * ("⁻" in found[0]), "number", "}"]
            yield from (Token(mark, *place, found[0].lstrip("⁻").translate(DIGITS)) for mark in marks)
        elif kind:
            token = _token(kind, found[kind], *place)
            if side and token.text in ("<", ">"):
                token = replace(token, kind=token.text * 2)
            yield replace(token, style=token.style or side) if token.kind in "|‖" else token
            side = ""


def _token(kind: str, word: str, start: int, end: int) -> Token:
    if kind in ("forall", "sentence"):
        return Token("forall" if kind == "forall" else "unknown", start, end, word)
    if kind == "prose":
        return Token(_PROSE[word], start, end, word)
    if kind in ("number", "letters", "relation", "annotated"):
        kind = "relation" if kind == "annotated" else kind
        return Token(kind, start, end, SPELLINGS.get(word, word).strip("{}"))
    if kind == "other" and word.isascii():
        return Token(
            {"...": "...", "..": "..."}.get(word, word if word not in '.#%?"`@' else "unknown"),
            start,
            end,
            word,
        )
    word = word.rstrip("*") or word
    if word in _MARKS:
        side = {"l": "open", "r": "close"}.get(word[0], "") if word[1:].lower() == "vert" else ""
        return Token(_MARKS[word], start, end, word, side)
    if word in _RELATIONS:
        return Token("relation", start, end, _RELATIONS[word])
    if kind == "other":
        return _character(word, start, end)
    for table, mark in ((_FONTS, "font"), (_SWITCHES, "switch"), (_ACCENTS, "accent")):
        if word in table:
            return Token(mark, start, end, table[word])
    if (letter := word.removeprefix("var")) in GREEK:
        return Token("name", start, end, letter, "latex")
    if word == "_":
        return Token("letters", start, end, word)
    known = is_function(word) or word in ("arg", "argmin", "argmax")
    return Token("function" if known else "unknown", start, end, word)


def _character(character: str, start: int, end: int) -> Token:
    plain = unicodedata.normalize("NFKC", character)
    if greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(plain[0], "")):
        spelled = greek[2].replace("LAMDA", "LAMBDA").lower()
        return Token("name", start, end, spelled if greek[1] == "SMALL" else spelled.title(), "latex")
    if character in SPELLINGS or plain in tuple("(),;‖"):
        mark = "·" if character in "·⋅" else SPELLINGS.get(character, plain)
        return Token(mark, start, end, character)
    letter = "ell" if character == "ℓ" else plain
    return Token("name" if plain.isalpha() else "unknown", start, end, letter, "latex")


def _styled(text: str, scanned: list[Token]) -> list[Token]:
    """Without font commands and their braces, which do not group; each token has its font as its style."""
    # Each group has its font, whether its braces stay, and whether its rows are the conditions of a sum.
    styled, groups, pending = list[Token](), [("", True, False)], None
    for token in scanned:
        font = groups[-1][0] if pending is None else pending or groups[-1][0]
        if token.kind == "font":
            pending = "bold" if "bold" in (font, token.text) else token.text or font
            continue
        if token.kind == "switch":
            groups[-1] = (token.text, *groups[-1][1:])
            continue
        if token.kind == "{":
            # After _, ^ or an accent the braces are needed, as in x_\text{min}.
            stays = pending is None or (bool(styled) and styled[-1].kind in ("_", "^", "accent", "frac"))
            groups.append((font, stays, bool(styled) and styled[-1].kind == "substack"))
            styled += [token] * stays
        elif token.kind == "}" and groups[1:]:
            styled += [token] * groups.pop()[1]
        elif token.kind == "letters" and pending is not None and token.text[1:]:
            styled.append(Token("letters", token.start, token.start + 1, token.text[0], font))
            styled.append(Token("letters", token.start + 1, token.end, token.text[1:], groups[-1][0]))
        elif token.kind in ("letters", "number", "name"):
            if font == "word" and styled and styled[-1].style == font and styled[-1].end == token.start:
                first = styled.pop()  # as in \mathrm{norm2} and \text{x\_hat}
                token = replace(first, end=token.end, text=first.text + token.text)
            styled.append(replace(token, style=font or token.style))
        elif token.kind == "blank":
            styled += [replace(token, kind="\\}")] * (token.style == "close" and _brace_is_open(styled))
        elif token.text == "\\\\" and groups[-1][2]:
            styled.append(replace(token, kind=","))
        elif not (token.kind == "break" and styled and styled[-1].kind == "break"):
            styled.append(token)
        pending = None
    unclosed = sum(not stays for _, stays, _ in groups)
    return styled + [Token("{", text.rindex("{"), text.rindex("{") + 1) for _ in range(bool(unclosed))]


def _uncrossed(styled: list[Token]) -> list[Token]:
    """Without the braces that cross a bracket, as in [{a + b]}: they do not show, so they group nothing."""
    opened, crossing, depth = list[tuple[int, int]](), set(), 0
    for k, token in enumerate(styled):
        depth += (token.kind in ("(", "[")) - (token.kind in (")", "]"))
        if token.kind == "{":
            opened.append((k, depth))
        elif token.kind == "}" and opened:
            start, before = opened.pop()
            argument = start and styled[start - 1].kind in ("_", "^", "frac", "sqrt", "binom", "accent")
            crossing |= {start, k} if before != depth and not argument else set()
    return [token for k, token in enumerate(styled) if k not in crossing]


def _brace_is_open(styled: list[Token]) -> bool:
    """Does \\right. end a list of cases?"""
    return any(token.kind == "end" for token in styled[-2:])


def _spelled(text: str, styled: list[Token], words: set[str]) -> Iterator[Token]:
    """Each run of letters as a word, a function's name, or letters that are names of their own."""
    runs = [token.text for token in styled if token.kind == "letters" and token.style != "word"]
    symbols = words | {letter for run in runs if not _WORD.fullmatch(run) for letter in run}
    for k, token in enumerate(styled):
        if token.kind != "letters":
            yield token
            continue
        run, style = token.text, "latex" if token.style in ("", "word") else token.style
        before, after = styled[k - 1].kind if k else "", styled[k + 1].kind if k + 1 < len(styled) else ""
        # Only the first letter of x_ij is below the line, and the T of w^Tx above it.
        first = int(before in ("_", "^", "accent") and token.style != "word")
        cuts = [*range(first, len(run) - 1)] if after == "(" and token.style != "word" else [first]
        cuts = [] if after in ("}", ",") and token.style != "word" else cuts  # as in x_{tr}
        cut = next((c for c in cuts if run[c + 1 :] and _is_function(run[c:], words)), len(run))
        raised = [each.kind for each in styled[max(k - 3, 0) : k] if each.kind != "("][-2:] == ["^", "{"]
        if raised and after in ("}", ")") and re.fullmatch(_LABELS, run):  # as in θ^{old}
            token = replace(token, style="word")
        elif cut == len(run) and not token.style and run not in words and _is_word(styled, k, symbols):
            if _UNSPACED.fullmatch(run) and run[-1] in symbols and after != "(":
                yield replace(token, kind="unknown")
                continue
            token = replace(token, style="word")
        if cut == len(run) and (token.style == "word" or run[first:] in words):
            cut = first
        for place, letter in enumerate(run[:cut], token.start):
            yield Token("name", place, place + 1, letter, style)
        if word := run[cut:]:
            kind = "function" if _is_function(word, words) else "name"
            upright = token.style == "word" and kind == "name"
            yield Token(kind, token.start + cut, token.end, word, "word" if upright else style)


def _is_word(styled: list[Token], k: int, symbols: set[str]) -> bool:
    """Is this run of italic letters a word, as pred and MSE are? Nothing else has two of its letters."""
    run, before = styled[k].text, [token.kind for token in styled[max(k - 2, 0) : k]]
    after = styled[k + 1].kind if k + 1 < len(styled) else ""
    if (
        not _WORD.fullmatch(run)
        or before[-1:] in (["_"], ["^"], ["accent"])
        or before in (["_", "{"], ["^", "{"])
    ):
        return False
    if run.isupper():
        return not k and after in ("relation", "(") and symbols.isdisjoint(run)
    return len(set(run) - symbols) > 1 and not (run[-1] == "e" and after == "^")


def _bare_functions(spelled: list[Token]) -> Iterator[Token]:
    """A function's name is a label in a subscript, as in \\lambda_{\\max}, and needs no braces."""
    kinds, skipped = ["", "", *(token.kind for token in spelled), ""], set()
    for k in range(len(spelled)):
        if kinds[k + 1 : k + 4] == ["{", "function", "}"] and kinds[k] != "_":
            skipped |= {k - 1, k + 1}
    for k, token in enumerate(spelled):
        label = token.kind == "function" and (kinds[k + 1] == "_" or kinds[k : k + 2] == ["_", "{"])
        if label and kinds[k + 3] != "(":
            yield replace(token, kind="name", style="word")
        elif k not in skipped:
            yield token


def _is_function(word: str, words: set[str]) -> bool:
    return word not in words and (is_function(word) or word in ("arg", "argmin", "argmax"))
