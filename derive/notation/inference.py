"""The shapes that were left out: guessed from the names' spelling, and changed only where they must be."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from derive.core.nodes import SCALAR, Shape
from derive.errors import ShapeError
from derive.notation.shapes import SQUARE, Conflict, Trial, describe, sizes_named
from derive.notation.syntax import Syntax

Axes = dict[str, int]  # 0 for a scalar, 1 for a vector and 2 for a matrix

_MAX_WORK = 60_000  # nodes visited while guessing

_SCALAR_NAMES = re.compile(
    r"(lam|lamb|lambda|lambd|lmbda|alpha|gamma|delta|eps|epsilon|eta|sigma|tau|rho|nu|kappa|ell|lr|reg"
    r"|[λαγδεηστρνκℓ])(_\w*|\d*)|n"
)
_VECTOR_NAMES = re.compile(r"[xy]_?\d*|[wztuv]|theta|beta|mu|[θβμ]")
_POINT_NAMES = frozenset({"w", "u", "v", "theta", "beta", "θ", "β"})
_DATA_NAMES = re.compile(r"[xytz]_?[1-9]?")
_INTERCEPT_NAMES = re.compile(r"b|bias|intercept|(b|w|beta|theta|β|θ)_?0")


def infer(
    text: str,
    tree: Syntax,
    known: Mapping[str, Shape],
    square: set[str],
    variables: tuple[str, ...] = (),
    scalar: bool = False,
) -> dict[str, Shape]:
    """Check the tree's shapes and return those of the names that are not `known`."""
    search = _Search(tree, known, square, scalar)
    search.first |= dict.fromkeys(search.parameters(variables), 0)
    taken = search.sizes | set(search.names) | set(known)
    if (axes := next(search.solutions(search.first), None)) is not None:
        axes = search.restored(axes)
        counts = {name for name in ("n", "d") if axes.get(name) == 0 and name not in variables}
        trial = search.attempt(axes)[0]
        trial.name_sizes(variables, taken - counts, "n" in counts)
        shapes = {name: trial.closed(trial.names[name]) for name in axes}
        used = {dim for shape in shapes.values() for dim in shape}
        return {name: shape for name, shape in shapes.items() if name not in used}

    trial, conflict = search.failures[0]
    trial.name_sizes(variables, taken - {"n"}, False)
    problem = conflict.problem.format(*(describe(trial.closed(shape)) for shape in conflict.shapes))
    inside = {part.token for part in conflict.at.walk()}
    guesses = [f"{n} is {describe(trial.closed(trial.names[n]))}" for n in search.first if n in inside]
    mend = conflict.mend + (f"\nShapes were inferred: {', '.join(guesses)}." if guesses else "")
    raise ShapeError(problem, text, conflict.at.start, conflict.at.end, mend)


class _Search:
    """At a conflict, the names in the faulty operation are tried in another shape, likeliest first."""

    def __init__(self, tree: Syntax, known: Mapping[str, Shape], square: set[str], scalar: bool) -> None:
        self.tree, self.known, self.scalar, parts = tree, known, scalar, list(tree.walk())
        self.sizes = {dim for shape in known.values() for dim in shape if isinstance(dim, str)}
        self.sizes |= sizes_named(tree)
        self.names = list(dict.fromkeys(part.token for part in parts if part.kind == "name"))
        self.square = square | {p.parts[0].token for p in parts if p.kind == "call" and p.token in SQUARE}
        self.first: Axes = {
            name: 2 if name in self.square or name[0].isupper() else int(not _SCALAR_NAMES.fullmatch(name))
            for name in self.names
            if name not in known and name not in self.sizes and name != "pi"
        }
        self.first |= {name: 0 for part in parts for name in _intercepts(part) if self.first.get(name) == 1}
        divisors = (part.parts[1] for part in parts if part.kind == "/" and _is_arithmetic(part.parts[1]))
        self.first |= {p.token: 0 for below in divisors for p in below.walk() if p.token in self.first}
        applied = [part.parts for part in parts if part.kind == "*" and _matrix_times_name(part)]
        self.matrices = self.square | {matrix.token for matrix, _ in applied}
        self.operands = {operand.token for _, operand in applied}
        # Beside a design matrix y is the targets, and y*(X*w) is a slip for y.*(X*w).
        self.fixed = self.matrices | ({"y"} if "X" in self.matrices else set())
        self.failures: list[tuple[Trial, Conflict]] = []
        self._tried: set[tuple[int, ...]] = set()
        self._most = _MAX_WORK // len(parts)

    def parameters(self, variables: tuple[str, ...]) -> list[str]:
        """In a sum over observations with no matrix algebra, the names that are one number for them all."""
        parts = list(self.tree.walk())
        algebra = self.matrices or {"X", "Y", "W"} & set(self.names) or any(p.kind == "'" for p in parts)
        if algebra or not any(p.token in ("sum", "mean", "norm2") for p in parts):
            return []
        data = {name for name in self.names if _DATA_NAMES.fullmatch(name) and name not in variables}
        data = {name for name in data if self.known.get(name) != SCALAR}
        if len(data) < 2 or (len(variables) < 2 and self.attempt(self.first)[1] is None):
            summed = all(p.token != "norm2" for p in parts)
            return [name for name in variables if name in ("mu", "μ") and name in self.first and summed]
        weights = {factor.token for p in parts if p.kind == ".*" for factor in p.parts}
        weights |= {p.parts[1].token for p in parts if p.kind == "./"} - set(variables)
        weights |= _POINT_NAMES - {factor.token for p in parts if p.kind == "*" for factor in p.parts}
        return [name for name in self.first if name not in data | weights]

    def attempt(self, axes: Axes) -> tuple[Trial, Conflict | None]:
        trial = Trial(self.known, axes, self.square)
        try:
            shape = trial.shape(self.tree)
        except Conflict as conflict:
            return trial, conflict
        if shape != SCALAR and self.scalar:
            mend = "Reduce it to one number with sum(...), mean(...) or norm2(...)^2."
            return trial, Conflict(self.tree, "An objective must be a scalar, but this is {}.", mend, shape)
        return trial, None

    def solutions(self, axes: Axes) -> Iterator[Axes]:
        if tuple(axes.values()) in self._tried or len(self._tried) > self._most:
            return
        self._tried.add(tuple(axes.values()))
        trial, conflict = self.attempt(axes)
        if conflict is not None:
            self.failures.append((trial, conflict))
            inside = dict.fromkeys(
                p.token for p in conflict.at.walk() if p.kind == "name" and p.token in axes
            )
            unchanged = [name for name in inside if axes[name] == self.first[name] and name not in self.fixed]
            for name in sorted(unchanged, key=self._reluctance):
                yield from self.solutions(axes | {name: int(not axes[name])})
            return
        # A scalar that is transposed or summed was probably meant for a vector.
        idle = list(
            dict.fromkeys(p.token for part in trial.idle for p in part.walk() if axes.get(p.token) == 0)
        )
        if axes == self.first and len(idle) == 1:
            yield from self.solutions(axes | {idle[0]: 1})
        if axes == self.first or not idle:
            yield axes

    def restored(self, axes: Axes) -> Axes:
        """Without the changes to a scalar that a later change made needless."""
        changed = [name for name in axes if axes[name] < self.first[name]]
        for name in sorted(changed, key=self._reluctance, reverse=True)[: self._most]:
            fewer = axes | {name: self.first[name]}
            axes = axes if self.attempt(fewer)[1] else fewer
        return axes

    def _reluctance(self, name: str) -> int:
        if self.first[name] == 0:
            return 0 if name in self.operands else 3  # as in K*alpha
        return 2 if self.first[name] == 2 else bool(_VECTOR_NAMES.fullmatch(name))


def _matrix_times_name(product: Syntax) -> bool:
    left, right = product.parts
    return left.kind == right.kind == "name" and left.token[0].isupper()


def _is_arithmetic(tree: Syntax) -> bool:
    """Is it such as 2*m, whose names can only be scalars if it is one?"""
    return all(part.kind in ("name", "number", "*", "/", "^", "+", "neg") for part in tree.walk())


def _intercepts(total: Syntax) -> list[str]:
    """The b of X*w + b and of y - m*x - b, though not that of A*x - b or W*x + b - y."""
    if total.kind != "+":
        return []
    scores = any(term.kind == "*" and term.parts[0].token == "X" for term in total.parts)
    terms = [t.parts[0] if t.kind == "neg" and len(total.parts) > 2 else t for t in total.parts]
    products = [term for term in terms if term.kind == "*"]
    layer = any(_matrix_times_name(term) and term.parts[0].token != "X" for term in products)
    named = [t.token for t in terms if t.kind == "name" and _INTERCEPT_NAMES.fullmatch(t.token)]
    return named if scores or (products and len(terms) > 2 and not layer) else []
