import pytest

from derive.documents.words.phrases import Phrases, filled


@pytest.mark.parametrize(
    ("phrase", "found", "not_found"),
    [
        ("set", ["Set x", "we SET it", "令set"], ["offset", "setting", "set_a"]),
        ("such that", ["such  that", "such-that"], ["suchthat"]),
        ("one-hot", ["one hot", "onehot", "one_hot"], ["one shot"]),
        ("assum…", ["Assume", "assuming"], ["unassuming"]),
        ("> 0", ["x>0", "x > 0."], ["x > 0.5", "x > 01"]),
        ("{ -1 , 1 }", ["{−1,1}", "{ -1, 1 }"], ["{1, 1}"]),
        ("R ^ #", ["in R^n"], ["r^n", "R^max"]),
        ("sign $", ["a sign"], ["sign of x"]),
        ("对称", ["A是对称矩阵"], ["对角"]),
    ],
)
def test_a_phrase_is_found_as_whole_words(phrase, found, not_found):
    assert all(map(Phrases(phrase).within, found))
    assert not any(map(Phrases(phrase).within, not_found))


def test_the_longest_phrase_wins_and_gives_its_sizes():
    phrases = Phrases("# | # by #")
    assert filled(phrases.opens("  n_in by 10 matrix")) == ("n_in", "10")
    assert phrases.closes("an n by d ") and not phrases.spells("an n by d")
