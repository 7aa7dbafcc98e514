"""Cluster labels: undoing their switches, and judging convergence when they mean nothing."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.inference import Draws, Quantity
from preflearn.inference.mixtures import largest_first

NO_TWIN = -1
_RELABELLING_ROUNDS = 8
# A consensus that varies this much, as a share of the variance of a random one, is unknown.
_UNDETERMINED = 0.5
# Short lists of many items leave most of a real consensus unknown, but not this share at its top.
_TOP = 0.05
# Two clusters differ if one ranks some item higher than the other does this surely.
_SURELY = 0.99


def matching(features: Array, reference: Array) -> Array:
    """For each draw, which of its clusters is nearest to each of the reference's.

    `features` is (draw, cluster, feature), and `reference` is (cluster, feature).
    """
    from scipy.optimize import linear_sum_assignment

    # Minus half the squared distances, less the terms that are the same for every assignment.
    likeness = (features @ reference.T).transpose(0, 2, 1)
    likeness = likeness - 0.5 * np.einsum("dcf,dcf->dc", features, features)[:, None, :]
    nearest: Array = likeness.argmax(axis=2)
    taken_twice = (np.sort(nearest, axis=1) != np.arange(len(reference))).any(axis=1)
    for draw in np.flatnonzero(taken_twice):
        nearest[draw] = linear_sum_assignment(likeness[draw], maximize=True)[1]
    return nearest


def relabel(draws: Draws, by_cluster: Iterable[str]) -> Draws:
    """Give each cluster the same label in every draw, with the largest cluster first.

    Draws are matched first to the likeliest one, and then to their mean until nothing changes.
    `by_cluster` names the draws whose third axis is the cluster.
    """
    chains, length, clusters = draws["weights"].shape
    weights = draws["weights"].reshape(-1, clusters)
    features = _features(draws["consensus"].reshape(len(weights), clusters, -1), weights)
    each_draw = np.arange(len(weights))[:, None]

    pivot = np.argmax(draws["log_likelihood"]) if "log_likelihood" in draws else length - 1
    order = matching(features, features[pivot])
    for _ in range(_RELABELLING_ROUNDS):
        before = order
        order = matching(features, features[each_draw, order].mean(axis=0))
        if np.array_equal(before, order):
            break
    order = order[:, largest_first(weights[each_draw, order].mean(axis=0))]

    chain, draw, _ = np.ogrid[:chains, :length, :clusters]
    order = order.reshape(chains, length, clusters)
    return draws | {name: draws[name][chain, draw, order] for name in by_cluster if name in draws}


def _features(ranks: Array, weights: Array) -> Array:
    """The centred ranks and, to tell apart clusters with the same consensus, the weight."""
    n_items = ranks.shape[2]
    features = np.concatenate([ranks, np.sqrt(weights)[..., None]], axis=2, dtype=np.float32)
    features[..., :n_items] -= (n_items + 1) / 2
    features[..., n_items] *= n_items
    return features


class Surplus(NamedTuple):
    """The clusters that the data do not support.

    Attributes:
        empty: Whether each cluster has too few members for a consensus.
        twin: For each cluster, an earlier one with the same consensus, or `NO_TWIN`.
    """

    empty: Array
    twin: Array

    @property
    def clusters(self) -> Array:
        return np.flatnonzero(self.empty | (self.twin != NO_TWIN))

    def any(self) -> bool:
        return len(self.clusters) > 0


def find_surplus(ranks: Array) -> Surplus:
    """Judge relabelled draws of the consensus, of shape (draw, cluster, item)."""
    n_items = ranks.shape[2]
    means = ranks.mean(axis=0)
    variances = ranks.var(axis=0).sum(axis=1)
    variance_at_random = n_items * (n_items**2 - 1) / 12
    undetermined = variances > _UNDETERMINED * variance_at_random
    has_no_favourite = means.min(axis=1) > 1 + _TOP * (n_items - 1)
    empty = undetermined & has_no_favourite

    def alike(cluster: int, other: int) -> bool:
        # The mean ranks must differ by less than the two are uncertain, or than half a swap.
        apart = ((means[cluster] - means[other]) ** 2).sum()
        if apart >= max(variances[cluster] + variances[other], 1) / 2:
            return False
        leanings = np.sign(ranks[:, cluster] - ranks[:, other]).mean(axis=0)
        return bool(np.abs(leanings).max() < _SURELY)

    twin = np.full(len(means), NO_TWIN)
    occupied = np.flatnonzero(~empty).tolist()
    for place, cluster in enumerate(occupied):
        twins = (other for other in occupied[:place] if alike(cluster, other))
        twin[cluster] = next(twins, NO_TWIN)
    return Surplus(empty, twin)


def pooled_surplus(draws: Draws) -> Surplus:
    """Judge the relabelled draws of all chains together."""
    ranks = draws["consensus"]
    return find_surplus(ranks.reshape(-1, *ranks.shape[2:]))


def surplus_notes(draws: Draws) -> tuple[str, ...]:
    """Which clusters of relabelled draws are empty or duplicates, in words."""
    surplus = pooled_surplus(draws)
    if not surplus.any():
        return ()
    weights = draws["weights"].mean(axis=(0, 1))
    notes = [
        f"Cluster {c} is empty, or its {weights[c]:.1%} of the assessors share no consensus."
        if surplus.empty[c]
        else f"Cluster {c} duplicates cluster {surplus.twin[c]}."
        for c in surplus.clusters
    ]
    supported = max(1, len(weights) - len(notes))
    return (*notes, f"The data support {supported} of the {len(weights)} clusters.")


def overall_ranks(draws: Draws, items: pd.Index) -> Quantity:
    """Each item's rank, averaged over the clusters by their weights, which needs no labels."""
    overall = np.einsum("hdc,hdci->hdi", draws["weights"], draws["consensus"])
    return Quantity("overall rank", overall, "rank", items)


def mixture_quantities(draws: Draws, items: pd.Index, own: list[Quantity]) -> list[Quantity]:
    """What must converge in a mixture, from relabelled draws.

    Quantities without labels always count, and they differ between modes. Each cluster's weight,
    ranks and `own` parameters count too, unless every chain finds a cluster that it does not need.
    """
    ranks = draws["consensus"]
    label_free = [Quantity(name, values) for name, values in draws.items() if values.ndim == 2]
    label_free.append(overall_ranks(draws, items))
    if all(find_surplus(chain).any() for chain in ranks):
        return label_free
    clusters = range(ranks.shape[2])
    weights = Quantity("weight", draws["weights"], "global", clusters)
    ranks_in = [Quantity(f"rank in cluster {c}", ranks[:, :, c], "rank", items) for c in clusters]
    return [*label_free, weights, *own, *ranks_in]
