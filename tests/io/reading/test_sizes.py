"""What unpacks past the limit is refused without being held in memory."""

import gzip
import io
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.io.reading import source

LIMIT = 2**24
ROWS = b"A,B\n" * 2**20


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def workbook():
    return zipped({"[Content_Types].xml": "", "xl/sharedStrings.xml": 5 * ROWS})


PACKED = {
    "gzip": lambda: gzip.compress(5 * ROWS, 1),
    "gzip of many members": lambda: 5 * gzip.compress(ROWS, 1),
    "zip": lambda: zipped({"a.csv": 5 * ROWS}),
    "workbook": workbook,
    "gzipped workbook": lambda: gzip.compress(workbook()),
    "zipped workbook": lambda: zipped({"a.xlsx": workbook()}),
    "parquet": lambda: pd.DataFrame(np.ones((2**20, 3), dtype=np.int64)).to_parquet(),
}


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("packing", PACKED)
def test_packed_files(packing, piped, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_FILE_BYTES", LIMIT)
    pf.read(io.StringIO("A,B\n1,2"))
    content = PACKED[packing]()
    (tmp_path / "data").write_bytes(content)
    tracemalloc.start()
    try:
        with pytest.raises(pf.DataError, match=f"the limit is {LIMIT:,}"):
            pf.read(io.BytesIO(content) if piped else tmp_path / "data")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < LIMIT / 4


def test_all_members_of_a_gzip_file_are_read():
    content = gzip.compress(b"winner,loser\nA,B\n") + gzip.compress(b"B,C\n")
    assert list(pf.read(io.BytesIO(content)).items) == ["A", "B", "C"]


def test_an_open_file_is_read_from_where_it_stands(tmp_path):
    (tmp_path / "a.csv").write_text("x,y,z\nwinner,loser\nA,B\n")
    with (tmp_path / "a.csv").open("rb") as file:
        file.readline()
        assert list(pf.read(file).items) == ["A", "B"]
