"""The gradients by all the variables at once, from the objective back through each definition."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from string import digits
from typing import Any

from derive.algebra import canonical as c
from derive.algebra.definitions import Definitions
from derive.algebra.forms import NoMatrixForm, stacked
from derive.calculus.adjoint import Pairing
from derive.calculus.differential import differential
from derive.calculus.gradient import conditions, mirrored
from derive.calculus.isolate import over
from derive.calculus.narrate import Narrator
from derive.calculus.partials import Differentials, general_entry
from derive.calculus.problem import EQUALS, Claim, Piece, Problem, Writer, sentences
from derive.calculus.simplify import labelled, simplified, simplify_objective
from derive.core import indices, nodes
from derive.core.indices import Entry, Index
from derive.core.nodes import ONE, Call, D, Grad, Named, Node, Sym
from derive.derivation import Derivation
from derive.errors import InputError
from derive.message import Message
from derive.notation.latex import latex, math
from derive.notation.text import text
from derive.operations import is_linear

_SHALLOW = 2  # named parts, up to which one differential reads better than backpropagation


@dataclass(frozen=True, repr=False)
class Gradients(Derivation):
    """`parts` holds the result for each variable, and `gradients["b"]` is one of them."""

    parts: Mapping[str, Derivation] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Derivation:
        if name not in self.parts:
            raise InputError(Message("steps.no-such-gradient", name=str(name), names=list(self.parts)))
        return self.parts[name]

    def _spelled(self, spell: Callable[[Node], str], subject: Callable[[Any], str], joint: str) -> str:
        shared = indices.definitions(*(part.expression for part in self.parts.values()))
        lines = [" = ".join(map(spell, sides)) for sides in shared]
        return joint.join(
            [*lines, *(f"{subject(p.subject)} = {spell(p.expression)}" for p in self.parts.values())]
        )

    @property
    def text(self) -> str:
        return self._spelled(text, str, "; ")

    @property
    def latex(self) -> str:
        return self._spelled(latex, lambda subject: subject.latex, r";\quad ")

    @property
    def result(self) -> Any:
        return {name: part.result for name, part in self.parts.items()}

    def __repr__(self) -> str:
        return f"<Derivation {self.text}>"


def _in_layers(problem: Problem) -> Node:
    """The objective, with a name for each argument of a function that several derivatives pass through."""
    taken, variables = set(problem.taken), set(problem.variables)
    bodies = {
        indices.opened(node.arg)[1] for node in nodes.walk(problem.expression) if isinstance(node, Named)
    }
    factors = {
        arg
        for node in nodes.walk(problem.expression)
        if isinstance(node, nodes.Mul)
        and not all(a.scalar for a in node.args)
        and sum(not a.symbols.isdisjoint(variables) for a in node.args) > 1
        for arg in node.args
    }

    def named(letter: str, node: Node) -> Node:
        wishes = (f"{letter}{k or ''}" for k in range(letter != "r", len(taken) + 1))
        taken.add(name := next(w for w in wishes if w not in taken and f"{w[0]}_{w[1:]}" not in taken))
        return Named(name, node)

    def inputs(node: Node) -> set[Node]:
        if node.symbols.isdisjoint(variables) or isinstance(node, Sym | Named):
            return {node} if node.symbols & variables else set()
        return set().union(*map(inputs, node.args))

    def rule(node: Node, args: list[Node]) -> Node:
        if not isinstance(node, Call) or is_linear(node) or node.symbols.isdisjoint(variables):
            return node.func(*args)
        inside = args[-1]
        if isinstance(inside, nodes.Add | nodes.Mul) and len(inputs(inside)) > 1:
            args[-1] = named("r" if isinstance(node, nodes.Reduce) else "z", inside)
        return named("a", node.func(*args)) if node in factors - bodies else node.func(*args)

    return nodes.rewrite(problem.expression, rule)


def _general_share(problem: Problem, pairing: Pairing, symbol: Sym) -> tuple[list[Index], Node]:
    """A symbol's gradient, with the subscripts that it was defined with, or else that it is used with."""
    defined = indices.opened(problem.definitions.bodies.get(symbol, symbol))[0]
    uses = [node for node in problem.parts if symbol in node.args]
    at = list(defined)
    if any(isinstance(node, Entry) for node in uses):
        for index in general_entry(problem, symbol).args[1 + len(at) :]:
            at.append(indices.fresh_index(index, *at) if index.name in indices.letters(*at) else index)
    share = pairing.entry(nodes.delta(symbol), at)
    whole = symbol in problem.definitions.bodies or not all(isinstance(node, Entry) for node in uses)
    if whole and len(at) == len(defined) + 1 and share.scalar:
        with suppress(NoMatrixForm):
            return at[:-1], stacked(at[-1], share)
    return at, share


def _symmetrised(share: Node, member: Node, symbol: Sym) -> Node:
    return c.product(nodes.HALF, c.add(share, mirrored(share, member))) if symbol.symmetric else share


class _Backwards:
    """`shares` holds, for each symbol, what the definitions that use it add to its gradient."""

    def __init__(self, writer: Writer) -> None:
        self.writer, self.problem, self.names = writer, writer.problem, writer.problem.definitions
        self.varying = self.names.depending_on(*self.problem.variables)
        self.inputs = frozenset((*self.problem.variables, *self.varying))
        self.shares: dict[Sym, list[tuple[Node, Pairing, Claim]]] = {}
        self.taken = set(self.problem.taken)
        # A gradient that is passed back to several symbols is a δ, numbered as its layer is.
        forks = [s for s in self.varying if len(self.names.bodies[s].symbols & self.inputs) > 1]
        own = [symbol.name[len(symbol.name.rstrip(digits)) :] for symbol in forks]
        counted = own if len(set(own)) == len(own) and (all(own) or len(own) == 1) else range(1, len(own) + 1)
        self.numbers = dict(zip(forks, counted, strict=True))

    def moved(self, node: Node) -> Node:
        return D(node, *self.problem.variables)

    def pass_back(self, through: Node, gradient: Node, body: Node, own: list[Index]) -> None:
        """From a member of a definition, whose gradient is known, to the symbols in its body."""
        inputs = sorted(body.symbols & self.inputs, key=c.order)
        pairing = Pairing.of(over(own, nodes.inner(gradient, differential(body, *inputs))))
        parts = []
        for symbol in inputs:
            at, share = _general_share(self.problem, pairing, symbol)
            parts.append(
                over(at, nodes.inner(self.problem.present(share), self.moved(indices.entry(symbol, *at))))
            )
        claim = Claim((over(own, nodes.inner(gradient, self.moved(through))), nodes.plus(*parts)))
        for symbol in inputs:
            self.shares.setdefault(symbol, []).append((through, pairing, claim))

    def write(self, symbol: Sym) -> tuple[list[Index], Node]:
        """The line of one symbol's gradient. Returns its general entry, which has a name if it is reused."""
        problem, users = self.problem, self.shares.get(symbol, [])
        shares = [_general_share(self.problem, pairing, symbol) for _, pairing, _ in users] or [
            _general_share(self.problem, Pairing({}), symbol)
        ]
        at = max((own for own, _ in shares), key=len)
        raw = c.add(*(c.canonical(indices.entry(share, *at[len(own) :])) for own, share in shares))
        member = indices.entry(symbol, *at)
        raw = _symmetrised(raw, member, symbol) if symbol in problem.variables else raw
        form, identities = simplified(problem, raw)
        first, shown = problem.present(self.names.fold(raw)), labelled(problem, problem.present(form))
        pieces: list[Piece] = [
            Grad(problem.named, member),
            *((EQUALS, first) if text(first) != text(shown) else ()),
            EQUALS,
            shown,
        ]
        claims = [
            Claim((problem.present(raw), shown)),
            Claim((first, shown)),
            *(claim for _, _, claim in users),
        ]
        through = [math(self.names.show(user)) for user, _, _ in users if user is not problem.named]
        reasons = [Message("steps.directly")] * (len(through) < len(users) or not users)
        reasons += [Message("steps.back-through", names=through)] * bool(through)
        body = self.names.bodies.get(symbol)
        if body is not None and (symbol in self.numbers or len(at) > len(indices.opened(body)[0])):
            number = self.numbers.get(symbol, "")
            name = nodes.fresh_name(f"delta{number} g{number}", self.taken)
            self.taken.add(name)
            self.writer.defined.add(name)
            shown = indices.entry(self.names.add(name, indices.closed(shown, at)), *at)
            pieces = [shown, EQUALS, *pieces]
        self.writer.write(sentences(*reasons, *identities), *pieces, claims=claims, rules=["backpropagation"])
        return at, shown


def _forwards(writer: Writer) -> dict[Sym, tuple[list[Index], Node]]:
    """With nothing defined, one differential in all the variables holds all the gradients."""
    problem, present = writer.problem, writer.problem.present
    line = Narrator(writer, Differentials(problem, *problem.variables)).derive(
        problem.named, simplify_objective(writer)
    )
    pairing, found, reasons = Pairing.of(line), {}, [Message("steps.gather-all")]
    for variable in problem.variables:
        at, share = _general_share(problem, pairing, variable)
        form, identities = simplified(problem, _symmetrised(share, indices.entry(variable, *at), variable))
        found[variable], reasons = (at, labelled(problem, present(form))), reasons + identities

    def term(variable: Sym) -> Node:
        at, gradient = found[variable]
        return over(at, nodes.inner(gradient, indices.entry(nodes.delta(variable), *at)))

    writer.equals(sentences(*dict.fromkeys(reasons)), nodes.plus(*map(term, found)), ["simplify"])
    for variable, (at, gradient) in found.items():
        member = indices.entry(variable, *at)
        reason = Message("steps.factor-of", d=math(indices.entry(nodes.delta(variable), *at)))
        claim = Claim((D(problem.named, variable), term(variable)))
        writer.write(
            reason, Grad(problem.named, member), EQUALS, gradient, claims=[claim], rules=["read-off"]
        )
    return found


def _backwards(writer: Writer) -> dict[Sym, tuple[list[Index], Node]]:
    problem, backwards = writer.problem, _Backwards(writer)
    backwards.pass_back(problem.named, ONE, problem.hidden, [])
    found: dict[Sym, tuple[list[Index], Node]] = {}
    waiting = Counter(
        symbol for each in backwards.varying for symbol in problem.definitions.bodies[each].symbols
    )

    def finish_variables() -> None:
        """A variable's line follows that of the last definition that holds it."""
        found.update((v, backwards.write(v)) for v in problem.variables if not waiting[v] and v not in found)

    finish_variables()
    for symbol in reversed(backwards.varying):
        at, gradient = backwards.write(symbol)
        own, body = indices.opened(problem.definitions.bodies[symbol])
        gradient = indices.entry(gradient.args[0], *own) if len(at) > len(own) else gradient
        member = indices.entry(symbol, *own)
        turned = member.shape != body.shape
        backwards.pass_back(member.T if turned else member, gradient.T if turned else gradient, body, own)
        waiting.subtract(body.symbols)
        finish_variables()
    return found


def is_layered(problem: Problem) -> bool:
    """Is it worth deriving backwards, because it has definitions or is nested as a network is?"""
    layers = Definitions(_in_layers(problem)).depending_on(*problem.variables)
    return bool(problem.definitions.depending_on(*problem.variables)) or len(layers) > _SHALLOW


def gradients(problem: Problem) -> Gradients:
    deep = is_layered(problem)
    layered = replace(problem, expression=_in_layers(problem)) if deep else problem
    writer = Writer(layered)
    writer.state("definition", Message("steps.objective"), layered.named, EQUALS, layered.expression)
    found = _backwards(writer) if deep else _forwards(writer)
    title = Message("steps.gradient", name=[math(variable) for variable in problem.variables])
    notes = list(
        dict.fromkeys(note for variable in problem.variables for note in conditions(problem, variable))
    )
    notes += [Message("steps.symmetric-convention", name=math(v)) for v in problem.variables if v.symmetric]
    done = writer.finish(title, layered.named, nodes.ZERO, notes)
    parts = {}
    for variable in problem.variables:
        at, gradient = found[variable]
        result = layered.result(indices.closed(gradient, at))
        subject = math(Grad(layered.named, indices.entry(variable, *indices.opened(result)[0])))
        parts[variable.name] = replace(done, subject=subject, expression=result)
    return Gradients(**vars(parts[problem.variables[-1].name]), parts=parts)
