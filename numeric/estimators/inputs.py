"""The caller's arrays, checked but neither copied nor changed. scikit-learn expects some of the phrases."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from derive.codegen.blocks import fold, is_dask
from derive.errors import InputError
from derive.message import Message
from numeric.solvers.linear.features import SCAN, Features, ends, extremes
from numeric.solvers.reductions import is_finite

MOST_CLASSES = 1000


class NotNumbersError(InputError, TypeError):
    """Input of a type that cannot be read as an array of numbers."""


def from_scikit_learn(name: str) -> Any:
    """scikit-learn's class of exception where that is loaded, so that its tools recognise ours."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, None)


def features(given: Any, names: Sequence[str] | None) -> Features:
    X = matrix(given)
    width = X.shape[1]
    names = getattr(given, "columns", None) if names is None else names
    names = _numbered(width) if names is None else tuple(map(str, names))
    if len(names) != width:
        raise InputError(Message("fits.names", names=len(names), columns=width))
    return Features.of(X, names, list(getattr(given, "dtypes", ())))


@lru_cache(maxsize=8)
def _numbered(width: int) -> tuple[str, ...]:
    return tuple(f"x{j + 1}" for j in range(width))


def column_names(given: Any) -> tuple[str, ...] | None:
    """Those of a data frame whose columns are named with text."""
    names = tuple(getattr(given, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def matrix(given: Any) -> Any:
    X = numbers(given, "X")
    if X.ndim != 2:
        raise InputError(Message("fits.not-matrix", shape=str(X.shape)))
    if not X.shape[0]:
        raise InputError(Message("fits.no-rows", shape=str(X.shape)))
    if not X.shape[1]:
        raise InputError(Message("fits.no-columns", shape=str(X.shape)))
    return X


def _array(given: Any, name: str) -> Any:
    if type(given) is np.ndarray and given.dtype.kind != "c":
        return given
    if hasattr(given, "tocsr"):
        raise NotNumbersError(Message("fits.sparse", name=name))
    if np.ma.is_masked(given):
        raise InputError(Message("fits.masked", name=name))
    if hasattr(given, "to_dask_array"):
        given = given.to_dask_array(lengths=True)
    try:
        array = given if is_dask(given) else np.asarray(given)
    except ValueError:
        raise InputError(Message("fits.ragged", name=name)) from None
    if is_dask(array) and np.isnan(array.shape).any():
        raise InputError(Message("fits.unknown-size", name=name))
    if array.dtype.kind == "c":
        raise InputError(Message("fits.complex", name=name))
    return array


def numbers(given: Any, name: str) -> Any:
    if hasattr(given, "to_dask_array"):  # A Dask data frame is read a partition at a time, as any other.
        return given.map_partitions(
            _of_partition, name, meta=np.empty((0,) * given.ndim)
        ).compute_chunk_sizes()
    array = _array(given, name)
    if array.dtype.kind in "biuf":
        return given.to_numpy(np.longdouble) if _rounds_integers(given, array) else array
    if array.dtype.kind in "Mm":
        raise NotNumbersError(Message("fits.dates", name=name))
    if hasattr(given, "isna"):
        array = np.where(given.isna(), np.nan, array)
    try:
        return array.astype(float)
    except (TypeError, ValueError) as error:
        column = _text_column(array, list(getattr(given, "columns", ())))
        key = "fits.text-column" if column else "fits.not-numbers"
        raise NotNumbersError(Message(key, name=name, column=column, reason=str(error))) from None


def _of_partition(frame: Any, name: str) -> np.ndarray:
    return np.asarray(numbers(frame, name), dtype=float)


def _rounds_integers(given: Any, array: Any) -> bool:
    """A frame's columns are brought to one type, and float64 has too few digits for nanosecond times."""
    if array.dtype != float or array.ndim != 2 or not hasattr(given, "iloc"):
        return False
    return any(
        kind.kind in "iu" and np.abs(array[:, j]).max(initial=0) >= 2**53
        for j, kind in enumerate(given.dtypes)
    )


def _text_column(array: np.ndarray, names: list[Any]) -> str:
    for j in range(array.shape[1] if array.ndim == 2 else 0):
        try:
            array[:, j].astype(float)
        except (TypeError, ValueError):
            return str(names[j] if names else j + 1)
    return ""


def target(given: Any, rows: int, numeric: bool) -> Any:
    if given is None:
        raise InputError(Message("fits.no-target"))
    y = numbers(given, "y") if numeric else _array(given, "y")
    if y.dtype.kind == "U" and isinstance(given, list | tuple) and any(label != label for label in given):
        raise InputError(Message("fits.missing-label"))
    if y.ndim == 2 and y.shape[1] == 1:
        if category := from_scikit_learn("DataConversionWarning"):
            warnings.warn(
                "A column-vector y was passed when a 1d array was expected.", category, stacklevel=5
            )
        y = y[:, 0]
    if y.ndim != 1:
        raise InputError(Message("fits.not-vector", name="y", shape=str(y.shape)))
    if len(y) != rows:
        raise InputError(Message("fits.lengths", rows=rows, name="y", length=len(y)))
    return y


def by_row(given: Any, rows: int, name: str) -> Any:
    """A finite number for each row. One number serves for all."""
    array = numbers(given, name)
    array = np.full(rows, array) if not array.ndim else array
    if array.ndim != 1:
        raise InputError(Message("fits.not-vector", name=name, shape=str(array.shape)))
    if len(array) != rows:
        raise InputError(Message("fits.lengths", rows=rows, name=name, length=len(array)))
    extremes(array, [name])
    return array


def weights(given: Any, rows: int) -> np.ndarray | None:
    if given is None:
        return None
    array = np.asarray(by_row(given, rows, "sample_weight"), dtype=float)
    if array.min() < 0:
        raise InputError(Message("fits.negative-weight", row=int(np.argmax(array < 0))))
    if not array.any():
        raise InputError(Message("fits.no-weight"))
    return array


def labels(y: Any) -> tuple[np.ndarray, Any]:
    """The classes in sort order, and each row's position among them."""
    try:
        (classes,) = fold(_distinct, [y], [_union], SCAN)
    except TypeError:
        raise InputError(Message("fits.unordered")) from None
    if classes.dtype.kind == "f" and not is_finite(classes):
        extremes(y, ())
    if classes.dtype.kind not in "biuf" and any(label is None or label != label for label in classes):
        raise InputError(Message("fits.missing-label"))
    if classes.dtype.kind == "f" and len(classes) > max(len(y) / 2, 10) and np.any(classes % 1):
        raise InputError(Message("fits.continuous"))
    if len(classes) < 2:
        raise InputError(Message("fits.one-class", name=str(classes[0])))
    encode = partial(_encode, classes)
    return classes, y.map_blocks(encode, dtype=np.int16) if is_dask(y) else encode(y)


def _distinct(block: np.ndarray) -> tuple[np.ndarray]:
    if block.dtype.kind in "biuf":  # Two classes need no sort.
        low, high = ends(block)
        if low < high and np.count_nonzero(block == low) + np.count_nonzero(block == high) == len(block):
            return (np.array([low, high]),)
    return (_union(block, block[:0]),)


def _union(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    classes = np.fromiter(sorted({*a, *b}), dtype=object) if a.dtype == object else np.union1d(a, b)
    if len(classes) > MOST_CLASSES:
        raise InputError(Message("fits.many-classes", most=MOST_CLASSES))
    return classes


def _encode(classes: np.ndarray, y: np.ndarray) -> np.ndarray:
    return (y == classes[1:] if len(classes) == 2 else np.searchsorted(classes, y)).astype(np.int16)


def one_hot(classes: int, codes: np.ndarray) -> np.ndarray:
    return (np.arange(classes, dtype=codes.dtype)[:, None] == codes).astype(float).T
