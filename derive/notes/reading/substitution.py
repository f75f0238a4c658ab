"""A formula with other names or indices put in, spelled as `Symbols` would have spelled it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from derive.documents.formulas.symbols import is_symbol, name_of, spelled, stem, subscripts_of
from derive.notation.resolve import sums
from derive.notation.resolve.names import bare
from derive.notation.syntax.tree import Syntax, is_name, whole


def rewritten(tree: Syntax, rule: Callable[[Syntax], Syntax | None]) -> Syntax:
    """With each outermost part for which the rule has something else."""
    if (new := rule(tree)) is not None:
        return new
    parts = tuple(rewritten(part, rule) for part in tree.parts)
    return tree if parts == tree.parts else replace(tree, parts=parts)


def renamed(tree: Syntax, names: Mapping[str, str]) -> Syntax:
    return rewritten(
        tree, lambda part: replace(part, token=names[part.token]) if is_name(part, *names) else None
    )


def head_of(symbol: Syntax) -> Syntax:
    return symbol.parts[0] if symbol.kind == "subscript" else symbol


def with_subscripts(symbol: Syntax, items: Collection[Syntax]) -> Syntax:
    return symbol.to("subscript", head_of(symbol), *items, style="_") if items else head_of(symbol)


def binds(tree: Syntax, letter: str) -> bool:
    over = tree.kind in (*sums.OVER, "stack")
    return over and letter in sums.named_below(tree, sums.subscripted(tree.parts[2]))


def at_index(tree: Syntax, letter: str, value: Syntax) -> Syntax:
    """With another letter or a number for a free index. A number joins the name, so z_{i+1} becomes z_3."""

    def rule(part: Syntax) -> Syntax | None:
        if binds(part, letter):
            return part
        if is_name(part, letter):
            return part.to(value.kind, token=value.token, style=value.style)
        if part.kind == "name" and part.token.endswith(f"_{letter}"):
            return replace(part, token=part.token.removesuffix(letter) + value.token)
        if is_symbol(part) and part.parts and (number := whole(value)) is not None:
            return _labelled(part, letter, number)
        return None

    return rewritten(tree, rule)


def at_end(tree: Syntax, letter: str, last: str, shift: int) -> Syntax:
    """With T − 1 for a free index t, say, so that h_{t−1} becomes the name h_T-2."""

    def rule(part: Syntax) -> Syntax | None:
        if binds(part, letter):
            return part
        return _labelled(part, letter, shift, last) if is_symbol(part) else None

    return rewritten(tree, rule)


def _labelled(symbol: Syntax, letter: str, number: int, last: str = "") -> Syntax:
    name, kept = name_of(symbol), []
    for item in subscripts_of(symbol):
        own, shift = sums.offset(bare(item)) or (None, 0)
        label = f"{last}{number + shift:+}".removesuffix("+0") if last else number + shift
        if own is None or not is_name(own, letter):
            kept.append(item)
        elif item.kind == "raised":
            name = f"{stem(name)}^({label}){name[len(stem(name)) :]}"
        else:
            name += f"{'_' * ('_' not in name[len(stem(name)) :])}{label}"
    return with_subscripts(replace(head_of(symbol), token=name), kept)


def indexed(tree: Syntax, names: Collection[str], index: Syntax) -> Syntax:
    """With the index put first on each of these names."""

    def rule(part: Syntax) -> Syntax | None:
        if not is_symbol(part):
            return None
        own = [replace(index, start=part.start, end=part.end), *subscripts_of(part)]
        return with_subscripts(part, own) if name_of(part) in names else part

    return rewritten(tree, rule)


def one_term(tree: Syntax, letter: str) -> Syntax:
    """As if each sum or product over the letter had one member, so that its upper limit is 1."""
    tops = {top.token for part in tree.walk() if binds(part, letter) for top in part.parts[1].parts}

    def rule(part: Syntax) -> Syntax | None:
        if binds(part, letter):
            return part.parts[2]
        return part.to("number", token="1") if is_name(part, *tops) else None

    return unindexed(rewritten(tree, rule), letter)


def unindexed(tree: Syntax, letter: str) -> Syntax:
    def rule(part: Syntax) -> Syntax | None:
        kept = [item for item in subscripts_of(part) if spelled(item) != letter]
        return with_subscripts(part, kept) if is_symbol(part) else None

    return rewritten(tree, rule)
