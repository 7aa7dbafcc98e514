"""Cast vote records with a row for each ballot and rank."""

import numpy as np

from preflearn.data import Rankings, tables
from preflearn.errors import quoted
from preflearn.io.reading.layouts import ballot_rules
from preflearn.io.reading.layouts.ranked_rows import groups_of, keep_one_row_each
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.table import texts_of

# No ballot paper has more places, or candidates.
_MOST_PLACES = 200


def is_ballot_record(roles: Roles) -> bool:
    """Whether markers such as "undervote" stand among the items of long rows."""
    name = roles.taken["item"]
    if "contest" in roles.given or not roles.table.is_text(name):
        return False
    labels = roles.table.labels(name).cat.categories
    return len(labels) <= _MOST_PLACES and ballot_rules.has_markers(labels)


def rankings_of_ballots(roles: Roles) -> Rankings:
    """Two candidates at one rank are an overvote, as the marker is."""
    table = roles.table
    column = table.numbers(roles.taken["rank"], "a rank")
    ranks = tables.numbers(column, "a rank")
    is_place = (ranks >= 1) & (ranks <= _MOST_PLACES) & (ranks == np.floor(ranks))
    tables.refuse(~is_place, column, "{} is not a place on a ballot.")
    places = ranks.astype(np.int32) - 1
    ballots, n_ballots = groups_of(table, [roles.taken["assessor"]])
    marks, labels = texts_of(table.labels(roles.taken["item"]))
    labels = labels.union(["overvote"], sort=False)
    codes = np.full((n_ballots, places.max() + 1), -1, dtype=np.int32)
    codes[ballots, places] = marks
    is_over = codes[ballots, places] != marks
    codes[ballots[is_over], places[is_over]] = labels.get_loc("overvote")
    keep_one_row_each(roles, ballots, n_ballots)
    table.notes.append(f"In {quoted(column.name)}, 1 is best.")
    codes, labels = ballot_rules.as_counted(table, codes, labels)
    ballot_rules.keep_best_of_repeats(table, codes)
    return ballot_rules.rankings_by_place(roles, codes, labels, is_record=True)
