"""Math as it is typed in plain text, such as hθ(x) = θ0 + θ1x1, spelled in LaTeX."""

from __future__ import annotations

import re
import unicodedata

from derive.notes.excerpt import Excerpt
from derive.notes.spelling import GREEK_WORDS, Spellings

_LOWERED, _RAISED = "₀-₎ₐ-ₜᵢ-ᵪⱼ", "⁰ⁱ⁴-ⁿ¹²³ʰʲˡᵏᵐᵗᵀᴸᴺ"
_LETTER = "A-Za-zΑ-ω"
_ACCENTS = {"\u0302": "hat", "\u0304": "bar", "\u0305": "bar", "\u0303": "tilde"}
_BRACKETED = r"\(((?:[^()]|\([^()]*\))*)\)"
_NAME = r"\\?[^\W\d]\w*"
_TYPED: Spellings = (
    (r"(?<=[\w)])\.T\b", "^T"),
    ("[′’]", "'"),
    (rf"([{_LETTER}])([{''.join(_ACCENTS)}])", lambda m: rf"\{_ACCENTS[m[2]]}{{{m[1]}}}"),
    (r"\*\*|\.\^", "^"),
    (r"\.\*", "⊙"),
    (r"\./", "/"),
    (r"<?==?>|--?>", "⇒"),
    ("<-(?= )", "←"),
    ("½", r"\\frac{1}{2}"),
    (rf"(?<![A-Za-z\\])(?!xi)({GREEK_WORDS})(?![A-Za-z])", r"\\\1"),  # xi is x_i
    (r"\blam\b", r"\\lambda"),
)
_OPERATORS: Spellings = (
    (
        r"(?:Σ|∑|\bsum)\s*_?[({]?\s*([a-z])\s*=\s*(\d)\s*(?:\.\.\.?|…|:|to|[)}]?\^)\s*[({]?(\w)(?:\}|\)(?=\s*[(\w]))?",
        r"\\sum_{\1=\2}^{\3} ",
    ),
    (r"[Σ∑](?=[ijkn]\b)", r"\\sum_"),
    # The sign of a sum has an index after it, which a covariance has not.
    (r"Σ(?=_\{?([ijkn])\}?\s*[(\[\w\\].*\1(?![A-Za-z])|\s*[α-ωa-z](?:[ijk]\b|_\{?[ijk]))", r"\\sum "),
    (r"(?:∑|Σ(?=\s*[(\[]|\s+\w))(?![_^])|\bsum(?=\s+[(\[])", r"\\sum "),
    (r"(?<!\\)\b(sum|prod)(?=_)", r"\\\1"),
    (rf"\bgrad\s*\((\w+),\s*({_NAME})\)", r"\\nabla_\2 \1"),
    (r"\bgrad(?![a-z])", r"\\nabla"),
    (r"\bhess(?![a-z])", r"\\nabla^2"),
    (r"\b(norm[12]|log1p|expm1)\b", r"\\mathrm{\1}"),
    (
        rf"(?<![\w\\])[d∂](\^2|\^\{{2\}})?\s*({_NAME}(?:\([^()]*\))?)?\s*/\s*[d∂]\s*({_NAME}(?:\^2|[_^]\{{\w\}})?)",
        lambda m: rf"\frac{{\partial{'^2' * bool(m[1])} {m[2] or ''}}}{{\partial {m[3]}}}",
    ),
    (rf"(?:\bsqrt|√)\s*{_BRACKETED}", r"\\sqrt{\1}"),
)
# Scripts that have lost their height, as in x(i), θ0, hθ(x), xi and θT.
_SCRIPTS: Spellings = (
    (r"(?<=[a-zα-ω])\^?\(([ijk])\)", r"^{(\1)}"),
    (rf"([_^])(?!\([ijk]\)){_BRACKETED}", r"\1{\2}"),
    (r"\^(-?\d+(?:\.\d+)?)", r"^{\1}"),
    (r"(?<![^\W\d_])(\\?[^\W\d_]+)_(hat|bar)\b", r"\\\2{\1}"),
    (r"_([A-Za-z]{2,}|\d+)", r"_{\1}"),
    (rf"(?<![A-Za-z])([{_LETTER}])(\d+)", r"\1_{\2}"),
    (r"(?<=h)([θw])(?=\s*\()|(?<=[∇∂])([α-ωw])(?=\s*[A-Z])", r"_\g<0>"),
    (r"(?<![A-Za-z_{\\])([α-ωxyzw])([ijk])(?![A-Za-z])", r"\1_\2"),
    (r"\^([a-zα-ω]_(?:[a-z]|\{\w+\}))", r"^{\1}"),
    (r"(?<=[α-ωwxX)])T(?![a-z]{2})", "^T"),
)


def as_latex(typed: Excerpt) -> Excerpt:
    def plain(found: re.Match[str]) -> str:
        return unicodedata.normalize("NFKC", found[0]).replace("−", "-")

    typed = typed.sub("[À-ɏ]", lambda m: unicodedata.normalize("NFD", m[0]))
    typed = typed.sub(f"[{_LOWERED}]+", lambda m: f"_{{{plain(m)}}}")
    typed = typed.sub(f"[{_RAISED}]+", lambda m: f"^{{{plain(m)}}}")
    for pattern, spelling in (*_TYPED, *_OPERATORS, *_SCRIPTS):
        typed = typed.sub(pattern, spelling)
    return typed
