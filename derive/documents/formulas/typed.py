"""Math as it is typed in plain text, such as hθ(x) = θ0 + θ1x1, spelled in LaTeX."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from functools import partial

from derive.documents.excerpt import Excerpt
from derive.documents.formulas.spelling import GREEK_WORDS, Spellings
from derive.notation.functions import is_function
from derive.notation.syntax.commands import GREEK

_LOWERED, _RAISED = "₀-₎ₐ-ₜᵢ-ᵪⱼ", "⁰ⁱ⁴-ⁿ¹²³ʰʲˡᵏᵐᵗᵀᴸᴺ"
_LETTER = "A-Za-zΑ-ωℓ"
_ACCENTS = {"\u0302": "hat", "\u0304": "bar", "\u0305": "bar", "\u0303": "tilde"}
_INDICES = "ijk"  # and those that a document writes after the sign of a sum
_BRACKETS = r"\((?:[^()]|\([^()]*\))*\)"
_SCRIPT = r"[_^](?:\{[^{}]*\}|\w)"
_SYMBOL = rf"(?:\\[a-z]+\{{\\?\w+\}}|\\?[^\W\d_]+)(?:{_SCRIPT}){{0,2}}"
_LEIBNIZ = rf"""(?x)(?<![\w\\])(?:d|∂)(?P<twice>\^\{{2\}})?\s*
    (?P<operand>(?:(?:ln|log)\s*)?(?:{_SYMBOL})?(?:{_BRACKETS})?)
    \s*/\s*(?P<by>(?:[d∂]\s*{_SYMBOL}(?:\s*∂\s*{_SYMBOL})?))"""


def _derivative(found: re.Match[str]) -> str:
    by = re.sub(r"^d|∂", r"\\partial ", found["by"])
    return rf"\frac{{\partial{'^2' * bool(found['twice'])} {found['operand']}}}{{{by}}}"


_SIGNS: Spellings = (
    (r"(?<=[\w)])\.T\b", "^T"),
    ("[′’″]", lambda found: "''" if found[0] == "″" else "'"),
    (r"\*\*|\.\^", "^"),
    (r"\.\*", "⊙"),
    (r"\./", "/"),
    (r"(?<=[^\W\d])\*(?=\s*(?:$|[),=])|\s+[-+−])", "^*"),
    (r"<?==?>|--?>", "⇒"),
    ("<-(?= )", "←"),
    ("½", r"\\frac{1}{2}"),
    (r"\blam\b", "lambda"),
    (r"\bd([A-Za-z]+)_d(?=[A-Za-z])", r"d\1/d"),
    (rf"\bgrad\s*\((\w+),\s*({_SYMBOL})\)", r"∇_\2 \1"),
    (r"^\s*(?i:grad(?:ient)?)(?=\s*(?:=|$))", "∇J"),
    (r"^\s*(?i:hess(?:ian)?)(?=\s*(?:=|$))", "∇^2 J"),
    (r"\bgrad(?![a-z])", "∇"),
    (r"\bhess(?![a-z])|∇∇", "∇^2"),
    (r"\b(norm[12]|log1p|expm1)\b", r"\\mathrm{\1}"),
)
# The sign of a sum has an index after it, which a covariance has not.
_SUMS: Spellings = (
    (
        r"(?:Σ|∑|(?<!\\)\bsum)\s*_?[({]?\s*([a-z])\s*=\s*(\d)\s*(?:\.\.\.?|…|:|to|[)}]?\^)\s*[({]?(\w)(?:\}|\)(?=\s*[(\w]))?",
        r"\\sum_{\1=\2}^{\3} ",
    ),
    (r"[Σ∑](?=[ijkn]\b)", r"\\sum_"),
    (r"∏(?=[ijkn]\b)", r"\\prod_"),
    (r"Σ(?=_\{?([ijkn])[ijk]?\}?\s*[(\[\w\\].*\1(?![A-Za-z])|\s*[α-ωa-z](?:[ijk]\b|_\{?[ijk]))", r"\\sum "),
    (r"(?:∑|Σ(?=\s*[(\[]|\s+\w))(?![_^])|(?<!\\)\bsum(?=\s+(?:[(\[]|\w_?[ijk]\b))", r"\\sum "),
    (r"(?<!\\)\b(sum|prod)(?=_)", r"\\\1"),
)
# Scripts that have lost their height, as in x(i), θ0, hθ(x), θT and (a + b)2.
_SCRIPTS: Spellings = (
    (rf"(?<![A-Za-z\\])({GREEK_WORDS})(?![A-Za-z])", r"\\\1"),
    (rf"([{_LETTER}])([{''.join(_ACCENTS)}])", lambda found: rf"\{_ACCENTS[found[2]]}{{{found[1]}}}"),
    (rf"(\bsqrt|√)\s*({_BRACKETS})", lambda found: rf"\sqrt{{{found[2][1:-1]}}}"),
    (r"(?:(?<=[a-zα-ω])|(?<=_\{\w\}))\^?\(([ijk])\)", r"^{(\1)}"),
    (rf"([_^])(?!\([ijk]\))({_BRACKETS})", lambda found: f"{found[1]}{{{found[2][1:-1]}}}"),
    (r"(?:(?<=\))|(?<=_\{[a-z]\}))2(?![\w.])", "^2"),
    (r"\^(-?\d+(?:\.\d+)?)", r"^{\1}"),
    (r"(?<![^\W\d_])(\\?[^\W\d_]+)_(hat|bar)\b", r"\\\2{\1}"),
    (r"_([A-Za-z]{2,}|\d+)", r"_{\1}"),
    (rf"(?:(?<![A-Za-z])|(?<=\bd))([{_LETTER}])(\d+)", r"\1_{\2}"),
    (r"(?<=h)([θw])(?=\s*\()|(?<=∇)([α-ωa-z])(?=\s*[A-Zℓ])", r"_\g<0>"),
    (r"\^([a-zα-ω]_(?:[a-z]|\{\w+\}))", r"^{\1}"),
    (r"(?<=[α-ωwxX)])T(?![a-z]{2})", "^T"),
    (_LEIBNIZ, _derivative),
    (r"(?<![A-Za-z\\])(?<!mathrm\{)(log|ln|exp|sinh?|cosh?|tanh?|det)(?![A-Za-z\d])", r"\\\1 "),
)


def spelling_for(document: str) -> Callable[[Excerpt], Excerpt]:
    """With the habits of this document: the n of "Σn xn" is an index, the k of "k/2" is none,
    and pi beside xi is an entry of p.
    """
    summed = set(re.findall(r"[Σ∑∏]_?([ijknt])\b(?!\s*[-+])", document))
    numbers = set(re.findall(r"(?<![\w{])([jk])(?=\s*[/*^>])|[/*]\s*([jk])\b", document))
    indices = "".join(sorted(set(_INDICES) - {a or b for a, b in numbers} | summed))
    return partial(as_latex, indices=indices, flat=bool(re.search(r"\b(?:[Σ∑∏a-oq-z]i|p[jk])\b", document)))


def as_latex(typed: Excerpt, indices: str = _INDICES, flat: bool = False) -> Excerpt:
    def plain(found: re.Match[str]) -> str:
        return unicodedata.normalize("NFKC", found[0]).replace("−", "-")

    typed = typed.sub("[À-ɏ]", lambda found: unicodedata.normalize("NFD", found[0]))
    typed = typed.sub(f"[{_LOWERED}]+", lambda found: f"_{{{plain(found)}}}")
    typed = typed.sub(f"[{_RAISED}]+", lambda found: f"^{{{plain(found)}}}")
    letters = rf"(?<![{_LETTER}\\_])(?<!_\{{)[{_LETTER}]{{2,}}+(?!_)"
    for pattern, spelling in (
        *_SIGNS,
        *_SUMS,
        (letters, partial(_with_subscripts, indices, flat)),
        *_SCRIPTS,
    ):
        typed = typed.sub(pattern, spelling)
    return typed


def _with_subscripts(indices: str, flat: bool, found: re.Match[str]) -> str:
    """A run of letters such as xi, xij or wTxi, with its indices lowered. A word stays as it is."""
    word, index = found[0], f"[{indices}]"
    factors = re.findall(rf"((?!{index}).|^.(?={index}$))({index}{{1,2}})?(T(?!{index}))?", word)
    bare = [base for base, below, above in factors if base.isascii() and not below and not above]
    if "".join(map("".join, factors)) != word or not any(below for _, below, _ in factors):
        return word
    if is_function(word) or word in GREEK - {"xi", "pi"} or bare[1:] or set(bare) & set("eouEOU"):
        return word
    if len({below for _, below, _ in factors} - {""}) > 1 and re.search(
        f"[^{indices}wxyzT\\W]", word, re.ASCII
    ):
        return word  # as "risk" is, and xiyj is not
    if word == "pi" and (not flat or re.search(r"\d[\s*]*$", found.string[: found.start()])):
        return word
    return "".join(
        base + f"_{{{below}}}" * bool(below) + "^T " * bool(above) for base, below, above in factors
    )
