"""Each assessor's own scores, drawn afresh given draws of the means and the shape."""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.compiled.buffers import spaced
from preflearn.compiled.maths import log
from preflearn.compiled.random import log_gamma, new_stream
from preflearn.data import Dataset
from preflearn.deadline import give_up_if_late
from preflearn.models.scores.likelihoods.pieces import pieces
from preflearn.models.scores.personal.predictor import OwnScores
from preflearn.models.scores.personal.sweeps import (
    RIVAL_SECONDS,
    Rivals,
    move_person,
    redraw_person,
)
from preflearn.results import Fit, Individuals
from preflearn.results.ranks import ranks_of_scores

_MOST_DRAWS = 800
# A person's scores are moved this often between draws, and settle for this many draws at first.
_PASSES = 12
_PASSES_PER_REDRAW = 4
_SETTLING_DRAWS = 19
_NUMBERS_IN_BATCH = 2**17
_GAMMA_SECONDS = 6e-8


class PersonalScores(Individuals):
    """Given the means and the shape, each assessor's scores depend on her answers alone."""

    def __init__(self, fit: Fit, data: Dataset) -> None:
        every = math.ceil(fit.draws["shape"].size / _MOST_DRAWS)
        means = fit.draws["scores"].reshape(-1, len(data.items))
        self.means = means[::every].astype(np.float64, order="C")
        self.shapes = fit.draws["shape"].ravel()[::every].copy()
        self.seed = fit.settings.seed
        self.rivals = Rivals.of(OwnScores.of(data, every_person=False))
        give_up_if_late()
        self._work = self.rivals.work_by_person()
        batch_size = max(1, _NUMBERS_IN_BATCH // self.means.size)
        super().__init__(data, np.arange(len(data.assessors)), batch_size, fit.settings.threads)

    def scores(self, batch: int) -> Array:
        """Draws of shape (assessor, draw, item)."""
        first = batch * self.batch_size
        last = min(first + self.batch_size, len(self.assessors))
        n_draws, n_items = self.means.shape
        scores = np.empty((last - first, n_draws, n_items))
        stream = new_stream(self.seed, 1, batch)

        # Only this batch's part of these two is ever touched.
        own = spaced(len(self.rivals.items))
        worths = spaced(len(own))
        theirs = slice(self.rivals.person_starts[first], self.rivals.person_starts[last])
        own[theirs] = self.means[0, self.rivals.items[theirs]]
        worths[theirs] = np.exp(own[theirs])

        draw_seconds = _PASSES * RIVAL_SECONDS * float(self._work[last] - self._work[first])
        draw_seconds += _GAMMA_SECONDS * len(scores) * n_items
        # The first draw is made again and again, until the scores have settled.
        draws = np.append(np.zeros(_SETTLING_DRAWS, dtype=np.int64), np.arange(n_draws))
        given = self.rivals, first, self.means, self.shapes
        for start, stop in pieces(range(len(draws) + 1), draw_seconds):
            _draw(draws[start:stop], stream, *given, own, worths, scores)
        give_up_if_late()
        return scores

    def draw(self, batch: int) -> Array:
        return ranks_of_scores(self.scores(batch))

    def pair_probabilities(self, a: Array, b: Array, assessors: Array) -> Array:
        """The chance that each of `assessors` next prefers her `a` to her `b`."""
        found = np.empty(len(a))
        batches, offsets = np.divmod(assessors, self.batch_size)
        by_batch = np.argsort(batches, kind="stable")
        for rows in np.split(by_batch, np.flatnonzero(np.diff(batches[by_batch])) + 1):
            scores = self.scores(int(batches[rows[0]]))
            gaps = scores[offsets[rows], :, a[rows]] - scores[offsets[rows], :, b[rows]]
            found[rows] = (1 + np.tanh(gaps / 2).mean(axis=1)) / 2
        return found


@kernel
def _draw(
    draws: Array,
    stream: Array,
    data: Rivals,
    first: int,
    means: Array,
    shapes: Array,
    own: Array,
    worths: Array,
    scores: Array,
) -> None:
    """Fill in some `draws` of `scores`, whose assessors start at `first`."""
    for draw in draws:
        shape = shapes[draw]
        for who in range(first, first + len(scores)):
            for number in range(_PASSES):
                # Steps alone lag behind a shape that differs much from one draw to the next.
                if number % _PASSES_PER_REDRAW == 0:
                    redraw_person(stream, data, who, means[draw], shape, own, worths)
                else:
                    move_person(stream, data, who, means[draw], shape, own, worths)
            # An item that she never compared follows the prior.
            row = scores[who - first, draw]
            for item in range(len(row)):
                row[item] = means[draw, item] + log_gamma(stream, shape) - log(shape)
            for k in range(data.person_starts[who], data.person_starts[who + 1]):
                row[data.items[k]] = own[k]
