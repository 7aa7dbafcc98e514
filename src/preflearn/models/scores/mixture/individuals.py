"""Each assessor's memberships and own ranking, given the draws of a mixture."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator, new_stream
from preflearn.data import Dataset
from preflearn.models.scores.mixture.arrivals import arrival_times
from preflearn.models.scores.mixture.ballots import Ballots, Electorate
from preflearn.models.scores.mixture.density import Target, Work, log_density, new_work
from preflearn.results import Fit, Individuals
from preflearn.results.ranks import rank_dtype, ranks_of_order

_RANKS_IN_ALL = 2e7
_RANKS_IN_A_BATCH = 2**22
_STREAM = 2**20


def some_draws(fit: Fit, most: float, *, atoms: bool = False) -> tuple[Array, Array]:
    """Evenly spaced draws of the scores (draw, cluster, item) and of the weights.

    With `atoms`, a nonparametric fit gives all its clusters and not only its main groups.
    """
    prefix = "atom_" if atoms and "atom_scores" in fit.draws else ""
    chains, length = (scores := fit.draws[prefix + "scores"]).shape[:2]
    count = min(int(most), chains * length)
    index = np.divmod(np.arange(count) * (chains * length) // count, length)
    scores = scores[index].reshape(count, -1, len(fit.items)).astype(np.float64)
    if "weights" not in fit.draws:
        return scores, np.ones((count, 1))
    return scores, fit.draws[prefix + "weights"][index]


def evaluated(ballots: Ballots, scores: Array, weights: Array) -> Iterator[Work]:
    """For each draw in turn, the one `Work`, holding the profiles' shares and values."""
    target = Target(ballots, scores.shape[2], scores.shape[1], 1.0, 1.0)
    work, nothing = new_work(target), np.empty(0)
    for each, shares in zip(scores, weights, strict=True):
        point = np.append(each, np.log(np.maximum(shares, 1e-300)))
        log_density(target, work, point, 0.0, nothing, nothing)
        yield work


def completed(
    stream: Array, ballots: Ballots, work: Work, clusters: int, profiles: Array, rows: Array
) -> tuple[Array, Array]:
    """A cluster for each of `profiles`, and ranks from it that agree with each of `rows`."""
    passed = np.cumsum(work.shares[profiles, : clusters - 1], axis=1)
    labels = (passed < generator(stream).random((len(profiles), 1))).sum(axis=1, dtype=np.int64)
    worths = np.ascontiguousarray(work.worths[:-1, :clusters].T)
    times = arrival_times(stream, ballots, worths, rows.astype(np.int64), labels)
    return labels, ranks_of_order(np.argsort(times, axis=1))


class LuceIndividuals(Individuals):
    """Someone who gave one ranking has it completed from her cluster.

    For anyone else each answer is a separate draw, and her own ranking is her cluster's.
    """

    def __init__(self, fit: Fit, data: Dataset, electorate: Electorate) -> None:
        self.electorate, self.fit = electorate, fit
        count, n = len(electorate.own_rows), electorate.n_items
        wanted = np.clip(_RANKS_IN_ALL / (count * n), fit.settings.min_ess, 4000)
        self.scores, self.weights = some_draws(fit, max(wanted, 100), atoms=True)
        self.copies = max(1, round(wanted / len(self.scores)))
        batches = math.ceil(count * self.copies * len(self.scores) * n / _RANKS_IN_A_BATCH)
        size = math.ceil(count / batches)
        super().__init__(data, electorate.profiles, size, fit.settings.threads)

    def draw(self, batch: int) -> Array:
        first, (draws, clusters, n) = batch * self.batch_size, self.scores.shape
        ballots = self.electorate.ballots.between(first, first + self.batch_size)
        stream, count = new_stream(self.fit.settings.seed, _STREAM, batch), len(ballots.counts)
        profiles = np.repeat(np.arange(count), self.copies)
        rows = self.electorate.own_rows[first + profiles]
        ranks = np.empty((count, draws, self.copies, n), dtype=rank_dtype(n))
        for draw, work in enumerate(evaluated(ballots, self.scores, self.weights)):
            drawn = completed(stream, ballots, work, clusters, profiles, rows)[1]
            ranks[:, draw] = drawn.reshape(count, self.copies, n)
        return ranks.reshape(count, -1, n)

    def memberships(self) -> Array:
        return np.asarray(self._memberships[self.profiles])

    @cached_property
    def _memberships(self) -> Array:
        scores, weights = some_draws(self.fit, max(100, 0.2 / self.electorate.seconds))
        total = np.zeros((len(self.electorate.own_rows), scores.shape[1]))
        for work in evaluated(self.electorate.ballots, scores, weights):
            total += work.shares[:, : total.shape[1]]
        return total / len(scores)
