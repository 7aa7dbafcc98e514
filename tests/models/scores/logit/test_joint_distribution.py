"""Geweke's (2004) test of the mixed logit's sampler, on several items, factors and a covariate.

A chain that draws new answers from its own utilities before each step must follow the prior.
"""

from dataclasses import replace

import numpy as np
import pytest

import preflearn as pf
from preflearn.compiled.random import new_stream
from preflearn.data import Dataset
from preflearn.inference.diagnostics import diagnose
from preflearn.models.scores.logit import prior
from preflearn.models.scores.logit.sampler import LogitSampler

ITEMS, PEOPLE, TASKS, SHOWN, FACTORS = 4, 7, 2, 3, 2
WARM_UP, STEPS, PRIOR_DRAWS = 100, 4000, 100_000


def new_sampler(learns_sds):
    data = pf.simulate.best_worst(ITEMS, PEOPLE, TASKS, SHOWN, seed=1)
    usual = pf.MixedLogit().posterior(Dataset(data)).sampler
    (panel,) = usual.panels
    covariates = np.array([np.ones(PEOPLE), np.linspace(-2, 4, PEOPLE)], dtype=np.float32)
    population_prior = prior.PopulationPrior.of(1, FACTORS, learns_sds)
    return LogitSampler([replace(panel, covariates=covariates)], population_prior, usual.recorder)


def answered_anew(random, panel, own):
    """Each row is a ranking by utility plus Gumbel noise."""
    picks = panel.likelihood
    shown = picks.entries.reshape(-1, SHOWN)
    order = np.argsort(-own.ravel()[shown] - random.gumbel(size=shown.shape), axis=1)
    entries = np.take_along_axis(shown, order, axis=1).ravel()
    return replace(panel, likelihood=picks._replace(entries=entries))


def prior_draws(random, sampler):
    """Coefficients, relative loadings, sds and own utilities, each with the draw first."""

    def columns(scales):
        variances = scales / random.gamma(prior.VARIANCE_SHAPE, size=(PRIOR_DRAWS, 1, len(scales)))
        return np.sqrt(variances) * random.normal(size=(PRIOR_DRAWS, ITEMS, len(scales)))

    coefficients = columns(sampler.prior.coefficient_scales)
    relative = columns(sampler.prior.loading_scales)
    sds = np.full((PRIOR_DRAWS, ITEMS), prior.FIXED_SD)
    kept = slice(None)
    if sampler.prior.learns_sds:
        levels = random.normal(prior.LEVEL_MEAN, prior.LEVEL_SD, (PRIOR_DRAWS, 1))
        sds = np.exp(random.normal(levels, prior.ITEM_SD, sds.shape))
        kept = ((sds / prior.LARGE_SD) ** 4).mean(axis=1) < random.exponential(size=PRIOR_DRAWS)
    deviations = relative @ random.normal(size=(PRIOR_DRAWS, FACTORS, PEOPLE))
    deviations += random.normal(size=deviations.shape)
    own = coefficients @ sampler.covariates + sds[..., None] * deviations
    return coefficients[kept], relative[kept], sds[kept], own[kept]


def statistics(covariates, coefficients, relative, sds, own):
    """Draws by numbers with light tails. They say how large each part is, and how they relate."""
    deviations = (own - coefficients @ covariates) / sds[..., None]
    correlations = relative @ relative.transpose(0, 2, 1) + np.eye(ITEMS)
    distances = (deviations * np.linalg.solve(correlations, deviations)).sum(axis=(1, 2))
    squares = (relative**2).sum(axis=1)
    overlap = relative.prod(axis=2).sum(axis=1) ** 2 / squares.prod(axis=1)
    log_sds = np.log(sds)
    sizes = np.log((coefficients**2).sum(axis=1)), np.log(squares), np.log(distances)
    of_sds = log_sds.mean(axis=1), log_sds.mean(axis=1) ** 2, log_sds.var(axis=1)
    return np.column_stack([*sizes, *of_sds, overlap, np.tanh(coefficients[:, 0, 0])])


@pytest.mark.parametrize("learns_sds", [True, False])
def test_a_chain_that_answers_anew_follows_the_prior(learns_sds):
    random = np.random.default_rng(1)
    sampler = new_sampler(learns_sds)
    state = sampler.start(new_stream(1))
    visited, changes = [], []
    for step in range(WARM_UP + STEPS):
        own = state.standings[0].own
        sampler.panels = [answered_anew(random, sampler.panels[0], own)]
        before = sampler.panels[0].standing(own)
        state.standings = [before]
        sampler._step(random, state, tune=step < WARM_UP)
        coefficients, (loadings, sds) = state.population
        visited.append((coefficients, loadings / sds[:, None], sds, state.standings[0].own))
        # The utilities that gave the answers and those drawn from them must fit them equally well.
        changes.append(state.standings[0].values.sum() - before.values.sum())

    parts = (np.array(part) for part in zip(*visited, strict=True))
    drawn = np.column_stack([statistics(sampler.covariates, *parts), changes])
    found = diagnose(drawn[None, WARM_UP:])
    exact = np.append(statistics(sampler.covariates, *prior_draws(random, sampler)).mean(axis=0), 0)
    assert found.ess.min() > 200
    assert (abs(found.mean - exact) <= 3.5 * found.sd / np.sqrt(found.ess)).all()
