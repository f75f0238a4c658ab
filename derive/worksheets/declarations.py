"""What a derivation says about its names, as people spell it: shapes, assumptions, variables."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from derive.core.nodes import SYMMETRIES, Shape
from derive.errors import InputError
from derive.message import Message
from derive.notation.parse import declared
from derive.notation.syntax import NAME
from derive.worksheets.prose import formulas_in
from derive.worksheets.source import Span, Unreadable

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
    "positive-semidefinite": r"\b(?:positive[- _]?semi[- ]?definite|s?psd)\b|[⪰≽]\s*0|半正定",
    "positive-definite": r"\b(?:positive[- _]?definite|pos\.? ?def|s?pd)\b|≻\s*0|正定",
    "skew": r"\b(?:skew|anti)[- ]?symmetric\b|反对称",
    "one-hot": r"\bone[- ]?hot\b|独热",
    "probability": r"\bprobability(?: vector| distribution|$)|\brow[- ]stochastic\b|概率(?:向量|分布)",
    "total": r"\b(?:sums?|adds? up) to (?:1|one)\b",
    "orthonormal": r"\borthonormal(?! rows)(?: columns)?\b|\bunit (?:vector|norm|length)\b|单位向量",
    "orthogonal": r"\borthogonal(?= matrix|$)|正交矩阵",
    "diagonal": r"\bdiagonal(?= matrix|$)|对角矩阵",
    "idempotent": r"\bidempotent\b|幂等",
    "symmetric": r"\bsym(?:m|metric)?\b|对称",
    "sign": r"\{\s*(?:[-−]1\s*,\s*\+?1|\+?1\s*,\s*[-−]1|±1)\s*\}|±1|[-−]1 or \+?1\b|^sign$",
    "binary": r"\bbinary\b|\{\s*0\s*,\s*1\s*\}|\b0 or 1\b",
    "positive": r"\b(?:positive|non-?negative)\b|(?:>=?|≥)\s*0(?![.\d])|为正",
    "invertible": r"\b(?:invertible|non-?singular)\b|可逆",
    "full-rank": r"\bfull[- ](?:column[- ])?rank\b|列满秩",
    "square": r"\bsquare\b",
    "constant": r"\b(?:constants?|fixed|non-?zero)\b|(?:!=|≠)\s*0",
}
# The qualities that are no assumption of a symbol's own, as relations about it.
_RELATIONS = {
    "skew": "{0}' = -{0}",
    "total": "sum({0}) = 1",
    "diagonal": "diag(diag({0})) = {0}",
    "idempotent": "{0}*{0} = {0}",
}
_SQUARE = (*SYMMETRIES, "square", "invertible", "orthogonal", "skew", "diagonal", "idempotent")
_IMPLYING = (SYMMETRIES, ("positive", "probability"), ("binary", "probability", "one-hot"))  # weakest first
_UNSUPPORTED = (
    r"\b(?:orthogonal|orthonormal|diagonal|triangular|idempotent|skew|anti)\b"
    r"|\bnegative(?:$|[- ]\w*definite)|[-±]1\s*[,}]"
)
_ASIDE = (
    r"\b(?:not|non-?symm\w+|whose|that|which|for|if|when|unless|but|though|of(?! full| binary| unit))\b|不"
)
_PLAIN_WORDS = r"\b(?:scalars?|vectors?|matri\w+|real|column|row|length|size|shape|dim\w*|times|mathbb)\b"
_OPENING = (
    r"(?i)^(?:[-*•]\s+|假设|其中|设|(?:we|assum\w+|suppose|that|let|since|because|given|here|where|with|and|also"
    r"|shapes?|sizes?|dims?|dimensions?|data)\b:?\s*)*"
)
_VERB = r"(?::|∈|\\in\b|是|为|(?<=\s)(?:is|are|in|be|has|have)\b)"
WRT = (
    r"(?i)(?:\bw\.?r\.?t\b\.?|\bwith respect to\b|^variables?\b|^over\b)[\s:=]*"
    rf"({NAME}(?:(?:\s*,\s*|\s+and\s+|\s+){NAME})*)"
)
_JOINT = rf"[,;]|\.(?: |$)|\band\b|\b(?=where |with )|(?<=[\w)]) +(?={NAME}\s*:)|(?<=\)) +(?={NAME} ?\()"
MIRRORED = (  # A = A' or A' = A, with nothing more on either side
    rf"(?<![-+*/])(?<![-+*/] )\b(?:({NAME})\s*=\s*\1'|({NAME})'\s*=\s*\2\b)(?!\s*[-+*/']|\.[*/^])"
)
_STIPULATING = r"(?i)\b(?:assum\w+|suppose|where|with|let|given|subject to|such that|s\.t)\b|假设|其中"
_SIGNED = rf"\s*{NAME}\s*(?:[>≥≠]=?|!=)\s*0\W*|[^*'/(]*[>≥]=?\s*0\W*"
INVERTIBLE = f"{_KINDS['invertible']}|{_KINDS['full-rank']}"
KEYWORD = r"(?i)(?:assum\w+|suppose|shapes?|sizes?|dims?|dimensions?|variables?|w\.?r\.?t\.?)[\s:]|假设"


@dataclass
class Declarations:
    """`used` holds the names in the formulas. A remark about any other word is prose.

    `domain` holds formulas that must have a value, such as inv(X'*X), and `relations` those that must hold.
    `unread` holds the formulas in remarks that declare nothing.
    """

    used: set[str]
    shapes: dict[str, Shape] = field(default_factory=dict)
    assume: dict[str, str] = field(default_factory=dict)
    square: set[str] = field(default_factory=set)
    variables: list[str] = field(default_factory=list)
    domain: list[Span] = field(default_factory=list)
    relations: list[tuple[Span, str, Span]] = field(default_factory=list)
    unread: list[tuple[Span, list[str]]] = field(default_factory=list)
    afterthoughts: set[str] = field(default_factory=set)  # names whose assumption may be meant as a claim
    unsupported: dict[str, Span] = field(default_factory=dict)
    places: dict[str, Span] = field(default_factory=dict)

    def read(self, line: Span, hedged: bool, late: bool) -> None:
        """A `hedged` line assumes nothing. In a `late` one, after a claim, an inequality is a claim too."""
        for found in re.finditer(WRT, line.text):
            self.variables += [name for name in re.findall(NAME, found[1]) if name in self.used]
        insisted = bool(re.match(r"(?i)assum|suppose|假设", line.text)) and not hedged
        stipulated = insisted or not late or bool(re.search(_STIPULATING, line.source.lines[line.number - 1]))
        line = line.sub(WRT, ";").sub(rf"\b(?:shape|size)\(({NAME})\)|({NAME})\.shape", r"\1\2")
        line = line.sub(MIRRORED, r"\1\2 symmetric").sub(r"(?i)^(?:subject to|such that|s\.t\.)", "")
        line = line if insisted else line.sub(r"(?<![<>!])=", ":")
        for names, description in self._clauses(line):
            known = [name for name in names if name in self.used]
            clause = description.put(0, 0, " ".join(names[-1:]) + " ") if description.text else description
            compared = re.match(r"\s*[<>≤≥]=?\s*(?!0\W*$)\S", description.text)
            before = set(self.places)
            understood = [self._describe(name, description, hedged) for name in known if not compared]
            self.afterthoughts.update(() if stipulated else set(self.places) - before)
            if understood and all(understood):
                clause = clause.sub(_SHAPES[2].replace("^", r"\b").replace("$", r"\s*$"), "")
            elif re.search(INVERTIBLE, clause.text) if hedged else self._condition(clause, stipulated):
                continue
            else:
                terse = not re.search(r"[^\W\d]{3}", description.text) and description.text.startswith(
                    (":", "∈")
                )
                if (insisted and (known or not names)) or (known and terse):
                    raise not_understood(description)
            if (
                formulas := formulas_in(clause.text, self.used)
                if not re.fullmatch(_SIGNED, clause.text)
                else []
            ):
                self.unread.append((clause, formulas))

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

    def _describe(self, name: str, description: Span, hedged: bool) -> bool:
        """Only what is said of the name itself counts: "a matrix of positive examples" assumes nothing."""
        verb = re.match(rf"{_VERB}|(?:is|are|in|be|has|have)\b", description.text)
        text = description.text[verb.end() if verb else 0 :].strip()
        plain, kinds = re.split(_ASIDE, text)[0], []
        for kind, pattern in _KINDS.items():
            kinds += [kind] if re.search(pattern, plain, re.IGNORECASE) else []
            text, plain = (re.sub(pattern, "", part, flags=re.IGNORECASE) for part in (text, plain))
        if not verb and re.search(r"[^\W\d]{3}", re.sub(_PLAIN_WORDS, "", text)):
            return False
        if (unsupported := re.search(_UNSUPPORTED, plain)) and not hedged:
            self.unsupported[name] = description
        text = " ".join(text.split())
        sizes = next((found for pattern in _SHAPES if (found := re.search(pattern, text))), None)
        if sizes and not (kinds and text in ("", "a", "an")):
            row = ("1",) if "row" in text.split() and len(sizes.groups()) == 1 else ()
            self._shape(name, (*row, *sizes.groups()), description)
        for kind in kinds if not hedged else ():
            self._assume(name, kind, description)
        return bool(sizes or kinds or unsupported or re.search(r"\b(?:vector|matri[xc]|not\b)", text))

    def _shape(self, name: str, sizes: tuple[str, ...], description: Span) -> None:
        with description.located():
            shape = declared({name: sizes})[name]
            if self.shapes.setdefault(name, shape) != shape:
                raise InputError(Message("worksheets.two-shapes", name=name))

    def _assume(self, name: str, kind: str, description: Span) -> None:
        def spelled(text: str) -> Span:
            return description.put(0, len(description.text), text.format(name))

        if kind in _SQUARE:
            self.square.add(name)
        if kind in ("invertible", "full-rank"):
            self.domain.append(spelled("inv({0})" if kind == "invertible" else "inv({0}'*{0})"))
        elif kind in _RELATIONS:
            left, right = map(spelled, _RELATIONS[kind].split(" = "))
            self.relations.append((left, "=", right))
        elif kind not in ("square", "constant"):
            kinds = {"orthonormal" if kind == "orthogonal" else kind, self.assume.get(name, kind)} - {
                "orthogonal"
            }
            implying = next((chain for chain in _IMPLYING if kinds <= set(chain)), tuple(kinds)[:1])
            if not kinds <= set(implying):
                raise _declaring(
                    description.refuse(Message("worksheets.two-kinds", name=name, kinds=sorted(kinds)))
                )
            self.assume[name], self.places[name] = max(kinds, key=implying.index), description

    def _condition(self, clause: Span, stipulated: bool) -> bool:
        """Inequalities such as n > d or 0 < p < 1, or that a formula is invertible or positive definite."""
        clause = clause.strip(" .")
        if found := re.fullmatch(rf"(.+?)\s+(?:is\s+)?(?:{_KINDS['invertible']})", clause.text):
            if re.search(r"\w\s+\w", found[1]):
                return False
            self.domain.append(clause.put(0, len(clause.text), f"inv({found[1]})"))
            return True
        signs, sides = zip(*clause.split(r"[<>]=?|[≤≥≠]|!="), strict=True)
        if len(sides) < 2 or re.search(r"\w\s+\w", clause.text) or not all(side.text for side in sides):
            return False
        if not stipulated and not all(re.fullmatch(rf"{NAME}|-?[\d.]+", side.text) for side in sides):
            return False
        plain = {"≤": "<=", "≥": ">=", "≠": "!="}
        self.relations += [
            (a, plain.get(s, s), b) for a, s, b in zip(sides, signs[1:], sides[1:], strict=False)
        ]
        return True


def _declaring(fault: Unreadable) -> Unreadable:
    fault.declares = True
    return fault


def not_understood(description: Span) -> InputError:
    return _declaring(description.refuse(Message("worksheets.not-understood"), Message("worksheets.declare")))
