"""Figures for experiments that repeat a fit, such as error against the amount of data."""

from typing import TYPE_CHECKING

import pandas as pd

from preflearn.data import tables
from preflearn.display import figures
from preflearn.display.escapes import plain
from preflearn.display.figures import AS_TEXT, BLUE, Panels, Size
from preflearn.errors import check_choice

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def plot_curves(
    table: object, x: str, y: str, by: str | None = None, *, ax: Panels = None
) -> "Figure":
    """The mean of `y` at each `x`, with its 95% confidence interval over the repeated runs.

    Args:
        table: One row for each run.
        by: A column, such as the model's name, whose every value gets its own line.
    """
    from scipy import stats

    frame = _with_columns(table, x, y, by)
    figure, panel = figures.panel(ax, Size(6.5, 4))
    groups = dict(iter(frame.groupby(by, sort=False))) if by else {None: frame}
    curves = []
    for number, runs in enumerate(groups.values()):
        summary = runs.groupby(x)[y].agg(["mean", "sem", "count"])
        reach = stats.t.ppf(0.975, summary["count"] - 1) * summary["sem"]
        look = figures.style(number, marker=True)
        curves.append(panel.errorbar(summary.index, summary["mean"], reach, **look))
    if by:
        figures.legend(panel, curves, groups, {})
    _name_axes(panel, x, y)
    return figure


def plot_paired(table: object, x: str, y: str, *, ax: Panels = None) -> "Figure":
    """Two methods' results on the same runs, a point for each, beside the line of equality."""
    frame = _with_columns(table, x, y)
    figure, panel = figures.panel(ax, Size(4.5, 4.5))
    panel.scatter(frame[x], frame[y], color=BLUE)
    limits = panel.get_xlim() + panel.get_ylim()
    ends = (min(limits), max(limits))
    panel.plot(ends, ends, "--", color="0.5", linewidth=1)
    panel.set(xlim=ends, ylim=ends, aspect="equal")
    _name_axes(panel, x, y)
    return figure


def _with_columns(table: object, *names: str | None) -> pd.DataFrame:
    frame = tables.as_frame(table)
    for name in filter(None, names):
        check_choice("A column", name, frame.columns)
    return frame


def _name_axes(ax: "Axes", x: str, y: str) -> None:
    ax.set_xlabel(plain(x), **AS_TEXT)
    ax.set_ylabel(plain(y), **AS_TEXT)
