"""Delimited text a row at a time: its separator, its first rows, and small files whole."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO, StringIO, TextIOWrapper
from itertools import islice
from typing import Literal, NamedTuple

from preflearn.errors import DataError
from preflearn.io.reading.body import NEVER_CLOSED, Dialect
from preflearn.io.reading.source import Source
from preflearn.io.reading.values import tidy_all

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}

_SNIFFED = ",;\t|"
# The header is found from the first rows: fewer if they are long.
_HEAD_ROWS = 200
_FEWEST_HEAD_ROWS = 40
_HEAD_BYTES = 2**16
# The separator is found from a few lines, since the sniffer is slow on long ones.
_OPENING_BYTES = 2**17
_OPENING_LINES = 50
_FEWEST_SNIFFED_LINES = 3
_SNIFFED_BYTES = 2**12
_MOST_CELL_CHARACTERS = 2**26
_FENCED = re.compile(rb"```\w*(?:\r\n?|\n)(.*[\r\n])```\s*", re.DOTALL)
_RULE = re.compile(rb"(?<=[\r\n])\|?( ?:?-{2,}:? ?\|)+( ?:?-{2,}:?)? *(\r\n?|\n)")
_SPACED_NUMBERS = re.compile(rb"-?[\d.]+( -?[\d.]+)+ ?")


class Head(NamedTuple):
    """A file's first rows, tidied, and the byte at which each ends."""

    rows: list[list[str]]
    ends: list[int]


def unfenced(source: Source) -> Source:
    """Text as copied from a chat, without its lines of backticks or the rule under its header."""
    content = source.content
    if fenced := _FENCED.fullmatch(content):
        content = fenced[1]
    if rule := _RULE.search(content, 0, _SNIFFED_BYTES):
        content = content[: rule.start()] + content[rule.end() :]
    return replace(source, content=content)


def separator_of(source: Source) -> str:
    """The character between cells. A file with one column has none, and any will do."""
    # The sniffer would take whatever stands next to a quotation mark or an apostrophe.
    unquoted = re.sub(rb"\"[^\"]*\"|['\"]", b"x", source.content[:_OPENING_BYTES])
    opening = list(filter(None, unquoted.splitlines()[:_OPENING_LINES]))
    lines = [line for line in opening if re.search(b"[,;\t|]", line)]
    if not lines and len(opening) > 1 and all(map(_SPACED_NUMBERS.fullmatch, opening[1:])):
        return " "
    if _are_in_words(opening):
        return " "
    while len(lines) > _FEWEST_SNIFFED_LINES and sum(map(len, lines)) > _SNIFFED_BYTES:
        lines.pop()
    sniffer = csv.Sniffer()
    # Below a heading with a comma, decimal commas can be as regular as the separators.
    if not any(re.search(rb"(?<!\d),|,(?!\d)", line) for line in lines[1:]):
        sniffer.preferred = ["\t", ";", ","]
    try:
        sample = b"\n".join(lines).decode(errors="ignore")
        return sniffer.sniff(sample, _SNIFFED).delimiter
    except csv.Error:
        # The sniffer finds nothing where rows differ in length.
        marks = [mark for mark in _SNIFFED if opening and mark.encode() in opening[0]]
        usual = "\t" if source.suffix == ".tsv" else ","
        return max(marks or [usual], key=lambda mark: sum(mark.encode() in x for x in lines))


def _are_in_words(lines: list[bytes]) -> bool:
    """Whether the header has spaces, and the rows have as many cells between tabs or spaces."""
    if len(lines) < _FEWEST_SNIFFED_LINES or re.search(b"[,;\t|]", lines[0]):
        return False
    width = len(lines[0].split())
    return width > 2 and all(b"\t" in line and len(line.split()) == width for line in lines[1:])


def head_of(content: bytes, dialect: Dialect) -> Head:
    head = Head([], [])
    size = 0

    def measured(line: str) -> str:
        nonlocal size
        size += len(line.encode())
        return line

    with _reader(map(measured, _lines(content)), dialect) as reader:
        for row in islice(reader, _HEAD_ROWS):
            head.rows.append(tidy_all(row))
            head.ends.append(size)
            if size > _HEAD_BYTES and len(head.rows) > _FEWEST_HEAD_ROWS:
                break
    return head


def each_row(content: bytes, dialect: Dialect, *, spaced: bool = True) -> Iterator[list[str]]:
    """Each row's cells, up to the last that is filled. If `spaced`, none begins with a space."""
    with _reader(_lines(content), dialect, spaced=spaced) as reader:
        yield from map(trimmed, reader)


def trimmed(row: list[str]) -> list[str]:
    """A row without the empty cells at its end."""
    length = len(row)
    while length and not row[length - 1].strip():
        length -= 1
    return row[:length]


def as_csv(rows: Iterable[Iterable[object]], separator: str = ",") -> bytes:
    text = StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode()


def _lines(content: bytes) -> Iterator[str]:
    return TextIOWrapper(BytesIO(content), "utf-8", newline="")


@contextmanager
def _reader(
    lines: Iterable[str], dialect: Dialect, *, spaced: bool = True
) -> Iterator[Iterator[list[str]]]:
    """The csv module has one limit for the whole process, which a long conversation passes."""
    limit = csv.field_size_limit(_MOST_CELL_CHARACTERS)
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE
    try:
        yield csv.reader(
            lines, delimiter=dialect.separator, quoting=quoting, skipinitialspace=spaced
        )
    except csv.Error:
        raise DataError(
            f"A cell has more than {_MOST_CELL_CHARACTERS:,} characters, or {NEVER_CLOSED}"
        ) from None
    finally:
        csv.field_size_limit(limit)
