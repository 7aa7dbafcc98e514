from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta

import preflearn as pf

CASES = Path(__file__).parents[2] / "cases"


def rated(people, n_items, share, seed):
    """Harsh and kind raters, of items that are best first."""
    random = np.random.default_rng(seed)
    who, item = np.nonzero(random.random((people, n_items)) < share)
    stars = 3 + np.linspace(1, -1, n_items)[item] + random.normal(0, 0.7, people)[who]
    stars = np.clip(np.round(stars + random.normal(size=len(who))), 1, 5)
    return pf.Ratings({"assessor": who, "item": item, "rating": stars}, range(n_items))


def test_a_lone_rating_counts_by_its_value():
    table = pf.fit(pf.read(CASES / "one_rating_each.csv"), seed=1).consensus()
    assert list(table.index) == ["Great", "Fine", "Awful"]
    np.testing.assert_allclose(table["average"], [5, 3, 1], atol=0.1)
    assert table["average_low"].min() >= 1
    assert table["average_high"].max() <= 5


def test_complete_ratings_give_the_means_and_the_paired_errors():
    data = rated(400, 4, 1, seed=1)
    stars = data.to_matrix().toarray()
    draws = pf.fit(data, seed=1, min_ess=4000).draws["averages"].reshape(-1, 4)
    np.testing.assert_allclose(draws.mean(axis=0), stars.mean(axis=0), atol=0.02)
    paired_error = np.std(stars[:, 0] - stars[:, 1]) / np.sqrt(400)
    assert np.std(draws[:, 0] - draws[:, 1]) == pytest.approx(paired_error, rel=0.06)


def test_an_item_is_not_lifted_by_kind_raters():
    kind = [(f"k{n}", item, 4 if item == "A" else 5) for n in range(40) for item in "AXYZ"]
    harsh = [(f"h{n}", item, 3 if item == "B" else 2) for n in range(40) for item in "BXYZ"]
    table = pd.DataFrame(kind + harsh, columns=["assessor", "item", "rating"])
    assert pf.fit(pf.Ratings(table), seed=1).prefers("B", "A") > 0.9


def test_one_top_rating_does_not_make_a_sure_winner():
    table = rated(200, 10, 0.5, seed=2).to_table()
    table.loc[len(table)] = {"assessor": 0, "item": 10, "rating": 5}
    found = pf.fit(pf.Ratings(table, range(12)), seed=1).consensus()
    assert found["high"][10] > 3
    assert found["high"][11] - found["low"][11] >= 9, "nobody rated it"


@pytest.mark.parametrize(
    ("people", "n_items", "share"), [(12, 8, 1), (50, 20, 0.2), (300, 10, 0.1)]
)
def test_intervals_cover(people, n_items, share):
    covered = []
    for seed in range(15):
        table = pf.fit(rated(people, n_items, share, seed), seed=seed).consensus()
        covered += list((table["low"] <= table.index + 1) & (table.index + 1 <= table["high"]))
    assert np.mean(covered) >= 0.93


def test_clicks_count_people_and_not_repeats():
    people = [*range(60), *range(30), *range(60, 100)]
    items = ["A"] * 60 + ["B"] * 30 + ["C"] * 40
    counts = [1] * 60 + [50] * 30 + [1] * 40
    fit = pf.fit(pf.Clicks({"assessor": people, "item": items, "count": counts}), seed=1)
    table = fit.consensus()
    assert list(table.index) == list("ACB")
    np.testing.assert_allclose(table["average"], [0.6, 0.4, 0.3], atol=0.01)
    width = table["average_high"]["A"] - table["average_low"]["A"]
    assert width == pytest.approx(2 * 1.96 * np.sqrt(0.6 * 0.4 / 100), rel=0.15)


def test_rare_and_universal_clicks_get_about_jeffreys_s_intervals():
    table = {"assessor": [*range(100), 0], "item": ["all"] * 100 + ["one"]}
    found = pf.fit(pf.Clicks(table, ["all", "one", "none"]), seed=1, min_ess=4000).consensus()
    clicks = np.array([[100], [1], [0]])
    expected = beta.ppf([0.025, 0.975], clicks + 0.5, 100.5 - clicks)
    np.testing.assert_allclose(found[["average_low", "average_high"]], expected, atol=0.006)


def test_lists_of_one_item_are_refused():
    with pytest.raises(pf.DataError, match="nothing to fit"):
        pf.Averages().fit(pf.Rankings.from_orderings([["A"], ["B"]], None, "unseen"))


def test_top_lists_get_borda_s_shares():
    data = pf.simulate.top_k(pf.simulate.mallows(500, 8, 2, seed=1), 3)
    found = pf.Averages().fit(data, seed=1).consensus()["average"]
    expected = pf.Borda().fit(data).points / (500 * 7)
    np.testing.assert_allclose(found, expected[found.index], atol=0.005)


def test_equal_ratings_and_comparisons_are_refused():
    with pytest.raises(pf.DataError, match="Every rating is the same"):
        pf.fit(pf.Ratings({"assessor": [1, 2], "item": ["A", "B"], "rating": 3}))
    with pytest.raises(pf.DataError, match="takes no comparisons"):
        pf.Averages().fit(pf.Comparisons({"winner": ["A"], "loser": ["B"]}))
