"""Parallel tempering, for when latent rankings hold the chains in different modes.

Beside the chain run copies with the rate held ever lower, where the consensus moves freely. Trades
between neighbouring copies alternate between even and odd pairs (Syed, Bouchard-Côté, Deligiannidis
and Doucet, 2022), so that a mode found at the bottom travels up in few steps. One person's
rankings differ little between rungs, so they trade on their own too, and over longer distances.

Real pairs need it under the rugged distances, where `samplers/rugged` does not take them. Hamming
on the comparisons of sounds, and Ulam on the beaches, take about twice as long without.
"""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import allocating, helper, kernel
from preflearn.compiled.random import below, exponential, fill_noise
from preflearn.models.mallows.likelihood.dispersion import Dispersion
from preflearn.models.mallows.likelihood.distances import distances
from preflearn.models.mallows.likelihood.mistakes import NONE
from preflearn.models.mallows.parameters import Parameters
from preflearn.models.mallows.samplers.latent import swaps
from preflearn.models.mallows.samplers.latent.kernels import Effort, Problem, Space, advance, store
from preflearn.models.mallows.samplers.latent.layout import Group
from preflearn.models.mallows.samplers.latent.stepper import Stepper
from preflearn.models.mallows.samplers.latent.walker import Ladder, Walker
from preflearn.permutations.partition import log_variance
from preflearn.stopping import run_stoppable

_MOST_RUNGS = 24
# Rungs are this many standard deviations of the total distance apart, but within this ratio.
_SPACING = 1.1
_LEAST_RATIO = 0.7
# The lowest rung has less than this share of the chain's own rate.
_LOWEST_SHARE = 0.3
_FARTHEST_TRADE = 8


def rungs_below(table: Array, log_rate: float, people: float) -> Array:
    """Log rates below `log_rate`, in falling order. It is empty if too many would be needed."""
    rate = top = math.exp(log_rate)
    rates: list[float] = []
    while rate > _LOWEST_SHARE * top:
        if len(rates) == _MOST_RUNGS:
            return np.empty(0)
        spread = math.sqrt(people * math.exp(log_variance(table, math.log(rate))))
        rate = max(rate - _SPACING / spread, _LEAST_RATIO * rate)
        rates.append(rate)
    return np.log(rates)


def new_ladder(walker: Walker, log_rates: Array) -> Ladder:
    """With a copy of the walker on each rung."""

    def copies(array: Array) -> Array:
        return np.repeat(array[None], len(log_rates), axis=0)

    now = walker.parameters
    return Ladder(log_rates.copy(), copies(now.orders), copies(now.mistakes), copies(walker.ranks))


def run(
    stream: Array, stepper: Stepper, walker: Walker, ladder: Ladder, thin: int, draws: int
) -> Parameters:
    """Draws from the walker itself, which is rung 0."""
    now = walker.parameters
    log_rates = np.append(now.log_rates, ladder.log_rates)[:, None]
    rungs = Parameters(
        np.concatenate([now.orders[None], ladder.orders]),
        log_rates,
        np.zeros_like(log_rates),
        np.concatenate([now.mistakes[None], ladder.mistakes]),
    )
    ranks = np.concatenate([walker.ranks[None], ladder.ranks])
    kept = now.room_for(draws)
    space = stepper.space(walker, stepper.problem.whole)
    run_stoppable(
        space.swaps.scratch.stop,
        draws * thin * len(ranks) * stepper.step_seconds,
        _advance,
        stream,
        stepper.problem,
        stepper.problem.dispersion._replace(fixed=True),
        ranks,
        rungs,
        now.room_for(1),
        stepper.effort(walker),
        space,
        ladder.turn,
        thin,
        kept,
    )
    walker.parameters = Parameters(*(part[0].copy() for part in rungs))
    walker.ranks[:] = ranks[0]
    ladder.orders[:] = rungs.orders[1:]
    ladder.mistakes[:] = rungs.mistakes[1:]
    ladder.ranks[:] = ranks[1:]
    ladder.turn += draws * thin
    return kept


@kernel
def _advance(
    stream: Array,
    problem: Problem,
    held: Dispersion,
    ranks: Array,
    rungs: Parameters,
    spare: Parameters,
    effort: Effort,
    space: Space,
    turn: int,
    thin: int,
    kept: Parameters,
) -> None:
    """One step moves every rung, with the rate `held` on all but the first, and offers trades."""
    distance, whole, columns, dispersion, mistakes, weight_prior = problem
    n_rungs = len(ranks)
    totals = np.empty((n_rungs, 1))
    apart = np.empty((2, 2, ranks.shape[2]))
    for step in range(len(kept.orders) * thin):
        for k in range(n_rungs):
            group = Group(ranks[k], *whole[1:])
            prior = dispersion if k == 0 else held
            own = Problem(distance, group, columns, prior, mistakes, weight_prior)
            now = _rung(rungs, k)
            advance(stream, own, now, None, effort, now.orders[:0], space, 1, spare, totals[k])
        if not space.swaps.scratch.stop[0]:
            # With mistakes, whose rate differs between rungs, rankings move freely as it is.
            if mistakes.kind == NONE:
                for _ in range(2 * n_rungs):
                    _trade_people(stream, distance, ranks, rungs, totals, apart, space.swaps)
            for k in range((turn + step) % 2, n_rungs - 1, 2):
                rate_gap = math.exp(rungs.log_rates[k, 0]) - math.exp(rungs.log_rates[k + 1, 0])
                if rate_gap * (totals[k + 1, 0] - totals[k, 0]) < exponential(stream):
                    _trade(rungs.orders, k)
                    _trade(rungs.mistakes, k)
                    _trade(ranks, k)
        store(_rung(rungs, 0), kept, step // thin)


@helper
def _trade_people(
    stream: Array,
    distance: int,
    ranks: Array,
    rungs: Parameters,
    totals: Array,
    apart: Array,
    space: swaps.Space,
) -> None:
    """Offer each person a trade of her own rankings on two rungs, which keep their consensus.

    `apart[a, b]` gets the distances of the rankings of rung b from the consensus of rung a.
    """
    n_rungs, n, width = ranks.shape
    upper = below(stream, n_rungs - 1)
    lower = upper + 1 + below(stream, min(_FARTHEST_TRADE, n_rungs - 1 - upper))
    for a, host in enumerate((upper, lower)):
        for b, guest in enumerate((upper, lower)):
            order = rungs.orders[host, 0]
            distances(distance, ranks[guest], order, 0, n - 1, apart[a, b], space.scratch)
    upper_rate = math.exp(rungs.log_rates[upper, 0])
    lower_rate = math.exp(rungs.log_rates[lower, 0])
    fill_noise(stream, space.noise, width, False)
    for j in range(width):
        upper_change = apart[0, 1, j] - apart[0, 0, j]
        lower_change = apart[1, 0, j] - apart[1, 1, j]
        if upper_rate * upper_change + lower_rate * lower_change < space.noise[j]:
            totals[upper, 0] += upper_change
            totals[lower, 0] += lower_change
            one = ranks[upper, :, j]
            other = ranks[lower, :, j]
            for item in range(n):
                one[item], other[item] = other[item], one[item]


@allocating
def _rung(rungs: Parameters, k: int) -> Parameters:
    orders, log_rates, log_weights, mistakes = rungs
    return Parameters(orders[k], log_rates[k], log_weights[k], mistakes[k])


@allocating
def _trade(by_rung: Array, k: int) -> None:
    upper = by_rung[k].ravel()
    lower = by_rung[k + 1].ravel()
    for i in range(len(upper)):
        upper[i], lower[i] = lower[i], upper[i]
