"""Which formula of a submission is offered as its answer, where no left side says so."""

from __future__ import annotations

import re
from collections.abc import Sequence

from derive.documents.statements import Section, Side, Statement
from derive.documents.words import vocabulary as words
from derive.documents.words.phrases import Phrases

_ANSWER = Phrases("answer | result | 答案 | 结果")
_NAMING = {
    "gradient": _ANSWER | Phrases("gradient | derivative | 梯度 | 导数"),
    "hessian": _ANSWER | Phrases("hessian | second derivative | 海森矩阵 | 二阶导数"),
    "solution": _ANSWER | Phrases("solution | minimiser | minimizer | maximiser | maximizer | 最优解 | 解"),
}
_IS = Phrases("is | is : | : | ： | is given by | equals | 是 | 为 | 是 ： | 为 ：")
_NEAR = 40  # characters from the noun to the formula, as in "the gradient with respect to w is"
_CASE = Phrases("for | if | when | with | setting | check | 当 | 若 | 取")


def name_answers(sections: Sequence[Section], of: str, lead: str) -> None:
    """Give the left side `lead`, in LaTeX, to each formula that a box or the words before it offer."""
    statements, order = [each for section in sections for each in section.statements], 0
    for each in statements:
        if not each.signs and _is_offered(each, of):
            (side,) = each.sides
            start = side.span[0]
            each.sides.insert(
                0, Side(side.typed.standing_for(lead), side.section, side.piece, (start, start))
            )
            each.signs.append("=")
        each.order = order = order + each.has_steps


def _is_offered(statement: Statement, of: str) -> bool:
    side = statement.sides[0]
    if not re.search(r"[-+^]|\\[a-z]|\w\s*\w", side.text) or statement.aside:
        return False
    if r"\boxed" in side.piece.text and not any(
        other.sides[-1].piece is side.piece for other in statement.section.statements if other.has_steps
    ):
        return True
    clause = re.split(r"[.。]\s", statement.before)[-1]
    other = any(naming.within(_ANSWER.cut_from(clause)) for kind, naming in _NAMING.items() if kind != of)
    return bool(_IS.closes(clause) and _NAMING[of].within(clause[-_NEAR:])) and not (
        other or words.DOUBTING.within(clause)
    )


def is_special_case(statement: Statement, earlier: Statement | None) -> bool:
    """Does it follow "for λ = 0" in its sentence?"""
    if earlier is None or earlier.signs != ["="] or earlier.display or re.search(r"[.。]", statement.before):
        return False
    name, value = (side.tree for side in earlier.sides)
    given = name is not None and value is not None and (name.kind, value.kind) == ("name", "number")
    return given and bool(_CASE.closes(earlier.before))
