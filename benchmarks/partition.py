"""The time that the partition tables and the Mallows draws take."""

from manual import heading, line
from measuring import main, shown, sized, timed

from preflearn.compiled.random import new_stream
from preflearn.permutations.distances import DISTANCES
from preflearn.permutations.draws import draw_mallows
from preflearn.permutations.partition import alpha_for_agreement, partition_table

SIZES = sized((20, 1000, 10_000), (20,))
SHAPES = sized(((1_000_000, 20), (100, 1000)), ((100, 20),))


def draw(count, n, code):
    rate = alpha_for_agreement(n, 0.6, code) / n
    return timed(draw_mallows, new_stream(1), n, rate, code, count)[0]


def speed():
    tables = (f"log Z, {n:,} items" for n in SIZES)
    yield heading("Distance", *tables, *(f"Draw {count:,} × {n:,}" for count, n in SHAPES))
    for code, name in enumerate(DISTANCES):
        for n in 5, 40:
            draw(1, n, code)  # It loads the libraries.
        # A table is kept once it is made, so it can be timed only once.
        seconds = [timed(partition_table, n, code)[0] for n in SIZES]
        seconds += [draw(count, n, code) for count, n in SHAPES]
        yield line(name.capitalize(), *map(shown, seconds))


TABLES = {"partition": speed}

if __name__ == "__main__":
    main(TABLES)
