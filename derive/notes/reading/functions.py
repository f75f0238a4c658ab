"""What stands before a bracket: a factor, a defined function, or one that is left open."""

from __future__ import annotations

from functools import cached_property

from derive.documents.formulas.symbols import (
    is_symbol,
    name_of,
    spelled,
    stem,
    subscripts_of,
    unprimed,
    values,
)
from derive.notation.functions import function_named
from derive.notation.program import Defined
from derive.notation.resolve.names import ONES, Bound
from derive.notation.syntax.tree import Syntax, whole
from derive.notes.reading.glossary import Meaning, indices_of, is_moment, is_probability, key_of
from derive.notes.reading.moments import Moments
from derive.notes.reading.names import bound_in, wavy
from derive.notes.reading.substitution import head_of, rewritten

_FUNCTIONS = {*"fghlpqEFGHJLPN", "ell", "sigma", "phi", "psi", "Phi", "Gamma", "kappa"}
_ACTIVATIONS = ("g", "sigma", "f")  # of an array, these usually act on each entry
_KNOWN = {"sigma": "sigmoid", "Gamma": "Gamma"}
STEP = "ε′"  # f′(u) is the derivative of f(u + ε) by this, where it is 0


class Functions(Moments):
    def head(self, apply: Syntax) -> str | None:
        """The function's key, or None if it is a factor."""
        head, key, plan = apply.parts[0], key_of(apply), self.plan
        if is_moment(apply) or len(apply.parts) > 2 or apply.parts[1].kind == "relation":
            return key or None
        if apply.parts[1].kind == "+" and name_of(head) in _uncalled(apply.parts[1]):
            return None  # σ(1 − σ) and yₖ(δₖⱼ − yⱼ)
        if self.is_function(head):
            return key
        if head.kind == "'":
            return (
                key
                if head.style != "T"
                and (not self.context.ranks.get((name_of(head.parts[0]), 0)))
                != bool(self.choose("call", key))
                else None
            )
        name, known = name_of(head), self.context.glossary.of(key)
        if known and known[0].parameters and known[0].section == self.context.section:
            usual = True
        else:
            needless = (
                is_symbol(apply.parts[1])
                or head.style == "word"
                or (
                    len(stem(name)) > 3
                    and stem(name)[0].isupper()
                    and stem(name) not in ("Sigma", "Lambda", "Theta")
                )
            )
            usual = (
                needless
                or bool(known and known[0].parameters)
                or (
                    stem(name) in _FUNCTIONS
                    and name not in plan.plain
                    and not subscripts_of(head)
                    and head.style != "bold"
                )
            )
        if stem(name) in (ONES, "I") or name in self.sizes:
            return None
        if usual and whole(apply.parts[1]) == 0:
            return key  # nobody multiplies by (0)
        return key if usual != bool(self.choose("call", key)) else None

    @cached_property
    def called(self) -> set[str]:
        """Those of f, g and h that have a lone symbol in brackets, which a product would not need."""
        calls = (part for side in self.plan.sides for part in side.walk() if part.kind == "apply")
        return {name_of(unprimed(call.parts[0])) for call in calls if is_symbol(call.parts[1])} & {*"fgh"}

    @cached_property
    def of_formulas(self) -> set[str]:
        """Beside f(x + h), f(x) is the same function and no array of its own."""
        calls = (part for tree in self.plan.trees for part in tree.walk() if part.kind == "apply")
        passed_on = {
            key_of(call)
            for meaning in self.plan.meanings.values()
            for call in meaning.body.walk()
            if call.kind == "apply"
            and name_of(call.parts[1]) in filter(None, map(name_of, meaning.parameters))
        }
        return (
            {key_of(call) for call in calls if call.parts[1].kind in ("+", "*")} | passed_on
        ) & self.called

    def is_function(self, head: Syntax) -> bool:
        """What is defined as f(x) = ... is no factor, unless the step also has it on its own."""
        name = name_of(base := unprimed(head))
        if base is head:
            if name in self.plan.plain:
                return False
            near = [m for m in self.context.glossary.of(name)[:1] if self.context.is_near(m)]
            meaning = self.plan.meanings.get(name) or next(iter(near), None)
            return bool(meaning and meaning.parameters) or name in self.called
        return any(m.parameters for m in self.context.glossary.of(name)[:1]) and not self.context.ranks.get(
            (name, 0)
        )

    def applied(self, tree: Syntax, bound: Bound) -> Syntax:
        head, *arguments = tree.parts
        if stem(name_of(head)) in (ONES, "I") and arguments[0].kind == "relation":
            return self.tree(arguments[0], bound)
        key, plan = key_of(tree), self.plan
        if usual := self.information(tree) or (None if key in plan.meanings else self.bias(tree)):
            return self.inlined(tree, self.tree(usual, bound))
        if (
            key in plan.variables and key not in self.opening
        ):  # a derivative is taken by h(x), so that is one quantity
            return self.quantity(tree, key, bound)
        if key in plan.meanings and key not in self.opening:
            return self.invoked(tree, plan.meanings[key], bound)
        if is_moment(tree):
            return self.moment(tree, bound)
        if head.kind == "'":
            return self.primed(tree, bound)
        name = name_of(head)
        if function_named(name) and len(name) > 1:
            return self.call(tree, name, tuple(arguments), bound)
        if name == "N" and tree.token in ("|,", ";,"):
            return tree.to("normal", *(self.tree(part, bound) for part in arguments))
        if (
            name in _KNOWN
            and len(arguments) == 1
            and not self.choose("open", name, options=1 + (name != "sigma"))
        ):
            return self.call(tree, _KNOWN[name], tuple(arguments), bound)
        if (
            name in ("g", "f", "phi", "s", "S")
            and len(arguments) == 1
            and self.context.logistic
            and self.choose("sigmoid", name)
        ):
            return self.call(tree, "sigmoid", tuple(arguments), bound)
        if key in plan.dependence and key in plan.plain:
            return self.named(head, bound)
        plain = all(is_symbol(part) or part.kind in ("relation", "number") for part in arguments)
        varying = any(
            name_of(each).lower() in {v.lower() for v in plan.variables}
            or name_of(each) in {*plan.meanings, *plan.dependence, *self.arguments_of}
            for each in values(tree)
        )
        if is_probability(tree) and plain and not (plan.variables and (varying or plan.dependence.get(key))):
            return self.probability(tree, bound)
        if plain and not varying and not plan.dependence.get(key) and key not in self.of_formulas:
            return self.unknown(tree, name, arguments, tree.token, bound, subscripts_of(head))
        return self.open_function(tree, key, bound)

    def quantity(self, tree: Syntax, key: str, bound: Bound) -> Syntax:
        own = [item for part in tree.parts for item in subscripts_of(part)]
        letters = list(dict.fromkeys(map(spelled, own)))
        subscripts = [
            self.subscript(next(item for item in own if spelled(item) == letter), bound) for letter in letters
        ]
        if key not in self.plan.meanings and not self.plan.dependence.get(key):
            return self.array(tree, f"{key}(·)", subscripts)
        if key not in self.program.definitions:
            state, self.letters = self.letters, {}
            inner = self.opened(letters, tree)
            self.opening.add(key)
            meaning = self.plan.meanings.get(key)
            value = (
                self.invoked(tree, meaning, inner, False) if meaning else self.open_function(tree, key, inner)
            )
            self.program.definitions[key] = Defined("", value, tuple(inner.values()))
            self.opening.discard(key)
            del self.active[len(self.active) - len(inner) :]
            self.letters = state
        return self.picked(tree, tree.to("defined", token=key), subscripts)

    def invoked(self, tree: Syntax, meaning: Meaning, bound: Bound, named: bool = True) -> Syntax:
        """With other arguments than it was defined with, its body is written out on them."""
        subscripts = [self.subscript(item, bound) for item in indices_of(tree)]
        pairs = list(zip(meaning.parameters, tree.parts[1:], strict=False))
        own = {name_of(parameter) for parameter in meaning.parameters}
        if not own:  # ŷ = wx + b may be called as ŷ(xᵢ)
            pairs = [(head_of(a), a) for a in tree.parts[1:] if name_of(a) in meaning.keys]
        elif len(meaning.parameters) != len(tree.parts) - 1:
            pairs = [pair for pair in pairs if name_of(pair[1]) not in own]
        pairs = [(p.parts[0], a.parts[0]) if p.kind == a.kind == "relation" else (p, a) for p, a in pairs]
        summed = bound_in(meaning.body)  # the λᵢ of L(w, λᵢ) stands for all of them
        pairs = [
            (p, a)
            for p, a in pairs
            if spelled(p) != spelled(a) or summed.isdisjoint(map(spelled, subscripts_of(p)))
        ]
        changed = [
            (p, a)
            for p, a in pairs
            if is_symbol(p)
            and (spelled(p) != spelled(a) or subscripts_of(p) or name_of(a) in self.arguments_of)
        ]
        calls = {spelled(p): a for p, a in pairs if p.kind == "apply" and spelled(p) != spelled(a)}
        if named and not changed and not calls:
            return self.defined(tree, meaning, subscripts, bound)
        self.used += [meaning] * (meaning not in self.used)
        state = self.arguments_of, self.letters
        letters = dict(zip(meaning.letters, subscripts, strict=False))
        for parameter, argument in changed:
            for letter, item in zip(subscripts_of(parameter), subscripts_of(argument), strict=False):
                letters[spelled(letter)] = self.subscript(item, bound)
        given = {name_of(p): (list(map(spelled, subscripts_of(p))), self.tree(a, bound)) for p, a in changed}
        self.arguments_of, self.letters = self.arguments_of | given, self.letters | letters
        self.opening.add(meaning.key)
        value = self.tree(rewritten(meaning.body, lambda part: calls.get(spelled(part))), bound)
        self.opening.discard(meaning.key)
        self.arguments_of, self.letters = state
        return self.inlined(tree, self.picked(tree, value, subscripts[len(meaning.letters) :]))

    def primed(self, tree: Syntax, bound: Bound) -> Syntax:
        head, first, *rest = tree.parts
        if head.parts[0].kind == "'" and head.parts[0].style != "T" and is_symbol(first):  # f″ is (f′)′
            lower = tree.to("apply", head.parts[0], first, *rest, token=tree.token)
            return self.tree(tree.to("derivative", lower, first), bound)
        if (
            is_symbol(first)
            and stem(name_of(head.parts[0])) not in _ACTIVATIONS[:2]
            and head.parts[0].style != "word"
            and not _is_score(first)
        ):
            function = tree.to("apply", head.parts[0], first, *rest, token=tree.token)
            return self.tree(tree.to("derivative", function, first), bound)
        step = tree.to("name", token=STEP, style="latex")
        moved = tree.to("+", first, tree.to("step", step))
        value = self.applied(tree.to("apply", unprimed(head), moved, *rest, token=tree.token), bound)
        while head is not unprimed(head):
            head, value = head.parts[0], tree.to("derivative", value, self.step(tree))
        return self.inlined(tree, value)

    def step(self, tree: Syntax) -> Syntax:
        self.ranks[STEP] = {0}
        return self.array(tree, STEP, [])

    def open_function(self, tree: Syntax, key: str, bound: Bound) -> Syntax:
        head, *arguments = tree.parts
        parts = [
            self.tree(symbol, bound)
            for part in arguments
            for symbol in (values(part) if part.kind == "relation" else [part])
        ]
        of_formula = not is_symbol(arguments[0]) or key in self.of_formulas or _is_score(arguments[0])
        if (
            len(parts) == 1
            and not subscripts_of(head)
            and (stem(key) in _ACTIVATIONS[:2] or (of_formula and stem(key) in _ACTIVATIONS))
            != bool(self.choose("entrywise", key))
        ):
            self.stand_ins.add(key)
            self.ranks[f"{key}()"] = {0}
            scaled = tree.to("*", self.array(tree, f"{key}()", []), parts[0])
            return self.inlined(tree, wavy(scaled))
        named = {name_of(each) for each in values(tree)}
        hidden = [
            by
            for name, by in self.plan.dependence.get(key, {}).items()
            if name not in self.plan.closure(named)
        ]
        parts += map(self.whole_of, hidden)
        subscripts = [self.subscript(item, bound) for item in subscripts_of(head)]
        return self.inlined(tree, self.general(tree, key, subscripts, parts))


def _uncalled(tree: Syntax) -> set[str]:
    """The names that are whole terms of a sum."""
    return {name_of(term.parts[0] if term.kind == "neg" else term) for term in tree.parts} - {""}


def _is_score(tree: Syntax) -> bool:
    """Is it what goes into a layer's activation, as z^(l) is?"""
    return name_of(tree).startswith(("z^(", "Z^(", "net"))
