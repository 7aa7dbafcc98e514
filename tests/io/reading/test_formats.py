"""Files as people and programs save them give the same data as a clean one."""

import gzip
import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.io.reading import body, source

CLEAN = "user,item,rating\nZoë,007,4.5\nZoë,Café crème,3\nNA,007,1\n"
EXPECTED = [["Zoë", "007", 4.5], ["Zoë", "Café crème", 3.0], ["NA", "007", 1.0]]
FRAME = pd.DataFrame(EXPECTED, columns=["user", "item", "rating"])


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return pf.read(tmp_path / name, **options)

    return read


def rows(data):
    return data.to_table().to_numpy().tolist()


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def workbook(**sheets):
    content = io.BytesIO()
    with pd.ExcelWriter(content, engine="openpyxl") as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
    return content.getvalue()


SAVED = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16 and tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal comma": CLEAN.replace("4.5", '"4,5"'),
    "title": "Tasting 2024,,\n,,\n" + CLEAN,
    "details": "Exported:,2024-01-01\nBy:,someone\n\n" + CLEAN,
    "sep line": "sep=,\n" + CLEAN,
    "empty rows": CLEAN.replace("3\n", "3\n\n   \n") + ",,\n\n",
    "spaces": CLEAN.replace(",", " , "),
    "capitals": CLEAN.replace("user,item,rating", "User ID,ITEM,Rating"),
    "empty column": CLEAN.replace("\n", ",\n"),
    "separate accent": CLEAN.replace("ë", "e\u0308", 1).replace(" ", "\xa0"),
    "totals": CLEAN + "Total,,8.5\n",
    "joined files": CLEAN.replace("NA,", "user,item,rating\nNA,"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped(export=CLEAN),
    "JSON Lines": FRAME.to_json(orient="records", lines=True),
    "JSON by column": FRAME.to_json(),
    "JSON of lists": json.dumps(FRAME.to_dict("list")),
    "Markdown": "|user|item|rating|\n|:--|--|--:|\n|Zoë|007|4.5|\n|Zoë|Café crème|3|\n|NA|007|1|\n",
    "bare Markdown": CLEAN.replace(",", " | ").replace("\n", "\n--- | --- | ---\n", 1),
    "JSON": FRAME.to_json(orient="records", indent=2),
}


@pytest.mark.parametrize("way", SAVED)
def test_ways_of_saving(read, way):
    data = read(SAVED[way])
    assert rows(data) == EXPECTED
    assert (data.n_items, data.n_assessors) == (2, 2)


@pytest.mark.parametrize("arrow", [True, False])
def test_either_storage_of_text(read, monkeypatch, arrow):
    monkeypatch.setattr(body, "_BLOCK_BYTES", 20)
    monkeypatch.setattr(body, "_BLOCK_BYTES_PER_COLUMN", 1)
    with pd.option_context("mode.string_storage", "pyarrow" if arrow else "python"):
        data = read("winner,loser,site\n" + "b,007,x\n007,a ,\n" * 5)
        assert list(data.items) == ["b", "007", "a"]
        assert list(data.covariates["site"].fillna("none")[:2]) == ["x", "none"]
        assert list(read("winner,loser\n" + "007,TRUE\n" * 5).items) == ["007", "TRUE"]


def test_notes_say_how_the_file_was_read(read):
    notes = " ".join(read((CLEAN.replace(",", ";") + ";;\n\n").encode("cp1252")).notes)
    for words in ("Windows-1252", "semicolons", "assessor='user'", "2 empty rows"):
        assert words in notes


def test_a_table_copied_from_a_chat(read):
    assert rows(read(f"```csv\n{CLEAN}```\n")) == EXPECTED
    assert list(read("```\nranking\nA>B\n```", unranked="below").items) == ["A", "B"]


def test_decimal_commas_below_a_heading_with_a_comma(read):
    data = read("Tea;Milk, hot;age\n1;2;34,5\n2;1;51,25\n")
    assert list(data.items) == ["Tea", "Milk, hot"]
    assert data.covariates["age"].tolist() == [34.5, 51.25]


def test_quotes_within_a_cell_do_not_decide_the_separator(read):
    assert rows(read("winner,loser,note\nA,B,x;'y';z\nB,A,p;'q';r\n"))[1][:2] == ["B", "A"]


def test_numbers_between_spaces(read):
    assert rows(read("A B C\n1 2 3\n2 3 1\n")) == [[1, 2, 3], [2, 3, 1]]


def test_another_encoding(read):
    content = "winner,loser\nЧай,Кофе\n".encode("cp1251")
    assert list(read(content, encoding="cp1251").items) == ["Чай", "Кофе"]
    with pytest.raises(pf.DataError, match="not in the encoding"):
        read(content, encoding="utf-8")
    with pytest.raises(pf.DataError, match="encoding="):
        read(CLEAN.encode("utf-16-le"))


def test_streams(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAVED["gzip"])))
    assert rows(pf.read("-")) == rows(pf.read(io.StringIO(CLEAN))) == EXPECTED


def test_workbooks(read):
    assert rows(read(workbook(Blank=pd.DataFrame(), Data=FRAME))) == EXPECTED
    assert rows(read(workbook(About=pd.DataFrame({"Read me": ["Hi"]}), Data=FRAME))) == EXPECTED
    two = workbook(Data=FRAME, Games=pd.DataFrame({"winner": [7], "loser": [8]}))
    with pytest.raises(pf.DataError, match=r"'Data', 'Games'.*sheet="):
        read(two)
    assert list(read(two, sheet="games").items) == ["7", "8"]
    with pytest.raises(pf.DataError, match="Did you mean 'Games'"):
        read(two, sheet="Game")


def test_parquet_keeps_types(read):
    assert rows(read(FRAME.to_parquet())) == EXPECTED
    assert list(read(pd.DataFrame({"winner": [8], "loser": [7]}).to_parquet()).items) == [7, 8]
    lists = pd.DataFrame({"ranking": [["B", "A"], ["A", "B"]]}).to_parquet()
    assert read(lists).to_table()["A"].tolist() == [2, 1]


def test_json_lists_and_nested_records(read):
    assert rows(read('{"ranking": ["A", ["B", "C"]]}\n\n["C", "B", "A"]\n')) == [
        [1, 2, 2],
        [3, 2, 1],
    ]
    battle = {"model_a": "x", "model_b": "y", "winner": "model_b", "chat": [{"role": "user"}]}
    assert rows(read(json.dumps(battle))) == [["y", "x"]]
    with pytest.raises(pf.DataError, match="Line 2 is not JSON"):
        read('{"winner": 1}\n{"winner"\n')


@pytest.mark.parametrize(
    ("counts", "expected"),
    [(["1,200", "2,400.0"], [1200, 2400]), (["1.200", "1.200.000"], [1200, 1_200_000])],
)
def test_thousands_that_are_certain(read, counts, expected):
    assert list(read("winner;loser;count\nA;B;{}\nB;A;{}\n".format(*counts)).counts) == expected


@pytest.mark.parametrize("count", ["1.000", "1,000"])
def test_thousands_that_are_not(read, count):
    with pytest.raises(pf.DataError, match=r"Row 1.*thousands or decimals"):
        read(f"winner;loser;count\nA;B;{count}\nB;A;3\n")


def test_a_covariate_that_may_have_thousands_is_refused_once_it_is_used(read):
    data = read("winner;loser;winner_size;loser_size\nA;B;1.200;5\nB;A;950;7\n")
    with pytest.raises(pf.DataError, match=r"Row 1.*'1\.200' could have thousands or decimals"):
        pf.BradleyTerry(covariates=["size"]).mle(data)


@pytest.mark.parametrize(
    "dates",
    [
        ("2024-02-03", "2024-02-13"),
        ("2/3/2024", "2/13/2024"),
        ("03/02/2024", "13/02/2024"),
        ("03.02.2024", "13.02.2024"),
        ("3 Feb 2024", "13 Feb 2024"),
        ("2024/02/03 12:00:00 AM GMT+1", "2024/02/13 1:00:00 PM GMT+1"),
    ],
)
def test_dates(read, dates):
    data = read("date,winner,loser\n{},A,B\n{},B,A\n".format(*dates))
    assert data.time[0] == pd.Timestamp("2024-02-03")


def test_day_and_month_are_never_guessed(read):
    data = read("date,winner,loser\n2/3/2024,A,B\n4/3/2024,B,A\n")
    assert list(data.time) == ["2/3/2024", "4/3/2024"]
    assert "kept as text" in " ".join(data.notes)


def test_covariates_keep_their_meaning(read):
    data = read("winner;loser;postcode;length;land\nA;B;02134;1,5;NA\nB;A;10115;2;DE\n")
    assert data.covariates.to_numpy().tolist() == [["02134", 1.5, "NA"], ["10115", 2, "DE"]]


@pytest.mark.parametrize(
    "content",
    [SAVED["gzip"][:-9], b"PK\x03\x04junk", b"PAR1junk", zipped(a="", b=""), bytes(range(256))],
    ids=["gzip", "zip", "parquet", "two files", "binary"],
)
def test_damaged_files(read, content):
    with pytest.raises(pf.DataError):
        read(content)


@pytest.mark.parametrize("way", ["spaces", "gzip", "zip"])
def test_size_limit(read, monkeypatch, way):
    monkeypatch.setattr(source, "MAX_FILE_BYTES", 20)
    with pytest.raises(pf.DataError, match="the limit is 20"):
        read(SAVED[way])


def test_a_large_file_with_a_late_surprise(read):
    ranks = np.random.default_rng(1).random((3000, 10)).argsort(axis=1) + 1
    text = "A,B,C,D,E,F,G,H,I,J\n" + pd.DataFrame(ranks).to_csv(index=False, header=False) * 100
    assert (read(text).to_table().to_numpy() == np.tile(ranks, (100, 1))).all()
    with pytest.raises(pf.DataError, match="Row 300002, column 'B': 'x' is text"):
        read(text + "\n1,x,3,4,5,6,7,8,9,10\n")


SOI = "# NUMBER ALTERNATIVES: 6\n# NUMBER VOTERS: 6\n3: 1\n2: 2,1\n1: 4,3,2,1,5,6\n"


def test_ragged_preflib_lists(read):
    data = read(SOI, "votes.soi", unranked="below")
    assert (data.n_assessors, list(data.lengths), list(data.counts)) == (6, [1, 2, 6], [3, 2, 1])
    assert list(data.items[data.entries[data.offsets[:-1]]]) == ["1", "2", "4"]


@pytest.mark.parametrize(
    "text",
    [
        "# NUMBER ALTERNATIVES: 3\n# ALTERNATIVE NAME 1: A, jr\n# ALTERNATIVE NAME 2: B\n"
        "# ALTERNATIVE NAME 3: C\n2: 3, {1, 2}\n1: {},{1,2,3}\n",
        "3\n1,A, jr \n2,B \n3,C \n3,3,2\n2,3,{1,2}\n1,{1,2,3}\n",
    ],
)
def test_preflib_names_and_ties(read, text):
    data = read(text, "download.txt")
    assert (list(data.items), list(data.counts)) == (["A, jr", "B", "C"], [2, 1])
    assert rows(data) == [[2, 2, 1], [1, 1, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SOI, "unranked="),
        (SOI.replace("3: 1\n", ""), "cut short"),
        (SOI.replace("2,1\n", "2,7\n"), "Row 2: '7' is not one of the items"),
        (SOI.replace("2,1\n", "2,2\n"), "Row 2.*repeated"),
        (SOI.replace("2,1\n", "{2,1\n"), "Row 2.*not a count and a list"),
    ],
)
def test_faulty_preflib(read, text, message):
    with pytest.raises(pf.DataError, match=message):
        read(text, "votes.soi")


def test_reading_loads_no_heavy_library():
    code = (
        "import io, sys, preflearn; read = preflearn.read; assert 'numpy' not in sys.modules;"
        "read(io.StringIO('A,B\\n1,2')); assert not {'scipy', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(pf.__file__).parents[1])
