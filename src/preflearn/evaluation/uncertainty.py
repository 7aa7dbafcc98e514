"""How surely one model's mean score is above another's, on the same held-out rows."""

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Preferences
from preflearn.evaluation.measures import mean_of
from preflearn.evaluation.splits import Split

_FEWEST_PEOPLE = 5
_DRAWS = 20_000


def independent_units(part: Preferences, by: str, splits: list[Split]) -> tuple[Array, Array]:
    """The independent unit that each tested row belongs to, and how many alike each stands for.

    One person's answers go together. With hardly any people, the question is about those people,
    and each answer is a unit.
    """
    people = np.concatenate([split.people for split in splits]).astype(np.int64)
    counts = np.concatenate([split.test.counts for split in splits])
    apart = np.zeros(len(people), dtype=bool)
    if by == "pairs" and len(np.unique(people)) < _FEWEST_PEOPLE:
        apart[:] = True
    elif part.counts_people and by != "next":
        apart = np.bincount(part.assessor_codes)[people] == 1
    units = np.unique(np.where(apart, -1 - np.arange(len(people)), people), return_inverse=True)[1]
    copies = np.ones(units.max() + 1)
    copies[units[apart]] = counts[apart]
    return units, copies


def paired_standing(
    measure: str, rows: dict[str, Array], units: Array, copies: Array
) -> pd.DataFrame:
    """Rank the models, with errors from how each unit moves all of their means together."""
    sign = -1 if measure == "rmse" else 1
    means = pd.Series({name: mean_of(measure, each) for name, each in rows.items()})
    means = means.iloc[np.argsort(-sign * means.to_numpy(), kind="stable")]
    influence = np.empty((len(means), len(copies)))
    for number, name in enumerate(means.index):
        totals, sizes = (np.bincount(units, each) for each in rows[name])
        influence[number] = (totals - sizes * (totals.sum() / sizes.sum())) / sizes.sum()
        if measure == "rmse":
            influence[number] /= 2 * means[name] or 1
    n = copies[sizes > 0].sum()
    table = pd.DataFrame({"rank": (-sign * means).rank(method="min"), measure: means})
    table = table.assign(difference=means - means.iloc[0], se=np.nan, probability_best=np.nan)
    if n > 1 and np.isfinite(influence).all():
        gaps = (influence - influence[0]) * np.sqrt(n / (n - 1) / copies)
        covariance = np.einsum("iu,ju->ij", gaps, gaps)
        table["se"] = np.sqrt(np.diag(covariance))
        table["probability_best"] = _chances_of_being_best(
            sign * table["difference"].to_numpy(), covariance, n
        )
    return table


def _chances_of_being_best(means: Array, covariance: Array, n: float) -> Array:
    """How often each mean is the largest under a multivariate t. Equal ones share."""
    random = np.random.default_rng(0)
    values, axes = np.linalg.eigh(covariance)
    noise = random.standard_normal((_DRAWS, len(means))) * np.sqrt(np.maximum(values, 0)) @ axes.T
    draws = means + noise * np.sqrt((n - 1) / random.chisquare(n - 1, (_DRAWS, 1)))
    top = draws >= draws.max(axis=1, keepdims=True) - 1e-6 * np.abs(noise).max()
    chances: Array = (top / top.sum(axis=1, keepdims=True)).mean(axis=0)
    return chances
