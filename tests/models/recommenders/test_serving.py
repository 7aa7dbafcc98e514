"""What every recommender answers alike."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest

import preflearn as pf

MODELS = {
    "item-to-item": pf.ItemToItem(20, 0.5, 0, 0, 0.1),
    "factorization": pf.MatrixFactorization(20, 1, iterations=5),
}


@cache
def fitted(family, kind):
    table = getattr(pf.simulate, kind)(80, 150, 12, seed=1).to_table()
    table = table.drop_duplicates(["assessor", "item"]).assign(
        item=lambda t: t["item"].map("i{}".format)
    )
    data = getattr(pf, kind.title())(table)
    return table, MODELS[family].fit(data, seed=1)


@pytest.fixture(params=[(family, kind) for family in MODELS for kind in ("ratings", "clicks")])
def case(request):
    return fitted(*request.param)


def history_of(table, person):
    hers = table[table["assessor"] == person]
    return dict(zip(hers["item"], hers.get("rating", hers.get("count")), strict=True))


def test_one_request_gives_the_same_list_as_the_table(case):
    table, fit = case
    everyone = fit.recommend(7)
    for person in range(20):
        hers = everyone[everyone["assessor"] == person]
        for served in (fit.serve(7, person), fit.serve(7, history=history_of(table, person))):
            assert served.items == hers["item"].tolist()
            np.testing.assert_allclose(served.scores, hers["score"], atol=1e-3)
    similar = fit.similar_items(fit.popularity.idxmax(), 5)
    assert fit.serve(5, similar_to=fit.popularity.idxmax()).items == similar.index.tolist()
    assert similar["similarity"].is_monotonic_decreasing
    assert similar["similarity"].max() < 1


def test_a_list_is_the_best_of_the_scores(case):
    table, fit = case
    rest = fit.items.difference(list(history_of(table, 4)))
    best = np.sort(fit.scores(4, rest))[::-1]
    np.testing.assert_allclose(fit.scores(4, fit.serve(999, 4).items), best, atol=1e-5)


def test_unknown_items_are_passed_over_and_counted(case):
    table, fit = case
    known = table[table["assessor"] == 4].assign(assessor="her")
    strange = known.head(2).assign(item="new", assessor=["her", "him"])
    prediction = fit.predict(type(fit.data.parts[0])(pd.concat([strange, known])))
    lists = prediction.recommend(3)
    assert prediction.unknown_items == {"new": 2}
    assert "2 mentions of 1 item" in repr(prediction)
    assert lists["item"].tolist() == [*fit.serve(3, 4).items, *fit.serve(3, history=[]).items]
    assert lists["popular"].tolist() == [False] * 3 + [True] * 3
    served = fit.serve(3, history=history_of(table, 4) | {"new": 1, "newer": 2})
    assert (served.items, served.unknown) == (fit.serve(3, 4).items, 2)


def test_exclusions_are_for_everyone_or_for_one_person(case):
    _, fit = case
    first, *rest = fit.serve(4, 0).items
    assert fit.serve(3, 0, exclude=[first, "unheard of"]).items == rest
    assert fit.serve(3, 0, candidates=rest).items == rest
    assert first not in set(fit.recommend(150, exclude=first)["item"])
    lists = fit.recommend(6)
    shown = lists.groupby("assessor").head(3)
    following = lists.drop(index=shown.index).reset_index(drop=True)
    pd.testing.assert_frame_equal(fit.recommend(3, exclude=shown), following)
    nobody = fit.predict(assessors=["x"])
    top = nobody.recommend(2)["item"].tolist()
    barred = {"assessor": ["x"], "item": top[:1]}
    assert nobody.recommend(1, exclude=barred)["item"].tolist() == top[1:]
    assert fit.serve(1, history=[], exclude=top[:1]).items == top[1:]
    near = fit.similar_items(fit.popularity.idxmax(), 2).index
    assert fit.similar_items(fit.popularity.idxmax(), 1, exclude=near[:1]).index[0] == near[1]


def test_a_few_people_s_lists_without_some_items_are_those_of_the_other_candidates(case):
    _, fit = case
    barred = fit.recommend(4, [0, 1])["item"].iloc[::2].tolist()
    for m in (3, len(fit.items)):
        expected = fit.recommend(m, [0, 1], candidates=fit.items.difference(barred))
        pd.testing.assert_frame_equal(fit.recommend(m, [0, 1], exclude=barred), expected)


def test_the_reason_is_an_item_that_she_liked(case):
    table, fit = case
    lists = fit.recommend(3, because=True).dropna()
    reasons = lists.merge(table, left_on=["assessor", "because"], right_on=["assessor", "item"])
    assert len(reasons) == len(lists) > 120
    assert fit.least_liked is None or reasons["rating"].min() == fit.least_liked


@pytest.mark.parametrize("family", MODELS)
def test_the_reason_is_the_item_of_the_same_kind(family):
    people = [*np.repeat(range(20), 2), 99, 99]
    clicks = pf.Clicks({"assessor": people, "item": [*"AB" * 10, *"CD" * 10, *"AC"]})
    model = pf.MatrixFactorization(2, 1, 1) if family == "factorization" else MODELS[family]
    lists = model.fit(clicks, seed=1).recommend(2, [99], because=True)
    assert dict(zip(lists["item"], lists["because"], strict=True)) == {"B": "A", "D": "C"}


def test_a_saved_fit_answers_as_before(case, tmp_path):
    table, fit = case
    more = type(fit.data.parts[0])(table.head(9).assign(assessor=999))
    fit.save(tmp_path / "fit")
    for again in (pf.load(tmp_path / "fit"), pickle.loads(pickle.dumps(fit))):
        assert repr(again) == repr(fit)
        for ask in (lambda f: f, lambda f: f.predict(more), lambda f: f.update(more)):
            assert ask(again).recommend(4).equals(ask(fit).recommend(4))


def test_bad_requests_are_refused(case):
    _, fit = case
    with pytest.raises(ValueError, match="Give one of"):
        fit.serve(3, 0, history=["i3"])
    with pytest.raises(pf.DataError, match="no assessor 'x'"):
        fit.serve(3, "x")
    with pytest.raises(pf.DataError, match="gives 'i3' nan"):
        fit.serve(3, history={"i3": np.nan})
    with pytest.raises(pf.DataError, match="column 'item'"):
        fit.recommend(3, exclude={0: ["i3"]})


@pytest.mark.parametrize(
    "labels", [[(1, 2), (3, 4), 5], pd.date_range("2024", periods=3, tz="CET")]
)
def test_labels_of_any_kind_come_back_as_they_were(labels):
    items = pd.Series(labels).iloc[[0, 1, 2, 0, 1]].array
    fit = MODELS["item-to-item"].fit(pf.Clicks({"assessor": list("uuuvv"), "item": items}))
    assert fit.recommend(1)["item"].tolist() == fit.serve(1, "v").items == [labels[2]]
