"""Listing the orders that are not far below the best, at one rate.

A *move* is a permutation of the positions, and a *peak* an order that no swap of neighbours
improves. Every order on the list has had its neighbours swapped, and every high peak has had
the wider moves too. Peaks that are further apart belong to camps of people, and are sought there.
"""

from collections.abc import Iterator
from functools import cache
from itertools import combinations

import numpy as np

from preflearn.arrays import Array
from preflearn.inference.mode_search import NEGLIGIBLE
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers.shortlist.likelihood import CrowdLikelihood, Unlistable

# The list reaches this far below the best log-likelihood, where an order is 22,000 times rarer.
DEPTH = 10.0
_MOST_ORDERS = 10_000
# Orders looked at, for each that swaps of the best one's neighbours put on the list.
_LOOKS_AN_ORDER = 8
# The same swap in another order gains no more than this, and this share of its loss, beside.
_SLACK = 1.0
_SLACK_SHARE = 0.2
_LEAST_GAIN = 1e-6
_LONGEST_SHIFT = 20
_FAR = 8
_CLIMBS_FROM_A_PEAK = 4
_DIRECTIONS = 3
_POINTS_A_DIRECTION = 16

Order = tuple[int, ...]


class Explorer:
    """Knows the log-likelihood of each order that it has looked at, at one rate."""

    def __init__(self, likelihood: CrowdLikelihood, log_rate: float) -> None:
        self._likelihood = likelihood
        self._log_rate = log_rate
        self._heights: dict[Order, float] = {}
        # The most that swapping two items has gained, by the upper position and the items.
        self._gains: dict[tuple[int, int, int], float] = {}
        self._peaks: set[Order] = set()
        self._swapped: set[Order] = set()
        self._widened: set[Order] = set()

    @property
    def best(self) -> Order:
        return max(self._heights, key=self._heights.__getitem__)

    def shortlist(self) -> tuple[Array, Array]:
        """The orders within `DEPTH` of the best, best first, and their log-likelihoods."""
        listed = sorted(self._within(DEPTH), key=self._heights.__getitem__, reverse=True)
        return np.array(listed), self.heights(np.array(listed))

    def heights(self, orders: Array) -> Array:
        keys = list(map(tuple, orders.tolist()))
        new = list(dict.fromkeys(key for key in keys if key not in self._heights))
        if new:
            found = self._likelihood.heights(np.array(new), self._log_rate)
            self._heights.update(zip(new, found.tolist(), strict=True))
        return np.array([self._heights[key] for key in keys])

    def climb(self, orders: Array) -> None:
        """Take each order to a peak, all side by side."""
        n = orders.shape[1]
        while len(orders):
            around = np.concatenate([orders[:, None], orders[:, _neighbour_swaps(n)]], axis=1)
            heights = self.heights(around.reshape(-1, n)).reshape(len(orders), n)
            gains = heights[:, 1:] - heights[:, :1]
            rising = gains.max(axis=1) > _LEAST_GAIN
            self._peaks.update(map(tuple, orders[~rising].tolist()))
            steps = [
                self._uphill(*pair) for pair in zip(orders[rising], gains[rising], strict=True)
            ]
            orders = np.unique(np.reshape(steps, (-1, n)), axis=0)

    def refuse_if_wide(self) -> None:
        """Raise `Unlistable` if swaps of the best order's neighbours would make too long a list."""
        best = np.array(self.best)
        losses = self.heights(best[None]) - self.heights(best[_neighbour_swaps(len(best))])
        sums = np.zeros(1)
        for loss in losses:
            sums = np.append(sums, sums[sums + loss < DEPTH] + loss)
            if len(sums) > _MOST_ORDERS:
                raise Unlistable
        self._likelihood.refuse_unless_affordable(_LOOKS_AN_ORDER * len(sums))

    def climb_from_camps(self, lines: Array) -> None:
        """From the high points on each of some lines of orders."""
        heights = self.heights(lines.reshape(-1, lines.shape[2])).reshape(lines.shape[:2])
        fenced = np.pad(heights, [(0, 0), (1, 1)], constant_values=-np.inf)
        self.climb(lines[(heights > fenced[:, :-2]) & (heights >= fenced[:, 2:])])

    def complete(self) -> None:
        """Go on until the list is closed under the moves."""
        while True:
            peaks = [order for order in self._within(NEGLIGIBLE) if order in self._peaks]
            if narrow := [peak for peak in peaks if peak not in self._widened]:
                self._widen(max(narrow, key=self._heights.__getitem__))
                continue
            listed = self._within(DEPTH)
            if len(listed) > _MOST_ORDERS:
                raise Unlistable
            if not (unswapped := [order for order in listed if order not in self._swapped]):
                return
            self._swap_neighbours(unswapped)

    def _within(self, depth: float) -> list[Order]:
        floor = max(self._heights.values()) - depth
        return [order for order, height in self._heights.items() if height > floor]

    def _uphill(self, order: Array, gains: Array) -> Array:
        """After all the swaps that gain and do not overlap, or else after the best one alone."""
        alone = order[_neighbour_swaps(len(order))[np.argmax(gains)]]
        together = order.copy()
        for p in np.argsort(-gains)[: np.count_nonzero(gains > _LEAST_GAIN)]:
            if (together[p : p + 2] == order[p : p + 2]).all():
                together[p : p + 2] = order[p + 1], order[p]
        both = np.array([alone, together])
        return np.asarray(both[np.argmax(self.heights(both))])

    def _widen(self, peak: Order) -> None:
        self._widened.add(peak)
        order = np.array(peak)
        others = order[_wide_moves(len(order))]
        others = others[self._likelihood.could_rival(order, others, self._log_rate)]
        gains = self.heights(others) - self._heights[peak]
        # A far order that is a little lower may be on the slope of another peak.
        far = np.abs(np.argsort(others) - np.argsort(order)).sum(axis=1) >= _FAR
        promising = np.flatnonzero(gains > np.where(far, -NEGLIGIBLE, _LEAST_GAIN))
        self.climb(others[promising[np.argsort(-gains[promising])[:_CLIMBS_FROM_A_PEAK]]])

    def _swap_neighbours(self, orders: list[Order]) -> None:
        """But not where the same swap has lost so much elsewhere that it cannot make the list."""
        floor = max(self._heights.values()) - DEPTH
        tried = []
        for order in orders:
            self._swapped.add(order)
            self._peaks.add(order)
            for p, swapped in enumerate(_with_each_swap(order)):
                gain = self._gains.get((p, order[p], order[p + 1]), np.inf)
                hoped = gain + _SLACK + _SLACK_SHARE * abs(gain)
                if self._heights[order] + hoped > floor:
                    tried.append((order, p, swapped))
        self.heights(np.array([swapped for _, _, swapped in tried]))
        for order, p, swapped in tried:
            gain = self._heights[swapped] - self._heights[order]
            key = p, order[p], order[p + 1]
            self._gains[key] = max(gain, self._gains.get(key, -np.inf))
            if gain > _LEAST_GAIN:
                self._peaks.discard(order)


def lines_through_camps(profiles: Profiles) -> Array:
    """Orders on lines through that of the mean ranks, in the directions that people differ most."""
    rough = profiles.rough_ranks().astype(float)
    shares = profiles.people / profiles.n_people
    mean = np.einsum("j,ji->i", shares, rough)
    rough -= mean
    _, directions = np.linalg.eigh((rough.T * shares) @ rough)
    angles = np.linspace(-np.pi / 2, np.pi / 2, _POINTS_A_DIRECTION + 1)[:, None]
    ways = directions.T[-_DIRECTIONS:, None]
    unit_mean = mean / (np.linalg.norm(mean) or 1)
    return np.argsort(np.cos(angles) * unit_mean + np.sin(angles) * ways)


def _with_each_swap(order: Order) -> Iterator[Order]:
    for p in range(len(order) - 1):
        yield *order[:p], order[p + 1], order[p], *order[p + 2 :]


@cache
def _neighbour_swaps(n: int) -> Array:
    return np.array(list(_with_each_swap(tuple(range(n)))))


@cache
def _wide_moves(n: int) -> Array:
    """Any other swap, any shift that is not very long, and any two swaps of neighbours."""
    moves = []
    for low, high in combinations(range(n), 2):
        if high == low + 1:
            continue
        before, between, after = range(low), range(low + 1, high), range(high + 1, n)
        moves.append([*before, high, *between, low, *after])
        if high - low <= _LONGEST_SHIFT:
            moves.append([*before, high, low, *between, *after])
            moves.append([*before, *between, high, low, *after])
        if high < n - 1:
            moves.append(_neighbour_swaps(n)[low][_neighbour_swaps(n)[high]].tolist())
    return np.array(moves, dtype=np.int64).reshape(-1, n)
