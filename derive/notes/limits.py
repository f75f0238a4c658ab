"""The largest document that is read, and the most work for one step. Work is counted, never timed."""

CHARACTERS = 2_000_000  # of text, with the files that it takes in and its macros expanded
FILES = 200  # that \input takes in
STEPS = 10_000
FORMULA = 20_000  # characters in one formula
EXPANSION = 20_000  # characters that one use of a macro may become
NESTING = 30  # macros inside macros, and files inside files
PARTS = 1_500  # names, numbers and operations in one step, with its definitions written out
READINGS = 24  # that are tried for one step
EFFORT = 600  # parts in all its readings, after which only the usual one of each comparison is
LAST_EFFORT = 900  # and after which none is
COMPARISON = 6_000  # operations on arrays, for one reading
SOLVING = 2_500  # or for one whose points have to be solved for
WORK = 15_000  # likewise, for all the readings of one step
KINK_DISCOUNT = 10  # operations that count as one beside kinks, which only the exact evaluator can visit
