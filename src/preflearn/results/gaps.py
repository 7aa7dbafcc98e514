"""How far each item is ahead of the next: the share who prefer it, with a margin of error."""

from dataclasses import replace

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.data.labels import positions
from preflearn.data.units import as_answers
from preflearn.display import text
from preflearn.display.overview import Overview
from preflearn.display.table import Column, Table
from preflearn.results.checks.pairs import shares_between
from preflearn.results.checks.sampling import thinned

MOST_GAPS = 200
_MOST_WORK = 4_000_000
_FEW_ANSWERS = 10
_HEADING = "Preferred to next"


def with_gaps(overview: Overview, data: Dataset) -> Overview:
    """The overview with a table of gaps, which readers see beside the consensus."""
    consensus, *others = overview.tables
    order = positions(data.items, consensus.frame.index[: MOST_GAPS + 1])
    some = thinned(data, len(order), _MOST_WORK)
    table = _gaps(some, order)
    footnote = f"{_HEADING}: the share of answers that chose it over the item below (95% interval)."
    notes = overview.notes
    if some is not data:
        notes += (
            "For speed, the gaps between items were counted in a random part of the answers.",
        )
    if not mostly_thin(table["answers"].to_numpy(), some):
        consensus = replace(consensus, aside=_column(table), aside_note=footnote)
    gaps = Table("gaps", table, shown=False)
    return replace(overview, tables=(consensus, gaps, *others), notes=notes)


def thin(answers: Array, data: Dataset) -> Array:
    """Whether each pair was compared too seldom to say much. In tiny data, half is enough."""
    every = sum(part.row_weights.sum() for part in data.parts)
    return np.asarray(answers < min(_FEW_ANSWERS, every / 2))


def mostly_thin(answers: Array, data: Dataset) -> bool:
    """As on a large leaderboard, where the order rests on meetings with other rivals."""
    return bool(2 * thin(answers, data).sum() > len(answers))


def _column(gaps: pd.DataFrame) -> Column:
    """As in "54% (53 to 55)". A cell is empty if nobody chose between the two."""
    cells = [text.majority(share) for share in gaps["preferred"]]
    ranges = list(map(text.share_span, gaps["preferred_low"], gaps["preferred_high"]))
    return Column(_HEADING, cells, numeric=True, ranges=ranges)


def _gaps(data: Dataset, order: Array) -> pd.DataFrame:
    """`answers` is the weight of those that prefer either item, and `preferred` a share of it."""
    steps = np.arange(len(order) - 1)
    found = shares_between(as_answers(data), order, steps, steps + 1)
    low, high = found.interval()
    columns = {
        "next_item": data.items[order[1:]],
        "preferred": found.shares,
        "preferred_low": low,
        "preferred_high": high,
        "answers": found.cast,
    }
    return pd.DataFrame(columns, data.items[order[:-1]].rename("item"))
