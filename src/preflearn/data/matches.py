"""Matches of any number of teams, as a table of comparisons between two teams at a time."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import tables
from preflearn.data.labels import encode
from preflearn.data.ragged import counting, spans
from preflearn.data.teams import members_of
from preflearn.errors import DataError
from preflearn.limits import check_memory

_OWN_COLUMNS = ["match", "team", "item", "rank", "score"]
_BYTES_PER_PAIR = 400


def match_table(matches: Sequence[Sequence[object]]) -> pd.DataFrame:
    """The long table of matches that each list their teams, best first."""
    rows = [
        (match, place, member, place)
        for match, teams in enumerate(matches)
        for place, team in enumerate(teams)
        # A team without members becomes an empty cell, which is an error.
        for member in members_of(team) or [None]
    ]
    return pd.DataFrame(rows, columns=["match", "team", "item", "rank"])


def pairs_of_teams(table: tables.TableLike) -> tuple[pd.DataFrame, Array]:
    """A row for each two teams of a match, and the position in `table` of its match's first row."""
    frame = tables.long_table(table, "Matches", ["match", "item"]).reset_index(drop=True)
    if "rank" not in frame and "score" not in frame:
        raise DataError("Matches need the column 'rank' (1 is best) or 'score' (high is best).")
    result = frame["rank" if "rank" in frame else "score"]
    merits = tables.numbers(result, f"a {result.name}") * (-1 if "rank" in frame else 1)
    (matches,), _ = encode([frame["match"]])
    (players,), _ = encode([frame["item"]])
    (sides,), _ = encode([frame.get("team", frame["item"])])
    again = pd.MultiIndex.from_arrays([matches, players]).duplicated()
    tables.refuse(again, frame["item"], "{} is in this match twice.")

    keys = matches.astype(np.int64) * (sides.max() + 1) + sides
    _, firsts, teams = np.unique(keys, return_index=True, return_inverse=True)
    cause = "a team-mate has another result. Give each player the team's."
    tables.refuse(merits != merits[firsts][teams], result, cause)
    n_teams = np.bincount(matches[firsts])
    tables.refuse(n_teams[matches] < 2, frame["match"], "the match {} has only one team.")

    one, other = _every_two(n_teams)
    leads = merits[firsts[one]] - merits[firsts[other]]
    members = frame["item"].astype(object).groupby(teams).agg(list).to_numpy()
    columns = {
        "winner": members[np.where(leads >= 0, one, other)],
        "loser": members[np.where(leads >= 0, other, one)],
        "tie": leads == 0,
    }
    if result.name == "score" and n_teams.max() == 2:
        columns["margin"] = np.abs(leads)
    rows = np.unique(matches, return_index=True)[1][matches[firsts[one]]]
    further = frame.drop(columns=[*_OWN_COLUMNS, *columns], errors="ignore").iloc[rows]
    return further.reset_index(drop=True).assign(**columns), rows


def _every_two(sizes: Array) -> tuple[Array, Array]:
    """The positions of each two elements of the same group, where groups lie end to end."""
    later = np.repeat(sizes, sizes) - counting(sizes) - 1
    check_memory("The pairs of teams in each match", _BYTES_PER_PAIR * float(later.sum()))
    places = np.arange(len(later))
    return np.repeat(places, later), spans(places + 1, later)
