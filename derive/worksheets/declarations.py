"""What a derivation says about its names, as people spell it: shapes, assumptions, variables."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from derive.core.nodes import Shape
from derive.errors import InputError
from derive.notation.parse import declared
from derive.notation.syntax import NAME
from derive.worksheets.source import Span

_SIZE = r"(?:[^\W\d_](?:_\w+|\d*)|\d+)(?!\w)"
_BY = r"(?:\s*×\s*|[\s-]+(?:x|by|\\times|times)[\s-]+)"
_REALS = r"(?:\\mathbb\{R\}|R|ℝ)"
# The first of these that is found in a description gives the sizes.
_SHAPES = (
    rf"(?<!\w)({_SIZE}){_BY}({_SIZE})",
    r"^(\w+)(?: ?× ?| x )(\w+)$",
    r"^([a-z]|\d+) ?\* ?([a-z]|\d+)$",
    r"(?<!\w)([^\W\d_]|\d+)x([^\W\d_]|\d+)(?!\w)",
    r"[(\[]\s*(\w+)\s*,\s*(\w+)\s*[)\]]",
    r"(?<!\w)(\w+) rows\W+(?:and )?(\w+) columns",
    rf"^({_SIZE})[ ,]+(?!x)({_SIZE})$(?<!^a .)",
    rf"(?:^|\s)[(\[]\s*({_SIZE}|\w+(?=,))\s*,?\s*[)\]]$",
    rf"^{_REALS}$",
    rf"(?<!\w){_REALS}\^?[({{]?({_SIZE})",
    rf"\b(?:length|size|dimension|dim|shape)\s+({_SIZE})",
    rf"(?<![\w'])(?!a )({_SIZE})[- ](?:dim\w*|vector|long|entries|elements|components)",
    rf"^(?:(?:column |row )?vector |an? )?({_SIZE}|n_\w+)$",
    r"\b(?:scalars?|numbers?|real$|reals$|float)|^\(\s*\)$|^$|标量",
)
_KINDS = {
    "positive-definite": r"\b(?:positive[- _]?(?:semi-?)?definite|pos\.? ?def|s?pd|psd)\b|≻\s*0|半?正定",
    "symmetric": r"\bsym(?:m|metric)?\b|对称",
    "sign": r"\{\s*(?:[-−]1\s*,\s*\+?1|\+?1\s*,\s*[-−]1|±1)\s*\}|±1|[-−]1 or \+?1\b|^sign$",
    "binary": r"\bbinary\b|\{\s*0\s*,\s*1\s*\}|\b0 or 1\b",
    "positive": r"\b(?:positive|non-?negative)\b|(?:>=?|≥)\s*0(?![.\d])|为正",
    "invertible": r"\b(?:invertible|non-?singular)\b|可逆",
    "full-rank": r"\bfull[- ](?:column[- ])?rank\b|列满秩",
    "square": r"\bsquare\b",
    "constant": r"\b(?:constants?|fixed|non-?zero)\b|(?:!=|≠)\s*0",
}
_UNSUPPORTED = (
    r"\b(?:orthogonal|orthonormal|diagonal|triangular|idempotent|skew|anti)\b"
    r"|\bnegative(?:$|[- ]\w*definite)|[-±]1\s*[,}]"
)
_ASIDE = r"\b(?:not|non-?symm\w+|whose|that|which|for|if|when|unless|of(?! full| binary))\b|不"
_PLAIN_WORDS = r"\b(?:scalars?|vectors?|matri\w+|real|column|row|length|size|shape|dim\w*|times|mathbb)\b"
_OPENING = (
    r"(?i)^(?:[-*•]\s+|假设|其中|设|(?:we|assum\w+|suppose|that|let|since|because|given|here|where|with|and|also"
    r"|shapes?|sizes?|dims?|dimensions?|data)\b:?\s*)*"
)
_VERB = r"(?::|∈|\\in\b|是|为|(?<=\s)(?:is|are|in|be|has|have)\b)"
_WRT = (
    r"(?i)(?:\bw\.?r\.?t\b\.?|\bwith respect to\b|^variables?\b|^over\b)[\s:=]*"
    rf"({NAME}(?:(?:\s*,\s*|\s+and\s+|\s+){NAME})*)"
)
_JOINT = rf"[,;]|\.(?: |$)|\band\b|\b(?=where |with )|(?<=[\w)]) +(?={NAME}\s*:)|(?<=\)) +(?={NAME} ?\()"
KEYWORD = r"(?i)(?:assum\w+|suppose|shapes?|sizes?|dims?|dimensions?|variables?|w\.?r\.?t\.?)[\s:]|假设"


@dataclass
class Declarations:
    """`used` holds the names in the formulas. A remark about any other word is prose.

    `domain` holds formulas that must have a value, such as inv(X'*X).
    """

    used: set[str]
    shapes: dict[str, Shape] = field(default_factory=dict)
    assume: dict[str, str] = field(default_factory=dict)
    square: set[str] = field(default_factory=set)
    variables: list[str] = field(default_factory=list)
    domain: list[Span] = field(default_factory=list)
    unsupported: dict[str, Span] = field(default_factory=dict)
    places: dict[str, Span] = field(default_factory=dict)

    def read(self, line: Span) -> None:
        for found in re.finditer(_WRT, line.text):
            self.variables += [name for name in re.findall(NAME, found[1]) if name in self.used]
        insisted = bool(re.match(r"(?i)assum|suppose|假设", line.text))
        line = line.sub(_WRT, ";").sub(rf"\b(?:shape|size)\(({NAME})\)|({NAME})\.shape", r"\1\2")
        line = line.sub(rf"\b({NAME})\s*=\s*\1'|\b({NAME})'\s*=\s*\2\b", r"\1\2 symmetric")
        line = line if insisted else line.sub(r"(?<![<>!])=", ":")
        for names, description in self._clauses(line):
            known = [name for name in names if name in self.used]
            understood = [self._describe(name, description) for name in known]
            if not (known and all(understood)) and not self._condition(names, description):
                terse = not re.search(r"[^\W\d]{3}", description.text) and description.text.startswith(
                    (":", "∈")
                )
                if (insisted and (known or not names)) or (known and terse):
                    raise not_understood(description)

    def _clauses(self, line: Span) -> list[tuple[list[str], Span]]:
        """Names with what is said of them. A comma may part names, sizes or clauses."""
        clauses: list[tuple[list[str], Span]] = []
        waiting: list[str] = []
        for _, piece in line.split(_JOINT):
            piece = piece.sub(_OPENING, "").strip()
            head = re.match(rf"({NAME}?)\s*(?={_VERB}|[(\[>≥≻!≠]|(?<=\s)\w|$)", piece.text)
            name = head[1] if head else ""
            if piece.text and clauses and not waiting and self._continues(*clauses[-1], piece.text, name):
                clauses[-1] = clauses[-1][0], clauses[-1][1] + piece
            elif name and name == piece.text:
                waiting.append(name)
            elif head and (name in self.used or re.match(_VERB, piece.text[head.end() :]) or len(name) == 1):
                clauses.append(([*waiting, name], piece[head.end() :]))
                waiting = []
            elif piece.text:
                clauses.append(([], piece))
        return clauses

    def _continues(self, names: list[str], description: Span, piece: str, name: str) -> bool:
        if re.fullmatch(_SIZE, piece):
            one_size = re.fullmatch(rf"{_VERB}?\s*{_SIZE}", description.text)
            return bool(one_size and names and (names[0][0].isupper() or piece not in self.used))
        qualities = "|".join([*_KINDS.values(), _UNSUPPORTED, r"\w+ columns", rf"\w+{_BY}\w+"])
        return name not in self.used - {"n", "d"} and bool(
            re.match(rf"(?:is |has |an? )*(?:{qualities})", piece)
        )

    def _describe(self, name: str, description: Span) -> bool:
        """Only what is said of the name itself counts: "a matrix of positive examples" assumes nothing."""
        verb = re.match(rf"{_VERB}|(?:is|are|in|be|has|have)\b", description.text)
        text = description.text[verb.end() if verb else 0 :].strip()
        plain, kinds = re.split(_ASIDE, text)[0], []
        for kind, pattern in _KINDS.items():
            kinds += [kind] if re.search(pattern, plain, re.IGNORECASE) else []
            text, plain = (re.sub(pattern, "", part, flags=re.IGNORECASE) for part in (text, plain))
        if not verb and re.search(r"[^\W\d]{3}", re.sub(_PLAIN_WORDS, "", text)):
            return False
        if unsupported := re.search(_UNSUPPORTED, plain):
            self.unsupported[name] = description
        text = " ".join(text.split())
        sizes = next((found for pattern in _SHAPES if (found := re.search(pattern, text))), None)
        if sizes and not (kinds and text in ("", "a", "an")):
            row = ("1",) if "row" in text.split() and len(sizes.groups()) == 1 else ()
            self._shape(name, (*row, *sizes.groups()), description)
        for kind in kinds:
            self._assume(name, kind, description)
        return bool(sizes or kinds or unsupported or re.search(r"\b(?:vector|matri[xc]|not\b)", text))

    def _shape(self, name: str, sizes: tuple[str, ...], description: Span) -> None:
        with description.located():
            shape = declared({name: sizes})[name]
            if self.shapes.setdefault(name, shape) != shape:
                raise InputError(f"{name} was given another shape before. Keep one of the two.")

    def _assume(self, name: str, kind: str, description: Span) -> None:
        if kind in ("positive-definite", "symmetric", "square", "invertible"):
            self.square.add(name)
        if kind in ("invertible", "full-rank"):
            formula = f"inv({name})" if kind == "invertible" else f"inv({name}'*{name})"
            self.domain.append(description.put(0, len(description.text), formula))
        elif kind not in ("square", "constant"):
            kinds = {kind, self.assume.get(name, kind)}
            if len(kinds) > 1 and kinds != {"symmetric", "positive-definite"}:
                raise description.refuse(f"{name} cannot be assumed both {' and '.join(sorted(kinds))}.")
            self.assume[name], self.places[name] = min(kinds), description

    def _condition(self, names: list[str], description: Span) -> bool:
        """An inequality such as n > d, or that a formula is invertible."""
        clause = description.put(0, 0, " ".join(names[-1:]) + " ") if description.text else description
        if found := re.fullmatch(rf"(.+?)\s+(?:is\s+)?(?:{_KINDS['invertible']})", clause.text.strip()):
            formula = f"inv({found[1]})"
        elif found := re.fullmatch(r"([^<>≤≥]+)([<>]=?|[≤≥])([^<>≤≥]+)", clause.text):
            small, large = (found[1], found[3]) if found[2][0] in "<≤" else (found[3], found[1])
            formula = f"{'log' if found[2] in '<>' else 'sqrt'}({large} - ({small}))"
        else:
            return False
        if re.search(r"\w\s+\w", formula):
            return False
        self.domain.append(clause.put(0, len(clause.text), formula))
        return True


def not_understood(description: Span) -> InputError:
    mend = (
        "Give a shape as in X: n x d, w: d or lam: scalar. A name may be assumed symmetric, "
        "positive definite, positive, binary, in {-1, 1}, invertible or of full rank."
    )
    return description.refuse("This shape or assumption is not understood.", mend)
