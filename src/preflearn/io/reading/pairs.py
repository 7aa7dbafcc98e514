"""Comparisons: winner and loser, or two sides with an outcome, scores or counts of wins."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, tables
from preflearn.data.spellings import keyword
from preflearn.errors import DataError, RowError, counted, listed, quoted
from preflearn.io.reading.items import shared_labels
from preflearn.io.reading.options import ReadOptions, option
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.table import Table, codes_of
from preflearn.io.reading.values import parse_numbers, word_list

# A row's outcome. The first three are the sign of side a's lead.
A_WINS = 1
TIE = 0
B_WINS = -1
UNKNOWN = 2

# Marks that tell two sides apart in headings. In these, the first side came first.
_ORDERED = [
    ("left", "right"),
    ("home", "away"),
    ("white", "black"),
    ("first", "second"),
    ("home", "visitor"),
]
_MARKS = [*_ORDERED, ("a", "b"), ("1", "2"), ("i", "j"), ("x", "y")]
_SIDE_NOUNS = word_list(
    "model team item player system option candidate side name id image product stimulus "
    "teamname modelname"
)
# The keywords of two sides' headings with their marks, in order of preference.
_SIDE_KEYS = [
    (form.format(noun=noun, mark=marks[0]), form.format(noun=noun, mark=marks[1]), marks)
    for marks in _MARKS
    for noun in ("", *_SIDE_NOUNS)
    for form in ("{noun}{mark}", "{mark}{noun}", "{noun}{mark}name", "{noun}{mark}id")
]
_SCORES = ["score", "goals", "points", "pts", "runs", "teamscore"]
_WINS = ["wins", "win", "won", "winner", "votes"]
_TIES = word_list(
    "tie tied draw drawn equal same both neither nopreference tiebothbad bothbad bothgood "
    "tiebothgood"
)
_RESULTS = {
    **dict.fromkeys(["1/2-1/2", "½-½", "0.5-0.5", "=", "a=b"], TIE),
    **dict.fromkeys([">", "a>b"], A_WINS),
    **dict.fromkeys(["<", "b>a"], B_WINS),
}


class Sides(NamedTuple):
    """Two columns of items, and the marks in their headings, such as "home" and "away"."""

    a: str
    b: str
    marks: tuple[str, str]

    @property
    def names(self) -> tuple[str, str]:
        return self.a, self.b


def read_pairs(table: Table, roles: Roles, options: ReadOptions) -> Comparisons | None:
    """The comparisons in a table, or None if it has no columns for them."""
    if "a" not in roles.given and roles.find("winner") and roles.find("loser"):
        return _winners_and_losers(table, roles, options)
    sides = _find_sides(roles)
    if sides is None:
        return None
    roles.taken |= {"a": sides.a, "b": sides.b}
    score_a, score_b = _beside(roles, sides, "score", _SCORES)
    wins_a, wins_b = _beside(roles, sides, "wins", _WINS)
    outcome = roles.find("outcome")
    asked = roles.given.keys()
    if (
        outcome
        and roles.keys[outcome] == "score"
        and score_a
        and score_b
        and "outcome" not in asked
    ):
        outcome = None
    if outcome and ("outcome" in asked or not asked & {"score_a", "wins_a"}):
        roles.taken["outcome"] = outcome
        outcomes = _stated_outcomes(table, sides, outcome)
    elif wins_a and wins_b and "score_a" not in asked:
        roles.taken |= {"wins_a": wins_a, "wins_b": wins_b}
        return _counted_wins(table, roles, sides, options)
    elif score_a and score_b and "wins_a" not in asked:
        roles.taken |= {"score_a": score_a, "score_b": score_b}
        outcome = score_a
        a, b = (table.numbers(name, "a score").astype(float) for name in (score_a, score_b))
        outcomes = np.sign(a - b).fillna(UNKNOWN).to_numpy(dtype=np.int8)
    elif wins_a:
        roles.taken["wins_a"] = outcome = wins_a
        outcomes = _flagged_outcomes(table.labels(outcome))
    elif "a" in asked or options.kind == "comparisons":
        raise DataError(
            f"The columns {listed(sides.names)} are two sides, but none says who won. Name it with "
            f"{option('columns', 'outcome=NAME')}, or name score_a and score_b."
        )
    else:
        roles.taken.clear()
        return None
    outcomes = outcomes[_keep_known(table, roles, outcomes == UNKNOWN, outcome, options)]
    counts = table.numbers(name, "a count") if (name := roles.take("count")) else None
    return _from_sides(table, roles, sides, outcomes, counts, options)


def _winners_and_losers(table: Table, roles: Roles, options: ReadOptions) -> Comparisons:
    for role in ("winner", "loser", "tie", "first", "count"):
        roles.take(role)
    names = [roles.taken["winner"], roles.taken["loser"]]
    if options.drop_unknown:
        empty = np.any([table.cells[name].isna() for name in names], axis=0)
        _keep_known(table, roles, empty, names[0], options)
    (winners, losers), items = shared_labels(table.ids(*names), options)
    columns = {"winner": winners, "loser": losers}
    columns |= {
        role: table.labels(roles.taken[role]) for role in ("tie", "first") if role in roles.taken
    }
    if "count" in roles.taken:
        columns["count"] = table.numbers(roles.taken["count"], "a count")
    return _comparisons(columns, roles, items)


def _comparisons(columns: dict[str, pd.Series], roles: Roles, items: pd.Index) -> Comparisons:
    if roles.take("assessor"):
        columns["assessor"] = roles.labels("assessor")
    return Comparisons(pd.DataFrame(columns, copy=False), items)


def _find_sides(roles: Roles) -> Sides | None:
    given = roles.given
    if "a" in given and "b" in given:
        for marks in _MARKS:
            if all(map(_is_marked, (roles.keys[given["a"]], roles.keys[given["b"]]), marks)):
                return Sides(given["a"], given["b"], marks)
        return Sides(given["a"], given["b"], ("a", "b"))
    free = {roles.keys[name]: name for name in roles.free()}
    for first, second, marks in _SIDE_KEYS:
        if first in free and second in free:
            return Sides(free[first], free[second], marks)
    a = free.get("player") or free.get("team")
    return Sides(a, free["opponent"], ("", "opponent")) if a and "opponent" in free else None


def _is_marked(key: str, mark: str) -> bool:
    return key.endswith(mark) or (len(mark) > 1 and key.startswith(mark))


def _beside(roles: Roles, sides: Sides, role: str, nouns: list[str]) -> list[str | None]:
    """Each side's column of scores or of wins, such as home_score and away_score."""
    found = []
    mark_a, mark_b = sides.marks
    for end, name, mark, other in (("a", sides.a, mark_a, mark_b), ("b", sides.b, mark_b, mark_a)):
        tags = (roles.keys[name], mark)
        names = [joined for tag in tags for noun in nouns for joined in (tag + noun, noun + tag)]
        # As in w_ij, and in football's FTHG: full-time home goals.
        names.append(f"w{mark}{other}" if role == "wins" else f"ft{mark[:1]}g")
        found.append(roles.find(f"{role}_{end}", names))
    return found


def _stated_outcomes(table: Table, sides: Sides, name: str) -> Array:
    """An outcome column names the winning side or else the winning item, all the way down."""
    column = table.labels(name)
    words = [str(word) for word in column.cat.categories]
    codes = codes_of(column)
    meanings = _meanings(sides, words)
    by_side: Array = np.array([*meanings, UNKNOWN], dtype=np.int8).take(codes)
    is_item = (table.labels(side).cat.categories.astype(str).isin(words) for side in sides.names)
    if not any(map(np.any, is_item)):
        return by_side
    by_item = np.where(by_side == TIE, TIE, UNKNOWN).astype(np.int8)
    for side, outcome in ((sides.a, A_WINS), (sides.b, B_WINS)):
        labels = table.labels(side)
        winners = np.append(labels.cat.categories.astype(str).get_indexer(words), -1)
        by_item[(winners[codes] == codes_of(labels)) & (winners[codes] >= 0)] = outcome
    known_sides = (by_side != UNKNOWN).sum()
    known_items = (by_item != UNKNOWN).sum()
    if known_sides != known_items or (by_side == by_item).all():
        return by_side if known_sides >= known_items else by_item
    # Under the headings a and b, the outcomes A and B are spelled as items, and not as sides.
    if any(word.lower() in sides.names and word not in sides.names for word in words):
        return by_item
    row = int(np.argmax(by_side != by_item))
    cause = "could name a side or an item. Rename the sides' columns, for example left and right."
    raise RowError([row + 1], f"{quoted(column.iloc[row])} {cause}", name)


def _meanings(sides: Sides, words: list[str]) -> list[int]:
    """The outcome that each word stands for, if it is no item."""
    known = dict.fromkeys(_TIES, TIE)
    for name, mark, outcome in zip(sides.names, sides.marks, (A_WINS, B_WINS), strict=True):
        for word in filter(None, (keyword(name), mark)):
            known |= {word + ending: outcome for ending in ("", "wins", "win", "won", "isbetter")}
    if sides.marks[0] == "home":
        known |= {"h": A_WINS, "d": TIE, "a": B_WINS}
    if sides.marks[1] == "opponent":
        known |= {"w": A_WINS, "win": A_WINS, "won": A_WINS, "d": TIE}
        known |= {"l": B_WINS, "loss": B_WINS, "lost": B_WINS}
    # Beside a 0, a 1 may mean "the second side" or "the first side won".
    if "0" in words and "2" not in words:
        known.pop("1", None)
    meanings = []
    for word in words:
        # Without its punctuation, -1 or 0.1 would pass for a side's number.
        signed = re.match(r"-|\d*[.,]\d", word)
        meaning = UNKNOWN if signed else known.get(keyword(word), UNKNOWN)
        if score := re.fullmatch(r"(\d{1,9}) ?[-–:] ?(\d{1,9})", word):
            meaning = int(np.sign(int(score[1]) - int(score[2])))
        meanings.append(_RESULTS.get(word.lower().replace(" ", ""), meaning))
    return meanings


def _flagged_outcomes(column: pd.Series) -> Array:
    """1 or true where the first side won, 0 or false where it lost, and a half for a tie."""
    words = [str(word).lower() for word in column.cat.categories]
    shares = {1.0: A_WINS, 0.5: TIE, 0.0: B_WINS}
    truths = {"true": A_WINS, "yes": A_WINS, "false": B_WINS, "no": B_WINS}
    meanings = [
        truths.get(word, shares.get(number, UNKNOWN))
        for word, number in zip(words, parse_numbers(words, european=False)[0], strict=True)
    ]
    return np.array([*meanings, UNKNOWN], dtype=np.int8).take(codes_of(column))


def _keep_known(
    table: Table, roles: Roles, unknown: Array, name: str, options: ReadOptions
) -> Array | slice:
    """Refuse the rows whose outcome is unknown, or drop and report them. Returns the rest."""
    if not unknown.any():
        return slice(None)
    cells = table.labels(name)[unknown]
    words = listed(cells.dropna().unique(), 3) if "score_a" not in roles.taken else ""
    what = f"{words} or empty" if words and cells.hasnans else words or "empty"
    if not options.drop_unknown or unknown.all():
        advice = f"To leave such rows out, add {option('drop_unknown')}."
        if unknown.all() or cells.astype(str).isin(["0", "0.0"]).any():
            advice = (
                "An outcome names a side, an item or a tie. If 1 means that the first side won "
                f"and 0 that it lost, add {option('columns', 'wins_a=NAME')}."
            )
        cause = f"the outcome is not understood ({what}). {advice}"
        raise RowError(np.flatnonzero(unknown) + 1, cause, name)
    games = rows = int(unknown.sum())
    if count := roles.taken.get("count") or roles.find("count"):
        games = int(table.numbers(count, "a count")[unknown].sum())
    table.notes.append(
        f"Dropped {counted(games, 'comparison')} in {counted(rows, 'row')} whose outcome is "
        f"unknown ({what})."
    )
    table.keep(~unknown)
    return ~unknown


def _counted_wins(table: Table, roles: Roles, sides: Sides, options: ReadOptions) -> Comparisons:
    """A row for each pair becomes a row for each outcome that occurred."""
    roles.take("ties")
    roles.take("total", ["rij", "nij", "total", "games", "n"])
    outcomes = {"wins_a": A_WINS, "wins_b": B_WINS, "ties": TIE}
    outcomes = {role: outcome for role, outcome in outcomes.items() if role in roles.taken}
    columns = [table.numbers(roles.taken[role], "a count") for role in outcomes]
    counts = np.column_stack(
        [
            tables.whole_counts(column) if column.any() else np.zeros(len(table))
            for column in columns
        ]
    )
    if "total" in roles.taken:
        total = table.numbers(roles.taken["total"], "a count")
        cause = "the wins and ties do not add up to {}. Name the ties with ties=NAME in columns."
        tables.refuse(counts.sum(axis=1) != total.to_numpy(), total, cause)
    rows, which = np.nonzero(counts)
    table.keep(rows)
    signs = np.array(list(outcomes.values()), dtype=np.int8)[which]
    return _from_sides(table, roles, sides, signs, pd.Series(counts[rows, which]), options)


def _from_sides(
    table: Table,
    roles: Roles,
    sides: Sides,
    outcomes: Array,
    counts: pd.Series | None,
    options: ReadOptions,
) -> Comparisons:
    (a, b), items = shared_labels(table.ids(sides.a, sides.b), options)
    tables.refuse(codes_of(a) == codes_of(b), b, "{} is compared with itself.")
    swapped = outcomes == B_WINS
    # Arithmetic, since a choice on a random mask is several times slower.
    shift = (codes_of(b) - codes_of(a)) * swapped
    columns = {
        role: pd.Series(pd.Categorical.from_codes(codes, dtype=a.dtype, validate=False))
        for role, codes in (("winner", codes_of(a) + shift), ("loser", codes_of(b) - shift))
    }
    columns["tie"] = pd.Series(outcomes == TIE)
    if counts is not None:
        columns["count"] = counts
    ordered = sides.marks in _ORDERED or roles.given.get("first") == sides.a
    if ordered:
        roles.taken["first"] = sides.a
    elif roles.take("first"):
        columns["first"] = roles.labels("first")
    data = _comparisons(columns, roles, items)
    if ordered:
        # 1 where side a won, and -1 where the sides were swapped.
        data.first = 1 - 2 * swapped.view(np.int8)
        if neutral := roles.take("neutral"):
            data.first[tables.truths(table.cells[neutral])] = 0
    return data
