"""Comparisons of two sides, with an outcome, scores, ranks or counts of wins."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, tables
from preflearn.data.labels import encode
from preflearn.data.spellings import keyword
from preflearn.errors import DataError, Remedy, counted, listed, quoted, typed
from preflearn.io.reading.layouts.base import Evidence, Layout, Proposal
from preflearn.io.reading.layouts.comparing import compared_items, comparisons, keep_known
from preflearn.io.reading.layouts.graded import (
    Details,
    details_in_words,
    details_of_scores,
    details_of_shares,
    leads_on_scale,
    stated_margins,
)
from preflearn.io.reading.layouts.outcomes import (
    A_WINS,
    B_WINS,
    TIE,
    UNKNOWN,
    Sides,
    flagged_outcomes,
    flagged_shares,
    outcomes_of_leads,
    stated_outcomes,
)
from preflearn.io.reading.layouts.side_columns import (
    ORDERED,
    beside,
    find_sides,
    has_usual_headings,
)
from preflearn.io.reading.layouts.winners import take_winners
from preflearn.io.reading.numbers import positions_in
from preflearn.io.reading.options import Better, values_of
from preflearn.io.reading.roles import MODELS, Roles
from preflearn.io.reading.screening import blank, has_value
from preflearn.io.reading.table import codes_of
from preflearn.io.reading.values import MISSING, word_list

_SCORES = ["score", "goals", "goal", "gols", "goles", "tore", "points", "pts", "runs", "teamscore"]
_WINS = ["wins", "win", "won", "winner", "votes"]
_CHOSEN = ["selected", "chosen", "preferred", "better"]
_SPEAKS_OF_OUTCOME = re.compile("winner|outcome|result|verdict|choice|prefer|judge?ment|decision")
# Beside the sides' own scores, a column with such a heading adds nothing.
_SUMMARIES = ("score", "ft", "label")
_DROP = Remedy("to leave out such rows", drop_unknown=True)
_LEADS = ("lead_a", "lead_b")
_MOST_CODES = 3
_MOST_JUDGED = 10


def _propose(roles: Roles) -> Iterator[Proposal]:
    named = roles.given.keys() & {"a", "outcome", "score_a", "wins_a", *_LEADS}
    if not named and take_winners(roles.copy()):
        return
    rivals: list[Proposal] = []
    for sides in find_sides(roles):
        own = roles.copy()
        own.taken |= {"a": sides.a, "b": sides.b}
        rivals += _with_results(own, sides)
        # Of home_club and home_coach, nothing says which is meant.
        if rivals and has_usual_headings(roles, sides):
            break
    yield from rivals
    if rivals:
        return
    if (sides_found := next(find_sides(roles), None)) and (named or roles.options.kind):
        yield Proposal("two sides", Evidence.FAINT, roles, partial(_ask_who_won, sides_found))


def _with_results(roles: Roles, sides: Sides) -> Iterator[Proposal]:
    """A proposal for the columns that say who won. There are several if outcomes disagree."""

    def taking(**columns: str) -> Roles:
        own = roles.copy()
        own.taken |= columns
        return own

    asked = roles.given.keys() & {"outcome", "score_a", "wins_a"}
    score_a, score_b = beside(roles, sides, "score", _SCORES)
    wins_a, wins_b = beside(roles, sides, "wins", _WINS + _CHOSEN)
    rank_a, rank_b = beside(roles, sides, "rank", ["rank"])
    outcome = _outcome_column(roles, sides, has_scores=bool(score_a and score_b))
    strong = partial(Proposal, evidence=Evidence.SIGNATURE)
    if leads := {end: roles.given[end] for end in _LEADS if end in roles.given}:
        yield strong("a scale", roles=taking(**leads), read=partial(_led, sides))
    elif outcome and ("outcome" in asked or not asked):
        yield strong("two sides", roles=taking(outcome=outcome), read=partial(_stated, sides))
    elif wins_a and wins_b and "score_a" not in asked:
        own = taking(wins_a=wins_a, wins_b=wins_b)
        yield strong("counts by pair", roles=own, read=partial(_counted, sides))
    elif score_a and score_b and "wins_a" not in asked:
        own = taking(score_a=score_a, score_b=score_b)
        yield strong("two scores", roles=own, read=partial(_scored, sides, "higher"))
    elif wins_a or wins_b:
        own = taking(wins_a=wins_a) if wins_a else taking(wins_b=str(wins_b))
        yield strong("two sides", roles=own, read=partial(_flagged, sides))
    elif verdicts := _verdicts(roles, sides):
        for name in verdicts:
            pin = Remedy("to go by it", columns=f"outcome={name}")
            yield strong(name, roles=taking(outcome=name), read=partial(_stated, sides), pin=pin)
    elif rank_a and rank_b and _are_judged(roles, rank_a):
        own = taking(score_a=rank_a, score_b=rank_b)
        yield strong("two ranks", roles=own, read=partial(_scored, sides, "lower"))
    elif margin := roles.find("margin"):
        yield strong("a scale", roles=taking(margin=margin), read=partial(_ask_who_leads, sides))


def _outcome_column(roles: Roles, sides: Sides, *, has_scores: bool) -> str | None:
    """Of the columns with a usual heading, the first whose cells are outcomes."""
    if "outcome" in {*roles.given, *roles.unwanted}:
        return roles.given.get("outcome")
    names = roles.usual("outcome")
    if has_scores:
        names = [name for name in names if roles.keys[name] not in _SUMMARIES]
    understood = [name for name in names if _has_outcomes(roles, sides, name)]
    if understood or has_scores or not has_usual_headings(roles, sides):
        return next(iter(understood), None)
    # Its cells will be asked about, unless it is a score that another column explains.
    is_explained = names and roles.keys[names[0]] in _SUMMARIES and _verdicts(roles, sides)
    return None if is_explained else next(iter(names), None)


def _verdicts(roles: Roles, sides: Sides) -> list[str]:
    """The columns with less usual headings, such as g1_winner, whose cells are outcomes."""
    names = [name for name in roles.free() if _SPEAKS_OF_OUTCOME.search(roles.keys[name])]
    return [name for name in names if _has_outcomes(roles, sides, name)]


def _has_outcomes(roles: Roles, sides: Sides, name: str) -> bool:
    try:
        return bool((stated_outcomes(roles.table.sample(), sides, name) != UNKNOWN).mean() > 0.5)
    except DataError:
        return True


def _are_judged(roles: Roles, rank: str) -> bool:
    """Whether ranks are a judge's of a few items at a time, and not a league's of all."""
    return bool(np.nanmax(roles.table.sample().parse(rank).numbers, initial=0) <= _MOST_JUDGED)


def _guess(roles: Roles) -> Iterator[Remedy]:
    """Two columns with the same labels may be sides, whatever their headings."""
    for sides in find_sides(roles, by_cells=True):
        both = f"a={sides.a},b={sides.b}"
        others = [name for name in roles.free() if name not in sides.names]
        if not roles.table.headings[sides.a].name:
            return
        for name in others:
            if roles.table.is_text(name) and _has_outcomes(roles, sides, name):
                yield Remedy("if these are sides and who won", columns=f"{both},outcome={name}")
            elif len(others) == 1 or _SPEAKS_OF_OUTCOME.search(roles.keys[name]):
                for end, side in zip("ab", sides.names, strict=True):
                    meaning = f"if 1 means that {quoted(side)} won"
                    yield Remedy(meaning, columns=f"{both},wins_{end}={name}")
        if not others:
            columns = f"winner={sides.a},loser={sides.b}"
            yield Remedy("if the first is preferred to the second", columns=columns)


def _ask_who_won(sides: Sides, roles: Roles) -> Comparisons:
    raise DataError(
        f"The columns {listed(sides.names)} are two sides, but none says who won. Name it with "
        f"{typed(columns='outcome=NAME')}, or name score_a and score_b."
    )


def _stated(sides: Sides, roles: Roles) -> Comparisons:
    name = roles.taken["outcome"]
    if all(scores := beside(roles, sides, "score", _SCORES)):
        _leave_out_unplayed(roles, [name, *filter(None, scores)])
    outcomes = stated_outcomes(roles.table, sides, name, values_of(roles.options.tie))
    remedies = _meanings_of_codes(roles, sides, outcomes) if (outcomes == UNKNOWN).any() else []
    details = details_in_words(roles, sides, name)
    return _known(sides, roles, outcomes, name, details, *remedies)


def _meanings_of_codes(roles: Roles, sides: Sides, outcomes: Array) -> list[Remedy]:
    """Outcomes that are not understood may be flags of one side's win, or a word for a tie."""
    name = roles.taken["outcome"]
    column = roles.table.labels(name)
    if (flagged_outcomes(column) != UNKNOWN).mean() > 0.9:
        return [
            Remedy(f"if 1 means that {quoted(side)} won", columns=f"outcome=,wins_{end}={name}")
            for end, side in zip("ab", sides.names, strict=True)
        ]
    numbers = roles.table.parse(name).numbers
    if len(np.unique(numbers[~np.isnan(numbers)])) > _MOST_CODES or (numbers < 0).any():
        return _directions(sides, name, "outcome=,")
    codes = [str(code).removesuffix(".0") for code in column[outcomes == UNKNOWN].dropna().unique()]
    # If only one side's word is understood, the other word is no tie.
    if 0 < len(codes) <= _MOST_CODES and _has_both_sides(outcomes):
        ties = [code for code in codes if keyword(code) not in ("error", "invalid", "na", "nan")]
        return [Remedy("if that is a tie", tie=",".join(ties))] if ties else []
    return []


def _directions(sides: Sides, name: str, before: str) -> list[Remedy]:
    return [
        Remedy(f"if high numbers favour {quoted(side)}", columns=f"{before}{role}={name}")
        for role, side in zip(_LEADS, sides.names, strict=True)
    ]


def _ask_who_leads(sides: Sides, roles: Roles) -> Comparisons:
    name = roles.taken["margin"]
    error = DataError(f"The file does not say which side a high {quoted(name)} favours.")
    raise error.trying(*_directions(sides, name, ""))


def _led(sides: Sides, roles: Roles) -> Comparisons:
    name = roles.taken.get("lead_a") or roles.taken["lead_b"]
    leads = leads_on_scale(roles, name) * (1 if "lead_a" in roles.taken else -1)
    return _known(sides, roles, outcomes_of_leads(leads), name, {"margin": np.abs(leads)})


def _has_both_sides(outcomes: Array) -> bool:
    return bool((outcomes == A_WINS).any() and (outcomes == B_WINS).any())


def _flagged(sides: Sides, roles: Roles) -> Comparisons:
    name = roles.taken.get("wins_a") or roles.taken["wins_b"]
    shares = flagged_shares(roles.table.labels(name))
    outcomes = outcomes_of_leads(shares - 0.5)
    if "wins_a" not in roles.taken:
        outcomes[outcomes != UNKNOWN] *= -1
    return _known(sides, roles, outcomes, name, details_of_shares(shares))


def _scored(sides: Sides, usual: Better, roles: Roles) -> Comparisons:
    names = [roles.taken["score_a"], roles.taken["score_b"]]
    _leave_out_unplayed(roles, names)
    a, b = positions_in(roles, names, usual, "a score").T
    outcomes = (a < b).view(np.int8) - (a > b).view(np.int8)
    outcomes[np.isnan(a) | np.isnan(b)] = UNKNOWN
    roles.table.notes.append(f"The {roles.better} of {listed(names)} wins.")
    details = details_of_scores(a, b) if usual == "higher" else {}
    return _known(sides, roles, outcomes, names[0], details)


def _leave_out_unplayed(roles: Roles, results: list[str]) -> None:
    """A list of fixtures ends in games that have neither side's score yet."""
    table = roles.table
    is_blank = (table.cells[name].isna() | has_value(table, name, MISSING) for name in results)
    played = np.flatnonzero(~np.all(list(is_blank), axis=0))
    if len(played) and (n_left := len(table) - played[-1] - 1):
        table.notes.append(f"Left out {counted(int(n_left), 'game')} with no result yet.")
        table.keep(np.arange(played[-1] + 1))


def _known(
    sides: Sides, roles: Roles, outcomes: Array, name: str, details: Details, *ways: Remedy
) -> Comparisons:
    unknown = outcomes == UNKNOWN
    # If only one side's word is understood, the rows that are left would all be its wins.
    if unknown.any() and (
        _has_both_sides(outcomes) or roles.table.cells[name][unknown].isna().all()
    ):
        ways += (_DROP,)
    known = keep_known(roles, unknown, name, *ways)
    outcomes = outcomes[known]
    details = {role: column[known] for role, column in details.items()}
    if "margin" in details:
        # The word for a tie has no degree.
        details["margin"] = np.where(outcomes == TIE, 0.0, details["margin"])
    elif "win_share" in details:
        details["win_share"] = np.where(outcomes == TIE, 0.5, details["win_share"])
    elif "score_a" not in roles.taken:
        details |= stated_margins(roles, outcomes, beside(roles, sides, "score", _SCORES))
    if sides.marks[1] == "opponent":
        once = _keep_each_game_once(roles, sides, outcomes)
        outcomes = outcomes[once]
        details = {role: column[once] for role, column in details.items()}
    counts = roles.table.numbers(count, "a count") if (count := roles.take("count")) else None
    return _from_sides(sides, roles, outcomes, counts, details)


def _keep_each_game_once(roles: Roles, sides: Sides, outcomes: Array) -> Array | slice:
    """A log by team and opponent has each game twice if every row has its mirror image."""
    table = roles.table
    (a, b), _ = encode(table.ids(*sides.names))
    own = np.column_stack([a, b, outcomes])[a < b]
    mirrored = np.column_stack([b, a, -outcomes])[a > b]
    if not np.array_equal(own[np.lexsort(own.T)], mirrored[np.lexsort(mirrored.T)]):
        return slice(None)
    table.notes.append(f"Left out {counted(len(mirrored), 'row')} with a game from its other side.")
    table.keep(a <= b)
    return np.asarray(a <= b)


def _counted(sides: Sides, roles: Roles) -> Comparisons:
    """A row for each pair becomes a row for each outcome that occurred."""
    table = roles.table
    roles.take("ties")
    roles.take("total", ["rij", "nij", "total", "games", "n"])
    outcomes = {"wins_a": A_WINS, "wins_b": B_WINS, "ties": TIE}
    outcomes = {role: outcome for role, outcome in outcomes.items() if role in roles.taken}
    columns = [table.numbers(roles.taken[role], "a count") for role in outcomes]
    wins_a, wins_b = (tables.numbers(column, "a count") for column in columns[:2])
    games = (wins_a + wins_b).round(2)
    fractional = (wins_a % 1).any() and not (games % 1).any() and (wins_a * wins_b >= 0).all()
    shares = wins_a / np.maximum(wins_a + wins_b, 1e-9)
    if fractional:
        # All of a row's games go to the side that leads, which has its share of each.
        columns[:2] = pd.Series(games * (shares >= 0.5)), pd.Series(games * (shares < 0.5))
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
    details = {}
    if fractional:
        details["win_share"] = np.where(signs == TIE, 0.5, np.maximum(shares, 1 - shares)[rows])
    return _from_sides(sides, roles, signs, pd.Series(counts[rows, which]), details)


def _from_sides(
    sides: Sides, roles: Roles, outcomes: Array, counts: pd.Series | None, details: Details
) -> Comparisons:
    (a, b), items = compared_items(roles, "a", "b")
    is_same = codes_of(a) == codes_of(b)
    # Elsewhere it is a slip, but arenas do set a model against itself.
    if is_same.any() and not is_same.all() and roles.keys[sides.a].startswith(tuple(MODELS)):
        rows = counted(int(is_same.sum()), "row")
        roles.table.notes.append(f"Left out {rows} in which a model meets itself.")
        roles.table.keep(kept := ~is_same)
        details = {role: column[kept] for role, column in details.items()}
        counts = None if counts is None else counts[kept].reset_index(drop=True)
        # Freed, so that the names are found again.
        for role in ("a_name", "b_name"):
            roles.taken.pop(role, None)
        return _from_sides(sides, roles, outcomes[kept], counts, details)
    tables.refuse(is_same, b, "{} is compared with itself.")
    swapped = outcomes == B_WINS
    # Arithmetic, since a choice on a random mask is several times slower.
    shift = (codes_of(b) - codes_of(a)) * swapped
    columns = {
        role: pd.Series(pd.Categorical.from_codes(codes, dtype=a.dtype, validate=False))
        for role, codes in (("winner", codes_of(a) + shift), ("loser", codes_of(b) - shift))
    }
    columns["tie"] = pd.Series(outcomes == TIE)
    columns |= {role: pd.Series(column) for role, column in details.items()}
    if counts is not None:
        columns["count"] = counts
    ordered = sides.marks in ORDERED or roles.given.get("first") == sides.a
    if ordered:
        roles.taken["first"] = sides.a
    elif roles.take("first"):
        columns["first"] = roles.labels("first")
    data = comparisons(columns, roles, items)
    data.a_won = ~swapped
    if ordered:
        # 1 where side a won, and -1 where the sides were swapped.
        data.first = 1 - 2 * swapped.view(np.int8)
        if neutral := roles.take("neutral"):
            blank(roles.table, [neutral], MISSING)
            data.first[tables.truths(roles.table.cells[neutral])] = 0
    return data


LAYOUT = Layout(
    _propose,
    Evidence.SIGNATURE,
    kinds=["comparisons"],
    roles=word_list(
        "a b outcome score_a score_b wins_a wins_b ties first neutral margin lead_a lead_b"
    ),
    guess=_guess,
)
