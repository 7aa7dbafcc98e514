"""Rankings as lists of items, best first, and such lists in a cell."""

import ast
import csv
import json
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
from preflearn.data.ragged import rows_of, take_rows
from preflearn.data.rank_rows import RankRows, check_no_repeats
from preflearn.data.threads import in_threads
from preflearn.errors import DataError, RowError
from preflearn.io.reading.items import shared_labels
from preflearn.io.reading.options import ReadOptions
from preflearn.io.reading.table import Table, codes_of, texts_of
from preflearn.io.reading.values import Coded, as_labels, joined

# What follows a label in a list: the end of the list, a worse item, or a tied one.
END = "\0"
THEN = "\1"
TIED = "\2"
_LISTS_AT_ONCE = 2**14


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
            where = self._rows_with(np.unique(rows[np.array(error.invalid) - 1]))
            if error.cause == EMPTY_CELL:
                raise RowError(where, "an item in the list has no name.", error.column) from None
            raise RowError(where[:1], error.cause, error.column, where) from None
        entries = codes_of(labels).astype(np.int32)
        try:
            check_no_repeats(rows, entries, items)
        except RowError as error:
            first = self._rows_with(np.array(error.rows) - 1)[:1]
            invalid = self._rows_with(np.array(error.invalid) - 1)
            raise RowError(first, error.cause, invalid=invalid) from None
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


def code_matrix(table: Table, names: Sequence[str]) -> tuple[Array, pd.Index]:
    """Several columns of labels as one matrix of codes, with -1 for an empty cell."""
    codes, labels = joined([Coded(*texts_of(table.labels(name))) for name in names])
    return codes.reshape(len(names), -1).T, labels
