import numpy as np
import pandas as pd
import pytest
from enumeration import (
    Exact,
    agrees,
    alpha_grid,
    answers,
    assert_mean,
    assert_rank_probabilities,
    by_rank,
)
from scipy.special import logit

import preflearn as pf
from preflearn import simulate
from preflearn.compiled.random import new_stream
from preflearn.data import Dataset
from preflearn.models.mallows import choose_sampler
from preflearn.models.mallows.likelihood.marginal import log_likelihoods, marginal_of
from preflearn.models.mallows.samplers.rugged import ladder
from preflearn.models.mallows.samplers.rugged.sampler import RuggedSampler

RUGGED = ["cayley", "hamming", "ulam"]
_ = np.nan
COMPLETE = [[1, 2, 3, 4, 5], [2, 1, 3, 5, 4], [1, 3, 4, 5, 2], [5, 2, 1, 3, 4]]
TOP = [[_, 1, _, _, _], [1, 2, _, _, _], [1, _, _, 2, _], [3, 2, _, _, 1]]
PAIRS = [
    [(0, 1), (2, 3), (4, 3)],
    [(0, 1), (1, 2), (0, 4)],
    [(1, 0), (1, 3)],
    [(2, 1), (0, 3), (3, 4)],
]
COUNTS = [1, 3, 2, 2]


@pytest.fixture
def few_items(monkeypatch):
    monkeypatch.setattr(choose_sampler, "FEWEST_RUGGED_ITEMS", 2)
    monkeypatch.setattr(choose_sampler, "RUGGED_TABLE_ITEMS", range(10))
    monkeypatch.setattr(choose_sampler, "RUGGED_PAIR_ITEMS", range(10))


def fitted(distance, data, **settings):
    fit = pf.Mallows(distance).fit(data, **{"seed": 1} | settings)
    assert isinstance(fit.posterior.sampler, RuggedSampler)
    return fit


@pytest.mark.parametrize("distance", RUGGED)
@pytest.mark.parametrize("rows", [COMPLETE, TOP, TOP[:2] + COMPLETE[2:]])
def test_against_enumeration(few_items, distance, rows):
    likelihoods = [agrees(row, "below") for row in rows]
    exact = Exact(5, distance, likelihoods, alpha_grid(5, distance), counts=COUNTS)
    fit = fitted(distance, pf.Rankings(rows, "below", COUNTS), min_ess=1500)
    assert_rank_probabilities(fit.draws["consensus"], by_rank(exact.consensus, 5))
    assert_mean(fit.draws["alpha"], exact.alpha)


def comparisons(pairs):
    rows = [(assessor, *pair) for assessor, own in enumerate(pairs) for pair in own]
    return pf.Comparisons(pd.DataFrame(rows, columns=["assessor", "winner", "loser"]), range(5))


def test_pairs_and_a_list_against_enumeration(few_items):
    likelihoods = [answers(5, own) for own in PAIRS * 4] + [agrees([_, 2, 1, _, _], "below")]
    exact = Exact(5, "cayley", likelihoods, alpha_grid(5, "cayley"))
    top = pf.Rankings.from_orderings({99: [2, 1]}, range(5), "below")
    fit = fitted("cayley", [comparisons(PAIRS * 4), top], min_ess=1500)
    assert_rank_probabilities(fit.draws["consensus"], by_rank(exact.consensus, 5))
    assert_mean(fit.draws["alpha"], exact.alpha)


def test_pairs_with_mistakes_against_enumeration(few_items):
    pairs = [[(0, 1), (1, 2), (2, 0), (0, 3), (3, 0)], *PAIRS * 3]
    thetas = (np.arange(30) + 0.5) / 60
    likelihoods = [[answers(5, own, logit(theta)) for own in pairs] for theta in thetas]
    first, second = pf.Mallows().theta_prior
    priors = (first - 1) * np.log(thetas) + (second - 1) * np.log1p(-thetas)
    exact = Exact(5, "cayley", likelihoods, alpha_grid(5, "cayley", size=80), priors)
    fit = fitted("cayley", comparisons(pairs), min_ess=1500)
    assert_rank_probabilities(fit.draws["consensus"], by_rank(exact.consensus, 5))
    assert_mean(fit.draws["alpha"], exact.alpha)
    assert_mean(fit.draws["theta"], exact.settings @ thetas)


@pytest.mark.parametrize("log_rate", [-1.0, 1.0])
def test_ulam_tails_give_the_total_of_whole_rankings(log_rate):
    data = simulate.top_k(simulate.mallows(30, 40, 80, "ulam", seed=1), 12)
    sampler = pf.Mallows("ulam").posterior(Dataset([data])).sampler
    replicas = sampler.moves.swept(
        new_stream(1), np.tile(np.arange(40), (20, 1)), log_rate, tries=30
    )
    for order, tails, total in zip(replicas.orders, replicas.own, replicas.totals, strict=True):
        keys = sampler.moves.ranks[:, order] - 40.0
        keys[keys < -40] = tails[:, :28].ravel()
        ranks = np.argsort(np.argsort(keys)) + 1
        assert total == pf.distance(ranks, np.arange(1, 41), "ulam").sum()


@pytest.mark.parametrize("distance", ["cayley", "hamming"])
def test_what_the_moves_keep_is_the_likelihood(distance):
    complete = simulate.mallows(40, 17, 20, distance, seed=1)
    ranks = complete.to_table().to_numpy(float)
    lengths = np.random.default_rng(1).integers(1, 20, size=(40, 1))
    data = pf.Rankings(np.where(ranks <= lengths, ranks, _), "below")
    posterior = pf.Mallows(distance).posterior(Dataset([data]))
    orders = np.tile(np.arange(17), (6, 1))
    replicas = posterior.sampler.moves.swept(new_stream(1), orders, log_rate=-1.0, tries=500)
    assert (replicas.made > 20).all()
    marginal = marginal_of(posterior.profiles, posterior.options.distance, 0)
    exact = log_likelihoods(marginal, replicas.orders, replicas.log_rates) @ marginal.people
    np.testing.assert_allclose(np.diff(ladder.heights(replicas, 0)), np.diff(exact), atol=1e-8)


def test_ulam_totals_across_words():
    data = simulate.mallows(5, 140, 300, "ulam", seed=1)
    sampler = pf.Mallows("ulam").posterior(Dataset([data])).sampler
    replicas = sampler.moves.swept(new_stream(1), np.tile(np.arange(140), (4, 1)), 0.0, tries=40)
    ranks = data.to_table().to_numpy()
    totals = [pf.distance(ranks, np.argsort(order) + 1, "ulam").sum() for order in replicas.orders]
    np.testing.assert_array_equal(replicas.totals, totals)


@pytest.mark.parametrize("distance", RUGGED)
def test_two_camps_of_equal_size_get_equal_mass(distance):
    """Renaming the items by an involution swaps the camps, and leaves the posterior as it is."""
    camp = simulate.mallows(30, 26, 200, distance, seed=1).to_table().to_numpy()
    renaming = np.arange(26)[::-1]
    fit = fitted(distance, pf.Rankings(np.vstack([camp, camp[:, renaming]])))
    ranks = fit.draws["consensus"]
    assert_mean(ranks[..., 0] < ranks[..., -1], 0.5)


@pytest.mark.parametrize("distance", RUGGED)
def test_the_most_probable_consensus_is_no_worse_than_any_draw(distance):
    data = simulate.mallows(20, 25, 30, distance, seed=2)
    fit = fitted(distance, data, min_ess=100)
    ranks = data.to_table().to_numpy()
    best = pf.distance(ranks, fit.posterior.most_probable(fit, None), distance).sum()
    drawn = fit.draws["consensus"][:, ::10].reshape(-1, 25)
    assert best <= min(pf.distance(ranks, draw, distance).sum() for draw in drawn)


@pytest.mark.parametrize("distance", ["cayley", "ulam"])
def test_the_distance_of_own_rankings_is_what_alpha_expects(distance):
    """Where α has many people to go by, the mean of their distances is near E[d | α]."""
    complete = simulate.mallows(30, 13, 40, distance, seed=1)
    data = (
        simulate.top_k(complete, 8) if distance == "ulam" else simulate.pairs(complete, 60, seed=1)
    )
    fit = fitted(distance, data, min_ess=100)
    alpha = fit.draws["alpha"].mean()
    expected = -13 * 30 * np.diff(pf.log_partition(13, [alpha - 0.5, alpha + 0.5], distance))[0]
    assert fit.within_distance().mean() == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(("distance", "reveal"), [("cayley", 13), ("hamming", 4), ("ulam", 4)])
def test_a_saved_fit_resumes_with_the_same_draws_on_any_threads(tmp_path, distance, reveal):
    data = simulate.top_k(simulate.mallows(20, 13, 30, distance, seed=1), reveal)
    fit = fitted(distance, data, min_ess=50, threads=1)
    fit.save(tmp_path / "saved.fit")
    here = fit.resume(min_ess=150)
    there = pf.load(tmp_path / "saved.fit").resume(min_ess=150, threads=2)
    np.testing.assert_array_equal(here.draws["consensus"], there.draws["consensus"])
    np.testing.assert_array_equal(here.draws["alpha"], there.draws["alpha"])
