"""Data drawn from the models of change. Their `time` counts the periods from 1."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Rankings
from preflearn.errors import check_positive, check_whole
from preflearn.simulate.arguments import Scores, labelled_scores, seeded
from preflearn.simulate.rankings import mallows
from preflearn.simulate.scores import bradley_terry

_SEED_LIMIT = 2**52


def dynamic_bradley_terry(
    scores: Scores,
    n_periods: int,
    per_period: int,
    *,
    step: float = 0.2,
    seed: int | None = None,
    tie: float = 0,
    order_effect: float = 0,
) -> tuple[Comparisons, pd.DataFrame]:
    """Comparisons as in `bradley_terry`, and the true scores (periods by items, with mean zero).

    `scores` are those of the first period, and each then takes normal steps of size `step`.
    """
    check_whole("n_periods", n_periods)
    check_positive("step", step, or_zero=True)
    random = seeded(seed)
    items, first = labelled_scores(scores)
    steps = random.normal(0, step, (n_periods, len(first)))
    steps[0] = 0
    walks = first + np.cumsum(steps, axis=0)
    truth = _by_period(walks - walks.mean(axis=1, keepdims=True), items)
    seeds = random.integers(_SEED_LIMIT, size=n_periods)
    tables = []
    for (time, current), each in zip(truth.iterrows(), seeds, strict=True):
        games = bradley_terry(current, per_period, tie=tie, order_effect=order_effect, seed=each)
        tables.append(games.to_table().assign(time=time))
    table = pd.concat(tables, ignore_index=True)
    if "tie" in table:
        # A period with no ties had no such column.
        table["tie"] = table["tie"].eq(True)
    return Comparisons(table, items), truth


def dynamic_mallows(
    per_period: int,
    items: int | Iterable[Hashable],
    n_periods: int,
    alpha: float = 3.0,
    beta: float = 10.0,
    distance: str = "footrule",
    *,
    seed: int | None = None,
) -> tuple[Rankings, pd.DataFrame]:
    """Complete rankings, and the true consensus (periods by items), which starts in item order."""
    check_whole("n_periods", n_periods)
    check_whole("per_period", per_period)
    check_positive("beta", beta, or_zero=True)
    answer_seed, change_seed = seeded(seed).integers(_SEED_LIMIT, size=2)
    # Both are drawn around the item order, and then applied to the consensus of their period.
    answers = mallows(per_period * n_periods, items, alpha, distance, seed=answer_seed).to_table()
    labels = answers.columns
    changes = mallows(n_periods, labels, beta, distance, seed=change_seed).to_table()
    path = changes.to_numpy(np.int64) - 1
    path[0] = np.arange(len(labels))
    for period in range(1, n_periods):
        path[period] = path[period, path[period - 1]]
    periods = np.repeat(np.arange(n_periods), per_period)
    ranks = np.take_along_axis(answers.to_numpy(), path[periods], axis=1)
    rankings = Rankings(pd.DataFrame(ranks, columns=labels), time=periods + 1)
    return rankings, _by_period(path + 1, labels)


def _by_period(values: Array, items: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(values, pd.RangeIndex(1, len(values) + 1, name="period"), items)
