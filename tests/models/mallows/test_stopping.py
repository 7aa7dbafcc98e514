"""Work ends soon after the time is out. It is counted in random numbers, and never timed."""

import math
import threading

import numpy as np
import pytest

import preflearn as pf
from preflearn import simulate, stopping
from preflearn.compiled import kernel
from preflearn.compiled.random import new_stream
from preflearn.data import Dataset
from preflearn.deadline import Deadline
from preflearn.models.mallows import conversion, individuals
from preflearn.models.mallows.samplers.guess import GuessSampler

N_ITEMS = 40
# The last word of a stream counts the numbers drawn from it.
DRAWN = 3


def everyone():
    return simulate.mallows(400, N_ITEMS, 6, seed=1)


def over_time():
    lists = np.argsort(everyone().to_table().to_numpy())[:, :5].tolist()
    return pf.Rankings.from_orderings(lists, range(N_ITEMS), "below", time=np.arange(400) % 8)


CASES = {
    "table": (pf.Mallows(), everyone),
    "Kendall's table": (pf.Mallows("kendall"), lambda: simulate.top_k(everyone(), 5)),
    "Cayley's swaps": (pf.Mallows("cayley"), everyone),
    "Hamming's swaps": (pf.Mallows("hamming"), lambda: simulate.top_k(everyone(), 5)),
    "Ulam's insertions": (pf.Mallows("ulam"), everyone),
    "Ulam's tails": (pf.Mallows("ulam"), lambda: simulate.top_k(everyone(), 5)),
    "marginal": (pf.Mallows("cayley"), lambda: simulate.gaps(everyone(), 36, seed=1)),
    "marginal mixture": (pf.Mallows(clusters=2), everyone),
    "latent": (pf.Mallows(), lambda: simulate.top_k(everyone(), 5)),
    "latent mixture": (pf.Mallows(clusters=2), lambda: simulate.pairs(everyone(), 30, seed=1)),
    "mistakes": (pf.Mallows("ulam"), lambda: simulate.pairs(everyone(), 30, theta=0.1, seed=1)),
    "over time": (pf.DynamicMallows(), over_time),
}


def overrun():
    return Deadline(-math.inf).applied()


@pytest.mark.parametrize("case", [*CASES, "sort"])
def test_a_warm_up_and_its_steps_end_at_once(case):
    model, data = CASES.get(case, (pf.NoisySort(), CASES["mistakes"][1]))
    sampler = model.posterior(Dataset(data())).sampler
    state = sampler.start(new_stream(1))
    before = state.stream[DRAWN]
    with overrun():
        sampler.warm_up(state)
        # The runner's slices bound the sort's own steps, which take milliseconds at most.
        draws = sampler.advance(state, 2, 1000) if case in CASES else {"consensus": state.order + 1}
    # Less than one sweep would take, apart from a shuffle.
    assert state.stream[DRAWN] - before < 2 * N_ITEMS
    assert (np.sort(draws["consensus"]) == np.arange(1, N_ITEMS + 1)).all()


@pytest.mark.parametrize("case", CASES)
def test_a_fit_stopped_in_its_set_up_answers_sensibly_and_keeps_nothing_partial(case, monkeypatch):
    monkeypatch.setattr(conversion, "_RANKS_IN_A_BATCH", 10_000)
    model, data = CASES[case]
    with overrun(), pytest.raises(pf.NotConverged) as stopped:
        model.fit(data(), seed=1)
    fit = stopped.value.fit
    assert "alpha" in fit.summary()
    mean_ranks = fit.consensus()["mean_rank"].sort_index()
    assert np.corrcoef(mean_ranks, np.arange(N_ITEMS))[0, 1] > 0.6
    if case == "over time":
        assert fit.posterior.sampler.problem.period_people.sum() == 400
    else:
        assert fit.posterior.profiles.n_people == 400
        assert not isinstance(fit.posterior.sampler, GuessSampler)


def test_conversion_ends_after_one_batch(monkeypatch):
    monkeypatch.setattr(conversion, "_RANKS_IN_A_BATCH", 10 * N_ITEMS)
    with overrun():
        assert len(conversion.profiles_of(Dataset(everyone()), mistakes=False)) == 10


def test_a_batch_at_a_time_gives_the_same_profiles_and_edges(monkeypatch):
    full = simulate.mallows(40, 12, 3, seed=1)
    data = [simulate.stars(full, 8, seed=1), simulate.top_k(full, 2)]

    def laid_out():
        problem = pf.Mallows("ulam").posterior(Dataset(data)).sampler.stepper.problem
        starts, *columns = problem.whole.edges
        items = np.arange(12).repeat(np.diff(starts))
        edges = sorted(zip(items, *columns, strict=True))
        return problem.whole.blocks.tolist(), problem.columns.alike.tolist(), edges

    at_once = laid_out()
    monkeypatch.setattr(conversion, "_RANKS_IN_A_BATCH", 1000)
    monkeypatch.setattr(stopping.batches, "__defaults__", (50,))
    assert laid_out() == at_once
    assert at_once[2]


@kernel
def spin(stop, turns):
    while not stop[0]:
        turns[0] += 1


def test_a_running_kernel_is_stopped_from_another_thread():
    stop, turns = stopping.new_flag(), np.zeros(1, dtype=np.int64)
    with Deadline(math.inf).applied() as deadline:

        def stop_once_it_runs():
            while turns[0] == 0:
                pass
            deadline.stop()

        watcher = threading.Thread(target=stop_once_it_runs)
        watcher.start()
        stopping.run_stoppable(stop, math.inf, spin, stop, turns)
    watcher.join()
    assert stop[0]


@pytest.mark.parametrize("distance", ["footrule", "ulam"])
def test_an_unconverged_fit_spends_little_on_own_rankings(distance, monkeypatch):
    monkeypatch.setattr(individuals, "PROMPT_SECONDS", 1e-6)
    data = simulate.top_k(everyone(), 5)
    with overrun(), pytest.raises(pf.NotConverged) as stopped:
        pf.Mallows(distance).fit(data, seed=1)
    fit = stopped.value.fit
    ranks = fit.rank_sample(assessor=0).ranks
    assert (len(ranks), fit.individuals.most_steps) == (8, 1)
    given = data.to_table().loc[0].dropna()
    assert (ranks[:, given.index] == given.to_numpy()).all()
    assert len(fit.recommend(2)) == 800
