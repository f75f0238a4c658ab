"""One reading of a step's sides, as a program for the shape solver."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import cached_property, reduce

from derive.documents.formulas.symbols import (
    name_of,
    spelled,
    stem,
    subscripts_of,
    times,
    values,
)
from derive.message import Code, Message
from derive.notation.resolve import sums
from derive.notation.resolve.names import ONES, Bound, bare
from derive.notation.syntax.tree import Syntax, whole
from derive.notes.reading import intercepts
from derive.notes.reading.arrays import APART
from derive.notes.reading.blocks import multiplied_out
from derive.notes.reading.choices import Unread
from derive.notes.reading.derivatives import Derivatives
from derive.notes.reading.glossary import indices_of, key_of, keys_in
from derive.notes.reading.substitution import head_of


class Resolver(Derivatives):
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
        if self.groups and name_of(tree) not in self.plan.meanings and (found := self.of_group(tree, bound)):
            return self.inlined(tree, found)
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
            case "*" if (product := multiplied_out(tree, self.plan.meanings)) and self.choose("blocks"):
                self.used += [
                    m for key in keys_in(tree) if (m := self.plan.meanings.get(key)) and m not in self.used
                ]
                return self.inlined(tree, self.tree(product, bound))
            case "call" if tree.token == "softmax" and self.is_one_score(tree.parts[0]):
                scores, index = head_of(tree.parts[0]), subscripts_of(tree.parts[0])
                return self.tree(tree.to("subscript", replace(tree, parts=(scores,)), *index), bound)
            case "other" if tree.token == "mean":
                return self.mean(tree, tree.parts[0], bound)
            case "*" if tree.style == "dot" and self.choose("entrywise"):
                return replace(self.mapped(tree, bound), kind=".*")
            case "bars" if not name_of(tree.parts[0])[:1].isupper() and self.choose("length of"):
                return self.norm(tree, tree.parts, bound)
            case "limit":
                return self.limit_of(tree, bound)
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

    def is_one_score(self, argument: Syntax) -> bool:
        """Beside a sum over the zₖ, softmax(zⱼ) is the entry j of softmax(z)."""
        own = {
            spelled(each)
            for side in self.plan.sides
            for each in values(side)
            if name_of(each) == name_of(argument)
        }
        return len(subscripts_of(argument)) == 1 and len(own) > 1 and not self.choose("entry", "softmax")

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
        """Beside ⊙, the square of a matrix is usually that of each entry."""
        base, value = tree.parts[0], self.mapped(tree, bound)
        if (matrix := value.parts[0]).token == "diag" and matrix.kind == "call":
            if (entries := matrix.parts[0]).kind == "name" and whole(tree.parts[1]) is None:
                self.assume.setdefault(entries.token, "positive")
            return replace(matrix, parts=(tree.to(".^", entries, value.parts[1]),))
        if not stem(name_of(base))[:1].isupper() or (whole(tree.parts[1]) or 0) < 2:
            return value
        usual = any(part.kind == ".*" for each in self.plan.trees for part in each.walk())
        return replace(value, kind=".^") if usual and not self.choose("entrywise", "power") else value

    def limit_of(self, tree: Syntax, bound: Bound) -> Syntax:
        """The plan has put the point in.

        At h = 0, u/h is the ratio of their derivatives. A multiple of u + h is added, since both must be 0.
        """
        body, variable, point = tree.parts
        meaning = self.plan.meanings.get(variable.token)
        if meaning is None or spelled(point) not in map(spelled, meaning.body.parts[:1]):
            raise Unread(Message("notes.no-value"))  # as where the step has limits at two points
        self.assumptions.append(Message("readings.continuous"))
        if body.kind != "/" or whole(point) != 0 or keys_in(body.parts[1]) != {variable.token}:
            return self.inlined(tree, self.tree(body, bound))
        top, bottom = (self.tree(part, bound) for part in body.parts)
        rates = (tree.to("derivative", each, self.step(tree)) for each in (top, bottom))
        rest = tree.to("*", self.array(tree, "#limit", []), tree.to("+", top, bottom))
        self.ranks["#limit"] = {0}
        return tree.to("+", tree.to("/", *rates), rest)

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
        resolved = super().relations(chain, bound)
        for label, number in (each.parts for each in resolved if each.token == "="):
            self.note_label(label, whole(number))
        return [_of_label(each) for each in resolved]

    def note_label(self, label: Syntax, number: int | None) -> None:
        """A label that is compared with 0 or 1 has to take that value now and then."""
        array = label.parts[0] if label.kind == "entry" else label
        if array.kind == "name" and array.token.rstrip(APART) in ("y", "t") and number in (-1, 0, 1):
            signed = number == -1 or (number == 1 and self.context.has_signed_labels)
            kind = self.assume.setdefault(array.token, "sign" if signed else "binary")
            self.assumptions.append(Message(f"notes.is-{kind}", name=Code(array.token.rstrip(APART))))

    @cached_property
    def counts_from_one(self) -> bool:
        """If its sums do, then so does a free index that labels are compared with."""
        overs = (part for tree in self.plan.trees for part in tree.walk() if part.kind in sums.OVER)
        starts = (item for over in overs for item in over.parts[0].parts if item.token == "=")
        return {whole(item.parts[1]) for item in starts} == {1}


def _of_label(relation: Syntax) -> Syntax:
    """Data that is compared with an index is a label, which takes that index's values."""
    label, index = sorted(relation.parts, key=lambda side: side.kind == "index")
    data = label.kind == "entry" and label.parts[0].kind == "name"
    return (
        relation.to("kronecker", label, index)
        if data and (relation.token, index.kind) == ("=", "index")
        else relation
    )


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
