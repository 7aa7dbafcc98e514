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
from preflearn.data import Clicks, Dataset, Rankings, Ratings
from preflearn.data.labels import locate, several
from preflearn.data.ragged import distinct_rows, rows_of
from preflearn.deadline import Deadline, give_up_if_late, out_of_time
from preflearn.inference import thread_count
from preflearn.inference.progress import ProgressBar
from preflearn.results.exclusions import Exclude, exclusions

# Up to this much puts the better ranked of two equally probable items first, and is rounded away.
_TIE_BREAK = 1e-9
_DECIMALS = 8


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

    def recommend(
        self, m: int, assessors: Iterable[Any] | None, exclude: Exclude = None
    ) -> pd.DataFrame:
        """The rows of `Answers.recommend`."""
        everyone = np.arange(len(self.assessors))
        people = everyone if assessors is None else locate(self.assessors, several(assessors))
        n_items = len(self.data.items)
        m = min(m, n_items)
        items = np.full((len(people), m), -1, dtype=np.int32)
        probabilities = np.zeros((len(people), m))
        excluded = exclusions(exclude, self.assessors, self.data.items)
        barred = (self._placed if excluded.pairs is None else self._placed + excluded.pairs)[people]

        def fill(ranks: Array, rows: Array, offsets: Array) -> None:
            is_open = ~barred[rows].toarray()
            is_open[:, excluded.items] = False
            # People with the same answers and the same items left share one list.
            firsts, which = distinct_rows(np.column_stack([offsets, np.packbits(is_open, axis=1)]))
            lists = np.full((len(firsts), m), -1)
            chances = np.zeros(lists.shape)
            for number, first in enumerate(firsts):
                profile = int(self.profiles[people[rows[first]]])
                best, of_best = self._best(profile, ranks[offsets[first]], is_open[first], m)
                lists[number, : len(best)] = best
                chances[number, : len(best)] = of_best
            items[rows] = lists[which]
            probabilities[rows] = chances[which]

        self.each_batch(people, np.flatnonzero(np.diff(barred.indptr) < n_items), fill)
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
                give_up_if_late()

    def chances(self, profile: int, by_draw: Array, is_open: Array) -> Array:
        """For one profile, the posterior mean of `by_draw`: draws by items, 1 for her best."""
        return np.asarray(by_draw.mean(axis=0))

    def _best(self, profile: int, ranks: Array, is_open: Array, m: int) -> tuple[Array, Array]:
        """The open items likeliest to be a profile's best `m` of them, and their probabilities."""
        rest = np.flatnonzero(is_open)
        if not len(rest):
            return rest, np.empty(0)
        last = min(m, len(rest)) - 1
        among_best = ranks <= np.partition(ranks[:, rest], last, axis=1)[:, [last]]
        by_draw = among_best - ranks * (_TIE_BREAK / len(is_open))
        chances = self.chances(profile, by_draw, is_open)[rest]
        best = np.argsort(-chances, kind="stable")[:m]
        return rest[best], np.abs(chances[best].round(_DECIMALS))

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
