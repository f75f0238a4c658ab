"""The lines that move constant factors off the differential, until it reads ⟨G, dX⟩."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from derive.algebra import canonical as c
from derive.algebra.factoring import expand
from derive.algebra.present import Presenter, arrays
from derive.algebra.simplify import Simplifier
from derive.calculus.adjoint import Pairing, is_differential, is_linear
from derive.calculus.neaten import positives_first, scaled
from derive.calculus.problem import Writer, equation, sentences
from derive.core import nodes
from derive.core.indices import Index, SumOver
from derive.core.nodes import Add, Delta, Div, Hadamard, Mul, Neg, Node, Num, Reduce, Sym
from derive.message import Message
from derive.notation.text import text, tokens

_a, _b, _c = (Sym(name, ("n", 1)) for name in "abc")
_A, _B, _C = (Sym(name, ("n", "d")) for name in "ABC")
# Equal expressions that a reason shows. The tests check them.
CROSSING_IDENTITIES = {
    "steps.weights": (Reduce("sum", Hadamard(_a, _b, _c)), _a.T * Hadamard(_b, _c), Hadamard(_a, _b).T * _c),
    "steps.matrix-weights": (
        Reduce("sum", Hadamard(_A, _B, _C)),
        nodes.inner(_A, Hadamard(_B, _C)),
        nodes.inner(Hadamard(_A, _B), _C),
    ),
}
_MOST_ROUNDS = 8  # the rounds after these share the last line


def _is_matrix(node: Node) -> bool:
    return 1 not in node.shape


def _explanation(rule: str, linear: Node) -> str | None:
    """The reason for an adjoint rule, or None if it only moves brackets."""
    moving = next(filter(is_linear, linear.args), linear)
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
        case "summed":
            return "steps.out-of-sum"
        case "row-weights" | "diag" | "diagonal" | "cases" | "running-sum":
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
        parts.append(scaled(present, [Num(coefficient), *scalars], body))
    return positives_first(parts)


def _terms(form: Node) -> tuple[Node, ...]:
    """The terms of a sum, or of a number times a sum, with the longest first as in the result."""
    coefficient, scalars, word = c.split(form)
    terms = c.terms(c.scale(coefficient, word[0]) if len(word) == 1 and not scalars else form)
    return tuple(sorted(terms, key=lambda term: -arrays(term)))


def over(running: Sequence[Index], body: Node) -> Node:
    """The sum of `body` over these indices, with its sign and coefficient outside."""
    if running and isinstance(body, Mul | Div):
        constant, *rest = body.args if isinstance(body, Mul) else body.args[::-1]
        if constant.scalar and not constant.indices and not is_linear(constant) and len(rest) == 1:
            return (
                constant * over(running, *rest) if isinstance(body, Mul) else over(running, *rest) / constant
            )
    if running and isinstance(body, Neg):
        return -over(running, body.arg)
    for index in reversed(running):
        body = nodes.reassemble(SumOver(index, body), [index, body])
    return body


def isolate(
    writer: Writer, differential: Node, moved: Delta, at: Sequence[Index] = ()
) -> tuple[Node, list[Message], list[str]]:
    """Write the lines that bring `differential` to Σ ⟨G, moved[at]⟩.

    A line either reorders factors or takes elementwise ones across, each as far as that goes. Returns G, and
    the reasons and rules that are not yet in a line.
    """
    pairing, present, rounds = Pairing.of(differential), writer.problem.present, 0
    # Where sums have conditions, terms apart from their sums may have no value.
    apart = not any(isinstance(node, SumOver) and node.conditions for node in nodes.walk(differential))
    while not pairing.finished:
        crossing, rounds = rounds % 2 == 1, rounds + 1
        allowed = partial(_allowed, crossing)
        while pairing.advance(allowed):
            pass
        if (reasons := _reasons(pairing)) and apart and (rounds < _MOST_ROUNDS or pairing.finished):
            # A bracket that the last line lacks would be one more step in this one.
            known = Simplifier(writer.last).kept
            shown = {
                e: expand(g, known) if is_differential(e) and not crossing else g
                for e, g in pairing.pairs.items()
            }
            terms = [
                over(pairing.running(e), paired(present, g, e, not is_differential(e)))
                for e, g in shown.items()
            ]
            if text(line := positives_first(terms)) != text(writer.last):
                if _differentials(line) < _differentials(writer.last):
                    reasons.append(Message("steps.cancel" if nodes.is_zero(line) else "steps.like-terms"))
                writer.equals(sentences(*reasons), line, [f"adjoint-{rule}" for rule, _ in pairing.fired])
                pairing.fired = []
    unshown = [] if apart else _reasons(pairing)
    return pairing.entry(moved, at), unshown, [f"adjoint-{rule}" for rule, _ in pairing.fired]


@c.cached
def _differentials(line: Node) -> int:
    """How many times one is printed."""
    return isinstance(line, Delta) + sum(map(_differentials, filter(is_linear, line.args)))


def _reasons(pairing: Pairing) -> list[Message]:
    keys = dict.fromkeys(filter(None, (_explanation(*fired) for fired in pairing.fired)))
    if "steps.own-trace" in keys:  # which says that factors are cycled
        keys.pop("steps.cyclic", None)
    return [Message(key, identity=equation(*CROSSING_IDENTITIES.get(key, ()))) for key in keys]


def _allowed(crossing: bool, rule: str, linear: Node) -> bool:
    key = _explanation(rule, linear)
    return key is None or (key in _REORDERINGS) != crossing
