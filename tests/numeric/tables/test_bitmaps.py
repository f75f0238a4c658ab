from itertools import accumulate

from hypothesis import given
from hypothesis import strategies as st

from numeric.tables.bitmaps import between, bitmap, bits_at, count_before, line_starts

PIECES = [",", '"', "\n", "ab", "a long line\nand more"]


@given(
    st.lists(st.sampled_from(PIECES), min_size=20, max_size=100).map("".join),
    st.sampled_from([0, 2**22 - 70]),
)
def test_counts_agree_with_a_plain_loop(text, padding):
    data = b"a" * padding + text.encode()
    inside = list(accumulate((character == '"' for character in text), lambda a, b: a != b))
    ends = [at + 1 for at, character in enumerate(text) if character == "\n"]
    counts = [sum(text[at] == "," and not inside[at] for at in range(end)) for end in ends]
    starts = line_starts(data)
    assert starts.tolist() == [0, *(end + padding for end in ends)]
    assert bits_at(between(bitmap(data, '"')), starts[1:] - 1).tolist() == [inside[end - 1] for end in ends]
    assert count_before(bitmap(data, ",") & ~between(bitmap(data, '"')), starts).tolist() == [0, *counts]
