"""The proofs beside the numerical check, on real and random derivations and on lines with a planted fault."""

import contextlib
import random

import numpy as np
import pytest

from derive import Objective
from derive.check.checker import Checker
from derive.check.evaluate import Evaluator, Undefined
from derive.core import nodes
from derive.core.indices import Entry, Index, Kronecker, Labels, ProductOver, SumOver
from derive.core.nodes import Add, Apply, Combine, Mul, Neg, Num, Relation, Sym, Transpose
from derive.notation.parse import parse
from derive.operations import FUNCTIONS, said
from derive.proof import prove
from derive.proof.entries import Entries
from derive.proof.polynomials import NoProof, Ring
from tests.cases import OBJECTIVES
from tests.derive.expressions import ASSUME, SHAPES, draw


def checked(derivation):
    return [step for step in derivation.steps if step.check.passed]


def test_most_lines_of_the_gradients_are_proved():
    losses = [Objective(case["expr"], case["wrt"], case["shapes"], case.get("assume")) for case in OBJECTIVES]
    proved = [step.proved for loss in losses for step in checked(loss.gradient())]
    assert len(losses) == 55 and sum(proved) >= 0.9 * len(proved)


def mutated(rng, root):
    """With one part changed, in a way that may or may not change its value."""
    derivatives = {node for node in nodes.walk(root) if isinstance(node, nodes.Derivative)}
    part = rng.choice(list(nodes.walk(root, skip=derivatives)) or [root])
    options = [Neg(part), Mul(Num(2), part), Apply("abs", part), Apply("relu", part), Add(part, nodes.ONE)]
    options += [Apply("sqrt", part**2), Apply("exp", Apply("log", part)), nodes.Power(part, Num(3))]
    options += [Transpose(part)] * 6 * (part.shape[0] == part.shape[1] != 1)
    if isinstance(part, Apply):
        options += [Apply(rng.choice(list(FUNCTIONS)), part.arg) for _ in range(6)]
    if isinstance(part, Add | Mul) and len({arg.shape for arg in part.args}) == 1:
        options += [part.func(*part.args[::-1]), part.args[0]] * 3
    return nodes.replace(root, {part: rng.choice(options)} | {each: each for each in derivatives})


def assert_sound(left, right, *anchors):
    proof = prove(left, right, *anchors)
    if proof:
        assert Checker(*anchors, left, points=3).equal(left, right).status != "failed", (left, right)
    return proof


@pytest.mark.parametrize("seed", range(4, 20))
def test_no_mutated_line_of_a_random_derivation_is_proved(seed):
    rng = random.Random(seed)
    while not (root := parse(text := draw(rng), SHAPES, ASSUME)[0]).symbols:
        pass
    variable = rng.choice(sorted(symbol.name for symbol in root.symbols))
    steps = list(checked(Objective(text, variable, SHAPES, ASSUME).gradient()))
    for step in rng.sample(steps, min(2, len(steps))):
        assert not prove(step.before, step.after, root).differs
        assert_sound(step.before, mutated(rng, step.after), root)
        tiny = nodes.number(10**60 + 1) / 10**60
        if not prove(step.after, nodes.ZERO, root):
            assert not prove(step.before, tiny * step.after, root)


def test_no_random_pair_is_proved_that_fails_numerically():
    rng, proofs = random.Random(0), []
    for _ in range(250):
        shape = rng.choice([(1, 1), ("d", 1), ("d", "d")])
        left = parse(draw(rng, shape, 2), SHAPES, ASSUME)[0]
        proofs.append(assert_sound(left, mutated(rng, left)).proved)
    assert 10 < sum(proofs) < 125


class Corner:
    """Small whole numbers and sizes from 1: the zeros, ties and kinks that random points never meet."""

    def __init__(self, rng):
        self.rng, self.n = rng, rng.randint(1, 4)

    def size(self, dim):
        return self.n if dim == "n" else dim

    def array(self, symbol):
        values = nodes.LABELS.get(symbol.assumption, (-2, -1, 0, 0, 1, 2, 4))
        shape = [self.size(dim) for dim in symbol.shape]
        drawn = self.rng.choices(range(self.n) if isinstance(symbol, Labels) else values, k=np.prod(shape))
        return np.array(drawn, dtype=float).reshape(shape)


def rough(rng, depth):
    """An expression in few symbols, with kinks, poles and edges."""
    if not depth:
        leaves = [Sym("a"), Sym("a"), Sym("b"), Sym("x", ("n", 1)), Sym("r", ("n", 1), "binary")]
        return rng.choice([*leaves, nodes.ONE, nodes.TWO, nodes.Size("n")])
    u, v, w = (rough(rng, rng.randrange(depth)) for _ in range(3))
    exponent = nodes.number(rng.choice([-2, -1, 1, 2, 3, 4])) / rng.choice([1, 2])
    options = [
        u + v,
        u - v,
        nodes.Hadamard(u, v),
        nodes.Div(u, v),
        nodes.Power(u, exponent),
        nodes.Power(u, v),
    ]
    options += [Apply(name, u) for name in ("abs", "sign", "relu", "step", "sqrt", "log", "exp")]
    options += [Combine("max", u, v), Combine("where", Relation(rng.choice([">", "=", "<="]), u, v), w, u)]
    return rng.choice([*options, nodes.Reduce("sum", u)])


def restated(rng, root):
    """With one part in a form that equals it in most places."""
    u, v = rng.choice(list(nodes.walk(root))), rough(rng, 1)
    v = v if v.scalar else nodes.Reduce("sum", v)
    times, f = nodes.Hadamard, Apply
    options = [
        *(nodes.Div(times(u, v), v), f("exp", f("log", u)), f("sqrt", u) ** 2, f("sqrt", u**2)),
        *(times(f("sign", u), f("abs", u)), f("relu", u) - f("relu", -u), times(u, f("sign", v) ** 2)),
        *(times(u, f("step", v) + f("step", -v)), Combine("where", Relation(">", v, nodes.ZERO), u, u)),
        *(nodes.Div(u**2, u), nodes.Div(nodes.ONE, nodes.Div(nodes.ONE, u)), Add(u, v, Neg(v))),
    ]
    return nodes.replace(root, {u: rng.choice(options)})


def compare_at_corners(rng, left, right, proof):
    """How many points met the proof's conditions. At each, the right side must have the left's value."""
    met = 0
    for _ in range(12):
        value = Evaluator(Corner(rng))
        try:
            expected = value(left)
            if not all(value(condition).all() for condition in proof.conditions):
                continue
            kinks = [said(part, "kink") for part in nodes.walk(left, right)] if proof.kinks else []
            if any(abs(x) < 1e-40 for kink in kinks if kink is not None for x in value(kink).flat):
                continue
        except Undefined:
            continue
        try:
            gap = abs(value(right) - expected).max()
        except Undefined as fault:
            assert fault.reason == "large", (left, right, proof)
            continue
        assert gap <= 1e-20 * (1 + abs(expected).max()), (left, right, proof)
        met += 1
    return met


def test_a_proof_holds_at_zeros_ties_and_size_one():
    rng, met = random.Random(0), 0
    for _ in range(250):
        one = rough(rng, 3)
        left, right = rng.sample([one, restated(rng, one)], 2)
        if proof := prove(left, right):
            met += compare_at_corners(rng, left, right, proof)
    assert met > 600


def indexed(rng):
    """A double sum or product with conditions, shifts and labels."""
    i, j = Index("i", "n"), Index("j", "n")
    x, t = Sym("x", ("n", 1)), Labels("t", ("n", 1), "n")
    places = [i, j, i, j, i - 1, j + 1, Entry(t, i), nodes.ZERO]

    def factor():
        a, b = rng.choice(places), rng.choice(places)
        options = [Entry(x, a), Entry(x, b), Kronecker(a, b), Entry(Sym("A", ("n", "n")), a, b), j]
        return rng.choice([*options, Entry(nodes.MapRows("cumsum", x), a), Apply("abs", Entry(x, a))])

    def conditions(index, *others):
        limit = rng.choice([*others, nodes.ONE, nodes.TWO, index.last])
        return [Relation(rng.choice(list(nodes.RELATIONS)), index, limit)][: rng.random() < 0.6]

    body = factor() * factor() if rng.random() < 0.6 else factor()
    body = nodes.Grad(body, Entry(x, j)) if rng.random() < 0.2 else body
    inner = rng.choice([SumOver] * 5 + [ProductOver])(j, body, *conditions(j, i, i, i + 1))
    return SumOver(i, inner, *conditions(i))


def same_normal_forms(rng, count):
    """Pairs of different expressions."""
    seen, entries = {}, Entries(Ring(), {})
    for node in dict.fromkeys(indexed(rng) for _ in range(count)):
        with contextlib.suppress(NoProof):
            key = entries(node).entry.key
            yield from [(seen[key], node)] if key in seen else []
            seen[key] = node


def test_sums_with_one_normal_form_have_one_value(monkeypatch):
    monkeypatch.setattr("derive.proof.polynomials.WORK", 10**7)
    rng, met = random.Random(0), 0
    for left, right in same_normal_forms(rng, 250):
        if proof := prove(left, right):
            met += compare_at_corners(rng, left, right, proof)
    assert met > 100
