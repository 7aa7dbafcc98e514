import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from enumeration import (
    DISTANCES,
    Exact,
    agrees,
    all_rankings,
    alpha_grid,
    answers,
    assert_mean,
    assert_own,
    assert_rank_probabilities,
    by_rank,
    mallows_matrix,
)
from scipy.special import betaln, logit

import preflearn as pf
from preflearn.models.mallows.samplers.latent import sampler as latent

_ = np.nan
RANKS = {
    "complete": (None, [[1, 2, 3, 4], [2, 1, 3, 4], [1, 3, 4, 2], [4, 2, 1, 3]]),
    "top": ("below", [[_, 1, _, _], [1, 2, _, _], [1, _, _, 2], [1, 2, 3, 4]]),
    "ties": (None, [[1, 1, 2, 2], [1, 2, 2, 3], [2, 1, 2, 2], [1, 2, 3, 4]]),
    "gaps": ("gaps", [[_, 2, _, _], [1, _, 3, _], [_, _, 1, 4], [2, _, _, 3]]),
    "subsets": ("unseen", [[_, 1, 2, _], [1, 2, _, 2], [1, _, 3, 2], [_, 2, _, 1]]),
}
COUNTS = np.array([1, 3, 2, 1])
PAIRS = [[(0, 1), (2, 3)], [(0, 1), (1, 2), (0, 2), (0, 3)], [(1, 0), (1, 3)], [(2, 1), (0, 3)]]
CYCLIC = [[(0, 1), (1, 2), (2, 0), (0, 3)], [(0, 1), (0, 1), (1, 0), (2, 3)], *PAIRS]


def comparisons(pairs):
    rows = [(assessor, *pair) for assessor, own in enumerate(pairs) for pair in own]
    return pf.Comparisons(pd.DataFrame(rows, columns=["assessor", "winner", "loser"]), range(4))


def assert_matches(fit, exact, assessor=0):
    assert_rank_probabilities(fit.draws["consensus"], by_rank(exact.consensus, exact.n))
    assert_mean(fit.draws["alpha"], exact.alpha)
    assert_own(fit, assessor, by_rank(exact.own(assessor), exact.n))


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("kind", RANKS)
def test_rankings(kind, distance, sampler):
    unranked, rows = RANKS[kind]
    likelihoods = [agrees(row, unranked) for row in rows]
    exact = Exact(4, distance, likelihoods, alpha_grid(4, distance), counts=COUNTS)
    data = pf.Rankings(rows, unranked, COUNTS)
    assert_matches(pf.Mallows(distance).fit(data, seed=1, min_ess=3000), exact)


@pytest.mark.parametrize("distance", ["footrule", "spearman"])
def test_complete_rankings_beside_lists_keep_their_weights(distance, sampler):
    # They sum to their effective number, so the lists count as whole people.
    weights = np.array([0.6, 1.2, 1, 1])
    rows = [[4, 3, 2, 1], [1, 2, 4, 3], [_, 1, _, _], [1, _, _, 2]]
    likelihoods = [agrees(row, "below") for row in rows]
    data = pf.Rankings(rows, "below", weights=weights)
    exact = Exact(4, distance, likelihoods, alpha_grid(4, distance), counts=weights)
    assert_matches(pf.Mallows(distance).fit(data, seed=1, min_ess=3000), exact, assessor=2)


@pytest.mark.parametrize("distance", DISTANCES)
def test_pairs_with_a_gamma_prior(distance, sampler):
    exact = Exact(4, distance, [answers(4, own) for own in PAIRS], alpha_grid(4, distance, 0.5, 2))
    model = pf.Mallows(distance, alpha_rate=0.5, alpha_shape=2)
    assert_matches(model.fit(comparisons(PAIRS), seed=1, min_ess=3000), exact)


@pytest.mark.parametrize("distance", DISTANCES)
def test_bernoulli_mistakes(distance):
    thetas = (np.arange(60) + 0.5) / 120
    likelihoods = [[answers(4, own, logit(theta)) for own in CYCLIC] for theta in thetas]
    priors = np.log(thetas) + 4 * np.log1p(-thetas)
    exact = Exact(4, distance, likelihoods, alpha_grid(4, distance), priors)
    fit = pf.Mallows(distance, theta_prior=(2, 5)).fit(comparisons(CYCLIC), seed=1, min_ess=3000)
    assert_matches(fit, exact)
    assert_mean(fit.draws["theta"], exact.settings @ thetas)
    wrong = exact.own(0) @ (all_rankings(4)[:, 2] > all_rankings(4)[:, 0])
    assert fit.mistakes().probability[2] == pytest.approx(wrong, abs=4.5 * 0.5 / np.sqrt(3000))


@pytest.mark.parametrize("distance", ["footrule", "kendall", "ulam"])
def test_logistic_mistakes(distance):
    s, t = np.array(list(product(np.geomspace(1e-3, 30, 30), repeat=2))).T
    likelihoods = [
        [answers(4, own, b - a, -b) for own in CYCLIC] for a, b in zip(s, t, strict=True)
    ]
    grid = alpha_grid(4, distance, size=50)
    exact = Exact(4, distance, likelihoods, grid, np.log(s * t) - 2 * s - 0.5 * t)
    model = pf.Mallows(distance, mistakes="logistic", beta_rates=(2, 0.5))
    fit = model.fit(comparisons(CYCLIC), seed=1, min_ess=3000)
    assert_matches(fit, exact)
    assert_mean(fit.draws["beta0"], exact.settings @ (t - s))
    assert_mean(fit.draws["beta1"], exact.settings @ -t)


@pytest.mark.parametrize("distance", ["footrule", "kendall", "cayley"])
def test_several_kinds_share_each_assessors_ranking(distance, sampler):
    top = pf.Rankings.from_orderings({0: [2], 2: [1]}, range(4), "below")
    gaps = pf.Rankings(pd.DataFrame([[_, _, 2, _]], index=[3]), "gaps")
    clicks = pf.Clicks({"assessor": [0, 0, 4], "item": [2, 0, 3]})
    ratings = pf.Ratings({"assessor": 4, "item": [0, 1, 2], "rating": [5, 2, 2]})
    likelihoods = [answers(4, own) for own in PAIRS] + [agrees([_, _, _, 1], "below")]
    likelihoods[0] *= agrees([2, _, 1, _], "below")
    likelihoods[2] *= agrees([_, 1, _, _], "below")
    likelihoods[3] *= agrees([_, _, 2, _], "gaps")
    likelihoods[4] *= agrees([1, 2, 2, _], "unseen")
    fit = pf.Mallows(distance).fit([comparisons(PAIRS), top, gaps, clicks, ratings], 1, 4, 3000)
    assert_matches(fit, Exact(4, distance, likelihoods, alpha_grid(4, distance)), assessor=4)


def test_counted_comparisons_are_separate_people(sampler):
    data = pf.Comparisons({"winner": [0, 1, 2], "loser": [1, 0, 3], "count": [6, 2, 3]})
    likelihoods = [answers(4, [pair]) for pair in [(0, 1), (1, 0), (2, 3)]]
    exact = Exact(4, "footrule", likelihoods, alpha_grid(4, "footrule"), counts=[6, 2, 3])
    assert_matches(pf.Mallows().fit(data, seed=1, min_ess=3000), exact)


@pytest.mark.parametrize("distance", ["footrule", "spearman", "kendall"])
def test_a_crowd_with_a_tie_is_summed_out(distance):
    pairs, counts = [(0, 1), (0, 2), (1, 3), (2, 3), (1, 2), (2, 1), (3, 0)], [300] * 6 + [40]
    winners, losers = zip(*pairs, strict=True)
    data = pf.Comparisons({"winner": winners, "loser": losers, "count": counts})
    likelihoods = [answers(4, [pair]) for pair in pairs]
    exact = Exact(4, distance, likelihoods, alpha_grid(4, distance, size=1000), counts=counts)
    fit = pf.Mallows(distance).fit(data, seed=1, min_ess=3000)
    assert not isinstance(fit.posterior.sampler, latent.LatentSampler)
    assert_rank_probabilities(fit.draws["consensus"], by_rank(exact.consensus, 4))
    assert_mean(fit.draws["alpha"], exact.alpha)


@pytest.mark.parametrize("seed", range(3))
def test_a_divided_crowd_s_lists_are_summed_out_under_ulam(seed):
    rows = [[1, 2, _, _, _], [_, _, 1, 2, _], [_, 3, _, 2, 1], [2, _, _, _, 1], [_, _, 1, _, _]]
    counts = [2000, 2010, 1500, 1000, 3000]
    likelihoods = [agrees(row, "below") for row in rows]
    exact = Exact(5, "ulam", likelihoods, alpha_grid(5, "ulam", size=1000), counts=counts)
    fit = pf.Mallows("ulam").fit(pf.Rankings(rows, "below", counts), seed=seed, min_ess=2000)
    assert not isinstance(fit.posterior.sampler, latent.LatentSampler)
    assert_rank_probabilities(fit.draws["consensus"], by_rank(exact.consensus, 5))
    assert_mean(fit.draws["alpha"], exact.alpha)


@pytest.mark.parametrize("distance", ["cayley", "ulam"])
def test_tempered_chains(monkeypatch, distance):
    monkeypatch.setattr(latent, "STUCK_ESS", np.inf)
    monkeypatch.setattr(latent, "STUCK_STEPS", 0)
    exact = Exact(4, distance, [answers(4, own) for own in PAIRS * 6], alpha_grid(4, distance))
    fit = pf.Mallows(distance).fit(comparisons(PAIRS * 6), seed=1, chains=2, min_ess=3000)
    assert len(fit.run.chains[0].state.walker.ladder.log_rates) > 1
    assert_matches(fit, exact)


def test_predicted_assessors_leave_the_posterior_alone():
    unranked, rows = RANKS["top"]
    exact = Exact(4, "footrule", [agrees(row, unranked) for row in rows], alpha_grid(4, "footrule"))
    fit = pf.Mallows().fit(pf.Rankings(rows, unranked), seed=1, min_ess=3000)
    newcomer = answers(4, [(3, 0)])
    joint = exact.laws * newcomer
    own = np.einsum("ac,acr->r", exact.mass[:, 0], joint / joint.sum(axis=2, keepdims=True))
    predicted = fit.predict(pf.Comparisons({"assessor": ["new"], "winner": [3], "loser": [0]}))
    np.testing.assert_allclose(predicted.rank_probabilities("new"), by_rank(own, 4), atol=0.03)
    anyone = np.einsum("ac,acr->r", exact.mass[:, 0], exact.laws)
    assert fit.pair_probabilities([3], [0])[0] == pytest.approx(anyone @ newcomer, abs=0.03)
    for meaning in ("below", "unseen"):
        row = [_, 2, _, 1]
        found = fit.log_predictive(pf.Rankings([row], meaning))
        assert found[0] == pytest.approx(np.log(anyone @ agrees(row, meaning)), abs=0.25)


@pytest.mark.parametrize("distance", ["footrule", "kendall", "ulam"])
def test_mixture_on_quantities_without_labels(distance, sampler):
    rows = [[1, 2, 3], [1, _, _], [3, 2, 1], [_, _, 1], [2, 1, 3]]
    likelihoods = np.array([agrees(row, "below") for row in rows])
    alphas, priors = alpha_grid(3, distance, size=60)
    # One cluster's evidence for each set of members, and the mean of its first item's rank.
    each = np.array([mallows_matrix(3, distance, alpha) @ likelihoods.T for alpha in alphas])
    mass = size = first = 0
    for labels in map(np.array, product([False, True], repeat=5)):
        laws = [np.exp(priors) @ each[..., side].prod(axis=2) for side in (labels, ~labels)]
        a, b = 2 + labels.sum(), 2 + (~labels).sum()
        weight = np.exp(betaln(a, b)) * laws[0].sum() * laws[1].sum()
        means = [law @ all_rankings(3)[:, 0] / law.sum() for law in laws]
        mass += weight
        first += weight * (a * means[0] + b * means[1]) / (a + b)
        size += weight * (a * (a + 1) + b * (b + 1)) / ((a + b) * (a + b + 1))
    model = pf.Mallows(distance, clusters=2, weight_prior=2)
    draws = model.fit(pf.Rankings(rows, "below"), seed=1, min_ess=3000).draws
    assert_mean((draws["weights"] * draws["consensus"][..., 0]).sum(axis=2), first / mass)
    assert_mean((draws["weights"] ** 2).sum(axis=2), size / mass)


@pytest.mark.parametrize("number", range(54))
def test_reference_posteriors(shared, number):
    case = json.loads((shared / "reference" / "exact.json").read_text())[number]
    if "ranks" in case:
        data = pf.Rankings(np.array(case["ranks"], dtype=float), case["unranked"])
    else:
        table = pd.DataFrame(case["pairs"], columns=["assessor", "winner", "loser"])
        data = pf.Comparisons(table, range(5))
    model = pf.Mallows(case["distance"], mistakes=case.get("mistakes", "auto"), alpha_rate=0.1)
    fit, exact = model.fit(data, seed=2, min_ess=2000), case["posterior"]
    assert_rank_probabilities(fit.draws["consensus"], exact["rank_probabilities"])
    assert_own(fit, 0, np.array(exact["first_assessor_rank_probabilities"]))
    for name in {"alpha", "theta", "beta0", "beta1"} & set(exact):
        assert_mean(fit.draws[name], exact[name]["mean"])
