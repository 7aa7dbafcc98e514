"""CSV and its kin: the header from the first rows, then the rest in one call of pandas."""

import csv
import re
import warnings
from dataclasses import dataclass
from functools import cache, partial
from io import BytesIO, TextIOWrapper
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from preflearn.errors import DataError, RowError, quoted
from preflearn.io.reading.headers import find_header
from preflearn.io.reading.options import ReadOptions
from preflearn.io.reading.source import Source
from preflearn.io.reading.table import Table, named
from preflearn.io.reading.values import ARROW_TEXT, tidy

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}

_HEAD_ROWS, _HEAD_BYTES, _SNIFFED_BYTES = 200, 2**16, 2**12
_PLAIN_NUMBER = re.compile(r"(-?(0|[1-9]\d{0,14})(\.\d+)?)?")
_TOO_WIDE = "it has more cells than the header. Put quotes around a cell that holds a separator."


def separator_of(source: Source) -> str:
    """The character between cells. A file with one column has none, and any will do."""
    lines = [
        line for line in source.content[: 2**17].splitlines()[:50] if re.search(b"[,;\t|]", line)
    ]
    while len(lines) > 3 and sum(map(len, lines)) > _SNIFFED_BYTES:
        lines.pop()
    try:
        sample = b"\n".join(lines).decode(errors="ignore")
        return csv.Sniffer().sniff(sample, "".join(SEPARATORS)).delimiter
    except csv.Error:
        return "\t" if source.suffix == ".tsv" else ","


def read_delimited(source: Source, separator: str, note: str, options: ReadOptions) -> Table:
    """A table from UTF-8 text. Columns of plain numbers are parsed as numbers."""
    head, ends = _head(source.content, separator)
    header = find_header(head, options)
    headings, rows = named(header.headings), head[header.n_rows :]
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
    parse = _Body(source, separator, start, header.n_rows, width, spaced)
    starts = [[row[column] for row in rows if column < len(row)] for column in range(width)]
    # Told nothing, pandas is fastest, unless it would make a Python string of every cell.
    repetitive = [] if ARROW_TEXT else [at for at in range(width) if _is_repetitive(starts[at])]
    frame = parse(dtype=dict.fromkeys(repetitive, "category") or None)
    # Where it may have lost a spelling, it has to read again.
    if text := [at for at, cells in frame.items() if not _is_faithful(cells, starts[at], european)]:
        frame = parse(dtype=dict.fromkeys(repetitive, "category") | dict.fromkeys(text, str))
    for column in frame.columns[len(names) :]:
        filled = frame[column].notna().to_numpy()
        if filled.any():
            raise RowError([int(np.argmax(filled)) + 1], _TOO_WIDE)
    frame = frame.iloc[:, : len(names)].set_axis(names, axis=1)
    is_padded = cache(partial(_has_padded_number, source.content, start, separator))

    @cache
    def spelled(name: str) -> pd.Series | None:
        if frame[name].dtype.kind == "i" and frame[name].to_numpy().min() >= 0 and not is_padded():
            return None
        return parse(dtype=str, usecols=[names.index(name)]).iloc[:, 0]

    return Table(
        dict(frame.items()), headings, [note, *header.notes], header.survey, european, spelled
    )


def _is_repetitive(cells: list[str]) -> bool:
    """Whether a column starts with text in which labels recur."""
    distinct = set(cells)
    return len(distinct) < 0.9 * len(cells) and not all(map(_PLAIN_NUMBER.fullmatch, distinct))


def _is_faithful(parsed: pd.Series, first_cells: list[str], european: bool) -> bool:
    """Whether a column is all text, or else numbers that are written in the plainest way."""
    if parsed.dtype.kind not in "if":
        # Even in a categorical, pandas may have made numbers or booleans of the text.
        cells = parsed.cat.categories if parsed.dtype == "category" else parsed
        return bool(pd.api.types.infer_dtype(cells) == "string")
    could_have_thousands = european and parsed.dtype.kind == "f"
    return not could_have_thousands and all(map(_PLAIN_NUMBER.fullmatch, set(first_cells)))


@dataclass(frozen=True)
class _Body:
    """Parses the rows from byte `start`, below `n_above` others. `spaced` is as in "A, B"."""

    source: Source
    separator: str
    start: int
    n_above: int
    width: int
    spaced: bool

    def __call__(self, **settings: Any) -> pd.DataFrame:
        # From a path pandas reads on several threads, but it can then only skip whole lines.
        one_line = self.n_above == 1 and self.source.content.find(b"\n") == self.start - 1
        direct = one_line and self.source.path is not None
        stream = BytesIO(self.source.content)
        stream.seek(self.start)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", pd.errors.DtypeWarning)
                return pd.read_csv(
                    self.source.path if direct else stream,
                    skiprows=int(direct),
                    compression=None,
                    sep=self.separator,
                    header=None,
                    names=range(self.width),
                    keep_default_na=False,
                    na_values=[""],
                    skip_blank_lines=False,
                    skipinitialspace=self.spaced,
                    **settings,
                )
        except pd.errors.ParserError as error:
            if line := re.search(r"fields in line (\d+)", str(error)):
                raise RowError([int(line[1]) - direct], _TOO_WIDE) from None
            if line := re.search(r"string starting at row (\d+)", str(error)):
                cause = "a quotation mark opens a cell and is never closed."
                raise RowError([int(line[1]) + 1 - direct], cause) from None
            raise DataError(f"The file is not a table: {error}") from None


def _head(content: bytes, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the byte at which each ends."""
    rows: list[list[str]] = []
    ends, size = [], 0

    def measured(line: str) -> str:
        nonlocal size
        size += len(line.encode())
        return line

    lines = map(measured, TextIOWrapper(BytesIO(content), "utf-8", newline=""))
    try:
        for row in islice(
            csv.reader(lines, delimiter=separator, skipinitialspace=True), _HEAD_ROWS
        ):
            rows.append([tidy(cell) for cell in row])
            ends.append(size)
            if size > _HEAD_BYTES and len(rows) > 40:
                break
    except csv.Error as error:
        if len(rows) < 4:
            raise DataError(f"The file is not a table, or has a stray quote: {error}") from None
    return rows, ends


def _has_padded_number(content: bytes, start: int, separator: str) -> bool:
    """Whether any cell may be a whole number that Python would spell otherwise, such as 007."""
    if content.find(b"+", start) >= 0:
        return True
    text, step = np.frombuffer(content, np.uint8), 2**18
    if content[start : start + 1] == b"0" and content[start + 1 : start + 2].isdigit():
        return True
    for at in range(start, len(text), step):
        block = text[at : at + step + 2]
        before, zero, after = block[:-2], block[1:-1], block[2:]
        opens = before <= ord(",")
        if separator > ",":
            opens |= before == ord(separator)
        if (opens & (zero == ord("0")) & (after - np.uint8(ord("0")) < 10)).any():
            return True
    return False
