"""The sampler of Mallows over time against enumeration and integration."""

from itertools import permutations

import numpy as np
import pytest
from enumeration import assert_mean

import preflearn as pf
from preflearn.permutations.distances import DISTANCES

TIMES = [1, 1, 2, 2, 4, 4]
RANKS = {
    "complete": [
        [1, 2, 3, 4],
        [2, 1, 3, 4],
        [1, 3, 2, 4],
        [1, 3, 2, 4],
        [3, 1, 2, 4],
        [4, 1, 2, 3],
    ],
    "below": [[1, 2, 0, 0], [2, 1, 3, 4], [1, 0, 0, 0], [1, 0, 0, 0], [0, 1, 2, 0], [0, 1, 1, 0]],
    "gaps": [[1, 0, 3, 0], [2, 0, 0, 4], [0, 3, 0, 0], [1, 3, 2, 4], [3, 1, 0, 0], [0, 1, 0, 3]],
    "unseen": [[1, 2, 0, 3], [2, 1, 0, 0], [1, 3, 2, 0], [0, 2, 1, 2], [3, 1, 2, 4], [3, 1, 0, 2]],
}
ALL = np.array(list(permutations(range(1, 5))))


def rankings(kind):
    table = np.where(np.array(RANKS[kind]) > 0, RANKS[kind], np.nan)
    return pf.Rankings(table, None if kind == "complete" else kind, time=TIMES)


def agreeing(row, kind):
    row = np.array(row)
    if kind == "gaps":
        return ((row == ALL) | (row == 0)).all(axis=1)
    row = np.where(row > 0, row, 9 if kind == "below" else np.nan)
    return ~((row[:, None] < row) & (ALL[:, :, None] > ALL[:, None])).any(axis=(1, 2))


def kernel_of(distance, alpha):
    apart = np.array([pf.distance(ALL, one, distance) for one in ALL])
    weights = np.exp(-np.multiply.outer(alpha, apart) / 4)
    return weights / weights.sum(axis=-1, keepdims=True)


def likelihoods(kind, kernel):
    """For each of four periods and a fifth to forecast, by consensus."""
    found = np.ones((5, *kernel.shape[:-1]))
    for time, row in zip(TIMES, RANKS[kind], strict=True):
        found[time - 1] *= kernel @ agreeing(row, kind)
    return found


def marginals(fits, change):
    """Unnormalized, by the forward and backward recursions."""
    forward, backward = fits.copy(), np.ones_like(fits)
    for t in range(1, 5):
        forward[t] *= forward[t - 1] @ change
        backward[4 - t] = (backward[5 - t] * fits[5 - t]) @ change
    return forward * backward


def even_in_agreement(distance, count):
    """Values of alpha that are equally likely under the default prior."""
    grid = np.geomspace(1e-3, 130, 2000)
    apart = pf.distance(ALL, ALL[0], distance)
    weights = np.exp(-np.outer(grid, apart) / 4)
    agreement = 1 - weights @ apart / weights.sum(axis=1) / apart.mean()
    return np.interp((np.arange(count) + 0.5) / count, agreement, grid)


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("kind", RANKS)
def test_mallows_paths_and_forecast_match_enumeration(distance, kind):
    fit = pf.DynamicMallows(distance=distance, alpha=3, beta=5).fit(
        rankings(kind), seed=1, min_ess=2000
    )
    exact = marginals(likelihoods(kind, kernel_of(distance, 3.0)), kernel_of(distance, 5.0))
    for period, mass in enumerate(exact / exact.sum(axis=1, keepdims=True), 1):
        draws = fit.at(period).draws["consensus"]
        assert_mean(draws, mass @ ALL, 1e-3)
        assert_mean(draws == 1, mass @ (ALL == 1), 1e-3)


def test_mallows_learns_alpha_and_beta_as_integration_does():
    fit = pf.DynamicMallows(constant_alpha=True).fit(rankings("below"), seed=1, min_ess=4000)
    grid = even_in_agreement("footrule", 60)
    kernels = kernel_of("footrule", grid)
    fits = likelihoods("below", kernels)
    mass = np.array([marginals(fits, change) for change in kernels])
    mass /= mass[:, 0].sum()
    assert_mean(np.log(fit.draws["beta"]), mass[:, 0].sum(axis=(1, 2)) @ np.log(grid), 0.005)
    assert_mean(np.log(fit.draws["alpha"]), mass[:, 0].sum(axis=(0, 2)) @ np.log(grid), 0.005)
    assert_mean(fit.draws["path"], mass.sum(axis=(0, 2))[:4] @ ALL)
    assert_mean(fit.forecast().draws["consensus"], mass.sum(axis=(0, 2))[4] @ ALL)


def test_mallows_drift_of_alpha_matches_importance_sampling():
    fit = pf.DynamicMallows(beta=5).fit(rankings("complete"), seed=1, min_ess=4000)
    random, count = np.random.default_rng(0), 100_000
    drift = random.exponential(0.5 / np.sqrt(3), count)
    steps = random.normal(size=(4, count)) * drift * [[0], [1], [1], [1]]
    logs = np.log(even_in_agreement("footrule", count)) + np.cumsum(steps, axis=0)
    grid = np.linspace(-8, np.log(4) + 3.5, 600)
    table = likelihoods("complete", kernel_of("footrule", np.exp(grid)))
    change, forward = kernel_of("footrule", 5.0), np.ones((count, 24))
    for t in range(4):
        nearest = np.searchsorted((grid[1:] + grid[:-1]) / 2, logs[t])
        forward = forward @ change * table[t, nearest]
    weights = forward.sum(axis=1) / forward.sum()
    assert_mean(np.log(fit.draws["alphas"]), logs @ weights, 0.005)
    assert_mean(fit.draws["alpha_drift"], drift @ weights, 0.003)
