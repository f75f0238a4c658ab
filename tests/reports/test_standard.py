"""The standard report: its figures, its honesty, and how a browser shows it."""

import html
import os
import re
import shutil
import subprocess
import sys

import pytest

from derive import Objective
from reports import files, formats

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.fixture(scope="module")
def report(standard, tmp_path_factory):
    path = tmp_path_factory.mktemp("standard") / "report.html"
    assert standard.passed
    files.save(formats.render(standard, path, "en"))
    return path


def visible(path):
    page = re.sub(r"<style>.*?</style>", "", path.read_text(encoding="utf-8"), flags=re.S)
    return html.unescape(re.sub(r"<[^>]+>", " ", page))


def elsewhere(code, folder):
    """As a script, where processes start as they do on Windows and macOS."""
    start = "import multiprocessing; multiprocessing.set_start_method('spawn', force=True)"
    (folder / "script.py").write_text(f"{start}\n{code}")
    environment = {**os.environ, "PYTHONHASHSEED": "12345", "PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run([sys.executable, "script.py"], cwd=folder, env=environment, capture_output=True)


def test_the_published_figures_come_out(report):
    figures = ["152.918862", "938.237861", "2548.072399", "1255/736", "125/184", "367/736", "20,688"]
    assert [f for f in [*figures, "0.991213", "0.008787"] if f not in visible(report)] == []


def test_no_two_plots_share_an_id(report):
    page = report.read_text(encoding="utf-8")
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids)) and set(re.findall(r'(?:url\(|href=")#([\w-]+)', page)) <= set(ids)


def test_the_same_input_gives_the_same_bytes_in_other_processes(report, tmp_path):
    code = "from reports.cli import main\nif __name__ == '__main__': raise SystemExit(main(['report'], 2))"
    assert elsewhere(code, tmp_path).returncode == 0
    assert (tmp_path / "report.html").read_bytes() == report.read_bytes()


def test_a_broken_rule_shows_on_the_page_and_sets_the_exit_status(report, tmp_path):
    """The script has no guard, so it must start no process."""
    code = (
        "from derive.operations import arithmetic; from reports.cli import main;"
        "right = arithmetic._leibniz; arithmetic._leibniz = lambda *operands: 2*right(*operands);"
        "raise SystemExit(main(['report']))"
    )
    run = elsewhere(code, tmp_path)
    assert (run.returncode, run.stderr) == (1, b"")
    assert "✗" in visible(tmp_path / "report.html")
    assert "✗" not in visible(report)


def test_every_format_and_language_holds_the_same_results(standard, tmp_path):
    for suffix, lang in ((".md", "zh"), (".tex", "en")):
        path = (tmp_path / "report").with_suffix(suffix)
        written = formats.render(standard, path, lang)
        assert "938.237861" in written[path]
        assert ("梯度" in written[path]) == (lang == "zh")
        assert len(written) == 1 + len(standard.figures) * (suffix == ".md")


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_a_browser_needs_nothing_more_and_never_scrolls_sideways(report, tmp_path):
    from playwright.sync_api import sync_playwright

    import reports

    wide = Objective("tr(W'*A*W)/tr(W'*B*W) + sum(log(1 + (X*W - Y).^2))", "W")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        for path in (report, reports.write(wide, tmp_path / "wide.html", lang="zh")):
            page, requests = browser.new_page(), []
            page.on("request", lambda request, requests=requests: requests.append(request.url))
            page.goto(path.as_uri())
            assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
            assert page.locator("script, merror").count() == 0
            assert page.locator("math").count() > 50
            assert not re.search(r"\\[a-zA-Z]+|\$", page.inner_text("body"))
            assert page.evaluate("document.fonts.ready.then(f => f.check('1em \"Derivant Math\"'))")
            for width in (1280, 390):
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate("document.documentElement.scrollWidth") <= width
        browser.close()
