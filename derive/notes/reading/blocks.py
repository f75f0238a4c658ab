"""Products of arrays that are written in blocks, as βᵀx̂ is where β = (w; b) and x̂ = (x; 1)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from derive.documents.formulas.symbols import factors, is_symbol, name_of, times
from derive.notation.syntax.tree import Syntax
from derive.notes.reading.glossary import Meaning, indices_of
from derive.notes.reading.substitution import at_index, indexed

Blocks = list[list[Syntax]]
_NUMBERS = ("b", "c", "w_0", "theta_0", "beta_0")  # that are put beside a vector


def multiplied_out(product: Syntax, meanings: Mapping[str, Meaning]) -> Syntax | None:
    """If it comes to one block."""
    found = _blocks(product, meanings)
    return found[0][0] if found and len(found) == len(found[0]) == 1 else None


def _blocks(tree: Syntax, meanings: Mapping[str, Meaning]) -> Blocks | None:
    if tree.kind == "matrix":
        return [list(row.parts) for row in tree.parts]
    if tree.kind == "list" and tree.parts:
        return [list(tree.parts)]
    if tree.kind == "'" and (inner := _blocks(tree.parts[0], meanings)):
        return [[_transposed(each) for each in column] for column in zip(*inner, strict=False)]
    if is_symbol(tree) and (meaning := meanings.get(name_of(tree))):
        return _blocks(_at(meaning, tree), {key: m for key, m in meanings.items() if m is not meaning})
    if tree.kind != "*" or not (
        found := _blocks((own := factors(tree) if not tree.style else tree.parts)[0], meanings)
    ):
        return None
    for factor in own[1:]:
        right = _blocks(factor, meanings)
        if not right or any(len(row) != len(right) for row in found):
            return None
        found = [[_inner(row, column) for column in zip(*right, strict=False)] for row in found]
    return found


def _at(meaning: Meaning, use: Syntax) -> Syntax:
    """Its body for the sample that is meant."""
    body, own = meaning.body, indices_of(use)
    if own and not meaning.letters:
        return indexed(body, {"x"}, own[0])
    for letter, item in zip(meaning.letters, own, strict=False):
        body = at_index(body, letter, item) if item.kind == "name" else body
    return body


def _transposed(block: Syntax) -> Syntax:
    if block.kind == "'":
        return block.parts[0]
    return block if block.kind == "number" or name_of(block) in _NUMBERS else block.to("'", block, style="T")


def _inner(row: list[Syntax], column: tuple[Syntax, ...]) -> Syntax:
    terms = (times(*(replace(each, grouped=True) for each in pair)) for pair in zip(row, column, strict=True))
    return replace(row[0].to("+", *terms), grouped=True)
