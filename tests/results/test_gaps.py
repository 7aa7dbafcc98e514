"""The share who prefer each item to the next, and its margin of error."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import preflearn as pf
from preflearn.data import Dataset
from preflearn.display.overview import Overview
from preflearn.display.table import Table
from preflearn.results import gaps

ENDS = ["preferred_low", "preferred_high"]


def overview_of(data, order):
    consensus = Table("consensus", pd.DataFrame({"rank": 1}, pd.Index(list(order), name="item")))
    return gaps.with_gaps(Overview("", "", (consensus,)), Dataset(data))


def gaps_of(data, order):
    return overview_of(data, order).frame("gaps")


def test_independent_votes_get_wilsons_interval():
    lists = [["A"], ["B", "A"], ["C"], [{"A", "B"}]]
    found = gaps_of(pf.Rankings.from_orderings(lists, None, "below", counts=[30, 10, 7, 5]), "ABC")
    assert list(found["next_item"]) == ["B", "C"]
    assert list(found["answers"]) == [40, 22]
    for (_, row), (wins, votes) in zip(found.iterrows(), [(30, 40), (15, 22)], strict=True):
        assert row["preferred"] == pytest.approx(wins / votes)
        expected = binomtest(wins, votes).proportion_ci(method="wilson")
        assert list(row[ENDS]) == pytest.approx(list(expected), abs=1e-6)


def test_best_and_worst_among_all_count_against_the_items_between():
    ranks = pd.DataFrame([[1, None, None, 4]] * 6, columns=list("ABCD"))
    found = gaps_of(pf.Rankings(ranks, "gaps"), "ABCD")
    assert list(found["answers"]) == [6, 0, 6]
    np.testing.assert_array_equal(found["preferred"], [1, np.nan, 1])


def test_ratings_are_compared_within_each_rater():
    rows = {"assessor": [1, 1, 2, 2, 3], "item": list("ABABB"), "rating": [2, 1, 5, 4, 5]}
    assert gaps_of(pf.Ratings(rows), "AB").loc["A", ["preferred", "answers"]].tolist() == [1, 2]


def judges(random):
    leanings = np.repeat(random.beta(3, 2, 10), 50)
    wins = random.random(len(leanings)) < leanings
    sides = {"winner": np.where(wins, "A", "B"), "loser": np.where(wins, "B", "A")}
    return pf.Comparisons(sides | {"assessor": np.repeat(range(10), 50)})


def weighted(random):
    is_heavy = random.random(200) < 0.2
    wins = random.random(200) < np.where(is_heavy, 0.8, 0.4)
    ranks = pd.DataFrame({"A": 2 - wins, "B": 1 + wins})
    return pf.Rankings(ranks, weights=np.where(is_heavy, 4, 1))


@pytest.mark.parametrize("sample", [judges, weighted])
def test_the_margin_allows_for_weights_and_for_rows_that_belong_together(sample):
    random = np.random.default_rng(1)
    repeats = 200
    low, high = np.array([gaps_of(sample(random), "AB")[ENDS].iloc[0] for _ in range(repeats)]).T
    covered = np.mean((low <= 0.6) & (high >= 0.6))
    assert covered == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / repeats))


def test_huge_data_are_sampled_and_a_note_says_so(monkeypatch):
    monkeypatch.setattr(gaps, "_MOST_WORK", 5000)
    overview = overview_of(pf.Rankings([[1, 2], [2, 1], [1, 2]] * 1000), [0, 1])
    (row,) = overview.frame("gaps").itertuples()
    assert row.answers == 500
    assert row.preferred_low < 2 / 3 < row.preferred_high
    assert "random part" in overview.notes[0]


def test_the_terminal_and_json_have_the_gaps(tmp_path):
    fit = pf.fit(pf.Rankings.from_orderings([list("ABC"), list("BAC")], counts=[70, 30]), seed=1)
    assert "70% (60 to 78)" in fit.summary().splitlines()[4]
    assert "Preferred to next" not in fit.overview().text(width=40)
    fit.export(tmp_path / "a.json")
    first, _ = json.loads((tmp_path / "a.json").read_text())["gaps"]
    assert (first["item"], first["next_item"], first["preferred"]) == ("A", "B", 0.7)
    assert list(fit.consensus()) == ["rank", "mean_rank", "low", "high"]


def test_gaps_between_items_that_seldom_met_are_only_exported():
    games = pf.Comparisons({"winner": list("ABC"), "loser": list("BCD"), "count": [1, 1, 50]})
    overview = overview_of(games, "ABCD")
    assert "Preferred to next" not in overview.text()
    assert list(overview.frame("gaps")["answers"]) == [1, 1, 50]
