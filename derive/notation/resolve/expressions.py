"""What each operation means: a call or a product, a power or a transpose, a sum and its limits."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce

from derive.core.nodes import RELATIONS
from derive.message import Message
from derive.notation.functions import FILLED, arities, function_named, instead_of
from derive.notation.program import IDENTITY
from derive.notation.resolve import sums
from derive.notation.resolve.names import ONES, Bound, Names, joined, split
from derive.notation.syntax.tree import Syntax, is_name, whole

_ARITHMETIC = ("neg", "'", "/", ".*", "./", ".^", "inner", "bars", "list", "matrix")
_POSTFIX = ("'", "^", ".^", "subscript")
# Letters that are a function where a bracket follows, unless the formula uses them as a value.
_FUNCTIONS = {"sigma": "sigmoid", "Phi": "normcdf", "Gamma": "Gamma", "psi": "digamma", "N": "normal"}
_FUNCTION_LETTERS = {*"fghpqEFGJLP", "ell", "phi", "Psi", "rho", "delta", *_FUNCTIONS}
_OPPOSITE = {"<": ">=", ">": "<=", "=": "!=", ">=": "<", "<=": ">", "!=": "="}
_LENGTHS = ("n", "m", "N")


class Expressions(Names):
    def tree(self, tree: Syntax, bound: Bound) -> Syntax:
        if factors := self.factors(tree):
            return self.tree(tree.to("*", *factors), bound)
        match tree.kind:
            case "number" | "pi":
                return tree
            case "name" | "subscript":
                return self.named(tree, bound)
            case "+":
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
        if tree.kind not in _ARITHMETIC or tree.kind == "list":
            key = "extremum" if tree.token.removeprefix("arg") in ("min", "max") else "no-value"
            raise self.fault(tree, key)
        return self.mapped(tree, bound)

    def mapped(self, tree: Syntax, bound: Bound) -> Syntax:
        return replace(tree, parts=tuple(self.tree(part, bound) for part in tree.parts))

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
        sides = [self.tree(side, bound) for side in chain.parts]
        signs = chain.token.split()
        if other := [sign for sign in signs if sign not in RELATIONS]:
            raise self.fault(chain, "relation-sign", mark=other[0])
        return [
            Syntax("relation", left.start, right.end, (left, right), sign)
            for sign, left, right in zip(signs, sides, sides[1:], strict=False)
        ]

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
        if not right.grouped and (factors := self.factors(right)):
            if tree.kind == "/":
                raise self.fault(right, "unclear-divisor")
            if not tree.style:  # factors side by side are taken from left to right
                first = Syntax("*", left.start, factors[0].end, (left, factors[0]))
                return self.tree(tree.to("*", first, factors[1]), bound)
        resolved = self.mapped(tree, bound)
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
        if is_name(exponent, "T") or (exponent.kind == "neg" and is_name(exponent.parts[0], "T")):
            letter = (exponent.parts or (exponent,))[0]
            number = self.setting.shapes.get("T", (1, 1)) == (1, 1) and (
                "T" in self.survey.values or "T" in self.survey.sizes or self.known("T") or "T" in bound
            )
            if number and letter.style not in ("top", "word"):
                return replace(self.mapped(tree, bound), kind="^T")
            inner = self.tree(base, bound)
            return tree.to("'", inner if letter is exponent else tree.to("call", inner, token="inv"))
        if not tree.style and exponent.grouped and is_name(exponent, *bound) and base.kind == "name":
            stem, items = split(base)  # x^(i) and x_j^(i), as plain text has them
            if not (
                items and all(item.token in bound for item in items) and exponent.token in map(_token, items)
            ):
                stem, items = (stem, items) if all(item.token in bound for item in items) else (base, [])
                if self.text[exponent.start] == "(" or "(" in self.text[exponent.start : exponent.end]:
                    return self.named(
                        tree.to("subscript", stem, exponent.to("raised", exponent), *items), bound
                    )
        return self.mapped(tree, bound)

    def norm(self, tree: Syntax, parts: tuple[Syntax, ...], bound: Bound) -> Syntax:
        inside, order = self.tree(parts[0], bound), parts[-1]
        if len(parts) == 1 or is_name(order, "F", "fro") or whole(order) in (1, 2):
            spelled = order.token if parts[1:] else ""
            return tree.to("call", inside, token="norm1" if spelled == "1" else "norm2", style=spelled[:1])
        if not (is_name(order, "p", "q") or (order.kind == "number" and float(order.token) > 0)):
            raise self.fault(order, "norm-order")
        p = self.tree(order, bound)
        powers = tree.to(".^", tree.to("call", inside, token="abs"), p)
        return tree.to(
            "^", tree.to("call", powers, token="sum"), tree.to("/", tree.to("number", token="1"), p)
        )

    def call(self, tree: Syntax, word: str, arguments: tuple[Syntax, ...], bound: Bound) -> Syntax:
        name = function_named(word)
        if word in self.survey.defined or word in self.setting.functions:
            own = self.setting.functions.get(word)
            count = self.survey.defined.get(word, own and len(own.parameters))
            if count != len(arguments):
                raise self.fault(tree, "arity" if count else "no-arguments", name=word, count=count)
            return tree.to("invoked", *(self.tree(part, bound) for part in arguments), token=word)
        if word == "norm" and len(arguments) <= 2:
            return self.norm(tree, arguments, bound)
        if word == "delta" and len(arguments) == 2:
            return tree.to("kronecker", *(self.subscript(part, bound) for part in arguments))
        if word in ("!", "binom") or (word == "Gamma" and len(arguments) == 1):
            return self.gamma(tree, word, [self.tree(part, bound) for part in arguments])
        if name is None:
            start = max(self.text.find(word, tree.start), tree.start)
            place = replace(tree, start=start, end=start + len(word)) if self.text else tree
            raise self.fault(place, "no-function", instead_of(word), name=word)
        if name in ("max", "min") and len(arguments) > 2:
            arguments = (tree.to("call", *arguments[:-1], token=name), arguments[-1])
        if len(arguments) not in arities(name):
            raise self.fault(tree, "arity", name=word, count=arities(name)[-1])
        if name in FILLED:
            if not all(offset_size(part) for part in arguments):
                raise self.fault(tree, "takes-size", name=name)
            sizes = [part.to("size", token=offset_size(part)) for part in arguments]
            self.program.sizes |= {part.token for part in sizes if not part.token.isdecimal()}
            return tree.to("call", *sizes, token=name)
        parts = [self.tree(part, bound) for part in arguments]
        if name == "log" and (parts[0].kind, parts[0].style) == ("call", "Gamma"):
            return parts[0].parts[0]
        return tree.to("call", *parts, token=name, style=tree.style)

    def gamma(self, tree: Syntax, word: str, parts: list[Syntax]) -> Syntax:
        """Γ, a factorial and a binomial coefficient, as the exponential of their logarithms."""

        def log_factorial(*terms: Syntax) -> Syntax:
            return tree.to("call", tree.to("+", *terms, tree.to("number", token="1")), token="lgamma")

        if word == "binom":
            n, k = parts
            below = (log_factorial(k), log_factorial(n, tree.to("neg", k)))
            logarithm = tree.to("+", log_factorial(n), *(tree.to("neg", each) for each in below))
        else:
            logarithm = log_factorial(*parts) if word == "!" else tree.to("call", *parts, token="lgamma")
        return tree.to("call", logarithm, token="exp", style="Gamma")

    def head(self, apply: Syntax) -> str | None:
        """The function that stands before a bracket in LaTeX; None if it is a factor."""
        head, first = apply.parts[:2]
        while head.kind == "'":
            head = head.parts[0]
        base, items = split(head)
        name = self.respelled(joined(base, items) or base.token, base)
        if self.survey.defined.get(name) or name in self.setting.functions:
            return name
        if first.kind == "relation" and base.token in (ONES, IDENTITY):
            return ONES
        if len(apply.parts) > 2 or (base.token == "psi" and items and items[0].kind == "raised"):
            return name
        value = self.known(name) or name in self.survey.values or base.token in (ONES, IDENTITY)
        if name == "sigma" and value and apply.parts[0] is head:
            return name if self.is_sigmoid(apply) else None
        if (value and name != "Gamma") or (name == "Gamma" and self.known(name)):
            return None
        indexed = any(item.token in self.survey.letters or item.kind == "raised" for item in items)
        needless = first.kind in ("name", "subscript") or base.style == "word"  # brackets that group nothing
        usual = base.token in _FUNCTION_LETTERS and base.style != "bold" and not indexed
        return name if needless or usual else None

    def is_sigmoid(self, apply: Syntax) -> bool:
        """Where σ is also a number: it is the sigmoid of a score, whose brackets a product would not need."""
        if self.setting.closed and "sigmoid" not in self.setting.called:
            return False
        argument = apply.parts[1]
        if argument.kind == "+" and argument.parts[0].kind != "*" and not self.setting.closed:
            raise self.fault(apply, "sigma-twice")
        return True

    def factors(self, tree: Syntax) -> tuple[Syntax, Syntax] | None:
        """a and (x - b)² of a(x - b)², if a is no function."""
        if tree.kind == "apply":
            return None if self.head(tree) else (tree.parts[0], tree.parts[1])
        postfix = tree.kind in _POSTFIX or (tree.kind == "call" and tree.token in ("!", "relu"))
        if not postfix or tree.parts[0].grouped or not (found := self.factors(tree.parts[0])):
            return None
        return found[0], replace(tree, start=found[1].start, parts=(found[1], *tree.parts[1:]), grouped=False)

    def applied(self, tree: Syntax, bound: Bound) -> Syntax:
        name, (head, *arguments) = self.head(tree) or "", tree.parts
        if head.kind == "'":
            raise self.fault(head, "derivative")
        if name == ONES:
            return self.tree(arguments[0], bound)
        defined = name in self.survey.defined or name in self.setting.functions
        if not defined and name == "N" and tree.token in ("|,", ";,"):
            return tree.to("normal", *(self.tree(part, bound) for part in arguments))
        base, items = split(head)
        if not defined and is_name(base, "psi") and [item.kind for item in items] == ["raised"]:
            return self.call(tree, "polygamma", (*items[0].parts, *arguments), bound)
        if (
            not defined
            and name == "phi"
            and (r"\varphi" in self.text[head.start : head.end] or r"\Phi" in self.text)
        ):
            return self.call(tree, "normpdf", tuple(arguments), bound)
        if not defined and (features := self.features(base, items, arguments)):
            return self.named(tree.to("subscript", *features), bound)
        if not defined and (name not in _FUNCTIONS or name == "N"):
            hint = Message("notation.define-it", name=name)
            raise self.fault(
                head, "no-function", instead_of(name) if head.style == "word" else hint, name=name
            )
        return self.call(tree, name if defined else _FUNCTIONS[name], tuple(arguments), bound)

    def features(self, base: Syntax, items: list[Syntax], arguments: list[Syntax]) -> list[Syntax]:
        """Basis functions of the inputs are data: φ(xₙ) is φₙ, and φⱼ(xₙ) is φₙⱼ."""
        inputs, sample = split(arguments[0])
        fixed = is_name(inputs, "x") and "x" not in self.setting.variables and len(arguments) == 1
        return [base, *sample, *items] if is_name(base, "phi") and fixed and len(sample) == 1 else []

    def over(self, tree: Syntax, bound: Bound) -> Syntax:
        if not (own := sums.limits(self.text, tree, bound, self.free)):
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
            if name is not None and (
                name.token in bound
                or name.token in self.loose
                or name.token in {*self.free} - self.survey.sizes
            ):
                limits.conditions.append(end.to("relation", index, end, token=sign))
            elif sign == ">=" and name is None and shift >= 0:
                own.lower = shift
            elif sign == "<=" and (name is None or size):
                own.size, own.top = self.respelled(size, name) if name and size else "", shift
                self.survey.sizes.add(own.size)
            else:
                raise self.fault(end, "bad-limit")
        own.limits, own.guarded = own.top is not None, bool(limits.conditions)


def offset_size(tree: Syntax) -> str:
    """The size that it spells, as n, 3 or M+1; empty if it is none."""
    name, shift = sums.offset(tree) or (None, 0)
    if name is None:
        return str(shift) if shift > 0 else ""
    return "" if name.kind != "name" or shift < 0 else f"{name.token}+{shift}" if shift else name.token


def _token(tree: Syntax) -> str:
    return tree.token


def _factors(tree: Syntax, power: int) -> list[tuple[Syntax, int]]:
    """Those of a product, each with 1, or with -1 if it divides."""
    if tree.kind not in ("*", "/", "neg"):
        return [(tree, power)]
    powers = (power, -power if tree.kind == "/" else power)
    return [found for part, own in zip(tree.parts, powers, strict=False) for found in _factors(part, own)]
