"""The equations of one Lagrangian, solved, put back and written out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from derive.algebra import canonical as c
from derive.algebra.signs import definiteness, is_positive
from derive.calculus.passage import by_index
from derive.calculus.problem import COMMA, EMPTY, EQUALS, Claim, Piece, Writer, sentences
from derive.core import nodes
from derive.core.nodes import ZERO, Named, Node, Relation, Sym
from derive.message import Message
from derive.notation.latex import math
from derive.notation.text import tokens
from derive.optima.constraints import Lagrangian
from derive.optima.elimination import Branch, Elimination
from derive.optima.nature import nature
from derive.optima.obstacles import obstacle
from derive.optima.ranking import ranked
from derive.optima.solution import Point, Solution, Unsolved
from derive.optima.system import Line, Root, System, put_in

_SHORT = 45  # tokens, up to which a multiplier's formula takes the place of its name
_READABLE = 70  # tokens in a line that is worth showing though it leads nowhere


class Attempt:
    """The equations of one Lagrangian, with its constraints taken as equations, solved for `variables`."""

    def __init__(
        self,
        lagrangian: Lagrangian,
        variables: Sequence[Sym],
        preamble: Sequence[Line] = (),
        linear: bool = False,
    ) -> None:
        self.lagrangian, self.variables, self.preamble, self.linear = lagrangian, variables, preamble, linear
        problem = by_index(lagrangian.problem) if lagrangian.form == "index" else lagrangian.problem
        self.system = system = System(problem, (*variables, *lagrangian.multipliers))
        self.equations = (
            *(system.vanishing(lagrangian.gradient(v), v) for v in variables),
            *map(system.binding, lagrangian.constraints),
        )
        self.start = Branch(self.equations, system.unknowns)

    @cached_property
    def ends(self) -> list[Branch]:
        ends = Elimination(self.system, self.variables, self.linear).solve(self.start)
        return [self._substituted_back(end) if end.solved else end for end in ends]

    @property
    def solved(self) -> bool:
        return all(end.solved for end in self.ends)

    def _substituted_back(self, branch: Branch) -> Branch:
        """With the multipliers that were found later put into the earlier formulas, where that is short."""
        roots, lines = list(branch.roots), list(branch.lines)
        for k in reversed(range(len(roots))):
            root = roots[k]
            later = [r for r in roots[k + 1 :] if r.unknown in root.value.symbols]
            later = [r for r in later if r.unknown not in self.variables or not r.value.symbols]
            if later:
                whole = put_in(root.value, later)
                if tokens(shown := self.system.shown(c.canonical(whole))) <= _SHORT:
                    roots[k] = replace(root, value=shown)
                    reason = Message("optima.put-in", name=[self.system.math(r.target) for r in later])
                    lines.append(
                        Line(reason, root.target, (EQUALS, shown), (Claim((whole, shown)),), anchors=(whole,))
                    )
        return replace(branch, roots=tuple(roots), lines=tuple(lines))

    def point(self, branch: Branch) -> Point:
        """Each formula holds the others that it needs, under their names."""
        roots, values = {root.unknown: root for root in branch.roots}, dict[Sym, Node]()

        def complete(unknown: Sym) -> Node:
            if unknown not in values:
                array = roots[unknown].array
                needed = {s: Named(s.name, complete(s)) for s in roots if s in array.symbols}
                values[unknown] = nodes.replace(self.system.problem.definitions.show(array), needed)
            return values[unknown]

        ordered = {unknown: complete(unknown) for unknown in roots}
        if eigen := branch.eigenproblem:
            show = self.system.problem.definitions.show
            length = eigen.length and Relation("=", *map(show, eigen.length.args))
            eigen = replace(eigen, a=show(eigen.a), b=show(eigen.b), length=length)
            return Point(ordered | {eigen.vector: eigen.vector}, eigen)
        if self.linear:
            return Point(ordered)
        return Point(ordered, None, nature(self.lagrangian, self.variables, ordered))

    def _stated(self, branch: Branch) -> list[Relation]:
        """The variables' formulas, after those of the multipliers that they still name."""
        roots = [root for variable in self.variables for root in branch.roots if root.unknown is variable]
        for root in roots:
            roots += [r for r in branch.roots if r not in roots and r.unknown in root.value.symbols]
        ordered: list[Root] = []
        while ready := [r for r in roots if all(o.unknown not in r.value.symbols for o in roots)]:
            ordered, roots = [*ordered, ready[0]], [r for r in roots if r is not ready[0]]
        eigen = branch.eigenproblem.relations if branch.eigenproblem else ()
        return [*eigen, *(Relation("=", root.target, root.value) for root in ordered)]

    def _put_back(self, branch: Branch) -> tuple[Line, ...]:
        """The lines, with the check that every equation holds."""
        given = (
            *(branch.eigenproblem.relations if branch.eigenproblem else ()),
            *(r.definition for r in branch.roots),
        )
        claims = tuple(Claim((nodes.zero(each.residual.shape), each.residual)) for each in self.equations)
        key = (
            "feasible"
            if self.lagrangian.constraints
            else "gradients"
            if len(self.variables) > 1
            else "gradient"
        )
        reason, last = Message(f"optima.put-back-{key}"), branch.lines[-1]
        first, *others = self._stated(branch)
        if not branch.roots:
            return branch.lines
        if not others and (last.lead, last.pieces[-1]) == first.args:
            merged = replace(
                last, reason=sentences(last.reason, reason), claims=last.claims + claims, given=given
            )
            return (*branch.lines[:-1], merged)
        pieces: list[Piece] = [piece for each in others for piece in (COMMA, each)]
        return (*branch.lines, Line(reason, first.left, (EQUALS, first.right, *pieces), claims, given))

    def _named(self, branch: Branch, unknowns: Sequence[Sym]) -> list[Piece]:
        roots = (root for unknown in unknowns for root in branch.roots if root.unknown is unknown)
        return [self.system.math(Relation("=", root.target, root.value)) for root in roots]

    def _divisors(self) -> list[Piece]:
        """Those that hold an unknown: the equations may have further roots where one is 0 or singular."""
        parts = (part for end in self.ends for root in end.roots for part in root.system[:2])
        free = set(self.system.unknowns) - self.system.positive
        doubtful = (part for part in parts if part.symbols & free and definiteness(c.canonical(part)) < 2)
        return [
            self.system.math(part) for part in dict.fromkeys(doubtful) if not is_positive(c.canonical(part))
        ]

    def _writer(self, lines: Sequence[Line]) -> Writer:
        writer = Writer(self.system.problem)
        writer.defined.add(self.lagrangian.objective.label)
        self.system.write(writer, self.preamble)
        self.lagrangian.define(writer)
        self.system.write(writer, lines)
        return writer

    def solution(
        self,
        title: Message,
        notes: Sequence[Message] = (),
        wanted: Callable[[Point], bool] = bool,
        maximize: bool | None = None,
    ) -> Solution | None:
        """All the solutions are written out. The result is the best that is `wanted`."""
        ends = [(end, self.point(end)) for end in self.ends]
        if not (kept := [pair for pair in ends if wanted(pair[1])]):
            return None
        kept, remarks = ranked(self.lagrangian, self.variables, kept, maximize)
        points, first = [point for _, point in kept], kept[0][0]
        # Under an inequality the others break a condition, so they are no solutions.
        written = kept if self.lagrangian.inequalities else ends
        writer = self._writer(list(dict.fromkeys(line for end, _ in written for line in self._put_back(end))))
        notes = [*notes, *(note for end, _ in written for root in end.roots for note in root.notes)]
        notes += [
            Message("optima.discarded", root=self._named(end, self.lagrangian.multipliers))
            for end, point in ends
            if (end, point) not in written
        ]
        gaps = self._divisors()
        notes += [Message("optima.incomplete", divisors=gaps)] if gaps and not points[0].is_global else []
        notes += remarks
        for end, point in written:
            if found := point.nature:
                named = Message("optima.at-root", root=self._named(end, self.variables), note=found.argument)
                notes.append(named if len(ends) > 1 and found.is_global else found.argument)
        variable, eigen = self.variables[0], points[0].eigenproblem
        stated = self._stated(first)
        whole = len(stated) == 1 and stated[0].left is variable
        statements = () if whole else tuple(map(self.system.math, stated))
        if eigen:
            notes += [Message("steps.must-be-definite", matrix=math(eigen.b))] * (
                definiteness(c.canonical(eigen.b)) < 2
            )
            done = writer.finish(
                title, eigen.vector, eigen.relation.right, list(dict.fromkeys(notes)), eigen.relation.left
            )
            return Solution(
                **vars(done),
                statements=statements * bool(first.roots and len(self.variables) > 1),
                kind="eigenproblem",
                system=(eigen.a, eigen.b),
                points=tuple(points),
            )
        done = writer.finish(title, variable, points[0].values[variable], list(dict.fromkeys(notes)))
        system = first.roots[0].system if len(first.roots) == 1 else ()
        shown = tuple(map(self.system.problem.definitions.show, system))
        return Solution(
            **vars(done), statements=statements, system=shown, points=tuple(points), complete=not gaps
        )

    def unsolved(self, title: Message, reason: Message | None = None) -> Unsolved:
        """As far as the equations go, if that is short enough to help, and why they go no further."""
        end = self.start if reason else self.ends[0]
        reason = reason or obstacle(self.system, end)
        lines = [
            *end.lines,
            *(line for each in end.equations for line in each.lines if line not in end.lines),
        ]
        if any(
            tokens(piece) > _READABLE
            for line in lines
            for piece in (line.lead, *line.pieces)
            if isinstance(piece, Node)
        ):
            end = self.start
            lines = [line for each in self.equations for line in each.lines]
        done = self._writer(lines).finish(title, EMPTY, ZERO, [reason])
        left = [Relation("=", root.target, root.value) for root in end.roots]
        left += [
            Relation("=", each.left, ZERO if nodes.is_zero(each.right) else each.right)
            for each in end.equations
            if each.lines and not nodes.is_zero(each.form)
        ]
        left += [
            each.relation
            for each in self.lagrangian.constraints
            if any(e.source is each.multiplier and not e.lines for e in end.equations)
        ]
        return Unsolved(
            **vars(done),
            statements=tuple(map(self.system.math, left)),
            reason=reason,
            advanced=bool(end.roots),
        )
