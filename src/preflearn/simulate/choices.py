"""Best-worst and conjoint studies of people whose utilities are normal around the group's."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Choices
from preflearn.errors import check_positive, check_whole
from preflearn.limits import check_memory
from preflearn.simulate.arguments import Scores, labelled_scores, seeded
from preflearn.simulate.designs import balanced_sets

_VERSIONS = 50
_BYTES_A_ROW = 200


def best_worst(
    scores: Scores,
    n_assessors: int,
    tasks: int | None = None,
    set_size: int | None = None,
    *,
    sd: float = 1,
    seed: int | None = None,
) -> Choices:
    """Each person picks the best of each set of a balanced design, and then the worst of the rest.

    Args:
        scores: The group's utilities, as for the score models.
        tasks, set_size: As for `preflearn.best_worst_design`.
        sd: How much each person's utility of each item differs from the group's.
    """
    items, means = labelled_scores(scores)
    check_whole("n_assessors", n_assessors)
    check_positive("sd", sd, or_zero=True)
    random = seeded(seed)
    designs = balanced_sets(len(items), set_size, tasks, min(n_assessors, _VERSIONS), random)
    check_memory("These choices", _BYTES_A_ROW * n_assessors * max(designs[0].size, len(items)))
    sets = designs[np.arange(n_assessors) % len(designs)]
    own = random.normal(means, sd, (n_assessors, len(items)))
    utilities = own[np.arange(n_assessors)[:, None, None], sets]
    best = _picked(utilities, random)
    columns = {"item": items[sets.ravel()], "best": best.ravel()}
    if sets.shape[2] > 2:
        columns["worst"] = _picked(np.where(best, -np.inf, -utilities), random).ravel()
    return Choices(_numbers(sets.shape) | columns, items=items)


def conjoint(
    part_worths: Mapping[str, Mapping[Hashable, float]],
    n_assessors: int,
    tasks: int = 10,
    set_size: int = 3,
    *,
    none: float | None = None,
    sd: float = 0.5,
    seed: int | None = None,
) -> Choices:
    """Each person picks the best of some products, whose levels are drawn at random.

    Args:
        part_worths: For each attribute, the group's utility of each level, as in
            `{"brand": {"Acme": 1, "Zest": -1}, "size": {"small": 0, "large": 0.5}}`.
        none: The utility of taking none of the products, if that is offered.
        sd: How much each of a person's utilities differs from the group's.
    """
    check_whole("The number of attributes", len(part_worths))
    check_whole("n_assessors", n_assessors)
    check_whole("tasks", tasks)
    check_whole("set_size", set_size, least=2 if none is None else 1)
    check_positive("sd", sd, or_zero=True)
    shape = (n_assessors, tasks, set_size + (none is not None))
    check_memory("These choices", _BYTES_A_ROW * np.prod(shape, dtype=float) * len(part_worths))
    random = seeded(seed)
    utilities = np.zeros(shape)
    columns = {}
    for name, worths in part_worths.items():
        levels, means = labelled_scores(worths)
        own = random.normal(means, sd, (n_assessors, len(levels)))
        shown = random.integers(len(levels), size=shape)
        utilities += own[np.arange(n_assessors)[:, None, None], shown]
        shown[..., set_size:] = -1
        columns[name] = pd.Categorical.from_codes(shown.ravel(), levels.rename(None))
    if none is not None:
        utilities[..., set_size] = random.normal(none, sd, (n_assessors, 1))
    columns["best"] = _picked(utilities, random).ravel()
    return Choices(_numbers(shape) | columns, list(part_worths))


def _picked(utilities: Array, random: np.random.Generator) -> Array:
    """True for one along the last axis, with the probabilities of a logit."""
    noisy = utilities + random.gumbel(size=utilities.shape)
    return np.asarray(noisy == noisy.max(axis=-1, keepdims=True))


def _numbers(shape: tuple[int, ...]) -> dict[str, Array]:
    people, tasks, _ = np.indices(shape).reshape(3, -1) + 1
    return {"assessor": people, "task": tasks}
