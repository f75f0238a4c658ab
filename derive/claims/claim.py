"""A claim as it was given, read in the names of its objective."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from derive.claims.judge import Misfit
from derive.claims.left_side import LeftSide
from derive.claims.misfits import refitted
from derive.core import nodes
from derive.core.indices import axes, closed, free, fresh_index
from derive.core.nodes import Node
from derive.errors import NotationError, ShapeError
from derive.message import Code, Message
from derive.notation.parse import Scope
from derive.notation.syntax import Syntax, read_latex


@dataclass(frozen=True)
class Claim:
    given: Any
    left: LeftSide | None

    def read(self, scope: Scope, shape: nodes.Shape) -> Node | Misfit:
        given, left = self.given, self.left
        if isinstance(given, int | float) and not isinstance(given, bool):
            given = repr(given)
        if left is None:
            return self._built(*scope.read(given), scope, shape)
        right = given[: left.start] + " " * (left.rest - left.start) + given[left.rest :]
        try:
            try:
                return self._built(given, scope.read(right)[1], scope, shape)
            except NotationError:  # only the left side may show that it is LaTeX, as in \nabla f = Ax
                if "\\" not in given[: left.end] or "*" in right:
                    raise
            return self._built(given, read_latex(right, scope.setting.words), scope, shape)
        except NotationError as error:
            raise type(error)(error.problem, given, error.start, error.end, error.mend) from None

    def _built(self, text: str, tree: Syntax, scope: Scope, shape: nodes.Shape) -> Node | Misfit:
        if tree.kind == "relation" and tree.token[0] in "<>":  # x > 0 is its indicator
            tree = replace(tree, grouped=True)
        return built(text, tree, lambda each: self._closed(scope.build(text, each, shape), shape))

    def _closed(self, node: Node, shape: nodes.Shape) -> Node:
        """The left side's indices, in its order, are the axes. The formula need not use them all."""
        if self.left is None or not (letters := self.left.entry):
            return closed(node)
        own, dims = {index.name: index for index in free(node)}, axes(shape)
        fits = own.keys() <= set(letters) and len(set(letters)) == len(letters)
        if not fits or len(letters) + len(axes(node.shape)) > len(dims):
            message = Message("claims.other-entry", letters=list(map(Code, letters)))
            raise NotationError(message, self.given, self.left.start, self.left.end)
        return closed(
            node, [own.get(k) or fresh_index(dim, node) for k, dim in zip(letters, dims, strict=False)]
        )


def built(text: str, tree: Syntax, build: Callable[[Syntax], Node]) -> Node | Misfit:
    """Shapes that do not fit are a mistake to be judged. Any other fault is bad input."""
    try:
        return build(tree)
    except ShapeError as error:
        return Misfit(text[tree.start : tree.end], error, partial(refitted, text, tree, build))
