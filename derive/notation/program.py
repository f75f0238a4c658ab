"""What the stages of reading pass on: formulas, what is known about their names, and their resolved form."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal

from derive.core.indices import Definition, Index
from derive.core.nodes import Dim, Shape
from derive.notation.syntax import Syntax

IDENTITY = "I"
Role = Literal["objective", "expression", "result", "relation", "definition"]
Count = tuple[Dim, int]  # a number that is a size less a whole number: M is ("M+1", 1)


@dataclass(frozen=True)
class Source:
    """One formula. An objective is a scalar. A result or a relation may have free indices.

    A definition gives the others a name, and has no value of its own.
    """

    text: str
    tree: Syntax
    role: Role = "expression"
    shape: Shape | None = None  # what it should have, which sizes an I or an index that nothing else does
    summed: str = ""  # a letter that is not free, so that a sum over k != l runs over it too


@dataclass(frozen=True)
class Setting:
    """What is known before reading. Where it is `closed`, a formula may bring in no name of its own."""

    shapes: Mapping[str, Shape] = field(default_factory=dict)
    variables: tuple[str, ...] = ()
    square: Collection[str] = ()
    assumed: Collection[str] = ()
    given: Mapping[str, Collection[int]] = field(default_factory=dict)  # how many axes each array may have
    counts: Mapping[str, Count] = field(default_factory=dict)
    indices: tuple[Index, ...] = ()
    ends: Collection[str] = ()  # the sizes that pick a last entry or class, as the n of x[n] does
    from_zero: Collection[Dim] = ()  # the axes whose entries are counted from 0
    functions: Mapping[str, Definition] = field(default_factory=dict)
    called: Collection[str] = ()  # the functions that are in use, and pi if that constant is
    closed: bool = False
    calculus: bool = False  # formulas may hold derivatives, and differentials by the `variables`

    @property
    def words(self) -> set[str]:
        return {*self.shapes, *self.variables, *self.assumed, *self.counts, *self.functions}


@dataclass(eq=False)
class Range:
    """An index where it is bound, or in a formula that leaves it free. The upper limit is `size` + `top`."""

    letter: str
    text: str
    place: Syntax
    lower: int | None = None
    size: str = ""
    top: int | None = None
    raised: bool = False
    limits: bool = False
    free: bool = False
    shifts: set[int] = field(default_factory=set)  # as in u[t-1]
    guarded: bool = False  # it has conditions


@dataclass(frozen=True)
class Defined:
    """name = tree, name_ij = tree or name(parameters) = tree."""

    text: str
    tree: Syntax
    indices: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()


@dataclass
class Program:
    """Formulas in which every name has one meaning. Beside the arithmetic of `Syntax`, their kinds are:

    index                     token is a key of `ranges`
    entry                     the array, then for each axis an index, a shifted, a position or a label's entry
    shifted, position         an index, or any size; token is the whole number that is added
    sum_over, product_over    the body, then conditions; token is a key of `ranges`
    defined, invoked          any arguments; token is a key of `definitions`, which are in order of use
    derivative, differential  the operand, then each array or entry that it is taken by, perhaps transposed
    weighted                  x and P, for x'*P*x
    as_matrix, pinv           what has two axes, as the B of B_{:,j} has; and the X of X⁺
    parameter, identity, ones, kronecker, normal, and ^T, which is a power only of a scalar
    """

    setting: Setting
    sources: list[Source] = field(default_factory=list)
    definitions: dict[str, Defined] = field(default_factory=dict)
    ranges: dict[str, Range] = field(default_factory=dict)
    subscripts: dict[str, set[int]] = field(default_factory=dict)  # how many each array is written with
    sizes: set[str] = field(default_factory=set)  # the names in ones(n) and eye(n)
    label: str = ""  # the J of J(w) = ...
    arguments: tuple[str, ...] = ()  # and its w

    def walk(self) -> Iterator[Syntax]:
        trees = [*(each.tree for each in self.definitions.values()), *(each.tree for each in self.sources)]
        return chain.from_iterable(tree.walk() for tree in trees)

    @property
    def unknown(self) -> list[str]:
        """The arrays whose shapes are to be inferred, in reading order."""
        numbers = {*self.sizes, *self.setting.counts, *(each.size for each in self.ranges.values())}
        return [name for name in self.subscripts if name not in self.setting.shapes and name not in numbers]
