"""Which items to show together in a best-worst (MaxDiff) study."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data.labels import item_index
from preflearn.errors import check_whole
from preflearn.limits import check_limit
from preflearn.simulate.arguments import seeded

MAX_ITEMS = 1000
MAX_SLOTS = 10_000
MAX_VERSIONS = 1000
USUAL_SET_SIZE = 4
# With fewer sightings of each item, a person's own utilities are vague.
_USUAL_SIGHTINGS = 3
_SWAPS = 6000
_TEMPERATURES = (0.3, 0.1)
_RELABELLINGS = 30
_PASSES_OVER_PLACES = 20


def best_worst_design(
    items: int | Iterable[Hashable],
    set_size: int | None = None,
    tasks: int | None = None,
    versions: int = 1,
    *,
    seed: int | None = None,
) -> pd.DataFrame:
    """A row for each task: its `version`, its `task`, and the items `item_1`, `item_2`, ...

    In each version every item is shown equally often, to within one. Pairs of items, and each
    item's places on the screen, are as even as a search can make them.

    Args:
        items: Their labels, or how many there are.
        set_size: How many items a task shows: by default 4, or fewer if there are not 5 items.
        tasks: How many each person answers; by default enough to see each item three times.
        versions: How many different questionnaires to deal out among the people.

    Example:
        >>> best_worst_design(7, set_size=3, seed=1).shape
        (7, 5)
    """
    if isinstance(items, int | np.integer):
        check_whole("The number of items", items, least=2, most=MAX_ITEMS)
        items = range(1, items + 1)
    labels = item_index(items)
    check_whole("The number of items", len(labels), least=2, most=MAX_ITEMS)
    check_whole("versions", versions, most=MAX_VERSIONS)
    sets = balanced_sets(len(labels), set_size, tasks, versions, seeded(seed))
    _, n_tasks, size = sets.shape
    rows = sets.reshape(-1, size)
    if (groups := _count_groups(rows, len(labels))) > 1:
        raise ValueError(
            f"With so few tasks the items fall into {groups} groups that never meet, and could not "
            "be put on one scale. Ask for more tasks, larger sets or more versions."
        )
    numbers = {
        "version": np.repeat(np.arange(1, versions + 1), n_tasks),
        "task": np.tile(np.arange(1, n_tasks + 1), versions),
    }
    return pd.DataFrame(numbers | {f"item_{k + 1}": labels[rows[:, k]] for k in range(size)})


def balanced_sets(
    n_items: int, size: int | None, tasks: int | None, versions: int, random: np.random.Generator
) -> Array:
    """Versions by tasks by places, of item codes. They are one good design, relabelled."""
    if size is None:
        size = int(np.clip(n_items - 1, 2, USUAL_SET_SIZE))
    check_whole("set_size", size, least=2, most=n_items)
    if tasks is None:
        tasks = int(np.ceil(_USUAL_SIGHTINGS * n_items / size))
    check_whole("tasks", tasks)
    check_limit("items shown to each person", tasks * size, MAX_SLOTS, "Ask for fewer tasks.")
    first = _with_even_places(_with_even_pairs(n_items, size, tasks, random), n_items, random)
    rarest_first = np.argsort(np.bincount(first.ravel(), minlength=n_items), kind="stable")
    meetings = np.zeros((n_items, n_items))
    places = np.zeros((n_items, size))
    designs = []
    for _ in range(versions):
        candidates = []
        for _ in range(_RELABELLINGS):
            # The items that earlier versions showed most get the fewest sightings.
            names = np.empty(n_items, dtype=np.int64)
            names[rarest_first] = np.argsort(random.random(n_items) - meetings.diagonal())
            candidates.append(names[first][:, random.permutation(size)])
        sets = np.array(candidates)
        repeats = meetings[sets[..., None], sets[:, :, None]].sum(axis=(1, 2, 3))
        repeats += size * places[sets, np.arange(size)].sum(axis=(1, 2))
        best = random.permutation(sets[np.argmin(repeats)])
        np.add.at(meetings, (best[..., None], best[:, None]), 1)
        np.add.at(places, (best, np.arange(size)), 1)
        designs.append(best)
    return np.array(designs)


def _with_even_pairs(n_items: int, size: int, tasks: int, random: np.random.Generator) -> Array:
    """Anneal the sum of squares of how often each pair meets, by swapping items between tasks."""
    sets = np.arange(tasks * size).reshape(tasks, size) % n_items
    meetings = np.zeros((n_items, n_items))
    np.add.at(meetings, (sets[..., None], sets[:, None]), 1)
    np.fill_diagonal(meetings, 0)
    best = sets.copy()
    change = 0.0
    least = (0.0, _count_groups(sets, n_items))
    for temperature in np.geomspace(*_TEMPERATURES, _SWAPS):
        task, place = divmod(int(random.integers(sets.size)), size)
        changes = _changes_by_swapping(sets, meetings, task, place)
        other = np.unravel_index(
            np.argmin(changes - temperature * random.gumbel(size=sets.shape)), sets.shape
        )
        if other[0] == task:
            continue
        rows = np.array([task, other[0]])
        np.subtract.at(meetings, (sets[rows, :, None], sets[rows, None]), 1)
        sets[task, place], sets[other] = sets[other], sets[task, place]
        np.add.at(meetings, (sets[rows, :, None], sets[rows, None]), 1)
        change += changes[other]
        # Of equally even designs, take the one that links the most items.
        if (change, 1) < least and (found := (change, _count_groups(sets, n_items))) < least:
            least = found
            best = sets.copy()
            if found[1] == 1 and np.ptp(meetings[np.triu_indices(n_items, 1)]) <= 1:
                break
    return best


def _changes_by_swapping(sets: Array, meetings: Array, task: int, place: int) -> Array:
    """Half of what the sum of squares gains if one slot trades items with each other."""
    item = sets[task, place]
    with_task = meetings[sets[task]].sum(axis=0)
    with_item = meetings[item, sets]
    with_own = meetings[sets[..., None], sets[:, None]].sum(axis=2)
    in_task = (sets[..., None] == sets[task]).any(axis=2)
    unshared = sets.shape[1] - 1 - in_task.sum(axis=1, keepdims=True)
    gained = with_task[sets] + with_item.sum(axis=1, keepdims=True) - 2 * with_item
    changes: Array = gained - with_task[item] - with_own + 2 * unshared
    changes[in_task | (sets == item).any(axis=1, keepdims=True)] = np.inf
    changes[task, place] = 0
    return changes


def _with_even_places(sets: Array, n_items: int, random: np.random.Generator) -> Array:
    """Reorder each task in turn, so that its items take the places that they have had least."""
    from scipy.optimize import linear_sum_assignment

    places = np.arange(sets.shape[1])
    counts = np.zeros((n_items, len(places)))
    np.add.at(counts, (sets, places), 1)
    for _ in range(_PASSES_OVER_PLACES):
        for row in sets:
            counts[row, places] -= 1
            ties_broken = counts[row].T + random.random((len(row), len(row))) / len(row)
            row[:] = row[linear_sum_assignment(ties_broken)[1]]
            counts[row, places] += 1
    return sets


def _count_groups(sets: Array, n_items: int) -> int:
    """Into how many groups the items fall, of which no two share a task."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = (sets[:, :-1].ravel(), sets[:, 1:].ravel())
    graph = coo_array((np.ones(len(links[0])), links), shape=(n_items, n_items))
    return int(connected_components(graph, directed=False)[0])
