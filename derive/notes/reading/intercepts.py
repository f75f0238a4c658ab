"""The convention x₀ = 1, by which θ₀ + θ₁x₁ + … is θᵀx."""

from __future__ import annotations

from dataclasses import replace

from derive.documents.formulas.symbols import is_symbol, name_of, subscripts_of, times
from derive.notation.syntax.tree import Syntax


def with_first_entry(total: Syntax) -> Syntax | None:
    """With θ₀x₀ for a term θ₀ that is followed by θ₁x₁, or by the sum of such terms."""
    for k, (first, second) in enumerate(zip(total.parts, total.parts[1:], strict=False)):
        weights, product = (
            name_of(first).removesuffix("_0"),
            second.parts[2] if second.kind == "sum_over" else second,
        )
        if weights == name_of(first) or product.kind != "*" or not all(map(is_symbol, product.parts)):
            continue
        names = [name_of(part).removesuffix("_1") for part in product.parts]
        picked = all(subscripts_of(part) or name_of(part).endswith("_1") for part in product.parts)
        if picked and names.count(weights) == 1:
            data = product.parts[names[0] == weights]
            entry = data.to("name", token=f"{names[names[0] == weights]}_0", style="latex")
            samples = subscripts_of(data)[: -1 if second.kind == "sum_over" else None]
            entry = data.to("subscript", entry, *samples, style="_") if samples else entry
            return replace(total, parts=(*total.parts[:k], times(first, entry), *total.parts[k + 1 :]))
    return None
