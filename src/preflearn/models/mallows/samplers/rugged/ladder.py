"""Parallel tempering: copies of the consensus at fixed rates, which trade places with the chain.

The rungs trade with their neighbours, even and odd pairs in turn, so that an order found at a low
rate travels up in few steps (Syed, Bouchard-Côté, Deligiannidis and Doucet, 2022). The chain's own
rate moves, and it trades with whichever rung is nearest.

The log-likelihood of an order is -rate × total + tally · weights - people × log Z. The *total* is
the distance that the lists show, and the *tally* counts the people with each kind of open block.
"""

import math
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.random import exponential, normal, uniform
from preflearn.models.mallows.likelihood import blocks
from preflearn.models.mallows.likelihood.dispersion import LEAST_LOG_RATE, Dispersion, log_prior
from preflearn.models.mallows.likelihood.mistakes import N_PARAMETERS
from preflearn.models.mallows.samplers.proposals import copy
from preflearn.permutations.distances import CAYLEY
from preflearn.permutations.partition import log_z

# The row of the chain itself. The rungs follow, by falling rate.
CHAIN = 0
_RATE_MOVES = 16
_LONGEST_STRIDE = 3.0
# A focus has this many entries for each item.
FOCUS = 8


class Kinds(NamedTuple):
    """The open blocks whose weights differ: by size, and by how many items could be at home."""

    distance: int
    sizes: Array
    could: Array


NO_KINDS = Kinds(CAYLEY, np.empty(0, np.int64), np.empty(0, np.int64))


class Replicas(NamedTuple):
    """A row for each copy of the consensus. The first four fields trade; the rest stay.

    Attributes:
        names: Number the orders, so that what belongs to each need not be moved.
        weights: The log weight of each kind of open block, at the row's rate.
        tries, made: The moves that a sweep is to try, and a running count of those made.
        focus: Items, as often as each needs to be re-inserted.
        own, mistakes: By name: each person's own ranking, and the mistake model's parameters.
    """

    names: Array
    orders: Array
    totals: Array
    tallies: Array
    log_rates: Array
    weights: Array
    tries: Array
    made: Array
    focus: Array
    own: Array
    mistakes: Array

    def take(self, rows: Array) -> "Replicas":
        """Copies of these rows, which may repeat."""
        names = self.names[rows]
        by_row = (part[rows] for part in self[1:-2])
        return Replicas._make(
            [np.arange(len(rows)), *by_row, self.own[names], self.mistakes[names]]
        )


def new_replicas(orders: Array, n_kinds: int, own: Array) -> Replicas:
    count = len(orders)
    return Replicas(
        names=np.arange(count),
        orders=orders.astype(np.int32),
        totals=np.zeros(count),
        tallies=np.zeros((count, n_kinds)),
        log_rates=np.zeros(count),
        weights=np.zeros((count, n_kinds)),
        tries=np.zeros(count, dtype=np.int64),
        made=np.zeros(count, dtype=np.int64),
        focus=np.tile(np.arange(orders.shape[1]), (count, FOCUS)),
        own=np.repeat(own[None], count, axis=0),
        mistakes=np.zeros((count, N_PARAMETERS)),
    )


def heights(replicas: Replicas, row: int) -> Array:
    """The log-likelihood of every order at the rate of `row`, up to a constant."""
    open_blocks = (replicas.tallies * replicas.weights[row]).sum(axis=1)
    return np.asarray(open_blocks - math.exp(replicas.log_rates[row]) * replicas.totals)


@kernel
def weigh(kinds: Kinds, n_items: int, log_rate: float, out: Array) -> None:
    """The log weight of each kind of open block."""
    if not len(out):
        return
    rate = math.exp(log_rate)
    shared = np.empty(n_items + 2)
    terms = np.empty(n_items + 2)
    blocks.prepare(kinds.distance, n_items, rate, shared)
    for kind in range(len(out)):
        size = kinds.sizes[kind]
        if kinds.distance == CAYLEY:
            out[kind] = shared[size]
        else:
            out[kind] = blocks.hamming_weight(size, kinds.could[kind], rate, shared, terms)


@kernel
def trade_rungs(stream: Array, replicas: Replicas, turn: int, refusals: Array) -> None:
    """Offer every second pair of rungs a trade, and add each pair's chance of refusing one."""
    for pair in range(len(refusals)):
        refusals[pair] += -math.expm1(min(_gain_of_trade(replicas, pair + 1, pair + 2), 0.0))
    for pair in range(turn % 2, len(refusals), 2):
        if -_gain_of_trade(replicas, pair + 1, pair + 2) < exponential(stream):
            _trade(replicas, pair + 1, pair + 2)


@kernel
def move_chain(
    stream: Array, replicas: Replicas, kinds: Kinds, dispersion: Dispersion, people: float
) -> int:
    """Move the chain's rate, and offer it trades in between. Returns the nearest rung, if any."""
    count, n = replicas.orders.shape
    log_rates = replicas.log_rates
    own_weights = replicas.weights[CHAIN]
    weights = np.empty(len(own_weights))
    # Strides are log-uniform from the narrowest that a posterior can be, which needs no tuning.
    shortening = 1 / math.sqrt(1 + people * n)
    nearest = CHAIN
    for _ in range(_RATE_MOVES):
        trial = log_rates[CHAIN] + _LONGEST_STRIDE * shortening ** uniform(stream) * normal(stream)
        if not dispersion.fixed and abs(trial) < -LEAST_LOG_RATE:
            weigh(kinds, n, trial, weights)
            cost = _log_density(replicas, dispersion, people, log_rates[CHAIN], own_weights)
            cost -= _log_density(replicas, dispersion, people, trial, weights)
            if cost < exponential(stream):
                log_rates[CHAIN] = trial
                copy(weights, own_weights)
        least_gap = math.inf
        for rung in range(1, count):
            gap = abs(log_rates[rung] - log_rates[CHAIN])
            if gap < least_gap:
                nearest = rung
                least_gap = gap
        # Barker's rule, since trades that were always made would undo each other.
        if uniform(stream) * (1 + math.exp(-_gain_of_trade(replicas, CHAIN, nearest))) < 1:
            _trade(replicas, CHAIN, nearest)
    return nearest


@helper
def _height(replicas: Replicas, row: int, log_rate: float, weights: Array) -> float:
    height = -math.exp(log_rate) * replicas.totals[row]
    for kind in range(len(weights)):
        height += replicas.tallies[row, kind] * weights[kind]
    return float(height)


@helper
def _log_density(
    replicas: Replicas, dispersion: Dispersion, people: float, log_rate: float, weights: Array
) -> float:
    constant = people * log_z(dispersion.table, log_rate)
    return _height(replicas, CHAIN, log_rate, weights) - constant + log_prior(dispersion, log_rate)


@helper
def _gain_of_trade(replicas: Replicas, one: int, other: int) -> float:
    gain = 0.0
    for host, guest in ((one, other), (other, one)):
        log_rate = replicas.log_rates[host]
        weights = replicas.weights[host]
        gain += _height(replicas, guest, log_rate, weights)
        gain -= _height(replicas, host, log_rate, weights)
    return gain


@helper
def _trade(replicas: Replicas, one: int, other: int) -> None:
    names, orders, totals, tallies = replicas[:4]
    names[one], names[other] = names[other], names[one]
    totals[one], totals[other] = totals[other], totals[one]
    for p in range(orders.shape[1]):
        orders[one, p], orders[other, p] = orders[other, p], orders[one, p]
    for kind in range(tallies.shape[1]):
        tallies[one, kind], tallies[other, kind] = tallies[other, kind], tallies[one, kind]
