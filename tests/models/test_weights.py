"""Weighted answers against exact ones. That every model takes weights is in test_contract.py."""

from itertools import permutations

import calibration_weights
import numpy as np
import pandas as pd
import pytest
from enumeration import agrees, assert_mean, assert_rank_probabilities, mallows_matrix

import preflearn as pf
from preflearn.data.overlap import first_repeated
from preflearn.data.whole_people import WHOLE_PEOPLE_NOTE, Leanings, whole_people

SCORES = {"A": 1.0, "B": 0.3, "C": -0.3, "D": -1.0}


def reweighted(data, weights):
    return pf.Rankings(data.rank_table(), data.unranked, weights=weights)


def lognormal(size):
    return np.random.default_rng(1).lognormal(0, 0.8, size)


@pytest.mark.parametrize("distance", ["footrule", "kendall"])
@pytest.mark.parametrize("top", [4, 2])
def test_in_mallows_a_weight_is_a_power_on_the_likelihood(distance, top):
    data = pf.simulate.top_k(pf.simulate.mallows(7, 4, alpha=2, seed=1), top)
    data = reweighted(data, lognormal(7))
    law = mallows_matrix(4, distance, 2.0)
    chances = [law @ agrees(row, "below") for row in data.rank_table().to_numpy()]
    posterior = np.exp(data.row_weights @ np.log(chances))
    fit = pf.Mallows(distance, alpha=2.0).fit(data, seed=1, min_ess=4000)
    expected = np.zeros((4, 4))
    for ranks, chance in zip(permutations(range(4)), posterior / posterior.sum(), strict=True):
        expected[range(4), ranks] += chance
    assert_rank_probabilities(fit.draws["consensus"], expected)
    assert WHOLE_PEOPLE_NOTE not in fit.notes


def test_the_shares_of_a_mixture_are_weighted():
    """The camps are too far apart for any doubt about labels, so the share's law is a beta."""
    lists = [list("ABCDEFGH")] * 30 + [list("HGFEDCBA")] * 10
    data = pf.Rankings.from_orderings(lists, weights=[1.0] * 30 + [7.3] * 10)
    heavy = data.row_weights[30:].sum()
    for model in (pf.PlackettLuce(clusters=2), pf.Mallows(clusters=2)):
        fit = model.fit(data, seed=1, min_ess=2000)
        share = (model.weight_prior + heavy) / (2 * model.weight_prior + data.effective_people)
        first = 0 if fit.consensus(cluster=0).index[0] == "H" else 1
        assert_mean(fit.draws["weights"][..., first], share)


def test_whole_people_keep_the_totals_better_than_chance():
    random = np.random.default_rng(1)
    people = random.lognormal(-0.6, 0.8, 2000)
    table = random.normal(size=(2000, 10))
    whole = whole_people(people, Leanings.of_table(table))
    assert (np.abs(whole - people) < 1).all()
    assert abs(whole.sum() - people.sum()) <= 1
    # A random rounding would miss each total by about 19.
    assert np.abs((whole - people) @ table).max() < 3


def test_rounding_is_noted():
    data = reweighted(pf.simulate.plackett_luce(SCORES, 20, seed=1), lognormal(20))
    assert WHOLE_PEOPLE_NOTE in pf.HierarchicalBradleyTerry().fit(data, seed=1).notes


def test_standard_errors_are_the_sandwich():
    """With two items the gap is the logit of a weighted share, whose variance is known."""
    won = np.arange(200) % 4 > 0
    weights = np.where(won, 1, 4) * lognormal(200)
    table = {"winner": np.where(won, "A", "B"), "loser": np.where(won, "B", "A"), "weight": weights}
    share = np.average(won, weights=weights)
    error = np.linalg.norm(weights * (won - share)) / weights.sum() / (share * (1 - share))
    lists = zip(table["winner"], table["loser"], strict=True)
    for found in (
        pf.BradleyTerry().mle(pf.Comparisons(table)),
        pf.PlackettLuce().mle(pf.Rankings.from_orderings(lists, weights=weights)),
    ):
        assert 2 * found.scores["A"] == pytest.approx(np.log(share / (1 - share)), abs=1e-4)
        assert 2 * found.standard_errors["A"] == pytest.approx(error, rel=1e-3)


def test_kemeny_minimizes_the_weighted_distance():
    data = reweighted(pf.simulate.mallows(15, 5, alpha=0.1, seed=3), lognormal(15))
    ranks = data.rank_table().to_numpy()
    totals = [
        data.row_weights @ pf.distance(ranks, np.array(order), "kendall")
        for order in permutations(range(1, 6))
    ]
    found = pf.Kemeny().fit(data)
    assert found.optimal
    assert found.distance == pytest.approx(min(totals), rel=1e-5)


@pytest.mark.parametrize("model", [pf.PlackettLuce(), pf.Mallows(), pf.Majorities()], ids=repr)
def test_a_small_but_heavy_batch_overturns_a_fit(model):
    old = reweighted(pf.simulate.plackett_luce(SCORES, 200, seed=1), lognormal(200))
    new = pf.Rankings.from_orderings([list("DCBA")] * 4 + [list("DBCA")] * 4, weights=[200] * 8)
    updated = model.fit(old, seed=1).update(new).consensus()["mean_rank"]
    at_once = model.fit([old, new], seed=2).consensus()["mean_rank"]
    assert updated.index[0] == "D"
    assert updated.to_numpy() == pytest.approx(at_once.to_numpy(), abs=0.15)


@pytest.mark.parametrize("kind", ["ratings", "clicks"])
def test_a_factorization_solves_the_weighted_problem(kind):
    """At the optimum, the weighted loss has no slope in the items' vectors."""
    random = np.random.default_rng(1)
    people, items = np.nonzero(random.random((30, 8)) < 0.6)
    table = {"assessor": people, "item": items, "weight": lognormal(30)[people]}
    if kind == "ratings":
        data = pf.Ratings(table | {"rating": random.normal(size=len(people))}, range(8))
        model = pf.MatrixFactorization(2, 0.5, iterations=300, offsets=False)
    else:
        data = pf.Clicks(table | {"count": np.ones(len(people))}, range(8))
        model = pf.MatrixFactorization(2, 0.5, 3.0, iterations=300)
    fit = model.fit(data, seed=1)
    u, v = fit.assessor_factors.to_numpy(), fit.item_factors.to_numpy()
    targets = data.to_matrix().toarray()
    trust = (targets != 0) if kind == "ratings" else 1 + 3 * targets
    errors = trust * (u @ v.T - targets)
    weights = fit.data.assessor_weights[:, None]
    assert (weights * errors).T @ u + 0.5 * v == pytest.approx(0, abs=0.02)
    assert errors @ v + 0.5 * u == pytest.approx(0, abs=0.02)


def test_held_out_answers_are_weighted():
    fit = pf.PlackettLuce().fit(pf.simulate.plackett_luce(SCORES, 100, seed=1), seed=1)
    lists = [list("ABCD"), list("DCBA"), list("BADC")]
    weighted = pf.Rankings.from_orderings(lists, weights=[0.3, 0.9, 0])
    counted = pf.Rankings.from_orderings(lists[:2], counts=[1, 3])
    pd.testing.assert_series_equal(pf.evaluate(fit, weighted), pf.evaluate(fit, counted))


def test_two_waves_of_every_answer_are_no_repeat():
    lists = list(map(list, permutations("ABC")))
    first, second = (pf.Rankings.from_orderings(lists, weights=w) for w in lognormal((2, 6)))
    assert first_repeated(second, [first]) is None
    assert first_repeated(first, [first]) == 0


def test_in_the_plot_of_memberships_each_is_as_wide_as_her_weight():
    lists = [list("ABCDEFGH")] * 30 + [list("HGFEDCBA")] * 10
    data = pf.Rankings.from_orderings(lists, weights=[0.2] * 30 + [3.4] * 10)
    figure = pf.Mallows(clusters=2).mle(data).plot.memberships()
    assert figure.axes[0].images[0].get_array()[0].mean() == pytest.approx(0.85, abs=0.01)


def test_score_intervals_cover_where_the_weights_go_with_the_answers():
    """For the best item the effective number alone covers about 85%."""
    design = calibration_weights.DESIGNS[1]
    covered = [calibration_weights.luce_fit(design, seed)[0] for seed in range(200)]
    assert np.mean(covered) > 0.9
