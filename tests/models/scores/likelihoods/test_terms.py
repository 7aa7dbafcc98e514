"""Each likelihood against its definition, and its derivatives against differences."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from scipy.special import logsumexp

import preflearn as pf
from preflearn.compiled.random import new_stream
from preflearn.data import Dataset
from preflearn.models.scores.connectivity import separate_groups
from preflearn.models.scores.likelihoods import pair_term, pieces, tournament_normalizers
from preflearn.models.scores.likelihoods.tournament_draws import draw_places
from preflearn.models.scores.likelihoods.tournament_normalizers import ExactNormalizers, Sets
from preflearn.models.scores.priors.gamma import GammaPrior
from preflearn.models.scores.priors.joint import LogPosterior
from preflearn.models.scores.priors.normal import NormalPrior

ITEMS = list("ABCDE")
SCORES = np.array([0.9, -0.4, 0.1, 1.3, -1.9])
ROWS = [
    list("ABCDE"),
    ["E", "A"],
    [{"A", "E"}, "C", "B"],
    ["B", {"A", "C", "E"}, "D"],
    ["C", {"B", "D"}],
    [{"A", "B"}, {"D", "E"}],
    ["E", "A"],
]


def luce(scores):
    return np.prod(np.exp(scores) / np.cumsum(np.exp(scores)[::-1])[::-1])


def tournament(scores):
    below = np.arange(len(scores))[::-1]
    every = np.array(list(itertools.permutations(scores)))
    return np.exp(scores @ below - logsumexp(every @ below))


def gaussian(scores):
    grid, level = np.linspace(-9, 9, 1201), 1.0
    for score in scores[::-1]:
        density = np.exp(-((grid - score) ** 2)) / np.sqrt(np.pi)
        level = integrate.cumulative_simpson(level * density, x=grid, initial=0)
    return level[-1]


def consistent(row, unranked):
    blocks = [place if isinstance(place, set) else {place} for place in row]
    if unranked == "below":
        blocks.append(set(ITEMS).difference(*blocks))
    for parts in itertools.product(*map(itertools.permutations, blocks)):
        yield [ITEMS.index(item) for part in parts for item in part]


def differences(function, point, step=1e-5):
    moves = step * np.eye(len(point))
    return np.array([function(point + move) - function(point - move) for move in moves]) / (
        2 * step
    )


@pytest.mark.parametrize("unranked", ["below", "unseen"])
@pytest.mark.parametrize(
    ("model", "probability", "tolerance"),
    [
        (pf.PlackettLuce(ties="unordered"), luce, 1e-5),
        (pf.Thurstone(), gaussian, 2e-4),
        (pf.MallowsBradleyTerry(), tournament, 1e-10),
    ],
)
def test_rows_sum_over_every_consistent_order(model, probability, tolerance, unranked):
    counts = np.arange(1, 8)
    part = pf.Rankings.from_orderings(ROWS, ITEMS, unranked, counts=counts)
    exact = np.log([sum(probability(SCORES[o]) for o in consistent(row, unranked)) for row in ROWS])
    rows = model.ranking_term(Dataset(part), part).row_values(SCORES)
    assert rows == pytest.approx(exact, abs=tolerance)
    total = model.likelihood(Dataset(part)).value(SCORES)
    assert total == pytest.approx(exact @ counts, abs=tolerance * counts.sum())


def test_davidson_luce_is_a_choice_among_all_subsets():
    deltas = {1: 1, 2: 0.6, 3: 0.2}

    def weight(block):
        return deltas[len(block)] * np.exp(np.mean([SCORES[ITEMS.index(i)] for i in block]))

    exact = 0
    for row in ROWS:
        left = set(ITEMS)
        for block in map(set, row):
            options = [c for size in deltas for c in itertools.combinations(left, size)]
            exact += np.log(weight(block) / sum(map(weight, options)))
            left -= block
    data = Dataset(pf.Rankings.from_orderings(ROWS, ITEMS, "below"))
    theta = np.append(SCORES, np.log([0.6, 0.2]))
    assert pf.PlackettLuce(ties="davidson").likelihood(data).value(theta) == pytest.approx(exact)


@pytest.mark.parametrize(("block", "rest"), [(2, 1), (3, 400), (60, 1), (300, 2000)])
def test_a_large_unordered_tie_among_equals_is_a_binomial(block, rest):
    part = pf.Rankings.from_orderings([[set(range(block))]], range(block + rest), "below")
    term = pf.PlackettLuce().ranking_term(Dataset(part), part)
    exact = -math.log(math.comb(block + rest, block))
    assert term.value(np.zeros(block + rest)) == pytest.approx(exact, abs=2e-5)


@pytest.mark.parametrize("model", [pf.Thurstone(), pf.PlackettLuce()])
@pytest.mark.parametrize(("n", "top"), [(10, 10), (43, 43), (300, 300), (100, 20), (1000, 3)])
def test_long_rankings_of_equals_are_uniform(model, n, top):
    part = pf.Rankings.from_orderings([range(top)], range(n), "below")
    exact = math.lgamma(n - top + 1) - math.lgamma(n + 1)
    assert model.likelihood(Dataset(part)).value(np.zeros(n)) == pytest.approx(exact, abs=2e-4 * n)


def games():
    random = np.random.default_rng(1)
    table = pf.simulate.bradley_terry(
        dict(zip(ITEMS, SCORES, strict=True)), 300, tie=0.5, order_effect=0.3, seed=1
    )
    extra = {"length": random.normal(0, 50, 300), "count": random.integers(0, 4, 300)}
    return pf.Comparisons(table.to_table().assign(**extra), ITEMS)


def graded_games(**columns):
    table = games().to_table()
    margins = np.random.default_rng(2).integers(1, 4, 300) * ~table["tie"]
    return pf.Comparisons(table.assign(margin=margins, **columns), ITEMS)


def team_games():
    random = np.random.default_rng(3)
    lineups = [random.permutation(ITEMS).tolist() for _ in range(60)]
    table = {
        "winner": [lineup[: 1 + row % 3] for row, lineup in enumerate(lineups)],
        "loser": [lineup[3:] for lineup in lineups],
        "margin": random.integers(0, 3, 60),
        "count": random.integers(0, 3, 60),
    }
    return pf.Comparisons(table, ITEMS)


def shared_wins():
    table = games().to_table().drop(columns="tie")
    return pf.Comparisons(table.assign(win_share=np.linspace(0.5, 1, 300)), ITEMS)


def rankings(unranked):
    return pf.Rankings.from_orderings(ROWS, ITEMS, unranked, counts=np.arange(1, 8))


FEATURES = pd.DataFrame({"size": [1, 4, 2, 8, 5], "kind": list("xyxyy")}, ITEMS)
STRICT = pf.simulate.plackett_luce(18, 30, top=5, seed=1)
CASES = [
    (pf.BradleyTerry(covariates="length"), games()),
    (pf.BradleyTerry(ties="half", item_covariates=FEATURES), games()),
    (pf.BradleyTerry(), [games(), rankings("below"), rankings("unseen")]),
    (pf.BradleyTerry(covariates="length"), graded_games()),
    (pf.BradleyTerry(), [graded_games(), team_games()]),
    (pf.BradleyTerry(), shared_wins()),
    (pf.Thurstone(), team_games()),
    (
        pf.BradleyTerry(both_bad=True),
        graded_games(both_bad=lambda table: table["tie"] & (table.index % 2 == 0)),
    ),
    (pf.Thurstone(covariates="length"), games()),
    (pf.Thurstone(), [rankings("below"), rankings("unseen")]),
    (pf.PlackettLuce(ties="davidson"), [rankings("below"), rankings("unseen"), games()]),
    (pf.PlackettLuce(ties="unordered"), [rankings("below"), rankings("unseen")]),
    (pf.Thurstone(), pf.simulate.thurstone(5, 9, top=2, seed=1)),
    (pf.PlackettLuce(), STRICT),
    (
        pf.PlackettLuce(item_covariates=FEATURES.set_axis(range(5))),
        pf.simulate.plackett_luce(5, 50, top=3, seed=1),
    ),
    (pf.MallowsBradleyTerry(), [rankings("below"), rankings("unseen")]),
    (pf.MallowsBradleyTerry(), pf.simulate.plackett_luce(9, 5, top=3, seed=1)),
]


@pytest.mark.parametrize(("model", "data"), CASES)
@pytest.mark.parametrize("prior", [NormalPrior(2.0), GammaPrior(0.7)])
def test_derivatives(model, data, prior):
    data = Dataset(data)
    posterior = model.posterior(data)
    target = LogPosterior(posterior.likelihood, posterior.prior.with_priors([prior]))
    point = np.random.default_rng(2).normal(0, 0.8, target.size)
    value, gradient = target.evaluate(point)
    assert value == pytest.approx(target.value(point))
    nearby = np.array([point, point / 2])
    assert target.values(nearby) == pytest.approx([value, target.value(point / 2)])
    assert gradient == pytest.approx(differences(target.value, point), abs=1e-3)
    curvature = -differences(lambda at: target.evaluate(at)[1], point)
    assert target.information(point) == pytest.approx(curvature, abs=2e-3)
    if target.analytic:
        own = slice(target.likelihood.size)
        assert target.diagonal(point)[own] == pytest.approx(curvature.diagonal()[own], rel=1e-3)
    apart = model.likelihood(data, merge=False)
    assert apart.value(point) == pytest.approx(target.likelihood.value(point))
    for term in apart.terms:
        groups = np.arange(len(term.rows)) % 3
        each = term.group_gradients(point, groups, 3).toarray()
        assert each[1] == pytest.approx(term.take(groups == 1).gradient(point), abs=1e-3)


@pytest.mark.parametrize(("model", "data"), CASES)
def test_rows_can_be_reweighted_reindexed_and_merged(model, data):
    data = Dataset(data)
    likelihood = model.likelihood(data, merge=False)
    random = np.random.default_rng(4)
    n = len(data.items)
    theta = random.normal(0, 0.8, likelihood.size)
    for part, term in zip(data.parts, likelihood.terms, strict=True):
        assert term.weights == pytest.approx(part.row_weights[term.rows])
        rows = term.row_values(theta)
        assert term.value(theta) == pytest.approx(rows @ term.weights)

        weights = random.random(len(rows)) * (np.arange(len(rows)) != 1)
        reweighted = term.reweighted(weights)
        assert reweighted.row_values(theta) == pytest.approx(rows)
        slopes = differences(term.row_values, theta) @ weights
        assert reweighted.gradient(theta) == pytest.approx(slopes, abs=1e-3)
        assert reweighted.merged().value(theta) == pytest.approx(rows @ weights)

        # The odd rows of the data get scores of their own.
        other = np.append(random.normal(0, 0.8, n), theta[n:])
        doubled = term.reindexed(term.entries + n * (term.entry_rows % 2), 2 * n)
        longer = np.append(theta[:n], other)
        expected = np.where(term.rows % 2, term.row_values(other), rows)
        assert doubled.row_values(longer) == pytest.approx(expected, abs=1e-4)
        assert doubled.merged().gradient(longer) == pytest.approx(doubled.gradient(longer))


@pytest.mark.parametrize(("model", "data"), CASES)
def test_pieces_add_up_to_the_whole(model, data, monkeypatch):
    likelihood = model.likelihood(Dataset(data), merge=False)
    theta = np.random.default_rng(5).normal(0, 0.8, likelihood.size)

    def results(term):
        diagonal = np.zeros(len(theta))
        information = np.zeros((len(theta), len(theta)))
        term.add_diagonal(theta, diagonal)
        term.add_information(theta, information)
        found = term.values(theta[None]), term.row_values(theta), term.gradient(theta), diagonal
        return np.concatenate([*found, information.ravel()])

    wholes = [results(term) for term in likelihood.terms]
    monkeypatch.setattr(pieces, "PIECE_SECONDS", 1e-8)
    monkeypatch.setattr(pair_term, "_ROWS_AT_ONCE", 2)
    for term, whole in zip(likelihood.terms, wholes, strict=True):
        assert results(term) == pytest.approx(whole, abs=1e-6)


@pytest.mark.parametrize(
    ("model", "n_items", "n_rows", "tie", "most_rows"),
    [
        (pf.Thurstone(), 300, 200, 1, 80),
        (pf.Thurstone(), 100, 100, 20, 50),
        (pf.PlackettLuce(ties="davidson"), 300, 5000, 5, 3000),
        (pf.PlackettLuce(ties="unordered"), 300, 2000, 5, 1000),
        (pf.Thurstone(), 2, 10**6, 1, 600_000),
    ],
)
def test_out_of_time_only_the_first_rows_are_worked_on(
    model, n_items, n_rows, tie, most_rows, monkeypatch
):
    ranks = np.random.default_rng(1).random((n_rows, n_items)).argsort(axis=1) // tie + 1
    data = pf.Rankings(ranks).to_comparisons() if n_items == 2 else pf.Rankings(ranks)
    likelihood = model.likelihood(Dataset(data), merge=False)
    monkeypatch.setattr(pieces, "out_of_time", lambda: True)
    (term,) = likelihood.terms
    assert 0 < np.count_nonzero(term.row_values(np.zeros(likelihood.size))) <= most_rows


def test_out_of_time_only_the_first_normalizers_are_summed(monkeypatch):
    sets = Sets(np.arange(101) * 20, np.tile(np.arange(20, dtype=np.int32), 100), np.ones(100))
    monkeypatch.setattr(pieces, "out_of_time", lambda: True)
    logs = ExactNormalizers.of(sets).logs(np.zeros(20), np.zeros(20))
    assert 0 < np.count_nonzero(logs) <= 10


def test_the_probit_tie_is_the_band_around_zero():
    table = {"winner": list("ABA"), "loser": list("BAB"), "tie": [0, 0, 1], "count": [5, 2, 3]}
    likelihood = pf.Thurstone().likelihood(Dataset(pf.Comparisons(table)))
    win, loss = stats.norm.cdf([0.7 - 0.4, -0.7 - 0.4])
    exact = np.log([win, loss, 1 - win - loss]) @ [5, 2, 3]
    assert likelihood.value(np.array([0.7, 0, np.log(0.4)])) == pytest.approx(exact)


@pytest.mark.parametrize("spread", [0.0, 0.3, 3.0])
def test_the_normalizer_and_its_draws_agree_with_enumeration(spread):
    scores = spread * np.random.default_rng(3).normal(size=8)
    below = np.array(list(itertools.permutations(range(8))))
    gradient = np.zeros(8)
    one_set = Sets(np.array([0, 8]), np.arange(8, dtype=np.int32), np.ones(1))
    (log_z,) = ExactNormalizers.of(one_set).logs(scores, gradient)
    assert log_z == pytest.approx(logsumexp(below @ scores))
    assert gradient == pytest.approx(np.exp(below @ scores - log_z) @ below, abs=1e-9)
    drawn = 7 - draw_places(new_stream(1), scores, 3000)
    assert (abs(drawn.mean(axis=0) - gradient) < 4 * drawn.std(axis=0) / 3000**0.5 + 1e-3).all()


def test_the_simulated_normalizer_is_close_to_the_exact_one(monkeypatch):
    data = pf.simulate.mallows_bradley_terry(np.linspace(0.8, -0.8, 14), 30, seed=1)
    exact = pf.MallowsBradleyTerry().mle(data)
    monkeypatch.setattr(tournament_normalizers, "MOST_EXACT", 5)
    rough = pf.MallowsBradleyTerry().mle(data)
    assert "simulated" in rough.notes[0]
    assert (abs(rough.scores - exact.scores) < 0.3 * exact.standard_errors).all()
    assert rough.standard_errors.to_numpy() == pytest.approx(exact.standard_errors, rel=0.1)
    assert rough.log_likelihood == pytest.approx(exact.log_likelihood, abs=2)


@pytest.mark.parametrize("unranked", ["below", "unseen"])
@pytest.mark.parametrize("spread", [0.0, 1.0, 4.0])
@pytest.mark.parametrize("tied", [False, True])
def test_thurstones_windows_lose_nothing_even_of_contrary_rows(unranked, spread, tied):
    random = np.random.default_rng(1)
    lists = [random.permutation(30)[:length].tolist() for length in (30, 30, 12, 3, 2)]
    lists += [list(range(30)), list(range(29, -1, -1)), [set(range(30))]]
    if tied:
        lists += [
            [set(row[:4]), row[4], set(row[5:7]), set(row[7:20]), *row[20:]]
            for row in (lists[0], lists[5], lists[6])
        ]
    part = pf.Rankings.from_orderings(lists, range(30), unranked)
    term = pf.Thurstone().ranking_term(Dataset(part), part)
    thetas = np.linspace(spread, -spread, 30) + random.normal(0, 0.1, (3, 30))
    whole = term.take(slice(None))
    whole._layout.reach[:] = 100
    exact = [whole.value(theta) for theta in thetas]
    near, far = term.near(thetas[1]), term.near(3 - thetas[1] / 2)
    assert (near.anchor is None) == tied
    for each in term, near, far:
        assert each.values(thetas) == pytest.approx(exact, abs=1e-4)
        assert [each.value(theta) for theta in thetas] == pytest.approx(exact, abs=1e-4)
        assert each.gradient(thetas[0]) == pytest.approx(whole.gradient(thetas[0]), abs=1e-4)


@pytest.mark.parametrize(("first", "last", "apart"), [("AB", "CD", True), ("AB", "BCD", False)])
def test_separate_groups_are_found_beyond_the_first_rows(first, last, apart):
    data = pf.Rankings.from_orderings([list(first)] * 600 + [list(last)], unranked="unseen")
    likelihood = pf.PlackettLuce().likelihood(Dataset(data), merge=False)
    assert bool(separate_groups(likelihood, data.items)) == apart
