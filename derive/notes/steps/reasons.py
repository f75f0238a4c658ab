"""Why a step was not checked, with the comment that would settle it; and the reading that was taken."""

from __future__ import annotations

import re
from collections.abc import Iterable

from derive.core import nodes
from derive.documents.formulas.symbols import stem
from derive.errors import NotationError
from derive.message import Code, Math, Message
from derive.notation.latex import symbol
from derive.notes import limits
from derive.notes.steps.comparison import CUT_OFF, Comparison
from derive.notes.steps.search import Search

_LISTED = 4  # names in one reason


def plain(name: str) -> str:
    return re.sub(r"∙|\(\)$|^∈|·", "", name)


def _names(names: Iterable[str]) -> list[Code]:
    return [Code(name) for name in sorted(set(map(plain, names)))[:_LISTED]]


def why(search: Search | None) -> Message:
    if search is None or not search.wordings:
        return (search and search.problem) or Message("notes.no-value")
    if search.proviso:
        return search.proviso
    wording = search.wordings[0]
    left, right = wording.names[:2]
    if undefined := [name for name in wording.resolver.plan.dependence if f"{name}()" in left - right]:
        return Message(
            "notes.undefined", name=Code(undefined[0]), comment=Code(f"derivant: {undefined[0]} = …")
        )
    if right - left:
        names = _names(right - left)
        letters = {stem(name).lower(): name for name in sorted(left - right)}
        if len(names) == 1 and (twin := letters.get(stem(names[0]).lower())) and plain(twin) != names[0]:
            return Message(
                "notes.near-miss",
                name=names[0],
                twin=Code(plain(twin)),
                comment=Code(f"derivant: {names[0]} = …"),
            )
        return Message("notes.unaccounted", names=names, comment=Code(f"derivant: {names[0]} = …"))
    if any(each.check is CUT_OFF for each in search.undecided):
        return Message("notes.too-much-work", limit=limits.WORK)
    if any(each.is_rounded for each in search.undecided):
        return Message("notes.other-number")
    if search.failed:
        return Message("notes.unconfirmed", comment=Code("derivant: assume … = …"))
    if flaws := [flaw for each in search.undecided for flaw in each.flaws]:
        return flaws[0]
    if search.undecided:
        return Message("notes.no-point", comment=Code("derivant: x > 0"))
    if wording.fits:
        return Message("notes.independent", comment=Code("derivant: z = …"))
    name = next(
        (name for name in sorted(left | right) if name[0].isupper()), next(iter(sorted(left | right)), "X")
    )
    cause = wording.misfit.problem if isinstance(wording.misfit, NotationError) else ""
    return Message("notes.misfit", cause=cause, comment=Code(f"derivant: {plain(name)} is n x d"))


def only_if(found: Comparison, names: list[str]) -> Message:
    conditions = [Message(f"notes.is-{found.assume[name]}", name=typeset(name)) for name in names]
    comment = "; ".join(f"{plain(name)} is {found.assume[name]}" for name in names)
    return Message("notes.only-if", conditions=conditions, comment=Code(f"derivant: {comment}"))


def typeset(name: str) -> Math | Code:
    name = plain(name)
    found = re.fullmatch(r"(?:\^\(([\w+-]+)\))?(?:_([\w+-]+))?", name[len(stem(name)) :])
    if not found or not stem(name).isascii():
        return Code(name)
    above, below = (
        f"{mark}{{{symbol(part) if part.isalpha() else part}}}" if part else ""
        for mark, part in zip("^_", found.groups(), strict=True)
    )
    return Math(name, symbol(stem(name)) + (f"^{{({above[2:-1]})}}" if above else "") + below)


def reading_of(comparison: Comparison) -> tuple[Message, ...]:
    """The shapes of its arrays, what was assumed, and the definitions that were used."""
    reading, resolver = comparison.reading, comparison.reading.wording.resolver
    present = set(nodes.walk(*reading.equations[0]))
    found = [
        Message(
            "notes.shape" if sizes[1:] else "notes.length",
            name=typeset(name),
            shape=Math("×".join(sizes), r" \times ".join(map(symbol, sizes))),
        )
        for name, array in reading.arrays.items()
        if array in present
        and "(" not in name.replace("^(", "")
        and name[0] not in "∈#ℙ"
        and not (name.endswith("∙") and name[:-1] in reading.arrays)
        and (sizes := list(map(str, nodes.declared(array))))
    ]
    found += [Message(f"notes.is-{kind}", name=typeset(name)) for name, kind in comparison.assume.items()]
    found += [
        m.assumed or Message("notes.as-on", name=typeset(m.key), line=m.line)
        for m in resolver.used
        if m.line or m.assumed
    ]
    found += dict.fromkeys(resolver.assumptions)
    found += [
        Message("notes.any-function", name=Code(name))
        for name in sorted(resolver.stand_ins)
        if f"{name}()" in reading.arrays
    ]
    found += [Message("notes.is-constant", name=typeset(name)) for name in sorted(resolver.constants)]
    found += [Message("notes.rounded")] if comparison.is_rounded else []
    if layout := reading.wording.choices.taken.get(("layout",)):
        found.append(Message(f"notes.layout-{layout}"))
    return tuple(found)
