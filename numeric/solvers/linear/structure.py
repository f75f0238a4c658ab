"""Reads an objective as a sum over the rows of a function of the scores Xw, plus terms without them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, reduce
from itertools import pairwise

from derive import Objective
from derive.core import nodes
from derive.core.indices import has_indices
from derive.core.nodes import Add, Entrywise, MapRows, Mul, Neg, Node, Ones, Rows, Sym, Transpose
from derive.operations import is_linear, said
from numeric.solvers.formulas import objective_of, summands
from numeric.solvers.proximal import is_separable
from numeric.solvers.smoothing import in_matrix_form


@dataclass(frozen=True, eq=False)
class Structure:
    """`expression` has the symbol `scores` for `design` times `weights`, plus any `intercept`.

    `others` are the remaining variables. `weights` is a vector, or a matrix with a column for each class.
    If `transposed`, the caller's variable has a row for each.
    """

    expression: Node
    design: Sym
    weights: Sym
    scores: Sym
    intercept: Sym | None
    others: tuple[Sym, ...]
    transposed: bool = False

    @property
    def by_class(self) -> bool:
        return self.weights.shape[1] != 1

    @cached_property
    def rows(self) -> Node:
        return nodes.plus(*(term for term in summands(self.expression) if self.scores in term.symbols))

    @cached_property
    def penalties(self) -> list[Node]:
        """The terms that hold the weights themselves."""
        return [term for term in summands(self.expression) if self.weights in term.symbols]

    @cached_property
    def sparse(self) -> bool:
        """Is there a separable kink? Then each weight must remain a coordinate."""
        return any(is_separable(term, self.weights) for term in self.penalties)

    def fresh(self, wishes: str) -> str:
        return nodes.fresh_name(wishes, nodes.names_in(self.expression, self.design, self.weights))

    @cached_property
    def coordinates(self) -> Sym:
        """θ, which stands for the weights and the intercept. It keeps the name of the weights."""
        terms = self.weights.shape[0] if self.sparse else self.fresh("m")
        return Sym(self.weights.name, (terms, self.fresh("r") if self.by_class else 1))

    @cached_property
    def change(self) -> Sym:
        """P: the weights are Pθ."""
        return Sym(self.fresh("P"), (self.weights.shape[0], self.coordinates.shape[0]))

    @cached_property
    def contrasts(self) -> Sym:
        """C: a matrix of weights is PθC."""
        return Sym(self.fresh("C"), (self.coordinates.shape[1], self.weights.shape[1]))

    def in_coordinates(self, node: Node) -> Node:
        """A sum that holds the scores or the weights, with θ and a design in its coordinates instead."""
        theta = self.coordinates * self.contrasts if self.by_class else self.coordinates
        design = Sym(self.design.name, (self.design.shape[0], theta.shape[0]))
        changes = {self.scores: design * theta, self.weights: self.change * theta}
        if not self.sparse:
            return nodes.replace(node, changes)
        return nodes.plus(
            *(
                nodes.replace(term, {self.weights: theta} if is_separable(term, self.weights) else changes)
                for term in summands(node)
            )
        )

    @cached_property
    def objective(self) -> Objective:
        return objective_of(self.in_coordinates(self.expression), (self.coordinates, *self.others))

    @cached_property
    def penalty(self) -> Objective | None:
        """As a function of θ alone."""
        whole = self.in_coordinates(nodes.plus(*self.penalties)) if self.penalties else None
        return whole and objective_of(whole, [self.coordinates])


@lru_cache(maxsize=32)
def structure_of(objective: Objective) -> Structure | None:
    variables, expression = objective.problem.variables, in_matrix_form(objective)
    for design, factor in [] if has_indices(expression) else _products(expression, variables):
        (variable,), (rows, terms), classes = factor.symbols, design.shape, factor.shape[1]
        others = tuple(other for other in variables if other is not variable)
        if not isinstance(rows, str) or rows in (terms, classes) or any(rows in v.shape for v in others):
            continue
        weights = Sym(variable.name, factor.shape)
        scores = Sym(nodes.fresh_name("z" if classes == 1 else "Z", objective.problem.taken), (rows, classes))
        node = with_scores(_turned(expression, variable, weights), design, weights, scores)
        if design in node.symbols or variable.assumption or (classes == 1 and factor is not variable):
            continue
        found = Structure(node, design, weights, scores, None, others, factor is not variable)
        for b in () if found.sparse else others:
            if not found.intercept and (without := _without_intercept(node, scores, b)):
                found = replace(
                    found, expression=without, intercept=b, others=tuple(v for v in others if v is not b)
                )
        if _is_sum_over_rows(found) and not (found.by_class and found.others):
            return found
    return None


def _turned(expression: Node, variable: Node, weights: Sym) -> Node:
    """With `weights` for the variable, or for its transpose."""
    if variable.shape == weights.shape:
        return expression

    def rule(node: Node, args: list[Node]) -> Node:
        return (
            weights.T if node is variable else args[0].T if isinstance(node, Transpose) else node.func(*args)
        )

    return nodes.rewrite(expression, rule)


def factors(node: Node) -> list[Node]:
    """Those of a product of matrices, however it is bracketed."""
    if isinstance(node, Transpose) and isinstance(node.arg, Mul):
        return [factor.T for factor in reversed(factors(node.arg))]
    # A product that comes to a scalar scales the rest, wherever it stands.
    nested = isinstance(node, Mul)
    return [f for arg in node.args for f in ([arg] if arg.scalar else factors(arg))] if nested else [node]


def _products(expression: Node, variables: tuple[Sym, ...]) -> list[tuple[Sym, Node]]:
    """Each matrix of data with a variable that it multiplies, or the transpose of one."""
    moving = [form for v in variables if not v.scalar and len(v.shape) == 2 for form in (v, v.T)]
    pairs = (pair for node in nodes.walk(expression) for pair in pairwise(factors(node)))
    both_ways = (each for left, right in pairs for each in ((left, right), (right.T, left.T)))
    found = [(a, b) for a, b in both_ways if type(a) is Sym and 1 not in a.shape and b in moving]
    return [(a, b) for a, b in dict.fromkeys(found) if a not in variables]


def with_scores(expression: Node, design: Sym, weights: Sym, scores: Sym) -> Node:
    spellings = {(design, weights): scores, (weights.T, design.T): scores.T}

    def rule(old: Node, args: list[Node]) -> Node:
        node, kept = old.func(*args), []
        for factor in factors(node):
            kept.append(factor)
            if (pair := tuple(kept[-2:])) in spellings:
                kept[-2:] = [spellings[pair]]
        return reduce(Node.__mul__, kept) if len(kept) < len(factors(node)) else node

    return nodes.rewrite(expression, rule)


def _signed_terms(node: Node, sign: int = 1) -> list[tuple[int, Node]]:
    if isinstance(node, Add):
        return [term for arg in node.args for term in _signed_terms(arg, sign)]
    return _signed_terms(node.arg, -sign) if isinstance(node, Neg) else [(sign, node)]


def _without_intercept(expression: Node, scores: Sym, b: Sym) -> Node | None:
    """If b is added to every row of the scores, wherever they occur, and occurs nowhere else."""
    rows, marked = scores.shape[0], Sym("scores with intercept", scores.shape)
    row = b if b.shape[0] == 1 else b.T
    if b.assumption or row.shape != (1, scores.shape[1]):
        return None
    spellings = [Ones(rows) * row, *((b, b * Ones(rows)) if b.scalar else (Rows(rows, row),))]

    def rule(old: Node, args: list[Node]) -> Node:
        node = old.func(*args)
        terms = _signed_terms(node)
        for sign, spelled in ((sign, spelled) for sign in (1, -1) for spelled in spellings):
            if (sign, scores) in terms and (sign, spelled) in terms:
                terms[terms.index((sign, scores))] = sign, marked
                terms.remove((sign, spelled))
                return nodes.plus(*(term if sign > 0 else -term for sign, term in terms))
        return node

    node = nodes.rewrite(expression, rule)
    return nodes.replace(node, {marked: scores}) if node.symbols.isdisjoint({scores, b}) else None


def _is_sum_over_rows(found: Structure) -> bool:
    scores, rows = found.scores, found.scores.shape[0]

    def is_total(node: Node) -> bool:
        """Is it linear in sums over the rows, and so the sum of its values on blocks of them?"""
        chain = factors(node) if isinstance(node, Mul) else node.args
        holding = [factor for factor in chain if scores in factor.symbols]
        along = [factor for factor in chain if rows in factor.shape]
        if any(factor in along for factor in holding):
            contracts = len(along) == 2 if isinstance(node, Mul) else _adds_entries(node)
            return contracts and set(holding) <= set(along) and all(map(is_rowwise, along))
        scaling = isinstance(node, Mul | nodes.Hadamard | nodes.Div) and len(holding) == 1
        scaling &= not isinstance(node, nodes.Div) or scores not in node.bottom.symbols
        linear = scaling or isinstance(node, Add | Neg | Transpose) or is_linear(node)
        return linear and all(map(is_total, holding))

    def is_rowwise(node: Node) -> bool:
        if rows not in node.shape:
            return scores not in node.symbols
        mixes = (isinstance(node, MapRows) and 1 in node.shape) or (
            isinstance(node, Sym) and node.shape[0] != rows
        )
        mixes |= isinstance(node, Mul) and sum(rows in factor.shape for factor in factors(node)) > 1
        return node.shape.count(rows) == 1 and not mixes and all(map(is_rowwise, node.args))

    return found.weights not in found.rows.symbols and is_total(found.rows)


def _adds_entries(node: Node) -> bool:
    """Is it a sum or a mean, perhaps of some function of each entry, as a 1-norm is?"""
    defined = said(node, "definition")
    of_entries = defined is not None and is_linear(defined) and isinstance(defined.args[-1], Entrywise)
    return is_linear(node) or of_entries
