"""The exact likelihood of each profile, with her own full ranking summed out.

Its log is -rate × (the distance of the placed items) + (the log weights of her cells) - log Z.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.data.ragged import distinct_rows
from preflearn.models.mallows.likelihood import blocks as cells
from preflearn.models.mallows.likelihood import distances as columns
from preflearn.models.mallows.likelihood import partial_orders as lattice
from preflearn.models.mallows.profiles import Evidence
from preflearn.permutations.distances import CAYLEY, FOOTRULE, KENDALL, SPEARMAN, ULAM
from preflearn.permutations.partition import log_z, partition_table


class Profiles(NamedTuple):
    """Profiles as columns, padded with a count of 0, and their distinct cells.

    Profile `owners[i]` has the cell `owned[i]`, and cell k holds the items `holds[k]`. The cells
    past the end of `holds` are the people of `linked`: a profile with edges is one such cell.
    """

    distance: int
    partition: Array
    ranks: Array
    counts: Array
    holds: Array
    fills: Array
    sizes: Array
    owners: Array
    owned: Array
    linked: lattice.Lattice


class Work(NamedTuple):
    """Working space for one thread."""

    cells: Array
    sets: Array
    columns: columns.Scratch


def summed_out(evidence: Evidence, distance: int, most_links: float = math.inf) -> Profiles | None:
    """The evidence in the form that the kernels need, or None if there is no exact route."""
    (count, n), with_edges = evidence.cells.shape, np.unique(evidence.edges.profiles)
    found: tuple[lattice.Lattice, Array] | None = lattice.NO_LATTICE, with_edges
    if len(with_edges):
        if not columns.is_local(distance):
            return None
        found = lattice.build(evidence, with_edges, most_links)
    if found is None or (distance == KENDALL and not evidence.contiguous):
        return None
    (linked, paths), is_open = found, ~evidence.settled
    is_open[with_edges] = False
    open_rows = np.flatnonzero(is_open)
    ids = evidence.cells[open_rows]
    keys = ids + n * np.arange(len(ids))[:, None]
    sizes = np.bincount(keys.ravel(), minlength=ids.size).reshape(ids.shape)
    rows, names = np.nonzero(sizes > 1)
    size = sizes[rows, names]
    if len(rows) and (
        distance == ULAM
        or (distance == CAYLEY and len(rows) > len(open_rows))
        or (distance == SPEARMAN and size.max() > cells.MOST_SPEARMAN_CELL)
    ):
        return None
    ranks = np.full((n, columns.padded(count)), -(distance != ULAM), dtype=np.int16)
    ranks[:, :count] = evidence.cells.T
    ranks[:, with_edges] = -1
    if distance != KENDALL:
        ranks[:, open_rows] = np.where(sizes.ravel()[keys] > 1, -1, ids).T
    by_position = np.empty_like(ids)
    np.put_along_axis(by_position, evidence.ranks[open_rows], ids, axis=1)
    holds, fills = ids[rows] == names[:, None], by_position[rows] == names[:, None]
    by_size = distance in (KENDALL, CAYLEY)
    first, owned = distinct_rows(size[:, None] if by_size else np.packbits(np.c_[holds, fills], 1))
    counts = np.zeros(ranks.shape[1])
    counts[:count] = evidence.counts
    distinct = holds[first], fills[first], np.append(size[first], np.full(linked.people, n))
    owners = np.append(open_rows[rows], with_edges).astype(np.uint32)
    owned = np.append(owned, len(first) + paths).astype(np.uint32)
    table = partition_table(n, distance)
    return Profiles(distance, table, ranks, counts, *distinct, owners, owned, linked)


def evaluation_seconds(profiles: Profiles) -> float:
    """The rough cost of one likelihood."""
    (n, count), sizes = profiles.ranks.shape, profiles.sizes[: len(profiles.holds)].astype(float)
    if profiles.distance == FOOTRULE:
        each = n * (5 + 0.3 * np.minimum(sizes, 60))
    else:
        each = sizes * 2**sizes if profiles.distance == SPEARMAN else n + 5 * sizes
    rows = n * (0.2 + 0.02 * n * (profiles.distance in (KENDALL, CAYLEY))) + 3
    return 1e-9 * float(200 + each.sum() + count * rows + len(profiles.linked.sources))


def new_work(profiles: Profiles) -> Work:
    n, count = profiles.ranks.shape
    scratch = columns.new_scratch(profiles.distance, n, count)
    return Work(np.empty(cells.work_shape(n)), np.empty(len(profiles.linked.sets) + n), scratch)


def log_likelihoods(profiles: Profiles, orders: Array, log_rates: Array) -> Array:
    """The log-likelihood of each profile (columns, padding included) under each order (rows)."""
    out = np.empty((len(orders), len(profiles.counts)))
    orders, log_rates = np.ascontiguousarray(orders, np.int32), np.ascontiguousarray(log_rates)
    _log_likelihoods(profiles, orders, log_rates, new_work(profiles), out)
    return out


@kernel
def _log_likelihoods(
    profiles: Profiles, orders: Array, log_rates: Array, work: Work, out: Array
) -> None:
    weights = np.empty(len(profiles.sizes))
    for row in range(len(orders)):
        order, apart, last = orders[row], out[row], orders.shape[1] - 1
        columns.distances(profiles.distance, profiles.ranks, order, 0, last, apart, work.columns)
        weigh_cells(profiles, order, order, 0, -1, log_rates[row], weights, work)
        combine(profiles, apart, weights, log_rates[row], apart)


@helper
def weigh_cells(
    profiles: Profiles,
    order: Array,
    before: Array,
    low: int,
    high: int,
    log_rate: float,
    weights: Array,
    work: Work,
) -> None:
    """The log weight of every cell.

    If `low` <= `high`, `weights` are those for the order `before`, which differs from `order` in
    those positions only, and the cells that this does not affect are skipped.
    """
    if not len(weights):
        return
    rate = math.exp(log_rate)
    cells.prepare(profiles.distance, len(order), rate, work.cells)
    if profiles.linked.people:
        rest = weights[len(profiles.holds) :]
        lattice.weigh(profiles.linked, profiles.distance, order, rate, work.sets, rest)
    for cell in range(len(profiles.holds)):
        holds, affected = profiles.holds[cell], high < low
        for p in range(low, high + 1):
            affected |= holds[order[p]] != holds[before[p]]
        if affected:
            fills, size = profiles.fills[cell], profiles.sizes[cell]
            weights[cell] = cells.log_weight(
                profiles.distance, holds, fills, size, order, rate, work.cells
            )


@helper
def combine(profiles: Profiles, apart: Array, weights: Array, log_rate: float, out: Array) -> None:
    """Each profile's log-likelihood, from its distance and the cells' log weights."""
    rate, constant = math.exp(log_rate), log_z(profiles.partition, log_rate)
    for j in range(len(out)):
        out[j] = -rate * apart[j] - constant
    for i in range(len(profiles.owners)):
        out[profiles.owners[i]] += weights[profiles.owned[i]]
