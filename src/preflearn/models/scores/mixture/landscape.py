"""Where the search for a mixture's modes starts, how it is disturbed, and how it climbs."""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.random import generator
from preflearn.inference.mode_search import Landscape
from preflearn.models.scores.mixture.density import (
    Target,
    Work,
    log_density,
    new_work,
    normalized,
    split,
)

_MEMORY = 12
_EM_STEPS = 6
_LONGEST_STEP = 3.0


class LuceLandscape(Landscape):
    """The height is the log posterior.

    Args:
        seconds: The cost of one evaluation.
        budget: About how long one search may take, beyond the least that any needs.
    """

    def __init__(self, target: Target, seconds: float, budget: float) -> None:
        self.target, self.size = target, target.clusters * (target.n_items + 1)
        self.cumulative = np.cumsum(target.ballots.counts)
        climbs = budget / (80 * (seconds + 1e-7 * self.size) + 3e-4)
        self.tolerance = 0.01
        self.patience = int(np.clip(climbs / 4, 2 + target.clusters, 12 * target.clusters**2))
        self.restarts = int(np.clip(climbs / (2 * self.patience), 1, target.clusters))

    def fresh(self, stream: Array) -> Array:
        random, point = generator(stream), np.zeros(self.size)
        for scores in split(point, self.target.clusters)[0]:
            scores[:] = self._someones_scores(random, 1.5)
        return point

    def disturbed(self, stream: Array, point: Array) -> Array:
        """Move a cluster to an assessor, beside another cluster, or a little way off."""
        random, point, n = generator(stream), point.copy(), self.target.n_items
        scores, log_weights = split(point, self.target.clusters)
        moved, other = random.integers(len(scores), size=2)
        moved = np.argmin(log_weights) if random.random() < 0.2 else moved
        kind = random.integers(4)
        # A worth that has all but vanished could never come back.
        softened = np.log(normalized(scores) + 0.01 / n)
        if kind < 2:
            scores[moved] = self._someones_scores(random, 2 * n ** random.random())
            log_weights[moved] = log_weights.max() - random.uniform(0.5, 3)
        elif kind == 2 and moved != other:
            apart = random.normal(0, 0.5, n)
            scores[[moved, other]] = softened[other] + [apart, -apart]
            log_weights[[moved, other]] = log_weights[other] - math.log(2)
        else:
            scores[moved] = softened[moved] + random.normal(0, random.uniform(0.3, 1.5), n)
        return point

    def climb(self, stream: Array, point: Array, to_beat: float) -> float:
        return self.ascend(point, to_beat, 1e-4, 400)

    def ascend(self, point: Array, to_beat: float, tolerance: float, steps: int) -> float:
        """Climb until less than about `tolerance` is left to gain, and centre each block."""
        height = _ascend(self.target, new_work(self.target), point, to_beat, tolerance, steps)
        for block in split(point, self.target.clusters):
            block -= block.mean(axis=-1, keepdims=True)
        return height

    def same(self, point: Array, other: Array) -> bool:
        clusters = self.target.clusters
        weights = normalized(np.sort([point[-clusters:], other[-clusters:]]))
        return bool(np.abs(weights[0] - weights[1]).max() < 1e-3)

    def _someones_scores(self, random: np.random.Generator, spread: float) -> Array:
        """Scores that fall by about `spread` along the answers of a random assessor."""
        ballots, n = self.target.ballots, self.target.n_items
        who = np.searchsorted(self.cumulative, random.random() * self.cumulative[-1], side="right")
        scores, seen = np.zeros(n), np.zeros(n)
        for row in range(ballots.starts[who], ballots.starts[who + 1])[:200]:
            items = ballots.entries[ballots.offsets[row] : ballots.offsets[row + 1]]
            places = np.minimum(np.arange(len(items)) / ballots.stages[row], 1)
            scores[items] += 0.5 - places
            seen[items] += 1
        return spread * scores / np.maximum(seen, 1) + random.normal(0, 0.1, n)


@kernel
def _ascend(
    target: Target, work: Work, point: Array, to_beat: float, tolerance: float, steps: int
) -> float:
    """A few steps of EM, and then L-BFGS on the scale that EM would use."""
    size = len(point)
    vectors = np.zeros((5, size))
    gradient, curvature, direction = vectors[0], vectors[1], vectors[2]
    trial, slope = vectors[3], vectors[4]
    moves, changes = np.zeros((_MEMORY, size)), np.zeros((_MEMORY, size))
    bends, loads, heights = np.ones(_MEMORY), np.zeros(_MEMORY), np.zeros(steps + 1)
    value, prior = log_density(target, work, point, 0.0, gradient, curvature)
    height, known = value + prior, 0
    for step in range(steps):
        heights[step], oldest = height, max(known - _MEMORY, 0)
        if step >= 16:
            recent = height - heights[step - 8]
            if recent < tolerance or height + 12 * recent < to_beat:
                break
        for i in range(size):
            direction[i] = gradient[i]
        for k in range(known - 1, oldest - 1, -1):
            loads[k % _MEMORY] = _dot(moves[k % _MEMORY], direction) / bends[k % _MEMORY]
            _add(direction, -loads[k % _MEMORY], changes[k % _MEMORY])
        for i in range(size):
            direction[i] /= curvature[i]
        for k in range(oldest, known):
            pull = _dot(changes[k % _MEMORY], direction) / bends[k % _MEMORY]
            _add(direction, loads[k % _MEMORY] - pull, moves[k % _MEMORY])
        longest = _LONGEST_STEP
        for i in range(size):
            longest = max(longest, abs(direction[i]))
        length, gain = _LONGEST_STEP / longest, _dot(direction, gradient)
        for _ in range(12):
            for i in range(size):
                trial[i] = point[i] + length * direction[i]
            value, prior = log_density(target, work, trial, 0.0, slope, curvature)
            if value + prior >= height + 1e-3 * length * gain:
                break
            length /= 3
        if not value + prior > height:
            if known == 0:
                break
            known = 0
            continue
        height, bend = value + prior, length * (gain - _dot(direction, slope))
        if step >= _EM_STEPS and bend > 1e-3 * length * gain:
            for i in range(size):
                moves[known % _MEMORY, i] = trial[i] - point[i]
                changes[known % _MEMORY, i] = gradient[i] - slope[i]
            bends[known % _MEMORY], known = bend, known + 1
        for i in range(size):
            point[i], gradient[i] = trial[i], slope[i]
    return height


@helper
def _dot(a: Array, b: Array) -> float:
    product = 0.0
    for i in range(len(a)):
        product += a[i] * b[i]
    return product


@helper
def _add(vector: Array, factor: float, other: Array) -> None:
    for i in range(len(vector)):
        vector[i] += factor * other[i]
