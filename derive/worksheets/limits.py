"""The largest derivation that is read. Each is far above a page of algebra."""

CHARACTERS = 200_000
LINES = 5_000
WIDTH = 5_000  # characters in a line, with those that it runs on to
FORMULAS = 500
PARTS = 2_000  # names, numbers and operations in one formula, with its definitions written out
DEPTH = 80  # levels of nesting, likewise
ORDER = 3  # derivatives of derivatives
UNREADABLE = 50  # lines that cannot be read, after each of which the rest is read again
