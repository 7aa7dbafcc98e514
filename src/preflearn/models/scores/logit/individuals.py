"""Each assessor's own utilities, drawn afresh given draws of the population."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator, new_stream
from preflearn.data import Dataset
from preflearn.deadline import OutOfTime, out_of_time
from preflearn.inference.progress import ProgressBar
from preflearn.models.scores.logit.draws import populations_in
from preflearn.models.scores.logit.own_moves import OwnMove, OwnTuning
from preflearn.models.scores.logit.panels import Panel, Responses
from preflearn.models.scores.logit.prior import Population
from preflearn.models.scores.mixture.ballots import NO_ROW
from preflearn.models.scores.mixture.individuals import completed
from preflearn.results import Fit, Individuals
from preflearn.results.ranks import ranks_of_scores

_DRAWS = 1000
_DRAWS_IF_UNCONVERGED = 50
_MOST_POPULATIONS = 250
_TUNING_MOVES = 30
_NUMBERS_IN_A_BATCH = 2**22
# Each draw of her utilities continues a person's ranking up to this often.
_MOST_CONTINUATIONS = 4
_MOST_RANKS_IN_ALL = 2e7
# Sets the random streams of batches apart from those of the chains.
_STREAM = 2**20


class PersonalUtilities(Individuals):
    """Given the population, each assessor's utilities depend on her answers alone.

    Someone who gave one ranking has it continued, by her utilities and by chance. Anyone else's own
    ranking is the order of her utilities.

    Args:
        matrix: That of the `Basis`.
    """

    def __init__(self, fit: Fit, data: Dataset, responses: Responses, matrix: Array) -> None:
        self.fit = fit
        self.responses = responses
        self.matrix = matrix.astype(np.float32)
        self.n_draws = _DRAWS if fit.converged else _DRAWS_IF_UNCONVERGED
        batch_size = max(1, _NUMBERS_IN_A_BATCH // (_DRAWS * len(matrix)))
        super().__init__(data, responses.electorate.profiles, batch_size, fit.settings.threads)

    def utilities(self, batch: int, n_draws: int) -> Array:
        """Of shape (draw, profile, item). Every batch has the same populations in its draws."""
        first = batch * self.batch_size
        profiles = np.arange(first, min(first + self.batch_size, self._n_profiles))
        populations = populations_in(self.fit.run.draws, min(n_draws, _MOST_POPULATIONS))
        random = generator(new_stream(self.fit.settings.seed, _STREAM, batch))
        utilities = np.empty((n_draws, len(profiles), len(self.matrix)), dtype=np.float32)
        for panel in self.responses.panels(profiles):
            standard = _drawn(random, panel, populations, n_draws)
            utilities[:, panel.profiles - first] = standard.transpose(0, 2, 1) @ self.matrix.T
        return utilities

    def each_utilities(
        self, n_draws: int | None = None, people: Array | None = None
    ) -> Iterator[tuple[Array, Array]]:
        """Positions in `people`, by default all the assessors, and their (draw, person, item).

        Assessors who gave the same answers have the same draws.
        """
        profiles = self.profiles if people is None else self.profiles[people]
        batches, offsets = np.divmod(profiles, self.batch_size)
        numbers = np.unique(batches)
        with ProgressBar("Assessors") as bar:
            for done, batch in enumerate(numbers, 1):
                utilities = self.utilities(int(batch), n_draws or self.n_draws)
                rows = np.flatnonzero(batches == batch)
                for start in range(0, len(rows), self.batch_size):
                    some = rows[start : start + self.batch_size]
                    yield some, utilities[:, offsets[some]]
                bar.show(done / len(numbers))

    @cached_property
    def means(self) -> Array:
        """Assessors by items."""
        examples = self.responses.electorate.examples
        means = np.empty((len(examples), len(self.matrix)))
        for profiles, utilities in self.each_utilities(people=examples):
            means[profiles] = utilities.mean(axis=0, dtype=np.float64)
        return np.asarray(means[self.profiles])

    def draw(self, batch: int) -> Array:
        if self.data.attributes:
            raise ValueError(
                "These choices are among attributes, so there are no items to rank. Use "
                "utilities(), choice_probabilities() or shares()."
            )
        utilities = self.utilities(batch, self.n_draws).transpose(1, 0, 2)
        electorate = self.responses.electorate
        own_rows = electorate.own_rows[batch * self.batch_size :][: len(utilities)]
        if self.data.has_choices or (electorate.own_rows == NO_ROW).all():
            return ranks_of_scores(utilities)
        affordable = _MOST_RANKS_IN_ALL / (self._n_profiles * utilities[0].size)
        copies = int(np.clip(affordable, 1, _MOST_CONTINUATIONS))
        stream = new_stream(self.fit.settings.seed, _STREAM + 1, batch)
        whose = np.repeat(np.arange(self.n_draws), copies)
        each = [
            completed(
                stream, electorate.ballots, np.full(len(whose), row), own.astype(float), whose
            )
            for row, own in zip(own_rows, utilities, strict=True)
        ]
        return np.array(each)

    @property
    def _n_profiles(self) -> int:
        return self.responses.electorate.n_profiles


def _drawn(
    random: np.random.Generator, panel: Panel, populations: list[Population], n_draws: int
) -> Array:
    """Standard utilities (draw, item, person). A chain is run through the populations in turn."""
    standing = panel.standing(populations[0].centres(panel.covariates))
    tuning = OwnTuning.new(standing)
    for _ in range(_TUNING_MOVES):
        standing = OwnMove(panel, populations[0], tuning)(random, standing, tune=True)
    draws = np.empty((n_draws, *standing.own.shape), dtype=np.float32)
    moves_each = math.ceil(n_draws / len(populations))
    for first, population in zip(range(0, n_draws, moves_each), populations, strict=False):
        move = OwnMove(panel, population, tuning)
        # The first move only catches up with the new population.
        standing = move(random, standing, tune=False)
        for draw in range(first, min(first + moves_each, n_draws)):
            standing = move(random, standing, tune=False)
            draws[draw] = standing.own
        if out_of_time():
            raise OutOfTime
    return draws
