"""Tables as people save them: `read_table` reads a file and `select` makes the arrays for a fit."""

from numeric.tables.matching import NewRows, rows_like
from numeric.tables.reading import Table, read_table
from numeric.tables.selection import Dataset, select

__all__ = ["Dataset", "NewRows", "Table", "read_table", "rows_like", "select"]
