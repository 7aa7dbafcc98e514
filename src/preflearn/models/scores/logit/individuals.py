"""Each assessor's own utilities, drawn afresh given draws of the population."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator, new_stream
from preflearn.data import Dataset
from preflearn.data.once import once
from preflearn.inference.progress import ProgressBar
from preflearn.models.scores.logit.care import Care, list_lengths, measured_care
from preflearn.models.scores.logit.draws import populations_in
from preflearn.models.scores.logit.own_moves import drawn_utilities
from preflearn.models.scores.logit.panels import Responses
from preflearn.models.scores.logit.posterior import LogitPosterior
from preflearn.models.scores.mixture.ballots import NO_ROW
from preflearn.models.scores.mixture.individuals import completed
from preflearn.results import Fit, Individuals
from preflearn.results.ranks import ranks_of_scores
from preflearn.stopping import affordable

# Each person gets as many draws as about this time allows for everyone, within bounds.
_SECONDS = 1.0
_FEWEST_DRAWS = 500
_MOST_DRAWS = 6000
_FEWEST_IF_UNCONVERGED = 8
# More draws than this come from several chains, which are moved side by side.
_DRAWS_OF_A_CHAIN = 1000
# The cost of a draw, for each utility and for each entry of the answers.
_NUMBER_SECONDS = 4e-8
_MOST_POPULATIONS = 250
_CARE_DRAWS = 100
_NUMBERS_IN_A_BATCH = 2**23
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
        n_numbers = self._n_profiles * len(matrix) + len(responses.electorate.ballots.entries)
        fewest = _FEWEST_DRAWS if fit.converged else _FEWEST_IF_UNCONVERGED
        self.n_draws = affordable(_MOST_DRAWS, _NUMBER_SECONDS * n_numbers, _SECONDS, fewest)
        batch_size = max(1, _NUMBERS_IN_A_BATCH // (max(self.n_draws, _FEWEST_DRAWS) * len(matrix)))
        super().__init__(data, responses.electorate.profiles, batch_size, fit.settings.threads)

    def utilities(self, batch: int, n_draws: int) -> Array:
        """Of shape (draw, profile, item). Every batch has the same populations in its draws."""
        if not self.fit.converged and n_draws > self.n_draws:
            # Its answers are rough anyway, and whoever stopped it wants them soon.
            few = self.utilities(batch, self.n_draws)
            return few[np.arange(n_draws) % len(few)]
        first = batch * self.batch_size
        profiles = np.arange(first, min(first + self.batch_size, self._n_profiles))
        populations = populations_in(self.fit.run.draws, min(n_draws, _MOST_POPULATIONS))
        random = generator(new_stream(self.fit.settings.seed, _STREAM, batch))
        n_chains = math.ceil(n_draws / _DRAWS_OF_A_CHAIN)
        length = math.ceil(n_draws / n_chains)
        panels = list(self.responses.panels(np.repeat(profiles, n_chains)))
        drawn = [drawn_utilities(random, panel, populations, length) for panel in panels]
        standard = np.dstack(drawn)
        in_order = np.argsort(np.concatenate([each.profiles for each in panels]), kind="stable")
        by_chain = in_order.reshape(-1, n_chains).T.ravel()
        utilities = standard.transpose(0, 2, 1)[:, by_chain].reshape(-1, len(self.matrix))
        utilities = (utilities @ self.matrix.T).reshape(-1, len(profiles), len(self.matrix))
        return np.asarray(utilities[:n_draws])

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
        some = slice(batch * self.batch_size, (batch + 1) * self.batch_size)
        own_rows = electorate.own_rows[some]
        if self.data.has_choices or (electorate.own_rows == NO_ROW).all():
            return ranks_of_scores(utilities)
        stream = new_stream(self.fit.settings.seed, _STREAM + 1, batch)
        whose = np.arange(self.n_draws)
        ballots = electorate.ballots
        each = [
            completed(stream, ballots, np.full(len(whose), row), care * own.astype(float), whose)
            for row, care, own in zip(own_rows, self._cares[some], utilities, strict=True)
        ]
        return np.array(each)

    @cached_property
    def _cares(self) -> Array:
        """What each profile's utilities are multiplied by where her list is continued."""
        listed = list_lengths(self.responses)
        care = _care_in(self.fit) if listed.any() and self.fit.converged else Care()
        return care.after(listed)

    @property
    def _n_profiles(self) -> int:
        return self.responses.electorate.n_profiles


@once
def _care_in(fit: Fit) -> Care:
    assert isinstance(fit.posterior, LogitPosterior)
    random = generator(new_stream(fit.settings.seed, _STREAM + 2))
    populations = populations_in(fit.run.draws, _CARE_DRAWS)
    return measured_care(random, fit.posterior.responses, populations)
