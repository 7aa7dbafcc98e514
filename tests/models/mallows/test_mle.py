import math

import numpy as np
import pytest
from enumeration import DISTANCES, Exact, agrees, all_rankings, answers

import preflearn as pf


def best_on_a_grid(distance, likelihoods):
    alphas = np.geomspace(0.2, 60, 900)
    heights = Exact(5, distance, likelihoods, (alphas, 0 * alphas)).log_likelihood[:, 0]
    row, column = np.unravel_index(np.argmax(heights), heights.shape)
    step = alphas[row + 1] - alphas[row]
    slopes = np.diff(heights[row - 1 : row + 2, column]) / np.diff(alphas[row - 1 : row + 2])
    return heights, alphas[row], math.sqrt(step / (slopes[0] - slopes[1]))


def height_of(estimate, heights):
    ranks = estimate.consensus()["rank"].loc[list(range(5))].tolist()
    return heights[:, all_rankings(5).tolist().index(ranks)].max()


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("kind", ["complete", "top", "pairs"])
def test_matches_enumeration(distance, kind):
    full = pf.simulate.mallows(25, 5, 2 if distance == "spearman" else 5, distance, seed=3)
    if kind == "pairs":
        data = pf.simulate.pairs(full, 5, seed=1)
        groups = data.to_table().groupby("assessor")[["winner", "loser"]]
        likelihoods = [answers(5, own.to_numpy()) for _, own in groups]
    else:
        data = pf.simulate.top_k(full, 2 if kind == "top" else 5)
        likelihoods = [agrees(row, "below") for row in data.to_table().to_numpy()]
    heights, alpha, error = best_on_a_grid(distance, likelihoods)
    estimate = pf.Mallows(distance).mle(data, seed=1)
    exact = not any("Monte Carlo" in note for note in estimate.notes)
    assert height_of(estimate, heights) == pytest.approx(heights.max(), abs=1e-9 if exact else 0.3)
    assert estimate.log_likelihood == pytest.approx(heights.max(), abs=1e-3 if exact else 0.7)
    assert estimate.alpha == pytest.approx(alpha, abs=error * (0.05 if exact else 0.3))
    assert estimate.standard_errors["alpha"] == pytest.approx(error, rel=0.02 if exact else 0.3)


def test_unanimous_and_evenly_split_assessors():
    unanimous = pf.Mallows().mle(pf.Rankings([[2, 1, 3]] * 3))
    assert (unanimous.alpha, unanimous.log_likelihood) == (math.inf, 0)
    split = pf.Mallows().mle(pf.Rankings([[1, 2], [2, 1]]))
    assert split.alpha == pytest.approx(0, abs=1e-6)
    assert split.log_likelihood == pytest.approx(2 * math.log(0.5))


@pytest.mark.parametrize("count", [1, 2])
def test_mixture_log_likelihood(count):
    data = pf.Rankings([[1, 2, 3], [3, 2, 1]], counts=[count] * 2)
    estimate = pf.Mallows("kendall", 2, alpha=3 * math.log(2)).mle(data, seed=1)
    assert estimate.log_likelihood == pytest.approx(2 * count * math.log(3 / 14))
    assert list(estimate.weights) == pytest.approx([0.5, 0.5], abs=1e-3)
    assert sorted(estimate.memberships().loc[0]) == pytest.approx([1 / 9, 8 / 9], abs=1e-3)


def test_seeds_reach_the_same_mode(shared):
    data = pf.read(shared / "data" / "rankings" / "occupations.csv")
    heights = [pf.Mallows(clusters=3).mle(data, seed=seed).log_likelihood for seed in (1, 2)]
    assert heights[0] == pytest.approx(heights[1], abs=1e-3)
