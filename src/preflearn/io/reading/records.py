"""JSON and JSON Lines as tables. Numbers keep their spelling, as in a CSV file."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple, TypeAlias

import pyarrow as pa

from preflearn.errors import DataError, RowError, quoted
from preflearn.io.reading.formats import NO_COLUMNS, field_heading
from preflearn.io.reading.roles import is_role_name
from preflearn.io.reading.source import Source
from preflearn.io.reading.spelled import spelled_table
from preflearn.io.reading.table import Table, named
from preflearn.limits import check_memory

Value: TypeAlias = "str | bool | list[Value] | Record | None"
Record: TypeAlias = dict[str, Value]

_OPENINGS = (b'{"', b"[{", b'["', b"[[")
_OPENING_BYTES = 200
# An inner object with more fields than this is keyed by ids, and would be a table of its own.
_MOST_INNER_FIELDS = 200
_BYTES_PER_CELL = 8


class _Field(NamedTuple):
    """The keys that lead to a column, and its cells, or None if they hold objects."""

    path: tuple[str, ...]
    cells: pa.ChunkedArray | None


def is_json(source: Source) -> bool:
    opening = b"".join(source.content[:_OPENING_BYTES].split())
    return opening.startswith(_OPENINGS) or source.suffix in (".json", ".jsonl", ".ndjson")


def read_json(source: Source) -> Table:
    """The parts of an inner object become columns, with names such as `style.length`."""
    try:
        values, format_name = _parsed(source.content.decode().strip())
        fields = list(_fields([_record(value, row) for row, value in enumerate(values, 1)], ()))
    except json.JSONDecodeError as error:
        raise DataError(f"Line {error.lineno} is not JSON: {error.msg}.") from None
    except RecursionError:
        raise DataError("The JSON is nested too deeply.") from None
    plain = [field for field in fields if field.cells is not None]
    if not plain:
        raise DataError(NO_COLUMNS)
    table = spelled_table(
        [field.cells for field in plain],
        named([field_heading(field.path) for field in plain]),
        [f"Read as {format_name} ({source.encoding})."],
    )
    table.nested = [path[0] for path, cells in fields if cells is None and len(path) == 1]
    return table


def _parsed(text: str) -> tuple[list[Value], str]:
    """A value for each row, and the name of the format."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
    first, end = decoder.raw_decode(text) if text else ({}, 0)
    if end == len(text):
        return _rows_in(first), "JSON"
    lines = (line.strip() or "{}" for line in re.sub(r"\r\n?", "\n", text).split("\n"))
    return decoder.decode("[" + ",\n".join(lines) + "]"), "JSON Lines"


def _rows_in(document: Value) -> list[Value]:
    """A list of rows, an object that wraps one or has a field for each column, or a single row."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        return [document]
    if (columns := _columns_in(document)) is not None:
        rows = zip(*columns.values(), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows]
    tables = [part for part in document.values() if isinstance(part, list) and _has_objects([part])]
    n_texts = sum(isinstance(part, str) for part in document.values())
    # A record of one vote may hold a conversation, beside its two sides.
    return tables[0] if len(tables) == 1 and len(tables[0]) > n_texts else [document]


def _columns_in(document: Record) -> dict[str, list[Value]] | None:
    """Columns as pandas writes them, by row number, or lists under names such as `winner`."""
    lists = {key: part for key, part in document.items() if isinstance(part, list)}
    objects = {key: part for key, part in document.items() if isinstance(part, dict)}
    if len(lists) == len(document) > 1 and sum(map(is_role_name, lists)) > 1:
        return lists if len(set(map(len, lists.values()))) == 1 else None
    if len(objects) == len(document) > 0:
        rows, *others = map(list, objects.values())
        if "0" in rows and all(map(str.isdecimal, rows)) and all(each == rows for each in others):
            return {key: list(part.values()) for key, part in objects.items()}
    return None


def _record(value: Value, row: int) -> Record:
    if isinstance(value, dict):
        return value
    if isinstance(value, list):
        return {"ranking": value}
    raise RowError([row], f"{quoted(value)} is not an object or a list of items.")


def _fields(records: Sequence[Record], path: tuple[str, ...]) -> Iterator[_Field]:
    keys = dict.fromkeys(chain.from_iterable(records))
    if path and len(keys) > _MOST_INNER_FIELDS:
        return
    check_memory(f"A table of {len(keys):,} columns", _BYTES_PER_CELL * len(keys) * len(records))
    for key in keys:
        cells = [record.get(key) for record in records]
        kinds = set(map(type, cells)) - {type(None)}
        if kinds == {dict}:
            yield _Field((*path, key), None)
            yield from _fields([x if isinstance(x, dict) else {} for x in cells], (*path, key))
        elif list in kinds and _has_objects(cells):
            yield _Field((*path, key), None)
        else:
            yield _Field((*path, key), _column(cells if kinds <= {str} else map(_as_text, cells)))


def _has_objects(cells: Sequence[Value]) -> bool:
    """Whether any cell is a list with an object in it, as a conversation is."""
    return any(dict in map(type, cell) for cell in cells if isinstance(cell, list))


def _as_text(cell: Value) -> str | None:
    if isinstance(cell, list | dict):
        return json.dumps(cell) if cell else None
    return None if cell is None else str(cell)


def _column(cells: Iterable[Value]) -> pa.ChunkedArray:
    # Text that was cut short may end in half an emoji, which UTF-8 cannot hold.
    encoded = [str(cell).encode(errors="replace") if cell else None for cell in cells]
    return pa.chunked_array([pa.array(encoded, pa.large_binary()).view(pa.large_string())])
