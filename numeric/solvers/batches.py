"""The gradient as a batch of rows estimates it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from derive.codegen.rowwise import row_sums
from derive.errors import InputError
from derive.message import Message
from numeric.solvers.surface import Surface, as_array

Gradient = Callable[[np.ndarray], np.ndarray]


class Batches:
    """Each sum over all n rows is estimated by n/m times that over m of them. A penalty is left as it is."""

    def __init__(self, surface: Surface, size: int) -> None:
        found = row_sums(surface.compiled.program("gradient"), surface.values)
        if found is None:
            raise InputError(Message("solvers.not-rowwise"))
        self.surface, self.sums = surface, found
        self.rows = surface.values[found.dim]
        self.size = min(size, self.rows)
        self.count = -(-self.rows // self.size)

    def epoch(self, rng: np.random.Generator) -> Iterator[tuple[Gradient, float]]:
        """Every row once, shuffled: each batch's gradient, and its share of a full batch."""
        order = rng.permutation(self.rows)
        arrays = [self.surface.values[name] for name in self.sums.arrays]
        for first in range(0, self.rows, self.size):
            rows = order[first : first + self.size]
            batch = [as_array(array[rows]) for array in arrays]
            yield partial(self._gradient, batch), len(rows) / self.size

    def _gradient(self, batch: list[Any], x: np.ndarray) -> np.ndarray:
        surface = self.surface
        try:
            return surface.sign * surface.layout.pack(self.sums.estimate(surface.at(x), batch))
        except np.linalg.LinAlgError:
            return np.full(x.size, np.nan)
