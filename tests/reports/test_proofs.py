"""The pages and the JSON tell proved from checked."""

from pathlib import Path

import pytest

FILE = "J = norm2(X*w - y)^2\ndJ/dw = 2*X'*(X*w - y) = 0\nw = inv(X'*X)*X'*y\n"


def test_the_json_says_what_is_proved(derivant):
    steps = derivant("grad", "w'*A*w", "--wrt", "w", "--json").json["derivations"][0]["steps"]
    assert [(step["status"], step["proved"]) for step in steps[:2]] == [
        ("definition", False),
        ("checked", True),
    ]
    assert derivant("check", "w'*w", "--wrt", "w", "--claim", "2*w", "--json").json["proved"] is True
    Path("work.txt").write_text(FILE)
    lines = derivant("check", "work.txt", "--json").json["files"][0]["lines"]
    assert [line["proved"] for line in lines] == [False, True, False]


@pytest.mark.parametrize("suffix", ["html", "md", "tex"])
@pytest.mark.parametrize(("lang", "words"), [("en", ["proved", "checked"]), ("zh", ["已证明", "已验证"])])
def test_a_page_marks_each_line_as_one_or_the_other(derivant, suffix, lang, words):
    Path("work.txt").write_text(FILE)
    assert derivant("check", "work.txt", "--lang", lang, "-o", f"page.{suffix}").status == 0
    page = Path(f"page.{suffix}").read_text(encoding="utf-8")
    forms = {"html": "<small>{}</small>", "md": "✓ {} |", "tex": "{}}}" + "}}" * (lang == "zh") + "~"}
    assert [page.count(forms[suffix].format(word)) for word in words] == [1, 1]
