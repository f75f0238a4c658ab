"""Names for long parts that a derivation repeats: "where r = Xw - y"."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from derive.algebra import canonical as c
from derive.core import nodes
from derive.core.indices import Kronecker, SumOver
from derive.core.nodes import ONE, Add, Apply, Call, Delta, Derivative, Mul, Named, Neg, Node
from derive.notation.text import is_inner, tokens

_LONG_LINE = 46  # tokens
_LONG_PART = 5
_MOST_NAMES = 12


class Names:
    """Chooses names for `lines`, the last of which is the result. Calling it puts them into an expression."""

    def __init__(self, lines: Sequence[Node], taken: set[str]) -> None:
        self.chosen: list[Named] = []
        taken = set(taken)
        while len(self.chosen) < _MOST_NAMES and (part := _best_part(lines)) is not None:
            name = nodes.fresh_name(_wishes(part), taken)
            taken.add(name)
            self.chosen.append(Named(name, part))
            lines = [_insert(line, self.chosen[-1]) for line in lines]

    def __call__(self, node: Node) -> Node:
        for named in self.chosen:
            node = _insert(node, named)
        return node


def _wishes(part: Node) -> str:
    if part.scalar and not part.indices:
        return "s q t c"
    difference = (
        isinstance(part, Add) and any(isinstance(term, Neg) for term in part.args) and ONE not in part.args
    )
    if 1 in part.shape:
        probability = isinstance(part, Call) and part.name in ("sigmoid", "softmax")
        return (
            "p q h"
            if probability
            else "h u g"
            if isinstance(part, Apply)
            else "r e u"
            if difference
            else "z u h"
        )
    square = part.shape[0] == part.shape[1]
    return (
        "P Q" if isinstance(part, Call) else "M N" if square else "R E" if difference else "Z M"
    ) + " B C F"


@c.cached
def _nameable(node: Node) -> bool:
    if not isinstance(node, Add | Call | Mul | SumOver) or (node.shape[0] == 1 and not node.scalar):
        return False
    if node.indices and (len(node.indices) > 1 or not node.symbols):
        return False
    scaled = isinstance(node, Mul) and not is_inner(node) and any(arg.scalar for arg in node.args)
    return not scaled and _is_settled(node)


@c.cached
def _is_settled(node: Node) -> bool:
    """Is it free of derivatives?"""
    return not isinstance(node, Delta | Derivative | Kronecker) and all(map(_is_settled, node.args))


def _occurrences(line: Node) -> Counter[Node]:
    """How often each node is printed. What a name stands for is printed once, and not counted."""
    parts = list(nodes.walk(line))
    counts = Counter({part: int(part is line) for part in parts})
    for node in reversed(parts):
        for arg in (
            () if isinstance(node, Named) else node.args[:1] if isinstance(node, Derivative) else node.args
        ):
            counts[arg] += counts[node]
    return +counts


def _best_part(lines: Sequence[Node]) -> Node | None:
    """The part whose name saves most, among those repeated in a long line or in the result."""
    saving: Counter[Node] = Counter()
    spelling: dict[Node, Node] = {}
    repeated: dict[Node, None] = {}
    for line in lines:
        counts: Counter[Node] = Counter()
        for node, times in _occurrences(line).items():
            if tokens(node) >= _LONG_PART and _nameable(node):
                form = c.canonical(node)
                form = c.scale(c.leading_sign(form), form)
                counts[form] += times
                saving[form] += times * (tokens(spelling.setdefault(form, node)) - 1)
        if tokens(line) > _LONG_LINE or line is lines[-1]:
            shortest = _LONG_PART + (tokens(line) <= _LONG_LINE)
            repeated |= {
                form: None
                for form, times in counts.items()
                if times > 1 and tokens(spelling[form]) >= shortest
            }
    return spelling[max(repeated, key=saving.__getitem__)] if repeated else None


def _insert(line: Node, named: Named) -> Node:
    form = c.canonical(named.arg)
    spellings = {
        c.scale(-1, c.transpose(form)): -named.T,
        c.transpose(form): named.T,
        c.scale(-1, form): -named,
        form: named,
    }

    def rule(node: Node, args: list[Node]) -> Node:
        alike = type(node) is type(named.arg) and node.symbols == named.symbols
        if alike and (spelling := spellings.get(c.canonical(node))) is not None:
            return spelling
        if tuple(args) == node.args:
            return node
        return node.func(*args) if isinstance(node, Add) else nodes.reassemble(node, args)

    return nodes.rewrite(line, rule)
