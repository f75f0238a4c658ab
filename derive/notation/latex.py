"""Expressions as LaTeX, set as a textbook would set them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache, reduce

from derive.core.indices import Bound, Entry, Index, Invoked, Kronecker, Stack, SumOver, free
from derive.core.nodes import (
    ONE,
    Add,
    Call,
    D,
    Delta,
    Derivative,
    Diag,
    Diagonal,
    Div,
    Eye,
    Grad,
    Hadamard,
    Inverse,
    Matrix,
    MatrixPower,
    Mul,
    Named,
    Neg,
    Node,
    Num,
    Ones,
    Pi,
    Power,
    Reduce,
    Relation,
    Rows,
    Size,
    Sym,
    Transpose,
    Zero,
    parted,
    rational,
)
from derive.core.positions import compared, numbered
from derive.message import Math
from derive.notation.summation import with_indices
from derive.notation.text import ACCENTS, ends_open, is_inner, is_scaling, limits, numeral, text, tokens
from derive.operations import OPERATIONS

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi "
    "chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega ell"
)
_LETTERS = {name: "\\" + name for name in _GREEK.split()} | {"eps": r"\varepsilon", "ℓ": r"\ell"}
_LETTERS |= dict.fromkeys(("lam", "lamb", "lambd", "lmbda"), r"\lambda")
_LIKE_A_FUNCTION = re.compile(r"\\(sigma|Phi|phi|psi|Gamma)$")  # before a bracket
_SIGNS = {"!=": r"\ne", "<=": r"\le", ">=": r"\ge"}
_RELATION, _SUM, _PRODUCT, _POWER, _ATOM = range(5)
_SHORT, _LONG_LATEX = 6, 110  # tokens in the divisor of a coefficient; characters between brackets
_LONG = 26  # tokens in a numerator, past which a fraction could not be broken across lines


def math(node: Node) -> Math:
    return Math(text(node), latex(node))


def _word(word: str, face: str = "mathit") -> str:
    greek = re.fullmatch(
        r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(word, "") if len(word) == 1 else ""
    )
    if greek:
        spelled = greek[2].replace("LAMDA", "LAMBDA").lower()
        word = next((w for w in [spelled if greek[1] == "SMALL" else spelled.title()] if w in _LETTERS), word)
    if word in _LETTERS:
        return _LETTERS[word]
    if word.isascii() and word.isalnum():
        return word if len(word) == 1 or word.isdigit() else rf"\{face}{{{word}}}"
    return r"\text{" + word.replace("_", r"\_") + "}"


def _stem_and_subscript(name: str) -> tuple[str, str]:
    split = re.fullmatch(r"([^_]+)_([^_]+)|([^\W\d_]+)([0-9]+)|([A-Z])([a-z])", name)
    stem, subscript = [part for part in split.groups() if part] if split else (name, "")
    return (name, "") if name in _LETTERS else (stem, subscript)


def symbol(name: str, index: str = "") -> str:
    """A name as a symbol: `lam` is λ, `y_hat` has a hat, and `S_w`, `Sw` and `b1` have subscripts."""
    parts = name.split("_")
    accent = next((part for part in parts[1:] if part in ACCENTS), "")
    stem, subscript = _stem_and_subscript("_".join(part for part in parts if part != accent) or name)
    below = ",".join(filter(None, [subscript and _word(subscript, "mathrm"), index]))
    return (rf"\{accent}{{{_word(stem)}}}" if accent else _word(stem)) + (f"_{{{below}}}" if below else "")


def brackets(inside: str, opening: str = "(", closing: str = ")") -> str:
    """They stretch around what is tall. No line breaks inside \\left and \\right, so long ones are fixed."""
    if re.search(r"\\frac|\\sum_|\\prod_|\\begin", inside):
        size = r"\bigg" if re.search(r"\\sum_|\\prod_|\\begin", inside) else r"\Big"
        left, right = (r"\left", r"\right") if len(inside) < _LONG_LATEX else (size + "l", size + "r")
        return f"{left}{opening} {inside} {right}{closing}"
    return f"{opening}{' ' * (len(opening) > 1)}{inside}{' ' * (len(closing) > 1)}{closing}"


def _number(value: Fraction) -> str:
    spelled = numeral(value)
    if "/" in spelled:
        return rf"\frac{{{value.numerator}}}{{{value.denominator}}}"
    mantissa, _, exponent = spelled.partition("e")
    return (rf"{mantissa} \cdot " * (mantissa != "1") + f"10^{{{exponent}}}") if exponent else spelled


def _factors(node: Node, alone: bool = True) -> list[Node]:
    """A product's factors. An inner product stays whole unless only plain scalars are beside it."""
    if not isinstance(node, Mul) or (is_inner(node) and not alone):
        return [node]
    alone = alone and sum(not _plain(arg) for arg in node.args) == 1
    return [factor for arg in node.args for factor in _factors(arg, alone)]


def _plain(node: Node) -> bool:
    """Is it a scalar with no array and no differential inside?"""
    return (
        node.scalar
        and not node.indices
        and not isinstance(node, D | Delta | Grad | Entry | Bound | Invoked)
        and (isinstance(node, Named) or all(map(_plain, node.args)))
    )


def _as_coefficient(node: Div) -> tuple[list[Node], list[Node]] | None:
    """For a quotient that reads best as a fraction times the rest: the fraction's top, and the rest."""
    factors = _factors(node.top)
    partials = [factor for factor in factors if isinstance(factor, Grad)]
    if partials and node.bottom.scalar and not ends_open(node.top) and all(f.scalar for f in factors):
        return [factor for factor in factors if factor not in partials], partials
    if (
        not node.bottom.scalar
        or _plain(node.top)
        or (isinstance(node.top, Add) and tokens(node.top) <= _SHORT)
    ):
        return None
    if (
        tokens(node.top) <= _LONG
        and not (ends_open(node.top) and (_plain(node.bottom) or len(factors) == 1))
        and not (_plain(node.bottom) and tokens(node.bottom) <= _SHORT)
    ):
        return None
    split = next(i for i, factor in enumerate(factors) if not _plain(factor) or isinstance(factor, Add))
    return factors[:split], factors[split:]


def _level(node: Node) -> int:
    match node:
        case Add() | Neg():
            return _SUM
        case Num(value):
            return _SUM if value < 0 else _ATOM if _number(value).replace(".", "").isdigit() else _PRODUCT
        case Rows(inside) | Stack(_, inside):
            return _level(inside)
        case Relation():
            return _RELATION
        case Call("where"):
            return _POWER
        case Mul() | Hadamard() | Div() | Bound() | Derivative():
            return _PRODUCT
        case Named() if any(map(_is_raised, free(node)[:1])) and not isinstance(node, Invoked):
            return _POWER
        case Entry(_, subscripts) if any(map(_is_raised, subscripts)):
            return _POWER
        case Power() | MatrixPower() | Transpose() | Inverse() | Reduce("norm1" | "norm2") | Delta():
            return _POWER
    return _ATOM


def _operand(node: Node, level: int) -> str:
    if isinstance(node, Relation):  # as a number, in Iverson's brackets
        return brackets(latex(node), "[", "]")
    return latex(node) if _level(node) >= level else brackets(latex(node))


def _is_fraction(node: Node) -> bool:
    """Is it set as a single \\frac?"""
    if not isinstance(node, Div):
        return False
    return _as_coefficient(node) is None if node.bottom.scalar else tokens(node) <= 2 * _LONG


def _is_dotted(node: Node) -> bool:
    """Is it set with ⊙ or ⊘ between its parts?"""
    if isinstance(node, Div):
        return not node.bottom.scalar and not _is_fraction(node)
    return isinstance(node, Hadamard)


def _ends_in_number(factor: Node) -> bool:
    """Would a fraction after it run into it?"""
    return isinstance(factor, Num) or _is_fraction(factor)


def _product(factors: list[Node]) -> str:
    result = ""
    for index, factor in enumerate(factors):
        only_scaled = index == len(factors) - 1 and all(map(_plain, factors[:index]))
        grouped = (
            _is_dotted(factor) or is_inner(factor) or (isinstance(factor, Div) and not factor.bottom.scalar)
        )
        grouped = grouped and not (only_scaled and not isinstance(factor, Hadamard))
        grouped = grouped or (ends_open(factor) and index < len(factors) - 1 and not _is_fraction(factor))
        piece = brackets(latex(factor)) if grouped else _operand(factor, _PRODUCT)
        if result and (
            piece[0].isdigit()
            or (_LIKE_A_FUNCTION.search(result) and piece.startswith(("(", "[", r"\left(", r"\Bigl(")))
            or (piece.startswith(r"\frac") and _ends_in_number(factors[index - 1]))
        ):
            result += r" \cdot "
        elif result:
            moving = any(isinstance(each, D | Delta) for each in factors[index - 1 : index + 1])
            spaced = moving or piece.startswith((r"\mathrm{d}", r"\mathit"))
            result += r"\, " if spaced or re.search(r"\\mathit\{\w+\}$", result) else " "
        result += piece
    return result


def _entrywise(node: Node) -> str:
    bare = isinstance(node, Hadamard | D) or _is_fraction(node) or (is_scaling(node) and not ends_open(node))
    return _operand(node, _PRODUCT if bare else _POWER)


def _quotient(node: Div) -> str:
    if _is_fraction(node):
        return rf"\frac{{{latex(node.top)}}}{{{latex(node.bottom)}}}"
    if (split := _as_coefficient(node)) is None:
        return rf"{_entrywise(node.top)} \oslash {_operand(node.bottom, _POWER)}"
    rest = split[1]
    coefficient = Div(reduce(Mul, split[0]) if split[0] else ONE, node.bottom)
    body = brackets(latex(rest[0])) if len(rest) == 1 and _is_dotted(rest[0]) else _product(rest)
    joint = r" \cdot " if body.startswith(r"\frac") else " "
    return rf"\frac{{{latex(coefficient.top)}}}{{{latex(node.bottom)}}}{joint}{body}"


def _raised(base: Node, exponent: str) -> str:
    return f"{_operand(base, _ATOM)}^{{{exponent}}}"


def _exponent(node: Node) -> str:
    short = node.scalar and not any(isinstance(arg, Mul | Add) for arg in node.args)
    if isinstance(node, Neg):
        return "-" + (_exponent(node.arg) if _level(node.arg) > _SUM else brackets(latex(node.arg)))
    if isinstance(node, Div) and short:
        return f"{_operand(node.top, _POWER)}/{_operand(node.bottom, _POWER)}"
    return latex(node)


def _call(name: str, *args: Node) -> str:
    inside, arg = ", ".join(map(latex, args)), args[-1]
    match name:
        case "sqrt":
            return rf"\sqrt{{{inside}}}"
        case "abs" if 1 in arg.shape:  # bars around a matrix are its determinant
            return brackets(inside, r"\lvert", r"\rvert")
        case "norm1" | "norm2":
            kind = "_{1}" if name == "norm1" else "" if 1 in arg.shape else "_{F}"
            return brackets(inside, r"\lVert", r"\rVert") + kind
        case "polygamma":
            return rf"\psi^{{({latex(args[0])})}}" + brackets(latex(arg))
        case "where":
            rows = rf"{latex(args[1])} & \text{{if }} {latex(args[0])} \\ {latex(arg)} & \text{{otherwise}}"
            return rf"\begin{{cases}} {rows} \end{{cases}}"
    own = OPERATIONS[name].latex if name in OPERATIONS else ""
    return (own or rf"\operatorname{{{name}}}") + brackets(inside)


def _is_raised(subscript: Node) -> bool:
    return isinstance(subscript, Index) and subscript.raised


def _subscripts(subscripts: Sequence[Node]) -> str:
    letters = all(isinstance(each, Index) and len(each.name) == 1 for each in subscripts)
    return ("" if letters else ",").join(map(latex, subscripts))


def _entry(array: Node, subscripts: tuple[Node, ...]) -> str:
    raised = subscripts[:1] if _is_raised(subscripts[0]) and isinstance(array, Sym | Named) else ()
    below = _subscripts(subscripts[len(raised) :])
    if not isinstance(array, Sym | Named) or isinstance(array, Invoked) or array.indices:
        return brackets(latex(array), "[", "]") + f"_{{{below}}}"
    above = f"^{{({latex(raised[0])})}}" if raised else ""
    return r"\mathrm{d}" * isinstance(array, Delta) + symbol(array.name, below) + above


def _range(node: Bound) -> str:
    first, last, others = limits(node)
    below = [f"{latex(node.index)}={latex(first)}"] if first else []
    below += map(latex, others)
    if not first and not (others and isinstance(others[0], Relation) and others[0].left is node.index):
        below.insert(0, latex(node.index))
    return f"_{{{', '.join(below)}}}" + ("" if last is None else f"^{{{latex(last)}}}")


def _partial(arg: Node, by: Node) -> str:
    if isinstance(arg, Sym | Named) or (isinstance(arg, Entry) and isinstance(arg.arg, Sym | Named)):
        return rf"\frac{{\partial {latex(arg)}}}{{\partial {latex(by)}}}"
    return rf"\frac{{\partial}}{{\partial {latex(by)}}}" + brackets(latex(arg), "[", "]")


@lru_cache(maxsize=1 << 14)
def latex(node: Node) -> str:
    node = with_indices(node)
    match node:
        case Num(value):
            return _number(value)
        case Delta(name):
            return r"\mathrm{d}" + symbol(name)
        case Invoked(name):
            return symbol(name) + brackets(", ".join(map(latex, node.arguments)))
        case Named(name) if node.indices:
            return _entry(Sym(name), tuple(free(node)))
        case Sym(name) | Named(name):
            return symbol(name)
        case Index():
            return symbol(node.name)
        case Size() if not text(node).isidentifier():
            return text(node)
        case Size(dim):
            return symbol(str(dim))
        case Add(args=(Size(dim), number)) if parted(dim)[1] and (shift := rational(number)) is not None:
            return latex(Sym(parted(dim)[0]) + int(parted(dim)[1] + shift))
        case Pi():
            return r"\pi"
        case Zero():
            return "0"
        case Ones():
            return rf"\mathbf{{1}}_{{{symbol(str(node.shape[0]))}}}"
        case Eye():
            return rf"I_{{{symbol(str(node.shape[0]))}}}"
        case Add():
            first, *rest = node.args
            later = (
                f" - {_operand(t.arg, _PRODUCT)}" if isinstance(t, Neg) else f" + {_operand(t, _PRODUCT)}"
                for t in rest
            )
            return _operand(first, _SUM) + "".join(later)
        case Neg(arg):
            return "-" + _operand(arg, _PRODUCT)
        case Mul():
            return _product(_factors(node))
        case Hadamard():
            return r" \odot ".join(map(_entrywise, node.args))
        case Div():
            return _quotient(node)
        case Power(Reduce("norm1" | "norm2") as norm, exponent) if exponent.scalar:
            return f"{latex(norm)}^{{{_exponent(exponent)}}}"
        case Power(Call("log") as base, exponent) if not isinstance(exponent, Num):
            return (
                brackets(latex(base)) + "^{" + r"\circ " * (1 not in base.shape) + _exponent(exponent) + "}"
            )
        case Power(base, exponent):
            # A matrix has two kinds of power, so the elementwise one is marked.
            return _raised(base, r"\circ " * (1 not in base.shape) + _exponent(exponent))
        case MatrixPower(times, Inverse(base)):
            return _raised(base, f"-{times}")
        case MatrixPower(times, base):
            return _raised(base, str(times))
        case Transpose(Inverse(arg)):
            return _raised(arg, r"-\top")
        case Transpose(Delta() as arg):
            return latex(arg) + r"^{\top}"
        case Transpose(arg):
            return _raised(arg, r"\top")
        case Inverse(arg):
            return _raised(arg, "-1")
        case Call(name):
            return _call(name, *node.args)
        case Relation(sign, left, right):
            return f"{_operand(left, _SUM)} {_SIGNS.get(sign, sign)} {_operand(right, _SUM)}"
        case Matrix():
            cells, width = [_operand(cell, _SUM) for cell in node.args], int(node.shape[1])
            rows = (" & ".join(cells[k : k + width]) for k in range(0, len(cells), width))
            return r"\begin{bmatrix} " + r" \\ ".join(rows) + r" \end{bmatrix}"
        case Diag(arg) | Diagonal(arg):
            return _call("diag", arg)
        case D(Sym() | Named() | Entry(Sym() | Named()) as arg):
            return r"\mathrm{d}" + latex(arg)
        case D(arg):
            return r"\mathrm{d}" + brackets(latex(arg), "[", "]")
        case Grad(arg):
            return _partial(arg, node.by)
        case Entry(array, subscripts):
            return _entry(array, numbered(array, subscripts))
        case Kronecker():
            return rf"\delta_{{{_subscripts(compared(node))}}}"
        case Rows(inside) | Stack(_, inside):
            return latex(inside)
        case Bound(_, body):
            term = (
                brackets(latex(body), "[", "]")
                if isinstance(body, Add) and tokens(body) > _LONG
                else _operand(body, _PRODUCT)
            )
            return (r"\sum" if isinstance(node, SumOver) else r"\prod") + f"{_range(node)} {term}"
    raise TypeError(f"no LaTeX for {type(node).__name__}")
