"""Notation, differentiation rules, checking and code generation."""
