"""Text for a stream that lacks some characters, as a pipe or a file on Windows does."""

from __future__ import annotations

import re
import sys
import unicodedata
from typing import Any

# The superscripts are not listed: they are spelled from their Unicode decomposition, as Greek is by name.
_ASCII = {
    "✓": "[ok]",
    "✗": "[wrong]",
    "×": "x",
    "·": "*",
    "⊙": ".*",
    "−": "-",
    "—": "-",
    "…": "...",
    "≠": "!=",
    "≤": "<=",
    "≥": ">=",
    "≈": "~",
    "±": "+/-",
    "→": "->",
    "←": "<-",
    "⇒": "=>",
    "∂": "d",
    "∇": "grad ",
    "∞": "inf",
    "‖": "||",
    "⟨": "<",
    "⟩": ">",
}


def encodable(text: str, stream: Any = None) -> str:
    """`text`, with ASCII for each character that `stream`, or else standard output, cannot encode."""
    encoding = getattr(stream or sys.stdout, "encoding", None) or "utf-8"

    def spelled(found: re.Match[str]) -> str:
        return found[0] if found[0].encode(encoding, "ignore") else _in_ascii(found[0])

    return re.sub(r"[^\0-\x7f]", spelled, text)


def _in_ascii(character: str) -> str:
    if character in _ASCII:
        return _ASCII[character]
    if greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(character, "")):
        name = greek[2].lower().replace("lamda", "lambda")
        return name if greek[1] == "SMALL" else name.title()
    lead = {"<super>": "^", "<sub>": "_"}.get(unicodedata.decomposition(character).partition(" ")[0], "")
    parts = [part for part in unicodedata.normalize("NFKD", character) if not unicodedata.combining(part)]
    return (
        lead + "".join(_ASCII.get(part, part) for part in parts).encode("ascii", "backslashreplace").decode()
    )
