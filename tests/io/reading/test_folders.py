"""A folder of Parquet files gives the same counts as one file with all its rows."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import preflearn as pf
from preflearn.io.reading import partitions

SIZE = 600


@pytest.fixture(autouse=True)
def small_tasks(monkeypatch):
    monkeypatch.setattr(partitions, "_ROWS_PER_TASK", 100)
    monkeypatch.setattr(partitions, "_TASKS_AHEAD", 2)


def write(table, folder, parts=3):
    folder.mkdir(exist_ok=True)
    for number, rows in enumerate(np.array_split(np.arange(len(table)), parts)):
        table.iloc[rows].to_parquet(folder / f"part-{number}.parquet", row_group_size=70)
    (folder / "_SUCCESS").touch()
    return folder


def tally(data):
    if isinstance(data, pf.Rankings):
        rows = [frozenset(row.dropna().items()) for _, row in data.to_table().iterrows()]
    else:
        columns = data.items[data.winners], data.items[data.losers], data.ties, data.first
        rows = zip(*columns, strict=True)
    total = Counter()
    for row, count in zip(rows, data.counts, strict=True):
        total[row] += count
    return total


def games():
    table = pf.simulate.bradley_terry(
        {"A": 1, "007": 0, "NA": -1}, SIZE, tie=0.4, seed=1
    ).to_table()
    table.loc[SIZE - 1, "loser"] = "late"
    return table


def layouts():
    random, pairs = np.random.default_rng(0), games()
    sides = pd.DataFrame({"home_team": pairs["winner"], "away_team": pairs["loser"]})
    small = {name: random.integers(1, 4, SIZE) for name in ("one", "two")}
    people = {"user": random.integers(50, size=SIZE), "time": np.arange(SIZE)}
    ranks = pf.simulate.mallows(SIZE, list("ABCD"), 3, seed=1).to_table().astype(int)
    orders = ranks.columns.to_numpy()[ranks.to_numpy().argsort(axis=1)]
    outcome = random.choice(["home", "away", "draw"], SIZE)
    return {
        "winners": pairs.assign(**people, text=[f"prompt {i}" for i in range(SIZE)]),
        "counts": pairs.assign(count=small["one"]),
        "categories": pairs.astype({"winner": "category", "loser": "category"}),
        "numbers": pd.DataFrame({"winner": small["one"], "loser": small["two"] + 5}),
        "outcomes": sides.assign(result=outcome),
        "goals": sides.assign(home_score=small["one"], away_score=small["two"]),
        "wins": sides.assign(home_wins=small["one"] - 1, away_wins=small["two"]),
        "ranks": ranks.assign(assessor=[f"p{i}" for i in range(SIZE)]),
        "places": pd.DataFrame(orders, columns=["1st", "2nd", "3rd", "4th"]),
        "lists": pd.DataFrame({"ranking": orders.tolist()}),
        "lists of numbers": pd.DataFrame({"ranking": (10 * ranks.to_numpy()).tolist()}),
    }


@pytest.mark.parametrize("layout", layouts())
def test_a_folder_has_the_counts_of_one_file(layout, tmp_path):
    table = layouts()[layout]
    table.to_parquet(tmp_path / "whole.parquet")
    kind = "orderings" if layout == "lists of numbers" else None
    whole = pf.read(tmp_path / "whole.parquet", kind)
    reduced = pf.read(write(table, tmp_path / "log"), kind)
    assert tally(reduced) == tally(whole)
    assert reduced.items.equals(whole.items)
    assert reduced.anonymous
    assert len(reduced) < 150
    assert "3 Parquet files with 600 rows" in reduced.notes[0]


def test_the_estimate_is_that_of_all_the_rows(tmp_path):
    table = games()[:-1]
    whole, reduced = pf.Comparisons(table), pf.read(write(table, tmp_path), threads=1)
    expected, found = pf.BradleyTerry().mle(whole), pf.BradleyTerry().mle(reduced)
    pd.testing.assert_frame_equal(found.score_table(), expected.score_table())


def test_folder_names_are_columns(tmp_path):
    table = pd.DataFrame({"winner": [1, 2, 2, 10], "loser": [2, 10, 10, 1], "day": [1, 1, 2, 2]})
    table.to_parquet(tmp_path, partition_cols=["day", "winner"])
    assert tally(pf.read(tmp_path)) == tally(pf.Comparisons(table.astype(str)))
    assert list(pf.read(tmp_path, columns="segment=day").covariates["day"]) == ["1", "1", "2", "2"]


def test_named_columns_and_unknown_outcomes(tmp_path):
    table = games().rename(columns={"winner": "up", "loser": "down"}).assign(who=np.arange(SIZE))
    table.loc[300:399, "up"] = None
    folder, columns = write(table, tmp_path), "winner=up,loser=down,assessor=who"
    with pytest.raises(pf.DataError, match=r"part-1\.parquet: Row 101, column 'up'"):
        pf.read(folder, columns=columns)
    data = pf.read(folder, columns=columns, drop_unknown=True)
    assert data.counts.sum() == SIZE - 100
    assert "Left out 100 rows with no known preference." in data.notes


def test_an_item_that_the_first_file_never_ranks_is_kept(tmp_path):
    ranks = pd.DataFrame({"A": [1, 2, 2, None], "B": [2, 1, None, 2], "C": [None, None, 1, 1]})
    data = pf.read(write(ranks, tmp_path, 2), unranked="below")
    assert tally(data) == tally(pf.Rankings(ranks, "below"))


PAIRS = pd.DataFrame({"winner": [1, 2, 3, 1] * 5, "loser": [2, 3, 1, 3] * 5})
RANKS = pd.DataFrame([[1, 2, 3], [3, 1, 2], [2, 3, 1], [1, 3, 2]] * 5, columns=list("ABC"))
CHANGES = {
    "narrower": lambda part: part.astype("uint8"),
    "floats": lambda part: part.astype(float),
    "dictionary": lambda part: part.astype("category"),
    "columns in another order": lambda part: part.iloc[:, ::-1],
    "an index": lambda part: part.sample(frac=1, random_state=0),
    "an index with a name": lambda part: part.sample(frac=1, random_state=0).rename_axis("id"),
    "a further column": lambda part: part.assign(site="north"),
    "assessors": lambda part: part.assign(user=[f"u{n}" for n in range(len(part))]),
}


@pytest.mark.parametrize("changed", ["a.parquet", "z.parquet"])
@pytest.mark.parametrize("table", [PAIRS, RANKS], ids=["pairs", "ranks"])
@pytest.mark.parametrize("change", CHANGES)
def test_files_that_were_written_differently(change, table, changed, tmp_path):
    table[:8].to_parquet(tmp_path / "m.parquet")
    CHANGES[change](table[8:]).to_parquet(tmp_path / changed)
    data, expected = pf.read(tmp_path), (pf.Comparisons if table is PAIRS else pf.Rankings)(table)
    assert tally(data) == tally(expected)
    assert sorted(map(str, data.items)) == list(map(str, expected.items))


def test_what_lies_beside_the_files(tmp_path):
    for name in ("a.snappy.parquet", "b.parquet.gzip", "000000_0", "part-1.c000", "_temporary"):
        PAIRS.to_parquet(tmp_path / name)
    for name in ("_SUCCESS", ".a.snappy.parquet.crc", "LICENSE", "day=1_$folder$"):
        (tmp_path / name).touch()
    (tmp_path / "day=1").mkdir()
    pd.DataFrame().to_parquet(tmp_path / "empty.parquet")
    data = pf.read(tmp_path)
    assert data.counts.sum() == 4 * len(PAIRS)
    assert "Not Parquet, and not read: 'LICENSE', 'day=1_$folder$'." in data.notes


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize(("key", "values"), [("day", [1, 2] * 10), ("hour", 4), ("A", RANKS["A"])])
def test_a_folder_name_is_an_item_only_if_it_has_the_missing_ranks(key, values, stored, tmp_path):
    for value, part in RANKS.assign(**{key: values}).groupby(key):
        (folder := tmp_path / f"{key}={value}").mkdir()
        part.drop(columns=[key] * (not stored)).to_parquet(folder / "part.parquet")
    assert tally(pf.read(tmp_path)) == tally(pf.Rankings(RANKS))


def test_text_that_is_stored_as_bytes(tmp_path):
    names = PAIRS.map({1: "Tea", 2: "Café", 3: "007"}.get)
    names.map(str.encode).to_parquet(tmp_path / "a.parquet")
    assert tally(pf.read(tmp_path / "a.parquet")) == tally(pf.Comparisons(names))
    names.to_parquet(tmp_path / "b.parquet")
    assert tally(pf.read(tmp_path)) == tally(pf.Comparisons(names.assign(count=2)))


@pytest.mark.parametrize("empty", [None, np.nan])
def test_a_file_in_which_a_column_is_empty(empty, tmp_path):
    pd.DataFrame({"ranking": [empty] * 2}).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame({"ranking": [["B", "A"]] * 3}).to_parquet(tmp_path / "b.parquet")
    assert tally(pf.read(tmp_path)) == {frozenset({("B", 1), ("A", 2)}): 3}


def test_scores_that_are_stored_without_a_sign(tmp_path):
    scores = {"home_score": np.uint8([0, 2]), "away_score": np.uint8([1, 0])}
    pd.DataFrame({"home": "A", "away": "B"} | scores).to_parquet(tmp_path / "a.parquet")
    assert pf.read(tmp_path / "a.parquet").to_table()["winner"].tolist() == ["B", "A"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda log: (log / "z.parquet").write_text("half"), r"z\.parquet cannot be read"),
        (lambda log: games().drop(columns="tie").to_parquet(log / "z.parquet"), "one of.*'tie'"),
        (
            lambda log: games().assign(loser=1).to_parquet(log / "z.parquet"),
            "'loser'.*types.*z.parq",
        ),
        (lambda log: games().to_parquet(log / "z.parquet.tmp"), "copy or unfinished"),
        (lambda log: pd.DataFrame({"title": ["A"]}).to_parquet(log / "z.parquet"), "z.parquet has"),
        (lambda log: (log / "_delta_log").mkdir(), "deleted rows"),
        (lambda log: [file.unlink() for file in log.iterdir()], "no Parquet files"),
        (lambda log: write(games()[:0], log), "no rows"),
        (lambda log: write(pf.simulate.clicks(30, 30, seed=1).to_table(), log), "clicks of"),
    ],
)
def test_a_bad_folder_is_refused(spoil, message, tmp_path):
    spoil(write(games(), tmp_path))
    with pytest.raises(pf.DataError, match=message):
        pf.read(tmp_path)


@pytest.mark.parametrize("name", ["", "log.parquet"])
@pytest.mark.parametrize("base", [0, 2**60])
def test_ids_stay_whole_beside_an_empty_row(tmp_path, name, base):
    a, b, c = ids = [base + 1, base + 2, base + 3]
    log = {"winner": [a, None, c], "loser": [b, None, a], "user": [b, None, c]}
    pq.write_table(pa.table(log), tmp_path / "log.parquet")
    data = pf.read(tmp_path / name)
    assert list(map(str, data.items)) == list(map(str, ids))
    assert (data.winners.tolist(), data.losers.tolist()) == ([0, 2], [1, 0])


@pytest.mark.parametrize("name", ["", "log.parquet"])
def test_a_null_in_a_list_is_no_item(tmp_path, name):
    lists = [["a", "b", "c"], None, ["c", None, None], ["c", None, None]]
    pq.write_table(pa.table({"ranking": lists}), tmp_path / "log.parquet")
    expected = {frozenset({("a", 1), ("b", 2), ("c", 3)}): 1, frozenset({("c", 1)}): 2}
    assert tally(pf.read(tmp_path / name, unranked="below")) == expected
    pq.write_table(pa.table({"ranking": [*lists, ["a", None, "b"]]}), tmp_path / "log.parquet")
    with pytest.raises(pf.DataError, match=r"Row 5\b.*has no name"):
        pf.read(tmp_path / name, unranked="below")


def test_where_finds_rows_that_are_not_among_the_first(tmp_path):
    table = games().assign(wave=np.arange(SIZE) // 15)
    data = pf.read(write(table, tmp_path / "log", parts=40), where="wave=1")
    assert tally(data) == tally(pf.Comparisons(table[table["wave"] == 1]))
    assert "Left out 585 rows that are screened out or have no known preference." in data.notes
    with pytest.raises(pf.DataError, match="No row has '77'"):
        pf.read(tmp_path / "log", where="wave=77")
