"""Users' text stays text, and a failed run leaves files as they were."""

import pickle
import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import reports
from derive import InputError, Objective
from numeric import LinearDiscriminantAnalysis, LinearRegression, LogisticRegression
from reports import files

NAMES = ["<script>", "$x_1$", "a|b", r"\input{x}", "50%&#_~^", "[a](http://b)"]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = set(), set()
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.add(data.strip())


@pytest.fixture(params=[NAMES[:3], NAMES[3:]])
def hostile(request, derivant):
    """Writes a report in which each name is a column, an axis and a class."""
    rng, names = np.random.default_rng(0), request.param
    rows = [f"{rng.normal():.3f},{rng.normal():.3f},{names[k % 3]}" for k in range(30)]
    Path("t.csv").write_text("\n".join([",".join(names), *rows]))

    def write(output):
        assert derivant("fit", "lda", "t.csv", "-o", output).status == 0
        return Path(output).read_text(encoding="utf-8")

    return names, write


def test_names_stay_text_in_html(hostile):
    names, write = hostile
    page = Page(write("out.html"))
    assert page.texts >= set(names)
    assert not page.tags & {"script", "a"}


def test_names_stay_text_in_markdown_and_its_plots(hostile):
    names, write = hostile
    text = write("out.md")
    assert [name for name in names if name in text] == []
    for table in re.findall(r"(?m)(?:^\|.*\n)+", text):
        assert len({row.count("|") for row in table.splitlines()}) == 1
    drawn = {text for node in ElementTree.parse("out-figure-1.svg").iter() if (text := node.text)}
    assert drawn >= set(names)


def test_names_stay_text_in_latex(hostile):
    names, write = hostile
    text = write("out.tex")
    assert [name for name in names if name in text] == []
    assert r"\textless{}script\textgreater{}" in text or r"\textbackslash{}input\{x\}" in text


def test_the_input_is_never_overwritten(derivant):
    Path("t.md").write_text("x,y\n1,2\n2,5\n4,6\n")
    Path("link.md").symlink_to("t.md")
    for output in ("t.md", "./t.md", "link.md"):
        run = derivant("fit", "linear", "t.md", "-o", output)
        assert run.status == 2 and "also an input" in run.err
    assert Path("t.md").read_text() == "x,y\n1,2\n2,5\n4,6\n"


def test_a_failed_run_leaves_the_old_report(derivant):
    Path("out.html").write_text("old")
    Path("t.csv").write_text("x,y\n1,2\n2,5\noops,6\n4,7\n5,9\n")
    run = derivant("fit", "linear", "t.csv", "-o", "out.html")
    assert run.status == 2 and "oops" in run.err
    assert Path("out.html").read_text() == "old"


def test_no_file_is_replaced_unless_all_can_be_written(tmp_path):
    (tmp_path / "a.svg").write_text("old")
    (tmp_path / "b.md").mkdir()
    with pytest.raises(InputError, match="is a folder"):
        files.save({tmp_path / "a.svg": "new", tmp_path / "b.md": "new"})
    assert (tmp_path / "a.svg").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.svg", "b.md"]


def subjects():
    rng, loss = np.random.default_rng(0), Objective("w'*A*w", "w")
    X, labels = rng.normal(size=(40, 2)), rng.choice(["p", "q"], 40)
    yield from (loss, loss.gradient(), loss.check("2*A*w"), LinearRegression().fit(X, X[:, 0] ** 2))
    yield from (model().fit(X, labels) for model in (LogisticRegression, LinearDiscriminantAnalysis))


@pytest.mark.parametrize("suffix", [".html", ".md", ".tex"])
def test_every_subject_is_written_from_python(tmp_path, suffix):
    for k, subject in enumerate(subjects()):
        text = reports.write(subject, tmp_path / f"{k}{suffix}", lang="zh").read_text(encoding="utf-8")
        assert re.search(r"[\u4e00-\u9fff]{4}", text) and ("<math" if suffix == ".html" else "$") in text


@pytest.mark.parametrize("kind", [LinearRegression, LogisticRegression, LinearDiscriminantAnalysis])
def test_a_pickled_model_holds_no_row_and_is_still_reported(tmp_path, kind):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 2)), rng.integers(0, 2, 40)
    stored = pickle.dumps(kind().fit(X, y))
    assert [row for row in X if row.tobytes() in stored] == []
    text = reports.write(pickle.loads(stored), tmp_path / "out.md").read_text(encoding="utf-8")
    assert "keeps none of its rows" in text and "The gradient" in text


def test_every_subject_displays_in_a_notebook():
    for subject in subjects():
        methods = [getattr(subject, f"_repr_{kind}_", None) for kind in ("html", "markdown", "latex")]
        assert any(method() for method in methods if method), subject


@pytest.mark.parametrize(("subject", "said"), [("text", "not on str"), (LinearRegression(), "fit")])
def test_other_subjects_are_refused(tmp_path, subject, said):
    with pytest.raises(ValueError, match=said):
        reports.write(subject, tmp_path / "out.html")
