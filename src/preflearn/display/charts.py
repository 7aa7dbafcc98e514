"""Figures drawn from labelled tables. Each function returns its Matplotlib figure."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.display import figures
from preflearn.display.escapes import plain
from preflearn.display.figures import AS_TEXT, BLUE, ORANGE, panels, room_for_rows, style
from preflearn.display.text import shortened

_MOST_WITH_NUMBERS = 14


def heat_plots(tables: Mapping[str, pd.DataFrame], truth: pd.Series | None, ax: Any) -> Any:
    """A panel of items by ranks for each title, on one colour scale. Boxes mark known ranks."""
    first = next(iter(tables.values()))
    margin = max(room_for_rows(table.index)[0] for table in tables.values())
    n_rows, n_ranks = first.shape
    width = margin + np.clip(0.3 * n_ranks, 3, 8 if len(tables) == 1 else 4.5) + 1 / len(tables)
    figure, axes = panels(ax, width, room_for_rows(first.index)[1], len(tables), 3)
    highest = max(table.to_numpy().max() for table in tables.values())
    for panel, (name, table) in zip(axes, tables.items(), strict=True):
        image = _cells(panel, table, "Blues", highest, first_column=1)
        figures.rank_axis(panel, table.shape[1], n_rows)
        figures.title(panel, name)
        if truth is not None:
            boxes = {"height": 1, "fill": False, "edgecolor": ORANGE}
            left = truth.loc[table.index].to_numpy() - 0.5
            panel.barh(range(n_rows), 1, left=left, linewidth=1.5 if n_rows <= 60 else 0.6, **boxes)
    _colour_bar(figure, image, axes, "Probability", n_rows)
    return figure


def top_k_by_assessor(table: pd.DataFrame, k: int, ax: Any) -> Any:
    """Items by assessors, after a first column for the consensus."""
    margin, height = room_for_rows(table.index)
    width = margin + 1.2 + max(3, table.shape[1] * (0.4 if table.shape[1] <= 25 else 0.17))
    figure, (ax,) = panels(ax, width, height + 0.6)
    image = _cells(ax, table, "Blues", 1)
    figures.label_columns(ax, table.columns)
    ax.axvline(0.5, color="black", linewidth=1)
    ax.set_xlabel("Assessor")
    figures.title(ax, f"Who has each item in the top {k}")
    _colour_bar(figure, image, [ax], "Probability", len(table))
    return figure


def pairwise(table: pd.DataFrame, name: str, ax: Any) -> Any:
    """The probability that each row's item is above each column's."""
    n_items = len(table)
    names = enumerate(shortened(table.index, 42), 1)
    numbered = table.set_axis([f"{number}. {item}" for number, item in names])
    margin, height = room_for_rows(numbered.index)
    height = max(height, min(n_items, _MOST_WITH_NUMBERS) * 0.36 + 1.1)
    figure, (ax,) = panels(ax, margin + np.clip(height, 4.5, 12), height)
    image = _cells(ax, numbered, "PuOr", 1, first_column=1)
    figures.rank_axis(ax, n_items, n_items, "The other item, by its number", every=n_items <= 20)
    figures.title(ax, name)
    _colour_bar(figure, image, [ax], "P(row is above column)", n_items)
    return figure


def _cells(
    ax: Any, table: pd.DataFrame, colours: str, highest: float, first_column: int = 0
) -> Any:
    values = table.to_numpy(dtype=float)
    n_rows, n_columns = values.shape
    extent = first_column - 0.5, first_column + n_columns - 0.5, n_rows - 0.5, -0.5
    image = ax.imshow(
        values, colours, vmin=0, vmax=highest, aspect="auto", extent=extent, interpolation="nearest"
    )
    figures.label_rows(ax, table.index)
    width, height = figures.inches(ax)
    room = width / n_columns > 0.19 and height / n_rows > 0.1
    if room and n_columns <= _MOST_WITH_NUMBERS and n_rows <= 25:
        for row, column in zip(*np.nonzero(values >= 0.005), strict=True):
            value = values[row, column]
            dark = np.dot(image.to_rgba(value)[:3], [0.3, 0.59, 0.11]) < 0.55
            look = {"ha": "center", "va": "center", "color": "white" if dark else "black"}
            digits = f"{value:.2f}".lstrip("0").removesuffix(".00")
            ax.text(column + first_column, row, digits, fontsize=7.5, **look)
    return image


def _colour_bar(figure: Any, image: Any, axes: list[Any], name: str, n_rows: int) -> None:
    shrink = min(1, max(25 / n_rows, 2.5 / figures.inches(axes[0])[1]))
    figure.colorbar(image, ax=axes, label=name, shrink=shrink, anchor=(0, 1), pad=0.02)


def intervals(
    tables: Mapping[Any, pd.DataFrame], name: str, axis: str | None, ax: Any = None
) -> Any:
    """Each table's three columns are a point and its interval. Without `axis` they are ranks."""
    items = next(iter(tables.values())).index
    margin, height = room_for_rows(items)
    several = len(tables) > 1
    figure, (ax,) = panels(ax, margin + 5.5 + 1.5 * several, height * max(1, len(tables) / 2.5))
    handles = []
    for number, table in enumerate(tables.values()):
        point, low, high = table.loc[items].to_numpy(dtype=float).T
        rows = np.arange(len(items)) + 0.7 * ((number + 0.5) / len(tables) - 0.5)
        look = style(number, marker=True) | {"linestyle": ""}
        ax.hlines(rows, low, high, color=look["color"], linewidth=2, alpha=0.55)
        handles += ax.plot(point, rows, markersize=figures.font_size(len(items)) / 2, **look)
    figures.label_rows(ax, items)
    if axis is None:
        worst = max(table.loc[items].to_numpy().max() for table in tables.values())
        figures.rank_axis(ax, int(np.ceil(worst)), len(items))
    else:
        ax.set_xlabel(axis)
        ax.tick_params(labeltop=figures.is_tall(ax, len(items)))
    ax.grid(axis="x" if several else "both", color="0.9")
    for row in range(0, len(items) * several, 2):
        ax.axhspan(row - 0.5, row + 0.5, color="0.95", linewidth=0, zorder=0)
    ax.set_axisbelow(True)
    figures.title(ax, name)
    if several:
        figures.legend(ax, handles, tables, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def memberships(table: pd.DataFrame, ax: Any) -> Any:
    """Clusters by assessors, who are sorted by their likeliest cluster and how sure that is."""
    values = table.to_numpy()
    table = table.iloc[np.lexsort((-values.max(axis=1), values.argmax(axis=1)))]
    n_people, n_clusters = table.shape
    # More columns than pixels would add nothing to the picture.
    step = -(-n_people // 4000)
    figure, (ax,) = panels(ax, 9, 1.8 + 0.45 * n_clusters)
    image = ax.imshow(
        table.to_numpy()[::step].T,
        "Blues",
        vmin=0,
        vmax=1,
        aspect="auto",
        interpolation="nearest",
        extent=(-0.5, n_people - 0.5, n_clusters - 0.5, -0.5),
    )
    figures.label_rows(ax, [f"Cluster {cluster}" for cluster in table.columns])
    if n_people <= 50:
        figures.label_columns(ax, table.index)
    ax.set_xlabel("Assessors, sorted by their likeliest cluster")
    figures.title(ax, "Which cluster each assessor belongs to")
    _colour_bar(figure, image, [ax], "Probability", n_clusters)
    return figure


def traces(draws: Mapping[str, Array], ax: Any) -> Any:
    """A panel for each quantity, with a line for each chain."""
    figure, axes = panels(ax, 8, 1.7, len(draws), sharex=True)
    for panel, (name, chains) in zip(axes, draws.items(), strict=True):
        lines = [
            panel.plot(chain, color=style(number)["color"], linewidth=0.7, alpha=0.8)[0]
            for number, chain in enumerate(chains)
        ]
        if chains.dtype.kind == "i":
            panel.yaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
        figures.title(panel, name)
    axes[-1].set_xlabel("Draw, after warm-up")
    names = [f"Chain {number}" for number in range(min(len(lines), 7))]
    figures.legend(axes[0], lines[:7], names, loc="upper left", bbox_to_anchor=(1, 1), fontsize=8)
    return figure


def densities(draws: Mapping[str, Array], ax: Any) -> Any:
    """A histogram of each quantity, darker inside its 95% interval."""
    figure, axes = panels(ax, 3.8, 2.6, len(draws), 3)
    for panel, (name, chains) in zip(axes, draws.items(), strict=True):
        values = chains.ravel()
        whole = values.dtype.kind == "i"
        bins = np.arange(values.min() - 0.5, values.max() + 1) if whole else 30
        low, high = np.quantile(values, [0.025, 0.975])
        _, edges, bars = panel.hist(values, bins, density=True, color=BLUE)
        for left, right, bar in zip(edges[:-1], edges[1:], bars, strict=True):
            bar.set_alpha(0.9 if right >= low and left <= high else 0.35)
        panel.set_yticks([])
        panel.set_xlabel(f"mean {values.mean():.3g}, 95% from {low:.3g} to {high:.3g}")
        figures.title(panel, name)
    return figure


def cumulative(values: Array, weights: Array | None, axis: str, label: Any, ax: Any) -> Any:
    """A distribution function. Drawn again on the same axes, it takes the next look."""
    figure, (ax,) = panels(ax, 6, 4)
    line = ax.ecdf(values, weights, **style(len(ax.lines)))
    line.set_gid(None if label is None else plain(label))
    named = [line for line in ax.lines if line.get_gid() is not None]
    if named:
        figures.legend(ax, named, [line.get_gid() for line in named], loc="lower right")
    ax.set_xlabel(axis, **AS_TEXT)
    ax.set_ylabel("Probability of at most this")
    ax.set_xlim(0, 1.05 * max(1, *(np.max(line.get_xdata()) for line in ax.lines)))
    ax.set_ylim(0, 1.02)
    return figure


def elbow(
    draws: Mapping[Any, Array],
    axis: str,
    chosen: Any = None,
    ax: Any = None,
    unsettled: Collection[Any] = (),
) -> Any:
    """A box plot for each number of clusters, with the chosen and the unsettled ones marked."""
    figure, (ax,) = panels(ax, max(5, 1.5 + 0.6 * len(draws)), 4)
    values = [np.ravel(each) for each in draws.values()]
    look = {"medianprops": {"color": BLUE}, "flierprops": {"markersize": 2}}
    labels = [str(count) + "*" * (count in unsettled) for count in draws]
    ax.boxplot(values, tick_labels=labels, **look)
    ax.plot(range(1, len(values) + 1), [np.median(each) for each in values], ":", color=BLUE)
    if chosen in draws:
        place = list(draws).index(chosen) + 1
        band = ax.axvspan(place - 0.4, place + 0.4, color=ORANGE, alpha=0.2, linewidth=0)
        figures.legend(ax, [band], ["Recommended"], loc="upper right")
    ax.set(xlabel="Number of clusters" + " (* not converged)" * bool(unsettled), ylabel=axis)
    return figure
