"""Matrix form: a sum over an index as a product of matrices, and a general entry as its array."""

from __future__ import annotations

from collections.abc import Callable, Collection

from derive.algebra import canonical as c
from derive.algebra.factoring import expand
from derive.algebra.present import Presenter
from derive.algebra.simplify import Simplifier
from derive.algebra.sums import sum_over
from derive.core import indices, nodes
from derive.core.indices import Alias, Entry, Index, Kronecker, Stack, SumOver
from derive.core.nodes import Add, Entrywise, MapRows, Mul, Node, Ones, ReduceRows, Sym


class NoMatrixForm(Exception):
    """It needs a third axis, a shift, a label or a condition."""


def stacked(index: Index, form: Node) -> Node:
    """The column of a canonical scalar's values, or the matrix whose rows are a column's."""
    if form.shape[1] != 1 or len(form.shape) > 2:
        raise NoMatrixForm
    if index not in form.indices:
        return c.product(Ones(index.dim), c.transpose(form))
    match form:
        case Entry(array, subscripts):
            return _of_entry(index, array, subscripts)
        case Kronecker() if all(isinstance(arg, Index) and arg.dim == index.dim for arg in form.args):
            return Entry(nodes.Eye(index.dim), *(arg for arg in form.args if arg is not index))
        case Mul() if c.is_closed(form):
            return _of_inner_product(index, form.args)
        case Mul():
            weights, constant, word = _parts(index, form)
            if any(index in atom.indices for atom in word[:-1]):
                raise NoMatrixForm
            rows = c.product(stacked(index, word[-1]), *c.flip(word[:-1])) if word else Ones(index.dim)
            return c.product(constant, c.diag(weights), rows)
        case Entrywise():
            shape = (index.dim, form.shape[0])
            return c.broadcast(c.rebuild(form, [_operand(index, arg, form) for arg in form.args]), shape)
        case SumOver(other, body) if form.scalar and not any(index in h.indices for h in form.conditions):
            return sum_over(other, stacked(index, body), *form.conditions)
        case MapRows() | ReduceRows():
            return c.rebuild(form, [stacked(index, form.arg)])
    raise NoMatrixForm


def _operand(index: Index, operand: Node, whole: Node) -> Node:
    if operand.scalar and index not in operand.indices:
        return operand
    return stacked(index, c.product(operand, c.filled(whole.shape)) if operand.scalar else operand)


def _of_entry(index: Index, array: Node, subscripts: tuple[Node, ...]) -> Node:
    *leading, last = subscripts
    places = [k for k, subscript in enumerate(subscripts) if index in subscript.indices]
    if index in array.indices or any(subscripts[k] is not index for k in places):
        raise NoMatrixForm
    if places == [len(leading)]:
        whole = indices.entry(array, *leading)
        return c.transpose(whole) if whole.shape[0] == 1 else whole
    matrix = indices.entry(array, *leading[:-1])
    if len(matrix.shape) > 2 or places[0] < len(leading) - 1:
        raise NoMatrixForm
    return c.diagonal(matrix) if len(places) == 2 else Entry(c.transpose(matrix), last)


def _parts(index: Index, term: Node) -> tuple[Node, Node, c.Word]:
    """The column of the scalars that depend on the index, the other scalars, and the word."""
    coefficient, scalars, word = c.split(term)
    weights = c.hadamard(Ones(index.dim), *(stacked(index, s) for s in scalars if index in s.indices))
    return weights, c.join(coefficient, [s for s in scalars if index not in s.indices], ()), word


def _of_inner_product(index: Index, word: c.Word) -> Node:
    if any(index in atom.indices for atom in word[1:-1]):
        raise NoMatrixForm
    left, right = c.transpose(word[0]), c.chain(word[1:])
    if index not in right.indices:
        return c.product(stacked(index, left), right)
    if index not in left.indices:
        return c.product(stacked(index, word[-1]), *c.flip(word[:-1]))
    return c.product(c.hadamard(stacked(index, left), stacked(index, right)), Ones(left.shape[0]))


def _total(index: Index, term: Node) -> Node:
    """Σᵢ of a scalar, of a vector, or of an outer product."""
    inner = [s for s in c.split(term).scalars if c.is_closed(s) and index in s.indices] if term.scalar else []
    if len(inner) == 1 and inner[0] is not term:  # Σ aᵢ xᵢ'v is a'Xv
        weights = c.product(term, c.reciprocal(inner[0]))
        return c.product(c.transpose(stacked(index, weights)), stacked(index, inner[0]))
    if term.shape[1] == 1:
        return c.product(c.transpose(stacked(index, term)), Ones(index.dim))
    if term.shape[0] == 1:
        return c.transpose(_total(index, c.transpose(term)))
    if isinstance(term, Add):
        return c.add(*(_total(index, each) for each in term.args))
    weights, constant, word = _parts(index, term)
    if all(index not in atom.indices for atom in word):
        return c.product(constant, c.total(weights), *word)
    for k in (k for k, atom in enumerate(word) if k and atom.shape[0] == 1):
        left, right = stacked(index, c.chain(word[:k])), stacked(index, c.chain(c.flip(word[k:])))
        return c.product(constant, c.transpose(left), c.diag(weights), right)
    if len(word) == 1 and isinstance(word[0], nodes.Diag):
        return c.product(constant, c.diag(c.product(c.transpose(stacked(index, word[0].arg)), weights)))
    if len(word) == 1 and isinstance(word[0], Add):
        return c.add(*(_total(index, c.product(*term.args[:-1], each)) for each in word[0].args))
    raise NoMatrixForm


def _converted(form: Node, prepare: Callable[[Node], Node]) -> Node:
    recognise = Simplifier().recognise

    def rule(node: Node, args: list[Node]) -> Node:
        if isinstance(node, SumOver | Stack):
            if node.conditions:
                raise NoMatrixForm
            body = recognise(args[1])
            convert = _total if isinstance(node, SumOver) else _stack
            try:
                return convert(node.index, body)
            except NoMatrixForm:
                return c.add(*(convert(node.index, term) for term in c.terms(prepare(body))))
        if isinstance(node, Entry) and isinstance(args[0], Sym):
            return node
        return node if tuple(args) == node.args else c.rebuild(node, args)

    whole = nodes.rewrite(form, rule)
    if any(isinstance(node, indices.Bound | Entry | Index) for node in nodes.walk(whole)):
        raise NoMatrixForm
    return recognise(whole)


def _stack(index: Index, body: Node) -> Node:
    return stacked(index, c.transpose(body) if body.shape[0] == 1 else body)


def _multiplied_out(form: Node) -> Node:
    """Inside the sums too."""
    return nodes.rewrite(
        form,
        lambda node, args: (
            expand(c.rebuild(node, args)) if isinstance(node, SumOver) else c.rebuild(node, args)
        ),
    )


def as_matrices(form: Node, multiply_out: bool = True) -> Node | None:
    """A canonical expression with no index left in it; None if there is none.

    Multiplying out reaches more, such as distances between rows, but can cost digits.
    """
    attempts: list[tuple[Node, Callable[[Node], Node]]] = [(form, lambda body: body)]
    attempts += [(form, expand), (_multiplied_out(form), expand)] if multiply_out else []
    for start, prepare in attempts:
        try:
            return _converted(start, prepare)
        except NoMatrixForm:
            continue
    return None


def matrix_form(node: Node) -> Node | None:
    """For code: the same value in matrix operations, with nothing multiplied out. A family keeps its name."""
    if not indices.has_indices(node):
        return node
    form = as_matrices(c.canonical(node), multiply_out=False)
    return None if form is None else Presenter()(form)


def aliased(root: Node, written: Node, taken: set[str], variables: Collection[Sym]) -> Node:
    """With X for a matrix that is `written` only by its rows xᵢ, and xᵢ for the rows of one written whole."""
    parts = list(nodes.walk(written))
    by_rows = {node.arg for node in parts if isinstance(node, Entry) and not node.scalar}
    whole = {arg for node in parts if not isinstance(node, Entry | nodes.Derivative) for arg in node.args}
    by_rows |= {n.arg for n in parts if isinstance(n, Entry)} - whole
    rows = {node.arg for node in nodes.walk(root) if isinstance(node, Entry) and not node.scalar}

    def alias(array: Node, change: Callable[[str], str]) -> Node:
        if not isinstance(array, Sym) or len(array.shape) > 2 or 1 in array.shape:
            return array
        stem, *rest = array.name.split("_")
        name = "_".join([change(stem), *rest])
        other = len(stem) == 1 and stem.isascii() and name not in taken and not isinstance(array, nodes.Delta)
        return Alias(name, array) if other else array

    def rule(node: Node, args: list[Node]) -> Node:
        if isinstance(node, Entry):
            data = node.arg not in by_rows and (
                node.arg in rows or (str(node.arg) == "X" and node.arg not in variables)
            )
            return Entry(
                alias(node.arg, str.lower) if data else node.arg if not node.arg.args else args[0], *args[1:]
            )
        if isinstance(node, Alias | nodes.Derivative):
            return (
                node
                if isinstance(node, Alias)
                else node.func(
                    args[0],
                    *(
                        a if a.args and not isinstance(a, Alias) else b
                        for a, b in zip(args[1:], node.args[1:], strict=True)
                    ),
                )
            )
        return alias(node, str.upper) if node in by_rows - whole else node.func(*args)

    return nodes.rewrite(root, rule)
