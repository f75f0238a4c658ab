"""The search for the shortest spelling: cancel, collect, factor and recognise, from the leaves up."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import chain

from derive.algebra import canonical as c
from derive.algebra import identities
from derive.algebra.factoring import content, expand, shares
from derive.algebra.present import plainly
from derive.algebra.sums import anonymous, joined_sums
from derive.core import nodes
from derive.core.indices import SumOver
from derive.core.nodes import ONE, Add, Apply, Hadamard, Inverse, Mul, Node, Power
from derive.notation.text import text, tokens

# The search is counted, not timed, so that its result is the same on every machine.
_EFFORT = 1500
_GROUPS = 4
_DEEPEST = 16  # brackets within brackets. Powers such as a^x can give up a factor without end.
_FAMILIAR = 6  # tokens
_CONSTANT_TERM = 6  # tokens that it is worth to write Σ(aᵢ + b) as Σaᵢ + nb
_LARGEST = 1500  # nodes in a part, above which only its own parts are simplified

Used = dict[str, None]  # an ordered set, which is replaced and never changed
Memory = dict[Node, tuple[Node, Used]]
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


def everywhere(root: Node, identity: Identity) -> Node:
    def rule(node: Node, args: list[Node]) -> Node:
        node = node if tuple(args) == node.args else c.rebuild(node, args)
        return identity(node) or node

    return nodes.rewrite(root, rule)


@c.cached
def _repeating(node: Node) -> frozenset[Node]:
    """The bodies of sums over an index that have a term without it."""
    own = (
        isinstance(node, SumOver)
        and node.scalar
        and any(node.index not in t.indices for t in c.terms(node.arg))
    )
    return frozenset(node.args[1:2] if own and not node.conditions else ()).union(*map(_repeating, node.args))


class Simplifier:
    """Works on canonical expressions. `used` names the identities that its results rest on.

    The sums in `models` are what the reader already knows, so they are multiplied out last.
    """

    def __init__(self, *models: Node, spared: Collection[str] = ()) -> None:
        forms = [c.canonical(node) for node in nodes.walk(*models) if isinstance(node, Add)]
        forms += [other for form in forms for other in anonymous(form)]
        signed = [c.scale(sign, form) for form in forms for sign in (1, -1)]
        self.kept = frozenset([*signed, *map(c.transpose, signed)])
        self.identities = {name: each for name, each in identities.ALWAYS.items() if name not in spared}
        self.used: Used = {}
        self.effort, self._depth = _EFFORT, 0
        self._simplified: Memory = {}
        self._recognised: Memory = {}
        self._factored: Memory = {}

    def __call__(self, node: Node) -> Node:
        return self._upwards(node, self._simplified, lambda part, args: self._improve(c.rebuild(part, args)))

    def recognise(self, node: Node) -> Node:
        """Only the identities that are always applied."""

        def step(part: Node, args: tuple[Node, ...]) -> Node:
            form = part if args == part.args else c.rebuild(part, args)
            better = self._known(part) if form is part else form
            return part if better is None else self.recognise(better)

        return self._upwards(node, self._recognised, step)

    def _upwards(self, root: Node, memory: Memory, step: Callable[[Node, tuple[Node, ...]], Node]) -> Node:
        before = self.used
        for part in () if root in memory else nodes.walk(root, skip=memory):
            self.used = {name: None for arg in part.args for name in memory[arg][1]}
            memory[part] = step(part, tuple(memory[arg][0] for arg in part.args)), self.used
        self.used = before | memory[root][1]
        return memory[root][0]

    def _best(self, options: Iterable[Node], key: Callable[[Node], float]) -> Node:
        """The least of the options. What was used in making the others is forgotten."""
        before, self.used, found = self.used, {}, []
        for option in options:
            found.append((option, self.used))
            self.used = {}
        best, used = min(found, key=lambda pair: key(pair[0]))
        self.used = before | used
        return best

    def _known(self, node: Node) -> Node | None:
        for name, identity in self.identities.items():
            if (better := identity(node)) is not None and better is not node:
                self.used = self.used | {name: None}
                return better
        if c.is_closed(node) and len(node.args) == 2:  # a'b is the sum of a ⊙ b
            entries = self._known(c.hadamard(c.transpose(node.args[0]), node.args[1]))
            return entries and c.total(entries)
        return None

    def _cost(self, node: Node) -> float:
        """A sum that the reader already knows is quicker to read than its length says."""
        return (
            cost(node)
            + _CONSTANT_TERM * len(_repeating(node) - self.kept)
            - sum(min(tokens(plainly(total)) - 0.8, _FAMILIAR) for total in _sums(node) & self.kept)
        )

    def _improve(self, node: Node) -> Node:
        if not node.args:
            return node
        node = self.recognise(node)
        while self.effort > 0 and node.order[0] < _LARGEST:
            known = function_values(node)
            best = self._best(
                chain([node], map(self.recognise, self._candidates(node))),
                partial(self._cost_beside, known),
            )
            if best is node:
                break
            mirrors = (
                c.apply("sigmoid", c.scale(-1, f.arg))
                for f in known - function_values(best)
                if f.name == "sigmoid"
            )
            if not function_values(best).isdisjoint(mirrors):
                self.used = self.used | {"complement": None}
            node = best
        return node

    def _cost_beside(self, known: frozenset[Node], node: Node) -> float:
        return self._cost(node) + sum(map(_novelty, function_values(node) - known))

    def _candidates(self, node: Node) -> Iterator[Node]:
        if isinstance(node, Add):
            yield self._factor(node)
            yield from self._joined(node)
        if isinstance(node, SumOver) and node.arg in _repeating(node):
            constant = c.add(
                nodes.ZERO, *(term for term in c.terms(node.arg) if node.index not in term.indices)
            )
            parts = (constant, c.subtract(node.arg, constant))
            yield c.add(*(c.rebuild(node, [node.index, part, *node.conditions]) for part in parts))
        if (scaled := everywhere(node, identities.outer_products)) is not node:
            yield scaled
        if (summed := identities.row_sums(node)) is not None:
            yield summed
        if isinstance(node, Apply):
            yield from filter(None, (identities.reflected(node, sign) for sign in (1, -1)))
        sums = list(_sums_within(node))
        if isinstance(node, Add) or sums:
            for variant in self._variants(node):
                used = self.used
                for expanded in dict.fromkeys(expand(variant, kept) for kept in (self.kept, frozenset())):
                    self.used = used
                    yield self._factor(self.recognise(expanded))
        else:
            yield from self._variants(node)
        for total in sums:
            self.effort -= 1
            for denominators in (False, True):
                common, rest = content(total, denominators, entrywise=True)
                if common is not ONE:
                    rest = self._best(chain([rest], map(self._factor, [expand(rest)])), self._cost)
                    yield c.substitute(node, {total: c.hadamard(common, rest)})

    def _joined(self, total: Node) -> Iterator[Node]:
        """Sums over one range, as one sum with its body simplified."""

        def within(part: Node) -> Node | None:
            return (
                c.rebuild(part, [part.index, self(part.arg), *part.conditions])
                if isinstance(part, SumOver)
                else None
            )

        for joined in joined_sums(total):
            self.effort -= len(total.args)
            yield everywhere(joined, within)

    def _variants(self, node: Node) -> Iterator[Node]:
        """The same expression with its functions written in other terms, which may then cancel."""
        yield node
        if any(isinstance(part, Apply) for part in nodes.walk(node)):
            split, used = self.recognise(everywhere(node, identities.logarithms)), self.used
            rewrites = [partial(identities.reflected, sign=sign) for sign in (1, -1)] + [
                partial(identities.pythagoras)
            ]
            others = [split, *(everywhere(split, rewrite) for rewrite in rewrites)]
            merged = everywhere(expand(node, self.kept), identities.exponentials)
            for variant in (other for other in dict.fromkeys([*others, merged]) if other is not node):
                self.used = used if variant in others else {}
                yield variant

    def _factor(self, total: Node) -> Node:
        """Greedily take out what terms share, for as long as that shortens the sum."""
        if not isinstance(total, Add) or self.effort <= 0 or self._depth > _DEEPEST:
            return total
        before = self.used
        if total not in self._factored:
            self._factored[total], self.used = (total, {}), {}
            self.effort -= len(total.args)
            self._depth += 1
            best = self._best(chain([total], map(self.recognise, self._groupings(total))), self._cost)
            self._depth -= 1
            self._factored[total] = (total if best is total else self._factor(best)), self.used
        self.used = before | self._factored[total][1]
        return self._factored[total][0]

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
        return self._best(map(self._factor, dict.fromkeys([rest, expand(rest, self.kept)])), self._cost)


def _sums_within(node: Node) -> Iterator[Node]:
    """The sums that are factors of a term, at any depth of products and powers."""
    if isinstance(node, Mul | Hadamard | Power | Inverse | nodes.Diag | nodes.Diagonal) or (
        isinstance(node, nodes.Reduce) and node.name == "tr"
    ):
        for arg in dict.fromkeys(node.args[:1] if isinstance(node, Power) else node.args):
            yield from [arg] if isinstance(arg, Add) else _sums_within(arg)
