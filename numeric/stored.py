"""How the pickle of an estimator from an earlier version becomes today's. See docs/pickles.md."""

from __future__ import annotations

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from derive.stored import TAG, Migration, State, each

# Version 1 held objects of these internal classes: the module, the tag that replaces it, and its fields.
FIRST_RECORDS = {
    "Scorer": ("numeric.estimators.base", "scorer", ("design", "weights")),
    "Design": ("numeric.estimators.design", "design", ("terms", "shift", "scale", "mix")),
    "Terms": ("numeric.estimators.terms", "terms", ("columns", "monomials")),
    "Finding": ("numeric.findings", "finding", ("kind", "columns", "message")),
    "Record": (
        "numeric.solvers.result",
        "iteration",
        ("iteration", "value", "gradient_norm", "rate", "parameters"),
    ),
}
FIRST_ESTIMATORS = {
    "LinearRegression": "numeric.estimators.linear",
    "LogisticRegression": "numeric.estimators.logistic",
    "LinearDiscriminantAnalysis": "numeric.estimators.discriminant",
}


def _without_classes(value: Any) -> Any:
    """Only the attributes of an object are read, so its class may be an empty stand-in."""
    kind = type(value)
    if kind.__name__ in FIRST_RECORDS and kind.__module__.startswith("numeric."):
        _, tag, names = FIRST_RECORDS[kind.__name__]
        return {TAG: tag} | {name: _without_classes(vars(value)[name]) for name in names}
    return each(_without_classes, value)


# To change what a fitted estimator keeps, append a function from the old plain state to the new.
MIGRATIONS: list[Migration] = [_without_classes]


def versioned(state: State | tuple[int, State]) -> tuple[int, State]:
    """Version 1 was the bare dict of attributes."""
    return (1, state) if isinstance(state, dict) else state


def publish(*estimators: type) -> None:
    """Have new pickles name these by their public names, and keep what version 1 names in reach.

    `pickle.load` imports each class from where it once was. Where nothing is there any more, an estimator
    gets an alias, and an internal class an empty stand-in.
    """
    homes: dict[type, str] = {
        type(name, (), {"__module__": module}): module for name, (module, *_) in FIRST_RECORDS.items()
    }
    for estimator in estimators:
        estimator.__module__ = "numeric"
        if estimator.__name__ in FIRST_ESTIMATORS:
            homes[estimator] = FIRST_ESTIMATORS[estimator.__name__]
    for cls, home in homes.items():
        try:
            module = import_module(home)
        except ModuleNotFoundError:
            module = sys.modules[home] = ModuleType(home)
        vars(module).setdefault(cls.__name__, cls)
