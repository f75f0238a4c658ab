"""Assertions for users' test suites."""

from __future__ import annotations

from typing import Any

from numeric.gradcheck import check_gradient


def assert_gradient(f: Any, grad: Any, x: Any, **options: Any) -> None:
    """Fail unless `check_gradient`, given the same arguments, confirms `grad`. "Cannot tell" fails too."""
    __tracebackhide__ = True  # pytest then points at the caller's line
    verdict = check_gradient(f, grad, x, **options)
    if not verdict:
        raise AssertionError(f"[{verdict.mistake or 'undecided'}] {verdict}")
