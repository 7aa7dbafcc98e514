"""Scores on random walks against integration and importance sampling, in plain NumPy."""

from dataclasses import dataclass

import numpy as np
import pytest
from enumeration import assert_mean
from scipy.special import log_ndtr, logsumexp, softmax

import preflearn as pf
from preflearn.models.scores.over_time.models import DynamicScoreModel
from preflearn.models.scores.over_time.proposals import WalkProposals


@pytest.fixture(params=["independent", "hamiltonian"])
def method(request, monkeypatch):
    monkeypatch.setattr(WalkProposals, "trustworthy", lambda _: request.param == "independent")


@pytest.mark.usefixtures("method")
def test_bradley_terry_matches_numerical_integration():
    games = {"winner": list("ABAB"), "loser": list("BABA"), "count": [9, 2, 3, 7]}
    data = pf.Comparisons(games | {"time": [1, 1, 4, 4]})
    fit = pf.DynamicBradleyTerry(score_sd=1).fit(data, seed=1, min_ess=4000)
    step, first, unit = np.ix_(np.arange(0.01, 8, 0.02), *[np.linspace(-6, 6, 121)] * 2)
    last = first + unit * step * np.sqrt(2 * 3)
    log_mass = -step / (1.5 / np.sqrt(3)) - first**2 / 4 - unit**2 / 2
    for gap, wins, losses in ((first, 9, 2), (last, 3, 7)):
        log_mass = log_mass - wins * np.logaddexp(0, -gap) - losses * np.logaddexp(0, gap)
    mass = np.exp(log_mass) / np.exp(log_mass).sum()
    assert_mean(fit.draws["step"], (mass * step).sum())
    between = first + (last - first) / 3
    for period, mean, extra in ((1, first, 0), (2, between, 2 / 3), (4, last, 0), (6, last, 2)):
        gaps = fit.at(period).draws["scores"] @ [1, -1]
        assert_mean(gaps, (mass * mean).sum())
        assert_mean(gaps**2, (mass * (mean**2 + 2 * extra * step**2)).sum())


def test_bradley_terry_with_ties_home_and_a_debut_matches_importance_sampling():
    games = {"winner": list("ABACCB"), "loser": list("BABABA"), "time": [0, 0, 1, 1, 2, 2]}
    games |= {"tie": [0, 1, 0, 0, 0, 0], "first": ["A", "B", "B", "C", None, "B"]}
    data = pf.Comparisons(games)
    fit = pf.DynamicBradleyTerry(score_sd=1).fit(data, seed=1, min_ess=4000)
    random, count = np.random.default_rng(0), 600_000
    step = random.exponential(1.5 / np.sqrt(2), count)
    home, log_tie = random.normal(size=(2, count)) * [[2.5], [3]]
    walks = np.cumsum(random.normal(size=(3, 3, count)) * step, axis=0)
    scores = walks - walks[[0, 0, 1], [0, 1, 2]] + random.normal(size=(3, count))
    weights = np.ones(count)
    for t, a, b, side, tied in zip(
        games["time"], data.winners, data.losers, data.first, data.ties, strict=True
    ):
        half, tie = np.exp((scores[t, a] - scores[t, b] + side * home) / 2), np.exp(log_tie)
        weights *= (tie if tied else half) / (half + 1 / half + tie)
    weights /= weights.sum()
    slack = 4 * np.sqrt((weights**2).sum())
    assert slack < 0.04
    assert_mean(fit.draws["step"], step @ weights, slack)
    assert_mean(fit.draws["order_effect"], home @ weights, slack)
    assert_mean(np.log(fit.draws["tie"]), log_tie @ weights, slack)
    for t, own in enumerate(scores):
        assert_mean(fit.at(t).draws["scores"], (own - own.mean(axis=0)) @ weights, slack)
    # The level of the scores has a move of its own.
    assert_mean(fit.draws["knots"][..., 0] ** 2, scores[0, 0] ** 2 @ weights, slack)


# The period, the order and its count. Period 2 is empty, and D first appears in period 1.
RACES = [(0, "ABC", 2), (1, "BDA", 1), (3, "CDB", 1), (3, "CA", 1)]


def races():
    time, orders, counts = zip(*RACES, strict=True)
    return pf.Rankings.from_orderings(
        map(list, orders), list("ABCD"), "unseen", counts=counts, time=time
    )


@pytest.mark.parametrize("step", [None, 0.7])
def test_plackett_luce_matches_importance_sampling(step):
    fit = pf.DynamicPlackettLuce(step=step, score_sd=0.8).fit(races(), seed=1, min_ess=2000)
    # These data leave a learned step too long a tail for independent proposals.
    assert (fit.posterior.sampler.proposals is None) == (step is None)
    random, count = np.random.default_rng(0), 400_000
    steps = np.full(count, step) if step else random.exponential(1.5 / np.sqrt(3), count)
    walks = np.cumsum(random.normal(size=(5, 4, count)) * steps, axis=0)
    scores = walks - walks[[0, 0, 0, 1], range(4)] + 0.8 * random.normal(size=(4, count))
    logs = np.zeros(count)
    for period, order, times in RACES:
        ordered = scores[period, ["ABCD".index(item) for item in order]]
        for place in range(len(order) - 1):
            logs += times * (ordered[place] - logsumexp(ordered[place:], axis=0))
    weights = softmax(logs)

    def check(draws, values):
        exact = values @ weights
        error = np.sqrt((values - exact[..., None]) ** 2 @ weights**2)
        assert_mean(draws, exact, 3 * error + 1e-9)

    assert weights @ weights < 1 / 10_000
    check(fit.draws["step"], steps[None])
    # The last period is a forecast.
    for period, own in enumerate(scores - scores.mean(axis=1, keepdims=True)):
        check(fit.at(period).draws["scores"], own)
        check(fit.at(period).draws["scores"] ** 2, own**2)


def test_the_plackett_luce_estimate_is_the_mode():
    from scipy.optimize import minimize

    def loss(flat):
        scores = flat.reshape(4, 4)
        total = (np.diff(scores, axis=0) ** 2).sum() / (2 * 0.7**2)
        total += (scores[[0, 0, 0, 1], range(4)] ** 2).sum() / (2 * 0.8**2)
        for period, order, times in RACES:
            ordered = scores[period, ["ABCD".index(item) for item in order]]
            total -= times * sum(ordered[k] - logsumexp(ordered[k:]) for k in range(len(order)))
        return total

    best = minimize(loss, np.zeros(16), tol=1e-9).x.reshape(4, 4)
    estimate = pf.DynamicPlackettLuce(step=0.7, score_sd=0.8).mle(races())
    for period, scores in enumerate(best - best.mean(axis=1, keepdims=True)):
        assert estimate.at(period).scores.to_numpy() == pytest.approx(scores, abs=1e-5)


@dataclass(frozen=True, repr=False)
class DynamicThurstone(DynamicScoreModel):
    period: None = None
    step: float = 0.5
    score_sd: float = 1.0
    static = pf.Thurstone()


@pytest.mark.usefixtures("method")
def test_a_further_likelihood_needs_only_to_be_named():
    lists = [["A", "B"], ["B", "A"]] * 2
    data = pf.Rankings.from_orderings(lists, counts=[6, 2, 1, 4], time=[1, 1, 2, 2])
    fit = DynamicThurstone().fit(data, seed=1, min_ess=2000)
    first, last = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-5, 5, 201)] * 2))
    logs = 6 * log_ndtr(first) + 2 * log_ndtr(-first) + log_ndtr(last) + 4 * log_ndtr(-last)
    weights = softmax(logs - first**2 / 4 - (last - first) ** 2)
    for period, gap in (1, first), (2, last):
        assert_mean(fit.at(period).draws["scores"] @ [1, -1], weights @ gap)
