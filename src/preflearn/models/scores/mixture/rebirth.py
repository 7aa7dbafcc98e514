"""A move that lets a tiny cluster take up an outlier, or let her go.

With many items, sweeps hardly ever do either: worths from the prior do not suit her, and worths
drawn for her suit her too well. Given the other clusters, the posterior of a cluster's worths is
prior × ∏ (1 + o), where o is a person's odds of being its member. The proposal is
prior × (1 + Σ o): the prior, or the posterior given one person, which symmetry makes easy to draw.
"""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.compiled.maths import exp, log
from preflearn.compiled.random import below, log_gamma, uniform
from preflearn.models.scores.mixture.density import Target, Work

# A cluster with more members than this would never accept the proposal.
_TINY = 6.0


@helper
def tiny_cluster(stream: Array, target: Target, work: Work, people: float) -> int:
    """One of the tiny clusters at random, or -1."""
    chosen, seen = -1, 0
    for c in range(target.clusters):
        if work.worths[target.n_items, c] < min(_TINY / people, 0.5):
            seen += 1
            chosen = c if below(stream, seen) == 0 else chosen
    return chosen


@helper
def fill_log_marginals(target: Target, out: Array) -> None:
    """Each profile's prior probability, or -inf unless she gave one row without a tie."""
    ballots = target.ballots
    for p in range(len(out)):
        row, out[p] = ballots.starts[p], -np.inf
        if ballots.starts[p + 1] == row + 1 and ballots.repeats[row] == 1 and not ballots.tied[row]:
            length = ballots.offsets[row + 1] - ballots.offsets[row]
            out[p] = math.lgamma(length - ballots.stages[row] + 1.0) - math.lgamma(length + 1.0)


@helper
def weigh(target: Target, work: Work, c: int, marginals: Array, calls: Array) -> float:
    """ln of the posterior over the proposal. `calls` gets each profile's mean odds in the prior."""
    product, first_order = 0.0, 1.0
    for p in range(len(calls)):
        others, count = 1e-300, target.ballots.counts[p]
        for other in range(target.clusters):
            others += work.shares[p, other] * (other != c)
        product -= count * log(others)
        calls[p] = 0.0
        if marginals[p] > -np.inf:
            first_order += count * work.shares[p, c] / others
            odds = exp(min(marginals[p] - work.values[p] - log(others), 600.0))
            calls[p] = count * work.worths[target.n_items, c] * odds
    return product - log(first_order)


@helper
def propose(stream: Array, target: Target, calls: Array, scores: Array, arrivals: Array) -> None:
    """Fill `scores` from the prior, and perhaps rearrange them so that they gave someone's row."""
    for item in range(len(scores)):
        scores[item] = log_gamma(stream, target.shape)
        arrivals[item] = log(-log(uniform(stream))) - scores[item]
    whole = 1.0
    for call in calls:
        whole += call
    luck, ballots = uniform(stream) * whole, target.ballots
    for p in range(len(calls)):
        luck -= calls[p]
        if luck >= 0:
            continue
        row = ballots.starts[p]
        items = ballots.entries[ballots.offsets[row] : ballots.offsets[row + 1]]
        for k in range(ballots.stages[row]):
            own = first = items[k]
            for item in items[k + 1 :]:
                first = item if arrivals[item] < arrivals[first] else first
            scores[own], scores[first] = scores[first], scores[own]
            arrivals[own], arrivals[first] = arrivals[first], arrivals[own]
        return
