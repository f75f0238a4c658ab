"""A canonical form for matrix expressions, and the search for their most readable spelling."""

from derive.algebra import signs, sums  # noqa: F401 - they extend the canonical form
