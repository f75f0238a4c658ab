"""Functions at their arguments, and whether a name before a bracket is a function at all."""

from __future__ import annotations

import re
from dataclasses import replace

from derive.message import Message
from derive.notation.functions import CLIPS, FILLED, arities, function_named, instead_of, written_for
from derive.notation.program import IDENTITY
from derive.notation.resolve import sums
from derive.notation.resolve.entries import Entries
from derive.notation.resolve.names import ONES, Bound, joined, split
from derive.notation.syntax.scripts import PRIME
from derive.notation.syntax.tree import Syntax, is_name, whole

_POSTFIX = ("'", "^", ".^", "subscript")
# Letters that are a function where a bracket follows, unless the formula uses them as a value.
_FUNCTIONS = {"sigma": "sigmoid", "Phi": "normcdf", "Gamma": "Gamma", "psi": "digamma", "N": "normal"}
_FUNCTION_LETTERS = {*"fghlpqEFGJLP", "ell", "phi", "Psi", "rho", "delta", *_FUNCTIONS}


class Calls(Entries):
    def norm(self, tree: Syntax, parts: tuple[Syntax, ...], bound: Bound) -> Syntax:
        inside, order = self.tree(parts[0], bound), parts[-1]
        if parts[1:] and order.kind in ("subscript", "^") and is_name(order.parts[0], "ell", "l"):
            order = order.parts[-1]
        if "".join(each.token for each in parts[1:]).lower() == "fro":
            parts = (parts[0], order := order.to("name", token="F"))
        if [whole(each) for each in parts[1:]] in ([2, 1], [21]):  # the sum of the norms of the rows
            key = self.new_range("j" + PRIME, tree, bound)
            self.program.ranges[key].shifts.add(0)
            row = tree.to("entry", inside, tree.to("index", token=key))
            return tree.to("sum_over", tree.to("call", row, token="norm2"), token=key)
        if parts[2:]:
            raise self.fault(replace(order, start=parts[1].start), "norm-order")
        if parts[1:] and self.is_weight(order):
            return tree.to("call", tree.to("weighted", inside, self.tree(order, bound)), token="sqrt")
        if len(parts) == 1 or is_name(order, "F") or whole(order) in (1, 2):
            spelled = order.token if parts[1:] else ""
            return tree.to("call", inside, token="norm1" if spelled == "1" else "norm2", style=spelled[:1])
        if not (is_name(order, "p", "q") or (order.kind == "number" and float(order.token) > 0)):
            raise self.fault(order, "norm-order")
        p = self.tree(order, bound)
        powers = tree.to(".^", tree.to("call", inside, token="abs"), p)
        return tree.to(
            "^", tree.to("call", powers, token="sum"), tree.to("/", tree.to("number", token="1"), p)
        )

    def is_weight(self, order: Syntax) -> bool:
        """Is it the matrix of ‖x‖_P, and not a space, as in ‖f‖_H or ‖f‖_{L²}?"""
        inverse = order.kind == "^" and whole(order.parts[1]) == -1
        name = split(order.parts[0] if inverse else order)[0]
        if name.kind != "name" or name.style == "word" or not name.token[0].isupper() or name.token == "F":
            return False
        if name.token == "Sigma" and not inverse:
            raise self.fault(order, "covariance-norm")
        script = re.search(r"\\(math)?(cal|scr|bb)\W*$", self.text[: name.start])
        return not script and (name.token != "L" or name is order or inverse)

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
        if word in (*CLIPS, "pinv") and len(arguments) != (count := 3 if word in CLIPS else 1):
            raise self.fault(tree, "arity", name=word, count=count)
        if word in CLIPS:
            above = tree.to("call", *arguments[:2], token="max")
            return self.call(tree, "min", (above, arguments[2]), bound)
        if word == "pinv":
            return tree.to("pinv", self.tree(arguments[0], bound), style=tree.style)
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
            if not all(_size(part) for part in arguments):
                raise self.fault(tree, "takes-size", name=name)
            sizes = [part.to("size", token=_size(part)) for part in arguments]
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
        if first.kind == "relation" and base.token in (ONES, IDENTITY, "delta"):
            return ONES
        if len(apply.parts) > 2 or (base.token == "psi" and items and items[0].kind == "raised"):
            return name
        value = self.known(name) or name in self.survey.values or base.token in (ONES, IDENTITY)
        value = value or (self.setting.closed and self.known(base.token))  # an entry, as in F_j (x_j - 1)
        if name == "sigma" and value and apply.parts[0] is head:
            return name if self.is_sigmoid(apply) else None
        if (value and name != "Gamma") or (name == "Gamma" and self.known(name)):
            return None
        indexed = any(item.token in self.survey.letters or item.kind == "raised" for item in items)
        needless = first.kind in ("name", "subscript") or base.style == "word"  # brackets that group nothing
        needless |= first.kind == "*" and is_name(head, "s", "u") and base.style != "bold"  # as in s(wᵀx)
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
        postfix = tree.kind in _POSTFIX or (tree.kind == "call" and tree.token in ("!", "relu", "pinv"))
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
            hint = written_for(name) or Message("notation.define-it", name=name)
            raise self.fault(
                head, "no-function", instead_of(name) if head.style == "word" else hint, name=name
            )
        return self.call(tree, name if defined else _FUNCTIONS[name], tuple(arguments), bound)

    def features(self, base: Syntax, items: list[Syntax], arguments: list[Syntax]) -> list[Syntax]:
        """Basis functions of the inputs are data: φ(xₙ) is φₙ, and φⱼ(xₙ) is φₙⱼ."""
        inputs, sample = split(arguments[0])
        fixed = is_name(inputs, "x") and "x" not in self.setting.variables and len(arguments) == 1
        return [base, *sample, *items] if is_name(base, "phi") and fixed and len(sample) == 1 else []


def _size(tree: Syntax) -> str:
    """The size that it spells, as n, 3 or M+1; empty if it is none."""
    name, shift = sums.offset(tree) or (None, 0)
    if name is None:
        return str(shift) if shift > 0 else ""
    return "" if name.kind != "name" else f"{name.token}{shift:+}" if shift else name.token
