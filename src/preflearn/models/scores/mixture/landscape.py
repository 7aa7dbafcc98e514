"""Where the search for a mixture's modes starts, how it is disturbed, and how it climbs."""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator
from preflearn.inference.mixtures import MixtureLandscape, normalized
from preflearn.inference.optimize import Rules
from preflearn.models.scores.mixture.jumps import nearest
from preflearn.models.scores.mixture.likelihood import ProfileLikelihood
from preflearn.models.scores.mixture.objective import EVALUATIONS_IN_A_CLIMB, Mixture

# The first steps are like those of EM, which keep to the basin that they start in.
_SEARCHING = Rules(most_iterations=400, least_gain=1e-7, least_progress=1e-4, plain_iterations=6)
_SECONDS_BESIDE_A_CLIMB = 3e-4
_SECONDS_BESIDE_AN_EVALUATION = 2e-5
# Modes whose scores differ by less than this, for the typical person and item, are one.
_SAME_SCORE = 0.1
_MOST_ROWS_READ = 200


class ScoreLandscape(MixtureLandscape):
    """The height is the log posterior.

    Args:
        seconds: About how long one search of the quickest kind of mixture may take, beyond the
            least that any needs.
    """

    reseed_chance = 0.5
    split_chance = 0.25
    smallest_chance = 0.2
    tolerance = 0.01

    def __init__(self, mixture: Mixture[ProfileLikelihood], seconds: float) -> None:
        clusters = mixture.prior.clusters
        super().__init__(clusters, mixture.electorate.ballots.people)
        self.mixture = mixture
        self.split = mixture.prior.split
        self.size = mixture.size
        self.n_items = mixture.electorate.n_items

        iteration_seconds = mixture.seconds + 1e-7 * self.size + _SECONDS_BESIDE_AN_EVALUATION
        climb_seconds = EVALUATIONS_IN_A_CLIMB * iteration_seconds + _SECONDS_BESIDE_A_CLIMB
        climbs = seconds * mixture.search_effort / climb_seconds
        self.patience = int(np.clip(climbs / 4, 2 + clusters, 12 * clusters**2))
        self.restarts = int(np.clip(climbs / (2 * self.patience), 1, clusters))

    def fresh(self, stream: Array) -> Array:
        random = generator(stream)
        point = np.zeros(self.size)
        for scores in self.split(point).scores:
            scores[:] = self._someones_scores(random, spread=1.5)
        return point

    def log_weights(self, point: Array) -> Array:
        return point[-self.clusters :]

    def reseed(self, random: np.random.Generator, point: Array, cluster: int) -> None:
        parts = self.split(point)
        spread = 2 * self.n_items ** random.random()
        parts.own[cluster] = 0
        parts.scores[cluster] = self._someones_scores(random, spread)
        parts.log_weights[cluster] = parts.log_weights.max() - random.uniform(0.5, 3)

    def split_off(
        self, random: np.random.Generator, point: Array, cluster: int, other: int
    ) -> None:
        parts = self.split(point)
        middle = _softened(parts.scores[other])
        apart = random.normal(0, 0.5, self.n_items)
        parts.own[cluster] = parts.own[other]
        parts.scores[cluster] = middle - apart
        parts.scores[other] = middle + apart

    def nudge(self, random: np.random.Generator, point: Array, cluster: int) -> None:
        scores = self.split(point).scores[cluster]
        scores[:] = _softened(scores) + random.normal(0, random.uniform(0.3, 1.5), self.n_items)

    def climb(self, stream: Array, point: Array, to_beat: float) -> float:
        return self.ascend(point, _SEARCHING._replace(to_beat=to_beat))

    def ascend(self, point: Array, rules: Rules) -> float:
        """Move `point` uphill and centre it. A climb that had no time at all has no height."""
        parts = self.split(point)
        parts.centre()
        height = self.mixture.ascend(point, rules)
        parts.centre()
        return height if math.isfinite(height) else -math.inf

    def same(self, point: Array, other: Array) -> bool:
        return nearest(self.mixture.prior, point, other[None]).distance < _SAME_SCORE**2

    def _someones_scores(self, random: np.random.Generator, spread: float) -> Array:
        """Scores that fall by about `spread` along the answers of a random assessor."""
        ballots = self.mixture.electorate.ballots
        profile = self.someone(random)
        totals = np.zeros(self.n_items)
        mentions = np.zeros(self.n_items)
        for row in range(ballots.starts[profile], ballots.starts[profile + 1])[:_MOST_ROWS_READ]:
            items = ballots.entries[ballots.offsets[row] : ballots.offsets[row + 1]]
            depths = np.minimum(np.arange(len(items)) / ballots.stages[row], 1)
            totals[items] += 0.5 - depths
            mentions[items] += 1
        return spread * totals / np.maximum(mentions, 1) + random.normal(0, 0.1, self.n_items)


def _softened(scores: Array) -> Array:
    """A worth that has all but vanished could never come back, so each gets a little."""
    return np.log(normalized(scores) + 0.01 / len(scores))
