"""Ways to hide part of the data from a model, so that it can be tested on that part."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator, new_stream
from preflearn.data import (
    Choices,
    Clicks,
    Comparisons,
    Data,
    Dataset,
    Preferences,
    Rankings,
    tables,
)
from preflearn.data.interactions import Interactions
from preflearn.data.once import once
from preflearn.data.ragged import offsets_of, spans
from preflearn.errors import DataError, check_choice, check_whole, listed
from preflearn.inference import seed_or_random
from preflearn.limits import check_memory
from preflearn.models.recommenders.histories import Histories, with_values
from preflearn.models.recommenders.observations import Observations
from preflearn.models.recommenders.validation import latest_cells

HOLDOUTS = ("assessors", "pairs", "cells", "tasks", "next", "latest", "recent")
MAX_FOLDS = 1000


@dataclass(frozen=True, repr=False)
class Split:
    """Data to fit and data to test on. Both keep every item. It unpacks as `train, test`.

    Attributes:
        people: For each row of `test`, a number for its assessor that all the splits share.
    """

    train: Preferences
    test: Preferences
    people: Array

    def __iter__(self) -> Iterator[Preferences]:
        return iter((self.train, self.test))

    def __repr__(self) -> str:
        return f"<Split: fit to {self.train.describe()}; test on {self.test.describe()}>"


def holdout(
    data: Data,
    by: str | None = None,
    folds: int = 5,
    *,
    k: int | None = None,
    seed: int | None = None,
) -> list[Split]:
    """Splits for cross-validation, each of which hides about one part in `folds`.

    Args:
        by: What is hidden. "assessors": whole people (the default for rankings). "pairs": some
            comparisons (their default). "cells": some of each person's ratings or clicked items
            (their default without times). "recent": each person's latest, as a single split (their
            default with times). "tasks": some of each person's choices (their default). "next": the
            last `k` items of some people's top-k lists. "latest": the last rows in time, as a
            single split.
        k: For "next"; by default 2, or 1 where the lists are short.
    """
    part = single_part(data)
    by = holdout_for(part, by)
    check_whole("folds", folds, least=2, most=MAX_FOLDS)
    if k is not None and by != "next":
        raise ValueError('k is the number of hidden next items, and has meaning only for "next".')
    size = len(part.entries) if isinstance(part, Rankings) else len(part)
    check_memory("These folds", 48 * folds * size, "Use fewer.")
    random = generator(new_stream(seed_or_random(seed)))
    if by == "next":
        assert isinstance(part, Rankings)
        splits = list(_next_items(part, folds, next_count(part, k), random))
    else:
        in_time = {"latest": _latest, "recent": _recent}.get(by)
        hidden = in_time(part, folds) if in_time else _dealt(part, by, folds, random)
        counting = part.scaled_weights > 0
        some = (
            counts
            for counts in hidden
            if counts[counting].any() and (counts != part.counts)[counting].any()
        )
        splits = [_split(part, counts) for counts in some]
    if not splits:
        raise DataError(f"There are too few data to hold out {by!r}: {part.describe()}.")
    return splits


def single_part(data: Data) -> Preferences:
    parts = Dataset(data).parts
    if len(parts) > 1:
        raise DataError("A hold-out needs one table of one kind, and these data are several.")
    return parts[0]


def holdout_for(part: Preferences, by: str | None) -> str:
    """The hold-out asked for, if it suits the data, or else the usual one."""
    if isinstance(part, Rankings):
        from_the_top = part.unranked in (None, "below")
        suitable = ["assessors", "next"] if from_the_top else ["assessors"]
    elif isinstance(part, Comparisons):
        # The pairs of one ranking give each other away.
        suitable = ["assessors"] if part.derived else ["pairs", "assessors"]
    elif isinstance(part, Choices):
        several_each = len(part) > len(part.assessors)
        suitable = ["tasks", "assessors"] if several_each else ["assessors"]
    else:
        is_ordered = part.time is not None and _histories(part).moments is not None
        suitable = ["recent", "cells"] if is_ordered else ["cells"]
    if part.time is not None:
        suitable.append("latest")
    if by is None:
        return suitable[0]
    check_choice("holdout", by, HOLDOUTS)
    if by in ("latest", "recent") and part.time is None:
        raise DataError(
            "To hold out the latest rows, the data need a time column."
            + part.advice_on_missing_column
        )
    if by not in suitable:
        raise ValueError(
            f"The hold-out {by!r} does not suit {part.describe()}; use {listed(suitable)}."
        )
    return by


def next_count(part: Rankings, k: int | None) -> int:
    """How many next items are hidden."""
    if k is None:
        return 2 if np.median(part.lengths[part.lengths > 0]) > 3 and part.n_items > 5 else 1
    check_whole("k", k)
    return k


def _dealt(part: Preferences, by: str, folds: int, random: np.random.Generator) -> Iterator[Array]:
    """For each fold, how much of each row's count is hidden."""
    if isinstance(part, Interactions):
        fold = _cell_folds(part, folds, random)
    elif by == "tasks":
        fold = _personal_folds(part.assessor_codes, folds, random)
    elif by == "assessors":
        fold = (random.permutation(len(part.assessors)) % folds)[part.assessor_codes]
    else:
        fold = random.permutation(len(part)) % folds
    # A counted row is several answers, and chance places each: even shares would make every test
    # set a copy of its training set.
    several = np.flatnonzero((part.counts > 1) & (by == "pairs" or part.counts_people))
    shares = random.multinomial(part.counts[several].astype(np.int64), np.full(folds, 1 / folds))
    for number in range(folds):
        hidden = part.counts * (fold == number)
        hidden[several] = shares[:, number]
        yield hidden


def _cell_folds(part: Interactions, folds: int, random: np.random.Generator) -> Array:
    """Each row's fold, or -1. A cell's rows stay together, and no one loses her only cell."""
    keys = part.assessor_codes.astype(np.int64) * part.n_items + part.item_codes
    rows = np.flatnonzero(part.counts)
    cells, which = np.unique(keys[rows], return_inverse=True)
    fold = np.full(len(part), -1)
    fold[rows] = _personal_folds(cells // part.n_items, folds, random)[which]
    return fold


def _personal_folds(people: Array, folds: int, random: np.random.Generator) -> Array:
    """A fold for each answer of `people`, spread evenly over hers, or -1 for her only one."""
    places = np.empty(len(people), dtype=np.int64)
    places[np.argsort(people + random.random(len(people)))] = np.arange(len(people))
    return np.where(np.bincount(people)[people] > 1, places % folds, -1)


def _latest(part: Preferences, folds: int) -> Iterator[Array]:
    """Rows of one moment stay together, so the share is as near 1 / `folds` as that allows."""
    assert part.time is not None
    which = np.unique(tables.moments(part.time), return_inverse=True)[1]
    before = np.cumsum(np.bincount(which, part.counts))
    if len(before) < 2:
        raise DataError("Every row has the same time, so none is later than another.")
    last_known = np.argmin(np.abs(before[:-1] / before[-1] - (1 - 1 / folds)))
    yield part.counts * (which > last_known)


def _recent(part: Preferences, folds: int) -> Iterator[Array]:
    """A cell's rows stay together, and no one loses her only cell."""
    assert isinstance(part, Interactions)
    histories = _histories(part)
    matrix = histories.matrix
    latest = latest_cells(histories, np.diff(matrix.indptr) > 1, folds)
    yield part.counts * with_values(matrix, latest)[part.assessor_codes, part.item_codes]


@once
def _histories(part: Preferences) -> Histories:
    return Histories.of(Observations(Dataset(part)), None)


def _split(part: Preferences, hidden: Array) -> Split:
    def some(counts: Array) -> Preferences:
        rows = np.flatnonzero(counts)
        taken = part.take(rows).replace(counts=counts[rows])
        if not isinstance(part, Interactions):
            return taken
        # Someone with nothing left still has a row of the matrix, and the rows are now her name.
        codes = part.assessor_codes[rows]
        return taken.replace(assessors=part.assessors, assessor_codes=codes, anonymous=False)

    return Split(some(part.counts - hidden), some(hidden), part.assessor_codes[hidden > 0])


def _next_items(part: Rankings, folds: int, k: int, random: np.random.Generator) -> Iterator[Split]:
    """Cut some lists short. A long one keeps half of the items, so that there is a choice left."""
    part = part.one_row_each().replace(anonymous=False)
    check_memory("These folds", 16 * folds * len(part.entries), "Use fewer.")
    starts = part.offsets[:-1]
    lengths = part.lengths
    kept = np.minimum(lengths - k, part.n_items // 2)
    alone = np.bincount(part.assessor_codes)[part.assessor_codes] == 1
    rows = np.flatnonzero((kept > 0) & (kept + k < part.n_items) & alone)
    for cut in (kept, kept + k):  # A cut inside a tie would invent an order.
        after = part.places[np.minimum(starts[rows] + cut[rows], len(part.places) - 1)]
        rows = rows[(cut[rows] == lengths[rows]) | (after == cut[rows])]
    rows = random.permutation(rows)
    for number in range(min(folds, len(rows))):
        tested = np.sort(rows[number::folds])
        left = lengths.copy()
        left[tested] = kept[tested]
        known = spans(starts, left)
        train = part.replace(
            offsets=offsets_of(left),
            entries=part.entries[known],
            places=part.places[known],
            unranked="below",
        )
        weights = None if part.weights is None else np.repeat(part.weights[tested], k)
        test = Clicks.assemble(
            items=part.items,
            assessors=part.assessors,
            anonymous=False,
            assessor_codes=np.repeat(part.assessor_codes[tested], k),
            item_codes=part.entries[spans(starts[tested] + kept[tested], np.full(len(tested), k))],
            counts=np.ones(k * len(tested)),
            weights=weights,
            unit_weight=part.unit_weight,
        )
        yield Split(train.take(slice(None)), test, test.assessor_codes)
