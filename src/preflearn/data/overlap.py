"""Whether a new batch of data holds rows that an earlier one already gave.

Equal rows prove little: two honest batches of votes on three items share every row. So a batch
is a repeat only if it equals the earlier one, or shares more with it than chance would give.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import tables
from preflearn.data.base import Preferences
from preflearn.data.choices import Choices
from preflearn.data.comparisons import Comparisons
from preflearn.data.interactions import Clicks, Interactions, Ratings
from preflearn.data.ragged import rows_of
from preflearn.data.rankings import Rankings
from preflearn.data.spellings import CLOCKS, keyword
from preflearn.errors import DataError

# Likeness counts as a repeat if an honest batch shows it less often than this.
_COINCIDENCE = 0.01
# A copy in which a few rows were corrected is still a copy.
_MOST_OF_A_BATCH = 0.9
# Fewer rows than this may well equal a part of an earlier batch.
_FEWEST_IN_A_PART = 5
# Before any rows are seen to recur, one with a person's name on it is the less likely to.
_PRIOR_TWINS = {"named": 0.1, "anonymous": 1.0}
_ROWS_TO_SIFT_BY = 32
_PLACES_TO_VERIFY = 16
_ODD_CONSTANT = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class _Rows:
    """A batch in its order: a hash of what each row says, and the row's count."""

    keys: Array
    counts: Array

    @cached_property
    def lines(self) -> Array:
        """A hash of each row together with its count."""
        return _mixed(self.keys, pd.util.hash_array(self.counts.astype(float)))

    @cached_property
    def totals(self) -> pd.Series:
        """How often each distinct row occurs, by key."""
        return pd.Series(self.counts, dtype=float).groupby(self.keys).sum()


class _NewBatch:
    """Keeps what it works out, since it is set against every earlier batch."""

    def __init__(self, part: Preferences) -> None:
        self._part = part
        self._clocks = _clocks(part)
        self._rows = cache(partial(_rows, part))

    def chance_of_likeness(self, earlier: Preferences) -> float:
        """Roughly, how often an honest batch would share as much with the earlier one."""
        if isinstance(self._part, Rankings) and isinstance(earlier, Clicks):
            return _NewBatch(_as_clicks(self._part)).chance_of_likeness(earlier)
        if isinstance(self._part, Choices) and isinstance(earlier, Rankings):
            return _NewBatch(self._part.to_rankings()).chance_of_likeness(earlier)
        if type(self._part) is not type(earlier):
            return 1.0
        in_span = self._within(time_spans(earlier))
        if not in_span.any():
            return 1.0
        named = not (self._part.anonymous or earlier.anonymous)
        # Without names, weights are all that tells two waves' tables of every answer apart.
        weighted = not named and self._part.weights is not None and earlier.weights is not None
        candidates = [self._rows(named, weighted)]
        if not in_span.all():
            candidates.append(_rows(self._part.take(in_span), named, weighted))
        old = _rows(earlier, named, weighted)
        return min(_chance_of_likeness(old, new, named) for new in candidates)

    def _within(self, spans: dict[str, tuple[float, float]]) -> Array:
        """Which rows could date from these spans. One with no time could."""
        inside = np.ones(len(self._part), dtype=bool)
        for name, times in self._clocks.items():
            if name in spans:
                first, last = spans[name]
                inside &= ~((times < first) | (times > last))
        return inside


def first_repeated(new: Preferences, earlier: Sequence[Preferences]) -> int | None:
    """The position of an earlier batch whose rows `new` gives again, or None."""
    if not earlier:
        return None
    batch = _NewBatch(new)
    for position, each in enumerate(earlier):
        if batch.chance_of_likeness(each) < _COINCIDENCE / len(earlier):
            return position
    return None


def time_spans(part: Preferences) -> dict[str, tuple[float, float]]:
    """The first and the last time by each of a batch's clocks. They outlast the columns."""
    if part.spans is not None:
        return part.spans
    return {
        name: (float(np.nanmin(times)), float(np.nanmax(times)))
        for name, times in _clocks(part).items()
    }


def _clocks(part: Preferences) -> dict[str, Array]:
    """The time and such columns as `week`, as numbers. Spreadsheets drop a date's seconds."""
    clocks = {}
    for heading, column in part.further_columns.items():
        name = keyword(str(heading))
        given = column.notna().to_numpy()
        if name not in ("time", *CLOCKS) or not given.any():
            continue
        try:
            moments = tables.moments(column[given])
        except (DataError, TypeError):
            continue
        if moments.dtype.kind == "M":
            name += " in minutes"
            moments = moments.astype("datetime64[m]").astype(np.int64)
        clocks[name] = np.full(len(column), np.nan)
        clocks[name][given] = moments
    return clocks


def _chance_of_likeness(old: _Rows, new: _Rows, named: bool) -> float:
    if not len(old.keys) or not len(new.keys):
        return 1.0
    same_rows = old.totals.index.equals(new.totals.index)
    if same_rows and np.allclose(old.totals, new.totals, rtol=1e-9, atol=0):
        return 0.0
    prior_twins = _PRIOR_TWINS["named" if named else "anonymous"]
    # A run through the whole of the old batch counts, however short that is.
    shortest_run = min(_FEWEST_IN_A_PART, len(old.keys))
    chances = [
        _chance_of_holding(new.totals, old.totals, prior_twins),
        _chance_of_run(old.lines, new.lines, shortest_run),
        _chance_of_run(new.lines, old.lines, shortest_run),
    ]
    if len(new.totals) >= _FEWEST_IN_A_PART:
        chances.append(_chance_of_holding(old.totals, new.totals, prior_twins))
    return min(chances)


def _chance_of_holding(whole: pd.Series, part: pd.Series, prior_twins: float) -> float:
    """The chance that `whole` would have so many of the rows of `part`, in whatever order.

    An unrelated row is found in `whole` about as often as one of its own rows has a twin there
    (Good and Turing's estimate of coverage).
    """
    from scipy.special import bdtrc

    if len(whole) < _MOST_OF_A_BATCH * len(part):
        return 1.0
    found = int((whole.reindex(part.index, fill_value=0) >= part).sum())
    if found < _MOST_OF_A_BATCH * len(part):
        return 1.0
    coverage = (whole[whole > 1].sum() + prior_twins) / (whole.sum() + prior_twins)
    return float(bdtrc(found - 1, len(part), coverage))


def _chance_of_run(first: Array, second: Array, shortest: int) -> float:
    """The chance that `second` would open with the very rows that `first` ends with."""
    length = _longest_run(first, second)
    if length < shortest:
        return 1.0
    # A row is as likely as it is to follow the one before it elsewhere, which in a sorted file is
    # sure. With little to go by, it is as likely as it is common.
    both = np.concatenate([first, second])
    run = slice(len(first), len(first) + length)
    occurrences = _frequencies(both)[run]
    steps_elsewhere = _frequencies(_mixed(both, np.roll(both, 1)))[run][1:] - 2
    starts_elsewhere = occurrences[:-1] - 2
    shares = occurrences / len(both)
    return float(shares[0] * np.prod((steps_elsewhere + shares[1:]) / (starts_elsewhere + 1)))


def _frequencies(keys: Array) -> Array:
    """For each element, how many equal it."""
    codes = pd.factorize(keys)[0]
    return np.asarray(np.bincount(codes)[codes])


def _longest_run(first: Array, second: Array) -> int:
    """How many rows at the end of `first` are the opening rows of `second`."""
    starts = np.arange(max(0, len(first) - len(second)), len(first))
    for step, key in enumerate(second[:_ROWS_TO_SIFT_BY]):
        ended = starts + step >= len(first)
        starts = starts[ended | (first.take(starts + step, mode="clip") == key)]
    for start in starts[:_PLACES_TO_VERIFY]:
        if np.array_equal(first[start:], second[: len(first) - start]):
            return int(len(first) - start)
    return 0


def _rows(part: Preferences, named: bool, weighted: bool) -> _Rows:
    """The keys follow the labels, so they do not depend on the order of columns or of rows."""
    items = _hashed(part.items)
    counts = np.asarray(part.counts)
    if isinstance(part, Rankings):
        keys = np.zeros(len(part), dtype=np.uint64)
        np.add.at(keys, rows_of(part.offsets), _mixed(items[part.entries], part.places))
        counts = counts * (part.lengths > 0)
    elif isinstance(part, Choices):
        cells = _mixed(items[part.entries].ravel(), pd.util.hash_array(part.values.ravel()))
        alternatives = cells.reshape(part.entries.shape).sum(axis=1)
        picks = part.is_best + 2 * part.is_worst
        keys = np.add.reduceat(_mixed(alternatives, picks), part.offsets[:-1])
    elif isinstance(part, Comparisons):
        # An empty place in a team picks the 0 at the end.
        winners, losers = np.append(items, np.uint64(0))[part.members].sum(axis=2).T
        keys = np.where(part.ties, winners + losers, _mixed(winners, losers))
    else:
        assert isinstance(part, Interactions)
        keys = items[part.item_codes]
        if isinstance(part, Ratings):
            keys = _mixed(keys, pd.util.hash_array(part.values))
    if named:
        keys = _mixed(keys, _hashed(part.assessors)[part.assessor_codes])
    if weighted:
        assert part.weights is not None
        keys = _mixed(keys, pd.util.hash_array(part.weights))
    return _Rows(keys[counts > 0], counts[counts > 0])


def _as_clicks(lists: Rankings) -> Clicks:
    """A factorization stores top-k lists as a click for each item."""
    rows = rows_of(lists.offsets)
    return Clicks.assemble(
        items=lists.items,
        item_codes=lists.entries,
        assessors=lists.assessors,
        assessor_codes=lists.assessor_codes[rows],
        anonymous=lists.anonymous,
        counts=lists.counts[rows],
        weights=None if lists.weights is None else lists.weights[rows],
    )


def _hashed(labels: pd.Index) -> Array:
    """A file's labels are text, so 7 and "7" are one label."""
    texts = np.array([str(label) for label in labels], dtype=object)
    return np.asarray(pd.util.hash_array(texts, categorize=False))


def _mixed(keys: Array, more: Array) -> Array:
    """A hash of each pair, in which the order matters."""
    return np.asarray(pd.util.hash_array(keys * _ODD_CONSTANT + more.astype(np.uint64)))
