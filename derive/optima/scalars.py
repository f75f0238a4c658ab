"""What SymPy does in solving: the roots of an entrywise equation, and short spellings."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import sympy

from derive.algebra import canonical as c
from derive.algebra.signs import is_nonnegative
from derive.core import nodes
from derive.core.nodes import Node, Sym
from derive.operations.scalars import NoSpelling, from_scalar, to_scalar

_MOST_OPERATIONS = 40  # in what SymPy is given: its time grows without bound on more
_INVERTIBLE = (sympy.exp, sympy.log, sympy.tanh, sympy.sinh, sympy.cosh)  # none has endlessly many roots


class _Atoms:
    """A SymPy symbol for each part that is not entrywise."""

    def __init__(self) -> None:
        self.symbols: dict[Node, Any] = {}

    def __call__(self, part: Node) -> Any:
        if not part.scalar and (value := c.uniform(part)) is not None:
            return to_scalar(value, self)
        coefficient, scalars, word = c.split(part)
        if word and (scalars or coefficient != 1):
            return to_scalar(c.join(coefficient, scalars, ()), self) * to_scalar(c.chain(word), self)
        # A sum of squares is taken not to be 0: the checker has the last word on what follows.
        kind = {"positive": True} if is_nonnegative(part) else {"real": True}
        return self.symbols.setdefault(part, sympy.Symbol(f"a{len(self.symbols)}", **kind))

    def form(self, expression: Any, like: Node) -> Node:
        node = from_scalar(expression, {symbol: part for part, symbol in self.symbols.items()})
        return c.broadcast(c.canonical(node), like.shape)


def respelled(form: Node) -> Iterator[Node]:
    """Over a common denominator, and with logarithms and exponentials cancelled."""
    atoms = _Atoms()
    expression = to_scalar(form, atoms)
    if not isinstance(expression, sympy.Expr) or sympy.count_ops(expression) > _MOST_OPERATIONS:
        return
    ways: list[Callable[[Any], Any]] = [sympy.factor, lambda e: sympy.powsimp(sympy.expand(e))]
    for way in ways:
        with suppress(NoSpelling, TypeError):  # a function that the notation lacks, or an outer product
            yield atoms.form(way(expression), form)


def roots(form: Node, unknown: Sym) -> list[Node] | None:
    """The real roots, entry by entry, whatever the domain. None unless all of them have a formula."""
    holding = [part for part in nodes.walk(form) if unknown in part.symbols]
    parts = dict.fromkeys(arg for part in holding for arg in part.args if unknown not in arg.symbols)
    constants = {
        part: Sym(f"constant {k}", part.shape, "positive" if is_nonnegative(part) else None)
        for k, part in enumerate(parts)
        if part.symbols and part.args
    }
    if not all(isinstance(part, nodes.Entrywise | nodes.Mul | Sym) for part in holding):
        return None
    atoms = _Atoms()
    u = atoms.symbols[unknown] = sympy.Symbol("u", real=True)
    expression = to_scalar(nodes.replace(form, constants), atoms)
    if any(unknown in part.symbols and part is not unknown for part in atoms.symbols):
        return None
    if not isinstance(expression, sympy.Expr) or not _is_tractable(expression, u):
        return None
    try:
        found = [
            root for root in sympy.solve(expression, u, check=False, simplify=False) if not root.has(sympy.I)
        ]
        found.sort(key=lambda root: (root.is_zero is True, _minus_signs(root), sympy.default_sort_key(root)))
        meanings = {symbol: part for part, symbol in constants.items()}
        return [c.canonical(nodes.replace(atoms.form(root, unknown), meanings)) for root in found]
    except (NotImplementedError, NoSpelling):
        return None


def _minus_signs(root: Any) -> int:
    """Of its radicals, so that the positive root comes first."""
    terms = sympy.Add.make_args(sympy.expand(root))
    return sum(term.could_extract_minus_sign() for term in terms)


def _is_tractable(expression: Any, u: Any) -> bool:
    """Is it small, and of functions that SymPy can undo? The formula for a cubic is of no use to a reader."""
    functions = [each for each in expression.atoms(sympy.Function) if each.has(u)]
    if sympy.count_ops(expression) > _MOST_OPERATIONS or not all(
        isinstance(f, _INVERTIBLE) for f in functions
    ):
        return False
    for factor, _ in sympy.factor_list(sympy.together(expression).as_numer_denom()[0])[1]:
        polynomial = factor.as_poly()
        generators = [g for g in polynomial.gens if g.has(u)] if polynomial else []
        if len(generators) > 1 and not all(
            isinstance(g, sympy.log) or not g.atoms(sympy.Function) for g in generators
        ):
            return False
        for generator in generators:
            own = sympy.Poly(factor, generator)
            if own.degree() > 2 and len(own.terms()) > 2:
                return False
    return True
