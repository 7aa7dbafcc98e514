"""What a predictor is, and how it is composed with any likelihood."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.compiled.buffers import spaced
from preflearn.data import Clicks, Dataset, Ratings
from preflearn.inference import Draws
from preflearn.models.scores.likelihoods.likelihood import Likelihood
from preflearn.models.scores.likelihoods.term import Term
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


@dataclass(frozen=True)
class Predicted(Term):
    """A term whose scores are `design` times the coefficients that its vector starts with.

    Attributes:
        inner: The same term over those scores, followed by the same other parameters.
        items: The item that each of those scores belongs to.
    """

    inner: Term
    design: "csr_array"
    items: Array

    @property
    def seconds(self) -> float:
        return float(self.inner.seconds + 5e-6 + 2e-9 * self.design.nnz)

    @property
    def rows(self) -> Array:
        return self.inner.rows

    @property
    def weights(self) -> Array:
        return self.inner.weights

    @property
    def entries(self) -> Array:
        return np.asarray(self.items[self.inner.entries])

    @property
    def entry_rows(self) -> Array:
        return self.inner.entry_rows

    def take(self, rows: Array) -> Self:
        return replace(self, inner=self.inner.take(rows))

    def reweighted(self, weights: Array) -> Self:
        return replace(self, inner=self.inner.reweighted(weights))

    def merged(self) -> Self:
        return replace(self, inner=self.inner.merged())

    def reindexed(self, entries: Array, n_scores: int) -> Self:
        raise NotImplementedError("A term takes one predictor, whose design may join several.")

    def edges(self, n_items: int) -> tuple[Array, Array]:
        n_scores = len(self.items)
        sources, targets = self.inner.edges(n_scores)
        n_relays = max(sources.max(initial=0), targets.max(initial=0), n_scores) + 1 - n_scores
        nodes = np.append(self.items, n_items + np.arange(n_relays))
        return nodes[sources], nodes[targets]

    def rough(self, theta: Array) -> Self:
        inner = self.inner.rough(self._inner_vector(theta))
        return self if inner is self.inner else replace(self, inner=inner)

    def value(self, theta: Array) -> float:
        return self.inner.value(self._inner_vector(theta))

    def row_values(self, theta: Array) -> Array:
        return self.inner.row_values(self._inner_vector(theta))

    def evaluate(self, theta: Array, gradient: Array) -> float:
        vector = self._inner_vector(theta)
        inner_gradient = np.zeros(len(vector))
        value = self.inner.evaluate(vector, inner_gradient)
        _add_back(*self._rows_of_design, self.design.data, inner_gradient, gradient)
        return value

    def add_diagonal(self, theta: Array, diagonal: Array) -> None:
        vector = self._inner_vector(theta)
        inner_diagonal = np.zeros(len(vector))
        self.inner.add_diagonal(vector, inner_diagonal)
        _add_back(*self._rows_of_design, self.design.data**2, inner_diagonal, diagonal)

    def group_gradients(self, theta: Array, groups: Array, n_groups: int) -> "csr_array":
        from scipy.sparse import hstack

        inner = self.inner.group_gradients(self._inner_vector(theta), groups, n_groups)
        n_scores = len(self.items)
        return hstack([inner[:, :n_scores] @ self.design, inner[:, n_scores:]], format="csr")

    def _inner_vector(self, theta: Array) -> Array:
        n_coefficients = self.design.shape[1]
        return _expanded(*self._rows_of_design, self.design.data, theta, n_coefficients)

    @property
    def _rows_of_design(self) -> tuple[Array, Array]:
        return self.design.indptr, self.design.indices


# On small data, SciPy's own sparse products take longer to call than the likelihood to evaluate.


@kernel
def _expanded(
    offsets: Array, columns: Array, weights: Array, theta: Array, n_coefficients: int
) -> Array:
    """The design times the coefficients, and then the other parameters."""
    n_scores = len(offsets) - 1
    n_others = len(theta) - n_coefficients
    inner = spaced(n_scores + n_others)
    for score in range(n_scores):
        total = 0.0
        for k in range(np.uint64(offsets[score]), np.uint64(offsets[score + 1])):
            total += weights[k] * theta[np.uint64(columns[k])]
        inner[score] = total
    for other in range(n_others):
        inner[n_scores + other] = theta[n_coefficients + other]
    return inner


@kernel
def _add_back(offsets: Array, columns: Array, weights: Array, inner: Array, total: Array) -> None:
    """The chain rule: add the transpose of `_expanded`, applied to `inner`, to `total`."""
    n_scores = len(offsets) - 1
    n_others = len(inner) - n_scores
    for score in range(n_scores):
        for k in range(np.uint64(offsets[score]), np.uint64(offsets[score + 1])):
            total[np.uint64(columns[k])] += weights[k] * inner[score]
    for other in range(n_others):
        total[len(total) - n_others + other] += inner[n_scores + other]


def sparse_rows(columns: Array, weights: Array, size: int) -> "csr_array":
    """A design from two tables with a row for each score: its coefficients, and their weights."""
    from scipy.sparse import csr_array

    count, width = columns.shape
    offsets = np.arange(count + 1) * width
    return csr_array((weights.ravel(), columns.ravel(), offsets), shape=(count, size))
