"""What all figures share: their size, their colours, and labels that stay text."""

from collections.abc import Iterable, Sequence
from typing import Any

from preflearn.data.labels import several
from preflearn.display.escapes import plain
from preflearn.display.text import shortened

# Okabe and Ito's colours, which colour-blind readers can tell apart. Lines differ in dashes too.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "osD^v"
BLUE, ORANGE = _COLOURS[:2]
# Without this, Matplotlib typesets a label that has two dollar signs.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_LABEL_LENGTH = 48


def style(number: int, *, marker: bool = False) -> dict[str, Any]:
    """The look of one of several lines."""
    look = {"color": _COLOURS[number % len(_COLOURS)], "linestyle": _DASHES[number % len(_DASHES)]}
    return look | ({"marker": _MARKERS[number % len(_MARKERS)]} if marker else {})


def panels(
    ax: Any, width: float, height: float, count: int = 1, across: int = 1, **options: Any
) -> tuple[Any, list[Any]]:
    """A figure of `count` panels, each `width` by `height` inches, or the user's own axes."""
    if ax is not None:
        axes = list(ax.flat) if hasattr(ax, "flat") else several(ax)
        if not all(hasattr(each, "xaxis") for each in axes):
            raise ValueError(f"ax must be Matplotlib axes, not {type(ax).__name__}.")
        if len(axes) != count:
            raise ValueError(f"This figure has {count} panels, so ax must be a list of {count}.")
        return axes[0].figure, axes
    from matplotlib import pyplot

    from preflearn.display.notebook_figure import NotebookFigure

    across = min(across, count)
    down = -(-count // across)
    size = width * across, height * down
    figure, grid = pyplot.subplots(
        down,
        across,
        figsize=size,
        layout="constrained",
        squeeze=False,
        FigureClass=NotebookFigure,
        **options,
    )
    for spare in grid.flat[count:]:
        spare.remove()
    for each in grid.flat[:count]:
        each.spines[["top", "right"]].set_visible(False)
    return figure, list(grid.flat[:count])


def font_size(n_labels: int) -> float:
    return 10 if n_labels <= 25 else 8.5 if n_labels <= 60 else 7


def room_for_rows(labels: Sequence[Any]) -> tuple[float, float]:
    """The inches that labels need beside a panel, and the height that gives each its own line."""
    size = font_size(len(labels))
    longest = max(map(len, shortened(labels, _LABEL_LENGTH)))
    return 0.3 + longest * size / 115, 1.1 + max(1.6, len(labels) * size / 56)


def label_rows(ax: Any, labels: Sequence[Any]) -> None:
    """Name rows 0, 1, ... from the top: all of them, unless the axes are too small."""
    names = shortened(labels, _LABEL_LENGTH)
    ax.set_yticks(range(len(names)), names, fontsize=font_size(len(names)), **AS_TEXT)
    _make_room(ax.yaxis, font_size(len(names)))
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def label_columns(ax: Any, labels: Sequence[Any]) -> None:
    """Name columns 0, 1, ..., slanted unless the names are very short."""
    names = shortened(labels, 24)
    slant: dict[str, Any] = {"rotation": 55, "ha": "right", "rotation_mode": "anchor"}
    slant = slant if max(map(len, names)) > 2 or len(names) > 25 else {}
    ax.set_xticks(range(len(names)), names, fontsize=font_size(len(names)), **slant, **AS_TEXT)
    _make_room(ax.xaxis, font_size(len(names)) * 1.15)


def _make_room(axis: Any, points: float) -> None:
    from preflearn.display.ticks import RoomyTicks

    axis.set_major_locator(RoomyTicks(axis.get_majorticklocs(), points))


def rank_axis(
    ax: Any, n_ranks: int, n_rows: int, name: str = "Rank (1 is best)", *, every: bool = False
) -> None:
    """Whole ranks along the bottom, and also along the top of a tall figure."""
    from matplotlib.ticker import MaxNLocator

    ticks = MaxNLocator(10, integer=True, steps=[1, 2, 5, 10]).tick_values(1, n_ranks)
    ticks = range(n_ranks + 1) if every else ticks
    ax.set_xticks([1, *(tick for tick in ticks if 1 + n_ranks / 40 < tick <= n_ranks)])
    _make_room(ax.xaxis, 3 + 6 * len(str(n_ranks)))
    ax.set_xlim(0.5 - n_ranks / 200, n_ranks * 1.005 + 0.5)
    ax.set_xlabel(name)
    ax.tick_params(labeltop=is_tall(ax, n_rows))


def inches(ax: Any) -> tuple[float, float]:
    """The width and the height of the axes, before any layout has widened them."""
    return ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi


def is_tall(ax: Any, n_rows: int) -> bool:
    return n_rows > 40 and inches(ax)[1] > 5


def title(ax: Any, words: str) -> None:
    ax.set_title(plain(words), fontsize=11, **AS_TEXT)


def legend(ax: Any, handles: Sequence[Any], labels: Iterable[Any], **options: Any) -> None:
    box = ax.legend(handles, [""] * len(handles), frameon=False, **options)
    for entry, label in zip(box.get_texts(), shortened(labels, _LABEL_LENGTH), strict=True):
        entry.set(text=label, **AS_TEXT)
