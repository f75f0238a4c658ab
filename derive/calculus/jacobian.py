"""Taking a vector differential out of a linear expression: L(dx) = M dx."""

from __future__ import annotations

from itertools import permutations

from derive.algebra import canonical as c
from derive.algebra.factoring import expand
from derive.calculus.adjoint import Pairing, is_linear
from derive.core import nodes
from derive.core.indices import Stack, SumOver
from derive.core.nodes import ONE, Add, Combine, Delta, Diag, Diagonal, Hadamard, Node, Num


class NoFormula(Exception):
    """The matrix exists, but products of matrices cannot spell it."""


def jacobian(linear: Node, moved: Delta) -> Node:
    """The M of `linear` = M `moved`. Both are columns or scalars, and `linear` and M are canonical."""
    if moved not in linear.symbols:
        return nodes.zero((linear.shape[0], moved.shape[0]))
    if moved.scalar:
        return c.substitute(linear, {moved: ONE})
    if linear is moved:
        return nodes.Eye(moved.shape[0])
    if linear.scalar:
        if isinstance(g := Pairing.of(linear).coefficient(moved), Stack):
            raise NoFormula
        return c.transpose(g)
    if isinstance(linear, SumOver):
        return c.rebuild(linear, [linear.index, jacobian(linear.arg, moved), *linear.conditions])
    if isinstance(linear, Add):
        return c.add(*(jacobian(term, moved) for term in linear.args))
    scalar, constant, before, atom, after = _parts(linear)
    if scalar is not None:
        return c.product(constant, *before, jacobian(scalar, moved))
    if after:
        inside = _of_diagonal(None, atom, c.product(c.chain(after), c.filled((1, atom.shape[0]))), moved)
    elif isinstance(atom, Diagonal):
        inside = _of_diagonal(None, atom.arg, None, moved)
    elif isinstance(atom, Hadamard):
        weights, factor = _weights(atom)
        inside = c.product(c.diag(weights), jacobian(factor, moved))
    elif isinstance(atom, Combine):  # where, which is linear in its branches
        condition, *branches = atom.args
        masks = (
            c.choice(condition, *(c.broadcast(end, atom.shape) for end in ends))
            for ends in permutations((ONE, nodes.ZERO))
        )
        inside = c.add(
            *(_weighted(mask, u, moved) for mask, u in zip(masks, branches, strict=True) if is_linear(u))
        )
    elif isinstance(atom, Add | Delta | SumOver):
        inside = jacobian(atom, moved)
    else:
        raise NoFormula
    return c.product(constant, *before, inside)


def _weighted(weights: Node, linear: Node, moved: Delta) -> Node:
    """Term by term, so that what has no value outside a branch goes inside it."""
    mask = weights if linear.scalar else c.diag(weights)
    terms = [c.product(mask, term) for term in c.terms(expand(jacobian(linear, moved)))]
    return c.add(nodes.zero((weights.shape[0], moved.shape[0])), *terms)


def _parts(term: Node) -> tuple[Node | None, Node, c.Word, Node, c.Word]:
    """Any scalar that holds the differential, the other scalars, and the word, cut at its atom."""
    coefficient, scalars, word = c.split(term)
    constant = c.product(Num(coefficient), *(s for s in scalars if not is_linear(s)))
    for scalar in filter(is_linear, scalars):
        return scalar, constant, word, ONE, ()
    k = next(k for k, atom in enumerate(word) if is_linear(atom))
    return None, constant, word[:k], word[k], word[k + 1 :]


def _weights(product: Node) -> tuple[Node, Node]:
    (factor,) = filter(is_linear, product.args)
    return c.hadamard(*(arg for arg in product.args if arg is not factor)), factor


def _of_diagonal(left: Node | None, linear: Node, right: Node | None, moved: Delta) -> Node:
    """The Jacobian of diag(left * linear * right), for a matrix `linear`. Mc is the case diag(M c 1')."""
    if isinstance(linear, Add):
        return c.add(*(_of_diagonal(left, term, right, moved) for term in linear.args))
    scalar, constant, before, atom, after = _parts(linear)
    lefts, rights = [left] * bool(left) + list(before), list(after) + [right] * bool(right)
    if scalar is not None:
        return c.product(constant, c.diagonal(c.product(*lefts, *rights)), jacobian(scalar, moved))
    a, b = (
        c.product(*side) if side else nodes.eye(dim)
        for side, dim in zip((lefts, rights), atom.shape, strict=True)
    )
    if 1 in atom.shape or isinstance(atom, Diag):
        if isinstance(atom, Diag):  # diag(A diag(u) B) = (A ⊙ B')u
            return c.product(constant, c.hadamard(a, c.transpose(b)), jacobian(atom.arg, moved))
        if atom.shape[0] == 1:
            a, atom, b = c.transpose(b), c.transpose(atom), c.transpose(a)
        return c.product(constant, c.diag(c.transpose(b)), a, jacobian(atom, moved))  # diag(u b') = b ⊙ u
    if isinstance(atom, Add):
        return c.product(constant, _of_diagonal(a if lefts else None, atom, b if rights else None, moved))
    if not isinstance(atom, Hadamard):
        raise NoFormula
    weights, factor = _weights(atom)
    if not lefts:  # diag((C ⊙ N)B) = diag(N(C' ⊙ B))
        return c.product(constant, _of_diagonal(None, factor, c.hadamard(c.transpose(weights), b), moved))
    if not rights:
        return c.product(constant, _of_diagonal(c.hadamard(a, c.transpose(weights)), factor, None, moved))
    # A factor that passes through a vector makes the diagonal that of an outer product.
    whole = c.diagonal(c.product(a, atom, b))
    if any(1 in part.shape for side in (a, b) for part in c.split(side).word):
        return c.product(constant, jacobian(whole, moved))
    raise NoFormula
