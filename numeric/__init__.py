"""Solvers, estimators and tables. All of them run code that `derive` generated."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numeric.estimators import LinearDiscriminantAnalysis, LinearRegression, LogisticRegression
    from numeric.findings import Finding, FindingWarning
    from numeric.gradcheck import check_gradient
    from numeric.models import Model
    from numeric.solvers import maximize, minimize

__all__ = [
    "Finding",
    "FindingWarning",
    "LinearDiscriminantAnalysis",
    "LinearRegression",
    "LogisticRegression",
    "Model",
    "check_gradient",
    "maximize",
    "minimize",
]

_HOMES = {
    "estimators": ("LinearDiscriminantAnalysis", "LinearRegression", "LogisticRegression"),
    "findings": ("Finding", "FindingWarning"),
    "gradcheck": ("check_gradient",),
    "models": ("Model",),
    "solvers": ("maximize", "minimize"),
}


def __getattr__(name: str) -> Any:
    """Each part loads when it is first used, since SciPy is slow to import."""
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"numeric.{module}"), name)
    raise AttributeError(f"module 'numeric' has no attribute {name!r}")
