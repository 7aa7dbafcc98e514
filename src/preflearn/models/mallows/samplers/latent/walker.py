"""The state of one chain of the latent sampler."""

from dataclasses import dataclass

from preflearn.arrays import Array
from preflearn.models.mallows.parameters import Parameters


@dataclass
class Tuning:
    """The fields of `Effort` that a chain adapts, and the `focus` of its joint sweeps."""

    joint_period: int
    reach: float
    joint_reach: float
    neighbour_passes: int
    focus: Array


@dataclass
class Crossings:
    """What the chain does about each near tie. The arrays are clusters by `Stepper.pairs`.

    Attributes:
        levels, chances: Of a crossing, and of trying one in a step.
        variances: Of the log weight of a crossing, at the last look.
        pending: Whether the warm-up still has to look at the pair.
    """

    levels: Array
    chances: Array
    variances: Array
    pending: Array


@dataclass
class Ladder:
    """The tempered copies of a chain, from the highest rate down.

    Attributes:
        turn: Counts the steps, since trades alternate between even and odd rungs.
    """

    log_rates: Array
    orders: Array
    mistakes: Array
    ranks: Array
    turn: int = 0


@dataclass
class Walker:
    """Where a chain is, and how it moves.

    Attributes:
        ranks, labels: Each column's own ranking (items by columns) and cluster.
        side: Which way round it starts each near tie. Half of the chains take each.
    """

    parameters: Parameters
    ranks: Array
    labels: Array
    tuning: Tuning
    side: bool = False
    crossings: Crossings | None = None
    ladder: Ladder | None = None
