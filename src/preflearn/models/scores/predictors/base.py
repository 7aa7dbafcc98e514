"""What a predictor is, and how it is composed with any likelihood."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Clicks, Dataset, Ratings
from preflearn.inference import Draws
from preflearn.models.scores.likelihoods.likelihood import Likelihood
from preflearn.models.scores.likelihoods.term import Term
from preflearn.models.scores.predictors.predicted import Predicted
from preflearn.models.scores.terms import assessors_of_rows
from preflearn.results.ranks import ranks_of_scores

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Draws of more items than this are kept in single precision.
_MOST_FOR_DOUBLES = 1000


def score_draws(scores: Array) -> Draws:
    """Draws by items, as centred scores and as ranks."""
    centred = scores - scores.mean(axis=-1, keepdims=True)
    dtype = np.float64 if scores.shape[-1] <= _MOST_FOR_DOUBLES else np.float32
    return {"scores": centred.astype(dtype, copy=False), "consensus": ranks_of_scores(centred)}


class Predictor(ABC):
    """A sparse linear map from *coefficients* to the score of each item in each row of the data.

    A row's *conditions* are the numbers that its scores depend on, such as its period or the age of
    its assessor. A subclass says what those are, and how an item's score follows from them.

    Attributes:
        blocks: The runs of coefficients that each have a prior. The first holds the items' scores.
        details: Words for the title of a fit.
        uses_rows: Whether scores differ by row, so that rows cannot be merged before it is applied.
    """

    n_items: int
    blocks: tuple[slice, ...]
    details: tuple[str, ...] = ()
    uses_rows: bool = True

    def conditions(self, data: Dataset, part_number: int) -> Array:
        """A row of numbers for each row of one part of the data. By default there are none."""
        part = data.parts[part_number]
        # Ratings and clicks have one row of the likelihood for each assessor.
        return np.empty((len(part.assessors if isinstance(part, Ratings | Clicks) else part), 0))

    @abstractmethod
    def design(self, items: Array, conditions: Array) -> "csr_array":
        """For each item, under its row of conditions, the weight of each coefficient."""

    @abstractmethod
    def draws(self, coefficients: Array) -> Draws:
        """Draws by coefficients, under the names and in the units that a fit shows."""

    def coefficients(self, draws: Mapping[str, Array]) -> Array:
        """The inverse of `draws`, but for shifts that no answer can show. Chains are joined."""
        return draws["scores"].reshape(-1, self.size)

    def own_conditions(self, data: Dataset) -> Array:
        """For each assessor, the average of her rows' conditions."""
        assessors = np.concatenate(assessors_of_rows(data))
        conditions = np.vstack([self.conditions(data, at) for at in range(len(data.parts))])
        totals = np.zeros((len(data.assessors), conditions.shape[1]))
        np.add.at(totals, assessors, conditions)
        counts = np.bincount(assessors, minlength=len(totals))
        return np.asarray(totals / np.maximum(counts, 1)[:, None])

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return int(self.blocks[-1].stop)

    @property
    def coefficient_items(self) -> Array:
        """The item that each coefficient belongs to."""
        return np.arange(self.size) % self.n_items

    def applied(self, term: Term, data: Dataset, part_number: int) -> Term:
        """A part's unmerged term, over the coefficients in place of the items' scores."""
        conditions = self.conditions(data, part_number)
        profiles, examples = _distinct_rows(conditions)
        keys = profiles[term.entry_rows] * self.n_items + term.entries
        # Entries with the same item and conditions share a score, which is then worked out once.
        which, distinct = pd.factorize(keys)
        profile_of, items = np.divmod(distinct, self.n_items)
        design = self.design(items, conditions[examples[profile_of]])
        if (np.diff(design.indptr) == 1).all() and (design.data == 1).all():
            # Each score is one of the coefficients, so the term can read it where it stands.
            return term.reindexed(design.indices[which], self.size)
        return Predicted(term.reindexed(which, len(items)), design, items)

    def composed(self, likelihood: Likelihood, data: Dataset) -> Likelihood:
        """The likelihood of the coefficients. Rows that were kept apart for it are then merged."""
        terms = [self.applied(term, data, at) for at, term in enumerate(likelihood.terms)]
        if self.uses_rows:
            terms = [term.merged() for term in terms]
        return likelihood.with_terms(terms, self.size)


def _distinct_rows(table: Array) -> tuple[Array, Array]:
    """For each row a code that equal rows share, and for each code one row that has it."""
    codes = np.zeros(len(table), dtype=np.int64)
    for column in table.T:
        levels, distinct = pd.factorize(column)
        codes, _ = pd.factorize(codes * len(distinct) + levels)
    examples = np.empty(codes.max(initial=-1) + 1, dtype=np.int64)
    examples[codes] = np.arange(len(table))
    return codes, examples


def sparse_rows(columns: Array, weights: Array, size: int) -> "csr_array":
    """A design from two tables with a row for each score: its coefficients, and their weights."""
    from scipy.sparse import csr_array

    count, width = columns.shape
    offsets = np.arange(count + 1) * width
    return csr_array((weights.ravel(), columns.ravel(), offsets), shape=(count, size))
