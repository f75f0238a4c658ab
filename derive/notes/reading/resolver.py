"""One reading of a step's sides, as a program for the shape solver."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import cached_property, reduce

from derive.message import Code, Message
from derive.notation.program import Defined
from derive.notation.resolve import sums
from derive.notation.resolve.names import ONES, Bound, bare
from derive.notation.syntax.tree import Syntax, whole
from derive.notes.reading import intercepts
from derive.notes.reading.choices import Unread
from derive.notes.reading.functions import Functions
from derive.notes.reading.glossary import indices_of, key_of, keys_in
from derive.notes.reading.symbols import (
    ADJOINT,
    factors,
    is_symbol,
    name_of,
    spelled,
    stem,
    subscripts_of,
    times,
    values,
)

LAYOUTS = ("", "numerator", "denominator")
_LATENT = ("z", "Z", "h")
_LENGTHS = ("n", "N", "m", "M")


class Resolver(Functions):
    def side(self, tree: Syntax) -> Syntax:
        if self.context.repeated and self.choose("repeated"):
            tree = _summed(
                tree,
                {
                    spelled(i)
                    for each in self.plan.trees
                    for by in self.plan.variables_in(each)
                    for i in indices_of(by)
                },
            )
        return self.tree(tree, {})

    def tree(self, tree: Syntax, bound: Bound) -> Syntax:
        self.spend()
        key = key_of(tree) if tree.kind in ("derivative", "differential", "'") else ""
        if key in self.plan.meanings and key not in self.opening:
            subscripts = [self.subscript(item, bound) for item in indices_of(tree)]
            return self.defined(tree, self.plan.meanings[key], subscripts, bound)
        match tree.kind:
            case "'" if tree.style != "T" and self.plan.is_derivative(tree):
                return self.derivative(tree, bound)
            case "'" if tree.style == "prime":
                return self.symbol(
                    tree, key, [self.subscript(item, bound) for item in indices_of(tree)], bound
                )
            case "+" if self.has_intercept and (explicit := intercepts.with_first_entry(tree)):
                self.assumptions.append(Message("readings.intercept"))
                return self.tree(explicit, bound)
            case "+" if spread := self.with_bias_repeated(tree):
                return self.mapped(spread, bound)
            case "+" if longer := self.reaching(tree):
                return self.tree(longer, bound)
            case "*" if tree.style == "dot" and self.choose("entrywise"):
                return replace(self.mapped(tree, bound), kind=".*")
            case "bars" if not name_of(tree.parts[0])[:1].isupper() and self.choose("length of"):
                return self.norm(tree, tree.parts, bound)
            case "stack":
                return self.stack(tree, bound)
            case "step":
                return self.step(tree)
            case "list" if tree.parts:
                return self.tree(tree.to("matrix", tree), bound)
            case "matrix" if len(tree.parts) == 1 and self.choose("column"):
                return tree.to("'", super().tree(tree, bound))
            case "other":
                raise Unread(Message("notes.dots" if tree.token == "..." else "notes.no-value"))
        return super().tree(tree, bound)

    def with_bias_repeated(self, total: Syntax) -> Syntax | None:
        """The b of XW + b is added to each row, and that of WX + b to each column."""
        product, bias = total.parts[0], total.parts[-1]
        batch = product.kind == "*" and all(stem(name_of(each))[0].isupper() for each in values(product))
        if not batch or bias.kind != "name" or stem(bias.token) != "b" or not self.choose("repeated bias"):
            return None
        ones = bias.to("name", token=ONES, style="latex")
        first, second = (bias, ones) if stem(name_of(values(product)[0])) == "W" else (ones, bias)
        return replace(total, parts=(*total.parts[:-1], times(first, second.to("'", second, style="T"))))

    def reaching(self, total: Syntax) -> Syntax | None:
        """With the later terms inside a sum or a derivative that starts it without brackets."""
        first, *rest = total.parts
        opening = first
        while opening.kind in ("neg", "*") and not opening.grouped:
            opening = opening.parts[-1]
        if (
            not rest
            or opening.grouped
            or opening.kind not in ("sum_over", "derivative")
            or any(part.kind == opening.kind == "derivative" for term in rest for part in term.walk())
            or not self.choose("reach", opening.kind)
        ):
            return None

        def extended(term: Syntax) -> Syntax:
            parts, k = list(term.parts), 0 if term.kind == "derivative" else -1
            inner = Syntax("+", parts[k].start, total.end, (parts[k], *rest), grouped=True)
            parts[k] = inner if term is opening else extended(parts[k])
            return replace(term, parts=tuple(parts), end=total.end)

        return extended(first)

    def power(self, tree: Syntax, bound: Bound) -> Syntax:
        return self.mapped(tree, bound)

    def norm(self, tree: Syntax, parts: tuple[Syntax, ...], bound: Bound) -> Syntax:
        """Of a matrix, notes mean the Frobenius norm by ‖A‖₂."""
        return super().norm(tree, parts[:1] if whole(parts[-1]) == 2 and parts[1:] else parts, bound)

    def find_length(self, product: Syntax) -> None:
        """`over` has done so already."""

    def cases(self, tree: Syntax, bound: Bound) -> Syntax:
        """The last case is taken for all that the others leave."""
        return super().cases(
            replace(tree, parts=tree.parts[: len(tree.parts) - 1 + len(tree.parts) % 2]), bound
        )

    def relations(self, chain: Syntax, bound: Bound) -> list[Syntax]:
        for side in chain.parts:
            if (
                side.kind == "name"
                and side.token in self.context.lettering.indices
                and side.token not in self.letters
            ):
                own = self.program.ranges[self.index(side, bound).token]
                own.lower = 1 if own.free and self.counts_from_one else own.lower
        return [_of_label(each) for each in super().relations(chain, bound)]

    @cached_property
    def counts_from_one(self) -> bool:
        """If its sums do, then so does a free index that labels are compared with."""
        overs = (part for tree in self.plan.trees for part in tree.walk() if part.kind in sums.OVER)
        starts = (item for over in overs for item in over.parts[0].parts if item.token == "=")
        return {whole(item.parts[1]) for item in starts} == {1}

    def derivative(self, tree: Syntax, bound: Bound) -> Syntax:
        if tree.kind == "differential":
            if tree.token == "∂":
                raise Unread(Message("notes.lone-partial"))
            return tree.to("differential", self.tree(tree.parts[0], bound))
        operand, variables = self.plan.derivative(tree) or (tree, [])
        if not variables:
            raise Unread(Message("notes.by-what"))
        if len(variables) == 1 and (moved := _moved(operand, variables[0])):
            return self.inlined(tree, tree.to("derivative", self.tree(moved, bound), self.step(tree)))
        own = factors(operand)
        if not (tree.grouped or operand.grouped) and own[1:] and tree.kind == "derivative":
            bracketed = own[0].grouped or own[0].kind == "apply" or any(f.kind == "derivative" for f in own)
            if bracketed and self.choose("operand"):
                return self.tree(
                    reduce(times, [replace(tree, end=own[0].end, parts=(own[0], *tree.parts[1:])), *own[1:]]),
                    bound,
                )
        written = tree.parts[1:] if tree.kind == "derivative" and tree.parts[1:] else variables
        by = [self.variable(each, bound) for each in written] * (1 + (tree.token == "∇²"))
        layout = LAYOUTS[self.choose("layout", options=len(LAYOUTS))]
        value = tree.to("derivative", self.tree(operand, bound), *by, style=layout)
        if tree.style != ADJOINT:
            return value
        self.assumptions.append(Message("readings.adjoints", name=Code(name_of(operand))))
        averaged = stem(name_of(written[0])) in ("W", "w", "b") and "m" in self.plan.forms
        if averaged and not self.choose("averaged"):  # over the samples, though dZ is of one sample's loss
            return tree.to("/", value, self.tree(tree.to("name", token="m", style="latex"), bound))
        return value

    def variable(self, tree: Syntax, bound: Bound) -> Syntax:
        by = self.tree(tree, bound)
        array = by.parts[0] if by.kind == "'" else by
        if (array.parts[0] if array.kind == "entry" else array).kind not in ("name", "defined"):
            raise Unread(Message("notes.by-what"))
        return by

    def stack(self, tree: Syntax, bound: Bound) -> Syntax:
        """An array that is written with dots is a definition with no name."""
        if inner := [part for part in tree.parts[2:] if part.kind == "stack"]:
            rows = [*sums.limits("", tree, bound, ()), *sums.limits("", inner[0], bound, ())]
        else:
            rows = sums.limits("", tree, bound, ())
        keys, inside = self.ranges(tree, rows, {})
        body = (inner[0] if inner else tree).parts[2]
        value = self.tree(body.parts[0] if body.kind == "'" and tree.style == "down" else body, inside)
        del self.active[-len(keys) :]
        self.program.definitions[name := f"[{len(self.program.definitions)}]"] = Defined(
            "", value, tuple(keys)
        )
        array = tree.to("defined", token=name)
        across = (tree.style == "across") != bool(tree.style and self.choose("column"))
        return self.inlined(tree, tree.to("'", array) if across else array)

    def ranges(self, tree: Syntax, own: list[sums.Limits], bound: Bound) -> tuple[list[str], Bound]:
        keys = []
        for each in own:
            keys.append(key := self.new_range(each.letter, tree, bound))
            self.active.append(key)
            if each.upper is None and not each.conditions and (size := self.length(each.letter)):
                each.upper = tree.to("name", token=size, style="latex")
            self.note_split(each, bound)
            name, shift = (each.upper and sums.offset(each.upper)) or (None, 0)
            if name and shift < 0 and name.token not in {*self.plan.forms, *bound, *self.tops} and each.upper:
                each.upper = name.to("name", token=f"{name.token}{shift}", style="latex")  # a size of its own
            self.limit(key, each, bound)
            bound = {**bound, each.letter: key}
        return keys, bound

    def note_split(self, limits: sums.Limits, bound: Bound) -> None:
        """Where one sum ends at q and another starts at q + 1, q is any position along their axis."""
        for end in filter(None, (limits.lower, limits.upper)):
            name = (sums.offset(end) or (None,))[0]
            if name and name.token in self.splits and name.token not in self.letters:
                self.index(name, bound)
                self.survey.sizes.discard(name.token)

    def length(self, letter: str) -> str | None:
        """The size that a sum without limits runs to, if the step uses that as a number."""
        usual = self.context.lettering.sizes.get(letter)
        wishes = [usual] if usual else _LENGTHS if letter == "i" else ("N",) if letter == "n" else ()
        size = next((size for size in wishes if self.plan.forms.get(size) == {(False, 0)}), None)
        if size is None or size in self.plan.meanings or self.choose("length", letter):
            return None
        return size

    def over(self, tree: Syntax, bound: Bound) -> Syntax:
        below, above, body = tree.parts
        outer = self.letters
        if found := self.over_set(tree, bound):
            return found
        free = self.context.lettering.indices & {
            *self.loose,
            *self.letters,
            *(
                spelled(i)
                for t in self.plan.sides
                for by in self.plan.variables_in(t)
                for i in indices_of(by)
            ),
        }
        if not below.parts:
            letters = [x for x in "ijknt" if x in sums.subscripted(body) and x not in {*bound, *free}]
            if not letters:
                return self.over_members(tree, bound)
            own = [sums.Limits(letters[0], upper=above.parts[0] if above.parts else None)]
        else:
            own = sums.limits("", tree, {*bound, *free}, ())
            if len(own) == 2 and len(below.parts) == 1 and below.parts[0].token == "!=":
                own = [replace(own[0], conditions=[*own[0].conditions, *own[1].conditions])]
        self.letters = {k: v for k, v in outer.items() if all(k != each.letter for each in own)}
        keys, bound = self.ranges(tree, own, bound)
        value = self.tree(body, bound)
        for key, each in reversed(list(zip(keys, own, strict=True))):
            conditions = [holds for chain in each.conditions for holds in self.relations(chain, bound)]
            size = self.program.ranges[key].size
            if size and not conditions and all(part.token != key for part in value.walk()):
                value = tree.to("*", self.one(tree, size, key), value)
            value = tree.to(tree.kind, value, *conditions, token=key)
        del self.active[-len(keys) :]
        self.letters = outer
        return value

    def over_members(self, tree: Syntax, bound: Bound) -> Syntax:
        """Σxy, with no index at all, runs over the observations."""
        key = self.new_range("i", tree, bound)
        data = {name_of(each) for each in values(tree) if stem_is_data(name_of(each))}
        if not data:
            raise Unread(Message("notes.no-index"))
        self.limit(
            key,
            sums.Limits(
                "i", upper=((size := self.length("i")) and tree.to("name", token=size, style="latex")) or None
            ),
            bound,
        )
        return tree.to(
            tree.kind, self.tree(tree.parts[2], {**bound, **{f"∈{name}": key for name in data}}), token=key
        )

    def over_set(self, tree: Syntax, bound: Bound) -> Syntax | None:
        """A sum over a set runs over everything, with a weight for belonging.

        Σ_z runs over the values of z.
        """
        below, above, body = tree.parts
        if not below.parts or above.parts:
            return None
        *listed, last = below.parts
        members, group = (last.parts[0], last.parts[1]) if last.token == "∈" else (last, None)
        members_list = [*listed, *(members.parts if members.kind == "list" else [members])]
        if not all(map(is_symbol, members_list)):
            return None
        inside = sums.subscripted(body)
        letters = [_running(member, bound, group is None) for member in members_list]
        indexed = [letter in inside or letter in sums.USUAL for letter in letters]
        if group is None and all(indexed) and not any(map(subscripts_of, members_list)):
            return None
        keys, own = (
            list[str](),
            [self.subscript(item, bound) for item in indices_of(group)] if group is not None else [],
        )
        for letter, is_index in dict(zip(letters, indexed, strict=True)).items():
            if is_index or not keys or group is None:
                keys.append(self.new_range(letter if is_index else "s", tree, bound))
                self.active.append(keys[-1])
            family = " ".join([*(each.token for each in own if each.kind == "index"), keys[-1]])
            bound = {**bound, letter: keys[-1]} if is_index else {**bound, f"∈{letter}": family}
        value = self.tree(body, bound)
        for key in reversed(keys):
            if group is not None:
                name = f"∈{name_of(group) or spelled(group)}"
                weight = self.array(tree, name, [*own, tree.to("index", token=key)])
                self.stand_ins.add(name)
                self.assume[name], self.ranks[name] = "positive", {len(own) + 1}
                value = (
                    tree.to("*", weight, value) if tree.kind == "sum_over" else tree.to("^", value, weight)
                )
            value = tree.to(tree.kind, value, token=key)
        del self.active[-len(keys) :]
        return value


def _moved(operand: Syntax, by: Syntax) -> Syntax | None:
    """f(u + ε), for a derivative by a formula u, as in ∂σ(wᵀx)/∂(wᵀx). Nothing else in f may depend on u."""
    if key_of(by) or not values(by):
        return None

    def put(part: Syntax, value: Syntax) -> Syntax:
        same = spelled(part) == spelled(by)
        return value if same else replace(part, parts=tuple(put(each, value) for each in part.parts))

    rest = put(operand, by.to("number", token="0"))
    if spelled(rest) == spelled(operand) or keys_in(rest) & keys_in(by):
        return None
    if any(p.kind in ("derivative", "sum_over") or (p.kind == "'" and p.style != "T") for p in rest.walk()):
        return None
    return put(operand, replace(by.to("+", by, by.to("step")), grouped=True))


def _of_label(relation: Syntax) -> Syntax:
    """Data that is compared with an index is a label, which takes that index's values."""
    label, index = sorted(relation.parts, key=lambda side: side.kind == "index")
    data = label.kind == "entry" and label.parts[0].kind == "name"
    return (
        relation.to("kronecker", label, index)
        if data and (relation.token, index.kind) == ("=", "index")
        else relation
    )


def _running(member: Syntax, bound: Bound, alone: bool) -> str:
    """A sum over xᵢ runs over i, unless that is fixed: it then runs over the values of the variable."""
    own = [spelled(item) for item in subscripts_of(member)]
    latent = alone and (name_of(member) in _LATENT or (own and own[0] in bound))
    return own[0] if own and not latent else name_of(member)


def stem_is_data(name: str) -> bool:
    return name.removesuffix("_hat") in ("x", "y", "X", "Y", "t", "e")


def _summed(tree: Syntax, kept: set[str]) -> Syntax:
    """Einstein's convention: each term is summed over the indices that it repeats."""
    if tree.kind in ("+", "neg", "derivative"):
        count = 1 if tree.kind == "derivative" else len(tree.parts)
        return replace(
            tree, parts=(*(_summed(part, kept) for part in tree.parts[:count]), *tree.parts[count:])
        )
    counts = _counts(tree)
    for letter in sorted(letter for letter, count in counts.items() if count > 1 and letter not in kept):
        below = tree.to("list", tree.to("name", token=letter, style="latex"))
        tree = replace(tree.to("sum_over", below, tree.to("list"), tree), grouped=True)
    return tree


def _counts(tree: Syntax) -> Counter[str]:
    if tree.kind == "subscript":
        return Counter(bare(item).token for item in tree.parts[1:] if bare(item).kind == "name")
    own = list(map(_counts, tree.parts))
    return reduce(Counter.__or__ if tree.kind == "+" else Counter.__add__, own, Counter())
