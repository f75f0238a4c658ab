"""A smooth objective plus a separable kink at 0, as in the lasso: Newton's method, with the kink exact."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.linalg import lapack

from derive import Objective
from derive.core import nodes
from derive.core.nodes import Add, Div, Entrywise, Hadamard, Mul, Neg, Node, Sym, Transpose
from derive.operations import is_linear, record, said
from numeric.solvers.curvature import EPS, WEAK, inverse_root, relative_change
from numeric.solvers.formulas import formulas, objective_of, summands
from numeric.solvers.newton import is_progress
from numeric.solvers.result import Verdict
from numeric.solvers.run import Run
from numeric.solvers.smoothing import in_matrix_form
from numeric.solvers.surface import Point, Surface
from numeric.solvers.verdict import is_smooth_at

_MOST_STEPS, _MOST_HALVINGS = 100, 40
_DAMPING = 1e-12  # of the diagonal, so that more coordinates than the rank may be active on the way
_FEWEST_ENTERING = 10  # coordinates in a round; or half as many as are active already


def is_separable(term: Node, variable: Sym) -> bool:
    """Is it a sum over the entries of `variable`, each times one slope above 0 and another below?"""

    def holding(node: Node) -> list[Node]:
        return [arg for arg in node.args if variable in arg.symbols]

    def is_scaling(node: Node) -> bool:
        if isinstance(node, Mul | Hadamard | Div):
            return len(holding(node)) == 1 and (not isinstance(node, Div) or holding(node) == [node.top])
        return isinstance(node, Add | Neg) and holding(node) == list(node.args)

    def is_kink(node: Node) -> bool:
        continuous = said(node, "kink") is not None and not getattr(record(node), "jumps", True)
        return continuous and all(nodes.is_zero(arg) or by_entry(arg) for arg in node.args)

    def by_entry(node: Node) -> bool:
        if isinstance(node, Mul) and not all(arg.scalar or variable in arg.symbols for arg in node.args):
            return False
        scaled = is_scaling(node) and all(map(by_entry, holding(node)))
        return node is variable or scaled or (isinstance(node, Entrywise) and is_kink(node))

    def is_total(node: Node) -> bool:
        linear = is_scaling(node) or isinstance(node, Transpose) or is_linear(node)
        return node is variable or is_kink(node) or (linear and all(map(is_total, holding(node))))

    return variable in term.symbols and any(map(is_kink, nodes.walk(term))) and is_total(term)


@lru_cache(maxsize=32)
def split(objective: Objective) -> tuple[Objective, Objective] | None:
    """The smooth part and the separable kinks, if there are both and the first holds every variable."""
    variables, terms = objective.problem.variables, summands(in_matrix_form(objective))
    owners = {term: term.symbols.intersection(variables) for term in terms}
    kinked = [term for term in terms if len(owners[term]) == 1 and is_separable(term, *owners[term])]
    rest = [term for term in terms if term not in kinked]
    if not kinked or set().union(*(owners[term] for term in rest)) != set(variables):
        return None
    return objective_of(nodes.plus(*rest), variables), objective_of(nodes.plus(*kinked), variables)


def kink_slopes(surface: Surface) -> np.ndarray | None:
    """The kinks' slope below 0 and above it, for each coordinate. None if one is a peak."""
    if (parts := split(surface.objective)) is None:
        return None
    layout, places = surface.layout.part(parts[1].problem.variables)
    program, slopes = formulas(parts[1]).program("gradient"), np.zeros((2, surface.layout.size))
    for row, side in zip(slopes, (-1.0, 1.0), strict=True):
        row[places] = surface.sign * layout.pack(surface.run(program, surface.at(np.full(row.size, side))))
    return slopes if np.all(slopes[0] <= slopes[1]) else None


class _Model:
    """The quadratic model of the smooth part. Of a Hessian too large to form, rows are made on demand."""

    def __init__(self, surface: Surface, point: Point) -> None:
        self.point, self.formed = point, surface.hessian(point) if surface.dense else None
        self._times = None if surface.dense else surface.products(point.x)
        self._rows: dict[int, np.ndarray] = {}

    def rows(self, places: np.ndarray) -> np.ndarray:
        if self.formed is not None:
            return self.formed[places]
        for j in set(places.tolist()) - self._rows.keys():
            self._rows[j] = self._times(np.eye(1, self.point.x.size, j)[0])  # type: ignore[misc]
        return np.reshape([self._rows[j] for j in places.tolist()], (len(places), self.point.x.size))

    def minimum(self, low: np.ndarray, high: np.ndarray) -> np.ndarray | None:
        """With the kinks added, by Lawson and Hanson's active sets. None if the model is not convex."""
        point, free = self.point, low == high
        x, signs = point.x.copy(), np.sign(point.x)
        gradient, entered = point.gradient.copy(), False
        for _ in range(10 * x.size):
            active = np.flatnonzero(free | (signs != 0))
            rows, before = self.rows(active), x[active]
            block, slopes = rows[:, active], np.where(signs > 0, high, low)[active]
            scale = np.sqrt(block.diagonal())
            noise = 64 * EPS * (np.linalg.norm(before * scale) + np.sqrt(abs(point.value)))
            sides = np.where(free, 0, signs)[active]
            after = _on_face(block, gradient[active] + slopes, before, sides, noise * scale)
            if after is None:
                return None
            if entered and np.array_equal(after, before):
                return x
            x[active], gradient = after, gradient + (after - before) @ rows
            signs = np.sign(x)
            excess = np.where(
                free | (signs != 0), 0, np.maximum(-gradient - high, gradient + low) / (high - low)
            )
            if not (entered := bool((excess > 0).any())):
                return x
            entering = np.argsort(-excess)[: min(max(_FEWEST_ENTERING, len(active) // 2), np.sum(excess > 0))]
            signs[entering] = np.where(gradient + high < 0, 1, -1)[entering]
        return None


def _on_face(
    hessian: np.ndarray, gradient: np.ndarray, x: np.ndarray, sides: np.ndarray, noise: np.ndarray
) -> np.ndarray | None:
    """Goes to the least point with the signs `sides`, where 0 allows either. What reaches 0 stays."""
    x, moving = x.copy(), np.arange(len(x))
    damped = hessian + np.diag(_DAMPING * hessian.diagonal())
    while not np.all(np.abs(gradient[moving]) <= noise[moving]):
        _, step, failed = lapack.dposv(damped[moving][:, moving], -gradient[moving], overwrite_a=True)
        if failed or not np.isfinite(step).all():
            return None
        outward = step * sides[moving] < 0
        lengths = np.where(outward, -x[moving] / step, np.inf)
        length = min(lengths.min(), 1)
        move = np.zeros(len(x))
        move[moving] = np.where(lengths <= length, -x[moving], length * step)
        x, gradient, moving = x + move, gradient + hessian @ move, moving[lengths > length]
        if length == 1:
            break
    return x


def proximal_newton(run: Run) -> Verdict | None:
    """None if the objective is not of this kind, or if it reached no minimum. Other means then say why."""
    parts, slopes = split(run.surface.objective), kink_slopes(run.surface)
    if parts is None or slopes is None:
        return None
    smooth, (low, high) = run.surface.sibling(parts[0]), slopes
    free = np.flatnonzero(low == high)

    def kinked(x: np.ndarray) -> float:
        return float(np.maximum(low * x, high * x).sum())

    def whole(point: Point) -> Point:
        """With the shortest subgradient."""
        x, gradient = point.x, point.gradient
        least = np.clip(0, gradient + np.where(x > 0, high, low), gradient + np.where(x < 0, low, high))
        return Point(x, point.value + kinked(x), least)

    point, first_scale = smooth.point(run.point.x, second_order=True), None
    for _ in range(_MOST_STEPS):
        model = _Model(smooth, point)
        if not point.finite or (target := model.minimum(low, high)) is None:
            return None
        step, used = target - point.x, np.flatnonzero((low == high) | (target != 0) | (point.x != 0))
        block = model.rows(free)[:, free]
        first_scale = np.sqrt(block.diagonal()) if first_scale is None else first_scale
        scale = np.sqrt(model.rows(used)[np.arange(len(used)), used])
        error = relative_change(step[used] * scale, target[used] * scale) if used.size else 0
        if error <= run.settings.tolerance:
            # A coordinate without a kink could be running off to infinity, where its curvature collapses.
            root = inverse_root(block / first_scale / first_scale[:, None]) if free.size else block
            if root is None or not np.vdot(root, root) < 1 / WEAK or not is_smooth_at(smooth, point):
                return None
            if run.iterations:
                run.amend(replace(whole(point), x=target))
            return Verdict("minimum", error)
        if run.over:
            return Verdict("unfinished", error)
        promised = point.gradient @ step + kinked(target) - kinked(point.x)
        for length in (0.5**k for k in range(_MOST_HALVINGS)):
            trial = smooth.point(target if length == 1 else point.x + length * step, not smooth.quadratic)
            if is_progress(whole(point), whole(trial), length * promised, 1):
                break
        else:
            return None
        point = replace(trial, hessian=point.hessian) if smooth.quadratic else trial
        run.advance(whole(point), length)
    return None
