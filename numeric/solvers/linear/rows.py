"""The loss of each row as a function of its scores, on blocks of rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from derive import Objective
from derive.codegen import blocks, support
from derive.codegen.arrays import as_floats
from derive.codegen.program import Program
from derive.core import nodes
from derive.core.nodes import Node, Size, Sym
from derive.operations import record, said
from numeric.solvers.formulas import objective_of
from numeric.solvers.linear.structure import Structure
from numeric.solvers.surface import Surface

_SHORTEST_BLOCK = 256  # rows, below which a product of matrices runs slowly
_TERMS_PER_PAIR = 4  # above which each pair of classes is best given a Gram matrix of its own


@dataclass(frozen=True, eq=False)
class RowLoss:
    """`objective` is in the scores. Symbols stand for `totals` that no block knows, such as n or sum(y)."""

    objective: Objective
    totals: dict[Sym, Node]

    @cached_property
    def program(self) -> Program:
        return Program(list(self.totals.values()))


@lru_cache(maxsize=32)
def row_loss(structure: Structure) -> RowLoss:
    scores, rows = structure.scores, structure.scores.shape[0]
    totals: dict[Node, Sym] = {}

    def rule(old: Node, args: list[Node]) -> Node:
        over_rows = rows not in old.shape and any(rows in arg.shape for arg in old.args)
        if old is Size(rows) or (over_rows and scores not in old.symbols):
            return totals.setdefault(old, Sym(structure.fresh(f"total{len(totals)}"), old.shape))
        return old.func(*args)

    def write_out(old: Node, args: list[Node]) -> Node:
        node = old.func(*args)
        defined = said(node, "definition") if getattr(record(node), "abbreviation", False) else None
        return defined if defined and Size(rows) in nodes.walk(defined, skip=args) else node

    node = nodes.rewrite(nodes.rewrite(structure.rows, write_out), rule)
    return RowLoss(objective_of(node, [scores]), {symbol: total for total, symbol in totals.items()})


@dataclass(frozen=True)
class OnRows:
    """A program of the scores. It is called with them and with a block of each of the arrays `by_row`."""

    program: Program
    rows: Any
    scores: str
    by_row: tuple[str, ...]
    shared: dict[Any, Any]

    def __call__(self, scores: np.ndarray, block: Sequence[Any], **more: Any) -> tuple[Any, ...]:
        values = self.shared | more | {self.rows: len(scores), self.scores: scores}
        values.update(zip(self.by_row, (np.asarray(array, dtype=float) for array in block), strict=True))
        return self.program.kernel(*(values[key] for key in self.program.keys))


class Rows:
    """The rows' loss on a surface's data, with its other variables as at x. `arrays` are to be folded."""

    def __init__(self, structure: Structure, surface: Surface, x: np.ndarray) -> None:
        loss, values, rows = row_loss(structure), surface.at(x), structure.scores.shape[0]
        if loss.totals:
            values.update(zip((s.name for s in loss.totals), surface.run(loss.program, values), strict=True))
        self.objective, self.compiled, self.sign = loss.objective, loss.objective.compile(), surface.sign
        self.direction = self.compiled.directions[structure.scores.name].name
        used = [array for array in self.objective.problem.arrays if array is not structure.scores]
        by_row = tuple(array.name for array in used if rows in array.shape)
        shared = {key: size for key, size in values.items() if isinstance(size, int)}
        shared |= {a.name: as_floats(values[a.name], a.name) for a in used if a.name not in by_row}
        self.design, self.arrays = values[structure.design.name], [values[name] for name in by_row]
        self.bound = partial(OnRows, rows=rows, scores=structure.scores.name, by_row=by_row, shared=shared)

    def on_block(self, *wanted: str) -> OnRows:
        return self.bound(self.compiled.program(*wanted))

    def hessian(self, weights: np.ndarray, classes: int, stride: int = 1) -> np.ndarray:
        """By the last `classes` columns of a matrix of weights, with its entries in the order of its rows.

        The derived Hessian in a row's scores is carried to the weights by the outer product of that row.
        """
        function = partial(_hessian_on_block, self.on_block("hvp"), self.direction, weights, classes)
        arrays = [array[::stride] if stride > 1 else array for array in (self.design, *self.arrays)]
        pairs = min(len(weights), classes) ** 2 // 2 + weights.shape[1]
        length = max(min(blocks.block_length(arrays), blocks.BLOCK_BYTES // (32 * pairs)), _SHORTEST_BLOCK)
        (packed,) = blocks.fold(function, arrays, length=length)
        hessian = packed[_positions(len(weights))[:, None, :, None], _positions(classes)[None, :, None, :]]
        factor = self.sign * self.design.shape[0] / arrays[0].shape[0]
        return factor * hessian.reshape(len(weights) * classes, -1)


def _positions(size: int) -> np.ndarray:
    """Where each entry of a symmetric matrix is, in its upper triangle taken row by row."""
    positions = np.empty((size, size), dtype=int)
    upper = np.triu_indices(size)
    positions[upper] = positions.T[upper] = np.arange(len(upper[0]))
    return positions


def _hessian_on_block(
    product: OnRows, direction: str, weights: np.ndarray, classes: int, X: Any, *block: Any
) -> tuple[np.ndarray]:
    """Σᵢ xᵢⱼ xᵢₗ Cᵢ[a, b], with a row for each pair j ≤ l of terms, and a column for each pair a ≤ b."""
    X, (terms, width) = np.asarray(X, dtype=float), weights.shape
    columns, scores = np.ascontiguousarray(X.T), (weights.T @ X.T).T
    block = tuple(np.asfortranarray(array, dtype=float) for array in block)

    def curvatures(a: int) -> np.ndarray:
        unit = np.zeros(scores.shape, order="F")
        unit[:, a] = 1
        return product(scores, block, **{direction: unit})[0].T[a:]

    of_classes = map(curvatures, range(width - classes, width))
    of_terms = (columns[j] * columns[j:] for j in range(terms))
    if classes > terms:
        stacked = np.vstack(list(of_terms))
        return (np.hstack([stacked @ part.T for part in of_classes]),)
    stacked = np.vstack(list(of_classes))
    if terms <= _TERMS_PER_PAIR * len(stacked):
        return (np.vstack([part @ stacked.T for part in of_terms]),)
    upper, signs = np.triu_indices(terms), np.where(stacked.max(axis=1) > 0, 1, -1)
    grams = (
        sign * support.weighted_gram(X, sign * row)[upper] for sign, row in zip(signs, stacked, strict=True)
    )
    return (np.column_stack(list(grams)),)
