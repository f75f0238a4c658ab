"""The most work for one step. It is counted, never timed."""

PARTS = 1_500  # names, numbers and operations in one step, with its definitions written out
READINGS = 24  # that are tried for one step
EFFORT = 600  # parts in all its readings, after which only the usual one of each comparison is
LAST_EFFORT = 900  # and after which none is
COMPARISON = 6_000  # operations on arrays, for one reading
SOLVING = 2_500  # or for one whose points have to be solved for
WORK = 15_000  # likewise, for all the readings of one step
KINK_DISCOUNT = 10  # operations that count as one beside kinks, which only the exact evaluator can visit
