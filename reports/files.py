"""Writing files so that a failure leaves what was there."""

from __future__ import annotations

import secrets
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from derive.errors import InputError


def check_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is also an input, and would be overwritten. Choose another name.")


def save(contents: Mapping[Path, str], inputs: Iterable[Path] = ()) -> None:
    """Every file is written beside its place first, and only then do they all take their places."""
    staged: dict[Path, Path] = {}
    try:
        for path, text in contents.items():
            check_writable(path, inputs)
            target = path.resolve()
            staged[target] = target.with_name(f".derivant-{secrets.token_hex(6)}.tmp")
            staged[target].write_text(text, encoding="utf-8", errors="replace", newline="\n")
            if target.exists():
                shutil.copymode(target, staged[target])
        for target, temporary in staged.items():
            temporary.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        for temporary in staged.values():
            if temporary.exists():
                temporary.unlink()
