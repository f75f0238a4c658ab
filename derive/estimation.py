"""The report's problems whose optimum is derived: the Gaussian likelihood, and LDA under a constraint."""

from __future__ import annotations

from functools import cache

from derive.calculus.problem import EQUALS, Claim, Writer
from derive.core import nodes
from derive.core.nodes import ZERO, Named
from derive.message import Math, Message
from derive.objective import Objective
from derive.step import Step

Steps = tuple[Step, ...]
_SCATTERS = {"S_b": "symmetric", "S_w": "positive-definite"}


@cache
def gaussian_likelihood() -> Objective:
    """The logarithm of the product of the rows' densities."""
    density = "exp(-(y_i - w'*x_i)^2/(2*sigma^2))/(sqrt(2*pi)*sigma)"
    return Objective(
        f"log(prod_{{i=1}}^n {density})", ["w", "sigma"], assume={"sigma": "positive"}, name="ell"
    )


def bias_of_variance() -> Steps:
    writer = Writer(gaussian_likelihood().problem)
    mean = Math("E[sigma^2]", r"\operatorname{E}[\hat\sigma^2]")
    writer.state(
        "theorem",
        Message("optima.unbiased"),
        mean,
        Math("= (n - d)/n*sigma^2", r"= \frac{n - d}{n}\,\sigma^2"),
    )
    return writer.steps()


@cache
def unit_spread() -> Objective:
    return Objective("w'*S_b*w", "w", assume=_SCATTERS, subject_to="w'*S_w*w = 1")


@cache
def several_directions() -> Objective:
    return Objective("tr(W'*S_b*W)", "W", {"W": ("d", "k")}, _SCATTERS, subject_to="W'*S_w*W = I")


def solved(objective: Objective) -> Steps:
    """The Lagrangian, its gradient, and the solution."""
    first, *rest = objective.stationary_equations().steps
    return (first, *objective.lagrangian().gradient().steps[1:-1], *rest)


def rank_of_between() -> Steps:
    shapes = {"n": ("K",), "mu": ("K", "d"), "m": ("d",)}
    spread = Objective("sum_k n_k*norm2(mu_k - m)^2", "m", shapes, {"n": "positive"})
    mean, writer = spread.stationary_equations().expression, Writer(spread.problem)
    total = nodes.replace(spread.scope.parse("sum_k n_k*(mu_k - m)"), {spread.variable(): Named("m", mean)})
    writer.write(Message("optima.means-balance"), total, EQUALS, ZERO, claims=[Claim((ZERO, total))])
    rank = Math("rank(S_b)", r"\operatorname{rank} S_b"), Math("<= K - 1", r"\le K - 1")
    writer.state("theorem", Message("optima.rank"), *rank)
    return writer.steps()
