"""Whole derivations in plain text, marked line by line."""

from derive.worksheets.check import check_file, check_text
from derive.worksheets.worksheet import Worksheet

__all__ = ["Worksheet", "check_file", "check_text"]
