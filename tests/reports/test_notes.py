"""`derivant check` on notes: the terminal, JSON, the marked page and the table of marks."""

import csv
import json
import re

import pytest

from reports.cli import main

EXAMPLE = "examples/notes/ridge.md"
RIGHT = r"$J(w) = \|Xw - y\|^2$, so $\nabla J = 2X^T(Xw - y)$."
TAGS = r"<(?:script|img|iframe|b|i)\b"
HOSTILE = r"""# <b>Title</b>
<script>alert(1)</script> <img src="http://example.com/a.png" onerror="alert(2)">
![picture](http://example.com/b.png) [link](javascript:alert(3)) <iframe src="x"></iframe>

| <i>a</i> | $\href{javascript:alert(4)}{x}$ |
|---|---|
| b | $\text{</math><script>alert(5)</script>}$ |

$$\input{secret} + x = \text{<script>alert(6)</script>} \write18{ls}$$
$$(a + b)^2 = a^2 - 2ab + b^2$$
"""


def test_a_slip_is_one_line_that_an_editor_can_follow(capsys):
    assert main(["check", EXAMPLE]) == 1
    first, second, summary = capsys.readouterr().out.splitlines()
    assert first.startswith(f"{EXAMPLE}:19:15: wrong (factor):") and second.startswith(f"{EXAMPLE}:38:6:")
    assert re.search(r"2 wrong, \d+ checked, 1 not checked", summary)


def test_a_step_that_is_not_checked_is_no_failure_and_no_success(tmp_path, capsys):
    (path := tmp_path / "a.md").write_text(r"$x + x = 2x$ and $\nabla_w J = X^T r$")
    assert main(["check", str(path), "--json"]) == 0
    data = json.loads(capsys.readouterr().out)
    checked, unchecked = data["files"][0]["lines"]
    assert data["correct"] is False and data["files"][0]["correct"] is None
    assert (checked["column"], checked["proved"], unchecked["status"]) == (10, True, "not checked")
    assert "J has no definition" in unchecked["reason"]


@pytest.mark.parametrize(
    ("suffix", "active"),
    [
        (".html", rf"{TAGS}|href=.j"),
        (".md", rf"{TAGS}|\]\((?:http|java)"),
        (".tex", r"\\(?:input|write|href)"),
    ],
)
def test_the_authors_text_stays_text(tmp_path, suffix, active):
    (path := tmp_path / "a.md").write_text(HOSTILE)
    out = tmp_path / f"marked{suffix}"
    assert main(["check", str(path), "-o", str(out)]) == 1
    page = re.sub(r"`[^`\n]*`", "", out.read_text(encoding="utf-8"))
    assert "alert(1)" in page and "picture" in page
    assert not re.search(active, page)


def test_a_class_gets_a_row_each_that_no_spreadsheet_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = {"=1+1.md": RIGHT, "b.md": RIGHT.replace("2X", "X"), "c.md": RIGHT.split(",")[0]}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    assert main(["check", *texts, "--question", "norm2(X*w - y)^2", "--wrt", "w", "-o", "marks.csv"]) == 1
    _, *rows = csv.reader((tmp_path / "marks.csv").read_text(encoding="utf-8-sig").splitlines())
    assert [(row[0], row[1], row[3]) for row in rows] == [
        ("'=1+1.md", "right", ""),
        ("b.md", "wrong", "factor"),
        ("c.md", "wrong", "unfinished"),
    ]
