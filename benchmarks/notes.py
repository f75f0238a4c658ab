"""Nine public documents that derive ML results, against labels for their steps.

DERIVANT_REFERENCE has the labels and three of the documents. DERIVANT_NOTES names a folder with the
other six, which `sources.json` there lists by repository, commit and path.
"""

from __future__ import annotations

import json
import os
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from derive.notes import Line, Notes, check_text

Label = dict[str, Any]
TIMED = "pumpkin-ch6.md"  # the chapter of 30 KB


def planted(text: str, label: Label) -> str:
    """The document with the label's slip in it, at the first match in its step."""
    book = json.loads(text) if "cell" in label else None
    cell = book["cells"][label["cell"] - 1] if book else {"source": text}
    lines = "".join(cell["source"]).split("\n")
    line, start = lines[label["line"] - 1], label["column"] - 1
    start = start if label["mutant"]["old"] in line[start:] else line.rindex(label["mutant"]["old"])
    lines[label["line"] - 1] = line[:start] + line[start:].replace(
        label["mutant"]["old"], label["mutant"]["new"], 1
    )
    cell["source"] = "\n".join(lines)
    return json.dumps(book) if book else cell["source"]


def at(notes: Notes, label: Label) -> Line | None:
    wanted = (label.get("cell"), label["line"], label["column"])
    return next((x for x in notes.lines if (x.place.cell, x.place.line, x.place.column) == wanted), None)


def _status(text: str, label: Label) -> str:
    line = at(check_text(text, label["doc"]), label)
    return line.status if line else "not found"


def _cpu(*command: str) -> float:
    """Seconds of CPU that a new Python process takes."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [sys.executable, *command], capture_output=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _times(text: str) -> tuple[float, float, float]:
    with tempfile.TemporaryDirectory() as folder:
        for name, copies in (("once.md", 1), ("tenfold.md", 10)):
            Path(folder, name).write_text("\n".join([text] * copies), encoding="utf-8")
        check = ("-m", "reports", "check")
        pairs = [(_cpu("-c", "import sympy"), _cpu(*check, f"{folder}/once.md")) for _ in range(3)]
        return *(sorted(column)[1] for column in zip(*pairs, strict=True)), _cpu(
            *check, f"{folder}/tenfold.md"
        )  # type: ignore[return-value]


def main() -> None:
    reference = Path(os.environ["DERIVANT_REFERENCE"], "notes")
    labels = [
        json.loads(line) for line in (reference / "labels.jsonl").read_text(encoding="utf-8").splitlines()
    ]
    folders = [reference, *map(Path, filter(None, [os.environ.get("DERIVANT_NOTES")]))]
    names = dict.fromkeys(label["doc"] for label in labels)
    texts = {
        name: (folder / name).read_text(encoding="utf-8")
        for name in names
        for folder in folders
        if (folder / name).exists()
    }
    labels = [label for label in labels if label["doc"] in texts]
    marked = {name: check_text(text, name) for name, text in texts.items()}
    found = [
        (label["verdict"], line.status if (line := at(marked[label["doc"]], label)) else "")
        for label in labels
    ]
    mutants = [label for label in labels if "mutant" in label]
    with ProcessPoolExecutor() as pool:
        caught = list(pool.map(_status, [planted(texts[label["doc"]], label) for label in mutants], mutants))
    labelled = {id(at(marked[label["doc"]], label)) for label in labels}
    others = [line for notes in marked.values() for line in notes.slips if id(line) not in labelled]
    sympy, once, tenfold = _times(texts[TIMED])
    right, wrong = (sum(verdict == kind for verdict, _ in found) for kind in ("right", "wrong"))
    rows = {
        "Right steps confirmed": f"{found.count(('right', 'checked'))} of {right}",
        "Right steps called wrong": found.count(("right", "failed")),
        "Real slips found": f"{found.count(('wrong', 'failed'))} of {wrong}",
        "Real slips passed as checked": found.count(("wrong", "checked")),
        "Planted slips found": f"{caught.count('failed')} of {len(caught)}",
        "Planted slips passed as checked": caught.count("checked"),
        "Unlabelled steps called wrong (listed below)": len(others),
        "CPU time for a 30 KB chapter": f"{once:.1f} s, {once / sympy:.1f} times `import sympy`",
        "Ten times the length": f"{tenfold:.1f} s, {tenfold / once:.1f} times as long",
    }
    print(f"| Notes: {len(texts)} of {len(names)} documents | |\n|---|---|")
    print(*(f"| {title} | {value} |" for title, value in rows.items()), "", sep="\n")
    print(*(f"- {line.place}: {line.remarks[0]}" for line in others), "", sep="\n")


if __name__ == "__main__":
    main()
