import itertools
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.data import Dataset
from preflearn.deadline import Deadline
from preflearn.models.aggregation import borda, linear_ordering, majorities

CYCLE = pf.Rankings.from_orderings(map(list, ["ABC", "BCA", "CAB"]))


def test_borda_with_an_item_that_nobody_listed():
    data = pf.Rankings.from_orderings([["A", "B"], ["C"]], list("ABCD"), "below", counts=[2, 2])
    found = pf.Borda().fit(data)
    assert found.consensus()["points"].to_dict() == {"A": 8, "C": 7, "B": 6, "D": 3}
    assert "shared the points" in found.notes[0]


def test_borda_ties_share_a_rank():
    found = pf.Borda().fit(CYCLE).consensus()
    assert (found["points"].tolist(), found["rank"].tolist()) == ([3, 3, 3], [1, 1, 1])


@pytest.mark.parametrize(
    ("ranks", "unranked", "agrees"),
    [
        ([2, None, 1, None, 2], "unseen", lambda r: r[2] < min(r[0], r[4])),
        ([1, None, 1, None, 3], "below", lambda r: max(r[0], r[2]) < r[4] == 3),
        ([4, None, 1, None, None], "gaps", lambda r: (r[0], r[2]) == (4, 1)),
    ],
)
def test_borda_averages_over_the_rankings_that_agree(ranks, unranked, agrees):
    complete = np.array(list(filter(agrees, itertools.permutations(range(1, 6)))))
    found = pf.Borda().fit(pf.Rankings([ranks], unranked))
    assert found.points.tolist() == pytest.approx(5 - complete.mean(axis=0))


def test_borda_on_pairs():
    pairs = pf.Comparisons({"winner": ["A"], "loser": ["B"], "count": [2]}, list("ABCD"))
    subsets = pf.Rankings.from_orderings([["A", "B"]] * 2, list("ABCD"), "unseen")
    assert pf.Borda().fit(pairs).points.equals(pf.Borda().fit(subsets).points)
    full = pf.simulate.plackett_luce(5, 9, seed=1)
    assert pf.Borda().fit(full.to_comparisons()).points.equals(pf.Borda().fit(full).points)


def test_several_kemeny_optima():
    found = pf.Kemeny().fit(CYCLE)
    assert "".join(found.consensus().index) in ("ABC", "BCA", "CAB")
    assert (found.distance, found.lower_bound, found.optimal, found.unique) == (4, 4, True, False)
    assert "not unique" in found.summary()


def tournament(n, seed, most):
    wins = np.random.default_rng(seed).integers(0, most + 1, (n, n)) * (1 - np.eye(n, dtype=int))
    a, b = np.nonzero(wins)
    return wins, pf.Comparisons({"winner": a, "loser": b, "count": wins[a, b]}, range(n))


def best_by_subsets(wins):
    """The least distance, and how many orders have it."""
    n = len(wins)
    member = (np.arange(2**n)[:, None] >> np.arange(n)) & 1
    added, least, ways = member @ wins.T, np.zeros(2**n), np.ones(2**n)
    for subset in range(1, 2**n):
        last = np.flatnonzero(member[subset])
        before = subset - (1 << last)
        costs = least[before] + added[subset, last]
        least[subset] = costs.min()
        ways[subset] = ways[before][costs == least[subset]].sum()
    return least[-1], ways[-1]


@pytest.mark.parametrize(("n", "most"), [(3, 2), (5, 3), (7, 9), (11, 2), (11, 30), (9, 10**11)])
@pytest.mark.parametrize("search", [True, False])
def test_kemeny_against_enumeration(n, most, search, monkeypatch):
    if not search:
        monkeypatch.setattr("preflearn.models.aggregation.linear_ordering.search", lambda *_: None)
    for seed in range(8):
        wins, data = tournament(n, seed, most)
        least, ways = best_by_subsets(wins)
        found = pf.Kemeny().fit(data)
        order = found.consensus().index
        assert np.tril(wins[np.ix_(order, order)]).sum() == found.distance == least
        assert (found.optimal, found.unique) == (True, ways == 1)


def test_kemeny_out_of_time_gives_a_bound():
    wins, data = tournament(60, 1, 3)
    found = pf.Kemeny().fit(data, max_seconds=0)
    assert (found.optimal, found.unique) == (False, None)
    assert np.minimum(wins, wins.T).sum() / 2 <= found.lower_bound < found.distance < wins.sum() / 2
    assert "Not proven" in found.summary()


def test_kemeny_on_potatoes_has_the_least_kendall_distance(shared):
    table = pd.read_csv(shared / "data/rankings/potato_visual.csv")
    found = pf.Kemeny().fit(pf.Rankings(table))
    assert found.optimal
    assert found.distance == sum(
        pf.distance(row, found.ranks, "kendall") for row in table.to_numpy()
    )


@pytest.mark.parametrize("unranked", ["below", "unseen"])
def test_borda_adds_up_over_pieces(monkeypatch, unranked):
    rng = np.random.default_rng(0)
    ranks = np.where(rng.random((60, 5)) < 0.5, np.nan, rng.integers(1, 6, (60, 5)))
    ranks[[0, 1, 30, -1]] = np.nan
    counts = rng.integers(1, 4, 60)
    expected = sum(
        count * pf.Borda().fit(pf.Rankings([row], unranked)).points
        for row, count in zip(ranks, counts, strict=True)
        if not np.isnan(row).all()
    )
    monkeypatch.setattr(borda, "_ENTRIES_AT_ONCE", 7)
    found = pf.Borda().fit(pf.Rankings(ranks, unranked, counts))
    assert found.points.tolist() == pytest.approx(expected.tolist())


def mixed_data():
    ranks = np.random.default_rng(0).integers(1, 5, (30, 4)).astype(float)
    ranks[::3, 1] = ranks[::4, 2] = np.nan
    games = {"winner": list("EABE"), "loser": list("AEEC"), "tie": [0, 0, 1, 0], "count": 3}
    return [
        pf.Rankings(pd.DataFrame(ranks, columns=list("ABCD")), "below"),
        pf.Rankings(pd.DataFrame(ranks, columns=list("DEBA")), "unseen"),
        pf.Comparisons(games),
    ]


def test_wins_add_up_over_slices_and_parts(monkeypatch):
    monkeypatch.setattr(majorities, "_PAIRS_AT_ONCE", 100)
    monkeypatch.setattr(majorities, "_COMPARISONS_AT_ONCE", 3)
    top, subsets, games = parts = mixed_data()
    data = Dataset(parts)
    expected = pd.DataFrame(0.0, data.items, data.items)
    for part in (top.to_comparisons(), subsets.to_comparisons(), games):
        for row in np.flatnonzero(~part.ties):
            pair = part.items[part.winners[row]], part.items[part.losers[row]]
            expected.loc[pair] += part.counts[row]
    assert (majorities.count_wins(data, Deadline(np.inf)) == expected.to_numpy()).all()


@pytest.fixture
def no_time(monkeypatch):
    monkeypatch.setattr("preflearn.deadline.GRACE_SECONDS", 0)


def test_kemeny_stops_counting_when_the_time_is_up(monkeypatch, no_time):
    slices = []
    monkeypatch.setattr(majorities, "_PAIRS_AT_ONCE", 100)
    monkeypatch.setattr(majorities, "add_wins", lambda *given, **_: slices.append(given))
    data = pf.simulate.mallows(100, 6, seed=1)
    found = pf.Kemeny().fit(data, max_seconds=0)
    assert len(slices) == 1
    assert (found.distance, found.optimal) == (None, False)
    assert found.consensus().index.equals(pf.Borda().fit(data).consensus().index)
    assert "order of the Borda count" in found.notes[-1]


def test_kemeny_starts_no_search_when_the_time_is_up(monkeypatch, no_time):
    searches = []
    monkeypatch.setattr(linear_ordering, "search", lambda *given: searches.append(given))
    assert not pf.Kemeny().fit(CYCLE, max_seconds=0).optimal
    assert not searches


def test_kemeny_does_not_wait_for_a_solver_that_overruns(monkeypatch):
    released = threading.Event()

    def stuck(*_, **__):
        limit.stop()
        released.wait()

    monkeypatch.setattr("scipy.optimize.milp", stuck)
    with Deadline(np.inf).applied() as limit:
        found = pf.Kemeny().fit(CYCLE)
    released.set()
    assert (found.distance, found.optimal) == (4, False)


def test_kemeny_lists_no_pairs():
    data = pf.simulate.plackett_luce(1100, 10, seed=1)
    pf.Kemeny().fit(CYCLE)
    tracemalloc.start()
    pf.Kemeny().fit(data, max_seconds=0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 32 * data.n_items**2
