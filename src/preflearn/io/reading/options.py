"""The options of `read`. Nothing heavy is imported, so the command line can reuse them."""

import csv
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, get_args

from preflearn.errors import OptionValue, check_choice, option_name

Kind = Literal["rankings", "orderings", "comparisons", "choices", "ratings", "clicks"]
Unranked = Literal["below", "unseen", "gaps"]
Better = Literal["higher", "lower"]
# Cells' values: one, several, or a text with commas between them.
Values = str | float | Sequence[str | float]
Conditions = str | Sequence[str] | Mapping[str, object]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file. Each option is needed only where the file is ambiguous.

    Args:
        kind: What the file holds. In rankings the numbers are ranks (1 is best), in orderings the
            cells name items from best to worst, and in ratings a higher number is better.
        unranked: What it means that an item has no rank: below (worse than every ranked item),
            unseen (not shown) or gaps (the given ranks are positions among all items).
        columns: The columns that hold the ranks or choices, as A,B,C, or the role of a column,
            as winner=Won,loser=Lost,assessor=Judge.
        question: The question to read from a survey: words from its title, or its number.
        better: Whether higher or lower numbers are better.
        missing: Values that stand for an empty cell, as -99,NULL.
        last: Values that stand for the last place, as DNF,DQ.
        tie: Values of an outcome that stand for a tie, as 0.
        items_in_rows: Each row is an item, and each column of numbers ranks or rates them.
        where: Keep only the rows in which a column has a value, as Finished=True.
        skip_invalid: Leave out, and count, the rows that have a fault.
        categories: In a conjoint study, the attributes whose numbers are levels and no amounts, as
            A,B, or none. By default, those whose values are just 1, 2, 3, ...
        or_none: In choices, a task in which nothing was chosen is a choice of none of them.
        design: For a row of best and worst answers from each person, the file of what each
            version showed in each task.
        sheet: The name of the sheet to read from a workbook.
        encoding: The encoding of a text file, if it is not UTF-8, UTF-16 or Windows-1252.
        items: All the items, in order, including any that the file never mentions.
        drop_unknown: Leave out comparisons whose outcome is empty or not understood.
        weights: The column of sampling weights, or none. By default a column such as weight or wt
            is used if it has fractions, and asked about if it has whole numbers.
        expects_weights: Take such a column without asking, as for a batch of weighted data.
        is_batch: Whether the rows are only some of the data. None if that is not known.
    """

    kind: Kind | None = None
    unranked: Unranked | None = None
    columns: str | Sequence[str] | Mapping[str, str] | None = None
    question: str | int | None = None
    better: Better | None = None
    missing: Values | None = None
    last: Values | None = None
    tie: Values | None = None
    items_in_rows: bool = False
    where: Conditions | None = None
    skip_invalid: bool = False
    categories: Values | None = None
    or_none: bool = False
    design: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    items: Sequence[Hashable] | None = None
    drop_unknown: bool = False
    weights: str | Literal[False] | None = None
    expects_weights: bool = False
    is_batch: bool | None = None

    def __post_init__(self) -> None:
        if self.kind is not None:
            check_choice("kind", self.kind, get_args(Kind))
        if self.unranked is not None:
            check_choice("unranked", self.unranked, get_args(Unranked))
        if self.better is not None:
            check_choice("better", self.better, get_args(Better))
        if not isinstance(self.weights, str | None) and self.weights is not False:
            raise ValueError("weights is the name of a column, or False for none.")

    @property
    def weight_column(self) -> str | None:
        """The column that `weights` names, if it names one."""
        return self.weights if self.weights and self.weights.casefold() != "none" else None

    @property
    def column_entries(self) -> list[str]:
        """`columns` as a list of texts, each of which may still hold several."""
        return entries_of(self.columns)

    def added_to(self, more: Mapping[str, OptionValue]) -> dict[str, OptionValue]:
        """Further options, in which one that takes a list goes on from what it has here."""
        lists = {
            "columns": self.column_entries,
            "where": entries_of(self.where),
            "missing": entries_of(self.missing),
            "last": entries_of(self.last),
            "tie": entries_of(self.tie),
        }
        return {
            name: [*lists[name], *entries_of(value)] if lists.get(name) else value
            for name, value in more.items()
        }

    def adding(self, more: Mapping[str, OptionValue]) -> Self:
        """These options and further ones."""
        changes: dict[str, Any] = self.added_to(more)
        return replace(self, **changes)


def entries_of(option: Values | Conditions | None) -> list[str]:
    """An option that takes a list, or NAME=VALUE pairs, as a list of texts."""
    if isinstance(option, Mapping):
        return [f"{name}={value}" for name, value in option.items()]
    if isinstance(option, str | float | int):
        return [str(option)]
    return [] if option is None else [str(entry) for entry in option]


def values_of(option: Values | None) -> list[str]:
    """The values in an option, each entry of which may hold several."""
    return [value.strip() for entry in entries_of(option) for value in parts_of(entry)]


def parts_of(entry: str) -> list[str]:
    """What commas separate, as in a line of CSV."""
    if "\n" in entry or "\r" in entry:
        return entry.split(",")
    return next(csv.reader([entry], skipinitialspace=True), [])


def refuse_option(name: str, value: object, scope: str) -> None:
    """Refuse an option that does not apply, if it was given."""
    if value is not None and value is not False:
        raise ValueError(f"The option {option_name(name)} applies only to {scope}.")
