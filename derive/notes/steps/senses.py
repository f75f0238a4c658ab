"""The senses in which two sides can be equal: exactly, up to a constant, or in where their optimum is."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from derive.core import nodes
from derive.core.indices import put
from derive.core.nodes import Node, Sym
from derive.notation.syntax.tree import Syntax
from derive.notes.reading.readings import Equation, Reading
from derive.notes.reading.symbols import name_of, stem, values
from derive.operations import call

View = Callable[[Node], Node]
_CONSTANT = re.compile(r"(?i:const(?:ants?)?|cst|cte)(?:_\d)?")


@dataclass(frozen=True)
class Sense:
    """`kind` is "exact", "constant" or "optimum".

    It is `opposed` if one side is a maximum and the other a minimum.
    """

    kind: str = "exact"
    variables: frozenset[str] = frozenset()
    opposed: bool = False

    def views(self, reading: Reading) -> Iterator[tuple[View, View]]:
        """What is compared of each side. The step holds if any pair agrees."""
        if self.kind == "exact":
            yield _same, _same
        elif self.kind == "constant":
            yield from ((_change(moved), _change(moved)) for moved in self._moved(reading))
        elif moved := next(self._moved(reading), None):
            scaled, sign = _scaled_change(moved), -nodes.ONE if self.opposed else nodes.ONE
            yield scaled, lambda node: sign * scaled(node)
            yield lambda node: scaled(call("log", node)), lambda node: sign * scaled(node)
            yield scaled, lambda node: sign * scaled(call("log", node))
            yield lambda node: scaled(node**2), lambda node: sign * scaled(node)

    def _moved(self, reading: Reading) -> Iterator[list[Sym]]:
        """The variables.

        If nothing names them: what both sides have, or one that is in each term on the right.
        """
        both = [sym for sym in reading.arrays.values() if sym in reading.left.symbols | reading.right.symbols]
        named = [
            sym
            for sym in both
            if self.variables
            & {
                word.lower()
                for word in (stem(sym.name), *re.findall(r"[^\W\d_]+", sym.name.partition("(")[2]))
            }
        ]
        if named:
            yield named
            return
        shared = [sym for sym in both if sym in reading.left.symbols & reading.right.symbols]
        terms = reading.right.args if isinstance(reading.right, nodes.Add) else (reading.right,)
        yield from [shared] if shared else []
        if shared[1:]:
            yield from ([sym] for sym in shared if all(sym in term.symbols for term in terms))


def _same(node: Node) -> Node:
    return node


def _elsewhere(node: Node, moved: list[Sym], mark: str) -> Node:
    return put(node, {sym: Sym(sym.name + mark, sym.shape, sym.assumption) for sym in moved})


def _change(moved: list[Sym]) -> View:
    return lambda node: _elsewhere(node, moved, "′") - node


def _scaled_change(moved: list[Sym]) -> View:
    """The same for f and for a·f + b, whatever a > 0 and b are."""
    return lambda node: (
        (_elsewhere(node, moved, "′") - node) / call("abs", _elsewhere(node, moved, "″") - node)
    )


def is_optimum(tree: Syntax) -> bool:
    return tree.kind == "other" and tree.token.removeprefix("arg") in ("min", "max")


def senses(left: Syntax, right: Syntax, variables: frozenset[str]) -> Iterator[tuple[Equation, Sense]]:
    """The sides without their min, argmax or "+ const", with the sense in which they are then to be equal."""
    sense = Sense(variables=variables)
    while is_optimum(left) and is_optimum(right) and left.token[:-3] == right.token[:-3]:
        own = frozenset(
            stem(name_of(each)).lower()
            for part in (*left.parts[1:], *right.parts[1:])
            for each in values(part)
        )
        located, opposed = left.token.startswith("arg"), left.token != right.token
        if opposed and not located:
            return
        sense = Sense("optimum" if located else sense.kind, own or variables, opposed)
        left, right = left.parts[0], right.parts[0]
    if sense.kind == "exact":
        left, right = _without_optimum(left), _without_optimum(right)
    plain = _without_constant(left), _without_constant(right)
    if plain == (left, right) or sense.kind == "optimum":
        yield plain, sense
    else:
        yield from [(plain, sense)] if left is not plain[0] and right is not plain[1] else []
        yield plain, replace(sense, kind="constant")


def _without_optimum(tree: Syntax) -> Syntax:
    """In min L = ..., the right side is L where it is least."""
    return _without_optimum(tree.parts[0]) if is_optimum(tree) and not tree.token.startswith("arg") else tree


def _without_constant(tree: Syntax) -> Syntax:
    def is_constant(term: Syntax) -> bool:
        return bool(_CONSTANT.fullmatch(name_of(term.parts[0] if term.kind == "neg" else term)))

    if tree.kind != "+" or not any(map(is_constant, tree.parts)) or all(map(is_constant, tree.parts)):
        return tree
    terms = tuple(term for term in tree.parts if not is_constant(term))
    return replace(tree, parts=terms) if terms[1:] else terms[0]
