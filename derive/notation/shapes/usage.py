"""How a program uses each of its names: the facts that the conventions go by."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cached_property

from derive.core import nodes
from derive.notation.functions import SQUARE
from derive.notation.program import Program
from derive.notation.syntax import Syntax
from derive.operations import OPERATIONS

_DATA = re.compile(r"[xytz]_?[1-9]?")
_COVARIANCES = re.compile(r"(Sigma|Σ)(_\w+)?")
_ROOTED = ("Sigma", "Lambda", *"ADHPQSW")  # matrices of which papers take roots
_ARITHMETIC = ("name", "number", "*", "/", "^", "+", "neg")


def _name(tree: Syntax) -> str:
    """Of an array that stands here, whole or as an entry."""
    tree = tree.parts[0] if tree.kind == "entry" else tree
    return tree.token if tree.kind == "name" else ""


def _unsigned(tree: Syntax) -> Syntax:
    return tree.parts[0] if tree.kind == "neg" else tree


def takes_array(tree: Syntax) -> bool:
    known = OPERATIONS.get(tree.token) if tree.kind == "call" else None
    return tree.kind in ("'", "^T", "inner") or bool(known and not issubclass(known.node, nodes.Entrywise))


class Usage:
    """`uses[name]` holds a word for each way in which the name is used."""

    def __init__(self, program: Program) -> None:
        self.program, self.setting, self.parts = program, program.setting, list(program.walk())
        self.uses: defaultdict[str, set[str]] = defaultdict(set)
        for name in self.setting.square:
            self.uses[name].add("square")
        for part in self.parts:
            if part.parts or part.style == "bold":
                self._note(part)

    def _mark(self, use: str, *trees: Syntax) -> None:
        for tree in trees:
            self.uses[_name(tree)].add(use)

    def _note(self, part: Syntax) -> None:
        if part.kind == "name" and part.style == "bold":
            self._mark("bold", part)
        elif part.kind == "call" and part.token in SQUARE:
            self._mark("square", *part.parts)
        elif part.kind == "normal" and _COVARIANCES.fullmatch(_name(part.parts[2])):
            self._mark("square", part.parts[2])
        elif part.kind == "^" and _name(part.parts[0]) in _ROOTED and self._is_matrix_root(part):
            self._mark("square", part.parts[0])
        elif part.kind == "weighted":
            self._mark("as vector", part.parts[0])
            self._mark("square", part.parts[1])
        elif takes_array(part) or part.token == "diag":
            self._mark("as vector", *part.parts[: 1 + (part.kind == "inner")])
        elif part.kind == "/" and all(p.kind in _ARITHMETIC for p in part.parts[1].walk()):
            self._mark("divisor", *part.parts[1].walk())
        elif part.kind in (".*", "./"):
            self._mark(
                "dotted" if part.kind == ".*" else "dotted divisor",
                *map(_unsigned, part.parts[part.kind == "./" :]),
            )
        elif part.kind == "+":
            self._note_terms(part)
        elif part.kind == "relation":
            self._note_identities(part)
        if part.kind in ("*", "^"):
            self._mark("undotted", *map(_unsigned, part.parts))
        if self._is_applied(part):
            self._mark("applied", part.parts[0])
            self._mark("operand", part.parts[1])

    def _is_matrix_root(self, power: Syntax) -> bool:
        """D^{-1/2} among matrices is refused, where to take D for a number would pass in silence."""
        return any(part.kind == "/" for part in power.parts[1].walk()) and self._has_algebra

    @cached_property
    def _has_algebra(self) -> bool:
        return any(part.kind == "'" or (part.kind == "call" and part.token in SQUARE) for part in self.parts)

    def _is_applied(self, tree: Syntax) -> bool:
        """Is it a matrix times a name?"""
        if tree.kind != "*" or not tree.parts[0].kind == tree.parts[1].kind == "name":
            return False
        name = tree.parts[0].token
        return 2 in self.setting.given[name] if name in self.setting.given else name[0].isupper()

    def _note_terms(self, total: Syntax) -> None:
        """The b of X*w + b and of y - m*x - b is an offset, though not that of A*x - b or W*x + b - y."""
        terms = [_unsigned(term) if len(total.parts) > 2 else term for term in total.parts]
        products = [term for term in terms if term.kind == "*"]
        matrices = {
            term.parts[0].token for term in products if self._is_applied(term) or term.parts[0].token == "X"
        }
        data = {name for name in matrices if name == "X" or name in self.setting.given}
        if "X" in matrices or (products and len(terms) > 2 and not matrices - data):
            self._mark("offset", *terms)
        fitted = any(
            self._is_applied(term) and term.parts[1].token in self.setting.variables for term in products
        )
        if "X" in matrices or (
            fitted and not any(m[0] == "W" or m in self.setting.variables for m in matrices)
        ):
            self._mark("beside scores", *terms)
        if any(_name(_unsigned(term)) in self.data for term in total.parts):
            self._mark("beside data", *map(_unsigned, total.parts))
        self._note_identities(total)

    def _note_identities(self, total: Syntax) -> None:
        for term in total.parts:  # as I is in X'*X + lam*I, and in W'*W = I
            while term.kind in ("neg", "*", "/") and _name(term) != "I":
                last = term.kind == "*" and _name(_unsigned(term.parts[0])) != "I"
                term = term.parts[last]
            self._mark("term", term)

    @cached_property
    def book(self) -> bool:
        """Is it in LaTeX or with indices? Books mark their vectors, where plain text marks its scalars."""
        return bool(self.program.ranges) or any(p.kind == "name" and p.style for p in self.parts)

    @property
    def design(self) -> bool:
        """Is there a design matrix, as in X*w?"""
        return "applied" in self.uses["X"]

    @cached_property
    def data(self) -> set[str]:
        """The vectors of observations, by their arrays or their names."""
        given, names = self.setting.given, self.program.subscripts
        usual = {name for name in names if _DATA.fullmatch(name) and 1 in given.get(name, (1,))}
        named = usual | {name for name in names if set(given.get(name, ())) == {1}}
        return {
            n for n in named if n not in self.setting.variables and self.setting.shapes.get(n) != nodes.SCALAR
        }

    @cached_property
    def reductions(self) -> set[str]:
        return {p.token for p in self.parts if p.kind == "call"} & {"sum", "mean", "norm1", "norm2"}

    @cached_property
    def observations(self) -> bool:
        """Is it a sum over observations, with no matrix algebra?"""
        matrices = any(uses & {"square", "applied"} for uses in self.uses.values())
        algebra = matrices or any(p.kind == "'" for p in self.parts)
        capitals = {name for name in "XYW" if name in self.program.subscripts} - self.data
        return bool(self.reductions) and not (algebra or capitals or self.book)

    @cached_property
    def curve(self) -> bool:
        """Does it fit a curve through two vectors of observations?"""

        def has_names(tree: Syntax) -> bool:
            return any(part.kind == "name" and part.token not in self.setting.shapes for part in tree.walk())

        products = (p for p in self.parts if p.kind in ("*", "/") and all(map(has_names, p.parts)))
        several = len(self.setting.variables) > 1
        return self.observations and len(self.data) > 1 and (several or any(products))
