"""Personal lists average chances by place in the consensus, where counting would be noisy."""

import numpy as np
import pytest

import preflearn as pf


def test_two_seeds_give_the_same_lists_from_clicks():
    people, items = np.nonzero(np.random.default_rng(0).random((60, 20)) < 0.8 / np.arange(1, 21))
    clicks = pf.Clicks({"assessor": people, "item": items}, range(20))
    first, second = (pf.Mallows().fit(clicks, seed=seed).recommend(5) for seed in (1, 2))
    assert len(first.merge(second, on=["assessor", "item"])) >= 0.94 * len(first)


@pytest.mark.parametrize("model", [pf.Mallows(), pf.Mallows("kendall"), pf.Mallows(clusters=2)])
def test_the_chances_are_those_of_her_own_rankings(model):
    camps = [pf.simulate.mallows(15, 9, alpha=6, seed=seed).to_table() for seed in (1, 2)]
    ranks = np.vstack([camps[0], 10 - camps[1] if model.clusters > 1 else camps[1]])
    fit = model.fit(pf.simulate.top_k(pf.Rankings(ranks), 3), seed=1, min_ess=100)
    for person in (0, 29):
        lists = fit.recommend(2, [person]).set_index("item")
        counted = fit.top_k(5, assessor=person)[lists.index]
        error = 0.5 / len(fit.rank_sample(person).ranks) ** 0.5
        np.testing.assert_allclose(lists["probability"], counted, atol=4 * error)


def test_items_that_no_one_tells_apart_have_one_chance_and_keep_their_order():
    lists = pf.Rankings.from_orderings([[0, 1], [1, 0], [0, 2]], range(9), "below")
    rows = pf.Mallows().fit(lists, seed=1).recommend(4, [0])
    assert rows["item"].tolist() == [2, 3, 4, 5]
    assert rows["probability"][1:].nunique() == 1
