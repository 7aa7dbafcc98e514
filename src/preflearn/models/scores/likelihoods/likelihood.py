"""The log-likelihood of a data set: a sum of terms, over the scores and other parameters."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.inference.objective import Objective
from preflearn.models.scores.likelihoods.term import Term


class Parameter(NamedTuple):
    """A number besides the scores. The vector holds its logarithm, or its value times `scale`.

    Attributes:
        level_slope: The parameter by which the level of the scores adds to this one, if any.
    """

    name: str
    positive: bool = False
    scale: float = 1.0
    prior_sd: float = 2.5
    level_slope: str = ""

    def value(self, held: Array) -> Array:
        return np.asarray(np.exp(held) if self.positive else held / self.scale)

    def held(self, value: Array) -> Array:
        return np.asarray(np.log(value) if self.positive else value * self.scale)


@dataclass
class Likelihood(Objective):
    """One term for each part of a data set, over `n_scores` scores and then the `parameters`.

    There is a score for each item, until a predictor puts its coefficients in their place.

    Attributes:
        details, notes: Choices for the result's title, and what a user should know.
        split: The numbers of the terms whose rows are pairs taken from rankings.
    """

    n_scores: int
    terms: list[Term] = field(default_factory=list)
    parameters: list[Parameter] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    split: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.size = self.n_scores + len(self.parameters)
        self.seconds = 5e-6 + sum(term.seconds for term in self.terms)
        self.analytic = all(term.analytic for term in self.terms)

    def add(self, term: Term) -> None:
        self.terms.append(term)
        self.seconds += term.seconds
        self.analytic &= term.analytic

    def add_detail(self, detail: str) -> None:
        if detail not in self.details:
            self.details.append(detail)

    def add_note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def position(self, parameter: Parameter) -> int:
        """Where a parameter is in the vector. It is added if its name is new."""
        names = [known.name for known in self.parameters]
        if parameter.name in names:
            return self.n_scores + names.index(parameter.name)
        self.parameters.append(parameter)
        self.size += 1
        return self.size - 1

    def with_terms(self, terms: Iterable[Term], n_scores: int | None = None) -> "Likelihood":
        """Other terms with the same parameters, and by default over the same scores."""
        return replace(self, terms=list(terms), n_scores=n_scores or self.n_scores)

    def near(self, theta: Array) -> "Likelihood":
        """See `Term.near`."""
        return self.with_terms(term.near(theta) for term in self.terms)

    def rough(self, theta: Array) -> "Likelihood":
        """See `Term.rough`."""
        terms = [term.rough(theta) for term in self.terms]
        if all(new is old for new, old in zip(terms, self.terms, strict=True)):
            return self
        return self.with_terms(terms)

    def evaluate(self, point: Array) -> tuple[float, Array]:
        value = 0.0
        gradient = np.zeros(len(point))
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
