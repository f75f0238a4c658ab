"""The page's jobs, which run in a worker. Each has `parts`, for the page, and a `report`, to download."""

from __future__ import annotations

import gc
import io
import traceback
import zipfile
from collections.abc import Generator, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from derive import DerivationError, InputError, NotationError
from derive.message import Message
from reports import formats
from reports.server import views
from reports.server.form import Form

# For each job, the fields in which a fault can be underlined, and what it can download.
_TYPED = {
    "derive": ("objective", "constraints"),
    "claim": ("objective", "claim"),
    "notes": ("question",),
    "fit": ("loss",),
}
_REPORTS = ("html", "md", "tex")
_DOWNLOADS = {"derive": (*_REPORTS, "py"), "claim": _REPORTS, "notes": (*_REPORTS, "csv"), "fit": _REPORTS}


def warm_up() -> None:
    """Import and compile what the first request will need."""
    gc.set_threshold(200_000, 50, 100)  # as the command does: expressions are many and live long
    for _ in answer(b"en\nobjective=norm2(A*x-b)^2\n[]\n"):
        pass
    gc.freeze()


def answer(request: bytes) -> Generator[bytes]:
    form = Form(request[: request.index(b"\n")].decode())
    try:
        form = Form.read(request)
        del request
        if form.files:
            gc.collect()  # which is otherwise rare, and cycles may hold the arrays of the last table
        name = form.choice("job", _DOWNLOADS) or "derive"
        job = import_module(f"reports.server.jobs.{name}")
        yield from (
            _download(job, name, form) if form.choice("download", _DOWNLOADS[name]) else job.parts(form)
        )
    except NotationError as error:
        yield _underlined(error, form)
    except InputError as error:
        yield views.problem(Message("steps.sentences", items=error.args), form.lang)
    except DerivationError as error:
        yield views.problem(str(error), form.lang)
    except Exception as error:
        traceback.print_exc()
        yield views.problem(Message("page.our-fault", kind=type(error).__name__), form.lang)


def _underlined(error: NotationError, form: Form) -> bytes:
    """The text at fault is a whole field, or else a line of one."""
    holding = [name for name in _TYPED[form["job"] or "derive"] if error.text and error.text in form[name]]
    whole = [name for name in holding if error.text.strip() == form[name].strip()]
    for name in whole or holding:
        offset = form[name].index(error.text)
        place = {"field": name, "start": offset + error.start, "end": offset + error.end}
        return views.problem(error.problem, form.lang, error.mend, **place)
    return views.problem(error.problem, form.lang, error.mend)


def _download(job: Any, name: str, form: Form) -> Iterator[bytes]:
    """The files that `-o` writes. Markdown with plots is several, and so comes zipped."""
    if form["download"] == "py":
        yield views.download("objective.py", job.module(form).encode())
        return
    path = Path(f"derivant-{name}.{form['download']}")
    written = formats.render(job.report(form), path, form.lang)
    contents = {each.name: text.encode(errors="replace") for each, text in written.items()}
    if len(contents) == 1:
        yield views.download(path.name, contents[path.name])
        return
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for each, content in contents.items():
            archive.writestr(each, content)
    yield views.download(path.with_suffix(".zip").name, packed.getvalue())
