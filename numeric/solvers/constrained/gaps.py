"""One constraint on its data: its gaps, and its derived Jacobian."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from derive.calculus.direct import slope
from derive.calculus.hessian import directions
from derive.codegen.program import Program
from derive.core import nodes
from derive.core.nodes import Sym
from derive.derivation import DerivationError
from derive.message import Message
from derive.notation.latex import math
from derive.operations import said
from derive.optima.constraints import Constraint
from numeric.solvers.constrained.matrices import diagonal_of, from_rows, units
from numeric.solvers.formulas import formulas, objective_of
from numeric.solvers.layout import Layout
from numeric.solvers.surface import Surface


class Derived:
    """The code of a constraint. The gradient of multiplier times gap is the Jacobian's transpose times it."""

    def __init__(self, constraint: Constraint, variables: tuple[Sym, ...]) -> None:
        self.constraint, self.term = constraint, objective_of(constraint.term, variables)
        self.variables = self.term.problem.variables
        self.gaps = Program([constraint.array], variables=self.variables)
        self.transposed = formulas(self.term).program("gradient")
        self.directions = directions(self.term.problem)
        gradients = formulas(self.term).formulas("gradient")
        jumps = any(
            said(node, "kink") is not None and self.term.problem.varies(node)
            for node in nodes.walk(constraint.gap)
        )
        self.linear = not jumps and not any(map(self.term.problem.varies, gradients))

    @cached_property
    def forward(self) -> Program:
        if (along := slope(self.term.problem, self.constraint.array)) is None:
            raise DerivationError(
                Message("constrained.no-jacobian", constraint=math(self.constraint.relation))
            )
        return Program([along], variables=self.variables)


derived = lru_cache(maxsize=64)(Derived)


class Gaps:
    """Its rows are in the coordinates of its multiplier, so W'W = I has one for each pair of columns."""

    def __init__(self, constraint: Constraint, surface: Surface) -> None:
        self.constraint, self.surface = constraint, surface
        self.code = derived(constraint, surface.layout.variables)
        self.layout = Layout.of([constraint.multiplier], surface.given, surface.given)

    def _packed(self, array: Any) -> np.ndarray:
        return self.layout.pack([np.broadcast_to(array, self.layout.shapes[0])])

    def values(self, arrays: Mapping[Any, Any]) -> np.ndarray:
        return self._packed(self.surface.run(self.code.gaps, arrays)[0])

    def jacobian(self, arrays: Mapping[Any, Any]) -> list[sparse.csr_array]:
        """A block for each variable."""
        layout = self.surface.layout
        return [
            self._block(variable, dict(arrays))
            if variable in self.code.variables
            else sparse.csr_array((self.layout.size, span.stop - span.start))
            for variable, span in zip(layout.variables, layout.spans, strict=True)
        ]

    def _block(self, variable: Sym, arrays: dict[Any, Any]) -> sparse.csr_array:
        code, own = self.code, self.surface.layout.part([variable])[0]
        rows, place = self.layout.size, code.variables.index(variable)

        def row(weights: np.ndarray) -> np.ndarray:
            arrays[self.constraint.multiplier.name] = self.layout.unpack(weights)[0]
            return own.pack(
                [np.broadcast_to(self.surface.run(code.transposed, arrays)[place], own.shapes[0])]
            )

        def column(along: np.ndarray) -> np.ndarray:
            arrays[code.directions[variable].name] = own.unpack(along)[0]
            return self._packed(self.surface.run(code.forward, arrays)[0])

        if rows == own.size > 1 and (diagonal := diagonal_of(row, rows)) is not None:
            return sparse.diags_array(diagonal, format="csr")
        if rows <= own.size:
            return from_rows(map(row, units(rows)), own.size)
        arrays |= {direction.name: np.zeros_like(arrays[v.name]) for v, direction in code.directions.items()}
        return from_rows(map(column, units(own.size)), rows).T.tocsr()
