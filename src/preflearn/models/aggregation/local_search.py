"""A good order, found by moving one item at a time.

`margins[i, j]` is how many more preferred i to j than j to i. The cost of an order is the sum of
the positive margins that it overrules.
"""

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper, kernel
from preflearn.compiled.random import below, uniform

# A shake is from 2 to 13 random moves.
_FEWEST_MOVES = 2
_MOVE_CHOICES = 12
# A sweep visits items² pairs. This bounds a descent, so that a search soon returns to Python.
_PAIRS_PER_DESCENT = 50_000_000


@kernel
def cost_of(margins: Array, order: Array) -> float:
    """The sum of the majorities that `order` overrules."""
    cost = 0.0
    for place in range(len(order)):
        row = margins[order[place]]
        for above in order[:place]:
            cost += max(row[above], 0.0)
    return cost


@kernel
def search(stream: Array, margins: Array, order: Array, rounds: int) -> None:
    """`improve`, for Python to call."""
    improve(stream, margins, order, rounds, np.empty(len(order), dtype=np.int64))


@helper
def improve(stream: Array, margins: Array, order: Array, rounds: int, trial: Array) -> None:
    """Iterated local search in place: descend, and then shake and descend `rounds` times.

    A shaken order is kept if it ends no worse. `trial` is room for an order.
    """
    n = len(order)
    for attempt in range(1 + rounds):
        change = 0.0
        for place in range(n):
            trial[place] = order[place]
        moves = _FEWEST_MOVES + int(uniform(stream) * _MOVE_CHOICES) if attempt else 0
        for _ in range(moves):
            change += _move(margins, trial, below(stream, n), below(stream, n))
        if change + _descend(margins, trial) <= 0:
            for place in range(n):
                order[place] = trial[place]


@helper
def _move(margins: Array, order: Array, start: int, end: int) -> float:
    """Take the item at `start` to `end`, and return the change in cost."""
    item = order[start]
    step = 1 if end > start else -1
    change = 0.0
    for place in range(start, end, step):
        order[place] = order[place + step]
        change += step * margins[item, order[place]]
    order[end] = item
    return change


@helper
def _descend(margins: Array, order: Array) -> float:
    """Move items to their best places until none can do better, and return the change in cost."""
    n = len(order)
    total = 0.0
    for _ in range(1 + _PAIRS_PER_DESCENT // (n * n)):
        improved = False
        for start in range(n):
            row = margins[order[start]]
            best_change = 0.0
            best_place = start
            for step, stop in ((1, n), (-1, -1)):
                change = 0.0
                for place in range(start + step, stop, step):
                    # Unsigned indexes spare the test for a negative one.
                    change += step * row[np.uint32(order[np.uint32(place)])]
                    if change < best_change:
                        best_change = change
                        best_place = place
            if best_change < 0:
                total += _move(margins, order, start, best_place)
                improved = True
        if not improved:
            break
    return total
