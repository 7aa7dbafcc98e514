"""Tables of probabilities as shaded cells. Each function returns its Matplotlib figure."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.display import figures
from preflearn.display.figures import FEW_LABELS, MANY_LABELS, ORANGE, Panels, Size, room_for_rows
from preflearn.display.text import shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.image import AxesImage

_COLOUR_BAR_WIDTH = 1.0
_LEAST_COLOUR_BAR_HEIGHT = 2.5
# Cells show their numbers if there are few enough, and each has this much room.
_MOST_COLUMNS_WITH_NUMBERS = 14
_CELL_WITH_NUMBER = Size(0.19, 0.1)
_LEAST_WORTH_A_NUMBER = 0.005
_BRIGHTNESS_OF_RGB = (0.3, 0.59, 0.11)
_DARK = 0.55
_MOST_WITH_EVERY_TICK = 20
_MOST_ASSESSORS_NAMED = 50
# More columns than pixels would add nothing to the picture.
_MOST_ASSESSORS_DRAWN = 4000


def rank_chances(
    tables: Mapping[str, pd.DataFrame], truth: pd.Series | None, ax: Panels
) -> "Figure":
    """A panel of items by ranks for each title, on one colour scale. Boxes mark known ranks."""
    first = next(iter(tables.values()))
    n_rows, n_ranks = first.shape
    labels_width = max(room_for_rows(table.index).width for table in tables.values())
    cells_width = np.clip(0.3 * n_ranks, 3, 8 if len(tables) == 1 else 4.5)
    width = labels_width + cells_width + _COLOUR_BAR_WIDTH / len(tables)
    size = Size(width, room_for_rows(first.index).height)
    figure, axes = figures.panels(ax, size, len(tables), across=3)
    highest = max(table.to_numpy().max() for table in tables.values())
    for panel, (name, table) in zip(axes, tables.items(), strict=True):
        image = _cells(panel, table, "Blues", highest, first_column=1)
        figures.rank_axis(panel, table.shape[1], n_rows)
        figures.title(panel, name)
        if truth is not None:
            panel.barh(
                range(n_rows),
                width=1,
                height=1,
                left=truth.loc[table.index].to_numpy() - 0.5,
                fill=False,
                edgecolor=ORANGE,
                linewidth=1.5 if n_rows <= MANY_LABELS else 0.6,
            )
    _colour_bar(figure, image, axes, "Probability", n_rows)
    return figure


def top_k_by_assessor(table: pd.DataFrame, k: int, ax: Panels) -> "Figure":
    """Items by assessors, after a first column for the consensus."""
    labels = room_for_rows(table.index)
    n_columns = table.shape[1]
    column_width = 0.4 if n_columns <= FEW_LABELS else 0.17
    size = Size(labels.width + 1.2 + max(3, n_columns * column_width), labels.height + 0.6)
    figure, panel = figures.panel(ax, size)
    image = _cells(panel, table, "Blues")
    figures.label_columns(panel, table.columns)
    panel.axvline(0.5, color="black", linewidth=1)
    panel.set_xlabel("Assessor")
    figures.title(panel, f"Who has each item in the top {k}")
    _colour_bar(figure, image, [panel], "Probability", len(table))
    return figure


def pairwise(table: pd.DataFrame, title: str, ax: Panels) -> "Figure":
    """The probability that each row's item is above each column's."""
    n_items = len(table)
    names = shortened(table.index, 42)
    numbered = table.set_axis([f"{number}. {name}" for number, name in enumerate(names, 1)])
    labels = room_for_rows(numbered.index)
    with_numbers = min(n_items, _MOST_COLUMNS_WITH_NUMBERS) * 0.36 + figures.TITLE_AND_AXIS_HEIGHT
    height = max(labels.height, with_numbers)
    figure, panel = figures.panel(ax, Size(labels.width + np.clip(height, 4.5, 12), height))
    image = _cells(panel, numbered, "PuOr", first_column=1)
    axis = "The other item, by its number"
    figures.rank_axis(panel, n_items, n_items, axis, every=n_items <= _MOST_WITH_EVERY_TICK)
    figures.title(panel, title)
    _colour_bar(figure, image, [panel], "P(row is above column)", n_items)
    return figure


def memberships(table: pd.DataFrame, weights: Array | None, ax: Panels) -> "Figure":
    """Clusters by assessors, who are sorted by their likeliest cluster and how sure that is.

    Each is as wide as her weight, if there are `weights`.
    """
    chances = table.to_numpy()
    order = np.lexsort((-chances.max(axis=1), chances.argmax(axis=1)))
    table = table.iloc[order]
    n_people, n_clusters = table.shape
    drawn = np.arange(0, n_people, int(np.ceil(n_people / _MOST_ASSESSORS_DRAWN)))
    if weights is not None:
        middles = (np.arange(_MOST_ASSESSORS_DRAWN) + 0.5) / _MOST_ASSESSORS_DRAWN
        drawn = np.searchsorted(np.cumsum(weights[order]), middles * weights.sum())
    figure, panel = figures.panel(ax, Size(9, 1.8 + 0.45 * n_clusters))
    image = panel.imshow(
        table.to_numpy()[drawn].T,
        "Blues",
        vmin=0,
        vmax=1,
        aspect="auto",
        interpolation="nearest",
        extent=(-0.5, n_people - 0.5, n_clusters - 0.5, -0.5),
    )
    figures.label_rows(panel, [f"Cluster {cluster}" for cluster in table.columns])
    if n_people <= _MOST_ASSESSORS_NAMED and weights is None:
        figures.label_columns(panel, table.index)
    who = "Assessors" if weights is None else "Assessors, each as wide as her weight"
    panel.set_xlabel(f"{who}, sorted by their likeliest cluster")
    figures.title(panel, "Which cluster each assessor belongs to")
    _colour_bar(figure, image, [panel], "Probability", n_clusters)
    return figure


def _cells(
    ax: "Axes", table: pd.DataFrame, colours: str, highest: float = 1, first_column: int = 0
) -> "AxesImage":
    values = table.to_numpy(dtype=float)
    n_rows, n_columns = values.shape
    image = ax.imshow(
        values,
        colours,
        vmin=0,
        vmax=highest,
        aspect="auto",
        interpolation="nearest",
        extent=(first_column - 0.5, first_column + n_columns - 0.5, n_rows - 0.5, -0.5),
    )
    figures.label_rows(ax, table.index)
    if not _has_room_for_numbers(ax, n_rows, n_columns):
        return image
    for row, column in np.argwhere(values >= _LEAST_WORTH_A_NUMBER):
        value = values[row, column]
        is_dark = np.dot(image.to_rgba(value)[:3], _BRIGHTNESS_OF_RGB) < _DARK
        ax.text(
            first_column + column,
            row,
            f"{value:.2f}".lstrip("0").removesuffix(".00"),
            fontsize=7.5,
            ha="center",
            va="center",
            color="white" if is_dark else "black",
        )
    return image


def _has_room_for_numbers(ax: "Axes", n_rows: int, n_columns: int) -> bool:
    size = figures.size_of(ax)
    return (
        n_rows <= FEW_LABELS
        and n_columns <= _MOST_COLUMNS_WITH_NUMBERS
        and size.width / n_columns > _CELL_WITH_NUMBER.width
        and size.height / n_rows > _CELL_WITH_NUMBER.height
    )


def _colour_bar(
    figure: "Figure", image: "AxesImage", axes: list["Axes"], name: str, n_rows: int
) -> None:
    """Beside a tall panel it reaches only as far as the first rows."""
    least_share = _LEAST_COLOUR_BAR_HEIGHT / figures.size_of(axes[0]).height
    share = min(1, max(FEW_LABELS / n_rows, least_share))
    figure.colorbar(image, ax=axes, label=name, shrink=share, anchor=(0, 1), pad=0.02)
