"""The latent sampler's moves, one at a time, against the definitions."""

import numpy as np
import pandas as pd
import pytest
from enumeration import DISTANCES, agrees, all_rankings, answers, assert_mean, mallows_matrix
from scipy.special import logit

import preflearn as pf
from preflearn.compiled import kernel
from preflearn.compiled.random import new_stream
from preflearn.data import Dataset
from preflearn.inference.mode_search import MOST_MODES, Modes
from preflearn.models.mallows.choose_sampler import choose_moves
from preflearn.models.mallows.likelihood.mistakes import FORBIDDEN
from preflearn.models.mallows.parameters import Parameters
from preflearn.models.mallows.samplers.latent import near_ties, swaps
from preflearn.models.mallows.samplers.latent.kernels import HOLD
from preflearn.models.mallows.samplers.latent.stepper import Stepper

SLIP = 0.2


@kernel
def measure(distance, group, order, p, q, soft, space):
    swaps.measure(distance, group, order, p, q, soft, space)


def settled(model, data, alpha):
    """A stepper, and a walker at the consensus 0, 1, ... with mistakes at the rate `SLIP`."""
    posterior = model.posterior(Dataset(data))
    profiles, options = posterior.profiles.one_each(even_complete=True), posterior.options
    stepper = Stepper(profiles, options, choose_moves(profiles, options))
    n = len(data.items)
    mistakes = np.log([-logit(SLIP), 1])
    walker = stepper.new_walker(
        Parameters(np.arange(n)[None], np.log([alpha / n]), np.zeros(1), mistakes)
    )
    stepper.run(new_stream(1), walker, stepper.effort(walker, HOLD), 40)
    stepper.tune(walker)
    return stepper, walker


@pytest.mark.parametrize("mistakes", ["none", "bernoulli"])
@pytest.mark.parametrize(
    ("n", "pairs", "bit_sets"), [(16, 20, True), (37, 60, True), (37, 3, False)]
)
def test_a_swap_is_priced_by_its_distance_and_its_mistakes(n, pairs, bit_sets, mistakes):
    data = pf.simulate.pairs(pf.simulate.mallows(20, n, seed=1), pairs, seed=1)
    stepper, walker = settled(pf.Mallows("cayley", mistakes=mistakes), data, n)
    group, (space, _, _) = stepper.cluster(walker, 0)
    assert bool(group.bit_sets.size) == bit_sets
    who, winners, losers = data.assessor_codes, data.winners, data.losers
    before, order = group.ranks[:, :20].T, walker.parameters.orders[0]
    for p, q in np.sort(np.random.default_rng(0).permuted(np.tile(order, (30, 1)), axis=1)[:, :2]):
        measure(stepper.problem.distance, group, order, p, q, stepper.soft, space)
        after = before.copy()
        after[:, [p, q]] = before[:, [q, p]]
        far = [pf.distance(ranks + 1, order + 1, "cayley") for ranks in (before, after)]
        assert space.change[:20].tolist() == (far[1] - far[0]).tolist()
        wrong = [np.bincount(who, r[who, winners] > r[who, losers]) for r in (before, after)]
        if stepper.soft:
            expected = -logit(SLIP) * (wrong[1] - wrong[0])
            np.testing.assert_allclose(space.penalty[:20], expected, atol=1e-4)
        else:
            assert (space.penalty[:20] >= FORBIDDEN).tolist() == (wrong[1] > 0).tolist()


@pytest.mark.parametrize("alpha", [1e-9, 0.5, 4, 12])
@pytest.mark.parametrize("move", ["demons", "neighbour_swaps"])
def test_own_rankings_under_demons_are_exact_and_independent(move, alpha):
    people, n = 200, 6
    if move == "demons":
        row = [np.nan] * (n - 1) + [1]
        data, allowed = pf.Rankings([row] * people, "below"), agrees(row, "below")
    else:
        pairs = [(5, 0), (1, 2), (1, 3), (4, 3)]
        rows = [(who, *pair) for who in range(people) for pair in pairs]
        table = pd.DataFrame(rows, columns=["assessor", "winner", "loser"])
        data, allowed = pf.Comparisons(table, range(n)), answers(n, pairs)
    stepper, walker = settled(pf.Mallows(), data, alpha)
    assert getattr(stepper.moves, move)
    far = np.abs(all_rankings(n) - all_rankings(n)[0]).sum(axis=1)
    law = allowed * np.exp(-alpha / n * far)
    law /= law.sum()
    stream, totals = new_stream(2), []
    for _ in range(2000):
        stepper.run(stream, walker, stepper.effort(walker, HOLD), 4)
        totals.append(np.abs(walker.ranks[:, :people].T - np.arange(n)).sum())
    offsets = np.reshape(totals, (4, -1)) - people * (law @ far)
    assert_mean(offsets, 0)
    assert_mean(offsets**2, people * (law @ far**2 - (law @ far) ** 2))


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("mistakes", ["none", "bernoulli"])
def test_the_weight_of_a_crossing_is_the_likelihood_ratio_on_average(distance, mistakes):
    pairs = [(1, 3), (0, 2)]
    rows = [(who, *pair) for who in range(20_000) for pair in pairs]
    data = pf.Comparisons(pd.DataFrame(rows, columns=["assessor", "winner", "loser"]), range(4))
    stepper, walker = settled(pf.Mallows(distance, mistakes=mistakes), data, 2)
    laws = mallows_matrix(4, distance, 2) @ answers(4, pairs, logit(SLIP * stepper.soft))
    for pair in range(len(stepper.pairs)):
        weights, crossed = near_ties.crossed(new_stream(2, pair), stepper, walker, 0, pair, 4)
        other = (
            all_rankings(4).tolist().index((np.argsort(crossed.parameters.orders[0]) + 1).tolist())
        )
        ratios = np.exp(weights[:20_000])
        limit = 4.5 * ratios.std() / np.sqrt(20_000)
        assert limit < 0.02
        assert ratios.mean() == pytest.approx(laws[other] / laws[0], abs=limit + 1e-6)


def two_equal_items(people, tied):
    """Comparisons that stay the same when two items trade names."""
    half = pf.simulate.pairs(pf.simulate.mallows(people // 2, 5, 4, seed=0), 3, theta=0.1, seed=0)
    names = np.arange(5)
    names[tied] = tied[::-1]
    columns = {
        "assessor": np.append(half.assessor_codes, people + half.assessor_codes),
        "winner": np.append(half.winners, names[half.winners]),
        "loser": np.append(half.losers, names[half.losers]),
    }
    return pf.Comparisons(columns, range(5))


def test_a_crowd_does_not_freeze_a_tie():
    fit = pf.Mallows(mistakes="bernoulli").fit(
        two_equal_items(500, [1, 2]), seed=1, chains=2, min_ess=100
    )
    ranks = fit.draws["consensus"]
    assert fit.run.chains[0].state.walker.crossings.chances[0, 1] > 0
    assert_mean(ranks[..., 1] < ranks[..., 2], 0.5)


@pytest.mark.parametrize(("distance", "tied"), [("footrule", [1, 2]), ("hamming", [0, 3])])
def test_chains_start_on_both_sides_of_a_tie_too_costly_to_cross(monkeypatch, distance, tied):
    monkeypatch.setattr(near_ties, "_LONGEST_SECONDS", 0)
    data = Dataset(two_equal_items(3000, tied))
    sampler = pf.Mallows(distance, mistakes="bernoulli").posterior(data).sampler
    states = [sampler.start(new_stream(1, chain)) for chain in range(2)]
    for _ in range(2):
        for state in states:
            while not sampler.warm_up(state):
                pass
        sampler.confer(states)
    ranks = np.argsort([state.walker.parameters.orders[0] for state in states])[:, tied]
    assert sorted(ranks[:, 0] < ranks[:, 1]) == [False, True]


@pytest.mark.parametrize("misjudged", [0, 60])
def test_estimated_heights_lose_no_mode_of_equal_mass(misjudged):
    names = np.array([0, 5, 6, 3, 4, 1, 2, 7])
    full = pf.simulate.mallows(5000, 8, 3, consensus=np.arange(1, 9), seed=1)
    half = pf.simulate.top_k(full, 4).to_table()[full.items].to_numpy(float)
    data = Dataset(pf.Rankings(np.vstack([half, half[:, names]]), "below"))
    sampler = pf.Mallows("ulam").posterior(data).sampler
    landscape = sampler.landscape
    states = [sampler.start(new_stream(1, chain)) for chain in range(2)]
    point = landscape.fresh(states[0].stream)
    height = landscape.climb(states[0].stream, point, -np.inf)
    image = point.copy()
    landscape.split(image).orders[:] = names[landscape.split(point).orders.astype(int)]
    # Both chains took the same one of the two for the better.
    for state in states:
        state.search.modes = Modes(np.array([height + misjudged, height]), np.array([point, image]))
    sampler.confer(states)
    ranks = np.argsort([state.walker.parameters.orders[0] for state in states])
    assert sorted(ranks[:, 1] < ranks[:, 5]) == [False, True]


def test_a_chain_keeps_a_rival_mode_for_which_the_pool_has_no_room():
    data = Dataset(pf.simulate.top_k(pf.simulate.mallows(30, 8, 3, seed=1), 3))
    sampler = pf.Mallows().posterior(data).sampler
    states = [sampler.start(new_stream(1, chain)) for chain in range(2)]
    points = np.array([sampler.landscape.fresh(states[0].stream) for _ in range(MOST_MODES + 1)])
    orders = sampler.landscape.split(points).orders
    orders[:, 0] = all_rankings(8)[: len(points)].argsort()
    states[0].search.modes = Modes(np.zeros(MOST_MODES), points[:-1])
    states[1].search.modes = Modes(np.array([-1.0]), points[-1:])
    sampler.confer(states)
    np.testing.assert_array_equal(states[1].walker.parameters.orders, orders[-1])
