"""CSV and its kin: the header from the first rows, then the rest with pandas."""

import csv
import re
from dataclasses import replace
from functools import cache
from io import BytesIO, TextIOWrapper
from itertools import filterfalse, islice

import numpy as np
import pandas as pd

from preflearn.errors import DataError, RowError, quoted
from preflearn.io.reading.body import TOO_WIDE, Body
from preflearn.io.reading.headers import find_header
from preflearn.io.reading.options import ReadOptions
from preflearn.io.reading.source import Source
from preflearn.io.reading.table import Table, named
from preflearn.io.reading.values import mostly_differ, tidy_all

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}

# The header and the columns' types are found from the first rows: fewer if they are long.
_HEAD_ROWS = 200
_FEWEST_HEAD_ROWS = 40
_HEAD_BYTES = 2**16
# A fault in these is reported here. A later one is left to pandas, which names its row.
_ROWS_OF_HEADER = 4
# The separator is found from a few lines, since the sniffer is slow on long ones.
_OPENING_BYTES = 2**17
_OPENING_LINES = 50
_FEWEST_SNIFFED_LINES = 3
_SNIFFED_BYTES = 2**12
_FENCED = re.compile(rb"```\w*(?:\r\n?|\n)(.*[\r\n])```\s*", re.DOTALL)
_PLAIN_NUMBER = re.compile(r"(-?(0|[1-9]\d{0,14})(\.\d+)?)?")


def unfenced(source: Source) -> Source:
    """Text without the lines of backticks that come with it when it is copied from a chat."""
    fenced = _FENCED.fullmatch(source.content)
    return source if fenced is None else replace(source, content=fenced[1])


def separator_of(source: Source) -> str:
    """The character between cells. A file with one column has none, and any will do."""
    opening = source.content[:_OPENING_BYTES].splitlines()[:_OPENING_LINES]
    lines = [line for line in opening if re.search(b"[,;\t|]", line)]
    while len(lines) > _FEWEST_SNIFFED_LINES and sum(map(len, lines)) > _SNIFFED_BYTES:
        lines.pop()
    sniffer = csv.Sniffer()
    # Below a heading with a comma, decimal commas can be as regular as the separators.
    if not any(re.search(rb"(?<!\d),|,(?!\d)", line) for line in lines[1:]):
        sniffer.preferred = ["\t", ";", ","]
    try:
        sample = b"\n".join(lines).decode(errors="ignore")
        return sniffer.sniff(sample, "".join(SEPARATORS)).delimiter
    except csv.Error:
        return "\t" if source.suffix == ".tsv" else ","


def read_delimited(source: Source, separator: str, note: str, options: ReadOptions) -> Table:
    """A table from UTF-8 text. Columns of plain numbers are parsed as numbers."""
    head, ends = _head(source.content, separator)
    header = find_header(head, options)
    headings = named(header.headings)
    names = list(headings)
    if len(names) == 1 and re.search(r"[;\t|]", names[0]):
        raise DataError(
            f"The separator in {quoted(names[0])} is not clear, since the first rows differ in "
            "their number of cells. Give each row the same number, or save the file with commas."
        )
    european = separator == ";" and b"." in source.content
    start = ends[header.n_rows - 1] if header.n_rows else 0
    spaced = f"{separator} ".encode() in source.content[: ends[-1]]
    width = max(len(names), *map(len, head))
    rows = head[header.n_rows :]
    text = _text_columns(rows)
    repetitive = {
        at for at in text if not mostly_differ([row[at] for row in rows if at < len(row)])
    }
    body = Body(source.content, start, separator, width, spaced, repetitive)
    unnamed = [""] * (width - len(names))
    columns = body.columns(names + unnamed, text, european)
    for column in columns[len(names) :]:
        filled = column.notna().to_numpy()
        if filled.any():
            raise RowError([int(np.argmax(filled)) + 1], TOO_WIDE)
    cells = dict(zip(names, columns, strict=False))
    numeric = [at for at in range(len(names)) if columns[at].dtype.kind in "if"]

    @cache
    def padded() -> set[str]:
        return {names[at] for at in body.padded(numeric)}

    @cache
    def spelled(name: str) -> pd.Series | None:
        natural = cells[name].dtype.kind == "i" and cells[name].to_numpy().min() >= 0
        return None if natural and name not in padded() else body.text(names.index(name))

    notes = [note, *header.notes]
    return Table(cells, headings, notes, header.survey, european, spelled, padded)


def _text_columns(rows: list[list[str]]) -> set[int]:
    """Columns with any cell but a number written in the plainest way. 007 may be a label."""
    texts = set(filterfalse(_PLAIN_NUMBER.fullmatch, set().union(*rows)))
    with_text = (row for row in rows if not texts.isdisjoint(row))
    return {at for row in with_text for at, cell in enumerate(row) if cell in texts}


def _head(content: bytes, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the byte at which each ends."""
    rows: list[list[str]] = []
    ends = []
    size = 0

    def measured(line: str) -> str:
        nonlocal size
        size += len(line.encode())
        return line

    lines = map(measured, TextIOWrapper(BytesIO(content), "utf-8", newline=""))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in islice(reader, _HEAD_ROWS):
            rows.append(tidy_all(row))
            ends.append(size)
            if size > _HEAD_BYTES and len(rows) > _FEWEST_HEAD_ROWS:
                break
    except csv.Error as error:
        if len(rows) < _ROWS_OF_HEADER:
            raise DataError(f"The file is not a table, or has a stray quote: {error}") from None
    return rows, ends
