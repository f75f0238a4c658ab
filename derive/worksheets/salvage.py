"""A line that cannot be read is set aside, with those that build on it, and the rest is read again."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from derive.message import Message
from derive.notation.syntax import NAME
from derive.worksheets.prose import is_conditional
from derive.worksheets.source import Source, Unreadable

_HEAD = rf"(?<![\w'*/)^.])(?<![-+*/] )({NAME})\s*(\([\w\s,;]*\))?\s*(?::=|≔|≜|=(?![=>]))"
_CONTINUES = r"\s*(?:=(?!>)|[-+−*/]\s)"
_ASSUMES = r"(?i)assum|suppos|subject to|s\.t\.|since|given|假设"


@dataclass
class Salvage:
    """`notes` has the reason for each line that was set aside. `source` is the text without them.

    `lost` holds the names that those lines defined, and `doubted` those they may have assumed about.
    """

    source: Source
    notes: dict[int, Message] = field(default_factory=dict)
    lost: set[str] = field(default_factory=set)
    doubted: set[str] = field(default_factory=set)
    faults: list[Unreadable] = field(default_factory=list)

    def set_aside(self, fault: Unreadable) -> None:
        self.faults.append(fault)
        texts = [span.text.split("#")[0] for span in self.source.spans()]
        first, last = fault.numbers[0], fault.numbers[-1]
        line, below = texts[first - 1], next((text for text in texts[last:] if text.strip()), "")
        if fault.declares or re.search(_ASSUMES, line) or is_conditional(line):
            self.doubted.update(re.findall(NAME, line))
        # Where only the right side is at fault, the chain can go on from its left side.
        lead = line.partition("=")[0]
        keeps = (
            line.count("=") == 1
            and bool(re.match(r"\s*=(?!>)", below))
            and (fault.number > first or fault.start > len(lead))
        )
        numbers = list(range(first, last + 1))
        self.notes |= dict.fromkeys(numbers, fault.note)
        adrift = Message("worksheets.builds-on", number=fault.number)
        for number in numbers:
            text = texts[number - 1]
            self.notes.setdefault(number, adrift)
            if number == first and keeps:
                continue
            new = self._defined(text, texts[: number - 1], texts) - self.lost
            self.lost |= new
            using = [k for k, other in enumerate(texts, 1) if "=" in other and _mentions(other, new)]
            starts = "=" in text and not re.match(_CONTINUES, text)
            following = _continuation(texts, number) if starts or number not in range(first, last + 1) else []
            numbers += [k for k in dict.fromkeys(using + following) if k not in numbers]
        self.source = self.source.without({k: len(lead) if k == first and keeps else 0 for k in numbers})

    @staticmethod
    def _defined(text: str, above: list[str], texts: list[str]) -> set[str]:
        """The names on the left of its signs, but for variables and those that were defined before."""
        earlier = {head[1] for line in above for head in re.finditer(_HEAD, line)}
        whole = "\n".join(texts)
        arguments = {name for head in re.finditer(_HEAD, whole) for name in re.findall(NAME, head[2] or "")}
        by = re.findall(rf"(?:/\s*[d∂]\s*|(?:∇|grad)_\{{?|\bwrt\s+)({NAME})", whole)
        return {head[1] for head in re.finditer(_HEAD, text)} - earlier - arguments - set(by)


def _mentions(text: str, names: set[str]) -> bool:
    return any(re.search(rf"(?<!\w)(?:d2?|grad_?|hess_?)?{re.escape(name)}(?!\w)", text) for name in names)


def _continuation(texts: list[str], number: int) -> list[int]:
    """The lines after this one that carry on its chain."""
    found = []
    for below, text in enumerate(texts[number:], number + 1):
        if text.strip() and not re.match(_CONTINUES, text):
            break
        found += [below] if text.strip() else []
    return found
