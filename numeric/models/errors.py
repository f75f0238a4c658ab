"""Which standard errors are valid for a fit, and their values."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from derive import stored
from derive.message import Message
from numeric.models.influence import Influence, Unchecked
from numeric.models.kinks import NoDensity, smoothing
from numeric.models.statement import Form
from numeric.models.totals import RowsMeet
from numeric.solvers import Fit

# A likelihood is doubted if the sandwich's errors are this many times its own, on at least so many rows.
_DOUBTFUL_RATIO, _DOUBTFUL_ROWS = 1.5, 50


@stored.record("errors")
@dataclass(frozen=True)
class Errors:
    """`kind` is inverse-hessian, sandwich, kernel-sandwich or none. `values` are by variable."""

    kind: str
    values: dict[str, Any]
    notes: tuple[Message, ...]

    @classmethod
    def of(cls, kind: str, values: dict[str, Any], *remarks: str) -> Errors:
        return cls(kind, values, (Message(f"models.{kind}"), *map(Message, remarks)))

    @classmethod
    def none(cls, reason: str) -> Errors:
        return cls("none", {}, (Message("models.none", reason=Message(reason)),))


def standard_errors(fit: Fit, form: Form, likelihood: bool) -> tuple[Errors, Errors]:
    """The default ones, and the robust ones."""
    if not (fit.result.converged or fit.at_limit):
        return (Errors.none("models.no-optimum"),) * 2
    weights = form.added["weights"].name if form.statement.weighted else None
    try:
        influence = Influence(fit, form.design.name, weights)
        return _of_totals(fit, influence, likelihood)
    except NoDensity as error:
        return (Errors.none(error.reason),) * 2
    except (RowsMeet, Unchecked) as error:
        robust = Errors.none("models.rows-meet" if isinstance(error, RowsMeet) else "models.unchecked")
        root = fit.root if likelihood else None
        return robust if root is None else Errors.of("inverse-hessian", fit.standard_errors(root)), robust


def _of_totals(fit: Fit, influence: Influence, likelihood: bool) -> tuple[Errors, Errors]:
    if influence.shares.selects:
        return (Errors.none("models.selects"),) * 2
    if not fit.surface.dense:
        return (Errors.none("models.too-many"),) * 2
    if (smoothed := smoothing(influence)) is not None:
        hessian, size = fit.surface.hessian(fit.point).copy(), len(smoothed.correction)
        hessian[:size, :size] += smoothed.correction
        fit = fit.curved(hessian)
    elif influence.shares.kinks:  # The derivative is continuous, so a row that lies on a kink does no harm.
        fit = fit.curved(fit.surface.hessian(fit.point))
    if (root := fit.root) is None or not root.size:
        return (Errors.none("models.flat"),) * 2
    remarks = ["models.penalised"] * influence.shares.penalised
    sides = [influence.scatter(nudge) for nudge in ((-smoothed.near, smoothed.near) if smoothed else (0,))]
    scatter, count = np.mean([side[0] for side in sides], axis=0), sides[0][1]
    values, vectors = np.linalg.eigh(root.T @ np.nan_to_num(scatter) @ root)
    if influence.rows <= root.shape[1] or not np.isfinite(scatter).all():
        robust = Errors.none("models.few-rows" if influence.rows <= root.shape[1] else "models.flat")
    else:
        errors = fit.standard_errors(root @ (vectors * np.sqrt(values.clip(0))))
        robust = Errors.of("sandwich" if smoothed is None else "kernel-sandwich", errors, *remarks)
    if not likelihood or smoothed is not None:
        return robust, robust
    if influence.is_mean():
        root, remarks = root / np.sqrt(count), [*remarks, "models.averaged"]
    errors = fit.standard_errors(root)
    first = influence.shares.variables[0].name
    ratios = robust.values[first] / errors[first] if robust.values else np.empty(0)
    if influence.rows >= _DOUBTFUL_ROWS and np.sum(ratios > _DOUBTFUL_RATIO) > len(ratios) / 2:
        remarks.append("models.misfit")
    return Errors.of("inverse-hessian", errors, *remarks), robust
