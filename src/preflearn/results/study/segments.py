"""The segments of a study side by side."""

from collections.abc import Hashable, Mapping

import pandas as pd

from preflearn.display.table import Table
from preflearn.results.study.fit import StudyFit


def tables_by_segment(whole: StudyFit, fits: Mapping[Hashable, StudyFit], by: str) -> list[Table]:
    """Each figure with a column for each segment, and again with its intervals for the exports."""
    order = whole.leading_table()
    name = order.columns[0]
    leading = {label: 100 * fit.leading_table().loc[order.index] for label, fit in fits.items()}
    caption = f"Each {order.index.name}'s {name} in each segment, in percent:"
    tables = _side_by_side(f"{name}s", leading, caption, by)
    if whole.data.attributes:
        worths = {
            label: fit.utility_table()[["mean", "low", "high"]] for label, fit in fits.items()
        }
        tables += _side_by_side("part_worths", worths, "The part-worths in each segment:", by)
    return tables


def _side_by_side(
    name: str, each: Mapping[Hashable, pd.DataFrame], caption: str, by: str
) -> list[Table]:
    segments = pd.Index(each, name=by, tupleize_cols=False)
    values = pd.concat([table.iloc[:, 0] for table in each.values()], axis=1)
    stacked = pd.concat(each.values(), keys=segments, names=["segment"])
    return [
        Table(name, values.set_axis(segments, axis=1), caption),
        Table(f"{name}_with_intervals", stacked, shown=False),
    ]
