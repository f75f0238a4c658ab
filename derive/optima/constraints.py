"""Constraints with their multipliers, and the Lagrangian that joins them to an objective."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

from derive.algebra import canonical as c
from derive.calculus.gradient import gradient
from derive.calculus.isolate import over
from derive.calculus.passage import Form
from derive.calculus.problem import COMMA, EQUALS, Problem, Writer
from derive.core import indices, nodes
from derive.core.indices import Entry, Index, SumOver
from derive.core.nodes import ZERO, Node, Num, Relation, Sym
from derive.derivation import Derivation
from derive.errors import InputError
from derive.message import Message
from derive.notation.latex import math
from derive.operations import call

_NAMES = {True: "lambda nu mu eta beta", False: "alpha mu beta gamma eta"}  # by whether it is an equation
_SPELLINGS_OF_LAMBDA = {"lam", "lamb", "lambd", "lmbda", "λ"}


@dataclass(frozen=True)
class Constraint:
    """It holds at each entry, and at each value of its free indices for which its subscripts are in range."""

    relation: Relation
    multiplier: Sym

    @property
    def is_equation(self) -> bool:
        return self.relation.sign == "="

    @property
    def gap(self) -> Node:
        """Zero for an equation that holds, and at most zero for an inequality that does."""
        return _gap(self.relation)

    @property
    def running(self) -> list[Index]:
        return indices.free(self.relation)

    @property
    def member(self) -> Node:
        """The multiplier at the free indices, in the shape of the gap."""
        member = indices.entry(self.multiplier, *self.running)
        return member if member.shape == self.gap.shape else member.T

    @cached_property
    def within(self) -> tuple[Node, ...]:
        """The conditions under which a shifted subscript, such as i + 1, is in range."""
        subscripts = (
            s for node in nodes.walk(self.relation) if isinstance(node, Entry) for s in node.subscripts
        )
        shifts = dict.fromkeys(filter(None, map(indices.offset, subscripts)))
        return tuple(
            Relation("<=", index, index.last - shift)
            if shift > 0
            else Relation(">=", index, Num(index.first - shift))
            for index, shift in shifts
            if shift and index in self.running
        )

    @property
    def array(self) -> Node:
        """All of its gaps, in the shape of the multiplier. One that is out of range is 0."""
        gap = reduce(lambda body, holds: call("where", holds, body, ZERO), self.within, self.gap)
        return indices.closed(gap, self.running)

    @property
    def term(self) -> Node:
        """The multiplier times the gap, summed."""
        body = self.member * self.gap if self.gap.scalar else nodes.inner(self.member, self.gap)
        if not self.within:
            return over(self.running, body)
        for index in reversed(self.running):
            body = SumOver(index, body, *(holds for holds in self.within if index in holds.indices))
        return body


def _gap(relation: Relation) -> Node:
    left, right = (
        (relation.right, relation.left) if relation.sign == ">=" else (relation.left, relation.right)
    )
    return nodes.spread(left - right, relation.shape)


def with_multipliers(
    relations: Iterable[Node], objective: Node, variables: Sequence[Sym], taken: set[str]
) -> tuple[Constraint, ...]:
    relations = list(relations)
    taken = taken | nodes.names_in(objective, *relations) | indices.letters(objective, *relations)
    taken |= {"lambda"} if taken & _SPELLINGS_OF_LAMBDA else set()
    constraints = []
    for relation in relations:
        if not isinstance(relation, Relation) or relation.sign not in ("=", "<=", ">="):
            raise InputError(Message("optima.bad-sign", constraint=math(relation)))
        if relation.symbols.isdisjoint(variables):
            raise InputError(
                Message("optima.no-variable", constraint=math(relation), names=list(map(math, variables)))
            )
        gap, wishes = _gap(relation), _NAMES[relation.sign == "="]
        matrix = 1 not in gap.shape
        symmetric = matrix and c.transpose(form := c.canonical(gap)) is form and relation.sign == "="
        name = nodes.fresh_name(f"Lambda Gamma Psi {wishes}" if matrix else wishes, taken)
        taken.add(name)
        multiplier = Sym(name, indices.closed(gap).shape, "symmetric" if symmetric else None)
        constraints.append(Constraint(relation, multiplier))
    return tuple(constraints)


def lagrangian_of(problem: Problem, constraints: Sequence[Constraint], maximize: bool) -> Problem:
    """An equation's multiplier is the rate at which the optimum changes with its right-hand side.

    An inequality's has the sign that penalises a violation, so it is never negative.
    """
    if not constraints:
        return problem
    terms = (-each.term if each.is_equation or maximize else each.term for each in constraints)
    expression = nodes.plus(problem.expression, *terms)
    label = nodes.fresh_name("L Lag", nodes.names_in(expression) | {problem.label})
    return replace(problem, expression=expression, label=label)


@dataclass(frozen=True, eq=False)
class Lagrangian:
    """`problem` is the Lagrangian of `objective`, and is the objective itself where nothing constrains it.

    `derived` gives its gradients, for a caller that keeps them.
    """

    objective: Problem
    constraints: tuple[Constraint, ...]
    problem: Problem
    maximize: bool = False
    form: Form = None
    derived: Callable[[Sym], Derivation] | None = None

    def gradient(self, variable: Sym) -> Derivation:
        return self.derived(variable) if self.derived else gradient(self.problem, variable, self.form)

    def under(self, constraints: Sequence[Constraint], objective: Problem | None = None) -> Lagrangian:
        objective = objective or self.objective
        if tuple(constraints) == self.constraints and objective is self.objective:
            return self
        problem = lagrangian_of(objective, constraints, self.maximize)
        return Lagrangian(objective, tuple(constraints), problem, self.maximize, self.form)

    @property
    def multipliers(self) -> tuple[Sym, ...]:
        return tuple(each.multiplier for each in self.constraints)

    @property
    def inequalities(self) -> tuple[Constraint, ...]:
        return tuple(each for each in self.constraints if not each.is_equation)

    def define(self, writer: Writer) -> None:
        """Write the line that introduces it."""
        if not self.constraints:
            return
        clauses = [
            Message(
                "optima.symmetric-multiplier" if each.multiplier.symmetric else "optima.multiplier",
                name=math(each.member),
                constraint=math(self.problem.definitions.show(each.relation)),
            )
            for each in self.constraints
        ]
        signs = [piece for each in self.inequalities for piece in (COMMA, Relation(">=", each.member, ZERO))]
        reason = Message("optima.lagrangian", clauses=clauses)
        writer.state("definition", reason, self.problem.named, EQUALS, self.problem.expression, *signs)
