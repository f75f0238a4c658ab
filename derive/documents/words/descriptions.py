"""What a few words say of a name: its sizes, and its qualities."""

from __future__ import annotations

import re
from dataclasses import dataclass

from derive.documents.words import vocabulary as words
from derive.documents.words.phrases import Phrases, filled

SIZE = Phrases("#")
_MATRIX = Phrases(r"# x # | # × # | # by # | # times # | # \times # | #x#")
# The first of these that is found in a description gives the sizes.
_SHAPES = (
    _MATRIX.within,
    Phrases("@ x @ | @ × @ | # * #").spells,
    Phrases("( @ , @ ) | [ @ , @ ] | @ rows and @ columns | @ rows , @ columns | @ rows @ columns").within,
    Phrases("# , # | # #").spells,
    Phrases("( # ) | [ # ] | ( @ , ) | [ @ , ]").closes,
    Phrases("R").spells,
    Phrases("R ^ # | R ^ ( # | R ^ { # | R#").within,
    Phrases("length # | size # | dimension # | dim # | shape #").within,
    Phrases("# dim… | # vector… | # long | # entries | # elements | # components | # 维").within,
    Phrases("# | vector # | column vector # | row vector #").spells,
    Phrases("scalar | scalars | number | numbers | float… | 标量").within,
    Phrases("real | reals | ( )").closes,
)
_UNFINISHED = Phrases("# x | # by | # ×")
# In this order, each is taken out of the description once it is found.
QUALITIES = {
    "positive-semidefinite": Phrases("positive-semi-definite | psd | spsd | ⪰ 0 | ≽ 0 | 半正定"),
    "positive-definite": Phrases("positive-definite | pos-def | pos. def | pd | spd | ≻ 0 | 正定"),
    "skew": Phrases("skew-symmetric | anti-symmetric | 反对称"),
    "one-hot": Phrases("one-hot | 独热"),
    "probability": Phrases(
        "probability vector | probability distribution | probability $ | row-stochastic | 概率向量 | 概率分布"
    ),
    "total": Phrases(
        *(f"{verb} to {one}" for verb in ("sum", "sums", "add up", "adds up") for one in ("1", "one"))
    ),
    "orthonormal": Phrases(
        "orthonormal columns | orthonormal | unit vector | unit norm | unit length | 单位向量"
    ),
    "orthogonal": Phrases("orthogonal | 正交矩阵"),
    "diagonal": Phrases("diagonal | 对角矩阵"),
    "idempotent": Phrases("idempotent | 幂等"),
    "symmetric": Phrases("symmetric | symm | sym | 对称"),
    "sign": Phrases(
        "{ -1 , 1 } | { -1 , +1 } | { 1 , -1 } | { +1 , -1 } | { ±1 } | ±1 | -1 or 1 | -1 or +1 | sign $"
    ),
    "binary": Phrases("binary | { 0 , 1 } | 0 or 1"),
    "positive": Phrases("positive | non-negative | > 0 | >= 0 | ≥ 0 | 为正"),
    "invertible": Phrases("invertible | non-singular | 可逆"),
    "full-rank": Phrases("full-rank | full-column-rank | 列满秩"),
    "square": Phrases("square"),
    "constant": Phrases("constant | constants | fixed | non-zero | != 0 | ≠ 0"),
}
INVERTIBLE = QUALITIES["invertible"] | QUALITIES["full-rank"]
_UNSUPPORTED = Phrases(
    "orthogonal to | orthogonal columns | orthogonal rows | orthonormal rows | block-diagonal | off-diagonal",
    "diagonal entries | diagonal elements | triangular | negative $",
    "negative …definite | negative semi-definite",
)
_OTHER_LABELS = Phrases("-1 , | -1 } | skew | anti")
# What follows these is not about the name itself, as in "a matrix of positive examples".
_ASIDE = Phrases(
    "not | non-symm… | whose | that | which | for | if | when | unless | but | though | of", "不"
)
_OWN = Phrases("of full | of binary | of unit")
_KINDS = Phrases("vector… | matrix | matrices | not")
_PLAIN = Phrases(
    "scalar | scalars | vector | vectors | matri… | real | column | row | length | size",
    "shape | dim… | times",
)
_FURTHER = Phrases(
    *(phrase for each in (*QUALITIES.values(), _UNSUPPORTED, _MATRIX) for phrase in each.phrases), "@ columns"
)
_LINKING = Phrases("is | has | a | an")


@dataclass(frozen=True)
class Description:
    """`sizes` is None if it gives none. It is `unsupported` if it has a quality that cannot be assumed."""

    sizes: tuple[str, ...] | None
    qualities: tuple[str, ...]
    unsupported: bool


def described(text: str) -> Description | None:
    """None if it is only prose."""
    verb = words.VERB.opens(text)
    text = text[verb.end() if verb else 0 :].replace(r"\mathbb{R}", "R").replace("ℝ", "R").strip()
    asides = (found.start() for found in _ASIDE.each(text) if not _OWN.opens(text, found.start()))
    own, qualities = text[: next(asides, None)].rstrip(), []
    unsupported, own = bool(_UNSUPPORTED.within(own)), _UNSUPPORTED.cut_from(own)
    for quality, phrases in QUALITIES.items():
        qualities += [quality] * bool(phrases.within(own))
        text, own = phrases.cut_from(text), phrases.cut_from(own)
    text = re.sub(r"\([\s,]*\)", "", text) if qualities else text
    if {"diagonal", "positive"} <= set(qualities):  # only its diagonal is
        qualities[qualities.index("positive")] = "positive-definite"
    if not verb and re.search(r"[^\W\d]{3}", _PLAIN.cut_from(text)):
        return None
    if (article := words.ARTICLES.opens(text)) and not _MATRIX.opens(text):
        text = text[article.end() :] if qualities or text[article.end() :].strip() else text
    sizes = _sizes(" ".join(text.split())) if text.strip() or not qualities else None
    unsupported |= bool(_OTHER_LABELS.within(own))
    if sizes is None and not (qualities or unsupported or _KINDS.within(text)):
        return None
    return Description(sizes, tuple(qualities), unsupported)


def _sizes(text: str) -> tuple[str, ...] | None:
    if _UNFINISHED.closes(text):
        return None
    found = next(filter(None, (find(text) for find in _SHAPES)), None)
    sizes = filled(found) if found else None if text else ()
    return ("1", *sizes) if sizes and len(sizes) == 1 and "row" in text.split() else sizes


def describes_further(text: str) -> bool:
    """As the second clause of "A is square, and has full rank" does."""
    while found := _LINKING.opens(text):
        text = text[found.end() :]
    return bool(_FURTHER.opens(text))
