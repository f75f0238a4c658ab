"""What each record says about its operation is true of its exact value. A new record is picked up here."""

import numpy as np
import pytest
import sympy

from derive import Objective
from derive.check.checker import Checker
from derive.codegen.program import Program
from derive.core import nodes
from derive.core.nodes import Apply, Entrywise, Reduce, Sym
from derive.operations import OPERATIONS, call, said
from derive.operations.scalars import to_scalar

SHAPES = {"w": ("d",), "u": ("d",), "A": ("d", "d"), "B": ("d", "d")}
_FIRST = {"polygamma": "2", "where": "u > 0, u.^2"}  # operands that cannot be any array


def typed(name, operand):
    others = _FIRST.get(name, ", ".join(["u" if operand == "w" else "B"] * (OPERATIONS[name].arity - 1)))
    others = others if operand == "w" else others.replace("u", "B")
    return f"{name}({', '.join(filter(None, [others, operand]))})"


def uses():
    for name, operation in OPERATIONS.items():
        square = operation.node is Reduce and name in ("tr", "det", "logdet")
        for operand in ("A",) if square else ("w",) if issubclass(operation.node, Entrywise) else ("w", "A"):
            yield pytest.param(name, operand, id=f"{name}({operand})")


def node_of(name, operand):
    return Objective(f"sum({typed(name, operand)}) + 0*sum({operand})", operand, SHAPES).scope.parse(
        typed(name, operand)
    )


@pytest.mark.parametrize(("name", "operand"), list(uses()))
def test_its_derivatives_are_checked_and_its_code_computes_them(name, operand):
    loss = Objective(f"sum(sin({typed(name, operand)}))", operand, SHAPES)
    assert loss.gradient().verified and loss.hvp().verified
    rng = np.random.default_rng(0)
    point = {"w": rng.uniform(0.5, 1.5, 3), "u": np.array([-1, 0.2, 2.0])}
    point |= {"A": rng.uniform(0.5, 1, (3, 3)) + np.eye(3), "B": rng.normal(size=(3, 3))}
    f, step = loss.compile(), rng.normal(size=point[operand].shape)
    ahead, behind = (f.value(**point | {operand: point[operand] + h * step}) for h in (1e-6, -1e-6))
    assert np.sum(f.gradient(**point) * step) == pytest.approx((ahead - behind) / 2e-6, rel=1e-5, abs=1e-7)


@pytest.mark.parametrize(("name", "operand"), list(uses()))
def test_its_definition_logarithm_range_and_curvature_hold(name, operand):
    operation, node = OPERATIONS[name], node_of(name, operand)
    checker, (low, high) = Checker(node), operation.values
    assert checker.equal(node, said(node, "definition") or node).passed
    if (logarithm := said(node, "logarithm")) is not None:
        program = Program([logarithm])  # It may call code that has no exact value.
        for point in checker.usual:
            arrays = {array.name: point.evaluate(array).astype(float) for array in program.arrays}
            exact = point.evaluate(Apply("log", node)).astype(float)
            assert np.ravel(program.run(program.read(arrays))[0]) == pytest.approx(exact.ravel(), rel=1e-12)
    assert all(low <= x <= high for point in checker.usual for x in point.evaluate(node).flat)
    if operation.curvature is not None:
        variable = node.arg
        other = Sym("other", variable.shape)
        ends, middle = (node.func(*node.args[:-1], at) for at in (other, (variable + other) / 2))
        gap = (node + ends) / 2 - middle
        holds = (
            Checker(gap).nonnegative(gap * operation.curvature + nodes.ONE / 10**80)
            if operation.curvature
            else Checker(gap).equal((node + ends) / 2, middle)
        )
        assert holds.passed


@pytest.mark.parametrize("name", [name for name, op in OPERATIONS.items() if op.node is Apply])
def test_sympys_spelling_of_a_function_has_its_value(name):
    u = Sym("u")
    node = call(name, u)
    for point in Checker(node).usual:
        at, value = (float(point.evaluate(part).item()) for part in (u, node))
        assert float(to_scalar(node, lambda _, at=at: sympy.Float(at, 60)).evalf(30)) == pytest.approx(
            value, rel=1e-9
        )
