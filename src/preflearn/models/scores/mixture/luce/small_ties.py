"""Rows whose ties are all small, as in best-worst sets, for eight clusters at a time.

The orders within a tie are summed exactly, over the subsets of its items that are still to come.
That is some twenty times as fast as the integral that suits a tie of any size.
"""

from preflearn.arrays import Array
from preflearn.compiled import inlined
from preflearn.compiled.lanes import load, over, plus, repeat_double, store, times
from preflearn.models.scores.mixture.ballots import Ballots

LARGEST_SMALL_TIE = 5
_SUBSETS = 2**LARGEST_SMALL_TIE
# Where each table starts in the working space. For a subset that is still to come, they have: the
# mean wait for the next arrival; the chance that it all comes before the rest; and the chance,
# given that the whole tie does, that just this subset is ever left. Then come the rests' worths.
_WAIT, _FINISH, _REACH, RESTS = 0, _SUBSETS, 2 * _SUBSETS, 3 * _SUBSETS


@inlined
def small_tied_row(
    ballots: Ballots, worths: Array, space: Array, waits: Array, row: int, lane: int
) -> object:
    """The row's probability. Each entry's whole exposure goes in `waits`."""
    first = ballots.offsets[row]
    items = ballots.entries[first : ballots.offsets[row + 1]]
    rest = repeat_double(0.0)
    for place in range(len(items) - 1, -1, -1):
        store(space, RESTS + place, 0, rest)
        rest = plus(rest, load(worths, items[place], lane))

    probability = repeat_double(1.0)
    waited = repeat_double(0.0)
    place = 0
    while place < ballots.stages[row]:
        size = ballots.sizes[first + place]
        rest = load(space, RESTS + place + size - 1, 0)
        if size == 1:
            worth = load(worths, items[place], lane)
            wait = over(repeat_double(1.0), plus(rest, worth))
            probability = times(probability, times(worth, wait))
            waited = plus(waited, wait)
            store(waits, place, lane, waited)
        else:
            tie = items[place : place + size]
            probability = times(probability, _all_first(worths, tie, rest, space, lane))
            waited = _expose(worths, tie, waited, space, waits[place:], lane)
        place += size
    for below in range(place, len(items)):
        store(waits, below, lane, waited)
    return probability


@inlined
def _all_first(worths: Array, tie: Array, rest: object, space: Array, lane: int) -> object:
    """The chance that all of a tie come before the rest."""
    finish = repeat_double(1.0)
    store(space, _FINISH, 0, finish)
    for subset in range(1, 1 << len(tie)):
        left = rest
        # Its floor keeps the waits finite where the chance underflows.
        onward = repeat_double(1e-300)
        for k in range(len(tie)):
            if subset >> k & 1:
                worth = load(worths, tie[k], lane)
                left = plus(left, worth)
                onward = plus(onward, times(worth, load(space, _FINISH + (subset ^ 1 << k), 0)))
        wait = over(repeat_double(1.0), left)
        finish = times(onward, wait)
        store(space, _WAIT + subset, 0, wait)
        store(space, _FINISH + subset, 0, finish)
        store(space, _REACH + subset, 0, repeat_double(0.0))
    return finish


@inlined
def _expose(
    worths: Array, tie: Array, waited: object, space: Array, waits: Array, lane: int
) -> object:
    """Fill in the exposures of a tie that begins after `waited`, and return that of the rest."""
    whole = (1 << len(tie)) - 1
    for k in range(len(tie)):
        store(waits, k, lane, waited)
    store(space, _REACH + whole, 0, repeat_double(1.0))
    for subset in range(whole, 0, -1):
        wait = times(load(space, _REACH + subset, 0), load(space, _WAIT + subset, 0))
        waited = plus(waited, wait)
        scale = over(repeat_double(1.0), load(space, _FINISH + subset, 0))
        for k in range(len(tie)):
            if subset >> k & 1:
                store(waits, k, lane, plus(load(waits, k, lane), wait))
                after = subset ^ 1 << k
                onward = times(load(worths, tie[k], lane), load(space, _FINISH + after, 0))
                reach = times(wait, times(onward, scale))
                store(space, _REACH + after, 0, plus(load(space, _REACH + after, 0), reach))
    return waited
