"""Text, LaTeX or SymPy to shape-checked expressions: read, resolved, solved for shapes, and built."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

import sympy

from derive.core import indices, nodes
from derive.core.indices import Index, Invoked
from derive.core.nodes import SCALAR, Named, Node, Shape, Size, Sym
from derive.core.positions import counted_from_zero
from derive.errors import InputError, NotationError
from derive.message import Code, Message
from derive.notation import shapes as solver
from derive.notation.build import Builder, counted
from derive.notation.declarations import Shapes, by_name, declared, is_square, symbols
from derive.notation.program import IDENTITY as IDENTITY
from derive.notation.program import Count, Role, Setting, Source
from derive.notation.resolve import resolve
from derive.notation.resolve.names import as_product
from derive.notation.resolve.sums import is_paired
from derive.notation.shapes.sizes import count_of
from derive.notation.syntax import Syntax, fault, read

MAX_OPERATIONS = 1000  # in an objective, with as many operands


@dataclass(frozen=True)
class Scope:
    """What names stand for. `inferred` lists the names whose shapes nobody declared.

    The letters of the indices, and the defined functions, are those in the names' values and in `context`.
    """

    names: Mapping[str, Node] = field(default_factory=dict)
    inferred: tuple[str, ...] = ()
    context: tuple[Node, ...] = ()

    @classmethod
    def of(cls, *roots: Node) -> Scope:
        """The arrays, definitions and sizes of these expressions."""
        sizes = dict(count_of(dim) for dim in nodes.dimensions(*roots) if isinstance(dim, str))
        named = (
            n
            for n in nodes.walk(*roots)
            if isinstance(n, Sym | Named) and not isinstance(n, Invoked | nodes.Delta)
        )
        return cls(
            {name: counted(count) for name, count in sizes.items()} | {n.name: n for n in named}, (), roots
        )

    @property
    def sizes(self) -> set[str]:
        return set(self.setting.counts)

    @cached_property
    def setting(self) -> Setting:
        parts = list(nodes.walk(*self.names.values(), *self.context))
        counts = dict(
            count_of(dim)
            for dim in dict.fromkeys(d for part in parts for d in part.dims)
            if isinstance(dim, str)
        )
        counts = {name: count for name, count in counts.items() if name not in self.names}
        counts |= {name: count for name, node in self.names.items() if (count := _count(node))}
        subscripts = [each for part in parts if isinstance(part, indices.Entry) for each in part.subscripts]
        equations = [part for part in parts if isinstance(part, nodes.Relation) and part.sign in ("=", "!=")]
        picking = {part.dim for part in nodes.walk(*subscripts, *equations) if isinstance(part, Size)}
        return Setting(
            {name: node.shape for name, node in self.names.items() if name not in counts},
            counts=counts,
            indices=tuple(part for part in parts if isinstance(part, Index)),
            functions={part.name: part.definition for part in parts if isinstance(part, Invoked)},
            ends={name for name, count in counts.items() if count[0] in picking},
            from_zero=counted_from_zero(*self.names.values(), *self.context),
            called={part.name for part in parts if isinstance(part, nodes.Call)}
            | ({"pi"} if nodes.Pi() in parts else set()),
            closed=True,
        )

    def parse(self, formula: Any, shape: Shape | None = None) -> Node:
        """Read a formula that may use only the names of this scope, and may have free indices.

        `shape` is the one that is wanted. It sizes an I that nothing else does, and is not enforced.
        """
        return self.build(*self.read(formula), shape)

    def read(self, formula: Any) -> tuple[str, Syntax]:
        """The text and the tree of text, LaTeX or a SymPy expression."""
        source = _Given(self.setting).source(formula, "result")
        return source.text, source.tree

    def build(self, text: str, tree: Syntax, shape: Shape | None = None) -> Node:
        """Check and build a syntax tree. Errors point into `text`.

        A sum over k != l runs over l too, where to leave it free would give more axes than `shape` has.
        """
        source = Source(text, tree, "result", shape)
        node = self._built(source)[0]
        if shape is not None and _rank(node) > len(indices.axes(shape)):
            for index in (each for each in indices.free(node)[::-1] if is_paired(tree, each.name)):
                with suppress(InputError):
                    other = self._built(replace(source, summed=index.name))[0]
                    if indices.closed(other).shape in (shape, shape[::-1]):
                        return other
        return node

    def relations(self, formula: Any) -> tuple[Node, ...]:
        """The relations of a chain, such as 0 <= a_i <= C."""
        return self._built(Source(*self.read(formula), "relation"))

    def _built(self, source: Source) -> tuple[Node, ...]:
        reading = next(solver.readings(resolve([source], self.setting)))
        return Builder(reading, self.names).results()[0]


def _rank(node: Node) -> int:
    return len(node.indices) + len(indices.axes(node.shape))


def _count(node: Node) -> Count | None:
    match node:
        case Size(dim):
            return dim, 0
        case nodes.Add(args=(Size(dim), nodes.Neg(nodes.Num(extra)))):
            return dim, int(extra)
        case nodes.Add(args=(Size(dim), nodes.Num(extra))):
            return dim, -int(extra)
    return None


@dataclass(frozen=True)
class Interpretation:
    """One reading of a formula and the relations that come with it. The lower its `cost`, the likelier."""

    node: Node
    scope: Scope
    relations: tuple[tuple[Node, ...], ...] = ()  # those of each chain
    label: str = ""  # the J of J(w) = ...
    symbols: Mapping[str, Any] = field(default_factory=dict)  # the user's own SymPy symbols, by name
    text: str = ""
    reading: solver.Reading | None = None
    assume: Mapping[str, str] = field(default_factory=dict)

    @property
    def cost(self) -> float:
        return self.reading.cost if self.reading else 0

    @property
    def shapes(self) -> dict[str, tuple[nodes.Dim, ...]]:
        """Of its arrays, as users declare them."""
        return {
            name: nodes.declared(node) for name, node in self.scope.names.items() if isinstance(node, Sym)
        }

    @cached_property
    def rivals(self) -> dict[str, Interpretation]:
        """For each name whose shape no firm convention chose, the other reading that fits as well."""
        others = solver.rivals(self.reading) if self.reading else ()
        return {name: _interpreted(other, self.assume, self.symbols) for name, other in others}

    def settled(self, variables: Collection[str]) -> Interpretation:
        """Itself, unless the shape of a variable is in doubt. Then the error shows both readings."""
        for name in variables:
            if self.reading and name in self.reading.doubtful and name in self.rivals:
                vector = self.shapes[name] or self.rivals[name].shapes[name]
                place = next(
                    part for part in self.reading.program.walk() if part.kind == "name" and part.token == name
                )
                text = self.text if self.text[place.start : place.end] else ""
                raise fault(text, place, "two-readings", name=name, size=vector[0])
        return self

    def variable(self, name: str) -> Sym:
        """The array of this name, which must be one that can vary."""
        variable, roots = (
            self.scope.names.get(name),
            (self.node, *(r for each in self.relations for r in each)),
        )
        if not isinstance(variable, Sym) or all(variable not in root.symbols for root in roots):
            names = sorted(str(array) for array in self.node.symbols)
            near = difflib.get_close_matches(name, names, 1) or [
                other for other in names if name.lower() == other.lower() or name.startswith(f"{other}_")
            ]
            joined = (as_product(other, [name, other.replace(name, "")]) for other in names)
            listed = (
                Message("notation.names", names=", ".join(names)) if names else Message("notation.no-names")
            )
            hint = next(
                filter(None, joined), Message("notation.did-you-mean", name=near[0]) if near else listed
            )
            raise NotationError(
                Message("notation.no-variable", name=name), self.text, 0, len(self.text), hint
            )
        if variable.assumption in (*nodes.LABELS, "one-hot") or isinstance(variable, indices.Labels):
            raise InputError(
                Message(f"notation.variable-{'discrete' if variable.assumption else 'labels'}", name=name)
            )
        if variable.assumption == "positive-semidefinite":
            raise InputError(
                Message("notation.variable-semidefinite", name=name, kind=Code("positive-definite"))
            )
        return variable


class _Given:
    """Collects the sources, and what SymPy's symbols say about themselves."""

    def __init__(self, setting: Setting) -> None:
        self.words = setting.words
        self.sympy: Any = None

    def source(self, formula: Any, role: Role) -> Source:
        if isinstance(formula, str):
            return Source(formula, read(formula, self.words), role)
        if not isinstance(formula, sympy.Basic | sympy.MatrixBase):
            raise InputError(Message("notation.not-a-formula", kind=type(formula).__name__))
        from derive.notation.from_sympy import FromSympy

        self.sympy = self.sympy or FromSympy()
        return Source("", self.sympy.tree(formula), role)


def readings(
    formula: Any,
    shapes: Shapes | None = None,
    assume: Mapping[str, str] | None = None,
    variables: tuple[str, ...] = (),
    scalar: bool = False,
    relations: Sequence[Any] = (),
    given: Mapping[str, Collection[int]] | None = None,
) -> Iterator[Interpretation]:
    """Every reading that fits a formula and its `relations` together, likeliest first.

    With `scalar`, the formula must be one. `given` says how many axes each array that is at hand may have.
    """
    known, assume = declared(shapes or {}), by_name(assume or {}, "assume")
    collected = _Given(Setting(known, variables, assumed=assume))
    sources = [collected.source(formula, "objective" if scalar else "expression")]
    sources += [collected.source(relation, "relation") for relation in relations]
    own, given = collected.sympy, dict(given or {})
    if own:
        known, assume, given = known | declared(own.shapes), own.assume | assume, given | own.ranks
    if scalar and sum(part.kind != "number" for part in sources[0].tree.walk()) > 2 * MAX_OPERATIONS:
        raise InputError(Message("notation.too-many-operations", limit=MAX_OPERATIONS))
    setting = setting_for(sources, known, assume, variables, given)
    for reading in solver.readings(resolve(sources, setting)):
        yield _interpreted(reading, assume, own.symbols if own else {})


def built(reading: solver.Reading, assume: Mapping[str, str]) -> tuple[list[tuple[Node, ...]], Scope]:
    """For each source its expression, its relations or, of a definition, nothing; and the names in them."""
    program, counts = reading.program, reading.sizes.counts
    arrays = {
        name: shape for name, shape in program.setting.shapes.items() if name not in program.definitions
    }
    kinds = {name: kind for name, kind in assume.items() if name not in counts or kind != "positive"}
    builder = Builder(reading, symbols(arrays | reading.shapes, kinds))
    results = builder.results()
    return results, Scope(builder.names, tuple(reading.shapes), tuple(chain.from_iterable(results)))


def setting_for(
    sources: Sequence[Source],
    shapes: Mapping[str, Shape],
    assume: Mapping[str, str],
    variables: tuple[str, ...] = (),
    given: Mapping[str, Collection[int]] | None = None,
) -> Setting:
    """A scalar that has the name of a size is that size."""
    counts = dict(count_of(dim) for shape in shapes.values() for dim in shape if isinstance(dim, str))
    parts = [part for source in sources for part in source.tree.walk()]
    limits = [part.parts[1] for part in parts if part.kind in ("sum_over", "product_over")]
    limits += [part for part in parts if part.kind == "call" and part.token in ("ones", "eye")]
    sizes = {*counts, *(name.token for limit in limits for name in limit.walk() if name.kind == "name")}
    for name in sorted(shapes.keys() & sizes):
        if shapes[name] != SCALAR:
            raise InputError(Message("notation.array-and-size", name=name))
    arrays = {name: shape for name, shape in shapes.items() if name not in sizes}
    square = {name for name, kind in assume.items() if is_square(kind)}
    return Setting(arrays, variables, square, assume.keys(), given or {}, counts)


def _interpreted(
    reading: solver.Reading, assume: Mapping[str, str], own: Mapping[str, Any]
) -> Interpretation:
    ((node,), *relations), scope = built(reading, assume)
    program = reading.program
    return Interpretation(
        node, scope, tuple(relations), program.label, own, program.sources[0].text, reading, assume
    )


def parse(
    text: str,
    shapes: Shapes | None = None,
    assume: Mapping[str, str] | None = None,
    variables: tuple[str, ...] = (),
    scalar: bool = False,
) -> tuple[Node, Scope]:
    """The likeliest reading of text in which undeclared names may appear."""
    best = next(readings(text, shapes, assume, variables, scalar))
    return best.node, best.scope
