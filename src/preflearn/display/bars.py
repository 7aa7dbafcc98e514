"""The small figures that a report draws in the rows of its tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array

# Blue and orange stay apart for colour-blind readers.
_FOR = np.array([11, 92, 148])
_EVEN = np.array([226, 229, 233])
_AGAINST = np.array([176, 78, 0])
_NEEDS_WHITE_TEXT = 0.72
_TOO_THIN_TO_DRAW = 0.0005


def shade(lean: float) -> str:
    """The CSS for something from wholly against (-1) through even (0) to wholly for (1)."""
    colour = _EVEN + abs(lean) * ((_FOR if lean > 0 else _AGAINST) - _EVEN)
    background = "background:#" + bytes(colour.round().astype(np.uint8)).hex()
    return background + (";color:#fff" if abs(lean) > _NEEDS_WHITE_TEXT else "")


class Band(NamedTuple):
    """One kind of answer. `lean` is as for `shade`, or None for the lack of an answer."""

    label: str
    lean: float | None


@dataclass(frozen=True)
class Stacks:
    """For the first rows of a table, the `shares` of the answers in each band."""

    bands: Sequence[Band]
    shares: Array

    def legend(self) -> list[Band]:
        each = zip(self.bands, self.shares.T, strict=True)
        return [band for band, shares in each if (shares > _TOO_THIN_TO_DRAW).any()]

    def row(self, number: int) -> Iterator[tuple[Band, float]]:
        if number < len(self.shares):
            each = zip(self.bands, self.shares[number], strict=True)
            yield from ((band, share) for band, share in each if share > _TOO_THIN_TO_DRAW)


class Mark(NamedTuple):
    """A value and its interval, in percent of the way along an axis."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Track:
    """For the first rows of a table, a value and its interval on one axis.

    Attributes:
        labels: Spread evenly along the axis. Where there are three, a line marks the middle.
    """

    labels: Sequence[str]
    marks: Array

    @classmethod
    def of(cls, values: Array, start: float, end: float, labels: Sequence[str]) -> Self:
        """`values` has the columns of a `Mark`."""
        return cls(labels, 100 * (values - start) / (end - start or 1))

    def row(self, number: int) -> Mark | None:
        if number >= len(self.marks) or not np.isfinite(self.marks[number]).all():
            return None
        return Mark(*self.marks[number])
