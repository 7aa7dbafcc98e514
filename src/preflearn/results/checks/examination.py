"""Holding an order, and its model if it has one, against what people said."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Dataset, Rankings
from preflearn.data.ballots import as_ballots
from preflearn.errors import DataError
from preflearn.results.checks import imitation
from preflearn.results.checks.claims import Claims, Crowd
from preflearn.results.checks.majorities import (
    Contests,
    clear_contradictions,
    forced_contradictions,
)
from preflearn.results.checks.outcome import DIVISIVE, MAJORITY, NO_ITEM, PAIR, Check, Finding
from preflearn.results.checks.pairs import as_table, n_pairs, pair_shares
from preflearn.results.checks.sampling import n_answers, thinned
from preflearn.results.checks.shares import Shares, clear_z
from preflearn.results.checks.spread import THIRDS, Spread
from preflearn.results.ranks import RankSample

_MOST_PAIRS = 2_000_000
_FEWEST_PAIRED = 40
_MOST_PAIRED = 200
_FALSE_ALARMS = 0.04
# With enough people every model fails. A gap of less than this between two shares is let pass.
_SLIGHT = 0.02
_SLACK_FOR_TIES = 0.25
# A share that is within this many standard errors of the model's is one that the model explains.
_EXPLAINED_Z = 2
_MOST_LISTED = 5


class _Comparison(NamedTuple):
    """Real shares beside the model's, on questions about `items` and perhaps `others`."""

    kind: str
    items: Array
    others: Array
    real: Shares
    imitated: Shares
    z: Array

    def finding(self, question: int, least_z: float, least_gap: float) -> Finding:
        observed = float(self.real.shares[question])
        expected = float(self.imitated.shares[question])
        z = float(self.z[question])
        clear = abs(z) > least_z and abs(observed - expected) > least_gap
        items = int(self.items[question]), int(self.others[question])
        return Finding(self.kind, *items, observed, expected, z, clear)


def examine(data: Dataset, ranks: RankSample, claims: Claims, n_clusters: int) -> Check:
    """The check of a consensus, of which `ranks` has the draws."""
    if claims.obstacle:
        return Check(data.items, obstacle=claims.obstacle)
    if data.has_teams:
        return Check(data.items, obstacle="the members of teams never meet alone")
    try:
        examination = _Examination(data, ranks, claims)
    except DataError:
        # As where the only ranks given are the same scattered few.
        return Check(data.items, obstacle="they cannot be counted head to head")
    if n_clusters > 1 and examination.crowd is None:
        return Check(data.items, obstacle="what these groups would answer cannot be simulated")
    return examination.outcome()


class _Examination:
    def __init__(self, data: Dataset, ranks: RankSample, claims: Claims) -> None:
        self.data = data
        self.ranks = ranks
        self.claims = claims
        self.order = np.argsort(ranks.mean(ranks.ranks), kind="stable")
        m = _how_many_to_pair(data)
        self.ballots = as_ballots(thinned(data, n_pairs(m), _MOST_PAIRS))
        self.codes = _most_answered(self.ballots, self.order, m)
        self.spread = Spread(data)
        self.has_rankings = any(isinstance(part, Rankings) for part in self.ballots.parts)

    def outcome(self) -> Check:
        if not self._pairs.cast.any() and self.claims.all_wins is None:
            return Check(self.data.items, obstacle="too few of them prefer one item to another")
        looked_for = [MAJORITY]
        limits = []
        findings = self._contradictions()
        if self.spread.telling:
            looked_for.append(DIVISIVE)
            findings += self._divisive()
        else:
            limits.append("whether an item divides people, which takes fuller rankings")
        if self.crowd is not None:
            looked_for.append(PAIR)
            findings += self._departures()
        elif self.claims.has_model:
            limits.append("whether the answers vary as this model says")
        if len(self.codes) < len(self.data.items) and self.claims.all_wins is None:
            limits.append(f"pairs beyond {len(self.codes)} of the items")
        told = tuple(findings), tuple(looked_for), tuple(limits)
        return Check(self.data.items, *told, self.claims.has_model)

    @cached_property
    def _pairs(self) -> Shares:
        return pair_shares(self.ballots, self.codes)

    @cached_property
    def crowd(self) -> Crowd | None:
        """The model's, if it can give answers like these."""
        crowd = self.claims.crowd
        if crowd is None or len(self.data.items) > imitation.MOST_ITEMS:
            return None
        return None if self.has_rankings and not crowd.can_rank else crowd

    @cached_property
    def _comparisons(self) -> dict[str, _Comparison]:
        """By kind: of the pairs and, if there are rankings, of each third."""
        if self.crowd is None:
            return {}
        answers, people = imitation.imitation(self.ballots, self.crowd, n_pairs(len(self.codes)))
        real = self._pairs
        if self.crowd.halves_ties:
            real = pair_shares(self.ballots, self.codes, halve_ties=True)
        imitated = pair_shares(answers, self.codes)
        if not self.has_rankings:
            # An imagined person makes many comparisons, so the crowd's size limits the precision.
            imitated = imitated._replace(effective=imitated.cast / (1 + imitated.cast / people))
        earlier, later = (self.codes[side] for side in np.triu_indices(len(self.codes), 1))
        z = real.z_from(imitated)
        found = {PAIR: _Comparison(PAIR, earlier, later, real, imitated, z)}
        if not self.has_rankings:
            return found

        items = np.arange(len(self.data.items))
        no_others = np.full(len(items), NO_ITEM)
        imitated_spread = Spread(answers)
        for number, third in enumerate(THIRDS):
            real = self.spread.share_in(number)
            imitated = imitated_spread.share_in(number)
            z = real.z_from(imitated)
            found[third] = _Comparison(f"{third} third", items, no_others, real, imitated, z)
        return found

    def _contradictions(self) -> list[Finding]:
        if self.claims.all_wins is not None:
            return forced_contradictions(self.order, self.claims.all_wins, self.ranks)
        # Items of equal rank are in no order.
        means = self.ranks.mean(self.ranks.ranks[:, self.codes])
        ordered = means[:, None] != means
        pairs = self._comparisons.get(PAIR)
        if pairs is None:
            return clear_contradictions(Contests.of(self.codes, self._pairs), ordered)
        contests = Contests.of(self.codes, self._pairs, pairs.imitated)
        beyond_model = as_table(pairs.z, -pairs.z, len(self.codes), 0) > _EXPLAINED_Z
        explained = (contests.expected > 0.5 - _SLIGHT) & ~beyond_model
        return clear_contradictions(contests, ordered & ~explained)

    def _divisive(self) -> list[Finding]:
        table: pd.DataFrame = self.spread.divisive()
        if middle := self._comparisons.get("middle"):
            # A mixture may well expect an item to divide people.
            expected = {third: self._comparisons[third].imitated.shares for third in THIRDS}
            is_hollow = expected["middle"] < np.minimum(expected["top"], expected["bottom"])
            explained = is_hollow & (middle.z > -clear_z(len(middle.z), _FALSE_ALARMS))
            table = table[~explained[table.index]]
        else:
            expected = dict.fromkeys(THIRDS, np.full(len(self.data.items), np.nan))
        return [
            Finding(
                f"{DIVISIVE}: {end} third",
                int(item),
                NO_ITEM,
                float(table[end][item]),
                float(expected[end][item]),
                float(table["z"][item]),
            )
            for item in table.index[:_MOST_LISTED]
            for end in ("top", "bottom")
        ]

    def _departures(self) -> list[Finding]:
        """The largest, whether or not they are clear."""
        comparisons = self._comparisons.values()
        tests = sum(np.count_nonzero(each.real.cast) for each in comparisons)
        least_z = clear_z(tests, _FALSE_ALARMS)
        least_gap = _SLIGHT + _SLACK_FOR_TIES * imitation.share_tied_by_choice(self.ballots)
        findings = [
            each.finding(question, least_z, least_gap)
            for each in comparisons
            for question in np.argsort(-np.abs(each.z), kind="stable")[:_MOST_LISTED]
            if each.z[question]
        ]
        findings.sort(key=lambda finding: (finding.clear, abs(finding.z)), reverse=True)
        return findings[:_MOST_LISTED]


def _how_many_to_pair(data: Dataset) -> int:
    """Of long rankings, fewer items and more people show more than the reverse."""
    ballots = sum(n_answers(part) for part in data.parts if not isinstance(part, Comparisons))
    affordable = np.sqrt(2 * _MOST_PAIRS / max(ballots, 1))
    return min(len(data.items), int(np.clip(affordable, _FEWEST_PAIRED, _MOST_PAIRED)))


def _most_answered(ballots: Dataset, order: Array, count: int) -> Array:
    """Those items, best first. Of items that were answered equally often, the best are taken."""
    times = np.zeros(len(order))
    for part in ballots.parts:
        if isinstance(part, Comparisons):
            named = np.concatenate([part.winners, part.losers])
            counts = np.tile(part.counts, 2)
        else:
            assert isinstance(part, Rankings)
            named = part.entries
            counts = np.repeat(part.counts, part.lengths)
        times += np.bincount(ballots.item_codes(part)[named], counts, len(order))
    return np.asarray(order[np.sort(np.argsort(-times[order], kind="stable")[:count])])
