"""A canonical form for matrix expressions, and the search for their most readable spelling."""
