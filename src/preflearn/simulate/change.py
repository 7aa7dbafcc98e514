"""Data drawn from the models of change. Their `time` counts the periods from 1."""

from typing import Any

import numpy as np
import pandas as pd

from preflearn.compiled.random import generator, new_stream
from preflearn.data import Comparisons, Rankings
from preflearn.errors import check_positive, check_whole
from preflearn.inference import seed_or_random
from preflearn.simulate.rankings import mallows
from preflearn.simulate.scores import bradley_terry, labelled_scores


def dynamic_bradley_terry(
    scores: Any,
    n_periods: int,
    per_period: int,
    *,
    step: float = 0.2,
    seed: int | None = None,
    **options: Any,
) -> tuple[Comparisons, pd.DataFrame]:
    """Comparisons as in `bradley_terry`, and the true scores (periods by items, with mean zero).

    `scores` are those of the first period, and each then takes normal steps of size `step`.
    """
    check_whole("n_periods", n_periods)
    check_positive("step", step, or_zero=True)
    random, (items, first) = generator(new_stream(seed_or_random(seed))), labelled_scores(scores)
    steps = random.normal(0, step, (n_periods, len(first))) * (np.arange(n_periods) > 0)[:, None]
    walks = first + np.cumsum(steps, axis=0)
    truth = _by_period(walks - walks.mean(axis=1, keepdims=True), items)
    seeds = random.integers(2**52, size=n_periods)
    tables = [
        bradley_terry(row, per_period, seed=each, **options).to_table().assign(time=time)
        for (time, row), each in zip(truth.iterrows(), seeds, strict=True)
    ]
    table = pd.concat(tables, ignore_index=True)
    if "tie" in table:
        table["tie"] = table["tie"].eq(True)
    return Comparisons(table, items), truth


def dynamic_mallows(
    per_period: int,
    items: Any,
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
    seeds = generator(new_stream(seed_or_random(seed))).integers(2**52, size=2)
    around = mallows(per_period * n_periods, items, alpha, distance, seed=seeds[0]).to_table()
    changes = mallows(n_periods, around.columns, beta, distance, seed=seeds[1]).to_table()
    path = changes.to_numpy(np.int64) - 1
    path[0] = np.arange(path.shape[1])
    for period in range(1, n_periods):
        path[period] = path[period, path[period - 1]]
    when = np.repeat(np.arange(n_periods), per_period)
    ranks = pd.DataFrame(np.take_along_axis(around.to_numpy(), path[when], 1), None, around.columns)
    return Rankings(ranks, time=when + 1), _by_period(path + 1, around.columns)


def _by_period(values: Any, items: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(values, pd.RangeIndex(1, len(values) + 1, name="period"), items)
