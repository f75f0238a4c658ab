"""One record for each operation, with all that is known about it."""

from derive.operations.table import FUNCTIONS, OPERATIONS, call, is_linear, record, said

__all__ = ["FUNCTIONS", "OPERATIONS", "call", "is_linear", "record", "said"]
