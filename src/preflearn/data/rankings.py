"""Rankings: complete or partial, with ties and counts."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import Any, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import rank_rows, tables
from preflearn.data.base import Preferences
from preflearn.data.comparisons import Comparisons
from preflearn.data.labels import item_index, positions
from preflearn.data.ragged import offsets_of, rows_of, runs, spans, take_rows
from preflearn.data.rank_meanings import Unranked, meaning_of
from preflearn.data.spellings import names_weights
from preflearn.errors import DataError, quoted
from preflearn.limits import check_memory


class Rankings(Preferences):
    """One ranking a row, one item a column. Rank 1 is best, and equal ranks are a tie.

    Args:
        ranks: A table or a 2-D array, with NaN for an unranked item. The index of a pandas table,
            or a column named `assessor`, names the assessors.
        unranked: What an empty cell means: "below" (worse than every ranked item), "unseen"
            (not shown) or "gaps" (the given ranks are positions among all items).
        counts: How many assessors gave each row, or the name of a column that says so.
        weights: Each row's sampling weight, or the name of a column with them. Their scale has
            no effect.
        time, covariates: A value, and a table row, for each ranking.

    Attributes:
        offsets, entries, places: Row j ranks the items `entries[offsets[j]:offsets[j + 1]]`,
            best first. `places` has their positions from 0; tied items share the first of theirs.
        unranked: None if every row that is not empty ranks every item.
        has_ties: Whether any two ranked items share a place.

    Example:
        >>> Rankings([[1, 2, 3], [2, 1, None]], unranked="below")
        <Rankings of 3 items by 2 assessors (top-k)>
    """

    offsets: Array
    entries: Array
    places: Array
    unranked: Unranked | None
    has_ties: bool

    def __init__(
        self,
        ranks: Any,
        unranked: Unranked | None = None,
        counts: Any = None,
        *,
        weights: Any = None,
        time: Any = None,
        covariates: Any = None,
    ) -> None:
        frame = tables.as_frame(ranks) if tables.is_table(ranks) else _array_frame(ranks)
        if isinstance(counts, str):
            frame, counts = _column_apart(frame, counts)
        if isinstance(weights, str):
            frame, weights = _column_apart(frame, weights)
        if "assessor" in frame.columns:
            frame = frame.set_index("assessor")
        if not frame.size:
            raise DataError("There are no rankings: the table is empty.")
        if frame.shape[1] < 2:
            raise DataError("Rankings need at least two items, one a column, and there is one.")
        self._set_items(item_index(frame.columns))
        self._set_assessors(_named_rows(frame.index), len(frame))
        if weights is None:
            self._check_items_named_weight(frame)
        self._set_rows(rank_rows.from_table(frame), unranked)
        self._set_beside(counts, weights, time, covariates)

    @classmethod
    def from_orderings(
        cls,
        lists: Iterable[Any],
        items: Iterable[Any] | None = None,
        unranked: Unranked | None = None,
        *,
        counts: Any = None,
        assessors: Any = None,
        weights: Any = None,
        time: Any = None,
        covariates: Any = None,
    ) -> Self:
        """Rankings from lists of labels, best first. A set inside a list is a tie.

        `lists` may be a dict, whose keys name the assessors. `items` declares items that no
        list need mention.
        """
        if isinstance(lists, Mapping):
            assessors = list(lists)
            lists = list(lists.values())
        elif tables.is_table(lists):
            lists = tables.as_frame(lists).itertuples(index=False)
        rows, index = rank_rows.from_orderings(lists, items)
        data = cls.from_rows(
            rows,
            index,
            unranked,
            counts=counts,
            assessors=assessors,
            weights=weights,
            time=time,
            covariates=covariates,
        )
        data.open_ended = items is None and unranked == "below"
        return data

    @classmethod
    def from_rows(
        cls,
        rows: rank_rows.RankRows,
        items: pd.Index,
        unranked: Unranked | None,
        *,
        counts: Any = None,
        assessors: Any = None,
        weights: Any = None,
        time: Any = None,
        covariates: Any = None,
    ) -> Self:
        """Rankings from item codes that are already sorted within each row."""
        data = cls.assemble()
        n_rows = len(rows.offsets) - 1
        data._set_items(items)
        names = None if assessors is None else tables.beside(assessors, "assessor", n_rows)
        data._set_assessors(names, n_rows)
        data._set_rows(rows, unranked)
        data._set_beside(counts, weights, time, covariates)
        return data

    @property
    def counts_people(self) -> bool:
        return True

    @property
    def n_assessors(self) -> int:
        """How many people there are: a row with count c stands for c of them."""
        return len(self.assessors) + int(self.counts.sum()) - len(self)

    @property
    def lengths(self) -> Array:
        """How many items each row ranks."""
        return np.diff(self.offsets)

    @classmethod
    def described(cls, parts: Sequence[Self]) -> str:
        shape = {None: "complete", "below": "top-k", "unseen": "subsets", "gaps": "with gaps"}
        kinds = [*dict.fromkeys(shape[part.unranked] for part in parts)]
        if any(part.has_ties for part in parts):
            kinds.append("ties")
        return f"{super().described(parts)} ({', '.join(kinds)})"

    def take(self, rows: Any) -> Self:
        some = super().take(rows)
        taken = take_rows(self.offsets, rows, self.entries, self.places)
        some.offsets, some.entries, some.places = taken
        some.has_ties = self.has_ties and bool((some.blocks()[1] > 1).any())
        return some

    def widened(self, items: pd.Index) -> Self:
        entries = positions(items, self.items).astype(np.int32)[self.entries]
        unranked = "below" if len(items) > self.n_items else self.unranked
        return self.replace(items=items, entries=entries, unranked=unranked, open_ended=False)

    def blocks(self) -> tuple[Array, Array]:
        """For each entry, where in `entries` its tied block starts, and the block's size."""
        return runs(rows_of(self.offsets), self.places)

    def to_table(self) -> pd.DataFrame:
        """The ranks, with a row for each ranking and NaN for an unranked item.

        Sampling weights follow in a last column, `weight`.
        """
        table = self.rank_table()
        if self.weights is not None:
            table.insert(self.n_items, "weight", self.weights, allow_duplicates=True)
        return table

    def rank_table(self) -> pd.DataFrame:
        """`to_table` with the items' columns alone."""
        check_memory("The table of ranks", 8 * len(self) * self.n_items)
        ranks = np.full((len(self), self.n_items), np.nan)
        ranks[rows_of(self.offsets), self.entries] = self.places + 1
        index = None if self.anonymous else self.assessors[self.assessor_codes]
        return pd.DataFrame(ranks, index=index, columns=self.items)

    def with_unranked_last(self) -> Self:
        """Top-k lists as complete rankings, in which the unranked items are tied last."""
        if self.unranked != "below":
            return self
        n = self.n_items
        given = self.lengths > 0
        check_memory("Completing the top-k lists", 24 * len(self) * n)
        places = np.repeat(self.lengths.astype(np.int32), n).reshape(-1, n)
        places[rows_of(self.offsets), self.entries] = self.places
        places = places[given]
        order = np.argsort(places, axis=1, kind="stable")
        return self.replace(
            offsets=offsets_of(given * n),
            entries=order.astype(np.int32).ravel(),
            places=np.take_along_axis(places, order, axis=1).ravel(),
            unranked=None,
            has_ties=self.has_ties or bool((self.lengths[given] < n - 1).any()),
        )

    def pairs(self, *, neighbours: bool = False) -> tuple[Array, Array, Array]:
        """Every preference that the rows imply, as arrays of row, better item and worse item.

        Tied items make no pair. With `neighbours`, only pairs from consecutive blocks are given,
        from which the others follow.
        """
        data = self.with_unranked_last()
        rows = rows_of(data.offsets)
        start, size = data.blocks()
        after = start + size
        worse = data.offsets[rows + 1] - after
        if neighbours:
            worse = np.minimum(worse, np.append(size, 0)[after])
        check_memory("The pairs that the rankings imply", 40 * int(worse.sum()))
        losers = data.entries[spans(after, worse)]
        return np.repeat(rows, worse), np.repeat(data.entries, worse), losers

    def one_row_each(self) -> Self:
        """The rankings with each counted row repeated. If there is one, all become anonymous."""
        if (self.counts == 1).all():
            return self
        check_memory("One row for each assessor", 40 * int(self.counts @ (self.lengths + 2)))
        data = self.take(np.repeat(np.arange(len(self)), self.counts))
        data._set_assessors(None, len(data))
        return data.replace(counts=np.ones(len(data), dtype=np.int64), notes=self.notes)

    def to_comparisons(self) -> Comparisons:
        """The derived pairs of each assessor. They are marked as `derived`: not independent."""
        data = self.one_row_each()
        rows, winners, losers = data.pairs()
        if not len(rows):
            raise DataError("The rankings prefer no item to another, so they give no pairs.")
        shared = vars(Preferences.take(data, rows))
        return Comparisons.assemble(
            **{name: shared[name] for name in shared if name not in Rankings.__annotations__}
            | {"counts": np.ones(len(rows), dtype=np.int64), "open_ended": False},
            winners=winners,
            losers=losers,
            ties=np.zeros(len(rows), dtype=bool),
            first=np.zeros(len(rows), dtype=np.int8),
            derived=True,
        )

    def _check_items_named_weight(self, frame: pd.DataFrame) -> None:
        """Such a column may be an item, but weights must not pass for ranks unremarked."""
        for name in frame.columns:
            if not isinstance(name, str) or not names_weights(name):
                continue
            own = pd.to_numeric(frame[name], errors="coerce")
            advice = f"If it holds sampling weights, add weights={name!r}."
            if ((own < 1) | (own > self.n_items) | (2 * own % 1 > 0)).any():
                raise DataError(f"The column {quoted(name)} does not hold ranks. {advice}")
            if frame.drop(columns=name).eq(own, axis=0).any(axis=None):
                self.notes += (f"The column {quoted(name)} was taken as an item. {advice}",)

    def _set_rows(self, rows: rank_rows.RankRows, unranked: Unranked | None) -> None:
        self.offsets, self.entries, _ = rows
        self.places, self.has_ties, self.unranked, notes = meaning_of(rows, self.items, unranked)
        self.notes += notes

    def _set_beside(self, counts: Any, weights: Any, time: Any, covariates: Any) -> None:
        self.counts = np.ones(len(self), dtype=np.int64)
        if counts is not None:
            self.counts = tables.whole_counts(tables.beside(counts, "count", len(self)))
            if not (self.counts * self.lengths).any():
                raise DataError("There are no rankings: every row with a rank has count 0.")
            shared = np.bincount(self.assessor_codes)[self.assessor_codes] > 1
            if (clash := shared & (self.counts != 1)).any():
                cause = "a counted row stands for several people, so cannot share its assessor."
                raise self.error([np.argmax(clash)], cause)
        if weights is not None:
            self.set_weights(tables.beside(weights, "weight", len(self)))
            if not (self.row_weights * self.lengths).any():
                raise DataError("There are no rankings: every row with a rank has weight 0.")
        if time is not None:
            self.time = tables.beside(time, "time", len(self))
        if covariates is not None:
            self.covariates = tables.as_frame(covariates).reset_index(drop=True)
            if len(self.covariates) != len(self):
                raise DataError(f"covariates has {len(self.covariates):,} rows, not {len(self):,}.")


def _column_apart(frame: pd.DataFrame, name: str) -> tuple[pd.DataFrame, pd.Series]:
    """A table without one of its columns, and that column."""
    frame = tables.long_table(frame, "Rankings", [name])
    return frame.drop(columns=name), frame[name]


def _array_frame(ranks: Any) -> pd.DataFrame:
    if isinstance(ranks, list | tuple):
        if ranks and all(isinstance(row, Mapping) for row in ranks):
            return pd.DataFrame(ranks)
        widths = [len(row) if isinstance(row, Sized) else -1 for row in ranks]
        if len(set(widths)) > 1:
            raise DataError(
                f"Row {np.argmax(np.array(widths) != widths[0]) + 1} has another length than "
                "row 1. For lists of items, best first, use Rankings.from_orderings."
            )
    array = (
        np.ma.filled(ranks.astype(float), np.nan)
        if np.ma.isMaskedArray(ranks)
        else np.asarray(ranks)
    )
    if not array.size:
        raise DataError("There are no rankings: the table is empty.")
    if array.ndim != 2:
        raise DataError(
            "Ranks must be a table with a row for each assessor and a column for each item. "
            "For a file, use preflearn.read."
        )
    return pd.DataFrame(array, copy=False)


def _named_rows(index: pd.Index) -> pd.Series | None:
    """A table's index as names, unless it only numbers the rows, as after `pandas.concat`."""
    numbered = isinstance(index, pd.RangeIndex) and index.start == 0 and index.step == 1
    if index.name is None and (numbered or (index.dtype.kind == "i" and index.has_duplicates)):
        return None
    return pd.Series(index.to_flat_index(), name=index.name)
