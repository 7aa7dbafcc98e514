"""What every likelihood of a table of data offers, whether its rows are pairs or orders."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.inference.objective import differenced
from preflearn.models.scores.likelihoods.pieces import pieces

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Given to a kernel in place of an output that is not wanted.
UNWANTED = np.empty(0)


class Term(ABC):
    """The log-likelihood of one table: Σ weight × the row's log-likelihood.

    It is a function of `theta`, which has the scores and then any other parameters, such as that
    of ties. Each row has *entries*, one for each of its items, and an entry is the position of a
    score in `theta`. A predictor gives rows scores of their own by `reindexed`, so a likelihood
    need know nothing of covariates, periods or people.

    A long evaluation is made in `pieces`. Once time is out it ends after the first of them, so its
    result must not be kept. Making a term is never cut short.
    """

    @property
    @abstractmethod
    def seconds(self) -> float:
        """A rough cost of `evaluate`."""

    @property
    def analytic(self) -> bool:
        """Whether `add_information` is a formula, and not one evaluation for each parameter."""
        return False

    @property
    @abstractmethod
    def rows(self) -> Array:
        """For each row, the row of the data that it came from. Merged rows have no such thing."""

    @property
    @abstractmethod
    def weights(self) -> Array:
        """Each row's weight. Until rows are merged, these are the data's `row_weights`."""

    @property
    @abstractmethod
    def entries(self) -> Array:
        """For each entry, the position of its score. Until `reindexed`, that is its item."""

    @property
    @abstractmethod
    def entry_rows(self) -> Array:
        """For each of `entries`, the row of the data that it came from."""

    @abstractmethod
    def take(self, rows: Array) -> "Term":
        """Some of its rows, by position or by mask."""

    @abstractmethod
    def reweighted(self, weights: Array) -> "Term":
        """The same rows with other `weights`. The data are not copied."""

    @abstractmethod
    def reindexed(self, entries: Array, n_scores: int) -> "Term":
        """The same rows with other `entries`, over `n_scores` scores and then the other parameters.

        The entries of one row must stay distinct.
        """

    @abstractmethod
    def merged(self) -> "Term":
        """The same function of `theta` in its quickest form, in which equal rows may be one."""

    @abstractmethod
    def evaluate(self, theta: Array, gradient: Array) -> float:
        """The value. The gradient is added to `gradient`."""

    @abstractmethod
    def row_values(self, theta: Array) -> Array:
        """Each row's log-likelihood, without its weight."""

    @abstractmethod
    def add_diagonal(self, theta: Array, diagonal: Array) -> None:
        """Add the diagonal of minus the Hessian, or an approximation to it."""

    @abstractmethod
    def group_gradients(self, theta: Array, groups: Array, n_groups: int) -> "csr_array":
        """A sparse matrix with the gradient of each group of rows."""

    @abstractmethod
    def edges(self, n_items: int) -> tuple[Array, Array]:
        """Arrows that lead from each item to those it beat or tied with, through any relays.

        A relay is a node numbered from `n_items` up.
        """

    def gaps(self, theta: Array) -> Array:
        """For each row that is a pair, what favours its first side."""
        raise NotImplementedError("Only pairs have gaps.")

    def value(self, theta: Array) -> float:
        return self.evaluate(theta, np.zeros(len(theta)))

    def values(self, thetas: Array) -> Array:
        """`value` at each row of `thetas`, which some terms find faster together."""
        values = np.full(len(thetas), -np.inf)
        for start, stop in pieces(range(len(thetas) + 1), self.seconds):
            values[start:stop] = [self.value(theta) for theta in thetas[start:stop]]
        return values

    def gradient(self, theta: Array) -> Array:
        gradient = np.zeros(len(theta))
        self.evaluate(theta, gradient)
        return gradient

    def add_information(self, theta: Array, matrix: Array) -> None:
        """Add minus the Hessian."""
        matrix += differenced(self.gradient, theta)

    def near(self, theta: Array) -> Self:
        """The same function everywhere, in a form that may be quicker near `theta`."""
        return self

    def rough(self, theta: Array) -> Self:
        """A much quicker term that is close to this one near `theta`, or this one itself."""
        return self
