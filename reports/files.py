"""Writing files so that a failure leaves what was there."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from derive.errors import InputError
from derive.message import Message


def check_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    if path.is_dir():
        raise InputError(Message("command.folder", path=str(path)))
    if not path.parent.is_dir():
        raise InputError(Message("command.no-folder", path=str(path), folder=str(path.parent)))
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(Message("command.is-input", path=str(path)))


def save(contents: Mapping[Path, str], inputs: Iterable[Path] = ()) -> None:
    """Every file is written beside its place first, and only then do they all take their places.

    That too can fail, as for a file that is open on Windows. Those that were replaced are then put back.
    """
    with ExitStack() as cleanup, ExitStack() as undo:

        def beside(target: Path) -> Path:
            temporary = target.with_name(f".derivant-{os.urandom(6).hex()}.tmp")
            cleanup.callback(_remove, temporary)
            return temporary

        staged: dict[Path, tuple[Path, Path, Path | None]] = {}
        try:
            for path, text in contents.items():
                check_writable(path, inputs)
                target = path.resolve()
                new = beside(target)
                new.write_text(text, encoding="utf-8", errors="replace", newline="\n")
                old = beside(target) if target.exists() and len(contents) > 1 else None
                if target.exists():
                    shutil.copymode(target, new)
                if old:
                    shutil.copy2(target, old)
                staged[path] = target, new, old
            for path in staged:
                target, new, old = staged[path]
                new.replace(target)
                if len(staged) > 1:
                    undo.callback(partial(old.replace, target) if old else partial(_remove, target))
        except OSError as error:
            key = "command.locked" if isinstance(error, PermissionError) else "command.cannot-write"
            raise InputError(Message(key, path=str(path), reason=error.strerror or str(error))) from None
        undo.pop_all()


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
