"""Formulas and eigenproblems on the caller's arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from derive.core import nodes
from derive.core.indices import closed
from derive.core.nodes import Node, Sym
from derive.errors import InputError
from derive.message import Message
from derive.notation.latex import math
from derive.optima.eigenproblems import Eigenproblem

if TYPE_CHECKING:
    from derive.codegen.program import Program

_BALANCINGS, _WORST_CONDITION = 8, 1e12  # which leaves about four digits


@lru_cache(maxsize=64)
def _program(results: tuple[Node, ...], arrays: tuple[Sym, ...], context: tuple[Node, ...]) -> Program:
    from derive.codegen.program import Program

    program = Program(results, arrays)
    sizes = {dim for dim in nodes.dimensions(*context) if isinstance(dim, str)}
    program.loose |= sizes - {dim for array in arrays for dim in array.shape}
    return program


def _read(
    results: Sequence[Node], context: Sequence[Node], given: Mapping[str, Any], without: Sequence[Sym] = ()
) -> tuple[Program, dict[Any, Any]]:
    """The arrays are those of the `context`, and must keep the assumptions that the formulas rest on."""
    from derive.codegen.arrays import check_assumptions

    arrays = tuple(n for n in nodes.walk(*context) if isinstance(n, Sym) and n not in without)
    program = _program(tuple(results), arrays, tuple(context))
    values = program.read(given)
    check_assumptions(values, {array.name: array.assumption for array in arrays if array.assumption})
    return program, values


def evaluated(
    results: Sequence[Node],
    context: Sequence[Node],
    arrays: Mapping[str, Any],
    known: Mapping[str, Any] | None = None,
) -> list[Any]:
    """New arrays, and plain numbers for scalars."""
    given = {**arrays, **(known or {})}
    with np.errstate(all="ignore"):
        for matrix in (node.arg for node in nodes.walk(*results) if isinstance(node, nodes.Inverse)):
            program, values = _read([closed(matrix)], context, given)
            if _is_singular(np.atleast_2d(program.run(values)[0])):
                raise InputError(Message("optima.singular-data", matrix=math(matrix)))
        program, values = _read(results, context, given)
        found = program.run(values)
    return [
        np.asarray(each).item() if node.scalar else np.array(each)
        for node, each in zip(results, found, strict=True)
    ]


def _is_singular(matrices: np.ndarray) -> bool:
    """So nearly, whatever the units of its rows and columns, that its inverse has few right digits."""
    if not np.isfinite(matrices).all():
        return False  # which the result will show
    for _ in range(_BALANCINGS):
        rows, columns = (np.abs(matrices).max(axis=axis, keepdims=True) for axis in (-1, -2))
        if not (rows.all() and columns.all()):
            return True
        matrices = matrices / np.sqrt(rows) / np.sqrt(columns)
    return bool(np.max(np.linalg.cond(matrices)) > _WORST_CONDITION)


def eigenpairs(
    problem: Eigenproblem, context: Sequence[Node], arrays: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """The vector and the value by name, at the top of the spectrum and then at its bottom."""
    import scipy.linalg

    x, value = problem.vector, problem.value
    given = {name: array for name, array in arrays.items() if name != value.name}
    length = problem.length.right if problem.length else nodes.ONE
    program, values = _read([problem.a, problem.b, length], context, given, (x, value))
    a, b, size = program.run(values)
    rows, columns = (values.get(dim, dim) for dim in x.shape)
    if columns > rows and not value.scalar:
        raise InputError(Message("optima.too-many-directions", name=x.name, rows=rows, columns=columns))
    a, b = (matrix if np.ndim(matrix) else matrix * np.eye(rows) for matrix in (a, b))
    try:
        spectrum, vectors = scipy.linalg.eigh(a, b)
    except (np.linalg.LinAlgError, ValueError):
        raise InputError(Message("optima.not-definite", matrix=math(problem.b))) from None
    vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(rows)])
    if problem.length is None:
        vectors = vectors / np.linalg.norm(vectors, axis=0)
    elif (size := np.ravel(size)[0]) <= 0:
        raise InputError(Message("optima.no-value"))
    pairs = []
    for order in (np.arange(rows)[::-1], np.arange(rows)):
        # Under one scalar constraint, every column is best as the extreme eigenvector.
        chosen = np.repeat(order[0], columns) if value.scalar else order[:columns]
        scale = np.sqrt(size / columns if value.scalar else size)
        vector = vectors[:, chosen if x.shape[1] != 1 else chosen[0]] * scale
        pairs.append(
            {x.name: vector, value.name: spectrum[chosen[0]] if value.scalar else np.diag(spectrum[chosen])}
        )
    return pairs
