"""Sampling weights: how much of the population each row speaks for.

Only their ratios matter. They are scaled to add up to the number of unweighted rows that would be
as precise (Kish, 1965), so a weighted sample is never more certain than that many.
"""

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import tables
from preflearn.errors import DataError


def checked_weights(column: pd.Series, counts: Array) -> Array:
    """A column of weights, for rows that occur `counts` times."""
    weights = tables.numbers(column, "a weight")
    tables.refuse(weights < 0, column, "the weight {} is negative.")
    if not np.logical_and(weights, counts).any():
        raise DataError("Every weight is zero, so there are no data.")
    return weights


def unit_weight(weights: Array, counts: Array) -> float:
    """The weight that is worth one unweighted row. Of equal weights, it is exactly theirs."""
    largest = weights.max(initial=0, where=counts > 0)
    if largest == 0:
        return 1.0
    relative = np.minimum(weights, largest) / largest
    return float(largest * ((counts * relative**2).sum() / (counts * relative).sum()))


def effective_number(weights: Array, counts: Array) -> float:
    """How many unweighted people are worth as much as `counts` people with each of `weights`."""
    return float(counts @ (weights / unit_weight(weights, counts)))


def mean_weights(owners: Array, weights: Array, counts: Array, n_owners: int) -> Array:
    """For each owner of rows, their mean weight; 0 if she has none."""
    totals = np.bincount(owners, counts, n_owners)
    shares = counts / np.where(totals > 0, totals, 1)[owners]
    return np.bincount(owners, weights * shares, n_owners)


def worth_phrase(effective_people: float) -> str:
    """What follows the description of weighted data."""
    number = f"{effective_people:,.0f}" if effective_people >= 10 else f"{effective_people:.2g}"
    return f", weighted: worth {number} {'person' if number == '1' else 'people'}"
