"""What a document says about its names, as people spell it: shapes, assumptions and variables."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from derive.core.nodes import SYMMETRIES, Shape
from derive.documents.excerpt import Excerpt
from derive.documents.unreadable import Unreadable, located
from derive.documents.words import vocabulary as words
from derive.documents.words.descriptions import INVERTIBLE, QUALITIES, SIZE, described, describes_further
from derive.documents.words.phrases import CHINESE, Phrases
from derive.documents.words.sentences import Sentence, parted
from derive.documents.words.stretches import formulas_in
from derive.message import Message
from derive.notation.declarations import declared
from derive.notation.syntax import NAME

# The qualities that are no assumption of a symbol's own, as relations about it.
_RELATIONS = {
    "skew": "{0}' = -{0}",
    "total": "sum({0}) = 1",
    "diagonal": "diag(diag({0})) = {0}",
    "idempotent": "{0}*{0} = {0}",
}
_SQUARE = (*SYMMETRIES, "square", "invertible", "orthogonal", "skew", "diagonal", "idempotent")
_IMPLYING = (SYMMETRIES, ("positive", "probability"), ("binary", "probability", "one-hot"))  # weakest first
_OPENING = (
    words.SUPPOSING | words.CONSTRAINING | words.SINCE | words.WHERE | words.LISTING
    | Phrases("- | * | • | : | 设 | we | that | let | here | and | also | data")
)  # fmt: skip
_STIPULATING = words.SUPPOSING | words.CONSTRAINING | words.WHERE | Phrases("let | given")
_JOINTS = Phrases(", | ; | and | where | with") | words.CONCLUDING
# Between two declarations that only spaces part, as in "X: n x d  w: d" and "X (n, d)  w (d,)"
_UNMARKED = re.compile(rf"\.(?: |$)|(?<=[\w)]) +(?={NAME}\s*:)|(?<=\)) +(?={NAME} ?\()")
_SHAPE_OF = re.compile(rf"\b(?:shape|size)\(({NAME})\)|({NAME})\.shape")
_SUBJECT = re.compile(rf"[^\W\d{CHINESE}][^\W{CHINESE}]*\s*")
_LAST_NAME = re.compile(rf"(?<![^\s:{CHINESE}])([^\W\d{CHINESE}][^\W{CHINESE}]*)\s*$")
_NOUNS = Phrases("scalar | vector | matrix | 标量 | 向量 | 矩阵")
_COPULA = Phrases("is | are | be | has | have | 是 | 为")
_APPOSITION = re.compile(r", (?:the|our|an?) [\w '-]+, (?=(?:is|are|has) )")
_PREPOSITIONS = Phrases("of | for | by | in | to | on | at | from | than | times | plus | minus | 的")
_PARTS = Phrases("row of | rows of | entry of | entries of | element of | elements of")
_OF_PARTS = ("one-hot", "probability", "binary", "sign", "positive")  # what the whole has if each part has
# The qualities that often decide a line, with the words that suggest them
_SUGGESTIVE = {
    "symmetric": QUALITIES["positive-definite"] | QUALITIES["positive-semidefinite"] | QUALITIES["symmetric"]
    | QUALITIES["diagonal"] | Phrases("covariance | scatter | kernel matrix | gram matrix | 协方差"),
    **{kind: QUALITIES[kind] for kind in ("one-hot", "probability", "orthonormal", "binary", "sign")},
}  # fmt: skip
_NAMES = re.compile(rf"[\s:=]*({NAME}(?:(?:\s*,\s*|\s+){NAME})*)")
_SIGNS = {"<": "<", "<=": "<=", "≤": "<=", ">": ">", ">=": ">=", "≥": ">=", "≠": "!=", "!=": "!="}
_COMPARING = Phrases(*_SIGNS)
_TO_ZERO = Phrases("> 0 | >= 0 | ≥ 0")


@dataclass
class Declarations:
    """`used` holds the names in the formulas. A sentence about any other word is prose.

    `domain` holds formulas that must have a value, such as inv(X'*X), and `relations` those that must hold.
    `unread` holds the formulas in sentences that declare nothing.
    """

    used: set[str]
    shapes: dict[str, Shape] = field(default_factory=dict)
    assume: dict[str, str] = field(default_factory=dict)
    square: set[str] = field(default_factory=set)
    variables: list[str] = field(default_factory=list)
    domain: list[Excerpt] = field(default_factory=list)
    relations: list[tuple[Excerpt, str, Excerpt]] = field(default_factory=list)
    unread: list[tuple[Sentence, list[str]]] = field(default_factory=list)
    afterthoughts: set[str] = field(default_factory=set)  # names whose assumption may be meant as a claim
    unsupported: dict[str, Excerpt] = field(default_factory=dict)
    places: dict[str, Excerpt] = field(default_factory=dict)
    suggested: dict[str, str] = field(default_factory=dict)  # what a sentence with the name in it speaks of

    def read(self, sentence: Sentence, late: bool = False) -> None:
        """In a `late` sentence, after a claim, an inequality is a claim too."""
        hedged = sentence.hedged
        insisted = bool(words.SUPPOSING.opens(sentence.excerpt.text)) and not hedged and not sentence.reason
        stipulated = insisted or not late or bool(_STIPULATING.within(sentence.line))
        text = self._without_variables(sentence.excerpt).sub(_SHAPE_OF, r"\1\2").sub("(?<![<>!])=", ":")
        self._suggest("" if hedged else QUALITIES["skew"].cut_from(text.text))
        for names, description in self._clauses(text):
            known = [name for name in names if name in self.used]
            subject = description.standing_for(" ".join([*names[-1:], ""]))
            clause = Excerpt.join([subject, description]) if description.text else description
            compared = _COMPARING.opens(description.text) and not re.search(
                r"[<>=≥≠]\s*0\W*$", description.text
            )
            before = set(self.places)
            understood = [self._describe(name, description, hedged) for name in known if not compared]
            self.afterthoughts.update(() if stipulated else set(self.places) - before)
            if understood and all(understood):
                clause = clause.sub(Phrases("# * # $").pattern, "")
            elif INVERTIBLE.within(clause.text) if hedged else self._condition(clause, stipulated):
                continue
            elif (insisted and (known or not names)) or (known and _is_terse(description.text)):
                raise not_understood(description)
            if formulas := [each for each in formulas_in(clause.text, self.used) if not _gives_a_sign(each)]:
                self.unread.append((sentence, formulas))

    def _suggest(self, text: str) -> None:
        if (article := words.ARTICLES.opens(text)) and not words.VERB.opens(text, article.end()):
            text = text[article.end() :]
        for quality, phrases in _SUGGESTIVE.items():
            names = (name.strip() for name in _SUBJECT.findall(text)) if phrases.within(text) else ()
            self.suggested |= {name: quality for name in names if name in self.used}

    def _without_variables(self, text: Excerpt) -> Excerpt:
        cues = [words.VARIABLES.opens(text.text), *words.WITH_RESPECT_TO.each(text.text)]
        named = [(cue, names) for cue in cues if cue and (names := _NAMES.match(text.text, cue.end()))]
        self.variables += [n for _, names in named for n in re.findall(NAME, names[1]) if n in self.used]
        for cue, names in reversed(named):
            text = Excerpt.join(
                [text[: cue.start()], text[cue.start() :].standing_for(";"), text[names.end() :]]
            )
        return text

    def _clauses(self, text: Excerpt) -> list[tuple[list[str], Excerpt]]:
        """Names with what is said of them. A comma may part names, sizes or clauses."""
        clauses, waiting = list[tuple[list[str], Excerpt]](), list[str]()
        for _, piece in parted(text.sub(_APPOSITION, " ").sub(_UNMARKED, ";"), _JOINTS):
            while opening := _OPENING.opens(piece.text):
                piece = piece[opening.end() :].strip()
            last = _LAST_NAME.search(piece.text)
            if last and last[1] in self.used and _is_attribute(piece.text[: last.start()]):
                clauses.append(([last[1]], piece[: last.start()].strip()))
                continue
            piece = piece[self._subject(piece.text) :]
            subject = _SUBJECT.match(piece.text)
            name, rest = (subject[0].strip(), piece[subject.end() :]) if subject else ("", piece)
            spaced = name and piece.text[len(name) :].startswith(" ") and rest.text[0].isalnum()
            if rest.text and not (spaced or words.VERB.opens(rest.text) or _is_said(rest.text[0])):
                name = ""
            if piece.text and clauses and not waiting and self._continues(*clauses[-1], piece.text, name):
                clauses[-1] = clauses[-1][0], Excerpt.join([clauses[-1][1], piece.standing_for(" "), piece])
            elif name and name == piece.text:
                waiting.append(name)
            elif name and (name in self.used or words.VERB.opens(rest.text) or len(name) == 1):
                clauses.append(([*waiting, name], rest))
                waiting = []
            elif piece.text:
                clauses.append(([], piece))
        return clauses

    def _subject(self, clause: str) -> int:
        """Where the name starts that a clause is about, as in "The Gram matrix K is symmetric"."""
        verb = _COPULA.within(clause)
        named = verb and _LAST_NAME.search(clause, 0, verb.start())
        if (
            not verb
            or not named
            or named[1] not in self.used
            or self.used.intersection(re.findall(NAME, clause[: named.start()])) - {"A", "a"}
        ):
            return 0
        before, said = clause[: named.start()], described(clause[verb.start() :])
        if _PARTS.closes(before):
            own = said and said.sizes is None and set(said.qualities) <= set(_OF_PARTS)
            return named.start() if own else 0
        return 0 if _PREPOSITIONS.within(before) or not said else named.start()

    def _continues(self, names: list[str], description: Excerpt, piece: str, name: str) -> bool:
        if SIZE.spells(piece):
            verb = words.VERB.opens(description.text)
            one_size = SIZE.spells(description.text[verb.end() if verb else 0 :])
            return bool(one_size and names and (names[0][0].isupper() or piece not in self.used))
        return name not in self.used - {"n", "d"} and describes_further(piece)

    def _describe(self, name: str, description: Excerpt, hedged: bool) -> bool:
        if (said := described(description.text)) is None:
            return False
        if said.unsupported and not hedged:
            self.unsupported[name] = description
        if said.sizes is not None:
            with located(description):
                shape = declared({name: said.sizes})[name]
            if self.shapes.setdefault(name, shape) != shape:
                raise Unreadable(description, Message("worksheets.two-shapes", name=name))
        for quality in said.qualities if not hedged else ():
            self._assume(name, quality, description)
        return True

    def _assume(self, name: str, kind: str, description: Excerpt) -> None:
        def spelled(text: str) -> Excerpt:
            return description.standing_for(text.format(name))

        if kind in _SQUARE:
            self.square.add(name)
        if kind in ("invertible", "full-rank"):
            self.domain.append(spelled("inv({0})" if kind == "invertible" else "inv({0}'*{0})"))
        elif kind in _RELATIONS:
            left, right = map(spelled, _RELATIONS[kind].split(" = "))
            self.relations.append((left, "=", right))
        elif kind not in ("square", "constant"):
            kind = "orthonormal" if kind == "orthogonal" else kind
            kinds = {kind, self.assume.get(name, kind)}
            implying = next((chain for chain in _IMPLYING if kinds <= set(chain)), (kind,))
            if not kinds <= set(implying):
                problem = Message("worksheets.two-kinds", name=name, kinds=sorted(kinds))
                raise Unreadable(description, problem, declares=True)
            self.assume[name], self.places[name] = max(kinds, key=implying.index), description

    def _condition(self, clause: Excerpt, stipulated: bool) -> bool:
        """Inequalities such as n > d or 0 < p < 1, or that a formula is invertible."""
        if found := QUALITIES["invertible"].closes(clause.text):
            formula = clause.text[: found.start()].strip().removesuffix(" is")
            readable = bool(formula) and not _has_words(formula)
            self.domain += [clause.standing_for(f"inv({formula})")] * readable
            return readable
        signs, sides = zip(*parted(clause, _COMPARING), strict=True)
        if len(sides) < 2 or _has_words(clause.text) or not all(side.text for side in sides):
            return False
        if not stipulated and not all(re.fullmatch(rf"{NAME}|-?[\d.]+", side.text) for side in sides):
            return False
        self.relations += [(a, _SIGNS[s], b) for a, s, b in zip(sides, signs[1:], sides[1:], strict=False)]
        return True


def _is_attribute(text: str) -> bool:
    """As the words before the name in "a scalar c" and "symmetric matrix A" are."""
    noun = _NOUNS.closes(text)
    return (
        bool(noun)
        and described(text if not words.ARTICLES.opens(text) else text.partition(" ")[2]) is not None
    )


def _is_said(first: str) -> bool:
    """Can what is said of a name start so?"""
    return first in "([>≥≻⪰≽!≠" or bool(re.match(f"[{CHINESE}]", first))


def _has_words(text: str) -> bool:
    return bool(re.search(r"\w\s+\w", text))


def _is_terse(description: str) -> bool:
    """As in "X: n x", which can only be meant as a declaration."""
    return description.startswith((":", "∈")) and not re.search(r"[^\W\d]{3}", description)


def _gives_a_sign(clause: str) -> bool:
    """As in "lam > 0", and not "x'*A*x > 0"."""
    clause = clause.strip("()")
    signed = Phrases("@ != 0 | @ ≠ 0").spells(clause) or _TO_ZERO.closes(clause)
    return bool(signed) and not set(clause) & set("*'/(")


def not_understood(description: Excerpt) -> Unreadable:
    return Unreadable(
        description, Message("worksheets.not-understood"), Message("worksheets.declare"), declares=True
    )
