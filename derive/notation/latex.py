"""Expressions as LaTeX, set as a textbook would set them."""

from __future__ import annotations

import re
import unicodedata
from fractions import Fraction
from functools import lru_cache, reduce

from derive.core.nodes import (
    ONE,
    Add,
    Apply,
    D,
    Delta,
    Diag,
    Diagonal,
    Div,
    Entry,
    Eye,
    Grad,
    Hadamard,
    Inverse,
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
    Size,
    Stack,
    SumOver,
    Sym,
    Transpose,
    Zero,
)
from derive.message import Math
from derive.notation.text import is_inner, is_scaling, numeral, text, tokens
from derive.operations.elementwise import FUNCTIONS

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi "
    "chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega ell"
)
_LETTERS = {name: "\\" + name for name in _GREEK.split()} | {"eps": r"\varepsilon", "ℓ": r"\ell"}
_LETTERS |= dict.fromkeys(("lam", "lamb", "lambd", "lmbda"), r"\lambda")
_SUM, _PRODUCT, _POWER, _ATOM = range(4)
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
    """A name as a symbol: `lam` is λ, and `S_w`, `Sw` and `b1` have subscripts."""
    stem, subscript = _stem_and_subscript(name)
    below = ",".join(filter(None, [subscript and _word(subscript, "mathrm"), index]))
    return _word(stem) + (f"_{{{below}}}" if below else "")


def brackets(inside: str, opening: str = "(", closing: str = ")") -> str:
    """They stretch around what is tall. No line breaks inside \\left and \\right, so long ones are fixed."""
    if re.search(r"\\frac|\\sum_", inside):
        left, right = (r"\left", r"\right") if len(inside) < _LONG_LATEX else (r"\Bigl", r"\Bigr")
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
        and not isinstance(node, D | Delta)
        and (isinstance(node, Named) or all(map(_plain, node.args)))
    )


def _as_coefficient(node: Div) -> tuple[list[Node], list[Node]] | None:
    """For a quotient that reads best as a fraction times the rest: the fraction's top, and the rest."""
    factors = _factors(node.top)
    if (
        not node.bottom.scalar
        or _plain(node.top)
        or (isinstance(node.top, Add) and tokens(node.top) <= _SHORT)
    ):
        return None
    if tokens(node.top) <= _LONG and not (_plain(node.bottom) and tokens(node.bottom) <= _SHORT):
        return None
    split = next(i for i, factor in enumerate(factors) if not _plain(factor) or isinstance(factor, Add))
    return factors[:split], factors[split:]


def _level(node: Node) -> int:
    match node:
        case Add() | Neg():
            return _SUM
        case Num(value):
            return _SUM if value < 0 else _ATOM if _number(value).replace(".", "").isdigit() else _PRODUCT
        case Mul() | Hadamard() | Div() | SumOver() | D():
            return _PRODUCT
        case Power() | MatrixPower() | Transpose() | Inverse() | Reduce("norm1" | "norm2") | Delta():
            return _POWER
    return _ATOM


def _operand(node: Node, level: int) -> str:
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
        piece = brackets(latex(factor)) if grouped else _operand(factor, _PRODUCT)
        if result and (
            piece[0].isdigit() or (piece.startswith(r"\frac") and _ends_in_number(factors[index - 1]))
        ):
            result += r" \cdot "
        elif result:
            moving = any(isinstance(each, D | Delta) for each in factors[index - 1 : index + 1])
            spaced = moving or piece.startswith((r"\mathrm{d}", r"\mathit"))
            result += r"\, " if spaced or re.search(r"\\mathit\{\w+\}$", result) else " "
        result += piece
    return result


def _entrywise(node: Node) -> str:
    bare = isinstance(node, Hadamard | D) or _is_fraction(node) or is_scaling(node)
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


def _call(name: str, arg: Node) -> str:
    inside = latex(arg)
    match name:
        case "sqrt":
            return rf"\sqrt{{{inside}}}"
        case "abs":
            return brackets(inside, r"\lvert", r"\rvert")
        case "norm1" | "norm2":
            kind = "_{1}" if name == "norm1" else "" if 1 in arg.shape else "_{F}"
            return brackets(inside, r"\lVert", r"\rVert") + kind
        case "logdet":
            return r"\log\det" + brackets(inside)
    return (FUNCTIONS[name].latex if name in FUNCTIONS else rf"\operatorname{{{name}}}") + brackets(inside)


def _entry(node: Entry) -> str:
    index = "".join(node.indices)
    if not isinstance(node.arg, Sym):
        return brackets(latex(node.arg), "[", "]") + f"_{{{index}}}"
    # The rows and entries of X are x_i and x_ij.
    name = node.arg.name
    return symbol(name.lower() if name == "X" else name, index if node.scalar or name == "X" else index + ":")


@lru_cache(maxsize=1 << 14)
def latex(node: Node) -> str:
    match node:
        case Num(value):
            return _number(value)
        case Delta(name):
            return r"\mathrm{d}" + symbol(name)
        case Sym(name) | Named(name):
            return symbol(name)
        case Size(dim):
            return symbol(str(dim))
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
            return latex(first) + "".join(later)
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
        case Apply(name, arg) | Reduce(name, arg):
            return _call(name, arg)
        case Diag(arg) | Diagonal(arg):
            return _call("diag", arg)
        case D(arg) | Grad(arg):
            operator = r"\mathrm{d}" if isinstance(node, D) else r"\nabla "
            return operator + (latex(arg) if isinstance(arg, Sym | Named) else brackets(latex(arg), "[", "]"))
        case Entry():
            return _entry(node)
        case SumOver(arg):
            return rf"\sum_{{{node.index}}} {_operand(arg, _PRODUCT)}"
        case Stack(arg):
            return latex(arg)
    raise TypeError(f"no LaTeX for {type(node).__name__}")
