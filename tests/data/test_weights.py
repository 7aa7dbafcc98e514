import json

import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.data import Dataset
from preflearn.errors import DataError

RANKS = pd.DataFrame([[1, 2, 3], [3, 2, 1], [2, 1, 3], [1, 3, 2]], columns=list("ABC"))
WEIGHTS = [1.0, 3.0, 2.0, 0.0]
# (1 + 3 + 2)² / (1 + 9 + 4)
WORTH = 36 / 14


def rankings(weights=WEIGHTS):
    return pf.Rankings(RANKS, weights=weights)


def votes(weights):
    table = {"assessor": [1, 1, 2, 3], "winner": list("ABCA"), "loser": list("BCAC")}
    return pf.Comparisons(table | {"weight": weights})


def marks(weights):
    table = {"assessor": [1, 1, 2, 3], "item": list("ABAB"), "rating": [1, 2, 3, 4]}
    return pf.Ratings(table | {"weight": weights})


def test_weights_are_values_or_a_column():
    named = pf.Rankings(RANKS.assign(wt=WEIGHTS), weights="wt")
    listed = pf.Rankings.from_orderings([list("ABC")] * 4, weights=WEIGHTS)
    for data in (rankings(), named, listed):
        assert list(data.items) == list("ABC")
        assert data.weights.tolist() == WEIGHTS
        assert data.effective_people == pytest.approx(WORTH)
        assert data.row_weights.sum() == pytest.approx(WORTH)


@pytest.mark.parametrize("make", [rankings, votes, marks])
@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ([1, 1, -1, 1], "negative"),
        ([1, 1, np.nan, 1], "empty"),
        ([1, 1, np.inf, 1], "not a weight"),
        ([1, 1, "heavy", 1], "text"),
        ([0, 0, 0, 0], "Every weight is zero"),
    ],
)
def test_bad_weights_are_refused(make, weights, cause):
    with pytest.raises(DataError, match=cause):
        make(weights)


@pytest.mark.parametrize("scale", [1e-300, 49, 1e300])
def test_the_scale_has_no_effect_and_equal_weights_are_none(scale):
    assert rankings(np.multiply(WEIGHTS, scale)).row_weights == pytest.approx(
        rankings().row_weights
    )
    assert rankings([scale] * 4).row_weights.tolist() == [1, 1, 1, 1]


def test_batches_share_one_scale():
    whole = Dataset(rankings())
    batches = Dataset(pf.Rankings(RANKS[:2], weights=WEIGHTS[:2])).extended(
        pf.Rankings(RANKS[2:].reset_index(drop=True), weights=WEIGHTS[2:])
    )
    joined = np.concatenate([part.row_weights for part in batches.parts])
    assert joined == pytest.approx(whole.parts[0].row_weights)
    assert batches.effective_people == pytest.approx(WORTH)
    with pytest.raises(DataError, match="some do not"):
        whole.extended(pf.Rankings(RANKS))


@pytest.mark.parametrize("make", [votes, marks])
def test_a_person_with_many_rows_is_one_person(make):
    data = make([1, 1, 3, 2])
    assert data.covariates is None
    assert not data.notes
    assert data.effective_people == pytest.approx(WORTH)
    assert Dataset(data).effective_people == pytest.approx(WORTH)
    assert type(data)(data.to_table()).weights.tolist() == [1, 1, 3, 2]
    assert "1 assessor had different weights" in make([0.5, 1.5, 3, 2]).notes[0]


def test_counted_rows_are_several_people_of_that_weight():
    counted = pf.Rankings(RANKS, counts=[2, 1, 1, 1], weights=WEIGHTS)
    assert counted.effective_people == pytest.approx(49 / 15)
    assert counted.one_row_each().effective_people == pytest.approx(49 / 15)


def test_beside_clicks_a_weight_is_the_count_unless_there_is_one():
    table = {"assessor": [1, 2], "item": ["A", "B"], "weight": [0.5, 2]}
    assert pf.Clicks(table).counts.tolist() == [0.5, 2]
    assert pf.Clicks(table).weights is None
    assert pf.Clicks(table | {"count": [1, 1]}).weights.tolist() == [0.5, 2]


@pytest.mark.parametrize(
    "convert",
    [
        lambda data: data.take([3, 2, 1, 0]),
        lambda data: pf.Rankings(data.to_table(), weights="weight"),
        lambda data: data.to_comparisons(),
        lambda data: pf.simulate.top_k(data, 1),
        lambda data: pf.simulate.pairs(data, 2, seed=1),
        lambda data: pf.simulate.stars(data, 2, seed=1).to_rankings(),
        lambda data: pf.simulate.top_clicks(data, 2).to_rankings(),
    ],
)
def test_conversions_carry_the_weights(convert):
    assert convert(rankings()).effective_people == pytest.approx(WORTH)


def test_results_say_what_the_people_are_worth(tmp_path):
    fit = pf.fit(rankings(), seed=1)
    assert "by 4 assessors (complete), weighted: worth 2.6 people" in fit.summary()
    fit.save(tmp_path / "saved.fit")
    pf.load(tmp_path / "saved.fit").export(tmp_path / "answer.json")
    answer = json.loads((tmp_path / "answer.json").read_text())
    assert answer["effective_people"] == pytest.approx(WORTH)


def test_weights_do_not_pass_for_an_item():
    with pytest.raises(DataError, match="weights='weight'"):
        pf.Rankings(RANKS.assign(weight=[0.5, 1, 2, 1]))
    assert "weights='wt'" in pf.Rankings(RANKS.assign(wt=[1, 1, 2, 1])).notes[0]
    assert not pf.Rankings(RANKS.rename(columns={"A": "weight"})).notes
