"""The symbols in a side whose scripts have been read: their names, their subscripts and their spelling."""

from __future__ import annotations

import re
from functools import lru_cache

from derive.notation.resolve import sums
from derive.notation.syntax.tree import Syntax

ADJOINT = "adjoint"  # the style of a derivative that was written as dW
INVERSE = "^(-1)"


@lru_cache(maxsize=1024)
def stem(name: str) -> str:
    """The letter of a name, with its accent."""
    return re.split(r"\^|_(?!(?:hat|bar|tilde|star)(?![a-z]))|\(", name)[0]


def is_symbol(tree: Syntax) -> bool:
    return tree.kind == "name" or (tree.kind == "subscript" and tree.parts[0].kind == "name")


def is_root(tree: Syntax) -> bool:
    """Is it σ, which is spelled as the root of the name σ²?"""
    return tree.kind == "call" and tree.token == "sqrt" and "²" in name_of(tree.parts[0])


def name_of(tree: Syntax) -> str:
    """Of a symbol; of anything else it is empty."""
    head = tree.parts[0] if tree.kind == "subscript" else tree
    return head.token if head.kind == "name" else ""


def unprimed(tree: Syntax) -> Syntax:
    return unprimed(tree.parts[0]) if tree.kind == "'" and tree.style != "T" else tree


def subscripts_of(tree: Syntax) -> tuple[Syntax, ...]:
    return tree.parts[1:] if tree.kind == "subscript" else ()


@lru_cache(maxsize=1024)
def spelled(tree: Syntax) -> str:
    """Text that is the same for trees that differ only in their places and fonts."""
    parts = list(map(spelled, tree.parts))
    match tree.kind:
        case "name" | "number":
            return tree.token
        case "neg":
            return f"-{parts[0]}"
        case "+":
            return "+".join(parts).replace("+-", "-")
        case "raised":
            return parts[0]
        case "subscript":
            return f"{parts[0]}[{','.join(parts[1:])}]"
        case "relation":
            return tree.token.join(parts)
    return f"{tree.kind}{tree.token}({','.join(parts)})"


def factors(tree: Syntax) -> list[Syntax]:
    """Those that stand side by side."""
    if tree.kind != "*" or tree.style:
        return [tree]
    return [*([tree.parts[0]] if tree.parts[0].grouped else factors(tree.parts[0])), tree.parts[1]]


def times(left: Syntax, right: Syntax) -> Syntax:
    return Syntax("*", min(left.start, right.start), max(left.end, right.end), (left, right))


@lru_cache(maxsize=1024)
def values(tree: Syntax) -> tuple[Syntax, ...]:
    """The symbols in it, and the functions that are called; not the indices, or the limits of its sums."""
    found, stack = [], [tree]
    while stack:
        if is_symbol(part := stack.pop()):
            found.append(part)
        else:
            own = part.parts[2:] if part.kind in (*sums.OVER, "stack") else part.parts
            stack += own[:1] if part.kind == "subscript" else own[::-1]
    return tuple(found)


def stacked(entry: Syntax, letter: str) -> Syntax:
    """The vector that has this entry for each value of the letter."""
    below = entry.to("list", entry.to("name", token=letter, style="latex"))
    return entry.to("stack", below, entry.to("list"), entry)
