"""What all figures share: their size, their colours, and labels that stay text.

Sizes are in inches, and those of letters in points.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, cast

import numpy as np

from preflearn.data.labels import several
from preflearn.display.escapes import plain
from preflearn.display.text import shortened

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.container import Container
    from matplotlib.figure import Figure

# A user's own axes to draw on, one for each panel, or None for a new figure.
Panels: TypeAlias = "Axes | Iterable[Axes] | None"
# Keywords for one of Matplotlib's calls.
Look: TypeAlias = dict[str, Any]

# Okabe and Ito's colours, which colour-blind readers can tell apart. Lines differ in dashes too.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
BLUE = COLOURS[0]
ORANGE = COLOURS[1]
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "osD^v"
# Without this, Matplotlib typesets a label that has two dollar signs.
AS_TEXT: Look = {"parse_math": False, "usetex": False}
BESIDE: Look = {"loc": "upper left", "bbox_to_anchor": (1, 1)}

FEW_LABELS = 25
MANY_LABELS = 60
_ROW_LABEL_LENGTH = 48
_COLUMN_LABEL_LENGTH = 24
# The average width of a letter and the height of a line, for each point of the font's size.
_LETTER_WIDTH = 1 / 115
_LINE_HEIGHT = 1 / 56
_SIDE_MARGIN = 0.3
TITLE_AND_AXIS_HEIGHT = 1.1
_LEAST_PANEL_HEIGHT = 1.6
_TALL_ROWS = 40
_TALL_HEIGHT = 5


class Size(NamedTuple):
    width: float
    height: float


def style(number: int, *, marker: bool = False) -> Look:
    """The look of one of several lines."""
    look = {"color": COLOURS[number % len(COLOURS)], "linestyle": _DASHES[number % len(_DASHES)]}
    if marker:
        look["marker"] = _MARKERS[number % len(_MARKERS)]
    return look


def panel(ax: Panels, size: Size) -> tuple["Figure", "Axes"]:
    """A figure of one panel, or the user's own axes."""
    figure, (only,) = panels(ax, size, 1)
    return figure, only


def panels(
    ax: Panels, size: Size, count: int, *, across: int = 1, share_x: bool = False
) -> tuple["Figure", list["Axes"]]:
    """A figure of `count` panels, each of this `size`, or the user's own axes."""
    from matplotlib import pyplot

    from preflearn.display.notebook_figure import NotebookFigure

    if ax is not None:
        own = _own_axes(ax, count)
        return cast("Figure", own[0].figure), own
    across = min(across, count)
    down = int(np.ceil(count / across))
    figure, grid = pyplot.subplots(
        down,
        across,
        figsize=(size.width * across, size.height * down),
        layout="constrained",
        squeeze=False,
        sharex=share_x,
        FigureClass=NotebookFigure,
    )
    for spare in grid.flat[count:]:
        spare.remove()
    for each in grid.flat[:count]:
        each.spines[["top", "right"]].set_visible(False)
    return figure, list(grid.flat[:count])


def _own_axes(ax: Panels, count: int) -> list["Axes"]:
    from matplotlib.axes import Axes

    axes = list(ax.flat) if isinstance(ax, np.ndarray) else several(ax)
    if not all(isinstance(each, Axes) for each in axes):
        raise ValueError(f"ax must be Matplotlib axes, not {type(ax).__name__}.")
    if len(axes) != count:
        raise ValueError(f"This figure has {count} panels, so ax must be a list of {count}.")
    return cast(list[Axes], axes)


def font_size(n_labels: int) -> float:
    if n_labels <= FEW_LABELS:
        return 10
    return 8.5 if n_labels <= MANY_LABELS else 7


def room_for_rows(labels: Sequence[object]) -> Size:
    """The width that labels need beside a panel, and the height that gives each its own line."""
    points = font_size(len(labels))
    longest = max(map(len, shortened(labels, _ROW_LABEL_LENGTH)))
    return Size(
        _SIDE_MARGIN + longest * points * _LETTER_WIDTH,
        TITLE_AND_AXIS_HEIGHT + max(_LEAST_PANEL_HEIGHT, len(labels) * points * _LINE_HEIGHT),
    )


def label_rows(ax: "Axes", labels: Sequence[object]) -> None:
    """Name rows 0, 1, ... from the top: all of them, unless the axes are too small."""
    names = shortened(labels, _ROW_LABEL_LENGTH)
    points = font_size(len(names))
    ax.set_yticks(range(len(names)), names, fontsize=points, **AS_TEXT)
    _keep_ticks_apart(ax.yaxis, points)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def label_columns(ax: "Axes", labels: Sequence[object]) -> None:
    """Name columns 0, 1, ..., slanted unless the names are few and very short."""
    names = shortened(labels, _COLUMN_LABEL_LENGTH)
    points = font_size(len(names))
    look = AS_TEXT
    if max(map(len, names)) > 2 or len(names) > FEW_LABELS:
        look = look | {"rotation": 55, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(names)), names, fontsize=points, **look)
    _keep_ticks_apart(ax.xaxis, 1.15 * points)


def _keep_ticks_apart(axis: "Axis", points: float) -> None:
    from preflearn.display.ticks import RoomyTicks

    axis.set_major_locator(RoomyTicks(axis.get_majorticklocs().tolist(), points))


def rank_axis(
    ax: "Axes", n_ranks: int, n_rows: int, name: str = "Rank (1 is best)", *, every: bool = False
) -> None:
    """Whole ranks along the bottom, and also along the top of a tall figure."""
    from matplotlib.ticker import MaxNLocator

    round_ranks = MaxNLocator(10, integer=True, steps=[1, 2, 5, 10]).tick_values(1, n_ranks)
    candidates = range(n_ranks + 1) if every else round_ranks
    # Rank 1 always has a tick, which no other may crowd.
    too_near = 1 + n_ranks / 40
    ax.set_xticks([1, *(rank for rank in candidates if too_near < rank <= n_ranks)])
    n_digits = len(str(n_ranks))
    _keep_ticks_apart(ax.xaxis, points=3 + 6 * n_digits)
    margin = 0.5 + n_ranks / 200
    ax.set_xlim(1 - margin, n_ranks + margin)
    ax.set_xlabel(name)
    ax.tick_params(labeltop=is_tall(ax, n_rows))


def whole_ticks(axis: "Axis") -> None:
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def size_of(ax: "Axes") -> Size:
    """Before any layout has widened the axes."""
    return Size(ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi)


def is_tall(ax: "Axes", n_rows: int) -> bool:
    return n_rows > _TALL_ROWS and size_of(ax).height > _TALL_HEIGHT


def title(ax: "Axes", words: str) -> None:
    ax.set_title(plain(words), fontsize=11, **AS_TEXT)


def legend(
    ax: "Axes", handles: Sequence["Artist | Container"], labels: Iterable[object], look: Look
) -> None:
    # The labels are set afterwards, since Matplotlib hides one that begins with an underscore.
    box = ax.legend(handles, [""] * len(handles), frameon=False, **look)
    for entry, label in zip(box.get_texts(), shortened(labels, _ROW_LABEL_LENGTH), strict=True):
        entry.set(text=label, **AS_TEXT)
