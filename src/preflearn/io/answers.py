"""The two files of `preflearn ask`: a list of items, and the answers so far."""

import csv
from io import StringIO
from pathlib import Path
from typing import NamedTuple

from preflearn.errors import DataError, RowError, quoted
from preflearn.files import check_writable, replacing
from preflearn.io.reading.source import decode, load
from preflearn.io.reading.values import tidy

_HEADER = ["winner", "loser", "tie"]
_HEADINGS = ("item", "items", "name", "title")


class Answer(NamedTuple):
    """`tie` marks a question that was skipped."""

    winner: str
    loser: str
    tie: bool


def read_items(path: str, encoding: str | None) -> list[str]:
    """One item a line. A .csv file is one column, which may have a heading such as `item`."""
    source = load(path)
    if source.is_workbook:
        raise DataError("Save the list as text, with one item on each line.")
    lines = decode(source, encoding).content.decode().splitlines()
    if source.suffix == ".csv":
        rows = _rows("\n".join(lines))
        if wide := [number for number, row in enumerate(rows, 1) if any(row[1:])]:
            raise RowError(wide[:1], "there are several columns, and a list has one item a line.")
        lines = [row[0] if row else "" for row in rows]
        if lines and tidy(lines[0]).casefold() in _HEADINGS:
            lines[0] = ""
    numbers: dict[str, int] = {}
    for number, item in enumerate(map(tidy, lines), 1):
        if item and numbers.setdefault(item, number) != number:
            raise RowError([numbers[item], number], f"{quoted(item)} is listed twice.")
    if len(numbers) < 2:
        raise DataError(f"{path} must list at least two items, one on each line.")
    return list(numbers)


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
            del rows[-1 - rows[::-1].index(answer)]
        self._write(rows)

    def _read(self) -> list[Answer]:
        if not self.path.exists() or not self.path.stat().st_size:
            return []
        header, *rows = _rows(decode(load(self.path), None).content.decode()) or [[]]
        if header != _HEADER:
            raise DataError(
                f"{self.path} is not a file of answers, which begins with {','.join(_HEADER)}. "
                "Name another with --answers."
            )
        answers = []
        for number, row in enumerate(rows, 1):
            if not any(row):
                continue
            if len(row) != 3 or row[0] == row[1] or row[2].lower() not in ("true", "false"):
                cause = f"{self.path} needs two different items here, then true or false."
                raise RowError([number], cause)
            winner, loser = (cell[_is_guarded(cell) and cell[0] == "'" :] for cell in row[:2])
            answers.append(Answer(winner, loser, row[2].lower() == "true"))
        return answers

    def _write(self, rows: list[Answer]) -> None:
        text = StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(_HEADER)
        for *items, tie in rows:
            writer.writerow([*("'" * _is_guarded(each) + each for each in items), str(tie).lower()])
        with replacing(self.path) as stream:
            stream.write(text.getvalue().encode("utf-8-sig"))
        self.rows = rows


def _is_guarded(label: str) -> bool:
    """Whether a label gets an apostrophe, so that a spreadsheet does not run it as a formula."""
    return label.lstrip("'").startswith(("=", "+", "-", "@"))


def _rows(text: str) -> list[list[str]]:
    try:
        return list(csv.reader(StringIO(text, newline="")))
    except csv.Error as error:
        raise DataError(f"The file cannot be read as CSV: {error}.") from None
