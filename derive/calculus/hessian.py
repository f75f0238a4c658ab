"""Second order: the differential of the gradient, as a product with a direction or as a matrix."""

from __future__ import annotations

from derive import nodes
from derive.algebra import canonical as c
from derive.calculus.gradient import complete, conditions, labelled, tidy
from derive.calculus.jacobian import NoFormula, jacobian
from derive.calculus.narrate import push_inward
from derive.calculus.problem import EQUALS, Claim, Problem, Writer, formula, sentences
from derive.derivation import Derivation
from derive.message import Math, Message
from derive.nodes import Node, Sym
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


def _differentiate(problem: Problem, gradient: Derivation, variables: tuple[Sym, ...]) -> tuple[Writer, Node]:
    """The lines up to the tidied differential of the gradient, and that differential."""
    writer = Writer(problem)
    name = nodes.fresh_name("g G" if gradient.expression.shape[1] == 1 else "G", problem.taken)
    g = nodes.Named(name, gradient.expression)
    writer.state("definition", Message("steps.the-gradient"), g, EQUALS, gradient.subject, EQUALS, g.arg)
    raw = push_inward(writer, g, g.arg, variables)
    form, identities = tidy(problem, c.canonical(raw), g.arg)
    shown = labelled(problem, problem.present(form))
    if tokens(shown) < tokens(raw) - 2:
        writer.equals(sentences(Message("steps.collect"), *identities), shown, ["tidy"])
    return writer, form


def product(problem: Problem, gradient: Derivation, variable: Sym, by: tuple[Sym, ...]) -> Derivation:
    """The rows of the Hessian that belong to `variable`, times a direction for the variables `by`."""
    writer, form = _differentiate(problem, gradient, by)
    return _along(writer, form, variable, by, [])


def _along(
    writer: Writer, form: Node, variable: Sym, by: tuple[Sym, ...], notes: list[Message]
) -> Derivation:
    problem = writer.problem
    along = {nodes.delta(v): direction for v, direction in directions(problem).items() if v in by}
    operator, direction = problem.operator("hessian", variable), math(next(iter(along.values())))
    brackets = "[]" if 1 not in variable.shape or len(by) > 1 else ("*", "")
    names = ", ".join(map(math, along.values())), ", ".join(math(v).latex for v in along.values())
    subject = Math(
        operator + names[0].join(brackets), operator.latex + names[1].join(brackets).replace("*", " ")
    )
    result = c.substitute(form, dict(along))
    shown = labelled(problem, problem.present(result))
    reason = Message("steps.along", direction=direction, d=math(next(iter(along))))
    claim = Claim((nodes.replace(writer.last, along), shown))
    writer.write(reason, subject, EQUALS, shown, claims=[claim], rules=["read-off"])
    notes = [*notes, *conditions(problem, variable, second=True)]
    return writer.finish(
        Message("steps.hessian-product", name=math(variable)), subject, complete(problem, result), notes
    )


def hessian(problem: Problem, gradient: Derivation, variable: Sym, by: Sym) -> tuple[Derivation, bool]:
    """The Hessian's block for two variables, and True; or, where no matrix can be written, its product."""
    writer, form = _differentiate(problem, gradient, (by,))
    moved = nodes.delta(by)
    try:
        if variable.shape[1] != 1 or by.shape[1] != 1:
            raise NoFormula
        matrix, identities = tidy(problem, jacobian(form, moved), gradient.expression)
    except NoFormula:
        return _along(writer, form, variable, (by,), [Message("steps.no-matrix")]), False
    subject, shown = problem.operator("hessian", variable), labelled(problem, problem.present(matrix))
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
        Message("steps.hessian", name=math(variable)), subject, complete(problem, matrix), notes
    ), True
