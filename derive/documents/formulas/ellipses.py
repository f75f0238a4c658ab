"""Dots, as the sum, product or array that they stand for: a_1 x_1 + ... + a_n x_n runs over i."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from derive.notation.resolve.names import ONES
from derive.notation.syntax.tree import Syntax, whole

LETTER = "ι"  # the index that they are given, which no author uses


def without_dots(tree: Syntax) -> Syntax:
    """An array becomes a "stack", whose parts are those of a sum.

    Its members are rows if its style says so.
    """
    if not any(map(_is_dots, tree.walk())):
        return tree
    if tree.kind == "*" and (found := _product(tree)):
        return found
    if tree.kind == "matrix" and (found := _matrix(tree)):
        return found
    tree = replace(tree, parts=tuple(map(without_dots, tree.parts)))
    if tree.kind == "apply":
        return _arguments(tree)
    if tree.kind == "+":
        return _sum(tree)
    if tree.kind == "list":
        return _run(tree, "stack", tree.parts, "across") or tree
    if tree.kind == "call" and tree.token == "diag":
        return tree.to("call", found, token="diag") if (found := _run(tree, "stack", tree.parts)) else tree
    return tree


def _is_dots(tree: Syntax) -> bool:
    if tree.kind == "list" and tree.parts:
        return all(map(_is_dots, tree.parts))
    return tree.kind == "other" and tree.token == "..."


def _arguments(call: Syntax) -> Syntax:
    """In p(x₁, …, xₙ | y) and E(w₁, …, wₖ), the members from the first to the last have one name."""
    parts, marks = list(call.parts), list(f"({call.token}")
    while dots := next((k for k, part in enumerate(parts[2:-1], 2) if _is_dots(part)), 0):
        start, last = dots - 1, parts[dots + 1]
        while start > 1 and marks[start - 1] == "," and _family(parts[start - 1]) == _family(last):
            start -= 1
        if not _family(last) or _family(parts[start]) != _family(last):
            return call
        first, final = (
            "".join(p.token or "-" * (p.kind == "neg") for p in each.parts[1].walk())
            for each in (parts[start], last)
        )
        parts[start : dots + 2] = [last.to("name", token=f"{_family(last)}_{first}to{final}", style="latex")]
        del marks[start : dots + 1]
    return replace(call, parts=tuple(parts), token="".join(marks[1:]))


def _family(member: Syntax) -> str:
    return member.parts[0].token if member.kind == "subscript" and len(member.parts) == 2 else ""


def _matrix(tree: Syntax) -> Syntax | None:
    if len(tree.parts) == 1:
        return _run(tree, "stack", tree.parts[0].parts, "across")
    rows = [row for row in tree.parts if not _is_dots(row)]
    if rows[0].parts[1:] and not any(_is_dots(cell) for row in rows for cell in row.parts):
        columns = (row.to("matrix", *(cell.to("list", cell) for cell in row.parts)) for row in tree.parts)
        items = [
            row if _is_dots(row) else row.to("'", each) for row, each in zip(tree.parts, columns, strict=True)
        ]
        return _run(tree, "stack", items, "down")
    if all(len(row.parts) == 1 for row in rows):
        return _run(tree, "stack", [row.parts[0] for row in tree.parts], "down")
    tree = _with_two_digits(tree)
    inner = [
        row if _is_dots(row) else _run(row, "stack", row.parts, "across", LETTER * 2) for row in tree.parts
    ]
    return None if None in inner else _run(tree, "stack", list(filter(None, inner)), "down")


def _with_two_digits(tree: Syntax) -> Syntax:
    """In a matrix with dots, the 11 of a₁₁ is a row and a column."""
    if tree.kind == "subscript" and len(tree.parts) == 2 and re.fullmatch(r"\d\d", tree.parts[1].token):
        return replace(
            tree, parts=(tree.parts[0], *(replace(tree.parts[1], token=d) for d in tree.parts[1].token))
        )
    return replace(tree, parts=tuple(map(_with_two_digits, tree.parts)))


def _sum(tree: Syntax) -> Syntax:
    """Terms that fit no pattern with the last, as the b of b + w_1 x_1 + ... + w_n x_n, stay outside."""
    terms = tree.parts
    dots = [k for k, term in enumerate(terms) if _is_dots(term.parts[0] if term.kind == "neg" else term)]
    if (
        len(dots) == 2
        and dots[1] == dots[0] + 2
        and _general(terms[dots[0] - 1], terms[dots[0] + 1], tree, [])
    ):
        return _sum(replace(tree, parts=(*terms[: dots[0]], *terms[dots[1] :])))  # with a term in the middle
    if len(dots) == 1 and dots[0] + 1 < len(terms):
        for first in range(dots[0]):
            if run := _run(tree, "sum_over", [*terms[first : dots[0]], terms[dots[0] + 1]], dotted=False):
                run = replace(run, start=terms[first].start, end=terms[dots[0] + 1].end, grouped=True)
                parts = (*terms[:first], run, *terms[dots[0] + 2 :])
                return replace(tree, parts=parts) if parts[1:] else run
    return tree


def _product(tree: Syntax) -> Syntax | None:
    """Only where the factors are surely numbers, since a product over an index has no order."""
    own, waiting = list[Syntax](), [tree]
    while waiting:
        part = waiting.pop()
        if part.kind == "*" and (part is tree or not part.grouped):
            waiting += part.parts[::-1]
        else:
            own.append(part)
    arrays = (p for p in tree.walk() if p.kind == "name" and (p.style == "bold" or p.token[0].isupper()))
    ends = {id(p) for each in tree.walk() if each.kind == "subscript" for p in each.parts[1:]}
    transposed = any(p.kind == "'" or (p.kind == "name" and p.token == "T") for p in tree.walk())
    if (
        sum(map(_is_dots, own)) != 1
        or transposed
        or any(id(p) not in ends and p.token != "P" for p in arrays)
    ):
        return None
    return _run(tree, "product_over", own)


def _run(
    tree: Syntax,
    kind: str,
    items: Sequence[Syntax],
    style: str = "",
    letter: str = LETTER,
    dotted: bool = True,
) -> Syntax | None:
    shown = [item for item in items if not _is_dots(item)]
    if len(shown) < 2 or (dotted and (len(shown) == len(items) or _is_dots(items[-1]))):
        return None
    if kind == "stack" and all(whole(item) == 1 for item in shown):
        return tree.to("name", token=ONES, style="latex")
    ends: list[tuple[Syntax, Syntax]] = []
    index = tree.to("name", token=letter, style="latex")
    body = _general(shown[0], shown[-1], index, ends)
    if body is None or len({(first.token, last.token) for first, last in ends}) != 1:
        return None
    first, last = ends[0]
    for count, item in enumerate(shown[1:-1], int(first.token) + 1):
        between: list[tuple[Syntax, Syntax]] = []
        same = _general(shown[0], item, index, between) is not None and len(between) == len(ends)
        if not same or any(own.kind == "number" and own.token != str(count) for _, own in between):
            return None
    below = tree.to("list", tree.to("relation", index, first, token="="))
    return replace(tree.to(kind, below, tree.to("list", last), body, style=style), grouped=True)


def _general(first: Syntax, last: Syntax, index: Syntax, ends: list[tuple[Syntax, Syntax]]) -> Syntax | None:
    """The term of which both are cases. `ends` gets each pair of parts in which they differ."""
    if (
        first.kind == "number"
        and whole(first) is not None
        and (first.kind, first.token) != (last.kind, last.token)
    ):
        ends.append((first, last))
        return replace(index, start=first.start, end=first.end)
    if (first.kind, first.token, len(first.parts)) != (last.kind, last.token, len(last.parts)):
        return None
    parts = [_general(a, b, index, ends) for a, b in zip(first.parts, last.parts, strict=True)]
    return None if None in parts else replace(first, parts=tuple(filter(None, parts)))
