"""Who wins next time: the one prediction of pairs that every result with scores gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Dataset, tables
from preflearn.data.labels import locate
from preflearn.errors import RowError
from preflearn.models.scores.fixtures import Fixtures
from preflearn.models.scores.likelihoods.outcomes import Chances

# For positions of items `a` and `b`, the chance that a new assessor puts each `a` above its `b`.
PairPredictor: TypeAlias = Callable[[Array, Array], Array]

_PAIRS_AT_ONCE = 1024


class PairAnswers(ABC):
    """A subclass gives `_pair_predictor` and, if assessors differ, `_own_probabilities`."""

    data: Dataset
    items: pd.Index

    def pair_probabilities(self, a: Array, b: Array, assessors: Array | None = None) -> Array:
        """The probability that a fresh answer puts `a` above `b`, given that it is not a tie.

        The arguments are positions in `items` and in the assessors, where -1 or None is a new
        assessor. Neither item is first or at home, and comparison covariates are level.
        """
        a = np.asarray(a, dtype=np.int64)
        b = np.asarray(b, dtype=np.int64)
        who = np.full(len(a), -1) if assessors is None else np.asarray(assessors)
        known = who >= 0
        found = np.empty(len(a))
        if known.any():
            found[known] = self._own_probabilities(a[known], b[known], who[known])
        found[~known] = self._shared_probabilities(a[~known], b[~known])
        return found

    def win_probability(self, a: Hashable, b: Hashable, assessor: Hashable | None = None) -> float:
        """The probability that `a` beats `b` next time, ties aside and on neutral ground.

        That is in the answer of `assessor`, or else of a new person.
        """
        first, second = locate(self.items, [a, b])[:, None]
        who = None if assessor is None else locate(self.data.assessors, [assessor])
        return float(self.pair_probabilities(first, second, who)[0])

    def outcome_probabilities(
        self, table: tables.TableLike, *, both_bad: bool = False
    ) -> pd.DataFrame:
        """For each row of fixtures, the probabilities of a `win`, a `tie` and a `loss` for side a.

        An item that the fit does not know is a newcomer, whose score comes from the prior. The
        result's `attrs["newcomers"]` lists those. Comparison covariates are level.

        Args:
            table: Columns `a` and `b`, with an item or a team's list. Optionally `first` (the item
                at home or shown first; empty if neither) and `assessor` (who will judge).
            both_bad: Add a column with that part of `tie`, for a model that tells it apart.
        """
        frame = tables.long_table(table, "Fixtures", ["a", "b"])
        fixtures, newcomers = Fixtures.of(frame, self.data)
        found = pd.DataFrame(self._chances(fixtures)._asdict(), frame.index)
        if both_bad and not found["both_bad"].any():
            raise ValueError("both_bad needs BradleyTerry(both_bad=True), and data with such ties.")
        found.attrs["newcomers"] = newcomers.tolist()
        return found if both_bad else found.drop(columns="both_bad")

    def _chances(self, fixtures: Fixtures) -> Chances:
        """This default is for a model that knows neither ties nor sides."""
        refused = fixtures.new_shares.any(axis=(1, 2)) | fixtures.known_shares[:, :, 1:].any((1, 2))
        if refused.any():
            cause = "this model forecasts neither teams nor newcomers. BradleyTerry does."
            raise RowError([int(refused.argmax()) + 1], cause)
        a, b = fixtures.members[:, :, 0].T
        wins = self.pair_probabilities(a, b, fixtures.judges)
        return Chances.of_odds(wins, 0.0, 1 - wins)

    @abstractmethod
    def _pair_predictor(self) -> PairPredictor:
        """The predictor for a new assessor. It is made once."""

    def _own_probabilities(self, a: Array, b: Array, assessors: Array) -> Array:
        """As `pair_probabilities`, for assessors who are all in the data."""
        return self._shared_probabilities(a, b)

    def _shared_probabilities(self, a: Array, b: Array) -> Array:
        n_items = len(self.items)
        pairs, which = np.unique(a * n_items + b, return_inverse=True)
        found = np.empty(len(pairs))
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            some = slice(start, start + _PAIRS_AT_ONCE)
            found[some] = self._predict(*np.divmod(pairs[some], n_items))
        return found[which]

    @cached_property
    def _predict(self) -> PairPredictor:
        return self._pair_predictor()

    def __getstate__(self) -> dict[str, object]:
        """A predictor may be a closure, which cannot be pickled."""
        return {name: value for name, value in vars(self).items() if name != "_predict"}
