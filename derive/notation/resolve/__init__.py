"""Syntax trees to a program: what each name, subscript and bracket means, and where each sum ends."""

from derive.notation.resolve.statements import resolve

__all__ = ["resolve"]
