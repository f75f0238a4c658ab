"""What generated code calls. A standalone module carries a copy of each function here that it needs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np


@np.errstate(over="ignore", under="ignore")
def sigmoid(z: Any) -> Any:
    """Where exp overflows to infinity, the quotient is rightly 0."""
    return 1.0 / (1.0 + np.exp(-z))


@np.errstate(under="ignore")
def softplus(z: Any) -> Any:
    """log(1 + exp(z)) = max(z, 0) + log(1 + exp(-|z|)), which cannot overflow."""
    above = np.maximum(z, 0.0)
    return above + np.log1p(np.exp(np.minimum(z, 0.0) - above))


def relu(z: Any) -> Any:
    return np.maximum(z, 0)


def step(z: Any) -> Any:
    return np.heaviside(np.real(z), 0)


def over_rows(left: Any, right: Any) -> Any:
    """left @ right. For a small result `@` holds the GIL. `dot` does not, but it copies a strided view."""
    arrays = isinstance(left, np.ndarray) and isinstance(right, np.ndarray)
    return left.dot(right) if arrays and left.flags.forc and right.flags.forc else left @ right


def weighted_gram(matrix: Any, weights: Any) -> Any:
    """matrix' diag(weights) matrix. With no negative weight it is A'A, and BLAS computes only half."""
    if weights.dtype.kind != "c" and weights[weights.argmin()] >= 0:
        scaled = matrix * np.sqrt(weights)[:, None]
        return scaled.T.dot(scaled)
    return (matrix.T * weights) @ matrix


def row_max(matrix: Any) -> Any:
    """NumPy is slow along a short last axis, so much so that a copy in the other order pays."""
    return np.max(np.asfortranarray(matrix) if matrix.shape[1] < 32 else matrix, axis=1)


def row_sum(matrix: Any) -> Any:
    short = isinstance(matrix, np.ndarray) and matrix.shape[1] < 32
    return np.einsum("ab->a", matrix) if short else np.sum(matrix, axis=1)


def floats(whole_numbers: Any) -> Any:
    """A condition as 1 or 0."""
    return 1.0 * whole_numbers


def flushed(total: Any) -> Any:
    """0 for a sum that is so small that its terms have underflowed."""
    return np.where(np.abs(total) < 1e-290, 0, total)


def take(array: Any, positions: Any, axis: int) -> Any:
    """A position past an end belongs to a term that a condition leaves out."""
    return np.take(array, np.asarray(positions).astype(np.intp), axis, mode="clip")


def take_along(array: Any, positions: Any, axis: int) -> Any:
    """`take`, where the two are broadcast against each other along their other axes."""
    rank = max(np.ndim(array), np.ndim(positions))
    array, positions = (np.reshape(x, (1,) * (rank - np.ndim(x)) + np.shape(x)) for x in (array, positions))
    inside = np.clip(positions.astype(np.intp), 0, array.shape[axis] - 1)
    return np.take_along_axis(array, inside, axis).squeeze(axis)


def cumsum(array: Any) -> Any:
    return np.cumsum(array, axis=-1)


def revcumsum(array: Any) -> Any:
    return cumsum(array[..., ::-1])[..., ::-1]


def scaled_cumsum(mantissa: Any, scale: Any) -> tuple[Any, Any]:
    """The running sum of mantissa × exp(scale) in the same form. Each round doubles the terms in an entry."""
    mantissa, scale = np.array(mantissa), np.array(scale)
    for reach in (1 << k for k in range((scale.shape[-1] - 1).bit_length())):
        earlier, later = np.s_[..., :-reach], np.s_[..., reach:]
        top = np.maximum(scale[earlier], scale[later])
        mantissa[later] = sum(mantissa[part] * np.exp(scale[part] - top) for part in (earlier, later))
        scale[later] = top
    return mantissa, scale


def scaled_revcumsum(mantissa: Any, scale: Any) -> tuple[Any, ...]:
    return tuple(part[..., ::-1] for part in scaled_cumsum(mantissa[..., ::-1], scale[..., ::-1]))


def absorbing(left: Any, right: Any, subscripts: str, left_wins: bool, right_wins: bool) -> Any:
    """An einsum, or else left @ right, in which a 0 on a side that wins makes its term 0."""

    def summed(*factors: Any) -> Any:
        return np.einsum(subscripts, *factors, optimize=True) if subscripts else factors[0] @ factors[1]

    result = summed(left, right)
    if np.isfinite(result).all() or not all(hasattr(x, "__array__") for x in (left, right)):
        return result
    left, right = np.asarray(left), np.asarray(right)
    lost_left, lost_right = ~np.isfinite(left), ~np.isfinite(right)
    spoilt = summed(1.0 * lost_left, 1.0 * ((right != 0) | (not right_wins)))
    spoilt = spoilt + summed(1.0 * ((left != 0) | (not left_wins)), 1.0 * lost_right)
    return np.where(spoilt, result, summed(np.where(lost_left, 0, left), np.where(lost_right, 0, right)))


def lifted(matrix: Any, turn: Any) -> Any:
    """With each singular value that is nearly 0 moved by `turn` times a hundredth of the least other one."""
    left, values, right = np.linalg.svd(matrix)
    null = values <= 1e-6 * values[..., :1]
    least = np.min(values, axis=-1, keepdims=True, where=~null, initial=np.inf)
    move = null * np.where(np.isfinite(least), least / 100, 1)
    return matrix + turn * (left * move[..., None, :]) @ right if null.any() else matrix


def regular(matrix: Any) -> Any:
    """Near a singular matrix, a determinant times an inverse is rounding error over rounding error."""
    if lifted(matrix, 1) is not matrix:
        raise np.linalg.LinAlgError
    return matrix


def around_singularity(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function(*arguments, turn)` at turn = 0, as its mean over the unit circle.

    That is exact for a polynomial. A true pole shows as negative frequencies, and is then met as it is.
    """
    count = 32
    samples = [function(*arguments, turn) for turn in np.exp(2j * np.pi * (np.arange(count) + 0.5) / count)]
    several, means = isinstance(samples[0], tuple), []
    for values in zip(*samples, strict=True) if several else [samples]:
        spectrum = np.fft.fft(values, axis=0) / count
        if not np.abs(spectrum[count // 2 :]).max() <= 1e-9 * np.abs(spectrum).max():
            return function(*arguments, 0.0)
        means.append(spectrum[0].real)
    return tuple(means) if several else means[0]


@np.errstate(all="ignore")
def rescued(fast: Callable[..., Any], careful: Callable[..., Any], *arguments: Any) -> Any:
    """The results of `fast` if they are finite, and otherwise those of `careful`."""
    try:
        results = fast(*arguments)
    except np.linalg.LinAlgError:
        return careful(*arguments)
    for result in results if isinstance(results, tuple) else (results,):
        if isinstance(result, np.ndarray):
            if result.dtype.kind in "fc" and np.count_nonzero(np.isfinite(result)) < result.size:
                return careful(*arguments)
        elif isinstance(result, (float, complex)) and result - result != 0:  # quicker than NumPy's test
            return careful(*arguments)
    return results
