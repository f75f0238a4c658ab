"""A problem made smooth: each positive variable and each corner as further constraints."""

from __future__ import annotations

from functools import lru_cache

from derive import Objective
from derive.core import indices, nodes
from derive.core.nodes import ZERO, Call, Node, Reduce, Relation, Sym


def _pieces(node: Node, args: list[Node]) -> tuple[str, list[Node]] | None:
    """A corner as the largest, or the smallest, of smooth pieces."""
    match node:
        case Call("abs" | "norm1"):
            return ">=", [args[0], -args[0]]
        case Call("relu"):
            return ">=", [args[0], ZERO]
        case Call("max" | "min" as name):
            return ">=" if name == "max" else "<=", args
    return None


@lru_cache(maxsize=32)
def reformulated(objective: Objective, epigraph: bool) -> Objective:
    """Its own constraints come first. With `epigraph`, a new variable bounds the pieces of each corner.

    That is a relaxation, which is exact where the objective and the constraints press the bound down.
    """
    objective = objective.explicit
    problem = objective.problem
    plain = {v: Sym(v.name, v.shape) for v in problem.variables if v.assumption == "positive"}
    variables = [plain.get(v, v) for v in problem.variables]
    implied = [Relation(">=", variable, ZERO) for variable in plain.values()]
    roots = [
        nodes.replace(root, plain)
        for root in (problem.expression, *(each.relation for each in objective.constraints))
    ]
    bounds: dict[Node, Node] = {}
    taken = nodes.names_in(*roots)

    def rule(node: Node, args: list[Node]) -> Node:
        found = _pieces(node, args) if epigraph and not node.symbols.isdisjoint(variables) else None
        if found and node not in bounds:
            sign, pieces = found
            whole, running = nodes.Add(*pieces), indices.free(node)
            name = nodes.fresh_name("t s u", taken | {v.name for v in variables})
            variables.append(Sym(name, indices.closed(whole, running).shape))
            member = indices.entry(variables[-1], *running)
            member = member if member.shape == whole.shape else member.T
            implied.extend(Relation(sign, member, piece) for piece in pieces)
            bounds[node] = Reduce("sum", member) if isinstance(node, Reduce) else member
        return bounds.get(node) or node.func(*args)

    expression, *relations = (nodes.rewrite(root, rule) for root in roots)
    if not implied:
        return objective
    return Objective(expression, variables, name=problem.label, subject_to=[*relations, *implied])
