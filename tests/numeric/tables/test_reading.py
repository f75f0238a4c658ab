"""Every way of saving a table gives its values, or a message that names the cause."""

import csv
import datetime
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from derive.errors import InputError
from derive.message import translate
from numeric.tables import limits, read_table, select

CLEAN = "area,rooms,price\n50.5,2,150\n80,3,235.25\n110.75,3,-330\n140,5,410\n"
X = [[50.5, 2], [80, 3], [110.75, 3], [140, 5]]
Y = [150, 235.25, -330, 410]
HEADER, BODY = CLEAN.split("\n", 1)
LINES = CLEAN.splitlines()
ROWS = [HEADER.split(","), *([*x, y] for x, y in zip(X, Y, strict=True))]


def each(form, lines=LINES):
    return "".join(form(line) + "\n" for line in lines)


def numbered(form, header):
    return header + "\n" + "".join(form.format(n, line) + "\n" for n, line in enumerate(LINES[1:], 1))


FORMS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a bom": CLEAN.encode("utf-16-le"),
    "tabs": CLEAN.replace(",", "\t"),
    "uneven tabs": CLEAN.replace(",", "\t").replace("80\t", "80\t\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": each(lambda line: '"' + line.replace(",", '","').replace(".", ",") + '"'),
    "aligned": each(lambda line: "".join(f"{cell:>9}" for cell in line.split(",")) + "  "),
    "padded": CLEAN.replace(",", " , "),
    "no-break spaces": CLEAN.replace(",", "\xa0,"),
    "full-width commas": CLEAN.replace(",", "，"),
    "markdown": each(lambda line: f"| {line.replace(',', ' | ')} |", [HEADER, "---,:-:,---", *LINES[1:]]),
    "code fence": f"```csv\n{CLEAN}```\n",
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "House prices, 2024\n\n" + CLEAN,
    "padded title": "House prices,,\n,,\n" + CLEAN,
    "title of as many words": "Our house prices\n" + CLEAN.replace(",", " "),
    "export details": "Exported:,2024-01-31,\nRows,4,\n\n" + CLEAN,
    "group names": "House,,Sale\n" + CLEAN,
    "units": f"{HEADER}\nm2,,EUR\n{BODY}",
    "units in brackets": f"{HEADER}\n(m²),(count),(€)\n{BODY}",
    "comments": "# made by hand, in May, twice\n" + CLEAN.replace("80,", "# 1,2,3\n80,") + "# end\n",
    "header as a comment": "# " + CLEAN,
    "blank rows": "\n" + CLEAN.replace("\n80", "\n\n  \n,,\n80") + ",,\n\n",
    "trailing separators": each(lambda line: line + ","),
    "trailing separators in the data": HEADER + "\n" + each(lambda line: line + ",", LINES[1:]),
    "trailing separator in the header": f"{HEADER},\n{BODY}",
    "margins": each(lambda line: f",,{line},,"),
    "total": CLEAN + "Total,13,465.25\n",
    "mean and source": CLEAN + "Mean,3.25,116.3\n\nSource: the agency, 2024\n",
    "statistics": numbered("h{},{}", "name," + HEADER) + "Mean,95,3,116\nSD,38,1,316\nMax,140,5,410\n",
    "a last row named Max": numbered("h{},{}", "name," + HEADER).replace("h4", "Max"),
    "subtotal": numbered("h{},{}", "name," + HEADER).replace("h3", "Subtotal,130.5,5,385.25\nh3"),
    "header again": CLEAN.replace("110.75", HEADER + "\n110.75"),
    "R write.csv": numbered('"{}",{}', '"",' + HEADER),
    "R write.table": numbered('"{}",{}', HEADER).replace(",", " "),
    "R printed": numbered("{},{}", HEADER).replace(",", "   "),
    "line breaks in quotes": numbered('"a, ""b""\n{}",{}', '"long\nnote",' + HEADER),
    "inch marks": numbered('nail of {}" length,{}', "item," + HEADER),
    "aligned names with spaces": numbered("Old Town {} B,{}", "place name," + HEADER).replace(",", "   "),
    "minus sign": CLEAN.replace("-", "−"),
    "accountant's minus": CLEAN.replace("-330", "(330)"),
    "full-width digits": CLEAN.replace("50.5", "５０．５"),
    "workbook": {"data": ROWS},
    "workbook with a title": {"data": [[], [None, "Houses"], [], *([None, *row] for row in ROWS)]},
    "workbook of text": {"data": [[str(cell) for cell in row] for row in ROWS]},
    "workbook with a cover": {"cover": [["About"], ["Year", 2024]], "data": ROWS, "empty": []},
    "workbook with a remark": {"data": [ROWS[0], [*ROWS[1], None, "check"], *ROWS[2:]]},
    "workbook with dates": {
        "data": [["sold", *ROWS[0]], *([datetime.date(2024, 1, 1), *row] for row in ROWS[1:])]
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_gives_the_clean_values(load, form):
    data = load(FORMS[form])
    assert (data.names, data.target, data.rows_in_file) == (("area", "rooms"), "price", 4)
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)
    for message in (*data.notes, *(finding.message for finding in data.findings)):
        assert translate(message, "zh") != message


@pytest.mark.parametrize("text", [BODY, "A note\n\n" + BODY, BODY.replace(",", ";").replace(".", ",")])
def test_without_a_header_the_first_row_is_data(load, text):
    data = load(text)
    assert (data.names, data.X.tolist(), data.y.tolist()) == (("column1", "column2"), X, Y)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("2019,2020,2021\n1.5,2,3\n4,5,6\n", ("2019", "2020", "2021")),
        ("country,2019,2020\nChad,2,3\nPeru,5,6\n", ("country", "2019", "2020")),
        ("2001,2000\n2002,2100\n2003,2300\n", ("column1", "column2")),
        (",0,1\n0,2.5,3\n1,5,6\n", ("column1", "0", "1")),
        ("0,1\n1,2\n2,4\n", ("column1", "column2")),
        ("sky,play\nsun,yes\nrain,no\nsun,no\n", ("sky", "play")),
        ("sun,yes\nrain,no\nsun,no\nrain,yes\n", ("column1", "column2")),
        ("# of rooms,price\n1,2\n3,4\n", ("# of rooms", "price")),
        ("#\tx\ty\n1\t2\t3\n2\t4\t5\n", ("#", "x", "y")),
        ("% fat,y\n1,2\n3,4\n", ("% fat", "y")),
        ("x\ty\n1 234\t2\n2 345\t4\n", ("x", "y")),
        ("1,5 2,5\n3,5 4,1\n", ("column1", "column2")),
        ("#,x,y\n1,2,3\n2,4,5\n", ("#", "x", "y")),
        ("x,y\nm,s\n1,2\n3,4\n", ("x", "y")),
        ("<script>,$x_1$,a|b,\\input{x}\n1,2,3,4\n", ("<script>", "$x_1$", "a|b", "\\input{x}")),
    ],
)
def test_the_header_is_told_from_data(save, text, names):
    assert read_table(save(text)).names == names


@pytest.mark.parametrize(
    ("encoding", "names", "labels"),
    [("gbk", ["密度", "好瓜"], ["是", "否"]), ("cp1252", ["Größe", "qualité"], ["élevée", "médiocre"])],
)
def test_legacy_encodings_keep_their_letters(load, encoding, names, labels):
    data = load(f"{names[0]},{names[1]}\n1.5,{labels[0]}\n2,{labels[1]}\n".encode(encoding), labels=True)
    assert ([*data.names, data.target], data.y.tolist()) == (names, labels)


def test_notes_and_row_numbers_count_the_lines_of_the_file(load):
    data = load('Prices\n\nnote;x;y\n"a\nb";1,5;2\n\nc;2;3\nd;4;1\nTotal;7,5;6\n')
    assert data.rows.tolist() == [4, 7, 8]
    notes = " ".join(data.notes)
    for fact in (
        "ASCII",
        "semicolons",
        'mark is ","',
        "Line 3 names",
        '1 ("Prices")',
        "2 and 6",
        '9 ("Total',
    ):
        assert fact in notes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("80,3,", "80,"), 'Line 3 has 2 cells where the table has 3: "80,235.25". Column 3'),
        (CLEAN.replace("50.5,2,", "50,5,2,"), "Line 2 has 4 cells .* Column 4 is extra"),
        (CLEAN + "7\n", "Line 6 has 1 cell "),
        ("city,x,y\nBonn,1,2\nUlm,3,4\nKiel\n", "Line 4 has 1 cell "),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "Line 2 has 4 cells where the table has 2"),
        ("x,y\n1,2,5\n2,4,5\n3,1,5\n", "Line 2 has 3 cells where the table has 2"),
        ("x,y\n1,2,\n3,4,\n5,6,5\n", "Line 4 has 3 cells"),
        ("a,b,c\n1,2\n3,4\n", "Line 2 has 2 cells where the table has 3"),
        ("1,2\n3,4,5\n6,7,8\n", "Line 1 has 2 cells"),
        ('x,y,z\n1,2,"a\n3,4,b\n5,6,c\n', "Line 2 opens a quotation mark"),
        ("a,b,y\nabc,def,2\n3,4,1\n5,7,2\n", 'Line 2, column 1 .*"abc"'),
        ("c,y\nu,abc\nv,def\nu,1\nv,2\nu,3\n", 'Line 2, column 2 .*"abc"'),
        ("c,y\nu,m\nv,4\nu,1\nv,2\n", 'Line 2, column 2 .*"m"'),
        ("x,y\n1,2\n3,4\nabc,\n", 'Line 4, column 1 .*"abc"'),
        ("a;b\n4;2;3\n1;5;6\n", "Line 2 has 3 cells"),
        ("name,1,2\na,2,3\nb,5,7\n", "Line 1 may be the header"),
        ("1,abc,3\n4,5,6\n7,8,9\n", '"abc" in column 2 .* --header or --no-header'),
        ("0,1,2\n0.5,1.5,3\n2.5,1,4\n", "Line 1 may be the header"),
        ("", "is empty"),
        ("\x0c\u2003\n", "is empty"),
        ("\n,,\n", "is empty"),
        (HEADER, "no rows of data"),
        ("x\n1\n2\n", "only one column"),
        ('[{"x": 1, "y": 2}]', "not a table"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "neither text nor a workbook"),
        (b"PK\x03\x04 cut short", "as a workbook"),
        ({"data": []}, "is empty"),
        (
            {"data": [["x", "y"], [1, 2], [2, "#DIV/0!"], [3, 4]]},
            'Line 3, column 2 .*"#DIV/0!" is not a number',
        ),
    ],
)
def test_a_fault_is_named(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


def test_a_last_row_with_only_a_label_is_a_row(load):
    assert load("x,c\n1,min\n3,max\n5,min\n,max\n", labels=True).rows_in_file == 4


def test_a_path_that_is_no_file(tmp_path):
    with pytest.raises(InputError, match="it is a folder"):
        read_table(tmp_path)
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / "absent.csv")


def test_options_override_what_is_found(load):
    assert load("x:y\n1:2\n3:5\n", reading={"separator": ":"}).y.tolist() == [2, 5]
    assert load("0,1,2\n0.5,1.5,3\n", reading={"header": True}).names == ("0", "1")
    assert load("0,1,2\n0.5,1.5,3\n", reading={"header": False}).y.tolist() == [2, 3]
    assert load("цена,y\n1,2\n3,5\n".encode("cp1251"), reading={"encoding": "cp1251"}).names == ("цена",)
    book = {"First": ROWS, "Second": [["x", "y"], [1.234, 2], [3, 5]]}
    for sheet in ("second ", "2", 2):
        assert load(book, reading={"sheet": sheet}).X.tolist() == [[1.234], [3]]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ({"First": ROWS}, {"sheet": "Third"}, 'The sheets are "First"'),
        (CLEAN, {"sheet": "First"}, "not a workbook"),
        (CLEAN, {"encoding": "klingon"}, "no encoding"),
        (b"x,y\n1,\xff\n", {"encoding": "utf-8"}, "Line 2 .* not utf-8"),
        (CLEAN, {"separator": "::"}, "one character"),
        (CLEAN, {"separator": ";"}, "No feature|not a number"),
        (CLEAN, {"decimal": ";"}, "point or comma"),
    ],
)
def test_a_wrong_option_is_named(load, content, options, message):
    with pytest.raises(InputError, match=message):
        load(content, reading=options)


def test_limits_on_the_file(load, monkeypatch):
    with pytest.raises(InputError, match="10,001 columns, and the limit is 10,000"):
        load(("1," * limits.COLUMNS + "1\n") * 3)
    with pytest.raises(InputError, match="reaches to XFD1048576"):
        load({"data": [*ROWS, *([[]] * (2**20 - 6)), {"XFD": 1}]})
    with pytest.raises(InputError, match="Line 1 has 2,000,000 characters"):
        load("1," * limits.LINE)
    monkeypatch.setattr(limits, "BYTES", 10)
    with pytest.raises(InputError, match="the limit is 10"):
        load(CLEAN)


@settings(max_examples=100)
@given(
    rows=st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 3), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t |"),
    mark=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_floats_come_back_to_the_last_bit(save, rows, separator, mark, quoting):
    text = io.StringIO()
    cells = [[f"{value:.17e}".replace(".", mark) for value in row] for row in rows]
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([["a", "b", "c"], *cells])
    table = read_table(save(text.getvalue()))
    assert list(zip(*(column.numbers().values for column in table.columns), strict=True)) == rows


@settings(max_examples=400)
@given(
    st.lists(
        st.sampled_from([*',,,;\t "\n\n\n.-#%', "1", "2.5", "3", "x", "y", "NA", "Total", "是"]), max_size=40
    )
)
def test_any_text_gives_whole_rows_or_a_message(save, pieces):
    try:
        data = select(read_table(save("".join(pieces))), labels=True)
    except InputError as error:
        assert str(error)
    else:
        assert data.X.shape == (len(data.y), len(data.names))
        assert len(data.rows) == len(data.y)


@pytest.mark.parametrize("form", [name for name, text in FORMS.items() if isinstance(text, str)])
def test_windows_saves_every_form_with_a_mark_and_its_own_line_ends(load, form):
    plain, saved = load(FORMS[form]), load("\ufeff" + "\r\n".join(FORMS[form].splitlines()) + "\r\n")
    assert (saved.X.tolist(), saved.y.tolist(), saved.rows.tolist()) == (X, Y, plain.rows.tolist())


def test_a_fault_far_down_a_large_file_is_found(load):
    rows = ["1.25,20000000000,30000000000.5"] * 280_000
    rows[200_000], rows[279_000] = "Total,1,2", "1,2"
    with pytest.raises(InputError, match="Line 279002 has 2 cells"):
        load("\n".join([HEADER, *rows]))
    data = load("\n".join([HEADER, *rows[:279_000]]))
    assert len(data.y) == 278_999 and (data.X == [1.25, 2e10]).all()


@pytest.mark.parametrize("rows", [5, 150_000])
@pytest.mark.parametrize("bad", [b"1,2,\xff\xfe\n", b"1,2\xe9,a\n", b"# \xff\n"])
def test_a_stray_byte_far_down_a_utf8_file_is_named_by_its_line(tmp_path, rows, bad):
    path, row = tmp_path / "t.csv", "1.5,2,是\n".encode()
    path.write_bytes(b"x,y,z\n" + row * rows + bad + row * 3)
    with pytest.raises(InputError, match=f"Line {rows + 2} of .* is not utf-8"):
        read_table(path, encoding="utf-8")
