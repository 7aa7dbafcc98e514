"""Weighted people as whole ones, for samplers that keep a ranking, a label or scores for each.

Everyone counts as her weight rounded up or down. A random rounding would add noise that the
intervals know nothing of, so it is balanced, with the aim of Deville and Tillé's (2004) cube
method: the whole people lean towards each item about as much as the weighted ones do.
"""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel

WHOLE_PEOPLE_NOTE = (
    "This model needs whole people, so each counts as her weight rounded up or down, in a way that "
    "keeps the weighted totals as nearly as it can."
)
# What is left of a weight beyond these decimals comes from the scale that it was given on.
_DECIMALS = 9
_PASSES = 4


class Leanings(NamedTuple):
    """How much each of `owners` favours one of `items`. Repeated entries add up."""

    owners: Array
    items: Array
    amounts: Array

    @classmethod
    def of_table(cls, table: Array) -> "Leanings":
        """From a row for each owner and a column for each item."""
        owners, items = np.nonzero(table)
        return cls(owners, items, table[owners, items])


def are_whole(people: Array) -> bool:
    return not (np.round(people, _DECIMALS) % 1).any()


def whole_people(people: Array, leanings: Leanings) -> Array:
    """For each owner, her weighted number of `people` rounded up or down. It is deterministic."""
    from scipy.sparse import csr_array, hstack

    whole, fractions = np.divmod(np.round(people, _DECIMALS), 1)
    unsettled = np.flatnonzero(fractions)
    if len(unsettled):
        shape = len(people), int(leanings.items.max(initial=0)) + 1
        cells = leanings.amounts.astype(np.float64), (leanings.owners, leanings.items)
        table = csr_array(cells, shape)[unsettled]
        # A last column keeps the number of people too, and matters as much as all the others.
        typical = np.sqrt(table.power(2).sum() / len(unsettled)) or 1.0
        table = hstack([table, csr_array(np.full((len(unsettled), 1), typical))], format="csr")
        up = np.random.default_rng(0).random(len(unsettled)) < fractions[unsettled]
        errors = table.T @ (up - fractions[unsettled])
        starts = table.indptr.astype(np.int64)
        _balance(starts, table.indices.astype(np.int64), table.data, errors, up)
        whole[unsettled] += up
    if not whole.any():
        whole[np.argmax(people)] = 1
    return np.asarray(whole, dtype=np.int64)


@kernel
def _balance(starts: Array, columns: Array, amounts: Array, errors: Array, up: Array) -> None:
    """Round a person the other way wherever that lowers the totals' squared `errors`."""
    for _ in range(_PASSES):
        for person in range(len(up)):
            sign = -1.0 if up[person] else 1.0
            change = 0.0
            for at in range(starts[person], starts[person + 1]):
                change += amounts[at] * (2 * sign * errors[columns[at]] + amounts[at])
            if change < 0:
                up[person] = not up[person]
                for at in range(starts[person], starts[person + 1]):
                    errors[columns[at]] += sign * amounts[at]
