"""Which rows and columns are used, and how they become arrays."""

import json

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from derive.errors import InputError
from numeric.tables import limits, read_table, select
from tests.cases import PITFALLS

SHOP = "Town,Floor Area,kind,sold\nUlm,50,b,yes\nBonn,80,a,no\nUlm,65,a,yes\nKiel,NA,c,no\nBonn,70,b,no\n"


def beside(name, cells):
    """A first column beside a feature x and a target y."""
    return f"{name},x,y\n" + "".join(
        f'"{cell}",{row * row % 7},{row % 5}\n' for row, cell in enumerate(cells)
    )


def test_categories_follow_the_numbers_and_lose_their_first_level(load):
    data = load(SHOP, labels=True, positive=" YES")
    assert (data.names, data.indicators) == (("Floor Area", "Town_Ulm", "kind_b"), ((1,), (2,)))
    assert data.X.tolist() == [[50, 1, 1], [80, 0, 0], [65, 1, 0], [70, 0, 1]]
    assert (data.y.tolist(), data.positive) == (["yes", "no", "yes", "no"], "yes")


def test_without_a_baseline_only_the_first_column_keeps_every_level(load):
    assert load(SHOP, labels=True, baseline=False).names == ("Floor Area", "Town_Bonn", "Town_Ulm", "kind_b")


def test_the_positive_label_is_matched_by_value(load):
    assert load("x,y\n1,-1\n2,1.0\n", labels=True, positive="+1").positive == 1
    assert load(SHOP, positive="no").y.tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("key", ["Floor Area", " floor  AREA ", "floorarea", "2", 2])
def test_a_column_by_name_or_position(load, key):
    assert load(SHOP, target=key).target == "Floor Area"


def test_positions_count_row_names(load):
    assert load('a b\n"r" 1 2\n"s" 3 5\n', target=2, features=[3]).y.tolist() == [1, 3]


def test_columns_that_are_not_used_stop_nothing_and_drop_nothing(load):
    data = load('x,a,a,b,y\n1,oops,2,"1,234",3\n2,4,,5,4\n4,5,inf,6,1\n', features=["x"])
    assert (data.y.tolist(), data.findings) == ([3, 4, 1], ())
    assert load("x,note,y\n1,,2\n2,check,3\n4,,1\n5,check,1\n").y.tolist() == [2, 3, 1, 1]


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("Id", [1, 2, 3, 4], "counts the rows"),
        ("No.", [1, 2, 4, 5], "counts the rows"),
        ("序号", [1, 2, 3, 4], "counts the rows"),
        ("Unnamed: 0", [0, 1, 2, 3], "counts the rows"),
        ("pupil", range(1, 31), "counts the rows"),
        ("CustomerID", [907, 15, 388, 41], "identifies the rows"),
        ("", ["Fiat", "Volvo", "Lotus", "Merc"], "row names"),
        ("name", ["Ann Lee", "Bo", "", "Cy"], "free text"),
        ("spare", ["", "NA", "", ""], "no values"),
        ("site", ["Ulm"] * 4, "one category"),
        ("date", [45306, 45310, 45400], "dates"),
        ("created_at", [45306, 45310, 45400], "dates"),
        ("date", [20240115, 20240116, 20240301], "dates"),
        *(
            ("when", [date, date, "", date], "dates")
            for date in (
                *("2024-01-31", "31/01/2024", "1/31/24 9:30 PM", "31.01.2024", "2024-01-31T09:30:00Z"),
                *("31 Jan 2024", "January 31, 2024", "Jan-24", "2024-01", "2024年1月31日", "09:30"),
            )
        ),
    ],
)
def test_a_column_that_is_no_feature_is_left_out_with_the_reason(load, name, cells, reason):
    data = load(beside(name, cells))
    assert (data.names, len(data.y)) == (("x",), len(cells))
    [finding] = data.findings
    assert finding.kind == "ignored-column"
    assert reason in finding.message


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("hours", range(1, 31)),
        ("x1", range(1, 31)),
        ("n", range(1, 31)),
        ("depth", range(1, 7)),
        ("built", range(1990, 2020)),
        ("paid", [10, 30, 20]),
        ("number", [10, 30, 20]),
        ("sale date", [2012.9, 2013.5, 2013.1]),
    ],
)
def test_a_measurement_that_looks_like_a_counter_is_kept(load, name, cells):
    assert load(beside(name, cells)).names == (name, "x")


def test_a_counter_is_used_if_named_or_alone(load):
    assert load(beside("id", [1, 2, 3]), features=["id"]).X[:, 0].tolist() == [1, 2, 3]
    assert load("depth,y\n" + "".join(f"{n},{n % 4}\n" for n in range(1, 31))).names == ("depth",)


def test_the_pitfalls_keep_every_row_and_column(load):
    inputs = [case["input"] for case in PITFALLS]
    texts = [text for given in inputs if (text := given if isinstance(given, str) else given.get("csv"))]
    assert texts
    for text in texts:
        header, *rows = text.split()
        assert load(text, labels=True).X.shape == (len(rows), header.count(","))


@pytest.mark.parametrize(
    ("text", "choices", "message"),
    [
        (SHOP, {"target": "flor area"}, 'Did you mean "Floor Area"'),
        (SHOP, {"target": "0"}, "Positions run from 1 to 4"),
        (SHOP, {}, r'Line 2, column 4 \("sold"\): "yes" is not a number'),
        (SHOP, {"features": ["sold"]}, "cannot also be a feature"),
        (SHOP, {"features": ["town"], "categorical": ["kind"]}, "not among the --features"),
        (SHOP, {"labels": True, "positive": "ja"}, 'Its labels are "no", "yes"'),
        ("x,y\n1,0\n2,1\n3,l\n4,1\n", {"labels": True}, 'Line 4, column 2 .*"l" is not a number'),
        ("city,y\nUlm,abc\nBonn,2\nUlm,3\nBonn,5\n", {}, 'Line 2, column 2 .*"abc"'),
        ("x,x ,y\n1,2,3\n4,6,5\n", {}, '"x" is a duplicate.* column 1 and column 2'),
        ("x,x,y\n1,2,3\n4,6,5\n", {"features": ["x"]}, '"x" is a duplicate'),
        ("k,k_b,y\na,1,2\nb,3,4\na,2,1\n", {}, '"k_b" is a duplicate'),
        ("id,y\n1,2\n2,4\n3,5\n", {}, "No feature is left.*counts the rows"),
        ("x,y\n1,\n,2\n", {}, "Every row has a missing value"),
        (beside("when", ["2024-01-31", "2024-02-01"]), {"features": ["when"]}, "There are dates"),
        ("x,y\n1,2\n3,1\n2,5\n4,4\n10,12\n", {}, "Line 6 holds the sums"),
    ],
)
def test_a_bad_choice_is_named(load, text, choices, message):
    with pytest.raises(InputError, match=message):
        load(text, **choices)


def test_limits_on_categories_and_entries(load, monkeypatch):
    text = beside("town", [f"t{row % 501}" for row in range(2004)])
    with pytest.raises(InputError, match="501 categories, and the limit is 500"):
        load(text)
    monkeypatch.setattr(limits, "ENTRIES", 11)
    with pytest.raises(InputError, match="12 entries"):
        load(SHOP, labels=True)


def test_files_that_people_saved_give_their_fits(reference):
    folder = reference / "saved_files"
    for name, case in json.loads((folder / "expected.json").read_text(encoding="utf-8")).items():
        table = read_table(folder / name)
        data = select(
            table,
            target=case["target_index"] + 1,
            features=case["features"] if case["has_header"] else [i + 1 for i in case["feature_indexes"]],
            labels=case["model"] != "linear",
            positive=case.get("positive"),
        )
        found = (table.has_header, data.rows_in_file, len(data.y))
        assert found == (case["has_header"], case["rows_in_file"], case["rows_used"]), name
        if case["model"] == "lda":
            predicted = LinearDiscriminantAnalysis().fit(data.X, data.y).predict(data.X)
            assert np.sum(predicted != data.y) == case["training_errors"]
            continue
        design = sm.add_constant(data.X)
        if case["model"] == "linear":
            fit = sm.OLS(data.y, design).fit()
        else:
            fit = sm.Logit(data.y == data.positive, design).fit(disp=False)
        np.testing.assert_allclose(fit.params, case["coef"], rtol=1e-7, err_msg=name)
        if case["has_header"]:
            assert ["intercept", *data.names] == case["terms"]


def test_clean_reference_files_read_as_numpy_reads_them(reference):
    paths = sorted(path for path in reference.glob("*/*.csv") if path.parent.name != "saved_files")
    assert paths
    for path in paths:
        expected = np.genfromtxt(path, delimiter=",", skip_header=1, encoding="utf-8")
        table = read_table(path)
        for column, values in zip(table.columns, expected.T, strict=True):
            if not np.isnan(values).all():
                np.testing.assert_array_equal(column.numbers().values, values, err_msg=path.name)
        left_out = [finding.columns for finding in select(table, labels=True).findings]
        assert left_out == ([("编号",)] if "编号" in table.names else []), path.name


@pytest.mark.parametrize("rows", [10, 200])
@pytest.mark.parametrize("name", ["experience", "depth", "Stockwerk", "楼层"])
def test_a_feature_that_happens_to_count_is_kept_with_a_note(load, name, rows):
    data = load(beside(name, range(1, rows + 1)))
    assert (data.names, data.findings) == ((name, "x"), ())
    assert "counts up by one" in data.notes[-1]


@pytest.mark.parametrize(("rows", "names"), [(10, ("column1", "column2")), (200, ("column2",))])
def test_without_a_header_only_a_long_count_numbers_the_rows(load, rows, names):
    assert load(beside("", range(1, rows + 1)).partition("\n")[2]).names == names
