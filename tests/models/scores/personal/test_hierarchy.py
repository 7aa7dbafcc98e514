"""The hierarchical model against exact answers, and its moves against each other."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, log_expit, softmax

import preflearn as pf
from preflearn.compiled.random import new_stream
from preflearn.data import Dataset
from preflearn.deadline import Deadline
from preflearn.inference.diagnostics import diagnose
from preflearn.models.scores.likelihoods import pieces
from preflearn.models.scores.personal import trajectories
from preflearn.models.scores.personal.density import PILOT_SD, Density
from preflearn.models.scores.personal.predictor import OwnScores

ROWS, COUNTS = ["ABC", "BAC", "ACB"], [3, 1, 1]
THREE = pf.Rankings.from_orderings(map(list, ROWS), counts=COUNTS)


def assert_mean(draws, exact, slack=0.0):
    mean, sd, _, ess = diagnose(np.asarray(draws, dtype=float).reshape(*draws.shape[:2], -1))
    assert (abs(mean - exact) < 4 * sd / np.sqrt(ess) + slack).all(), (mean, exact)


CHOICES = [
    ("u", 0, 1),
    ("u", 0, 1),
    ("u", 1, 2),
    ("v", 1, 0),
    ("w", 0, 2),
    ("w", 2, 1),
    ("w", 1, 2),
]


@pytest.mark.parametrize("shape", [None, 2.0])
@pytest.mark.parametrize("in_pieces", [False, True])
def test_the_hierarchy_against_weighted_draws_from_its_prior(shape, in_pieces, monkeypatch):
    if in_pieces:
        monkeypatch.setattr(pieces, "PIECE_SECONDS", 1e-7)
    random, count = np.random.default_rng(1), 250_000
    shapes = np.full(count, shape) if shape else np.exp(random.normal(0, 1.5, count))
    shapes = shapes[shapes > 0.04]
    means = -np.log(random.gamma(2.0, size=(len(shapes), 3)))
    size, each = (3, *means.shape), shapes[:, None]
    own = dict(
        zip(
            "uvw",
            means
            + np.log(random.gamma(each + 1, size=size))
            - random.exponential(size=size) / each,
            strict=True,
        )
    )
    weights = softmax(sum(log_expit(own[who][:, a] - own[who][:, b]) for who, a, b in CHOICES))
    error = 3 * np.sqrt(weights @ weights)
    table = dict(zip(["assessor", "winner", "loser"], zip(*CHOICES, strict=True), strict=True))
    fit = pf.HierarchicalBradleyTerry(shape, score_prior=2).fit(
        pf.Comparisons(table), seed=1, min_ess=2000
    )
    centred = means - means.mean(axis=1, keepdims=True)
    assert_mean(fit.draws["scores"], weights @ centred, 0.6 * error)
    assert_mean(fit.draws["scores"] ** 2, weights @ centred**2, 0.6 * error)
    assert_mean(np.log(fit.draws["shape"]), weights @ np.log(shapes), 1.2 * error)
    for code, (who, scores) in enumerate(own.items()):
        exact = weights @ (scores[:, 0] > scores[:, 2])
        assert fit.prefers(0, 2, assessor=who) == pytest.approx(exact, abs=0.07)
        exact = weights @ expit(scores[:, 0] - scores[:, 1])
        assert fit.pair_probabilities([0], [1], [code])[0] == pytest.approx(exact, abs=0.04)
    exact = weights @ expit(
        means[:, 0]
        - means[:, 2]
        + np.diff(
            np.log(random.gamma(each + 1, size=size[1:])) - random.exponential(size=size[1:]) / each
        )[:, 0]
    )
    assert fit.win_probability(0, 2) == pytest.approx(exact, abs=0.015)


def test_the_hierarchy_recovers_its_parameters_and_serves_newcomers():
    data = pf.simulate.hierarchical_bradley_terry(6, 80, 30, shape=1.5, seed=1)
    fit = pf.HierarchicalBradleyTerry().fit(data, seed=1, min_ess=150)
    shape = fit.parameters().loc["shape"]
    assert abs(shape["mean"] - 1.5) < 3 * shape["sd"] < 1.5
    table = fit.score_table().sort_index()
    assert (abs(table["score"] - np.linspace(1.5, -1.5, 6)) < 3.5 * table["sd"]).all()
    contrary = {"assessor": "new", "winner": 5, "loser": range(5), "count": 30}
    assert fit.predict(pf.Comparisons(contrary)).recommend(1)["item"].tolist() == [5]
    assert fit.recommend(2, [3, 7])["assessor"].tolist() == [3, 3, 7, 7]


def test_a_counted_ranking_is_that_many_assessors():
    model = pf.HierarchicalBradleyTerry(shape=1)
    written_out = pf.Rankings.from_orderings(map(list, np.repeat(ROWS, COUNTS).tolist()))
    reference = model.fit(written_out, seed=1, min_ess=5000).scores.to_numpy()
    assert_mean(model.fit(THREE, seed=2).draws["scores"], reference, 0.02)


def test_the_hierarchy_needs_assessors():
    with pytest.raises(pf.DataError, match="who made each comparison"):
        pf.HierarchicalBradleyTerry().fit(pf.simulate.bradley_terry(3, 10, seed=1))


def test_the_hierarchy_needs_few_steps_when_many_assessors_say_little():
    data = pf.simulate.hierarchical_bradley_terry(10, 100, 10, seed=1)
    model = pf.HierarchicalBradleyTerry()
    runs = [model.fit(data, seed=seed, min_ess=200).run for seed in range(1, 6)]
    assert np.median([run.thin * run.length for run in runs]) < 800


def sampler_of(data):
    return pf.HierarchicalBradleyTerry(score_prior=2).posterior(Dataset(data)).sampler


def test_the_density_is_the_model_in_other_coordinates():
    data = pf.simulate.hierarchical_bradley_terry(4, 3, 6, seed=1)
    own_scores = OwnScores.of(Dataset(data), every_person=True)
    hierarchy = sampler_of(data).hierarchy
    work = trajectories.Workspace.of(hierarchy)
    density = Density(hierarchy, 0.3, work.own, work.scratch)
    size = len(work.own)

    def compiled(point):
        return trajectories._compiled_log_density(density, point, work.gradient, True)

    def plain(point):
        compiled(point + (np.arange(len(point)) == 0))
        shifted = work.own[0]
        compiled(point)
        means, shape = point[size:-1], np.exp(point[-1])
        log_ratios = work.own - means[own_scores.items]
        return (
            own_scores.term.value(work.own)
            + stats.loggamma.logpdf(log_ratios + np.log(shape), shape).sum()
            + stats.loggamma.logpdf(-means, 2).sum()
            + stats.norm.logpdf(point[-1], [0, 0.3], [1.5, PILOT_SD]).sum()
            + size * np.log(shifted - work.own[0])
        )

    here, there = np.random.default_rng(1).normal(0, 0.7, (2, len(work.point)))
    assert compiled(here) - compiled(there) == pytest.approx(plain(here) - plain(there))
    steps = 1e-5 * np.eye(len(here))
    slopes = [(compiled(here + step) - compiled(here - step)) / 2e-5 for step in steps]
    compiled(here)
    assert work.gradient == pytest.approx(slopes, abs=1e-2)


def test_the_stoppable_move_is_the_compiled_one(monkeypatch):
    sampler = sampler_of(pf.simulate.hierarchical_bradley_terry(5, 10, 8, seed=1))
    compiled = sampler.advance(sampler.start(new_stream(1)), 5, 1)
    monkeypatch.setattr(sampler, "stoppable", True)
    stoppable = sampler.advance(sampler.start(new_stream(1)), 5, 1)
    assert stoppable["scores"] == pytest.approx(compiled["scores"], abs=1e-3)


def test_large_data_ask_for_the_time_at_every_leap(monkeypatch):
    sampler = sampler_of(pf.simulate.hierarchical_bradley_terry(50, 6000, 40, seed=1))
    evaluate, leaps = trajectories._compiled_log_density, []
    monkeypatch.setattr(
        trajectories, "_compiled_log_density", lambda *given: leaps.append(1) or evaluate(*given)
    )
    monkeypatch.setattr(trajectories, "out_of_time", lambda: len(leaps) >= 2)
    draws = sampler.advance(sampler.start(new_stream(1)), 3, 1)
    assert len(leaps) == 2
    assert np.isfinite(draws["scores"]).all()


def test_a_set_up_that_was_cut_short_is_not_kept():
    data = pf.simulate.hierarchical_bradley_terry(50, 6000, 80, seed=1)
    posterior = pf.HierarchicalBradleyTerry().posterior(Dataset(data))
    with Deadline(-1).applied():
        assert 0 < posterior.sampler.hierarchy.games.sum() <= 2 * 250_000
    assert posterior.sampler.hierarchy.games.sum() == 2 * len(data)
