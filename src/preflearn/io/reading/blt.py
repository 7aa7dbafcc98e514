"""BLT, the ballot file of ranked elections: counted ballots, a lone 0, and then the names."""

import csv
import re
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from preflearn.data import Rankings
from preflearn.data.ragged import offsets_of
from preflearn.data.rank_rows import RankRows
from preflearn.errors import DataError, RowError, counted, listed, quoted
from preflearn.io.reading.items import as_declared
from preflearn.io.reading.options import ReadOptions
from preflearn.io.reading.preflib import distinct_names
from preflearn.io.reading.source import Source
from preflearn.io.reading.values import tidy

# The numbers of candidates and of seats, any who withdrew, and a first ballot.
_SIGNS = re.compile(rb"(\s|#[^\r\n]*+)*+\d+[ \t]+\d+\s(\s|-\d+|#[^\r\n]*+)*+[\d(][^\r\n]*[ \t]0\s")
_SIZES = re.compile(r"(\d{1,9})\s+\d+")
_WITHDRAWN = re.compile(r"(-\d{1,9}\s*)+")
# Perhaps an id, then the count, the choices and a closing 0. A dash or a 0 is a skipped rank.
_BALLOT = re.compile(r"(?:\(.*?\)\s*)?(\d{1,15}(?:\.\d+)?)\s+((?:(?:\d{1,9}[=\s]|-\s)\s*)*)0")
_OPENING_BYTES = 4096


class _Ballot(NamedTuple):
    """Candidates by their numbers, best first, and each one's rank."""

    numbers: list[int]
    ranks: list[int]
    has_repeat: bool


def is_blt(source: Source) -> bool:
    return source.suffix == ".blt" or _SIGNS.match(source.content[:_OPENING_BYTES]) is not None


def read_blt(source: Source, options: ReadOptions) -> Rankings:
    """As in a count, a candidate who is left off a ballot is below those on it."""
    # A spreadsheet that saved the file has left commas at the ends of lines.
    lines = [tidy(line).rstrip(",") for line in re.split(r"[\r\n]", source.content.decode())]
    lines = [line for line in lines if line and not line.startswith("#")]
    bare = [line.partition("#")[0].rstrip() for line in lines]
    if not bare or (sizes := _SIZES.fullmatch(bare[0])) is None:
        raise DataError("A BLT file must open with the numbers of candidates and of seats.")
    if "0" not in bare:
        raise DataError("The BLT file may be cut short: no line with a lone 0 ends its ballots.")
    end = bare.index("0")
    names = _names(lines[end + 1 :], int(sizes[1]))
    start = next(at for at in range(1, end + 1) if not _WITHDRAWN.fullmatch(bare[at]))
    withdrawn = {int(number) for line in bare[1:start] for number in re.findall(r"\d+", line)}
    standing = [number for number in range(1, len(names) + 1) if number not in withdrawn]
    counts, ballots = _ballots(bare[start:end], len(names), withdrawn)
    numbers = list(chain.from_iterable(ballot.numbers for ballot in ballots))
    rows = RankRows(
        offsets_of(np.array([len(ballot.numbers) for ballot in ballots], dtype=np.int64)),
        np.searchsorted(standing, numbers).astype(np.int32),
        np.fromiter(chain.from_iterable(ballot.ranks for ballot in ballots), np.int32),
    )
    items = distinct_names({str(number): names[number - 1] for number in standing})
    rows, items = as_declared(rows, items, options)
    unranked = options.unranked or "below"
    notes = [f"Read as BLT ({source.encoding}): each row is a count and candidates, best first."]
    if all(map(float.is_integer, counts)):
        data = Rankings.from_rows(rows, items, unranked, counts=np.array(counts))
    else:
        data = Rankings.from_rows(rows, items, unranked, weights=np.array(counts))
        notes.append("The counts have fractions, so they are weights.")
    if gone := [name for number, name in enumerate(names, 1) if number in withdrawn]:
        notes.append(f"Left out {listed(gone)}, who withdrew.")
    if n_repeats := int(data.counts[[ballot.has_repeat for ballot in ballots]].sum()):
        notes.append(f"On {counted(n_repeats, 'ballot')} a repeated candidate kept the best rank.")
    data.notes = (*notes, *data.notes)
    return data


def _ballots(lines: list[str], n: int, withdrawn: set[int]) -> tuple[list[float], list[_Ballot]]:
    """Each line's count, and its ballot."""
    if not lines:
        raise DataError("There are no rankings: the file has a header, but no ballots.")
    if not any(line.endswith("0") and line[-2].isspace() for line in lines):
        # Some programs leave the closing 0 to the end of the line.
        lines = [f"{line} 0" for line in lines]
    if 2 * sum(" 0 " in line for line in lines) > len(lines):
        raise DataError("Most lines have a 0 before their end. Put each ballot on its own line.")
    parse = cache(partial(_ballot, withdrawn=withdrawn))
    counts = []
    ballots = []
    for row, line in enumerate(lines, 1):
        if (parts := _BALLOT.fullmatch(line)) is None:
            raise RowError([row], f"{quoted(line)} is not a count, choices and a 0, as in 3 2 1 0.")
        ballot = parse(parts[2])
        if unknown := [number for number in ballot.numbers if number > n]:
            raise RowError([row], f"there is no candidate {unknown[0]} among the {n}.")
        counts.append(float(parts[1]))
        ballots.append(ballot)
    return counts, ballots


def _ballot(choices: str, withdrawn: set[int]) -> _Ballot:
    """Candidates joined by = are tied."""
    ranks: dict[int, int] = {}
    n_marks = 0
    for place in choices.replace("-", " ").split():
        rank = len(ranks) + 1
        for number in map(int, filter(None, place.split("="))):
            if number and number not in withdrawn:
                ranks.setdefault(number, rank)
                n_marks += 1
    return _Ballot(list(ranks), list(ranks.values()), n_marks > len(ranks))


def _names(lines: list[str], n: int) -> list[str]:
    """A name on each line, perhaps with a party, or several on one. The title comes last."""
    rows = [
        next(csv.reader([re.sub(r'"\s+', '" ', line)], delimiter=" ")) if line[0] == '"' else [line]
        for line in lines
    ]
    cells = list(chain.from_iterable(rows))
    names = cells if len(cells) <= n + 1 or len(rows) < n else [row[0] for row in rows]
    if len(names) < n:
        raise DataError(f"The BLT file declares {n:,} candidates, but names {len(names):,}.")
    return list(map(tidy, names[:n]))
