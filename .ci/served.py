"""Does the `derivant` command that is named serve the whole page, and answer each job?"""

import json
import re
import subprocess
import sys
from http.client import HTTPConnection

JOBS = (
    "job=derive&objective=x'*A*x",
    "job=claim&objective=x'*A*x&claim=2*A*x",
    "job=notes&notes=J(x) = x'*A*x%0Agrad J = 2*A*x",
    "job=fit&sample=iris&model=lda",
)


def fetch(connection: HTTPConnection, path: str, body: str | None = None) -> str:
    connection.request("POST" if body else "GET", path, body)
    response = connection.getresponse()
    assert response.status == 200, f"{path}: {response.status}"
    return response.read().decode(errors="replace")


with subprocess.Popen(
    [sys.argv[1], "serve", "--port", "0", "--no-browser"], stdout=subprocess.PIPE
) as server:
    try:
        connection = HTTPConnection(
            re.findall(r"127[\d.:]+", server.stdout.readline().decode())[0], timeout=120
        )
        paths = ["/"]
        for path in paths:  # and all that each links to or imports
            linked = re.findall(r'(?:(?:src|href)="|url\(|from "\.)(/[\w/.-]+)', fetch(connection, path))
            paths += {each if "/" in each[1:] or path == "/" else f"/static{each}" for each in linked} - {
                *paths
            }
        assert {path.rpartition(".")[2] for path in paths} >= {"css", "js", "woff2"}, paths
        for job in JOBS:
            parts = list(map(json.loads, fetch(connection, "/run", f"{job}\n[]\n").splitlines()))
            assert parts[-1].get("region") == "results", parts[-1]
    finally:
        server.terminate()
