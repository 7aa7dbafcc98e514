"""The questions that a fit and a prediction both answer."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Rankings
from preflearn.data.labels import locate
from preflearn.errors import DataError, check_whole
from preflearn.results.beliefs import beliefs_of, thompson_sample
from preflearn.results.exclusions import Exclude
from preflearn.results.individuals import Individuals
from preflearn.results.questions import best_questions
from preflearn.results.ranks import RankSample


class TopSet(NamedTuple):
    """Items, best first, and the probability that exactly they are the top ones."""

    items: list[Any]
    probability: float


class Answers(ABC):
    """Probabilities about the consensus, a cluster's consensus or one assessor's own ranking.

    In a mixture, leaving out both `assessor` and `cluster` asks about the consensus of a person
    picked at random: each cluster counts by its weight.
    """

    items: pd.Index

    @property
    @abstractmethod
    def individuals(self) -> Individuals:
        """The source of draws of each assessor's own ranking."""

    @abstractmethod
    def _consensus_sample(self, cluster: int | None) -> RankSample: ...

    @property
    def assessors(self) -> pd.Index:
        return self.individuals.assessors

    def rank_sample(self, assessor: Any = None, cluster: int | None = None) -> RankSample:
        """The draws of a ranking from which the other answers are computed."""
        if assessor is None:
            return self._consensus_sample(cluster)
        if cluster is not None:
            raise ValueError("Give an assessor or a cluster, not both.")
        return RankSample(self.individuals.ranks(assessor))

    def rank_probabilities(self, assessor: Any = None, cluster: int | None = None) -> pd.DataFrame:
        """The probability of each item (rows, in the data's order) at each rank (columns)."""
        table = self.rank_sample(assessor, cluster).probabilities()
        ranks = pd.RangeIndex(1, len(self.items) + 1, name="rank")
        return pd.DataFrame(table, index=self.items, columns=ranks)

    def top_k(self, k: int, assessor: Any = None, cluster: int | None = None) -> pd.Series:
        """Each item's probability of being among the best `k`, in the data's order."""
        check_whole("k", k, most=len(self.items))
        sample = self.rank_sample(assessor, cluster)
        return pd.Series(sample.mean(sample.ranks <= k), index=self.items, name=f"top_{k}")

    def top_set(self, k: int, assessor: Any = None, cluster: int | None = None) -> TopSet:
        """The `k` items that are most probably the best `k` together."""
        check_whole("k", k, most=len(self.items))
        sample = self.rank_sample(assessor, cluster)
        draw, probability = sample.commonest(np.packbits(sample.ranks <= k, axis=1))
        chosen = np.flatnonzero(sample.ranks[draw] <= k)
        chosen = chosen[np.argsort(sample.mean(sample.ranks[:, chosen]), kind="stable")]
        return TopSet(self.items[chosen].tolist(), probability)

    def prefers(self, a: Any, b: Any, assessor: Any = None, cluster: int | None = None) -> float:
        """The probability that item `a` is ranked above item `b`."""
        first, second = locate(self.items, [a, b])
        sample = self.rank_sample(assessor, cluster)
        return float(sample.mean(sample.ranks[:, first] < sample.ranks[:, second]))

    def mean_squared_error(
        self, truth: Any, assessor: Any = None, cluster: int | None = None
    ) -> float:
        """The posterior mean, over items, of the squared difference from a known ranking.

        `truth` gives a rank for each item: a Series or dict by label, `Rankings` with one row,
        or a list in the data's order.
        """
        sample = self.rank_sample(assessor, cluster)
        errors = (sample.ranks - known_ranks(truth, self.items)) ** 2
        return float(sample.mean(errors.mean(axis=1)))

    def recommend(
        self, m: int, assessors: Iterable[Any] | None = None, *, exclude: Exclude = None
    ) -> pd.DataFrame:
        """For each assessor, the `m` items likeliest to be her best `m`, best first.

        What she has placed at the top, rated or clicked is left out, and `probability` is that
        of being among the best `m` of the rest.

        Args:
            exclude: More items to leave out; or a table of `assessor` and `item`, to leave each
                out for that person alone.
        """
        check_whole("m", m)
        return self.individuals.recommend(m, assessors, exclude)

    def suggest(
        self,
        m: int = 1,
        *,
        top: int | None = None,
        assessor: Any = None,
        newcomer: bool = False,
        cluster: int | None = None,
        exclude: Iterable[Any] = (),
    ) -> pd.DataFrame:
        """The `m` pairs whose answers would teach most, each allowing for those above it.

        A row has the items `a` and `b`, the `probability` that `a` is preferred, and the `gain`:
        the share of the uncertainty that the answer is expected to remove.

        Args:
            top: Learn only which items are the best `top`, not the whole order.
            assessor, newcomer, cluster: Learn one person's own ranking, that of someone who has
                not answered yet, or one cluster's consensus, instead of the group's.
            exclude: Pairs not to ask, such as an earlier result of `suggest`.
        """
        beliefs = beliefs_of(self, assessor, newcomer, cluster)
        return best_questions(beliefs, self.items, m, top, exclude, cluster)

    def explore(self, m: int, assessor: Any = None, seed: int | None = None) -> pd.DataFrame:
        """Recommendations by Thompson sampling: the best `m` in one draw of a person's ranking.

        Each item is shown as often as it may be among her best, so little-known ones get their
        turn. Without an `assessor` she is a newcomer, and without a `seed` each call draws anew.
        The columns are `item` and `probability`, as in `recommend`.
        """
        return thompson_sample(self, m, assessor, seed)

    def memberships(self) -> pd.DataFrame:
        """The probability that each assessor (rows) belongs to each cluster (columns)."""
        table = self.individuals.memberships()
        clusters = pd.RangeIndex(table.shape[1], name="cluster")
        return pd.DataFrame(table, index=self.assessors, columns=clusters)


def known_ranks(ranking: Any, items: pd.Index) -> Array:
    """A user's complete ranking as ranks from 1, in the order of `items`."""
    if isinstance(ranking, Rankings):
        ranking = ranking.rank_table()
    if isinstance(ranking, pd.DataFrame):
        if len(ranking) != 1:
            raise DataError(f"Expected one ranking, and there are {len(ranking):,}.")
        ranking = ranking.iloc[0]
    ranks = np.full(len(items), np.nan)
    try:
        if isinstance(ranking, pd.Series | Mapping):
            given = pd.Series(ranking)
            ranks[locate(items, given.index)] = given.to_numpy(dtype=np.float64)
        elif np.shape(ranking) == ranks.shape:
            ranks[:] = ranking
    except ValueError as error:
        raise DataError(f"The known ranking cannot be read: {error}") from None
    if not np.array_equal(np.sort(ranks), np.arange(1, len(items) + 1)):
        raise DataError(f"A known ranking must give each item its own rank, 1 to {len(items)}.")
    return ranks
