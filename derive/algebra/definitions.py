"""The reader's definitions as symbols of their own, so that the algebra keeps their names."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, product

from derive.algebra import canonical as c
from derive.algebra.signs import definiteness, is_positive
from derive.algebra.simplify import Simplifier
from derive.core import indices, nodes
from derive.core.indices import Alias, Entry, Index
from derive.core.nodes import Add, Mul, Named, Node, Num, Sym

_MOST_PATTERNS = 24  # ways to fill the indices of one family


class Definitions:
    """`bodies` maps the symbol of each definition in `root` to what it stands for, innermost first.

    A body is in terms of the symbols before it. A function's value, such as h(xᵢ), is an entry of a family.
    """

    def __init__(self, root: Node) -> None:
        self.bodies: dict[Sym, Node] = {}
        self._hidden: dict[Node, Node] = {}
        self._shown: dict[Node, Named] = {}
        for node in nodes.walk(root):
            if isinstance(node, Named) and not isinstance(node, Alias):
                self._register(node, indices.closed(self.hide(node.arg), indices.free(node)))

    def _register(self, node: Named, body: Node) -> Sym:
        taken = any(symbol.name == node.name for symbol in self.bodies)
        symbol = Sym(node.name + "′" * taken * len(self.bodies), body.shape, _assumption(body))
        self.bodies[symbol], self._shown[symbol] = body, node
        member = indices.entry(symbol, *indices.free(node))
        self._hidden[node] = member if member.shape == node.shape else member.T
        return symbol

    def add(self, name: str, body: Node) -> Sym:
        """One more definition, whose body holds the symbols of the others."""
        return self._register(Named(name, indices.unshadowed(self.show(body))), body)

    def hide(self, node: Node) -> Node:
        return nodes.replace(node, self._hidden) if self._hidden else node

    def show(self, root: Node) -> Node:
        """The inverse of `hide`."""

        def rule(node: Node, args: list[Node]) -> Node:
            if isinstance(node, Entry) and node.arg in self._shown and (own := indices.free(args[0])):
                member = indices.put(args[0], dict(zip(own, args[1:], strict=False)))
                return indices.entry(member.T if member.shape[0] == 1 else member, *args[1 + len(own) :])
            return self._shown[node] if node in self._shown else node.func(*args)

        return nodes.rewrite(root, rule) if self._shown.keys() & root.symbols else root

    def depending_on(self, *variables: Sym) -> tuple[Sym, ...]:
        return tuple(s for s in self.bodies if not self._shown[s].symbols.isdisjoint(variables))

    def written_out(self, form: Node) -> Node:
        return c.canonical(self.show(form))

    def fold(self, form: Node) -> Node:
        """A canonical expression, with a symbol wherever its definition is found."""
        for symbol, body in self.bodies.items():
            if body.symbols <= form.symbols:
                for pattern, member in _patterns(symbol, body, form):
                    form = abbreviated(form, pattern, member)
        return form


def _assumption(body: Node) -> str | None:
    form = c.canonical(indices.opened(body)[1])
    if 1 in form.shape or form.shape[0] != form.shape[1]:
        return "positive" if is_positive(form) else None
    return nodes.SYMMETRIES[definiteness(form)] if c.transpose(form) is form else None


def _patterns(symbol: Sym, body: Node, form: Node) -> Iterator[tuple[Node, Node]]:
    own, member = indices.opened(body)
    found = [node for node in nodes.walk(form) if isinstance(node, Index)]
    for letters in islice(product(*([i for i in found if i.dim == k.dim] for k in own)), _MOST_PATTERNS):
        entry = c.canonical(indices.entry(body, *letters) if own else member)
        for pattern in dict.fromkeys([entry, Simplifier().recognise(entry)]):
            if not isinstance(pattern, Sym | Num | Entry):
                yield pattern, indices.entry(symbol, *letters)


def abbreviated(form: Node, whole: Node, name: Node) -> Node:
    """With `name` for `whole`, which may be a part, a part's negative, or some factors of a product."""
    pairs = [(whole, name), (c.transpose(whole), c.transpose(name))][::-1]
    spellings = {c.scale(sign, old): c.scale(sign, new) for sign in (-1, 1) for old, new in pairs}
    wanted = [c.base_and_exponent(factor) for factor in c.split(whole).scalars if factor.symbols]
    divisible = whole.scalar and isinstance(whole, Mul) and not c.is_closed(whole) and wanted

    def holds(node: Node) -> bool:
        own = dict(map(c.base_and_exponent, c.split(node).scalars))
        ratios = ((own.get(base), exponent) for base, exponent in wanted)
        return all(isinstance(j, Num) and isinstance(k, Num) and j.value / k.value >= 1 for j, k in ratios)

    def rule(old: Node, args: list[Node]) -> Node:
        node = old if tuple(args) == old.args else c.rebuild(old, args)
        node = spellings.get(old, spellings.get(node, node))
        while divisible and not isinstance(node, Add) and holds(node):
            node = c.product(name, node, c.reciprocal(whole))
        return node

    return nodes.rewrite(form, rule)
