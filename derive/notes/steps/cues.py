"""Words around a step that bear on whether it may be called wrong, in English or Chinese."""

from __future__ import annotations

import re

from derive.documents.statements import Statement
from derive.notes import prose

_DENIES = re.compile(
    r"(?i)\b(?:not|never|false|wrong\w*|incorrect|mistake|tempt\w+|only|unless|iff|whether|solve|roots?|mod\w*"
    r"|binary|base|boolean|integer division)\b|n't\b|不|错|仅|是否|方程|进制|模"
)
_PROPERTIES = re.compile(
    r"(?i)commut|symmetri|ortho|perpendic|diagonal|idempot|unitary|normal matri|project|eigen|independen"
    r"|uncorrel|cent(?:er|re)|交换|对称|正交|垂直|对角|幂等|投影|特征|独立|中心化"
)
_TO_ZERO = re.compile(
    r"(?i)(?:gradient|derivative|\b(?:this|it)\b)[^.]{0,60}?(?:\bzero|\b0(?![.\d]\d)|vanish)[^.]*$"
    r"|(?:令|使|导数|梯度|偏导)[^。]{0,30}?(?:为|等于|=|置)\s*[0零][^。]*$"
)
_REWRITES = re.compile(
    r"(?i)(?:\b(?:expand|simplif|rewrit|multiply\w* (?:it )?out)|展开|化简|整理|改写)[^.。]*$"
)
_CONSTRAINED = re.compile(r"(?i)subject to|such that|s\.\s*t|constrain|约束")


def _around(statement: Statement) -> str:
    return f"{statement.before} {statement.after}"


def is_asserted(statement: Statement) -> bool:
    """Is it said to be so, and not chosen, denied, asked about or given with a reason?"""
    hedged = prose.sets(statement) or prose.is_loose(statement) or prose.gives_a_reason(statement)
    return not hedged and not _DENIES.search(_around(statement))


def names_a_property(statement: Statement, anywhere: bool = True) -> bool:
    """Is something named that makes more equations true, `anywhere` in its section or beside it?"""
    return bool(_PROPERTIES.search(statement.section.text if anywhere else _around(statement)))


def sets_to_zero(statement: Statement) -> bool:
    """As in "setting the gradient to zero gives"."""
    return bool(_TO_ZERO.search(statement.before))


def rewrites(statement: Statement) -> bool:
    """Is it said to be the last formula in another form, with nothing left out?"""
    approximate = re.search("(?i)taylor|order|泰勒|阶", _around(statement))
    return bool(_REWRITES.search(statement.before)) and not approximate and is_asserted(statement)


def is_constrained(statement: Statement) -> bool:
    return bool(_CONSTRAINED.search(statement.section.text))
