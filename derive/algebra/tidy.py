"""The search for the shortest spelling: cancel, collect, factor and recognise, from the leaves up."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from derive.algebra import canonical as c
from derive.algebra import identities
from derive.algebra.factoring import content, expand, shares
from derive.algebra.present import plainly
from derive.core import nodes
from derive.core.nodes import ONE, Add, Apply, Hadamard, Inverse, Mul, Node, Power
from derive.notation.text import text, tokens

# The search is counted, not timed, so that its result is the same on every machine.
_EFFORT = 1500
_GROUPS = 4
_FAMILIAR = 6  # tokens
_LARGEST = 1500  # nodes in a part, above which only its own parts are tidied

Identity = Callable[[Node], Node | None]


@c.cached
def cost(node: Node) -> float:
    """The length in print, with surcharges.

    That on brackets favours 2a + 2b over 2(a + b), that on fractions (a + b)/2 over a/2 + b/2, and that on
    names (A + A')x over Ax + A'x. Those on each distinct function value and on powers of σ favour
    σ(z)(1 - σ(z)) over σ(z)σ(-z) and σ(z) - σ(z)².
    """
    shown = plainly(node)
    return tokens(shown) + 0.1 * text(shown).count("(") + _surcharge(node) + 4 * len(function_values(node))


@c.cached
def _surcharge(node: Node) -> float:
    match node:
        case nodes.Sym():
            return 0.15 if node.scalar else 0.5
        case nodes.Eye():
            return 3
        case nodes.Num(value) if value.denominator > 1:
            return 0.15
    power_of_sigmoid = (
        isinstance(node, Power) and isinstance(node.base, Apply) and node.base.name == "sigmoid"
    )
    return 3 * power_of_sigmoid + sum(map(_surcharge, node.args))


@c.cached
def function_values(node: Node) -> frozenset[Node]:
    return frozenset([node] * isinstance(node, Apply)).union(*map(function_values, node.args))


def _novelty(value: Node) -> int:
    """Trading 1 - σ(z) for σ(-z) has to save far more than a sign; trading it back is welcome."""
    return 1 if text(plainly(c.scale(-1, value.args[0]))).startswith("-") else 7


@c.cached
def _sums(node: Node) -> frozenset[Node]:
    return frozenset([node] * isinstance(node, Add)).union(*map(_sums, node.args))


class Tidier:
    """Works on canonical expressions. `used` names the identities that were applied.

    The sums in `models` are what the reader already knows, so they are multiplied out last.
    """

    def __init__(self, *models: Node) -> None:
        forms = [c.canonical(node) for node in nodes.walk(*models) if isinstance(node, Add)]
        signed = [c.scale(sign, form) for form in forms for sign in (1, -1)]
        self.kept = frozenset([*signed, *map(c.transpose, signed)])
        self.used: dict[str, None] = {}
        self.effort = _EFFORT
        self._tidied: dict[Node, Node] = {}
        self._recognised: dict[Node, Node] = {}
        self._factored: dict[Node, Node] = {}

    def __call__(self, node: Node) -> Node:
        for part in nodes.walk(node, skip=self._tidied):
            self._tidied[part] = self._improve(c.rebuild(part, [self._tidied[arg] for arg in part.args]))
        return self._tidied[node]

    def recognise(self, node: Node) -> Node:
        """Only the identities that are always applied."""
        for part in nodes.walk(node, skip=self._recognised):
            args = tuple(self._recognised[arg] for arg in part.args)
            form = part if args == part.args else c.rebuild(part, args)
            better = self._known(part) if form is part else form
            self._recognised[part] = part if better is None else self.recognise(better)
        return self._recognised[node]

    def _known(self, node: Node) -> Node | None:
        for name, identity in identities.ALWAYS.items():
            if (better := identity(node)) is not None and better is not node:
                self.used[name] = None
                return better
        if c.is_closed(node) and len(node.args) == 2:  # a'b is the sum of a ⊙ b
            entries = self._known(c.hadamard(c.transpose(node.args[0]), node.args[1]))
            return entries and c.total(entries)
        return None

    def _cost(self, node: Node) -> float:
        """A sum that the reader already knows is quicker to read than its length says."""
        return cost(node) - sum(
            min(tokens(plainly(total)) - 0.8, _FAMILIAR) for total in _sums(node) & self.kept
        )

    @staticmethod
    def _everywhere(root: Node, identity: Identity) -> Node:
        def rule(node: Node, args: list[Node]) -> Node:
            node = node if tuple(args) == node.args else c.rebuild(node, args)
            return identity(node) or node

        return nodes.rewrite(root, rule)

    def _improve(self, node: Node) -> Node:
        if not node.args:
            return node
        node = self.recognise(node)
        while self.effort > 0 and node.order[0] < _LARGEST:
            known = function_values(node)
            options = (node, *map(self.recognise, self._candidates(node)))
            best = min(options, key=lambda f: self._cost(f) + sum(map(_novelty, function_values(f) - known)))
            if self._cost(best) >= self._cost(node):
                break
            for gone in known - function_values(best):
                if gone.name == "sigmoid" and c.apply("sigmoid", c.scale(-1, gone.arg)) in function_values(
                    best
                ):
                    self.used["complement"] = None
            node = best
        return node

    def _candidates(self, node: Node) -> Iterator[Node]:
        if isinstance(node, Add):
            yield self._factor(node)
        if (scaled := self._everywhere(node, identities.outer_products)) is not node:
            yield scaled
        if (summed := identities.row_sums(node)) is not None:
            yield summed
        if isinstance(node, Apply):
            yield from filter(None, (identities.reflected(node, sign) for sign in (1, -1)))
        sums = list(_sums_within(node))
        if isinstance(node, Add) or sums:
            for variant in self._variants(node):
                for expanded in dict.fromkeys(expand(variant, kept) for kept in (self.kept, frozenset())):
                    yield self._factor(self.recognise(expanded))
        else:
            yield from self._variants(node)
        for total in sums:
            self.effort -= 1
            for denominators in (False, True):
                common, rest = content(total, denominators, entrywise=True)
                if common is not ONE:
                    rest = min(rest, self._factor(expand(rest)), key=self._cost)
                    yield c.substitute(node, {total: c.hadamard(common, rest)})

    def _variants(self, node: Node) -> list[Node]:
        """The same expression with its functions written in other terms, which may then cancel."""
        if not any(isinstance(part, Apply) for part in nodes.walk(node)):
            return [node]
        split = self.recognise(self._everywhere(node, identities.logarithms))
        mirrors = [partial(identities.reflected, sign=sign) for sign in (1, -1)]
        variants = [
            node,
            split,
            *(self._everywhere(split, mirror) for mirror in mirrors),
            self._everywhere(split, identities.pythagoras),
        ]
        return list(
            dict.fromkeys([*variants, self._everywhere(expand(node, self.kept), identities.exponentials)])
        )

    def _factor(self, total: Node) -> Node:
        """Greedily take out what terms share, for as long as that shortens the sum."""
        if not isinstance(total, Add) or self.effort <= 0:
            return total
        if total not in self._factored:
            self._factored[total] = total
            self.effort -= len(total.args)
            best = min(map(self.recognise, self._groupings(total)), key=self._cost, default=total)
            self._factored[total] = self._factor(best) if self._cost(best) < self._cost(total) else total
        return self._factored[total]

    def _groupings(self, total: Node) -> Iterator[Node]:
        groups: dict[tuple[str, Node], dict[Node, Node]] = {}
        joins = {}
        for term in total.args:
            for key, rest, join in shares(term):
                groups.setdefault(key, {}).setdefault(term, rest)
                joins[key] = join
        shared = [key for key, members in groups.items() if len(members) > 1 and key != ("number", ONE)]
        shared.sort(key=lambda key: -(len(groups[key]) - 1) * min(key[1].order[0], 8))
        for key in shared[:_GROUPS]:
            others = [term for term in total.args if term not in groups[key]]
            rests = c.add(*groups[key].values())
            splits = [content(rests, d, key[0].startswith("entries")) for d in (False, True)]
            for common, rest in dict.fromkeys(splits + [(ONE, rests)] * (key[0] in ("left", "right"))):
                if rest is not total:
                    yield c.add(joins[key](c.hadamard(common, self._inside(rest))), *others)

    def _inside(self, rest: Node) -> Node:
        """What is left once a factor is out may cancel when it is multiplied out."""
        return min(
            (self._factor(form) for form in dict.fromkeys([rest, expand(rest, self.kept)])), key=self._cost
        )


def _sums_within(node: Node) -> Iterator[Node]:
    """The sums that are factors of a term, at any depth of products and powers."""
    if isinstance(node, Mul | Hadamard | Power | Inverse | nodes.Diag | nodes.Diagonal) or (
        isinstance(node, nodes.Reduce) and node.name == "tr"
    ):
        for arg in dict.fromkeys(node.args[:1] if isinstance(node, Power) else node.args):
            yield from [arg] if isinstance(arg, Add) else _sums_within(arg)
