import json
import re
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlencode

import pytest

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """`derivant serve` in a folder of its own, which is also its temporary folder."""
    folder = tmp_path_factory.mktemp("served")
    (folder / "secret.tex").write_text("marmalade $y + y = 2y$")
    (folder / "secret.csv").write_text("x,marmalade\n1,2\n2,3\n3,5\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(ROOT))
        patch.setenv("TMPDIR", str(folder))
        command = [sys.executable, "-m", "reports", "serve", "--port", "0", "--no-browser"]
        process = subprocess.Popen(
            command, cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
    try:
        process.address = re.search(r"http://\S+", process.stdout.readline())[0]
        process.folder = folder
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=30)  # which ends only once the workers have, too
    assert (process.returncode, errors) == (0, "")
    assert sorted(path.name for path in folder.iterdir()) == ["secret.csv", "secret.tex"]


@pytest.fixture
def ask():
    """A job's answer, without a server. A field such as shape.X is given as shape_X."""
    from reports.server import jobs

    def parts(files=(), lang="en", **fields):
        query = urlencode(
            {re.sub(r"^(shape|assume|role|value)_", r"\1.", k): v for k, v in fields.items()}, True
        )
        listed = json.dumps([[name, len(content)] for name, content in files])
        request = f"{lang}\n{query}\n{listed}\n".encode() + b"".join(content for _, content in files)
        return map(json.loads, jobs.answer(request))

    return parts
