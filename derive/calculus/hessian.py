"""Second order: the differential of the gradient, as a product with a direction or as a matrix."""

from __future__ import annotations

from dataclasses import dataclass

from derive.algebra import canonical as c
from derive.calculus.gradient import Gradient, conditions, labelled, tidy
from derive.calculus.jacobian import NoFormula, jacobian
from derive.calculus.narrate import push_inward
from derive.calculus.problem import EQUALS, Claim, Problem, Writer, formula, sentences
from derive.core import nodes
from derive.core.nodes import Node, Sym
from derive.derivation import Derivation
from derive.message import Math, Message
from derive.notation.latex import math
from derive.notation.text import tokens


def directions(problem: Problem) -> dict[Sym, Sym]:
    """A symbol for the direction in which each variable moves."""
    taken, result = set(problem.taken), {}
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
    """The lines up to the tidied differential of the gradient, and that differential.

    `form` may hold the symbols of the objective and of the gradient, which `names` explains.
    """

    writer: Writer
    form: Node
    names: dict[Node, Node]

    def line(self, form: Node) -> Node:
        return nodes.replace(self.writer.problem.present(form), self.names)

    def result(self, form: Node) -> Node:
        meanings = {symbol: c.canonical(named) for symbol, named in self.names.items()}
        return self.writer.problem.present(c.substitute(form, meanings))


def _differentiate(problem: Problem, gradient: Gradient, variable: Sym, by: tuple[Sym, ...]) -> _Second:
    """Where the objective appears in its own gradient, as a quotient does, dJ = g'dw keeps this short."""
    writer, brief = Writer(problem), gradient.brief
    bracket = not isinstance(brief, nodes.Add) and any(
        isinstance(atom, nodes.Add) and Sym(problem.label) in atom.symbols for atom in c.split(brief).word
    )
    reuses = bracket and by == (variable,)
    name = nodes.fresh_name("g G" if gradient.expression.shape[1] == 1 else "G", problem.taken)
    g = nodes.Named(name, labelled(problem, problem.present(brief)) if reuses else gradient.expression)
    names: dict[Node, Node] = {Sym(problem.label): problem.named, Sym(name, g.shape): g}
    writer.state("definition", Message("steps.the-gradient"), g, EQUALS, gradient.subject, EQUALS, g.arg)
    known: dict[Node, Node] = {problem.named: nodes.inner(g, nodes.delta(variable))} if reuses else {}
    raw = push_inward(writer, g, g.arg, by, known)
    form = c.canonical(nodes.replace(raw, {named: symbol for symbol, named in names.items()}))
    form, identities = tidy(problem, _in_terms_of(form, brief, Sym(name, g.shape)) if reuses else form, g.arg)
    second = _Second(writer, form, names)
    if tokens(second.line(form)) < tokens(raw) - 2:
        writer.equals(sentences(Message("steps.collect"), *identities), second.line(form), ["tidy"])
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


def product(problem: Problem, gradient: Gradient, variable: Sym, by: tuple[Sym, ...]) -> Derivation:
    """The rows of the Hessian that belong to `variable`, times a direction for the variables `by`."""
    return _along(_differentiate(problem, gradient, variable, by), variable, by, [])


def _along(second: _Second, variable: Sym, by: tuple[Sym, ...], notes: list[Message]) -> Derivation:
    writer, problem = second.writer, second.writer.problem
    along = {nodes.delta(v): direction for v, direction in directions(problem).items() if v in by}
    operator, direction = problem.operator("hessian", variable), math(next(iter(along.values())))
    brackets = "[]" if 1 not in variable.shape or len(by) > 1 else ("*", "")
    names = ", ".join(map(math, along.values())), ", ".join(math(v).latex for v in along.values())
    subject = Math(
        operator + names[0].join(brackets), operator.latex + names[1].join(brackets).replace("*", " ")
    )
    result = c.substitute(second.form, dict(along))
    shown = second.line(result)
    reason = Message("steps.along", direction=direction, d=math(next(iter(along))))
    claim = Claim((nodes.replace(writer.last, along), shown))
    writer.write(reason, subject, EQUALS, shown, claims=[claim], rules=["read-off"])
    notes = [*notes, *conditions(problem, variable, second=True)]
    return writer.finish(
        Message("steps.hessian-product", name=math(variable)), subject, second.result(result), notes
    )


def hessian(problem: Problem, gradient: Gradient, variable: Sym, by: Sym) -> tuple[Derivation, bool]:
    """The Hessian's block for two variables, and True; or, where no matrix can be written, its product."""
    second = _differentiate(problem, gradient, variable, (by,))
    writer, moved = second.writer, nodes.delta(by)
    try:
        if variable.shape[1] != 1 or by.shape[1] != 1:
            raise NoFormula
        matrix, identities = tidy(problem, jacobian(second.form, moved), gradient.expression)
    except NoFormula:
        return _along(second, variable, (by,), [Message("steps.no-matrix")]), False
    subject, shown = problem.operator("hessian", variable), second.line(matrix)
    slot = math(moved)
    rule = formula(
        nodes.D(writer.lines[0].lead, by),
        EQUALS,
        Math(f"{subject}*{slot}", rf"{subject.latex}\, {slot.latex}"),
    )
    reasons = [Message("steps.read-off", rule=rule), *identities]
    if any(isinstance(node, nodes.Diag) for node in nodes.walk(matrix)):
        reasons.append(Message("steps.as-diag"))
    writer.write(
        sentences(*reasons),
        subject,
        EQUALS,
        shown,
        claims=[Claim((writer.last, shown * moved))],
        rules=["jacobian"],
    )
    notes = list(conditions(problem, variable, second=True))
    return writer.finish(
        Message("steps.hessian", name=math(variable)), subject, second.result(matrix), notes
    ), True
