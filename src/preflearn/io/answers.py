"""The two files of `preflearn ask`: a list of items, and the answers so far."""

import csv
from dataclasses import replace
from io import StringIO
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from preflearn.data.spellings import keyword
from preflearn.errors import DataError, RowError, quoted
from preflearn.files import check_writable, replacing
from preflearn.io.reading.body import Dialect
from preflearn.io.reading.opening import open_source
from preflearn.io.reading.options import ReadOptions
from preflearn.io.reading.rows import each_row, separator_of
from preflearn.io.reading.source import Source, decode, load
from preflearn.io.reading.values import tidy, tidy_all

_HEADER = ["winner", "loser", "tie"]
_HEADINGS = ("item", "items", "name", "title")


class Answer(NamedTuple):
    """`tie` marks a question that was skipped."""

    winner: str
    loser: str
    tie: bool


def read_items(path: str, encoding: str | None) -> list[str]:
    """One item a line. In a .csv file, a heading such as `item` may mark their column."""
    source = open_source(path, ReadOptions(encoding=encoding))
    if source.is_binary:
        raise DataError("Save the list as text, with one item on each line.")
    is_table = source.suffix in (".csv", ".tsv")
    lines = _column(source) if is_table else source.content.decode().splitlines()
    numbers: dict[str, int] = {}
    for number, item in enumerate(map(tidy, lines), 1):
        if item and numbers.setdefault(item, number) != number:
            raise RowError([numbers[item], number], f"{quoted(item)} is listed twice.")
    if len(numbers) < 2:
        raise DataError(f"{path} must list at least two items, one on each line.")
    return list(numbers)


def _column(source: Source) -> list[str]:
    """For each row of a table, its item or nothing."""
    separator = separator_of(source)
    rows = list(each_row(source.content, Dialect(separator), spaced=False))
    n_remarks = len(list(takewhile(lambda row: not row or row[0].startswith(("#", "sep=")), rows)))
    # A title and an empty row put the headings in the third.
    has_title = len(rows) > 3 and not any(rows[1]) and any(rows[3])
    header_rows = [n_remarks, 2] if has_title else [n_remarks]
    for at in header_rows:
        headings = list(map(keyword, rows[at])) if at < len(rows) else []
        if heading := next((name for name in _HEADINGS if name in headings), None):
            column = headings.index(heading)
            # Below a lone heading, a comma is part of the item.
            cells = slice(None) if len(headings) == 1 else slice(column, column + 1)
            items = [separator.join(row[cells]) for row in rows[at + 1 :]]
            return [""] * (at + 1) + items
    rows = list(each_row(source.content, Dialect("\t" if source.suffix == ".tsv" else ",")))
    if wide := [number for number, row in enumerate(rows, 1) if any(row[1:])]:
        cause = "there are several columns. Put the heading `item` above the one with the items."
        raise RowError(wide[:1], cause)
    return [row[0] if row else "" for row in rows]


class AnswerFile:
    """A CSV file of comparisons. Every change is on disk, whole, before its call returns."""

    def __init__(self, path: Path) -> None:
        check_writable(path)
        self.path = path
        self.rows = self._read()

    def append(self, answer: Answer) -> None:
        # It is read again, in case another window has added to it.
        self._write([*self._read(), answer])

    def remove(self, answer: Answer) -> None:
        """Take out the last row that equals `answer`."""
        rows = self._read()
        if answer in rows:
            rows.reverse()
            rows.remove(answer)
            rows.reverse()
        self._write(rows)

    def _read(self) -> list[Answer]:
        if not self.path.exists() or not self.path.stat().st_size:
            return []
        # A spreadsheet may have saved it since.
        source = decode(load(self.path), None)
        # Items may hold any separator, so only the header tells.
        separator = separator_of(replace(source, content=source.content.partition(b"\n")[0]))
        header, *rows = list(map(tidy_all, each_row(source.content, Dialect(separator)))) or [[]]
        header = list(map(keyword, header))
        if sorted(header) != sorted(_HEADER):
            raise DataError(
                f"{self.path} is not a file of answers, which begins with {','.join(_HEADER)}. "
                "Name another with --answers."
            )
        answers = []
        for number, row in enumerate(rows, 1):
            if not any(row):
                continue
            if len(row) == 3:
                row = [row[header.index(name)] for name in _HEADER]
            two_items = len(row) == 3 and all(row) and row[0] != row[1]
            if not two_items or row[2].lower() not in ("true", "false"):
                cause = f"{self.path} needs two different items here, then true or false."
                raise RowError([number], cause)
            winner, loser, tie = row
            answers.append(Answer(_unguarded(winner), _unguarded(loser), tie.lower() == "true"))
        return answers

    def _write(self, rows: list[Answer]) -> None:
        text = StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(_HEADER)
        for winner, loser, tie in rows:
            writer.writerow([_guarded(winner), _guarded(loser), str(tie).lower()])
        with replacing(self.path) as stream:
            stream.write(text.getvalue().encode("utf-8-sig"))
        self.rows = rows


def _guarded(label: str) -> str:
    """A label with an apostrophe, if a spreadsheet would otherwise run it as a formula."""
    return f"'{label}" if _looks_like_formula(label) else label


def _unguarded(cell: str) -> str:
    return cell.removeprefix("'") if _looks_like_formula(cell) else cell


def _looks_like_formula(text: str) -> bool:
    """Apostrophes of a label's own are passed over, so that guarding can always be undone."""
    return text.lstrip("'").startswith(("=", "+", "-", "@"))
