"""Formulas as people type them, cut into chains and parsed."""
