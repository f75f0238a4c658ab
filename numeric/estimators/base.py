"""What the estimators share: scikit-learn's protocol, prediction in blocks, and display."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields, replace
from functools import cache, partial
from html import escape
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import linalg
from scipy.special import log_softmax

from derive import stored
from derive.codegen.blocks import block_length, is_dask, single_threaded_blas
from derive.errors import InputError
from derive.message import Message
from numeric.estimators import inputs
from numeric.estimators.summary import Summary
from numeric.findings import Finding, warn
from numeric.solvers import DesignMatrix, Record, Settings
from numeric.solvers.linear.design import Design, Scorer
from numeric.solvers.linear.features import extremes
from numeric.solvers.linear.terms import expand
from numeric.solvers.settings import DESCENTS
from numeric.stored import MIGRATIONS, versioned


class NotFittedError(InputError, AttributeError):
    """A model was used before `fit`."""


class Sample(NamedTuple):
    X: np.ndarray
    y: np.ndarray


def _amount(value: Any, kind: Any = Real) -> bool:
    return isinstance(value, kind) and 0 <= value < np.inf


def _switch(value: Any) -> bool:
    return isinstance(value, Integral | np.bool_) and value in (0, 1)


_GENERATORS = np.random.RandomState, np.random.Generator
_UNSTORED = ("sample_", "sample_weight_", "sample_columns_")
_SETTINGS = {field.name for field in fields(Settings)}
_OF_DESCENT = {"learning_rate", "decay", "batch_size", "simultaneous", "loss_below"}
# The solvers check the settings that only they use.
_REQUIRED: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "ridge": ("solvers.not-negative", _amount),
    "tol": ("solvers.not-negative", lambda value: value is None or _amount(value)),
    "scale": ("fits.auto-or-switch", lambda value: _switch(value) or str(value) == "auto"),
    **dict.fromkeys(("fit_intercept", "decay", "simultaneous"), ("fits.switch", _switch)),
    "max_iter": ("solvers.whole", lambda value: value is None or _amount(value, Integral)),
    "random_state": ("fits.seed", lambda v: v is None or _amount(v, Integral) or isinstance(v, _GENERATORS)),
}


class Estimator:
    """Subclasses are dataclasses whose fields are the parameters."""

    SOLVERS: ClassVar[tuple[str, ...]]
    solver: str
    degree: int
    converged_: bool
    findings_: list[Finding]
    history_: tuple[Record, ...]
    n_iter_: int
    _scorer: Scorer
    total_weight_: float | None = None  # of a weighted fit

    def fit(
        self,
        X: Any,
        y: Any,
        names: Sequence[str] | None = None,
        indicators: Iterable[Any] = (),
        sample_weight: Any = None,
    ) -> Self:
        """`names` are those of the columns, which a data frame has already.

        `indicators` are 0/1 columns, by name or position, which `degree` is not to square. The columns of one
        category go in a list of their own, and are not multiplied with each other either.
        `sample_weight` counts repeats of each row.
        """
        return self._fit_rows(X, y, names, indicators, sample_weight)

    def _fit_rows(
        self, X: Any, y: Any, names: Any, indicators: Iterable[Any], sample_weight: Any, **by_row: Any
    ) -> Self:
        """`by_row` are further numbers for each row, or None. `_fit` gets the rows that have any weight."""
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, name)
        self._check_parameters()
        method, data = self._method(), inputs.features(X, names)
        y = inputs.target(y, data.rows, numeric=not isinstance(self, Classifier))
        weights = inputs.weights(sample_weight, data.rows)
        by_row = {k: None if v is None else inputs.by_row(v, data.rows, k) for k, v in by_row.items()}
        if weights is not None and not weights.all():
            extremes(data.X, data.names)  # while the rows have the caller's numbers
            kept = np.flatnonzero(weights)
            data, y, weights = replace(data, X=data.X[kept]), y[kept], weights[kept]
            by_row = {name: None if array is None else array[kept] for name, array in by_row.items()}
        terms = expand(data.names, self.degree, getattr(self, "fit_intercept", True), indicators)
        self.solver_, self.converged_, self.history_, self.n_iter_ = method, True, (), 1
        if weights is not None:
            self.total_weight_, self.sample_weight_ = float(weights.sum()), weights[data.sampled]
        # Overflow and NaN are looked for in the sums, which costs no pass over the data.
        with np.errstate(all="ignore"), single_threaded_blas:
            self._fit(DesignMatrix(data, terms), y, weights, **by_row)
        self.n_features_in_, self.n_rows_ = len(data.names), data.rows
        self.columns_, self.terms_, self.monomials_ = data.names, terms.names, terms.monomials
        if (given := inputs.column_names(X)) is not None:
            self.feature_names_in_ = np.array(given, dtype=object)
        self.sample_ = Sample(data.sample, data.sample_of(y))
        warn(self.findings_, depth=2)
        return self

    def _fit(self, design: DesignMatrix, y: Any, weights: np.ndarray | None) -> None:
        raise NotImplementedError

    @property
    def _weighted(self) -> bool:
        return self.total_weight_ is not None

    @property
    def _cases(self) -> Any:
        """The rows, each counted as often as its weight says."""
        total = self.total_weight_
        return self.n_rows_ if total is None else int(total) if total.is_integer() else total

    def _seed(self) -> int | None:
        state = getattr(self, "random_state", 0)
        return int.from_bytes(state.bytes(4)) if isinstance(state, _GENERATORS) else state

    def _settings(self, method: str) -> Settings:
        """Those of this model's parameters that the solvers have too."""
        shared = _SETTINGS & self._defaults().keys()
        return Settings(method, seed=self._seed(), **{name: getattr(self, name) for name in shared})

    def _start(self, shape: tuple[int, ...]) -> np.ndarray:
        """`start` has the intercept first, and a row for each class if there are more than two."""
        start = inputs.numbers(self.get_params()["start"], "start").astype(float)
        if start.size != np.prod(shape) or not np.isfinite(start).all():
            raise InputError(Message("fits.start", shape=str(shape[::-1])))
        return start.reshape(shape[::-1]).T

    def summary(self, level: float = 0.95) -> Summary:
        raise NotImplementedError

    def _check_parameters(self) -> None:
        for name, value in self._passed().items():
            if name in _REQUIRED and not _REQUIRED[name][1](value):
                raise InputError(
                    Message(
                        "solvers.must-be", name=name, wanted=Message(_REQUIRED[name][0]), value=repr(value)
                    )
                )

    def _method(self) -> str:
        if self.solver not in self.SOLVERS:
            choices = ", ".join(self.SOLVERS)
            raise InputError(
                Message(
                    "fits.no-solver", model=type(self).__name__, solver=repr(self.solver), choices=choices
                )
            )
        changed = self._changed().keys() & _OF_DESCENT
        if self.solver == "auto":
            return "minibatch" if "batch_size" in changed else "gd" if changed else self.SOLVERS[1]
        if changed and self.solver not in DESCENTS:
            raise InputError(Message("fits.of-descent", name=min(changed), solver=self.solver))
        if self.solver == "gd" and "batch_size" in changed:
            raise InputError(Message("solvers.no-batches", option="solver"))
        return self.solver

    def _require_fit(self) -> None:
        if not self.__sklearn_is_fitted__():
            error = inputs.from_scikit_learn("NotFittedError") or NotFittedError
            raise error(Message("fits.not-fitted", model=type(self).__name__))

    def _read(self, given: Any) -> Any:
        self._require_fit()
        X, names = inputs.matrix(given), inputs.column_names(given)
        if names and hasattr(self, "feature_names_in_") and names != tuple(self.feature_names_in_):
            raise InputError(
                Message("fits.other-names", fitted=", ".join(self.feature_names_in_), given=", ".join(names))
            )
        if X.shape[1] != self.n_features_in_:
            raise InputError(
                Message(
                    "fits.other-width",
                    given=X.shape[1],
                    model=type(self).__name__,
                    fitted=self.n_features_in_,
                )
            )
        return X

    def _by_rows(self, given: Any, then: Callable[[np.ndarray], Any] = np.asarray, scorer: str = "") -> Any:
        """A function of the scores. For a Dask array the result is one too."""
        X = self._read(given)
        function = partial(_in_blocks, getattr(self, scorer or "_scorer"), then)
        if not is_dask(X):
            if X.dtype.kind == "f" and not np.isfinite(X.sum()):
                extremes(X, self.columns_)
            return function(X)
        like = function(np.zeros((1, X.shape[1])))
        shape = {"chunks": (X.chunks[0], *like.shape[1:]), "drop_axis": () if like.ndim == 2 else 1}
        return X.rechunk({1: -1}).map_blocks(function, meta=like[:0], **shape)

    def design_matrix(self, X: Any) -> np.ndarray:
        """A column for each of `terms_`, in the user's units."""
        return Design.plain(self._scorer.design.terms)(np.asarray(self._read(X)))

    @classmethod
    @cache
    def _defaults(cls) -> dict[str, Any]:
        return {name: parameter.default for name, parameter in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **parameters: Any) -> Self:
        for name in parameters.keys() - self._defaults().keys():
            choices = ", ".join(self._defaults())
            raise InputError(
                Message("fits.no-parameter", model=type(self).__name__, name=name, choices=choices)
            )
        vars(self).update(parameters)
        return self

    def _passed(self) -> dict[str, Any]:
        """The parameters that are not the default object itself, though they may equal it."""
        defaults = self._defaults()
        return {name: value for name, value in self.get_params().items() if value is not defaults[name]}

    def _changed(self) -> dict[str, Any]:
        return {k: v for k, v in self._passed().items() if not (np.isscalar(v) and v == self._defaults()[k])}

    def __getstate__(self) -> tuple[int, stored.State]:
        """A pickle is made to be handed on, so it holds none of the user's rows."""
        return stored.pack({k: v for k, v in vars(self).items() if k not in _UNSTORED}, MIGRATIONS)

    def __setstate__(self, state: Any) -> None:
        vars(self).update(stored.unpack(versioned(state), MIGRATIONS))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_rows_")

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils

        classifies = isinstance(self, Classifier)
        return utils.Tags(
            estimator_type="classifier" if classifies else "regressor",
            target_tags=utils.TargetTags(required=True),
            classifier_tags=utils.ClassifierTags() if classifies else None,
            regressor_tags=None if classifies else utils.RegressorTags(),
            transformer_tags=utils.TransformerTags() if hasattr(self, "transform") else None,
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in self._changed().items())})"

    def _repr_html_(self) -> str:
        heading = f"<p><code>{escape(repr(self))}</code></p>"
        return heading + (self.summary()._repr_html_() if self.__sklearn_is_fitted__() else "")


def _in_blocks(scorer: Scorer, then: Callable[[np.ndarray], Any], X: np.ndarray) -> np.ndarray:
    length = block_length([X, scorer.weights.T])
    return np.concatenate(
        [then(scorer(X[start : start + length])) for start in range(0, len(X) or 1, length)]
    )


class Regressor(Estimator):
    def predict(self, X: Any) -> Any:
        return self._by_rows(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² about the mean of y."""
        predicted = np.asarray(self.predict(X))
        y = np.asarray(inputs.target(y, len(predicted), numeric=True), dtype=float)
        extremes(y, ())
        weights = inputs.weights(sample_weight, len(y))
        errors = y - predicted, y - np.average(y, weights=weights)
        left, total = (float(linalg.norm(e if weights is None else e * np.sqrt(weights))) for e in errors)
        return 1 - (left / total) ** 2 if total else float(not left)


def per_class(scores: np.ndarray) -> np.ndarray:
    """Two classes have one score: the log-odds of the last."""
    return np.column_stack([np.zeros(len(scores)), scores]) if scores.ndim == 1 else scores


def winners(scores: np.ndarray) -> np.ndarray:
    return (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)


def confusion(classes: int, scores: np.ndarray, codes: np.ndarray, weights: Any = None) -> np.ndarray:
    """Counts with a row for each true class and a column for each predicted one."""
    pairs = codes.astype(int) * classes + winners(scores)
    return np.bincount(pairs, weights, minlength=classes**2).reshape(classes, classes)


def _label(classes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return classes[winners(scores)]


def _log_probabilities(scores: np.ndarray) -> np.ndarray:
    return log_softmax(per_class(scores), axis=1)


class Classifier(Estimator):
    classes_: np.ndarray

    def decision_function(self, X: Any) -> Any:
        """The log-odds of the last of two classes, or a score for each of more."""
        return self._by_rows(X)

    def predict(self, X: Any) -> Any:
        self._require_fit()
        return self._by_rows(X, partial(_label, self.classes_))

    def predict_log_proba(self, X: Any) -> Any:
        return self._by_rows(X, _log_probabilities)

    def predict_proba(self, X: Any) -> Any:
        return np.exp(self.predict_log_proba(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that are classified rightly."""
        predicted = self.predict(X)
        right = np.asarray(predicted == inputs.target(y, len(predicted), numeric=False))
        return float(np.average(right, weights=inputs.weights(sample_weight, len(right))))

    def _codes(self, y: Any, rows: int) -> np.ndarray:
        marks = np.asarray(inputs.target(y, rows, numeric=False))[:, None] == self.classes_
        if not marks.any(axis=1).all():
            raise InputError(Message("fits.unknown-label"))
        return marks.argmax(axis=1)
