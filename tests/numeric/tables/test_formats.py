"""Packed files, other programs' formats and merged cells give what the plain table gives."""

import bz2
import gzip
import io
import lzma
import pickle
import sys
import tarfile
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from derive.errors import InputError
from derive.message import translate
from numeric.tables import limits, read_table

CSV = "floor area,town,price\n50.5,São Paulo,110\n80,Ulm,175.25\n,Ulm,90\n65,São Paulo,150\n"
FRAME = pd.read_csv(io.StringIO(CSV))
ARFF = """% Houses, 2024
@RELATION house prices
@ATTRIBUTE 'floor area' integer [10,200]
@attribute\ttown\t{'São Paulo', Ulm}
@attribute price REAL % in thousands

@data
"""
ROWS = "50.5,'São Paulo',110\n% checked\n80, Ulm, 175.25\n?,Ulm,90\n65,'São Paulo',150\n"


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def zipped(files):
    def write(buffer):
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)

    return written(write)


def workbook(rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    return written(book.save)


def stata(frame, **options):
    renamed = frame.rename(columns=lambda name: name.replace(" ", "_"))
    return written(lambda buffer: renamed.to_stata(buffer, write_index=False, **options))


def tar(buffer):
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("houses.csv"))


SAME = {
    "gzip": lambda: gzip.compress(CSV.encode()),
    "bzip2": lambda: bz2.compress(CSV.encode("utf-16")),
    "xz": lambda: lzma.compress(CSV.encode()),
    "zip": lambda: zipped({"a/": "", "a/h.csv": CSV, "__MACOSX/a/._h.csv": "\0", "a/README.txt": "Hello"}),
    "zipped workbook": lambda: zipped({"h.xlsx": written(lambda b: FRAME.to_excel(b, index=False))}),
    "arff": lambda: ARFF + ROWS,
    "arff from Windows": lambda: (ARFF + ROWS).replace("\n", "\r\n").encode("utf-8-sig"),
    "packed arff": lambda: gzip.compress((ARFF + ROWS).encode()),
    "sparse arff": lambda: ARFF + "{0 50.5, 2 110}\n{0 80,1 Ulm,2 175.25}\n{0 ?,1 Ulm,2 90}\n{0 65,2 150}\n",
    "old stata": lambda: stata(FRAME, version=114),
    "labelled stata": lambda: stata(FRAME.astype({"town": "category"}), version=118),
    "parquet": lambda: FRAME.to_parquet(),
    "nullable parquet": lambda: FRAME.convert_dtypes().to_parquet(),
    "indexed parquet": lambda: FRAME.set_index("floor area").to_parquet(),
    "% comments": lambda: (
        "% Source: Smith, 1990\n%\n%%\n" + CSV.replace("80,", "% 1,Ulm,3\n%see above\n80,") + "% end\n"
    ),
}


@pytest.mark.parametrize("name", SAME)
def test_a_format_gives_what_the_plain_table_gives(load, name):
    data = load(SAME[name]())
    assert [term.replace("floor_", "floor ") for term in data.names] == ["floor area", "town_Ulm"]
    assert (data.X.tolist(), data.y.tolist()) == ([[50.5, 0], [80, 1], [65, 0]], [110, 175.25, 150])
    assert [finding.kind for finding in data.findings] == ["rows-dropped"]


@pytest.mark.parametrize("name", ["gzip", "xz", "zip", "old stata", "labelled stata", "parquet"])
def test_a_file_that_is_cut_short_gets_a_message(load, name):
    whole = SAME[name]()
    with pytest.raises(InputError, match="Cannot read"):
        load(whole[: len(whole) * 2 // 3])


def test_arff_declares_its_categories_and_may_hold_dates_and_spaces(load):
    head = (
        "@relation r\n@attribute day date yyyy-MM-dd\n@attribute cyl {4,6,8}\n@attribute y numeric\n@data\n"
    )
    data = load(head + "2024-01-31 4 1\n2024-02-01\t8\t2\n2024-02-02 6 5\n")
    assert (data.names, data.y.tolist()) == (("cyl_6", "cyl_8"), [1, 2, 5])
    assert "dates" in data.findings[0].message
    with pytest.raises(InputError, match=r"as ARFF.*5"):
        load(head + "2024-01-31,5,1\n")


def test_a_stata_label_on_one_number_does_not_turn_the_rest_into_categories(load):
    frame = pd.DataFrame({"age": np.array([20, 31, 99, 45], "int16"), "y": [1.0, 2, 3, 5]})
    with pytest.raises(InputError, match=r'Line 3, column 1 .*"refused" is not a number'):
        load(stata(frame, value_labels={"age": {99: "refused"}}))


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("%fat,y\n1,2\n3,5\n", "%fat"),
        ("% fat;y\n\n1;2\n3;5\n", "% fat"),
        ("%fat y\n1 2\n3 5\n", "%fat"),
        ("% From the lab\n% x y\n1 2\n%a remark\n3 5\n", "x"),
    ],
)
def test_a_percent_sign_may_begin_the_header(load, text, first):
    data = load(text)
    assert (data.names, data.y.tolist()) == ((first,), [2, 5])


def test_one_of_several_files_in_an_archive_is_chosen_by_name(load):
    archive = zipped({"d/train.csv": CSV, "d/test.csv": "x,y\n1,2\n3,5\n"})
    with pytest.raises(InputError, match=r'several files: "d/train.csv", "d/test.csv".*--sheet'):
        load(archive)
    assert load(archive, reading={"sheet": "test.csv"}).y.tolist() == [2, 5]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (lambda: written(lambda b: np.save(b, np.eye(3))), "NumPy"),
        (lambda: written(lambda b: np.savez(b, X=np.eye(3))), "NumPy"),
        (lambda: written(FRAME.to_feather), "Feather"),
        (lambda: pickle.dumps(FRAME), "pickle"),
        (lambda: gzip.compress(written(tar)), "tar"),
        (lambda: gzip.compress(b"X\n\0\0\0\3\0\4"), "R data"),
        (lambda: b"$FL2@(#) SPSS DATA FILE\0\0", "SPSS"),
        (lambda: zipped({"word/document.xml": "<a/>"}), "Word"),
        (lambda: FRAME.to_json(orient="records"), "JSON"),
        (lambda: FRAME.to_html(), "HTML"),
        (lambda: bytes(range(256)) * 4, "another format"),
        (lambda: "+1 1:0.5 3:-1e-3\n-1 2:1 # b\n0\n", "LIBSVM"),
        (lambda: "3\tqid:1\t1:1\t12:30\n2\tqid:1\t1:0\t12:45\n", "LIBSVM"),
        (lambda: "1,4 2:1\n3 7:1\n", "LIBSVM"),
    ],
)
def test_a_format_that_is_not_read_is_named(load, content, named):
    with pytest.raises(InputError, match=named) as error:
        load(content())
    assert "--encoding" not in str(error.value)
    assert "另存为" in translate(error.value.args[0], "zh")


def test_times_of_day_are_no_index_value_pairs(load):
    assert load("x start y\n1 9:30 2\n4 10:15 3\n", features=["x"]).y.tolist() == [2, 3]


def test_parquet_without_its_library_says_what_to_install(save, monkeypatch):
    path = save(FRAME.to_parquet())
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match="pip install pyarrow"):
        read_table(path)


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped({"a.csv": data})])
def test_what_unpacks_past_a_limit_is_refused(load, monkeypatch, pack):
    monkeypatch.setattr(limits, "BYTES", 5000)
    with pytest.raises(InputError, match="Unpacked"):
        load(pack(b"1,2\n" * 5000))
    with pytest.raises(InputError, match="packed more than"):
        load(pack(pack(pack(pack(CSV.encode())))))


def test_merged_cells_fill_their_range_but_make_no_row(load):
    rows = [
        ["Sales by region"],
        ["region", "Size", None, "y"],
        [None, "w", "h", None],
        ["North", 1, 2, 10],
        [None, 3, None, 11],
        [None, "Subtotal", None, 21],
        ["South", 5, 7, 12],
        [None, None, 8, 13],
        ["East", 4, 6, 15],
        [],
        ["Average", None, 5, 12],
        ["Source: our books"],
    ]
    merged = "A1:D1 A2:A3 B2:C2 D2:D3 A4:A6 B5:C5 A7:A8 B7:B8 A9:A10 B9:B10 C9:C10 D9:D10 A11:B11 A12:D12"
    data = load(workbook(rows, *merged.split()))
    assert (data.names, data.findings) == (("w", "h", "region_North", "region_South"), ())
    assert data.X.tolist() == [[1, 2, 1, 0], [3, 3, 1, 0], [5, 7, 0, 1], [5, 8, 0, 1], [4, 6, 0, 0]]
    assert data.y.tolist() == [10, 11, 12, 13, 15]


@pytest.mark.parametrize("span", [1, 2])
def test_an_ods_file_is_read_unless_its_cells_are_merged(load, span):
    def row(*values):
        cell = (
            '<table:table-cell table:number-rows-spanned="{}" office:value-type="float" office:value="{}"/>'
        )
        return f"<table:table-row>{''.join(cell.format(span, v) for v in values)}</table:table-row>"

    sheet = f'<table:table table:name="a">{row(3, 2)}{row(4, 7)}</table:table>'
    content = f"<office:document-content>{sheet}</office:document-content>"
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    ods = zipped({"mimetype": kind, "META-INF/manifest.xml": "<m/>", "content.xml": content})
    if span == 1:
        assert load(ods).y.tolist() == [2, 7]
    else:
        with pytest.raises(InputError, match="merged over several rows"):
            load(ods)
