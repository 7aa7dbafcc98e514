"""Crowds under the footrule, against enumeration and against the symmetry of mirrored data."""

import numpy as np
import pandas as pd
import pytest
from enumeration import (
    Exact,
    agrees,
    all_rankings,
    alpha_grid,
    answers,
    assert_mean,
    assert_rank_probabilities,
    by_rank,
    mallows_matrix,
)

import preflearn as pf
from preflearn import simulate
from preflearn.data import Dataset
from preflearn.models.mallows import choose_sampler
from preflearn.models.mallows.samplers.shortlist.likelihood import CrowdLikelihood, Unlistable
from preflearn.models.mallows.samplers.shortlist.sampler import ShortlistSampler

_ = np.nan
ROWS = {
    "top": ("below", [[_, 1, _, _, _, _], [1, 2, _, _, _, 3], [2, 1, 3, 4, 6, 5]]),
    "ties": (None, [[1, 1, 2, 2, 2, 3], [3, 2, 2, 3, 1, 1], [2, 1, 2, 2, 2, 2]]),
    "gaps": ("gaps", [[_, 2, _, _, 5, _], [1, _, 3, _, _, _], [_, _, 1, 4, _, 6]]),
    "subsets": ("unseen", [[_, 1, 2, _, _, _], [1, 2, _, 2, _, 3], [1, _, 3, 2, 4, 5]]),
}


@pytest.fixture
def patient(monkeypatch):
    """Small crowds are listed too, although chains would be quicker."""
    monkeypatch.setattr(choose_sampler, "FIT_SECONDS_A_RANK", 1)


def assert_likelihood(data, likelihoods):
    posterior = pf.Mallows().posterior(Dataset(data))
    some = np.random.default_rng(0).choice(720, 19)
    alphas = np.resize([0.5, 4, 60], len(some))
    laws = {alpha: mallows_matrix(6, "footrule", alpha) for alpha in set(alphas)}
    expected = [np.log(likelihoods @ laws[a][k]).sum() for a, k in zip(alphas, some, strict=True)]
    likelihood = CrowdLikelihood(posterior.profiles.merged(), np.inf)
    found = likelihood.heights(np.argsort(all_rankings(6)[some]), np.log(alphas / 6))
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("kind", ROWS)
def test_the_likelihood_of_rankings(kind):
    unranked, rows = ROWS[kind]
    assert_likelihood(pf.Rankings(rows, unranked), np.array([agrees(r, unranked) for r in rows]))


def test_the_likelihood_of_pairs_beside_a_top_list():
    pairs = [[(0, 1), (2, 3)], [(4, 1), (1, 2), (4, 5)], [(0, 1), (2, 3)], [(5, 0)]]
    rows = [(who, *pair) for who, own in enumerate(pairs) for pair in own]
    compared = pf.Comparisons(pd.DataFrame(rows, columns=["assessor", "winner", "loser"]), range(6))
    top = pf.Rankings.from_orderings({3: [2, 1]}, range(6), "below")
    likelihoods = np.array([answers(6, own) for own in pairs])
    likelihoods[3] *= agrees([_, 2, 1, _, _, _], "below")
    assert_likelihood([compared, top], likelihoods)


@pytest.mark.parametrize("prior", [{}, {"alpha_rate": 20, "alpha_shape": 2}, {"alpha": 1.0}])
def test_the_posterior_of_a_crowd(prior, patient):
    half = simulate.subsets(
        simulate.mallows(170, 5, 3, consensus=np.arange(1, 6), seed=2), 3, seed=2
    )
    rows = mirrored(half, [0, 2, 1, 3, 4]).to_table()[half.items].to_numpy(float)[8:]
    data = pf.Rankings(rows, "unseen")
    grid = np.ones(1), np.zeros(1)
    if "alpha" not in prior:
        grid = alpha_grid(5, "footrule", prior.get("alpha_rate"), prior.get("alpha_shape"), 400)
    exact = Exact(5, "footrule", [agrees(row, "unseen") for row in rows], grid)
    fit = pf.Mallows(**prior).fit(data, seed=1, min_ess=20_000)
    assert isinstance(fit.posterior.sampler, ShortlistSampler)
    assert exact.consensus.max() < 0.95
    assert_rank_probabilities(fit.draws["consensus"], by_rank(exact.consensus, 5))
    assert_mean(fit.draws["alpha"], exact.alpha, slack=1e-9)


def mirrored(half, names):
    """The rankings together with themselves under other names, which makes an exact tie."""
    ranks = half.to_table()[half.items].to_numpy(float)
    return pf.Rankings(np.vstack([ranks, ranks[:, names]]), half.unranked)


@pytest.mark.parametrize(
    "names",
    [
        pytest.param([0, 1, 3, 2, 4, 5, 6, 7], id="neighbours"),
        pytest.param([0, 2, 1, 3, 4, 6, 5, 7], id="two swaps"),
        pytest.param([6, 1, 2, 3, 4, 5, 0, 7], id="a divisive pair"),
        pytest.param([4, 5, 6, 7, 0, 1, 2, 3], id="two camps"),
        pytest.param([7, 6, 5, 4, 3, 2, 1, 0], id="opposites"),
    ],
)
@pytest.mark.parametrize("kind", ["top", "subsets"])
def test_ten_thousand_people_leave_no_mirror_image_out(names, kind):
    full = simulate.mallows(5000, 8, 5, consensus=np.arange(1, 9), seed=1)
    half = simulate.top_k(full, 4) if kind == "top" else simulate.subsets(full, 4, seed=1)
    fit = pf.Mallows().fit(mirrored(half, names), seed=1, min_ess=2000)
    ranks = fit.draws["consensus"].astype(float)
    assert isinstance(fit.posterior.sampler, ShortlistSampler)
    assert_mean(ranks - ranks[..., names], 0)


@pytest.mark.parametrize("obstacle", ["unanimous", "random"])
def test_chains_take_over_where_no_list_can_be_made(obstacle):
    alpha = {"unanimous": 1e4, "random": 1e-3}[obstacle]
    data = simulate.top_k(simulate.mallows(400, 10, alpha, seed=1), 3)
    posterior = pf.Mallows().posterior(Dataset(data))
    assert not isinstance(posterior.sampler, ShortlistSampler)


def test_a_graph_that_does_not_fit_is_refused():
    disjoint = pd.DataFrame({"assessor": 0, "winner": range(0, 40, 2), "loser": range(1, 40, 2)})
    profiles = pf.Mallows().posterior(Dataset(pf.Comparisons(disjoint))).profiles
    with pytest.raises(Unlistable):
        CrowdLikelihood(profiles, np.inf)


def test_a_listed_fit_is_saved_resumed_and_asked_about_its_people(tmp_path, patient):
    data = simulate.subsets(simulate.mallows(400, 6, 3, seed=1), 3, seed=1)
    fit = pf.Mallows().fit(data, seed=1)
    fit.save(tmp_path / "crowd.fit")
    more = pf.load(tmp_path / "crowd.fit").resume(min_ess=2000)
    np.testing.assert_array_equal(more.draws["alpha"], fit.resume(min_ess=2000).draws["alpha"])
    at_alpha = mallows_matrix(6, "footrule", fit.draws["alpha"].mean())[0]
    expected = 400 * at_alpha @ np.abs(all_rankings(6) - np.arange(1, 7)).sum(axis=1)
    assert fit.within_distance().mean() == pytest.approx(expected, rel=0.02)
