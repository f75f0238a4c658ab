"""Takes a sum over the rows of a function of Xw from its start to a fit, with what the data showed."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from derive import Objective
from derive.errors import InputError
from derive.message import Message
from numeric.findings import Finding
from numeric.solvers.arguments import Task
from numeric.solvers.curvature import curvature
from numeric.solvers.fit import MOVED, Fit, conclude
from numeric.solvers.linear import limits, rank
from numeric.solvers.linear.basis import Basis, centred
from numeric.solvers.linear.coordinates import Coordinates
from numeric.solvers.linear.design import Design, Scorer
from numeric.solvers.linear.features import DesignMatrix, Features, extremes
from numeric.solvers.linear.knots import through_knots
from numeric.solvers.linear.refinement import Refined, refine
from numeric.solvers.linear.separation import Separation
from numeric.solvers.linear.structure import Structure, structure_of
from numeric.solvers.linear.terms import Terms
from numeric.solvers.methods import carry_out, choose
from numeric.solvers.newton import newton
from numeric.solvers.proximal import kink_slopes
from numeric.solvers.result import Result, Verdict
from numeric.solvers.run import Run
from numeric.solvers.scouting import from_several_starts
from numeric.solvers.settings import DESCENTS, Settings
from numeric.solvers.start import first_point, guesses
from numeric.solvers.surface import MOST_BY_FORMULA
from numeric.solvers.warm import warm_start

_SECOND_ORDER = ("auto", "normal", "newton")


@dataclass(kw_only=True)
class LinearFit(Fit):
    """The solver moved in `frame`. `basis` has the rank, and the columns for the `scorer`'s weights.

    `measures` are those that were asked for, if they came free.
    """

    frame: Coordinates
    basis: Basis
    scorer: Scorer
    measures: tuple[float, ...] = ()

    def standard_errors(self, root: np.ndarray) -> dict[str, Any]:
        frame = self.frame

        def carried(matrix: np.ndarray) -> np.ndarray:
            """The length of the row that `matrix` becomes for each of the user's weights."""
            block = matrix[: prod(frame.shape)].reshape(*frame.shape, matrix.shape[1])
            if frame.contrasts is None:
                return rank.norms(frame.basis.user(block), 1)
            by_class = np.tensordot(frame.contrasts.T, block, (1, 1))
            return np.column_stack([rank.norms(frame.basis.user(part), 1) for part in by_class])

        errors = carried(root)
        if self.flat.size:
            scale = curvature(self.surface, self.point).scale
            errors[carried(self.flat / scale[:, None]) > MOVED * carried(np.diag(1 / scale))] = np.nan
        if frame.basis.dependencies:
            errors[frame.basis.dependencies.undetermined] = np.nan
        return frame.variables(errors, self.coordinate_errors(root) if frame.structure.others else errors)


@dataclass
class _Outcome:
    run: Run
    verdict: Verdict | None
    refined: Refined | None = None
    separation: Separation | None = None
    at_limit: bool = False


def fit(task: Task, settings: Settings, measures: tuple[Objective, ...]) -> LinearFit | None:
    """None if the objective has no such structure, or if its method is to run on the caller's own arrays."""
    found = structure_of(task.surface.objective)
    if found is None or not _applies(found, task, settings):
        return None
    named = task.designs.get(found.design.name)
    # The first pass over a large matrix shows what a look for NaN would.
    task.require_finite(but=found.design.name if task.surface.large else "")
    if not (named or task.surface.large or np.isfinite(task.surface.values[found.design.name]).all()):
        return None
    basis = _basis(found, task, named or as_design(found, task))
    frame, run = _begin(task, Coordinates.of(found, task.surface, basis), settings)
    method = choose(run, formed=True) if settings.method == "auto" else settings.method
    moving, run = _for_descent(task, frame, run) if method in DESCENTS else (frame, run)
    outcome = _carry_out(task, moving, run, method, measures)
    if method == "newton" and (resumed := _without_mix(frame, outcome)):
        moving, outcome = resumed
        frame = moving
    run, refined, basis = outcome.run, outcome.refined, frame.basis

    weights = moving.by_class(moving.theta(run.point.x))
    pair = (refined.working, refined.user) if refined else (basis.like(moving.basis, weights), None)
    working, user = basis.shorten(*pair)
    result = conclude(
        run, outcome.verdict, method, task, moving.to_caller, frame.variables(user, run.point.x)
    )
    return LinearFit(
        _diagnosed(result, frame, outcome, named),
        run.surface,
        run.point,
        outcome.at_limit,
        frame=moving,
        basis=basis,
        scorer=Scorer(basis.design, working),
        measures=refined.measures if refined else (),
    )


def _applies(found: Structure, task: Task, settings: Settings) -> bool:
    if found.design.name in task.designs:
        return not found.intercept
    second_order = settings.method in _SECOND_ORDER and not settings.tunes_descent
    return second_order and not found.sparse and task.surface.layout.size <= MOST_BY_FORMULA


def as_design(found: Structure, task: Task) -> DesignMatrix:
    X, letter = task.surface.given[found.design.name], found.design.name.lower()
    names = task.columns.get(found.design.name) or [f"{letter}{j + 1}" for j in range(X.shape[1])]
    monomials = [()] * bool(found.intercept) + [(j,) for j in range(len(names))]
    return DesignMatrix(Features.of(X, names), Terms(tuple(names), tuple(monomials)))


def _basis(found: Structure, task: Task, design: DesignMatrix) -> Basis:
    """A shift changes the intercept, and with powers the lower terms too, so a kink must spare those."""
    if found.sparse:
        layout, slopes = task.surface.layout, kink_slopes(task.surface)
        span = layout.spans[layout.variables.index(found.weights)]
        if (
            design.terms.products
            or slopes is None
            or slopes[:, span].reshape(2, len(design.terms), -1)[:, 0].any()
        ):
            return Basis(design.data, Design.plain(design.terms))
    return centred(design.data, design.terms)


def _begin(task: Task, frame: Coordinates, settings: Settings) -> tuple[Coordinates, Run]:
    """A run at its start, in coordinates that are well conditioned.

    Ordinary data shows this in the first Hessian, which the method needs anyway.
    """
    if frame.structure.sparse:
        return frame, _started(task, frame, settings)
    frame = frame.contrasted()
    run = _started(task, frame, settings, curved=not frame.surface.large)
    if not run.surface.dense:
        return frame, run
    model = run.first_curvature
    hessian, root = run.first_hessian, model.unscaled_root if model.scale.size == frame.basis.size else None
    if frame.basis.is_safe(frame.by_term(hessian), root):
        return frame, run
    surveyed = frame.surveyed(hessian)
    if not surveyed.basis.size and task.designs:
        raise InputError(Message("fits.all-zero"))
    surveyed = surveyed if surveyed.basis.size else frame
    return surveyed, run if surveyed is frame else _started(task, surveyed, settings)


def _started(task: Task, frame: Coordinates, settings: Settings, curved: bool = False) -> Run:
    data, starts = frame.basis.data, map(frame.from_caller, guesses(task, settings.seed))
    point = first_point(frame.surface, starts, bool(task.free), lambda: extremes(data.X, data.names), curved)
    return Run(frame.surface, settings, point)


def _for_descent(task: Task, frame: Coordinates, run: Run) -> tuple[Coordinates, Run]:
    """In memory, and in the user's own columns or in standardised ones."""
    settings, basis = run.settings, frame.basis
    moving = Coordinates.of(
        frame.structure, frame.caller, Basis(basis.data, Design.plain(basis.design.terms))
    )
    if settings.rescales and run.surface.dense and not frame.structure.sparse:
        scaled = frame.standardised(run.first_hessian, decorrelate=settings.scale == "auto")
        moving = replace(moving, basis=scaled.basis).contrasted(orthonormal=True)
    moving = replace(moving, basis=replace(moving.basis, in_memory=True))
    return moving, _started(task, moving, replace(settings, scale=False))


def _carry_out(
    task: Task, frame: Coordinates, run: Run, method: str, measures: tuple[Objective, ...]
) -> _Outcome:
    if method in _SECOND_ORDER and run.surface.quadratic and (refined := refine(run, frame, measures)):
        return _Outcome(run, Verdict("minimum", 0), refined)
    if method == "newton" and (verdict := through_knots(run, frame)):
        return _Outcome(run, verdict)
    watched, separation = method == "newton" and limits.may_separate(frame), None
    if watched:
        warm_start(run)
        newton(run, limits.PATIENCE)
        separation = limits.find(frame, run, early=True)
    if not separation:
        names = {variable.name for variable in task.free}
        run, verdict = from_several_starts(
            run, method, [v for v in run.surface.layout.variables if v.name in names]
        )
        separation = limits.find(frame, run, early=False) if watched else None
    if not separation:
        return _Outcome(run, verdict)
    direction = frame.with_theta(0 * run.point.x, np.ones(frame.shape))
    at_limit = limits.approach(frame, run, separation)
    return _Outcome(run, Verdict("asymptote", np.inf, direction), None, separation, at_limit)


def _without_mix(frame: Coordinates, outcome: _Outcome) -> tuple[Coordinates, _Outcome] | None:
    """Goes on in the design's own columns, if the mixed ones have lost a direction that those have not.

    A far row sets the mix. Once that row is fitted it has no curvature, and the others' is lost in rounding.
    """
    run, basis = outcome.run, frame.basis
    if basis.mix is None or basis.dependencies or outcome.separation or run.over or not run.surface.dense:
        return None
    if curvature(run.surface, run.point).root is not None:
        return None

    def convert(x: np.ndarray) -> np.ndarray:
        return frame.with_theta(x, basis.working(frame.theta(x)))

    unmixed = replace(frame, basis=replace(basis, mix=None))
    start = unmixed.surface.point(convert(run.point.x), second_order=True)
    if not start.finite or curvature(unmixed.surface, start).root is None:
        return None
    run = run.continued(unmixed.surface, start, convert)
    return unmixed, _Outcome(run, carry_out(run, "newton"))


def _diagnosed(result: Result, frame: Coordinates, outcome: _Outcome, named: DesignMatrix | None) -> Result:
    """The findings about a plain array name the variables first, as they do for any other objective."""
    found, basis, stopped = frame.structure, frame.basis, result.findings
    dependent = basis.findings()
    if basis.dependencies and not named:
        names = tuple(variable.name for variable in (found.weights, found.intercept) if variable)
        facts = {"rank": basis.size, "size": basis.design.width, "rules": basis.dependencies.equations()}
        dependent = [
            Finding("collinear", names, Message("solvers.dependent", matrix=found.design.name, **facts))
        ]
    if outcome.separation:
        separated = outcome.separation.finding(basis, named.classes if named else None)
        stopped = (separated,) if named else (*stopped, separated)
    elif result.method == "newton" and (swamped := limits.swamped(frame, outcome.run, result.converged)):
        result, stopped = replace(result, converged=False, message=swamped.message), (swamped,)
    findings = (*dependent, *stopped)
    return replace(result, findings=findings) if findings else result
