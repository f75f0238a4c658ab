"""The sizes of a reading: from the limits of its sums, and otherwise named as textbooks name them."""

from __future__ import annotations

from typing import Any

from derive.core.indices import Index
from derive.core.nodes import Dim, fresh_name, parted
from derive.notation.program import Count, Range
from derive.notation.shapes.rules import Conflict, Trial, Unknown

_BY_LETTER = {"i": "n m N", "n": "N", "k": "K", "t": "T", "m": "M", "c": "C", "u": "U"}


def count_of(dim: Dim) -> tuple[str, Count]:
    """The name in a size, and what that name is: in M+1, M is the size less 1."""
    name, extra = parted(dim)
    return name, (dim, extra)


class Sizes:
    def __init__(self, trial: Trial) -> None:
        self.trial, self.program, self.setting = trial, trial.program, trial.program.setting
        self.counts: dict[str, Count] = dict(map(count_of, self.program.sizes)) | dict(self.setting.counts)
        self.groups: dict[Any, list[Range]] = {}  # the ranges that run along each axis
        for key, each in self.program.ranges.items():
            self.groups.setdefault(trial.find(Unknown(key)), []).append(each)
        self.zero = {trial.find(dim) for dim in trial.from_zero}
        self.zero |= set(self.setting.from_zero)
        self.zero |= {dim for dim, group in self.groups.items() if any(each.lower == 0 for each in group)}
        self.zero |= {trial.find(dim) for at, dim in trial.positions if at.token == "0" and not at.parts}

    def idle_range(self) -> Range | None:
        """An index that is in no subscript, and that neither a number nor another sum limits."""
        ranges = self.program.ranges.values()
        picking = {each.size for each in ranges if each.shifts} | set(self.setting.counts)
        unused = (each for each in ranges if not (each.shifts or each.guarded or each.free))
        return next((e for e in unused if e.top is None or (e.size and e.size not in picking)), None)

    def first(self, dim: Any) -> int:
        return int(self.trial.find(dim) not in map(self.trial.find, self.zero))

    def settle(self) -> None:
        """Size each axis by its sums' upper limits. Known axes go first, and lend their names."""
        for dim in sorted(self.groups, key=lambda dim: isinstance(dim, Unknown)):
            limited = [each for each in self.groups[dim] if each.top is not None]
            named = [each for each in limited if each.size]
            first = self.first(dim)

            def length(each: Range, first: int = first) -> int:
                return (each.top or 0) + max([0, *each.shifts]) + 1 - first

            for each in named:
                extra = max(length(other) for other in named if other.size == each.size)
                extra = extra if extra >= 0 or self._never_reached(each.size, dim) else 0
                if each.size not in self.counts:
                    own = self.trial.find(dim)
                    fresh = isinstance(own, Unknown) or own not in self._declared()
                    own = (f"{each.size}{extra:+}" if extra else each.size) if fresh else own
                    self.counts[each.size] = (own, extra)
                size, extra = self.counts[each.size]
                if not self.trial.unify(dim, size) or length(each) > extra:
                    wanted = f"{each.size}+{length(each)}" if length(each) > 0 else each.size
                    raise self._conflict(each, "two-lengths", (wanted,), (dim,))
            if limited and not named:
                most, own = max(map(length, limited)), self.trial.find(dim)
                if most < 2 or (isinstance(own, int) and most > own):
                    raise self._conflict(limited[0], "two-lengths", (most,), (dim,))
                self.trial.unify(dim, most)
            for each in self.groups[dim]:
                if (
                    each.lower is not None
                    and each.lower + min([0, *each.shifts]) < first
                    and not each.guarded
                ):
                    raise self._conflict(
                        each, "before-first", letter=each.letter, start=first - min(each.shifts)
                    )
        for at, dim in self.trial.positions:
            own = self.trial.find(dim)
            if not at.parts and isinstance(own, int) and int(at.token) - self.first(dim) >= own:
                raise Conflict(at, "past-last", (own,))

    def _never_reached(self, size: str, dim: Any) -> bool:
        """Do only sums along this axis run up to it, and is no entry picked by a number? It is then as long
        as the longest of them, so that no entry is left out in silence."""
        ranges = [each for each in self.program.ranges.values() if each.size == size]
        picked = any(self.trial.find(own) == self.trial.find(dim) for _, own in self.trial.positions)
        return (
            not picked
            and all(each in self.groups[dim] for each in ranges)
            and all(e.top is not None for e in self.groups[dim])
        )

    def _declared(self) -> set[Dim]:
        return {*self.program.sizes, *(dim for shape in self.setting.shapes.values() for dim in shape)}

    def _conflict(self, each: Range, key: str, *shapes: Any, **arguments: Any) -> Conflict:
        self.trial.text = each.text
        return Conflict(each.place, key, *shapes, **arguments)

    def name_the_rest(self) -> None:
        """Call the rows of the data n and the variable's length d. A scalar n, N or d is then that size."""
        trial, setting = self.trial, self.setting
        supplied = {*setting.variables, *(setting.given if self.program.ranges else ())}
        numbers = {name for name in ("n", "d", "N")[: 2 + bool(self.groups)] if trial.ranks.get(name) == 0}
        # Inside a sum it is a parameter, as the n of a binomial is.
        sums = (part for part in self.program.walk() if part.kind in ("sum_over", "product_over"))
        numbers -= supplied | {part.token for over in sums for part in over.walk() if part.kind == "name"}
        letters = {each.letter for each in self.program.ranges.values()}
        taken = {*trial.names, *self.counts, *self.program.definitions, *letters} - numbers
        taken |= {"k"} if letters else set()  # results and claims need it as an index

        def name(dim: Any, wishes: str) -> None:
            if isinstance(dim := trial.find(dim), Unknown):
                trial.links[dim] = chosen = fresh_name(wishes, taken)
                self.counts[chosen] = (chosen, 0)
                taken.add(chosen)

        owned = [dim for shape in trial.names.values() for dim in shape]
        for dim, group in self.groups.items():
            if group[0].letter in _BY_LETTER and trial.find(dim) in map(trial.find, owned):
                name(
                    dim,
                    "N " * (group[0].letter == "i" and "N" in numbers)
                    + _BY_LETTER[group[0].letter]
                    + " m p q",
                )
        free = [dim for dim in dict.fromkeys(map(trial.find, owned)) if isinstance(dim, Unknown)]
        own = [trial.find(dim) for variable in setting.variables for dim in trial.names.get(variable, ())]
        tall = [trial.closed(shape) for shape in trial.names.values() if 1 not in shape]
        rows = [shape[0] for shape in tall if shape[0] != shape[1]]
        data = [dim for dim in rows + free if dim in free and (dim not in own or dim in rows[:1])]
        data = sorted(data, key=lambda dim: dim in own) or (free if "n" in numbers else [])
        for dim in [] if self.groups and {"n", "N", "m"} & {*self.counts, *numbers} else data[:1]:
            name(dim, "n m k")
        for dim in trial.labels.values():
            name(dim, "K C k")
        for dim in own + free:
            name(dim, "d m D M" if letters else "d k m p q")

    def size(self, dim: Any, wanted: Dim | None = None) -> Dim:
        """For an I that nothing has sized: the `wanted` size, or else the first that there is."""
        if isinstance(dim := self.trial.find(dim), Unknown):
            others = (size for shape in self.trial.names.values() for size in self.trial.closed(shape))
            self.trial.links[dim] = dim = wanted or next((size for size in others if size != 1), 1)
        return dim

    def index(self, key: str, wanted: Dim | None) -> Index:
        each, dim = self.program.ranges[key], self.trial.find(Unknown(key))
        known = [index.dim for index in self.setting.indices if index.name == each.letter]
        if isinstance(dim, Unknown) and (fallback := [*known, *[wanted] * each.free]) and fallback[0] != 1:
            self.trial.unify(dim, fallback[0] or dim)
            dim = self.trial.find(dim)
        sized = {size for shape in self.trial.names.values() for size in self.trial.closed(shape)}
        if isinstance(dim, Unknown) or not (isinstance(dim, int) or self.setting.closed or dim in sized):
            raise self._conflict(each, "no-length", letter=each.letter)
        return Index(each.letter, dim, self.first(dim), each.raised, each.limits)
