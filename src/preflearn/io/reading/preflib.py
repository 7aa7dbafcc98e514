"""PrefLib's ordinal and categorical files, in the present format and the one before 2022."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from preflearn.data import Rankings
from preflearn.data.labels import locate
from preflearn.data.ragged import offsets_of
from preflearn.errors import DataError, RowError, quoted
from preflearn.io.reading.items import declared_items
from preflearn.io.reading.lists import THEN, TIED, split_lists
from preflearn.io.reading.options import ReadOptions
from preflearn.io.reading.source import Source
from preflearn.io.reading.values import tidy
from preflearn.limits import MAX_ITEMS, check_limit

_SUFFIXES = (".soc", ".soi", ".toc", ".toi", ".cat")
_SIGNS = re.compile(rb"^# ?NUMBER ALTERNATIVES:|\A\s*\d+\s+1,.*\s+2,", re.MULTILINE)
_LINE = re.compile(r"(\d+)[:,]?((?:(?:\d+|\{(?:\d+(?:,\d+)*)?\})(?:,|$))*)")


def is_preflib(source: Source) -> bool:
    return source.suffix in _SUFFIXES or _SIGNS.search(source.content[:4096]) is not None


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
    voters = fields.get("NUMBER VOTERS", "")
    if voters.isdecimal() and int(voters) != sum(counts):
        raise DataError(
            f"The header declares {int(voters):,} voters, but the rows count {sum(counts):,}. "
            "The file may be cut short."
        )
    names = _alternatives(fields)
    listing = np.flatnonzero([bool(text) for text in texts])
    if not len(listing):
        raise DataError("There are no rankings: no list names an item.")
    found = split_lists([texts[row] for row in listing])
    lengths = np.zeros(len(texts), dtype=np.int64)
    lengths[listing] = np.diff(found.offsets)
    rows, _ = found._replace(offsets=offsets_of(lengths)).encoded(
        replace(options, items=list(names))
    )
    times = Counter(names.values())
    items = pd.Index([name if times[name] == 1 else f"{name} ({n})" for n, name in names.items()])
    if (declared := declared_items(options)) is not None:
        rows = rows._replace(entries=locate(declared, items).astype(np.int32)[rows.entries])
        items = declared
    data = Rankings.from_rows(rows, items, options.unranked, counts=np.array(counts, dtype=float))
    note = f"Read as PrefLib ({source.encoding}): each row is a count and items, best first."
    data.notes = (note, *data.notes)
    return data


def _header(lines: list[str]) -> tuple[dict[str, str], list[str]]:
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
    fields = {f"ALTERNATIVE NAME {number.strip()}": name.strip() for number, _, name in parts}
    return fields | {"NUMBER VOTERS": totals[1]}, lines[n + 2 :]


def _alternatives(fields: dict[str, str]) -> dict[str, str]:
    """Each item's name, by its number."""
    prefix = "ALTERNATIVE NAME "
    names = {key[len(prefix) :]: name for key, name in fields.items() if key.startswith(prefix)}
    declared = fields.get("NUMBER ALTERNATIVES", "")
    if declared.isdecimal() and len(names) < int(declared):
        check_limit("items", int(declared), MAX_ITEMS)
        first = int("0" not in names)
        names = {str(n): names.get(str(n), "") for n in range(first, int(declared) + first)}
    if not names:
        raise DataError("A PrefLib file needs a header line such as '# NUMBER ALTERNATIVES: 5'.")
    return {number: name or number for number, name in names.items()}


def _parse_line(row: int, line: str) -> tuple[int, str]:
    match = _LINE.fullmatch(re.sub(r"\s*([:,{}])\s*", r"\1", line))
    if match is None or len(match[1]) > 18 or line.isdecimal():
        raise RowError([row], f"{quoted(line)} is not a count and a list, such as 3: 1,{{2,4}},3.")
    text = re.sub(r"\{(.*?)\}", lambda tie: tie[1].replace(",", TIED), match[2])
    return int(match[1]), THEN.join(filter(None, text.split(",")))
