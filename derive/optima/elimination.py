"""Several equations together: solve for the unknown that needs no other, put it in, and go on."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from derive.algebra import canonical as c
from derive.algebra.forms import as_matrices
from derive.core import indices, nodes
from derive.core.nodes import Node, Sym
from derive.message import Message
from derive.notation.text import tokens
from derive.optima import eigenproblems
from derive.optima.eigenproblems import Eigenproblem
from derive.optima.isolating import Isolated, Isolator
from derive.optima.system import Equation, Line, Root, System, put_in, symbols_of

_MOST_DEAD_ENDS = 4  # orders of elimination that are tried. The search is counted, so that it repeats.
_MOST_BRANCHES = 8
_LONGEST = 160  # tokens in an equation that has had a solution put in


@dataclass(frozen=True)
class Branch:
    """One way through the equations: what is still to be solved, and the `roots` so far, in their order."""

    equations: tuple[Equation, ...]
    unknowns: tuple[Sym, ...]
    roots: tuple[Root, ...] = ()
    lines: tuple[Line, ...] = ()
    eigenproblem: Eigenproblem | None = None
    outside: bool = False  # the last equation has roots, and none is in the domain

    @property
    def solved(self) -> bool:
        return not (self.unknowns or self.outside)


class Elimination:
    """`variables` are solved for before the other unknowns, which are multipliers.

    With `linear`, an equation must be linear as it stands.
    """

    def __init__(self, system: System, variables: Sequence[Sym], linear: bool = False) -> None:
        self.system, self.variables, self.linear = system, variables, linear
        self.patience = _MOST_DEAD_ENDS

    def solve(self, branch: Branch) -> list[Branch]:
        """Each solution, or else the one branch that came furthest."""
        furthest = branch
        for branches in self._steps(branch) if branch.unknowns and not branch.outside else ():
            ends = [end for each in branches for end in self.solve(each)]
            if any(end.solved for end in ends) and all(end.solved or end.outside for end in ends):
                return [end for end in ends if end.solved][:_MOST_BRANCHES]
            deepest = min(ends, key=lambda end: (end.solved, len(end.unknowns)))
            deepest = deepest if not deepest.solved else branch
            furthest = (
                deepest if furthest is branch or len(deepest.unknowns) < len(furthest.unknowns) else furthest
            )
            self.patience -= 1
            if self.patience <= 0 or deepest.outside:
                break
        return [furthest]

    def _steps(self, branch: Branch) -> Iterator[list[Branch]]:
        for equation in () if self.linear or branch.eigenproblem else branch.equations:
            if found := self._as_eigenproblem(branch, equation):
                yield [found]
        for equation, isolator in sorted(self._candidates(branch), key=lambda pair: self._rank(pair[1])):
            ways: list[Callable[[], Isolated | None]] = [isolator.linear]
            ways += [] if self.linear else [partial(isolator.linear, True), isolator.entrywise]
            isolated = next(filter(None, (way() for way in ways)), None)
            if isolated and (branches := self._branches(branch, equation, isolated)):
                yield branches

    def _candidates(self, branch: Branch) -> Iterator[tuple[Equation, Isolator]]:
        for equation in branch.equations:
            for unknown in (each for each in branch.unknowns if each in equation.form.symbols):
                isolator = Isolator(self.system, equation, unknown, branch.unknowns)
                if not isolator.possible and (matrices := self._in_matrices(equation)):
                    isolator = Isolator(self.system, matrices, unknown, branch.unknowns)
                if isolator.possible and (turned := _transposed(self.system, equation, isolator.target)):
                    isolator = Isolator(self.system, turned, unknown, branch.unknowns)
                if isolator.possible:
                    yield equation, isolator

    def _rank(self, isolator: Isolator) -> tuple[int, ...]:
        unknown, source = isolator.unknown, isolator.equation.source
        return (
            bool(isolator.others),
            unknown not in self.variables,
            source not in self.variables,
            source is not unknown,
            not unknown.scalar,
            isolator.opened.order[0],
        )

    def _in_matrices(self, equation: Equation) -> Equation | None:
        """Members that depend on each other are solved for as one array."""
        whole = indices.closed(equation.residual)
        if not indices.has_indices(whole) or (form := as_matrices(c.canonical(whole))) is None:
            return None
        shown = self.system.shown(form)
        return equation.then(Message("optima.in-matrices"), shown, nodes.zero(shown.shape), whole)

    def _branches(self, branch: Branch, used: Equation, isolated: Isolated) -> list[Branch] | None:
        lines, others = (
            (*branch.lines, *isolated.lines),
            [each for each in branch.equations if each is not used],
        )
        if not isolated.roots:
            return [replace(branch, equations=(used,), lines=lines, outside=True)]
        branches = []
        for root, own in isolated.roots:
            left = tuple(each for each in branch.unknowns if each is not root.unknown)
            # What needs no other unknown is as good as data, and keeps its name.
            known = root.value.symbols.isdisjoint(left) and bool(root.value.symbols)
            equations = others if known else [self._substituted(each, root) for each in others]
            if any(tokens(each.residual) > _LONGEST for each in equations if each not in others):
                return None
            roots = (*branch.roots, root)
            branches.append(Branch(tuple(equations), left, roots, (*lines, *own), branch.eigenproblem))
        return branches

    def _substituted(self, equation: Equation, root: Root) -> Equation:
        if root.unknown not in equation.residual.symbols:
            return equation
        left, right = (put_in(side, [root]) for side in (equation.left, equation.right))
        key = "optima.put-in" if equation.source in self.variables else "optima.put-in-constraint"
        present = self.system.problem.present
        shown = (present(c.canonical(side)) for side in (left, right))
        return equation.then(
            Message(key, name=self.system.math(root.target)), *shown, left - right, left - right
        )

    def _as_eigenproblem(self, branch: Branch, equation: Equation) -> Branch | None:
        vector, held = equation.source, equation.form.symbols
        if vector not in held or vector not in branch.unknowns or vector not in self.variables:
            return None
        free = [s for s in branch.unknowns if s in held and s is not vector]
        # In a Lagrangian that the reader wrote, the multiplier is one of the data.
        candidates = [
            s for s in self.system.data if s in held and (s.scalar or s.shape == vector.shape[1:] * 2)
        ]
        choices = [free] if free else [[s] for s in candidates]
        pencils = (eigenproblems.pencil(self.system, equation, vector, each) for each in choices)
        if (pencil := next(filter(None, pencils), None)) is None:
            return None
        others = [each for each in branch.equations if each is not equation]
        found, used = eigenproblems.scaled(pencil.eigenproblem, others)
        if used is None and any(vector in each.form.symbols for each in others):
            return None
        lines = eigenproblems.narrated(self.system, replace(pencil, eigenproblem=found), equation, used)
        others = [each for each in others if each is not used]
        scalars = [s for s in symbols_of(pencil.value) if s is not found.value]
        left = [s for s in branch.unknowns if s not in (vector, found.value, *scalars)]
        # The multipliers in the eigenvalue are solved for only where something else needs them.
        if scalars and (others or not free or any(s in self.variables for s in scalars)):
            others.append(Equation(pencil.value, found.value, scalars[0]))
            left += [s for s in scalars if s in pencil.free]
        return Branch(tuple(others), tuple(left), branch.roots, (*branch.lines, *lines), found)


def _transposed(system: System, equation: Equation, target: Node) -> Equation | None:
    """If a square unknown is in it only as its transpose, as in the gradient of a determinant."""
    form, flipped = c.transpose(equation.form), nodes.Transpose(target)
    if 1 in target.shape or form.shape != target.shape or flipped in nodes.walk(form):
        return None
    if flipped not in nodes.walk(equation.form):
        return None
    shown = system.problem.present(form)
    return equation.then(Message("optima.transpose"), shown, nodes.zero(form.shape), equation.residual.T)
