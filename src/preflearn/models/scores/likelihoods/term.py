"""Log-likelihoods as sums of terms over one vector: the items' scores, then other parameters."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.data.orders import Orders
from preflearn.data.ragged import offsets_of
from preflearn.inference.objective import Objective, differenced


class Parameter(NamedTuple):
    """A number besides the scores. The vector holds its logarithm, or its value times `scale`."""

    name: str
    positive: bool = False
    scale: float = 1.0
    prior_sd: float = 2.5

    def value(self, held: Any) -> Any:
        return np.exp(held) if self.positive else held / self.scale

    def held(self, value: Any) -> Any:
        return np.log(value) if self.positive else value * self.scale


class Term(ABC):
    """The log-likelihood of one table of data.

    Attributes:
        rows: For each of its rows, the row of the table that it came from, unless they are merged.
    """

    seconds: float
    analytic: bool = False

    @property
    @abstractmethod
    def rows(self) -> Array: ...

    @abstractmethod
    def evaluate(self, theta: Array, gradient: Array) -> float:
        """The value. The gradient is added to `gradient`."""

    @abstractmethod
    def add_diagonal(self, theta: Array, diagonal: Array) -> None:
        """Add the diagonal of minus the Hessian, or an approximation to it."""

    @abstractmethod
    def edges(self, n_items: int) -> tuple[Array, Array]:
        """Arrows that lead from each item to those it beat or tied with, through any relays.

        A relay is a node numbered from `n_items` up.
        """

    @abstractmethod
    def take(self, rows: Array) -> Self:
        """Some of its rows."""

    def value(self, theta: Array) -> float:
        return self.evaluate(theta, np.zeros(len(theta)))

    def values(self, thetas: Array) -> Array:
        return np.array([self.value(theta) for theta in thetas])

    def rough(self, theta: Array) -> Self:
        """A much quicker term that is close to this one near `theta`, or this one itself."""
        return self

    def gradient(self, theta: Array) -> Array:
        gradient = np.zeros(len(theta))
        self.evaluate(theta, gradient)
        return gradient

    def add_information(self, theta: Array, matrix: Array) -> None:
        """Add minus the Hessian."""
        matrix += differenced(self.gradient, theta)

    def group_gradients(self, theta: Array, groups: Array, n_groups: int) -> Any:
        """A sparse matrix with the gradient of each group of rows."""
        from scipy.sparse import csr_array

        order = np.argsort(groups, kind="stable")
        starts = offsets_of(np.bincount(groups, minlength=n_groups))
        columns, values = [], []
        for start, stop in pairwise(starts):
            rows = order[start:stop]
            gradient = self.take(rows).gradient(theta) if len(rows) else np.empty(0)
            columns.append(np.flatnonzero(gradient))
            values.append(gradient[columns[-1]])
        offsets = offsets_of(np.array([len(row) for row in columns]))
        cells = np.concatenate(values), np.concatenate(columns), offsets
        return csr_array(cells, shape=(n_groups, len(theta)))


@dataclass(frozen=True)
class OrderTerm(Term):
    """A likelihood of orders."""

    orders: Orders

    @property
    def rows(self) -> Array:
        return self.orders.rows

    def take(self, rows: Array) -> Self:
        return replace(self, orders=self.orders.take(rows))

    def edges(self, n_items: int) -> tuple[Array, Array]:
        return self.orders.edges(n_items, ties_link=False)

    def over(self, orders: Orders, n_items: int) -> Self:
        """The same likelihood of other orders, whose entries index `n_items` scores."""
        raise NotImplementedError

    def row_values(self, theta: Array) -> Array:
        """Each row's log-likelihood, without its weight."""
        raise NotImplementedError


@dataclass
class Likelihood(Objective):
    """A term for any prior scores, then one for each part of a data set.

    Attributes:
        details, notes: Choices for the result's title, and what a user should know.
        split: The numbers of the terms whose rows are pairs taken from rankings.
    """

    n_items: int
    terms: list[Term] = field(default_factory=list)
    parameters: list[Parameter] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    split: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.size, self.seconds, self.analytic = self.n_items, 5e-6, True

    def add(self, term: Term) -> None:
        self.terms.append(term)
        self.seconds += term.seconds
        self.analytic &= term.analytic

    def rough(self, theta: Array) -> "Likelihood":
        """See `Term.rough`."""
        terms = [term.rough(theta) for term in self.terms]
        if all(new is old for new, old in zip(terms, self.terms, strict=True)):
            return self
        return self.with_terms(terms)

    def with_terms(self, terms: Iterable[Term]) -> "Likelihood":
        """Other terms over the same vector."""
        other = Likelihood(self.n_items, details=self.details, notes=self.notes)
        for parameter in self.parameters:
            other.position(parameter)
        for term in terms:
            other.add(term)
        return other

    def position(self, parameter: Parameter) -> int:
        """Where a parameter is in the vector. It is added if its name is new."""
        names = [known.name for known in self.parameters]
        if parameter.name in names:
            return self.n_items + names.index(parameter.name)
        self.parameters.append(parameter)
        self.size += 1
        return self.size - 1

    def evaluate(self, point: Array) -> tuple[float, Array]:
        value, gradient = 0.0, np.zeros(len(point))
        for term in self.terms:
            value += term.evaluate(point, gradient)
        return value, gradient

    def value(self, point: Array) -> float:
        return sum(term.value(point) for term in self.terms)

    def values(self, points: Array) -> Array:
        return np.asarray(sum(term.values(points) for term in self.terms))

    def information(self, point: Array) -> Array:
        matrix = np.zeros((len(point), len(point)))
        for term in self.terms:
            term.add_information(point, matrix)
        return matrix

    def diagonal(self, point: Array) -> Array:
        diagonal = np.zeros(len(point))
        for term in self.terms:
            term.add_diagonal(point, diagonal)
        return diagonal
