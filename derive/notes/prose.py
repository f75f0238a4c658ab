"""What the words around a formula say of it, in English or Chinese."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import pairwise
from operator import or_

from derive.documents.formulas.symbols import is_symbol, name_of, subscripts_of
from derive.documents.statements import Section, Statement
from derive.documents.words import vocabulary as words
from derive.documents.words.phrases import Phrases
from derive.notation.syntax.tree import Syntax

Ranks = dict[tuple[str, int], tuple[int, ...]]
_CHOOSING = (
    words.LETTING | words.SETTING | words.ASSUMING
    | Phrases("if | when | given | requir… | condition | conditions | satisf… | solv… | want | need | defin…")
    | Phrases("denote | 若 | 记 | 当 | 如果 | 已知 | 约束 | 满足 | 条件 | 定义")
)  # fmt: skip
_THEN = Phrases(", then | 则 | 那么")  # it ends what "if" has opened
_EXPLAINING = words.WHERE | Phrases("here | in which | 式中 | 这里")
_FOLLOWING = Phrases(
    "so | thus | hence | therefore | give | gives | giving | get | gets | yield | yields | obtain | solv…",
    "find | rearrang… | 得 | 所以 | 因此 | 于是 | 则 | 故",
)
_LOOSE = Phrases(
    "ignor… | omit… | neglect… | drop… | absorb… | discard… | approximat… | up to | constant factor…",
    "constant term… | proportional… | 忽略 | 省略 | 略去 | 去掉 | 舍去 | 近似 | 常数项 | 无关",
)
_CITING = words.SUPPOSING | Phrases(
    "since | because | use | used | using | recall | note | fact | vanish… | 因为 | 由于 | 利用 | 根据 | 注意"
)
_VARIANT = Phrases(
    "unbiased… | bessel… | …correct… | …smooth… | instead | prior… | …constrain… | boundary",
    "无偏 | 修正 | 平滑 | 先验 | 约束",
)
_REPEATED = Phrases("einstein… | summation convention | repeated ind… | 求和约定 | 爱因斯坦")
_SIGMOID = Phrases("sigmoid… | logistic | 逻辑 | 对数几率 | S 形 | S 型")
_JOINT = re.compile(r"[\s,，、]*(?:and|和|与)?\s*")
_KINDS = (
    (Phrases("matrix | matrices | 矩阵 | 方阵"), (2,)),
    (Phrases("vector | vectors | 向量"), (1, 2)),
    (Phrases("scalar | scalars | 标量"), (0,)),
)
_NOUNS = reduce(or_, (nouns for nouns, _ in _KINDS))
_IS = Phrases("is a | is an | be a | be an | are | be | 是 | 为 | 均为 | 都是")
_BEFORE_SIZES = _IS | Phrases("are both | be two | are two | 是一个 | 为一个")
_ADJECTIVES = 32  # characters between the verb and the noun, as in "is a real symmetric matrix"
# With one of these before it, the noun is about something else.
_APART = Phrases(
    "of | in | for | with | on | by | to | from | the | and | or | that | not | is | , | . | 的 | ， | 。"
)


def _last_clause(statement: Statement, ends: str = ".。;；") -> str:
    """The words before it, from the last full stop on. That of "s.t." is none."""
    text = words.CONSTRAINING.cut_from(statement.before, "subject to")
    return text[max(map(text.rfind, ends)) + 1 :]


def _around(statement: Statement) -> str:
    return f"{statement.before} {statement.after}"


def sets(statement: Statement) -> bool:
    """Is it introduced as something that is chosen, and not found?"""
    clause = _last_clause(statement)
    start = max((found.end() for found in _THEN.each(clause)), default=0)
    return bool(_CHOOSING.within(clause[start:])) and not statement.implied


def explains(statement: Statement) -> bool:
    return bool(_EXPLAINING.within(_last_clause(statement, ".。"))) or (statement.aside and statement.display)


def follows(statement: Statement) -> bool:
    return statement.implied or bool(_FOLLOWING.within(_last_clause(statement)))


def concludes(statement: Statement) -> bool:
    """Is it given as what follows, or with no words at all, and not as a variant of that?"""
    plain = follows(statement) or not re.search(r"\w", statement.before)
    return plain and not is_loose(statement) and not _VARIANT.within(_around(statement))


def is_loose(statement: Statement) -> bool:
    """Does the author say that something was left out?"""
    return bool(_LOOSE.within(_around(statement)))


def sums_repeated_indices(section: Section) -> bool:
    return bool(_REPEATED.within(section.text))


def speaks_of_the_sigmoid(section: Section) -> bool:
    return bool(_SIGMOID.within(section.text))


def gives_a_reason(statement: Statement) -> bool:
    """Does the author lean on something that is said in words?"""
    return bool(_CITING.within(_around(statement)))


def has_inequality(statement: Statement) -> bool:
    """In the words around it, as in "for x > 0"."""
    return bool(re.search(r"[<>≤≥]|\\[lg](?:t|eq?)(?![a-z])", _around(statement)))


def stated_ranks(section: Section) -> Ranks:
    """From "the matrix A", "x is a vector" and X ∈ ℝ^{n×d}."""
    statements = section.statements
    said = [
        _stated(each, statements[k + 1 : k + 2]) if len(each.sides[0].text) <= 40 else None
        for k, each in enumerate(statements)
    ]
    # What is said of one name in "A, B and C" is said of all.
    joined = [
        k
        for k, (one, other) in enumerate(pairwise(statements))
        if not one.signs and (one.sides[0].piece is other.sides[0].piece or _JOINT.fullmatch(one.after))
    ]
    for k in joined:
        said[k + 1] = said[k + 1] or (None if statements[k + 1].signs else said[k])
    for k in reversed(joined):
        said[k] = said[k] or said[k + 1]
    trees = ((each.sides[0].tree, found) for each, found in zip(statements, said, strict=True) if found)
    return {(name_of(t), len(subscripts_of(t))): found for t, found in trees if t and is_symbol(t)}


def _stated(statement: Statement, later: Sequence[Statement]) -> tuple[int, ...] | None:
    last = statement.sides[-1]
    if statement.signs[-1:] in ([r"\in"], ["∈"]):
        found = re.fullmatch(r"[^^]*[Rℝ]\W*?(?:\^(.*))?", last.text)
        sizes = (
            [size for size in re.split(r"\\times|×|\*", found[1] or "1") if size.strip("{} ") != "1"]
            if found
            else None
        )
        return None if sizes is None else ((0,), (1, 2), (2,))[min(len(sizes), 2)]
    if statement.signs or statement.display:
        return None
    # The sizes are a formula of their own in "A is an $n \times n$ matrix".
    sized = [each for each in later if not each.signs and _BEFORE_SIZES.spells(statement.after)]
    after = statement.after + "".join(f" {each.after}" for each in sized)
    verb = _IS.opens(after)
    noun = _NOUNS.within(after[verb.end() :]) if verb else None
    between = after[verb.end() : verb.end() + noun.start()] if verb and noun else ""
    if (noun and len(between) > _ADJECTIVES) or _APART.within(between):
        noun = None
    found = _NOUNS.closes(statement.before) or noun
    return next(ranks for nouns, ranks in _KINDS if nouns.spells(found[0])) if found else None


def transposed_ranks(section: Section) -> Ranks:
    """What is transposed somewhere in a passage is no number in the rest of it.

    Bold type speaks for itself.
    """
    trees = (side.tree for each in section.statements if each.has_steps for side in each.sides)
    return {(name_of(s), len(subscripts_of(s))): (1, 2) for tree in trees if tree for s in _transposed(tree)}


def _transposed(tree: Syntax) -> Iterator[Syntax]:
    for part in tree.walk():
        symbol = part.parts[0] if part.kind == "'" and part.style == "T" else None
        if symbol and is_symbol(symbol) and (symbol.parts or (symbol,))[0].style != "bold":
            yield symbol
