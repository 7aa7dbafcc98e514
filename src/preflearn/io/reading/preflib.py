"""PrefLib's ordinal and categorical files, in the present format and the one before 2022."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Rankings, Ratings
from preflearn.data.ragged import counting, offsets_of, rows_of, take_rows
from preflearn.data.rank_rows import RankRows
from preflearn.errors import DataError, RowError, quoted
from preflearn.io.reading.items import as_declared
from preflearn.io.reading.lists import THEN, TIED, split_lists
from preflearn.io.reading.options import ReadOptions
from preflearn.io.reading.source import Source
from preflearn.io.reading.values import as_text, tidy
from preflearn.limits import MAX_ITEMS, check_limit, check_memory

_SUFFIXES = (".soc", ".soi", ".toc", ".toi", ".cat")
_NAME_FIELD = "ALTERNATIVE NAME "
_MOST_COUNT_DIGITS = 18
_OPENING_BYTES = 4096
_BYTES_PER_RATING = 64
# A field of the present header, or the old one's number of items and its first two.
_SIGNS = re.compile(rb"^# ?NUMBER ALTERNATIVES:|\A\s*\d+\s+1,.*\s+2,", re.MULTILINE)
# A count, then items and groups of items in braces.
_LINE = re.compile(r"(\d+)[:,]?((?:(?:\d+|\{(?:\d+(?:,\d+)*)?\})(?:,|$))*)")


def is_preflib(source: Source) -> bool:
    return source.suffix in _SUFFIXES or _SIGNS.search(source.content[:_OPENING_BYTES]) is not None


def read_preflib(source: Source, options: ReadOptions) -> Rankings | Ratings:
    """A category, like any group in braces, is a tie, unless ratings are asked for."""
    lines = [line for line in map(tidy, re.split(r"[\r\n]", source.content.decode())) if line]
    if not lines:
        raise DataError("There are no data: the file is empty.")
    fields, lines = _old_header(lines) if lines[0].isdecimal() else _header(lines)
    if fields.get("DATA TYPE", "soc") not in (suffix[1:] for suffix in _SUFFIXES):
        raise DataError(f"PrefLib files of type {quoted(fields['DATA TYPE'])} hold no rankings.")
    if not lines:
        raise DataError("There are no rankings: the file has a header, but no rows.")
    counts, places = zip(*map(_parse_line, range(1, len(lines) + 1), lines), strict=True)
    _check_voters(fields, sum(counts))
    numbers = _item_numbers(fields)
    rows = _rows([THEN.join(filter(None, each)) for each in places], numbers, options)
    rows, items = as_declared(rows, _item_names(fields, numbers), options)
    note = f"Read as PrefLib ({source.encoding}): each row is a count and items, best first."
    if source.suffix == ".cat" or fields.get("DATA TYPE") == "cat" or "NUMBER CATEGORIES" in fields:
        declared = fields.get("NUMBER CATEGORIES", "")
        n = max(int(declared) if declared.isdecimal() else 0, *map(len, places))
        levels = _levels(places, n)
        if options.kind == "ratings":
            ratings = _as_ratings(rows, items, levels, np.array(counts))
            note += f" The first category is rated {n}, and the last 1."
            ratings.notes = (note, *ratings.notes)
            return ratings
        is_last = (levels == 1) & (np.diff(rows.offsets) < len(items))[rows_of(rows.offsets)]
        if n > 1 and is_last.any() and options.unranked in ("below", "gaps"):
            rows = _with_last_at_bottom(rows, is_last, len(items), options)
            note += " The last category is at the bottom of every ranking."
    data = Rankings.from_rows(rows, items, options.unranked, counts=np.array(counts, dtype=float))
    data.notes = (note, *data.notes)
    return data


def distinct_names(names: dict[str, str]) -> pd.Index:
    """An item with no name goes by its number, and a name that is shared gains the number."""
    names = {number: name or number for number, name in names.items()}
    times = Counter(names.values())
    return pd.Index([name if times[name] == 1 else f"{name} ({n})" for n, name in names.items()])


def _levels(places: Sequence[list[str]], n_categories: int) -> Array:
    """Each entry's category, counted from the last. An empty category counts too."""
    sizes = [place.count(TIED) + bool(place) for row in places for place in row]
    return np.repeat([n_categories - at for row in places for at in range(len(row))], sizes)


def _with_last_at_bottom(
    rows: RankRows, is_last: Array, n_items: int, options: ReadOptions
) -> RankRows:
    """Nothing is worse than the last category, so an item that a row leaves out is not below it."""
    row = rows_of(rows.offsets)
    lengths = np.diff(rows.offsets)
    given = counting(lengths) + 1 if rows.given is None else rows.given
    if options.unranked == "gaps":
        return rows._replace(given=given + is_last * (n_items - lengths[row]).astype(np.int32))
    kept = np.bincount(row[~is_last], minlength=len(lengths))
    return RankRows(offsets_of(kept), rows.entries[~is_last], given[~is_last])


def _as_ratings(rows: RankRows, items: pd.Index, levels: Array, counts: Array) -> Ratings:
    """Ratings have no counts, so a row stands once for each of its voters."""
    n_ratings = float(counts @ (np.diff(rows.offsets) + 1.0))
    check_memory("Reading each voter's ratings", _BYTES_PER_RATING * n_ratings)
    voters = np.repeat(np.arange(len(counts)), counts)
    offsets, entries, levels = take_rows(rows.offsets, voters, rows.entries, levels)
    data = Ratings({"assessor": rows_of(offsets), "item": items[entries], "rating": levels}, items)
    data.anonymous = True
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
    given = _given_names(fields)
    return distinct_names({n: given.get(n, "") for n in numbers.tolist()}) if given else numbers


def _parse_line(row: int, line: str) -> tuple[int, list[str]]:
    """The count, and each place's items in the form that `split_lists` takes, which may be none."""
    match = _LINE.fullmatch(re.sub(r"\s*([:,{}])\s*", r"\1", line))
    if match is None or len(match[1]) > _MOST_COUNT_DIGITS or line.isdecimal():
        raise RowError([row], f"{quoted(line)} is not a count and a list, such as 3: 1,{{2,4}},3.")
    text = re.sub(r"\{(.*?)\}", lambda tie: tie[1].replace(",", TIED), match[2].rstrip(","))
    return int(match[1]), text.split(",")
