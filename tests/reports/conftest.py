import json
from types import SimpleNamespace

import pytest

from reports.cli import main
from reports.standard import standard_document


def _refuse(constant):
    raise AssertionError(f"{constant} is not strict JSON")


@pytest.fixture(scope="session")
def standard():
    return standard_document()


@pytest.fixture
def derivant(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "400")

    def run(*words):
        status = main([str(word) for word in words], cores=2)
        out, err = capsys.readouterr()
        data = json.loads(out, parse_constant=_refuse) if "--json" in words else None
        return SimpleNamespace(status=status, out=out, err=err, json=data)

    return run
