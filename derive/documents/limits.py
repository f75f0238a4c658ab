"""The largest document that is read."""

CHARACTERS = 2_000_000  # of text, with the files that it takes in and its macros expanded
FILES = 200  # that \input takes in
STEPS = 10_000
FORMULA = 20_000  # characters in one formula
EXPANSION = 20_000  # characters that one use of a macro may become
NESTING = 30  # macros inside macros, and files inside files
