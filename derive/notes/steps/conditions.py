"""Conditions that notes often leave unsaid, such as symmetry: which may be meant, and what suggests one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from derive.core import nodes
from derive.core.nodes import Num
from derive.documents.formulas.symbols import stem
from derive.notes.reading.choices import Choices
from derive.notes.reading.readings import Wordings
from derive.notes.steps.comparison import POINTS, Comparison

_WITH_LABELS = 6  # points, since a few labels agree by chance
_LABELS, _WEIGHTS, _BASES = ("y", "t", "Y", "T"), ("p", "q", "pi", "alpha", "gamma", "P"), (*"UVQPWuvwq",)
_SUBJECT_TO = r"s\.\s*t\..{0,40}\^\W*(?:T|top|mathrm\{T\})[^=$]{1,20}=[^=$]{0,14}[I1]\b"
_UNIT = r"orthonormal|\bunit\b|normali[sz]ed|单位|标准正交"  # to be orthogonal says nothing of a length
_WORDS = {
    "symmetric": r"symmetr|covarian|kernel|hessian|definite|scatter|gram\b|laplacian"
    r"|diagonal matri|(?:is|are) diagonal|对称|协方差|正定|散度|核矩阵|对角",
    "binary": r"\{\s*0\s*,\s*1\s*\\?\}|0\W*or\W*1|0\s*或\s*1|binary|bernoulli|logistic|[二两]分类|伯努利",
    "sign": r"[-+]1\s*,\s*[-+]?1|1\s*,\s*-1|(?:\\pm|±)\s*1|\bsvm|support vector|perceptron|boost"
    r"|支持向量|感知机",
    "probability": r"one[- ]?hot|sums? (?:up )?to (?:1|one)|softmax|cross[- ]entropy|probabilit"
    r"|独热|交叉熵|概率",
    "one-hot": r"one[- ]?hot|独热",
    "orthonormal": r"ortho(?:normal|gonal)|unit (?:vector|length|norm)|unitary|\bsvd\b|singular value"
    r"|正交|单位向量|奇异值|" + _SUBJECT_TO,
    "positive": "",  # under a root, it goes without saying
}
_OWN_LETTERS = {"symmetric": (*"HKLS",), "orthonormal": (*"PQUVu",)}  # any other must stand near the word
_SYMMETRIC = ("Sigma", "Lambda")
_SAID = r"symmetr|definite|diagonal|对称|正定|对角"
_DENIED = (
    r"(?:\bnot|n't|\bnon|\ba(?=sym))[\s-]*(?:(?:be|necessarily|assumed?|to)\s+)*symmetr"
    r"|[不非未](?:一定|必|是|要求)*对称"
)
_NEAR = 100  # characters


def _letter(name: str) -> str:
    return stem(name).partition("_")[0].rstrip("∙")


def _is_near(words: str, text: str, name: str) -> bool:
    """Is it spoken of on its own there, and not just part of a formula?"""
    letter = re.escape(_letter(name))
    mention = re.compile(
        rf"(?:^|[^\x21-\x7e]|[,(])(?:\\[a-z]+[ {{])?\\?{letter}\}}?(?:_\{{?\w+\}}?)?"
        r"(?=\s*(?:$|[,.;:)=]|[^\x00-\x7f]|\\in\b|\\succ)|\s+[a-z]{2})"
    )
    found = re.finditer(words, text, re.IGNORECASE)
    return any(mention.search(text, max(0, word.start() - _NEAR), word.end() + _NEAR) for word in found)


def suggests(text: str, name: str, assumption: str) -> bool:
    if assumption == "symmetric" and _letter(name) in _SYMMETRIC:
        return True
    if assumption == "orthonormal" and name[0].islower() and _letter(name) not in _OWN_LETTERS[assumption]:
        return _is_near(_UNIT, text, name) or bool(re.search(_SUBJECT_TO, text))
    if _letter(name) in _OWN_LETTERS.get(assumption, (_letter(name),)):
        return bool(re.search(_WORDS[assumption], text, re.IGNORECASE))
    constrained = assumption == "orthonormal" and re.search(_SUBJECT_TO, text)
    return bool(constrained) or _is_near(_WORDS[assumption], text, name)


def under_usual_conditions(failed: Comparison) -> Iterator[Comparison]:
    """With each condition that such symbols often meet."""
    reading, parts = failed.reading, list(nodes.walk(*failed.sides))
    arrays = [
        sym
        for sym in reading.arrays.values()
        if not sym.assumption and failed.assume.get(sym.name, "orthonormal") == "orthonormal"
    ]
    square = [sym.name for sym in arrays if sym.shape[-2] == sym.shape[-1] != 1 and sym.name[0].isupper()]
    options = [dict.fromkeys(square, "symmetric")] if square else []
    fixed = [sym for sym in arrays if sym.name not in reading.wording.resolver.plan.variables]
    for sym in fixed:
        letter, vector = stem(sym.name).rstrip("∙"), not sym.scalar
        options += [{sym.name: kind} for kind in ("binary", "sign") if letter in _LABELS]
        options += [{sym.name: "probability"}] if vector and letter in (*_LABELS, *_WEIGHTS) else []
        options += [{sym.name: "one-hot"}] if vector and letter in _LABELS else []
    transposed = {node.arg for node in parts if isinstance(node, nodes.Transpose | nodes.Inverse)}
    bases = [
        sym.name for sym in fixed if stem(sym.name) in _BASES and sym in transposed and len(sym.shape) == 2
    ]
    options += [dict.fromkeys(bases, "orthonormal")] if bases else []
    roots = [
        node
        for node in parts
        if (isinstance(node, nodes.Call) and node.name in ("sqrt", "abs", "norm2"))
        or (isinstance(node, nodes.Power) and not isinstance(node.exponent, Num))
    ]
    positive = [sym.name for sym in arrays if sym.scalar and any(sym in root.symbols for root in roots)]
    options += [dict.fromkeys(positive, "positive")] if positive else []
    for option in options:
        labels = {*option.values()} & {*nodes.LABELS, "one-hot"}
        yield replace(failed, assume={**failed.assume, **option}, points=_WITH_LABELS if labels else POINTS)
    if matrices := tuple(name for name in bases if 1 not in reading.arrays[name].shape):
        yield replace(
            failed, assume={**failed.assume, **dict.fromkeys(matrices, "orthonormal")}, square=matrices
        )


def is_far_fetched(found: Comparison, name: str, text: str) -> bool:
    """One-hot labels make too many slips in an index hold, and a matrix may be square only by a slip."""
    kind, wording = found.assume[name], found.reading.wording
    if kind == "one-hot":
        return not suggests(text, name, kind)
    if kind != "symmetric":
        return False
    if _is_near(_DENIED, text, name):
        return True
    if _letter(name) in (*_SYMMETRIC, *_OWN_LETTERS[kind]) or _is_near(_SAID, text, name):
        return False
    sides, context = wording.resolver.plan.sides, wording.resolver.context
    left = sides[2] if sides[2:] else sides[0]  # a consequence has its shapes from its premise
    alone = Wordings([(left, left)], context).worded(Choices(wording.choices.taken))
    array = next((each.arrays.get(name) for each in (alone.readings() if alone else ())), None)
    return array is not None and array.shape[-2] != array.shape[-1]


def without_needless(passed: Comparison, names: list[str]) -> Comparison:
    """Without those of these assumptions that the step does not need."""
    for name in names:
        fewer = replace(
            passed, assume={key: kind for key, kind in passed.assume.items() if key != name}, points=1
        )
        passed = fewer if fewer.check.passed else passed
    return passed
