"""What a pickle holds: a version, and plain state that names no internal class. See docs/pickles.md."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import Any, TypeVar

from derive.errors import InputError
from derive.message import Code, Math, Message

State = dict[str, Any]
Migration = Callable[[State], State]
TAG = "__record__"

T = TypeVar("T", bound=type)

_RECORDS: dict[str, Any] = {}


def record(tag: str) -> Callable[[T], T]:
    """A dataclass that is stored as a dict of its fields. The tag and the fields' names are the format."""

    def register(cls: T) -> T:
        _RECORDS[tag] = cls
        return cls

    return register


def pack(state: State, migrations: Sequence[Migration]) -> tuple[int, State]:
    """The first of `migrations` turns version 1 into version 2, and each later one adds a version."""
    return len(migrations) + 1, _plain(state)


def unpack(packed: tuple[int, State], migrations: Sequence[Migration]) -> State:
    version, state = packed[:2]
    if version > (newest := len(migrations) + 1):
        raise InputError(Message("stored.newer", version=version, newest=newest))
    for migrate in migrations[version - 1 :]:
        state = migrate(state)
    return _live(state)


def each(convert: Callable[[Any], Any], value: Any) -> Any:
    """A dict, list or tuple with its values converted. Anything else is left as it is."""
    if type(value) is dict:
        return {key: convert(item) for key, item in value.items()}
    return type(value)(map(convert, value)) if type(value) in (list, tuple) else value


def _plain(value: Any) -> Any:
    if type(value) in (int, float, str):
        return value
    if isinstance(value, Message):
        return {TAG: "message", "key": value.key, "arguments": _plain(value.arguments), "text": str(value)}
    if isinstance(value, Math):
        return {TAG: "math", "text": str(value), "latex": value.latex}
    if isinstance(value, Code):
        return {TAG: "code", "text": str(value)}
    for tag, cls in _RECORDS.items():
        if type(value) is cls:
            return {TAG: tag} | {field.name: _plain(getattr(value, field.name)) for field in fields(cls)}
    return each(_plain, value)


def _live(value: Any) -> Any:
    value = each(_live, value)
    if type(value) is not dict or TAG not in value:
        return value
    tag = value.pop(TAG)
    return (_TEXTS.get(tag) or _RECORDS[tag])(**value)


def _message(key: str, arguments: Mapping[str, Any], text: str) -> str:
    try:
        return Message(key, **arguments)
    except (KeyError, FileNotFoundError):  # The catalogue no longer has it, so it stays in English.
        return text


_TEXTS: dict[str, Callable[..., str]] = {"message": _message, "math": Math, "code": lambda text: Code(text)}
