import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from preflearn.inference import Convergence, Quantity
from preflearn.inference.diagnostics import diagnose


@pytest.mark.parametrize("memory", [-0.5, 0, 0.7, 0.99])
@pytest.mark.parametrize("shape", ["real", "whole", "rounded", "unequal spread"])
def test_matches_arviz(memory, shape):
    draws = lfilter([1], [1, -memory], np.random.default_rng(1).normal(size=(4, 300, 5)), axis=1)
    if shape == "whole":
        draws = np.round(draws - draws.min()).astype(np.int16)
    elif shape == "rounded":
        draws = np.round(draws, 0) / 4
    elif shape == "unequal spread":
        draws[0] *= 3
    mean, sd, rhat, ess = diagnose(draws)
    axes = {"chain_axis": 0, "draw_axis": 1}
    np.testing.assert_allclose(mean, draws.mean(axis=(0, 1)), atol=1e-12)
    np.testing.assert_allclose(sd, draws.std(axis=(0, 1), ddof=1))
    np.testing.assert_allclose(rhat, array_stats.rhat(draws * 1.0, **axes), rtol=1e-4)
    np.testing.assert_allclose(ess, array_stats.ess(draws * 1.0, method="bulk", **axes), rtol=1e-6)


def verdict(draws, kind="rank"):
    return Convergence.of([Quantity("x", draws, kind)], 400).converged


def test_constant_ranks_pass_only_if_the_chains_agree():
    ranks = np.ones((4, 500), dtype=np.int16)
    assert verdict(ranks)
    ranks[0] = 2
    assert not verdict(ranks)
    ranks[1] = 2
    assert not verdict(ranks)


def test_a_nearly_constant_rank_passes_on_its_error():
    ranks = np.ones((4, 500), dtype=np.int16)
    ranks[:, 100:108] = 2
    assert diagnose(ranks[..., None])[3] < 400
    assert verdict(ranks)
    assert not verdict(ranks, "item")
    ranks[:, 300:380] = 2
    assert not verdict(ranks)


def test_draws_that_are_not_finite_never_pass():
    draws = np.random.default_rng(0).normal(size=(4, 500))
    assert verdict(draws, "global")
    draws[2, 7] = np.nan
    assert not verdict(draws, "global")
