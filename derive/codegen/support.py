"""What generated code calls. A standalone module carries a copy of each function here that it needs."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

import numpy as np


def sigmoid(z: Any) -> Any:
    """Where exp overflows to infinity, the quotient is rightly 0."""
    with np.errstate(over="ignore", under="ignore"):
        return 1 / (1 + np.exp(-z))


def softplus(z: Any) -> Any:
    """log(1 + exp(z)) = max(z, 0) + log(1 + exp(-|z|)), which cannot overflow."""
    above = np.maximum(z, 0)
    with np.errstate(under="ignore"):
        return above + np.log1p(np.exp(np.minimum(z, 0) - above))


def relu(z: Any) -> Any:
    return np.maximum(z, 0)


def step(z: Any) -> Any:
    return np.heaviside(np.real(z), 0)


def over_rows(left: Any, right: Any) -> Any:
    """left @ right. For a small result `@` holds the GIL. `dot` does not, but it copies a strided view."""
    plain = all(isinstance(array, np.ndarray) and array.flags.forc for array in (left, right))
    return left.dot(right) if plain else left @ right


def weighted_gram(matrix: Any, weights: Any) -> Any:
    """matrix' diag(weights) matrix. With no negative weight it is A'A, and BLAS computes only half."""
    if np.isrealobj(weights) and weights.min() >= 0:
        scaled = matrix * np.sqrt(weights)[:, None]
        return scaled.T.dot(scaled)
    return (matrix.T * weights) @ matrix


def read_arrays(
    given: dict[str, Any], shapes: dict[str, tuple], loose: Collection[str], convert: Callable[..., Any]
) -> dict[Any, Any]:
    """The arrays by name, with columns flattened, and their sizes by name, once all the shapes agree.

    `loose` are the sizes that no array has, which must be given as numbers.
    """
    sizes = {dim for shape in shapes.values() for dim in shape}.union(loose)
    for name in loose:
        if not isinstance(given.get(name), int | np.integer) or given[name] < 1:
            raise ValueError(f"No array has the size {name}. Pass it as a positive whole number.")
    for name in given.keys() - shapes.keys() - sizes:
        raise ValueError(f"There is no {name} in this objective. It takes {', '.join(shapes)}.")
    values: dict[Any, Any] = {dim: int(given[dim]) for dim in sizes & given.keys()}
    origins = dict.fromkeys(values, "the call")
    for name, shape in shapes.items():
        if name not in given:
            raise ValueError(f"{name} is missing. Pass it by name; this objective takes {', '.join(shapes)}.")
        array = convert(given[name], name)
        if len(array.shape) > len(shape) and all(size == 1 for size in array.shape[len(shape) :]):
            array = array.reshape(array.shape[: len(shape)])
        elif len(shape) == 2 and shape[0] == 1 and len(array.shape) == 1:
            array = array.reshape(1, -1)
        if len(array.shape) != len(shape):
            wanted = ("a scalar", "a vector", "a matrix")[len(shape)] + f" of shape {shape}" * bool(shape)
            raise ValueError(f"{name} must be {wanted}, but its shape is {array.shape}.")
        for dim, size in zip(shape, array.shape, strict=True):
            if values.setdefault(dim, dim if isinstance(dim, int) else size) != size:
                source = f"{dim} = {values[dim]} from {origins[dim]}" if dim in origins else f"{dim}"
                raise ValueError(f"{name} has shape {array.shape}, but it must be {shape} with {source}.")
            if not size:
                raise ValueError(f"{name} is empty: its shape is {array.shape}.")
            if isinstance(dim, str):
                origins.setdefault(dim, name)
        values[name] = array[()] if not shape else array.reshape(-1) if shape[0] == 1 else array
    return values


def as_floats(given: Any, name: str) -> Any:
    """float64, or complex128 for complex input."""
    try:
        array = np.asarray(given)
        if array.dtype.kind in "SUVMm" or given is None:
            raise TypeError(f"it holds {array.dtype.name} values")
        return array.astype(complex if array.dtype.kind == "c" else float, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}.") from None


def check_assumptions(values: dict[Any, Any], assumed: dict[str, str]) -> None:
    """The formulas were derived under these assumptions, and are wrong without them."""
    for name, assumption in assumed.items():
        array = np.real(values[name])
        if assumption == "positive":
            holds = not np.any(array < 0)
        elif assumption == "sign":
            holds = bool(np.all(np.abs(array) == 1))
        elif assumption == "binary":
            holds = bool(np.all((array == 0) | (array == 1)))
        else:
            holds = not np.abs(array - array.T).max() > 1e-8 * np.abs(array).max()
        if not holds:
            raise ValueError(f"{name} was assumed to be {assumption}, but it is not.")


def shaped_like(given: Any, result: Any) -> Any:
    """A new array in the layout of `given`, or a plain number."""
    return np.array(result).reshape(np.shape(given)) if np.ndim(given) else np.asarray(result).item()


def symmetrised(direction: Any) -> Any:
    """A symmetric variable moves only along the symmetric part of a direction."""
    return (np.asarray(direction) + np.transpose(direction)) / 2


def as_blocks(upper: dict[tuple[str, str], Any]) -> dict[str, dict[str, Any]]:
    """All the blocks of a symmetric matrix, from those on and above its diagonal."""
    blocks: dict[str, dict[str, Any]] = {}
    for (a, b), block in upper.items():
        blocks.setdefault(b, {})[a] = np.transpose(block)
        blocks.setdefault(a, {})[b] = block
    return blocks


def from_products(hvp: Callable[..., Any], arrays: dict[str, Any], shapes: dict[str, tuple]) -> Any:
    """The Hessian's blocks, from its products with each unit direction. `shapes` are the variables'."""
    sizes = {name: np.shape(arrays[name])[: len(shape)] for name, shape in shapes.items()}
    blocks: dict[str, dict[str, Any]] = {a: {b: np.zeros(sizes[a] + sizes[b]) for b in sizes} for a in sizes}
    for b in sizes:
        for index in np.ndindex(sizes[b]):
            direction = {name: np.zeros(size) for name, size in sizes.items()}
            direction[b][index] = 1
            for a, product in hvp(direction, arrays).items():
                blocks[a][b][(..., *index)] = np.reshape(product, sizes[a])
    return blocks
