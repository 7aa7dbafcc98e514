"""Which columns of a table with a row for each assessor hold the preferences."""

import re
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.data.spellings import CLOCKS, keyword, names_weights
from preflearn.errors import DataError, listed, quoted
from preflearn.io.reading.lists import list_separator, lists_in_cells
from preflearn.io.reading.options import ReadOptions, option
from preflearn.io.reading.roles import Roles, place_of
from preflearn.io.reading.table import Table
from preflearn.io.reading.values import is_number, word_list
from preflearn.io.reading.weights import weight_columns

_PERSONAL_FACTS = {
    *word_list("age group gender sex student customer visitor worker voter"),
    *CLOCKS,
}
# A column holds measures if under a tenth of its numbers could be ranks, or points on such a scale.
_USUAL_SCALE = 10


class Question(NamedTuple):
    """Columns that belong together: one for each item, one for each place, or one of lists."""

    title: str
    layout: Literal["items", "places", "lists"]
    columns: list[str]


def is_personal_fact(key: str) -> bool:
    """Whether a heading usually describes the assessor, though it could name an item."""
    return key in _PERSONAL_FACTS or names_weights(key)


def choose_question(table: Table, roles: Roles, options: ReadOptions) -> Question | None:
    """The columns that the options name, or the only ones that can hold preferences."""
    sample = table.sample()
    if "ranking" in roles.given or len(roles.listed) == 1:
        return Question("", "lists", [roles.given.get("ranking") or roles.listed[0]])
    if roles.listed:
        return _as_places(sample, "", roles.listed, options) or Question("", "items", roles.listed)
    questions = _questions(sample, roles, options)
    likely = [question for question in questions if _is_likely(sample, question, options)]
    if options.question is not None:
        return _asked_for(str(options.question), likely, questions, roles)
    plain = Question("", "items", [] if table.survey else _item_columns(sample, roles, options))
    # Headings such as "Potato [red]" may only look like a survey's.
    grouped = {name for question in likely for name in question.columns}
    if grouped and grouped < set(plain.columns) and _is_likely(sample, plain, options):
        return plain
    if len(likely) > 1:
        titles = "".join(f"\n  {n}: {quoted(each.title)}" for n, each in enumerate(likely, 1))
        raise DataError(
            f"The file has {len(likely)} such questions. Choose one by its number or by words "
            f"from its title, as in {option('question', '1')}:{titles}"
        )
    if likely:
        return likely[0]
    headless = not any(heading.name for heading in table.headings.values())
    if headless and len(roles.free()) > 1 and not _share_of_numbers(sample, roles.free()):
        return Question("", "places", roles.free())
    if plain.columns and options.kind == "orderings":
        _check_no_ids(sample, plain.columns)
        return plain._replace(layout="places")
    if plain.columns:
        return plain
    grids = [question for question in questions if question.layout == "items"]
    named = [question for question in questions if question.title == roles.find("ranking")]
    if len(grids) == 1 or named or len(questions) == 1:
        return (named or grids or questions)[0]
    if grids:
        raise DataError(
            f"None of the questions {listed([each.title for each in grids])} is clearly a "
            f"ranking. Choose one with {option('question', 'WORDS')}."
        )
    return None


def has_question(table: Table, roles: Roles, options: ReadOptions) -> bool:
    """Whether any free columns are headed or written like a ranking question."""
    sample = table.sample()
    return any(_is_likely(sample, each, options) for each in _questions(sample, roles, options))


def _questions(table: Table, roles: Roles, options: ReadOptions) -> list[Question]:
    """Every group of columns that could be read, in the file's order."""
    groups: dict[str, list[str]] = {}
    for name in roles.free():
        groups.setdefault(table.headings[name].question, []).append(name)
    questions = []
    for title, names in groups.items():
        placed = [name for name in names if place_of(table.headings[name].label)]
        if len(placed) > 1 and (question := _as_places(table, title, placed, options)):
            questions.append(question)
        elif title:
            names = [name for name in names if not _is_comment(table, name)]
            names = _without_weights(table, names, options)
            if len(names) > 1 and _share_of_numbers(table, names) > 0.5:
                questions.append(Question(title, "items", names))
    headed = roles.find("ranking")
    for name in filter(table.is_text, groups.get("", [])):
        texts = [str(text) for text in table.cells[name].cat.categories]
        separator = texts and list_separator(texts)
        if name == headed or (separator and not all(map(is_number, texts))):
            questions.append(Question(name, "lists", [name]))
    return sorted(questions, key=lambda question: table.names.index(question.columns[0]))


def _as_places(table: Table, title: str, names: list[str], options: ReadOptions) -> Question | None:
    """The columns in order of place, if their cells name items."""
    labels = [table.headings[name].label for name in names]
    places = [place_of(label) or 0 for label in labels]
    numeric = _share_of_numbers(table, names) > 0.5
    if options.kind in ("ratings", "clicks"):
        return None
    if not all(places):
        return Question(title, "places", names) if options.kind == "orderings" else None
    if numeric and re.fullmatch(r"(rank|choice|pref|preference|pick)\d+", keyword(labels[0])):
        if options.kind == "rankings":
            return None
        if options.kind is None:
            raise DataError(
                f"The numbers under {listed(labels, 3)} could be each item's rank, or the item at "
                f"each place. Add {option('kind', 'rankings')} or {option('kind', 'orderings')}."
            )
    if sorted(places) != list(range(1, len(names) + 1)):
        raise DataError(
            f"The columns {listed(names)} are not the places 1 to {len(names)}, once each. "
            f"Name those of one ranking with {option('columns', 'A,B,C')}."
        )
    return Question(title, "places", [name for _, name in sorted(zip(places, names, strict=True))])


def _check_no_ids(table: Table, names: list[str]) -> None:
    first, *rest = (set(table.cells[name].dropna().astype(str)) for name in names)
    if len(first) == len(table) > 1 and len(rest) > 1 and not any(first & other for other in rest):
        raise DataError(
            f"{quoted(names[0])} could hold ids or each row's best item. Name the columns of the "
            f"ranking with {option('columns', 'A,B,C')}."
        )


def _without_weights(table: Table, names: list[str], options: ReadOptions) -> list[str]:
    """A column of weights that was added after a grid seems to stand under its question."""
    doubtful = np.array([names_weights(name) for name in names], dtype=bool)
    if not doubtful.any():
        return names
    numbers = matrix_of(table, names)
    if options.kind in ("ratings", "clicks"):
        has_fractions = (2 * numbers % 1 > 0).any(axis=0)
        return list(compress(names, ~(doubtful & has_fractions)))
    return list(compress(names, are_items(numbers, doubtful, options)))


def _is_comment(table: Table, name: str) -> bool:
    return "please specify" in table.headings[name].label.lower() and table.is_text(name)


def _share_of_numbers(table: Table, names: list[str]) -> float:
    parsed = [table.parse(name, "a rating") for name in names]
    n_numbers = sum(np.count_nonzero(~np.isnan(column.numbers)) for column in parsed)
    n_texts = sum(np.count_nonzero(column.unread) for column in parsed)
    return float(n_numbers / max(1, n_numbers + n_texts))


def matrix_of(table: Table, names: list[str]) -> Array:
    """The numbers in some columns, with NaN for anything else."""
    return np.array([table.parse(name, "a rating").numbers for name in names]).T


def _is_likely(table: Table, question: Question, options: ReadOptions) -> bool:
    """Rating grids, tick boxes and comments come in the same shapes as rankings."""
    if options.kind in ("ratings", "clicks"):
        return question.layout == "items" and bool(question.title)
    if question.layout == "items":
        ranks = np.sort(matrix_of(table, question.columns), axis=1)
        ranks = ranks[~np.isnan(ranks[:, 0])]
        outside = (ranks < 1) | (ranks > len(question.columns))
        faulty = outside.any(axis=1) | (ranks[:, 1:] == ranks[:, :-1]).any(axis=1)
        return bool(2 * faulty.sum() < len(faulty) and (ranks > 1).any())
    if question.layout == "places" or keyword(question.title) in ("ranking", "ordering"):
        return True
    column = table.cells[question.title].dropna()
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
        return Question(wanted, "items", prefixed)
    titles = [question.title for question in matches or likely or questions]
    raise DataError(
        f"{'Several questions match' if matches else 'No question matches'} {quoted(wanted)}. "
        f"The file has {listed(titles, 12) or 'no titled questions'}."
    )


def _item_columns(table: Table, roles: Roles, options: ReadOptions) -> list[str]:
    """The columns of a plain table that are not about the assessor."""
    names = roles.free()
    if options.kind in ("ratings", "clicks"):
        # Unlike ranks, such numbers cannot show that "Weight" is an item.
        weights = weight_columns(table, roles)
        names = [name for name in names if name not in weights]
    if options.kind == "orderings":
        names = [name for name in names if name not in table.facts]
        names = [name for name in names if not is_personal_fact(roles.keys[name])]
    if options.kind == "orderings" or len(names) < 2:
        return names if len(names) > 1 else []
    if len(table) == 1 and _share_of_numbers(table, names) < 0.5:
        return []
    parsed = [table.parse(name, "a rating") for name in names]
    ranks = np.array([column.numbers for column in parsed]).T
    text = np.array([column.unread for column in parsed]).T
    kept = np.ones(len(names), dtype=bool)
    if len(table) > 1:
        # A few words among numbers are mistakes, which are reported later.
        kept = np.count_nonzero(text, axis=0) <= 2 * (~np.isnan(ranks)).sum(axis=0)
        if options.kind not in ("ratings", "clicks"):
            kept &= ~_are_measures(ranks, int(kept.sum()))
    # A column that comes from a folder's name has to prove that it is an item.
    stored = np.flatnonzero(kept & [name not in table.facts for name in names])
    for at in np.setdiff1d(np.flatnonzero(kept), stored):
        kept[at] = is_an_item(ranks[:, [at, *stored]], 0)
    names = list(compress(names, kept))
    ranks = ranks[:, kept]
    facts = np.array([is_personal_fact(roles.keys[name]) for name in names], dtype=bool)
    names = list(compress(names, are_items(ranks, facts, options)))
    return names if len(names) > 1 else []


def are_items(ranks: Array, facts: Array, options: ReadOptions) -> Array:
    """Every column but those named like facts, unless their numbers show them to be ranks."""
    items = ~facts
    doubtful = [at for at in np.flatnonzero(facts) if _could_be_ranks(ranks[:, at], len(facts))]
    for at in doubtful:
        items[at] = not (ranks[:, [at]] == ranks[:, ~facts]).any()
    if options.kind not in ("ratings", "clicks"):
        # An item may tie with another. Then it is missed by the ranks that go past the rest.
        for at in doubtful:
            items[at] |= (ranks[:, items] > items.sum()).any()
    return items


def _could_be_ranks(numbers: Array, n_items: int) -> bool:
    return not ((numbers < 1) | (numbers > n_items) | (numbers > np.floor(numbers))).any()


def _are_measures(numbers: Array, n_items: int) -> Array:
    """The columns in which no number could be a rank, such as ages. Those close by are mistakes."""
    in_range = (numbers >= 1) & (numbers <= max(_USUAL_SCALE, n_items))
    whole_or_half = 2 * numbers == np.floor(2 * numbers)
    n_possible = (in_range & whole_or_half).sum(axis=0)
    n_filled = (~np.isnan(numbers)).sum(axis=0)
    return np.asarray((n_filled > 1) & (10 * n_possible < n_filled) & (numbers > 0).any(axis=0))


def is_an_item(ranks: Array, column: int) -> bool:
    """Whether a column named like "Time" or "Weight" has the ranks that the others lack."""
    own = ranks[:, column, None]
    others = np.delete(ranks, column, axis=1)
    if not _could_be_ranks(own, ranks.shape[1]) or (own == others).any():
        return False
    return bool((own < others).any())
