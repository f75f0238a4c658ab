"""A problem made smooth: what is assumed of a variable, and each corner, as further constraints."""

from __future__ import annotations

from functools import lru_cache

from derive import Objective
from derive.core import indices, nodes
from derive.core.nodes import ONE, ZERO, Call, Node, Reduce, Relation, Sym

SETS = ("probability", "orthonormal")  # assumptions that no free coordinates can keep


def _implied(variable: Sym, assumption: str | None) -> list[Node]:
    running = [indices.Index(f"member {k}", dim) for k, dim in enumerate(variable.shape[:-2])]
    array = indices.entry(variable, *running)
    if assumption == "orthonormal":
        return [Relation("=", array.T * array, nodes.eye(array.shape[1]))]
    if assumption == "probability":
        totals = Reduce("sum", array) if 1 in array.shape else array * nodes.Ones(array.shape[1])
        return [Relation("=", totals, ONE), Relation(">=", array, ZERO)]
    return [Relation(">=", array, ZERO)] if assumption == "positive" else []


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
    problem = objective.problem
    plain = {v: Sym(v.name, v.shape) for v in problem.variables if v.assumption in ("positive", *SETS)}
    variables = [plain.get(v, v) for v in problem.variables]
    implied = [relation for old, new in plain.items() for relation in _implied(new, old.assumption)]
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
