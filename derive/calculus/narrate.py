"""The lines of a derivative: the rules applied in rounds, with a line and a reason for each round."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from derive.algebra import canonical as c
from derive.algebra.entries import pushed_down
from derive.calculus.differential import Differentiator, is_waiting
from derive.calculus.neaten import neaten
from derive.calculus.partials import Differentials, Partials
from derive.calculus.problem import Writer, equation, sentences
from derive.calculus.simplify import simplified
from derive.core import indices, nodes
from derive.core.indices import Kronecker, SumOver
from derive.core.nodes import D, Grad, Node, Sym
from derive.message import Math, Message
from derive.notation.latex import math
from derive.notation.text import text, tokens
from derive.operations.arithmetic import K
from derive.operations.operation import Rule

_MOST_ROUNDS = 8  # lines for one kind of rule; the rounds after these share the last line


def identity(sample: Node) -> Math:
    """A rule at work on its sample, so that a reason cannot differ from what the rule does."""
    variables = sorted((s for s in sample.symbols if isinstance(s, Sym) and s is not K), key=c.order)
    waiting = D(sample, *variables)
    return equation(waiting, Differentiator(tuple(variables)).advance(waiting))


def _reason(fired: Sequence[Rule], constants: Sequence[Sym]) -> Message:
    notable = [rule for rule in dict.fromkeys(fired) if not rule.linear]
    parts = [Message("steps.term-by-term-sum")] if any(rule.name == "term-by-term" for rule in fired) else []
    if chained := [identity(rule.sample) for rule in notable if rule.name == "chain" and rule.sample]:
        parts.append(Message("steps.chain", identities=chained))
    for rule in (rule for rule in notable if rule.name != "chain"):
        parts.append(Message(f"steps.{rule.name}", identity=rule.sample and identity(rule.sample)))
    parts = parts or [Message("steps.linear")]
    if constants:
        key = "steps.constant" if len(constants) == 1 else "steps.constants"
        parts.append(Message(key, names=[math(constant) for constant in constants]))
    return sentences(*parts)


class Narrator:
    """Writes derivatives in one `view`. Each definition that one needs is differentiated first, and once."""

    def __init__(self, writer: Writer, view: Differentials, known: Mapping[Node, Node] | None = None) -> None:
        self.writer, self.view, self.known, self.problem = writer, view, known or {}, writer.problem
        self._derived: dict[Sym, Node] = {}

    def derive(self, subject: Node, start: Node) -> Node:
        """Write the lines from the derivative of `subject` to that of `start`, its equal, and return that."""
        start = self.problem.definitions.hide(start)
        used = [symbol for symbol in self.view.varying if symbol in start.symbols]
        for symbol in used:
            self._define(symbol)
        self.writer.restart(self.view.of(subject))
        line = self._rounds(start)
        if used := [symbol for symbol in used if nodes.delta(symbol) in line.symbols]:
            line = self._pushed_down(
                indices.put(line, {nodes.delta(symbol): self._derived[symbol] for symbol in used})
            )
            line = neaten(self.problem.present, nodes.rewrite(line, nodes.reassemble))
            names = [Math(name := symbol.name.rstrip("′"), math(Sym(name)).latex) for symbol in used]
            self._write(Message("steps.put-in", names=names), self.view.shown(line), ["definition"])
        return self._resolve(line) if line.scalar or self.view.variables[0].scalar else line

    def _pushed_down(self, line: Node) -> Node:
        """A new sum must not bind an index of the entry by which we differentiate."""
        return pushed_down(line, indices.letters(self.view.target) if isinstance(self.view, Partials) else ())

    def _write(self, reason: Message, shown: Node, rules: Sequence[str]) -> bool:
        if fresh := self.writer.lead is not None or text(shown) != text(self.writer.last):
            self.writer.equals(reason, shown, rules)
        return fresh

    def _rounds(self, start: Node) -> Node:
        differentiator = Differentiator((*self.view.variables, *self.view.varying), self.known)
        constants = [s for s in nodes.walk(start) if isinstance(s, Sym) and not differentiator.varies(s)]
        constants = [] if indices.has_indices(start) else constants
        line, rounds = differentiator.push(start), 0
        while not rounds or is_waiting(line):
            line, rounds = differentiator.advance(line), rounds + 1
            if rounds < _MOST_ROUNDS or not is_waiting(line):
                line = neaten(
                    self.problem.present, self._pushed_down(line) if indices.has_indices(line) else line
                )
                # The constants are named where they have all dropped out.
                reason = _reason(differentiator.fired, constants if not is_waiting(line) else ())
                if isinstance(shown := self.view.shown(line), Grad) and shown.arg is start:
                    continue
                if self._write(reason, shown, [rule.name for rule in differentiator.fired]):
                    differentiator.fired = []
        return line

    def _resolve(self, line: Node) -> Node:
        view, present, spelled = self.view, self.problem.present, self.problem.spelled
        if not isinstance(view, Partials):
            return line
        leaves = [node.arg for node in nodes.walk(view.shown(line)) if isinstance(node, Grad)]
        whole = [math(spelled(leaf)) for leaf in leaves if not isinstance(leaf, indices.Entry)]
        reasons = [Message("steps.one-term", part=whole, target=math(view.target))] if whole else []
        line = view.resolved(line)
        if deltas := [node for node in nodes.walk(line) if isinstance(node, Kronecker) and leaves]:
            single = next((leaf for leaf in leaves if isinstance(leaf, indices.Entry)), None)
            rule = (
                equation(view.of(single), view.resolved(nodes.replace(single, {view.variable: view.moved})))
                if single
                else None
            )
            reasons += [Message("steps.kronecker", rule=rule)] if rule else []
        if reasons:
            self._write(sentences(*reasons), line, ["entry"])
        if any(
            isinstance(node, SumOver) and node.index in delta.indices
            for node in nodes.walk(line)
            for delta in deltas
        ):
            picked = present(c.canonical(line))
            if {node for node in nodes.walk(picked) if isinstance(node, Kronecker)} != set(deltas):
                self._write(Message("steps.picks"), line := picked, ["kronecker"])
        return line

    def _define(self, symbol: Sym) -> None:
        if symbol in self._derived:
            return
        own, body = indices.opened(self.problem.definitions.bodies[symbol])
        member = indices.entry(symbol, *own)
        line = self.derive(member if member.shape == body.shape else member.T, body)
        form, identities = simplified(self.problem, c.canonical(line))
        short = self.problem.present(form)
        if tokens(short) < tokens(line):
            reason = sentences(
                Message("steps.own-name", name=math(self.problem.definitions.show(member)))
                if symbol in form.symbols
                else Message("steps.collect"),
                *identities,
            )
            self._write(reason, self.view.shown(line := short), ["simplify"])
        self._derived[symbol] = indices.closed(line, own)
