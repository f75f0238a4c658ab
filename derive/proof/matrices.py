"""Inverses and determinants, as variables. Their operand is the general entry of a matrix."""

from __future__ import annotations

from collections.abc import Sequence

from derive.core.nodes import Dim
from derive.proof.factoring import content, raised, sign_of, size, substituted, without
from derive.proof.functions import power, product
from derive.proof.polynomials import Head, Indices, NoProof, Poly, Ring, lone
from derive.proof.signs import IsZero, is_zero
from derive.proof.sums import Element, index_at


class Inverse(Head):
    """The operands are the matrix and the row and column of the entry."""

    def rebuilt(self, args: Sequence[Poly], bound: Indices) -> Poly:
        return inverse(args[0], bound, args[1], args[2])


class Determinant(Head):
    def rebuilt(self, args: Sequence[Poly], bound: Indices) -> Poly:
        return determinant(args[0], bound)


def delta(ring: Ring, i: int, j: int) -> Poly:
    return is_zero(ring.position(i) - ring.position(j))


def _diagonal(matrix: Poly, axes: Indices) -> Poly | None:
    """Its entry at the first of the axes, if the matrix is diagonal."""
    ring, (i, j) = matrix.ring, axes
    if not all(any(isinstance(head, IsZero) for head, _, _ in term) for term in matrix.terms):
        return None
    unit = lone(delta(ring, i, j))
    if not all(unit in [factor[:2] for factor in term] for term in matrix.terms):
        return None
    return substituted(matrix, {j: ring.position(i)})


def _scale(matrix: Poly, axes: Indices, positive: bool) -> tuple[Poly, Poly]:
    """A number that all the entries have as a factor, and the rest."""
    number, common = content(matrix)
    common = [
        factor
        for factor in common
        if {*axes}.isdisjoint(factor[1])
        and all(factor in term for term in matrix.terms)
        and (not positive or sign_of(1, [factor]) == (1, True))
    ]
    return matrix.ring.term(common, number), without(matrix, number, common)


def _written_out(matrix: Poly, axes: Indices) -> list[list[Poly]] | None:
    ring, dim = matrix.ring, matrix.ring.dims[axes[0]]
    if not (isinstance(dim, int) and dim <= ring.unrolled):
        return None
    places = [ring.number(k) for k in range(dim)]
    return [[substituted(matrix, {axes[0]: r, axes[1]: c}) for c in places] for r in places]


def _cofactor(ring: Ring, rows: list[list[Poly]], r: int, c: int) -> Poly:
    minor = [row[:c] + row[c + 1 :] for row in rows[:r] + rows[r + 1 :]]
    return _expanded(ring, minor) * (-1) ** (r + c)


def _expanded(ring: Ring, rows: list[list[Poly]]) -> Poly:
    if not rows:
        return ring.number(1)
    return ring.add(entry * _cofactor(ring, rows, 0, c) for c, entry in enumerate(rows[0]))


def inverse(matrix: Poly, axes: Indices, row: Poly, column: Poly) -> Poly:
    ring = matrix.ring
    if not matrix:
        raise NoProof
    if (diagonal := _diagonal(matrix, axes)) is not None:
        return is_zero(row - column) * substituted(raised(diagonal, -1), {axes[0]: row})
    if rows := _written_out(matrix, axes):
        places = [(r, c) for r in range(len(rows)) for c in range(len(rows))]
        adjugate = (is_zero(row - r) * is_zero(column - c) * _cofactor(ring, rows, c, r) for r, c in places)
        return ring.add(adjugate) * raised(_expanded(ring, rows), -1)
    scale, matrix = _scale(matrix, axes, positive=False)
    turns = (((row, column), axes), ((column, row), axes[::-1]))
    forms = [(k, (matrix * k, *entry), own) for k in (1, -1) for entry, own in turns]
    return raised(scale, -1) * ring.variable(Inverse, None, *forms)


def determinant(matrix: Poly, axes: Indices) -> Poly:
    ring, dim = matrix.ring, matrix.ring.dims[axes[0]]
    if not matrix:
        return matrix
    if rows := _written_out(matrix, axes):
        return _expanded(ring, rows)
    if (diagonal := _diagonal(matrix, axes)) is not None:
        return product(diagonal, axes[0])
    scale, matrix = _scale(matrix, axes, positive=True)
    found = ring.variable(Determinant, None, (1, (matrix,), axes), (1, (matrix,), axes[::-1]))
    assumed = _assumed(matrix, axes, dim)
    for head, _, _ in found.factors():
        head.sign = 1 if assumed in ("positive-definite", "positive-semidefinite") else head.sign
        head.nonzero |= assumed in ("positive-definite", "invertible", "full-rank", "orthonormal")
    return power(scale, size(matrix, dim)) * found


def _assumed(matrix: Poly, axes: Indices, dim: Dim) -> str | None:
    """What is assumed of the matrix, if it is the whole of a symbol or one of a family."""
    found = lone(matrix)
    if not found or not isinstance(head := found[0], Element) or head.symbol.shape[-2:] != (dim, dim):
        return None
    *family, row, column = head.opened(found[1])[0]
    whole = {index_at(row, dim), index_at(column, dim)} == {*axes}
    return head.assumption if whole and all(each.indices().isdisjoint(axes) for each in family) else None
