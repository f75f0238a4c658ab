"""An objective and its derivatives at given arrays, by the checker's evaluator and its differences."""

from dataclasses import dataclass

import numpy as np

from derive.check.evaluate import Evaluator
from derive.core.nodes import D, Delta, Grad


@dataclass
class Given:
    arrays: dict
    sizes: dict
    direction: np.ndarray

    def size(self, dim):
        return self.sizes.get(dim, dim)

    def array(self, symbol):
        given = self.direction if isinstance(symbol, Delta) else self.arrays[symbol.name]
        return np.reshape(np.asarray(given, dtype=float), [self.size(dim) for dim in symbol.shape])


def exactly(objective, arrays, direction, digits=100):
    """The value, the gradient and the Hessian times the direction. No derived formula has a part in them."""
    sizes = {
        dim: size
        for name, shape in objective.shapes.items()
        for dim, size in zip(shape, np.shape(arrays[name]), strict=True)
    }
    evaluate, variable = Evaluator(Given(arrays, sizes, direction), digits), objective.variable()
    gradient = Grad(objective.problem.expression, variable)
    results = [evaluate(node).astype(float) for node in (gradient.arg, gradient, D(gradient, variable))]
    return [results[0].item(), *(result.reshape(np.shape(direction)) for result in results[1:])]


def computed(code, arrays, direction):
    """The same from compiled code, or from the namespace of a standalone module."""
    value, gradient, hvp = (
        code[name] if isinstance(code, dict) else getattr(code, name) for name in ("value", "gradient", "hvp")
    )
    return [value(**arrays), gradient(**arrays), hvp(direction, **arrays)]


def standalone(objective):
    module = {}
    exec(objective.compile().source, module)
    return module


def agrees(objective, arrays, oracle=None, exact=None, tolerance=1e-10, digits=100):
    """Assert that all its code gives the exact results of `oracle`, with the arrays in `exact` put in."""
    direction = np.random.default_rng(0).normal(size=np.shape(arrays[objective.wrt[0]]))
    direction = direction + direction.mT if objective.variable().symmetric else direction
    expected = exactly(oracle or objective, arrays | (exact or {}), direction, digits)
    product = np.tensordot(objective.compile().hessian(**arrays), direction, direction.ndim)
    found = [*computed(objective.compile(), arrays, direction), product]
    found += computed(standalone(objective), arrays, direction)
    for ours, right in zip(found, [*expected, expected[2], *expected], strict=True):
        np.testing.assert_allclose(ours, right, rtol=0, atol=tolerance * max(np.abs(right).max(), 1e-2))
