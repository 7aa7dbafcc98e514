"""Samplers against numerical integration, in Monte Carlo standard errors."""

import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, log_expit, logsumexp, softmax

import preflearn as pf
from preflearn.data import Dataset
from preflearn.inference import proposals
from preflearn.inference.diagnostics import diagnose
from preflearn.models.scores import mode
from preflearn.models.scores.likelihoods import tournament_orders
from preflearn.models.scores.likelihoods.quadratic import Quadratic

ROWS, COUNTS = ["ABC", "BAC", "ACB"], [3, 1, 1]
THREE = pf.Rankings.from_orderings(map(list, ROWS), counts=COUNTS)


def assert_mean(draws, exact, slack=0.0):
    mean, sd, _, ess = diagnose(np.asarray(draws, dtype=float).reshape(*draws.shape[:2], -1))
    assert (abs(mean - exact) < 4 * sd / np.sqrt(ess) + slack).all(), (mean, exact)


def plane(reach, count):
    """A grid of the centred scores of three items."""
    a, b = np.meshgrid(*[np.linspace(-reach, reach, count)] * 2)
    scores = np.column_stack([a.ravel(), b.ravel(), 0 * a.ravel()])
    return scores - scores.mean(axis=1, keepdims=True)


@pytest.fixture(params=["independent", "dense", "diagonal"])
def method(request, monkeypatch):
    limit = np.inf if request.param == "independent" else 0
    monkeypatch.setattr(proposals, "MOST_WEIGHT_SD", limit)
    if request.param == "diagonal":
        monkeypatch.setattr(mode, "_MOST_FOR_MATRIX", 0)


@pytest.mark.usefixtures("method")
def test_two_items_have_a_beta_posterior():
    data = pf.Comparisons({"winner": ["A", "B"], "loser": ["B", "A"], "count": [6, 2]})
    fit = pf.PlackettLuce(score_prior=(2, 5)).fit(data, seed=1, min_ess=2000)
    share = expit(2 * fit.draws["scores"][..., 0])
    assert_mean(share, 8 / 12)
    assert_mean(share > 0.5, stats.beta.sf(0.5, 8, 4))
    assert fit.win_probability("A", "B") == pytest.approx(share.mean())


@pytest.mark.usefixtures("method")
def test_three_items_under_plackett_luce():
    scores = plane(20, 301)
    logs = (scores - logsumexp(scores, axis=1, keepdims=True)).sum(axis=1)
    for row, count in zip(ROWS, COUNTS, strict=True):
        ordered = scores[:, ["ABC".index(item) for item in row]]
        logs += count * (ordered[:, 0] - logsumexp(ordered, axis=1))
        logs += count * log_expit(ordered[:, 1] - ordered[:, 2])
    draws = pf.PlackettLuce(score_prior=1).fit(THREE, seed=2, min_ess=2000).draws["scores"]
    assert_mean(draws, softmax(logs) @ scores)
    assert_mean(draws**2, softmax(logs) @ scores**2)


@pytest.mark.parametrize("model", [pf.BradleyTerry, pf.Thurstone, pf.MallowsBradleyTerry])
def test_three_items_under_a_normal_prior(model):
    scores, likelihood = plane(8, 41), model().likelihood(Dataset(THREE))
    weights = softmax([likelihood.value(each) - each @ each / (2 * 1.2**2) for each in scores])
    draws = model(score_sd=1.2).fit(THREE, seed=3, min_ess=1500).draws["scores"]
    assert_mean(draws, weights @ scores)
    assert_mean(draws**2, weights @ scores**2)


@pytest.mark.usefixtures("method")
def test_the_default_prior_is_a_mixture_of_normals():
    scores, likelihood = plane(14, 71), pf.PlackettLuce().likelihood(Dataset(THREE))
    variances = stats.invgamma(2, scale=2).ppf((np.arange(2000) + 0.5) / 2000)
    squares = (scores**2).sum(axis=1, keepdims=True)
    prior = logsumexp(-squares / (2 * variances) - np.log(variances), axis=1)
    weights = softmax(prior + [likelihood.value(each) for each in scores])
    draws = pf.PlackettLuce().fit(THREE, seed=3, min_ess=2000).draws["scores"]
    assert_mean(draws, weights @ scores)
    assert_mean(draws**2, weights @ scores**2)


@pytest.mark.parametrize("spread", [0.3, 3])
@pytest.mark.parametrize(("model", "subset"), [(pf.PlackettLuce, 6), (pf.BradleyTerry, 2)])
def test_default_intervals_cover_on_sparse_data(model, subset, spread):
    hits = []
    for seed in range(3):
        truth = np.random.default_rng(seed).normal(0, spread, 300)
        truth -= truth.mean()
        data = pf.simulate.plackett_luce(truth, 300 if subset == 6 else 1800, subset=subset, seed=9)
        fit = model().fit(data, seed=seed, min_ess=200)
        pairs = (fit.score_table(), truth), (fit.consensus(), stats.rankdata(-truth))
        for table, true in pairs:
            low, high = table.sort_index()[["low", "high"]].to_numpy().T
            hits.append(((low <= true) & (true <= high)).mean())
    assert min(np.mean(hits[::2]), np.mean(hits[1::2])) > 0.91


def test_results_without_upsets_keep_finite_scores():
    fit = pf.PlackettLuce().fit(pf.Rankings(np.tile(np.arange(1, 9), (20, 1))), seed=1)
    assert fit.consensus().index.tolist() == list(range(8))
    assert fit.scores.abs().max() < 40


def test_a_rough_guide_leaves_the_posterior_exact(monkeypatch):
    monkeypatch.setattr(proposals, "MOST_WEIGHT_SD", 0)
    monkeypatch.setattr(tournament_orders, "_MOST_QUICK", 2)
    test_three_items_under_a_normal_prior(pf.MallowsBradleyTerry)
    sampler = pf.MallowsBradleyTerry().posterior(Dataset(THREE)).sampler.hamiltonian
    assert sampler.guide is not sampler.target


def test_a_quadratic_guide_leaves_the_posterior_exact(monkeypatch):
    monkeypatch.setattr(mode, "_COSTLY_SECONDS", 0)
    monkeypatch.setattr(mode, "_MOST_ERROR_SD", np.inf)
    test_the_default_prior_is_a_mixture_of_normals()
    sampler = pf.PlackettLuce().posterior(Dataset(THREE)).sampler.hamiltonian
    assert isinstance(sampler.guide.likelihood, Quadratic)


def test_coarse_grids_guide_thurstone_and_leave_it_exact(monkeypatch):
    monkeypatch.setattr(proposals, "MOST_WEIGHT_SD", 0)
    test_three_items_under_a_normal_prior(pf.Thurstone)
    sampler = pf.Thurstone().posterior(Dataset(THREE)).sampler.hamiltonian
    assert sampler.guide.seconds < sampler.target.seconds


def test_two_items_with_ties():
    table = {"winner": list("ABA"), "loser": list("BAB"), "tie": [0, 0, 1], "count": [5, 1, 2]}
    gap, tie = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-12, 12, 200)] * 2))
    logs = 2 * gap + 2 * tie - 8 * np.log(2 * np.cosh(gap / 2) + np.exp(tie))
    weights = softmax(logs - gap**2 / 4 - tie**2 / 18)
    fit = pf.BradleyTerry(score_sd=1).fit(pf.Comparisons(table), seed=1, min_ess=2000)
    assert_mean(2 * fit.draws["scores"][..., 0], weights @ gap)
    assert_mean(np.log(fit.draws["tie"]), weights @ tie)


@pytest.mark.parametrize("split", [False, True])
def test_split_rankings_give_honest_intervals(split):
    data = pf.simulate.plackett_luce(np.zeros(12), 300, seed=1)
    fit = pf.BradleyTerry().fit(data.to_comparisons() if split else data, seed=1)
    clustered = pf.BradleyTerry().mle(data).standard_errors
    assert fit.score_table()["sd"].mean() == pytest.approx(clustered.mean(), rel=0.06)


@pytest.mark.parametrize(
    ("model", "simulate", "spread", "subset"),
    [
        (pf.PlackettLuce, pf.simulate.plackett_luce, 1, 4),
        (pf.PlackettLuce, pf.simulate.plackett_luce, 5, 12),
        (pf.BradleyTerry, pf.simulate.plackett_luce, 3, 2),
        (pf.Thurstone, pf.simulate.thurstone, 1, 3),
        (pf.MallowsBradleyTerry, pf.simulate.mallows_bradley_terry, 0.5, 3),
    ],
)
def test_default_intervals_cover_the_truth(model, simulate, spread, subset):
    truth = np.random.default_rng(1).normal(0, spread, 60)
    truth -= truth.mean()
    table = (
        model()
        .fit(simulate(truth, 2400 // subset, subset=subset, seed=1), seed=1)
        .score_table()
        .sort_index()
    )
    assert ((table["low"] < truth) & (truth < table["high"])).mean() > 0.82
    assert 0.7 < ((table["score"] - truth) / table["sd"]).std() < 1.4


def test_many_items_need_no_matrix():
    truth = np.random.default_rng(1).normal(0, 1, 1200)
    fit = pf.PlackettLuce().fit(
        pf.simulate.plackett_luce(truth, 1200, subset=6, seed=1), seed=1, min_ess=100
    )
    assert fit.posterior.sampler.metric.root.shape == (1, 1200)
    assert np.corrcoef(fit.scores, truth)[0, 1] > 0.8


@pytest.mark.parametrize("model", [pf.PlackettLuce, pf.Thurstone, pf.MallowsBradleyTerry])
def test_predictions_are_consistent(model):
    fit = model().fit(THREE, seed=1)
    every = list(itertools.permutations("ABC"))
    chances = np.exp(fit.log_predictive(pf.Rankings.from_orderings(every[::-1])))[::-1]
    assert chances.sum() == pytest.approx(1, abs=1e-4)
    ahead = sum(p for p, row in zip(chances, every, strict=True) if row.index("A") < row.index("C"))
    assert fit.pair_probabilities([0, 2], [2, 0]) == pytest.approx([ahead, 1 - ahead], abs=0.02)
    partial = pf.Rankings.from_orderings(
        [["A"], [], [{"A", "B"}]], list("ABC"), "below", counts=[3, 1, 0]
    )
    expected = [chances[0] + chances[1], 1, chances[0] + chances[2]]
    assert np.exp(fit.log_predictive(partial)) == pytest.approx(expected, abs=1e-4)
    with pytest.raises(pf.DataError, match="no item 'Z'"):
        fit.log_predictive(pf.Rankings.from_orderings([["A", "Z"]]))


def test_proposals_are_centred_on_the_mode_under_the_learned_prior():
    data = Dataset(pf.simulate.plackett_luce(40, 200, seed=1))
    sampler = pf.PlackettLuce().posterior(data).sampler
    assert np.linalg.norm(sampler.metric.root @ sampler.target.evaluate(sampler.mode)[1]) < 0.05


def test_two_seconds_stay_above_a_fourth():
    places = np.array([1, 2, 2, 4, 5, 5, 7, 8, 9, 9, 11, 12])
    scores = pf.PlackettLuce().fit(pf.Rankings([places] * 5), seed=1).scores.to_numpy()
    assert (scores[:, None] > scores)[places[:, None] < places].all()
