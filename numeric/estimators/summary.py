"""What a fit found, as numbers and as tables. An undetermined number is NaN."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from derive.errors import InputError
from derive.message import Message
from numeric.findings import Finding
from numeric.tabulated import Table, Tabulated


def inference(coef: np.ndarray, stderr: np.ndarray, level: float, freedom: float = np.inf) -> dict[str, Any]:
    """Wald's statistics and intervals, by Student's t with these degrees of `freedom`."""
    if not 0 < level < 1:
        raise InputError(Message("fits.level", level=repr(level)))
    with np.errstate(all="ignore"):
        statistic, reach = coef / stderr, stderr * special.stdtrit(freedom, (1 + level) / 2)
    return {
        "coef": coef.copy(),
        "stderr": stderr.copy(),
        "statistic": statistic,
        "p_values": 2 * special.stdtr(freedom, -np.abs(statistic)),
        "intervals": np.stack([coef - reach, coef + reach], axis=-1),
        "level": level,
    }


@dataclass(frozen=True, repr=False, eq=False)
class Summary(Tabulated):
    rows: int
    converged: bool
    findings: tuple[Finding, ...]
    terms: tuple[str, ...]

    def _statistics(self, *pairs: tuple[Message, Any]) -> Table:
        converged = Message("fits.converged"), Message("fits.yes" if self.converged else "fits.no")
        return Table(Message("fits.fit"), (), ((Message("fits.rows"), self.rows), *pairs, converged))


@dataclass(frozen=True, repr=False, eq=False)
class Coefficients(Summary):
    """Each array has an entry for each term; for softmax, a row of these for each class."""

    coef: np.ndarray
    stderr: np.ndarray
    statistic: np.ndarray
    p_values: np.ndarray
    intervals: np.ndarray  # the lower and the upper end, along a last axis
    level: float

    @property
    def stderr_kind(self) -> str:
        return "inverse-hessian"

    @property
    def notes(self) -> tuple[Message, ...]:
        return (Message(f"models.{self.stderr_kind}"),)

    def _coefficients(self, title: Message, statistic: str, row: Any = ...) -> Table:
        ends = (f"{50 * (1 + side * self.level):g}%" for side in (-1, 1))
        header = (Message("fits.coef"), Message("fits.stderr"), statistic, Message("fits.p-value"), *ends)
        columns = (self.coef, self.stderr, self.statistic, self.p_values, self.intervals)
        return Table.of(title, header, self.terms, np.column_stack([column[row] for column in columns]))


@dataclass(frozen=True, repr=False, eq=False)
class LinearSummary(Coefficients):
    """Without an intercept, R² is about zero and not about the mean."""

    r2: float
    adjusted_r2: float
    mse: float
    mae: float
    residual_sd: float
    degrees_of_freedom: float

    @property
    def stderr_kind(self) -> str:
        return "classical"

    def tables(self) -> list[Table]:
        statistics = self._statistics(
            (Message("fits.r2"), self.r2),
            (Message("fits.adjusted-r2"), self.adjusted_r2),
            (Message("fits.mse"), self.mse),
            (Message("fits.mae"), self.mae),
            (Message("fits.residual-sd"), self.residual_sd),
        )
        return [self._coefficients(Message("fits.coefficients"), "t"), statistics]


@dataclass(frozen=True, repr=False, eq=False)
class ModelSummary(Coefficients):
    """`terms` end with the other parameters. Only a named likelihood has a `loglik` and an `aic`."""

    stderr_kind: str = "none"
    notes: tuple[Message, ...] = ()
    value: float = np.nan
    maximized: bool = False
    loglik: float = np.nan
    aic: float = np.nan

    def tables(self) -> list[Table]:
        coefficients = self._coefficients(Message("fits.coefficients"), "z")
        if self.stderr_kind == "none":
            coefficients = Table.of(
                coefficients.title, [Message("fits.coef")], self.terms, self.coef[:, None]
            )
        known = [
            (Message(f"fits.{key}"), v) for key in ("loglik", "aic") if not np.isnan(v := getattr(self, key))
        ]
        extreme = Message("report.maximum" if self.maximized else "report.minimum")
        return [coefficients, self._statistics(*known or [(extreme, self.value)])]


@dataclass(frozen=True, repr=False, eq=False)
class Classification(Summary):
    """`confusion` has a row for each true class and a column for each predicted one."""

    classes: tuple[Any, ...]
    confusion: np.ndarray

    @property
    def training_errors(self) -> Any:
        """A count; of a weighted fit, a weight."""
        return np.sum(self.confusion, where=~np.eye(len(self.classes), dtype=bool)).item()

    @property
    def accuracy(self) -> float:
        return 1 - self.training_errors / self.rows

    def _outcome(self, *pairs: tuple[Message, Any]) -> list[Table]:
        errors = (Message("fits.errors"), self.training_errors), (Message("fits.accuracy"), self.accuracy)
        confusion = Table.of(Message("fits.confusion"), self.classes, self.classes, self.confusion)
        return [self._statistics(*pairs, *errors), confusion]


@dataclass(frozen=True, repr=False, eq=False)
class LogisticSummary(Coefficients, Classification):
    loglik: float
    null_loglik: float
    aic: float

    @property
    def deviance(self) -> float:
        return -2 * self.loglik

    def tables(self) -> list[Table]:
        names = list(map(str, self.classes))
        if len(names) == 2:
            tables = [self._coefficients(Message("fits.log-odds", positive=names[1], negative=names[0]), "z")]
        else:
            tables = [
                self._coefficients(Message("fits.of-class", name=n), "z", k) for k, n in enumerate(names)
            ]
        return tables + self._outcome(
            (Message("fits.loglik"), self.loglik),
            (Message("fits.null-loglik"), self.null_loglik),
            (Message("fits.aic"), self.aic),
        )


@dataclass(frozen=True, repr=False, eq=False)
class DiscriminantSummary(Classification):
    """`means` has a row for each class and `directions` one for each direction. `eigenvalues` are their J."""

    priors: np.ndarray
    means: np.ndarray
    directions: np.ndarray
    eigenvalues: np.ndarray
    proportion_of_trace: np.ndarray
    within_scatter: np.ndarray
    between_scatter: np.ndarray

    @property
    def notes(self) -> tuple[Message, ...]:
        return (Message("models.lda-convention", first=str(self.classes[0]), last=str(self.classes[-1])),)

    def tables(self) -> list[Table]:
        axes = [f"LD{k + 1}" for k in range(len(self.directions))]
        directions = np.column_stack([self.directions, self.proportion_of_trace]).T
        means = np.column_stack([self.means, self.priors]).T
        return [
            Table.of(Message("fits.directions"), axes, [*self.terms, Message("fits.proportion")], directions),
            Table.of(Message("fits.means"), self.classes, [*self.terms, Message("fits.prior")], means),
            *self._outcome(),
        ]
