"""CSV and its kin: the header from the first rows, then the rest with pyarrow."""

import re
from collections import Counter

import pyarrow.compute as pc

from preflearn.errors import DataError, RowError, quoted
from preflearn.io.reading.body import NEVER_CLOSED, TOO_WIDE, Dialect, read_body
from preflearn.io.reading.headers import find_header
from preflearn.io.reading.long_lists import read_long_lists
from preflearn.io.reading.options import ReadOptions
from preflearn.io.reading.rows import SEPARATORS, as_csv, each_row, head_of, separator_of
from preflearn.io.reading.source import Source
from preflearn.io.reading.spelled import spelled_table
from preflearn.io.reading.table import Heading, Table, named

# MovieLens writes 1::Toy Story (1995)::Comedy, and quotes nothing.
_DOUBLE_COLONS = re.compile(rb"\s*[\w ]+::[^\r\n]*::")
_UNIT_SEPARATOR = "\x1f"


def read_text(source: Source, options: ReadOptions) -> Table:
    """A table from UTF-8 text, whatever separates its cells."""
    content = source.content
    if _DOUBLE_COLONS.match(content):
        content = content.replace(b"::", _UNIT_SEPARATOR.encode())
        dialect = Dialect(_UNIT_SEPARATOR, quoted=False)
    else:
        dialect = Dialect(separator_of(source))
    if dialect.separator == " ":
        content = content.replace(b"\t", b" ")
    marks = SEPARATORS.get(dialect.separator, "double colons")
    note = f"Read as text ({source.encoding}) separated by {marks}."
    return read_delimited(content, dialect, note, options)


def read_delimited(content: bytes, dialect: Dialect, note: str, options: ReadOptions) -> Table:
    """Columns of plain numbers are parsed as numbers."""
    head = head_of(content, dialect)
    if (lists := read_long_lists(content, dialect, head.rows, note, options)) is not None:
        return lists
    header = find_header(head.rows, options)
    headings = header.headings
    if len(headings) == 1 and re.search(r"[;\t|]", headings[0].name):
        raise DataError(
            f"The separator in {quoted(headings[0].name)} is not clear, since the first rows "
            "differ in their number of cells. Give each row the same number, or save the file "
            "with commas."
        )
    start = head.ends[header.n_rows - 1] if header.n_rows else 0
    if start == len(content) and content.count(b'"') % 2:
        raise DataError(f"In the header {NEVER_CLOSED}")
    if _has_spaced_quotes(content, dialect, slice(start, head.ends[-1])):
        content = as_csv(each_row(content[start:], dialect), dialect.separator)
        start = 0
    # Every row may end in separators.
    [(usual_width, _)] = Counter(map(len, head.rows)).most_common(1)
    width = max(len(headings), usual_width)
    is_headless = not any(heading.name for heading in headings)
    columns = read_body(content, start, dialect, width, widens=is_headless)
    for number, column in enumerate(columns[len(headings) :], len(headings) + 1):
        filled = pc.index(pc.not_equal(pc.utf8_trim_whitespace(column), ""), True).as_py()
        if filled >= 0 and not is_headless:
            raise RowError([filled + 1], TOO_WIDE)
        if filled >= 0:
            headings = [Heading("", "")] * number
    return spelled_table(
        columns[: len(headings)],
        named(headings),
        [note, *header.notes],
        survey=header.survey,
        european=dialect.separator == ";" and b"." in content,
    )


def _has_spaced_quotes(content: bytes, dialect: Dialect, first_rows: slice) -> bool:
    """Whether cells are typed as in `A, "B, C"`. After a space, pyarrow sees no quoted cell."""
    if not dialect.quoted or b'"' not in content:
        return False
    unquoted = re.sub(rb'"[^"]*"', b'"', content[first_rows])
    return f"{dialect.separator} ".encode() in unquoted and b' "' in content
