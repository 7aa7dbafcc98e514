"""Races, games and benchmarks, with a row for each entrant of each."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from preflearn.data import Rankings
from preflearn.data.spellings import CLOCKS
from preflearn.errors import DataError, Remedy, listed, quoted, typed
from preflearn.io.reading.items import name_column
from preflearn.io.reading.layouts.base import Evidence, Layout, Proposal
from preflearn.io.reading.layouts.ranked_rows import groups_of, keys_apart, rankings_in_rows
from preflearn.io.reading.nonsense import Nonsense
from preflearn.io.reading.numbers import HIGHER, LOWER, is_numeric
from preflearn.io.reading.options import Better
from preflearn.io.reading.roles import MODELS, TASKS, Roles, nouns
from preflearn.io.reading.values import word_list

CONTESTS = [
    *nouns("race game match heat contest event competition grandprix tournament"),
    *nouns("track circuit stage gp meeting play"),
    *TASKS,
]
_SURNAMES = word_list("surname lastname familyname")
_FORENAMES = word_list("forename firstname givenname name")
_ENTRANTS = [
    *nouns(
        "driver horse rider athlete runner skier swimmer competitor contestant player bot agent"
    ),
    *("driverref", "drivercode", "fullname", "abbreviation"),
    *MODELS,
    *_SURNAMES,
    *nouns("team"),
]
# Ergast's positionOrder also places those who did not finish.
_PLACES = word_list(
    "positionorder finishingposition finishposition finalposition position pos place placement "
    "placing finish fin plc finpos finishpos positionnumber rank ranking result"
)
_SCORES = word_list("score finalscore points pts totalscore vp accuracy acc")
_DATES = ["date", "racedate", "gamedate"]
_WHEN = [*CLOCKS, *_DATES]
_WHERE = word_list("city venue location course racecity racecourse sessiontype session")
_MOST_TIED_FIRST = 2
_LARGEST_TEAM = 4
_MOST_TEAMS = 3


def _propose(roles: Roles) -> Iterator[Proposal]:
    # With an assessor the rows are her answers, and with an opponent they are comparisons.
    if roles.table.survey or roles.find("assessor") or roles.headed(["opponent", "opp"]):
        return
    if not (roles.take("item", _ENTRANTS) or _take_names(roles)):
        return
    if not (roles.take("contest", CONTESTS) or roles.take("contest", ["round", *_WHEN])):
        return
    asked = roles.given.keys() & {"rank", "rating"}
    places = [name for name in roles.headed(_PLACES) if _has_places(roles, name)]
    if place := roles.given.get("rank") or (None if asked else next(iter(places), None)):
        roles.taken["rank"] = place
    elif not (score := roles.take("rating", _SCORES)) or not is_numeric(
        roles.table.sample(), score
    ):
        return
    yield Proposal("contests", Evidence.SIGNATURE, roles, _read)


def _has_places(roles: Roles, name: str) -> bool:
    """A "result" may as well be a time, or 1 for a win."""
    table = roles.table.sample()
    if roles.keys[name] != "result":
        return is_numeric(table, name)
    numbers = table.parse(name, "a rank").numbers
    return bool(np.isin([1, 2, 3], numbers).all() and (numbers == 1).sum() >= (numbers == 3).sum())


def _take_names(roles: Roles) -> bool:
    """A plain "name" is the entrant's where names recur."""
    name = roles.take("item", ["name"])
    return name is not None and not roles.table.sample().cells[name].is_unique


def _join_names(roles: Roles) -> None:
    """A surname alone would make one entrant of a family."""
    surname = roles.taken["item"]
    if roles.keys[surname] in _SURNAMES and (forenames := roles.headed(_FORENAMES)):
        table = roles.table
        first, last = (table.labels(name).astype(object) for name in (forenames[0], surname))
        full = first.astype(str) + " " + last.astype(str)
        table.replace(surname, full.where(first.notna() & last.notna(), last).astype("category"))
        table.notes.append(f"Entrants are named by {listed([forenames[0], surname])}.")


def _read(roles: Roles) -> Rankings:
    _join_names(roles)
    keys = keys_apart(roles, roles.taken["contest"], [*_WHEN, *CONTESTS, *_WHERE])
    contest = roles.taken["contest"]
    if roles.keys[contest] in _DATES:
        roles.taken["time"] = contest
    else:
        roles.take("time", [*_DATES, "timestamp"])
    if keys == [contest] and roles.keys[contest] not in _WHEN:
        roles.taken["assessor"] = contest
    if "label" not in roles.given and (label := name_column(roles, roles.taken["item"])):
        roles.given = roles.given | {"label": label}
    read = partial(rankings_in_rows, roles, keys, unranked=roles.options.unranked or "unseen")
    if "rank" in roles.taken:
        _check_zeros(roles, keys)
        data = read(roles.taken["rank"], by_order="lower")
        _check_apart(data, keys)
    else:
        data = read(roles.taken["rating"], by_order=_direction_of_scores(roles))
    if roles.options.unranked is None and data.unranked:
        roles.table.notes.append("A contest says nothing of those who were not in it.")
    return data


def _check_zeros(roles: Roles, keys: list[str]) -> None:
    """A place of 0 is the best if every contest has one. Otherwise it is a code, as 99 may be."""
    name = roles.taken["rank"]
    options = roles.options
    if options.better or options.last or options.missing is not None:
        return
    places = roles.table.parse(name, "a rank").numbers
    if not (low := places < 1).any():
        return
    groups, n_groups = groups_of(roles.table, keys)
    zeros = np.bincount(groups[places == 0], minlength=n_groups)
    if zeros.all() and zeros.mean() <= _MOST_TIED_FIRST and not (places < 0).any():
        return
    codes = ",".join(f"{code:g}" for code in np.unique(places[low])[:3])
    raise DataError(f"The column {quoted(name)} has places below 1 ({codes}).").trying(
        Remedy("if that means the last place", last=codes),
        Remedy("if that means no place", missing=codes),
        *([LOWER] if zeros.all() else []),
    )


def _check_apart(data: Rankings, keys: list[str]) -> None:
    """Large ties at every place are several contests that were taken for one."""
    if not data.has_ties:
        return
    starts, sizes = data.blocks()
    n_blocks = len(np.unique(starts))
    first_sizes = sizes[data.offsets[:-1][data.lengths > 0]]
    if np.median(first_sizes) > _LARGEST_TEAM and n_blocks > _MOST_TEAMS * len(data):
        raise Nonsense(
            f"Most contests in {listed(keys)} have many winners, so each seems to be several. Name "
            f"the column that tells them apart, as in {typed(columns='contest=NAME')}."
        )


def _direction_of_scores(roles: Roles) -> Better:
    """In many games the lowest score wins, but not on a benchmark."""
    name = roles.taken["rating"]
    if roles.options.better is None and roles.keys[roles.taken["contest"]] not in TASKS:
        error = DataError(
            f"The file does not say whether a high {quoted(name)} wins, or a low one."
        )
        raise error.trying(HIGHER, LOWER)
    return "higher"


LAYOUT = Layout(
    _propose,
    Evidence.SIGNATURE,
    kinds=["rankings"],
    roles=["contest", "item", "label", "rank", "rating"],
)
