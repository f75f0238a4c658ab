"""Substitution under sums, where a careless one would capture an index."""

from derive.core import indices
from derive.core.indices import Entry, Index, Stack, SumOver
from derive.core.nodes import Size, Sym

i, j = Index("i", "n"), Index("j", "n")
a, K, T = Sym("a", ("n", 1)), Sym("K", ("n", "n")), Sym("T", ("n", "d", "d"))


def test_a_bound_index_is_renamed_before_its_letter_arrives():
    row_sum = SumOver(j, Entry(K, i, j))
    assert str(indices.put(row_sum, {i: j})) == "sum_k K_jk"


def test_a_bound_index_is_not_replaced():
    assert str(indices.put(Entry(a, j) * SumOver(j, Entry(a, j)), {j: i})) == "a_i*sum_j a_j"


def test_an_index_as_a_number_keeps_its_value_at_a_position_that_counts_from_elsewhere():
    k = Index("k", "n", first=0)
    assert str(indices.placed(i * Entry(a, i), i, k)) == "(k + 1)*a_k"


def test_entries_and_stacks_have_any_number_of_axes():
    assert [Entry(T, *at).shape for at in ([i], [i, Index("k", "d")])] == [("d", "d"), ("d", 1)]
    assert Stack(j, Stack(i, Entry(T, i))).shape == ("n", "n", "d", "d")


def test_no_letter_is_bound_inside_itself():
    nested = SumOver(i, Entry(a, i) / SumOver(i, Entry(a, i)))
    assert str(indices.unshadowed(nested)) == "sum_i a_i/(sum_j a_j)"


def test_limits_are_printed_where_the_size_is_a_number_that_needs_them():
    total = SumOver(i, Entry(a, i))
    assert str(indices.with_limits(total / Size("n"))) == "sum_i a_i/n"
    assert str(indices.with_limits(total - Size("n"))) == "sum_{i=1}^n a_i - n"
