"""Where in their own answers people put each item, and which items divide them.

An answer is cut into thirds. An item that lies across a cut, as in a tie or among the items that a
top-k list leaves out, is shared between the thirds.
"""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Clicks, Dataset, Preferences, Rankings
from preflearn.data.ballots import as_ballots
from preflearn.data.ragged import rows_of
from preflearn.results.checks.sampling import thinned
from preflearn.results.checks.shares import Shares, Votes, clear_z

THIRDS = ("top", "middle", "bottom")
_MOST_WORK = 2_000_000
_WORK_AN_UNLISTED_ITEM = 4
_FALSE_ALARMS = 0.01
# An item divides people if each end has at least this share, and so many times the middle's.
_LEAST_AT_AN_END = 0.15
_LEAST_OVER_MIDDLE = 1.15


class Placings(NamedTuple):
    """Each time that an item was placed in one part: the row, the item, and its share of thirds.

    Attributes:
        telling: Whether any answer tells the middle from both ends. Pairs and clicks do not.
    """

    rows: Array
    items: Array
    thirds: Array
    telling: bool

    @classmethod
    def of(cls, data: Dataset, part: Preferences) -> Self:
        if not isinstance(part, Rankings):
            nothing = np.empty(0, dtype=np.int64)
            return cls(nothing, nothing, np.empty((len(THIRDS), 0)), telling=False)
        whole = part.with_unranked_last()
        rows = rows_of(whole.offsets)
        lengths = whole.lengths[rows]
        sizes = whole.blocks()[1] if whole.has_ties else 1
        starts = whole.places / lengths
        widths = sizes / lengths
        top = ((1 / 3 - starts) / widths).clip(0, 1)
        bottom = ((starts + widths - 2 / 3) / widths).clip(0, 1)
        thirds = np.array([top, np.maximum(1 - top - bottom, 0), bottom])
        is_inner = (whole.places > 0) & (whole.places + sizes < lengths)
        telling = bool((is_inner & (top < 1) & (bottom < 1)).any())
        return cls(rows, data.item_codes(part)[whole.entries], thirds, telling)


class Spread:
    """The placings of all the items, in a sample of the ballots if they are many."""

    def __init__(self, data: Dataset) -> None:
        self.ballots = as_ballots(thinned(data, _unlisted_work(data), _MOST_WORK))
        self._placings = [Placings.of(self.ballots, part) for part in self.ballots.parts]
        self.telling = any(each.telling for each in self._placings)

    def share_in(self, third: int) -> Shares:
        return self._shares([Votes(p.rows, p.items, p.thirds[third]) for p in self._placings])

    def divisive(self) -> pd.DataFrame:
        """By position, the items that are clearly more often at each end than in the middle."""
        top, middle, bottom = (self.share_in(third).shares for third in range(len(THIRDS)))
        z = np.minimum(self._z_over_middle(0), self._z_over_middle(2))
        lesser_end = np.minimum(top, bottom)
        large = (lesser_end >= _LEAST_AT_AN_END) & (lesser_end >= _LEAST_OVER_MIDDLE * middle)
        clear = z > clear_z(np.count_nonzero(z), _FALSE_ALARMS)
        table = pd.DataFrame({"top": top, "middle": middle, "bottom": bottom, "z": z})
        return table[large & clear].sort_values("z", ascending=False, kind="stable")

    def _z_over_middle(self, end: int) -> Array:
        votes = [
            Votes(each.rows, each.items, each.thirds[end], each.thirds[end] + each.thirds[1])
            for each in self._placings
        ]
        return self._shares(votes).z_from_half()

    def _shares(self, votes: list[Votes]) -> Shares:
        return Shares.of(self.ballots, votes, len(self.ballots.items))


def divisive_items(data: Dataset) -> pd.DataFrame:
    """The items that many love and many loathe, the clearest first.

    `top`, `middle` and `bottom` are the shares who put the item in that third of their answer.
    """
    table = Spread(data).divisive()
    return table.set_axis(data.items[table.index])


def _unlisted_work(data: Dataset) -> int:
    """What it adds to a ballot, in `thinned`'s units, to place the items that it leaves out."""
    leaves_out = any(map(_puts_unlisted_last, data.parts))
    return _WORK_AN_UNLISTED_ITEM * len(data.items) if leaves_out else 0


def _puts_unlisted_last(part: Preferences) -> bool:
    if isinstance(part, Rankings):
        return part.unranked in ("below", "gaps")
    return isinstance(part, Clicks)
