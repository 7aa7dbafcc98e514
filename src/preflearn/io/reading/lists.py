"""Rankings as lists of items: in one cell, in a column for each place, or as best and worst."""

import ast
import csv
import json
import re
from collections.abc import Sequence
from functools import partial
from io import BytesIO
from itertools import repeat
from operator import contains
from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import tables
from preflearn.data.labels import EMPTY_CELL, encode
from preflearn.data.ragged import offsets_of, rows_of, take_rows
from preflearn.data.rank_rows import RankRows, check_no_repeats
from preflearn.data.spellings import keyword
from preflearn.data.threads import in_threads
from preflearn.errors import DataError, RowError, listed, quoted
from preflearn.io.reading.items import declared_items, shared_labels
from preflearn.io.reading.options import ReadOptions, option
from preflearn.io.reading.roles import Roles
from preflearn.io.reading.table import Table, codes_of, texts_of
from preflearn.io.reading.values import Coded, as_labels, joined

# What follows a label in a list: the end of the list, a worse item, or a tied one.
END = "\0"
THEN = "\1"
TIED = "\2"
_LISTS_AT_ONCE = 2**14
# A heading that ends in a number or a letter, such as variety_a.
_MARKED = re.compile(r"(.*?)(\d+|[a-z])")


class Lists(NamedTuple):
    """Like `RankRows`, with labels that are not yet checked.

    Lists that recur may stand once. `which` is then each row's list.
    """

    offsets: Array
    labels: pd.Series
    given: Array | None
    which: Array | None = None

    def encoded(self, options: ReadOptions) -> tuple[RankRows, pd.Index]:
        """Rows of item codes, and the items."""
        rows = rows_of(self.offsets)
        try:
            (labels,), items = shared_labels([self.labels], options)
        except RowError as error:
            where = self._rows_with(np.unique(rows[np.array(error.rows) - 1]))
            if error.cause == EMPTY_CELL:
                raise RowError(where, "an item in the list has no name.", error.column) from None
            raise RowError(where[:1], error.cause, error.column) from None
        entries = codes_of(labels).astype(np.int32)
        try:
            check_no_repeats(rows, entries, items)
        except RowError as error:
            raise RowError(self._rows_with(np.array(error.rows) - 1)[:1], error.cause) from None
        given = None if self.given is None else self.given.astype(np.int32)
        if self.which is None:
            offsets = self.offsets
        elif given is None:
            offsets, entries = take_rows(self.offsets, self.which, entries)
        else:
            offsets, entries, given = take_rows(self.offsets, self.which, entries, given)
        return RankRows(offsets, entries, given), items

    def _rows_with(self, lists: Array) -> Array:
        """The numbers of the rows that hold any of these lists."""
        return (lists if self.which is None else np.flatnonzero(np.isin(self.which, lists))) + 1


def split_lists(texts: Sequence[str], then: str = THEN, tied: str = TIED) -> Lists:
    """Take apart lists whose labels are joined by any of the characters in `then` and `tied`."""
    pieces = [texts[at : at + _LISTS_AT_ONCE] for at in range(0, len(texts), _LISTS_AT_ONCE)]
    signs = dict.fromkeys(then, THEN) | dict.fromkeys(tied, TIED)
    ends, coded = zip(*in_threads(partial(_split, signs=signs), pieces), strict=True)
    marks = np.concatenate(ends)
    offsets = np.append(0, np.flatnonzero(marks == ord(END)) + 1)
    if len(offsets) != len(texts) + 1:
        raise DataError("A list of items holds a NUL character, so the file is not plain text.")
    given = None
    if (ties := marks == ord(TIED)).any():
        # A tied item has the rank of the first in its block.
        opens_block = np.append(True, ~ties[:-1])
        block_starts = np.maximum.accumulate(np.where(opens_block, np.arange(len(marks)), 0))
        given = block_starts - offsets[rows_of(offsets)] + 1
    return Lists(offsets, pd.Series(as_labels(*joined(coded)), copy=False), given)


def _split(texts: Sequence[str], signs: dict[str, str]) -> tuple[Array, Coded]:
    """The mark after each label, and the labels."""
    text = END.join([*texts, ""])
    for sign, mark in signs.items():
        text = text.replace(sign, mark)
    content = np.frombuffer(text.encode(), np.uint8)
    after = np.flatnonzero(content <= ord(TIED))
    # With a label on each line, pandas needs no Python string for each. An x marks them as text.
    lines = np.append(np.frombuffer(f"x{THEN}".encode(), np.uint8), content)
    lines[2:][after] = ord(THEN)
    cells = pd.read_csv(
        BytesIO(lines.data),
        sep=TIED,
        lineterminator=THEN,
        quoting=csv.QUOTE_NONE,
        header=None,
        na_filter=False,
        skip_blank_lines=False,
        low_memory=False,
    )
    return content[after], Coded.of(cells[0].iloc[1:])


def list_separator(texts: Sequence[str]) -> str | None:
    """What separates the items in a column's cells: "[" for lists as code writes them."""
    if all(text.startswith("[") and text.endswith("]") for text in texts):
        return "["
    if all(text.endswith(";") for text in texts):
        return ";"
    return next((mark for mark in ">≻;|,=" if any(map(contains, texts, repeat(mark)))), None)


def lists_in_cells(column: pd.Series) -> Lists:
    """Read `A>B=C`, `A;B;C;` or `["A", "B"]` from a column with no empty cell."""
    if column.dtype == "category":
        # Rows may have been left out since the categories were found.
        (codes,), distinct = encode([column])
    else:
        codes, distinct = texts_of(column)
    texts = distinct.astype(str).tolist()
    separator = list_separator(texts) or ">"
    if separator in (">", "=") and not any(">" in text for text in texts):
        backwards = np.array(["<" in text[1:] for text in texts])
        tables.refuse(backwards[codes], column, "write {} with the best item first, as in A>B.")
    if separator == "[":
        texts = [_from_code(text) for text in texts]
        tables.refuse(np.array([not text for text in texts])[codes], column, "{} is not a list.")
        found = split_lists(texts)
    elif separator in ">≻=":
        found = split_lists(texts, ">≻", "=~")
    else:
        found = split_lists([text.removesuffix(separator) for text in texts], separator)
    return found._replace(labels=found.labels.rename(column.name), which=codes)


def _from_code(text: str) -> str:
    """A list in JSON or Python, in which an inner list is a tie. Empty if it is neither."""
    try:
        places = ast.literal_eval(text) if text.startswith(("['", "[['")) else json.loads(text)
    except (SyntaxError, ValueError, RecursionError):
        return ""
    # Nulls fill up a short list. Before its end, a null is an item with no name.
    while places and places[-1] is None:
        places = places[:-1]
    blocks = (place if isinstance(place, list) else [place] for place in places)
    return THEN.join(TIED.join(["" if x is None else str(x) for x in block]) for block in blocks)


def lists_by_place(table: Table, names: Sequence[str], options: ReadOptions) -> Lists:
    """Read a column for each place, best first."""
    codes, labels = _code_matrix(table, names)
    filled = codes >= 0
    if "NA" in labels:
        declared = declared_items(options)
        blank = codes == labels.get_loc("NA")
        precedes_an_item = (blank[:, :-1] & filled[:, 1:] & ~blank[:, 1:]).any()
        if declared is not None and "NA" not in declared:
            filled &= ~blank
        elif declared is None and not precedes_an_item:
            raise RowError(
                [int(np.argmax(blank.any(axis=1))) + 1],
                "'NA' only ever ends a list, so it could be an item or an empty cell. "
                f"List the items with {option('items', 'A,B,C')}.",
            )
    cells = pd.Series(pd.Categorical.from_codes(codes[filled], labels, validate=False))
    skips_a_place = (filled[:, 1:] & ~filled[:, :-1]).any()
    given = np.nonzero(filled)[1] + 1 if skips_a_place else None
    return Lists(offsets_of(filled.sum(axis=1)), cells, given)


def best_and_worst(table: Table, roles: Roles) -> Lists:
    """Read a set of items, and the best and worst of it. The rest are tied between the two."""
    names = roles.listed or _set_columns(table, roles)
    roles.listed = names
    codes, labels = _code_matrix(table, names)
    filled = codes >= 0
    marks = _marks([roles.keys[name] for name in names])
    best, worst = (
        _chosen(table.labels(roles.taken[end]), codes, labels, marks) for end in ("best", "worst")
    )
    cause = "{} is both the best and the worst."
    tables.refuse(best == worst, table.cells[roles.taken["worst"]], cause)
    lengths = filled.sum(axis=1)
    rows = np.arange(len(codes))
    # The middle of the set is tied second, and empty cells sort last.
    ranks = np.where(filled, 2, len(names) + 1)
    ranks[rows, best] = 1
    ranks[rows, worst] = lengths
    order = np.argsort(ranks, axis=1, kind="stable")
    codes, ranks = (np.take_along_axis(matrix, order, axis=1) for matrix in (codes, ranks))
    cells = pd.Series(pd.Categorical.from_codes(codes[codes >= 0], labels, validate=False))
    return Lists(offsets_of(lengths), cells, ranks[codes >= 0])


def _code_matrix(table: Table, names: Sequence[str]) -> tuple[Array, pd.Index]:
    """Several columns of labels as one matrix of codes, with -1 for an empty cell."""
    codes, labels = joined([Coded(*texts_of(table.labels(name))) for name in names])
    return codes.reshape(len(names), -1).T, labels


def _set_columns(table: Table, roles: Roles) -> list[str]:
    """Columns such as variety_a, variety_b and variety_c, which never repeat an item in a row."""
    groups: dict[str, list[str]] = {}
    for name in roles.free():
        if part := _MARKED.fullmatch(roles.keys[name]):
            groups.setdefault(part[1], []).append(name)
    sets = []
    for names in groups.values():
        if len(names) > 1:
            codes = np.sort(_code_matrix(table, names)[0], axis=1)
            has_repeat = ((codes[:, 1:] == codes[:, :-1]) & (codes[:, 1:] >= 0)).any(axis=1)
            if has_repeat.mean() < 0.5:
                sets.append(names)
    if len(sets) != 1:
        raise DataError(
            f"{listed([roles.taken['best'], roles.taken['worst']])} are the best and worst of a "
            f"set. Name the columns that hold its items, with {option('columns', 'A,B,C')}."
        )
    return sets[0]


def _marks(keys: Sequence[str]) -> dict[str, int]:
    """The column that each letter or number stands for: as the headings end, or else in turn."""
    parts = [_MARKED.fullmatch(key) for key in keys]
    marks = {key: at for at, key in enumerate(keys)}
    ends = [part[2] for part in parts if part]
    order = list(range(len(keys)))
    if len(set(ends)) == len(keys) and len({part[1] for part in parts if part}) == 1:
        # The zeros put 2 before 10.
        order.sort(key=lambda at: ends[at].zfill(9))
        marks |= {end: at for at, end in enumerate(ends)}
    letters = {chr(ord("a") + turn): at for turn, at in enumerate(order)}
    numbers = {str(turn + 1): at for turn, at in enumerate(order)}
    return letters | numbers | marks


def _chosen(column: pd.Series, codes: Array, labels: pd.Index, marks: dict[str, int]) -> Array:
    """Which of each row's items a column picks: by label, or else by letter or number."""
    words = column.cat.categories
    picked = codes_of(column)
    matches = codes == np.append(labels.get_indexer(words), -1)[picked][:, None]
    by_label = np.where((matches & (codes >= 0)).any(axis=1), matches.argmax(axis=1), -1)
    by_mark = np.array([marks.get(keyword(word), -1) for word in words] + [-1])[picked]
    by_mark[codes[np.arange(len(codes)), by_mark] < 0] = -1
    if (by_label >= 0).all() and (by_mark >= 0).all() and str(words[0]).isdecimal():
        cause = "{} could be an item or the number of a column. Give the items names."
        tables.refuse(by_label != by_mark, column, cause)
    chosen: Array = by_label if (by_label >= 0).sum() >= (by_mark >= 0).sum() else by_mark
    if (chosen < 0).any():
        row = int(np.argmax(chosen < 0))
        cell = "an empty cell" if picked[row] < 0 else quoted(words[picked[row]])
        raise RowError([row + 1], f"{cell} is not one of the row's items.", column.name)
    return chosen
