"""The kinds of mistake. Each is a search for a repair, and is named only if that repair passes the check."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations

import numpy as np

from derive.algebra import canonical as c
from derive.algebra.factoring import expand
from derive.claims.dispute import Dispute, Repair
from derive.claims.factors import measure, recognise, scaled, scalings
from derive.claims.pieces import missing_condition, switches, wrong_threshold
from derive.claims.places import is_linear_in, places, summands, unsigned
from derive.claims.unfold import has_derivative, tidied, unfolded, written_out
from derive.core import nodes
from derive.core.nodes import ONE, TWO, Add, Apply, Div, Hadamard, Mul, Neg, Node, Power, Size, Sym
from derive.message import Message
from derive.notation.latex import math
from derive.operations import FUNCTIONS
from derive.operations.scalars import derivative

Repairs = Iterator[Repair]
Searches = tuple[Callable[[Dispute], Repairs], ...]
_MOST_TERMS = 8


def _negated(node: Node) -> Node:
    return Add(*(-term for term in node.args)) if isinstance(node, Add) else -node


def wrong_sign(d: Dispute) -> Repairs:
    if d.corrected_by(corrected := _negated(d.claim)):
        yield Repair("sign", Message("claims.sign"), corrected)
    for place in d.places:
        if place.term and d.corrected_by(corrected := place.put(_negated(place.node))):
            yield Repair("sign", Message("claims.sign-of-term", term=math(unsigned(place.node))), corrected)


def wrong_sign_inside(d: Dispute, spared: str = "") -> Repairs:
    for place in d.places:
        inside = isinstance(place.parent, Apply) and place.parent.name != spared
        if inside and place.parent and d.corrected_by(corrected := place.put(_negated(place.node))):
            yield Repair("sign", Message("claims.sign-inside", call=math(place.parent)), corrected)


def transposed(d: Dispute) -> Repairs:
    if not d.claim.scalar and d.corrected_by(d.claim.T):
        yield Repair("transpose", Message("claims.transpose"), d.claim.T)


def transposed_part(d: Dispute) -> Repairs:
    for place in d.places:
        square = place.node.shape[0] == place.node.shape[1] != 1
        if square and d.corrected_by(corrected := place.put(place.node.T)):
            yield Repair("transpose", Message("claims.transposed-part", part=math(place.node)), corrected)


def needs_symmetry(d: Dispute) -> Repairs:
    symbols = [node for node in nodes.walk(d.source, d.claim) if type(node) is Sym and not node.scalar]
    needed = [
        s for s in symbols if s.shape[-2] == s.shape[-1] and s.assumption in (None, "invertible", "full-rank")
    ]

    def holds(matrices: list[Sym]) -> bool:
        checker = d.checker.but(
            assume=d.checker.assume | {s.name: "symmetric" for s in matrices}, thorough=False
        )
        return checker.equal(d.expected, d.claim).passed

    if not needed or not holds(needed) or holds([]):
        return
    for matrix in list(needed):
        if holds(fewer := [s for s in needed if s is not matrix]):
            needed = fewer
    averaged = nodes.replace(d.claim, {s: (s + s.T) / 2 for s in needed})
    corrections = [repair.corrected for repair in transposed_part(d)]
    corrections += (
        [tidied(averaged, d.claim)] if not has_derivative(averaged) and d.corrected_by(averaged) else []
    )
    key = "claims.symmetry" if len(needed) == 1 else "claims.symmetries"
    yield Repair("symmetry", Message(key, names=list(map(math, needed))), next(iter(corrections), None), True)


def other_convention(d: Dispute) -> Repairs:
    """Taking S[i, j] and S[j, i] as one variable gives 2G - diag(G)."""
    if any(variable.symmetric and variable.shape == d.claim.shape for variable in d.variables):
        diagonal = nodes.Diag(nodes.Diagonal(d.claim))
        if d.corrected_by((d.claim + diagonal) / 2):
            yield Repair("symmetry", Message("claims.doubled"), conditional=True)


def _scaled_terms(d: Dispute, constant: bool) -> Repairs:
    kind = "factor" if constant else "chain-rule"
    for scaling in scalings(d):
        measured = measure(d, scaling, constant)
        columns = [{point: row[k] for point, row in measured.items()} for k in range(len(scaling.parts))]
        factors = [factor for values in columns if values and (factor := recognise(d, values, constant))]
        if len(factors) == len(columns) and d.corrected_by(corrected := scaling.by(factors)):
            changed = {part: k for part, k in zip(scaling.parts, factors, strict=True) if k is not ONE}
            if all(factor is Neg(ONE) for factor in changed.values()):
                terms = [math(unsigned(part)) for part in changed]
                yield Repair("sign", Message("claims.sign-of-term", term=terms), corrected)
            else:
                yield Repair(kind, _lacking(d, changed, constant), corrected)


def _lacking(d: Dispute, factors: dict[Node, Node], constant: bool) -> Message:
    parts = [
        Message("claims.factor", factor=math(factor))
        if part is d.claim
        else Message("claims.factor-of-term", term=math(unsigned(part)), factor=math(factor))
        for part, factor in factors.items()
    ]
    parts += [Message("claims.either-side")] if constant and d.claim in factors and d.objectives else []
    parts += [] if constant else [Message("claims.varies", names=list(map(math, d.variables)))]
    return Message("claims.sentences", parts=parts)


def constant_factor(d: Dispute) -> Repairs:
    yield from _scaled_terms(d, constant=True)
    # Inside an inverse or a function a factor cannot be measured, so the usual ones are tried.
    numbers = [
        node for node in nodes.walk(d.claim, d.expected) if isinstance(node, nodes.Num) and node.value > 1
    ]
    usual = list(dict.fromkeys([TWO, *map(Size, nodes.dimensions(d.expected)), *numbers[:3]]))
    for place in d.places:
        for factor in [*usual, *(ONE / k for k in usual)] if place.term and not place.linear else ():
            if d.corrected_by(corrected := place.put(scaled(factor, place.node))):
                yield Repair("factor", _lacking(d, {place.node: factor}, True), corrected)


def varying_factor(d: Dispute) -> Repairs:
    yield from _scaled_terms(d, constant=False) if d.objectives else ()


def nameless_factor(d: Dispute) -> Repairs:
    """A claim that points the right way, with a length that no short formula puts right."""
    whole, names = next(scalings(d)), list(map(math, d.variables))
    if not d.claim.scalar and measure(d, whole, False) and d.checker.proportional(d.expected, d.claim).passed:
        if _is_constant_multiple(d):
            yield Repair("factor", Message("claims.some-factor"))
        elif d.objectives and not d.checker.but(thorough=False).equal(d.expected, d.claim).passed:
            yield Repair("chain-rule", Message("claims.some-varying-factor", names=names))


def _is_constant_multiple(d: Dispute) -> bool:
    """Is the factor the same at any other value of the variables, beyond the kinks too?"""
    taken = nodes.names_in(d.expected) | nodes.names_in(d.claim)
    others = {v: Sym(nodes.fresh_name(v.name, taken), v.shape, v.assumption) for v in d.variables}
    along, length = (nodes.Reduce("sum", nodes.hadamard(side, d.expected)) for side in (d.claim, d.expected))
    left, right = along * nodes.replace(length, others), nodes.replace(along, others) * length
    return d.checker.but(left, thorough=False).equal(left, right).passed


def missing_objective_term(d: Dispute) -> Repairs:
    for objective in d.objectives:
        terms = summands(objective, d.variables)
        sizes = range(1, min(3, len(terms)) if len(terms) <= _MOST_TERMS else 2)
        for chosen in (group for k in sizes for group in combinations(terms[: 4 * _MOST_TERMS], k)):
            share = unfolded(nodes.replace(d.source, {objective: nodes.plus(*chosen)}))
            if d.corrected_by(corrected := d.claim + share):
                names = [math(unsigned(term)) for term in chosen]
                yield Repair("missing-term", Message("claims.term-from", term=names), corrected)


def missing_term(d: Dispute) -> Repairs:
    """The claim is the answer less one of its terms, or less some of those that it multiplies out to."""
    if nodes.is_zero(d.claim) or has_derivative(d.expected):
        return
    for place in places(d.expected):
        if place.term and d.comes_from(short := place.put(nodes.zero(place.node.shape))):
            if not place.linear and switches(d, short) < switches(d, d.expected):
                continue  # without the term a condition is constant, and it is the condition that is missing
            if not place.linear or has_derivative(d.claim):
                yield Repair("missing-term", Message("claims.term", term=math(unsigned(place.node))))
            else:
                yield from _added(d, place.share(place.node))
    terms = c.terms(expand(c.canonical(written_out(d.expected))))
    points = [point for point in d.checker.usual if point.has_value(d.claim, *terms)]
    if len(terms) > 1 and points:
        gap = d.expected - d.claim
        blocks = [np.column_stack([point.evaluate(n).ravel() for n in (*terms, gap)]) for point in points]
        table = np.vstack([block / (np.abs(block).max() or 1) for block in blocks]).astype(float)
        weights = np.linalg.lstsq(table[:, :-1], table[:, -1])[0]
        chosen = [term for term, weight in zip(terms, weights, strict=True) if abs(weight - 1) < 1e-3]
        if 0 < len(chosen) < len(terms) and d.corrected_by(d.claim + c.add(*chosen)):
            yield from _added(d, c.add(*chosen))


def _added(d: Dispute, missing: Node) -> Repairs:
    term = tidied(missing, *d.objectives, d.claim)
    if d.corrected_by(d.claim + term):
        yield Repair("missing-term", Message("claims.term", term=math(term)), d.claim + term)


def _links(d: Dispute) -> dict[Node, tuple[str, Message]]:
    """What the chain rule brings in: functions' derivatives, and the constants in their arguments."""
    links: dict[Node, tuple[str, Message]] = {}
    moving = [node for node in nodes.walk(*d.objectives) if d.depends(node)]
    curved = [node for node in moving if isinstance(node, Apply | Power | nodes.Reduce)]
    for node in curved:
        if isinstance(node, Apply) and d.depends(factor := derivative(FUNCTIONS[node.name], node.arg)):
            links[factor] = "chain-rule", Message("claims.inner-of", function=node.name, factor=math(factor))
        if isinstance(node, Power) and not d.depends(node.exponent):
            factor = tidied(nodes.hadamard(node.exponent, node.base ** (node.exponent - 1)), node)
            links[factor] = "chain-rule", Message("claims.inner", factor=math(factor))
    inside = set(nodes.walk(*(node for node in curved if not is_linear_in(node, 0))))
    for node in moving:
        kind, key = ("chain-rule", "claims.inner") if node in inside else ("factor", "claims.weights")
        for arg in node.args if isinstance(node, Mul | Hadamard) else ():
            for factor in (arg.T, arg, -arg.T, -arg) if not arg.scalar and not d.depends(arg) else ():
                links.setdefault(factor, (kind, Message(key, factor=math(factor))))
    for node in nodes.walk(d.expected):
        for factor in node.args if isinstance(node, Hadamard) else ():
            links.setdefault(factor, ("chain-rule", Message("claims.inner", factor=math(factor))))
    return links


def _multiples(node: Node, factor: Node) -> Iterator[Node]:
    """The products of the two that have the shape of `node`."""
    if factor.scalar or factor.shape == node.shape:
        reciprocal = isinstance(factor, Div) and factor.top is ONE
        yield node / factor.args[1] if reciprocal else nodes.hadamard(node, factor)
    if not factor.scalar and factor.shape == (node.shape[0],) * 2:
        yield factor * node
    if not factor.scalar and factor.shape == (node.shape[1],) * 2:
        yield node * factor


def missing_link(d: Dispute) -> Repairs:
    links = _links(d) if d.objectives else {}
    for factor, (kind, message) in links.items():
        for place in (place for place in d.places if place.linear):
            for multiple in _multiples(place.node, factor):
                if d.corrected_by(corrected := place.put(multiple)):
                    yield Repair(kind, message, corrected)
    for factor, (kind, message) in links.items():
        for place in places(d.expected):
            if (
                place.linear
                and factor.shape == place.node.shape
                and d.comes_from(place.put(place.node / factor))
                # Without the factor the term may vanish, as mean(x - mean(x)) does.
                and not d.comes_from(place.put(nodes.zero(place.node.shape)))
            ):
                yield Repair(kind, message)


def stray_part(d: Dispute) -> Repairs:
    """Slips that have no kind of their own, but do have a repair."""
    for place in d.places:
        node = place.node
        if place.term and d.corrected_by(corrected := place.put(nodes.zero(node.shape))):
            yield Repair("other", Message("claims.extra-term", term=math(unsigned(node))), corrected)
        whole = place.parent.shape if place.term and place.parent and node.scalar else nodes.SCALAR
        if whole[0] == whole[1] != 1 and d.corrected_by(corrected := place.put(node * nodes.Eye(whole[0]))):
            yield Repair("other", Message("claims.no-identity", term=math(unsigned(node))), corrected)
        for name in FUNCTIONS if isinstance(node, Apply) else ():
            if isinstance(node, Apply) and d.corrected_by(corrected := place.put(Apply(name, node.arg))):
                yield Repair("other", Message("claims.function", wrong=node.name, right=name), corrected)
        square = isinstance(node, Mul) and all(arg.shape == node.shape for arg in node.args)
        if square and not node.scalar and d.corrected_by(corrected := place.put(Mul(*node.args[::-1]))):
            yield Repair("other", Message("claims.order", part=math(node)), corrected)


def wrong_name(d: Dispute) -> Repairs:
    """One name for another of its shape: at one place, or the two exchanged throughout."""
    known = nodes.walk(d.claim, d.source, *d.checker.given)
    names = [node for node in known if isinstance(node, Sym | nodes.Named)]
    for place in (place for place in d.places if place.node in names):
        for other in (name for name in names if name.shape == place.node.shape and name is not place.node):
            pair = {"wrong": math(place.node), "right": math(other)}
            if d.corrected_by(corrected := place.put(other)):
                yield Repair("other", Message("claims.function", **pair), corrected)
            if d.corrected_by(corrected := nodes.replace(d.claim, {place.node: other, other: place.node})):
                yield Repair("other", Message("claims.exchanged", **pair), corrected)


# Where two repairs both work, the more telling comes first: a claim that lacks 1 - tanh(z)^2 is also
# short of a term, and one that lacks the exp(z) in exp(z)/(1 + exp(z)) also has a wrong sign inside.
SEARCHES: Searches = (
    wrong_sign,
    partial(wrong_sign_inside, spared="exp"),
    transposed,
    needs_symmetry,
    other_convention,
    transposed_part,
    wrong_threshold,
    constant_factor,
    missing_objective_term,
    missing_link,
    missing_condition,
    missing_term,
    varying_factor,
    nameless_factor,
    wrong_sign_inside,
    stray_part,
    wrong_name,
)

# One side of an equation is no answer, from which a term or a link of the chain rule could be missing.
IN_EQUATIONS: Searches = (
    wrong_sign,
    needs_symmetry,
    transposed_part,
    wrong_threshold,
    constant_factor,
    wrong_sign_inside,
    stray_part,
    wrong_name,
)


def diagnose(dispute: Dispute, searches: Searches = SEARCHES) -> Repair:
    repairs = (repair for search in searches for repair in search(dispute))
    return next(repairs, None) or Repair("other", Message("claims.other"))
