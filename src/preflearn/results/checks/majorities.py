"""Majorities that an order overrules, and the cycles that may force it to."""

from collections import deque
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.results.checks.outcome import CYCLE, MAJORITY, Finding
from preflearn.results.checks.pairs import as_table
from preflearn.results.checks.shares import Shares, clear_z
from preflearn.results.ranks import RankSample

_FALSE_ALARMS = 0.01
# A sign test at 0.001, less a little, so that whatever the exact test finds is found.
_SIGN_TEST_Z = 3.2
_SURE = 0.95
_MOST_EXAMINED = 200
_MOST_LISTED = 5


class Contests(NamedTuple):
    """Items by items: the row's share against the column, and how clear its majority is.

    Attributes:
        codes: The items' positions in the data, best first in the consensus.
        expected: The share that the model expects, or NaN.
    """

    codes: Array
    observed: Array
    expected: Array
    z: Array

    @classmethod
    def of(cls, codes: Array, real: Shares, imitated: Shares | None = None) -> Self:
        m = len(codes)
        z = real.z_from_half()
        expected = np.full(len(z), np.nan) if imitated is None else imitated.shares
        return cls(
            codes,
            as_table(real.shares, 1 - real.shares, m, np.nan),
            as_table(expected, 1 - expected, m, np.nan),
            as_table(z, -z, m, 0),
        )

    def against_order(self, least_z: float) -> list[tuple[int, int]]:
        """Each winner and loser of which the winner is placed lower, the clearest first."""
        winners, losers = np.nonzero(np.tril(self.z > least_z))
        clearest = np.argsort(-self.z[winners, losers], kind="stable")[:_MOST_EXAMINED]
        return list(zip(winners[clearest].tolist(), losers[clearest].tolist(), strict=True))

    def finding(self, kind: str, winner: int, loser: int) -> Finding:
        figures = (float(table[winner, loser]) for table in (self.observed, self.expected, self.z))
        observed, expected, z = figures
        return Finding(kind, int(self.codes[winner]), int(self.codes[loser]), observed, expected, z)


def clear_contradictions(contests: Contests, open_to_blame: Array) -> list[Finding]:
    """Those that hold for all that many pairs were looked at.

    `open_to_blame` is false for a majority that the model expects, as a mixture or a home advantage
    may, and for two items of equal rank.
    """
    least_z = clear_z(np.count_nonzero(contests.z > 0), _FALSE_ALARMS)
    overruled = [pair for pair in contests.against_order(least_z) if open_to_blame[pair]]
    return _with_a_cycle(contests, overruled, [least_z])


def forced_contradictions(codes: Array, wins: Array, ranks: RankSample) -> list[Finding]:
    """For an order made from the majorities in `wins`: those that it is sure to overrule.

    Its being sure already allows for chance, and for rows that belong together.
    """
    earlier, later = (codes[side] for side in np.triu_indices(len(codes), 1))
    cast = wins[earlier, later] + wins[later, earlier]
    contests = Contests.of(codes, Shares(wins[earlier, later], cast, cast))
    overruled = [
        (winner, loser)
        for winner, loser in contests.against_order(_SIGN_TEST_Z)
        if ranks.mean(ranks.ranks[:, codes[loser]] < ranks.ranks[:, codes[winner]]) > _SURE
    ]
    return _with_a_cycle(contests, overruled, [_SIGN_TEST_Z, 0])


def _with_a_cycle(
    contests: Contests, overruled: list[tuple[int, int]], least_zs: list[float]
) -> list[Finding]:
    """One cycle, of the clearest majorities that make one, and the other overruled majorities."""
    overruled = overruled[:_MOST_LISTED]
    cycles = (_cycle(contests.z > least_z, *pair) for least_z in least_zs for pair in overruled)
    steps = next(filter(None, cycles), [])
    findings = [contests.finding(CYCLE, *step) for step in steps]
    return findings + [contests.finding(MAJORITY, *pair) for pair in overruled if pair not in steps]


def _cycle(beats: Array, winner: int, loser: int) -> list[tuple[int, int]]:
    """The steps of the shortest cycle that ends with this one, or none."""
    paths = {loser: [loser]}
    waiting = deque([loser])
    while waiting and winner not in paths:
        item = waiting.popleft()
        for beaten in np.flatnonzero(beats[item]).tolist():
            if beaten not in paths:
                paths[beaten] = [*paths[item], beaten]
                waiting.append(beaten)
    return list(pairwise([*paths[winner], loser])) if winner in paths else []
