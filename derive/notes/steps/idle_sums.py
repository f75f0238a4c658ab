"""A slip that shows without any computing: a sum over a letter that its terms do not have."""

from __future__ import annotations

from collections.abc import Iterator

from derive.documents.statements import Statement
from derive.message import Code, Message
from derive.notation.resolve import sums
from derive.notation.syntax.tree import Syntax
from derive.notes.steps.diagnosis import Slip
from derive.notes.steps.edits import Edit
from derive.verdict import Verdict


def idle_sum(statement: Statement, number: int) -> Slip | None:
    """Found if the terms have one other letter, which nothing binds and the chain's lead lacks."""
    side, lead = statement.sides[number], statement.sides[0].tree
    if side.tree is None or lead is None:
        return None
    outer, names = (
        {part.token for part in lead.walk()},
        [part for part in side.tree.walk() if part.kind == "name"],
    )
    for over, bound in _sums(side.tree, set()):
        below, _, body = over.parts
        if len(below.parts) != 1 or below.parts[0].token != "=" or below.parts[0].parts[0].kind != "name":
            continue
        letter, lower = below.parts[0].parts
        loose = {each for each in sums.subscripted(body) if len(each) == 1} - bound - outer
        if (
            sums.is_letter(letter)
            and len(loose) == 1
            and not any(letter.token in part.token for part in names if part.start >= body.start)
        ):
            (meant,) = loose
            changes = [(letter.start, letter.end, meant)]
            changes += [(lower.start, lower.end, "1")] if lower.token == meant else []
            message = Message("notes.idle-index", letter=Code(letter.token), meant=Code(meant))
            return Slip(Verdict(False, "index", message), None, side, Edit("index", message, tuple(changes)))
    return None


def _sums(tree: Syntax, bound: set[str]) -> Iterator[tuple[Syntax, set[str]]]:
    if tree.kind in sums.OVER:
        yield tree, bound
        bound = bound | set(sums.named_below(tree, sums.subscripted(tree.parts[2])))
    for part in tree.parts:
        yield from _sums(part, bound)
