"""The gradient: simplify, differentiate, isolate the differential, tidy, and read it off."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial

from derive.algebra import canonical as c
from derive.algebra.signs import is_positive
from derive.algebra.tidy import Tidier, cost, function_values
from derive.calculus.differential import per_unit
from derive.calculus.narrate import isolate, paired, push_inward
from derive.calculus.problem import EQUALS, Claim, Problem, Writer, equation, formula, sentences
from derive.core import nodes
from derive.core.nodes import HALF, ONE, Add, Apply, D, Mul, Node, Num, Power, Reduce, Sym
from derive.derivation import Derivation
from derive.message import Math, Message
from derive.notation.latex import math
from derive.notation.text import text
from derive.operations import call, said
from derive.operations.arithmetic import COLUMN, U

_exp, _log, _sigmoid, _softplus = (partial(Apply, name) for name in ("exp", "log", "sigmoid", "softplus"))
# Shown as the reason where `identities` recognised a function. The tests check each of them.
IDENTITIES = {
    "sigmoid": (ONE / (ONE + _exp(-U)), _sigmoid(U)),
    "softplus": (_softplus(U), _log(ONE + _exp(U)), -_log(_sigmoid(-U)), -_log(ONE - _sigmoid(U))),
    "tanh": ((_exp(U) - _exp(-U)) / (_exp(U) + _exp(-U)), Apply("tanh", U)),
    "complement": (_sigmoid(-U), ONE - _sigmoid(U)),
    "reflected": (_softplus(-U), _softplus(U) - U),
    "softmax": (call("softmax", COLUMN), _exp(COLUMN) / Reduce("sum", _exp(COLUMN))),
    "logsumexp": (call("logsumexp", COLUMN), _log(Reduce("sum", _exp(COLUMN)))),
    "log-softmax": (_log(call("softmax", COLUMN)), COLUMN - call("logsumexp", COLUMN)),
}


@dataclass(frozen=True, repr=False)
class Gradient(Derivation):
    """`brief` is the result in canonical form, with the objective's symbol wherever that appears."""

    brief: Node = nodes.ZERO


def identity_reasons(used: Iterable[str]) -> list[Message]:
    return [
        Message("steps.identity", identity=equation(*IDENTITIES[name]))
        if name in IDENTITIES
        else Message(f"steps.{name}")
        for name in used
    ]


@lru_cache(maxsize=16)
def tidy(problem: Problem, form: Node, *models: Node) -> tuple[Node, list[Message]]:
    """A canonical expression, tidied, with the identities that this took.

    Where the objective is a product or quotient that appears in it, the objective's symbol stands there.
    """
    tidier, whole = Tidier(problem.expression, *models), c.canonical(problem.expression)
    if sum(not factor.symbols.isdisjoint(problem.variables) for factor in c.split(whole).scalars) > 1:
        form = nodes.rewrite(
            form, lambda node, args: _abbreviate(c.rebuild(node, args), whole, Sym(problem.label))
        )
    return tidier(form), identity_reasons(tidier.used)


def _abbreviate(node: Node, whole: Node, label: Sym) -> Node:
    own = dict(map(c.base_and_exponent, c.split(node).scalars if isinstance(node, Mul) else ()))
    for base, exponent in map(c.base_and_exponent, c.split(whole).scalars):
        k = own.get(base)
        if base.symbols and not (
            isinstance(k, Num) and isinstance(exponent, Num) and k.value / exponent.value >= 1
        ):
            return node
    return c.product(label, node, c.reciprocal(whole))


def labelled(problem: Problem, shown: Node) -> Node:
    """For a line: the objective's symbol carries its meaning."""
    return nodes.replace(shown, {Sym(problem.label): problem.named})


def simplify(writer: Writer) -> Node:
    """Write the objective in the functions that make it short and its derivative plain."""
    problem = writer.problem
    tidier, form = Tidier(problem.expression), c.canonical(problem.expression)
    known = tidier.recognise(form)
    if known is not form:
        writer.equals(sentences(*identity_reasons(tidier.used)), problem.present(known), list(tidier.used))
    short = tidier(known) if function_values(known) else known
    if len(function_values(short)) < len(function_values(known)) and cost(short) < cost(known):
        mirrored = any(node.name == "softplus" for node in function_values(known) - function_values(short))
        reasons = [*identity_reasons(["reflected"] * mirrored), Message("steps.cancel")]
        writer.equals(sentences(*reasons), problem.present(short), ["tidy"])
    return writer.last


def gradient(problem: Problem, variable: Sym) -> Gradient:
    writer, moved = Writer(problem), nodes.delta(variable)
    writer.state("definition", Message("steps.objective"), problem.named, EQUALS, problem.expression)
    differential = push_inward(writer, problem.named, simplify(writer), (variable,))
    rules: list[str] = []
    if variable.scalar:
        raw = per_unit(differential, variable)
    else:
        raw, rules = isolate(writer, differential, moved)
    g, identities = tidy(problem, raw)

    def collect(reason: Message, form: Node, rules: list[str]) -> list[str]:
        """Write ⟨form, dX⟩, unless the last line says that already. Returns the rules still to be shown."""
        line = paired(problem.present, form, moved)
        if text(line) == text(writer.last):
            return rules
        writer.equals(reason, labelled(problem, line), rules)
        return []

    if variable.scalar:
        rules = collect(sentences(Message("steps.scalar-variable", d=math(moved)), *identities), g, ["tidy"])
    elif g is not raw or (isinstance(writer.last, Add) and not isinstance(g, Add)):
        reason = Message("steps.collect" if cost(g) > cost(raw) - 12 else "steps.cancel")
        rules = collect(sentences(reason, *identities), g, [*rules, "tidy"])
    notes = list(conditions(problem, variable))
    if variable.symmetric:
        if c.transpose(g) is not g:
            g = tidy(problem, c.product(HALF, c.add(g, c.transpose(g))))[0]
            rules = collect(Message("steps.symmetrise", d=math(moved)), g, [*rules, "symmetrise"])
        notes.append(Message("steps.symmetric-convention", name=math(variable)))

    subject, shown = problem.operator("gradient", variable), labelled(problem, problem.present(g))
    reading = formula(D(problem.named, variable), EQUALS, _reading(subject, moved))
    claims = [Claim((writer.last, nodes.inner(shown, moved)))]
    claims += [Claim((shown, shown.T))] * variable.symmetric
    writer.write(
        Message("steps.read-off", rule=reading),
        subject,
        EQUALS,
        shown,
        claims=claims,
        rules=[*rules, "read-off"],
    )
    whole = problem.present(c.substitute(g, {Sym(problem.label): c.canonical(problem.expression)}))
    done = writer.finish(Message("steps.gradient", name=math(variable)), subject, whole, notes)
    return Gradient(**vars(done), brief=g)


def _reading(subject: Math, moved: Node) -> Math:
    """∇J'dw, or tr(∇J'dW)."""
    shown = math(nodes.inner(Sym("G", moved.shape), moved))
    return Math(shown.replace("G", subject, 1), shown.latex.replace("G", subject.latex, 1))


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
                yield Message(key, function=name, argument=math(u))
            case Reduce("norm2" as name, u) | Apply("sqrt" as name, u) if not is_positive(c.canonical(u)):
                yield Message("steps.cusp", function=name, argument=math(u))
            case Reduce("det", u):
                yield Message("steps.needs-inverse", matrix=math(u))
