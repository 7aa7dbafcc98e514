"""Independent draws from a list of orders, each with its own density of the log rate."""

import math
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.polynomial.chebyshev import chebpts1

from preflearn.arrays import Array
from preflearn.compiled.lanes import DOUBLE_LANES
from preflearn.compiled.random import generator
from preflearn.inference import Draws, Sampler
from preflearn.inference.mixtures import normalized
from preflearn.models.mallows.likelihood.dispersion import log_prior
from preflearn.models.mallows.parameters import Options
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers.shortlist.likelihood import CrowdLikelihood, Unlistable
from preflearn.models.mallows.samplers.shortlist.search import (
    DEPTH,
    Explorer,
    Order,
    lines_through_camps,
)
from preflearn.results.ranks import ranks_of_order

# The first look at the log rate spans this much below the highest that can be computed.
_RANGE = 9.0
_FIRST_POINTS = 2 * DOUBLE_LANES
# The grid of the log rate has so many cells, and reaches so many standard deviations each way.
_CELLS = 200
_REACH = 8.0
_POINTS_TO_FIND_THE_MODE = 10_000
_MOST_SEARCHES = 5
# An order with a smaller share of the mass borrows the best one's density of the rate.
_SHARE_FOR_OWN_RATE = 1e-3


class Rate(NamedTuple):
    """The mode and the standard deviation of the log rate, given one order."""

    mode: float
    sd: float

    def is_near(self, other: "Rate") -> bool:
        return abs(other.mode - self.mode) <= self.sd


@dataclass
class ShortlistState:
    stream: Array


class ShortlistSampler(Sampler[ShortlistState]):
    """Raises `Unlistable` if making the list would take more than about `seconds`."""

    state_type = ShortlistState
    state_version = "mallows shortlist 1"
    step_seconds = 1e-6
    suits_threads = False

    def __init__(self, profiles: Profiles, options: Options, seconds: float) -> None:
        self.options = options
        self.draw_bytes = options.draw_bytes
        likelihood = CrowdLikelihood(profiles, seconds)
        # The wide moves from the best order alone take about this many.
        likelihood.refuse_unless_affordable(2 * options.n_items**2)
        explorer, rate = _explored(likelihood, profiles, options)
        self.orders, heights = explorer.shortlist()
        self.cell_width = 2 * _REACH * rate.sd / _CELLS
        self.log_rates = rate.mode + self.cell_width * (np.arange(_CELLS) - (_CELLS - 1) / 2)
        log_masses = heights[:, None]
        if options.alpha is None:
            log_masses = self._by_rate(likelihood, heights, rate)
        self.cells = log_masses.shape
        self.mass_so_far = np.cumsum(normalized(log_masses.ravel()))

    def start(self, stream: Array) -> ShortlistState:
        return ShortlistState(stream)

    def warm_up(self, state: ShortlistState) -> bool:
        return True

    def advance(self, state: ShortlistState, draws: int, thin: int) -> Draws:
        luck, within_cell = generator(state.stream).random((2, draws))
        drawn = np.searchsorted(self.mass_so_far, luck * self.mass_so_far[-1])
        order, cell = np.unravel_index(drawn, self.cells)
        log_rates = self.log_rates[cell] + self.cell_width * (within_cell - 0.5)
        ranks = ranks_of_order(self.orders[order])
        return {"consensus": ranks, "alpha": self.options.alpha_of(log_rates)}

    def _by_rate(self, likelihood: CrowdLikelihood, heights: Array, rate: Rate) -> Array:
        """The log posterior of each order in each cell. Two orders' differ by about a parabola."""
        curve = _curve(likelihood, self.options, tuple(self.orders[0]), rate.mode, _REACH * rate.sd)
        log_masses = heights[:, None] + curve(self.log_rates)
        own = np.count_nonzero(normalized(heights) > _SHARE_FOR_OWN_RATE) or 1
        step = 2 * rate.sd
        log_rates = np.tile([rate.mode - step, rate.mode + step], own)
        sides = likelihood.heights(self.orders[:own].repeat(2, axis=0), log_rates).reshape(own, 2)
        rises = sides - heights[:own, None]
        lower, upper = (rises - rises[0]).T[..., None]
        steps = (self.log_rates - rate.mode) / step
        log_masses[:own] += steps * (upper - lower) / 2 + steps**2 * (upper + lower) / 2
        if log_masses[:, [0, -1]].max() > log_masses.max() - DEPTH:
            raise Unlistable
        return np.asarray(log_masses)


def _explored(
    likelihood: CrowdLikelihood, profiles: Profiles, options: Options
) -> tuple[Explorer, Rate]:
    """Orders are compared at the rate that suits the best, so a better one may call for another."""
    rate_of = cache(partial(_rate_of, likelihood, options))
    lines = lines_through_camps(profiles)
    starts = np.unique(lines.reshape(-1, options.n_items), axis=0)
    best = tuple(starts[np.argmax(likelihood.heights(starts, options.first_log_rate))].tolist())
    for _ in range(_MOST_SEARCHES):
        rate = rate_of(best)
        explorer = Explorer(likelihood, rate.mode)
        explorer.climb(np.array([best]))
        explorer.refuse_if_wide()
        if rate.is_near(rate_of(explorer.best)):
            explorer.climb_from_camps(lines)
            explorer.complete()
        best = explorer.best
        if rate.is_near(rate_of(best)):
            return explorer, rate
    raise Unlistable


def _rate_of(likelihood: CrowdLikelihood, options: Options, order: Order) -> Rate:
    if options.alpha is not None:
        return Rate(options.first_log_rate, 0.0)
    coarse, step = np.linspace(-_RANGE, 0, _FIRST_POINTS, retstep=True)
    coarse += likelihood.most_log_rate
    found = likelihood.heights(np.tile(order, (len(coarse), 1)), coarse)
    # At a rate near 0 all the orders are alike, and together they could outweigh any list.
    if found.max() - found[0] < math.lgamma(options.n_items + 1) + DEPTH:
        raise Unlistable
    centre = coarse[np.argmax(found + _log_priors(options, coarse))]
    curve = _curve(likelihood, options, order, centre, step)
    log_rates, heights = curve.linspace(_POINTS_TO_FIND_THE_MODE)
    mode = log_rates[np.argmax(heights)]
    curvature = -curve.deriv(2)(mode)
    if not curvature > 0:
        raise Unlistable
    return Rate(float(mode), 1 / math.sqrt(curvature))


def _curve(
    likelihood: CrowdLikelihood, options: Options, order: Order, centre: float, reach: float
) -> Chebyshev:
    """The log posterior of one order, as a function of the log rate within `reach` of `centre`."""
    log_rates = centre + reach * chebpts1(DOUBLE_LANES)
    heights = likelihood.heights(np.tile(order, (len(log_rates), 1)), log_rates)
    heights += _log_priors(options, log_rates)
    return Chebyshev.fit(log_rates, heights, DOUBLE_LANES - 1, [centre - reach, centre + reach])


def _log_priors(options: Options, log_rates: Array) -> Array:
    return np.array([log_prior(options.dispersion, log_rate) for log_rate in log_rates])
