"""The sizes past which a table is refused."""

from derive.errors import InputError

BYTES = 2_000_000_000
SHEET_CELLS = 50_000_000
LINE = 1_000_000
COLUMNS = 10_000
CATEGORIES = 500
ENTRIES = 500_000_000


def enforce(size: int, limit: int, subject: str, unit: str, mend: str = "") -> None:
    if size > limit:
        raise InputError(f"{subject} has {size:,} {unit}, and the limit is {limit:,}. {mend}".strip())
