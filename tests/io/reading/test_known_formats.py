"""Each format of this field is read, and any other that is well known is refused by name."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import sqlite3
import tarfile
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import preflearn as pf
from preflearn.io.reading import source
from preflearn.io.reading.names import read_names

CASES = Path(__file__).parent / "cases"


def read(content, **options):
    return pf.read(io.BytesIO(content.encode() if isinstance(content, str) else content), **options)


def ranks(data):
    return data.to_table()[list(data.items)].fillna(0).to_numpy().tolist()


def written(write):
    content = io.BytesIO()
    write(content)
    return content.getvalue()


def office(member):
    def write(content):
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr("[Content_Types].xml", "")
            archive.writestr(member, "")

    return written(write)


def tarred(content):
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))


def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("create table votes (winner, loser)")
        return connection.serialize()


FOREIGN = {
    "PGN": lambda: (CASES / "games.pgn").read_bytes(),
    "PDF": lambda: b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n",
    "Word": lambda: office("word/document.xml"),
    "PowerPoint": lambda: office("ppt/presentation.xml"),
    "R data": lambda: gzip.compress(b"X\n\0\0\0\3\0\4\3\1"),
    "pickle": lambda: pickle.dumps([["A", "B"]]),
    "NumPy": lambda: written(lambda content: np.save(content, np.eye(2))),
    "SQLite": database,
    "XML": lambda: pd.DataFrame({"A": [1]}).to_xml(parser="etree").encode("utf-16"),
    "HTML": lambda: pd.DataFrame({"A": [1], "B": [2]}).to_html(),
    "tar archive": lambda: written(tarred),
    "bzip2": lambda: bz2.compress(b"A,B\n1,2\n"),
    "xz": lambda: lzma.compress(b"A,B\n1,2\n"),
    "ARFF": lambda: "% Sushi\n@RELATION sushi\n@ATTRIBUTE a NUMERIC\n",
    "LETOR": lambda: "2 qid:10 1:0.5 2:0.1\n",
}


@pytest.mark.parametrize("name", FOREIGN)
@pytest.mark.parametrize("options", [{}, {"kind": "orderings", "unranked": "below"}])
def test_refused_by_name(name, options):
    with pytest.raises(pf.DataError, match=f"The file is .*{name}"):
        read(FOREIGN[name](), **options)


@pytest.mark.parametrize("first", ["<b>Tea</b>", "<5", "ORC", "BZh", "X", "Obj", "a::b", "12 3"])
def test_a_heading_that_only_starts_like_a_format(first):
    assert list(read(f"{first},B\n1,2\n2,1\n").items) == [first, "B"]


def test_lines_that_end_in_two_returns():
    with pytest.raises(pf.DataError, match=r"Row 4\b"):
        pf.read(CASES / "cr_cr_lf.csv")


def test_blt():
    data = pf.read(CASES / "ballots.blt")
    assert (list(data.items), data.n_assessors, data.unranked) == (["Ann", "Bo", "Cy"], 7, "below")
    assert (ranks(data), list(data.counts)) == ([[1, 2, 3], [2, 1, 0], [0, 0, 1]], [4, 2, 1])


BLT = '3 1\n4 1 2 3 0\n2 2 1 0\n0\n"Ann Li"\n"Bo"\n"Cy"\n"Chair"\n'


@pytest.mark.parametrize(
    "text",
    [
        BLT.replace("\n", "\r\n\r\n"),
        "# An election\n" + BLT.replace(" 0\n", " 0 # counted\n"),
        BLT.replace('"\n"', '" "'),
        BLT.replace('"\n', '" "A party"\n'),
        BLT.replace('"', ""),
        BLT.replace("2 2 1 0", "(b7) 2 - 2 0 1 2 0"),
        BLT.replace("\n", ",,\n"),
        BLT.replace(" 0\n", "\n"),
        BLT.replace("3 1\n4 1", "4 1\n-4\n4 4 1").replace('"Chair', '"Di"\n"Chair'),
    ],
)
def test_ways_of_writing_blt(text, tmp_path):
    (tmp_path / "a.blt").write_text(text, newline="")
    data = pf.read(tmp_path / "a.blt")
    assert list(data.items) == ["Ann Li", "Bo", "Cy"]
    assert (ranks(data), list(data.counts)) == ([[1, 2, 3], [2, 1, 0]], [4, 2])


def test_blt_with_ties_repeats_and_fractions():
    data = read(BLT.replace("2 2 1 0", "2 2=3 2 1 0"))
    assert ranks(data)[1] == [3, 1, 1]
    assert "On 2 ballots a repeated candidate" in " ".join(data.notes)
    weights = read(BLT.replace("4 1", "0.5 1")).row_weights
    assert weights[1] / weights[0] == pytest.approx(4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BLT.replace("2 2 1", "2 2 7"), "Row 2: there is no candidate 7"),
        (BLT.replace("2 2 1", "2 x 1"), "Row 2.*not a count"),
        (BLT.partition("\n0\n")[0] + "\n", "cut short"),
        (BLT.partition('"Bo"')[0], "declares 3 candidates, but names 1"),
        (BLT.replace("0\n2 2", "0 2 2"), "each ballot on its own line"),
    ],
)
def test_faulty_blt(text, message):
    with pytest.raises(pf.DataError, match=message):
        read(text)


CAT = "# DATA TYPE: cat\n# NUMBER ALTERNATIVES: 3\n10: {},{},3\n2: 1,{},{2,3}\n1: {},2,{}\n"


def test_the_last_category_is_last_even_if_the_others_are_empty():
    assert ranks(read(CAT, unranked="below")) == [[0, 0, 0], [1, 2, 2], [0, 1, 0]]
    assert ranks(read(CAT, unranked="gaps"))[0] == [0, 0, 3]
    ratings = read(CAT, kind="ratings")
    assert ratings.n_assessors == 13
    assert ratings.to_table().groupby("item")["rating"].sum().tolist() == [6, 4, 12]


@pytest.mark.parametrize(
    "text",
    [
        '1::"Up" (2009)::Comedy|Kids\n2::Léon, or: A Life (1994)::Drama\n',
        '1|"""Up"" (2009)"|29-May-2009||0|1\n2|Léon, or: A Life (1994)|01-Jan-1994||1|0\n',
    ],
)
def test_the_titles_of_movielens(text, tmp_path):
    (tmp_path / "movies.dat").write_text(text, "latin-1")
    names = read_names(str(tmp_path / "movies.dat"), items=["1", "2"])
    assert names == {"1": '"Up" (2009)', "2": "Léon, or: A Life (1994)"}


BATTLES = [
    {
        "model_a": a,
        "model_b": b,
        "winner": "model_a",
        "conversation": [{"role": "user"}],
        "meta": {"tokens_a": n, "headers_a": {"h1": n + 1}} if n else None,
    }
    for n, (a, b) in enumerate(["xy", "yz", "zx"])
]


def streamed(content):
    table = pa.Table.from_pylist(BATTLES)
    with pa.ipc.new_stream(content, table.schema) as writer:
        writer.write(table)


NESTED = {
    "JSON": lambda: json.dumps(BATTLES, indent=1),
    "wrapped JSON": lambda: json.dumps({"name": "Arena", "data": BATTLES}, indent=1),
    "JSON Lines": lambda: "\n".join(map(json.dumps, BATTLES)),
    "Parquet": lambda: written(lambda x: pa.parquet.write_table(pa.Table.from_pylist(BATTLES), x)),
    "Feather": lambda: written(lambda x: pd.DataFrame(BATTLES).to_feather(x)),
    "Arrow stream": lambda: written(streamed),
}


@pytest.mark.parametrize("name", NESTED)
def test_the_parts_of_an_object_are_columns(name):
    data = read(NESTED[name]())
    assert list(data.items[data.winners]) == ["x", "y", "z"]
    assert data.covariates.fillna(0).to_dict("list") == {
        "meta.tokens_a": [0, 1, 2],
        "meta.headers_a.h1": [0, 2, 3],
    }


def test_half_an_emoji_in_json():
    data = read(json.dumps([{"winner": "A", "loser": "B", "prompt": "cut \ud83d"}]))
    assert data.covariates["prompt"].tolist() == ["cut ?"]


def test_feather_that_is_damaged_or_too_large(monkeypatch):
    content = written(pd.DataFrame({"A": [1] * 10**5, "B": 2}).to_feather)
    with pytest.raises(pf.DataError, match="Feather file is damaged"):
        read(content[:-20])
    monkeypatch.setattr(source, "MAX_FILE_BYTES", 2 * len(content))
    with pytest.raises(pf.DataError, match="the limit is"):
        read(content)


def test_nested_objects_are_named_as_the_cause():
    with pytest.raises(pf.DataError, match="'chosen', 'rejected' are nested objects"):
        pf.read(CASES / "nested_chosen.json")


@pytest.mark.parametrize("name", ["ratings_double_colon.dat", "ratings_no_header.tsv"])
def test_the_ratings_of_movielens(name):
    lines = (CASES / name).read_text().replace("::", "\t").splitlines()
    expected = [(user, film, int(stars)) for user, film, stars, _ in map(str.split, lines)]
    table = pf.read(CASES / name).to_table()[["assessor", "item", "rating"]]
    assert sorted(table.itertuples(index=False, name=None)) == sorted(expected)


@pytest.mark.parametrize("position", [0, 3, 300])
def test_one_list_of_20000_items_among_short_ones(position):
    genes = [f"g{number}" for number in range(20_000, 0, -1)]
    lines = (CASES / "ragged_lists.txt").read_text().splitlines() * 60
    lines.insert(position, "\t".join(["C4", "studyF", "RANKED", "NAMED_GENES", *genes]))
    text = "\n".join(lines)
    with pytest.raises(pf.DataError, match="from column 5 on") as asked:
        read(text)
    expected = [line.split("\t")[4:] for line in lines]
    for options in (asked.value.remedies[0].options, {"columns": "5-20004", "unranked": "below"}):
        data = read(text, **options)
        lists = np.split(data.items[data.entries].to_numpy(), data.offsets[1:-1])
        assert list(map(list, lists)) == expected


def test_long_lists_with_nothing_before_them():
    items = [f"p{number}" for number in range(150)]
    text = "\n".join(map(",".join, [items, items[::-1], [], items[3:5]]))
    data = read(text, unranked="below")
    assert (data.lengths.tolist(), data.row_numbers.tolist()) == ([150, 150, 2], [1, 2, 4])
    assert read(text, unranked="below", columns="1-10").lengths.tolist() == [10, 10, 2]
    with pytest.raises(pf.DataError, match=r"Row 5\b.*'p1' is repeated"):
        read(text + "\np1,p2,p1", unranked="below")


def test_wide_ranks_of_numbered_items_are_no_lists():
    given = np.random.default_rng(0).random((3, 150)).argsort(axis=1) + 1
    table = pd.DataFrame(given, pd.Index(list("abc"), name="who"), range(101, 251))
    assert ranks(read(table.to_csv())) == given.tolist()


def test_a_text_with_many_commas_is_no_list():
    rows = [
        "model_a,model_b,winner,text",
        f'x,y,model_a,"{"so, " * 200}"',
        "y,x,model_b",
        "x,y,tie",
    ]
    assert len(read("\n".join(rows))) == 3
