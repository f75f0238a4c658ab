"""Formats that state their own columns and types. A library reads each into a data frame."""

from __future__ import annotations

import io
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from derive.errors import InputError
from derive.message import Message
from numeric.tables import limits
from numeric.tables.cells import tidy
from numeric.tables.columns import Column, Decimal
from numeric.tables.containers import damaged

_ATTRIBUTE = r"""(?im)^[ \t]*@attribute\s+('[^'\n]*'|"[^"\n]*"|[^\s{]+)[ \t]*(\{.*\}|[a-z]+).*"""
# Weka reads an integer as any other number, where the library would drop its decimals. It has no dates.
_ARFF_TYPES = {"integer": "numeric", "date": "string"}


def columns(data: bytes, kind: str, path: Path) -> tuple[Column, ...]:
    try:
        with warnings.catch_warnings(action="ignore"):
            frame = {"ARFF": _arff, "Parquet": _parquet, "Stata": _stata}[kind](data, path)
    except InputError:
        raise
    except Exception as error:  # For a damaged file these libraries raise nearly any class.
        raise damaged(path, kind, error) from None
    if frame.empty:
        raise InputError(Message("unreadable.no-rows", path=str(path)))
    limits.enforce(frame.shape[1], limits.COLUMNS, "many-columns")
    rows = np.arange(1, len(frame) + 1)
    return tuple(_column(name, place, cells, rows) for place, (name, cells) in enumerate(frame.items(), 1))


def _column(name: Any, position: int, series: Any, rows: np.ndarray) -> Column:
    # Stata may label only some of a column's numbers, such as 99 for "refused".
    nominal = series.dtype == "category" and series.cat.categories.inferred_type in ("string", "integer")
    if series.dtype.kind in "iuf":
        cells = series.to_numpy(float, na_value=np.nan) if series.hasnans else np.asarray(series)
    else:
        cells = series.astype(object).map(str).astype(object).where(series.notna(), "").array
    return Column(tidy(str(name)), position, bool(tidy(str(name))), cells, rows, Decimal("."), nominal)


def _arff(data: bytes, path: Path) -> Any:
    import arff
    import pandas as pd

    def declare(found: re.Match[str]) -> str:
        return f"@attribute {found[1]} {_ARFF_TYPES.get(found[2].lower(), found[2])}"

    text = "\n".join(line.strip() for line in data.decode("utf-8-sig").splitlines())
    text = re.sub(r"(?im)^@relation\s.*", "@relation table", re.sub(_ATTRIBUTE, declare, text))
    text = re.sub(
        r"(?m)^[^@%{,'\"\n]+$", lambda row: ",".join(row[0].split()), text
    )  # Spaces also part cells.
    content = arff.loads(text, return_type=arff.DENSE_GEN)
    names, types = zip(*content["attributes"], strict=True)
    limits.enforce(len(names) * text.count("\n"), limits.ENTRIES, "many-cells")  # Sparse rows fill out.
    frame = pd.DataFrame(content["data"], columns=names)
    return frame.astype(
        {name: "category" for name, kind in zip(names, types, strict=True) if isinstance(kind, list)}
    )


def _parquet(data: bytes, path: Path) -> Any:
    try:
        from pyarrow import BufferReader, parquet
    except ImportError:
        raise InputError(Message("unreadable.needs-parquet", path=str(path))) from None

    file = parquet.ParquetFile(BufferReader(data))
    limits.enforce(file.metadata.num_rows * file.metadata.num_columns, limits.ENTRIES, "many-cells")
    frame = file.read().to_pandas()
    return frame.reset_index([name for name in frame.index.names if name is not None])


def _stata(data: bytes, path: Path) -> Any:
    import pandas as pd

    return pd.read_stata(io.BytesIO(data))
