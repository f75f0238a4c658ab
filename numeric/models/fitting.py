"""From a model's statement and its data to a fit: the direction, the start, and any limit."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from derive.codegen.blocks import fold
from derive.codegen.program import Program
from derive.core import nodes
from derive.errors import InputError
from derive.message import Code, Message
from derive.operations import said
from numeric.findings import Finding
from numeric.models.named import NAMED
from numeric.models.statement import SPARING, TARGET, Form, Statement, form_of
from numeric.solvers import Fit, LinearFit, Settings, solve
from numeric.solvers.linear.design import Design, Scorer
from numeric.solvers.linear.features import DesignMatrix
from numeric.solvers.linear.terms import Terms

_MOST_RUNGS = 300  # powers of ten that float64 has
# A gain in the log-likelihood that is no evidence: in all, and for each row, where rounding would drown it.
_NO_GAIN, _NO_GAIN_PER_ROW = 1e-4, 1e-8
_EXACT = 1e-13  # a residual, as a share of the largest target
_FIRST_ROWS = 100  # which show most fits not to be exact
_FAR = 1e3  # times a solution's size


@dataclass(frozen=True)
class Data:
    """`given` has the values and the columns by their own names, and `added` the rest by their roles."""

    given: Mapping[str, Any]
    added: Mapping[str, Any]
    terms: Terms

    def arrays(self, form: Form, X: Any) -> dict[str, Any]:
        """Those that `form` uses, with X as the design matrix."""
        penalised = 1.0 * (np.arange(len(self.terms)) >= self.terms.first)
        added = {form.added[role].name: v for role, v in {**self.added, "penalised": penalised}.items()}
        arrays = {**self.given, **added, form.design.name: X}
        used = form.objective.shapes
        return {k: v for k, v in arrays.items() if k in used} | (
            {SPARING: np.diag(penalised)} if SPARING in used else {}
        )


@dataclass(frozen=True)
class Outcome:
    """`form` is that of `fit`. Where parameters are at their `limits`, it is a simpler model's."""

    form: Form
    fit: Fit
    scorer: Scorer
    limits: dict[str, float] = field(default_factory=dict)

    @property
    def parameters(self) -> dict[str, Any]:
        return {p.name: self.fit.result.solution[p.name] for p in self.form.parameters} | self.limits

    @property
    def findings(self) -> list[Finding]:
        model = self.form.statement.objective
        return list(self.fit.result.findings) + [
            Finding(
                "boundary", (name,), Message("models.boundary", name=name, limit=limit, model=Code(model))
            )
            for name, limit in self.limits.items()
            if self.fit.result.converged or self.fit.at_limit
        ]


@dataclass(frozen=True)
class Fitting:
    design: DesignMatrix
    data: Data
    settings: Settings

    def solved(self, form: Form, sign: int, start: Mapping[str, Any]) -> Outcome:
        fit = solve(form.objective, self.data.arrays(form, self.design), dict(start), sign, self.settings)
        plain = Scorer(Design.plain(self.design.terms), fit.result.solution[form.coefficients.name])
        return Outcome(form, fit, getattr(fit, "scorer", plain))

    def _run(self, program: Program, form: Form, X: Any, more: Mapping[str, Any]) -> float:
        sizes = dict(zip(form.design.shape, X.shape, strict=True))
        return float(program.run(self.data.arrays(form, X) | {**self.data.given, **more} | sizes)[0])

    def constant(self, form: Form) -> float:
        return self._run(form.constant, form, self.design, {})

    def value(self, outcome: Outcome, form: Form | None = None, **parameters: Any) -> float:
        """A named likelihood at the outcome's scores, without its constant and without the ridge."""
        form, scorer = form or outcome.form, outcome.scorer
        X = (
            outcome.fit.basis.unmixed
            if isinstance(outcome.fit, LinearFit)
            else scorer.design.of(self.design.data.X)
        )
        known = outcome.parameters | parameters | {form.coefficients.name: scorer.weights}
        return self._run(form.value, form, X, known)

    def named(self, statement: Statement, start: Mapping[str, Any]) -> Outcome:
        named, form = NAMED[statement.objective], form_of(statement)
        sign = -1 if named.likelihood else 1
        if named.simpler is None or form.coefficients.name in start:
            return self.solved(form, sign, start)
        first = replace(self, settings=Settings()).named(_simpler(statement, named.simpler), {})
        if named.exact is not None and named.parameters[0] in statement.parameters and self._is_exact(first):
            return _unbounded(first, statement.parameters, named.exact)
        known = first.fit.result.solution | dict(start)
        if not first.fit.result.converged and not first.fit.at_limit:
            return self.solved(form, sign, start)
        negligible = max(_NO_GAIN, _NO_GAIN_PER_ROW * self.design.data.rows)
        for name in [parameter.name for parameter in form.parameters if parameter.name not in known]:
            known[name], best = _climb(partial(self._along, first, form, name), negligible)
            if named.limit and name == named.limit[0]:
                gain = best + self.constant(form) - self.value(first) - self.constant(first.form)
                if abs(gain) <= 2 * negligible:
                    return replace(first, limits=dict([named.limit]))
        return self.solved(form, sign, known)

    def _is_exact(self, outcome: Outcome) -> bool:
        """Does it predict every row, but for rounding?"""
        form, offset = outcome.form, self.data.added["offset"]
        arrays = [self.design.data.X, self.data.given[TARGET], *[offset] * (offset is not None)]
        misses = partial(_misses, outcome.scorer, form.prediction, form.added["scores"].name)
        stride = -(-self.design.data.rows // _FIRST_ROWS)
        for some in ([array[::stride] for array in arrays], arrays):
            worst, largest = fold(misses, some, [np.maximum] * 2)
            if not worst <= _EXACT * largest:
                return False
        return True

    def _along(self, outcome: Outcome, form: Form, name: str, value: float) -> float:
        return self.value(outcome, form, **{name: np.float64(value)})

    def typed(self, statement: Statement, maximize: bool | None, start: Mapping[str, Any]) -> Outcome:
        """Where the direction is not given, it is the one that has an optimum; or else down."""

        def towards(sign: int) -> Outcome:
            return self.solved(form_of(replace(statement, ridge=sign * abs(statement.ridge))), sign, start)

        plain = form_of(replace(statement, weighted=False, offset=False, ridge=0))
        if maximize is None and not plain.parameters:
            maximize = {"concave": True, "convex": False}.get(plain.objective.convexity().kind)
        try:
            if maximize is not None:
                return towards(-1 if maximize else 1)
            down = towards(1)
            return down if _is_optimum(down) else min(down, towards(-1), key=_doubt)
        except InputError:
            self._check_domain(plain)
            raise

    def _check_domain(self, form: Form) -> None:
        """Name a function of the data alone that has no value, such as log(y) where y is 0."""
        given = self.data.given
        for node in nodes.walk(form.written):
            relation = said(node, "domain")
            if relation is None or relation.indices or TARGET not in map(str, node.symbols):
                continue
            if all(str(symbol) in given for symbol in node.symbols):
                program = Program([relation])
                holds = np.atleast_1d(program(**{a.name: given[a.name] for a in program.arrays})[0])
                if not holds.all():
                    facts = {
                        "part": Code(str(node)),
                        "rule": Code(str(relation)),
                        "row": int(np.argmin(holds)),
                    }
                    raise InputError(Message("models.no-value", **facts)) from None


def _misses(
    scorer: Scorer, prediction: Program, name: str, X: Any, y: Any, offset: Any = 0
) -> tuple[Any, Any]:
    return np.abs(prediction.run({name: scorer(X) + offset})[0] - y).max(), np.abs(y).max()


def _unbounded(outcome: Outcome, parameters: tuple[str, ...], limit: float) -> Outcome:
    finding = Finding(
        "not-converged", parameters[:1], Message("models.exact", name=parameters[0], limit=limit)
    )
    kept = [each for each in outcome.fit.result.findings if each.kind != finding.kind]
    result = replace(outcome.fit.result, converged=False, findings=(*kept, finding), message=finding.message)
    limits = dict.fromkeys(parameters, np.nan) | {parameters[0]: limit}
    return replace(outcome, fit=replace(outcome.fit, result=result), limits=limits)


def _simpler(statement: Statement, name: str) -> Statement:
    named = NAMED[name]
    return replace(
        statement,
        objective=name,
        predict=None,
        parameters=tuple(p for p in statement.parameters if p in named.parameters),
        values=tuple(value for value in statement.values if value[0] in named.parameters),
        ridge=abs(statement.ridge) * (-1 if named.likelihood else 1),
    )


def _climb(function: Callable[[float], float], negligible: float) -> tuple[float, float]:
    """The power of ten that is highest, or beyond which there is nothing to gain; and the value there."""
    place, best = 1.0, function(1.0)
    for factor in (10, 0.1):
        for _ in range(_MOST_RUNGS):
            gain = (value := function(place * factor)) - best
            if gain > 0:
                place, best = place * factor, value
            if not gain > negligible:
                break
        if place != 1:
            break
    return place, best


def _is_optimum(outcome: Outcome) -> bool:
    """A likelihood can have a dip between two of its peaks, but far away it is lower than there."""
    surface, point = outcome.fit.surface, outcome.fit.point
    if not outcome.fit.result.converged:
        return False
    away = np.zeros(point.x.size)
    away[surface.layout.spans[0]] = _FAR * (np.abs(point.x).max() + 1)
    return not all(surface.value(point.x + side * away) < point.value for side in (1, -1))


def _doubt(outcome: Outcome) -> tuple[bool, float]:
    """Of two runs without an optimum, that along an asymptote has gained less than one that fell for ever."""
    result = outcome.fit.result
    return not _is_optimum(outcome), 0 if result.converged else abs(result.value - result.history[0].value)
