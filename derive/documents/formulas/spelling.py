"""LaTeX as people type it, respelled for the grammar."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import accumulate

from derive.documents.excerpt import Excerpt
from derive.documents.formulas.guesses import guesses
from derive.errors import InputError, NotationError
from derive.notation.functions import function_named
from derive.notation.syntax import Syntax, read_latex
from derive.notation.syntax.commands import GREEK

GREEK_WORDS = "|".join(sorted(GREEK, key=lambda word: (-len(word), word)))
GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})*\}"
TEXT = r"\\(?:text(?:rm|it|bf|sf|tt|normal)?|mbox|mathrm|operatorname\*?)"
_ACRONYMS = (
    r"MSE|SSE|RSS|SSR|SST|TSS|ESS|MAE|NLL|BCE|ELBO|KL|MLE|MAP|OLS|Var|var|Cov|cov|net|out|err|new|old|obj|log"
)
_WORD = re.compile(rf"(?<![A-Za-z\\])(?:{_ACRONYMS}|(?=[a-zA-Z]*[aeiou])[A-Za-z][a-z]{{3,}})(?![A-Za-z])")
_MARKUP = re.compile(
    r"\\(?:math[a-z]+|boldsymbol|bm|pmb|text[a-z]*|operatorname)\s*\{?\s*|\\(?:left|[Bb]igg?l?)\s*"
)
_CLOSING = re.compile(r"\s*\}")
_INTEGRAL = re.compile(
    rf"""\\int(?:\s*[_^]\s*(?:{GROUP}|\\?\w+?\b|\w)){{0,2}}
    (?P<body>(?:(?!\\int|\\\\|&)[^=]){{1,400}}?)(?:\\[,; ]|\s){{0,9}}
    (?:\\(?:mathrm|text|rm)\s*\{{?\s*d\s*\}}?|(?<![A-Za-z\\])d)\s*
    (?P<by>(?:\\(?:mathbf|boldsymbol|vec|bm)\s*)?(?:\\[A-Za-z]+|[A-Za-z]|\{{\\?\w+\}})(?:[_^](?:\w|{GROUP}))?)
    (?!\s*\}}\s*\{{)""",
    re.VERBOSE,
)
_SPACE, _END, _SIGN = r"(?:\s|\\[,;:! ]|~)*", "(?![A-Za-z])", r"(\\sum|\\prod)"
_SUBSCRIPT = r"(?:[^{}|]|\{[^{}]*\})*"
_BRACED_SIGN = rf"\{{\s*({_SIGN}(?:\s*[_^]\s*(?:{GROUP}|\w)){{1,2}})\s*\}}"
_BARS = r"(?:\|\||\\\||\\Vert|\\parallel)"
_ARGUMENT = r"(?:(?!\\[lr]?Vert|\\\||\\parallel)[^()|]|\([^()]{1,60}\)){1,60}"
EXPECTATION = "Ɛ"  # the grammar drops fonts, so 𝔼 needs a letter of its own

Spellings = Sequence[tuple[str, str | Callable[[re.Match[str]], str]]]


def _word(text: str) -> str:
    return r"\mathrm{" + re.sub(r"\W", "", text.replace("+", "plus").replace("-", "minus")) + "}"


def _distribution(below: str) -> str:
    """Of what stands under an E, only a distribution is kept."""
    found = re.fullmatch(r"\{?(?:.*\\sim\b)?\s*([pqPQ](?:_\\?\w+)?\s*(?:(?:\\left)?\([^:]*\))?)\s*\}?", below)
    return f"_{{{found[1]}}}" if found else ""


_UNSEEN: Spellings = (
    (r"\\tag\s*\d+", " "),
    (rf"[\u200b-\u200f\u2061\ufeff\ufe0f]|\\(?:label|tag|eqno|hspace|vspace|require)\*?\s*{GROUP}", " "),
    (rf"\\(?:nonumber|notag|displaystyle|textstyle|hfill|qedhere|strut|mathop|(?:no)?limits){_END}", " "),
    (r"\\(?:text)?color\s*(?:\[\w+\])?\{[^{}]*\}", " "),
    (r"\\(?:[bx]?cancel|boxed|fbox|bbox(?:\[[^\]]*\])?)(?=\s*\{)", " "),
    (r"\{\s*\}(?!\s*[_^])|[_^]\s*(?=[)=]|$)", " "),
    (r"\\_(?=[{\d]|[a-z](?![a-z]))", "_"),  # escaped for Markdown, as are the next
    (r"(\\left|\\right)\\{1,2}([()])", r"\1\2"),
    (r"\\\|\\\|", r"\\|"),
    (r"(\\left|\\right)\\(\\[{}])", r"\1\2"),
    (r"\\mathbin\s*\{?@\}?|@", " "),
)
_SIGNS: Spellings = (
    (rf"\\(?:newline|cr){_END}", r"\\\\"),
    (r"\\cdot\s*\*", r"\\odot "),  # MATLAB's .*
    (TEXT + r"\s*\{\s*([-+=()\[\]]|\d+)\s*\}", r"\1"),
    (r"\{\s*([-+=])\s*\}(?<![_^]...)", r"\1"),
    (rf"=\s*[_^]\s*{GROUP}", "="),  # a reason that is written under the sign
    (rf"\\([lr])brace{_END}", lambda found: r"\{" if found[1] == "l" else r"\}"),
    (rf"(\({_ARGUMENT}){_BARS}(?={_ARGUMENT}\))", r"\1,"),  # the lone double bar of D(q ‖ p)
    (r"\\not\s*=|!=(?=\s*[a-z0]\b)", r"\\neq "),
    ("[＝（）]", lambda found: unicodedata.normalize("NFKC", found[0])),
    (r"\\Arrowvert|\\mid\s*\\mid", r"\\Vert "),
    (r"\\[lr]vert(?=[^|]*\))(?!.*\\rvert)(?<!\\rvert)", r"\\mid"),  # as in p(x \lvert y)
    (rf"{TEXT}\s*\{{\s*\(\d[\d.a-z-]*\)\s*\}}|^\s*\(\d\)(?=\s*[\\A-Za-z])", " "),  # an equation's number
    (r"/\s*(2\s*(?:[mnN]|\\sigma\s*\^(?:2|\{2\})))(?![\w^])", r"/{(\1)}"),  # 1/2m
    (
        r"(?:(?:~|\\[ ;]|\\q?quad|\s){2,}(?<=[~ d;])|&\s*)\((?:\d{1,2}|\*)\)(?=\s*(?:\\\\|\\end|$))",
        " ",
    ),  # and at the end of a row
    (
        rf"&\s*{TEXT}\s*\{{\s*[A-Za-z]{{5,}}\s*\}}(?=\s*(?:\\\\(?!\s*&?\s*\\text)|\\end\{{(?:al|eq|sp)|$))",
        " ",
    ),  # a reason in one word
    (rf"^\s*{TEXT}\s*\{{\s*[A-Za-z]+\s*:\s*\}}", " "),  # a caption
    (r"[(（][^()（）=]*[\u4e00-\u9fff][^()（）=]*[)）]", " "),  # a remark
    (
        r"^(\s*[\w\\{}]+\s*)(?:\||\\mid)[^|=]{1,12}=[^|=]{1,12}?(?=\\sim\b)",
        r"\1_{\\mathrm{given}}",
    ),  # x | y = 1 ~ N
)
_RULE = r"\{?\s*(?:\||\\mid|\\vert)\s*\}?"  # that is drawn above and below a column
_DASH = r"(?:\{-+\}|-+|—|\\text\{-+\})"
_TABLES: Spellings = (
    (rf"(?:(?<=\}})|\\\\)\s*{_RULE}(?:\s*&\s*(?:{_RULE}|\\[cl]?dots)?)+\s*(?=\\end)", " "),
    (rf"(?<=[a-z]\}})\s*{_RULE}(?:\s*&\s*(?:{_RULE}|\\[cl]?dots)?)+\s*\\\\", " "),
    (rf"(?:(?<=[a-z]\}})|(?<=\\\\))\s*{_DASH}\s*&([^&]+)&\s*{_DASH}\s*(?=\\\\|\\end)", r"\1"),
    (r"(?:(?<=[a-z]\})|(?<=\\\\))\s*-([^&-]{1,60})-\s*(?=\\\\|\\end)", r"\1"),
    (r"(?<=\\\\)\s*&\s*(\{?\\vdots\}?)\s*&?\s*(?=\\\\)", r"\1"),
    (r"\.{4,6}|\\cdot(?:\s*\\cdot){2}(?![a-z])", r"\\dots "),
    (r"\\begin\{vmatrix\}", r"\\det\\begin{pmatrix}"),
    (r"\\end\{vmatrix\}", r"\\end{pmatrix}"),
)
_OPERATORS: Spellings = (
    (r"(?<![A-Za-z\\{])(log|ln|exp)(?=[A-Z]|[a-z]\b)", r"\\\1 "),
    (r"(?<![A-Za-z\\{_^])([mnN])(log|ln)(?![a-z])", r"\1\\\2 "),
    (
        rf"(?<![_^}}])(?:{_BRACED_SIGN})+",
        lambda found: re.sub(_BRACED_SIGN, r"\1 ", found[0]),
    ),
    (r"(\\frac\s*\{\s*(?:\\partial|d)\s*\}\s*" + GROUP + rf")\s*\\cdot{_END}", r"\1 "),
    (
        r"\\partial\s*(\^\s*2)?\s*/\s*(\()?(\\partial\s*\\?\w+(?:\s*\^\s*2)?)(?(2)\))",
        r"\\frac{\\partial\1}{\3}",
    ),
    (r"(?<![A-Za-z\\{])(LL|sgn)(?=\s*(?:\\left)?\()", r"\\mathrm{\1}"),
    (r"(?<![A-Za-z\\{])(d|\\partial)\s*(\\(?:ln|log)\s*\\?\w+)\s*/\s*\1(\s*\\?\w+)", r"\\frac{\1 \2}{\1\3}"),
    (r"(\()?\b([fgh])\s*\\circ\s*([fgh])(?(1)\))\s*(\([^()]*\))", r"\2(\3\4)"),
    (r"\\lim(?=\s*_\s*\{[^{}]*\\(?:to|rightarrow)\s*\w)", r"\\sum"),  # the grammar reads it as it does a sum
    (
        rf"(?:\\left\s*\.)?\s*(\\[dt]?frac\s*{GROUP}\s*{GROUP})\s*(?:\\right|\\[Bb]igg?r?)?\s*(?:\||\\r?vert)"
        r"\s*_\s*\{(\s*\\?\w+\s*)=([^{}=]*(?:\{[^{}]*\})?)\}",
        r"{\\sum_{\2 \\to \3} \1}",
    ),  # and so a derivative at a point
    (r"(?<=\{)sgn(?=\})", "sign"),
    (rf"{TEXT}\s*\{{\s*sigm\s*\}}", r"\\mathrm{sigmoid}"),
    (
        r"(?:^|(?<=[=&]))\s*\\?(min|max)(?![a-z]|\s*(?:[_^(\[{]|\\left|\\\{|\\[Bb]ig|\\limits))",
        r"\\\1_0 ",
    ),  # by what is understood
    (r"(?i)(?:trace|\\tr)(?![a-z])", " tr "),
    (rf"\\(diag|sigmoid|softmax|sign|Var|Cov|KL|relu){_END}", r"\\mathrm{\1}"),
    (rf"(?:\\|{TEXT}\s*)?(\{{\s*)?\\?arg{_SPACE}\\?(min|max)(?(1)\s*\}})", r"\\arg\2 "),
    (rf"{TEXT}\s*\{{\s*(arg|min|max)\s*\}}", r"\\\1 "),
    (
        rf"\\underset\s*({GROUP})\s*(\{{\s*)?(\\arg ?)?\\{{0,2}}((?:arg)?(?:min|max))\s*(?(2)\}})",
        r"\3\\\4_\1",
    ),
    (rf"(?:\\arg|\{{arg\}}|(?<![A-Za-z\\{{])arg){_SPACE}\\(min|max)", r"\\arg\1"),
    (r"(?<![_^])\{\s*(\\(?:(?:arg)?(?:min|max)|sum|prod|partial|nabla|log|exp))\s*\}", r"\1 "),
    (r"(\\[dt]?frac)(?:\s*(\d)|\s+([A-Za-z]))\s*([A-Za-z\d])", r"\1{\2\3}{\4}"),
    (rf"(?<=\\frac)\s*\\partial{_END}", r"{\\partial}"),
    (rf"\\overset\s*({GROUP})\s*\{{\s*\\underset\s*({GROUP})\s*{_SIGN}\s*\}}", r"\3_\2^\1"),
    (rf"\\underset\s*({GROUP})\s*\{{\s*\\overset\s*({GROUP})\s*{_SIGN}\s*\}}", r"\3_\1^\2"),
    (rf"\\underset\s*({GROUP})\s*{_SIGN}", r"\2_\1"),
    (r"\\(?:mathbb|mathbf|mathrm|operatorname|text)\s*(?:\{\s*E\s*\}| E)", EXPECTATION),
    (
        rf"(?<![A-Z\\])(?<![A-Za-z\\][a-z])E(?=\s*(?:_\s*(?:\w|{GROUP}))?\s*(?:\\left|\\[Bb]igg?l?)?\s*\[)",
        EXPECTATION,
    ),
    (rf"{EXPECTATION}\s*_\s*({GROUP}|\\?\w+)", lambda found: EXPECTATION + _distribution(found[1])),
    (rf"(?:{EXPECTATION}|(?<![A-Za-z\\])E)\^(?:2|\{{2\}})\s*(\[[^\[\]]*\])", rf"{{({EXPECTATION}\1)}}^2"),
    (
        r"\\mathbb\s*(?:\{I\}| I)(?!\s*(?:[_(\[]|\\left|\\\{|\\[Bb]ig))",
        " I ",
    ),  # the identity, and no indicator
    (r"\\mathbb\s*\{?V\}?(?=\s*[\[(\\])", r"\\mathrm{Var}"),
)
_SCRIPTS: Spellings = (
    (
        r"(\\frac\s*\{1\}\s*\{2?[mnN]\}\s*)\\Sigma(?=\s*(?:\\frac|\\left|\\log|\(|[a-z][_(]))",
        r"\1\\sum",
    ),  # a mean
    (r"\\Sigma(?=\s*\^\s*\{?\w\}?\s*_\s*\{\s*\w\s*=)", r"\\sum"),
    (r"\\Sigma(?=\s*_\s*(?:[ijk]|\{[ijk]\})\s*\^\s*\{?[nNmM])", r"\\sum"),
    (  # all the members of a family, as an argument
        r"(?<=[(,;])\s*\\\{((?:[^{}]|\{[^{}]*\}){1,80}?)\\\}"
        r"_\{\s*([a-z])\s*=\s*\d\s*\}\^(?:\w|\{\w\})(?=\s*[,;)])",
        lambda found: re.sub(rf"_(?:{found[2]}|\{{{found[2]}\}})", "", found[1]),
    ),
    (r"(?<=[_^])(\d)(?=\d)", r"{\1}"),
    (r"(\\(?:sum|prod)\s*_\s*\{\s*(\w)\s*=[^{}]*\}\s*\^\s*\{)\s*\2\s*=", r"\1"),  # up to t = T
    (r"(?<=_\{)\s*([ijknmN])\s*(\d)\s*(?=\})", r"\1,\2"),  # x_{n1}
    (r"(?<![A-Za-z\\_^])([A-Za-z])(\d)(?![\d.])", r"\1_\2"),  # w1 x1
    (
        r"(?<=_\{)(?<!\\sum_\{)([\w+-]{1,4}):([\w+-]{1,4})(?=\})",
        lambda found: _word(f"{found[1]}to{found[2]}"),
    ),
    (r"\^\s*\{\s*(?:\*|\\ast|\\star)\s*(T|\\top)\s*\}", r"^*^{\1}"),
    (r"(?<=[A-Za-z}])\^(?:\{-\}|-(?=\s*(?:[-+=)}_]|$)))", lambda _: "^" + "{" + _word("minus") + "}"),
    (
        r"(?:(?<=x)|(?<=x\}))_(\{)?([-+])(?(1)\})",
        lambda found: "_{" + _word(found[2]) + "}",
    ),  # on each side of a margin
    (rf"(?<![\w.])(0|\{{0\}})_(?:\w|{GROUP})", r"\1"),  # zeros, with their size
    (rf"(?<=\}})(\s*\{{\s*\\partial)_(?={GROUP}\s*\}})", r"\1 "),
    (r"_\s*\{\s*_\s*(\{[^{}]*\}|\w)\s*\}", r"_\1"),
    (r"\^\s*\{\s*(\[[^\[\]{}]*\])\s*(\([^(){}]*\))", r"^{\1}^{\2"),  # a layer, and then a sample
    (r"\^\s*\{\s*((?:(?:\\prime|')\s*){2,4})\}", lambda found: "'" * len(re.findall("prime|'", found[1]))),
    (r"\^\s*\{\s*\\(?:rm|mathsf|mathbf|text\w*)\s*\{?T\}?\s*\}", "^T "),
    (r"\^\s*(?:\+|\{\s*\+\s*\}|\\dagger|†|\{(?:\\dagger|†)\})", r"^{\\mathrm{pinv}}"),
    (r"\^\s*\{\s*([(\[][^{}]*[)\]])\s*(?:\\prime|')\s*\}", r"^{\1}'"),  # g^{[l]′}
    (r"_\s*\{[^{}]*\\(?:cdot|bullet)\b[^{}]*\}", lambda found: re.sub(r"\\cdot|\\bullet", " O ", found[0])),
    (r"(?<=[pq]_\{)\s*([ijkl])\s*(?:\||\\mid)\s*([ijkl])\s*(?=\})", r"\1,\2"),  # p_{j|i}
    (
        rf"(?<=_)(?<!\\sum_)(?<!{EXPECTATION}_)\s*\{{({_SUBSCRIPT})(?:\||\\mid)({_SUBSCRIPT})\}}",
        lambda found: "{" + _word(f"{found[1]}given{found[2]}") + "}",
    ),
)
_SPELLINGS = [(re.compile(old), new) for old, new in (*_UNSEEN, *_SIGNS, *_TABLES, *_OPERATORS, *_SCRIPTS)]


def respelled(formula: Excerpt) -> Excerpt:
    for pattern, spelling in _SPELLINGS:
        formula = formula.sub(pattern, spelling)
    return _integrals_as_sums(formula) if r"\int" in formula.text else formula


def _integrals_as_sums(formula: Excerpt) -> Excerpt:
    """What is done to an integral in a derivation, short of evaluating it, holds for a finite sum too."""
    for _ in range(formula.text.count(r"\int")):
        formula = formula.sub(_INTEGRAL, lambda m: rf"{{\sum_{{{m['by']}}} \left({m['body']}\right)}}")
    return formula


def parsed(text: str) -> tuple[Syntax, bool]:
    """The tree of one side, and whether something in it had to be guessed."""
    words = {word for word in _WORD.findall(text) if not function_named(word)}
    try:
        return read_latex(text, words), False
    except NotationError:
        for mended, names, guessed in guesses(text):
            with suppress(InputError):
                return read_latex(mended, words | names), guessed
        raise


def with_markup(tree: Syntax, text: str) -> Syntax:
    """With each part's place widened over the fonts that the grammar drops, so that it can be quoted."""
    opening = {found.end(): found.start() for found in _MARKUP.finditer(text)}
    steps = ((mark == "{") - (mark == "}") for mark in re.sub(r"\\[{}\\]", "  ", text))
    depths = [0, *accumulate(steps)]

    def closed(start: int, end: int) -> tuple[int, int] | None:
        while depths[end] > depths[start] and (found := _CLOSING.match(text, end)):
            end = found.end()
        while min(depths[start : end + 1]) < depths[start] and text[:start].rstrip().endswith("{"):
            start = len(text[:start].rstrip()) - 1
        return (start, end) if depths[start] == depths[end] else None

    def widened(part: Syntax) -> Syntax:
        start, end = part.start, max(part.start, part.end)
        while start in opening:
            start = opening[start]
        start, end = closed(start, end) or closed(part.start, end) or (part.start, end)
        return Syntax(
            part.kind,
            start,
            end,
            tuple(map(widened, part.parts)),
            part.token,
            part.depth,
            part.style,
            part.grouped,
        )

    return widened(tree)
