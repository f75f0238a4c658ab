"""How one cell spells a number, a date or a missing value."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from derive.message import Message

SHOWN = 8
NO_LABEL = frozenset(["", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "#N/A", r"\N"])
# These may be a category's name, but among numbers they can only mean that there is none.
NO_NUMBER = NO_LABEL | {"na", "Na", "NAN", "n.a.", "None", "Null", ".", "-", "--", "–", "—"}
SHEET_ERROR = re.compile(r"#(DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|CALC!)")

TOTALS = ("grand total", "subtotal", "sub-total", "total", "totals", "合计", "总计", "小计")
_STATISTIC = "sum|summe|gesamt|totale|mean|average|avg|median|std|sd|min|max|count|总和|平均值?|均值"
TOTAL = re.compile(rf"({'|'.join(TOTALS)}) ?[:：]?", re.IGNORECASE)
SUMMARY = re.compile(rf"{TOTAL.pattern}|({_STATISTIC}) ?[:：]?", re.IGNORECASE)

_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽元])"
_COMMA_CURRENCIES = ("€", "R$", "₽")  # which are mostly written with a decimal comma
_NUMBER = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>{_CURRENCY}?) ?(?P<inner>-?)(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)"
    rf"(?:(?:[eE]|[dD](?=[-+]))(?P<exponent>[-+]?[0-9]{{1,4}}))? ?(?P<after>%|{_CURRENCY}|)"
)
# Thousands come in threes, or in India in twos before the last three.
_DIGITS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}([{other}' ])[0-9]{{3}}(?:\1[0-9]{{3}})*{indian})(?:[{mark}][0-9]*)?"
    )
    for mark, other, indian in [(".", ",", "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"), (",", ".", "")]
}
_TYPOGRAPHY = str.maketrans("−–’", "--'")

_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[-+]\d\d:?\d\d)?"
DATE = re.compile(
    rf"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s)?
    (?: \d{{4}}([-/.])\d\d?\1\d\d? | \d\d?([-/.])\d\d?\2(?:\d\d){{1,2}} | (?:19|20)\d\d[-/](?:[01]?\d|q[1-4])
      | \d\d?/(?:19|20)\d\d | (?:\d{{4}}年)?\d\d?月\d\d?日 | \d{{4}}年\d\d?月 | \d{{8}}t\d{{6}}
      | \d\d?(?:st|nd|rd|th|\.)?[-\s]?{_MONTH}(?:,?[-\s]?\d{{2,4}})?
      | {_MONTH}[-\s]\d{{1,4}}(?:st|nd|rd|th)?(?:,?\s\d{{4}})?
    )(?:,?[t\s](?-x:{_TIME}))? | (?-x:{_TIME})""",
    re.IGNORECASE | re.VERBOSE,
)


class Number(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma; None where it cannot be."""

    point: float | None
    comma: float | None
    symbol: str

    @property
    def mark(self) -> str:
        """The decimal mark that this spelling proves, if any."""
        return "." if self.comma is None else "," if self.point is None else ""


def tidy(cell: str) -> str:
    """The cell as it looks: no stray or invisible spaces, and accents joined to their letters."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", re.sub("[\u200b\u200e\u200f\ufeff]", "", cell))
    return " ".join(cell.split())


def fold(name: str) -> str:
    """The form in which names are compared when letter case, width and spaces are forgiven."""
    return unicodedata.normalize("NFKC", tidy(name)).casefold()


def quote(text: str) -> str:
    """Users' text for a message: short, and with nothing that a terminal would act on."""
    shown = "".join(c if c.isprintable() else " " for c in text[:80])
    return f'"{shown}..."' if len(text) > 80 else f'"{shown}"'


def some(items: Sequence[object] | np.ndarray, shown: int = SHOWN) -> list[object]:
    """The first few items, for a message."""
    rest = [Message("tables.more", count=len(items) - shown)] if len(items) > shown else []
    return [*items[:shown], *rest]


@lru_cache(maxsize=4096)
def number(cell: str) -> Number | None:
    """The readings of a tidy cell, or None if it is not a number."""
    if not cell.isascii():
        # Only full-width forms are folded: folding everything would turn 10² into 102.
        cell = re.sub("[！-～￠-￦]", lambda c: unicodedata.normalize("NFKC", c[0]), cell)
        cell = cell.translate(_TYPOGRAPHY)
    if cell.startswith(("'", '="')):  # A spreadsheet's ways of keeping a number as text.
        cell = cell.strip("'=\"")
    if cell.startswith("(") and cell.endswith(")"):
        cell = "-" + cell[1:-1]
    elif re.search(r"[.,][0-9]+-$", cell):  # A ledger's 12.50-, but not the age group 65-.
        cell = "-" + cell[:-1]
    parts = _NUMBER.fullmatch(cell)
    if not parts or (parts["sign"] and parts["inner"]):
        return None
    sign, before, inner, digits, exponent, after = parts.groups()
    power = int(exponent or 0) - 2 * (after == "%")
    plain = digits.replace(" ", "").replace("'", "")
    point, comma = (
        float(f"{sign}{inner}{plain.replace(other, '').replace(mark, '.')}e{power}")
        if _DIGITS[mark].fullmatch(digits) and not (exponent and other in digits)
        else None
        for mark, other in (".,", ",.")
    )
    return None if point is None and comma is None else Number(point, comma, before + after)


def is_word(cell: str) -> bool:
    return cell not in NO_NUMBER and not number(cell)


def mostly_numbers(cells: Iterable[str]) -> bool:
    """Whether these are numbers, perhaps with stray words: half the cells, or most distinct values."""
    filled = [cell for cell in cells if cell not in NO_NUMBER]
    distinct = set(filled)
    numbers = set(filter(number, distinct))
    share = sum(cell in numbers for cell in filled)
    return bool(numbers) and (2 * share >= len(filled) or 2 * len(numbers) > len(distinct))


def may_group_thousands(cells: Iterable[str]) -> bool:
    """Whether a column in which every point has three digits after it looks unlike fixed decimals.

    Those would give a whole number its decimals too, seldom all end in 0, and are rare for euros.
    """
    found = {cell: value for cell in cells if (value := number(cell))}
    pointed = [cell for cell in found if "." in cell]
    return bool(pointed) and (
        len(pointed) < len(found)
        or all(re.search(r"0\D*$", cell) for cell in pointed)
        or any(value.symbol in _COMMA_CURRENCIES for value in found.values())
    )


def is_point_money(cell: str, value: Number) -> bool:
    """Whether this is money as it is written where a comma parts the thousands: $1,200 or €1,200."""
    leading_euro = value.symbol == "€" and not cell.rstrip(")").endswith("€")
    return leading_euro or value.symbol not in ("", "%", *_COMMA_CURRENCIES)


def marks_shown(cells: Iterable[str]) -> set[str]:
    """The decimal marks that the spelling of these cells proves."""
    return {found.mark for found in map(number, cells) if found and found.mark}
