"""The figure of items' paths through time."""

from typing import TYPE_CHECKING

import pandas as pd

from preflearn.arrays import Array
from preflearn.display import figures
from preflearn.display.figures import BESIDE, Panels, Size

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A rank fills part of its row, so that a certain one still has a band.
_RANK_MARGIN = 0.25


def trajectory_chart(table: pd.DataFrame, of: str, last_seen: object, ax: Panels) -> "Figure":
    """The columns are item, period, a value, and perhaps the two ends of its band.

    Args:
        of: "rank" or "score".
        last_seen: The period after which the paths are forecasts, or None if there are none.
    """
    figure, panel = figures.panel(ax, Size(9, 4.8))
    value, *band = table.columns.drop(["item", "period"])
    margin = _RANK_MARGIN if of == "rank" else 0
    paths = dict(iter(table.groupby("item", sort=False, observed=True)))
    lines = []
    for number, path in enumerate(paths.values()):
        when = _along_axis(path["period"])
        look = figures.style(number, marker=len(path) == 1)
        lines += panel.plot(when, path[value], linewidth=1.8, **look)
        if band:
            low = path[band[0]] - margin
            high = path[band[1]] + margin
            panel.fill_between(when, low, high, color=look["color"], alpha=0.15, linewidth=0)
    if last_seen is None:
        panel.set_xlabel("Period")
    else:
        panel.axvline(_along_axis(pd.Series([last_seen]))[0], color="grey", linewidth=0.8)
        panel.set_xlabel("Period (forecast after the line)")
    if table["period"].dtype.kind == "i":
        figures.whole_ticks(panel.xaxis)
    if of == "rank":
        figures.whole_ticks(panel.yaxis)
        panel.set_ylim(panel.get_ylim()[1], 0.5)
    panel.set_ylabel("Rank (1 is best)" if of == "rank" else "Score (higher is better)")
    panel.margins(x=0.01)
    title = f"{of.capitalize()} over time"
    figures.title(panel, f"{title}, with 95% bands" if band else title)
    figures.legend(panel, lines, paths, BESIDE)
    return figure


def _along_axis(periods: pd.Series) -> Array:
    is_dated = isinstance(periods.dtype, pd.PeriodDtype)
    places: Array = (periods.dt.start_time if is_dated else periods).to_numpy()
    return places
