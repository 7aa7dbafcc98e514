"""Each measure on a case small enough to work out by hand."""

import math

import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.evaluation.baseline import Baseline


def test_list_measures():
    # Popularity orders the items A, B, C, D, E.
    known = {"assessor": list("uvvvvwwwxx"), "item": list("AABCDABCAB")}
    baseline = Baseline(pf.Clicks(known, list("ABCDE")))
    # u is offered B and C, and had already clicked A. The stranger is offered A and B.
    test = pf.Clicks({"assessor": ["u", "u", "u", "u", "new"], "item": list("ACDEA")})
    found = pf.evaluate(baseline, test, k=2)
    second = 1 / math.log2(3)
    expected = {"ndcg": (second / (1 + second) + 1) / 2, "hits": 1, "precision": 0.5}
    assert found.to_dict() == pytest.approx(expected | {"recall": (1 / 3 + 1) / 2})


def test_pair_measures_count_repeats_and_skip_ties():
    fit = pf.BradleyTerry().mle(
        pf.Comparisons({"winner": ["A", "B"], "loser": ["B", "A"], "count": [6, 2]})
    )
    test = {"winner": list("BAA"), "loser": list("ABB"), "count": [2, 3, 9], "tie": [0, 0, 1]}
    assert pf.evaluate(fit, pf.Comparisons(test)).to_dict() == pytest.approx(
        {
            "pair_log_likelihood": (3 * math.log(0.75) + 2 * math.log(0.25)) / 5,
            "pair_accuracy": 0.6,
            "calibration_error": 0.15,
        }
    )


@pytest.mark.parametrize(
    ("ranks", "unranked", "chance"),
    [
        ([1, 2, 3, 4], None, 1 / 24),
        ([1, 2, 2, 4], None, 2 / 24),
        ([1, 2, None, None], "below", 1 / 12),
        ([1, 2, None, None], "unseen", 1 / 2),
        ([1, 3, None, None], "gaps", 1 / 12),
    ],
)
def test_the_baseline_gives_every_ranking_the_same_chance(ranks, unranked, chance):
    found = pf.evaluate(Baseline(pf.Rankings([[4, 3, 2, 1]])), pf.Rankings([ranks], unranked))
    assert found["log_likelihood"] == pytest.approx(math.log(chance))


def test_rmse_uses_each_rows_context_and_allows_strangers():
    table = pf.simulate.ratings(60, 20, seed=1).to_table()
    table["evening"] = np.random.default_rng(0).integers(2, size=len(table))
    table["rating"] += table["evening"]
    test = table[(table.index % 7 == 0) | (table["assessor"] == 59)]
    fit = pf.MatrixFactorization(context="evening").fit(pf.Ratings(table.drop(test.index)), seed=1)
    predicted = [
        source.predicted_ratings(rows["assessor"], rows["item"], rows) - rows["rating"]
        for source, rows in (
            (fit, test.query("assessor < 59")),
            (fit.predict(assessors=[59]), test.query("assessor == 59")),
        )
    ]
    rmse = np.sqrt(np.mean(pd.concat(predicted) ** 2))
    assert pf.evaluate(fit, pf.Ratings(test))["rmse"] == pytest.approx(rmse)


def test_an_unknown_item_is_an_error():
    fit = pf.MatrixFactorization().fit(pf.simulate.clicks(9, 5, seed=1), seed=1)
    with pytest.raises(pf.DataError, match="no item 7"):
        pf.evaluate(fit, pf.Clicks({"assessor": [1], "item": [7]}))


def test_lists_from_ratings_are_judged_by_the_liked_items():
    table = {"assessor": [*"aabbccu"], "item": [*"ABABACD"], "rating": [5, 5, 5, 5, 5, 4, 1]}
    fit = pf.ItemToItem(popularity=1).fit(pf.Ratings(table), seed=1)
    hidden = pf.Ratings({"assessor": "u", "item": [*"ABC"], "rating": [3, 4, 5]})
    found = pf.evaluate(fit, hidden, k=2)
    assert found[["hits", "recall"]].tolist() == [1, 0.5]
    assert found["ndcg"] == pytest.approx((1 / np.log2(3)) / (1 + 1 / np.log2(3)))
