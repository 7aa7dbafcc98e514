"""Pyarrow's cells are those that the csv module finds, whatever the rows' lengths."""

import csv
from io import StringIO

import numpy as np
import pyarrow as pa
import pytest

import preflearn as pf
from preflearn.io.reading import body
from preflearn.io.reading.spelled import spelled_table
from preflearn.io.reading.table import Heading

CELLS = ["", "", "1", "007", "Tea", '12" x', '"a,b"', '"a\nb"', '"a""b"', '""', '","', "é", " "]


def read(text, **options):
    return pf.read(StringIO(text), **options)


@pytest.mark.parametrize("block", [64, 2**20])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_rows_of_any_length(block, end, monkeypatch):
    monkeypatch.setattr(body, "_BLOCK_BYTES", block)
    monkeypatch.setattr(body, "_BLOCK_BYTES_PER_COLUMN", 1)
    rng = np.random.default_rng(block)
    for _ in range(60):
        width = int(rng.integers(1, 5))
        lengths = np.where(rng.random(20) < rng.random() ** 3, rng.integers(7, size=20), width)
        text = end.join(",".join(rng.choice(CELLS, n)) for n in lengths) + end * rng.integers(2)
        columns = body.read_body(text.encode(), 0, body.Dialect(","), width, widens=True)
        rows = zip(*(column.to_pylist() for column in columns), strict=True)
        expected = csv.reader(StringIO(text, newline=""))
        assert [{at: x for at, x in enumerate(row) if x} for row in rows] == [
            {at: x for at, x in enumerate(row) if x} for row in expected
        ]


@pytest.mark.parametrize("row", ['"A,B,x', 'A,"B,x', 'A,B,"x', 'A,B,"', 'A,B,x,"'])
@pytest.mark.parametrize("below", ["", "\n", "\nB,A,y\n"])
def test_a_quote_that_is_never_closed(row, below):
    with pytest.raises(pf.DataError, match=r"Row 3\b.*never closed"):
        read(f'winner,loser,note\nA,B,"two\nlines"\n\n{row}{below}')


def test_a_quote_in_the_header_that_is_never_closed():
    with pytest.raises(pf.DataError, match=r"header.*never closed"):
        read('winner,"loser\nA,B\n')


def test_a_cell_longer_than_a_block():
    long = "word, " * 2**19
    data = read(f'winner,loser,text\nA,B,"{long}"\nB,A,short\n')
    assert data.covariates["text"].tolist() == [long.strip(), "short"]
    assert csv.field_size_limit() < len(long)


def test_quotes_after_a_space():
    data = read("winner, loser\n" + "A, B\n" * 300 + 'A, "B, jr"\n')
    assert list(data.items) == ["A", "B", "B, jr"]


@pytest.mark.parametrize("separator", ",;\t|")
def test_short_rows_and_spare_separators(separator):
    text = "A,B,C\n1,2\n2,1,3\n1\n" + "3,2,1\n" * 300 + "1,3,2,,,\n"
    data = read(text.replace(",", separator), unranked="below")
    assert data.lengths.tolist() == [2, 3, 1] + [3] * 301


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["0", "99", None], [0, 99, np.nan]),
        (["-128", " 200 ", " "], [-128, 200, np.nan]),
        (["0.5", "1e-05", "-2"], [0.5, 1e-5, -2]),
        (["0.5", "NA", "3"], [0.5, np.nan, 3]),
        (["1.5", "NAN"], None),
        (["1", "NA"], None),
        (["9" * 15, "1"], [10**15 - 1, 1]),
        *((["1", text], None) for text in ["07", "+7", "0x1F", "nan", "inf", "1 2", "-", "9" * 16]),
    ],
)
def test_what_counts_as_numbers(cells, numbers):
    columns = [pa.chunked_array([cells]), pa.chunked_array([["x"] * len(cells)])]
    table = spelled_table(columns, {name: Heading(name, name) for name in "ab"}, [])
    assert table.is_text("a") == (numbers is None)
    if numbers is not None:
        np.testing.assert_array_equal(table.cells["a"], numbers)
    assert table.labels("a").dropna().tolist() == [x.strip() for x in cells if x and x.strip()]
