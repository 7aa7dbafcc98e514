"""The model's options and its parameters, in the form that the samplers use.

An *order* lists the items, best first, and *ranks* give each item's position in it. Kernels count
both from 0, and work with the log of the *rate*, α / n. Draws have ranks from 1, and α.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.inference import Draws
from preflearn.inference.mixtures import normalized
from preflearn.models.mallows.likelihood import mistakes
from preflearn.models.mallows.likelihood.dispersion import Dispersion, first_log_rate
from preflearn.models.mallows.likelihood.mistakes import MistakeModel
from preflearn.permutations.partition import partition_table
from preflearn.results.ranks import ranks_of_order

_LEAST_WEIGHT = 1e-300


class Parameters(NamedTuple):
    """One draw or, with a further first axis, many.

    Attributes:
        orders, log_rates, log_weights: Of each cluster. The weights need not add up to 1.
        mistakes: The two parameters of the mistake model, which all clusters share.
    """

    orders: Array
    log_rates: Array
    log_weights: Array
    mistakes: Array

    def at(self, index: int) -> "Parameters":
        """A view of one of many."""
        return Parameters(*(part[index] for part in self))

    def each(self) -> list["Parameters"]:
        return [self.at(index) for index in range(len(self.orders))]

    def room_for(self, draws: int) -> "Parameters":
        """Empty arrays for many draws like this one."""
        return Parameters(*(np.empty((draws, *part.shape), part.dtype) for part in self))


@dataclass(frozen=True)
class Options:
    """Those of `Mallows`, with the distance as its code and the mistake model settled."""

    n_items: int
    distance: int
    clusters: int
    mistakes: MistakeModel
    alpha: float | None
    alpha_shape: float
    alpha_rate: float | None
    weight_prior: float

    @property
    def dispersion(self) -> Dispersion:
        table = partition_table(self.n_items, self.distance)
        decay = self.n_items * (self.alpha_rate or 0)
        return Dispersion(table, self.alpha is not None, float(self.alpha_shape), float(decay))

    @property
    def first_log_rate(self) -> float:
        return first_log_rate(self.n_items, self.distance, self.alpha)

    @property
    def draw_bytes(self) -> int:
        return self.clusters * (2 * self.n_items + 16)

    def alpha_of(self, log_rates: Array) -> Array:
        if self.alpha is not None:
            return np.full(log_rates.shape, float(self.alpha))
        return np.asarray(self.n_items * np.exp(log_rates))

    def draws_of(self, kept: Parameters, of_mixtures: Draws) -> Draws:
        """The draws as a fit has them. One group has no cluster axis, and no `of_mixtures`."""
        ranks = ranks_of_order(kept.orders)
        alpha = self.alpha_of(kept.log_rates)
        if self.clusters == 1:
            draws = {"consensus": ranks[:, 0], "alpha": alpha[:, 0]}
        else:
            weights = normalized(kept.log_weights)
            draws = {"consensus": ranks, "alpha": alpha, "weights": weights} | of_mixtures
        return draws | mistakes.as_draws(self.mistakes.kind, kept.mistakes)


def some_parameters(draws: Draws, most: int) -> Parameters:
    """Up to `most` of a fit's draws, evenly spaced over all its chains."""
    chains, length = draws["alpha"].shape[:2]
    clusters = math.prod(draws["alpha"].shape[2:])
    count = min(most, chains * length)
    index = np.divmod(np.arange(count) * (chains * length) // count, length)
    some = {name: values[index] for name, values in draws.items()}
    ranks = some["consensus"].reshape(count, clusters, -1)
    weights = some.get("weights", np.ones((count, 1)))
    return Parameters(
        np.argsort(ranks).astype(np.int32),
        np.log(some["alpha"].reshape(count, clusters) / ranks.shape[2]),
        np.log(np.maximum(weights, _LEAST_WEIGHT), order="C"),
        mistakes.from_draws(some, count),
    )
