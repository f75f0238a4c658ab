"""A line that cannot be read is set aside, with those that build on it, so that the rest can be marked."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass, field

from derive.documents.excerpt import Excerpt
from derive.documents.unreadable import Unreadable
from derive.documents.words import vocabulary as words
from derive.documents.words.sentences import is_conditional
from derive.errors import NotationError
from derive.message import Code, Message
from derive.notation.syntax import NAME
from derive.notation.syntax.derivatives import Known
from derive.worksheets.formulas import Formula
from derive.worksheets.script import Chain, Script

_QUOTED = 60  # characters of a part that cannot be read
_ASSUMING = words.ASSUMING | words.SINCE


@dataclass
class Salvage:
    """`notes` has the reason for each line that was set aside, and `script` is what is left.

    `lost` holds the names that those lines defined, and `doubted` those they may have assumed about.
    `errors` has the faults, by line.
    """

    script: Script
    notes: dict[int, Message] = field(default_factory=dict)
    lost: set[str] = field(default_factory=set)
    doubted: set[str] = field(default_factory=set)
    errors: dict[int, NotationError] = field(default_factory=dict)

    def set_aside(self, fault: Unreadable) -> None:
        script, error = self.script, fault.error(self.script.sources)
        number, own = script.sources.place(fault.origins[0]).line, script.numbers(fault.excerpt)
        self.errors[number] = error
        line = script.sources.line(fault.excerpt.origins[0]).partition("#")[0]
        if fault.declares or _ASSUMING.within(line) or is_conditional(line):
            self.doubted.update(re.findall(NAME, line))
        cause = Message("claims.sentences", parts=list(filter(None, [fault.problem, fault.mend])))
        part = Code(error.text[error.start : error.end][:_QUOTED])
        self.notes |= dict.fromkeys(own, Message("worksheets.unreadable", part=part, cause=cause))
        numbers, kept = list(own), list[Excerpt]()
        for aside in numbers:
            self.notes.setdefault(aside, Message("worksheets.builds-on", number=number))
            for chain in script.chains:
                lines = [script.numbers(side) for side in chain.sides]
                if aside in own and self._goes_on(chain, own, fault):
                    kept.append(chain.sides[0])
                elif touched := [k for k, each in enumerate(lines) if aside in each]:
                    new = self._defined(chain) - self.lost if touched[0] == 0 else set()
                    self.lost |= new
                    rest = touched if touched[0] and aside in own else range(touched[0], len(lines))
                    later = [n for k in rest for n in lines[k]] + self._using(new)
                    numbers += [n for n in dict.fromkeys(later) if n not in numbers]
        self.script = script.without(numbers, kept)

    def _goes_on(self, chain: Chain, lines: range, fault: Unreadable) -> bool:
        """Where only its first right side is at fault, a chain can go on from its left side."""
        lead, *rest = chain.sides
        placed = [self.script.number(side) in lines for side in rest]
        at_fault = fault.origins[0] in lead.origins
        return self.script.number(lead) in lines and placed[:2] == [True, False] and not at_fault

    def _defined(self, chain: Chain) -> set[str]:
        """The name on its left, unless that is a variable or was defined before."""
        chains = self.script.chains
        leads = [_lead(each) for each in chains]
        heads = [lead and lead.head for lead in leads]
        position = chains.index(chain)
        taken = {head[0] for head in heads[:position] if head}
        taken |= {name for head in heads if head for name in head[1]}
        taken |= {p.token for lead in leads if lead for each in lead.derivatives for p in each.parts[1:]}
        for text in (sentence.excerpt.text for sentence in self.script.sentences):
            taken.update(*(re.findall(NAME, text[m.end() :])[:1] for m in words.WITH_RESPECT_TO.each(text)))
        return {head[0] for head in heads[position : position + 1] if head} - taken

    def _using(self, names: set[str]) -> list[int]:
        """The lines that have one of these names, or a derivative of it."""
        spelled = {
            start + name for name in names for start in ("", "d", "d2", "grad", "grad_", "hess", "hess_")
        }
        sides = (side for chain in self.script.chains for side in chain.sides)
        return [self.script.number(side) for side in sides if spelled & set(re.findall(NAME, side.text))]


def _lead(chain: Chain) -> Formula | None:
    with suppress(Unreadable):
        known = Known({word for side in chain.sides for word in re.findall(NAME, side.text)})
        return Formula.of(chain.sides[0], known)
    return None
