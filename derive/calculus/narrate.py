"""The lines of a differential: the rules applied in rounds, with a line and a reason for each round."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from derive.algebra import canonical as c
from derive.algebra.present import Presenter, arrays
from derive.calculus.adjoint import Pairing, is_linear
from derive.calculus.differential import Differentiator, is_waiting
from derive.calculus.problem import EQUALS, Writer, equation, formula, sentences
from derive.core import nodes
from derive.core.nodes import Add, D, Delta, Div, Mul, Neg, Node, Num, Reduce, Sym
from derive.message import Math, Message
from derive.notation.latex import math
from derive.notation.parse import parse
from derive.notation.text import text, tokens
from derive.operations.arithmetic import K
from derive.operations.operation import Rule

_SAMPLE_SHAPES = dict.fromkeys("abc", ("n",)) | dict.fromkeys("BC", ("n", "n"))
# Equal expressions that a reason shows. The tests check them.
CROSSING_IDENTITIES = {
    "steps.weights": ("sum(a.*b.*c)", "a'*(b.*c)", "(a.*b)'*c"),
    "steps.matrix-weights": ("sum(A.*B.*C)", "tr(A'*(B.*C))", "tr((A.*B)'*C)"),
}
_MOST_ROUNDS = 8  # lines for one kind of rule; the rounds after these share the last line


def identity(sample: Node) -> Math:
    """A rule at work on its sample, so that a reason cannot differ from what the rule does."""
    variables = sorted((s for s in sample.symbols if isinstance(s, Sym) and s is not K), key=c.order)
    waiting = D(sample, *variables)
    return formula(waiting, EQUALS, Differentiator(tuple(variables)).advance(waiting))


def _reason(fired: Sequence[Rule], constants: Sequence[Sym]) -> Message:
    notable = [rule for rule in dict.fromkeys(fired) if not rule.linear]
    chained = [identity(rule.sample) for rule in notable if rule.name == "chain" and rule.sample]
    parts = [Message("steps.chain", identities=chained)] if chained else []
    for rule in (rule for rule in notable if rule.name != "chain"):
        parts.append(Message(f"steps.{rule.name}", identity=rule.sample and identity(rule.sample)))
    parts = parts or [Message("steps.linear")]
    if constants:
        key = "steps.constant" if len(constants) == 1 else "steps.constants"
        parts.append(Message(key, names=[math(constant) for constant in constants]))
    return sentences(*parts)


def push_inward(
    writer: Writer,
    subject: Node,
    start: Node,
    variables: tuple[Sym, ...],
    known: Mapping[Node, Node] | None = None,
) -> Node:
    """Write the lines from d(subject) to the differential of `start`, its equal, and return that."""
    differentiator = Differentiator(variables, known or {})
    constants = [s for s in nodes.walk(start) if isinstance(s, Sym) and s not in variables]
    line, rounds = differentiator.push(start), 0
    lead: Node | None = D(subject, *variables)
    while lead is not None or is_waiting(line):
        line, rounds = differentiator.advance(line), rounds + 1
        if rounds < _MOST_ROUNDS or not is_waiting(line):
            fired, differentiator.fired = differentiator.fired, []
            # The constants are named where they have all dropped out.
            reason = _reason(fired, constants if not is_waiting(line) else ())
            line = _neaten(writer.problem.present, line)
            writer.equals(reason, line, [rule.name for rule in fired], lead)
            lead = None
    return line


def _scaled(present: Presenter, scalars: list[Node], body: Node) -> Node:
    """`body` times canonical scalars, which are set out as a coefficient is."""
    slot = Delta("·")
    frame = present(c.product(*scalars, slot))
    return nodes.rewrite(
        frame,
        lambda node, args: (
            body if node is slot else nodes.reassemble(node, args) if slot in node.symbols else node
        ),
    )


def _neaten(present: Presenter, line: Node) -> Node:
    """The same line, with the plain constants of each term gathered at its front."""
    scalars: list[Node] = []

    def bare(node: Node) -> Node:
        if node.scalar and all(part.scalar and not isinstance(part, Delta | D) for part in nodes.walk(node)):
            scalars.append(c.canonical(node))
            return nodes.ONE
        if (
            isinstance(node, Div)
            and node.bottom.scalar
            and all(part.scalar for part in nodes.walk(node.bottom))
        ):
            scalars.append(c.reciprocal(c.canonical(node.bottom)))
            return bare(node.top)
        if not is_linear(node):
            return (
                nodes.reassemble(node, [bare(node.args[0]), *node.args[1:]])
                if isinstance(node, Mul) and not node.scalar
                else node
            )
        if isinstance(node, Add):
            terms = [_neaten(present, term) for term in node.args]
            if all(isinstance(term, Neg) for term in terms) and node is not line:
                scalars.append(c.MINUS_ONE)
                return nodes.plus(*(-term for term in terms))
            return _positives_first(terms) if isinstance(terms[0], Neg) else nodes.plus(*terms)
        if isinstance(node, Div) and isinstance(node.bottom, Mul) and isinstance(node.bottom.args[0], Num):
            scalars.append(c.reciprocal(node.bottom.args[0]))
            return bare(node.top) / node.bottom.args[1]
        if isinstance(node, Div):
            return bare(node.top) / node.bottom
        return (
            node if isinstance(node, Delta | D) else nodes.reassemble(node, [bare(arg) for arg in node.args])
        )

    body = bare(line) if is_linear(line) else line
    return _scaled(present, scalars, body)


def _is_matrix(node: Node) -> bool:
    return 1 not in node.shape


def _explanation(rule: str, linear: Node) -> str | None:
    """The reason for an adjoint rule, or None if it only moves brackets."""
    moving = next(filter(is_linear, linear.args))
    match rule:
        case "transposed":
            return "steps.trace-transposed" if _is_matrix(linear) else "steps.scalar-transposed"
        case "left" | "right" if _is_matrix(moving) and not _is_matrix(linear):
            return "steps.own-trace"
        case "right" if _is_matrix(linear):
            return "steps.cyclic"
        case "left" if _is_matrix(linear) and not _is_matrix(moving):
            return "steps.cyclic"
        case "weights":
            return "steps.matrix-weights" if _is_matrix(linear) else "steps.weights"
        case "scalar-out" | "broadcast":
            return "steps.scalar-out"
        case "diag" | "diagonal" | "cases" | "running-sum":
            return f"steps.adjoint-{rule}"
    return None


_REORDERINGS = ("steps.trace-transposed", "steps.scalar-transposed", "steps.own-trace", "steps.cyclic")


def _turned(present: Presenter, shown: Node) -> Node:
    """The transpose of a product, with its factors spelled as they were."""
    if isinstance(shown, Neg):
        return -_turned(present, shown.arg)
    if isinstance(shown, Mul) and not shown.scalar:
        return nodes.reassemble(shown, [_turned(present, factor) for factor in reversed(shown.args)])
    form = c.canonical(shown)
    if isinstance(shown, Add):
        return shown if c.transpose(form) is form else shown.T
    return min(shown.T, present(c.transpose(form)), key=tokens)


def paired(present: Presenter, g: Node, linear: Node, whole: bool = True) -> Node:
    """⟨g, linear⟩ in print, with the scalars in front. Unless `whole`, a sum is taken term by term."""
    known = any(c.scale(sign, g) in present.spelled for sign in (1, -1))
    parts = []
    for term in (g,) if (whole or known) and c.terms(g) else _terms(g):
        coefficient, scalars, word = c.split(term)
        if not word or all(map(c.is_ones, word)):
            body = Reduce("sum", linear) if word else linear
        else:
            other = _turned(present, present(c.product(Num(1 if coefficient > 0 else -1), *word)))
            body, coefficient = linear * other if linear.shape[0] == 1 else other * linear, abs(coefficient)
            body = body if body.scalar else nodes.reassemble(Reduce("tr", body), [body])
        parts.append(_scaled(present, [Num(coefficient), *scalars], body))
    return _positives_first(parts)


def _terms(form: Node) -> tuple[Node, ...]:
    """The terms of a sum, or of a number times a sum, with the longest first as in the result."""
    coefficient, scalars, word = c.split(form)
    terms = c.terms(c.scale(coefficient, word[0]) if len(word) == 1 and not scalars else form)
    return tuple(sorted(terms, key=lambda term: -arrays(term)))


def _positives_first(parts: list[Node]) -> Node:
    return nodes.plus(nodes.ZERO, *sorted(parts, key=lambda part: isinstance(part, Neg)))


def isolate(writer: Writer, differential: Node, moved: Delta) -> tuple[Node, list[str]]:
    """Write the lines that bring `differential` to ⟨G, moved⟩. Returns G and the rules not yet in a line.

    A line either reorders factors or takes elementwise ones across, each as far as that goes.
    """
    pairing, present, rounds = Pairing.of(differential), writer.problem.present, 0
    while not pairing.finished:
        crossing, rounds = rounds % 2 == 1, rounds + 1
        allowed = partial(_allowed, crossing)
        while pairing.advance(allowed):
            pass
        keys = dict.fromkeys(filter(None, (_explanation(*fired) for fired in pairing.fired)))
        if "steps.own-trace" in keys:  # which says that factors are cycled
            keys.pop("steps.cyclic", None)
        if keys and (rounds < _MOST_ROUNDS or pairing.finished):
            line = _positives_first([paired(present, g, e, e is not moved) for e, g in pairing.pairs.items()])
            if text(line) != text(writer.last):
                reasons = [*map(_explained, keys), *[Message("steps.cancel")] * nodes.is_zero(line)]
                writer.equals(sentences(*reasons), line, [f"adjoint-{rule}" for rule, _ in pairing.fired])
                pairing.fired = []
    return pairing.coefficient(moved), [f"adjoint-{rule}" for rule, _ in pairing.fired]


def _explained(key: str) -> Message:
    sides = [parse(side, _SAMPLE_SHAPES)[0] for side in CROSSING_IDENTITIES.get(key, ())]
    return Message(key, identity=equation(*sides))


def _allowed(crossing: bool, rule: str, linear: Node) -> bool:
    key = _explanation(rule, linear)
    return key is None or (key in _REORDERINGS) != crossing
