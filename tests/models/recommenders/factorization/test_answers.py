"""Lists, newcomers, updates and saved fits."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import preflearn as pf

KINDS = ["ratings", "clicks"]


def fitted(kind, n_assessors=60, n_items=90, **options):
    data = getattr(pf.simulate, kind)(n_assessors, n_items, 15, seed=1)
    settings = {"factors": 6, "regularization": 2, "confidence": 2 if kind == "clicks" else None}
    return data, pf.MatrixFactorization(**settings | options).fit(data, seed=1)


FITS = {}


def shared_fit(kind):
    if kind not in FITS:
        FITS[kind] = fitted(kind, n_items=1200)
    return FITS[kind]


@given(
    st.sampled_from(KINDS),
    st.integers(1, 1300),
    st.lists(st.integers(0, 59), max_size=7, unique=True),
    st.none() | st.lists(st.integers(0, 1199), max_size=70),
)
def test_lists_are_the_best_unseen_candidates(kind, m, people, candidates):
    data, fit = shared_fit(kind)
    lists = fit.recommend(m, people, candidates=candidates)
    for person in people:
        seen = data.item_codes[data.assessor_codes == person]
        open_items = np.setdiff1d(range(1200) if candidates is None else candidates, seen)
        mine = lists[lists["assessor"] == person]
        best = np.sort(fit.scores(person, open_items.astype(int)))[::-1][:m]
        np.testing.assert_allclose(fit.scores(person, mine["item"]), best, atol=1e-5)
        shown = fit.scores if kind == "clicks" else fit.predicted_ratings
        np.testing.assert_allclose(mine["score"], shown(person, mine["item"]), atol=1e-5)
        assert mine["item"].is_unique
        assert mine["item"].isin(open_items).all()


def test_a_list_does_not_depend_on_who_else_was_asked_about():
    _, fit = shared_fit("clicks")
    everyone = fit.recommend(8)
    assert everyone[everyone["assessor"] == 7].reset_index(drop=True).equals(fit.recommend(8, 7))


@pytest.mark.parametrize("factors", [None, 50])
def test_seen_items_are_left_out_with_no_padding(factors):
    clicks = pf.Clicks({"assessor": list("uuvvwww"), "item": list("ABBCABC")})
    fit = pf.MatrixFactorization(factors).fit(clicks, seed=1)
    assert fit.recommend(3)[["assessor", "item"]].to_numpy().tolist() == [["u", "C"], ["v", "A"]]
    assert fit.recommend(3, candidates=["A", "B"])["assessor"].tolist() == ["v"]
    assert "too few data" in fit.notes[-1]
    with pytest.raises(pf.DataError, match="no assessor 'x'"):
        fit.recommend(1, ["x"])
    with pytest.raises(pf.DataError, match="no item 'D'"):
        fit.recommend(1, candidates=["D"])


def test_a_handful_of_clicks_gives_sensible_lists():
    clicks = pf.Clicks({"assessor": list("uuvvvwwxxx"), "item": list("ABABCDEDEF")})
    lists = pf.MatrixFactorization().fit(clicks, seed=1).recommend(1, ["u", "w"])
    assert lists["item"].tolist() == ["C", "F"]


def test_repeated_clicks_add_up_and_a_sparse_matrix_gives_the_same_fit():
    data, fit = fitted("clicks")
    counted = data.to_table().groupby(["assessor", "item"], as_index=False)["count"].sum()
    assert len(counted) < len(data)
    for same in (pf.Clicks(counted, range(90)), pf.Clicks(sparse.csc_matrix(data.to_matrix()))):
        assert fit.model.fit(same, seed=1).item_factors.equals(fit.item_factors)


def test_a_rating_of_zero_is_a_rating():
    table = {"assessor": list("uuvv"), "item": list("ABAC"), "rating": [0, 2, 0, 1]}
    fit = pf.MatrixFactorization().fit(pf.Ratings(table), seed=1)
    assert fit.recommend(3)["item"].tolist() == ["C", "B"]


def test_top_k_lists_count_as_clicks():
    lists = pf.Rankings.from_orderings([["A", "B"], ["B", "C"]], unranked="below", counts=[2, 1])
    fit = pf.MatrixFactorization().fit(lists, seed=1)
    assert fit.recommend(2)["item"].tolist() == ["C", "C", "A"]
    assert any("one click" in note for note in fit.notes)


@pytest.mark.parametrize("kind", KINDS)
def test_a_newcomer_gets_the_vector_of_a_known_assessor_with_her_history(kind):
    data, fit = fitted(kind)
    twin = type(data)(data.to_table().query("assessor == 4").assign(assessor="twin"))
    prediction = fit.predict(twin)
    np.testing.assert_allclose(
        prediction.assessor_factors.loc["twin"], fit.assessor_factors.loc[4], atol=1e-3
    )
    assert prediction.recommend(5)["item"].equals(fit.recommend(5, 4)["item"])
    with pytest.raises(pf.DataError, match="no assessor 4"):
        prediction.recommend(1, 4)


def test_someone_with_no_history_gets_popular_items_marked_as_such():
    data, fit = fitted("clicks")
    shares = pd.Series((data.to_matrix() > 0).mean(axis=0)).nlargest(3)
    history = pf.Clicks({"assessor": ["a", "b"], "item": [1, 1], "count": [1, 0]})
    lists = fit.predict(history, assessors=["c"]).recommend(3)
    assert lists["popular"].tolist() == [False] * 3 + [True] * 6
    assert lists["item"].tolist()[3:] == shares.index.tolist() * 2
    alone = fit.predict(assessors="c").recommend(3, candidates=shares.index[1:])
    np.testing.assert_allclose(alone["score"], shares[1:])
    assert fitted("ratings")[1].predict(assessors="c").recommend(2)["popular"].all()


def test_predict_refuses_other_kinds():
    _, fit = fitted("clicks")
    with pytest.raises(pf.DataError, match="fit is of clicks"):
        fit.predict(pf.Ratings({"assessor": [1], "item": [1], "rating": [1]}))


def test_similar_items_are_those_that_the_same_people_click():
    random = np.random.default_rng(0)
    people = np.repeat(np.arange(200), 5)
    items = random.integers(10, size=1000) + 10 * (people % 2)
    fit = pf.MatrixFactorization(2, 1, 1).fit(pf.Clicks({"assessor": people, "item": items}), 1)
    assert sorted(fit.similar_items(13, 9).index) == [10, 11, 12, 14, 15, 16, 17, 18, 19]


def test_predicted_ratings_stay_on_the_scale_and_pair_probabilities_are_calibrated():
    data = pf.simulate.ratings(300, 40, 30, stars=None, seed=1)
    hidden = np.arange(len(data)) % 30 < 2
    fit = pf.MatrixFactorization(5, 1.5).fit(data.take(~hidden), seed=1)
    (a, b), (first, second) = (x[hidden].reshape(-1, 2).T for x in (data.item_codes, data.values))
    p = fit.pair_probabilities(a, b, np.arange(300))
    sure, right = np.maximum(p, 1 - p), (p > 0.5) == (first > second)
    assert abs(sure.mean() - right.mean()) < 3 * right.std() / 300**0.5
    assert right.mean() > 0.75
    np.testing.assert_allclose(fit.pair_probabilities(a, b) + fit.pair_probabilities(b, a), 1)
    _, loose = fitted("ratings", regularization=0.01)
    assert loose.scores(0, range(90)).max() > 5
    assert loose.predicted_ratings(0, range(90)).max() == 5


@pytest.mark.parametrize(
    ("kind", "solver"), [("ratings", "als"), ("ratings", "sgd"), ("clicks", "als")]
)
def test_an_update_agrees_with_fitting_everything_at_once(kind, solver):
    data, whole = fitted(kind, 200, 40, factors=30, regularization=6, solver=solver)
    table = data.to_table()
    late = (table["assessor"] > 190) | (table["item"] == 7) | (table.index % 20 == 0)
    early = whole.model.fit(type(data)(table[~late]), seed=1)
    before = early.recommend(3)
    updated = early.update(type(data)(table[late]))
    assert updated.iterations < 10
    assert early.recommend(3).equals(before)
    scores = [fit.scores(table["assessor"], table["item"]) for fit in (whole, updated)]
    assert np.std(scores[0] - scores[1]) < 0.1 * np.std(scores[0])
    assert updated.losses[-1] == pytest.approx(whole.losses[-1], rel=0.005)
    assert updated.recommend(40).merge(table, on=["assessor", "item"]).empty


def test_an_update_settles_conflicts_by_time_and_reports_them():
    first = pf.Ratings({"assessor": 1, "item": ["A", "B"], "rating": [1, 2], "time": [5, 5]})
    later = pf.Ratings({"assessor": [1], "item": ["A"], "rating": [5], "time": [6]})
    for one, other in ((first, later), (later, first)):
        fit = pf.MatrixFactorization(1, 0.01).fit(pf.Ratings(one.to_table(), ["A", "B"]), seed=1)
        updated = fit.update(other)
        assert updated.scores(1, "A")[0] == pytest.approx(5, abs=0.1)
        assert any("latest" in note for note in updated.notes)


def test_rows_without_names_are_new_assessors():
    data, _ = fitted("clicks")
    matrix = data.to_matrix()
    fit = pf.MatrixFactorization(6, 2, 2).fit(pf.Clicks(matrix), seed=1)
    assert len(fit.update(pf.Clicks(matrix[:5])).assessors) == 65
    named = fit.update(pf.Clicks({"assessor": ["x"], "item": [3]}))
    assert named.recommend(1, "row 4")["item"].equals(fit.recommend(1, 4)["item"])


def test_settings_are_chosen_again_once_the_data_have_doubled():
    data = pf.simulate.clicks(300, 50, seed=1)
    small = pf.MatrixFactorization().fit(data.take(data.assessor_codes < 5), seed=1)
    grown = small.update(data.take(data.assessor_codes >= 5))
    assert grown.settings == pf.MatrixFactorization().fit(data, seed=1).settings != small.settings
    with pytest.raises(pf.DataError, match="mix"):
        grown.update(pf.simulate.ratings(3, 3, seed=1))


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_fit_answers_predicts_and_updates_as_before(kind, tmp_path):
    data = getattr(pf.simulate, kind)(60, 30, seed=1)
    table = data.to_table().assign(device=np.resize(["phone", "tv", "tv"], len(data)))
    data, more = type(data)(table[5:]), type(data)(table[:5])
    fit = pf.MatrixFactorization(context="device").fit(
        data,
        seed=1,
        item_features={"item": range(32), "tags": ["a|b", "b"] * 16},
        assessor_features={"assessor": range(62), "age": range(62)},
    )
    fit.save(tmp_path / "fit")
    for again in (pf.load(tmp_path / "fit"), pickle.loads(pickle.dumps(fit))):
        assert repr(again) == repr(fit)
        for ask in (lambda f: f, lambda f: f.predict(more), lambda f: f.update(more)):
            lists = [ask(each).recommend(4, context={"device": "tv"}) for each in (fit, again)]
            assert lists[0].equals(lists[1])


def test_the_simulators_follow_their_seed_and_options():
    first, same, other = (pf.simulate.ratings(30, 9, 4, seed=s).to_table() for s in (1, 1, 2))
    assert first.equals(same)
    assert not first.equals(other)
    assert (first.groupby("assessor").size() == 4).all()
    assert set(first["rating"]) <= {1, 2, 3, 4, 5}
    flat, steep = (pf.simulate.clicks(300, 100, 10, tail=tail, seed=1) for tail in (0, 1.5))
    assert len(flat) == 3000
    assert np.bincount(steep.item_codes).max() > 3 * np.bincount(flat.item_codes).max()


def test_a_list_keeps_its_order_but_shows_no_rating_beyond_the_scale():
    data, fit = fitted("ratings", regularization=0.05)
    lists = fit.recommend(90)
    raw = pd.Series(fit.scores(lists["assessor"], lists["item"]))
    assert raw.min() < data.values.min() == lists["score"].min()
    assert raw.max() > data.values.max() == lists["score"].max()
    assert (raw.groupby(lists["assessor"]).diff().dropna() < 1e-5).all()
