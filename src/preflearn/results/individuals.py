"""Answers about each assessor, drawn on demand so that memory never grows with their number."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from preflearn.arrays import Array, Sparse
from preflearn.compiled import kernel
from preflearn.data import Clicks, Dataset, Rankings, Ratings
from preflearn.data.labels import locate, several
from preflearn.data.ragged import rows_of
from preflearn.deadline import Deadline, OutOfTime, out_of_time
from preflearn.inference import thread_count
from preflearn.inference.progress import ProgressBar


class Individuals(ABC):
    """Draws of the assessors' own rankings, given the draws of a fit.

    Assessors who gave the same answers may share a *profile*. Profiles are drawn in fixed batches,
    each from its own random stream, so an answer never depends on what else was asked.

    Args:
        data: The assessors' data, over the items of the fit.
        profiles: Each assessor's profile, numbered from 0.
        batch_size: Profiles in a batch.
        threads: How many batches may be drawn at once.
    """

    def __init__(
        self, data: Dataset, profiles: Array, batch_size: int, threads: int | None
    ) -> None:
        self.data = data
        self.assessors = data.assessors
        self.profiles = profiles
        self.batch_size = batch_size
        self.threads = threads
        self._latest: tuple[int, Array] | None = None

    @abstractmethod
    def draw(self, batch: int) -> Array:
        """Ranks from 1, of shape (profile, draw, item), and the same at every call."""

    def memberships(self) -> Array:
        """Assessors by clusters."""
        return np.ones((len(self.assessors), 1))

    def ranks(self, assessor: Any) -> Array:
        """Draws by items, for one assessor."""
        (position,) = locate(self.assessors, [assessor])
        batch, offset = divmod(int(self.profiles[position]), self.batch_size)
        ranks: Array = self._batch(batch)[offset]
        return ranks

    def recommend(self, m: int, assessors: Iterable[Any] | None) -> pd.DataFrame:
        """The rows of `Answers.recommend`."""
        everyone = np.arange(len(self.assessors))
        people = everyone if assessors is None else locate(self.assessors, several(assessors))
        m = min(m, len(self.data.items))
        items = np.full((len(people), m), -1, dtype=np.int32)
        probabilities = np.zeros((len(people), m))
        placed = self._placed[people]
        open_rows = np.flatnonzero(np.diff(placed.indptr) < len(self.data.items))

        def fill(ranks: Array, rows: Array, offsets: Array) -> None:
            _best_of_rest(ranks, offsets, rows, placed.indptr, placed.indices, items, probabilities)

        self.each_batch(people, open_rows, fill)
        found = items >= 0
        rows = np.nonzero(found)[0]
        return pd.DataFrame(
            {
                "assessor": self.assessors[people[rows]],
                "item": self.data.items[items[found]],
                "probability": probabilities[found],
            }
        )

    def each_batch(
        self, people: Array, rows: Array, visit: Callable[[Array, Array, Array], None]
    ) -> None:
        """Call `visit(ranks, rows, offsets)` for each batch that has some of `people[rows]`.

        `ranks[offsets[i]]` are the draws of `people[rows[i]]`. Batches run on threads.
        """
        rows = rows[np.argsort(self.profiles[people[rows]], kind="stable")]
        batches, offsets = np.divmod(self.profiles[people[rows]].astype(np.int64), self.batch_size)
        numbers, starts = np.unique(batches, return_index=True)
        ends = [*starts[1:], len(rows)]

        # It stands for whatever deadline the caller has, which new threads would not see.
        deadline = Deadline(math.inf)

        def one(i: int) -> None:
            part = slice(starts[i], ends[i])
            visit(deadline.call(self._batch, int(numbers[i])), rows[part], offsets[part])

        with (
            ThreadPoolExecutor(thread_count(self.threads)) as pool,
            ProgressBar("Assessors") as bar,
            ExitStack() as cleanup,
        ):
            cleanup.callback(pool.shutdown, cancel_futures=True)
            for done, _ in enumerate(pool.map(one, range(len(numbers))), 1):
                bar.show(done / len(numbers))
                if out_of_time():
                    raise OutOfTime

    def _batch(self, batch: int) -> Array:
        latest = self._latest
        if latest is not None and latest[0] == batch:
            return latest[1]
        ranks = self.draw(batch)
        if not out_of_time():
            self._latest = batch, ranks
        return ranks

    @cached_property
    def _placed(self) -> Sparse:
        return placed_items(self.data)


def placed_items(data: Dataset) -> Sparse:
    """A sparse matrix of what each assessor has placed at the top, rated or clicked."""
    from scipy.sparse import csr_array

    people = [np.empty(0, dtype=np.int64)]
    items = [np.empty(0, dtype=np.int64)]
    for number, part in enumerate(data.parts):
        if isinstance(part, Clicks | Ratings):
            rows = np.flatnonzero(part.counts)
            codes = part.item_codes[rows]
        elif isinstance(part, Rankings):
            rows = rows_of(part.offsets)
            on_top = part.places <= np.arange(len(rows)) - part.offsets[rows]
            if part.unranked == "unseen":
                on_top = part.lengths[rows] == part.n_items
            rows = rows[on_top]
            codes = part.entries[on_top]
        else:
            continue
        people.append(data.assessor_codes(number)[part.assessor_codes[rows]])
        items.append(data.item_codes(part)[codes])
    all_people = np.concatenate(people)
    marks = np.ones(len(all_people), dtype=bool)
    shape = len(data.assessors), len(data.items)
    return csr_array((marks, (all_people, np.concatenate(items))), shape=shape)


@kernel
def _best_of_rest(
    ranks: Array,
    offsets: Array,
    rows: Array,
    starts: Array,
    placed: Array,
    items: Array,
    probabilities: Array,
) -> None:
    """For each of `rows`, fill in the items most often among the best m that she has not placed.

    Row i's draws are `ranks[offsets[i]]`, and `starts` and `placed` are a CSR matrix's arrays.
    """
    _, n_draws, n_items = ranks.shape
    m = items.shape[1]
    order = np.empty(n_items, dtype=np.int64)
    # In how many draws each item is among the best m, or -1 once it is out of the running.
    hits = np.empty(n_items)
    for i, row in enumerate(rows):
        for item in range(n_items):
            hits[item] = 0.0
        for k in range(starts[row], starts[row + 1]):
            hits[placed[k]] = -1.0
        for draw in range(n_draws):
            for item in range(n_items):
                order[ranks[offsets[i], draw, item] - 1] = item
            taken = 0
            for item in order:
                if hits[item] >= 0:
                    # The small part puts the better of two equally probable items first.
                    hits[item] += 1 + (m - taken) / (4.0 * m * n_draws)
                    taken += 1
                    if taken == m:
                        break
        for place in range(m):
            best = 0
            for item in range(n_items):
                best = item if hits[item] > hits[best] else best
            if hits[best] >= 0:
                items[row, place] = best
                probabilities[row, place] = int(hits[best]) / n_draws
                hits[best] = -1.0
