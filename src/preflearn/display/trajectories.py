"""The figure of items' paths through time."""

from typing import Any

import pandas as pd

from preflearn.display import figures


def trajectory_chart(table: pd.DataFrame, of: str, last_seen: Any, ax: Any) -> Any:
    """The columns are item, period, a value, and perhaps the two ends of its band.

    A line marks `last_seen`, after which the paths are forecasts.
    """
    from matplotlib.ticker import MaxNLocator

    figure, (ax,) = figures.panels(ax, 9, 4.8)
    banded, lines, names = table.shape[1] > 3, [], []
    for number, (item, rows) in enumerate(table.groupby("item", sort=False, observed=True)):
        when, look = _places(rows["period"]), figures.style(number, marker=len(rows) == 1)
        lines += ax.plot(when, rows.iloc[:, 2], linewidth=1.8, **look)
        names.append(item)
        if banded:
            # A rank fills its row, so that a certain one still has a band.
            margin = 0.25 * (of == "rank")
            low, high = rows.iloc[:, 3] - margin, rows.iloc[:, 4] + margin
            ax.fill_between(when, low, high, color=look["color"], alpha=0.15, linewidth=0)
    if last_seen is not None:
        ax.axvline(_places(pd.Series([last_seen]))[0], color="grey", linewidth=0.8)
    if table["period"].dtype.kind == "i":
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    if of == "rank":
        ax.yaxis.set_major_locator(MaxNLocator(integer=True))
        ax.set_ylim(ax.get_ylim()[1], 0.5)
    ax.set_xlabel("Period" + " (forecast after the line)" * (last_seen is not None))
    ax.set_ylabel("Rank (1 is best)" if of == "rank" else "Score (higher is better)")
    ax.margins(x=0.01)
    figures.title(ax, f"{of.capitalize()} over time" + ", with 95% bands" * banded)
    figures.legend(ax, lines, names, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _places(periods: pd.Series) -> Any:
    dated = isinstance(periods.dtype, pd.PeriodDtype)
    return (periods.dt.start_time if dated else periods).to_numpy()
