"""Long evaluations in pieces, so that a time limit or Ctrl-C is heard between them."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator

from preflearn.arrays import Array
from preflearn.deadline import out_of_time

# Short enough even where cache misses make the work several times slower than its estimate.
PIECE_SECONDS = 0.03


def pieces(work: Array | range, unit_seconds: float) -> Iterable[tuple[int, int]]:
    """The start and stop of each piece of some rows. Out of time, there is only the first.

    Args:
        work: For each row, the units of work before it, and last the total; offsets are such.
        unit_seconds: The cost of one unit.
    """
    units_per_piece = int(PIECE_SECONDS / unit_seconds)
    if work[-1] <= units_per_piece:
        return ((0, len(work) - 1),)
    return _several(work, units_per_piece)


def _several(work: Array | range, units_per_piece: int) -> Iterator[tuple[int, int]]:
    start = 0
    while start < len(work) - 1:
        stop = max(bisect_right(work, work[start] + units_per_piece) - 1, start + 1)
        yield start, stop
        if out_of_time():
            return
        start = stop
