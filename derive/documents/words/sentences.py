"""What a sentence says of a formula in it, and whether it states a fact at all."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

from derive.documents.excerpt import Excerpt
from derive.documents.words import vocabulary as words
from derive.documents.words.phrases import Phrases

# "set" poses a condition, "since" cites something, and "implies" follows an arrow.
Mood = Literal["", "let", "where", "assume", "since", "set", "implies"]
IN_PASSING = ("where", "assume", "since")
_JOINTS = words.WHERE | words.CONSTRAINING | words.CONCLUDING | Phrases("and | , | ; | .")
_MOODS: tuple[tuple[Phrases, Mood], ...] = (
    (words.WHERE, "where"),
    (words.ASSUMING | Phrases("we assum… | we suppose"), "assume"),
    (words.SINCE, "since"),
    (words.LETTING | Phrases("@ let | @ define"), "let"),
    (
        words.SETTING | Phrases(*(f"{lead} {word}" for lead in ("@", ":") for word in words.SETTING.phrases)),
        "set",
    ),
)


@dataclass(frozen=True)
class Sentence:
    """The words of a line, or those between its formulas. `line` is all of it, but for any comment."""

    excerpt: Excerpt
    line: str = ""
    introduces: bool = False  # a formula follows directly
    reason: bool = False  # it is set apart after a formula, and may quote another

    @property
    def hedged(self) -> bool:
        return is_hedged(self.line)


def parted(text: Excerpt, joints: Phrases) -> Iterator[tuple[str, Excerpt]]:
    """The parts between joints outside brackets, each with the joint before it."""
    depths = list(accumulate((c in "([{") - (c in ")]}") for c in text.text))
    start, joint = 0, ""
    for found in joints.each(text.text):
        if depths[found.start()] <= 0:
            yield joint, text[start : found.start()].strip()
            start, joint = found.end(), found[0]
    yield joint, text[start:].strip()


def mood_of(sentence: str, earlier: Mood = "") -> Mood:
    """Of the formula that follows these words. `earlier` is that of the sentence's last formula."""
    sentence = words.WITH_RESPECT_TO.cut_from(sentence).replace("(", " ")
    mood: Mood = earlier if earlier in ("where", "assume") else ""
    for start in (0, *(place for joint in _JOINTS.each(sentence) for place in joint.span())):
        clause = sentence[start:]
        if (mood in IN_PASSING and words.CONCLUDING.opens(clause)) or (
            mood == "since" and _JOINTS.opens(clause)
        ):
            mood = ""
        labelled = clause[clause.find(":") :] if words.SETTING.within(clause) else ""
        mood = next((own for cues, own in _MOODS if cues.opens(clause) or cues.opens(labelled)), mood)
    return mood


def is_hedged(sentence: str) -> bool:
    """Is it negated, conditional or in doubt? What it denies after "but" leaves the rest standing."""
    contrast = words.CONTRASTING.within(sentence)
    return bool(words.DOUBTING.within(words.NO_DOUBT.cut_from(sentence[: contrast and contrast.start()])))


def is_conditional(sentence: str) -> bool:
    return bool(words.CONDITIONAL.within(words.NO_DOUBT.cut_from(sentence)))


def is_instruction(sentence: str) -> bool:
    """As in "Multiply by inv(A)", which quotes a formula and claims nothing of it."""
    marks = " -*•>.,:()"
    rest = sentence.lstrip(marks)
    while found := words.SEQUENCING.opens(rest):
        rest = rest[found.end() :].lstrip(marks)
    verb = words.INSTRUCTING.opens(rest)
    return bool(verb) and not words.OUTCOME.within(rest) and not rest.partition(":")[2].strip()
