"""How a passage uses its letters. That decides whether a subscript is an index or part of a name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from derive.notation.resolve import sums
from derive.notation.resolve.names import bare
from derive.notation.syntax.tree import Syntax, is_name, whole


@dataclass
class Lettering:
    """`indices` are letters, and `sizes` the upper limits that they usually have.

    `layered` are the stems whose raised numbers count layers, as W^1 does.
    """

    indices: set[str] = field(default_factory=lambda: set(sums.USUAL))
    sizes: dict[str, str] = field(default_factory=dict)
    layered: set[str] = field(default_factory=set)
    squared: set[str] = field(default_factory=set)  # as σ is, where σ² is defined or differentiated by
    primed: set[str] = field(default_factory=set)  # names such as z′, that a derivative is taken by
    totals: set[str] = field(default_factory=set)  # as L is in L = Σ L_t, where L_t is something else
    labels: set[str] = field(
        default_factory=set
    )  # raised letters that are no power, as in ∂E/∂yⱼᵏ and ∂J/∂W^{hy}
    means: set[str] = field(default_factory=set)  # that stand somewhere with no subscript
    transposes: bool = False  # it writes them with a T, so that a prime is something else
    small_t: bool = False  # it writes them with a t, as in X^t X
    expectations: bool = False  # E(x) is one, and no error function
    sums: bool = False
    loss: str = ""  # it writes dW for the derivative of this by W

    @classmethod
    def of(cls, trees: Sequence[Syntax]) -> Lettering:
        self, parts = cls(), [part for tree in trees for part in tree.walk()]
        by = [each for part in parts if part.kind == "derivative" for each in part.parts[1:]]
        for each in (*trees, *by):
            base = each.parts[0] if each.kind == "^" and whole(each.parts[1]) == 2 else None
            head = base.parts[0] if base and base.kind == "subscript" else base
            self.squared |= (
                {head.token} if head and head.token in ("sigma", "sigma_hat", "s", "chi") else set()
            )
            sample = each.parts[1] if each.kind == "^" and each.parts[0].kind == "subscript" else each
            self.labels |= {sample.token} if sample is not each and is_name(sample, *"kmnp") else set()
        for raised in (each.parts[1] for each in by if each.kind == "^"):
            if raised.kind in ("*", "relation") and not any(is_name(part, "T") for part in raised.walk()):
                self.labels.add(written(raised))
        for each in by:
            primes = [part for part in each.walk() if part.kind == "'"]
            self.primed |= (
                {primes[-1].parts[0].token + "′" * len(primes)} if primes and each.kind == "'" else set()
            )
        members = {id(part.parts[0]) for part in parts if part.kind == "subscript"}
        self.means = {part.token for part in parts if is_name(part, "mu") and id(part) not in members}
        self.small_t = _transposes_with_t(parts)
        for part in parts:
            if part.kind in sums.OVER:
                self._bind(part)
            elif part.kind == "apply":  # k(x, x′) has a second point
                plain = {each.token for each in part.parts[1:] if each.kind == "name"}
                primed = (each.parts[0] for each in part.parts[1:] if each.kind == "'")
                self.primed |= {each.token + "′" for each in primed if is_name(each, *plain)}
            elif part.kind == "^":
                base, exponent = part.parts
                self.transposes |= is_name(exponent, "T")
                stem = base.parts[0] if base.kind == "subscript" else base
                if stem.kind == "name" and stem.token != "e" and whole(exponent) == 1:
                    self.layered.add(stem.token)
        self._spread([part for part in parts if part.kind == "subscript"])
        return self

    def note_equation(self, name: Syntax, value: Syntax) -> None:
        self._note_adjoint(name, value)
        name = name.parts[0] if name.kind == "apply" else name
        bodies = (part.parts[2] for part in value.walk() if part.kind == "sum_over")
        terms = (each.parts[0] if each.kind == "apply" else each for each in bodies)
        if name.kind == "name" and any(
            t.kind in ("subscript", "^") and is_name(t.parts[0], name.token) for t in terms
        ):
            self.totals.add(name.token)
        if name.kind == "subscript" and is_name(name.parts[0], *self.means) and _has_sum(name, value):
            self.totals.add(name.parts[0].token)  # the mean of a class, beside that of all

    def _note_adjoint(self, name: Syntax, value: Syntax) -> None:
        """A differential has one in each term, so dZ = A − Y is about something else."""
        first = next((part for part in name.walk() if not part.parts or part.kind == "differential"), name)
        letters = [part.token for part in name.walk() if part.kind == "name"]
        if name.kind not in ("*", "differential") or first.token != "d" or not {*letters} & {*"ZzWwAab"}:
            return
        if value.kind == "derivative":
            self.loss = next(part.token for part in value.walk() if part.kind == "name")
        elif not any(part.token in ("d", "∂") for part in value.walk()) and {*letters} & {*"Zz"}:
            self.loss = self.loss or "L"

    def adopt(self, earlier: Lettering) -> None:
        """Some habits last through a document."""
        self.squared |= earlier.squared
        self.labels |= {label for label in earlier.labels if label[1:]}
        self.layered |= earlier.layered
        self.totals |= earlier.totals
        self.sizes = earlier.sizes | self.sizes
        self.transposes |= earlier.transposes
        self.loss = self.loss or earlier.loss

    def _bind(self, over: Syntax) -> None:
        _, above, body = over.parts
        inside, self.sums = sums.subscripted(body), True
        for letter in sums.named_below(over, inside):
            if letter in inside:
                self.indices.add(letter)
                self.sizes.update((letter, top.token) for top in above.parts if top.kind == "name")

    def _spread(self, subscripts: list[Syntax]) -> None:
        """Beside v_ij, the letters of v_ab are indices too, as are those that pick from a bracket."""
        uses = [
            (part.parts[0], [bare(item).token for item in part.parts[1:]])
            for part in subscripts
            if all(sums.is_letter(bare(item)) and _may_be_index(bare(item).token) for item in part.parts[1:])
        ]
        for part in subscripts:  # the s of x_s^{(i)} picks an entry of the sample
            if part.parts[1].kind == "raised" and bare(part.parts[1]).token in self.indices:
                self.indices.update(
                    p.token for p in part.parts[2:] if sums.is_letter(p) and p.token in "lrst"
                )
        indexed = {(base.token, len(own)) for base, own in uses if self.indices.issuperset(own)}
        for base, own in uses:
            if (
                base.kind not in ("name", "apply")
                or (own[1:] and (base.token, len(own)) in indexed)
                or (
                    (base.token, 1) in indexed
                    and len(own) == 1
                    and own[0] in "lcrstmnpqy"
                    and own[0] not in self.sizes.values()
                )
            ):
                self.indices.update(own)


def _transposes_with_t(parts: Sequence[Syntax]) -> bool:
    """Does it have such as x^t x, and no other use for the letter t?"""
    raised = [part for part in parts if part.kind == "^" and is_name(part.parts[1], "t")]
    pairs = (part.parts for part in parts if part.kind == "*")
    products = ((first.parts[1] if first.kind == "*" else first, after) for first, after in pairs)
    return len(raised) == sum(is_name(part, "t") for part in parts) and any(
        power in raised and after.kind == "name" and is_name(power.parts[0], after.token)
        for power, after in products
    )


def written(script: Syntax) -> str:
    return "".join(part.token for part in script.walk() if not part.parts)


def _has_sum(name: Syntax, value: Syntax) -> bool:
    """Is a member with a letter given by a sum over its own group?"""
    overs = (part.parts[0] for part in value.walk() if part.kind == "sum_over")
    return sums.is_letter(name.parts[1]) and any(
        name.parts[1].token in sums.subscripted(each) for each in overs
    )


def _may_be_index(letter: str) -> bool:
    return letter[0].islower() and (len(letter.rstrip("ʹ")) == 1 or letter == "ell")
