"""The readings of a step, likeliest first: what its names mean, and then their shapes."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import islice
from typing import Any

from derive.core import nodes
from derive.core.nodes import ZERO, Named, Node, Sym
from derive.documents.formulas.symbols import stem
from derive.errors import InputError, NotationError
from derive.notation import shapes
from derive.notation.build import Builder
from derive.notation.declarations import declared, symbols
from derive.notation.program import Program, Setting, Source
from derive.notation.syntax.tree import Syntax, is_name
from derive.notes import limits
from derive.notes.reading.choices import Choices, Point
from derive.notes.reading.context import Context
from derive.notes.reading.functions import STEP
from derive.notes.reading.plan import Plan, letter
from derive.notes.reading.resolver import Resolver
from derive.notes.reading.variants import Variants
from derive.operations import call

Equation = tuple[Syntax, Syntax]
_SHAPES = 3  # readings of the shapes for each reading of the names
_MARGIN = 6  # by which one may be less likely than the best: two capitals that are scalars
_SEARCH = 400  # parts that the shape solver may visit
_EFFORT, _SURELY = 450, 4  # parts that are resolved for one step, unless fewer readings than this were tried
_MEANINGS = ("definitions", "meaning")
_RENAMING = (
    *_MEANINGS,
    "product rule",
    "prime",
    "variable",
    "samples",
    "laws",
    "intercept",
    "written out",
)  # choices that bring in other names
_RESHAPING = ("shapes", "arrays", "layout", "column", "length of", "capital")  # and only other shapes
_MATRICES = (*"ABHPQSUVWX", "Sigma", "Lambda", "Theta", "Phi")  # among arrays, these are never numbers
_VECTORS = (*"huvwxz", "theta")
_ON_ARRAYS = ("'", "inner", "identity", "ones", "matrix", ".*")
_ARRAYS = ("tr", "det", "logdet", "inv", "diag", "norm2", "norm1", "softmax", "sum", "mean", "logsumexp")


class Parts(Builder):
    """Keeps the value of each part, so that one can be changed without building the rest again."""

    def __init__(self, reading: shapes.Reading, names: Mapping[str, Node]) -> None:
        super().__init__(reading, names)
        self.values: dict[Syntax, Node] = {}

    def node(self, tree: Syntax) -> Node:
        if tree not in self.values:
            self.values[tree] = super().node(tree)
        return self.values[tree]

    def operation(self, tree: Syntax, args: list[Node]) -> Node:
        if tree.kind == "+" and len(args) == 1:
            return args[0]
        if tree.kind == "differential":
            moving = [
                own for name in self.program.setting.variables if type(own := self.names.get(name)) is Sym
            ]
            return nodes.delta(args[0]) if args[0] in moving else nodes.D(args[0], *moving)
        if tree.kind != "generic":
            return super().operation(tree, args)
        if tree.style == "one":
            return nodes.ONE
        weighted = (nodes.hadamard(Sym(f"{tree.token}#{k}", arg.shape), arg) for k, arg in enumerate(args))
        return reduce(nodes.plus, (call("sum", call("sin", each)) for each in weighted))


@dataclass(eq=False)
class Wording:
    """One reading of the names. Of the `equations`, the first is the step and the others are its premises."""

    choices: Choices
    resolver: Resolver
    equations: list[Equation]
    fits: bool = False
    fails_in_any_shape: bool = False
    misfit: InputError | None = None

    @property
    def program(self) -> Program:
        return self.resolver.program

    @cached_property
    def names(self) -> list[set[str]]:
        """The arrays on each side, with the definitions written out."""
        return [self._names(side) for equation in self.equations for side in equation]

    def _names(self, root: Syntax) -> set[str]:
        found, seen, waiting = set[str](), set[str](), [root]
        while waiting:
            for part in waiting.pop().walk():
                if part.kind == "name" and part.token not in self.resolver.sizes and part.token[0] != "#":
                    found.add(part.token)
                elif part.kind == "defined" and part.token not in seen:
                    seen.add(part.token)
                    waiting.append(self.program.definitions[part.token].tree)
        return found - {STEP} - self.program.sizes - {each.size for each in self.program.ranges.values()}

    def unmatched(self, consequence: bool) -> set[str]:
        """The names that keep it from holding.

        Short of two cancellations, one side has all of the other's.
        """
        left, right, *premises = self.names
        known = set().union(*premises)
        if consequence:
            return (left | right) - known
        return set() if left <= right | known or right <= left | known else (left ^ right) - known

    def unmatched_in(self, plan: Plan, consequence: bool) -> set[str]:
        """The letters of those that other meanings cannot help, as they mention none of them."""
        own, (left, right, *_) = self.resolver.plan, self.names
        changed = set(own.meanings.values()) ^ set(plan.meanings.values())
        if not (unmatched := self.unmatched(consequence)) or any(meaning.parameters for meaning in changed):
            return set()
        keys = {key for meaning in changed for key in (meaning.key, *meaning.keys)}
        written = set(map(letter, own.closure(own.written)))
        kept = written - set(map(letter, own.closure(keys) | plan.closure(keys)))
        sides = [unmatched] if consequence else [unmatched & left, unmatched & right]
        stuck = [kept.intersection(map(letter, names)) for names in sides]
        return set().union(*stuck) if all(stuck) else set()

    def readings(self) -> Iterator[Reading]:
        """None if no shapes fit."""
        try:
            departures = sum(map(bool, self.choices.taken.values()))
            margin = _MARGIN // (1 + departures)
            fitting = islice(shapes.readings(self.program, _SEARCH, margin), 2 * _SHAPES)
            for reading in islice(filter(None, map(self._built, fitting)), _SHAPES):
                self.fits = True
                yield reading
        except InputError as error:
            self.misfit = error

    def _built(self, reading: shapes.Reading) -> Reading | None:
        arrays = {**self.program.setting.shapes, **reading.shapes}
        assume = {name: kind for name, kind in self.resolver.assume.items() if name in arrays}
        parts = Parts(reading, symbols(arrays, assume))
        try:
            parts.results()
        except (TypeError, KeyError):  # operands that the rules of shape allow, and the expressions do not
            return None
        if any(_scales_a_capital(tree, parts.values) for tree in parts.values):
            return None
        sides = [(parts.values[left], parts.values[right]) for left, right in self.equations]
        if any(a.shape != b.shape and ZERO not in (a, b) for a, b in sides):
            return None
        return Reading(self, parts, sides)


@dataclass(eq=False)
class Reading:
    wording: Wording
    parts: Parts
    equations: list[tuple[Node, Node]]

    @property
    def left(self) -> Node:
        return self.equations[0][0]

    @property
    def right(self) -> Node:
        return self.equations[0][1]

    @property
    def arrays(self) -> dict[str, Sym]:
        return {name: node for name, node in self.parts.names.items() if isinstance(node, Sym)}

    @cached_property
    def is_idle(self) -> bool:
        """Does it take the derivative of a name by something that its definition lacks?"""
        return any(
            (
                isinstance(node, nodes.Grad)
                and isinstance(_whole(node.arg), Named)
                and node.arg.symbols.isdisjoint(node.by.symbols)
            )
            or (
                isinstance(node, nodes.Grad)
                and isinstance(by := _whole(node.by), Named)
                and by not in set(nodes.walk(node.arg))
            )
            for node in nodes.walk(self.left, self.right)
        )


def _scales_a_capital(tree: Syntax, values: Mapping[Syntax, Node]) -> bool:
    """Nobody writes Wx for a vector W times a number x."""
    if tree.kind != "*" or any(part.kind != "name" for part in tree.parts):
        return False
    (left, right), (first, second) = tree.parts, (values[part] for part in tree.parts)
    column = first.shape[-1] == 1 and not first.scalar
    return column and second.scalar and stem(left.token) in _MATRICES and stem(right.token) in _VECTORS


def _whole(node: Node) -> Node:
    return node.args[0] if type(node).__name__ == "Entry" else node


@dataclass
class Wordings:
    """Starts from the usual choices, and departs from them at one point, then at two."""

    equations: Sequence[Equation]
    context: Context
    most: int = limits.READINGS
    consequence: bool = False  # the step is to follow from the premises alone
    cut: bool = False  # short, as the step had taken too much effort
    problem: Any = None  # why the first had no meaning

    def __iter__(self) -> Iterator[Wording]:
        waiting = deque[tuple[dict[Point, int], Wording | None]]([({}, None)])
        asked, seen, parts = {frozenset[Any]()}, set[object](), 0
        for count in range(self.most):
            spent = self.context.effort > (limits.EFFORT if count else limits.LAST_EFFORT)
            self.cut = bool(waiting) and spent
            if not waiting or spent or (parts > _EFFORT and count >= _SURELY):
                return
            chosen, before = waiting.popleft()
            plan = self._plan(choices := Choices(chosen))
            taken = (item for item in choices.taken.items() if item[1] and item[0][0] not in _MEANINGS)
            if (planned := (frozenset(plan.meanings.values()), frozenset(taken))) in seen:
                continue
            seen.add(planned)
            unmatched, wording = plan.unmatched(self.consequence), None
            unmatched = unmatched or (before.unmatched_in(plan, self.consequence) if before else set())
            if (not unmatched or not count) and (wording := self._resolved(plan)):
                parts += wording.resolver.parts
                self.context.effort += wording.resolver.parts
                unmatched = {letter(name) for name in wording.unmatched(self.consequence)}
                if (signature := _signature(wording)) in seen:
                    continue
                seen.add(signature)
                yield wording
            for point, other in choices.others():
                if wording and wording.fails_in_any_shape and point[0] in _RESHAPING:
                    continue
                useful = (
                    not unmatched or point[0] in _RENAMING or unmatched.intersection(map(letter, point[1:]))
                )
                if useful and (key := frozenset(item for item in other.items() if item[1])) not in asked:
                    asked.add(key)
                    waiting.append((other, wording if point[0] in _MEANINGS else None))

    def worded(self, choices: Choices) -> Wording | None:
        return self._resolved(self._plan(choices))

    def _plan(self, choices: Choices) -> Plan:
        return Plan(self._variants, choices)

    @cached_property
    def _variants(self) -> Variants:
        return Variants([side for equation in self.equations for side in equation], self.context)

    def _resolved(self, plan: Plan) -> Wording | None:
        resolver = Resolver(program := Program(Setting(calculus=True)), plan)
        try:
            equations = [(resolver.side(left), resolver.side(right)) for left, right in self.equations]
        except InputError as error:
            self.problem = self.problem or (
                error.problem if isinstance(error, NotationError) else error.args[0]
            )
            return None
        for left, right in equations:
            program.sources.append(
                Source("", left.to("list", left.to("relation", left, right, token="=")), "relation")
            )
        program.setting = _setting(resolver)
        return Wording(plan.choose, resolver, equations)


def _setting(resolver: Resolver) -> Setting:
    """With no sign of an array in the step, its names are numbers unless the passage says otherwise."""
    program, context = resolver.program, resolver.context
    parts, ranks, written = list(program.walk()), dict(resolver.ranks), program.subscripts
    needed = any(map(_needs_array, parts))
    arrays = needed or any(len(counts) > 1 for counts in written.values())
    if arrays or any(min(own) > max(written[name]) for name, own in ranks.items() if name in written):
        after = {p.parts[1].token for p in parts if p.kind == "*" and _ends_transposed(p.parts[0])}
        capitals = (name for name, counts in written.items() if counts == {0} and name[0].isupper())
        matrices = (name for name in capitals if stem(name) in _MATRICES or name in after - program.sizes)
        ranks = {name: {1, 2} for name in matrices if needed} | ranks
        ranks = {name: {0} for name in _weights(parts) if written[name] == {0}} | ranks
    elif not resolver.choose("arrays"):
        ranks = {name: {max(counts)} for name, counts in written.items()}
    moving = [part.parts[0] for part in parts if part.kind == "differential"]
    moving = [part.parts[0] if part.kind == "entry" else part for part in moving]
    variables = tuple(dict.fromkeys(part.token for part in moving if part.kind == "name"))
    stated = {name: (length,) for name, length in resolver.lengths.items()} | context.shapes
    known = declared({name: shape for name, shape in stated.items() if name in written})
    return replace(program.setting, shapes=known, given=ranks, square=context.square, variables=variables)


def _weights(parts: Sequence[Syntax]) -> set[str]:
    """The C of C Σξᵢ weighs a penalty, unless it is transposed or has a matrix's functions applied to it."""
    products = (part.parts for part in parts if part.kind == "*" and part.parts[1].kind == "sum_over")
    arrays = (each.token for part in parts if _needs_array(part) for each in (part, *part.parts))
    found = {first.token for first, _ in products if is_name(first, "C")}
    return found and found.difference(arrays)


def _needs_array(part: Syntax) -> bool:
    if part.kind == "bars" or (part.kind == "^" and part.parts[1].kind == "neg"):
        return part.parts[0].kind in ("name", "defined") and stem(part.parts[0].token) in _MATRICES
    if part.kind == "entry":
        return part.parts[0].kind not in ("name", "defined")
    return part.kind in _ON_ARRAYS or part.style == "bold" or (part.kind == "call" and part.token in _ARRAYS)


def _ends_transposed(tree: Syntax) -> bool:
    return tree.kind == "'" or (tree.kind in ("*", "neg") and _ends_transposed(tree.parts[-1]))


def _signature(wording: Wording) -> tuple[object, ...]:
    program = wording.program
    parts = tuple((part.kind, part.token, part.style, len(part.parts)) for part in program.walk())
    ranks = frozenset((name, frozenset(own)) for name, own in program.setting.given.items())
    return parts, ranks, tuple(each.size for each in program.ranges.values())
