"""The family that validation chooses, and its lists beside popularity's."""

import numpy as np
import pandas as pd
import pytest

import preflearn as pf


def series(n_people=150):
    """Everyone watches eight episodes in a row, from anywhere among 60."""
    starts = np.random.default_rng(0).integers(52, size=n_people)
    steps = np.tile(np.arange(8), n_people)
    people = np.repeat(np.arange(n_people), 8)
    return pf.Clicks({"assessor": people, "item": starts[people] + steps, "time": steps})


def test_what_follows_in_time_is_learned(tmp_path):
    fit = pf.fit(series(), individuals=True, seed=1)
    assert fit.serve(1, history=[20, 21, 22]).items == [23]
    assert fit.choice.startswith("Validation chose the item-to-item model. NDCG@10 on each person")
    fit.save(tmp_path / "fit")
    assert pf.load(tmp_path / "fit").notes == fit.notes
    assert pf.load(tmp_path / "fit").recommend(3).equals(fit.recommend(3))
    assert pf.fit(series(), True, seed=1, threads=1).recommend(3).equals(fit.recommend(3))


def test_where_tastes_do_not_differ_the_lists_are_the_popular_items():
    people, items = np.nonzero(np.random.default_rng(1).random((80, 20)) < 0.7 / np.arange(1, 21))
    fit = pf.fit(pf.Clicks({"assessor": people, "item": items}), individuals=True, seed=1)
    assert fit.title == "Popularity of clicks"
    assert fit.serve(3, history=[19]).items == fit.popularity.nlargest(3).index.tolist()


def test_where_items_were_dealt_at_random_the_predicted_rating_wins():
    fit = pf.fit(pf.simulate.ratings(150, 30, seed=1), individuals=True, seed=1)
    assert fit.model == pf.MatrixFactorization()
    assert "Validation chose matrix factorization" in fit.notes[-1]


def test_predicted_ratings_come_from_a_factorization():
    train, test = pf.holdout(pf.simulate.ratings(60, 20, seed=1), seed=1)[0]
    fit = pf.ItemToItem(20, 0.5, 0, 0, 0).fit(train, seed=1)
    factorized = fit.factorization
    assert (fit.predicted_ratings(0, [1, 2]) == factorized.predicted_ratings(0, [1, 2])).all()
    assert pf.evaluate(fit, test)["rmse"] == pf.evaluate(factorized, test)["rmse"]
    new = pf.Ratings({"assessor": ["x"], "item": [1], "rating": [5]})
    expected = factorized.predict(new).predicted_ratings("x", 2)
    assert fit.predict(new).predicted_ratings("x", 2) == expected


def test_without_time_the_lists_are_popular_and_a_note_says_why(monkeypatch):
    monkeypatch.setattr("preflearn.deadline.GRACE_SECONDS", 0)
    fit = pf.fit(series(), individuals=True, seed=1, max_seconds=0)
    assert fit.settings.popularity == 1
    assert fit.notes == (
        "The time ran out, so everyone gets the popular items. Raise max_seconds.",
    )
    assert fit.update(pf.Clicks({"assessor": [0], "item": [0]})).settings.popularity < 1


@pytest.mark.parametrize("items", ["AB", "AAB", "ABABCDEDEF"])
def test_the_smallest_data_get_lists(items):
    table = {"assessor": list("uuvvvwwxxx")[: len(items)], "item": list(items), "rating": 3}
    for kind in (pf.Clicks, pf.Ratings):
        fit = pf.fit(kind(table), individuals=True, seed=1)
        assert "too few data" in fit.notes[-1]
        assert fit.recommend(1).merge(pd.DataFrame(table), on=["assessor", "item"]).empty


def test_on_film_ratings_the_lists_are_far_ahead_of_popularity(shared):
    table = pd.read_csv(shared / "data/ratings/movielens_small/ratings.csv.gz", nrows=40_000)
    ratings = pf.Ratings(table.set_axis(["assessor", "item", "rating", "time"], axis=1))
    standings = pf.compare(ratings, [pf.Recommender()], seed=1)
    assert (standings.holdout, standings.measure) == ("recent", "ndcg")
    behind = standings.table.loc["Baseline"]
    assert behind["difference"] < -3 * behind["se"]
