"""Expressions as text in the notation. What is printed parses back to the same value."""

from __future__ import annotations

import re
from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction
from functools import lru_cache

from derive.core import indices
from derive.core.indices import Bound, Entry, Index, Invoked, Kronecker, Stack, SumOver
from derive.core.nodes import (
    MIRRORED,
    Add,
    Call,
    D,
    Delta,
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

_TOKEN = re.compile(r"\d+\.?\d*(?:e-?\d+)?|\w+|\.[*/^]|\S")
_LONG_TEXT = 600
_RELATION, _SUM, _PRODUCT, _POWER, _ATOM = range(5)
ACCENTS = ("hat", "bar", "tilde")


@lru_cache(maxsize=1 << 15)
def tokens(node: Node) -> int:
    """How many names, numbers, operators and brackets its text has. For a very long text, about how many."""
    if len(text(node)) > _LONG_TEXT and node.args:
        return sum(tokens(arg) + 2 for arg in node.args)
    return len(_TOKEN.findall(text(node)))


def decimal(value: Fraction) -> Decimal | None:
    """The exact decimal of a fraction, if it has one."""
    digits = value.numerator.bit_length() + 4 * value.denominator.bit_length() + 1
    context = Context(prec=digits)
    result = context.divide(Decimal(value.numerator), Decimal(value.denominator))
    return context.normalize(result) if Fraction(result) == value else None


def numeral(value: Fraction) -> str:
    exact = decimal(value)
    if exact is None:
        return str(value)
    return format(exact, "f" if -5 <= exact.adjusted() <= 6 else "e").replace("e+", "e")


def is_inner(node: Node) -> bool:
    """Is it a scalar that was made by multiplying arrays?"""
    return isinstance(node, Mul) and node.scalar and not node.args[-1].scalar


def is_scaling(node: Node) -> bool:
    """Is it a scalar times something that is no matrix product?"""
    if not isinstance(node, Mul):
        return False
    arrays = [arg for arg in node.args if not arg.scalar]
    return len(arrays) < 2 and all(is_scaling(arg) for arg in arrays if isinstance(arg, Mul))


def _level(node: Node) -> int:
    match node:
        case Num(value):
            return _SUM if value < 0 else _ATOM if decimal(value) is not None else _PRODUCT
        case Add() | Neg():
            return _SUM
        case Rows(inside) | Stack(_, inside):
            return _level(inside)
        case Relation():
            return _RELATION
        case Mul() | Hadamard() | Div() | Bound() | Grad():
            return _PRODUCT
        case Power() | MatrixPower():
            return _POWER
    return _ATOM


def _operand(node: Node, level: int) -> str:
    return text(node) if _level(node) >= level else f"({text(node)})"


def ends_open(node: Node) -> bool:
    """Does it end in the body of a sum or a product over an index, which would take in a further factor?"""
    match node:
        case Mul() | Hadamard():
            return ends_open(node.args[-1])
        case Div(top, _):
            return isinstance(top, SumOver) or (isinstance(top, Mul) and isinstance(top.args[-1], SumOver))
    return isinstance(node, Bound) and not isinstance(node, Stack)


def _entrywise(node: Node) -> bool:
    return isinstance(node, Hadamard) or (isinstance(node, Div) and not node.bottom.scalar)


def _product(node: Node) -> str:
    factors = node.args
    while isinstance(factors[0], Mul) and factors[0].scalar and not is_inner(factors[0]):
        factors = (*factors[0].args, *factors[1:])
    while isinstance(factors[0], Mul) and ends_open(factors[0]):
        factors = (*factors[0].args, *factors[1:])
    parts = []
    for index, factor in enumerate(factors):
        before, last = factors[:index], index == len(factors) - 1
        scaled = bool(before) and Mul(*before).scalar
        if _entrywise(factor):
            bare = scaled and isinstance(factor, Hadamard)
        elif is_inner(factor):
            bare = scaled and last and not is_inner(before[-1])
        else:
            bare = not before or not (isinstance(factor, Div) or _ends_entrywise(factor))
        bare = bare and (
            last or not (_ends_entrywise(factor) or ends_open(factor) or isinstance(factor, Grad))
        )
        parts.append(_operand(factor, _PRODUCT if bare else _POWER))
    return "*".join(parts)


def _ends_entrywise(node: Node) -> bool:
    """Would a factor written after its text look as if it belonged to an elementwise operation?"""
    match node:
        case Mul():
            return _entrywise(node.args[-1]) and Mul(*node.args[:-1]).scalar
        case Div(top, _):
            return _entrywise(node) or _ends_entrywise(top)
    return _entrywise(node)


def _leading(node: Node) -> str:
    """The left operand of an elementwise operator."""
    return _operand(
        node, _PRODUCT if (_entrywise(node) or is_scaling(node)) and not ends_open(node) else _POWER
    )


def _dividend(top: Node, bottom: Node) -> str:
    """A sum's divisor may as well be read as its body's, unless its indices would be mistaken."""
    last = top
    while ends_open(last) and (
        isinstance(last, SumOver | Mul | Hadamard)
        and not (isinstance(last, SumOver) and indices.has_indices(bottom))
    ):
        last = last.arg if isinstance(last, SumOver) else last.args[-1]
    return _operand(top, _POWER if ends_open(last) or isinstance(top, Grad) else _PRODUCT)


def limits(node: Bound) -> tuple[Node | None, Node | None, list[Node]]:
    """The first and last values of its index, if they are to be printed, and its other conditions."""
    index, others = node.index, list[Node]()
    ends: dict[str, Node] = {}
    for holds in node.conditions:
        if isinstance(holds, Relation) and holds.right is index:
            holds = Relation(MIRRORED[holds.sign], index, holds.left)
        if (
            isinstance(holds, Relation)
            and holds.left is index
            and holds.sign in (">=", "<=")
            and not holds.right.indices
            and holds.sign not in ends
        ):
            ends[holds.sign] = holds.right
        else:
            others.append(holds)
    odd = parted(index.dim)[1]
    if not (ends or index.limits or odd or indices.as_number(index, node.arg)):
        return None, None, others
    return ends.get(">=", Num(index.first)), ends.get("<=", index.last), others


def _range(node: Bound) -> str:
    first, last, others = limits(node)
    below = [f"{node.index.name}={text(first)}"] if first else []
    below += [text(holds).replace(" ", "") for holds in others]
    if others and not first and not (isinstance(others[0], Relation) and others[0].left is node.index):
        below.insert(0, node.index.name)
    above = "" if last is None else f"^{text(last)}" if text(last).isalnum() else f"^{{{text(last)}}}"
    return (f"{{{', '.join(below)}}}" if below else node.index.name) + above


def _entry(array: Node, subscripts: tuple[Node, ...]) -> str:
    name = _operand(array, _ATOM)
    stem, _, rest = name.partition("_")
    letters = all(isinstance(each, Index) and len(each.name) == 1 for each in subscripts)
    if letters and stem.isalnum() and rest in ("", *ACCENTS):
        return f"{name}_{''.join(map(text, subscripts))}"
    return f"{name}[{','.join(text(each).replace(' ', '') for each in subscripts)}]"


@lru_cache(maxsize=1 << 15)
def text(node: Node) -> str:
    match node:
        case Num(value):
            return numeral(value)
        case Delta(name):
            return "d" + name
        case Invoked(name):
            return f"{name}({', '.join(map(text, node.arguments))})"
        case Named(name) if node.indices:
            return _entry(Sym(name), tuple(indices.free(node)))
        case Sym(name) | Named(name):
            return name
        case Index():
            return node.name
        case Size(str() as dim) if not dim.isidentifier():
            return f"({dim})"
        case Size(dim):
            return str(dim)
        case Pi():
            return "pi"
        case Zero():
            return "0"
        case Ones() | Eye():
            return f"{type(node).__name__.lower()}({node.shape[0]})"
        case Add(args=(Size(dim), number)) if parted(dim)[1] and (shift := rational(number)) is not None:
            return text(Sym(parted(dim)[0]) + int(parted(dim)[1] + shift))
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
            return _product(node)
        case Hadamard():
            return ".*".join([_leading(node.args[0]), *(_operand(arg, _POWER) for arg in node.args[1:])])
        case Div(top, bottom) if bottom.scalar:
            return f"{_dividend(top, bottom)}/{_operand(bottom, _POWER)}"
        case Div(top, bottom):
            return f"{_leading(top)}./{_operand(bottom, _POWER)}"
        case Power(base, exponent):
            return _operand(base, _ATOM) + ("^" if node.scalar else ".^") + _operand(exponent, _ATOM)
        case MatrixPower(times, base):
            return f"{_operand(base, _ATOM)}^{times}"
        case Transpose(arg):
            return _operand(arg, _ATOM) + "'"
        case Call(name):
            return f"{name}({', '.join(map(text, node.args))})"
        case Relation(sign, left, right):
            return f"{_operand(left, _SUM)} {sign} {_operand(right, _SUM)}"
        case Matrix():
            cells, width = [_operand(cell, _SUM) for cell in node.args], int(node.shape[1])
            return f"[{'; '.join(', '.join(cells[k : k + width]) for k in range(0, len(cells), width))}]"
        case Inverse(arg):
            return f"inv({text(arg)})"
        case Diag(arg) | Diagonal(arg):
            return f"diag({text(arg)})"
        case D(Sym() | Named() | Entry(Sym() | Named()) as arg):
            return "d" + text(arg)
        case D(arg):
            return f"d({text(arg)})"
        case Grad(arg):
            return f"∂{_operand(arg, _ATOM)}/∂{text(node.by)}"
        case Entry(array, subscripts):
            return _entry(array, numbered(array, subscripts))
        case Kronecker():
            return f"delta({', '.join(map(text, compared(node)))})"
        case Rows(inside) | Stack(_, inside):
            return text(inside)
        case Bound(_, body):
            return (
                f"{'sum' if isinstance(node, SumOver) else 'prod'}_{_range(node)} {_operand(body, _PRODUCT)}"
            )
    raise TypeError(f"no text for {type(node).__name__}")


def carrying(spell: Callable[[Node], str], joint: str, *sides: Node) -> str:
    """An expression or an equation, after the definitions that make it complete in itself."""
    return joint.join(" = ".join(map(spell, pair)) for pair in [*indices.definitions(*sides), sides])


Node.spell = staticmethod(text)
