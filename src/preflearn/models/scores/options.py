"""The checks of options that several score models have.

A model is a frozen dataclass that lists its own options, in an order that users rely on.
`check_options` checks each of them that is named here, and leaves it in one standard form.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from preflearn.data import tables
from preflearn.data.periods import check_period
from preflearn.errors import check_choice, check_positive, quoted
from preflearn.models.base import Model

DEFAULT_STRENGTH = 10
# Scores further apart than this are surely on another scale, such as Elo's.
_WIDEST_RANGE = 50


def check_options(model: Model) -> None:
    options = dict(vars(model))
    for name in options:
        if name in _CHECKS:
            options[name] = _CHECKS[name](name, options[name])
            object.__setattr__(model, name, options[name])
    strength = options.get("prior_strength", DEFAULT_STRENGTH)
    if strength != DEFAULT_STRENGTH and options["prior_scores"] is None:
        raise ValueError("prior_strength has no meaning without prior_scores.")
    if options.get("item_covariates") is not None:
        for name in options.get("covariates", ()):
            if name in options["item_covariates"]:
                raise ValueError(f"{quoted(name)} is in both covariates and item_covariates.")


def _positive(option: str, value: float) -> float:
    check_positive(option, value)
    return value


def _positive_or_none(option: str, value: float | None) -> float | None:
    return None if value is None else _positive(option, value)


def _truth_or_none(option: str, value: bool | None) -> bool | None:
    check_choice(option, value, (None, True, False))
    return value


def _truth(option: str, value: bool) -> bool:
    check_choice(option, value, (True, False))
    return value


def _period(_: str, value: str | float | None) -> str | float | None:
    check_period(value)
    return value


def _column_names(option: str, names: object) -> tuple[str, ...]:
    if names is None:
        return ()
    if isinstance(names, str):
        return (names,)
    if tables.is_table(names):
        raise ValueError(f"{option} names columns of the data. A table suits item_covariates.")
    given = tuple(names) if isinstance(names, Iterable) else (names,)
    texts = tuple(name for name in given if isinstance(name, str))
    if len(set(texts)) < len(given):
        raise ValueError(f"{option} must be distinct column names, not {quoted(names)}.")
    return texts


def _item_table(option: str, table: object) -> pd.DataFrame | None:
    if table is None:
        return None
    if isinstance(table, pd.Series):
        table = table.to_frame()
    if not tables.is_table(table):
        raise ValueError(f"{option} must be a table with a row for each item.")
    frame = tables.as_frame(table).copy()
    if frame.columns.has_duplicates or not len(frame.columns.drop("item", errors="ignore")):
        raise ValueError(f"{option} needs at least one covariate, each named once.")
    return frame


def _scores_by_item(option: str, given: object) -> dict[Hashable, float] | None:
    if given is None:
        return None
    if not isinstance(given, Mapping | pd.Series):
        raise ValueError(f"{option} must be a dict or Series of scores by item.")
    for item, score in given.items():
        if not (isinstance(score, Real) and np.isfinite(float(score))):
            raise ValueError(f"{option} needs a number for {quoted(item)}, not {quoted(score)}.")
    scores = {item: float(score) for item, score in given.items()}
    if len(scores) < max(len(given), 2):
        raise ValueError(f"{option} needs at least two items, each named once.")
    if np.ptp(list(scores.values())) > _WIDEST_RANGE:
        raise ValueError(
            f"{option} are on the log scale, and these span more than {_WIDEST_RANGE}. Divide "
            "Elo ratings by 173.7."
        )
    return scores


# Each takes an option's name and whatever the user gave, and returns the standard form.
_CHECKS: dict[str, Callable[[str, Any], object]] = {
    "order_effect": _truth_or_none,
    "margins": _truth_or_none,
    "limit_influence": _truth,
    "covariates": _column_names,
    "item_covariates": _item_table,
    "assessor_covariates": _column_names,
    "score_sd": _positive_or_none,
    "prior_scores": _scores_by_item,
    "prior_strength": _positive,
    "period": _period,
    "step": _positive_or_none,
}
