"""The table at the top of a report: the order, and how far apart the items are."""

from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from preflearn.data import Clicks, Ratings
from preflearn.display import text
from preflearn.display.bars import Track
from preflearn.display.names import Names
from preflearn.display.overview import Overview
from preflearn.display.report import Standings
from preflearn.display.table import Column, Table
from preflearn.results.estimate import Estimate
from preflearn.results.fit import Fit
from preflearn.results.gaps import MOST_GAPS

_LIKELY_RANK = "Likely rank"
_OF_GAPS = (
    "of those who chose between it and the item below, the share who chose it. 50% is a dead heat."
)


class _Measure(NamedTuple):
    """The number that the order rests on. `values` has it and the two ends of its interval."""

    heading: str
    meaning: str
    values: pd.DataFrame
    is_share: bool = False

    def column(self) -> Column:
        value, low, high = (self.values.iloc[:, position] for position in range(3))
        if self.is_share:
            ranges = list(map(text.share_span, low, high))
            return Column(self.heading, list(map(text.share, value)), True, ranges)
        # All three get the same number of decimals.
        cells, lows, highs = np.reshape(text.numbers(pd.concat([value, low, high])), (3, -1))
        return Column(self.heading, list(cells), True, list(map(text.span, lows, highs)))

    def track(self) -> Track | None:
        drawn = self.values.to_numpy(dtype=float)[:MOST_GAPS]
        known = drawn[np.isfinite(drawn).all(axis=1)]
        if not len(known):
            return None
        ends = pd.Series([known.min(), known.max()])
        labels = list(map(text.share, ends)) if self.is_share else text.numbers(ends)
        return Track.of(drawn, ends[0], ends[1], labels)


def standings_of(result: Fit | Estimate, overview: Overview, called: Names) -> Standings:
    """The track draws the last column: a measure if there is one, else the gaps or the ranks."""
    consensus = overview.tables[0]
    ranks = consensus.frame
    measure = _measure(result, overview)
    columns = []
    meanings = {}
    track = None
    if isinstance(result, Fit):
        ranges = list(map(text.span, ranks["low"].astype(str), ranks["high"].astype(str)))
        columns.append(Column(_LIKELY_RANK, ranges, numeric=True))
        meanings[_LIKELY_RANK] = _meaning_of_ranges(result, ranks)
        drawn = ranks[["mean_rank", "low", "high"]].to_numpy()[:MOST_GAPS]
        track = Track.of(drawn, 1, drawn.max(), ["best", "worst"])
    if consensus.aside is not None and (gaps := overview.frame("gaps")) is not None:
        columns.append(consensus.aside)
        meanings[consensus.aside.heading] = _OF_GAPS
        shares = gaps[["preferred", "preferred_low", "preferred_high"]].to_numpy()
        track = Track.of(shares, 0, 1, ["0%", "50%", "100%"])
    if measure is not None:
        columns.append(measure.column())
        meanings[measure.heading] = measure.meaning
        track = measure.track()
    # A voting rule's own columns, such as its points, are what its order rests on.
    own = ranks[["rank"]] if measure or isinstance(result, Fit) else ranks
    return Standings(
        Table("ranking", own.set_axis(called.of(ranks.index))), columns, track, meanings
    )


def _meaning_of_ranges(fit: Fit, ranks: pd.DataFrame) -> str:
    if fit.n_clusters > 1:
        return "the range of its places in the groups, which this order blends."
    meaning = "where it would probably stand with many more answers like these."
    if ranks["low"].iloc[0] > 1:
        meaning += " Another item would then probably be on top, but nobody can tell which."
    return meaning


def _measure(result: Fit | Estimate, overview: Overview) -> _Measure | None:
    consensus = overview.tables[0].frame
    scores = overview.frame("scores")
    if scores is not None and "elo" in consensus:
        meaning = (
            "an item that is 100 points ahead of another scores about 64%, with a tie as half."
        )
        values = scores[["elo", "elo_low", "elo_high"]].reindex(consensus.index)
        return _Measure("Elo score", meaning, values)
    if "average_low" not in consensus:
        return None
    values = consensus[["average", "average_low", "average_high"]]
    kinds = set(result.data.by_kind())
    if kinds == {Ratings}:
        meaning = (
            "its average, allowing for harsh and kind raters. With few ratings it is drawn toward "
            "the middle and is less sure, so the item may stand below one with a lower rating."
        )
        given = np.concatenate([cast(Ratings, part).values for part in result.data.parts])
        return _Measure("Rating", meaning, values.clip(given.min(), given.max()))
    values = values.clip(0, 1)
    if kinds == {Clicks}:
        return _Measure("Chosen by", "the share of people who chose it.", values, is_share=True)
    meaning = "the share of the other items that it was ranked above, on average."
    return _Measure("Rivals beaten", meaning, values, is_share=True)
