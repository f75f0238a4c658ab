"""Entrywise formulas to and from SymPy's scalar expressions, and the derivatives that SymPy takes of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cache, reduce
from typing import Any

import sympy

from derive.core import nodes
from derive.core.nodes import ONE, Apply, Entrywise, Mul, Node, Num, Pi, Power, Sym
from derive.operations.elementwise import ELEMENTWISE, Function
from derive.operations.operation import operands
from derive.operations.table import record

_U = sympy.Symbol("u", real=True)


class NoSpelling(Exception):
    """A SymPy expression holds a function that the notation lacks."""


def to_scalar(node: Node, atom: Callable[[Node], Any]) -> Any:
    """The general entry. `atom` gives that of each part that is not entrywise."""
    if isinstance(node, Num | Pi):
        return sympy.pi if isinstance(node, Pi) else sympy.Rational(*node.value.as_integer_ratio())
    known = record(node)
    scaling = isinstance(node, Mul) and sum(not arg.scalar for arg in node.args) < 2
    if known is None or known.symbolic is None or not (scaling or isinstance(node, Entrywise)):
        return atom(node)
    return known.symbolic(*(to_scalar(x, atom) if isinstance(x, Node) else x for x in operands(node)))


@cache
def _functions() -> dict[Any, list[tuple[Function, tuple[Any, ...]]]]:
    """For each SymPy function that is one of ours, the records with the arguments that SymPy's has."""
    found: dict[Any, list[tuple[Function, tuple[Any, ...]]]] = {}
    for each in ELEMENTWISE:
        own = each.symbolic(*[sympy.Symbol("k")] * (each.arity - 1), _U)
        if own.is_Function and _U in own.args:
            found.setdefault(own.func, []).append((each, own.args))
    return found


def from_scalar(expression: Any, atoms: Mapping[Any, Node]) -> Node:
    """The inverse of `to_scalar`, with `atoms` for the symbols."""

    def read(e: Any) -> Node:
        if e in atoms:
            return atoms[e]
        if e.is_Rational:
            return nodes.number(Fraction(e.p)) / e.q
        if e.could_extract_minus_sign() and not e.is_Add:
            return -read(-e)
        if e.is_Add:
            return nodes.plus(
                *map(read, sorted(e.args, key=lambda t: (t.could_extract_minus_sign(), not t.is_number)))
            )
        if e.is_Mul or (e.is_Pow and e.exp.is_negative):
            factors = sympy.Mul.make_args(e)
            below = [
                1 / f if f.is_Pow else f.q
                for f in factors
                if f.is_Rational or (f.is_Pow and f.exp.is_negative)
            ]
            above = [f.p if f.is_Rational else f for f in factors if not (f.is_Pow and f.exp.is_negative)]
            top, bottom = (
                reduce(nodes.hadamard, map(read, map(sympy.S, part)), ONE) for part in (above, below)
            )
            return top / bottom
        if e.is_Pow:
            return Apply("sqrt", read(e.base)) if e.exp is sympy.S.Half else Power(read(e.base), read(e.exp))
        if e is sympy.pi or e is sympy.E:
            return Pi() if e is sympy.pi else Apply("exp", ONE)
        for each, own in _functions().get(e.func, ()):
            if all(a == b for a, b in zip(own, e.args, strict=True) if a.is_number):
                return each.node(
                    each.name, *(read(b) for a, b in zip(own, e.args, strict=True) if not a.is_number)
                )
        raise NoSpelling(e)

    return read(expression)


@cache
def _derivative(function: Function, constants: tuple[Node, ...]) -> tuple[Node, Sym]:
    u = Sym("u")
    atoms: dict[Node, Any] = {u: _U} | {k: sympy.Dummy() for k in constants}
    found = function.symbolic(*(to_scalar(k, atoms.__getitem__) for k in constants), _U).diff(_U)
    # Away from a kink, which derivations point out, a jump adds nothing.
    found = found.replace(sympy.DiracDelta, lambda *_: sympy.S.Zero).replace(
        sympy.Heaviside, lambda v, _: sympy.Heaviside(v, 0)
    )
    if function.derivative is not None:
        spelled = function.derivative(*constants, u)
        if (
            sympy.expand(sympy.together(to_scalar(spelled, atoms.__getitem__) - found).as_numer_denom()[0])
            == 0
        ):
            return spelled, u
    return from_scalar(found, {scalar: node for node, scalar in atoms.items()}), u


def derivative(function: Function, *arguments: Node) -> Node:
    """By its last argument, at each entry of that."""
    formula, u = _derivative(function, arguments[:-1])

    def fill(node: Node, args: list[Node]) -> Node:
        return (
            arguments[-1]
            if node is u
            else nodes.hadamard(*args)
            if isinstance(node, Mul)
            else node.func(*args)
        )

    return nodes.rewrite(formula, fill)
