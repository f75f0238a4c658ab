"""What a model says, and the objective and the prediction that this comes to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from derive import Objective, stored
from derive.algebra.forms import matrix_form
from derive.codegen.program import Program
from derive.core import indices, nodes
from derive.core.nodes import Node, Reduce, Size, Sym
from derive.errors import InputError, ShapeError
from derive.message import Message
from derive.notation.parse import Interpretation, Scope, readings
from numeric.models.named import NAMED, Named
from numeric.models.totals import RowsMeet, weighted
from numeric.solvers.linear.structure import with_scores
from numeric.solvers.smoothing import argument, in_matrix_form

DESIGNS, COEFFICIENTS, COUNTS = ("X", "x"), ("w", "theta", "beta"), ("n", "m", "N")
TARGET, SPARING = "y", "D"


@stored.record("statement")
@dataclass(frozen=True)
class Statement:
    """`objective` is a model's name, or what the user typed.

    `values` has each given number's name, its number of axes, and whether it is positive.
    `columns` names the further arrays that have an entry for each row.
    """

    objective: Any
    predict: Any = None
    parameters: tuple[str, ...] = ()
    values: tuple[tuple[str, int, bool], ...] = ()
    columns: tuple[str, ...] = ()
    weighted: bool = False
    offset: bool = False
    ridge: int = 0  # the sign with which the penalty is added

    @property
    def named(self) -> Named | None:
        return NAMED.get(self.objective) if isinstance(self.objective, str) else None


@lru_cache(maxsize=64)
def _objective(node: Node, variables: tuple[str, ...], label: str) -> Objective:
    """Equal expressions are one object, so that copies of a model share their derivations and code."""
    return Objective(node, variables, name=label)


@dataclass(frozen=True, eq=False)
class Form:
    """`written` is the objective before weights, an offset and a ridge are put in."""

    statement: Statement
    written: Node
    design: Sym
    coefficients: Sym
    parameters: tuple[Sym, ...]

    @property
    def rows(self) -> nodes.Dim:
        return self.design.shape[0]

    @property
    def variables(self) -> tuple[Sym, ...]:
        return self.coefficients, *self.parameters

    def _fresh(self, wishes: str, shape: nodes.Shape, assumption: str | None = None) -> Sym:
        return Sym(nodes.fresh_name(wishes, nodes.names_in(self.written)), shape, assumption)

    @cached_property
    def added(self) -> dict[str, Sym]:
        """The symbols that the user did not write, by their role."""
        column = (self.rows, 1)
        return {
            "scores": self._fresh("z", column),
            "weights": self._fresh("c", column, "positive"),
            "offset": self._fresh("o", column),
            "ridge": self._fresh("rho", nodes.SCALAR, "positive"),
            "penalised": self._fresh("s", self.coefficients.shape),
        }

    def _of(self, node: Node) -> Objective:
        named = self.statement.named
        return _objective(
            node, tuple(v.name for v in self.variables), "ell" if named and named.likelihood else "J"
        )

    @property
    def as_written(self) -> Objective:
        return self._of(self.written)

    def _masked(self, node: Node) -> Node:
        """With s.*w for D*w under a kink, so that a solver sees that it is one kink for each weight."""
        spared = [D * self.coefficients for D in node.symbols if getattr(D, "name", "") == SPARING]
        mask = nodes.hadamard(self.added["penalised"], self.coefficients)
        return nodes.replace(
            node,
            {
                part: part.func(mask)
                for part in nodes.walk(node)
                if argument(part) in spared and len(part.args) == 1
            },
        )

    @cached_property
    def _whole(self) -> Node:
        statement, added, node = self.statement, self.added, self._masked(self.written)
        if statement.offset or statement.weighted:
            node = in_matrix_form(self._of(node))
        if statement.offset:
            node = with_scores(node, self.design, self.coefficients, added["scores"])
            if added["scores"] not in node.symbols:
                raise InputError(Message("models.no-scores", name=self.coefficients.name))
            node = nodes.replace(node, {added["scores"]: self.design * self.coefficients + added["offset"]})
        if statement.weighted:
            try:
                node = weighted(node, added["weights"])
            except RowsMeet:
                raise InputError(Message("models.no-weights")) from None
        return node

    @cached_property
    def _constants(self) -> list[Node]:
        """A named likelihood's terms that hold only data. They would slow every pass."""
        terms = self._whole.args if self.statement.named and isinstance(self._whole, nodes.Add) else ()
        return [term for term in terms if term.symbols.isdisjoint(self.variables)]

    @cached_property
    def unpenalised(self) -> Node:
        whole, constants = self._whole, self._constants
        return nodes.plus(*(term for term in whole.args if term not in constants)) if constants else whole

    @cached_property
    def constant(self) -> Program:
        return Program([nodes.plus(nodes.ZERO, *self._constants)])

    @cached_property
    def value(self) -> Program:
        return Program([in_matrix_form(self._of(self.unpenalised))], None, self.variables)

    @cached_property
    def objective(self) -> Objective:
        node, sign = self.unpenalised, self.statement.ridge
        if sign:
            shrunk = nodes.hadamard(self.added["penalised"], self.coefficients)
            penalty = self.added["ridge"] * Reduce("norm2", shrunk) ** 2 / 2
            node = node + penalty if sign > 0 else node - penalty
        return self._of(node)

    @cached_property
    def prediction(self) -> Program:
        """Of the scores, so that predictions have their digits and their offset."""
        named, given = self.statement.named, self.statement.predict
        if given is None and not named:
            return Program([self.added["scores"]])
        own = Scope.of(self.written)
        known = {name: node for name, node in own.names.items() if name != TARGET}
        node = Scope(known, (), own.context).parse(named.predict if named and given is None else given)
        node = _written_out(matrix_form(indices.closed(node)) or node)
        if node.shape != (self.rows, 1) or TARGET in nodes.names_in(node):
            raise InputError(Message("models.predict-shape"))
        return Program([with_scores(node, self.design, self.coefficients, self.added["scores"])])


def _written_out(node: Node) -> Node:
    return nodes.rewrite(
        node,
        lambda old, args: args[old.args.index(old.arg)] if isinstance(old, nodes.Named) else old.func(*args),
    )


@lru_cache(maxsize=64)
def form_of(statement: Statement) -> Form:
    given, given_names = statement.objective, [*(name for name, *_ in statement.values), *statement.columns]
    for name in {*statement.parameters, *given_names} & {DESIGNS[0], TARGET, SPARING}:
        raise InputError(Message("models.reserved", name=name))
    if isinstance(given, Objective):
        if given.constraints:
            raise InputError(Message("models.constrained"))
        axes = _ranks(statement) | {name: 1 for name in COEFFICIENTS if name in given.wrt}
        node = given.with_arrays(
            {name: np.empty((2,) * rank) for name, rank in axes.items()}
        ).problem.expression
        preferred = [name for name in given.wrt if name not in statement.parameters]
    else:
        node, preferred = _read(statement), list(COEFFICIENTS)
    arrays = {part.name: part for part in nodes.walk(node) if isinstance(part, Sym)}
    design, coefficients = _roles(arrays, [name for name in preferred if name not in given_names], statement)
    fitted = [name for name in getattr(given, "wrt", ()) if name not in (coefficients.name, *given_names)]
    parameters = tuple(dict.fromkeys([*statement.parameters, *fitted]))
    ours = {design.name, coefficients.name, TARGET, SPARING}
    for name in (*parameters, *given_names):
        if name not in arrays:
            raise InputError(Message("models.unused", name=name, names=sorted(arrays)))
    unknown = [name for name in arrays if name not in (*ours, *parameters, *given_names)]
    counts = {
        arrays[name]: Size(design.shape[0]) for name in unknown if name in COUNTS and arrays[name].scalar
    }
    for name in unknown:
        if arrays[name] not in counts:
            raise InputError(
                Message("models.unknown" if arrays[name].scalar else "models.unknown-array", name=name)
            )
    return Form(
        statement, nodes.replace(node, counts), design, coefficients, tuple(arrays[p] for p in parameters)
    )


def _ranks(statement: Statement) -> dict[str, int]:
    ranks = dict.fromkeys((*DESIGNS, SPARING), 2) | dict.fromkeys((TARGET, *statement.columns), 1)
    return ranks | {name: rank for name, rank, _ in statement.values}


def _roles(arrays: dict[str, Sym], preferred: Sequence[str], statement: Statement) -> tuple[Sym, Sym]:
    """The design matrix and the coefficients."""
    design = next((arrays[name] for name in DESIGNS if name in arrays), None)
    if design is None or len(nodes.declared(design)) != 2:
        raise InputError(Message("models.missing", name="X"))
    for name in preferred:
        if name in arrays and name not in statement.parameters and arrays[name].shape == (design.shape[1], 1):
            return design, arrays[name]
    raise InputError(Message("models.missing", name="w"))


def _read(statement: Statement) -> Node:
    """Read twice: once to learn the names and their sizes, and then with each of them declared."""
    named = statement.named
    text, ranks = named.objective if named else statement.objective, _ranks(statement)

    def best(shapes: Any = None, assume: Any = None, **more: int) -> Interpretation:
        return next(
            readings(text, shapes, assume, scalar=True, given={k: {v} for k, v in (more | ranks).items()})
        )

    names = next(readings(text)).shapes
    free = [name for name in COEFFICIENTS if name in names and name not in (*statement.parameters, *ranks)]
    vector = dict.fromkeys(free[:1], 1)
    try:
        first = best(**vector, **{name: 0 for name in names if name not in vector})
    except ShapeError:
        first = best(**vector)
    design = next((first.shapes[name] for name in DESIGNS if name in first.shapes), None)
    if design is None:
        return first.node
    wanted = dict.fromkeys((TARGET, *statement.columns), design[:1]) | {SPARING: design[1:] * 2}
    wanted |= dict.fromkeys(vector, design[1:])
    positive = [name for name, rank, above in statement.values if above and not rank]
    assume = dict.fromkeys([*positive, *(named.parameters if named else ())], "positive")
    assume |= {SPARING: "positive-semidefinite"}
    shapes = {name: wanted.get(name, shape) for name, shape in first.shapes.items()}
    return best(shapes, {name: kind for name, kind in assume.items() if name in shapes}).node
