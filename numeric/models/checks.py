"""A model's parameters and its target, checked."""

from __future__ import annotations

import difflib
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from derive.algebra.canonical import canonical
from derive.codegen.blocks import fold
from derive.core import nodes
from derive.core.nodes import Apply, Combine, Hadamard, Power
from derive.errors import InputError
from derive.message import Code, Message
from numeric.estimators import inputs
from numeric.models.named import BINARY, NAMED, POSITIVE, Named, Range
from numeric.models.statement import TARGET, Form, Statement, form_of
from numeric.solvers.linear.features import SCAN, extremes
from numeric.solvers.linear.structure import with_scores
from numeric.solvers.smoothing import in_matrix_form


def by_name(given: Any, name: str) -> dict[str, Any]:
    if given is not None and not hasattr(given, "items"):
        raise _must_be(name, "by-name", given)
    return {} if given is None else {str(key): value for key, value in given.items()}


def _must_be(name: str, wanted: str, value: Any) -> InputError:
    return InputError(
        Message("solvers.must-be", name=name, wanted=Message(f"models.{wanted}"), value=repr(value))
    )


def is_name(objective: Any) -> bool:
    """No objective is a bare word, or words with hyphens or spaces between them."""
    return isinstance(objective, str) and objective.translate(dict.fromkeys(map(ord, "-_ "))).isalpha()


def known_name(given: str, names: Sequence[str]) -> str:
    name = "-".join(given.lower().replace("_", " ").split())
    if name not in names:
        near = difflib.get_close_matches(name, names, 1)
        raise InputError(
            Message("models.near" if near else "models.no-name", name=given, near=near, names=names)
        )
    return name


def stated(
    model: Any, columns: tuple[str, ...], weighted: bool, offset: bool
) -> tuple[Statement, dict[str, Any]]:
    """The model's statement, and its values by name."""
    objective, given = model.objective, model.get_params()
    values = {name: _numbers(name, value) for name, value in by_name(model.values, "values").items()}
    if model.maximize not in (None, True, False):
        raise _must_be("maximize", "switch-or-none", model.maximize)
    listed = [model.parameters] if isinstance(model.parameters, str) else model.parameters or ()
    if not isinstance(listed, Sequence):
        raise _must_be("parameters", "names", listed)
    parameters, sign = tuple(dict.fromkeys(map(str, listed))), 1
    for name in [
        name
        for name in (*parameters, *columns)
        if name in values or (name in parameters) == (name in columns)
    ]:
        raise InputError(Message("models.twice", name=name))
    if is_name(objective):
        named = NAMED[objective := known_name(objective, list(NAMED))]
        _check_named(objective, named, given, values, parameters)
        values = {name: np.float64(default) for name, (default, _) in named.values.items()} | values
        parameters, sign = (
            tuple(p for p in named.parameters if p not in values),
            -1 if named.likelihood else 1,
        )
    if not all(getattr(text, "__hash__", None) for text in (objective, given["predict"])):
        raise InputError(Message("notation.not-a-formula", kind=type(objective).__name__))
    about = tuple((name, value.ndim, bool(np.all(value > 0))) for name, value in values.items())
    ridge = sign * bool(model.ridge)
    statement = Statement(objective, given["predict"], parameters, about, columns, weighted, offset, ridge)
    form_of(statement).prediction  # noqa: B018 (a faulty formula is reported before the fit)
    return statement, values


def _numbers(name: str, given: Any) -> Any:
    array = np.array(inputs.numbers(given, name), dtype=float)
    if not np.isfinite(array).all():
        raise InputError(
            Message("solvers.must-be", name=name, wanted=Message("solvers.finite"), value=repr(given))
        )
    return array[()]


def _check_named(
    name: str, named: Named, given: Mapping[str, Any], values: Mapping[str, Any], parameters: Sequence[str]
) -> None:
    if given["maximize"] not in (None, named.likelihood) or (given["likelihood"] and not named.likelihood):
        raise InputError(
            Message("models.is-likelihood" if named.likelihood else "models.is-loss", model=name)
        )
    ranges = {key: allowed for key, (_, allowed) in named.values.items()} | dict.fromkeys(
        named.parameters, POSITIVE
    )
    for key in [key for key in parameters if key not in named.parameters]:
        raise InputError(Message("models.not-fitted", name=key, model=name))
    for key, value in values.items():
        if key not in ranges:
            raise InputError(
                Message(f"models.{'other' if ranges else 'no'}-values", model=name, name=key, names=[*ranges])
            )
        if value.ndim or not ranges[key].holds(value):
            raise _must_be(key, ranges[key].name, value.tolist())


def target(y: Any, statement: Statement, name: str = TARGET) -> None:
    low, high = extremes(y, [name])
    allowed = statement.named and statement.named.target
    if allowed and (found := _first_outside(y, allowed)) is not None:
        facts = {"name": name, "wanted": Message(f"models.{allowed.name}"), "value": found}
        raise InputError(Message("models.outside", model=statement.objective, **facts))
    labels = (low, high) == (0, 1) and _first_outside(y, BINARY) is None
    if labels and not statement.named and _has_margin(form_of(statement)):
        raise InputError(Message("models.margin", margin=Code("y.*(X*w)"), signs=Code("(2*y - 1)")))


def _first_outside(y: Any, allowed: Range) -> float | None:
    (found,) = fold(partial(_outside, allowed), [y], [np.append], SCAN)
    return float(found[0]) if found.size else None


def _outside(allowed: Range, block: np.ndarray) -> tuple[np.ndarray]:
    return (block[~allowed.holds(block)][:1],)


def _has_margin(form: Form) -> bool:
    """Is y times the bare score inside a function? A row whose label is 0 then counts for nothing."""
    scores = form.added["scores"]
    whole = canonical(with_scores(in_matrix_form(form.as_written), form.design, form.coefficients, scores))
    functions = (node for node in nodes.walk(whole) if isinstance(node, Apply | Combine | Power))
    inside = nodes.walk(*(arg for node in functions for arg in node.args))
    margin = {scores, *(symbol for symbol in whole.symbols if getattr(symbol, "name", "") == TARGET)}
    return any(set(node.args) == margin for node in inside if isinstance(node, Hadamard))
