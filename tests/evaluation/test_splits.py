import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import preflearn as pf
from preflearn.evaluation.pairs import pairs_of


def cells(data):
    return set(data.to_table()[["assessor", "item"]].itertuples(index=False))


@pytest.mark.parametrize("kind", ["clicks", "ratings"])
def test_each_cell_is_hidden_once_with_all_its_rows(kind):
    data = getattr(pf.simulate, kind)(50, 12, 6, seed=1)
    splits = pf.holdout(data, folds=4, seed=1)
    for train, test in splits:
        assert not cells(train) & cells(test)
        assert len(train) + len(test) == len(data)
        assert train.items.equals(data.items)
        assert set(test.assessor_codes) <= set(train.assessor_codes)
    sizes = pd.Series([cell.assessor for cell in cells(data)]).value_counts()
    assert sum(len(cells(split.test)) for split in splits) == sizes[sizes > 1].sum()


def test_an_assessors_rows_stay_together():
    table = {"winner": ["A", "B"] * 15, "loser": "C", "assessor": np.arange(30) // 3, "count": 2}
    splits = pf.holdout(pf.Comparisons(table), "assessors", seed=1)
    assert sorted(person for _, test in splits for person in test.assessors) == list(range(10))
    for train, test in splits:
        assert train.assessors.intersection(test.assessors).empty


def test_a_counted_row_is_shared_out_by_chance():
    data = pf.Rankings([[1, 2, 3], [2, 1, 3]], counts=[1000, 500])
    splits = pf.holdout(data, seed=1)
    hidden = np.array([test.counts for _, test in splits])
    assert hidden.sum(axis=0).tolist() == [1000, 500]
    assert 3 < hidden[:, 0].std() < 30
    assert all((train.counts + test.counts == [1000, 500]).all() for train, test in splits)


def test_the_next_items_are_cut_from_the_lists():
    lists = {"a": list("ABCD"), "b": list("FEDCBA"), "c": ["A", "B"], "d": ["A", {"B", "C"}, "D"]}
    data = pf.Rankings.from_orderings(lists, unranked="below")
    found = {}
    for train, test in pf.holdout(data, "next", k=2, seed=1):
        (person,) = test.to_table()["assessor"].unique()
        known = train.to_table().loc[person].dropna().sort_values()
        found[person] = "".join(known.index), "".join(test.to_table()["item"])
        assert train.to_table().drop(person).equals(data.to_table().drop(person))
    assert found == {"a": ("AB", "CD"), "b": ("FED", "CB")}


def test_the_latest_rows_are_later_than_all_the_others():
    days = pd.date_range("2024-01-01", periods=10).strftime("%Y-%m-%d").tolist()[::-1] * 3
    data = pf.Comparisons({"winner": "A", "loser": ["B"] * 30, "time": days})
    ((train, test),) = pf.holdout(data, "latest")
    assert train.time.max() < test.time.min()
    assert len(test) == 6


def test_derived_pairs_are_held_out_only_by_assessor():
    pairs = pf.Rankings([[1, 2, 3]] * 5).to_comparisons()
    assert [len(test) for _, test in pf.holdout(pairs, seed=1)] == [3] * 5
    with pytest.raises(ValueError, match="does not suit"):
        pf.holdout(pairs, "pairs")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "latest"}, "time column"),
        ({"by": "asessors"}, "Did you mean"),
        ({"folds": 1}, "folds"),
        ({"k": 2}, "only for"),
        ({}, "too few data"),
    ],
)
def test_a_hold_out_that_cannot_be_made_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        pf.holdout(pf.Rankings([[1, 2]]), **options)


@given(
    st.lists(st.lists(st.none() | st.integers(1, 4), min_size=5, max_size=5), max_size=4),
    st.sampled_from(["below", "unseen"]),
)
def test_the_pairs_are_those_that_the_rankings_imply(rows, unranked):
    data = pf.Rankings([*rows, [2, None, 1, None, None]], unranked)
    assert sorted(zip(*pairs_of(data)[:3], strict=True)) == sorted(zip(*data.pairs(), strict=True))


def test_the_pairs_of_long_lists_are_sampled():
    lists = [np.random.default_rng(row).choice(50_000, 30, replace=False) for row in range(40)]
    data = pf.Rankings.from_orderings(lists, range(50_000), "below")
    rows, winners, losers, _ = pairs_of(data)
    ranks = data.to_table().fillna(99).to_numpy()
    assert len(rows) == 200_000
    assert (ranks[rows, winners] < ranks[rows, losers]).all()


def test_with_times_each_persons_latest_items_are_hidden():
    table = {"assessor": [*"uuuuuu", *"vv", "w"], "item": [*"ABCDEA", *"AB", "A"]}
    clicks = pf.Clicks(table | {"time": [1, 2, 3, 4, 5, 6, 20, 10, 30]})
    ((_, test),) = pf.holdout(clicks)
    assert test.to_table()[["assessor", "item"]].sum(axis=1).tolist() == ["uA", "uA", "vA"]
    assert len(pf.holdout(pf.Clicks(table | {"time": 1}), folds=2)) == 2
    with pytest.raises(pf.DataError, match="need a time"):
        pf.holdout(pf.Clicks(table), "recent")
