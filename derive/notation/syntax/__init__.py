"""Text or LaTeX to a syntax tree that remembers its places. It is parsed, never executed."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection

from derive.errors import InputError, NotationError
from derive.message import Message
from derive.notation.syntax.commands import GREEK
from derive.notation.syntax.grammar import Parser
from derive.notation.syntax.latex import LatexParser
from derive.notation.syntax.plain import PlainParser
from derive.notation.syntax.tree import MAX_DEPTH, MAX_LENGTH, NAME, Syntax, fault, with_exp

__all__ = ["MAX_DEPTH", "MAX_LENGTH", "NAME", "Syntax", "fault", "read", "read_latex", "with_exp"]

_LATEX = re.compile(r"\$|\\(?:[A-Za-z]{2,}|[|\[({,; ])")
_PLAIN = re.compile(r"[*@]|(?<![^\W\d])(?:sum|prod|norm\d?|mean)[_(]")
_SCRIPT = re.compile(r"[_^]\{|\^T|\b[^\W\d_]_[^\W_](?: [^\W\d_]|\()")
_SPACED = re.compile(r"[\w)] [\w(]")  # as in 2 A x, which is LaTeX if its names are known
_TRANSPOSED = re.compile(r"\^(T[^\W\d_]\w*)")  # as in w^Tx


def read(text: str, names: Collection[str] = (), grammar: Callable[[str], Parser] = PlainParser) -> Syntax:
    """The tree of plain text or of LaTeX, whichever it is. `names` are known to be one word each.

    `grammar` is that of plain text.
    """
    _check_length(text)
    # Plain text may have a Greek letter's command, as in \lambda*w, and LaTeX needs none, as in x^T A x.
    plain, commands = _PLAIN.search(text), _LATEX.findall(text)
    if commands and not (plain and all(command[1:] in GREEK for command in commands)):
        return read_latex(text, names)
    spaced = _SPACED.search(text) and all(word in names for word in re.findall(NAME, text))
    either = bool(commands) or ((_SCRIPT.search(text) or spaced) and not plain)
    if either and any(word not in names for word in _TRANSPOSED.findall(text)):
        return read_latex(text, names)
    try:
        return grammar(text).whole()
    except NotationError:
        if not either:
            raise
    return read_latex(text, names)


def read_latex(text: str, names: Collection[str] = ()) -> Syntax:
    """The tree of text that is known to be LaTeX, in which letters side by side are a product."""
    _check_length(text)
    return LatexParser(text, names).whole()


def _check_length(text: str) -> None:
    if len(text) > MAX_LENGTH:
        raise InputError(Message("notation.too-long", length=len(text), limit=MAX_LENGTH))
