import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

import preflearn as pf

NAN = np.nan


def ranks_of(data):
    return data.to_table().fillna(0).to_numpy().tolist()


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_every_table_library_gives_the_same_rankings(table):
    data = pf.Rankings(table({"A": [1, 2], "B": [2, None], "C": [3, 1]}), unranked="below")
    assert list(data.items) == ["A", "B", "C"]
    assert ranks_of(data) == [[1, 2, 3], [2, 0, 1]]
    assert data.anonymous


@given(st.lists(st.lists(st.integers(1, 5), min_size=5, max_size=5), min_size=1, max_size=6))
def test_ties_may_be_written_in_any_convention(scores):
    expected = rankdata(scores, method="min", axis=1).tolist()
    for method in ("min", "max", "dense", "average"):
        assert ranks_of(pf.Rankings(rankdata(scores, method=method, axis=1))) == expected


def test_orderings_with_ties_and_declared_items():
    data = pf.Rankings.from_orderings(
        {"ann": ["B", {"A", "C"}], "bo": ["C"]}, items=["A", "B", "C", "D"], unranked="below"
    )
    assert ranks_of(data) == [[2, 1, 2, 0], [0, 0, 1, 0]]
    assert list(data.assessors) == ["ann", "bo"]


def test_gaps_keep_their_positions_and_top_lists_close_up():
    ranks = [[NAN, 4, 2, NAN]]
    assert ranks_of(pf.Rankings(ranks, unranked="gaps")) == [[0, 4, 2, 0]]
    top = pf.Rankings(ranks, unranked="below")
    assert ranks_of(top) == [[0, 2, 1, 0]]
    assert "skipped a rank" in top.notes[0]


def test_meaning_is_inferred_only_when_no_row_looks_like_a_top_list():
    assert pf.Rankings([[NAN, 4, 2, NAN], [1, 2, 3, 4]]).unranked == "gaps"
    with pytest.raises(pf.DataError, match=r"(?s)Row 1.*below.*unseen.*gaps"):
        pf.Rankings([[NAN, 4, 2, NAN], [1, 2, NAN, NAN]])


@pytest.mark.parametrize("rows", [[[1, 2, 4, NAN, NAN]], [[1, 5, 5, NAN, NAN]] * 2])
def test_a_lone_slip_or_a_tie_without_room_shows_no_gaps(rows):
    with pytest.raises(pf.DataError, match="What does that mean") as caught:
        pf.Rankings([*rows, [1, 2, 3, 4, 5]])
    assert {"unranked": "below"} in [remedy.options for remedy in caught.value.remedies]


def test_an_empty_row_needs_no_meaning():
    data = pf.Rankings([[1, 2], [NAN, NAN]])
    assert data.unranked is None
    assert data.notes == ("1 row with no ranks had no effect.",)


@pytest.mark.parametrize(
    ("ranks", "message"),
    [
        ({"A": [1, 1], "B": [2, 3]}, "Row 2, column 'B': the rank 3 is out of range"),
        ({"A": [0], "B": [1]}, "Row 1, column 'A': the rank 0 is out of range"),
        ({"A": [1], "B": [np.inf]}, "Row 1, column 'B': the rank inf is out of range"),
        ({"A": [1, "x"], "B": [2, 1]}, "Row 2, column 'A': 'x' is text"),
        ({"A": [1.3], "B": [2]}, "Row 1, column 'A': the rank 1.3 is not a whole number"),
        ({"A": [1.5], "B": [2]}, "Row 1, column 'A': the rank 1.5 is not a whole number"),
        ({"A": [NAN], "B": [NAN]}, "no rankings"),
        ({"A": [], "B": []}, "no rankings"),
        ([], "no rankings"),
        ({"A": [1]}, "at least two items"),
        ([1, 2, 3], "a row for each assessor"),
        ([[1, 2], [1]], "Row 2 has another length"),
        (pd.DataFrame([[1, 2]], columns=["A", "A"]), "'A' is listed twice"),
    ],
)
def test_bad_ranks_name_the_cause(ranks, message):
    with pytest.raises(pf.DataError, match=message):
        pf.Rankings(ranks)


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ([["A", "B"], ["B", "B"]], "Row 2: the item 'B' is repeated"),
        ([["A", "B"], ["A", "Z"]], "Row 2: 'Z' is not one of the items"),
        (["AB"], "Row 1: 'AB' is not a list"),
        ([[], []], "no rankings"),
    ],
)
def test_bad_orderings_name_the_cause(lists, message):
    with pytest.raises(pf.DataError, match=message):
        pf.Rankings.from_orderings(lists, items=["A", "B"])


@pytest.mark.parametrize(
    ("counts", "message"),
    [([1, -1], "Row 2.*negative"), ([1.5, 1], "Row 1.*whole"), ([1], "1 values, for 2 rows")],
)
def test_bad_counts(counts, message):
    with pytest.raises(pf.DataError, match=message):
        pf.Rankings([[1, 2], [2, 1]], counts=counts)


def test_tied_positions_need_room():
    with pytest.raises(pf.DataError, match="Row 1, column 0: 2 items share rank 2"):
        pf.Rankings([[2, 2, 3, NAN, NAN]], unranked="gaps")


def test_masked_cells_are_unranked():
    masked = np.ma.array([[1, 2, 3]], mask=[[False, True, True]])
    assert ranks_of(pf.Rankings(masked, "below")) == [[1, 0, 0]]


def test_a_set_of_items_has_the_same_order_in_every_run():
    data = pf.Rankings.from_orderings([["c"]], set("dcba"), "below")
    assert list(data.items) == list("abcd")


def test_concatenated_tables_stay_anonymous():
    table = pd.DataFrame({"A": [1, 2], "B": [2, 1]})
    assert pf.Rankings(pd.concat([table, table])).n_assessors == 4


def test_derived_pairs():
    data = pf.Rankings.from_orderings(
        [["A", {"B", "C"}]], items=list("ABCD"), unranked="below", counts=[2]
    )
    pairs = data.to_comparisons()
    assert pairs.derived
    assert pairs.n_assessors == 2
    table = pairs.to_table()
    assert list(table.winner + table.loser) == ["AB", "AC", "AD", "BD", "CD"] * 2
    assert data.pairs(neighbours=True)[1].tolist() == [0, 0, 1, 2]


def test_take_keeps_rows_with_their_context():
    data = pf.Rankings(
        [[1, 2, NAN], [3, 2, 1]], "unseen", [4, 5], time=[10, 20], covariates={"age": [30, 40]}
    ).take([1])
    assert ranks_of(data) == [[3, 2, 1]]
    assert (data.counts[0], data.time[0], data.covariates.age[0]) == (5, 20, 40)
    assert str(data.error([0], "wrong.")) == "Row 2: wrong."
