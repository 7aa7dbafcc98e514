"""The errors of the partition tables, as docs/distances.md gives them.

python benchmarks/partition_error.py [error] [integration]
"""

import math
import sys
from functools import partial

import numpy as np
from manual import heading, line

from preflearn.compiled.random import new_stream
from preflearn.permutations import exact, spearman, tableaux, ulam
from preflearn.permutations.distances import SPEARMAN, ULAM, from_identity
from preflearn.permutations.draws import draw_mallows
from preflearn.permutations.partition import (
    log_variance,
    log_z,
    mean_distance,
    partition_table,
)
from preflearn.permutations.table import tabulate

ASSESSORS = (100, 10_000, 1_000_000)
SIZES = (100, 1000, 10_000)


def show(header, rows):
    print(heading(*header), *(line(*row) for row in rows), "", sep="\n")


def moments(table, rates):
    """The mean and the standard deviation of the distance."""
    means = [mean_distance(table, t) for t in np.log(rates)]
    return np.array(means), np.exp([log_variance(table, t) / 2 for t in np.log(rates)])


def shifts(table, rates, true_means):
    """An error e in E[d] moves alpha's posterior by e √N / sd(d) of its standard deviations."""
    means, deviations = moments(table, rates)
    worst = np.max(np.abs(means - true_means) / deviations)
    return [f"{worst * math.sqrt(count):.0e}" for count in ASSESSORS]


def spearman_table(n, anchors):
    source = partial(spearman.extrapolate, n, anchors=tuple(anchors))
    return tabulate(source, n * n / 4, 2, spearman.NOISE)


def sinkhorn_mean(stretches):
    """The limit of E[d] / n³ as n grows with n√rate fixed."""
    points, weights = (part / 2 for part in np.polynomial.legendre.leggauss(250))
    squares = (points[:, None] - points) ** 2
    kernel, scale = np.exp(-(stretches**2) * squares), np.ones(len(points))
    for _ in range(100):
        scale = np.sqrt(scale / (kernel @ (weights * scale)))
    return (weights * scale) @ (kernel * squares) @ (weights * scale)


def error():
    rates = np.geomspace(1e-10, 20, 2000)
    exact_means = moments(partition_table(24, SPEARMAN), rates)[0]
    held_out = shifts(spearman_table(24, [m - 4 for m in spearman.ANCHORS]), rates, exact_means)
    rows = [["Spearman: exact counts, predicted from 20 items or fewer", "24", *held_out]]
    for n in SIZES:
        other = moments(spearman_table(n, [m - 1 for m in spearman.ANCHORS]), rates)[0]
        row = shifts(partition_table(n, SPEARMAN), rates, other)
        rows.append(["Spearman: the same method from other exact counts", f"{n:,}", *row])

    # The error per item where the extrapolation reaches furthest, charged to every item.
    far, stretches = 10**10, np.geomspace(0.2, 40, 150)
    limit = spearman_table(far, spearman.ANCHORS)
    per_item = moments(limit, (stretches / far) ** 2)[0] / float(far) ** 3
    per_item -= [sinkhorn_mean(s) for s in stretches]
    for n in SIZES:
        table, at = partition_table(n, SPEARMAN), (stretches / n) ** 2
        row = shifts(table, at, moments(table, at)[0] - per_item * n**3)
        rows.append(["Spearman: the Sinkhorn limit for many items", f"{n:,}", *row])

    shapes, log_counts = tableaux.list_shapes(40)
    by_hooks = np.log(np.bincount(40 - shapes[:, 0], np.exp(log_counts)))
    exact_means = moments(tabulate(partial(exact.from_counts, by_hooks), 1.0, 1), rates)[0]
    row = shifts(partition_table(40, ULAM), rates, exact_means)
    rows.append(["Ulam: the hook formula", "40", *row])
    show(["Checked against", "Items", *(f"{count:,} assessors" for count in ASSESSORS)], rows)
    for n in SIZES:
        gap = np.logaddexp.reduce(ulam.log_counts(n)) - math.lgamma(n + 1)
        print(f"Ulam, {n:,} items: the counts sum to n! with relative error {abs(gap):.0e}")
    print()


def integration():
    """log Z(0) - log Z(rate) is the integral of E[d], here of the mean of simulated distances.

    Ulam's draws take their distance from the counts under test, so they cannot check them.
    """
    stream, rows = new_stream(1), []
    for n, count in (30, 20_000), (100, 6000), (1000, 600):
        points, weights = np.polynomial.legendre.leggauss(32)
        span = math.log1p(2.0 * n * n)
        rates = np.expm1(span * (points + 1) / 2) / n**2
        weights = weights * span / 2 * (rates + 1 / n**2)
        drawn = np.array(
            [from_identity(draw_mallows(stream, n, r, SPEARMAN, count), SPEARMAN) for r in rates]
        )
        table = partition_table(n, SPEARMAN)
        gap = math.lgamma(n + 1) - weights @ drawn.mean(axis=1) - log_z(table, math.log(2.0))
        noise = math.sqrt(weights**2 @ drawn.var(axis=1) / count)
        means, deviations = moments(table, rates)
        scores = (drawn.mean(axis=1) - means) / deviations * math.sqrt(count)
        spread = f"{math.sqrt(np.mean(scores**2)):.2f}"
        rows.append([f"{n:,}", f"32 × {count:,}", f"{gap:+.3f} ± {noise:.3f}", spread])
    show(["Items", "Rates × draws", "Gap in log Z at rate 2", "RMS z-score of E[d]"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (error, integration)}
    for name in sys.argv[1:] or parts:
        parts[name]()
