"""Summaries of a sample of rankings: an array (draw, item) of ranks from 1."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.data.ragged import distinct_rows
from preflearn.limits import check_memory

_RANKS_AT_ONCE = 2**22


def rank_dtype(n_items: int) -> type[np.signedinteger]:
    """The smallest type that holds a rank."""
    return np.int16 if n_items < 2**15 else np.int32


def ranks_of_order(order: Array) -> Array:
    """Ranks from 1, given the items best first along the last axis."""
    n_items = order.shape[-1]
    ranks = np.empty(order.shape, dtype=rank_dtype(n_items))
    np.put_along_axis(ranks, order, np.arange(1, n_items + 1, dtype=ranks.dtype), axis=-1)
    return ranks


def ranks_of_scores(scores: Array) -> Array:
    """Ranks from 1 along the last axis, with the highest score first."""
    return ranks_of_order(np.argsort(-scores, axis=-1))


class RankSample(NamedTuple):
    """Draws of a ranking. `weights` add up to 1, or are None if all draws count alike."""

    ranks: Array
    weights: Array | None = None

    def mean(self, values: Array) -> Array:
        """The average over draws of something computed from each."""
        if self.weights is None:
            return np.asarray(values.mean(axis=0))
        return np.asarray(self.weights @ values)

    def interval(self, probability: float = 0.95) -> Array:
        """Each item's lowest and highest rank in the central interval, as two rows."""
        tails = [(1 - probability) / 2, (1 + probability) / 2]
        step = max(1, _RANKS_AT_ONCE // len(self.ranks))
        blocks = [
            np.quantile(
                np.ascontiguousarray(self.ranks[:, start : start + step].T),
                tails,
                axis=1,
                method="inverted_cdf",
                weights=self.weights,
            )
            for start in range(0, self.ranks.shape[1], step)
        ]
        return np.concatenate(blocks, axis=1).astype(np.int64)

    def of(self, items: Array) -> "RankSample":
        """The ranks of some items only."""
        return RankSample(self.ranks[:, items], self.weights)

    def above(self) -> Array:
        """The probability that each item (rows) is above each other, with NaN on the diagonal."""
        table = np.array([self.mean(own[:, None] < self.ranks) for own in self.ranks.T])
        np.fill_diagonal(table, np.nan)
        return table

    def probabilities_up_to(self, last: int) -> Array:
        """Items by the ranks 1 to `last`."""
        counts = [np.bincount(own, self.weights, last + 1)[1 : last + 1] for own in self.ranks.T]
        return np.array(counts) / (len(self.ranks) if self.weights is None else 1)

    def probabilities(self) -> Array:
        """Items by ranks."""
        n_draws, n_items = self.ranks.shape
        advice = "consensus() and top_k() need no such table."
        check_memory("A table of every item's every rank", 16 * n_items**2, advice)
        flat_places = (np.arange(n_items) * n_items + (self.ranks - 1)).ravel()
        weights = None if self.weights is None else np.repeat(self.weights, n_items)
        table = np.bincount(flat_places, weights, n_items**2).reshape(n_items, n_items)
        return table / (n_draws if weights is None else 1)

    def commonest(self, patterns: Array) -> tuple[int, float]:
        """The draw whose row of `patterns` is the most frequent, and that row's probability.

        Among equally frequent ones, it is the draw nearest to the mean ranks.
        """
        first, which = distinct_rows(patterns)
        mass = np.bincount(which, self.weights) / (len(which) if self.weights is None else 1)
        best = first[mass == mass.max()]
        error = ((self.ranks[best] - self.mean(self.ranks)) ** 2).sum(axis=1)
        return int(best[np.argmin(error)]), float(mass.max())

    def cumulative_order(self) -> tuple[Array, Array]:
        """For k = 1, 2, ..., the item left that is likeliest in the top k, and that probability."""
        in_top = np.cumsum(self.probabilities(), axis=1).T
        order = np.empty(len(in_top), dtype=np.int64)
        for k, row in enumerate(in_top):
            row[order[:k]] = -1
            order[k] = np.argmax(row)
        return order, in_top[np.arange(len(order)), order]
