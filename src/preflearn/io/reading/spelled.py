"""A table from columns of text: numbers where every cell is one, with their spelling kept."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from preflearn.arrays import Array
from preflearn.data.threads import in_threads
from preflearn.io.reading.table import MANY_ROWS, MOST_EXACT_DIGITS, Heading, Table

_MANY_COLUMNS = 200
_COLUMNS_AT_ONCE = 32
_DIGITS = b"0123456789"
_PADDING = b" \tNA"
_SIGNS = b"-+.eE"
# The smallest type for whole numbers of up to so many digits.
_WHOLE_TYPES = {4: pa.int16(), 9: pa.int32(), MOST_EXACT_DIGITS: pa.int64()}
_EMPTY = 100
_AS_FLOAT = np.append(np.arange(_EMPTY), np.nan)


def spelled_table(
    columns: Sequence[pa.ChunkedArray],
    headings: dict[str, Heading],
    notes: list[str],
    *,
    survey: bool = False,
    european: bool = False,
) -> Table:
    """In a `european` file only whole numbers count, since a point may separate thousands."""
    parsed = _all_numbers(columns, european)
    index = pd.RangeIndex(len(columns[0]))
    cells = {}
    spellings = {}
    for name, text, numbers in zip(headings, columns, parsed, strict=True):
        if numbers is None:
            cells[name] = text.to_pandas().rename(name)
            continue
        cells[name] = pd.Series(numbers, index, name=name, copy=False)
        if numbers.dtype.kind == "f" or numbers.min(initial=0) < 0:
            spellings[name] = text

    @cache
    def spelled(name: str) -> pd.Series | None:
        return spellings[name].to_pandas() if name in spellings else None

    return Table(cells, headings, notes, survey=survey, european=european, spelled=spelled)


def _all_numbers(columns: Sequence[pa.ChunkedArray], european: bool) -> Iterator[Array | None]:
    """Long columns are parsed on threads, and thousands of short ones several at a time."""
    one = partial(_numbers, european=european)
    if len(columns[0]) > MANY_ROWS or len(columns) < _MANY_COLUMNS:
        mapped = in_threads if len(columns[0]) > MANY_ROWS else map
        yield from mapped(one, columns)
        return
    for at in range(0, len(columns), _COLUMNS_AT_ONCE):
        some = columns[at : at + _COLUMNS_AT_ONCE]
        chunks = [chunk for column in some for chunk in column.chunks]
        numbers = _chunk_numbers(pa.concat_arrays(chunks), european)
        # A column of whole numbers must not turn into floats for its neighbour's sake.
        if numbers is not None and (numbers.dtype.kind == "i" or all(x.null_count for x in some)):
            yield from numbers.reshape(len(some), -1).copy()
        else:
            yield from map(one, some)


def _numbers(column: pa.ChunkedArray, european: bool) -> Array | None:
    """A column's numbers, with NaN for an empty cell, or None if it has any other text."""
    parts = []
    for chunk in filter(len, column.chunks):
        if (numbers := _chunk_numbers(chunk, european)) is None:
            return None
        parts.append(numbers)
    return np.concatenate(parts) if parts else None


def _chunk_numbers(cells: pa.Array, european: bool) -> Array | None:
    """007, +7 and an id too long for a float are labels. So are nan and 0x1F, unlike in a cast."""
    if cells.null_count == len(cells):
        return np.full(len(cells), np.nan)
    offsets, content = _bytes_of(cells)
    signs = content.translate(None, _DIGITS)
    if signs.strip(_SIGNS):
        bare = None if signs.strip(_SIGNS + _PADDING) else _without_padding(cells, b"." in signs)
        return None if bare is None or bare.equals(cells) else _chunk_numbers(bare, european)
    is_whole = not signs.strip(b"-")
    lengths = offsets[1:] - offsets[:-1]
    longest = lengths.max()
    if (is_whole and longest > MOST_EXACT_DIGITS) or (european and not is_whole):
        return None
    if not signs and longest <= 2:
        return _small_numbers(content, offsets, lengths)
    if longest > 1 and _is_padded(content, offsets[:-1], lengths):
        return None
    if signs:
        kind = pa.int64() if is_whole else pa.float64()
    else:
        kind = next(kind for digits, kind in _WHOLE_TYPES.items() if longest <= digits)
    try:
        # A failing cast is slow, so dates and the like are found out by their first cell.
        if signs:
            cells[:1].cast(kind)
        numbers: Array = cells.cast(kind).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return numbers


def _without_padding(cells: pa.Array, has_decimals: bool) -> pa.Array:
    """Cells without spaces at their ends. Among decimals, NA is R's empty cell and no label."""
    trimmed = pc.ascii_trim_whitespace(cells)
    if has_decimals:
        trimmed = pc.if_else(pc.equal(trimmed, "NA"), "", trimmed)
    return pc.if_else(pc.equal(trimmed, ""), None, trimmed)


def _small_numbers(content: bytes, offsets: Array, lengths: Array) -> Array | None:
    """Cells of up to two digits, as most ranks are. A cast takes twice as long."""
    digits = np.frombuffer(content, np.int8) - np.int8(ord("0"))
    lasts = offsets[1:].astype(np.intp) - 1
    has_two = lengths == 2
    tens = digits.take(lasts - 1, mode="clip") * has_two
    if np.count_nonzero(tens) < np.count_nonzero(has_two):
        return None
    numbers: Array = 10 * tens + digits.take(lasts, mode="clip")
    is_empty = lengths == 0
    if is_empty.any():
        # Arithmetic has no branch to mispredict, where a mask would have one in each cell.
        numbers = _AS_FLOAT.take(np.maximum(numbers, is_empty * np.int8(_EMPTY)), mode="clip")
    return numbers


def _bytes_of(cells: pa.Array) -> tuple[Array, bytes]:
    """Where each cell starts and the last ends, and their text end to end."""
    _, offsets, content = cells.buffers()
    kind = np.int64 if pa.types.is_large_string(cells.type) else np.int32
    bounds = np.frombuffer(offsets, kind)[cells.offset : cells.offset + len(cells) + 1]
    return bounds - bounds[0], content[bounds[0] : bounds[-1]].to_pybytes()


def _is_padded(content: bytes, starts: Array, lengths: Array) -> bool:
    """Whether any cell begins with a zero or a plus, and then a digit."""
    text = np.frombuffer(content, np.uint8)
    first = text.take(starts, mode="clip")
    suspects = starts[((first == ord("0")) | (first == ord("+"))) & (lengths > 1)]
    second = text[suspects + 1]
    return bool(((second >= ord("0")) & (second <= ord("9"))).any())
