"""The sizes past which a table is refused."""

from derive.errors import InputError
from derive.message import Message

BYTES = 2_000_000_000
PACKINGS = 3
SHEET_CELLS = 50_000_000
LINE = 1_000_000
COLUMNS = 10_000
CATEGORIES = 500
ENTRIES = 500_000_000


def enforce(size: int, limit: int, entry: str, **arguments: object) -> None:
    if size > limit:
        raise InputError(Message(f"unreadable.{entry}", size=size, limit=limit, **arguments))
