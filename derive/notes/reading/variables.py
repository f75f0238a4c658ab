"""Which parts of a step are derivatives, and by what, where ∇f and f′ leave that to be understood."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

from derive.documents.formulas.symbols import is_root, is_symbol, name_of, subscripts_of, unprimed, values
from derive.notation.resolve import sums
from derive.notation.syntax.tree import Syntax
from derive.notes.reading.choices import Choices
from derive.notes.reading.context import Context
from derive.notes.reading.glossary import arguments_of, key_of
from derive.notes.reading.substitution import head_of

_PARAMETERS = ("w", "W", "theta", "Theta", "beta")


class Variables:
    def __init__(self, sides: Sequence[Syntax], context: Context, choose: Choices) -> None:
        self.sides, self.context, self.choose = sides, context, choose

    def variables_in(self, tree: Syntax) -> list[Syntax]:
        return [by for part in derivatives_in(tree) if (found := self.derivative(part)) for by in found[1]]

    def derivative(self, tree: Syntax) -> tuple[Syntax, list[Syntax]] | None:
        """The operand and the variables, which ∇f and f′ leave to be understood."""
        if tree.kind == "derivative" and tree.parts[1:]:
            return tree.parts[0], [
                by.parts[0] if by.kind == "'" or is_root(by) else by for by in tree.parts[1:]
            ]
        if tree.kind == "apply" and tree.parts[0].kind == "'" and tree.parts[0].style != "T":
            return unprimed(tree.parts[0]), [part for part in tree.parts[1:2] if is_symbol(part)]
        primed = tree.kind == "'" and tree.style != "T" and self.is_derivative(tree)
        if tree.kind != "derivative" and not primed:
            return None
        operand = tree.parts[0]
        if self.is_rule_of_primes:
            return operand, [tree.to("name", token="x", style="latex")]
        known = self.context.glossary.of(key_of(operand))
        own = [*arguments_of(operand)[:1], *(known[0].parameters[:1] if known else ())]
        inside = [each for each in values(operand) if not key_of(operand) and not subscripts_of(each)]
        usual = [self.context.variable] if self.context.variable else []
        inside += [] if own else self._parameters_of(key_of(operand))
        symbols = [each for each in (*own, *map(self._whole, usual), *inside) if is_symbol(each)]
        listed = [each for k, each in enumerate(symbols) if name_of(each) not in map(name_of, symbols[:k])][
            :4
        ]
        return operand, [listed[self.choose("variable", options=len(listed))]] if listed else []

    def _whole(self, variable: Syntax) -> Syntax:
        """After a derivative by wⱼ, a ∇ in a step with no j is by all of w."""
        free = set[str]().union(*map(sums.subscripted, self.sides))
        return variable if sums.subscripted(variable) <= free else head_of(variable)

    def _parameters_of(self, key: str, depth: int = 3) -> Iterator[Syntax]:
        """The names in its definition that a model's parameters usually have."""
        for meaning in self.context.glossary.of(key)[: bool(depth)]:
            yield from (each for each in values(meaning.body) if each.token in _PARAMETERS)
            for name in sorted(meaning.keys):
                yield from self._parameters_of(name, depth - 1)

    @cached_property
    def is_rule_of_primes(self) -> bool:
        """As in (uv)′ = u′v + uv′, where the variable has no name."""
        first, others = self.sides[0], [part for side in self.sides[1:] for part in side.walk()]
        if (
            first.kind != "'"
            or first.style == "T"
            or any(part.kind in ("'", "apply") for part in first.parts[0].walk())
        ):
            return False
        names = {name_of(each) for each in values(first)}
        primed = {name_of(part.parts[0]) for part in others if part.kind == "'" and part.style != "T"}
        return len(names) > 1 and primed <= names <= {*"fghuvw"} and bool(primed)

    def is_derivative(self, primed: Syntax) -> bool:
        """Else the prime transposes, or makes another name."""
        operand = primed.parts[0]
        called = any(
            part.kind == "apply" and part.parts[0].kind == "'" for side in self.sides for part in side.walk()
        )
        usual = (
            self.context.lettering.transposes
            or called
            or bool(
                self.context.variable
                and not is_symbol(operand)
                and "′" in "".join(self.context.glossary.meanings)
            )
        )
        if self.is_rule_of_primes:
            return not self.choose("prime")
        if is_symbol(operand) and not self.context.glossary.of(name_of(operand)):
            return False
        return usual != bool(self.choose("prime"))


@lru_cache(maxsize=1024)
def derivatives_in(tree: Syntax) -> list[Syntax]:
    """Its parts that may be one."""
    primed = (part for part in tree.walk() if part.kind == "apply" and part.parts[0].kind == "'")
    own = (
        p
        for p in tree.walk()
        if p.kind in ("derivative", "differential") or (p.kind == "'" and p.style != "T")
    )
    return [*primed, *own]
