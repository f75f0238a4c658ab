"""Reading and checking the arrays that users pass. A standalone module has a copy of what it needs."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from derive.core.nodes import parted
from derive.errors import InputError
from derive.message import Message


def refusal(key: str, **arguments: Any) -> ValueError:
    """A standalone module has its own, in English."""
    return InputError(Message(f"arrays.{key}", **arguments))


def by_own_names(given: dict[str, Any], shapes: dict[str, tuple]) -> dict[str, Any]:
    """The rows xᵢ may be passed as x or as X, and the size M + 1 as M."""
    if given.keys() <= shapes.keys():
        return given
    own = {name[0].swapcase() + name[1:]: name for name, shape in shapes.items() if shape}
    sizes = {dim for shape in shapes.values() for dim in shape}
    named = dict(given)
    shifted = {parted(dim)[0]: dim for dim in sizes if isinstance(dim, str)}
    for name in given.keys() - shapes.keys() - sizes:
        if name in own and own[name] not in given:
            named[own[name]] = named.pop(name)
        elif name in shifted:
            named[shifted[name]] = named.pop(name) + parted(shifted[name])[1]
    return named


def read_arrays(
    given: dict[str, Any], shapes: dict[str, tuple], loose: Collection[str], convert: Callable[..., Any]
) -> dict[Any, Any]:
    """The arrays by name, with columns flattened, and their sizes by name, once all the shapes agree.

    `loose` are the sizes that no array has, which must be given as numbers.
    """
    values: dict[Any, Any] = {}
    if loose or not given.keys() <= shapes.keys():
        sizes = {dim for shape in shapes.values() for dim in shape}.union(loose)
        given = by_own_names(given, shapes | {" ": tuple(loose)})
        for name in loose:
            if not isinstance(given.get(name), int | np.integer) or given[name] < 1:
                raise refusal("no-size", name=parted(name)[0])
        for name in given.keys() - shapes.keys() - sizes:
            raise refusal("unknown", name=name, names=", ".join(shapes))
        values = {dim: int(given[dim]) for dim in sizes & given.keys()}
    origins = dict.fromkeys(values, "")
    for name, shape in shapes.items():
        if name not in given:
            raise refusal("missing", name=name, names=", ".join(shapes))
        if type(given[name]) is not np.ndarray and np.ma.is_masked(given[name]):
            raise refusal("masked", name=name)
        array = convert(given[name], name)
        if len(array.shape) > len(shape) and all(size == 1 for size in array.shape[len(shape) :]):
            array = array.reshape(array.shape[: len(shape)])
        elif len(shape) == 2 and shape[0] == 1 and len(array.shape) == 1:
            array = array.reshape(1, -1)
        if len(array.shape) != len(shape):
            key = ("not-scalar", "not-vector", "not-matrix", "not-family")[min(len(shape), 3)]
            raise refusal(key, name=name, shape=str(shape), found=str(array.shape))
        for dim, size in zip(shape, array.shape, strict=True):
            if values.setdefault(dim, dim if isinstance(dim, int) else size) != size:
                key = "wrong-size" if dim not in origins else "other-size" if origins[dim] else "given-size"
                facts = {"name": name, "shape": str(shape), "found": str(array.shape)}
                raise refusal(key, **facts, dim=dim, size=values[dim], source=origins.get(dim, ""))
            if not size:
                raise refusal("empty", name=name, found=str(array.shape))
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
        raise refusal("not-numbers", name=name, cause=str(error)) from None


def check_labels(values: dict[Any, Any], classes: dict[str, Any]) -> None:
    """`classes` gives the size that each array of labels picks along."""
    for name, dim in classes.items():
        labels, size = values[name], values.get(dim, dim)
        if not np.all((labels >= 0) & (labels < size) & (labels == np.floor(labels))):
            raise refusal("labels", name=name, last=size - 1)


def check_compared(values: dict[Any, Any], compared: list[tuple[str, Any, int, int, list[float]]]) -> None:
    """A label that its index never takes would drop its row in silence.

    Each item has the array, the index's size and first value, how many classes the index leaves out at
    either end, and the numbers that the array is also compared with.
    """
    for name, dim, first, spare, numbers in compared:
        labels, last = np.real(values[name]), first + values.get(dim, dim) - 1
        taken = (labels >= first - spare) & (labels <= last + spare) & (labels == np.floor(labels))
        if not np.all(taken := taken | np.isin(labels, numbers)):
            stray = f"{np.ravel(labels)[np.argmin(taken)]:g}"
            raise refusal("compared", name=name, first=first, last=last, label=stray)


def check_assumptions(values: dict[Any, Any], assumed: dict[str, str]) -> None:
    """The formulas were derived under these assumptions, and are wrong without them."""
    for name, assumption in assumed.items():
        if not satisfies(np.real(values[name]), assumption):
            raise refusal("assumption", name=name, assumption=assumption)


def satisfies(array: Any, assumption: str) -> bool:
    """To rounding, and with 0 as positive. An entry that is NaN breaks nothing."""
    if assumption in ("positive", "sign", "binary"):
        labels = (-1, 1) if assumption == "sign" else (0, 1)
        allowed = array >= 0 if assumption == "positive" else (array == labels[0]) | (array == labels[1])
        return bool(np.all(allowed)) or bool(np.all(allowed | np.isnan(array)))
    slack = 1e-6  # what was computed in float32 must pass
    if assumption in ("probability", "one-hot"):
        totals = np.atleast_1d(array).sum(axis=-1)
        entries = satisfies(array, "binary" if assumption == "one-hot" else "positive")
        return entries and not np.any(np.abs(totals - 1) > slack)
    matrix = np.atleast_2d(array).astype(float)
    if not np.isfinite(matrix).all():
        return True
    if assumption == "orthonormal":
        return bool(np.all(np.abs(np.linalg.svd(matrix, compute_uv=False) - 1) <= slack))
    if assumption in ("invertible", "full-rank"):  # whatever the units of its columns
        lengths = np.linalg.norm(
            matrix, axis=-2 if matrix.shape[-2] >= matrix.shape[-1] else -1, keepdims=True
        )
        return bool(
            np.all(np.linalg.matrix_rank(matrix / np.where(lengths, lengths, 1)) == min(matrix.shape[-2:]))
        )
    if np.abs(matrix - matrix.mT).max() > 1e-8 * np.abs(matrix).max():
        return False
    if assumption == "symmetric":
        return True
    ridge = (
        slack * np.abs(matrix).max() + np.finfo(float).tiny if assumption == "positive-semidefinite" else 0
    )
    try:
        np.linalg.cholesky(matrix + ridge * np.eye(matrix.shape[-1]))
    except np.linalg.LinAlgError:
        return False
    return True


def shaped_like(given: Any, result: Any) -> Any:
    """A new array in the layout of `given`, or a plain number."""
    shape = np.shape(given)
    return np.array(result).reshape(shape) if shape else np.asarray(result).item()


def symmetrised(direction: Any) -> Any:
    """A symmetric variable moves only along the symmetric part of a direction."""
    return (np.asarray(direction) + np.atleast_2d(direction).mT.reshape(np.shape(direction))) / 2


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
