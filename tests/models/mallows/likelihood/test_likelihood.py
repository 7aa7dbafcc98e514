"""The kernels' distances and likelihoods, against the definitions."""

import numpy as np
import pandas as pd
import pytest
from enumeration import DISTANCES, agrees, all_rankings, answers, distance_matrix, mallows_matrix
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax, logit, logsumexp

import preflearn as pf
from preflearn.compiled.random import new_stream
from preflearn.data import Dataset
from preflearn.models.mallows.conversion import profiles_of
from preflearn.models.mallows.likelihood.marginal import log_likelihoods, marginal_of
from preflearn.models.mallows.parameters import Parameters
from preflearn.models.mallows.samplers.latent.annealed_likelihood import annealed_log_likelihoods

_ = np.nan


def exact_log_likelihoods(data, distance, ranks, alpha):
    profiles = profiles_of(Dataset(data), mistakes=False)
    marginal = marginal_of(profiles, DISTANCES.index(distance), np.inf)
    if marginal is None:
        return None
    log_rates = np.log([alpha / len(ranks)])
    return log_likelihoods(marginal, np.argsort(ranks)[None], log_rates)[0, : len(profiles)]


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("n", [2, 7, 64, 65, 150])
def test_complete_rankings_of_any_length(distance, n):
    rng = np.random.default_rng(n)
    centre, *rows = rng.permuted(np.tile(np.arange(1, n + 1), (20, 1)), axis=1)
    expected = -2 / n * pf.distance(rows, centre, distance) - pf.log_partition(n, 2, distance)
    found = exact_log_likelihoods(pf.Rankings(rows), distance, centre, 2)
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("distance", DISTANCES[:5])
@pytest.mark.parametrize("alpha", [0.01, 3, 200])
def test_blocks_are_summed_out_exactly(distance, alpha):
    rows = [([_, 1, _, _, _], "below"), ([2, _, _, 1, _], "below"), ([1, 1, 2, 2, 2], None)]
    rows += [([_, 4, _, 2, _], "gaps"), ([2, 1, 2, 2, 3], None)]
    checked = 0
    for row, unranked in rows:
        for centre in (0, 57, 119):
            found = exact_log_likelihoods(
                pf.Rankings([row], unranked), distance, all_rankings(5)[centre], alpha
            )
            law = mallows_matrix(5, distance, alpha)[centre] @ agrees(row, unranked)
            if found is not None and law > 1e-300:
                assert found[0] == pytest.approx(np.log(law), abs=1e-7)
                checked += 1
    assert checked >= 9


@pytest.mark.parametrize("distance", ["footrule", "spearman", "hamming"])
@pytest.mark.parametrize("alpha", [0.01, 3, 25, 130, 5000])
def test_tails_weighed_together_are_exact_beside_other_blocks(distance, alpha):
    lists = np.vstack([np.minimum(all_rankings(5), top + 1) for top in (1, 2, 3)])
    rows = [*np.unique(lists, axis=0), [1, 1, 2, 2, 2], [2, 1, 2, 2, 3]]
    data = pf.Rankings(rows)
    profiles = profiles_of(Dataset(data), mistakes=False)
    tails = marginal_of(profiles, DISTANCES.index(distance), np.inf).tails
    assert 0 < np.count_nonzero(tails) < len(tails)
    logs = log_softmax(-alpha / 5 * distance_matrix(5, distance)[57])
    expected = [logsumexp(logs[agrees(row, None) > 0]) for row in rows]
    found = exact_log_likelihoods(data, distance, all_rankings(5)[57], alpha)
    np.testing.assert_allclose(found, expected, atol=1e-7)


@pytest.mark.parametrize("distance", ["footrule", "spearman", "kendall", "hamming"])
@pytest.mark.parametrize("alpha", [0.01, 3, 5000])
def test_edges_are_summed_out_exactly(distance, alpha):
    pairs = [[(0, 1)], [(4, 1), (1, 3), (2, 0)], [(0, 1)], [(3, 2), (2, 1)]]
    rows = [(who, *pair) for who, own in enumerate(pairs) for pair in own]
    table = pd.DataFrame(rows, columns=["assessor", "winner", "loser"])
    tops = pd.DataFrame([[_, _, _, _, 1], [_, 1, _, 2, _]], index=[3, 4])
    allowed = np.array([*(answers(5, own) for own in pairs), np.ones(120)])
    allowed[3:] *= [agrees(row, "below") for row in tops.to_numpy()]
    data = [pf.Comparisons(table, range(5)), pf.Rankings(tops, "below")]
    for centre in (0, 57, 119):
        logs = log_softmax(-alpha / 5 * distance_matrix(5, distance)[centre])
        expected = [logsumexp(logs[own > 0]) for own in allowed]
        found = exact_log_likelihoods(data, distance, all_rankings(5)[centre], alpha)
        np.testing.assert_allclose(found, expected, atol=1e-7)


@pytest.mark.parametrize("distance", ["footrule", "kendall", "cayley", "hamming"])
@pytest.mark.parametrize("alpha", [0.5, 30, 1000])
def test_first_choices_among_many_items_add_up_to_one(distance, alpha):
    n = 250
    data = pf.Rankings.from_orderings([[item] for item in range(n)], range(n), "below")
    found = exact_log_likelihoods(data, distance, np.arange(n), alpha)
    assert np.exp(found).sum() == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("theta", [0, 0.2])
def test_annealed_estimates(distance, theta):
    pairs = [(0, 1), (4, 1), (1, 3), (2, 0)]
    data = pf.Comparisons({"assessor": 0, "winner": [0, 4, 1, 2], "loser": [1, 1, 3, 0]})
    posterior = pf.Mallows(distance, mistakes="bernoulli" if theta else "none").posterior(
        Dataset(data)
    )
    profiles = posterior.profiles.take(np.zeros(40, dtype=int))
    at = Parameters(
        np.arange(5)[None], np.log([4 / 5]), np.zeros(1), np.log([-logit(theta or 0.1), 1])
    )
    found = np.exp(
        annealed_log_likelihoods(new_stream(1), profiles, posterior.options, at, 0, 40, 100)
    )
    expected = mallows_matrix(5, distance, 4)[0] @ answers(5, pairs, logit(theta))
    assert abs(found.mean() - expected) < 4.5 * found.std() / np.sqrt(40) < 0.2 * expected


@given(st.data())
def test_a_compatible_ranking_is_found_exactly_when_one_exists(draw):
    item = st.integers(0, 4)
    pairs = draw.draw(
        st.lists(st.tuples(item, item).filter(lambda p: p[0] != p[1]), min_size=1, max_size=5)
    )
    row = np.array(draw.draw(st.permutations([1, 2, 3, 4, 5])), dtype=float)
    unranked = draw.draw(st.sampled_from(["gaps", "below", "unseen"]))
    row[draw.draw(st.lists(item, min_size=2, max_size=4))] = np.nan
    allowed = answers(5, pairs) * agrees(row, unranked) > 0
    winners, losers = zip(*pairs, strict=True)
    data = [
        pf.Rankings({"assessor": ["a"]} | dict(enumerate(row[:, None])), unranked),
        pf.Comparisons({"assessor": "a", "winner": winners, "loser": losers}),
    ]
    if allowed.any():
        found = profiles_of(Dataset(data), mistakes=False).ranks[0] + 1
        assert found.tolist() in all_rankings(5)[allowed].tolist()
    else:
        with pytest.raises(pf.DataError, match="Assessor 'a'"):
            profiles_of(Dataset(data), mistakes=False)
