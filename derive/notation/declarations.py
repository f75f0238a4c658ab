"""The shapes and assumptions that users declare."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from derive.core import nodes
from derive.core.nodes import ASSUMPTIONS, SCALAR, Dim, Shape, Sym
from derive.errors import InputError
from derive.message import Message
from derive.notation.shapes import describe
from derive.notation.syntax import NAME

MAX_AXES = 8
Shapes = Mapping[str, Sequence[Dim] | str]


def declared(shapes: Shapes) -> dict[str, Shape]:
    """Users' shapes, such as ("n", "d"), ("d",) and (), with at least rows and columns."""
    result: dict[str, Shape] = {}
    for name, given in by_name(shapes, "shapes").items():
        dims = given.replace(",", " ").split() if isinstance(given, str) else given
        if not isinstance(dims, tuple | list) or len(dims) > MAX_AXES:
            raise InputError(Message("notation.bad-shape", name=name, given=repr(given)))
        sizes = [_dimension(name, dim) for dim in dims]
        sizes = [size for size in sizes if size != 1] if len(sizes) > 2 else sizes
        result[check_name(name)] = (*sizes, 1, 1)[: max(2, len(sizes))]
    return result


def symbols(shapes: Mapping[str, Shape], assume: Mapping[str, str]) -> dict[str, Sym]:
    sizes = {dim for shape in shapes.values() for dim in shape}
    for name, kind in assume.items():
        if kind not in ASSUMPTIONS:
            choices = ", ".join(ASSUMPTIONS)
            raise InputError(Message("notation.bad-assumption", name=name, kind=repr(kind), choices=choices))
        if name not in shapes and not (name in sizes and kind == "positive"):
            raise InputError(Message("notation.assumed-absent", name=name, names=", ".join(shapes)))
        if is_square(kind) and shapes[name][-2] != shapes[name][-1]:
            raise InputError(
                Message("notation.assumed-square", name=name, kind=kind, shape=describe(shapes[name]))
            )
    scalars = {"symmetric": None, "positive-semidefinite": None, "positive-definite": "positive"}
    kinds = {name: scalars.get(k, k) if shapes.get(name) == SCALAR else k for name, k in assume.items()}
    return {name: Sym(name, shape, kinds.get(name)) for name, shape in shapes.items()}


def is_square(assumption: Any) -> bool:
    return assumption in (*nodes.SYMMETRIES, "invertible")


def check_name(name: Any) -> str:
    if not isinstance(name, str) or not re.fullmatch(NAME, name):
        raise InputError(Message("notation.bad-name", name=repr(name)))
    return name


def by_name(given: Any, what: str) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError(Message("notation.not-a-dict", what=what, kind=type(given).__name__))
    return {str(name): value for name, value in given.items()}


def _dimension(owner: str, dim: Any) -> Dim:
    spelled = str(dim)
    if re.fullmatch(r"[1-9][0-9]{0,11}", spelled):
        return int(spelled)
    if dim is None or not re.fullmatch(rf"{NAME}(\+[1-9][0-9]?)?", spelled):
        raise InputError(Message("notation.bad-size", name=owner, size=repr(dim)))
    return spelled
