"""The many ways to write a derivative, brought to three: d(u), grad(u, w) and hess(u, w).

In the result, a function that the derivation defines is a call only where its arguments are other than
its own, and a missing `w` means that the text left the variable out.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from derive.notation.syntax import NAME, Syntax, read, with_exp
from derive.worksheets.source import Span

DERIVATIVES = ("d", "grad", "hess")
OBJECTIVE = "the_objective"  # stands for the operand of an operator that has none

_SECOND = rf"\(?d\s*({NAME}?)(?:\^?2|\s*'?\s*\*?\s*d\s*\2'?)\)?(?!\w)"
_OPERATOR = re.compile(
    rf"(?:(?P<nabla>∇)(?P<square>\^2)?|\b(?:(?P<hess>[Hh]ess(?:ian)?)|[Gg]rad(?:ient)?)(?![^\W_]))"
    rf"(?:_\{{?(?P<variable>{NAME})\}}?)?(?P<late>\^2)?\s*(?:of\s+)?"
)


@dataclass(frozen=True)
class Spelling:
    """`names` are the arrays and the definitions; `parameters` has an entry for each definition."""

    names: Collection[str]
    parameters: Mapping[str, tuple[str, ...]]
    euler: bool  # e has no other meaning

    def tree(self, span: Span, lead: bool) -> tuple[Span, Syntax]:
        span = self._operators(self._fractions(span), lead)
        with span.located():
            tree = read(span.text)
        return span, self._normal(with_exp(tree) if self.euler else tree)

    def _fractions(self, span: Span) -> Span:
        """Leibniz's and Lagrange's spellings, as operators."""
        span = (
            span.sub(r"∂\s*|\\partial\s*", "d")
            .sub(r"\\?\bnabla(?![^\W_])", "∇")
            .sub(r"(?<=[d∇])²|(?<=\w)²$", "^2")
        )
        functions = "|".join(map(re.escape, self.parameters)) or "(?!)"
        span = span.sub(
            rf"\bd({functions})_?d({NAME})", lambda f: f"d{f[1]}/d{f[2]}" if f[2] in self.names else f[0]
        )
        span = span.sub(r"(?<=\w)\^?\*(?=\s*(?:$|[-+),]))|(?<=\w)\^\*", "_star").sub(
            rf"\bd\s+(?={NAME})", "d"
        )
        span = span.sub(rf"\bd\^?2\s*({NAME})?(?:\([\w, ]*\))?\s*/\s*{_SECOND}", r"hess_\2 \1")
        span = span.sub(rf"\bd\^?2({NAME})", lambda f: f"d(d({f[1]}))" if f[1] in self.parameters else f[0])
        span = span.sub(rf"\(d\s*/\s*d({NAME})\)|\bd\s*/\s*d({NAME})", r"grad_\1\2 ")
        span = span.sub(
            rf"\b({functions})('{{1,2}})\(({NAME})\)",
            lambda f: f"{'grad' if f[2] == chr(39) else 'hess'}({f[1]}, {f[3]})",
        )
        return span.sub(rf"\b([Gg]rad|[Hh]ess)_?({functions})\b", r"\1 \2")

    def _operators(self, span: Span, lead: bool) -> Span:
        for found in reversed(list(_OPERATOR.finditer(span.text))):
            name = "hess" if found["hess"] or found["square"] or found["late"] else "grad"
            variable, start = f", {found['variable']}" if found["variable"] else "", found.end()
            end = self._operand_end(span.text, start, lead and found[0].endswith(" "))
            if span.text[start:end].startswith("(") and _closing(span.text, start) == end:
                span = span.put(end - 1, end - 1, variable).put(found.start(), start, name)
            else:
                span = span.put(end, end, f"{OBJECTIVE * (start == end)}{variable})")
                span = span.put(found.start(), start, f"{name}(")
        return span

    def _operand_end(self, text: str, start: int, greedy: bool) -> int:
        """A defined name or a bracket is the whole operand. Otherwise it runs to the end of the term."""
        name = re.compile(NAME).match(text, start)
        end = name.end() if name else start
        if (name and name[0] in self.parameters) or (not name and not greedy) or not text[start:].strip():
            return _closing(text, end) if text[end : end + 1] == "(" else end
        while end < len(text) and text[end] not in "),":
            if text[end] in "+-" and end > start and text[end - 1] not in "^*/":
                break
            end = _closing(text, end) if text[end] == "(" else end + 1
        return end

    def _normal(self, tree: Syntax) -> Syntax:
        tree = replace(tree, parts=tuple(map(self._normal, tree.parts)))
        stem = tree.token[1:]
        if tree.token.startswith("d") and tree.token not in self.names and stem in self.names:
            return replace(tree, kind="call", token="d", parts=(self._normal(replace(tree, token=stem)),))
        if tree.kind == "call" and self.is_plain(tree):
            return replace(tree, kind="name", parts=())
        if (
            tree.kind in ("/", "./")
            and is_call(below := tree.parts[1], "d")
            and below.parts[0].kind == "name"
        ):
            return _quotient(tree.parts[0], below) or tree
        return tree

    def is_plain(self, call: Syntax) -> bool:
        """Is it J(w), where J was defined as J(w) or with no arguments at all?"""
        if call.token not in self.parameters or any(part.kind != "name" for part in call.parts):
            return False
        return self.parameters[call.token] in ((), tuple(part.token for part in call.parts))


def is_call(tree: Syntax, *names: str) -> bool:
    return tree.kind == "call" and tree.token in names


def _quotient(above: Syntax, below: Syntax) -> Syntax | None:
    """dJ/dw is one symbol, even as the last factor of a product."""
    if is_call(above, "d"):
        return replace(above, token="grad", end=below.end, parts=(above.parts[0], below.parts[0]))
    if above.kind == "name" and re.fullmatch(f"d{NAME}", above.token):  # of a name that was never defined
        return _quotient(
            replace(above, kind="call", token="d", parts=(replace(above, token=above.token[1:]),)), below
        )
    if above.kind in ("*", ".*", "neg") and (last := _quotient(above.parts[-1], below)):
        return replace(above, end=below.end, parts=(*above.parts[:-1], last))
    return None


def _closing(text: str, opening: int) -> int:
    """The place after the bracket that closes this one."""
    depth = 0
    for end in range(opening, len(text)):
        depth += (text[end] == "(") - (text[end] == ")")
        if not depth:
            return end + 1
    return len(text)
