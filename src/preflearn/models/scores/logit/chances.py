"""The chance of each alternative in a task, given draws of utilities."""

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Choices
from preflearn.data.ragged import offsets_of, rows_of, slices_by_size, spans
from preflearn.errors import DataError

_NUMBERS_AT_ONCE = 2**21
_TINY = 1e-300


def fill_chances(
    chances: Array, choices: Choices, tasks: Array, people: Array, utilities: Array, worst: bool
) -> None:
    """Fill in the mean chance of each alternative of some `tasks`.

    Args:
        people: For each of the tasks, who answers it.
        utilities: (Draw, person, item), by the items of `choices`.
    """
    lengths = choices.lengths[tasks]
    for some in slices_by_size(lengths, max(1, _NUMBERS_AT_ONCE // len(utilities))):
        rows = spans(choices.offsets[tasks[some]], lengths[some])
        who = np.repeat(people[some], lengths[some])
        scores = np.zeros((len(utilities), len(rows)))
        for entries, values in zip(choices.entries[rows].T, choices.values[rows].T, strict=True):
            scores += values * utilities[:, who, entries]
        find = worst_chances if worst else best_chances
        chances[rows] = find(scores, offsets_of(lengths[some])).mean(axis=0)


def best_chances(scores: Array, offsets: Array) -> Array:
    """For draws by alternatives of scores, whose tasks begin at `offsets`."""
    worths = np.exp(scores - _of_task(np.maximum, scores, offsets))
    return np.asarray(worths / _of_task(np.add, worths, offsets))


def worst_chances(scores: Array, offsets: Array) -> Array:
    """The worst is picked from the rest, so this sums over which other one was the best."""
    against = best_chances(-scores, offsets)
    # For an alternative that is surely the worst, rounding may leave nothing of the rest.
    by_best = best_chances(scores, offsets) / np.maximum(1 - against, 1e-12)
    chances = against * np.maximum(_of_task(np.add, by_best, offsets) - by_best, _TINY)
    return np.asarray(chances / _of_task(np.add, chances, offsets))


def _of_task(operation: np.ufunc, values: Array, offsets: Array) -> Array:
    """For each alternative, the sum or the largest of the values in its task."""
    return np.asarray(operation.reduceat(values, offsets[:-1], axis=1)[:, rows_of(offsets)])


def check_choices(choices: object) -> None:
    if not isinstance(choices, Choices):
        raise DataError(
            f"Expected Choices, not {type(choices).__name__}. Wrap a table in Choices, or read "
            'a file with kind="choices".'
        )
