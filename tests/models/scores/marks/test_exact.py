"""The approximation and its draws, against sums over the whole posterior."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import ndtr, softmax

import preflearn as pf
from preflearn.data import Dataset
from preflearn.models.scores.marks import graders as graders_module
from preflearn.models.scores.marks.lazy import habits
from preflearn.models.scores.marks.propagation import Propagation


def settled(data):
    evidence = pf.Marks().posterior(Dataset(data)).evidence
    found = Propagation(evidence)
    found.settle()
    return evidence, found


def log_posterior(evidence, found, merits):
    """At each row of merits, with every grader's kind and bias summed out."""
    graders, prior, rows = found.graders, found.prior, evidence.marks
    usual = stats.norm.pdf(merits, prior.mean, prior.variance**0.5)
    unusual = stats.norm.pdf(merits, prior.mean, prior.unusual_variance**0.5)
    total = np.log((1 - prior.unusual) * usual + prior.unusual * unusual).sum(axis=1)
    step = graders.readings.step
    lows = np.where(rows.marks == evidence.scale.bottom, -np.inf, rows.marks - step / 2)
    highs = np.where(rows.marks == evidence.scale.top, np.inf, rows.marks + step / 2)
    nodes, weights = np.polynomial.hermite_e.hermegauss(11)
    n_kinds = len(graders.noises)
    _, log_habits = habits(rows, evidence.n_graders, evidence.scale, step)
    lazy = graders.shares[n_kinds:] @ np.exp(log_habits)
    for grader in range(evidence.n_graders):
        own = rows.graders == grader
        chance = lazy[grader]
        for kind in range(n_kinds):
            biases = nodes * (graders.bias * graders_module._BIASES[kind]) ** 0.5
            noise = (graders.noise * graders_module._NOISES[kind]) ** 0.5
            seen = merits[:, rows.submissions[own]] + biases[:, None, None]
            meant = ndtr((highs[own] - seen) / noise) - ndtr((lows[own] - seen) / noise)
            each = (1 - graders.slips) * meant + graders.slips * np.exp(graders.log_slip)
            chance = chance + graders.shares[kind] * weights @ each.prod(axis=2) / weights.sum()
        total += np.log(chance)
    return total


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_means_and_spreads_are_near_those_of_the_real_posterior(seed):
    data = pf.simulate.peer_marks(6, 3, mean=85, bias=4, noise_spread=0.4, lazy=0.15, seed=seed)
    evidence, found = settled(data)
    sds = found.variances**0.5
    proposal = stats.multivariate_t(found.merits.mean, np.diag(1.3 * sds**2), df=4, seed=seed)
    merits = proposal.rvs(10_000)
    weights = softmax(log_posterior(evidence, found, merits) - proposal.logpdf(merits))
    assert 1 / (weights @ weights) > 800
    means = weights @ merits
    exact_sds = (weights @ (merits - means) ** 2) ** 0.5
    assert np.abs((found.merits.mean - means) / exact_sds).max() < 0.2
    assert sds == pytest.approx(exact_sds, rel=0.25)


def test_with_graders_of_one_kind_the_means_solve_the_normal_equations(monkeypatch):
    plain = {"_NOISES": np.ones((5, 1)), "_BIASES": np.ones((5, 1)), "_LAZY": 1e-30}
    plain |= {"_SLIPS": 1e-30, "_PRIOR_GRADERS": 1e12, "_PRIOR_MARKS": 1e12}
    for name, value in plain.items():
        monkeypatch.setattr(graders_module, name, value)
    monkeypatch.setattr("preflearn.models.scores.marks.prior._UNUSUAL", 1e-30)
    data = pf.simulate.peer_marks(60, mean=50, seed=1)
    _, found = settled(data)
    design = np.hstack([np.eye(60)[data.item_codes], np.eye(60)[data.assessor_codes]])
    noise = found.graders.noises[0, 0]
    priors = np.repeat([1 / found.prior.variance, 1 / found.graders.bias], 60)
    covariance = np.linalg.inv(design.T @ design / noise + np.diag(priors))
    means = found.prior.mean + covariance @ design.T @ (data.values - found.prior.mean) / noise
    assert found.merits.mean == pytest.approx(means[:60], abs=0.03)
    assert found.variances == pytest.approx(covariance.diagonal()[:60], rel=0.1)


def test_the_draws_order_two_submissions_as_often_as_they_should():
    data = pf.simulate.peer_marks(12, sd=5, seed=1)
    fit = pf.Marks(anchors={"student 1": 70}).fit(data, seed=1, min_ess=3000)
    solution = fit.solution
    ranks = fit.rank_sample().ranks
    covariance = np.diag(solution.own_sds**2) + solution.loadings.T @ solution.loadings
    covariance[0] = covariance[:, 0] = 0
    contrasts = np.eye(12)[:-1] - np.eye(12)[1:]
    gaps = contrasts @ np.append(70, solution.means[1:])
    exact = ndtr(gaps / np.diag(contrasts @ covariance @ contrasts.T) ** 0.5)
    errors = np.sqrt(exact * (1 - exact) / len(ranks))
    assert (np.abs((ranks[:, :-1] < ranks[:, 1:]).mean(axis=0) - exact) < 4 * errors + 1e-3).all()


def test_a_mark_is_the_mean_of_the_clipped_belief():
    fit = pf.Marks().fit(pf.simulate.peer_marks(30, mean=92, seed=1), seed=1)
    solution = fit.solution
    normal = stats.norm.ppf((np.arange(4000)[:, None] + 0.5) / 4000)
    expected = np.clip(solution.means + solution.sds * normal, 0, 100).mean(axis=0)
    marks = fit.marks()["mark"].sort_index()
    pd.testing.assert_series_equal(
        marks, pd.Series(expected, fit.items, name="mark").sort_index(), atol=0.01
    )
