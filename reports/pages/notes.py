"""An author's document as blocks, with its steps marked in place. None of their markup gets through."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from derive.message import Code, Math, Message
from derive.notes.marked import Notes, Passage, formula
from derive.step import Remark, Step
from reports.document import Block, Heading, Lines, Listing, Paragraph, Table

# While prose is parsed, a character that no font has holds the place of each formula.
_OPEN, _CLOSE = "\ue000", "\ue001"
_HELD = re.compile(f"{_OPEN}(\\d+){_CLOSE}")
_UNSAFE = re.compile(
    r"\^\^|(?<!\\)[$%#]|\\(?:href|url|(?:re|provide)?(?:new)?command|def|let|html\w*|class|style|label|(?:eq)?ref|tag)\b"
)


@lru_cache(maxsize=4096)
def _is_typesettable(latex: str) -> bool:
    """The converter knows only commands that draw something, so what it accepts is safe in LaTeX too."""
    from math_core import LatexError

    from reports.formats.html import mathml

    try:
        return not _UNSAFE.search(latex) and ("merror" not in mathml(Math("", latex), True))
    except (LatexError, RecursionError):
        return False


def _typeset(written: Math) -> str:
    """As it was typed, if it cannot be typeset."""
    latex = re.sub(
        r"\\(?:label|tag\*?)\s*\{[^{}]*\}|\\(?:nonumber|notag)\b|[\u200b\ufeff]", "", written.latex
    )
    latex = re.sub(r"\\(begin|end)\{(?:align|split|gather|eqnarray|multline)\*?\}", r"\\\1{aligned}", latex)
    latex = " ".join(
        re.sub(
            r"\\(?:begin|end)\{equation\*?\}|\\mathop(?![a-z])|(?<!\\sum)(?<!\\prod)\\limits", "", latex
        ).split()
    )
    return Math(written, latex) if not latex or _is_typesettable(latex) else Code(written)


def _row(row: Step | Remark) -> Step | Remark:
    if isinstance(row, Remark):
        return replace(row, text=_typeset(row.text)) if isinstance(row.text, Math) else row
    if (verdict := row.verdict) is not None:
        row = replace(row, verdict=replace(verdict, message=_with_math(verdict.message)))
    lead, body = _typeset(row.lead), _typeset(row.body)
    if not (isinstance(lead, Math) and isinstance(body, Math)):
        return replace(row, lead=Math(""), body=Math(row.text), prove=row.proof)
    # A lead is aligned if its text is short, so that text should be as long as what is seen.
    seen = re.sub(r"\\(?:math\w+|boldsymbol|[cd]?frac|left|right)|[{}_^\s]", "", lead)
    return replace(row, lead=Math(re.sub(r"\\[A-Za-z]+", "x", seen), lead.latex), body=body, prove=row.proof)


def _with_math(message: Message) -> Message:
    """With the parts of a formula that it quotes typeset."""

    def shown(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(shown, value))
        return (
            _typeset(formula(value))
            if isinstance(value, Code)
            else _with_math(value)
            if isinstance(value, Message)
            else value
        )

    return Message(message.key, **{name: shown(value) for name, value in message.arguments.items()})


def blocks(notes: Notes) -> list[Block]:
    passages = notes.passages
    source = "".join(_held(k, passage, notes.markup) for k, passage in enumerate(passages))
    return list(
        _latex(source, passages)
        if notes.markup == "latex"
        else _markdown(source, passages)
        if notes.markup == "markdown"
        else _plain(source.split("\n"), passages)
    )


def _held(number: int, passage: Passage, markup: str) -> str:
    if passage.kind == "heading":
        return "#" * passage.level + " " if markup == "markdown" else f"\n\n{_OPEN}{_OPEN}"
    if passage.kind == "break":
        return "\n\n"
    if passage.kind == "math" or passage.display:
        return f"{_OPEN}{number}{_CLOSE}"
    return re.sub(f"[{_OPEN}{_CLOSE}]", "", passage.text)


def _latex(source: str, passages: Sequence[Passage]) -> Iterator[Block]:
    from pylatexenc.latex2text import LatexNodes2Text

    converter = LatexNodes2Text()
    for paragraph in re.split(r"\n\s*\n|(?=\\item\b)", source):
        paragraph = re.sub(
            r"\\(?:begin|end)\{[\w*]+\}|\\(?:maketitle|tableofcontents)\b|\\(?:label|includegraphics(?:\[[^\]]*\])?)\{[^{}]*\}",
            "",
            paragraph,
        )
        try:
            text = converter.latex_to_text(paragraph)
        except Exception:  # it raises whatever its own code meets in markup that it does not expect
            text = paragraph
        yield from _plain(
            [text if len(_HELD.findall(text)) == len(_HELD.findall(paragraph)) else paragraph], passages
        )


def _plain(paragraphs: Sequence[str], passages: Sequence[Passage]) -> Iterator[Block]:
    for text in paragraphs:
        if text.strip().startswith(_OPEN * 2):
            yield Heading(_run(_pieces(text.strip()[2:], passages)))
        else:
            yield from _paragraph([text], passages)


def _markdown(source: str, passages: Sequence[Passage]) -> Iterator[Block]:
    from markdown_it import MarkdownIt

    tokens, bullet, rows = (
        MarkdownIt("commonmark").enable("table").disable(["html_block", "code"]).parse(source),
        "",
        list[list[str]](),
    )
    for before, token in zip([None, *tokens], tokens, strict=False):
        within = before.type if before else ""
        if token.type == "list_item_open":
            bullet = f"{token.info}. " if token.info else "• "
        elif token.type == "tr_open":
            rows.append([])
        elif token.type == "table_close":
            yield Table("", rows[0], rows[1:], len(rows[0]))
            rows = []
        elif token.type == "fence":
            yield Listing(token.content.rstrip())
        elif token.type == "inline" and within in ("heading_open", "th_open", "td_open"):
            text = _run([piece for word in _words(token) for piece in _pieces(word, passages)])
            if within == "heading_open":
                yield Heading(text)
            else:
                rows[-1].append(text)
        elif token.type == "inline":
            yield from _paragraph([bullet, *_words(token)], passages)
            bullet = ""


def _words(inline: Any) -> Iterator[str]:
    """A link is reduced to its text, an image to its description, and HTML to what is between its tags."""
    for token in inline.children or ():
        if token.type == "code_inline":
            yield Code(token.content)
        elif token.type == "image":
            yield Message("notes.image", text=token.content)
        elif token.type in ("softbreak", "hardbreak"):
            yield " "
        elif token.type == "text":
            yield token.content


def _pieces(text: str, passages: Sequence[Passage]) -> list[str]:
    if type(text) is not str:
        return [text]
    parts = _HELD.split(text)
    return [_typeset(formula(passages[int(part)].text)) if k % 2 else part for k, part in enumerate(parts)]


def _run(pieces: Sequence[str]) -> Message:
    return Message("notes.run", parts=list(pieces))


def _paragraph(words: Sequence[str], passages: Sequence[Passage]) -> Iterator[Block]:
    """A formula breaks it if it is displayed, or if it claims something."""
    run, rows = list[str](), list[Step | Remark]()

    def flushed() -> Iterator[Block]:
        if re.search(r"\w", "".join(run)):
            yield from [Lines(list(rows))] if rows else []
            yield Paragraph(_run([run[0].lstrip(" ,.，。") if type(run[0]) is str else run[0], *run[1:]]))
            rows.clear()
        run.clear()

    for word in words:
        for k, part in enumerate(_HELD.split(word) if type(word) is str else [word]):
            passage = passages[int(part)] if k % 2 else None
            if passage is None:
                run.append(re.sub(r"\s+", " ", part) if type(part) is str else part)
            elif passage.display or any(row.status not in (None, "definition") for row in passage.rows):
                yield from flushed()
                if passage.kind == "code":
                    yield Listing(passage.text)
                else:
                    rows += map(_row, passage.rows or [Remark(0, formula(passage.text))])
            else:
                run.append(_typeset(formula(passage.text)))
    yield from flushed()
    yield from [Lines(rows)] if rows else []
