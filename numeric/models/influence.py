"""Each row's share of the gradient: the derivative of the gradient by that row's weight.

For an objective F(S₁, S₂, ...) of totals Sₖ = Σᵢ uₖᵢ, it is the gradient of rᵢ = Σₖ (∂F/∂Sₖ) uₖᵢ. For a plain
sum of losses rᵢ is the row's loss. A mean, a root or a logarithm of that sum scales it and the Hessian alike.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from derive import Objective
from derive.algebra.present import Presenter
from derive.calculus.differential import differential, per_unit
from derive.calculus.direct import slope
from derive.calculus.hessian import directions
from derive.calculus.problem import Problem
from derive.codegen import blocks
from derive.codegen.program import Program
from derive.core import nodes
from derive.core.nodes import Dim, Node, Reduce, Size, Sym
from numeric.models.totals import RowsMeet, as_totals, is_total
from numeric.solvers import Fit
from numeric.solvers.linear.structure import with_scores
from numeric.solvers.smoothing import argument, in_matrix_form

Values = dict[Any, Any]
_SOME_ROWS = 100


class Unchecked(Exception):
    """A derivative could not be checked at any point."""


@dataclass(frozen=True, eq=False)
class RowFunction:
    """A column with an entry for each row, and its derivatives by those of `candidates` that it holds."""

    node: Node
    candidates: tuple[Sym, ...]

    @cached_property
    def problem(self) -> Problem:
        return Problem(Reduce("sum", self.node), tuple(v for v in self.candidates if v in self.node.symbols))

    @cached_property
    def value(self) -> Program:
        return Program([self.node])

    @cached_property
    def moved(self) -> tuple[Node, dict[Sym, Sym]]:
        """Its derivative along a direction, and the symbol of each variable's part in that direction."""
        if (found := slope(self.problem, self.node)) is None:
            raise Unchecked
        return found, dict(directions(self.problem))

    @cached_property
    def _program(self) -> Program:
        return Program([self.moved[0]])

    def at(self, values: Values) -> np.ndarray:
        return self.value.kernel(*(values[key] for key in self.value.keys))[0]

    def along(self, values: Values, variable: Sym, direction: Any) -> np.ndarray:
        if variable not in self.problem.variables:
            return np.zeros(values[self.node.shape[0]])
        program, names = self._program, self.moved[1]
        moves = {
            u.name: direction if v is variable else np.zeros_like(values[v.name]) for v, u in names.items()
        }
        known = values | moves
        return program.kernel(*(known[key] for key in program.keys))[0]


@dataclass(frozen=True, eq=False)
class Shares:
    """`outer` is F, with a symbol for each of `totals`. `share` is r, in terms of the `scores`."""

    design: Sym
    scores: Sym
    variables: tuple[Sym, ...]
    outer: Node
    totals: dict[Sym, Node]
    share: RowFunction
    varying: dict[Sym, RowFunction]  # the totals that r holds and the variables change, by their rows

    @property
    def rows(self) -> Dim:
        return self.design.shape[0]

    @cached_property
    def held(self) -> tuple[list[str], Program]:
        """The totals that r holds."""
        held = [symbol for symbol in self.totals if symbol in self.share.node.symbols]
        return [symbol.name for symbol in held], Program([self.totals[s] for s in held], None, self.variables)

    @cached_property
    def slope(self) -> RowFunction:
        """The derivative of each row's share by its score."""
        node, names = RowFunction(self.share.node, (self.scores,)).moved
        return RowFunction(nodes.replace(node, {names[self.scores]: nodes.Ones(self.rows)}), (self.scores,))

    @cached_property
    def kinks(self) -> list[RowFunction]:
        """For each kink in the rows, what is 0 there."""
        found = _kinks(self.share.node, self.share.candidates)
        return [RowFunction(u, self.share.candidates) for u in found if self.rows in u.shape]

    @property
    def penalised(self) -> bool:
        return self.variables[0] in self.outer.symbols

    @property
    def selects(self) -> bool:
        """Is there a kink outside the rows, as in the lasso's penalty?"""
        return bool(_kinks(self.outer, self.variables))


def _kinks(root: Node, variables: Sequence[Sym]) -> list[Node]:
    found = dict.fromkeys(map(argument, nodes.walk(root)))
    return [u for u in found if u is not None and not u.symbols.isdisjoint(variables)]


@lru_cache(maxsize=32)
def shares_of(objective: Objective, design_name: str, weights_name: str | None) -> Shares:
    """The objective's first variable holds the coefficients. Raises `RowsMeet` if it has no such form."""
    problem, taken = objective.problem, set(objective.problem.taken)
    design = next(array for array in problem.arrays if array.name == design_name)
    rows, totals = design.shape[0], dict[Node, Sym]()

    def fresh(wish: str, shape: nodes.Shape = nodes.SCALAR) -> Sym:
        taken.add(name := nodes.fresh_name(wish, taken))
        return Sym(name, shape)

    def rule(node: Node, args: list[Node]) -> Node:
        whole = is_total(node, rows) or node is Size(rows)  # which no block of rows knows
        return totals.setdefault(node, fresh("total")) if whole else node.func(*args)

    def counts_rows(total: Node) -> bool:
        return total is Size(rows) or (isinstance(u := total.args[0], Sym) and u.name == weights_name)

    outer = nodes.rewrite(as_totals(in_matrix_form(objective), rows), rule)
    counts = {total: symbol for total, symbol in totals.items() if counts_rows(total)}
    scores = fresh("z", (rows, 1))
    summed = {
        symbol: with_scores(nodes.replace(total.args[0], counts), design, problem.variables[0], scores)
        for total, symbol in totals.items()
        if total not in counts
    }
    if not summed or any(is_total(part, rows) for part in nodes.walk(*summed.values())):
        raise RowsMeet
    present = Presenter(outer)
    share = nodes.plus(*(present(per_unit(differential(outer, s), s)) * u for s, u in summed.items()))
    own = (scores, *problem.variables)
    varying = {s: RowFunction(u, own) for s, u in summed.items() if s in share.symbols and u.symbols & {*own}}
    named = {symbol: total for total, symbol in totals.items()}
    return Shares(
        design, scores, problem.variables, outer, named, RowFunction(share, (*own, *varying)), varying
    )


class Influence:
    """The shares at a fit, in the solver's coordinates, and with the sign of what it minimised."""

    def __init__(self, fit: Fit, design: str, weights: str | None) -> None:
        self.shares = shares = shares_of(fit.objective, design, weights)
        self.layout, self.sign, self.weights = fit.surface.layout, fit.surface.sign, weights
        values, (names, program) = fit.arrays, shares.held
        values.update(zip(names, program.run(values) if names else (), strict=True))
        arrays = fit.objective.problem.arrays
        self.by_row = [array.name for array in arrays if array.shape[0] == shares.rows]
        self.arrays = [values.pop(name) for name in self.by_row]
        self.shared = {
            k: v if isinstance(v, int) else np.asarray(v, dtype=float)[()] for k, v in values.items()
        }

    @property
    def rows(self) -> int:
        return self.arrays[0].shape[0]

    def fold(self, function: Callable[[Values], tuple[Any, ...]], stride: int = 1, joins: Any = None) -> Any:
        """Join the results of `function` on blocks of every stride-th row. It gets all the arrays by name."""
        shares = self.shares
        names = shares.design.name, shares.variables[0].name, shares.scores.name, shares.rows
        on_block = partial(_on_block, function, self.shared, self.by_row, names)
        return blocks.fold(
            on_block, [array[::stride] if stride > 1 else array for array in self.arrays], joins
        )

    def repeats(self, values: Values) -> np.ndarray:
        return values[self.weights] if self.weights else np.ones(len(values[self.shares.scores.name]))

    def by_score(self, function: RowFunction, values: Values) -> np.ndarray:
        """Each row's derivative by its own score."""
        ones = np.ones(len(values[self.shares.scores.name]))
        return function.along(values, self.shares.scores, ones)

    def scatter(self, nudge: float = 0) -> tuple[np.ndarray, float]:
        """Σᵢ gᵢgᵢᵀ about the mean of the gᵢ, and the number of rows. A row of weight c counts c times.

        The mean is not 0 where the objective has terms outside its totals, such as n log σ or a penalty.
        The scores are moved by `nudge`, which decides the side of a row that lies on a kink.
        """
        varying = self.shares.varying.items()
        chained = {total: self.fold(partial(self._moments, rows, {}, 0))[1] for total, rows in varying}
        squares, total, count = self.fold(partial(self._moments, self.shares.share, chained, nudge))
        return squares - np.outer(total, total) / count, count

    def _moments(
        self, function: RowFunction, chained: Mapping[Sym, np.ndarray], nudge: float, values: Values
    ) -> tuple[Any, ...]:
        """Σ gᵢgᵢᵀ/cᵢ, Σ gᵢ and Σ cᵢ on a block, where gᵢ is the gradient of the function's row i.

        gᵢ is xᵢ times the derivative by the score, plus the other derivatives times their own gradients.
        """
        values[self.shares.scores.name] += nudge
        size, span, roots = self.layout.size, self.layout.spans[0], np.sqrt(self.repeats(values))
        scaled = values[self.shares.design.name] * (self.by_score(function, values) / roots)[:, None]
        squares, total = np.zeros((size, size)), np.zeros(size)
        squares[span, span], total[span] = scaled.T @ scaled, scaled.T @ roots
        if others := list(self._other_derivatives(function, chained, values)):
            derivatives, units = map(np.array, zip(*others, strict=True))
            derivatives /= roots
            mixed = (scaled.T @ derivatives.T) @ units
            squares += units.T @ (derivatives @ derivatives.T) @ units
            squares[span] += mixed
            squares[:, span] += mixed.T
            total += derivatives @ roots @ units
        return squares, total, roots @ roots

    def _other_derivatives(
        self, function: RowFunction, chained: Mapping[Sym, np.ndarray], values: Values
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """By each coordinate and each total that it holds, with the gradient of that coordinate or total."""
        layout = self.layout
        for k, (variable, span) in enumerate(zip(layout.variables, layout.spans, strict=True)):
            for j in range(span.start, span.stop) if variable in function.problem.variables else ():
                unit = 1.0 * (np.arange(layout.size) == j)
                yield function.along(values, variable, layout.unpack(unit)[k]), unit
        for total, gradient in chained.items():
            yield function.along(values, total, np.float64(1)), gradient

    def is_mean(self) -> bool:
        """Does a row's share halve when every row is repeated?"""
        doubled = {key: 2 * self.shared[key] for key in self.shares.held[0]}

        def sizes(values: Values) -> tuple[Any, ...]:
            return tuple(np.abs(self.shares.share.at(each)).sum() for each in (values, values | doubled))

        once, twice = self.fold(sizes, -(-self.rows // _SOME_ROWS))
        return bool(np.isclose(once, 2 * twice, 1e-9, 0))


def _on_block(
    function: Callable[[Values], tuple[Any, ...]],
    shared: Values,
    by_row: Sequence[str],
    names: tuple[Any, ...],
    *block: Any,
) -> tuple[Any, ...]:
    design, coefficients, scores, rows = names
    values = shared | {
        name: array if name == design else np.asarray(array, dtype=float)
        for name, array in zip(by_row, block, strict=True)
    }
    with np.errstate(all="ignore"):
        return function(values | {scores: values[design] @ values[coefficients], rows: len(block[0])})
