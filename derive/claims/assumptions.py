"""The usual assumption, if there is one, under which a wrong claim would be right."""

from __future__ import annotations

from derive.claims.dispute import Dispute
from derive.conditions import stated
from derive.core import nodes
from derive.core.nodes import Sym
from derive.message import Message

# Those that often go without saying, weakest first, by the number of axes.
_USUAL = {
    0: ("positive",),
    1: ("positive", "probability", "sign", "binary", "one-hot"),
    2: ("full-rank", "positive", "probability", "orthonormal"),
}
_MOST_SYMBOLS = 8


def lacking_assumption(dispute: Dispute) -> Message | None:
    checker, expected, claim = dispute.checker, dispute.expected, dispute.claim
    if dispute.equation:
        return None  # each trial would have to find its points anew
    symbols = [node for node in nodes.walk(expected, claim) if type(node) is Sym and not node.assumption]
    # An assumption on what an equation holds may leave only its trivial solutions.
    held = checker.sampler.relations.reach(*checker.sampler.relations.equations)
    symbols = [symbol for symbol in symbols if symbol not in held and symbol not in checker.unknowns]
    for symbol in symbols[:_MOST_SYMBOLS]:
        for kind in _USUAL[min(2, sum(dim != 1 for dim in symbol.shape))]:
            if symbol in dispute.variables and kind in (*nodes.LABELS, "one-hot"):
                continue
            if checker.but(assume=checker.assume | {symbol.name: kind}).equal(expected, claim).passed:
                return stated({symbol.name: kind})[0]
    return None
