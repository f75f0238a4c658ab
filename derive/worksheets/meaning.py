"""The expression that each formula of a derivation stands for."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from derive.calculus.problem import shape_of
from derive.claims.claim import built
from derive.claims.judge import Misfit
from derive.claims.unfold import unfolded, written_out
from derive.conditions import stated
from derive.core import nodes
from derive.core.nodes import D, Derivative, Dim, Grad, Named, Node, Relation, Sym
from derive.documents.excerpt import Excerpt
from derive.documents.unreadable import TooLarge, Unreadable, located
from derive.documents.words.declarations import not_understood
from derive.errors import InputError, NotationError, ShapeError
from derive.message import Message
from derive.notation.latex import math
from derive.notation.parse import IDENTITY, Scope, symbols
from derive.notation.shapes import describe
from derive.notation.syntax import Syntax, read
from derive.worksheets import limits
from derive.worksheets.formulas import DERIVATIVES, Formula, differentials
from derive.worksheets.outline import Outline, Statement, undefined


class Meaning:
    def __init__(self, outline: Outline, inferred: dict[str, nodes.Shape], suggested: bool = False) -> None:
        """With `suggested`, what the prose only speaks of is assumed too, where the shapes allow it."""
        self.outline, declared = outline, outline.declared
        self.inferred = inferred
        shapes = declared.shapes | self.inferred
        sizes = {dim for shape in shapes.values() for dim in shape}
        self.arrays: dict[str, Sym] = {}
        for name in [name for name in shapes if name not in (*outline.definitions, *sizes, IDENTITY)]:
            if name in declared.unsupported:
                raise not_understood(declared.unsupported[name])
            if name in declared.assume:
                with located(declared.places[name]):
                    self.arrays |= symbols({name: shapes[name]}, {name: declared.assume[name]})
            elif suggested and name in declared.suggested and shapes[name] != nodes.SCALAR:
                with suppress(InputError):
                    self.arrays |= symbols({name: shapes[name]}, {name: declared.suggested[name]})
            self.arrays.setdefault(name, Sym(name, shapes[name]))
        self.variables = tuple(self.arrays[name] for name in outline.variables if name in self.arrays)
        parts = (part for s in outline.statements for formula in s.formulas for part in formula.tree.walk())
        self.indexed = any(part.kind in ("sum_over", "product_over", "subscript") for part in parts)
        self.definitions: dict[str, Named] = {}
        for name in outline.definitions:
            self.named(name)
        self.domain = tuple(node for excerpt in declared.domain for node in self._stated(excerpt) or ())
        stated_sides = ((sign, self._stated(left, right)) for left, sign, right in declared.relations)
        self.relations = [Relation(sign, *sides) for sign, sides in stated_sides if sides]
        for name, named in self.definitions.items():
            kind = None if name in declared.afterthoughts else declared.assume.get(name)
            if kind == "positive":
                self.relations.append(Relation(">", named, nodes.ZERO))
            elif kind in nodes.SYMMETRIES and named.shape[0] == named.shape[1] != 1:
                self.relations.append(Relation("=", named, named.T))
                self.domain += (nodes.Inverse(named),) if kind == "positive-definite" else ()

    def _stated(self, *excerpts: Excerpt) -> list[Node] | None:
        """The formulas of a declaration, unless it is about a name that no chain has."""
        known, found = {*self.arrays, *self.definitions, *map(str, self._sizes), IDENTITY}, list[Node]()
        for excerpt in excerpts:
            with located(excerpt):
                formula = Formula(excerpt, read(excerpt.text))
                if any(part.token not in known for part in formula.tree.walk() if part.kind == "name"):
                    return None
                found.append(
                    self._build(formula, self.variables, found[0].shape if found else None, formula.tree)
                )
        if len({node.shape for node in found} - {nodes.SCALAR}) > 1:
            raise not_understood(excerpts[0])
        return found

    @property
    def setting(self) -> tuple[Message, ...]:
        arrays, variables = (
            self.arrays.values(),
            [math(v) for v in self.variables if self.outline.differentiates],
        )
        groups = [
            ("steps.shapes", "shapes", [shape_of(a) for a in arrays if a.name not in self.inferred]),
            ("steps.inferred", "shapes", [shape_of(a) for a in arrays if a.name in self.inferred]),
            (
                "worksheets.assumed",
                "items",
                stated({a.name: a.assumption for a in arrays if a.assumption}),
            ),
            ("worksheets.domain", "items", list(map(math, (*self.relations, *self.domain)))),
            ("worksheets.variables", "items", variables),
        ]
        return tuple(Message(key, **{slot: items}) for key, slot, items in groups if items)

    @cached_property
    def _sizes(self) -> list[Dim]:
        return nodes.dimensions(*self.arrays.values())

    def named(self, name: str) -> Named:
        if name not in self.definitions:
            formula = self.outline.definitions[name]
            for part in formula.tree.walk():
                if part.token in self.outline.definitions:
                    self.named(part.token)
            with located(formula.excerpt):
                self.definitions[name] = node = Named(name, self._defined(name, formula))
            if (declared := self.outline.declared.shapes.get(name, node.shape)) != node.shape:
                raise Unreadable(
                    formula.excerpt,
                    Message(
                        "worksheets.declared",
                        name=name,
                        declared=describe(declared),
                        shape=describe(node.shape),
                    ),
                )
        return self.definitions[name]

    def _defined(self, name: str, formula: Formula) -> Node:
        """A solution such as w_hat is a claim as well, so shapes that do not fit are marked at its line."""
        try:
            return self._build(formula, self.variables, None, formula.tree)
        except ShapeError:
            if (variable := self.outline.cast.optimum(name)) is None:
                raise
            return self.arrays[variable]

    def sides(self, statement: Statement) -> list[Node | Misfit]:
        moving, sides = self._moving(statement), list[Node | Misfit]()
        for formula in statement.formulas:
            shape = sides[0].shape if sides and isinstance(sides[0], Node) else None
            with located(formula.excerpt):
                sides.append(
                    built(formula.excerpt.text, formula.tree, partial(self._build, formula, moving, shape))
                )
        return sides

    def _moving(self, statement: Statement) -> tuple[Sym, ...]:
        """Unless the variables are declared, a name's differential is by those whose own appear in it."""
        lead = statement.formulas[0].tree
        own = {name for formula in statement.formulas for name in differentials(formula.tree)}
        narrow = (
            lead.kind == "differential"
            and lead.parts[0].kind == "name"
            and not self.outline.declared.variables
        )
        return tuple(v for v in self.variables if narrow and v.name in own) or self.variables

    def _build(
        self, formula: Formula, moving: tuple[Sym, ...], shape: nodes.Shape | None, tree: Syntax
    ) -> Node:
        return _Builder(self, formula.excerpt, moving).node(tree, shape)


class _Builder:
    """Puts a name in the scope for each part that the notation lacks, and leaves the rest to the scope."""

    def __init__(self, meaning: Meaning, excerpt: Excerpt, moving: tuple[Sym, ...]) -> None:
        self.meaning, self.excerpt, self.text, self.moving = meaning, excerpt, excerpt.text, moving
        self.names: dict[str, Node] = {**meaning.arrays, **meaning.definitions}

    def node(self, tree: Syntax, shape: nodes.Shape | None = None) -> Node:
        lifted = self._lifted(tree)
        context = tuple(self.meaning.definitions.values())
        return Scope(self.names, context=context).build(self.text, lifted, shape)

    def refuse(self, tree: Syntax, problem: str, mend: str = "") -> NotationError:
        return NotationError(problem, self.text, tree.start, tree.end, mend)

    def _lifted(self, tree: Syntax) -> Syntax:
        if tree.kind in DERIVATIVES:
            node = self._differential(tree) if tree.kind == "differential" else self._gradient(tree)
            if _order(node) > limits.ORDER:
                raise TooLarge(
                    self.excerpt, Message("worksheets.order", limit=limits.ORDER), "", tree.start, tree.end
                )
        elif self._is_call(tree):
            node = self._at(tree, self.names[tree.token])
        elif (
            tree.kind == "name" and tree.token not in (*self.names, "T") and not self.meaning.indexed
        ):  # as in X^T
            # Only a size, I or pi gets past this, and the error lists only the writer's own names.
            Scope({**self.meaning.arrays, **self.meaning.definitions}).build(self.text, tree)
            return tree
        else:
            return replace(tree, parts=tuple(map(self._lifted, tree.parts)))
        self.names[name := f"({len(self.names)})"] = node
        return replace(tree, kind="name", token=name, parts=())

    def _is_call(self, tree: Syntax) -> bool:
        """Of a function that the derivation defines."""
        return tree.kind == "call" and tree.token in self.meaning.outline.definitions

    def _at(self, call: Syntax, function: Node) -> Node:
        """`function` with the call's arguments in the place of those in the definition."""
        own = self.meaning.outline.parameters[call.token] or tuple(v.name for v in self.meaning.variables)
        values = list(map(self.node, call.parts))
        if len(own) != len(values) or any(
            self.names[name].shape != v.shape
            for name, v in zip(own, values, strict=False)
            if name in self.names
        ):
            raise self.refuse(
                call,
                Message("worksheets.arguments", call=f"{call.token}({', '.join(own)})"),
                Message("worksheets.for-a-product", name=call.token),
            )
        changes = {self.names.get(name): value for name, value in zip(own, values, strict=True)}
        return nodes.replace(written_out(unfolded(function)), changes)

    def _differential(self, tree: Syntax) -> Node:
        if not self.moving:
            raise self.refuse(tree, Message("worksheets.what-varies"), Message("worksheets.write-wrt"))
        inside = self.node(tree.parts[0])
        return (
            nodes.delta(inside)
            if isinstance(inside, Sym) and inside in self.moving
            else D(inside, *self.moving)
        )

    def _gradient(self, tree: Syntax) -> Node:
        operand, by = tree.parts[0], self.node(tree.parts[-1])
        if len(tree.parts) != 2 or not isinstance(by, Sym | Named):
            raise self.refuse(tree, Message("worksheets.one-name"), Message("worksheets.name-variable"))
        elsewhere = self._is_call(operand)
        node = self.names[operand.token] if elsewhere else self.node(operand)
        if type(node) is Sym and node is not by:
            raise self.refuse(tree, *undefined(node.name))
        # By a defined name, as in dJ/dz, that name is a variable for the moment.
        variable = by if isinstance(by, Sym) else Sym(by.name, by.shape)
        node = nodes.replace(node, {by: variable})
        for _ in range(1 + (tree.token == "∇²")):
            if not node.scalar and (node.shape[1] != 1 or variable.shape[1] != 1):
                problem = Message("worksheets.no-matrix", top=describe(node.shape), bottom=describe(by.shape))
                raise self.refuse(tree, problem, Message("worksheets.write-differential"))
            node = Grad(node, variable)
        if variable is not by:
            node = Named(
                f"d{self.text[operand.start : operand.end].lstrip('d')}/d{by.name}",
                nodes.replace(unfolded(node), {variable: by}),
            )
        return self._at(operand, node) if elsewhere else node


def _order(root: Node) -> int:
    orders: dict[Node, int] = {}
    for node in nodes.walk(root):
        orders[node] = isinstance(node, Derivative) + max((orders[arg] for arg in node.args), default=0)
    return orders[root]
