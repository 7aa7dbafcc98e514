"""The weights against plain NumPy, and what each setting does to a list."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import preflearn as pf
from preflearn.models.recommenders.item_to_item import weights
from preflearn.models.recommenders.item_to_item.sums import Base, Rows, best_sums

PLAIN = {"regularization": 5, "neighbours": 0, "fading": 0, "liking": 0, "popularity": 0}


def model(**changes):
    return pf.ItemToItem(**PLAIN | changes)


def all_scores(fit):
    return np.array([fit.scores(person, fit.items) for person in fit.assessors])


def random_clicks():
    seen = np.random.default_rng(0).random((40, 12)) < 0.4
    seen[:, 0] |= ~seen.any(axis=1)
    return seen.astype(float)


def assert_proportional(found, expected):
    np.testing.assert_allclose(found / found.max(), expected / expected.max(), atol=1e-4)


def test_ease_is_the_ridge_regression_of_each_item_on_the_others():
    x = random_clicks()
    b = np.zeros((12, 12))
    for item in range(12):
        others = np.arange(12) != item
        gram = x[:, others].T @ x[:, others] + 5 * np.eye(11)
        b[others, item] = np.linalg.solve(gram, x[:, others].T @ x[:, item])
    fit = model().fit(pf.Clicks(sparse.csr_array(x)))
    assert_proportional(all_scores(fit), x @ b / x.sum(axis=1, keepdims=True))


def test_neighbours_are_shrunk_cosines_in_which_long_histories_count_less():
    x = random_clicks()
    sizes = x.sum(axis=1, keepdims=True)
    unit = x / np.sqrt(x.sum(axis=0) + weights.SHRINKAGE)
    b = unit.T @ (unit / np.sqrt(np.maximum(sizes - 1, 1)))
    np.fill_diagonal(b, 0)
    fit = model(neighbours=1).fit(pf.Clicks(sparse.csr_array(x)))
    assert_proportional(all_scores(fit), x @ b / sizes)


def test_the_best_sums_are_those_of_the_dense_product():
    random = np.random.default_rng(1)
    queries, rows, barred = (
        sparse.random_array(shape, density=0.1, format="csr", rng=random)
        for shape in ((30, 20), (20, 50), (30, 50))
    )
    rows.data -= 0.3
    base = Base.of(random.random(50) / 10).only(np.arange(5, 50))
    _, found = best_sums(Rows.of(queries), Rows.of(rows), base, Rows.of(barred), 43, 1)
    dense = np.where(barred.toarray() > 0, -np.inf, base.scores + queries @ rows)
    np.testing.assert_allclose(found, -np.sort(-dense)[:, :43], atol=1e-6)


def test_items_beyond_the_dense_inverse_are_reached_as_neighbours(monkeypatch):
    monkeypatch.setattr(weights, "MOST_DENSE_ITEMS", 2)
    lists = {f"p{n}": ["hit", "other hit"] for n in range(9)}
    lists |= {"a": ["rare", "rarer"], "b": ["rare", "rarer"], "c": ["rare"]}
    cells = pd.Series(lists).explode().rename_axis("assessor").reset_index(name="item")
    fit = model(neighbours=0.5).fit(pf.Clicks(cells))
    assert fit.serve(1, "c").items == ["rarer"]


def two_tastes(**columns):
    """Ten people each for A with B and for C with D. She had A, and then C."""
    people = [*np.repeat(range(20), 2), 99, 99]
    return {"assessor": people, "item": [*"AB" * 10, *"CD" * 10, *"AC"]} | columns


@pytest.mark.parametrize(("times", "first"), [([0, 1], "D"), ([1, 0], "B")])
def test_a_fading_history_goes_by_the_latest_items(times, first):
    dates = np.array(["2024-01-09", "2024-02-01"])[[0, 1] * 20 + times]
    fit = model(fading=1).fit(pf.Clicks(two_tastes(time=dates)))
    assert fit.serve(1, 99).items == [first]
    assert fit.serve(1, history=np.array(["A", "C"])[times]).items == [first]


def test_a_batch_without_times_is_later_than_those_before_it():
    table = pd.DataFrame(two_tastes(time=[0, 1] * 21))
    fit = model(fading=1).fit(pf.Clicks(table.drop(index=40)))
    assert fit.update(pf.Clicks({"assessor": [99], "item": ["A"]})).serve(1, 99).items == ["B"]


def test_times_that_cannot_be_read_are_left_aside_with_a_note(tmp_path):
    data = pf.Clicks(two_tastes(time=["noon"] * 42))
    fit = pf.ItemToItem().fit(data, seed=1)
    assert fit.settings.fading == 0
    assert "times were not used" in fit.notes[0]
    with pytest.raises(ValueError, match=r"fading needs a time.*'noon'"):
        model(fading=1).fit(data)


def test_a_liked_item_counts_for_more_than_a_disliked_one():
    fit = model().fit(pf.Ratings(two_tastes(rating=[5] * 40 + [1, 5])))
    lists = fit.recommend(2, [99], because=True)
    assert lists[["item", "because"]].to_numpy().tolist() == [["D", "C"], ["B", None]]


def test_liking_puts_a_loved_item_before_one_that_more_people_saw_and_disliked():
    rows = [(n, "A", 5) for n in range(41)] + [(n, "flop", 1) for n in range(40)]
    rows += [(n, "gem", 5) for n in range(8)]
    data = pf.Ratings(pd.DataFrame(rows, columns=["assessor", "item", "rating"]))
    assert model(regularization=999).fit(data).serve(1, 40).items == ["flop"]
    assert model(regularization=999, liking=0.25).fit(data).serve(1, 40).items == ["gem"]


@pytest.mark.parametrize(
    ("ratings", "least"),
    [([0.5, 3.5, 4, 5], 4), (range(1, 11), 8), ([0, 1], 1), ([3, 3], 3), ([*range(9), 9999], 7)],
)
def test_a_liking_is_a_rating_in_the_top_quarter(ratings, least):
    table = {"assessor": 1, "item": range(len(ratings)), "rating": ratings}
    assert model().fit(pf.Ratings(table)).least_liked == least


def test_people_without_weight_change_no_one_elses_scores():
    x = random_clicks()
    people, items = np.nonzero(x)
    table = pd.DataFrame({"assessor": people, "item": items, "count": 1, "weight": people < 30})
    weighted, fewer = (
        all_scores(model(neighbours=0.5, popularity=0.1).fit(pf.Clicks(rows)))
        for rows in (table.astype({"weight": float}), table[people < 30].drop(columns="weight"))
    )
    np.testing.assert_allclose(weighted[:30], fewer, atol=1e-5)


@pytest.mark.parametrize(
    "options", [{"neighbours": 2}, {"fading": -1}, {"regularization": "a"}, {"liking": 1}]
)
def test_bad_or_meaningless_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        pf.ItemToItem(**options).fit(pf.Clicks(two_tastes()))
