"""Features of items and assessors, and the context of each row."""

import numpy as np
import pandas as pd
import pytest

import preflearn as pf

ITEMS = pd.DataFrame({"item": range(40), "genre": ["war|film", "comedy|film"] * 20})
PEOPLE = pd.DataFrame({"assessor": range(120), "age": [20, 60] * 60})


def two_tastes(kind):
    """Even people like even items. The last few people and items are not in the data."""
    random = np.random.default_rng(0)
    table = pd.DataFrame({"assessor": np.repeat(np.arange(116), 10)})
    table["item"] = random.integers(36, size=len(table))
    liked = table["assessor"] % 2 == table["item"] % 2
    if kind == "clicks":
        return pf.Clicks(table[liked])
    return pf.Ratings(table.assign(rating=2 + 2 * liked + random.normal(0, 0.3, len(table))))


@pytest.mark.parametrize(
    ("kind", "solver"), [("ratings", "als"), ("ratings", "sgd"), ("clicks", "als")]
)
def test_features_place_items_and_people_that_were_never_seen(kind, solver):
    model = pf.MatrixFactorization(solver=solver)
    fit = model.fit(two_tastes(kind), seed=1, item_features=ITEMS, assessor_features=PEOPLE)
    lists = fit.recommend(2, candidates=range(36, 40))
    assert len(lists) == 240
    assert (lists["assessor"] % 2 == lists["item"] % 2).mean() > 0.97
    assert not lists["popular"].any()
    newcomers = fit.predict(assessor_features={"assessor": ["young", "old"], "age": [22, 58]})
    assert (newcomers.recommend(5)["item"] % 2).tolist() == [0] * 5 + [1] * 5


@pytest.mark.parametrize("confidence", [None, 2])
def test_the_loss_still_falls_with_features(confidence):
    data = two_tastes("clicks" if confidence else "ratings")
    model = pf.MatrixFactorization(4, 2, confidence, iterations=6)
    fit = model.fit(data, seed=1, item_features=ITEMS, assessor_features=PEOPLE)
    assert (np.diff(fit.losses) < 0).all()


def test_tags_may_be_lists_and_labels_an_index():
    model, data = pf.MatrixFactorization(3, 2), two_tastes("ratings")
    as_lists = ITEMS.set_index("item")["genre"].str.split("|").to_frame()[::-1]
    as_lists["title"] = [f"Film {number}" for number in range(40)]
    scores = [
        model.fit(data, seed=1, item_features=table).scores(3, range(40))
        for table in (ITEMS, as_lists)
    ]
    np.testing.assert_allclose(*scores, atol=0.02)


def test_a_series_of_dates_is_a_numeric_feature():
    model, days = pf.MatrixFactorization(3, 2), pd.Series(np.arange(40) % 2 * 300)
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    fits = [model.fit(two_tastes("ratings"), 1, item_features=each) for each in (days, dates)]
    np.testing.assert_allclose(*(fit.scores(3, range(40)) for fit in fits), atol=1e-4)


def test_an_update_takes_the_features_of_new_items():
    fit = pf.MatrixFactorization(3, 2, 2).fit(two_tastes("clicks"), seed=1, item_features=ITEMS)
    more = pf.Clicks({"assessor": [0], "item": [40]})
    with pytest.raises(pf.DataError, match="no features for the item 40"):
        fit.update(more)
    updated = fit.update(more, item_features={"item": [40, 41], "genre": ["war", "comedy"]})
    assert updated.recommend(1, [2, 3], candidates=[40, 41])["item"].tolist() == [40, 41]


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (ITEMS[1:], "no features for the item 0"),
        (ITEMS.assign(year=[1990, None] * 20), "Row 2, column 'year'"),
        (ITEMS.assign(genre=["war", "comedy", " ", "war"] * 10), "Row 3, column 'genre'"),
        (pd.concat([ITEMS, ITEMS[:1]]), "Row 41, column 'item'"),
        (ITEMS[["item"]], "no column besides"),
    ],
)
def test_bad_features_are_refused(features, message):
    with pytest.raises(pf.DataError, match=message):
        pf.MatrixFactorization().fit(two_tastes("clicks"), item_features=features)


def by_season(kind):
    """Even items are favoured in summer, and odd ones in winter."""
    random = np.random.default_rng(0)
    table = pd.DataFrame({"assessor": np.repeat(np.arange(300), 8)})
    table["item"] = random.integers(30, size=len(table))
    table["season"] = random.choice(["summer", "winter"], len(table))
    table["noise"] = random.normal(size=len(table))
    favoured = (table["season"] == "winter") == table["item"] % 2
    if kind == "clicks":
        return pf.Clicks(table[favoured | (random.random(len(table)) < 0.2)])
    return pf.Ratings(table.assign(rating=2 + 2 * favoured + random.normal(0, 0.3, len(table))))


@pytest.mark.parametrize("kind", ["ratings", "clicks"])
def test_the_context_changes_the_lists(kind):
    fit = pf.MatrixFactorization(context="season").fit(by_season(kind), seed=1)
    for parity, season in enumerate(["summer", "winter"]):
        lists = fit.recommend(3, context={"season": season})
        assert (lists["item"] % 2 == parity).mean() > 0.9
        scores = fit.scores(lists["assessor"], lists["item"], {"season": [season] * len(lists)})
        np.testing.assert_allclose(scores, lists["score"], atol=1e-4)
    with pytest.raises(pf.DataError, match="Did you mean 'winter'"):
        fit.recommend(1, context={"season": "wintr"})


def test_a_real_context_effect_is_recovered_and_an_idle_one_is_shrunk():
    data = by_season("ratings")
    fit = pf.MatrixFactorization(context=["season"]).fit(data, seed=1)
    summer, winter = (fit.scores(0, range(30), {"season": s}) for s in ("summer", "winter"))
    assert np.abs(summer - winter - np.resize([2, -2], 30)).mean() < 0.3
    idle = pf.MatrixFactorization(context="noise").fit(data, seed=1)
    assert np.abs(idle.scores(0, range(30), {"noise": 1}) - idle.scores(0, range(30))).mean() < 0.06


def test_a_missing_context_is_refused_with_its_row():
    table = by_season("clicks").to_table()
    with pytest.raises(pf.DataError, match="Did you mean 'season'"):
        pf.MatrixFactorization(context="seasn").fit(pf.Clicks(table))
    table.loc[6, "season"] = None
    with pytest.raises(pf.DataError, match="Row 7, column 'season'"):
        pf.MatrixFactorization(context="season").fit(pf.Clicks(table))
