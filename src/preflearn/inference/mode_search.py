"""The search for the best mode: iterated local search, restarted.

Plain restarts of EM end far below the best mode on real data. Here each restart goes on to
disturb one cluster, climb again and keep the result if it is better, until that stops helping.
"""

from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import new_stream
from preflearn.inference import State, thread_count

# A mode this far below the best, in log-likelihood, is never visited.
NEGLIGIBLE = 25.0
MOST_MODES = 8
_SEARCHES_FOR_MLE = 6


class Landscape(ABC):
    """A likelihood to be climbed. A *point* is a flat array of all the parameters.

    Attributes:
        size: The length of a point.
        tolerance: Log-likelihoods this close count as the same height.
        patience: How many disturbances in a row may fail before a restart ends.
        restarts: How many restarts one search makes.
    """

    size: int
    tolerance: float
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

        The climb may end early once it is clear that it will not reach `to_beat`.
        """

    def leads_back(self, point: Array, peak: Array) -> bool:
        """Begin the climb from a disturbed `point`, and say if it is returning to `peak`."""
        return False

    @abstractmethod
    def same(self, point: Array, other: Array) -> bool:
        """Whether two climbs ended on the same mode, whatever the order of its clusters."""


def new_search(landscape: Landscape) -> State:
    """The part of a chain's state that `search_step` uses.

    `modes` are the best points found, each after its log-likelihood; -inf marks an unused row.
    `inherited` are modes of earlier data, still to be climbed from.
    """
    return {
        "modes": np.full((MOST_MODES, 1 + landscape.size), -np.inf),
        "inherited": np.full((MOST_MODES, 1 + landscape.size), -np.inf),
        "peak": np.full(1 + landscape.size, -np.inf),
        "search": np.zeros(2, dtype=np.int64),
    }


def revisit(landscape: Landscape, state: State, modes: Array) -> None:
    """Replace a new search by one climb from each of `modes`."""
    state["inherited"][:], state["search"][0] = modes, landscape.restarts


def search_step(landscape: Landscape, stream: Array, state: State) -> bool:
    """Make one climb. Returns True, without climbing, once the search is over."""
    peak, (restarts, failures) = state["peak"], state["search"]
    highest = state["inherited"][np.argmax(state["inherited"][:, 0])]
    if np.isfinite(highest[0]):
        found, highest[0] = highest.copy(), -np.inf
        found[0] = landscape.climb(stream, found[1:], state["modes"][0, 0] - NEGLIGIBLE)
        state["modes"][:] = best_modes([state["modes"], found[None]], landscape)
        return False
    if restarts >= landscape.restarts:
        return True
    point = landscape.fresh(stream) if peak[0] == -np.inf else landscape.disturbed(stream, peak[1:])
    found = np.append(0.0, point)
    if np.isfinite(peak[0]) and landscape.leads_back(found[1:], peak[1:]):
        found = peak
    else:
        found[0] = landscape.climb(stream, found[1:], peak[0] - NEGLIGIBLE)
        state["modes"][:] = best_modes([state["modes"], found[None]], landscape)
    failures = 0 if found[0] > peak[0] + landscape.tolerance else failures + 1
    if found[0] > peak[0]:
        peak[:] = found
    if failures >= landscape.patience:
        peak[0], restarts, failures = -np.inf, restarts + 1, 0
    state["search"][:] = restarts, failures
    return False


def best_modes(lists: list[Array], landscape: Landscape) -> Array:
    """The highest of several lists of modes, best first, each once."""
    modes = np.concatenate(lists)
    modes = modes[np.argsort(-modes[:, 0], kind="stable")]
    best = np.full((MOST_MODES, modes.shape[1]), -np.inf)
    count, floor = 0, modes[0, 0] - NEGLIGIBLE - landscape.tolerance
    for mode in modes[modes[:, 0] > floor]:
        if count < MOST_MODES and not any(landscape.same(mode[1:], m[1:]) for m in best[:count]):
            best[count], count = mode, count + 1
    return best


def known_modes(state: State) -> Array:
    """The points of a search's modes, best first."""
    return np.asarray(state["modes"][np.isfinite(state["modes"][:, 0]), 1:])


def find_best(landscape: Landscape, seed: int, threads: int | None) -> Array:
    """The modes, each after its log-likelihood, that several searches side by side find."""

    def one(number: int) -> Array:
        stream, state = new_stream(seed, number), new_search(landscape)
        while not (stopped or search_step(landscape, stream, state)):
            pass
        return state["modes"]

    stopped = False
    with ThreadPoolExecutor(thread_count(threads)) as pool:
        try:
            modes = best_modes(list(pool.map(one, range(_SEARCHES_FOR_MLE))), landscape)
        finally:
            stopped = True
    return np.asarray(modes[np.isfinite(modes[:, 0])])
