"""Intervals and distributions, from labelled tables. Each function returns its figure."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.display import figures
from preflearn.display.escapes import plain
from preflearn.display.figures import AS_TEXT, BESIDE, BLUE, COLOURS, ORANGE, Panels, Size, style

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_INTERVALS_WIDTH = 5.5
_LEGEND_WIDTH = 1.5
# The intervals of one item take this much of its row, and this many fit into a line of text.
_SHARE_OF_A_ROW = 0.7
_INTERVALS_TO_A_LINE = 2.5
_BINS = 30


def intervals(
    tables: Mapping[Any, pd.DataFrame], title: str, axis: str | None = None, ax: Panels = None
) -> "Figure":
    """Each table's three columns are a point and its interval. Without `axis` they are ranks."""
    items = next(iter(tables.values())).index
    labels = figures.room_for_rows(items)
    has_legend = len(tables) > 1
    width = labels.width + _INTERVALS_WIDTH + (_LEGEND_WIDTH if has_legend else 0)
    height = labels.height * max(1, len(tables) / _INTERVALS_TO_A_LINE)
    figure, panel = figures.panel(ax, Size(width, height))
    points = []
    for number, table in enumerate(tables.values()):
        point, low, high = table.loc[items].to_numpy(dtype=float).T
        rows = np.arange(len(items)) + _SHARE_OF_A_ROW * ((number + 0.5) / len(tables) - 0.5)
        look = style(number, marker=True)
        look["linestyle"] = ""
        panel.hlines(rows, low, high, color=look["color"], linewidth=2, alpha=0.55)
        points += panel.plot(point, rows, markersize=figures.font_size(len(items)) / 2, **look)
    figures.label_rows(panel, items)
    if axis is None:
        worst = max(table.loc[items].to_numpy().max() for table in tables.values())
        figures.rank_axis(panel, int(np.ceil(worst)), len(items))
    else:
        panel.set_xlabel(axis)
        panel.tick_params(labeltop=figures.is_tall(panel, len(items)))
    panel.grid(axis="x" if has_legend else "both", color="0.9")
    panel.set_axisbelow(True)
    figures.title(panel, title)
    if has_legend:
        # Stripes show which intervals belong to one item.
        for row in range(0, len(items), 2):
            panel.axhspan(row - 0.5, row + 0.5, color="0.95", linewidth=0, zorder=0)
        figures.legend(panel, points, tables, BESIDE)
    return figure


def traces(draws: Mapping[str, Array], ax: Panels) -> "Figure":
    """A panel for each quantity, with a line for each chain."""
    figure, axes = figures.panels(ax, Size(8, 1.7), len(draws), share_x=True)
    for panel, (name, chains) in zip(axes, draws.items(), strict=True):
        lines = []
        for number, chain in enumerate(chains):
            lines += panel.plot(chain, color=style(number)["color"], linewidth=0.7, alpha=0.8)
        if chains.dtype.kind == "i":
            figures.whole_ticks(panel.yaxis)
        figures.title(panel, name)
    axes[-1].set_xlabel("Draw, after warm-up")
    distinct = lines[: len(COLOURS)]
    names = [f"Chain {number}" for number in range(len(distinct))]
    figures.legend(axes[0], distinct, names, BESIDE | {"fontsize": 8})
    return figure


def densities(draws: Mapping[str, Array], ax: Panels) -> "Figure":
    """A histogram of each quantity, darker inside its 95% interval."""
    figure, axes = figures.panels(ax, Size(3.8, 2.6), len(draws), across=3)
    for panel, (name, chains) in zip(axes, draws.items(), strict=True):
        values = chains.ravel()
        is_whole = values.dtype.kind == "i"
        bins = np.arange(values.min() - 0.5, values.max() + 1) if is_whole else _BINS
        heights, edges = np.histogram(values, bins, density=True)
        bars = panel.bar(edges[:-1], heights, np.diff(edges), align="edge", color=BLUE)
        low, high = np.quantile(values, [0.025, 0.975])
        for bar, is_inside in zip(bars, (edges[1:] >= low) & (edges[:-1] <= high), strict=True):
            bar.set_alpha(0.9 if is_inside else 0.35)
        panel.set_yticks([])
        panel.set_xlabel(f"mean {values.mean():.3g}, 95% from {low:.3g} to {high:.3g}")
        figures.title(panel, name)
    return figure


def cumulative(
    values: Array, weights: Array | None, axis: str, label: object, ax: Panels
) -> "Figure":
    """A distribution function. Drawn again on the same axes, it takes the next look."""
    figure, panel = figures.panel(ax, Size(6, 4))
    line = panel.ecdf(values, weights, **style(len(panel.lines)))
    # The lines remember their labels, for the legend of a later call.
    if label is not None:
        line.set_gid(plain(label))
    if named := [line for line in panel.lines if line.get_gid() is not None]:
        figures.legend(panel, named, [line.get_gid() for line in named], {"loc": "lower right"})
    largest = max(1, *(np.max(line.get_xdata()) for line in panel.lines))
    panel.set_xlabel(axis, **AS_TEXT)
    panel.set_ylabel("Probability of at most this")
    panel.set_xlim(0, 1.05 * largest)
    panel.set_ylim(0, 1.02)
    return figure


def elbow(
    draws: Mapping[int, Array],
    axis: str,
    chosen: int | None = None,
    ax: Panels = None,
    unsettled: Collection[int] = (),
) -> "Figure":
    """A box plot for each number of clusters, with the chosen and the unsettled ones marked."""
    figure, panel = figures.panel(ax, Size(max(5, 1.5 + 0.6 * len(draws)), 4))
    values = [np.ravel(each) for each in draws.values()]
    panel.boxplot(
        values,
        tick_labels=[f"{count}*" if count in unsettled else str(count) for count in draws],
        medianprops={"color": BLUE},
        flierprops={"markersize": 2},
    )
    panel.plot(range(1, len(values) + 1), [np.median(each) for each in values], ":", color=BLUE)
    if chosen is not None and chosen in draws:
        place = list(draws).index(chosen) + 1
        band = panel.axvspan(place - 0.4, place + 0.4, color=ORANGE, alpha=0.2, linewidth=0)
        figures.legend(panel, [band], ["Recommended"], {"loc": "upper right"})
    panel.set_xlabel("Number of clusters (* not converged)" if unsettled else "Number of clusters")
    panel.set_ylabel(axis)
    return figure
