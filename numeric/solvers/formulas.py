"""The derivatives that a solver runs. Making them fit to read can take far longer than the solving."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import combinations_with_replacement

from derive import Objective
from derive.calculus.direct import by_scalar, partials, slope
from derive.codegen.compiled import Compiled
from derive.core.indices import has_indices
from derive.core.nodes import Add, Div, Mul, Neg, Node, Sym, declared, reassemble, walk
from derive.operations import said

_MOST_NARRATED = 3  # variables


class Formulas(Compiled):
    """Derivatives by the same rules and with the same check as the derivations, but in one step each.

    Scalar variables leave no products of matrices for tidying to save. Whatever cannot be checked in one
    step comes from the derivation after all.
    """

    @cached_property
    def _partials(self) -> list[Node] | None:
        scalars = all(variable.scalar for variable in self.problem.variables)
        return partials(self.problem, *self.formulas("value")) if scalars else None

    @cached_property
    def _slopes(self) -> list[Node] | None:
        slopes = [slope(self.problem, gradient) for gradient in self.formulas("gradient")]
        return None if None in slopes else list(filter(None, slopes))

    def formulas(self, name: str) -> list[Node]:
        direct = self._partials if name == "gradient" else self._slopes if name == "hvp" else None
        return direct or super().formulas(name)

    @cached_property
    def hessian_blocks(self) -> dict[tuple[str, str], Node]:
        return {}

    @cached_property
    def assumed(self) -> dict[str, str]:
        data = (array for array in self.problem.arrays if array not in self.problem.variables)
        return {array.name: array.assumption for array in data if array.assumption}


class WithScalars(Compiled):
    """Of one vector and a few scalars, such as a scale. Only the vector's own Hessian is worth tidying."""

    @cached_property
    def hessian_blocks(self) -> dict[tuple[str, str], Node]:
        problem, (vector, *scalars) = self.problem, self.problem.variables
        own = objective_of(problem.expression, [vector])
        gradients = dict(zip(problem.variables, self.formulas("gradient"), strict=True))
        blocks = {(vector.name,) * 2: own.compile().hessian_blocks.get((vector.name,) * 2)}
        for a, b in combinations_with_replacement(problem.variables, 2):
            if b in scalars:
                blocks[a.name, b.name] = by_scalar(problem, gradients[a], b)
        return super().hessian_blocks if None in blocks.values() else blocks  # type: ignore[return-value]


def summands(node: Node) -> list[Node]:
    """The terms of a scalar, with any factor or divisor that a whole sum has carried to each."""
    if isinstance(node, Add):
        return [term for arg in node.args for term in summands(arg)]
    if isinstance(node, Neg | Mul | Div) and all(arg.scalar for arg in node.args):
        for k, arg in enumerate(node.args[:1] if isinstance(node, Div) else node.args):
            if len(terms := summands(arg)) > 1:
                return [reassemble(node, [*node.args[:k], term, *node.args[k + 1 :]]) for term in terms]
    return [node]


def objective_of(node: Node, variables: Sequence[Sym]) -> Objective:
    """In those of `variables` that `node` holds. Its derivatives are kept for the next call."""
    return _objective_of(node, tuple(variable for variable in variables if variable in node.symbols))


@lru_cache(maxsize=64)
def _objective_of(node: Node, variables: tuple[Sym, ...]) -> Objective:
    return Objective(node, variables)


@lru_cache(maxsize=64)
def formulas(objective: Objective) -> Compiled:
    variables = objective.problem.variables
    direct = len(variables) > _MOST_NARRATED or all(variable.scalar for variable in variables)
    mixed = len(variables) > 1 and len(declared(variables[0])) == 1 and all(v.scalar for v in variables[1:])
    if mixed and not direct and not has_indices(objective.problem.expression):
        return WithScalars(objective)
    return Formulas(objective) if direct else objective.compile()


@lru_cache(maxsize=64)
def is_quadratic(objective: Objective) -> bool:
    """Is the gradient linear? A jump in it has no slope, yet is not constant."""
    compiled, variables = formulas(objective), objective.problem.variables
    kinked = (node for node in walk(*compiled.formulas("gradient")) if said(node, "kink"))
    if not all(node.symbols.isdisjoint(variables) for node in kinked):
        return False
    second = compiled.formulas("hessian") or compiled.formulas("hvp")
    return all(node.symbols.isdisjoint(variables) for node in second)
