"""Random well-shaped expressions in the notation."""

from derive.core.nodes import Combine, MapRows, ReduceRows
from derive.operations import FUNCTIONS, OPERATIONS

SHAPES = {
    "a": (), "t": (), "w": ("d",), "u": ("d",), "y": ("n",), "z": ("n",),
    "X": ("n", "d"), "Y": ("n", "d"), "A": ("d", "d"), "S": ("d", "d"), "K": ("n", "n"),
}  # fmt: skip
ASSUME = {"S": "positive-definite"}
_TOTAL = [name for name, function in FUNCTIONS.items() if not function.domain]
_PARTIAL = [name for name, function in FUNCTIONS.items() if function.domain]


def _named(kind, arity=1):
    return [name for name, op in OPERATIONS.items() if (op.node, op.arity) == (kind, arity) and not op.domain]


def _leaf(rng, shape):
    full = {name: (*dims, 1, 1)[:2] for name, dims in SHAPES.items()}
    options = [name for name in full if full[name] == shape] * 3
    options += [f"{name}'" for name in full if full[name] == shape[::-1] and shape != (1, 1)]
    if shape == (1, 1):
        options += ["2", "0.5", "n", "3"]
    elif shape[1] == 1:
        options += [f"ones({shape[0]})"]
    elif shape[0] == shape[1]:
        options += [f"eye({shape[0]})"]
    return rng.choice(options)


def draw(rng, shape=(1, 1), depth=3):
    """Text of the given shape that is defined almost everywhere."""
    if depth == 0 or rng.random() < 0.08:
        return _leaf(rng, shape)
    rows, columns = shape
    dim, other = rng.choice("nd"), rng.choice(["n", "d", 1])

    def part(of=shape):
        return draw(rng, of, depth - 1)

    def positive(of=shape):
        return rng.choice(["(1 + {}.^2)", "exp({})", "(2 + sin({}))", "sigmoid({})"]).format(f"({part(of)})")

    def definite(size):
        return "(eye({0}) + ({1})'*({1}))".format(size, part((other, size)))

    options = [
        lambda: f"({part()} {rng.choice('+-')} {part()})",
        lambda: f"({part()} {rng.choice('+-')} {part((1, 1))})",
        lambda: f"({part((rows, dim))}*{part((dim, columns))})",
        lambda: f"({part((rows, other))}*{part((other, columns))})",
        lambda: f"({part()}.*{part()})",
        lambda: f"({part((1, 1))}*{part()})",
        lambda: f"({part()}./{positive(rng.choice([shape, (1, 1)]))})",
        lambda: f"({part()}).^{rng.choice([2, 2, 3])}",
        lambda: f"{positive()}.^{rng.choice(['(-1)', '1.5', 'a', '(-0.5)'])}",
        lambda: f"{rng.choice(_TOTAL)}({part()})",
        lambda: f"{rng.choice(_PARTIAL)}({positive()})",
        lambda: f"({part((columns, rows))})'",
        lambda: f"(-{part()})",
        lambda: f"{rng.choice(_named(Combine, 2))}({part()}, {part(rng.choice([shape, (1, 1)]))})",
        lambda: (
            f"where({part(rng.choice([shape, (1, 1)]))} < 0.3, {part()}, {part(rng.choice([shape, (1, 1)]))})"
        ),
    ]
    if shape != (1, 1):
        options += [lambda: f"{rng.choice(_named(MapRows))}({part()})"]
    if columns == 1:
        options += [lambda: f"{rng.choice(_named(ReduceRows))}({part((rows, dim))})"]
    elif rows != 1:
        options += [lambda: f"({part()} {rng.choice(['+', '.*'])} {part((1, columns))})"]
    if shape == (1, 1):
        options += 3 * [
            lambda: f"{rng.choice(['sum', 'mean', 'norm1'])}({part((dim, other))})",
            lambda: f"norm2({part((dim, other))})^2",
            lambda: f"norm2({positive((dim, other))})",
            lambda: f"tr({part((dim, dim))})",
            lambda: f"{rng.choice(['det', 'logdet'])}({definite(dim)})",
            lambda: f"({part((1, dim))}*{part((dim, 1))})",
        ]
    elif rows == columns:
        options += [
            lambda: f"diag({part((rows, 1))})",
            lambda: f"inv({definite(rows)})",
            lambda: f"({part()})^2",
        ]
    elif columns == 1:
        options += [lambda: f"diag({part((rows, rows))})"]
    return rng.choice(options)()
