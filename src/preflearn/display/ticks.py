"""Ticks that make room for their labels. Importing this loads Matplotlib."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import FixedLocator


class RoomyTicks(FixedLocator):
    """As many of the places as lie `points` apart, at the size that the axes are drawn."""

    def __init__(self, places: Sequence[float], points: float) -> None:
        super().__init__(places)
        self.points = points

    def tick_values(self, vmin: float, vmax: float) -> Any:
        axis: Any = self.axis
        box, (low, high) = axis.axes.bbox, sorted(axis.get_view_interval())
        length = (box.width if axis.axis_name == "x" else box.height) * 72 / axis.figure.dpi
        least = self.points * (high - low) / max(length, 1)
        kept: list[float] = []
        for place in super().tick_values(vmin, vmax):
            if not kept or place - kept[-1] >= least:
                kept.append(place)
        return np.array(kept)
