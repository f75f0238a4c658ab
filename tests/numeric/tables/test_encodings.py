"""A few labels or names are enough to tell the encoding, however many rows repeat them."""

import os

import pytest

from derive.errors import InputError
from numeric.tables import read_table

CHINESE = ["是 否", "男 女", "高 中 低", "良性 恶性", "北京 上海", "A型 B型", "1级 2级", "合格 不合格"]
WESTERN = ["Größe klein", "café thé", "Zürich Genève", "sí no", "ação opção", "süß sauer", "élevé créée"]


def table(labels, rows):
    return "x,label\n" + "".join(f"{row}.5,{labels[row % len(labels)]}\n" for row in range(rows))


@pytest.mark.parametrize("rows", [6, 300])
@pytest.mark.parametrize(
    ("words", "legacy"), [*((words, "gbk") for words in CHINESE), *((words, "cp1252") for words in WESTERN)]
)
def test_labels_alone_show_the_encoding(load, words, legacy, rows):
    for encoding in (legacy, "utf-8"):
        assert set(load(table(words.split(), rows).encode(encoding), labels=True).y) == set(words.split())


@pytest.mark.parametrize("encoding", ["gbk", "gb18030", "utf-8", "utf-16"])
def test_the_first_chinese_may_come_late(load, encoding):
    last = "正常𠮷" if encoding != "gbk" else "正常"
    data = load((table(["a", "b"], 30_000) + f"1,{last}\n").encode(encoding), labels=True)
    assert data.y[-1] == last


def test_a_stray_byte_far_down_is_named_by_its_line(load):
    with pytest.raises(InputError, match=r"Line 30002 .* is not utf-8 text\. Give its --encoding"):
        load(table(["是", "否"], 30_000).encode() + b"1,caf\xe9\n", labels=True)


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="There are no named descriptors")
def test_a_pipe_is_read_like_a_file():
    reading, writing = os.pipe()
    os.write(writing, table(["是", "否"], 4).encode("gbk"))
    os.close(writing)
    assert list(read_table(f"/dev/fd/{reading}").column("label").cells) == ["是", "否"] * 2
    os.close(reading)
