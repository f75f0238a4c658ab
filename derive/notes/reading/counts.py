"""Sums over a set or a group, and the names for how many members that has."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from derive.documents.formulas.symbols import is_symbol, name_of, spelled, stem, subscripts_of, values
from derive.notation.syntax.tree import Syntax
from derive.notes.reading.substitution import renamed

COUNTS = ("N", "n", "m")


def group_of(over: Syntax) -> Syntax | None:
    """The Cₖ of a sum over i ∈ Cₖ, or the Nₖ of one that runs up to that."""
    below, above, _ = over.parts
    if above.parts and is_symbol(top := above.parts[0]) and subscripts_of(top) and below.parts:
        return top
    last = below.parts[-1] if below.parts and not above.parts else below
    return last.parts[1] if last.token == "∈" else None


def counted(tree: Syntax, groups: Sequence[Syntax]) -> Syntax | None:
    """The group whose size it is, as |Cₖ| and Nₖ are that of Cₖ, at its own subscripts."""
    if not (barred := tree.kind == "bars") and stem(name_of(tree)) not in COUNTS:
        return None
    symbol = tree.parts[0] if barred else tree
    name, own = name_of(symbol), subscripts_of(symbol)
    fitting = {name_of(group) for group in groups if name and len(subscripts_of(group)) == len(own)}
    if barred or (stem(name) in COUNTS and name in fitting):
        return symbol if name in fitting else None
    label = name[len(stem(name)) :]
    sets = [each for each in fitting if each[len(stem(each)) :] == label and stem(each) not in COUNTS]
    return (
        renamed(symbol, {name: sets[0]})
        if stem(name) in COUNTS and (own or label) and len(sets) == 1
        else None
    )


def class_mean(symbol: Syntax, overs: Sequence[Syntax]) -> Syntax | None:
    """μₖ as the mean of the x that these sums take from a group Cₖ."""
    name, own = name_of(symbol), subscripts_of(symbol)
    label = name.removeprefix("mu")
    for over in overs if stem(name) == "mu" and (own or label) else ():
        group = group_of(over)
        same = group and name_of(group)[len(stem(name_of(group))) :] == label
        if group and same and [*map(spelled, subscripts_of(group))] == [*map(spelled, own)]:
            for sample in (each for each in values(over) if name_of(each) == "x"):
                total = replace(over, parts=(*over.parts[:2], sample), grouped=True)
                return symbol.to("/", total, symbol.to("bars", group), style="latex")
    return None
