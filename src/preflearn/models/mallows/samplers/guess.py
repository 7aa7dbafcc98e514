"""Quick guesses from mean ranks, for chains to start from and for fits that are stopped early."""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator
from preflearn.inference import Draws, Sampler
from preflearn.models.mallows.likelihood.mistakes import N_PARAMETERS
from preflearn.models.mallows.parameters import Options, Parameters
from preflearn.models.mallows.profiles import Profiles

# A guess looks at about this many ranks and edges.
_NUMBERS_READ = 2**19


def nearest_centres(rough: Array, centres: Array) -> Array:
    """For each row of centred ranks, the nearest of the `centres`."""
    centres = np.asarray(centres, dtype=np.float32)
    # Not a matrix product, whose own threads would fight those of the chains.
    likeness = np.einsum("ji,ci->jc", rough, centres)
    return np.asarray(np.argmax(likeness - (centres**2).sum(axis=1) / 2, axis=1))


class Guess:
    """The items' mean ranks among some of the profiles, and their standard error."""

    def __init__(self, profiles: Profiles) -> None:
        stride = math.ceil((profiles.blocks.size + profiles.edges.size) / _NUMBERS_READ)
        some = profiles.take(np.arange(0, len(profiles), stride))
        shares = some.people / max(some.n_people, 1)
        rough = some.rough_ranks()
        self.mean_ranks = np.einsum("j,ji->i", shares, rough)
        squares = np.einsum("j,ji->", shares, (rough - self.mean_ranks) ** 2) / some.n_items
        self.error = math.sqrt((squares + 1) / max(some.n_people, 1))

    def orders(self, stream: Array, count: int) -> Array:
        """Orders that differ as much as the mean ranks are in doubt."""
        noise = generator(stream).normal(scale=self.error, size=(count, len(self.mean_ranks)))
        return np.argsort(self.mean_ranks + noise).astype(np.int32)


class GuessSampler(Sampler[Array]):
    """Stands in for a sampler whose set-up ran out of time. Its state is only a random stream.

    The runner takes its draws as provisional, so they never pass for the posterior.
    """

    state_type = np.ndarray
    state_version = "mallows guess"
    step_seconds = 1e-3

    def __init__(self, profiles: Profiles, options: Options) -> None:
        self.options = options
        self.guess = Guess(profiles)

    def start(self, stream: Array) -> Array:
        return stream

    def warm_up(self, state: Array) -> bool:
        return True

    def advance(self, state: Array, draws: int, thin: int) -> Draws:
        shape = draws, self.options.clusters
        guesses = Parameters(
            self.guess.orders(state, math.prod(shape)).reshape(*shape, -1),
            np.full(shape, self.options.first_log_rate),
            np.zeros(shape),
            np.zeros((draws, N_PARAMETERS)),
        )
        return self.options.draws_of(guesses, {})
