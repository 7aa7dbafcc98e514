"""The tables that sum up a study. Its shares and importances are in percent."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from preflearn.data import Choices
from preflearn.data.attributes import NONE
from preflearn.data.ragged import rows_of
from preflearn.data.studies import as_choices
from preflearn.display.names import Names
from preflearn.display.overview import Overview
from preflearn.display.table import Section, Table
from preflearn.results.overviews import overview_of_tables
from preflearn.results.tallies import average

if TYPE_CHECKING:
    from preflearn.results.study.fit import StudyFit

_SHARES = (
    "Each item's share of first choices if all were on offer, in percent; its mean utility; and "
    "how often it was picked when shown:"
)
_PART_WORTHS = "Part-worths: the mean utility of each level or of each unit"
_IMPORTANCES = "How much each attribute sways a person's choice, in percent:"


def study_overview(fit: "StudyFit") -> Overview:
    choices = as_choices(fit.data)
    counts = counts_of(choices)
    rates = [name for name in ("best", "worst") if name in counts]
    leading = 100 * fit.leading_table()
    utilities = fit.utility_table()
    if choices.attributes:
        part_worths = utilities[["mean", "low", "high", "spread"]]
        caption = f"{_PART_WORTHS}, and how much people differ in it (sd):"
        if not part_worths["spread"].any():
            part_worths = part_worths.drop(columns="spread")
            caption = f"{_PART_WORTHS}:"
        tables = [
            Table("part_worths", part_worths, caption, heading="Part-worths"),
            Table("importances", leading, _IMPORTANCES),
        ]
    else:
        shares = leading.assign(utility=utilities["mean"]).join(counts[rates])
        shares.insert(0, "rank", np.arange(1, len(shares) + 1))
        by_share = utilities.loc[shares.index]
        tables = [
            Table("shares", shares, _SHARES, shares=rates),
            Table("mean_utilities", by_share, shown=False, section=Section.DETAILS),
            Table("consensus", fit.consensus(), shown=False),
        ]
    tables += [
        *fit.model_tables(),
        Table("counts", counts, shares=rates, shown=False),
        Table("people", people_of(fit, Names(fit.items, None)), shown=False, by_respondent=True),
        Table("utilities", fit.utilities(), shown=False, by_respondent=True),
    ]
    subject = choices.replace(weights=None).describe() + fit.data.weight_phrase
    return replace(overview_of_tables(fit, tables), subject=subject)


def people_of(fit: "StudyFit", called: Names) -> pd.DataFrame:
    """A row for each assessor. Her first choice is the item for which her utility is highest."""
    choices = as_choices(fit.data)
    tasks = np.bincount(choices.assessor_codes, minlength=len(choices.assessors))
    table = pd.DataFrame({"tasks": tasks}, choices.assessors)
    if fit.data.has_weights:
        table["weight"] = fit.data.assessor_weights
    # Where everyone shares the utilities, they say nothing of her.
    if not choices.attributes and fit.utility_table()["spread"].any():
        favourites = called.of(fit.items[fit.utilities().to_numpy().argmax(axis=1)])
        table["first_choice"] = favourites.astype(object).where(tasks > 0, None)
    return table.join(fit.personal_columns())


def counts_of(choices: Choices) -> pd.DataFrame:
    """How often each item or level was `shown`, and the shares of those times that it was picked.

    Amounts are left out. The shares follow the sampling weights.
    """
    is_counted = [bool(each.levels) or each == NONE for each in choices.attributes] or [True]
    alternatives, columns = np.nonzero((choices.values != 0) & is_counted)
    items = choices.entries[alternatives, columns]
    tasks = rows_of(choices.offsets)[alternatives]
    weights = choices.row_weights[tasks]
    offered = np.bincount(items, weights, choices.n_items)
    shown = np.bincount(items, choices.counts[tasks], choices.n_items).astype(np.int64)
    table = pd.DataFrame({"shown": shown}, choices.items)
    for name, is_picked in (("best", choices.is_best), ("worst", choices.is_worst)):
        if is_picked.any():
            picked = np.bincount(items, weights * is_picked[alternatives], choices.n_items)
            table[name] = average(picked, offered)
    if "worst" in table:
        table["best_minus_worst"] = table["best"] - table["worst"]
    return table[shown > 0] if choices.attributes else table
