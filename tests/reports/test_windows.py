"""What differs on Windows: narrow streams, patterns that the shell leaves alone, and locked files."""

import io
import shutil
import sys
from pathlib import Path

import pytest

from derive import InputError, Objective
from derive.streams import encodable
from derive.worksheets import check_text
from numeric import LinearRegression, datasets
from reports import files
from reports.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(params=["cp1252", "gbk"])
def printed(request, monkeypatch):
    def run(function, *arguments):
        stream = io.TextIOWrapper(io.BytesIO(), request.param, write_through=True)
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", stream)
            function(*arguments)
        text = stream.buffer.getvalue().decode(request.param)
        assert "\\u" not in text and "\\x" not in text
        return text

    return run


def test_results_print_on_a_narrow_stream(printed):
    loss = Objective("norm2(X*w - y)^2/n + lam*w'*w", "w")
    assert "[ok]" in printed(print, loss.gradient(), loss.hessian(), loss.stationary_point())
    assert "sign" in printed(print, loss.check("-2*X'*(X*w - y)/n - 2*lam*w"))
    notes = (EXAMPLES / "derivations/wrong-ridge.txt").read_text(encoding="utf-8")
    assert "[wrong]" in printed(print, check_text(notes))
    assert "adjusted R" in printed(print, LinearRegression().fit(*datasets.diabetes()[:2]).summary())


def test_the_command_prints_no_escapes(printed):
    assert "[ok]" in printed(main, ["grad", "logdet(S) + tr(inv(S)*A)", "--wrt", "S", "--hessian"])
    assert "[wrong]" in printed(main, ["check", str(EXAMPLES / "derivations/wrong-shapes.txt")])
    assert "adjusted R" in printed(main, ["fit", "linear", str(EXAMPLES / "houses.csv")])


def test_only_what_the_stream_lacks_is_respelled():
    text = "✓ λΣ R² xᵢ Xᵀ é 值"
    spelled = [encodable(text, io.TextIOWrapper(io.BytesIO(), code)) for code in ("utf-8", "cp1252", "gbk")]
    assert spelled == [text, r"[ok] lambdaSigma R² x_i X^T é \u503c", "[ok] λΣ R^2 x_i X^T é 值"]


def test_a_pattern_is_expanded(derivant):
    Path("week [1]").mkdir()
    for name in ("b.txt", "a.txt", "c.old"):
        shutil.copy(EXAMPLES / "derivations/least-squares.txt", Path("week [1]", name))
    run = derivant("check", "week [1]/*.txt", "--json")
    assert run.json == derivant("check", "week [1]/a.txt", "week [1]/b.txt", "--json").json
    assert (run.status, len(run.json["files"])) == (0, 2)
    run = derivant("check", "*.txt")
    assert run.status == 2 and "*.txt" in run.err


@pytest.mark.parametrize("locked", ["a.py", "c.html"])
def test_a_locked_output_is_named_and_the_others_stay(tmp_path, monkeypatch, locked):
    for name in ("a.py", "c.html"):
        (tmp_path / name).write_text("old")
    replace = Path.replace

    def unless_locked(source, target):
        if target.name == locked:
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", unless_locked)
    with pytest.raises(InputError, match=f"{locked}: Access is denied.*close it"):
        files.save({tmp_path / name: "new" for name in ("a.py", "b.svg", "c.html")})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.py": "old", "c.html": "old"}
