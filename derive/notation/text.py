"""Expressions as text in the notation. What is printed parses back to the same value."""

from __future__ import annotations

import re
from decimal import Context, Decimal
from fractions import Fraction
from functools import lru_cache

from derive.core.nodes import (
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

_TOKEN = re.compile(r"\d+\.?\d*(?:e-?\d+)?|\w+|\.[*/^]|\S")
_LONG_TEXT = 600
_SUM, _PRODUCT, _POWER, _ATOM = range(4)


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
        case Mul() | Hadamard() | Div():
            return _PRODUCT
        case Power() | MatrixPower():
            return _POWER
    return _ATOM


def _operand(node: Node, level: int) -> str:
    return text(node) if _level(node) >= level else f"({text(node)})"


def _entrywise(node: Node) -> bool:
    return isinstance(node, Hadamard) or (isinstance(node, Div) and not node.bottom.scalar)


def _product(node: Node) -> str:
    factors = node.args
    while isinstance(factors[0], Mul) and factors[0].scalar and not is_inner(factors[0]):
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
        parts.append(_operand(factor, _PRODUCT if bare and (last or not _ends_entrywise(factor)) else _POWER))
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
    return _operand(node, _PRODUCT if _entrywise(node) or is_scaling(node) else _POWER)


@lru_cache(maxsize=1 << 15)
def text(node: Node) -> str:
    match node:
        case Num(value):
            return numeral(value)
        case Delta(name):
            return "d" + name
        case Sym(name) | Named(name):
            return name
        case Size(dim):
            return str(dim)
        case Pi():
            return "pi"
        case Zero():
            return "0"
        case Ones() | Eye():
            return f"{type(node).__name__.lower()}({node.shape[0]})"
        case Add():
            first, *rest = node.args
            later = (
                f" - {_operand(t.arg, _PRODUCT)}" if isinstance(t, Neg) else f" + {_operand(t, _PRODUCT)}"
                for t in rest
            )
            return text(first) + "".join(later)
        case Neg(arg):
            return "-" + _operand(arg, _PRODUCT)
        case Mul():
            return _product(node)
        case Hadamard():
            return ".*".join([_leading(node.args[0]), *(_operand(arg, _POWER) for arg in node.args[1:])])
        case Div(top, bottom) if bottom.scalar:
            return f"{_operand(top, _PRODUCT)}/{_operand(bottom, _POWER)}"
        case Div(top, bottom):
            return f"{_leading(top)}./{_operand(bottom, _POWER)}"
        case Power(base, exponent):
            return _operand(base, _ATOM) + ("^" if node.scalar else ".^") + _operand(exponent, _ATOM)
        case MatrixPower(times, base):
            return f"{_operand(base, _ATOM)}^{times}"
        case Transpose(Entry() as row) if not row.scalar:
            return text(row).removesuffix("'")
        case Transpose(arg):
            return _operand(arg, _ATOM) + "'"
        case Apply(name, arg) | Reduce(name, arg):
            return f"{name}({text(arg)})"
        case Inverse(arg):
            return f"inv({text(arg)})"
        case Diag(arg) | Diagonal(arg):
            return f"diag({text(arg)})"
        case D(Sym(name) | Named(name)):
            return "d" + name
        case D(arg):
            return f"d({text(arg)})"
        case Grad(arg):
            return f"grad({text(arg)})"
        case Entry(arg):
            end = "]" if node.scalar else ",:]'"
            return f"{_operand(arg, _ATOM)}[{','.join(node.indices)}{end}"
        case SumOver(arg):
            return f"sum_{node.index}({text(arg)})"
        case Stack(arg):
            return text(arg)
    raise TypeError(f"no text for {type(node).__name__}")
