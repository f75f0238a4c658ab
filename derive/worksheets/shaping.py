"""What the shape solver is given of a derivation: its definitions and first lines."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from derive.core.nodes import SCALAR, Shape
from derive.documents.unreadable import TooLarge, Unreadable
from derive.errors import NotationError
from derive.message import Message
from derive.notation import shapes as solver
from derive.notation.parse import IDENTITY, setting_for
from derive.notation.program import Source
from derive.notation.resolve import resolve
from derive.notation.syntax import Syntax
from derive.worksheets import limits
from derive.worksheets.formulas import DERIVATIVES, Formula, names_in
from derive.worksheets.outline import Outline, Statement

_ONE = Syntax("number", 0, 0, token="1")


class Shaping:
    """Later lines take no part, so that a slip in one cannot make two sizes equal and so hide itself."""

    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self._written: dict[str, tuple[Syntax, int] | None] = {}
        for statement in outline.statements:
            for formula in statement.formulas:
                self.plain(formula)

    def plain(self, formula: Formula) -> Syntax:
        """A tree of the same shape, without derivatives and with its definitions written out."""
        return self._plain(formula.tree, formula, 0)[0]

    def _plain(self, tree: Syntax, formula: Formula, level: int) -> tuple[Syntax, int]:
        if level > limits.DEPTH:
            raise _too_large(formula)
        if tree.token in self.outline.definitions:
            written, size = self._definition(tree, formula, level)
            return written, size * (1 + sum(self._plain(part, formula, level + 1)[1] for part in tree.parts))
        if tree.kind == "name" and tree.token == IDENTITY:
            return replace(tree, style="latex"), 1  # in LaTeX, I is always the identity
        parts = [self._plain(part, formula, level + 1) for part in tree.parts]
        size, depth = 1 + sum(size for _, size in parts), 1 + max((p.depth for p, _ in parts), default=0)
        if size > limits.PARTS or depth > limits.DEPTH:
            raise _too_large(formula)
        trees = tuple(part for part, _ in parts)
        if tree.kind == "derivative" and tree.token == "∇²":
            return Syntax("*", 0, 0, (trees[-1], Syntax("'", 0, 0, trees[-1:])), depth=depth), size
        if tree.kind in DERIVATIVES:
            return replace(trees[-1], depth=depth), size
        return replace(tree, parts=trees, depth=depth), size

    def _definition(self, use: Syntax, formula: Formula, level: int) -> tuple[Syntax, int]:
        name = use.token
        if name not in self._written:
            self._written[name] = None
            definition = self.outline.definitions[name]
            self._written[name] = self._plain(definition.tree, definition, level + 1)
        if (written := self._written[name]) is None:
            problem = Message("worksheets.circular", name=name)
            raise Unreadable(formula.excerpt, problem, Message("worksheets.rename"), use.start, use.end)
        return written

    def _seeds(self, scalar: bool) -> Iterator[Syntax]:
        """With `scalar`, what is differentiated or is the objective must be a scalar, as a divisor must."""
        seen = set(self.outline.definitions)
        for statement in self.outline.statements:
            lead = statement.formulas[0]
            for call in lead.derivatives:
                operand = self.plain(replace(lead, tree=call.parts[0]))
                wanted = scalar and (call.kind == "derivative" or call.parts[0].token == statement.objective)
                yield Syntax("/", 0, 0, (_ONE, operand)) if wanted else operand
                seen |= set(names_in(operand))
            sides = tuple(map(self.plain, statement.formulas[:2]))
            tree = sides[0] if statement.defines else Syntax("+", 0, 0, sides)
            anchored = lead.tree.kind in DERIVATIVES or (
                lead.tree.kind == "name" and not statement.defines and not _is_update(statement)
            )
            if statement.defines and statement.defines == statement.objective and scalar:
                yield Syntax("/", 0, 0, (_ONE, tree))
            elif not (anchored and set(names_in(sides[0])) <= seen) and not set(names_in(tree)) <= seen:
                yield tree
            if statement.defines:
                seen |= set(names_in(tree))

    def readings(self) -> list[dict[str, Shape]]:
        """The likeliest shapes of the undeclared names; then those with a doubtful scalar as a vector."""
        declared, definitions = self.outline.declared, self.outline.definitions
        known = {name: shape for name, shape in declared.shapes.items() if name not in definitions}

        def solved(*trees: Syntax) -> solver.Reading:
            sources = [Source("", tree) for tree in trees]
            setting = setting_for(sources, known, {}, tuple(self.outline.variables))
            return next(solver.readings(resolve(sources, replace(setting, square=declared.square))))

        for scalar in (True, False):
            with suppress(NotationError):
                best = solved(*(seeds := list(self._seeds(scalar))))
                weights = {
                    p.token for seed in seeds for each in seed.walk() if each.kind == ".*" for p in each.parts
                }
                doubtful = {name for name in weights if best.shapes.get(name) == SCALAR}
                return [
                    best.shapes,
                    *(other.shapes for name, other in solver.rivals(best) if name in doubtful),
                ]
        # Some line does not fit. The others go first, and its own names are taken at their spelling.
        seeds, inferred = list(self._seeds(False)), dict[str, Shape]()
        for tree in [*seeds, *(part for seed in seeds for part in seed.walk() if part.kind == "name")]:
            with suppress(NotationError):
                inferred |= solved(tree).shapes
                known |= inferred
        return [inferred]


def _is_update(statement: Statement) -> bool:
    """As in w = w - eta*g, which may bring in a name of its own."""
    lead, *rest = statement.formulas
    return bool(rest) and lead.tree.token in names_in(rest[0].tree)


def _too_large(formula: Formula) -> Exception:
    return TooLarge(
        formula.excerpt, Message("worksheets.too-many-parts", parts=limits.PARTS, levels=limits.DEPTH)
    )
