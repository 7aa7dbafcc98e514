from itertools import combinations, permutations

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import preflearn as pf
from preflearn.permutations.distances import DISTANCES


def ordering(ranks):
    return tuple(np.argsort(ranks))


def swapped(order, i, j):
    order = list(order)
    order[i], order[j] = order[j], order[i]
    return tuple(order)


def moved(order, i, j):
    order = list(order)
    order.insert(j, order.pop(i))
    return tuple(order)


MOVES = {
    "kendall": lambda order: [swapped(order, i, i + 1) for i in range(4)],
    "cayley": lambda order: [swapped(order, i, j) for i, j in combinations(range(5), 2)],
    "ulam": lambda order: [moved(order, i, j) for i, j in permutations(range(5), 2)],
}
triples = st.integers(1, 40).flatmap(lambda n: st.tuples(*[st.permutations(range(1, n + 1))] * 3))


@pytest.mark.parametrize("name", MOVES)
def test_distance_is_the_least_number_of_moves(name):
    start = [3, 1, 5, 2, 4]
    steps, queue = {ordering(start): 0}, [ordering(start)]
    for order in queue:
        for following in MOVES[name](order):
            if following not in steps:
                steps[following] = steps[order] + 1
                queue.append(following)
    every = list(permutations(range(1, 6)))
    assert pf.distance(every, start, name).tolist() == [steps[ordering(row)] for row in every]


@given(triples)
def test_distances_that_sum_over_items(rankings):
    a, b, _ = np.array(rankings)
    assert pf.distance(a, b) == np.abs(a - b).sum()
    assert pf.distance(a, b, "spearman") == ((a - b) ** 2).sum()
    assert pf.distance(a, b, "hamming") == (a != b).sum()


@given(triples, st.sampled_from(DISTANCES))
def test_symmetric_and_blind_to_labels(rankings, name):
    a, b, relabel = np.array(rankings)
    value = pf.distance(a, b, name)
    assert value == pf.distance(b, a, name) == pf.distance(a[relabel - 1], b[relabel - 1], name)
    assert (value == 0) == (a == b).all()


def test_ulam_compares_orderings_and_not_rank_vectors():
    assert pf.distance([1, 2, 4, 3], [1, 3, 4, 2], "ulam") == 1


def test_long_rankings_do_not_overflow():
    n = 100_000
    up = np.arange(1, n + 1)
    expected = [n * n // 2, (n**3 - n) // 3, n * (n - 1) // 2, n // 2, n, n - 1]
    assert [pf.distance(up, up[::-1], name) for name in DISTANCES] == expected


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_labels_are_matched(table):
    consensus = pd.Series({"c": 3, "a": 1, "b": 2})
    assert pf.distance(consensus, {"a": 1, "b": 2, "c": 3}) == 0
    rows = table({"a": [1, 3], "b": [2, 2], "c": [3, 1]})
    assert pf.distance(rows, consensus).tolist() == pf.distance(consensus, rows).tolist() == [0, 4]


def test_rows_are_paired():
    assert pf.distance([[1, 2], [2, 1]], [[2.0, 1.0], [2.0, 1.0]]).tolist() == [2, 0]
    assert type(pf.distance([1, 2], [2, 1])) is int


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ([0, 1, 2], [1, 2, 3], "a must hold each rank from 1 to 3 once, but has no 3"),
        ([1, 2, 3], [1, 1, 3], "b must hold each rank .* no 2"),
        ([[1, 2], [1, np.nan]], [1, 2], "Row 2 of a"),
        ([1, 2.5, 3], [1, 2, 3], "no 2"),
        (["x", "y"], [1, 2], "a number for each item"),
        ([], [], "a number for each item"),
        ([[1, 2], [1]], [1, 2], "a number for each item"),
        ([1, 2], [1, 2, 3], "2 items and b ranks 3"),
        ([[1, 2]] * 2, [[1, 2]] * 3, "2 rankings and b has 3"),
        ({"x": 1, "y": 2}, {"x": 1, "z": 2}, "only one has 'y', 'z'"),
        (pd.Series([1, 2], ["x", "x"]), {"x": 1, "y": 2}, "repeated"),
    ],
)
def test_bad_rankings_are_refused(a, b, message):
    with pytest.raises(pf.DataError, match=message):
        pf.distance(a, b)


def test_a_misspelt_distance_gets_a_suggestion():
    with pytest.raises(ValueError, match="Did you mean 'kendall'"):
        pf.distance([1], [1], "kendal")
