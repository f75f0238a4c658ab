"""The languages say the same things."""

import re
from pathlib import Path

import pytest

from derive.message import CATALOGUE, LANGUAGES, Message, topic, translate

TOPICS = sorted({path.stem for path in CATALOGUE.glob("*/*.toml")})
SOURCE = "\n".join(
    path.read_text(encoding="utf-8")
    for package in ("derive", "numeric", "reports")
    for path in (Path(__file__).parents[2] / package).rglob("*")
    if path.suffix in (".py", ".j2")
)


def arguments(entry):
    return set(re.findall(r"\{(\w+)", re.sub(r"\$[^$]+\$", "", entry)))


@pytest.mark.parametrize("name", TOPICS)
def test_every_language_has_every_entry_with_the_same_arguments(name):
    english, *others = (
        {key: arguments(entry) for key, entry in topic(lang, name).items()} for lang in LANGUAGES
    )
    assert others == [english]


@pytest.mark.parametrize("name", TOPICS)
def test_no_sentence_is_left_in_english(name):
    prose = {
        key: re.sub(r"\$[^$]+\$|`[^`]+`|\{[^}]*\}", "", entry) for key, entry in topic("zh", name).items()
    }
    assert [key for key, text in prose.items() if re.search(r"([a-z]{2,} ){3}", text)] == []


def test_every_key_that_the_code_spells_out_exists():
    keys = set(re.findall(r"""(?:Message|say)\(\s*["'](\w+)\.([\w -]+)["']\s*[,)]""", SOURCE))
    assert len(keys) > 100
    assert [key for key in keys if key[1] not in topic("en", key[0])] == []


def test_an_argument_is_never_read_as_a_template():
    hostile = "{path} $x$ `y`"
    assert hostile in translate(Message("report.wrote", path=hostile), "zh")
