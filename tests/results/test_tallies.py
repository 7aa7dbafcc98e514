import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.data import Dataset
from preflearn.results.tallies import tallies


def tally_of(data):
    """The table, and the bars as a table, in the data's order."""
    data = Dataset(data)
    (tally,) = tallies(data, np.arange(len(data.items)))
    labels = [band.label for band in tally.stacks.bands]
    bars = tally.stacks.shares
    return tally.table.frame, pd.DataFrame(bars, data.items[: len(bars)], labels)


def test_top_k_lists_with_a_tie():
    lists = pf.Rankings.from_orderings([["A", "B"], [{"A", "C"}]], None, "below", counts=[3, 1])
    table, bars = tally_of(lists)
    np.testing.assert_allclose(table, [[7 / 8, 4, 1.125], [0, 3, 2], [1 / 8, 1, 1.5]])
    assert list(bars) == ["1st", "2nd", "Not ranked"]
    np.testing.assert_allclose(8 * bars, [[7, 1, 0], [0, 6, 2], [1, 1, 6]], atol=1e-12)


def test_subsets_of_different_sizes_are_cut_into_fifths():
    _, bars = tally_of(pf.Rankings.from_orderings([list("ABCDE"), list("BA")], None, "unseen"))
    np.testing.assert_allclose(bars.loc["A"], [0.5, 0, 0.1, 0.2, 0.2, 0], atol=1e-12)


def test_long_rankings_have_few_bands_and_few_bars():
    _, bars = tally_of(pf.Rankings([np.arange(1, 1001)]))
    assert list(bars)[:3] == ["1st", "2nd to 200th", "201st to 400th"]
    assert bars.shape == (200, 7)
    np.testing.assert_allclose(bars["2nd to 200th"], [0] + [1] * 199, atol=1e-9)


def test_comparisons():
    games = {"winner": ["A", "A"], "loser": "B", "tie": [False, True], "count": [2, 6]}
    table, bars = tally_of(pf.Comparisons(pd.DataFrame(games)))
    np.testing.assert_allclose(table, [[8, 0.25], [8, 0]])
    np.testing.assert_allclose(bars, [[0.25, 0.75, 0], [0, 0.75, 0.25]])


def test_shares_are_weighted_and_counts_are_not():
    ranked = pf.Rankings([[1, 2], [2, 1]], weights=[3, 1])
    np.testing.assert_allclose(tally_of(ranked)[0], [[0.75, 2, 1.25], [0.25, 2, 1.75]])
    rows = {"assessor": [1, 2, 2], "item": ["A", "A", "B"], "weight": [3, 1, 1]}
    table, bars = tally_of(pf.Ratings(rows | {"rating": [5, 1, 1]}))
    np.testing.assert_allclose(table, [[2, 4], [1, 1]])
    assert bars.loc["A"].to_dict() == pytest.approx({"5": 0.75, "1": 0.25})
    table, _ = tally_of(pf.Clicks(rows | {"count": [1, 1, 9]}))
    np.testing.assert_allclose(table, [[2, 1], [9, 0.25]])


def test_ratings_on_a_fine_scale_are_joined():
    _, bars = tally_of(
        pf.Ratings({"assessor": range(101), "item": ["A"] * 101, "rating": range(101)})
    )
    assert list(bars)[::4] == ["80 to 100", "0 to 20"]
    np.testing.assert_allclose(101 * bars.loc["A"], [21, 20, 20, 20, 20])


def test_batches_share_one_table():
    rows = [[1, 2, 3], [2, 1, 3], [3, 1, 2]]
    batches = [pf.Rankings(rows[:2]), pf.Rankings(rows[2:])]
    for apart, together in zip(tally_of(batches), tally_of(pf.Rankings(rows)), strict=True):
        pd.testing.assert_frame_equal(apart, together)


def test_a_crowd_is_tallied_as_its_distinct_answers_are():
    lists = [["A", "B"], ["C"], ["B", "C", "A"]]
    few = pf.Rankings.from_orderings(lists, None, "below", counts=[9] * 3, weights=[1, 2, 4])
    crowd = pf.Rankings.from_orderings(lists * 9, None, "below", weights=[1, 2, 4] * 9)
    for found, expected in zip(tally_of(crowd), tally_of(few), strict=True):
        pd.testing.assert_frame_equal(found, expected)
