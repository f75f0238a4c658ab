"""Second order: the differential of the gradient, as a product with a direction or as a matrix."""

from __future__ import annotations

from dataclasses import dataclass

from derive.algebra import canonical as c
from derive.calculus.gradient import Gradient, conditions
from derive.calculus.jacobian import NoFormula, jacobian
from derive.calculus.narrate import Narrator
from derive.calculus.partials import Differentials, Partials, general_entry
from derive.calculus.passage import Form, by_index, to_matrices
from derive.calculus.problem import EQUALS, Claim, Problem, Writer, equation, sentences
from derive.calculus.simplify import labelled, simplified
from derive.core import indices, nodes
from derive.core.indices import Index
from derive.core.nodes import Node, Sym
from derive.derivation import Derivation
from derive.message import Math, Message
from derive.notation.latex import math, symbol
from derive.notation.text import text, tokens


def directions(problem: Problem) -> dict[Sym, Sym]:
    """A symbol for the direction in which each variable moves."""
    taken, result = set(problem.reserved), {}
    for variable in problem.variables:
        wishes = "v u p" if 1 in variable.shape else "V U E"
        name = nodes.fresh_name(
            wishes if len(problem.variables) == 1 else f"{wishes[0]}_{variable.name}", taken
        )
        taken.add(name)
        result[variable] = Sym(name, variable.shape, nodes.delta(variable).assumption)
    return result


@dataclass(frozen=True)
class _Second:
    """The lines up to the simplified derivative of the gradient, or of its general entry at `own`.

    `form` may hold the symbols of the objective and of the gradient, which `names` explains.
    """

    writer: Writer
    form: Node
    names: dict[Node, Node]
    own: list[Index]
    wanted: Form

    def line(self, form: Node) -> Node:
        return nodes.replace(self.writer.problem.present(form), self.names)

    def finish(
        self, title: str, variable: Sym, subject: Math, form: Node, notes: list[Message], *more: Index
    ) -> Derivation:
        problem = self.writer.problem
        meanings = {
            symbol: c.canonical(problem.definitions.hide(named)) for symbol, named in self.names.items()
        }
        result = indices.closed(problem.present(c.substitute(form, meanings)), [*self.own, *more])
        whole = problem.operator("hessian", variable) if title == "steps.hessian" else Math("", "")
        matrices = to_matrices(self.writer, whole, result, self.wanted)
        if self.wanted == "matrix" and matrices is not None:
            subject, result = whole or subject, matrices
        notes = [*notes, *conditions(problem, variable, second=True)]
        return self.writer.finish(Message(title, name=math(variable)), subject, result, notes)


def _differentiate(
    problem: Problem, gradient: Gradient, variable: Sym, view: Differentials, wanted: Form
) -> _Second:
    """Where the objective appears in its own gradient, as a quotient does, dJ = g'dw keeps this short."""
    writer, brief = Writer(problem), gradient.brief
    bracket = not isinstance(brief, nodes.Add) and any(
        isinstance(atom, nodes.Add) and Sym(problem.label) in atom.symbols for atom in c.split(brief).word
    )
    reuses = bracket and view.variables == (variable,) and not (brief.indices or problem.definitions.bodies)
    name = nodes.fresh_name("g G" if gradient.expression.shape[1:] == (1,) else "G", problem.taken)
    stated = nodes.rewrite(
        gradient.expression,
        lambda node, args: args[0] if isinstance(node, indices.Alias) else node.func(*args),
    )
    g = nodes.Named(name, labelled(problem, problem.present(brief)) if reuses else stated)
    names: dict[Node, Node] = {Sym(problem.label): problem.named, Sym(name, g.shape): g}
    own, body = indices.opened(g.arg)
    lead = indices.entry(g, *own)
    writer.defined.add(name)
    reason, pieces = Message("steps.the-gradient"), (EQUALS, gradient.subject, EQUALS, problem.spelled(body))
    if gradient.verified:
        writer.state("definition", reason, lead, *pieces)
    else:  # What is built on it can be no surer than it is.
        writer.write(reason, lead, *pieces, claims=[Claim((nodes.Grad(problem.named, variable), g.arg))])
    known: dict[Node, Node] = {problem.named: nodes.inner(g, nodes.delta(variable))} if reuses else {}
    raw = Narrator(writer, view, known).derive(lead, body)
    form = c.canonical(nodes.replace(raw, {named: symbol for symbol, named in names.items()}))
    form = _in_terms_of(form, brief, Sym(name, g.shape)) if reuses else form
    form, identities = simplified(problem, form, body)
    second = _Second(writer, form, names, own, wanted)
    # A partial derivative ends here, and a differential has a line to come.
    if (
        text(second.line(form)) != text(raw)
        if isinstance(view, Partials)
        else tokens(second.line(form)) < tokens(raw) - 2
    ):
        writer.equals(sentences(Message("steps.collect"), *identities), second.line(form), ["simplify"])
    return second


def _in_terms_of(form: Node, gradient: Node, g: Node) -> Node:
    """The gradient is a multiple of a product of matrices, so that product is a multiple of g."""
    patterns = [(c.split(gradient), g), (c.split(c.transpose(gradient)), c.transpose(g))]

    def rule(old: Node, args: list[Node]) -> Node:
        node = c.rebuild(old, args)
        factors = node.args if isinstance(node, nodes.Mul) else (node,)
        for (coefficient, scalars, word), whole in patterns:
            for k in (k for k in range(len(factors)) if factors[k : k + len(word)] == word):
                scale = c.reciprocal(c.join(coefficient, scalars, ()))
                return c.product(*factors[:k], whole, *factors[k + len(word) :], scale)
        return node

    return nodes.rewrite(form, rule)


def product(
    problem: Problem, gradient: Gradient, variable: Sym, by: tuple[Sym, ...], form: Form = None
) -> Derivation:
    """The rows of the Hessian that belong to `variable`, times a direction for the variables `by`."""
    problem = by_index(problem) if form == "index" else problem
    return _along(
        _differentiate(problem, gradient, variable, Differentials(problem, *by), form), variable, by, []
    )


def _along(second: _Second, variable: Sym, by: tuple[Sym, ...], notes: list[Message]) -> Derivation:
    writer, problem = second.writer, second.writer.problem
    along = {nodes.delta(v): direction for v, direction in directions(problem).items() if v in by}
    operator, direction = problem.operator("hessian", variable), math(next(iter(along.values())))
    brackets = "[]" if 1 not in variable.shape or len(by) > 1 or second.own else ("*", "")
    names = ", ".join(map(math, along.values())), ", ".join(math(v).latex for v in along.values())
    subject = Math(
        operator + names[0].join(brackets), operator.latex + names[1].join(brackets).replace("*", " ")
    )
    result = c.substitute(second.form, dict(along))
    shown = second.line(result)
    reason = Message("steps.along", direction=direction, d=math(next(iter(along))))
    claim = Claim((nodes.replace(writer.last, along), shown))
    writer.write(
        reason, subject := _at(subject, second.own), EQUALS, shown, claims=[claim], rules=["read-off"]
    )
    return second.finish("steps.hessian-product", variable, subject, result, notes)


def _at(subject: Math, own: list[Index]) -> Math:
    plain, typeset = "".join(index.name for index in own), "".join(symbol(index.name) for index in own)
    return Math(f"{subject}_{plain}", f"{{{subject.latex}}}_{{{typeset}}}") if own else subject


def hessian(
    problem: Problem, gradient: Gradient, variable: Sym, by: Sym, form: Form = None
) -> tuple[Derivation, bool]:
    """The Hessian's block for two variables, and True; or, where no matrix can be written, its product."""
    problem = by_index(problem) if form == "index" else problem
    vectors = variable.shape[1:] == by.shape[1:] == (1,)
    if vectors and indices.has_indices(problem.expression):
        target = general_entry(problem, by, gradient.expression)
        if by.scalar or (
            target.scalar and (gradient.expression.scalar or isinstance(gradient.expression, indices.Stack))
        ):
            return _by_entries(
                _differentiate(problem, gradient, variable, Partials(problem, target), form), variable, target
            ), True
    second = _differentiate(problem, gradient, variable, Differentials(problem, by), form)
    writer, moved = second.writer, nodes.delta(by)
    try:
        if not vectors or second.own:
            raise NoFormula
        matrix, identities = simplified(problem, jacobian(second.form, moved), gradient.expression)
    except NoFormula:
        return _along(second, variable, (by,), [Message("steps.no-matrix")]), False
    subject, shown = problem.operator("hessian", variable), second.line(matrix)
    slot = math(moved)
    rule = equation(
        nodes.D(writer.lines[0].lead, by), Math(f"{subject}*{slot}", rf"{subject.latex}\, {slot.latex}")
    )
    reasons = [Message("steps.read-off", rule=rule), *identities]
    if any(isinstance(node, nodes.Diag) for node in nodes.walk(matrix)):
        reasons.append(Message("steps.as-diag"))
    claim = Claim((writer.last, shown * moved))
    writer.write(sentences(*reasons), subject, EQUALS, shown, claims=[claim], rules=["jacobian"])
    return second.finish("steps.hessian", variable, subject, matrix, []), True


def _by_entries(second: _Second, variable: Sym, target: Node) -> Derivation:
    more = indices.free(target)
    subject = _at(second.writer.problem.operator("hessian", variable), [*second.own, *more])
    return second.finish("steps.hessian", variable, subject, second.form, [], *more)
