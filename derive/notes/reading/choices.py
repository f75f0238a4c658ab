"""The points at which a step can be read in several ways."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from derive.errors import InputError

Point = tuple[str, ...]  # a kind of doubt, and the name that it is about


class Unread(InputError):
    """This reading has no meaning here."""


@dataclass
class Choices:
    """Each point has options, numbered from 0.

    Those that are not `taken` get the first, which is the usual.
    """

    taken: Mapping[Point, int] = field(default_factory=dict)
    met: dict[Point, int] = field(default_factory=dict)

    def __call__(self, *point: str, options: int = 2) -> int:
        self.met[point] = options
        return self.taken.get(point, 0) % options

    def others(self) -> Iterator[tuple[Point, dict[Point, int]]]:
        """Those that differ from these at one point."""
        for point, options in self.met.items():
            yield from (
                (point, {**self.taken, point: k}) for k in range(options) if k != self.taken.get(point, 0)
            )
