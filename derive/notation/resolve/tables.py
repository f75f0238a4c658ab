"""Functions that are tables of given numbers: p(x) at an index x, and a kernel K(xᵢ, xⱼ) at the inputs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from derive.core.nodes import SCALAR
from derive.notation.functions import is_function
from derive.notation.program import IDENTITY, Setting, Source
from derive.notation.resolve import sums
from derive.notation.resolve.names import ONES, bare, joined, split
from derive.notation.syntax.scripts import PRIME
from derive.notation.syntax.tree import Syntax, fault, is_name

_KERNELS = ("K", "k", "kappa", "κ")
_NO_TABLES = ("sigma", "Gamma", "psi", "Phi", "delta", "norm", "binom", "!", ONES, IDENTITY)
_DISTRIBUTIONS = tuple("pqPQ")  # p(x) and p(y) are two of them
_COUNTERS = tuple("ijkl")  # while p(i) and p(j) are entries of one


def with_entries(sources: Sequence[Source], setting: Setting) -> list[Source]:
    tables = _Tables(sources, setting)
    if not (tables.letters or tables.inputs):
        return list(sources)
    return [replace(source, tree=tables.rewritten(source.text, source.tree)) for source in sources]


def _applied(tree: Syntax) -> tuple[Syntax, tuple[Syntax, ...]]:
    """The head and the arguments of what may be a function at its arguments; otherwise no arguments."""
    if tree.kind == "call":
        return tree.to("name", token=tree.token), () if is_function(tree.token) else tree.parts
    return (tree.parts[0], tree.parts[1:]) if tree.kind == "apply" else (tree, ())


def _letter(argument: Syntax) -> Syntax:
    """In brackets, the prime of s′ was read as a transpose."""
    if argument.kind == "'" and sums.is_letter(argument.parts[0]):
        return replace(argument.parts[0], token=argument.parts[0].token + PRIME)
    return argument


def _is_definition(tree: Syntax) -> bool:
    return tree.kind == "relation" and tree.token == "=" and not tree.grouped


class _Tables:
    def __init__(self, sources: Sequence[Source], setting: Setting) -> None:
        self.setting, parts = setting, [part for source in sources for part in source.tree.walk()]
        self.letters = {index.name for index in setting.indices} | (sums.USUAL if setting.closed else set())
        for over in (part for part in parts if part.kind in sums.OVER):
            inside = {part.token for part in over.parts[2].walk()} if over.parts[0].parts else ()
            self.letters.update(sums.named_below(over, inside))
        self.letters -= {*setting.shapes, *setting.variables}
        self.forms: dict[str, tuple[str, ...]] = {}  # how each table was first written
        self.functions = set(setting.functions)
        self.inputs = self._only_in_kernels(parts)
        statements = (
            each
            for source in sources
            if source.role != "relation"
            for each in (source.tree.parts if source.tree.kind == "statements" else (source.tree,))
        )
        definitions = [each for each in statements if _is_definition(each) and _applied(each.parts[0])[1]]
        self._find_functions(definitions)

    def _find_functions(self, definitions: list[Syntax]) -> None:
        """q(x) = ... defines a table if its body picks entries by x, and otherwise a function."""
        heads = [_applied(each.parts[0]) for each in definitions]
        names = [joined(*split(head)) or "" for head, _ in heads]
        self.functions |= set(names)
        before = -1
        while before != (before := len(self.functions)):
            for each, name, (_, parameters) in zip(definitions, names, heads, strict=True):
                if name in self.functions and is_name(parameters[0], *self.letters):
                    picked = {p.token for part in each.parts[-1].walk() for p in self.indices(part)}
                    picked |= sums.subscripted(each.parts[-1]) - {*"ij"}  # these count where they are bare
                    if all(is_name(parameter, *picked) for parameter in parameters):
                        self.functions.discard(name)

    def _only_in_kernels(self, parts: list[Syntax]) -> set[str]:
        """The inputs that nothing but a kernel uses, so that only its values matter."""
        uses = Counter(split(part)[0].token.lower() for part in parts if part.kind == "name")
        passed = Counter(split(each)[0].token for part in parts for each in self._kernel_arguments(part))
        known = {name.lower() for name in self.setting.variables}
        return {name for name, count in passed.items() if uses[name] == count and name not in known}

    def _kernel_arguments(self, tree: Syntax) -> tuple[Syntax, ...]:
        head, arguments = _applied(tree)
        members = all(base.kind == "name" and len(items) == 1 for base, items in map(split, arguments))
        return arguments if is_name(head, *_KERNELS) and len(arguments) == 2 and members else ()

    def indices(self, tree: Syntax) -> list[Syntax]:
        """The indices at which it reads a table, as x in p(x); none if it is anything else."""
        head, arguments = _applied(tree)
        letters = [_letter(each) for each in arguments]
        if not letters or not all(is_name(each, *self.letters) for each in letters):
            return []
        base, labels = split(head)
        name = joined(base, labels)
        if not name or name in self.functions or base.token in (*self.letters, *self.setting.counts):
            return []
        if self.setting.closed:
            return letters if self.setting.shapes.get(base.token, SCALAR) != SCALAR else []
        varies = any(bare(label).token in self.setting.variables for label in labels)  # as p_θ(x) does
        number = self.setting.shapes.get(name) == SCALAR
        return [] if varies or number or base.token in _NO_TABLES else letters

    def rewritten(self, text: str, tree: Syntax) -> Syntax:
        head, marks = _applied(tree)[0], tree.token.replace(",", "") if tree.kind == "apply" else ""
        members = [split(each) for each in self._kernel_arguments(tree)]
        if subscripts := self.indices(tree):
            own = [each.token.rstrip(PRIME) for each in subscripts]
            form: tuple[str, ...] = (
                marks,
                *(x if head.token in _DISTRIBUTIONS and x not in _COUNTERS else "" for x in own),
            )
        elif members and head.token not in self.functions and all(x.token in self.inputs for x, _ in members):
            subscripts = [items[0] for _, items in members]
            form = tuple(inputs.token for inputs, _ in members)
            head = replace(head, token="K") if head.token in self.letters else head
        else:
            parts = tuple(self.rewritten(text, part) for part in tree.parts)
            return tree if parts == tree.parts else replace(tree, parts=parts)
        name = joined(*split(head)) or ""
        if self.forms.setdefault(name, form) != form and not self.setting.closed:
            raise fault(text, tree, "two-tables", name=name)
        return replace(tree.to("subscript", head, *subscripts, style="["), grouped=tree.grouped)
