"""Cluster labels: undoing their switches, and judging convergence when they mean nothing."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.errors import DataError
from preflearn.inference import Draws, Quantity

_RELABELLING_ROUNDS = 8
# A consensus that varies this much, as a share of the variance of a random one, is unknown.
_UNDETERMINED = 0.5
# Short lists of many items leave most of a real consensus unknown, but not this share at its top.
_TOP = 0.05
_SURELY = 0.99


class TooFewAssessors(DataError):
    """There are more clusters than assessors."""


def check_cluster_count(clusters: int, people: int) -> None:
    """Refuse more clusters than assessors."""
    if clusters > people:
        raise TooFewAssessors(
            f"{clusters:,} clusters need at least as many assessors with a preference, "
            f"and the data have {people:,}."
        )


def matching(features: Array, reference: Array) -> Array:
    """For each draw, which of its clusters is nearest to each of the reference's.

    `features` is (draw, cluster, feature), and `reference` is (cluster, feature).
    """
    from scipy.optimize import linear_sum_assignment

    # Squared distances, less the terms that are the same for every assignment.
    gain = (features @ reference.T).transpose(0, 2, 1)
    gain = gain - 0.5 * np.einsum("dcf,dcf->dc", features, features)[:, None, :]
    chosen: Array = gain.argmax(axis=2)
    clash = (np.sort(chosen, axis=1) != np.arange(len(reference))).any(axis=1)
    for draw in np.flatnonzero(clash):
        chosen[draw] = linear_sum_assignment(gain[draw], maximize=True)[1]
    return chosen


def relabel(draws: Draws, by_cluster: tuple[str, ...]) -> Draws:
    """Give each cluster the same label in every draw, with the largest cluster first.

    Draws are matched to their running mean, on the consensus and, to tell apart clusters with the
    same consensus, the weight. `by_cluster` names the draws whose third axis is the cluster.
    """
    chains, length, clusters, n = draws["consensus"].shape
    weights = draws["weights"].reshape(-1, clusters)
    ranks = draws["consensus"].reshape(-1, clusters, n)
    features = np.concatenate([ranks, np.sqrt(weights)[..., None]], axis=2, dtype=np.float32)
    features[..., :n] -= (n + 1) / 2
    features[..., n] *= n
    pivot = np.argmax(draws["log_likelihood"]) if "log_likelihood" in draws else length - 1
    rows, chosen = np.arange(len(features))[:, None], matching(features, features[pivot])
    for _ in range(_RELABELLING_ROUNDS):
        before, chosen = chosen, matching(features, features[rows, chosen].mean(axis=0))
        if np.array_equal(before, chosen):
            break
    chosen = chosen[:, np.argsort(-weights[rows, chosen].mean(axis=0), kind="stable")]
    index = np.arange(chains)[:, None, None], np.arange(length)[None, :, None]
    chosen = chosen.reshape(chains, length, clusters)
    return draws | {name: draws[name][(*index, chosen)] for name in by_cluster if name in draws}


class Surplus(NamedTuple):
    """The clusters that the data do not support.

    Attributes:
        empty: Whether each cluster has too few members for a consensus.
        twin: For each cluster, an earlier one with the same consensus, or -1.
    """

    empty: Array
    twin: Array

    def any(self) -> bool:
        return bool(self.empty.any() or (self.twin >= 0).any())


def find_surplus(ranks: Array) -> Surplus:
    """Judge relabelled draws of the consensus, of shape (draw, cluster, item)."""
    n = ranks.shape[2]
    means, spread = ranks.mean(axis=0), ranks.var(axis=0).sum(axis=1)
    empty = spread > _UNDETERMINED * n * (n * n - 1) / 12
    empty &= means.min(axis=1) > 1 + _TOP * (n - 1)
    twin = np.full(len(means), -1)
    for c in np.flatnonzero(~empty):
        # The mean ranks differ by less than the two are uncertain, or than half a swap.
        apart = ((means[:c] - means[c]) ** 2).sum(axis=1)
        close = apart < np.maximum(spread[:c] + spread[c], 1) / 2
        for other in np.flatnonzero(close & ~empty[:c])[::-1]:
            if np.abs(np.sign(ranks[:, c] - ranks[:, other]).mean(axis=0)).max() < _SURELY:
                twin[c] = other
    return Surplus(empty, twin)


def surplus_notes(draws: Draws) -> tuple[str, ...]:
    """Which clusters of relabelled draws are empty or duplicates, in words."""
    surplus, weights = pooled_surplus(draws), draws["weights"].mean(axis=(0, 1))
    notes = [
        f"Cluster {c} is empty, or its {weights[c]:.1%} of the assessors share no consensus."
        if surplus.empty[c]
        else f"Cluster {c} duplicates cluster {surplus.twin[c]}."
        for c in np.flatnonzero(surplus.empty | (surplus.twin >= 0))
    ]
    held = max(1, len(weights) - len(notes))
    return (*notes, f"The data support {held} of the {len(weights)} clusters.") if notes else ()


def pooled_surplus(draws: Draws) -> Surplus:
    """Judge the relabelled draws of all chains together."""
    return find_surplus(draws["consensus"].reshape(-1, *draws["consensus"].shape[2:]))


def overall_ranks(draws: Draws, items: pd.Index) -> Quantity:
    """Each item's rank, averaged over the clusters by their weights, which needs no labels."""
    overall = np.einsum("hdc,hdci->hdi", draws["weights"], draws["consensus"])
    return Quantity("overall rank", overall, "rank", items)


def mixture_quantities(draws: Draws, items: pd.Index, own: list[Quantity]) -> list[Quantity]:
    """What must converge in a mixture, from relabelled draws.

    Quantities without labels always count, and they differ between modes. Each cluster's weight,
    ranks and `own` parameters count too, unless every chain finds a cluster that it does not need.
    """
    ranks, weights = draws["consensus"], draws["weights"]
    clusters = ranks.shape[2]
    free = [Quantity(name, values) for name, values in draws.items() if values.ndim == 2]
    free.append(overall_ranks(draws, items))
    if all(find_surplus(chain).any() for chain in ranks):
        return free
    labelled = [Quantity("weight", weights, "global", range(clusters)), *own]
    labelled += [
        Quantity(f"rank in cluster {c}", ranks[:, :, c], "rank", items) for c in range(clusters)
    ]
    return free + labelled
