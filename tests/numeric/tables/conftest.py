import openpyxl
import pytest

from numeric.tables import read_table, select


@pytest.fixture
def save(tmp_path):
    """Write text, bytes, or a workbook given as rows by sheet name."""

    def write(content):
        path = tmp_path / "table"
        if isinstance(content, dict):
            book = openpyxl.Workbook()
            book.remove(book.active)
            for name, rows in content.items():
                sheet = book.create_sheet(name)
                for row in rows:
                    sheet.append(row)
            book.save(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def load(save):
    def read(content, *, reading=None, labels=False, **choices):
        return select(read_table(save(content), **(reading or {})), labels=labels, **choices)

    return read
