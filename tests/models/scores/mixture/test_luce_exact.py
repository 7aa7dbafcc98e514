"""Plackett-Luce mixtures against enumeration and numerical integration."""

from itertools import permutations, product

import numba
import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import preflearn as pf
from preflearn.compiled.random import new_stream
from preflearn.data import Dataset
from preflearn.inference.diagnostics import diagnose
from preflearn.inference.hmc import new_tuning
from preflearn.inference.metrics import MatrixMetric
from preflearn.inference.mixtures import normalized
from preflearn.models.scores.mixture.jumps import Basins
from preflearn.models.scores.mixture.labels import multinomial
from preflearn.models.scores.mixture.luce.mixture import LuceMixture
from preflearn.models.scores.mixture.luce.moves import LuceMoves
from preflearn.models.scores.mixture.objective import TermMixture

ANSWERS = [["A", "B", "C"], ["C", "B", "A"], ["A"], [{"B", "C"}, "A"]]
COUNTS = [3, 2, 1, 1]


def chance(worths, answer):
    """Of an answer with the rest below it, summed over full orders. Worths have the item last."""
    blocks = [{"ABC".index(item) for item in block} for block in answer]
    total = 0
    for order in permutations(range(3)):
        ends = np.cumsum([len(block) for block in blocks])
        if all(set(order[e - len(b) : e]) == b for b, e in zip(blocks, ends, strict=True)):
            w = worths[..., list(order)]
            total = total + w[..., 0] / w.sum(-1) * w[..., 1] / w[..., 1:].sum(-1)
    return total


def simplex(shape):
    """Gauss-Jacobi nodes and weights for a Dirichlet prior on three shares."""
    from scipy.special import roots_jacobi

    (u, a), (v, b) = (roots_jacobi(60, k * shape - 1, shape - 1) for k in (2, 1))
    u, v = (np.ravel(x + 1) / 2 for x in np.meshgrid(u, v, indexing="ij"))
    return np.column_stack([u, (1 - u) * v, (1 - u) * (1 - v)]), np.outer(a / a.sum(), b / b.sum())


def partitions(people):
    if not people:
        yield []
        return
    for rest in partitions(people[1:]):
        yield [[people[0]], *rest]
        for k in range(len(rest)):
            yield [*rest[:k], [people[0], *rest[k]], *rest[k + 1 :]]


def exact(clusters, psi, shape):
    """E Σ weight², and E Σ weight × the share of A."""
    nodes, mass = simplex(shape)
    each = np.repeat([chance(nodes, answer) for answer in ANSWERS], COUNTS, axis=0)
    sums, whole = np.zeros(3), clusters * psi + len(each)
    for groups in partitions(list(range(len(each)))):
        spare = clusters - len(groups)
        if spare < 0:
            continue
        fits = [mass.ravel() * each[group].prod(axis=0) for group in groups]
        weight = np.prod(np.arange(spare + 1.0, clusters + 1))
        for group, fit in zip(groups, fits, strict=True):
            weight *= fit.sum() * np.prod(psi + np.arange(len(group)))
        sizes = psi + np.array([len(group) for group in groups] + [0] * spare)
        firsts = [fit @ nodes[:, 0] / fit.sum() for fit in fits] + [1 / 3] * spare
        square = (sizes * (sizes + 1)).sum() / (whole * (whole + 1))
        sums += weight * np.array([square, sizes @ firsts / whole, 1])
    return sums[:2] / sums[2]


def assert_mean(draws, expected):
    mean, sd, _, ess = np.ravel(diagnose(np.asarray(draws, dtype=float)[..., None]))
    assert abs(mean - expected) < 4 * sd / np.sqrt(ess)


def assert_label_free(scores, weights, expected):
    assert_mean((weights**2).sum(-1), expected[0])
    assert_mean((weights * np.exp(scores[..., 0] - logsumexp(scores, -1))).sum(-1), expected[1])


@pytest.fixture(scope="module")
def small():
    rows = [answer for answer, count in zip(ANSWERS, COUNTS, strict=True) for _ in range(count)]
    return pf.Rankings.from_orderings(rows, items=list("ABC"), unranked="below")


@pytest.mark.parametrize(("clusters", "psi", "shape"), [(2, 1, 1), (3, 4, 0.6)])
def test_a_small_mixture_agrees_with_integration(small, clusters, psi, shape):
    model = pf.PlackettLuce(clusters=clusters, weight_prior=psi, score_prior=shape)
    draws = model.fit(small, seed=1, min_ess=6000).draws
    assert_label_free(draws["scores"], draws["weights"], exact(clusters, psi, shape))


def unaccelerated(monkeypatch):
    monkeypatch.setattr(pf.PlackettLuce, "is_plain_luce", False)


def test_the_general_mixture_agrees_with_integration(small, monkeypatch):
    unaccelerated(monkeypatch)
    fit = pf.PlackettLuce(3, weight_prior=0.7, score_prior=0.6).fit(small, seed=1, min_ess=600)
    assert isinstance(fit.posterior.mixture, TermMixture)
    assert_label_free(fit.draws["scores"], fit.draws["weights"], exact(3, 0.7, 0.6))


def draws_by_one_move(data, move, count, thin=1, point=None):
    """Of two clusters, by rebirths and "sweeps", "trajectories" or nothing else."""
    sampler = pf.PlackettLuce(clusters=2).posterior(Dataset(data)).sampler
    state = sampler.start(new_stream(1))
    walker = state.walker
    if point is not None:
        walker.point[:] = point
    if move != "sweeps":
        sampler.moves.sweep_chance = 0
        precision = 2.0 if move == "trajectories" else np.inf
        walker.metric = MatrixMetric.diagonal(np.full(len(walker.point), precision))
        walker.tuning = new_tuning(0.4)
    assert isinstance(sampler.moves, LuceMoves)
    return sampler.advance(state, count, thin)


@pytest.mark.parametrize("move", ["sweeps", "trajectories"])
def test_each_move_is_exact_by_itself(small, move):
    draws = draws_by_one_move(small, move, 20_000)
    by_chain = {name: each.reshape(4, -1, *each.shape[1:]) for name, each in draws.items()}
    assert_label_free(by_chain["scores"], by_chain["weights"], exact(2, 1, 1))


@pytest.mark.parametrize("accelerated", [True, False])
def test_jumps_are_exact_between_any_points(small, accelerated, monkeypatch):
    if not accelerated:
        unaccelerated(monkeypatch)
    sampler = pf.PlackettLuce(clusters=2).posterior(Dataset(small)).sampler
    state = sampler.start(new_stream(1))
    sampler.moves.plan(state.stream, state.walker)
    points = np.array([[1, 0, -1, -1, 0, 1, 0, 0], [0, 0, 0, 1, -1, 0, 0.5, -0.5]])
    scales = np.array([1.0, 1.4])[:, None, None] * np.eye(8)
    state.walker.basins = Basins(points, scales, np.linalg.inv(scales))
    draws = sampler.advance(state, 4000 if accelerated else 1200, 1)
    by_chain = {name: each.reshape(2, -1, *each.shape[1:]) for name, each in draws.items()}
    assert 0.1 < draws["mode"].mean() < 0.9
    assert_label_free(by_chain["scores"], by_chain["weights"], exact(2, 1, 1))


def test_rebirth_is_exact_by_itself(small):
    other = np.array([0.1, 0.2, 0.7])
    point = np.log([1, 1, 1, *other, 0.4, 0.6])
    scores = draws_by_one_move(small, "nothing", 20_000, point=point)["scores"][:, 0]
    nodes, mass = simplex(1)
    mass = mass.ravel()
    for answer, count in zip(ANSWERS, COUNTS, strict=True):
        mass = mass * (0.4 * chance(nodes, answer) + 0.6 * chance(other, answer)) ** count
    for shares, expected in zip(normalized(scores).T, mass @ nodes / mass.sum(), strict=True):
        assert_mean(shares.reshape(4, -1), expected)


@numba.njit
def compiled_multinomial(stream, count, chances, out):
    multinomial(stream, count, chances, out)


def test_labels_of_a_crowd_are_multinomial():
    weights, stream = np.array([0.3, 0.0004, 0.6996]), new_stream(1)
    members = np.empty((2000, 3))
    for row in members:
        compiled_multinomial(stream, 5000.0, weights, row)
    standard = (members - 5000 * weights) / np.sqrt(5000 * weights * (1 - weights))
    assert np.abs(standard.mean(axis=0)).max() < 4 / np.sqrt(2000)
    assert np.abs(standard.var(axis=0) - 1).max() < 4 * np.sqrt(2.5 / 2000)


def test_sweeps_and_trajectories_agree_on_long_tails_and_repeats():
    full = pf.simulate.plackett_luce(8, 30, seed=1)
    pairs = {"assessor": [1, 1, 2], "winner": [7, 6, 5], "loser": [0, 0, 1], "count": [5, 2, 1]}
    data = [pf.simulate.top_k(full, 2), pf.simulate.top_clicks(full, 3), pf.Comparisons(pairs)]
    found = []
    for move, thin in [("sweeps", 4), ("trajectories", 1)]:
        draws = draws_by_one_move(data, move, 2100, thin)
        means = np.einsum("dc,dci->di", draws["weights"], draws["scores"])[100:]
        found.append(diagnose(means.reshape(2, 1000, 8)))
    errors = np.sqrt(sum(sd**2 / ess for _, sd, _, ess in found))
    assert (np.abs(found[0][0] - found[1][0]) < 4 * errors).all()


REVEALS = {
    "complete": lambda full: full,
    "top": lambda full: pf.simulate.top_k(full, 1 + np.arange(len(full)) % 11),
    "subsets": lambda full: pf.simulate.subsets(full, 4, seed=1),
    "ties": lambda full: pf.simulate.ties(full, 5),
    "wide ties": lambda full: pf.simulate.top_clicks(full, 5 + np.arange(len(full)) % 3),
}


@pytest.mark.parametrize(("reveal", "clusters", "spread"), [*product(REVEALS, [3, 11], [1, 25])])
def test_the_fused_density_is_that_of_the_terms(reveal, clusters, spread, monkeypatch):
    full = pf.simulate.plackett_luce(12, 25, seed=1)
    repeated = {"assessor": [1, 1, 2], "winner": [7, 6, 5], "loser": [0, 0, 1], "count": [1, 5, 2]}
    data = Dataset([REVEALS[reveal](full), pf.Comparisons(repeated)])
    model = pf.PlackettLuce(clusters, weight_prior=2, score_prior=0.7)
    fused = model.posterior(data).mixture
    unaccelerated(monkeypatch)
    general = model.posterior(data).mixture
    assert (type(fused), type(general)) == (LuceMixture, TermMixture)

    point = np.random.default_rng(1).normal(size=13 * clusters)
    fused.prior.split(point).scores[:] *= spread
    value, gradient = fused.evaluate(point)
    assert value == pytest.approx(general.value(point), rel=1e-8)
    np.testing.assert_allclose(gradient, general.evaluate(point)[1], atol=1e-5)
    for nudge, slope in zip(1e-4 * np.eye(len(point)), gradient, strict=True):
        rise = fused.value(point + nudge) - fused.value(point - nudge)
        assert slope == pytest.approx(rise / 2e-4, abs=2e-3)


def test_one_persons_comparisons_share_a_cluster():
    table = {"assessor": list("uuv"), "winner": list("ABC"), "loser": list("BCA")}
    data = Dataset(pf.Comparisons(table | {"count": [900, 1, 2]}, list("ABC")))
    mixture = pf.PlackettLuce(clusters=2).posterior(data).mixture
    worths = np.array([[1, 2, 3], [1, 2.001, 9]])
    found = mixture.mixed_at(np.append(np.log(worths), [0, 0])).log_likelihoods
    a, b, c = worths.T
    each = [900 * np.log(a / (a + b)) + np.log(b / (b + c)), 2 * np.log(c / (a + c))]
    np.testing.assert_allclose(found[mixture.electorate.profiles], logsumexp(each, 1, 0.5))


def test_a_newcomers_ranking_averages_over_her_clusters(small):
    fit = pf.PlackettLuce(clusters=2).fit(small, seed=1, min_ess=1000)
    new = pf.Rankings(pd.DataFrame({"A": [2, np.nan], "B": [1, 1], "C": [1, np.nan]}), "below")
    worths, weights = np.exp(fit.draws["scores"]), fit.draws["weights"]

    def mixed(answer):
        return (weights * chance(worths, answer)).sum(-1)

    tie, first = [{"B", "C"}, "A"], ["B"]
    predicted, four_errors = fit.predict(new), 4 * 0.5 / np.sqrt(1000)
    for who, (answer, other) in enumerate([(tie, "B"), (first, "A")]):
        expected = 1 - (mixed(["C", "B", "A"] if who == 0 else ["B", "C", "A"]) / mixed(answer))
        assert predicted.prefers(other, "C", who) == pytest.approx(expected.mean(), abs=four_errors)
        shares = (weights * chance(worths, answer) / mixed(answer)[..., None]).mean(axis=(0, 1))
        np.testing.assert_allclose(predicted.memberships().iloc[who], shares, rtol=1e-5)
    assert predicted.top_k(1, 1)["B"] == 1
    expected = np.log([mixed(tie).mean(), mixed(first).mean()])
    np.testing.assert_allclose(fit.log_predictive(new), expected, atol=0.03)
