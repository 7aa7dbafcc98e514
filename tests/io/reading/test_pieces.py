"""A large file is read in pieces, and no result may depend on where they are cut."""

from io import StringIO

import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.data import rank_rows
from preflearn.io.reading import body, lists, spelled, table

PAIRS = "winner,loser,note\n" + "1,2,3\n" * 300


@pytest.fixture(autouse=True, params=[97, 500, 2**21])
def piece_size(request, monkeypatch):
    monkeypatch.setattr(body, "_BLOCK_BYTES", request.param)
    monkeypatch.setattr(body, "_BLOCK_BYTES_PER_COLUMN", 1)
    monkeypatch.setattr(lists, "_LISTS_AT_ONCE", request.param // 40)
    monkeypatch.setattr(rank_rows, "_RANKS_AT_ONCE", request.param)
    monkeypatch.setattr(rank_rows, "_FEWEST_ROWS", 1)
    monkeypatch.setattr(table, "MANY_ROWS", request.param // 40)
    monkeypatch.setattr(spelled, "MANY_ROWS", request.param // 40)


def read(text, **options):
    return pf.read(StringIO(text), **options)


@pytest.mark.parametrize("late", ["007", "+7", "TRUE", "1e3", "2.50", "Tea", "9" * 25])
def test_a_late_label_keeps_its_spelling(late):
    data = read(PAIRS + f"{late},1,3\n" + "1,2,3\n" * 50)
    assert set(data.items) == {"1", "2", late}
    assert data.items[data.winners[300]] == late


def test_numbers_of_any_size_come_back_whole():
    notes = [3] * 300 + [200] * 40 + [-70_000] * 40 + [2**40] * 40
    data = read("winner,loser,note\n" + "".join(f"A,B,{note}\n" for note in notes))
    assert data.covariates["note"].tolist() == notes
    assert read(PAIRS).covariates["note"].dtype == np.int64


def test_scores_do_not_overflow():
    data = read("home,away,home_score,away_score\n" + "A,B,127,0\nA,B,0,127\nA,B,100,-100\n" * 20)
    assert data.winners.tolist() == [0, 1, 0] * 20


@pytest.mark.parametrize("stray", ["", 'A,B,12" single\n'])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_cells_of_several_lines(stray, end):
    text = "winner,loser,note\n" + stray + 'A,B,"one\nB,A,""two""\nthree"\n' * 300
    data = read(text.replace("\n", end))
    assert data.winners.tolist() == [0] * (300 + bool(stray))
    assert data.covariates["note"].iloc[-1] == f'one{end}B,A,"two"{end}three'


@pytest.mark.parametrize("above", range(300, 318))
@pytest.mark.parametrize(("row", "cause"), [("1,2,3,4", "more cells"), ('1,2,"3', "never closed")])
def test_errors_name_the_row_of_the_file(above, row, cause):
    with pytest.raises(pf.DataError, match=rf"Row {above + 1}\b.*{cause}"):
        read("winner,loser,note\n" + "1,2,3\n" * above + row + "\n" + "1,2,3\n" * 40)


def test_a_piece_of_short_and_empty_rows():
    data = read(PAIRS + "\n" * 600 + "2,1\n" * 200)
    assert (len(data), data.row_numbers[-1]) == (500, 1100)
    assert data.covariates["note"].isna().sum() == 200


def test_ties_and_top_lists_among_plain_rows():
    ranks = np.random.default_rng(0).random((400, 4)).argsort(axis=1) + 1.0
    ranks[150], ranks[250], ranks[399] = [1, 1, 3, 4], [2, np.nan, 1, np.nan], [3, 1, 3, 2]
    text = pd.DataFrame(ranks, columns=list("ABCD")).to_csv(index=False)
    np.testing.assert_array_equal(read(text, unranked="below").to_table(), ranks)
    with pytest.raises(pf.DataError, match=r"Row 401, column 'C'.*out of range"):
        read(text + "1,2,5,3\n1,2,9,3\n", unranked="below")


def test_text_whose_cells_mostly_differ():
    rows = [f'u{n} ,A,B, id{n},2024-01-{n:02},"{n},5"\n' for n in range(1, 29)]
    rows[20:20] = [" , , , , , \n", "u1,B,A, ,,\n"]
    data = read("user,winner,loser,task,date,size\n" + "".join(rows))
    assert (len(data), data.n_assessors, data.assessors[0]) == (29, 28, "u1")
    assert data.covariates["task"].fillna("")[19:22].tolist() == ["id20", "", "id21"]
    assert data.time.dt.day.fillna(0)[19:22].tolist() == [20, 0, 21]
    assert data.covariates["size"].fillna(0)[19:22].tolist() == [20.5, 0, 21.5]


def test_lists_that_recur():
    cells = ["A>B>C", "B>A>C", "A>B>C", "7>TRUE", 'C=A> 12" x', "007", "B>A>C"] * 20
    data = read(pd.DataFrame({"ranking": cells}).to_csv(index=False), unranked="below")
    assert list(data.items) == ["A", "B", "C", "7", "TRUE", '12" x', "007"]
    ranks = [row.dropna().to_dict() for _, row in data.to_table().iterrows()]
    assert ranks[-4:-1] == [{"7": 1, "TRUE": 2}, {"C": 1, "A": 1, '12" x': 3}, {"007": 1}]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("A>A>B", r"Row 41\b.*'A' is repeated"),
        ("A>>B", r"Rows 41 and 43\b.*has no name"),
        ("A>B>X", r"Row 41\b.*'X' is not one of"),
    ],
)
def test_errors_in_lists_that_recur(cell, message):
    with pytest.raises(pf.DataError, match=message):
        read("ranking\n" + "A>B>C\nC>B>A\n" * 20 + f"{cell}\nA>B>C\n{cell}\n", items="A,B,C")


@pytest.mark.parametrize("late", ["02134", '"02134"', " 02134", "+4420"])
@pytest.mark.parametrize("first", ["", "90210"])
@pytest.mark.parametrize("end", ["", "\r\n"])
def test_a_late_postcode_keeps_its_spelling(late, first, end):
    rows = [f"1,2,01/05 09:30,30,{code}\n" for code in [first, *["90210"] * 300]]
    data = read("winner,loser,seen,age,zip\n" + "".join(rows) + f"2,1,01/05 09:30,7,{late}{end}")
    assert data.covariates["zip"].tolist()[-2:] == ["90210", late.strip('" ')]
    assert data.covariates["age"].tolist()[-2:] == [30, 7]
