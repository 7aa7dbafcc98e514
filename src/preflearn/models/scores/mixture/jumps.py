"""Jumps between the modes that the search found, which no chain could cross by small steps.

Each point belongs to the nearest mode, whatever the order of its clusters. A jump takes it to the
same place in the normal approximation of another, so each mode is visited as its mass deserves.
"""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.inference.mixtures import normalized
from preflearn.inference.objective import Objective
from preflearn.models.scores.mixture.prior import MixturePrior


class Basins(NamedTuple):
    """Modes (rows), and for each the Cholesky factor of its information, and the inverse."""

    modes: Array
    factors: Array
    roots: Array


class Match(NamedTuple):
    """The nearest of some modes, and which of a point's clusters goes with each of that mode's."""

    mode: int
    order: Array
    distance: float


def nearest(prior: MixturePrior, point: Array, modes: Array) -> Match:
    """By the mean squared difference in the centred scores of a random person's cluster."""
    from scipy.optimize import linear_sum_assignment

    here = prior.split(point)
    gaps = here.scores - prior.split(modes).scores[:, :, None]
    costs = gaps.var(axis=3) * normalized(here.log_weights)
    matches = []
    for mode, cost in enumerate(costs):
        theirs, order = linear_sum_assignment(cost)
        matches.append(Match(mode, order, cost[theirs, order].sum()))
    return min(matches, key=lambda match: match.distance)


def lies_at(prior: MixturePrior, point: Array, modes: Array, mode: int) -> bool:
    """Whether that mode is the nearest, with its clusters in the same order."""
    match = nearest(prior, point, modes)
    return match.mode == mode and bool((match.order == np.arange(prior.clusters)).all())


def jump(
    random: np.random.Generator,
    objective: Objective,
    prior: MixturePrior,
    basins: Basins,
    point: Array,
    value: float,
) -> Array | None:
    """The point in another mode, or None if the move is refused. `value` is that at `point`."""
    count = len(basins.modes)
    source, order, _ = nearest(prior, point, basins.modes)
    target = (source + int(random.integers(1, count))) % count
    offset = prior.reordered(point, order) - basins.modes[source]
    units = np.einsum("ij,i->j", basins.factors[source], offset)
    trial: Array = basins.modes[target] + np.einsum("ij,i->j", basins.roots[target], units)

    # Only from there would the way back lead here.
    if not lies_at(prior, trial, basins.modes, target):
        return None
    log_stretch = np.log(basins.roots[target].diagonal() / basins.roots[source].diagonal()).sum()
    gain = objective.value(trial) - value + log_stretch
    return trial if gain > -random.exponential() else None
