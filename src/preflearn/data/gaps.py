"""Where the unranked items go in rankings that give positions.

If a row's empty places are next to each other, its unranked items are one block in an unknown
order, which is exact. Otherwise only the order of its ranked items can be used. That loses
information but has no bias, provided that the items were not picked by their places.

A row's *slot* is the number of its entries after which its unranked items go.
"""

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.data import Rankings
from preflearn.data.once import once
from preflearn.data.ragged import counting, offsets_of, rows_of
from preflearn.errors import DataError, listed
from preflearn.limits import check_memory

# The slot of a row whose unranked items are left out.
NO_SLOT = -1
# So many people who give the same places did so by design.
_FEWEST_ALIKE = 5


@once
def free_slots(given: Rankings) -> Array:
    """Each row's slot, or `NO_SLOT`."""
    from scipy.special import binom

    n = given.n_items
    rows = rows_of(given.offsets)
    lengths = given.lengths
    block_starts, _ = given.blocks()
    empty_before = given.places - (block_starts - given.offsets[rows])
    leading = np.bincount(rows[empty_before == 0], minlength=len(given))
    between_gaps = (empty_before > 0) & (empty_before < (n - lengths)[rows])
    scattered = np.bincount(rows[between_gaps], minlength=len(given)) > 0
    if not given.people[scattered].any():
        return np.where(scattered, NO_SLOT, leading)

    several_empty = (lengths > 0) & (lengths < n - 1)
    people = given.people[several_empty]
    patterns = binom(n, lengths[several_empty])
    _check_places_vary(given, scattered, people, 1 / patterns)
    # To use more of just those rows that luck left with one gap would favour their outcomes.
    with_one_gap = people @ ~scattered[several_empty]
    by_design = _beyond_chance(with_one_gap, people, (lengths[several_empty] + 1) / patterns)
    return np.where(scattered if by_design else several_empty, NO_SLOT, leading)


def lost_positions(given: Rankings) -> int:
    """How many people gave positions of which only the order can be used."""
    if given.unranked != "gaps":
        return 0
    return int(given.people[free_slots(given) == NO_SLOT].sum())


def has_inner_gap(given: Rankings, slots: Array) -> Array:
    """Whether each row has several unranked items together, and ranked ones below them."""
    lengths = given.lengths
    return np.asarray((slots != NO_SLOT) & (slots < lengths) & (lengths < given.n_items - 1))


@once
def is_best_and_worst(given: Rankings) -> bool:
    """Whether every row ties all but its first and last item: a gap by design, and no real tie."""
    if not given.has_ties or given.unranked not in (None, "unseen"):
        return False
    lengths = given.lengths
    at = counting(lengths)
    expected = np.where(at == np.repeat(lengths - 1, lengths), at, np.minimum(at, 1))
    return bool(given.people.sum() >= _FEWEST_ALIKE and (given.places == expected).all())


def with_gaps_filled(given: Rankings) -> Rankings:
    """Rankings that give positions, with the unranked items as a tie in each row's slot."""
    if given.unranked != "gaps":
        return given
    return _with_ties_in(given, free_slots(given))


def breakable_pieces(given: Rankings) -> list[Rankings]:
    """The rows in pieces whose pairs estimate Plackett-Luce scores without bias.

    An item may be paired with those below it only if its own place is known (Azari Soufiani,
    Parkes and Xia, 2014; Khetan and Oh, 2016). So the places above a wide gap are a top-k list,
    those below it are an order of their own, and the items in the gap beat nothing.
    """
    if is_best_and_worst(given):
        wide = np.repeat(given.lengths > 3, given.lengths)
        return [given.replace(places=np.where(wide, np.minimum(given.places, 1), given.places))]
    if given.unranked != "gaps":
        return [given]
    slots = free_slots(given)
    rows = rows_of(given.offsets)
    cut = has_inner_gap(given, slots)
    above_gap = cut[rows] & (counting(given.lengths) < slots[rows])

    def only(kept: Array) -> Rankings:
        offsets = offsets_of(np.bincount(rows[kept], minlength=len(given)))
        places = given.places[kept]
        return given.replace(offsets=offsets, entries=given.entries[kept], places=places)

    rest = _with_ties_in(only(~above_gap), np.where(cut, NO_SLOT, slots))
    return [rest, only(above_gap).replace(unranked="below")]


def completed_lengths(given: Rankings, slots: Array) -> Array:
    """The lengths of the rows, once those that have a slot hold every item."""
    return np.where((given.lengths > 0) & (slots != NO_SLOT), given.n_items, given.lengths)


def completed(
    given: Rankings, slots: Array, values: Array, fillers: Array
) -> tuple[Array, Array, Array]:
    """The offsets and entries with the unranked items put in, and a value for each entry.

    The ranked entries keep their `values`, and a row's new entries get its one of `fillers`.
    """
    offsets = offsets_of(completed_lengths(given, slots))
    check_memory("Completing the rankings", 16 * int(offsets[-1]))
    values = values.astype(np.int32, copy=False)
    rows = given.offsets, given.entries, values
    return offsets, *_complete(*rows, slots, fillers, offsets, given.n_items)


def _with_ties_in(given: Rankings, slots: Array) -> Rankings:
    offsets, entries, places = completed(given, slots, given.places, fillers=slots)
    return given.replace(
        offsets=offsets, entries=entries, places=places, unranked="unseen", has_ties=True
    )


def _beyond_chance(count: Array, trials: Array, chances: Array) -> bool:
    """Whether a count is two standard deviations above what the chances lead one to expect."""
    return bool(count > trials @ chances + 2 * np.sqrt(trials @ (chances * (1 - chances))))


def _check_places_vary(given: Rankings, scattered: Array, people: Array, chances: Array) -> None:
    """Refuse scattered places that over half of the people share, beyond the `chances` of that."""
    # A set of places is known by the sum of their random marks.
    marks = np.random.default_rng(0).random(given.n_items)
    keys = np.bincount(rows_of(given.offsets), marks[given.places], len(given))[scattered]
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    alike = np.bincount(which, given.people[scattered])
    if alike.max() >= max(_FEWEST_ALIKE, people @ (1 + chances) / 2):
        row = np.flatnonzero(scattered)[first[alike.argmax()]]
        places = given.places[given.offsets[row] : given.offsets[row + 1]] + 1
        raise DataError(
            f"Most rankings give just the places {listed(places.tolist())}. Score models cannot "
            "use places between two gaps, and the order alone would exaggerate the differences. "
            "Use Mallows, or keep only the first and the last places."
        )


@kernel
def _complete(
    offsets: Array,
    entries: Array,
    values: Array,
    slots: Array,
    fillers: Array,
    new_offsets: Array,
    n_items: int,
) -> tuple[Array, Array]:
    new_entries = np.empty(new_offsets[-1], dtype=np.int32)
    new_values = np.empty(new_offsets[-1], dtype=np.int32)
    # For each item, one more than the last row that listed it.
    listed_in = np.zeros(n_items, dtype=np.int64)
    for row in range(len(slots)):
        length = offsets[row + 1] - offsets[row]
        added = new_offsets[row + 1] - new_offsets[row] - length
        for k in range(length):
            to = new_offsets[row] + k + (added if k >= slots[row] else 0)
            new_entries[to] = entries[offsets[row] + k]
            new_values[to] = values[offsets[row] + k]
            listed_in[new_entries[to]] = row + 1
        if not added:
            continue
        to = new_offsets[row] + slots[row]
        for item in range(n_items):
            if listed_in[item] != row + 1:
                new_entries[to] = item
                new_values[to] = fillers[row]
                to += 1
    return new_entries, new_values
