"""A canonical form for matrix expressions, and the search for their most readable spelling."""

from derive.algebra import sums  # noqa: F401 - it extends the canonical form to indices
