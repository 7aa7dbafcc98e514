"""Tables with a row for each assessor, and one or more questions among their columns."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import compress

from preflearn.data import Preferences
from preflearn.errors import DataError, Remedy, listed, quoted
from preflearn.io.reading.layouts.ballot_rules import share_repeating
from preflearn.io.reading.layouts.base import Evidence, Layout, Proposal
from preflearn.io.reading.layouts.people import take_people, take_unnamed_ids
from preflearn.io.reading.layouts.wide import item_columns, list_cells, ovals, places
from preflearn.io.reading.layouts.wide.other_readings import RANKS, RATINGS
from preflearn.io.reading.layouts.wide.question import Question
from preflearn.io.reading.roles import Roles

_LONGEST_TITLE = 60


def _propose(roles: Roles) -> Iterator[Proposal]:
    take_people(roles)
    questions, evidence = _questions(roles)
    for number, question in enumerate(questions, 1):
        own = roles.copy()
        own.listed = question.columns
        own.listed_as = question.headed_by
        title = question.title[:_LONGEST_TITLE]
        pin = Remedy(quoted(question.title), question=number if question.is_likely else title)
        yield Proposal(question.title, evidence, own, partial(_read, question), pin)


def _read(question: Question, roles: Roles) -> Preferences:
    take_unnamed_ids(roles)
    roles.table.drop_empty(question.columns)
    if question.title and question.headed_by:
        roles.table.notes.append(f"The question is {quoted(question.title)}.")
    return question.read(question, roles)


def _questions(roles: Roles) -> tuple[list[Question], Evidence]:
    """The columns that the options name, or else those most like a question of the wanted kind."""
    if "ranking" in roles.given or len(roles.listed) == 1:
        name = roles.given.get("ranking") or roles.listed[0]
        return [list_cells.question_of(name)], Evidence.QUESTION
    if roles.listed:
        return [_question_of(roles, "", roles.listed)], Evidence.QUESTION
    found = list(ovals.questions(roles)) or list(places.questions(roles))
    rest = roles.copy()
    rest.aside.update(name for question in found for name in question.columns)
    found += [*item_columns.grids(rest), *list_cells.questions(rest)]
    whole = None if roles.options.kind == "orderings" else item_columns.whole_table(rest)
    grouped = {name for question in found if question.is_likely for name in question.columns}
    if whole is not None:
        parts = item_columns.blocks(roles, whole.columns)
        found += [part for part in parts if grouped.isdisjoint(part.columns)]
    number_of = {name: number for number, name in enumerate(roles.keys)}
    found.sort(key=lambda question: number_of[question.columns[0]])
    likely = [question for question in found if question.is_likely]
    if roles.options.question is not None:
        return [_asked_for(str(roles.options.question), likely, found, roles)], Evidence.QUESTION
    # Headings such as "Potato [red]" may only look like a survey's.
    if whole is not None and whole.is_likely and grouped and grouped < set(whole.columns):
        return [whole], Evidence.QUESTION
    if likely:
        return likely, Evidence.QUESTION
    grids = [question for question in found if question.headed_by == "items"]
    # People often give two items the same rank, where a form lets them.
    if asked := [grid for grid in grids if re.search(r"\brank", grid.title, re.IGNORECASE)]:
        return asked, Evidence.QUESTION
    n_titled = sum(bool(heading.question) for heading in roles.table.headings.values())
    is_survey = whole and not whole.is_likely and (len(grids) > 1 or n_titled > len(whole.columns))
    if (plain := places.whole_table(roles) or whole) and not is_survey:
        return [plain], Evidence.CELLS
    named = [question for question in found if question.title == roles.find("ranking")]
    if named or len(grids) == 1:
        return named or grids, Evidence.FAINT
    return [], Evidence.FAINT


def _question_of(roles: Roles, title: str, names: list[str]) -> Question:
    return places.question_of(roles, title, names) or item_columns.question_of(roles, title, names)


def _asked_for(
    wanted: str, likely: list[Question], questions: list[Question], roles: Roles
) -> Question:
    if wanted.isdecimal() and 1 <= int(wanted) <= len(likely):
        return likely[int(wanted) - 1]
    words = wanted.casefold().split()
    for pool in (likely, questions):
        titles = [question.title.casefold() for question in pool]
        fits = [wanted.casefold() in (title, title.partition(": ")[0]) for title in titles]
        if not any(fits):
            fits = [all(word in title for word in words) for title in titles]
        matches = list(compress(pool, fits))
        if len(matches) == 1:
            return matches[0]
    prefixed = [name for name in roles.free() if re.match(re.escape(wanted) + r"[\W_]", name)]
    if not matches and len(prefixed) > 1:
        return _question_of(roles, wanted, prefixed)
    titles = [question.title for question in matches or likely or questions]
    raise DataError(
        f"{'Several questions match' if matches else 'No question matches'} {quoted(wanted)}. "
        f"The file has {listed(titles, 12) or 'no titled questions'}."
    )


def _scales(roles: Roles) -> Iterator[Remedy]:
    """Words that label a grid's codes may be the steps of a scale, in any language."""
    table = roles.table.sample()
    grids: dict[str, list[str]] = {}
    for name in roles.table.steps:
        grids.setdefault(table.headings[name].question, []).append(name)
    for names in grids.values():
        if len(names) > 1:
            yield RANKS if share_repeating(table, names) < 0.1 else RATINGS


def _guess(roles: Roles) -> Iterator[Remedy]:
    take_people(roles)
    if not (grids := list(item_columns.grids(roles))):
        yield from _scales(roles)
    yield from places.guesses(roles)
    yield from list_cells.guesses(roles)
    if len(grids) > 1:
        for grid in grids:
            yield Remedy(
                quoted(grid.title), question=grid.title.partition(": ")[0][:_LONGEST_TITLE]
            )


LAYOUT = Layout(
    _propose,
    Evidence.QUESTION,
    kinds=["rankings", "orderings", "ratings", "clicks"],
    roles=["ranking"],
    options=["columns", "question"],
    guess=_guess,
)
