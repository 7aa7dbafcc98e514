"""Ticks that make room for their labels. Importing this loads Matplotlib."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from matplotlib.axis import Axis, XAxis
from matplotlib.ticker import FixedLocator

_POINTS_PER_INCH = 72


class RoomyTicks(FixedLocator):
    """As many of the places as lie `points` apart, at the size that the axes are drawn."""

    def __init__(self, places: Sequence[float], points: float) -> None:
        super().__init__(places)
        self.points = points

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        axis = self.axis
        assert isinstance(axis, Axis)
        pixels = axis.axes.bbox.width if isinstance(axis, XAxis) else axis.axes.bbox.height
        length = pixels * _POINTS_PER_INCH / axis.axes.figure.dpi
        start, end = axis.get_view_interval()
        least_gap = self.points * abs(end - start) / max(length, 1)
        kept: list[float] = []
        for place in super().tick_values(vmin, vmax):
            if not kept or place - kept[-1] >= least_gap:
                kept.append(place)
        # Matplotlib declares a sequence, and its users expect an array.
        return cast(Sequence[float], np.array(kept))
