"""The search for the best mode: iterated local search, restarted.

Plain restarts of EM end far below the best mode on real data. Here each restart goes on to
disturb one cluster, climb again and keep the result if it is better, until that stops helping.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import new_stream
from preflearn.deadline import Deadline
from preflearn.inference import thread_count

# A mode this far below the best, in log-likelihood, is never visited.
NEGLIGIBLE = 25.0
MOST_MODES = 8
_SEARCHES = 6


class Landscape(ABC):
    """A likelihood to be climbed. A *point* is a flat array of all the parameters.

    Attributes:
        size: The length of a point.
        tolerance: Log-likelihoods this close count as the same height.
        noise: The most by which the heights of two climbs may be misjudged, if they are estimates.
        patience: How many disturbances in a row may fail before a restart ends.
        restarts: How many restarts one search makes.
    """

    size: int
    tolerance: float
    noise: float = 0.0
    patience: int
    restarts: int

    @abstractmethod
    def fresh(self, stream: Array) -> Array:
        """A random point."""

    @abstractmethod
    def disturbed(self, stream: Array, point: Array) -> Array:
        """A copy of `point` with one cluster moved."""

    @abstractmethod
    def climb(self, stream: Array, point: Array, to_beat: float) -> float:
        """Move `point` to a local mode, and return its log-likelihood.

        The climb may end early once it is clear that it will not reach `to_beat`, and must when
        the time is out.
        """

    def leads_back(self, point: Array, peak: Array) -> bool:
        """Begin the climb from a disturbed `point`, and say if it is returning to `peak`."""
        return False

    def compared(self, stream: Array, modes: "Modes") -> tuple["Modes", float]:
        """The modes after a closer look at heights with `noise`, and the noise that is left."""
        return modes, self.noise

    @abstractmethod
    def same(self, point: Array, other: Array) -> bool:
        """Whether two climbs ended on the same mode, whatever the order of its clusters."""


class Modes(NamedTuple):
    """Distinct modes, best first: their log-likelihoods, and a row of `points` for each."""

    heights: Array
    points: Array

    @property
    def best_height(self) -> float:
        return float(self.heights.max(initial=-math.inf))

    def within(self, depth: float) -> "Modes":
        """Those no further than `depth` below the best."""
        kept = self.heights >= self.best_height - depth
        return Modes(self.heights[kept], self.points[kept])


def best_modes(lists: Sequence[Modes], landscape: Landscape) -> Modes:
    """The highest of several lists of modes, each once, without those that are negligible."""
    heights = np.concatenate([modes.heights for modes in lists])
    points = np.concatenate([modes.points for modes in lists])
    floor = heights.max(initial=-math.inf) - NEGLIGIBLE - landscape.tolerance - landscape.noise
    kept: list[int] = []
    for candidate in np.argsort(-heights, kind="stable"):
        if heights[candidate] < floor or len(kept) == MOST_MODES:
            break
        if not any(landscape.same(points[candidate], points[known]) for known in kept):
            kept.append(candidate)
    return Modes(heights[kept], points[kept])


@dataclass
class Search:
    """Where one search stands. It goes on one climb at a time, so that it can be saved.

    Attributes:
        modes: The best that it has found.
        pending: Points still to be climbed from, which are the modes of earlier data.
        peak, peak_height: The best point of the current restart, or None before its first climb.
        failures: How many disturbances of the peak in a row have led to nothing better.
    """

    modes: Modes
    pending: Array
    restarts_left: int
    peak: Array | None = None
    peak_height: float = -math.inf
    failures: int = 0

    @classmethod
    def new(cls, landscape: Landscape) -> Self:
        no_points = np.empty((0, landscape.size))
        return cls(Modes(np.empty(0), no_points), no_points, landscape.restarts)

    @property
    def finished(self) -> bool:
        return self.restarts_left == 0 and len(self.pending) == 0

    def revisit(self, earlier: Modes) -> None:
        """Climb once from each of the `earlier` modes, in place of any restart."""
        self.pending = earlier.points.copy()
        self.restarts_left = 0

    def step(self, landscape: Landscape, stream: Array) -> None:
        """Make one climb."""
        if len(self.pending):
            point = self.pending[0].copy()
            self.pending = self.pending[1:]
            self._climb(landscape, stream, point, self.modes.best_height)
            return
        if self.peak is None:
            self.peak = landscape.fresh(stream)
            self.peak_height = self._climb(landscape, stream, self.peak, -math.inf)
        else:
            self._disturb_peak(landscape, stream, self.peak)
        if self.failures >= landscape.patience:
            self.restarts_left -= 1
            self.peak = None
            self.failures = 0

    def _disturb_peak(self, landscape: Landscape, stream: Array, peak: Array) -> None:
        point = landscape.disturbed(stream, peak)
        self.failures += 1
        if landscape.leads_back(point, peak):
            return
        height = self._climb(landscape, stream, point, self.peak_height)
        if height > self.peak_height + landscape.tolerance:
            self.failures = 0
        if height > self.peak_height:
            self.peak = point
            self.peak_height = height

    def _climb(self, landscape: Landscape, stream: Array, point: Array, rival: float) -> float:
        """Move `point` to a mode and record it. Ending far below `rival` is of no interest."""
        height = landscape.climb(stream, point, rival - NEGLIGIBLE)
        if math.isnan(height):
            height = -math.inf
        found = Modes(np.array([height]), point[None])
        self.modes = best_modes([self.modes, found], landscape)
        return height


def find_best(landscape: Landscape, seed: int, threads: int | None) -> Modes:
    """The modes that several searches side by side find, or have found when the time is out."""
    deadline = Deadline(math.inf)

    def search_alone(number: int) -> Modes:
        stream = new_stream(seed, number)
        search = Search.new(landscape)
        search.step(landscape, stream)
        while not (search.finished or deadline.passed):
            search.step(landscape, stream)
        return search.modes

    with ThreadPoolExecutor(thread_count(threads)) as pool:
        try:
            searches = [pool.submit(deadline.call, search_alone, n) for n in range(_SEARCHES)]
            found = [search.result() for search in searches]
        finally:
            # After Ctrl-C, the pool would otherwise wait for every search to end.
            deadline.stop()
    return best_modes(found, landscape)
