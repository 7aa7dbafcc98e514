"""From the file that a person has to one of the kinds of data."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from preflearn.io.reading.options import Better, Conditions, Kind, ReadOptions, Unranked, Values

if TYPE_CHECKING:
    from preflearn.data import Preferences
    from preflearn.files import FilePath
    from preflearn.inference.executors import Workers
    from preflearn.io.reading.source import Origin

__all__ = ["ReadOptions", "read"]


def read(
    path: "Origin",
    kind: Kind | None = None,
    unranked: Unranked | None = None,
    *,
    columns: str | Sequence[str] | Mapping[str, str] | None = None,
    question: str | int | None = None,
    better: Better | None = None,
    missing: Values | None = None,
    last: Values | None = None,
    tie: Values | None = None,
    items_in_rows: bool = False,
    where: Conditions | None = None,
    skip_invalid: bool = False,
    categories: Values | None = None,
    or_none: bool = False,
    design: "FilePath | None" = None,
    sheet: str | None = None,
    encoding: str | None = None,
    items: Sequence[Hashable] | None = None,
    drop_unknown: bool = False,
    weights: str | Literal[False] | None = None,
    threads: int | None = None,
    executor: "Workers | None" = None,
) -> "Preferences":
    """Read rankings, comparisons, choices, ratings or clicks from a file.

    The format and the layout are found from the content, and the result's `notes` say how it was
    read. Where a file is ambiguous, a `DataError` offers the options that settle it.

    Args:
        path: A path, an open file, or "-" for standard input. A folder of Parquet files is reduced
            to counted rows a part at a time, so it may be larger than memory.
        kind: "rankings", "orderings", "comparisons", "choices", "ratings" or "clicks".
        unranked: What it means that an item has no rank: "below", "unseen" or "gaps".
        columns: The columns of a ranking ("A,B,C" or "10-15"), or their roles
            ("winner=Won,loser=Lost", or a dict).
        question: Words from a survey question's title, or its number among the rankings.
        better: Whether "higher" or "lower" numbers are better.
        missing: Values that stand for an empty cell, such as -99 or ["NULL", "?"].
        last: Values that stand for the last place, such as "DNF".
        tie: Values of an outcome that stand for a tie.
        items_in_rows: Each row is an item, and each column of numbers ranks or rates them.
        where: Keep only the rows in which a column has a value ("Finished=True", or a dict).
        skip_invalid: Leave out, and count, the rows that have a fault.
        categories: In a conjoint study, the attributes whose numbers are levels, or "none".
        or_none: In choices, a task in which nothing was chosen is a choice of none of them.
        design: For a row of best and worst answers from each person, the file of what was shown.
        sheet: A workbook's sheet.
        encoding: The encoding, if it is not UTF-8, UTF-16 or Windows-1252.
        items: All the items, in order, including any that the file never mentions.
        drop_unknown: Leave out, and report, comparisons whose outcome is not understood.
        weights: The column of sampling weights, or False for none. By default a column such as
            `weight` or `wt` is used if it has fractions, and asked about if it has whole numbers.
        threads, executor: Where the parts of a folder are counted, as for `fit`.
    """
    from preflearn.io.reading.reader import read_file

    options = ReadOptions(
        kind=kind,
        unranked=unranked,
        columns=columns,
        question=question,
        better=better,
        missing=missing,
        last=last,
        tie=tie,
        items_in_rows=items_in_rows,
        where=where,
        skip_invalid=skip_invalid,
        categories=categories,
        or_none=or_none,
        design=None if design is None else str(design),
        sheet=sheet,
        encoding=encoding,
        items=items,
        drop_unknown=drop_unknown,
        weights=weights,
    )
    return read_file(path, options, threads, executor)
