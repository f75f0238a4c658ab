"""What the author tells us in comments, in the words that a derivation file declares things with."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from derive.core.nodes import Dim
from derive.documents.formats.plain import narrowed
from derive.documents.formulas.chains import chains
from derive.documents.formulas.spelling import respelled
from derive.documents.formulas.typed import as_latex
from derive.documents.pieces import SWITCHES, Piece
from derive.documents.statements import Section, Side
from derive.documents.unreadable import Unreadable
from derive.documents.words.declarations import Declarations
from derive.documents.words.sentences import Sentence
from derive.notation.syntax import NAME


@dataclass
class Comments:
    """Each holds from the start of its section until another replaces it. `unread` were not understood."""

    shapes: dict[str, tuple[Dim, ...]] = field(default_factory=dict)
    assume: dict[str, str] = field(default_factory=dict)
    equations: list[tuple[Side, Side]] = field(default_factory=list)
    unread: list[Piece] = field(default_factory=list)

    def read(self, section: Section) -> None:
        for piece in section.pieces:
            if piece.kind == "comment" and piece.directive not in SWITCHES:
                for clause in re.finditer("[^;；]+", piece.text):
                    if not self._understood(
                        Piece("comment", piece.excerpt[slice(*clause.span())].strip()), section
                    ):
                        self.unread.append(piece)

    def _understood(self, piece: Piece, section: Section) -> bool:
        if re.search("(?<![<>!])=", piece.text):
            return self._equation(piece, section)
        plain = re.sub(r"\\(?:mathbf|boldsymbol|bm|vec|mathcal)\s*\{?\\?(\w+)\}?", r"\1", piece.text)
        plain = re.sub(r"\\(?!in\b|times|mathbb)|\$", "", re.sub(r"_\{(\w+)\}", r"_\1", plain))
        plain = re.sub(r"\\(hat|bar|tilde)\s*\{?(\w+)\}?", r"\2_\1", plain)
        subjects = re.split(r"\b(?:is|are|has|in)\b|[:∈是为>]|\\in", plain)
        own = Declarations(
            {name for part in subjects[:-1] for name in re.findall(rf"({NAME})\s*(?=,|$|and\b)", part)}
        )
        try:
            own.read(Sentence(narrowed(piece.excerpt.standing_for(f"assume {' '.join(plain.split())}"))))
        except Unreadable:
            return False
        self.shapes |= {name: tuple(dim for dim in shape) for name, shape in own.shapes.items()}
        self.assume |= own.assume
        for left, sign, right in own.relations:
            text = f"{left.text} = {right.text}".replace("'", "^T")
            if sign == "=":
                self._equation(Piece("comment", piece.excerpt.standing_for(text)), section)
        return bool(own.shapes or own.assume or own.relations or own.domain)

    def _equation(self, piece: Piece, section: Section) -> bool:
        text = piece.excerpt.sub(r"(?i)^\s*(?:assume|let|given)\b|\$", " ")
        found = chains(respelled(text if "\\" in text.text else as_latex(text)))
        pairs = [
            [Side(side, section, piece) for side in chain.sides] for chain in found if chain.signs == ["="]
        ]
        self.equations += [(left, right) for left, right in pairs if left.tree and right.tree]
        return bool(pairs) and all(side.tree for pair in pairs for side in pair)
