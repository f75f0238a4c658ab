"""What a sentence shows of itself: whether it is in doubt, and whether it holds a formula."""

from __future__ import annotations

import re
from collections.abc import Collection

from derive.notation.syntax import NAME
from derive.operations import OPERATIONS

# Qualities whose names have a negation or an "or" in them.
_PLAIN_NEGATIONS = r"(?i)non-?(?:negative|singular|zero|linear)|\d or [-+−]?\d|非负|非奇异|非零"
_DOUBT = (
    r"(?i)\b(?:not|no|never|neither|nor|cannot|false|wrong|without|un(?:less|til|known|clear|likely)|except"
    r"|if|when(?:ever)?|whether|or|either|case|provided|once|otherwise|may(?:be)?|might|could|would|should|were"
    r"|perhaps|possibly|probably|presumably|likely|usually|often|sometimes|typically|rarely|seldom|hardly"
    r"|almost|nearly|approximately|roughly|seems?|doubt|wonder|think|guess|hope|check|show|prove|drop\w*)\b"
    r"|n['’]t\b|\b(?:non|anti|skew|un|a)[- ]?(?:sym|pos)\w*\b(?<!a symmetric)(?<!a positive)|\bnon[- ]|[?？]"
    r"|[不非未无否若或反斜]|如果|可能|也许|近似|除非|当.*时"
)
_CONDITIONAL = r"(?i)\b(?:if|when|unless|provided|in case|not true|false)\b|若|如果|当.*时"
_DERIVATIVE = rf"[d∂](?:\^?2|²)?\s*{NAME}?\s*/\s*[d∂]\s*{NAME}(?:\^?2|²)?"
_REALS = r"(?:\\mathbb\{R\}|\bR|ℝ)\^\S+|(?:\bR|ℝ)\^\([^)]*\)"
_ANSWER = (
    r"(?i)(?:answer|result|solution|minimi[sz]er|gradient|derivative|hessian|答案|结果|梯度|解)"
    r"[^:]*?(?::|\bis\b|为|是)"
)
# An instruction quotes a formula, and claims nothing of it.
_INSTRUCTION = (
    r"(?i)^\W*(?:(?:step \d+|\d+|now|then|next|first|we)\W+)*"
    r"(?:expand|multiply|divide|add|subtract|factor|differentiate|substitute|cancel|collect|move|invert|展开|两边)"
)
_OUTCOME = (
    r"(?i)\b(?:is|are|gives?|giving|gets?|yields?|equals?|obtain|leaves?|becomes?|so|find)\b|:\s*\S|得|为"
)


def is_hedged(text: str) -> bool:
    """Is it negated, conditional or in doubt? What it denies after "but" leaves the rest standing."""
    text = re.split(r"(?i)\b(?:but|though)\b", text)[0]
    return bool(re.search(_DOUBT, re.sub(_PLAIN_NEGATIONS, "", text)))


def is_conditional(text: str) -> bool:
    return bool(re.search(_CONDITIONAL, text))


def is_instruction(text: str) -> bool:
    return bool(re.match(_INSTRUCTION, text)) and not re.search(_OUTCOME, re.sub(_INSTRUCTION, "", text))


def formulas_in(text: str, names: Collection[str]) -> list[str]:
    """The stretches of a sentence in which these names are operated on, or given as an answer."""
    text = re.sub(
        f"{_REALS}|{_DERIVATIVE}",
        " ; ",
        re.sub(r"(?<=[\u4e00-\u9fff])(?=[!-~])|(?<=[!-~])(?=[\u4e00-\u9fff])", " ", text),
    )
    text = re.sub(r"['’]s\b", "", text)
    calls = "|".join([*OPERATIONS, "inv", "diag"])
    name = rf"(?<![\w.])(?:{'|'.join(map(re.escape, names)) or '(?!)'})(?!\w)"
    atom = rf"(?:{name}|\b(?:{calls})(?=\()|(?<![\w.])\d+(?:\.\d+)?)"
    joint = r"(?:[()'’ᵀ²|‖]|\s*(?:\.?[*/^]+|[-+−@·⊙<>≤≥≠≈]=?|!=)\s*)"
    operated = rf"[*/^@·⊙][\s(]*[-\w]|['’ᵀ²](?![a-z])|\s[-+−<>≤≥≠≈!]=?\s|\+|\b(?:{calls})\("
    found = [stretch[0].strip() for stretch in re.finditer(rf"{joint}*+(?:{atom}{joint}*+)+", text)]
    found = [each for each in found if re.search(name, each) and re.search(operated, each)]
    answer = re.search(rf"{_ANSWER}\s*(-?\d*{atom})[\s.]*$", text)
    return found or ([answer[1]] if answer else [])
