"""Any expression in the notation or in LaTeX, scalar or not, as a NumPy function."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from derive.core.indices import closed
from derive.notation.latex import latex
from derive.notation.parse import Shapes, parse


class Formula:
    """`Formula("X'*X + lam*eye(d)", shapes)(X=X, lam=2)`. Sizes are read from the arrays."""

    def __init__(
        self, expression: str, shapes: Shapes | None = None, assume: Mapping[str, str] | None = None
    ) -> None:
        from derive.codegen.program import Program

        self.node = closed(parse(expression, shapes, assume)[0])  # a free index becomes the first axis
        self.program = Program([self.node])

    def __call__(self, /, **arrays: Any) -> Any:
        return self.program(**arrays)[0]

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {latex(self.node)}$"
