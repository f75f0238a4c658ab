"""Smooth stand-ins for an objective that has kinks."""

from __future__ import annotations

from derive import nodes
from derive.calculus.problem import Problem
from derive.functions import FUNCTIONS


def has_kinks(problem: Problem) -> bool:
    return any(
        isinstance(node, nodes.Apply) and FUNCTIONS[node.name].kink for node in nodes.walk(problem.expression)
    )
