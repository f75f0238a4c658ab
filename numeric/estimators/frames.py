"""A data frame's categories as indicator columns, alike for the rows that are fitted and for new ones."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from derive import stored
from derive.codegen.blocks import is_dask
from derive.errors import InputError
from derive.message import Message

MOST_LEVELS = 1000
_FEW_LEVELS = 10  # above which text that seldom repeats is a name, and no category


@stored.record("coding")
@dataclass(frozen=True)
class Coding:
    """`levels` has those of each of `columns` that holds categories.

    The numbers come first, then an indicator for each level but the first. With no `baseline`, as where there
    is no intercept, the first category keeps all its levels.
    """

    columns: tuple[Any, ...]
    levels: dict[Any, tuple[Any, ...]]
    baseline: bool

    @classmethod
    def of(cls, frame: Any, baseline: bool) -> Coding | None:
        """None if `frame` is no data frame of pandas or Dask, or has only numbers."""
        if not (hasattr(frame, "iloc") and hasattr(frame, "columns")):
            return None
        kinds = [name for name, kind in frame.dtypes.items() if kind.kind in "OUS"]
        if kinds and frame.columns.has_duplicates:
            raise InputError(
                Message("models.same-name", name=str(frame.columns[frame.columns.duplicated()][0]))
            )
        levels = {name: found for name in kinds if (found := _levels(frame[name]))}
        return cls(tuple(frame.columns), levels, bool(baseline)) if levels else None

    def _coded(self, name: Any) -> tuple[Any, ...]:
        return self.levels[name][self.baseline or name != next(iter(self.levels)) :]

    @property
    def indicators(self) -> list[list[int]]:
        """The positions of each category's columns."""
        sizes = [len(self._coded(name)) for name in self.levels]
        ends = len(self.columns) - len(self.levels) + np.cumsum(sizes)
        return [list(range(end - size, end)) for size, end in zip(sizes, ends, strict=True)]

    def __call__(self, frame: Any) -> Any:
        if not hasattr(frame, "iloc") or tuple(getattr(frame, "columns", ())) != self.columns:
            raise InputError(Message("models.same-frame", columns=list(map(str, self.columns))))
        if is_dask(frame):
            return frame.map_partitions(self._of_partition, meta=self._of_partition(frame._meta))
        return self._of_partition(frame)

    def _of_partition(self, frame: Any) -> Any:
        import pandas as pd

        parts = [frame.drop(columns=list(self.levels)).rename(columns=str)]
        for name, levels in self.levels.items():
            codes = pd.Index(levels, tupleize_cols=False).get_indexer(frame[name])
            for cell in frame[name][codes < 0].head(1):
                key = "models.missing-level" if pd.isna(cell) else "models.new-level"
                raise InputError(Message(key, column=str(name), level=repr(cell)))
            coded = self._coded(name)
            marks = codes[:, None] == np.arange(len(levels) - len(coded), len(levels))
            parts.append(
                pd.DataFrame(marks.astype(np.int8), frame.index, [f"{name}_{level}" for level in coded])
            )
        return pd.concat(parts, axis=1)


def _levels(column: Any) -> tuple[Any, ...]:
    """Those that occur: in the order of a categorical's own, or sorted. None, if the column is of numbers."""
    import pandas as pd

    counts = column.value_counts(sort=False)
    counts = counts.compute() if is_dask(counts) else counts
    levels, name = counts.index[counts > 0], str(column.name)
    if not isinstance(column.dtype, pd.CategoricalDtype):
        # A few words among numbers, such as "?", are gaps. The reading of numbers then names them.
        if 2 * pd.to_numeric(levels.astype(object), errors="coerce").notna().sum() > len(levels):
            return ()
        if len(levels) > max(_FEW_LEVELS, counts.sum() / 2):
            raise InputError(Message("models.free-text", column=name))
    if len(levels) > MOST_LEVELS:
        raise InputError(Message("models.many-levels", column=name, most=MOST_LEVELS))
    return tuple(
        levels.sort_values().tolist() if hasattr(levels, "categories") else sorted(levels.tolist(), key=str)
    )
