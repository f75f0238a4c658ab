"""Simplifying for a derivation: the objective before it is differentiated, and a derivative after."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache, partial

from derive.algebra import canonical as c
from derive.algebra import identities
from derive.algebra.definitions import abbreviated
from derive.algebra.factoring import expand
from derive.algebra.present import Presenter
from derive.algebra.simplify import Simplifier, cost, everywhere, function_values
from derive.calculus.problem import Problem, Writer, equation, sentences
from derive.check.checker import Checker
from derive.core import nodes
from derive.core.indices import ProductOver, relettered
from derive.core.nodes import ONE, Apply, MapRows, Node, Reduce, Sym
from derive.message import Message
from derive.operations import call
from derive.operations.arithmetic import COLUMN, SQUARE, U

_exp, _log, _sigmoid, _softplus = (partial(Apply, name) for name in ("exp", "log", "sigmoid", "softplus"))
# Shown as the reason where `identities` recognised a function. The tests check each of them.
IDENTITIES = {
    "sigmoid": (ONE / (ONE + _exp(-U)), _sigmoid(U)),
    "softplus": (_softplus(U), _log(ONE + _exp(U)), -_log(_sigmoid(-U)), -_log(ONE - _sigmoid(U))),
    "tanh": (
        Apply("tanh", U),
        Apply("sinh", U) / Apply("cosh", U),
        (_exp(U) - _exp(-U)) / (_exp(U) + _exp(-U)),
    ),
    "complement": (_sigmoid(-U), ONE - _sigmoid(U)),
    "reflected": (_softplus(-U), _softplus(U) - U),
    "softmax": (call("softmax", COLUMN), _exp(COLUMN) / Reduce("sum", _exp(COLUMN))),
    "log-det": (call("logdet", SQUARE), _log(call("det", SQUARE))),
    "log-softmax": (_log(call("softmax", COLUMN)), COLUMN - call("logsumexp", COLUMN)),
    "logsumexp": (call("logsumexp", COLUMN), _log(Reduce("sum", _exp(COLUMN)))),
}
# These shorten a result, but would take the objective away from the form that its reader knows.
_NOT_FOR_OBJECTIVES = ("softplus", "labels", "totals", "log-det")
_LARGEST_WRITTEN_OUT = 400  # nodes


def identity_reasons(used: Iterable[str]) -> list[Message]:
    return [
        Message("steps.identity", identity=equation(*IDENTITIES[name]))
        if name in IDENTITIES
        else Message(f"steps.{name}")
        for name in used
    ]


@lru_cache(maxsize=16)
def simplified(problem: Problem, form: Node, *models: Node) -> tuple[Node, list[Message]]:
    """A canonical expression at its shortest, with the identities that this took.

    The reader's definitions stand as symbols. So does the objective, if it is a product or quotient.
    """
    names, whole = problem.definitions, c.canonical(problem.hidden)
    if sum(problem.varies(factor) for factor in c.split(whole).scalars) > 1:
        form = abbreviated(form, whole, Sym(problem.label))

    sums = [
        other
        for part in problem.parts
        if isinstance(part, nodes.Add) and form.indices
        for other in relettered(part, form)
    ]

    def shortest(start: Node) -> tuple[Node, list[Message]]:
        simplifier = Simplifier(*problem.models, *map(names.hide, models), *sums)
        found = simplifier(names.fold(start))
        return simplifier(names.fold(found)) if names.bodies else found, identity_reasons(simplifier.used)

    options = [shortest(form)]
    if names.bodies and names.fold(whole := expand(form)) is not expand(names.fold(form)):
        options.append(shortest(whole))
    if names.bodies.keys() & form.symbols and names.show(form).order[0] < _LARGEST_WRITTEN_OUT:
        # What cancels may show only once the definitions are written out.
        simplifier = Simplifier(problem.expression)
        found, reasons = shortest(simplifier(names.written_out(form)))
        options.append(
            (
                found,
                list(
                    dict.fromkeys(
                        [Message("steps.by-definitions"), *identity_reasons(simplifier.used), *reasons]
                    )
                ),
            )
        )
    return min(options, key=lambda option: cost(option[0]))


def labelled(problem: Problem, shown: Node) -> Node:
    """For a line: the objective's symbol carries its meaning."""
    return nodes.replace(shown, {Sym(problem.label): problem.named})


def simplify_objective(writer: Writer) -> Node:
    """Write the objective in the functions that make it short and its derivative plain."""
    problem = writer.problem
    form = _logarithms_of_products(writer, c.canonical(problem.hidden))
    simplifier = Simplifier(*problem.models, spared=_NOT_FOR_OBJECTIVES)
    known = simplifier.recognise(form)
    if known is not form:
        writer.equals(
            sentences(*identity_reasons(simplifier.used)), problem.present(known), list(simplifier.used)
        )
    known = _logarithms_of_shares(writer, known)
    simplifier.used = {}
    split = simplifier.recognise(everywhere(known, identities.logarithms))
    if split is not known and simplifier.used:
        reasons = [Message("steps.split-logarithm"), *identity_reasons(simplifier.used)]
        writer.equals(sentences(*reasons), problem.present(known := split), ["logarithms"])
    short = simplifier(known) if function_values(known) else known
    if len(function_values(short)) < len(function_values(known)) and cost(short) < cost(known):
        mirrored = any(node.name == "softplus" for node in function_values(known) - function_values(short))
        reasons = [*identity_reasons(["reflected"] * mirrored), Message("steps.cancel")]
        writer.equals(sentences(*reasons), problem.present(short), ["simplify"])
    return writer.last


def _with_logarithm_of(problem: Problem, form: Node, kind: type[Node]) -> Node | None:
    """`form`, with such a part written out if a definition hides it; None if it has no logarithm of one."""
    bodies = problem.definitions.bodies
    hidden = {s: c.canonical(b) for s, b in bodies.items() if any(isinstance(n, kind) for n in nodes.walk(b))}
    whole = c.substitute(form, hidden)
    logarithms = (node.arg for node in nodes.walk(whole) if isinstance(node, Apply) and node.name == "log")
    parts = (part for inside in logarithms for part in (inside, *inside.args))
    return whole if any(isinstance(c.base_and_exponent(part)[0], kind) for part in parts) else None


def _logarithms_of_shares(writer: Writer, form: Node) -> Node:
    problem = writer.problem
    whole = _with_logarithm_of(problem, form, MapRows)
    if whole is None or (split := everywhere(whole, identities.logarithms)) is whole:
        return form
    simplifier = Simplifier(*problem.models)
    short = simplifier.recognise(expand(split, simplifier.kept))
    reasons = identity_reasons(["log-softmax", "cancel", *simplifier.used])
    writer.equals(sentences(*reasons), Presenter(*problem.models, by_rows=True)(short), ["logarithms"])
    return short


def _logarithms_of_products(writer: Writer, form: Node) -> Node:
    """A likelihood's factors are positive, and from here on lines are checked where they are."""
    problem = writer.problem
    if (whole := _with_logarithm_of(problem, form, ProductOver)) is None:
        return form
    summed = everywhere(whole, identities.logarithm_of_product)
    simplifier = Simplifier(*problem.models, spared=_NOT_FOR_OBJECTIVES)
    split = simplifier.recognise(everywhere(summed, partial(identities.logarithms, positive=True)))
    writer.checker = Checker(problem.expression, problem.definitions.show(split))
    writer.notes.append(Message("steps.positive-factors"))
    writer.equals(Message("steps.log-product"), problem.present(summed), ["logarithms"])
    if split is not summed:
        reasons = [Message("steps.split-logarithm"), *identity_reasons(simplifier.used)]
        writer.equals(sentences(*reasons), problem.present(split), ["logarithms"])
    return split
