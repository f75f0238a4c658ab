"""Cells as numbers and as labels."""

import pytest

from derive.errors import InputError


def table(cells, separator=","):
    """The cells as the column v, beside a plain column y."""
    rows = [("v", "y"), *((f'"{cell}"', str(row % 3)) for row, cell in enumerate(cells))]
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "2,000", "7"], [1234.5, 2000, 7]),
        (["1,234,567", "2,000"], [1234567, 2000]),
        (["1.234,5", "2.000", "7"], [1234.5, 2000, 7]),
        (["1\u202f234,5", "2 000"], [1234.5, 2000]),
        (["1’234.5", "12,34,567"], [1234.5, 1234567]),
        (["2,875", "2,62"], [2.875, 2.62]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["$1,200.50", "-$3", "($4)", "5"], [1200.5, -3, -4, 5]),
        (["12.50-", "3"], [-12.5, 3]),
        (["'7", '=""8""', "1.5D+02"], [7, 8, 150]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["7%", "12.5 %", "0"], [0.07, 0.125, 0]),
        (["+1", ".5", "2.", "1E−3"], [1, 0.5, 2, 0.001]),
        (["123456789012345678901234", "1"], [1.23456789012345678901234e23, 1]),
    ],
)
@pytest.mark.parametrize("separator", ",;")
def test_spellings_of_numbers(load, cells, values, separator):
    assert load(table(cells, separator)).X[:, 0].tolist() == values


@pytest.mark.parametrize(
    ("cells", "problem"),
    [
        (["1", "abc", "3"], '"abc" is not a number'),
        (["1.5", "low", "low", "low", "low", "2.5"], '"low" is not a number'),
        (["1", "1O", "3"], '"1O" is not a number'),
        (["1", "10²", "3"], '"10²" is not a number'),
        (["1", "1_000", "3"], '"1_000" is not a number'),
        (["1", "1,23,4", "3"], '"1,23,4" is not a number'),
        (["1", "<0.5", "3"], '"<0.5" is not a number'),
        (["1", "True", "3"], '"True" is not a number'),
        (["1", "inf", "3"], '"inf" is not a finite number'),
        (["950", "1,234", "2,000"], '"1,234" is ambiguous: it may be 1.234 or 1234'),
        (["9.5", "1,234", "2"], '"1,234" is ambiguous'),
        (["9.5", "1,5", "2.25"], '"1,5" has another decimal mark than "9.5"'),
        (["5%", "7", "8%"], '"7" is not in the same unit as "5%"'),
        (["$5", "€7", "$8"], '"€7" is not in the same unit'),
        (["", "71 kg", "80.5 kg", "64 kg"], '"71 kg" is a number with text beside it'),
        (["Aa", "AA", "aa", "Aa"], '"AA" differs from "Aa" only in letter case'),
    ],
)
def test_a_doubtful_cell_is_quoted_with_its_place(load, cells, problem):
    with pytest.raises(InputError) as error:
        load(table(cells))
    assert f'Line 3, column 1 ("v"): {problem}' in str(error.value)


def test_a_stray_word_is_found_far_down_a_long_column(load):
    with pytest.raises(InputError, match=r'Line 300002, column 1 .*"oops"'):
        load("x,y\n" + "1.5,2\n" * 300_000 + "oops,3\n1,4\n")


def test_other_columns_or_the_user_settle_the_decimal_mark(load):
    assert load("x;y\n1,234;2,5\n5,678;3\n").X[:, 0].tolist() == [1.234, 5.678]
    assert load("x;y\n1.234;2.5\n5.678;3\n").X[:, 0].tolist() == [1.234, 5.678]
    for text in ("x;y\n1.234;2,5\n950;3\n", "x;y\n1.234;2\n950;3\n", "x;y\n" + "950;3\n" * 300 + "1.234;2\n"):
        with pytest.raises(InputError, match=r'"1\.234" is ambiguous'):
            load(text)
        assert 1234 in load(text, reading={"decimal": "comma"}).X
        assert 1.234 in load(text, reading={"decimal": "point"}).X
    assert load(table(["1,234", "950"]), reading={"decimal": "point"}).X[:, 0].tolist() == [1234, 950]
    assert load('x,y\n"1,5",1.234\n"2,5",950\n', reading={"decimal": "comma"}).y.tolist() == [1234, 950]


@pytest.mark.parametrize("gap", ["", " ", "NA", "NA ", "?", "n/a", "NaN", "null", "None", "-", "#N/A"])
def test_missing_numbers_drop_their_rows(load, gap):
    data = load(table(["1.5", gap, "4"]))
    assert (data.X[:, 0].tolist(), data.rows.tolist(), data.rows_in_file) == ([1.5, 4], [2, 4], 3)
    assert [(finding.kind, finding.columns) for finding in data.findings] == [("rows-dropped", ("v",))]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["Yes", "yes ", "No", " Yes"], ["Yes", "Yes", "No", "Yes"]),
        (["Bonn", "Bonn.", "Ｂｏｎｎ", "Ulm", "Bonn"], ["Bonn", "Bonn", "Bonn", "Ulm", "Bonn"]),
        (["None", "Mild", "NA", "?"], ["None", "Mild"]),
        (["NA", "EU", "", "NA"], ["NA", "EU", "NA"]),
        (["caf\xe9", "cafe\u0301", "thé"], ["café", "café", "thé"]),
        (["10", "2", "2.0"], [10, 2, 2]),
        (["0.5", "1"], [0.5, 1]),
        (["+", "-", "+"], ["+", "-", "+"]),
        (["Good", "Poor", "Good", "Average"], ["Good", "Poor", "Good", "Average"]),
        (["Total", "Partial", "Total"], ["Total", "Partial", "Total"]),
        (["#ff0000", "#00ff00"], ["#ff0000", "#00ff00"]),
    ],
)
def test_labels(load, cells, labels):
    y = load(table(cells), target="v", labels=True).y.tolist()
    assert y == labels
    assert type(y[0]) is type(labels[0])


def test_declared_categories_may_mix_numbers_words_and_letter_case(load):
    assert load(table(["10", "2", "1", "2"]), categorical=["v"]).names == ("v_2", "v_10")
    assert load(table(["0", "1", "3+", "1"]), categorical=["v"]).names == ("v_1", "v_3+")
    assert load(table(["Aa", "AA", "aa", "Aa"]), categorical=["v"]).names == ("v_Aa", "v_aa")


def test_truth_values(load):
    text = table(["TRUE", "FALSE", "true", "TRUE"])
    assert load(text, target="v").y.tolist() == [1, 0, 1, 1]
    assert load(text).X[:, 0].tolist() == [1, 0, 1, 1]


@pytest.mark.parametrize("separator", ",\t|")
@pytest.mark.parametrize(
    "cells",
    [
        ["856", "1.132", "2.236"],
        ["12.345", "0", "-1.132"],
        ["214.000", "85.600", "1.130"],
        ["1.132 €", "2.236 €"],
        ["$1.132", "$856"],
        ["1.132"] * 3000 + ["856"],
        ["856"] * 3000 + ["1.132"],
    ],
    ids=lambda cells: cells[0] + cells[-1],
)
def test_points_that_may_part_thousands_stop_the_run(load, cells, separator):
    text = table(cells, separator).replace('"', "")
    with pytest.raises(InputError, match=r"is ambiguous.*--decimal"):
        load(text)
    assert abs(load(text, reading={"decimal": "comma"}).X).max() > 1000
    assert abs(load(text, reading={"decimal": "point"}).X).max() < 1000


@pytest.mark.parametrize(
    "cells", [["1.132", "2.000", "856.000"], ["856", "1.132", "0.125"], ["856", "1.132"] * 200 + ["2.5"]]
)
def test_points_that_are_plainly_decimal_stop_nothing(load, cells):
    assert load(table(cells, "\t")).X[:, 0].tolist() == list(map(float, cells))


@pytest.mark.parametrize("separator", ",\t;")
@pytest.mark.parametrize("money", ["${}", "£{}", "€{}", "US$ {}", "¥{}", "{}元"])
def test_a_comma_in_money_parts_the_thousands(load, money, separator):
    cells = [money.format(amount) for amount in ("214,000", "950", "1,859")]
    assert load(table(cells, separator)).X[:, 0].tolist() == [214000, 950, 1859]


@pytest.mark.parametrize(
    "text", [table(["1,859 €", "2 €"]), table(["R$1,859", "R$2"]), "v;y\n$1,859;2,5\n$2;3\n"]
)
def test_money_beside_signs_of_a_decimal_comma_stays_ambiguous(load, text):
    with pytest.raises(InputError, match="is ambiguous"):
        load(text)
