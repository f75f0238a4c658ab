"""The author's macros, expanded as TeX would."""

from __future__ import annotations

import re
from dataclasses import dataclass

from derive.documents import limits
from derive.documents.excerpt import Excerpt

RUNAWAY = r"\runawaymacro "  # left where an expansion was cut off
_COMMAND = re.compile(r"\\(?:[A-Za-z]+|.)", re.DOTALL)
_SPACE = re.compile(r"\s*")
_BRACES = re.compile(r"\\.|[{}]", re.DOTALL)
_NAME = r"\*?\s*(?:\{\s*(?P<braced>\\[A-Za-z@]+|\\.)\s*\}|(?P<bare>\\[A-Za-z@]+|\\.))\s*"
_NEW = re.compile(rf"{_NAME}(?:\[(?P<count>\d)\]\s*(?:\[(?P<default>[^\]]*)\]\s*)?)?(?=[{{\\])")
_DEF = re.compile(r"\s*(?P<bare>\\[A-Za-z@]+|\\.)\s*(?P<pattern>[^{}\n]{0,80})(?=\{)")
_LET = re.compile(r"\s*(\\[A-Za-z@]+)\s*=?\s*(\\[A-Za-z@]+)")
_NEW_COMMANDS = (r"\newcommand", r"\renewcommand", r"\providecommand", r"\DeclareRobustCommand")
# What common packages define, and what sites that show Markdown define for their authors.
_USUAL = r"""
\def\pdv#1#2{\frac{\partial #1}{\partial #2}} \def\dv#1#2{\frac{d #1}{d #2}} \def\dd{\mathrm{d}}
\def\R{\mathbb{R}} \def\E{\mathbb{E}} \def\part{\partial} \def\vb#1{\mathbf{#1}} \def\ensuremath#1{#1}
\def\norm#1{\left\|#1\right\|} \def\abs#1{\left|#1\right|} \def\xspace{} \def\T{\top} \def\bold{\mathbf}
\def\argmin{\operatorname*{argmin}} \def\argmax{\operatorname*{argmax}} \def\tr{\operatorname{tr}}
"""


class _Runaway(Exception):
    pass


@dataclass(frozen=True)
class Macro:
    """`delimiters` has the text that ends each argument, which is empty for one in braces."""

    body: str
    delimiters: tuple[str, ...] = ()
    opening: str = ""
    default: str | None = None  # of a first argument in square brackets


class Macros:
    def __init__(self) -> None:
        self.known: dict[str, Macro] = {}
        self.total = self.spent = 0
        self.expand(Excerpt(_USUAL, range(len(_USUAL))))

    def expand(self, excerpt: Excerpt, depth: int = 0) -> Excerpt:
        """Definitions are taken out as they are met. An argument keeps its place in the file."""
        parts, done, at, text = [], 0, 0, excerpt.text
        while found := _COMMAND.search(text, at):
            at = found.end()
            if end := self._define(found[0], excerpt, at):
                parts.append(excerpt[done : found.start()])
                done = at = end
            elif found[0] in self.known and (used := self._use(excerpt, found, depth)):
                parts += [excerpt[done : found.start()], used[0]]
                done = at = used[1]
        return Excerpt.join([*parts, excerpt[done:]]) if parts else excerpt

    def _use(self, excerpt: Excerpt, found: re.Match[str], depth: int) -> tuple[Excerpt, int] | None:
        macro, call = self.known[found[0]], excerpt[found.start() : found.end()]
        if not macro.delimiters and (alias := self.known.get(macro.body.strip())) and alias.delimiters:
            macro = alias
        if not (read := _arguments(macro, excerpt, found.end(), call)):
            return None
        arguments, end = read
        parts = [
            arguments[int(part[1]) - 1]
            if re.fullmatch("#[1-9]", part) and int(part[1]) <= len(arguments)
            else call.standing_for(part.replace("##", "#") + " " * bool(re.search(r"\\[A-Za-z]+$", part)))
            for part in re.split(r"((?<!#)#[1-9])", macro.body)
        ]
        length = sum(map(len, parts)) + 1
        self.spent, self.total = self.spent * bool(depth) + length, self.total + length
        try:
            if depth > limits.NESTING or self.spent > limits.EXPANSION or self.total > limits.CHARACTERS:
                raise _Runaway
            return self.expand(Excerpt.join(parts), depth + 1), end
        except _Runaway:
            if depth:
                raise
            return call.standing_for(RUNAWAY), end

    def _define(self, command: str, excerpt: Excerpt, at: int) -> int | None:
        """Where the definition that starts here ends."""
        text = excerpt.text
        if command == r"\let" and (found := _LET.match(text, at)):
            if found[2] in self.known:
                self.known[found[1]] = self.known[found[2]]
            elif found[2] != r"\relax":
                self.known[found[1]] = Macro(found[2])
            return found.end()
        plain = command in (r"\def", r"\gdef", r"\edef")
        if not (plain or command in (*_NEW_COMMANDS, r"\DeclareMathOperator", r"\DeclarePairedDelimiter")):
            return None
        if self.total > limits.CHARACTERS or not (found := (_DEF if plain else _NEW).match(text, at)):
            return None
        if not (read := group(excerpt, found.end())):
            self.total += limits.EXPANSION  # that was searched for its end
            return None
        name, body, end = found["bare"] or found["braced"], read[0].text, read[1]
        if plain:
            opening, *delimiters = (part.strip() for part in re.split(r"#\d", found["pattern"]))
            self.known[name] = Macro(body, tuple(delimiters), opening)
        elif command == r"\DeclareMathOperator":
            self.known[name] = Macro(rf"\operatorname{{{body}}}")
        elif command == r"\DeclarePairedDelimiter" and (closing := group(excerpt, end)):
            self.known[name], end = Macro(rf"\left{body} #1\right{closing[0].text}", ("",)), closing[1]
        elif name not in (r"\left", r"\right"):
            self.known[name] = Macro(body, ("",) * int(found["count"] or 0), default=found["default"])
        return end


def group(excerpt: Excerpt, at: int) -> tuple[Excerpt, int] | None:
    """What stands in the next braces, or else the next token; and where it ends."""
    text = excerpt.text
    at += len(_SPACE.findall(text, at, at + 80)[0])
    if text[at : at + 1] != "{":
        end = found.end() if (found := _COMMAND.match(text, at)) else at + 1
        return (excerpt[at:end], end) if at < len(text) and text[at] != "}" else None
    depth = 0
    for found in _BRACES.finditer(text, at, at + limits.EXPANSION):
        if not (depth := depth + (found[0] == "{") - (found[0] == "}")):
            return excerpt[at + 1 : found.start()], found.end()
    return None


def _arguments(macro: Macro, excerpt: Excerpt, at: int, call: Excerpt) -> tuple[list[Excerpt], int] | None:
    text, arguments, delimiters = excerpt.text, [], list(macro.delimiters)
    at += bool(delimiters) and text[at : at + 1] == "*"
    if macro.default is not None and delimiters:
        if text[at : at + 1] == "[":
            delimiters[0], at = "]", at + 1
        else:
            arguments, delimiters = [call.standing_for(macro.default)], delimiters[1:]
    elif macro.opening:
        if not (found := re.compile(rf"\s*{re.escape(macro.opening)}").match(text, at)):
            return None
        at = found.end()
    for delimiter in delimiters:
        if not (read := _delimited(excerpt, at, delimiter) if delimiter else group(excerpt, at)):
            return None
        arguments.append(read[0])
        at = read[1]
    return arguments, at


def _delimited(excerpt: Excerpt, at: int, delimiter: str) -> tuple[Excerpt, int] | None:
    depth, marks = 0, re.compile(rf"{re.escape(delimiter)}|\\.|[{{}}]", re.DOTALL)
    for found in marks.finditer(excerpt.text, at, at + limits.EXPANSION):
        if found[0] == delimiter and not depth:
            return excerpt[at : found.start()], found.end()
        depth += (found[0] == "{") - (found[0] == "}")
    return None
