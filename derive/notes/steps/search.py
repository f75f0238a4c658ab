"""The search for a reading in which a step holds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from derive.message import Message
from derive.notation.declarations import is_square
from derive.notes import limits
from derive.notes.reading.context import Context
from derive.notes.reading.readings import Equation, Reading, Wording, Wordings
from derive.notes.steps.comparison import Comparison
from derive.notes.steps.conditions import under_usual_conditions
from derive.notes.steps.evidence import proviso
from derive.notes.steps.senses import Sense

_LIKELY = 2  # comparisons that are also tried under the usual conditions
_EVALUATED = 9  # comparisons for one step
_WITH_PREMISES = 2  # likewise, where each point has to be solved for


@dataclass(eq=False)
class Search:
    """Of the `equations`, the first is the step and the others are taken to hold."""

    equations: Sequence[Equation]
    sense: Sense
    context: Context
    assume: Mapping[str, str]
    case: tuple[str, str, str] | None = None
    most: int = limits.READINGS
    consequence: bool = False
    wordings: list[Wording] = field(default_factory=list)
    failed: list[Comparison] = field(default_factory=list)
    undecided: list[Comparison] = field(default_factory=list)
    found: Comparison | None = None
    problem: Message | None = None
    cut: bool = False  # short of its likely readings
    proviso: Message | None = None  # under which it holds

    def run(self, most: int | None = None) -> Search:
        """With `most`, it stops after so many comparisons, and another call goes on from there."""
        for comparison in () if self.found else islice(self._waiting, most):
            if not comparison.check.passed:
                (self.failed if comparison.check.status == "failed" else self.undecided).append(comparison)
            elif needed := proviso(comparison.reading, [each.reading for each in self.failed]):
                self.proviso = self.proviso or needed
            else:
                self.found = comparison
                break
        return self

    @cached_property
    def _waiting(self) -> Iterator[Comparison]:
        return islice(self._comparisons(), _WITH_PREMISES if self.equations[1:] else _EVALUATED)

    @cached_property
    def usual(self) -> list[Comparison]:
        likely = self.failed[: 1 if self.equations[1:] else _LIKELY]
        return [each for failed in likely for each in under_usual_conditions(failed)]

    def under_usual_conditions(self, only: str = "") -> Iterator[Comparison]:
        """Those in which it holds."""
        return (
            each for each in self.usual if (not only or only in each.assume.values()) and each.check.passed
        )

    def _comparisons(self) -> Iterator[Comparison]:
        wordings, seen = (
            Wordings(self.equations, self.context, most=self.most, consequence=self.consequence),
            set(),
        )
        for wording in wordings:
            self.wordings.append(wording)
            for reading in (
                wording.readings()
                if self.sense.kind != "exact" or not wording.unmatched(self.consequence)
                else ()
            ):
                if (key := tuple(reading.equations)) not in seen and not reading.is_idle:
                    seen.add(key)
                    yield from (own := list(self.comparisons(reading)))
                    if own and all(each.fails_for_numbers for each in own):
                        wording.fails_in_any_shape = True
                        break
        self.problem, self.cut = wordings.problem, wordings.cut

    def comparisons(self, reading: Reading) -> Iterator[Comparison]:
        assume = {name: kind for name in reading.arrays if (kind := self.assume.get(name.rstrip("∙")))}
        assume = {
            name: kind
            for name, kind in assume.items()
            if not is_square(kind) or len(set(reading.arrays[name].shape[-2:])) == 1
        }
        return (Comparison(reading, views, assume, self.case) for views in self.sense.views(reading))
