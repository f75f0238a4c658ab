"""The gradient: simplify, differentiate, isolate the differential, simplify again, and read it off."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from derive.algebra import canonical as c
from derive.algebra.signs import is_positive
from derive.algebra.simplify import cost
from derive.calculus.differential import per_unit
from derive.calculus.isolate import isolate, over, paired
from derive.calculus.narrate import Narrator
from derive.calculus.partials import Partials, general_entry, view_by
from derive.calculus.passage import Form, by_index, to_matrices, to_vector
from derive.calculus.problem import EQUALS, Claim, Problem, Writer, equation, sentences
from derive.calculus.simplify import labelled, simplified, simplify_objective
from derive.core import indices, nodes
from derive.core.nodes import HALF, Add, Apply, D, Grad, Node, Num, Power, Reduce, Sym
from derive.derivation import Derivation
from derive.message import Math, Message
from derive.notation.latex import math
from derive.notation.text import text, tokens
from derive.operations import said

_MUCH_SHORTER = 12  # tokens saved, from which simplifying is called cancelling


@dataclass(frozen=True, repr=False)
class Gradient(Derivation):
    """`brief` is the result in canonical form, with the objective's symbol wherever that appears."""

    brief: Node = nodes.ZERO


def gradient(problem: Problem, variable: Sym, form: Form = None) -> Gradient:
    writer = Writer(by_index(problem) if form == "index" else problem)
    writer.state("definition", Message("steps.objective"), problem.named, EQUALS, problem.expression)
    if writer.problem is not problem:
        writer.last, problem = problem.expression, writer.problem
        writer.equals(Message("steps.as-sums"), problem.expression, ["index-form"])
    target = general_entry(problem, variable)
    view = view_by(problem, target)
    line = Narrator(writer, view).derive(problem.named, simplify_objective(writer))
    g, shown = (
        _collect_terms(writer, line)
        if isinstance(view, Partials)
        else (_read_off(writer, line, target), None)
    )
    notes = list(conditions(problem, variable))
    notes += [Message("steps.symmetric-convention", name=math(variable))] * variable.symmetric

    subject, whole = problem.operator("gradient", variable), _written_out(problem, g)
    own = indices.free(target)
    vector = to_vector(writer, subject, variable, own, whole)
    brief, whole = (g, indices.closed(whole, own)) if vector is None else (vector, vector)
    own, body = indices.opened(whole)
    result = indices.closed(shown if shown and body is c.canonical(shown) else problem.present(body), own)
    matrices = to_matrices(writer, subject, result, form)
    if form == "matrix" and matrices is not None:
        brief, result = c.canonical(matrices), matrices
    if own := indices.opened(problem.result(result))[0]:
        subject = math(Grad(problem.named, indices.entry(variable, *own)))
    done = writer.finish(Message("steps.gradient", name=math(variable)), subject, result, notes)
    return Gradient(**vars(done), brief=brief)


def _written_out(problem: Problem, g: Node) -> Node:
    return c.substitute(g, {Sym(problem.label): c.canonical(problem.hidden)})


def _simplifying(before: Node, after: Node) -> Message:
    return Message("steps.collect" if cost(after) > cost(before) - _MUCH_SHORTER else "steps.cancel")


def _collect_terms(writer: Writer, line: Node) -> tuple[Node, Node]:
    """The result, and its spelling. No line is written that only reorders the last."""
    problem, raw = writer.problem, c.canonical(line)
    g, identities = simplified(problem, raw)
    shown = problem.present(g)
    if g is raw and tokens(shown) >= tokens(line):
        return g, line
    writer.equals(sentences(_simplifying(raw, g), *identities), labelled(problem, shown), ["simplify"])
    return g, shown


def _read_off(writer: Writer, differential: Node, target: Node) -> Node:
    """Write the lines from the differential to ⟨G, dX⟩, and then G, which is returned."""
    problem, own = writer.problem, indices.free(target)
    variable = next(s for s in target.symbols if isinstance(s, Sym))
    own = list(target.args[1:]) if own else []
    moved = indices.entry(nodes.delta(variable), *own)
    if variable.scalar:
        raw, reasons, rules = per_unit(differential, variable), list[Message](), list[str]()
    else:
        raw, reasons, rules = isolate(writer, differential, nodes.delta(variable), own)
    g, identities = simplified(problem, raw)

    def collect(reason: Message, form: Node, rules: list[str]) -> list[str]:
        """Write ⟨form, dX⟩, unless the last line says that already. Returns the rules still to be shown."""
        line = over(own, paired(problem.present, form, moved))
        if text(indices.unshadowed(line)) == text(indices.unshadowed(writer.last)):
            return rules
        writer.equals(reason, labelled(problem, line), rules)
        return []

    gathered = {
        node
        for node in nodes.walk(writer.last)
        if isinstance(node, indices.Entry) and moved.symbols <= node.symbols
    }
    if own and [text(node) for node in gathered] != [text(moved)]:
        rules = collect(sentences(*reasons, Message("steps.gather", d=math(moved))), raw, rules)
    elif reasons:
        rules = collect(sentences(*reasons), raw, rules)
    if variable.scalar:
        reason = sentences(Message("steps.scalar-variable", d=math(moved)), *identities)
        rules = collect(reason, g, ["simplify"])
    elif g is not raw or (isinstance(writer.last, Add) and not isinstance(g, Add)):
        rules = collect(sentences(_simplifying(raw, g), *identities), g, [*rules, "simplify"])
    if variable.symmetric and (mirror := mirrored(g, target)) is not g:
        g = simplified(problem, c.product(HALF, c.add(g, mirror)))[0]
        rules = collect(Message("steps.symmetrise", d=math(moved)), g, [*rules, "symmetrise"])

    subject = math(Grad(problem.named, target)) if own else problem.operator("gradient", variable)
    shown = labelled(problem, problem.present(g))
    reading = equation(D(problem.named, variable), _reading(subject, moved, own))
    claims = [Claim((writer.last, over(own, nodes.inner(shown, moved))))]
    claims += [Claim((shown, mirrored(shown, target, plain=True)))] * variable.symmetric
    reason = Message("steps.read-off", rule=reading)
    writer.write(reason, subject, EQUALS, shown, claims=claims, rules=[*rules, "read-off"])
    return g


def mirrored(g: Node, target: Node, plain: bool = False) -> Node:
    """The transpose of a matrix, or the entry across the diagonal from a general one."""
    if not target.scalar:
        return g.T if plain else c.transpose(g)
    swapped = indices.put(g, dict(zip(target.args[-2:], target.args[:-3:-1], strict=True)))
    return swapped if plain else c.canonical(swapped)


def _reading(subject: Math, moved: Node, own: list[Node]) -> Math:
    """∇J'dw, or tr(∇J'dW)."""
    slot = Sym("Ω", moved.shape)
    shown = math(over(own, nodes.inner(slot, moved)))
    plain, typeset = (f"({subject})", rf"\left({subject.latex}\right)") if own else (subject, subject.latex)
    return Math(shown.replace("Ω", plain, 1), shown.latex.replace(math(slot).latex, typeset, 1))


def conditions(problem: Problem, variable: Sym, second: bool = False) -> Iterator[Message]:
    """Where the objective has no derivative, or with `second` no second one."""
    parts = list(nodes.walk(problem.expression))
    # Squaring smooths a corner once, and a norm altogether.
    raised = {
        n.base for n in parts if isinstance(n, Power) and isinstance(n.exponent, Num) and n.exponent.value > 1
    }
    smooth = {
        n
        for n in raised
        if isinstance(n, Apply | Reduce) and n.name in (("norm2",) if second else ("norm2", "abs", "relu"))
    }
    bare = {arg for n in parts for arg in n.args if not (isinstance(n, Power) and arg in raised)}
    for node in parts:
        if variable not in node.symbols or node in smooth - bare:
            continue
        match node:
            case nodes.Relation():
                yield Message("steps.boundary", boundary=equation(node.left, node.right))
            case nodes.Call(name) if (u := said(node, "kink")) is not None:
                key = "steps.scalar-kink" if u.scalar else "steps.kink"
                yield Message(key, function=name, argument=math(u.arg if isinstance(u, nodes.Neg) else u))
            case Reduce("norm2" as name, u) | Apply("sqrt" as name, u) if not is_positive(c.canonical(u)):
                yield Message("steps.cusp", function=name, argument=math(u))
            case Reduce("det", u):
                yield Message("steps.needs-inverse", matrix=math(u))
