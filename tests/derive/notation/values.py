"""The value of an expression at given arrays, from the checker's evaluator."""

import numpy as np

from derive.check.evaluate import Evaluator
from derive.core import indices, nodes


class _Point:
    def __init__(self, roots, arrays):
        self.arrays, self.sizes = arrays, {}
        for array in {symbol for root in roots for symbol in root.symbols}:
            for dim, size in zip(indices.axes(array.shape), np.shape(arrays[array.name]), strict=True):
                assert self.sizes.setdefault(dim, size) == size

    def size(self, dim):
        return dim if isinstance(dim, int) else self.sizes[dim]

    def array(self, symbol):
        return np.reshape(self.arrays[symbol.name], list(map(self.size, symbol.shape)))


def value(node, arrays, *context):
    """Sizes are read from the arrays of `node` and of `context`."""
    return np.squeeze(np.array(Evaluator(_Point((node, *context), arrays), 30)(node), dtype=float))


def drawn(rng, *roots):
    """Random arrays for their symbols."""
    sizes = {dim: dim if isinstance(dim, int) else 3 for dim in nodes.dimensions(*roots)} | {"d": 2}
    arrays = {}
    for symbol in sorted({symbol for root in roots for symbol in root.symbols}, key=str):
        shape = [sizes[dim] for dim in indices.axes(symbol.shape)]
        array = rng.integers(2, size=shape) if isinstance(symbol, indices.Labels) else rng.normal(size=shape)
        arrays[symbol.name] = array @ array.T + np.eye(len(array)) if symbol.symmetric else array
    return arrays
