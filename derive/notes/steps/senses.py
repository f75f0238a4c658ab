"""The senses in which two sides can be equal: exactly, up to a constant, or in where their optimum is."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from derive.core import nodes
from derive.core.indices import put
from derive.core.nodes import Node, Sym
from derive.documents.formulas.symbols import name_of, stem, values
from derive.notation.syntax.tree import Syntax, is_name
from derive.notes.reading.readings import Equation, Reading
from derive.operations import call

View = Callable[[Node], Node]
_CONSTANT = re.compile(r"(?i:const(?:ants?)?|cst|cte)(?:_\w)?")
_WEIGHTS = ("N", "n", "m", "gamma", "r")  # counts and responsibilities, which are never solved for


@dataclass(frozen=True)
class Sense:
    """`kind` is "exact", "constant", "optimum" or "multiple".

    It is `opposed` if one side is a maximum and the other a minimum.
    """

    kind: str = "exact"
    variables: frozenset[str] = frozenset()
    opposed: bool = False

    def views(self, reading: Reading) -> Iterator[tuple[View, View]]:
        """What is compared of each side. The step holds if any pair agrees."""
        if self.kind == "exact":
            yield _same, _same
        elif self.kind == "multiple":
            yield from _multiples(reading)
        elif self.kind == "constant":
            yield from ((_change(moved), _change(moved)) for moved in self._moved(reading))
        elif moved := next(self._moved(reading), None):
            scaled, sign = _scaled_change(moved), -nodes.ONE if self.opposed else nodes.ONE
            yield scaled, lambda node: sign * scaled(node)
            yield lambda node: scaled(call("log", node)), lambda node: sign * scaled(node)
            yield scaled, lambda node: sign * scaled(call("log", node))
            yield lambda node: scaled(node**2), lambda node: sign * scaled(node)
            if isinstance(reading.left, nodes.Div) and not reading.left.args[0].symbols:  # the margin 1/‖w‖
                yield lambda node: -scaled(node**-2), lambda node: sign * scaled(node)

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


def _multiples(reading: Reading) -> Iterator[tuple[View, View]]:
    """One side is the other times a weight, and perhaps times what the other is divided by."""
    arrays = (sym for sym in reading.arrays.values() if type(sym) is Sym)
    moved = [sym for sym in arrays if stem(sym.name) not in _WEIGHTS and sym.name[0].isalpha()]

    by = {s for node in nodes.walk(reading.left) if isinstance(node, nodes.Grad) for s in node.by.symbols}
    square = [sym for sym in moved if sym.shape[-2] == sym.shape[-1] != 1 and sym not in by]
    stretched: dict[Node, Node] = {
        sym: Sym(f"#{sym.name}", (1, 1)) * sym for sym in square if len(sym.shape) == 2
    }

    def scaled(node: Node) -> Node:
        """Relative to its value elsewhere. A matrix is only stretched, so that it stays symmetric."""
        other = put(_elsewhere(node, [sym for sym in moved if sym not in stretched], "′"), stretched)
        return node / call("sum", nodes.hadamard(Sym("#", node.shape), other))

    def between(before: Node, after: Node) -> View:
        return lambda node: scaled(before * node * after)

    if any(side.symbols.isdisjoint(moved) for side in reading.equations[0]):
        return  # any number is a multiple of any other
    yield scaled, scaled
    quotients = (node for node in nodes.walk(reading.left) if isinstance(node, nodes.Div))
    for divisor in [each.args[1] for each in quotients if each.args[1].scalar and each.args[1].symbols][:1]:
        cleared = [] if divisor.indices - reading.left.indices else [divisor * divisor, divisor]
        yield from ((between(factor, nodes.ONE), scaled) for factor in cleared)
    for side, gap in enumerate(reading.equations[0]):
        parts = list(nodes.walk(gap))
        inverted = [n.arg.T if n.T in parts else n.arg for n in parts if isinstance(n, nodes.Inverse)]
        for matrix in inverted[:1]:
            befores, afters = ([nodes.ONE, *[matrix] * (dim == matrix.shape[0])] for dim in gap.shape)
            views = [between(before, after) for before in befores for after in afters][:0:-1]
            yield from ((scaled, view) if side else (view, scaled) for view in views)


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
    if plain == (left, right) and sense.kind == "exact" and _ends_in_a_constant(left, right):
        yield plain, sense
        yield (left, _without_constant(right, "C")), replace(sense, kind="constant")
    elif plain == (left, right) or sense.kind == "optimum":
        yield plain, sense
    else:
        yield from [(plain, sense)] if left is not plain[0] and right is not plain[1] else []
        yield plain, replace(sense, kind="constant")


def _without_optimum(tree: Syntax) -> Syntax:
    """In min L = ..., the right side is L where it is least."""
    return _without_optimum(tree.parts[0]) if is_optimum(tree) and not tree.token.startswith("arg") else tree


def _ends_in_a_constant(left: Syntax, right: Syntax) -> bool:
    """In "+ C", where the step has no other C."""
    names = [name_of(each) for side in (left, right) for each in values(side)]
    return right.kind == "+" and is_name(right.parts[-1], "C") and names.count("C") == 1


def _without_constant(tree: Syntax, *names: str) -> Syntax:
    def is_constant(term: Syntax) -> bool:
        name = name_of(term.parts[0] if term.kind == "neg" else term)
        return name in names or bool(_CONSTANT.fullmatch(name))

    if tree.kind != "+" or not any(map(is_constant, tree.parts)) or all(map(is_constant, tree.parts)):
        return tree
    terms = tuple(term for term in tree.parts if not is_constant(term))
    return replace(tree, parts=terms) if terms[1:] else terms[0]
