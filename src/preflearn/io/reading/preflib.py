"""PrefLib's ordinal and categorical files, in the present format and the one before 2022."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from preflearn.data import Rankings
from preflearn.data.labels import locate
from preflearn.data.ragged import offsets_of
from preflearn.data.rank_rows import RankRows
from preflearn.errors import DataError, RowError, quoted
from preflearn.io.reading.items import declared_items
from preflearn.io.reading.lists import THEN, TIED, split_lists
from preflearn.io.reading.options import ReadOptions
from preflearn.io.reading.source import Source
from preflearn.io.reading.values import as_text, tidy
from preflearn.limits import MAX_ITEMS, check_limit

_SUFFIXES = (".soc", ".soi", ".toc", ".toi", ".cat")
_NAME_FIELD = "ALTERNATIVE NAME "
_MOST_COUNT_DIGITS = 18
_OPENING_BYTES = 4096
# A field of the present header, or the old one's number of items and its first two.
_SIGNS = re.compile(rb"^# ?NUMBER ALTERNATIVES:|\A\s*\d+\s+1,.*\s+2,", re.MULTILINE)
# A count, then items and groups of items in braces.
_LINE = re.compile(r"(\d+)[:,]?((?:(?:\d+|\{(?:\d+(?:,\d+)*)?\})(?:,|$))*)")


def is_preflib(source: Source) -> bool:
    return source.suffix in _SUFFIXES or _SIGNS.search(source.content[:_OPENING_BYTES]) is not None


def read_preflib(source: Source, options: ReadOptions) -> Rankings:
    """A category, like any group in braces, is a tie."""
    lines = [line for line in map(tidy, re.split(r"[\r\n]", source.content.decode())) if line]
    if not lines:
        raise DataError("There are no data: the file is empty.")
    fields, lines = _old_header(lines) if lines[0].isdecimal() else _header(lines)
    if fields.get("DATA TYPE", "soc") not in (suffix[1:] for suffix in _SUFFIXES):
        raise DataError(f"PrefLib files of type {quoted(fields['DATA TYPE'])} hold no rankings.")
    if not lines:
        raise DataError("There are no rankings: the file has a header, but no rows.")
    counts, texts = zip(*map(_parse_line, range(1, len(lines) + 1), lines), strict=True)
    _check_voters(fields, sum(counts))
    numbers = _item_numbers(fields)
    rows = _rows(texts, numbers, options)
    items = _item_names(fields, numbers)
    if (declared := declared_items(options)) is not None:
        rows = rows._replace(entries=locate(declared, items).astype(np.int32)[rows.entries])
        items = declared
    data = Rankings.from_rows(rows, items, options.unranked, counts=np.array(counts, dtype=float))
    note = f"Read as PrefLib ({source.encoding}): each row is a count and items, best first."
    data.notes = (note, *data.notes)
    return data


def _check_voters(fields: dict[str, str], n_counted: int) -> None:
    voters = fields.get("NUMBER VOTERS", "")
    if voters.isdecimal() and int(voters) != n_counted:
        raise DataError(
            f"The header declares {int(voters):,} voters, but the rows count {n_counted:,}. "
            "The file may be cut short."
        )


def _rows(texts: Sequence[str], numbers: pd.Index, options: ReadOptions) -> RankRows:
    """The lists, with each item as its position in `numbers`. A list may be empty."""
    filled = np.flatnonzero([bool(text) for text in texts])
    if not len(filled):
        raise DataError("There are no rankings: no list names an item.")
    found = split_lists([texts[row] for row in filled.tolist()])
    lengths = np.zeros(len(texts), dtype=np.int64)
    lengths[filled] = np.diff(found.offsets)
    # A header may declare millions of items, so only those that occur are looked up.
    used = np.flatnonzero(numbers.isin(found.labels.cat.categories)).astype(np.int32)
    lists = found._replace(offsets=offsets_of(lengths))
    rows, _ = lists.encoded(replace(options, items=numbers[used].tolist()))
    return rows._replace(entries=used[rows.entries])


def _header(lines: list[str]) -> tuple[dict[str, str], list[str]]:
    """The fields in lines such as "# NUMBER VOTERS: 5", and the other lines."""
    parts = (line[1:].partition(":") for line in lines if line.startswith("#"))
    fields = {key.strip().upper(): value.strip() for key, _, value in parts}
    return fields, [line for line in lines if not line.startswith("#")]


def _old_header(lines: list[str]) -> tuple[dict[str, str], list[str]]:
    """The number of items, a line for each, then the numbers of voters, votes and lists."""
    n = int(lines[0])
    totals = re.fullmatch(r"\d+, *(\d+), *\d+", lines[n + 1]) if len(lines) > n + 1 else None
    if totals is None:
        raise DataError(f"The PrefLib header must list {n:,} items, then three totals.")
    parts = (line.partition(",") for line in lines[1 : n + 1])
    fields = {_NAME_FIELD + number.strip(): name.strip() for number, _, name in parts}
    return fields | {"NUMBER VOTERS": totals[1]}, lines[n + 2 :]


def _given_names(fields: dict[str, str]) -> dict[str, str]:
    """The names in the header, by the item's number."""
    return {
        key.removeprefix(_NAME_FIELD): name
        for key, name in fields.items()
        if key.startswith(_NAME_FIELD)
    }


def _item_numbers(fields: dict[str, str]) -> pd.Index:
    """Each item's number, as text. They count from 1, unless the header names an item 0."""
    names = _given_names(fields)
    declared = fields.get("NUMBER ALTERNATIVES", "")
    if declared.isdecimal() and len(names) < int(declared):
        check_limit("items", int(declared), MAX_ITEMS)
        first = 0 if "0" in names else 1
        return as_text(pd.RangeIndex(first, first + int(declared)))
    if not names:
        raise DataError("A PrefLib file needs a header line such as '# NUMBER ALTERNATIVES: 5'.")
    return pd.Index(list(names))


def _item_names(fields: dict[str, str], numbers: pd.Index) -> pd.Index:
    """An item with no name goes by its number, and a name that is shared gains the number."""
    given = _given_names(fields)
    if not given:
        return numbers
    names = {number: given.get(number) or number for number in numbers.tolist()}
    times = Counter(names.values())
    return pd.Index([name if times[name] == 1 else f"{name} ({n})" for n, name in names.items()])


def _parse_line(row: int, line: str) -> tuple[int, str]:
    """The count, and the list in the form that `split_lists` takes."""
    match = _LINE.fullmatch(re.sub(r"\s*([:,{}])\s*", r"\1", line))
    if match is None or len(match[1]) > _MOST_COUNT_DIGITS or line.isdecimal():
        raise RowError([row], f"{quoted(line)} is not a count and a list, such as 3: 1,{{2,4}},3.")
    text = re.sub(r"\{(.*?)\}", lambda tie: tie[1].replace(",", TIED), match[2])
    return int(match[1]), THEN.join(filter(None, text.split(",")))
