"""Rankings that give positions, where which places are known can tell much."""

import gc
import itertools
import weakref

import numpy as np
import pytest

import preflearn as pf
from preflearn.data import Dataset
from preflearn.data.pairs import pairs_of

TRUTH = np.linspace(0.6, -0.6, 4)
SOURCES = {
    pf.PlackettLuce(): pf.simulate.plackett_luce,
    pf.Thurstone(): pf.simulate.thurstone,
    pf.MallowsBradleyTerry(): pf.simulate.mallows_bradley_terry,
}


def only(places, full):
    ranks = full.to_table()
    return pf.Rankings(ranks.where(ranks.isin(places)), "gaps")


def assert_unbiased(estimate):
    assert (abs(estimate.scores - TRUTH) < 3.5 * estimate.standard_errors).all()


@pytest.mark.parametrize("model", SOURCES, ids=repr)
@pytest.mark.parametrize("places", [(1, 4), (3, 4), (4,)])
def test_the_first_and_last_places_give_the_true_scores(model, places):
    assert_unbiased(model.mle(only(places, SOURCES[model](TRUTH, 20_000, seed=1))))


@pytest.mark.parametrize(
    "places", [(1, 2), (5, 6), (4, 5, 6), (1, 6), (1, 2, 5, 6), (1, 2, 4, 5, 6)]
)
def test_pairs_from_positions_give_the_true_scores(places):
    truth = np.linspace(1, -1, 6)
    estimate = pf.BradleyTerry().mle(only(places, pf.simulate.plackett_luce(truth, 20_000, seed=1)))
    assert (abs(estimate.scores - truth) < 3.5 * estimate.standard_errors).all()
    assert estimate.standard_errors.mean() < 0.04
    left_out = places not in [(1, 2), (1, 2, 4, 5, 6)]
    assert any("PlackettLuce uses all" in note for note in estimate.notes) == left_out


def test_listed_and_tabulated_pairs_agree():
    part = pf.Rankings(
        [[1, None, None, 4, 5], [None, 5, 4, None, None], [2, 1, None, 4, 5]], "gaps"
    )
    data = Dataset(part)
    listed = pairs_of(data, part, merge=False)
    assert np.bincount(listed.rows).tolist() == [5, 1, 10]
    merged, tabulated = listed.merged(), pairs_of(data, part)
    np.testing.assert_allclose([merged.wins, merged.losses], [tabulated.wins, tabulated.losses])


@pytest.mark.parametrize("model", [pf.BradleyTerry(), pf.HierarchicalBradleyTerry()], ids=repr)
def test_the_last_place_alone_gives_no_pairs(model):
    with pytest.raises(pf.DataError, match=r"only the last place.*PlackettLuce"):
        model.fit(only((4,), pf.simulate.plackett_luce(TRUTH, 40, seed=1)))


@pytest.mark.parametrize("model", [pf.PlackettLuce(), pf.BradleyTerry()], ids=repr)
def test_the_best_and_worst_of_a_set_give_the_true_scores(model):
    ranks = pf.simulate.plackett_luce(TRUTH, 20_000, seed=1).to_table()
    assert_unbiased(model.mle(pf.Rankings(ranks.replace(3, 2))))


def test_a_wide_gap_sums_over_its_orders():
    rows = [[1, None, None, 4], [4, 1, None, None], [None, 4, 1, None], [None, None, 4, 1]] * 2
    rows += [[None, 3, 4, None], [1, 2, None, None]]
    estimate = pf.PlackettLuce().mle(pf.Rankings(rows, "gaps"))
    worths, total = np.exp(estimate.scores.to_numpy()), 0
    for row in rows:
        total += np.log(
            sum(
                np.prod(worths[order] / np.cumsum(worths[order][::-1])[::-1])
                for order in map(list, itertools.permutations(range(4)))
                if all(rank in (None, order.index(item) + 1) for item, rank in enumerate(row))
            )
        )
    assert estimate.log_likelihood == pytest.approx(total, abs=1e-4)


@pytest.mark.parametrize("model", [pf.PlackettLuce(), pf.BradleyTerry()], ids=repr)
def test_ranks_lost_at_random_give_the_true_scores(model):
    full = pf.simulate.plackett_luce(TRUTH, 200_000, seed=1)
    estimate = model.mle(pf.simulate.gaps(full, 2, seed=2))
    assert_unbiased(estimate)
    assert "200,000 rankings with several empty places" in estimate.notes[0]


@pytest.mark.parametrize("model", [pf.PlackettLuce(), pf.BradleyTerry()], ids=repr)
def test_the_top_places_are_a_top_k_list(model):
    given = only((1, 2), pf.simulate.plackett_luce(TRUTH, 50, seed=1))
    lists = pf.Rankings(given.to_table(), "below")
    np.testing.assert_allclose(model.mle(given).scores, model.mle(lists).scores, atol=1e-6)


def test_what_would_be_biased_is_refused():
    full = pf.simulate.plackett_luce(7, 40, seed=1)
    with pytest.raises(pf.DataError, match=r"just the places 1, 4.* 7.*Use Mallows"):
        pf.PlackettLuce().fit(only((1, 4, 7), full))
    with pytest.raises(pf.DataError, match="scattered empty places"):
        pf.MallowsBradleyTerry().fit(pf.simulate.gaps(full, 3, seed=1))
    with pytest.raises(pf.DataError, match="not tied"):
        pf.PlackettLuce(ties="davidson").fit(only((1, 7), full))


@pytest.mark.parametrize("model", [pf.BradleyTerry(), pf.PlackettLuce()], ids=repr)
def test_the_slots_are_worked_out_once(model, monkeypatch):
    data = only((1, 4), pf.simulate.plackett_luce(TRUTH, 40, seed=1))
    calls = []
    blocks = pf.Rankings.blocks
    monkeypatch.setattr(pf.Rankings, "blocks", lambda self: calls.append(self) or blocks(self))
    model.mle(data)
    assert calls.count(data) == 1


def test_ratings_are_ranked_once_and_not_kept_alive(monkeypatch):
    data = pf.simulate.ratings(20, 6, seed=1)
    calls = []
    convert = pf.Ratings.to_rankings
    monkeypatch.setattr(pf.Ratings, "to_rankings", lambda self: calls.append(1) or convert(self))
    pf.BradleyTerry().mle(data)
    pf.PlackettLuce().mle(data)
    assert len(calls) == 1
    alive = weakref.ref(data)
    del data
    gc.collect()
    assert alive() is None
