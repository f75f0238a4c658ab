"""The rows of data through pandas' parser."""

from __future__ import annotations

import io
import warnings
from contextlib import suppress
from typing import Any

import numpy as np

from derive.errors import InputError
from derive.message import Message
from numeric.tables.body import Body
from numeric.tables.cells import NO_NUMBER, marks_shown, may_group_thousands, mostly_numbers
from numeric.tables.columns import Decimal
from numeric.tables.layout import Layout
from numeric.tables.lines import Lines, Separator


def parse(lines: Lines, body: Body, layout: Layout, separator: Separator, decimal: Decimal) -> list[Any]:
    """Each column as numbers where pandas' reading of them is beyond doubt, and otherwise as text."""
    import pandas as pd

    places = range(max(layout.width, len(layout.header.cells) if layout.header else 0))
    heads = [[cell for cell in layout.column(place) if cell not in NO_NUMBER] for place in places]
    numeric = {place for place in places if not heads[place] or mostly_numbers(heads[place][:10])}
    settled = decimal.usual if decimal.usual != separator.mark else None
    options = {"sep": separator.mark, "decimal": settled or ".", "names": places}
    columns = _read(body, na_values=dict.fromkeys(numeric, NO_NUMBER), **options)

    def trusted(place: int) -> bool:
        if place not in numeric:
            return pd.api.types.infer_dtype(columns[place]) == "string"
        kind = columns[place].dtype.kind
        if kind != "f" or "." in marks_shown(heads[place]):
            return kind in "iuf"
        return bool(settled) and not (decimal.assumed and may_be_thousands(place))

    def may_be_thousands(place: int) -> bool:
        """Further down, only the text of whole values is looked at: 856 and 856.000 differ."""
        if may_group_thousands(heads[place]):
            return True
        fractions = np.modf(columns[place])[0]
        if not (np.abs(fractions) > 0).any():
            return False
        whole = np.searchsorted(lines.numbers, body.rows[fractions == 0])
        return any("." not in separator.split(lines[index])[place] for index in whole)

    if again := [place for place in places if not trusted(place)]:
        columns |= _read(body, dtype=str, usecols=again, **options)
    return [columns[place] for place in places]


def _read(body: Body, **options: Any) -> dict[int, Any]:
    import pandas as pd

    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):  # Later versions always round correctly.
        options["float_precision"] = "round_trip"
    options |= {"index_col": False, "keep_default_na": False, "compression": None}
    options["skipinitialspace"] = body.has_spaces  # It takes a slower tokenizer.
    source = io.BytesIO(body.source) if isinstance(body.source, bytes) else body.source
    frame: Any = ()
    with (
        suppress(pd.errors.ParserError),
        warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning),
    ):
        frame = pd.read_csv(source, skiprows=body.skip, **options)
    if len(frame) != len(body.rows):
        raise InputError(Message("unreadable.uneven"))
    return {
        place: cells.array if cells.dtype.kind == "O" else cells.to_numpy() for place, cells in frame.items()
    }
