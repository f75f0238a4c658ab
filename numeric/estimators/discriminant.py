"""Fisher's linear discriminant analysis for any number of classes."""

from __future__ import annotations

import sys
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from importlib import import_module
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse

from derive import Objective, models
from derive.codegen.blocks import fold
from derive.errors import InputError
from derive.message import Message
from numeric.estimators import generated, inputs, scatter
from numeric.estimators.base import Classifier, confusion
from numeric.estimators.summary import DiscriminantSummary
from numeric.solvers import DesignMatrix, closed, solve
from numeric.solvers.linear import rank
from numeric.solvers.linear.basis import Basis, centred
from numeric.solvers.linear.coordinates import MOST_CONDITION
from numeric.solvers.linear.design import Scorer

# Along a direction with no spread within classes, the share of the total variance that stands in for it.
_LEAST_VARIANCE = 1e-8


@dataclass(eq=False, repr=False)
class LinearDiscriminantAnalysis(Classifier):
    """Finds the directions that maximise between-class over within-class scatter, and classifies by them.

    `solver` is auto, normal (the closed form, for two classes), eigen or gd (ascent). `priors` default to the
    classes' shares of the rows. `n_components` limits `transform`. The keyword parameters steer the ascent.
    """

    SOLVERS = ("auto", "normal", "eigen", "gd")

    solver: str = "auto"
    priors: Any = None
    n_components: int | None = None
    degree: int = 1
    _: KW_ONLY
    learning_rate: float | None = None
    decay: bool = False
    tol: float | None = None
    max_iter: int | None = None
    random_state: Any = 0
    start: Any = None
    scale: bool | str = "auto"

    def _fit(self, design: DesignMatrix, y: Any, weights: np.ndarray | None) -> None:
        self.classes_, codes = inputs.labels(y)
        classes, rows = len(self.classes_), self.total_weight_ or design.data.rows
        if self.solver_ == "normal" and classes > 2:
            self.solver_ = "eigen"
        found = scatter.measure(centred(design.data, design.terms), codes, self.classes_, weights)
        basis, self.findings_ = found.basis, list(found.findings)
        self.priors_ = self._priors(found.counts)
        centre = self.priors_ @ found.means
        gaps = found.means - centre
        between = generated.weighted_gram(gaps, rows * self.priors_)
        weighted = gaps * np.sqrt(rows * self.priors_)[:, None]
        null, whitener = _apart(found, weighted)

        finite, ratios = self._directions(
            found, whitener, gaps, min(classes - 1, basis.size - 1) - null.shape[1]
        )
        self.eigenvalues_ = np.append(np.full(null.shape[1], np.inf), ratios)
        freedom = rows - classes if rows > classes else rows  # Weights that are shares count no rows.
        self._keep_directions(basis, np.hstack([null, finite * np.sqrt(freedom)]), gaps, centre)
        shares = 1.0 * np.isinf(self.eigenvalues_) if null.size else ratios
        self.proportion_of_trace_ = shares / shares.sum()
        self.explained_variance_ratio_ = self.proportion_of_trace_[: self.n_components]

        axes = np.hstack([null, whitener])
        variances = np.where(np.arange(axes.shape[1]) < null.shape[1], _LEAST_VARIANCE, 1.0) / rows
        self._keep_classifier(basis, axes, variances, gaps, centre)
        function = partial(_tally, classes, self._scorer.weights)
        (self._confusion,) = fold(function, [basis.unmixed, codes, *[weights] * self._weighted])
        self._keep_moments(basis, found, between)

    def _priors(self, counts: np.ndarray) -> np.ndarray:
        priors = counts if self.priors is None else inputs.numbers(self.priors, "priors")
        if priors.shape != counts.shape or not np.all((priors > 0) & (priors < np.inf)):
            raise InputError(Message("fits.priors", count=len(counts)))
        return priors / priors.sum()

    def _directions(
        self, found: scatter.Scatter, whitener: np.ndarray, gaps: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Those with unit scatter within the classes, and the quotient's value along each."""
        if not count:
            return whitener[:, :0], np.zeros(0)
        means, within = gaps @ whitener, np.eye(whitener.shape[1])
        between = generated.weighted_gram(means, found.counts.sum() * self.priors_)
        if self.solver_ == "gd" and between.any():
            vectors = self._ascend(found, whitener, between, count)
        else:
            objective = models.fisher() if self.solver_ == "normal" and between.any() else models.rayleigh()
            arrays = generated.sized(objective, mu_0=means[0], mu_1=means[1], S_b=between, S_w=within)
            vectors = closed.top_directions(objective, arrays, count)
        vectors = vectors / rank.norms(vectors, 0)
        quotient = partial(generated.evaluate, models.rayleigh(), "value", S_b=between, S_w=within)
        return whitener @ vectors, np.array([max(quotient(w=w)[0], 0) for w in vectors.T])

    def _ascend(self, found: scatter.Scatter, whitener: np.ndarray, between: np.ndarray, count: int) -> Any:
        """One direction after another, each among those that are uncorrelated with the ones before."""
        user, settings = (found.basis.design.change @ whitener)[1:], self._settings("gd")
        scale, random = settings.rescales, partial(np.random.default_rng, settings.seed)
        # The ascent runs in coordinates v with frame @ v whitened: the user's, standardised, or whitened.
        sizes = np.sqrt(found.within.diagonal()[1:]) if scale else 1.0
        frame = np.linalg.inv(np.linalg.qr((whitener[1:].T * sizes).T if scale else user, "r"))
        if len(user) == len(between):
            frame = np.linalg.inv((whitener[1:].T * sizes).T if scale else user)
        if scale and self.scale == "auto" and np.linalg.cond(frame) ** 2 > MOST_CONDITION:
            frame = np.eye(len(between))
        start = random().normal(size=len(between))
        if self.start is not None:
            start = np.linalg.lstsq(user @ frame, self._start((len(user),)), rcond=0)[0]
        vectors = np.empty((len(between), 0))
        while vectors.shape[1] < count:
            data = {"S_b": frame.T @ between @ frame, "S_w": frame.T @ frame}
            if len(start) > 1 and np.trace(data["S_b"]) > 1e-14 * np.trace(between):
                result = solve(models.rayleigh(), data, start, -1, replace(settings, scale=False)).result
                start, self.converged_ = result.solution["w"], self.converged_ and result.converged
                self.findings_ += result.findings
                if not vectors.size:
                    self.history_ = tuple(
                        replace(
                            each, parameters=each.parameters and {"w": user @ frame @ each.parameters["w"]}
                        )
                        for each in result.history
                    )
                    self.n_iter_ = result.iterations
            vectors = np.column_stack([vectors, frame @ start])
            frame = linalg.null_space((vectors / rank.norms(vectors, 0)).T)
            start = random().normal(size=frame.shape[1])
        return vectors

    def _keep_directions(
        self, basis: Basis, vectors: np.ndarray, gaps: np.ndarray, centre: np.ndarray
    ) -> None:
        most, wanted = vectors.shape[1], self.n_components
        if wanted is not None and not (isinstance(wanted, Integral) and 1 <= int(wanted) <= most):
            raise InputError(Message("fits.components", most=most, value=repr(wanted)))
        # The last class projects above the first, or else above the first from which it differs.
        rises = (gaps[-1] - gaps) @ vectors
        first = np.argmax(np.abs(rises) > 1e-10 * np.abs(rises).max(axis=0), axis=0)
        vectors = vectors * np.where(rises[first, np.arange(most)] < 0, -1, 1)
        vectors[0] -= centre @ vectors
        working, user = basis.shorten(vectors)
        lengths = np.where(np.isinf(self.eigenvalues_), rank.norms(user[1:], 0), 1)
        self.scalings_ = user[1:] / lengths
        self._projector = Scorer(basis.design, (working / lengths)[:, :wanted])

    def _keep_classifier(
        self, basis: Basis, axes: np.ndarray, variances: np.ndarray, gaps: np.ndarray, centre: np.ndarray
    ) -> None:
        """Log-densities with one covariance differ linearly: by their value and slope at the centre."""
        density = partial(
            generated.evaluate, models.gaussian(), "value", "gradient", x=0 * variances, s=variances
        )
        values, slopes = zip(*(density(mu=mean) for mean in gaps @ axes), strict=True)
        weights = axes @ np.transpose(slopes)
        weights[0] += values + np.log(self.priors_) - centre @ weights
        working, user = basis.shorten(weights[:, 1] - weights[:, 0] if len(values) == 2 else weights)
        self._scorer, user = Scorer(basis.design, working), np.atleast_2d(user.T)
        self.intercept_, self.coef_ = user[:, 0].copy(), user[:, 1:].copy()

    def _keep_moments(self, basis: Basis, found: scatter.Scatter, between: np.ndarray) -> None:
        back = linalg.lapack.dtrtri(basis.design.to_user.hi)[0][:, 1:]
        back = back if isinstance(basis.design.change, np.ndarray) else sparse.csr_array(back)
        self.means_ = found.means @ back
        self.xbar_ = self.priors_ @ self.means_
        self.within_scatter_, self.between_scatter_ = (back.T @ s @ back for s in (found.within, between))

    @property
    def directions_(self) -> np.ndarray:
        """A row for each: the columns of `scalings_`."""
        return self.scalings_.T

    @property
    def covariance_(self) -> np.ndarray:
        return self.within_scatter_ / self._cases

    def transform(self, X: Any) -> Any:
        """The rows' coordinates along the directions, from the mean of the classes."""
        scores, output = self._by_rows(X, scorer="_projector"), self._output()
        if output == "default":
            return scores
        columns = dict(zip(self.get_feature_names_out(), np.asarray(scores).T, strict=True))
        index = {"index": X.index} if output == "pandas" and hasattr(X, "iloc") else {}
        return import_module(output).DataFrame(columns, **index)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Have `transform` return a data frame of "pandas" or "polars", or by "default" an array."""
        if transform not in (None, "default", "pandas", "polars"):
            raise InputError(Message("fits.output", value=repr(transform)))
        if transform:
            self._sklearn_output_config = {"transform": transform}  # which scikit-learn's `clone` copies
        return self

    def _output(self) -> str:
        """Unless it was set, as scikit-learn is configured, where that is loaded."""
        shared = (
            sys.modules["sklearn"].get_config()["transform_output"] if "sklearn" in sys.modules else "default"
        )
        return getattr(self, "_sklearn_output_config", {}).get("transform", shared)

    def fit_transform(self, X: Any, y: Any, **options: Any) -> Any:
        return self.fit(X, y, **options).transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        self._require_fit()
        return np.array([f"LD{k + 1}" for k in range(self._projector.weights.shape[1])], dtype=object)

    @property
    def objective_(self) -> Objective:
        """The Rayleigh quotient; for two classes in Fisher's form, unless it was ascended."""
        self._require_fit()
        return models.fisher() if len(self.classes_) == 2 and self.solver_ != "gd" else models.rayleigh()

    def objective_data(self, X: Any, y: Any, sample_weight: Any = None) -> dict[str, Any]:
        """The arrays at which `objective_` is the first direction's quotient on this data."""
        rows = self.design_matrix(X)[:, 1:]
        codes = self._codes(y, len(rows))
        if len(np.unique(codes)) < len(self.classes_):
            raise InputError(Message("fits.absent-class"))
        counts, means, within = scatter.moments(
            rows, codes, len(self.classes_), inputs.weights(sample_weight, len(rows))
        )
        data = {"w": self.scalings_[:, 0].copy(), "S_w": within}
        if self.objective_ is models.fisher():
            return data | {"mu_0": means[0], "mu_1": means[1]}
        priors = self._priors(counts)
        return data | {"S_b": generated.weighted_gram(means - priors @ means, counts.sum() * priors)}

    def summary(self, level: float = 0.95) -> DiscriminantSummary:
        self._require_fit()
        return DiscriminantSummary(
            rows=self._cases,
            converged=self.converged_,
            findings=tuple(self.findings_),
            terms=self.terms_[1:],
            classes=tuple(self.classes_.tolist()),
            confusion=self._confusion.copy(),
            priors=self.priors_,
            means=self.means_,
            directions=self.directions_,
            eigenvalues=self.eigenvalues_,
            proportion_of_trace=self.proportion_of_trace_,
            within_scatter=self.within_scatter_,
            between_scatter=self.between_scatter_,
        )


def _tally(
    classes: int, coefficients: np.ndarray, X: Any, codes: np.ndarray, weights: Any = None
) -> tuple[np.ndarray]:
    return (confusion(classes, X @ coefficients, codes, weights),)


def _apart(found: scatter.Scatter, weighted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The null directions with unit scatter between classes, and the whitener made uncorrelated with them."""
    if not found.null.size:
        return found.null, found.whitener
    q, r = np.linalg.qr(weighted @ found.null)
    null = found.null @ np.linalg.inv(r)
    return null, found.whitener - null @ (q.T @ (weighted @ found.whitener))
