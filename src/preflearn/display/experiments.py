"""Figures for experiments that repeat a fit, such as error against the amount of data."""

from typing import Any

import pandas as pd

from preflearn.data import tables
from preflearn.display import figures
from preflearn.display.escapes import plain
from preflearn.display.figures import AS_TEXT, BLUE
from preflearn.errors import check_choice


def plot_curves(table: Any, x: str, y: str, by: str | None = None, *, ax: Any = None) -> Any:
    """The mean of `y` at each `x`, with its 95% confidence interval over the repeated runs.

    Args:
        table: One row for each run.
        by: A column, such as the model's name, whose every value gets its own line.
    """
    from scipy.stats import t

    frame = _with_columns(table, x, y, by)
    figure, (ax,) = figures.panels(ax, 6.5, 4)
    groups = dict(iter(frame.groupby(by, sort=False))) if by else {None: frame}
    handles = []
    for number, runs in enumerate(groups.values()):
        mean, error, count = runs.groupby(x)[y].agg(["mean", "sem", "count"]).T.to_numpy()
        places = runs.groupby(x).size().index
        look = figures.style(number, marker=True)
        handles.append(ax.errorbar(places, mean, t.ppf(0.975, count - 1) * error, **look))
    if by:
        figures.legend(ax, handles, groups)
    _name_axes(ax, x, y)
    return figure


def plot_paired(table: Any, x: str, y: str, *, ax: Any = None) -> Any:
    """Two methods' results on the same runs, a point for each, beside the line of equality."""
    frame = _with_columns(table, x, y)
    figure, (ax,) = figures.panels(ax, 4.5, 4.5)
    ax.scatter(frame[x], frame[y], color=BLUE)
    ends = min(ax.get_xlim() + ax.get_ylim()), max(ax.get_xlim() + ax.get_ylim())
    ax.plot(ends, ends, "--", color="0.5", linewidth=1)
    ax.set(xlim=ends, ylim=ends, aspect="equal")
    _name_axes(ax, x, y)
    return figure


def _with_columns(table: Any, *names: str | None) -> pd.DataFrame:
    frame = tables.as_frame(table)
    for name in filter(None, names):
        check_choice("A column", name, frame.columns)
    return frame


def _name_axes(ax: Any, x: str, y: str) -> None:
    ax.set_xlabel(plain(x), **AS_TEXT)
    ax.set_ylabel(plain(y), **AS_TEXT)
