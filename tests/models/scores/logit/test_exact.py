"""The mixed logit against quadrature and plain formulas."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, log_softmax, softmax

import preflearn as pf
from preflearn.data import Dataset
from preflearn.inference.diagnostics import diagnose
from preflearn.models.scores.logit import prior
from preflearn.models.scores.logit.chances import worst_chances
from preflearn.models.scores.logit.covariance import Covariance

TASKS = 6
# How often each person took the alternative that has more of the one attribute.
TAKEN = np.array([6, 5, 5, 4, 6, 1, 3, 6, 0, 5, 4, 6])


def more_or_less(taken):
    who, task, more = np.indices((len(taken), TASKS, 2)).reshape(3, -1)
    best = more == (task < taken[who])
    return pf.Choices({"assessor": who, "task": task, "size": 10.0 * more, "best": best})


def by_quadrature(unit):
    """Posterior means of the mean, the spread, and each person's utility, and their sds."""
    levels = (np.arange(300) + 0.5) / 300
    sds = np.exp(stats.norm(prior.LEVEL_MEAN, np.hypot(prior.LEVEL_SD, prior.ITEM_SD)).ppf(levels))[
        :, None
    ]
    scale = (prior.SHARED_VARIANCE / prior.VARIANCE_SHAPE) ** 0.5
    relative = stats.t(2 * prior.VARIANCE_SHAPE, scale=scale).ppf(levels)
    weights = np.exp(-((sds / prior.LARGE_SD) ** 4)) * np.ones(300)
    of_spreads, edges = np.histogram(sds * np.hypot(1, relative), 200, (0, 10), weights=weights)
    spreads = (edges[1:] + edges[:-1])[:, None] / 2
    means = np.linspace(-4, 6, 101)
    scale = (prior.MEAN_VARIANCE / prior.VARIANCE_SHAPE) ** 0.5
    density = of_spreads[:, None] * stats.t(2 * prior.VARIANCE_SHAPE, scale=scale).pdf(means)

    normals = np.linspace(-5, 5, 101)
    own = means[..., None] + spreads[..., None] * normals
    chances = expit(10 * unit * own)
    expected = {}
    for taken, count in zip(*np.unique(TAKEN, return_counts=True), strict=True):
        joint = stats.norm.pdf(normals) * chances**taken * (1 - chances) ** (TASKS - taken)
        density = density * joint.sum(axis=2) ** count
        expected[taken] = (joint * own).sum(axis=2) / joint.sum(axis=2)
    density /= density.sum()
    moments = {
        name: np.array([(density * (unit * values) ** power).sum() for power in (1, 2)])
        for name, values in (("means", means), ("spreads", spreads))
    }
    return moments, unit * np.array([(density * expected[taken]).sum() for taken in TAKEN])


def test_one_attribute_against_quadrature():
    fit = pf.MixedLogit().fit(more_or_less(TAKEN), seed=1, min_ess=600)
    moments, own = by_quadrature(fit.posterior.basis.matrix.item())
    for name, exact in moments.items():
        found = diagnose(fit.draws[name] ** [1, 2])
        assert (abs(found.mean - exact) < 3.5 * found.sd / np.sqrt(found.ess)).all()
    error = fit.utility_draws(200).std(axis=0).ravel() / np.sqrt(250)
    assert (abs(fit.utilities()["size"] - own) < 3 * error).all()


def log_likelihoods(data, own):
    """By the sampler's own panels, in the order of the assessors, with the gradients."""
    responses = pf.MixedLogit().posterior(Dataset(data)).responses
    profiles = responses.electorate.profiles
    (panel,) = responses.panels(profiles)
    standing = panel.standing(np.ascontiguousarray(own.T, dtype=np.float32))
    return standing.values, standing.gradient.T


def assert_is_gradient(data, own):
    _, gradient = log_likelihoods(data, own)
    for item, step in enumerate(0.01 * np.eye(own.shape[1])):
        rise = log_likelihoods(data, own + step)[0] - log_likelihoods(data, own - step)[0]
        assert rise / 0.02 == pytest.approx(gradient[:, item], abs=2e-3)


def test_the_worst_is_picked_from_the_rest():
    data = pf.simulate.best_worst(6, 5, 4, 4, seed=1)
    own = np.random.default_rng(1).normal(0, 2, (5, 6))
    utilities = own[np.repeat(data.assessor_codes, 4), data.entries[:, 0]].reshape(-1, 4)
    is_best = data.is_best.reshape(-1, 4)
    of_best = log_softmax(utilities, axis=1)[is_best]
    of_rest = log_softmax(np.where(is_best, -np.inf, -utilities), axis=1)
    exact = np.bincount(data.assessor_codes, of_best + of_rest[data.is_worst.reshape(-1, 4)])
    assert log_likelihoods(data, own)[0] == pytest.approx(exact, abs=1e-4)
    assert log_likelihoods(data.to_rankings(), own)[0] == pytest.approx(exact, abs=1e-4)
    assert_is_gradient(data, own)


def test_lists_subsets_and_repeated_pairs_are_plackett_luce():
    items = list("ABCD")
    data = [
        pf.Rankings.from_orderings({"ann": list("CA")}, items, "below"),
        pf.Rankings.from_orderings({"ann": list("DBA")}, items, "unseen"),
        pf.Comparisons({"assessor": "ann", "winner": ["B"], "loser": ["C"], "count": 3}),
    ]
    own = np.array([[0.3, -1.0, 2.0, 0.5]])
    a, b, c, d = np.exp(own[0])
    exact = c / (a + b + c + d) * a / (a + b + d) * d / (d + b + a) * b / (b + a)
    exact *= (b / (b + c)) ** 3
    assert log_likelihoods(data, own)[0] == pytest.approx([np.log(exact)], abs=1e-5)
    assert_is_gradient(data, own)


def test_a_long_ranking_does_not_underflow():
    values, _ = log_likelihoods(pf.Rankings([np.arange(1, 401)]), np.zeros((1, 400)))
    assert values == pytest.approx([-np.log(np.arange(1, 401)).sum()], rel=1e-6)


def test_the_chance_of_being_worst_sums_over_the_best():
    scores = np.array([0.5, -1.0, 2.0, 0.0])
    exact = sum(
        chance * softmax(np.where(np.arange(4) == best, -np.inf, -scores))
        for best, chance in enumerate(softmax(scores))
    )
    assert worst_chances(scores[None], np.array([0, 4]))[0] == pytest.approx(exact)
    extreme = worst_chances(np.array([[900.0, 0, -900]]), np.array([0, 3]))
    assert extreme[0] == pytest.approx([0, 0, 1])


def test_a_narrowed_covariance_adds_precisions():
    random = np.random.default_rng(1)
    covariance = Covariance(random.normal(size=(5, 2)), random.random(5))
    information = np.array([0, 0.1, 1, 5, 100])
    exact = np.linalg.inv(np.linalg.inv(covariance.times(np.eye(5))) + np.diag(information))
    assert covariance.narrowed(information).times(np.eye(5)) == pytest.approx(exact)


def test_the_prior_does_not_depend_on_units_or_origins():
    random = np.random.default_rng(1)
    table = pf.simulate.conjoint({"brand": {"A": 1, "B": 0, "C": -1}}, 10, seed=1).to_table()
    table["price"] = random.random(len(table))
    designs = []
    for prices in (table["price"], 1e6 * table["price"] + 5e7):
        choices = pf.Choices(table.assign(price=prices))
        designs.append(pf.MixedLogit().posterior(Dataset(choices)).responses.alternatives.design)
    assert designs[0] == pytest.approx(designs[1], abs=1e-5)
