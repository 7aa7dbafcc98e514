"""One ranking, learned from comparisons of which a few are slips."""

import math
from dataclasses import dataclass

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.random import generator, log_gamma, uniform
from preflearn.data import Comparisons, Dataset
from preflearn.errors import DataError, check_positive
from preflearn.inference import Draws, State
from preflearn.limits import check_limit
from preflearn.models.base import BayesianModel
from preflearn.results import Fit, Posterior
from preflearn.results.posterior import SelfSampling
from preflearn.results.questions import with_slips

MAX_ITEMS = 500
# The Beta prior on the chance of a slip, which is cut to below a half.
_SLIPS, _SOUND = 1.0, 29.0
_LEAST_SLIP = 1e-9


@dataclass(frozen=True, repr=False)
class NoisySort(BayesianModel[Fit]):
    """There is one true ranking, and each comparison contradicts it with probability θ.

    It suits one person who sorts a list, as in `preflearn ask`. All rankings are equally likely
    beforehand, and a tie says nothing.

    Args:
        slip: Fixes θ. By default it is learned, from a Beta(1, 29) prior cut at a half.

    Example:
        >>> answers = Comparisons({"winner": ["A", "B"], "loser": ["B", "C"]})
        >>> list(NoisySort().fit(answers, seed=1).consensus().index)
        ['A', 'B', 'C']
    """

    slip: float | None = None

    fit_type = Fit

    def __post_init__(self) -> None:
        if self.slip is not None:
            check_positive("slip", self.slip)
            if self.slip >= 0.5:
                raise ValueError(f"slip must be below 0.5, not {self.slip}.")

    def posterior(self, data: Dataset) -> Posterior:
        return SortPosterior(self, data)


class SortPosterior(SelfSampling):
    def __init__(self, model: NoisySort, data: Dataset) -> None:
        super().__init__(model, data, "One ranking, allowing for slips")
        n = len(data.items)
        check_limit("items to sort", n, MAX_ITEMS, "BradleyTerry suits longer lists.")
        wins = np.zeros((n, n))
        for part in data.parts:
            if not isinstance(part, Comparisons):
                raise DataError(f"NoisySort takes Comparisons, not {type(part).__name__}.")
            codes = data.item_codes(part)
            np.add.at(wins, (codes[part.winners], codes[part.losers]), part.counts * ~part.ties)
        self.wins, self.margins = wins, wins - wins.T
        self.step_seconds, self.draw_bytes = 1e-6 + 6e-9 * n * n, 2 * n + 8

    def start(self, stream: Array) -> State:
        order = generator(stream).permutation(len(self.wins)).astype(np.int32)
        return {"stream": stream, "order": order, "slip": np.array([0.4])}

    def warm_up(self, state: State) -> bool:
        """Cool from a random order, since one that is wrong in many places is slow to mend."""
        for slip in np.geomspace(0.4, self.model.slip or 0.03, 8):
            state["slip"][:] = slip
            self._advance(state, 1, 6 + len(self.wins) // 8, learn=False)
        return True

    def advance(self, state: State, draws: int, thin: int) -> Draws:
        return self._advance(state, draws, thin, learn=self.model.slip is None)

    def chances_by_lead(self, draws: Draws, *, own: bool) -> Array:
        return with_slips(len(self.wins), draws["slip"].mean())

    def _advance(self, state: State, draws: int, thin: int, *, learn: bool) -> Draws:
        ranks, slips = np.empty((draws, len(self.wins)), dtype=np.int16), np.empty(draws)
        chain = state["stream"], state["order"], state["slip"]
        _sweeps(*chain, self.wins, self.margins, learn, thin, ranks, slips)
        return {"consensus": ranks, "slip": slips}


@helper
def _reinsert(
    stream: Array, order: Array, item: int, margins: Array, log_odds: float, weights: Array
) -> None:
    """Take an item out, and put it back at a place drawn given the order of the others."""
    n, passed, level, best = len(order), 0, 0.0, 0.0
    weights[0] = 0.0
    for p in range(n - 1):
        passed |= order[p] == item
        order[p] = order[p + passed]
        level -= margins[order[p]]
        weights[p + 1], best = level, max(best, level)
    total, level, weight = 0.0, math.inf, 0.0
    for p in range(n):
        if weights[p] != level:
            level = weights[p]
            weight = math.exp((level - best) * log_odds)
        total += weight
        weights[p] = total
    target, p = total * uniform(stream), n - 1
    while p > 0 and weights[p - 1] > target:
        order[p], p = order[p - 1], p - 1
    order[p] = item


@helper
def _draw_slip(stream: Array, order: Array, wins: Array, slip: float) -> float:
    """From its Beta distribution. A draw above a half is refused, which cuts it there."""
    wrong, right = _SLIPS, _SOUND
    for p in range(len(order)):
        row = wins[order[p]]
        for q in range(len(order)):
            wrong, right = wrong + row[order[q]] * (q < p), right + row[order[q]] * (q > p)
    drawn = 1 / (1 + math.exp(log_gamma(stream, right) - log_gamma(stream, wrong)))
    return max(drawn, _LEAST_SLIP) if drawn < 0.5 else slip


@kernel
def _sweeps(
    stream: Array,
    order: Array,
    slip: Array,
    wins: Array,
    margins: Array,
    learn: bool,
    thin: int,
    ranks: Array,
    slips: Array,
) -> None:
    n, weights = len(order), np.empty(len(order))
    for draw in range(len(ranks)):
        for _ in range(thin):
            log_odds = math.log((1 - slip[0]) / slip[0])
            for item in range(n):
                _reinsert(stream, order, item, margins[item], log_odds, weights)
            if learn:
                slip[0] = _draw_slip(stream, order, wins, slip[0])
        slips[draw] = slip[0]
        for p in range(n):
            ranks[draw, order[p]] = p + 1
