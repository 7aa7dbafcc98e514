"""The independence sampler: proposals from an approximation, corrected by Metropolis-Hastings.

Where the approximation is close, most proposals are accepted, and a nearly independent draw costs
one evaluation of the density, with no gradient.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from preflearn.arrays import Array
from preflearn.deadline import out_of_time
from preflearn.inference.metrics import Metric, displaced
from preflearn.inference.objective import Objective

_BATCH = 32
# Proposals whose log weights vary more than this are accepted too seldom.
MOST_WEIGHT_SD = 0.75
# A proposal this far below the median log weight is simply refused. Lower still costs no more.
_REFUSED_BELOW = 2.0


@dataclass
class Queue:
    """A chain's proposals, which are made a batch at a time.

    Attributes:
        log_weights: The log of the target's density over the proposal's, up to a constant.
        allowances: Exponential variates. A proposal is accepted if it loses less log weight.
        used: How many of the batch have been put to the test.
        current, current_log_weight: The last proposal that was accepted.
    """

    points: Array
    log_weights: Array
    allowances: Array
    used: int
    current: Array
    current_log_weight: float


class Proposals(ABC):
    """An approximation to a posterior."""

    @abstractmethod
    def propose(self, random: np.random.Generator, count: int) -> tuple[Array, Array]:
        """Points (rows), and their log weights. If time runs out, the weights are unfinished."""

    def fits(self, log_weights: Array) -> bool:
        """Whether a chain whose first batch has these weights should go on with proposals."""
        floor = np.median(log_weights) - _REFUSED_BELOW
        return bool(np.maximum(log_weights, floor).std() < MOST_WEIGHT_SD)

    def efficiency(self, count: int) -> float:
        """The effective share of the proposals in a pilot run, which is 1 if they are perfect."""
        random = np.random.default_rng(0)
        log_weights = np.empty(0)
        while len(log_weights) < count:
            log_weights = np.append(log_weights, self.propose(random, _BATCH)[1])
            if out_of_time():
                return 0.0
        if not np.isfinite(log_weights).all():
            return 0.0
        weights = np.exp(log_weights - log_weights.max())
        return float(weights.mean() ** 2 / (weights**2).mean())

    def trial(self, random: np.random.Generator) -> Queue | None:
        """A first batch, or None if it shows the approximation to be poor."""
        points, log_weights = self.propose(random, _BATCH)
        if not (np.isfinite(log_weights).all() and self.fits(log_weights)):
            return None
        allowances = random.standard_exponential(_BATCH)
        return Queue(points, log_weights, allowances, 1, points[0], float(log_weights[0]))

    def advance(self, random: np.random.Generator, queue: Queue, draws: int, thin: int) -> Array:
        """Draws by parameters."""
        kept = np.empty((draws, len(queue.current)))
        for step in range(draws * thin):
            if queue.used == _BATCH:
                queue.points, queue.log_weights = self.propose(random, _BATCH)
                queue.allowances = random.standard_exponential(_BATCH)
                queue.used = 0
            log_weight = float(queue.log_weights[queue.used])
            if queue.current_log_weight - log_weight < queue.allowances[queue.used]:
                queue.current = queue.points[queue.used]
                queue.current_log_weight = log_weight
            queue.used += 1
            kept[step // thin] = queue.current
        return kept


def student_units(random: np.random.Generator, count: int, size: int) -> tuple[Array, Array]:
    """Rows that are nearly standard normal, and their log densities up to a constant.

    They are Student's t, whose tails are heavier than any posterior's here.
    """
    degrees = 4 + 2 * size
    units = random.standard_normal((count, size))
    units *= np.sqrt(degrees / random.chisquare(degrees, (count, 1)))
    squares = np.einsum("ij,ij->i", units, units)
    return units, -(degrees + size) / 2 * np.log1p(squares / degrees)


class LaplaceProposals(Proposals):
    """Proposals around the mode, with the covariance of a dense metric."""

    def __init__(self, target: Objective, mode: Array, metric: Metric) -> None:
        self.target = target
        self.mode = mode
        self.metric = metric

    def propose(self, random: np.random.Generator, count: int) -> tuple[Array, Array]:
        units, log_densities = student_units(random, count, len(self.mode))
        points = np.array([displaced(self.metric, self.mode, row) for row in units])
        return points, self.target.values(points) - log_densities
