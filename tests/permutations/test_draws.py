import math
from itertools import permutations

import numpy as np
import pytest
from scipy import stats

from preflearn.compiled.random import new_stream
from preflearn.permutations import draws, tableaux
from preflearn.permutations.distances import DISTANCES, SPEARMAN, ULAM, from_identity
from preflearn.permutations.draws import draw_mallows
from preflearn.permutations.partition import (
    alpha_for_agreement,
    log_variance,
    mean_distance,
    partition_table,
)

each_distance = pytest.mark.parametrize("code", range(6), ids=DISTANCES)


def assert_frequencies(observed, weights):
    expected = weights / weights.sum() * observed.sum()
    rare = expected < 10
    if rare.any():
        observed = np.append(observed[~rare], observed[rare].sum())
        expected = np.append(expected[~rare], expected[rare].sum())
    assert stats.chisquare(observed, expected).pvalue > 1e-4


def assert_matches_enumeration(n, rate, code):
    every = np.array(list(permutations(range(n))))
    digits = n ** np.arange(n)
    drawn = draw_mallows(new_stream(1), n, rate, code, 40_000)
    observed = np.bincount(drawn @ digits, minlength=n**n)[every @ digits]
    assert observed.sum() == len(drawn)
    assert_frequencies(observed, np.exp(-rate * from_identity(every, code)))


@each_distance
@pytest.mark.parametrize(("n", "rate"), [(2, 0.4), (3, 1.0), (5, 0.0), (5, 0.7), (6, 0.2)])
def test_each_ranking_has_its_probability(code, n, rate):
    assert_matches_enumeration(n, rate, code)


@pytest.mark.parametrize("code", [SPEARMAN, ULAM])
@pytest.mark.parametrize("rate", [0.0, 0.15, 1.0])
def test_the_chains_for_many_items_match_enumeration(monkeypatch, code, rate):
    monkeypatch.setattr(draws, "_MOST_SUBSET_ITEMS", 0)
    monkeypatch.setattr(tableaux, "_MOST_LISTED_ITEMS", 0)
    assert_matches_enumeration(6, rate, code)


@pytest.mark.parametrize("rate", [0.0, 2.0])
def test_the_shape_chain_matches_the_hook_formula(monkeypatch, rate):
    # The distance fixes only the first row. The longest decreasing subsequence sees the rest.
    monkeypatch.setattr(tableaux, "_MOST_LISTED_ITEMS", 0)
    shapes, log_counts = tableaux.list_shapes(30)
    weights = np.bincount((shapes > 0).sum(axis=1), np.exp(log_counts + rate * shapes[:, 0]))
    drawn = draw_mallows(new_stream(2), 30, rate, ULAM, 10_000)
    heights = 30 - from_identity(drawn[:, ::-1], ULAM)
    assert_frequencies(np.bincount(heights, minlength=31), weights)


@each_distance
@pytest.mark.parametrize(("n", "count"), [(20, 20_000), (45, 2000), (400, 150)])
@pytest.mark.parametrize("level", [0.03, 0.5, 0.97])
def test_distances_have_the_mean_and_variance_of_the_table(code, n, count, level):
    rate = alpha_for_agreement(n, level, code) / n
    drawn = draw_mallows(new_stream(3), n, rate, code, count)
    assert (np.sort(drawn, axis=1) == np.arange(n)).all()
    table = partition_table(n, code)
    variance = math.exp(log_variance(table, math.log(rate)))
    errors = from_identity(drawn, code) - mean_distance(table, math.log(rate))
    assert abs(errors.mean()) < 4 * math.sqrt(variance / count)
    assert abs((errors**2).mean() - variance) < 4.5 * stats.sem(errors**2)


@each_distance
@pytest.mark.parametrize("n", [1, 2, 40])
def test_limiting_cases(code, n):
    assert (draw_mallows(new_stream(4), n, math.inf, code, 20) == np.arange(n)).all()
    assert draw_mallows(new_stream(4), n, 1.0, code, 0).shape == (0, n)


@each_distance
def test_a_stream_gives_one_sequence_of_draws(code):
    stream = new_stream(5)
    first = draw_mallows(stream, 12, 0.1, code, 5)
    assert (first == draw_mallows(new_stream(5), 12, 0.1, code, 5)).all()
    assert (first != draw_mallows(stream, 12, 0.1, code, 5)).any()


@pytest.mark.parametrize(("n", "rate"), [(0, 1.0), (10_001, 1.0), (5, -1.0), (5, math.nan)])
def test_bad_options_are_refused(n, rate):
    with pytest.raises(ValueError, match="must be"):
        draw_mallows(new_stream(6), n, rate, 0, 1)
