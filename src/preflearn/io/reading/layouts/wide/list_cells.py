"""One column whose cells each list items, best first."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from preflearn.data import Rankings
from preflearn.data.ragged import counting, rows_of
from preflearn.data.spellings import keyword
from preflearn.errors import DataError, Remedy, quoted
from preflearn.io.reading.layouts.people import rankings_of
from preflearn.io.reading.layouts.wide.question import Question
from preflearn.io.reading.layouts.wide.titles import direction_of_places
from preflearn.io.reading.lists import list_separator, lists_in_cells
from preflearn.io.reading.nonsense import Nonsense
from preflearn.io.reading.numbers import ranked_rows
from preflearn.io.reading.options import refuse_option
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.table import texts_of
from preflearn.io.reading.values import is_number

# In a list of items each label is used several times, and in a comment few are.
_FEWEST_USES = 2
_HEADINGS = ("ranking", "ordering")


def question_of(name: str, *, is_likely: bool = True) -> Question:
    return Question(name, [name], None, _read, is_likely)


def questions(roles: Roles) -> Iterator[Question]:
    """The columns that are headed as a ranking, or whose cells have separators."""
    table = roles.table.sample()
    headed = roles.find("ranking")
    for name in roles.free():
        if table.headings[name].question or not table.is_text(name):
            continue
        texts = [str(text) for text in table.cells[name].cat.categories]
        has_lists = texts and list_separator(texts) and not all(map(is_number, texts))
        if name == headed or has_lists:
            is_wanted = roles.options.kind not in ("ratings", "clicks")
            yield question_of(name, is_likely=is_wanted and _is_likely(table.cells[name].dropna()))


def guesses(roles: Roles) -> Iterator[Remedy]:
    """Lists that differ in their items may be short rankings, unless they are ticked boxes."""
    table = roles.table.sample()
    for question in questions(roles):
        try:
            found = lists_in_cells(table.cells[question.title].dropna())
        except DataError:
            continue
        codes = found.labels.cat.codes.to_numpy()
        follows = np.ones(len(codes), dtype=bool)
        follows[found.offsets[:-1]] = False
        pairs = set(zip(codes[:-1][follows[1:]], codes[1:][follows[1:]], strict=True))
        # Ticked boxes are always listed in the same order.
        is_ordered = any((second, first) in pairs for first, second in pairs)
        if is_ordered and len(codes) >= _FEWEST_USES * len(found.labels.cat.categories):
            columns = f"ranking={question.title}"
            yield Remedy("if each cell lists items, best first", columns=columns)


def _is_likely(column: pd.Series) -> bool:
    if keyword(column.name) in _HEADINGS:
        return True
    if column.astype(str).str.contains(r"[^\s>]\s*>\s*[^\s>]").mean() > 0.5:
        return True
    try:
        found = lists_in_cells(column)
    except DataError:
        return False
    n = len(found.labels.cat.categories)
    if n < 2 or (np.diff(found.offsets) != n).any():
        return False
    return column.nunique() > 1 or str(column.iloc[0]).endswith(";")


def _read(question: Question, roles: Roles) -> Rankings:
    table = roles.table
    options = roles.options
    (name,) = question.columns
    refuse_option("last", options.last, "ranks and scores")
    column = table.cells[name] if table.is_text(name) else table.labels(name)
    rows, items = lists_in_cells(_with_separators(column)).encoded(options)
    if len(rows.entries) == len(column) and keyword(name) in _HEADINGS and _are_run_together(items):
        raise Nonsense(
            f"The lists in {quoted(name)} seem to have no separator. Write them as in A>B>C."
        )
    if options.kind != "orderings" and all(is_number(str(item)) for item in items):
        separator = list_separator([str(text) for text in texts_of(column)[1].tolist()])
        if separator not in (">", "≻", "="):
            raise DataError(
                f"The lists in {quoted(name)} are numbers, which could be ranks or items. Ranks "
                "need a column for each item, and every row needs all its separators."
            ).trying(Remedy("if they are items, best first", kind="orderings"))
    first = "best"
    if direction_of_places(roles, name) == "higher":
        first = "worst"
        lengths = np.diff(rows.offsets)
        places = counting(lengths) if rows.given is None else rows.given
        rows = ranked_rows(rows_of(rows.offsets), rows.entries, -1.0 * places, len(lengths))
    table.notes.append(f"Orderings: each cell of {quoted(name)} lists items, {first} first.")
    data = rankings_of(roles, rows, items, options.unranked)
    data.open_ended = options.items is None and options.unranked == "below"
    return data


def _with_separators(column: pd.Series) -> pd.Series:
    """Lists such as "A-B-C" or "CAB" are taken apart if all have the same parts, once each."""
    if list_separator([str(column.iloc[0])]):
        return column
    codes, texts = pd.factorize(column)
    for joint in ("-", " ", ""):
        lists = [str(text).split(joint) if joint else list(str(text)) for text in texts]
        items = sorted(set(lists[0]))
        if len(lists) > 1 and "<" not in items and all(sorted(each) == items for each in lists):
            joined = [";".join(each) for each in lists]
            return pd.Series(pd.Categorical.from_codes(codes, joined), name=column.name)
    return column


def _are_run_together(items: pd.Index) -> bool:
    """Whether several labels have the same letters in another order."""
    letters = ["".join(sorted(str(item))) for item in items]
    return len(set(letters)) < len(letters)
