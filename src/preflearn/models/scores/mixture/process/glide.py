"""A Hamiltonian move of the larger clusters' worths and weights, with their labels summed out.

Where clusters overlap, labels and worths hold each other in place, the more so the more people
there are. The move's scales must not depend on what it moves. So each cluster draws Poisson *marks*
in proportion to its weight, which choose the clusters and set their scales. Given the marks, the
weights' prior is Dirichlet.
"""

import math

import numpy as np

from preflearn.inference.hmc import Hamiltonian
from preflearn.inference.metrics import MatrixMetric
from preflearn.inference.mixtures import normalized
from preflearn.models.scores.mixture.process.space import LEAST_WORTH, Space, as_point
from preflearn.models.scores.mixture.process.tables import Clusters, Root
from preflearn.models.scores.mixture.process.universe import Universe

# All the clusters together get this many marks, times the square root of the people.
_MARKS = 3.0
# A cluster's weight is taken to be that of this many more marks, which errs on the safe side.
_SPARE_MARKS = 1.5
MOST_LEAPS = 40


def duration(universe: Universe) -> float:
    """About how much wider the posterior is with the labels summed out than with them given."""
    return math.sqrt(universe.n_people / len(universe.mentions)) / 2


def glide(
    random: np.random.Generator, space: Space, root: Root, clusters: Clusters, stride: float
) -> float | None:
    """Make the move, after which the labels must be drawn afresh.

    Returns its chance of acceptance, or None if there was nothing to move.
    """
    universe = space.universe
    all_marks = _MARKS * math.sqrt(universe.n_people)
    marks = random.poisson(all_marks * clusters.weights)
    rows = np.flatnonzero((marks > 0) & (clusters.weights >= universe.dust))
    if not len(rows):
        return None
    worths, weights = clusters.worths[rows], clusters.weights[rows]
    shapes = root.base + clusters.counts[rows]
    people = clusters.labels[rows].sum(axis=0)
    objective = space.objective(np.append(shapes, marks[rows]), len(rows), people)

    # No item can win more often than it does in all, or than the cluster has rows.
    shares = (marks[rows] + _SPARE_MARKS) / all_marks
    wins = np.minimum(universe.mentions, shares[:, None] * universe.n_rows)
    of_worths = np.where(worths > 0, (1 + shapes + wins) ** -0.5, 0)
    of_weights = (1 + shares * universe.n_people) ** -0.5
    metric = MatrixMetric(np.append(of_worths, of_weights)[None])

    hamiltonian = Hamiltonian(objective, objective, duration(universe))
    start = hamiltonian.place(as_point(worths, weights))
    end, chance = hamiltonian.move(
        random, start, metric, stride * objective.size**-0.25, MOST_LEAPS
    )
    weights = weights.sum() * normalized(end.point[worths.size :])
    if end is not start and weights.min() >= universe.dust:
        moved = normalized(end.point[: worths.size].reshape(worths.shape))
        clusters.worths[rows] = np.where(worths > 0, np.maximum(moved, LEAST_WORTH), 0)
        clusters.weights[rows] = weights
    return chance
