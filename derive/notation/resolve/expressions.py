"""What each operation means: a power or a transpose, a sum and its limits, a relation."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce

from derive.core.nodes import RELATIONS
from derive.errors import NotationError
from derive.message import Message
from derive.notation.resolve import sums
from derive.notation.resolve.calls import Calls
from derive.notation.resolve.names import Bound, joined, split
from derive.notation.syntax.tree import Syntax, is_name, whole

_ARITHMETIC = ("neg", "'", "/", ".*", "./", ".^", "inner", "bars", "list", "matrix")
_OPPOSITE = {"<": ">=", ">": "<=", "=": "!=", ">=": "<", "<=": ">", "!=": "="}
_LENGTHS = ("n", "m", "N")


class Expressions(Calls):
    def tree(self, tree: Syntax, bound: Bound) -> Syntax:
        if factors := self.factors(tree):
            return self.tree(tree.to("*", *factors), bound)
        tree = self.with_constant(tree)
        match tree.kind:
            case "number" | "pi":
                return tree
            case "name" | "subscript":
                return self.named(tree, bound)
            case "+":
                self.check_primes(tree)
                terms = [self.tree(term, bound) for term in sums.with_bodies(tree.parts, bound)]
                return replace(tree, parts=tuple(terms)) if terms[1:] else terms[0]
            case "*" | "/":
                return self.product(tree, bound)
            case "^":
                return self.power(tree, bound)
            case "call":
                return self.call(tree, tree.token, tree.parts, bound)
            case "apply":
                return self.applied(tree, bound)
            case "norm":
                return self.norm(tree, tree.parts, bound)
            case "sum_over" | "product_over":
                return self.over(tree, bound)
            case "relation":
                return reduce(lambda a, b: tree.to(".*", a, b), self.relations(tree, bound))
            case "cases":
                return self.cases(tree, bound)
            case "matrix":
                return replace(tree, parts=tuple(self.mapped(row, bound) for row in tree.parts))
            case "differential" | "derivative":
                return self.derivative(tree, bound)
            case "other" if tree.token == "mean" and self.setting.closed:
                return tree.to("call", self.observed(tree.parts[0]), token="mean")
        if tree.kind not in _ARITHMETIC or tree.kind == "list":
            raise self.without_value(tree, bound)
        return self.mapped(tree, bound)

    def with_constant(self, tree: Syntax) -> Syntax:
        """Beside a family πₖ, the π of 2π or of a power is still the constant, if the objective has it."""
        if tree.kind not in ("*", "^") or "pi" not in (tree.parts[0].token, tree.parts[1].token):
            return tree
        left, right = tree.parts
        if not ("pi" in self.setting.called if self.setting.closed else "pi" in self.survey.families):
            return tree
        if tree.kind == "*" and left.kind == "number" and right.style != "bold":
            return replace(tree, parts=(left, right.to("pi")))
        if tree.kind == "^" and is_name(left, "pi") and left.style != "bold" and not is_name(right, "T"):
            return replace(tree, parts=(left.to("pi"), right))
        return tree

    def check_primes(self, total: Syntax) -> None:
        """In LaTeX's x - x′, the prime marks a second point."""
        terms = [term.parts[0] if term.kind == "neg" else term for term in total.parts]
        vectors = {
            term.token for term in terms if term.kind == "name" and term.style and term.token.islower()
        }
        for term in terms:
            if term.kind == "'" and is_name(term.parts[0], *vectors - self.setting.shapes.keys()):
                raise self.fault(term, "second-point", name=term.parts[0].token)

    def without_value(self, tree: Syntax, bound: Bound) -> NotationError:
        if tree.token.removeprefix("arg") not in ("min", "max"):
            return self.fault(tree, "no-value")
        body, *below = tree.parts
        first = [side for item in below for side in (item.parts[:-1] if item.kind == "relation" else (item,))]
        picking = sums.subscripted(body) - {*bound}
        if letter := next((each.token for each in first if is_name(each, *picking)), None):
            sign = "-" * tree.token.endswith("min")
            return self.fault(tree, "over-an-index", letter=letter, sign=sign)
        return self.fault(tree, "inner-extremum" if bound or self.defining else "extremum")

    def observed(self, tree: Syntax) -> Syntax:
        """What stands under a bar, as xy or x² does, at each observation."""
        if tree.kind in ("*", "^", "+", "neg"):
            kind = f".{tree.kind}" if tree.kind in "*^" else tree.kind
            return tree.to(kind, *map(self.observed, tree.parts))
        leaf = self.tree(tree, {}) if tree.kind in ("name", "number") else None
        if leaf is None or 1 not in self.setting.shapes.get(leaf.token, (1, 1)):
            raise self.fault(tree, "no-value")
        return leaf

    def mapped(self, tree: Syntax, bound: Bound) -> Syntax:
        return tree.of(*[self.tree(part, bound) for part in tree.parts])

    def derivative(self, tree: Syntax, bound: Bound) -> Syntax:
        """An upright d with a name may be a known name, such as a direction."""
        operand = tree.parts[0]
        name = "d" + self.respelled(operand.token, operand)
        if tree.kind == "differential" and operand.kind == "name" and self.known(name):
            return self.array(tree, name, 0)
        if not self.setting.calculus:
            raise self.fault(tree, "derivative")
        resolved, own = self.mapped(tree, bound), self.setting.variables
        unstated = len(own) != 1 if tree.kind == "derivative" else not own
        if unstated and not tree.parts[1:]:
            raise self.fault(tree, "by-what")
        if tree.kind == "differential":
            return resolved
        by = resolved.parts[1:] or (self.array(tree, own[0], 0),)
        for each in by:
            target = each.parts[0] if each.kind == "'" else each
            if (target.parts[0] if target.kind == "entry" else target).kind not in ("name", "defined"):
                raise self.fault(each, "by-what")
        return replace(resolved, parts=(resolved.parts[0], *by * (1 + (tree.token == "∇²"))))

    def relations(self, chain: Syntax, bound: Bound) -> list[Syntax]:
        sides = [self.compared(side, chain, bound) for side in chain.parts]
        signs = chain.token.split()
        if other := [sign for sign in signs if sign not in RELATIONS]:
            raise self.fault(chain, "relation-sign", mark=other[0])
        return [
            Syntax("relation", left.start, right.end, (left, right), sign)
            for sign, left, right in zip(signs, sides, sides[1:], strict=False)
        ]

    def compared(self, side: Syntax, chain: Syntax, bound: Bound) -> Syntax:
        """A side of a relation. A free index with the name of a size is the index there, as in y_i = k."""
        name, shift = sums.offset(side) or (None, 0)
        if name is None or name.token not in self.setting.counts or self.is_size(name.token, bound):
            return self.tree(side, bound)
        label = chain.token in ("=", "!=") and any(split(other)[1] for other in chain.parts)
        if not (label or name.token in self.subscripted):
            return self.tree(side, bound)
        index = self.index(name, bound)
        return side.to("shifted", index, token=str(shift)) if shift else index

    def cases(self, tree: Syntax, bound: Bound) -> Syntax:
        parts = list(tree.parts)
        if len(parts) % 2 == 0:
            if len(parts) != 4 or not self.opposite(parts[1], parts[3]):
                raise self.fault(parts[-1], "no-otherwise")
            parts.pop()
        value = self.tree(parts.pop(), bound)
        while parts:
            condition, chosen = (self.tree(parts.pop(), bound) for _ in range(2))
            value = tree.to("call", condition, chosen, value, token="where")
        return value

    def opposite(self, first: Syntax, second: Syntax) -> bool:
        def sides(relation: Syntax) -> list[tuple[str, str]]:
            return [(part.kind, part.token) for part in relation.walk()][1:]

        return (
            first.kind == "relation"
            and _OPPOSITE.get(first.token) == second.token
            and sides(first) == sides(second)
        )

    def product(self, tree: Syntax, bound: Bound) -> Syntax:
        left, right = tree.parts
        if tree.kind == "*" and whole(left) == 1 and right.kind == "relation":  # the indicator 1{y = k}
            return self.tree(right, bound)
        if not right.grouped and (factors := self.factors(right)):
            if tree.kind == "/":
                raise self.fault(right, "unclear-divisor")
            if not tree.style:  # factors side by side are taken from left to right
                first = Syntax("*", left.start, factors[0].end, (left, factors[0]))
                return self.tree(tree.to("*", first, factors[1]), bound)
        resolved = self.mapped(tree, bound)
        for factor, power in _factors(resolved, 1) if tree.kind == "/" else ():
            if power < 0 and factor.kind == "bars" and is_name(factor.parts[0], *self.survey.barred):
                raise self.fault(factor, "count-of-a-set", name=factor.parts[0].token)
        self.find_length(resolved)
        return resolved

    def find_length(self, product: Syntax) -> None:
        """An n, m or N that divides a sum without limits, and is not supplied, is its length."""
        factors = _factors(product, 1)
        over = next((factor for factor, _ in factors if factor.kind == "sum_over"), None)
        if over is None or (own := self.program.ranges[over.token]).top is not None:
            return
        for factor, power in factors + (_factors(over.parts[0], 1) if over is product else []):
            supplied = factor.token in (*self.setting.given, *self.setting.shapes, *self.setting.variables)
            if power < 0 and is_name(factor, *_LENGTHS) and not supplied and not self.setting.closed:
                taken = factor.token in self.survey.sizes or self.program.subscripts[factor.token] != {0}
                if not taken and not own.guarded and own.lower is None:
                    own.size, own.top = factor.token, 0
                    self.survey.sizes.add(factor.token)
                    return

    def power(self, tree: Syntax, bound: Bound) -> Syntax:
        base, exponent = tree.parts
        if base.kind == "norm" and whole(exponent) == 2:
            norm = self.tree(base, bound)
            weighted = norm.parts[0].kind == "weighted" and norm.token == "sqrt"
            return norm.parts[0] if weighted else replace(tree, parts=(norm, exponent))
        if is_name(exponent, "T") or (exponent.kind == "neg" and is_name(exponent.parts[0], "T")):
            letter = (exponent.parts or (exponent,))[0]
            number = self.setting.shapes.get("T", (1, 1)) == (1, 1) and (
                "T" in self.survey.values or "T" in self.survey.sizes or self.known("T") or "T" in bound
            )
            if number and letter.style not in ("top", "word"):
                return replace(self.mapped(tree, bound), kind="^T")
            inner = self.tree(base, bound)
            return tree.to("'", inner if letter is exponent else tree.to("call", inner, token="inv"))
        if not tree.style and base.kind == "name" and exponent.grouped and is_name(exponent, *bound):
            stem, items = split(base)  # x^(i) and x_j^(i), as plain text has them
            stem, items = (stem, items) if all(item.token in bound for item in items) else (base, [])
            repeated = any(item.token == exponent.token for item in items)
            if not repeated and "(" in self.text[exponent.start : exponent.end]:
                return self.named(tree.to("subscript", stem, exponent.to("raised", exponent), *items), bound)
        return self.mapped(tree, bound)

    def over(self, tree: Syntax, bound: Bound) -> Syntax:
        if not (own := sums.limits(self.text, tree, bound, () if self.defining else self.free)):
            if tree.kind != "sum_over":
                raise self.fault(tree, "no-index")
            return tree.to("call", self.tree(tree.parts[2], bound), token="sum")
        keys = []
        for each in own:
            keys.append(self.new_range(each.letter, tree.parts[0] if tree.parts[0].parts else tree, bound))
            self.limit(keys[-1], each, bound)
            bound = {**bound, each.letter: keys[-1]}
        body = self.tree(tree.parts[2], bound)
        for key, each in reversed(list(zip(keys, own, strict=True))):
            conditions = [holds for chain in each.conditions for holds in self.relations(chain, bound)]
            body = tree.to(tree.kind, body, *conditions, token=key)
        self.find_length(body)
        return body

    def limit(self, key: str, limits: sums.Limits, bound: Bound) -> None:
        """Limits that are numbers or sizes go into the range, and those with an index become conditions."""
        own = self.program.ranges[key]
        index = own.place.to("name", token=limits.letter)
        for sign, end in ((">=", limits.lower), ("<=", limits.upper)):
            if end is None:
                continue
            name, shift = sums.offset(end) or (end, 0)
            size = (
                name and joined(*split(name))
                if name is None or not sums.subscripted(name) & {*bound}
                else None
            )
            sizes = {n for n in self.survey.sizes if sign == "<=" or self.is_size(n, bound)}
            if name is not None and name.token in {*bound} | {*self.loose, *self.free} - sizes:
                limits.conditions.append(end.to("relation", index, end, token=sign))
            elif sign == ">=" and name is None and shift >= 0:
                own.lower = shift
            elif sign == "<=" and (name is None or size):
                own.size, own.top = self.respelled(size, name) if name and size else "", shift
                self.survey.sizes.add(own.size)
            else:
                lagged = sign == ">=" and name is not None and shift == 1  # as in t = p + 1
                raise self.fault(end, "bad-limit", Message("notation.late-start") if lagged else "")
        if limits.upper and not own.size and own.top is not None and (own.lower or 0) > own.top:
            raise self.fault(
                limits.upper, "empty-range", letter=limits.letter, first=own.lower or 0, last=own.top
            )
        own.limits, own.guarded = own.top is not None, bool(limits.conditions)


def _factors(tree: Syntax, power: int) -> list[tuple[Syntax, int]]:
    """Those of a product, each with 1, or with -1 if it divides."""
    if tree.kind not in ("*", "/", "neg"):
        return [(tree, power)]
    powers = (power, -power if tree.kind == "/" else power)
    return [found for part, own in zip(tree.parts, powers, strict=False) for found in _factors(part, own)]
