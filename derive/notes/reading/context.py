"""What is known where a step stands."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property

from derive.documents.formulas.lettering import Lettering
from derive.notation.syntax.tree import Syntax
from derive.notes.reading.glossary import Glossary, Meaning

_FONTS = re.compile(r"\\(?:math\w\w|boldsymbol|bm|vec)|(?<=\\)var|[{}\s]")
_ONE_SAMPLE = re.compile(
    r"(?i)(?:only one|just one|single) (?:training )?(?:example|sample)|(?:单个|只有一个)(?:训练)?样本"
)
NEAR = 6  # statements for which a number, or what another section defined, is still at hand


@dataclass
class Context:
    """`ranks` has the numbers of axes that a symbol may have, as written."""

    glossary: Glossary
    lettering: Lettering
    effort: int = field(default=0, init=False)  # the parts of all the readings that were made of the step
    order: int = 0
    section: int = 0
    ranks: dict[tuple[str, int], tuple[int, ...]] = field(default_factory=dict)
    shapes: dict[str, tuple[str | int, ...]] = field(default_factory=dict)  # those that a comment gives
    variable: Syntax | None = None  # the last that a derivative was taken by
    repeated: bool = False  # an index that is repeated may be summed over
    columns: set[str] = field(default_factory=set)  # matrices that were written out as their columns
    unknowns: set[str] = field(default_factory=set)  # what equations are solved for
    square: frozenset[str] = frozenset()
    logistic: bool = False  # the document speaks of the sigmoid
    matrices: frozenset[tuple[str, int]] = frozenset()  # this very section says so, so no reading doubts it
    text: str = ""  # of this section and the one before

    @cached_property
    def diagonal(self) -> set[str]:
        """The middle factors of such as UDVᵀ."""
        text = _FONTS.sub("", self.text)
        return set(re.findall(r"[UVQP]\\?(Lambda|Sigma|D|S)[UVQP]\^(?:T|\\top)", text))

    @cached_property
    def has_signed_labels(self) -> bool:
        return bool(re.search(r"-\s*1\s*,\s*\+?1|1\s*,\s*-\s*1|(?:\\pm|±)\s*1|y\S{0,9}\s*=\s*-1", self.text))

    @cached_property
    def has_bases(self) -> bool:
        return bool(re.search(r"(?i)orthonormal|(?:标准|单位)正交|_\{?j\}?\s*=\s*\\delta_\{i,?j", self.text))

    @cached_property
    def is_of_one_sample(self) -> bool:
        return bool(_ONE_SAMPLE.search(self.text))

    def is_near(self, meaning: Meaning) -> bool:
        """Headings end a symbol's scope, though not at once."""
        return meaning.section == self.section or self.order - meaning.order <= NEAR
