"""Optima: Lagrangians, the KKT conditions, closed forms, eigenproblems and duals."""
