"""Who gave an opinion of which submission, what it was, and how far the graders agree."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Rankings, Ratings
from preflearn.data.orders import as_rankings
from preflearn.data.ragged import rows_of
from preflearn.display.text import ordinal
from preflearn.errors import DataError
from preflearn.models.scores.marks import MarkFit
from preflearn.models.scores.marks.evidence import linked_parts
from preflearn.results import Fit, concordance
from preflearn.results.tallies import average

_MOST_LISTED = 12


class _Bundles(NamedTuple):
    """One part of the data as rankings, with positions in the whole data's labels.

    Attributes:
        graders, submissions: For each row; for each entry.
        counts: For each entry, the count of its row, or 0 if it is alone there or has no weight.
    """

    rankings: Rankings
    graders: Array
    submissions: Array
    counts: Array


class Opinions:
    """What the peers said of each of a fit's items, in the data's order."""

    def __init__(self, fit: Fit) -> None:
        self._data = fit.data
        self._count = len(fit.items)
        self._fit_of_marks = fit if isinstance(fit, MarkFit) else None
        self._bundles = []
        for number, part in enumerate(fit.data.parts):
            if isinstance(part, Rankings | Ratings):
                self._bundles.append(self._as_bundles(number, as_rankings(part)))
            elif self._fit_of_marks is None:
                raise DataError(
                    f"Peer grading takes Rankings or Ratings, not {type(part).__name__}."
                )

    @cached_property
    def n_graders(self) -> Array:
        """How many graders marked each submission, or compared it with another."""
        if self._fit_of_marks is not None:
            return np.bincount(self._links[1], minlength=self._count)
        found = np.zeros(self._count)
        for rankings, _, submissions, counts in self._bundles:
            if rankings.unranked == "below":
                # A top-k list says something of every submission.
                listed = rankings.counts[rankings.lengths * rankings.row_weights > 0].sum()
                found[self._data.item_codes(rankings)] += listed
            else:
                found += np.bincount(submissions, counts, self._count)
        return found.astype(int)

    @cached_property
    def parts(self) -> Array:
        """For each submission, the number of its part of the class; 0 is the largest.

        No grader links two parts. One submission alone is no part, and counts with the largest.
        """
        if any(each.rankings.unranked == "below" for each in self._bundles):
            return np.zeros(self._count, dtype=np.int64)
        sources, submissions = self._links
        if self._fit_of_marks is not None:
            anchored = np.flatnonzero(self._fit_of_marks.solution.is_anchored)
            sources = np.append(sources, np.full(len(anchored), sources.max() + 1))
            submissions = np.append(submissions, anchored)
        found = linked_parts(sources, submissions, self._count)
        sizes = np.bincount(found)
        places = np.argsort(np.argsort(-sizes, kind="stable"))
        return np.where(sizes[found] > 1, places[found], 0)

    def marks(self) -> list[str]:
        """Each submission's marks as text, highest first."""
        return _joined(self._marks["submissions"], self._marks["text"], self._count)

    def marks_by_grader(self) -> pd.Series:
        graders = self._data.assessors
        return pd.Series(
            _joined(self._marks["graders"], self._marks["text"], len(graders)), graders
        )

    def mark_ranges(self) -> Array:
        """How far each submission's highest mark is above its lowest."""
        marks = self._marks.groupby("submissions")["marks"]
        return np.asarray((marks.max() - marks.min()).reindex(range(self._count), fill_value=0))

    def places(self) -> list[str]:
        """Each submission's places in its graders' bundles as text, best first."""
        submissions = np.concatenate([each.submissions for each in self._bundles])
        rankings = [each.rankings for each in self._bundles]
        places = np.concatenate([each.places + 1 for each in rankings])
        sizes = np.concatenate([each.lengths[rows_of(each.offsets)] for each in rankings])
        order = np.argsort(places, kind="stable")
        texts = [ordinal(place) for place in places[order].tolist()]
        if np.ptp(sizes):
            texts = [f"{text} of {size}" for text, size in zip(texts, sizes[order], strict=True)]
        return _joined(submissions[order], texts, self._count)

    def agreement(self, levels: Array) -> pd.DataFrame:
        """Of each grader's `pairs`, the share that the submissions' other graders order alike.

        Args:
            levels: Each submission's standing in the class, on a normal scale.
        """
        totals = np.zeros(self._count)
        weights = np.zeros(self._count)
        verdicts = [_verdicts(bundles, levels) for bundles in self._bundles]
        worths = [
            each.rankings.scaled_weights[rows_of(each.rankings.offsets)] for each in self._bundles
        ]
        for bundles, verdict, worth in zip(self._bundles, verdicts, worths, strict=True):
            totals += np.bincount(
                bundles.submissions, verdict * worth * bundles.counts, self._count
            )
            weights += np.bincount(bundles.submissions, worth * bundles.counts, self._count)
        n_graders = len(self._data.assessors)
        agreeing = np.zeros(n_graders)
        pairs = np.zeros(n_graders)
        for bundles, verdict, worth in zip(self._bundles, verdicts, worths, strict=True):
            # Leaving out her own verdict keeps her from agreeing with herself.
            seen = bundles.submissions
            of_others = average(totals[seen] - verdict * worth, weights[seen] - worth)
            found = concordance.with_keys(bundles.rankings, of_others)
            agreeing += np.bincount(bundles.graders, found.agreeing, n_graders)
            pairs += np.bincount(bundles.graders, found.pairs, n_graders)
        columns = {"agreement": average(agreeing, pairs), "pairs": pairs.astype(int)}
        return pd.DataFrame(columns, self._data.assessors)

    @cached_property
    def _marks(self) -> pd.DataFrame:
        """Those that count, highest first."""
        assert self._fit_of_marks is not None
        rows = pd.DataFrame(self._fit_of_marks.posterior.evidence.marks._asdict())
        rows["text"] = [f"{mark:.5g}" for mark in rows["marks"].tolist()]
        return rows.sort_values("marks", ascending=False, kind="stable")

    @cached_property
    def _links(self) -> Array:
        """Two rows: what links submissions, which is a grader or one ranking, and a submission."""
        if self._fit_of_marks is not None:
            return self._fit_of_marks.posterior.evidence.links
        links = []
        first = 0
        for bundles in self._bundles:
            rows = first + rows_of(bundles.rankings.offsets)
            links.append(np.array([rows, bundles.submissions])[:, bundles.counts > 0])
            first += len(bundles.rankings)
        return np.hstack(links)

    def _as_bundles(self, number: int, rankings: Rankings) -> _Bundles:
        compares = (rankings.lengths > 1) & (rankings.row_weights > 0)
        return _Bundles(
            rankings,
            graders=self._data.assessor_codes(number)[rankings.assessor_codes],
            submissions=self._data.item_codes(rankings)[rankings.entries],
            counts=np.where(compares, rankings.counts, 0)[rows_of(rankings.offsets)],
        )


def _joined(
    owners: "Array | pd.Series", texts: "list[str] | pd.Series", n_owners: int
) -> list[str]:
    """Each owner's texts in one. Of very many, the first and the last are given."""
    by_owner = np.asarray(texts, dtype=object)[np.argsort(np.asarray(owners), kind="stable")]
    each = np.split(by_owner, np.cumsum(np.bincount(owners, minlength=n_owners))[:-1])
    return [
        ", ".join(own)
        if len(own) <= _MOST_LISTED
        else f"{own[0]}, …, {own[-1]} ({len(own):,} in all)"
        for own in each
    ]


def _verdicts(bundles: _Bundles, levels: Array) -> Array:
    """For each entry, its place in its bundle plus the level of that bundle. Lower is better."""
    from scipy.special import ndtri

    rankings = bundles.rankings
    rows = rows_of(rankings.offsets)
    sizes = rankings.lengths[rows]
    bundle_levels = np.bincount(rows, levels[bundles.submissions])[rows] / sizes
    _, n_tied = rankings.blocks()
    places = rankings.places + n_tied / 2
    # A ranking with gaps may have places beyond its own length.
    return np.asarray(bundle_levels + ndtri(places / np.maximum(sizes, places + 0.5)))
