"""A side's score is the sum of its members'."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.data.ragged import offsets_of
from preflearn.data.teams import NOBODY, member_shares
from preflearn.models.scores.likelihoods.pair_term import OverPairs
from preflearn.models.scores.predictors.predicted import Predicted

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class OfTeams(Predicted):
    """Pairs whose entries are the members of both sides, so that any other predictor can follow.

    The design has a row for each side of each pair, and `items` only numbers those.
    """

    inner: OverPairs

    @classmethod
    def of(cls, term: OverPairs, teams: Array, item_codes: Array) -> Self:
        """From unmerged pairs, their part's `teams`, and where that part's items are."""
        from scipy.sparse import csr_array

        teams = teams[term.rows]
        # In the order of the pairs' entries: every first side, and then every second.
        members = np.concatenate(teams.swapaxes(0, 1))
        shares = np.concatenate(member_shares(teams).swapaxes(0, 1))
        present = members != NOBODY
        cells = shares[present], item_codes[members[present]], offsets_of(present.sum(axis=1))
        return cls._over(term, csr_array(cells, shape=(len(members), term.n_scores)))

    @classmethod
    def _over(cls, term: OverPairs, design: "csr_array") -> Self:
        sides = np.arange(design.shape[0])
        return cls(term.reindexed(sides, len(sides)), design, sides)

    @property
    def entries(self) -> Array:
        return np.asarray(self._sides.indices)

    @property
    def entry_rows(self) -> Array:
        return np.repeat(self.inner.entry_rows, np.diff(self._sides.indptr))

    def reindexed(self, entries: Array, n_scores: int) -> Self:
        from scipy.sparse import csr_array

        sides = self._sides
        cells = sides.data, entries, sides.indptr
        return self._over(self.inner, csr_array(cells, shape=(sides.shape[0], n_scores)))

    def merged(self) -> Self:
        """No two rows share a side."""
        return self

    def edges(self, n_items: int) -> tuple[Array, Array]:
        """Each side has a relay that its members lead to, and one that leads to its members."""
        n_sides = len(self.items)
        owners = np.repeat(self.inner.entries, np.diff(self._sides.indptr))
        above, below = self.inner.edges(n_sides)
        sources = [self.entries, n_items + above, n_items + n_sides + owners]
        targets = [n_items + owners, n_items + n_sides + below, self.entries]
        return np.concatenate(sources), np.concatenate(targets)

    @cached_property
    def _sides(self) -> "csr_array":
        """The design's rows for the pairs that are left after `take`."""
        return self.design[self.inner.entries]
