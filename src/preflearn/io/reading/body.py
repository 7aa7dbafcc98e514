"""The rows of a CSV file below its header, which pandas parses a piece to a thread.

A piece fits in the processor's cache, and its whole numbers are narrowed before the pieces are
joined. That takes less time than one call for the whole file, and a fraction of the memory.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import NamedTuple, TypeAlias, cast

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data.threads import in_threads
from preflearn.errors import DataError, RowError
from preflearn.io.reading.values import ARROW_TEXT, Coded, as_labels, joined

TOO_WIDE = "it has more cells than the header. Put quotes around a cell that holds a separator."

_PIECE_BYTES = 2**21
_PIECE_BYTES_PER_COLUMN = 2**14
_MOST_DIGITS = 20
_NEVER_CLOSED = "a quotation mark opens a cell and is never closed."
_WHOLE_TYPES = [np.iinfo(kind) for kind in (np.int8, np.int16, np.int32, np.int64)]

# A column of one piece: numbers, text, or text in which labels recur.
Cells: TypeAlias = "Array | pd.api.extensions.ExtensionArray | Coded"


class Piece(NamedTuple):
    """Whole rows, by their bytes, and their columns."""

    span: slice
    n_rows: int
    columns: list[Cells]


@dataclass
class Body:
    """The rows of `content` from byte `start`, with `width` cells. `spaced` is as in "A, B".

    The columns in `repetitive` hold text in which labels recur.
    """

    content: bytes
    start: int
    separator: str
    width: int
    spaced: bool
    repetitive: Collection[int]

    def __post_init__(self) -> None:
        self._spans = self._cut()

    def columns(
        self, names: Sequence[str], text: Collection[int], european: bool
    ) -> list[pd.Series]:
        """Every column: as numbers where all its cells are and it is not in `text`, or as text.

        In a `european` file only whole numbers count, since a point may separate thousands.
        """
        pieces = self._parse_all(text)
        number_kinds = "i" if european else "if"
        # A column may turn out to be text after some pieces have made numbers of it.
        late_text = {
            at
            for piece in pieces
            for at, cells in enumerate(piece.columns)
            if at not in text and not _is_of_kind(cells, number_kinds)
        }

        def spelled(piece: Piece) -> Piece:
            done = all(pd.api.types.infer_dtype(piece.columns[at]) == "string" for at in late_text)
            return piece if done else self._parse(piece.span, {*text, *late_text})

        if late_text:
            pieces = list(in_threads(spelled, pieces))
        parts = zip(*(piece.columns for piece in pieces), strict=True)
        return [_joined(each, name) for each, name in zip(parts, names, strict=True)]

    def text(self, column: int) -> pd.Series:
        """One column as the file spells it."""
        pieces = in_threads(lambda span: self._parse(span, [column], [column]), self._spans)
        return _joined([piece.columns[0] for piece in pieces], None)

    def padded(self, columns: list[int]) -> set[int]:
        """Those of these columns of numbers that have one such as 007 or +7."""

        def within(span: slice) -> list[int]:
            some = sorted(self._may_be_padded(span).intersection(columns))
            cells = self._parse(span, some, some).columns if some else []
            return [at for at, each in zip(some, cells, strict=True) if _is_padded(each)]

        return set().union(*in_threads(within, self._spans))

    def _may_be_padded(self, span: slice) -> set[int]:
        """Columns, by a quick look at the bytes. Times such as 01/05 09:30 do not count."""
        piece = b"".join([b"\n", memoryview(self.content)[span], b"\n"])
        text = np.frombuffer(piece, np.uint8)
        separator = ord(self.separator)
        # Line ends, tabs and spaces all come before the quotation mark.
        is_edge = (text <= ord('"')) | (text == separator)
        # Bytes below "0" wrap round to large ones.
        is_digit = text - np.uint8(ord("0")) < 10
        is_pad = (text[1:-1] == ord("0")) | (text[1:-1] == ord("+"))
        # Find each edge, pad and digit in a row, and move on to the end of those digits.
        ends = np.flatnonzero(is_edge[:-2] & is_pad & is_digit[2:]) + 2
        for _ in range(_MOST_DIGITS):
            ends += is_digit[ends]
        ends = ends[is_edge[ends] | is_digit[ends]]
        if not len(ends):
            return set()
        if b'"' in piece:
            # Separators may be quoted, so counting them does not tell the column.
            return set(range(self.width))
        line_ends = np.flatnonzero((text == ord("\n")) | (text == ord("\r")))
        line_starts = line_ends[np.searchsorted(line_ends, ends) - 1]
        separators = np.flatnonzero(text == separator)
        columns = np.searchsorted(separators, ends) - np.searchsorted(separators, line_starts)
        return set(pd.unique(columns).tolist())

    def _cut(self) -> list[slice]:
        """Pieces that end with a line, if possible after an even number of quotation marks."""
        content = self.content
        text = np.frombuffer(content, np.uint8)
        size = max(_PIECE_BYTES, _PIECE_BYTES_PER_COLUMN * self.width)
        newline = b"\n" if b"\n" in content else b"\r"

        def line_end(at: int) -> int:
            found = content.find(newline, at)
            return len(content) if found < 0 else found + 1

        start = self.start
        spans: list[slice] = []
        while not spans or start < len(content):
            stop = line_end(start + size)
            quotes = 0
            if content.find(b'"', start, stop) >= 0:
                quotes = int(np.count_nonzero(text[start:stop] == ord('"')))
            while quotes % 2 and (quote := content.find(b'"', stop, start + 2 * size)) >= 0:
                stop = line_end(quote)
                quotes += content.count(b'"', quote, stop)
            spans.append(slice(start, stop))
            start = stop
        return spans

    def _parse_all(self, text: Collection[int]) -> list[Piece]:
        pieces: list[Piece] = []
        while spans := self._spans[len(pieces) :]:
            try:
                for piece in in_threads(lambda span: self._parse(span, text), spans):
                    pieces.append(piece)
            except RowError as error:
                done = len(pieces)
                if error.cause != _NEVER_CLOSED or done == len(self._spans) - 1:
                    above = sum(piece.n_rows for piece in pieces)
                    raise RowError([above + error.rows[0]], error.cause) from None
                # A stray mark, as in 12" single, has put a cut inside a quoted cell.
                self._spans[done:] = [slice(self._spans[done].start, len(self.content))]
        return pieces

    def _parse(self, span: slice, text: Collection[int], only: list[int] | None = None) -> Piece:
        # A row of our own sets the width, so that pandas takes no extra cells for an index. It also
        # says which columns are text, for which `dtype` would make a Python string of every cell.
        first = self.separator.join("x" if at in text else "0" for at in range(self.width))
        # Without Arrow pandas makes those anyway, except in a categorical.
        coded = {} if ARROW_TEXT else dict.fromkeys(self.repetitive, "category")
        try:
            frame = pd.read_csv(
                BytesIO(b"\n".join([first.encode(), memoryview(self.content)[span]])),
                sep=self.separator,
                header=None,
                usecols=only,
                dtype=coded or None,
                keep_default_na=False,
                na_values=[""],
                skip_blank_lines=False,
                skipinitialspace=self.spaced,
                low_memory=False,
            )
        except pd.errors.ParserError as error:
            if line := re.search(r"fields in line (\d+)", str(error)):
                raise RowError([int(line[1]) - 1], TOO_WIDE) from None
            if line := re.search(r"string starting at row (\d+)", str(error)):
                raise RowError([int(line[1])], _NEVER_CLOSED) from None
            raise DataError(f"The file is not a table: {error}") from None
        columns = [
            Coded.of(column.values[1:]) if at in self.repetitive else _narrowed(column.values[1:])
            for at, column in frame.items()
        ]
        return Piece(span, len(frame) - 1, columns)


def _is_padded(cells: Cells) -> bool:
    return bool(pd.Series(cells).str.match(r"\s*[0+]\d+\s*$", na=False).any())


def _is_of_kind(cells: Cells, kinds: str) -> bool:
    return not isinstance(cells, Coded) and cells.dtype.kind in kinds


def _narrowed(cells: Array) -> Array:
    """Whole numbers in the smallest type that holds them, unless any is negative."""
    if cells.dtype.kind != "i":
        return cells
    # This has the largest's highest bit and any one's sign, in a single pass.
    all_bits = np.bitwise_or.reduce(cells)
    fitting = (kind.dtype for kind in _WHOLE_TYPES if 0 <= all_bits <= kind.max)
    return cells.astype(next(fitting, np.int64))


def _joined(parts: Sequence[Cells], name: str | None) -> pd.Series:
    """One column's pieces, which are all of one sort, end to end."""
    first = parts[0]
    if isinstance(first, Coded):
        cells = as_labels(*joined(cast(Sequence[Coded], parts)))
    elif isinstance(first, np.ndarray):
        cells = np.concatenate(cast(Sequence[Array], parts))
    else:
        cells = first._concat_same_type(parts)
    return pd.Series(cells, name=name, copy=False)
