"""A claim about several variables, as in x = 1; y = 2, taken apart into a claim about each."""

from __future__ import annotations

import re
from collections.abc import Collection

from derive.claims.left_side import LeftSide, claimed_variable, flattened, left_side, statements
from derive.errors import NotationError
from derive.message import Code, Message

_DELIMITERS = re.compile(r"\$|(?<!\\)\\[()\[\]]|\\(?:begin|end)\{(?:align|gather|equation)\w*\*?\}")


def parts(claim: object, names: Collection[str], label: str) -> list[str]:
    """Each statement whose left side says what it claims, after all the definitions. One claim has none.

    A definition that nothing uses is refused, since it would not be judged.
    """
    if not isinstance(claim, str):
        return []
    own, definitions, spans = list[str](), list[str](), list(statements(claim))
    for start, signs, stop in spans:
        text = _DELIMITERS.sub(" ", claim[start:stop]).strip()
        (own if signs and _left_side(text, names, label) else definitions).append(text)
    closing = any(not signs for _, signs, _ in spans)  # the claim proper, so the others are definitions
    for start, signs, stop in spans if len(spans) > 1 else ():
        if signs and (closing or not _left_side(claim[start:stop], names, label)):
            name = re.match(r"[^\W\d_]*", flattened(claim[start : signs[0][0]]))
            if name and name[0] not in flattened(claim[:start] + " " + claim[stop:]):
                said = Code(claim[start : signs[0][0]].strip())
                raise NotationError(Message("claims.unused", name=said), claim, start, stop)
    if closing:
        return []
    # A label such as g or H is a definition if another statement uses it.
    used = [text for text in own if _is_used(text, own, names, label)]
    own, definitions = [text for text in own if text not in used], [*definitions, *used]
    order = {_DELIMITERS.sub(" ", claim[start:stop]).strip(): start for start, _, stop in spans}
    definitions.sort(key=order.__getitem__)
    lead = r"\displaystyle " if "\\" in claim and "*" not in claim else ""  # one part may show it is LaTeX
    return [lead + "; ".join([*definitions, text]) for text in own] if len(own) > 1 else []


def claimed_variables(claim: str, names: Collection[str]) -> list[str]:
    """Those of `names` that its left sides are about, for a caller that has no objective yet."""
    try:
        found = [claimed_variable(part, names) for part in parts(claim, names, "J") or [claim]]
    except NotationError:  # it is reported when the claim is judged
        found = [claimed_variable(claim, names)]
    return list(dict.fromkeys(filter(None, found)))


def _left_side(statement: str, names: Collection[str], label: str) -> LeftSide | None:
    try:
        return left_side(statement, names, label)
    except NotationError:  # a definition, or else it is reported when the claim is read
        return None


def _is_used(statement: str, others: list[str], names: Collection[str], label: str) -> bool:
    left = _left_side(statement, names, label)
    if left is None or left.of == "solution":
        return False
    head = re.escape(statement[left.start : left.end].strip())
    sides = (other.partition("=")[2] for other in others if other is not statement)
    return head.isalpha() and any(re.search(rf"(?<![^\W\d]){head}", side) for side in sides)
