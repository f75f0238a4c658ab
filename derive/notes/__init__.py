"""Notes and homework, marked as they were written: in Markdown, LaTeX, a notebook or plain text."""

from derive.notes.check import check_file, check_text
from derive.notes.marked import Line, Notes
from derive.notes.question import Question

__all__ = ["Line", "Notes", "Question", "check_file", "check_text"]
