"""What a document has said of the mean and the variance of a random variable."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from derive.documents.formulas.symbols import is_symbol, name_of, stem, subscripts_of
from derive.notation.resolve.names import bare
from derive.notation.syntax.tree import Syntax, whole
from derive.notes.reading.context import Context
from derive.notes.reading.glossary import Meaning, keys_in
from derive.notes.reading.substitution import at_index, rewritten

_INDEPENDENT = re.compile(r"(?i)independent(?! var)|uncorrelated|\bi\.?i\.?d\b|独立|不相关")
_NOISE = ("epsilon", "varepsilon")


@dataclass(frozen=True)
class Law:
    """`variance` is that of each entry, and is kept only for an `independent` variable."""

    name: str
    letters: tuple[str, ...]
    mean: Syntax
    variance: Syntax | None
    independent: bool
    is_vector: bool
    line: int

    @property
    def has_entries(self) -> bool:
        return self.is_vector or bool(self.letters)

    def at(self, moment: Syntax, subscripts: Sequence[Syntax]) -> Syntax:
        for letter, item in zip(self.letters, subscripts, strict=False):
            moment = at_index(moment, letter, bare(item)) if bare(item).kind == "name" else moment
        return moment


def law_of(name: str, context: Context) -> Law | None:
    density = context.glossary.densities.get(name)
    mean = _stated(name, context, f"𝔼[{name}]")
    if mean:
        spread = _stated(name, context, *(f"{word}[{name}]" for word in ("Var", "var", "Cov", "cov")))
        symbol, centre, variance, line = mean.parameters[0], mean.body, spread and spread.body, mean.line
    elif density and context.is_near(density):
        (symbol, centre, variance), line = density.body.parts[1:], density.line
    else:
        return None
    independent = (stem(name) in _NOISE and whole(centre) == 0) or bool(_INDEPENDENT.search(context.text))
    names = keys_in(variance) if variance else set()
    if variance and independent and not any(each[0].isupper() and not _is_identity(each) for each in names):
        variance = rewritten(
            variance, lambda p: p.to("number", token="1") if _is_identity(name_of(p)) else None
        )
    else:
        variance = None
    letters = tuple(bare(item).token for item in subscripts_of(symbol))
    return Law(name, letters, centre, variance, independent, any(map(_is_identity, names)), line)


def _stated(name: str, context: Context, *keys: str) -> Meaning | None:
    """By constants, and not by a sum over its values or by other moments."""
    for meaning in (each for key in keys for each in context.glossary.of(key)):
        plain = not any(part.kind in ("apply", "sum_over") for part in meaning.body.walk())
        if (
            plain
            and is_symbol(meaning.parameters[0])
            and name not in meaning.keys
            and context.is_near(meaning)
        ):
            return meaning
    return None


def _is_identity(name: str) -> bool:
    return name.partition("_")[0] == "I"
