"""What the graders said: their marks, and the pairs in their rankings."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Dataset, Preferences, Rankings, Ratings
from preflearn.data.labels import positions
from preflearn.data.pairs import pairs_of
from preflearn.data.spellings import keyword
from preflearn.errors import DataError, counted
from preflearn.models.scores.marks.scale import SCALE_ADVICE, Scale, strays

_AUTHORS = ("author", "authorid", "authorname", "owner", "submitter", "submittedby")
# Graders and submissions that are both merely numbered coincide now and then.
_LONGEST_ROW_NUMBER = 5
_CLEARLY_NOT_CHANCE = 3
# Rankings that contradict the same graders' marks less often than this only repeat them.
_SECOND_LOOK = 0.02


class MarkRows(NamedTuple):
    graders: Array
    submissions: Array
    marks: Array
    weights: Array


class PairRows(NamedTuple):
    """A weight below 1 allows for the other pairs of the same ranking."""

    graders: Array
    winners: Array
    losers: Array
    weights: Array


class Evidence:
    """The rows that count, with graders and submissions as positions in the data's labels."""

    def __init__(self, data: Dataset, scale: Scale | None, self_marks: bool) -> None:
        self.n_graders = len(data.assessors)
        self.n_submissions = len(data.items)
        self.grader_weights = data.weighted_people
        self.notes: list[str] = []
        self._data = data
        for part in data.parts:
            if not isinstance(part, Ratings | Rankings | Comparisons):
                raise DataError(f"Marks takes ratings and rankings, not {type(part).__name__}.")
        self.marks = self._marks(self_marks)
        self.scale = scale_of(data.parts, scale)

    @cached_property
    def pairs(self) -> PairRows:
        none = np.empty(0, dtype=np.int64)
        found = [PairRows(none, none, none, np.empty(0))]
        for number, part in enumerate(self._data.parts):
            if isinstance(part, Ratings):
                continue
            pairs = pairs_of(self._data, part, merge=False)
            pairs = pairs.take(pairs.wins > 0)
            graders = self._data.assessor_codes(number)[part.assessor_codes[pairs.rows]]
            found.append(PairRows(graders, pairs.a, pairs.b, pairs.weights * pairs.wins))
        return self._without_echoes(PairRows(*map(np.concatenate, zip(*found, strict=True))))

    @cached_property
    def links(self) -> Array:
        """Two rows: each grader and submission that met, once."""
        graders = np.concatenate([self.marks.graders, self.pairs.graders, self.pairs.graders])
        seen = np.concatenate([self.marks.submissions, self.pairs.winners, self.pairs.losers])
        return np.array(np.divmod(pd.unique(self._cells(graders, seen)), self.n_submissions))

    @property
    def are_checked(self) -> Array:
        """For each grader, whether others also saw most of what she saw."""
        graders, submissions = self.links
        is_shared = np.bincount(submissions)[submissions] > 1
        shared = np.bincount(graders, is_shared, self.n_graders)
        return np.asarray(2 * shared > np.bincount(graders, minlength=self.n_graders))

    def _marks(self, self_marks: bool) -> MarkRows:
        found = []
        are_own = []
        for number, part in enumerate(self._data.parts):
            if isinstance(part, Ratings):
                graders = self._data.assessor_codes(number)[part.assessor_codes]
                submissions = self._data.item_codes(part)[part.item_codes]
                found.append(MarkRows(graders, submissions, part.values, part.row_weights))
                are_own.append(_are_self_marks(part) & (not self_marks))
        if not found:
            raise DataError("Marks needs some marks. For rankings alone, use PlackettLuce.")
        rows = MarkRows(*map(np.concatenate, zip(*found, strict=True)))
        is_own = np.concatenate(are_own)
        if is_own.any():
            self.notes.append(
                f"Left out {counted(int(is_own.sum()), 'mark')} that students gave to their own "
                "work. To count them, give --set self_marks=true, or Marks(self_marks=True)."
            )
        counts = ~is_own & (rows.weights > 0)
        if not counts.any():
            raise DataError("Nobody marked another's work, so there is nothing to fit.")
        # Of a grader's marks for one submission in several batches, the last is a correction.
        kept = np.flatnonzero(counts)
        is_replaced = pd.Index(self._cells(rows.graders, rows.submissions)[kept]).duplicated("last")
        if is_replaced.any():
            replaced = counted(int(is_replaced.sum()), "mark")
            self.notes.append(f"{replaced} gave way to the same grader's mark in a later batch.")
        return MarkRows(*(column[kept[~is_replaced]] for column in rows))

    def _without_echoes(self, pairs: PairRows) -> PairRows:
        """A ranking that follows from its grader's marks is no second opinion, but breaks ties."""
        cells = pd.Index(self._cells(self.marks.graders, self.marks.submissions))
        marks = np.append(self.marks.marks, np.nan)
        better = marks[cells.get_indexer(self._cells(pairs.graders, pairs.winners))]
        worse = marks[cells.get_indexer(self._cells(pairs.graders, pairs.losers))]
        is_told = (better > worse) | (better < worse)
        if (better < worse).sum() >= _SECOND_LOOK * is_told.sum():
            return pairs
        return PairRows(*(column[~is_told] for column in pairs))

    def _cells(self, graders: Array, submissions: Array) -> Array:
        return np.asarray(graders.astype(np.int64) * self.n_submissions + submissions)


def scale_of(parts: Iterable[Preferences], given: Scale | None) -> Scale:
    """The given scale, or the one that the marks suggest. A mark that is off it is an error."""
    marked = [part for part in parts if isinstance(part, Ratings)]
    for part in marked:
        is_off = strays(part.values) if given is None else given.excludes(part.values)
        if len(rows := np.flatnonzero(is_off & (part.row_weights > 0))):
            fault = "far from all the others" if given is None else f"off the scale, {given}"
            cause = f"the mark {part.values[rows[0]]:g} is {fault}. {SCALE_ADVICE}"
            raise part.error(rows[:1], cause, part.headings.get("rating"))
    if given is not None:
        return given
    return Scale.guessed(np.concatenate([part.values[part.row_weights > 0] for part in marked]))


def linked_parts(sources: Array, submissions: Array, n_submissions: int) -> Array:
    """A number for each submission, shared by all those that a chain of sources links."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = n_submissions + sources.max(initial=0) + 1
    graph = coo_array((np.ones(len(sources)), (n_submissions + sources, submissions)), (size, size))
    return np.asarray(connected_components(graph, directed=False)[1][:n_submissions])


def author_column(part: Preferences) -> Hashable | None:
    """The further column that says whose work a submission is."""
    return next((name for name in part.further_columns if keyword(name) in _AUTHORS), None)


def _are_self_marks(part: Ratings) -> Array:
    if part.anonymous:
        return np.zeros(len(part), dtype=bool)
    if (name := author_column(part)) is not None:
        return np.asarray(
            positions(part.assessors, part.further_columns[name]) == part.assessor_codes
        )
    authors = positions(part.assessors, part.items)[part.item_codes]
    is_own = authors == part.assessor_codes
    labels = map(str, part.items[np.unique(part.item_codes[is_own])])
    if all(label.isdecimal() and len(label) <= _LONGEST_ROW_NUMBER for label in labels):
        by_chance = (authors >= 0).sum() / len(part.assessors)
        return np.asarray(is_own & (is_own.sum() > _CLEARLY_NOT_CHANCE * (by_chance + 1)))
    return np.asarray(is_own)
