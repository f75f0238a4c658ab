"""The user's two functions, behind calls that take and return flat float64 vectors."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from derive.errors import InputError
from derive.message import Message

Function = Callable[..., Any]


class Program:
    """Each call gets a fresh argument and its result is copied, so mutation and reused buffers do no harm.

    An exception at `x` is the user's to see. Anywhere else it marks the edge of the domain, as NaN does.
    """

    def __init__(self, f: Function, grad: Function, x: Any, derived: Function | None = None) -> None:
        self.f, self.grad, self.derived = f, grad, derived
        start = _real(x, "x")
        if not start.size or not np.isfinite(start).all():
            raise InputError(Message("gradcheck.no_numbers"))
        self.shape = start.shape
        self.dtype = start.dtype if _epsilon(start) > np.finfo(float).eps else np.dtype(float)
        self.start = start.astype(float).ravel()
        value = _real(f(self._argument(self.start)), Message("gradcheck.result", function="f"))
        if value.size != 1:
            raise InputError(Message("gradcheck.not_scalar", shape=str(value.shape)))
        self.start_value, self.value_epsilon = float(value.item()), _epsilon(value)
        claim = _real(grad(self._argument(self.start)), Message("gradcheck.result", function="grad"))
        self.claim_shape, self.claim_epsilon = claim.shape, _epsilon(claim)
        # (n,), (n, 1) and (1, n) are one vector. A matrix may come back transposed, which is a mistake.
        self.fits = claim.squeeze().shape == start.squeeze().shape
        self.flipped = not self.fits and claim.squeeze().T.shape == start.squeeze().shape
        # Single precision inside shows as results that vary, yet always fit in 24 bits.
        a, b = (self.claim(factor * self.start) for factor in (np.pi / 3, np.e / 3))
        if np.any(a != b) and all(np.array_equal(c, c.astype(np.float32)) for c in (a, b)):
            self.claim_epsilon = max(self.claim_epsilon, float(np.finfo(np.float32).eps))

    def value(self, x: np.ndarray) -> float:
        with contextlib.suppress(Exception):
            return float(np.asarray(self.f(self._argument(x))).item())
        return np.nan

    def imaginary_part(self, z: np.ndarray) -> float:
        """Im f(z), or NaN if f takes no complex numbers or works in less than double precision."""
        with contextlib.suppress(Exception):
            value = np.asarray(self.f(z.reshape(self.shape)[()]))
            if value.dtype == complex and self.dtype == float:
                return float(value.item().imag)
        return np.nan

    def claim(self, x: np.ndarray) -> np.ndarray:
        with contextlib.suppress(Exception):
            claim = np.array(self.grad(self._argument(x)), dtype=float)
            return (claim.T if self.flipped else claim).reshape(x.shape)
        return np.full(x.shape, np.nan)

    def derived_gradient(self, x: np.ndarray) -> np.ndarray:
        """The gradient that was derived from f's formula."""
        assert self.derived
        return np.array(self.derived(x.reshape(self.shape).copy()), dtype=float).ravel()

    def _argument(self, x: np.ndarray) -> Any:
        return x.astype(self.dtype).reshape(self.shape)[()]


def _real(value: Any, what: str) -> np.ndarray:
    with contextlib.suppress(TypeError, ValueError):
        array = np.array(value)
        if array.dtype.kind in "biuf":
            return array
        if array.dtype == object:
            return np.vectorize(float)(array)
    raise InputError(Message("gradcheck.not_real", what=what, value=f"{value!r:.60}"))


def _epsilon(array: np.ndarray) -> float:
    return float(max(np.finfo(array.dtype if array.dtype.kind == "f" else float).eps, np.finfo(float).eps))
