"""Every example in the README, the docs and examples/ runs."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from reports.cli import main

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.filterwarnings("ignore::numeric.FindingWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_and_its_links_lead_somewhere(page):
    text, namespace = page.read_text(encoding="utf-8"), {}
    for kind, block in re.findall(r"(?ms)^```(python|sh)\n(.*?)^```", text):
        if kind == "python":
            exec(compile(block, page.name, "exec"), namespace)
        for line in re.findall(r"(?m)^derivant (?!report|serve)(.*)", block.replace("\\\n", "")):
            words = shlex.split(line, comments=True)
            words = [str(p) for w in words for p in (sorted(Path().glob(w)) if "/*." in w else [w])]
            assert main(words) in (0, 1), line
    links = re.findall(r"\]\(([^)#:]+)[)#]", re.sub(r"(?s)```.*?```|`[^`]*`", "", text))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_example_script_finds_the_line():
    found = runpy.run_path("examples/own_objective.py")
    assert found["robust"].solution["w"] == pytest.approx([2, 3], abs=0.2)
    assert Path("pseudo-huber.html").exists()
