"""One ranking, learned from comparisons of which a few are slips."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.random import generator, log_gamma, uniform
from preflearn.data import Comparisons, Dataset
from preflearn.deadline import out_of_time
from preflearn.errors import DataError, check_positive
from preflearn.inference import Draws, Sampler
from preflearn.limits import check_limit
from preflearn.models.base import BayesianModel
from preflearn.results import Fit, Posterior
from preflearn.results.questions import with_slips

MAX_ITEMS = 500
# The Beta prior on the chance of a slip, which is cut to below a half.
_PRIOR_WRONG = 1.0
_PRIOR_RIGHT = 29.0
_LEAST_SLIP = 1e-9
# The warm-up lowers the chance of a slip in stages.
_HOT_SLIP = 0.4
_COLD_SLIP = 0.03
_COOLING_STAGES = 8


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


class SortPosterior(Posterior):
    """Its draws are "consensus" and "slip"."""

    model: NoisySort

    @cached_property
    def title(self) -> str:
        return "One ranking, allowing for slips"

    def new_sampler(self) -> "SortSampler":
        n = len(self.data.items)
        check_limit("items to sort", n, MAX_ITEMS, "BradleyTerry suits longer lists.")
        wins = np.zeros(n * n)
        for part in self.data.parts:
            if not isinstance(part, Comparisons):
                raise DataError(f"NoisySort takes Comparisons, not {type(part).__name__}.")
            items = self.data.item_codes(part)
            pairs = items[part.winners] * n + items[part.losers]
            wins += np.bincount(pairs, np.where(part.ties, 0, part.row_weights), n * n)
        return SortSampler(wins.reshape(n, n), self.model.slip)

    def chances_by_lead(self, draws: Draws, *, own: bool) -> Array:
        return with_slips(len(self.data.items), draws["slip"].mean())


@dataclass
class SortState:
    stream: Array
    order: Array
    slip: float


class SortSampler(Sampler[SortState]):
    """A Gibbs sampler. `wins[i, k]` counts the answers that prefer i to k."""

    state_type = SortState
    state_version = "noisy sort 1"

    def __init__(self, wins: Array, fixed_slip: float | None) -> None:
        n = len(wins)
        self.wins = wins
        self.margins = wins - wins.T
        self.fixed_slip = fixed_slip
        self.step_seconds = 1e-6 + 6e-9 * n * n
        self.draw_bytes = 2 * n + 8

    def start(self, stream: Array) -> SortState:
        order = generator(stream).permutation(len(self.wins)).astype(np.int32)
        return SortState(stream, order, self.fixed_slip or _HOT_SLIP)

    def warm_up(self, state: SortState) -> bool:
        """Cool from a random order, since one that is wrong in many places is slow to mend."""
        steps = 6 + len(self.wins) // 8
        for slip in np.geomspace(_HOT_SLIP, self.fixed_slip or _COLD_SLIP, _COOLING_STAGES):
            if out_of_time():
                break
            state.slip = float(slip)
            self._advance(state, 1, steps, learn=False)
        return True

    def advance(self, state: SortState, draws: int, thin: int) -> Draws:
        return self._advance(state, draws, thin, learn=self.fixed_slip is None)

    def _advance(self, state: SortState, draws: int, thin: int, *, learn: bool) -> Draws:
        ranks = np.empty((draws, len(self.wins)), dtype=np.int16)
        slips = np.empty(draws)
        chain = state.stream, state.order, state.slip
        _sweeps(*chain, self.wins, self.margins, learn, thin, ranks, slips)
        state.slip = float(slips[-1])
        return {"consensus": ranks, "slip": slips}


@kernel
def _sweeps(
    stream: Array,
    order: Array,
    slip: float,
    wins: Array,
    margins: Array,
    learn: bool,
    thin: int,
    ranks: Array,
    slips: Array,
) -> None:
    """Fill `ranks` and `slips` with draws."""
    n = len(order)
    weights = np.empty(n)
    for draw in range(len(ranks)):
        for _ in range(thin):
            log_odds = math.log((1 - slip) / slip)
            for item in range(n):
                _reinsert(stream, order, item, margins[item], log_odds, weights)
            if learn:
                slip = _draw_slip(stream, order, wins, slip)
        slips[draw] = slip
        for p in range(n):
            ranks[draw, order[p]] = p + 1


@helper
def _reinsert(
    stream: Array, order: Array, item: int, margins: Array, log_odds: float, weights: Array
) -> None:
    """Take an item out, and put it back at a place drawn given the order of the others."""
    n = len(order)
    # Close the gap, and count how many more answers hold with the item at each place than on top.
    passed = 0
    holding = most_holding = 0.0
    weights[0] = 0.0
    for p in range(n - 1):
        passed |= order[p] == item
        order[p] = order[p + passed]
        holding -= margins[order[p]]
        weights[p + 1] = holding
        most_holding = max(most_holding, holding)
    # Sum the weights up. Few pairs have an answer, so most places weigh as much as the one before.
    total = weight = 0.0
    holding = math.inf
    for p in range(n):
        if weights[p] != holding:
            holding = weights[p]
            weight = math.exp((holding - most_holding) * log_odds)
        total += weight
        weights[p] = total
    target = total * uniform(stream)
    p = n - 1
    while p > 0 and weights[p - 1] > target:
        order[p] = order[p - 1]
        p -= 1
    order[p] = item


@helper
def _draw_slip(stream: Array, order: Array, wins: Array, slip: float) -> float:
    """From its Beta distribution. A draw above a half is refused, which cuts it there."""
    wrong = _PRIOR_WRONG
    right = _PRIOR_RIGHT
    for p in range(len(order)):
        own_wins = wins[order[p]]
        for above in order[:p]:
            wrong += own_wins[above]
        for below in order[p + 1 :]:
            right += own_wins[below]
    drawn = 1 / (1 + math.exp(log_gamma(stream, right) - log_gamma(stream, wrong)))
    return max(drawn, _LEAST_SLIP) if drawn < 0.5 else slip
