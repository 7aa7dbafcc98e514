import json
import math
from itertools import permutations

import numpy as np
import pytest
from scipy.special import logsumexp

import preflearn as pf
from preflearn.permutations import draws, exact, spearman, tableaux, ulam
from preflearn.permutations.distances import DISTANCES, KENDALL, ULAM, from_identity
from preflearn.permutations.partition import (
    agreement,
    alpha_for_agreement,
    log_variance,
    log_z,
    mean_distance,
    partition_table,
    rate_for_mean_distance,
)
from preflearn.permutations.spearman_counts import count_rankings

each_distance = pytest.mark.parametrize("code", range(6), ids=DISTANCES)


def read(table, log_rates):
    return np.array(
        [[f(table, t) for t in log_rates] for f in (log_z, mean_distance, log_variance)]
    )


def test_reference_values(shared):
    for case in json.loads((shared / "reference/log_partition.json").read_text()):
        value = pf.log_partition(case["n_items"], case["alpha"], case["distance"])
        assert value == pytest.approx(case["log_z"], abs=1e-8), case


@each_distance
@pytest.mark.parametrize("n", [2, 3, 4, 7, 8])
def test_table_matches_enumeration_at_every_rate(code, n):
    counts = np.bincount(from_identity(np.array(list(permutations(range(n)))), code))
    distances, log_rates = np.arange(len(counts)), np.linspace(-40, 5.5, 300)
    weights = counts * np.exp(-np.exp(log_rates)[:, None] * distances)
    chances = weights / weights.sum(axis=1, keepdims=True)
    mean = chances @ distances
    variance = (chances * (distances - mean[:, None]) ** 2).sum(axis=1)
    found = read(partition_table(n, code), log_rates)
    np.testing.assert_allclose(found[0], np.log1p(weights[:, 1:].sum(axis=1)), rtol=1e-12)
    np.testing.assert_allclose(found[1], mean, rtol=1e-10)
    np.testing.assert_allclose(found[2], np.log(variance), atol=1e-7)


@each_distance
@pytest.mark.parametrize("n", [24, 25, 61, 1001])
def test_smooth_monotone_and_convex(code, n):
    log_rates = np.linspace(-3 * math.log(n), 4.5, 3000)
    rates = np.exp(log_rates)
    level, mean, log_var = read(partition_table(n, code), log_rates)
    assert np.isfinite(log_var).all()
    # A convex function's chords have slopes between those at their ends.
    chords = -np.diff(level) / np.diff(rates)
    slack = 1e-10 * level[1:] / np.diff(rates)
    assert (np.diff(mean) < 0).all()
    assert (chords < mean[:-1] + slack).all()
    assert (chords > mean[1:] - slack).all()


@each_distance
@pytest.mark.parametrize("n", [25, 300, 3000])
def test_both_limits(code, n):
    table = partition_table(n, code)
    assert log_z(table, -1e300) == pytest.approx(math.lgamma(n + 1), rel=1e-11)
    nearest, count = [
        (2, n - 1),
        (2, n - 1),
        (1, n - 1),
        (1, math.comb(n, 2)),
        (2, math.comb(n, 2)),
        (1, (n - 1) ** 2),
    ][code]
    for rate in 50, 300:
        expected = math.log(count) - nearest * rate
        assert math.log(log_z(table, math.log(rate))) == pytest.approx(expected, abs=1e-9)
    assert log_z(table, 1e300) == mean_distance(table, 1e300) == 0
    assert -math.inf < log_variance(table, 1e300) < -1e100


@pytest.mark.parametrize("n", [30, 1000, 10_000])
def test_moments_of_random_rankings(n):
    harmonic = 1 / np.arange(1, n + 1)
    moments = [
        ((n * n - 1) / 3, (n + 1) * (2 * n * n + 7) / 45),
        ((n**3 - n) / 6, n * n * (n + 1) ** 2 * (n - 1) / 36),
        (n * (n - 1) / 4, n * (n - 1) * (2 * n + 5) / 72),
        (n - harmonic.sum(), (harmonic - harmonic**2).sum()),
        (n - 1, 1),
    ]
    for code, (mean, variance) in enumerate(moments):
        table = partition_table(n, code)
        assert mean_distance(table, -100.0) == pytest.approx(mean, rel=1e-8)
        assert log_variance(table, -100.0) == pytest.approx(math.log(variance), abs=1e-5)


def test_hamming_through_its_sharp_transition():
    n = 10_000
    rates = math.log(n) + np.linspace(-0.2, 0.2, 41)
    j = np.arange(n + 1)
    terms = j * np.log(np.expm1(rates))[:, None] - [math.lgamma(k + 1) for k in j]
    expected = math.lgamma(n + 1) - n * rates + logsumexp(terms, axis=1)
    np.testing.assert_allclose(pf.log_partition(n, n * rates, "hamming"), expected, atol=1e-8)


@pytest.mark.parametrize(("n", "rate"), [(101, 0.3), (2001, 0.002), (6000, 1e-5), (6000, 0.01)])
def test_footrule_matches_the_whole_scan_in_logs(n, rate):
    ahead = np.full((n + 1, n // 2 + 3), -1e300)
    draws._weigh_arcs(rate, np.log(np.arange(n + 2).clip(1e-300)), ahead)
    assert exact.footrule(n, np.array([rate]))[0] == pytest.approx(ahead[0, 1], rel=1e-12)


@pytest.mark.parametrize("n", [9, 16, 21, 30])
def test_ulam_counts_match_the_hook_formula(n):
    shapes, log_counts = tableaux.list_shapes(n)
    expected = np.bincount(n - shapes[:, 0], np.exp(log_counts))
    found, mode = np.exp(ulam.log_counts(n)), expected.argmax()
    np.testing.assert_allclose(found[:mode], expected[:mode], rtol=1e-12)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12 * expected.sum())


@pytest.mark.parametrize("n", [70, 99, 100, 201, 640, 10_000])
def test_ulam_counts_for_many_items(n):
    log_counts = ulam.log_counts(n)
    two_moves = math.comb(n - 1, 2) ** 2 + (n * (n - 3) // 2) ** 2
    np.testing.assert_allclose(log_counts[:3], np.log([1.0, (n - 1) ** 2, two_moves]), atol=1e-9)
    assert logsumexp(log_counts) == pytest.approx(math.lgamma(n + 1), rel=1e-14)
    # The counts are log-concave, so a step between methods would show.
    assert (np.diff(log_counts[: log_counts.argmax() + 3], 2) < 0).all()


@pytest.mark.parametrize("length", [105, 126, 127, 200, 501, 900])
def test_ulam_tail_matches_whole_number_arithmetic(length):
    # The Bessel series, summed exactly: shapes with a second row this long are negligible.
    n = 1000
    count = sum(
        (-1) ** (j - length)
        * math.comb(2 * j - 1, j - length)
        * math.comb(n, j) ** 2
        * math.factorial(n - j)
        for j in range(length, n + 1)
    )
    assert ulam.log_counts(n)[n - length] == pytest.approx(math.log(count), abs=1e-10)


def test_ulam_counts_match_shuffled_rankings():
    n, count = 300, 20_000
    shuffled = np.random.default_rng(1).permuted(np.tile(np.arange(n), (count, 1)), axis=1)
    observed = np.bincount(from_identity(shuffled, ULAM), minlength=n)
    expected = count * np.exp(ulam.log_counts(n) - math.lgamma(n + 1))
    assert (np.abs(observed - expected) < 4 * np.sqrt(expected + 1)).all()


def test_stored_spearman_counts_are_what_the_program_counts():
    assert count_rankings(15) == [spearman.stored_counts(n) for n in range(1, 16)]


@pytest.mark.parametrize("n", range(2, spearman.MOST_EXACT + 1))
def test_stored_spearman_counts_have_the_known_moments(n):
    counts, mean = spearman.stored_counts(n), (n**3 - n) // 6
    assert sum(counts) == math.factorial(n)
    squares = sum(count * (2 * half - mean) ** 2 for half, count in enumerate(counts))
    assert squares * (n - 1) == math.factorial(n) * mean**2


def test_spearman_extrapolation_predicts_counts_it_has_not_seen():
    rates = np.geomspace(1e-5, 30, 200)
    predicted = spearman.extrapolate(24, rates, anchors=(12, 14, 16, 18, 20))
    np.testing.assert_allclose(predicted, spearman.log_z(24, rates), rtol=1e-7)


@pytest.mark.parametrize("stretches", [1.0, 4.0, 6.0, 12.0])
def test_spearman_tends_to_the_sinkhorn_limit(stretches):
    n = 10**12
    points, weights = (part / 2 for part in np.polynomial.legendre.leggauss(100))
    kernel, scale = np.exp(-((stretches * (points[:, None] - points)) ** 2)), np.ones(100)
    for _ in range(100):
        scale = np.sqrt(scale / (kernel @ (weights * scale)))
    per_item = (spearman.log_z(n, np.array([stretches / n]) ** 2)[0] - math.lgamma(n + 1)) / n
    assert per_item == pytest.approx(-2 * weights @ np.log(scale), abs=3e-7)


@each_distance
@pytest.mark.parametrize("n", [2, 20, 500])
def test_agreement_and_its_inverse(code, n):
    levels = np.array([[0.001, 0.3], [0.9, 1 - 1e-9]])
    alphas = alpha_for_agreement(n, levels, code)
    np.testing.assert_allclose(agreement(n, alphas, code), levels, rtol=1e-9)
    assert agreement(n, [0, math.inf], code).tolist() == [0, 1]
    assert alpha_for_agreement(n, [0, 1], code).tolist() == [0, math.inf]


def test_maximum_likelihood_rate():
    table = partition_table(2, KENDALL)
    assert rate_for_mean_distance(table, 0.25) == pytest.approx(math.log(3))
    assert rate_for_mean_distance(table, [0, 0.5, 1]).tolist() == [math.inf, 0, 0]
    assert math.isnan(rate_for_mean_distance(table, math.nan))


def test_log_partition_keeps_the_shape_of_alpha():
    assert pf.log_partition(300, 300 * math.log(2), "kendall") == pytest.approx(206.7021, abs=1e-4)
    assert pf.log_partition(300, 0) == math.lgamma(301)
    assert pf.log_partition(1, 2.0) == 0
    assert type(pf.log_partition(np.int64(5), 1)) is float
    assert pf.log_partition(5, [[1], [math.inf]]).tolist() == [[pf.log_partition(5, 1)], [0]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0, 1.0), "n_items"),
        ((2.5, 1.0), "n_items"),
        ((10_001, 1.0), "10,000"),
        ((5, [1, -2]), "alpha .* not -2"),
        ((5, math.nan), "alpha .* not nan"),
        ((5, "1"), "alpha .* not '1'"),
        ((5, 1.0, "manhattan"), "distance"),
    ],
)
def test_bad_options_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        pf.log_partition(*arguments)
