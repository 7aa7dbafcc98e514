"""The options of `read`. Nothing heavy is imported, so the command line can reuse them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from preflearn.errors import check_choice

Kind = Literal["rankings", "orderings", "comparisons", "ratings", "clicks"]
Unranked = Literal["below", "unseen", "gaps"]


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
        sheet: The name of the sheet to read from a workbook.
        encoding: The encoding of a text file, if it is not UTF-8, UTF-16 or Windows-1252.
        items: All the items, in order, including any that the file never mentions.
        drop_unknown: Leave out comparisons whose outcome is empty or not understood.
        weights: The column of sampling weights, or none. By default a column such as weight or wt
            is used if it has fractions, and asked about if it has whole numbers.
        expects_weights: Take such a column without asking, as for a batch of weighted data.
    """

    kind: Kind | None = None
    unranked: Unranked | None = None
    columns: str | Sequence[str] | Mapping[str, str] | None = None
    question: str | int | None = None
    sheet: str | None = None
    encoding: str | None = None
    items: Sequence[Hashable] | None = None
    drop_unknown: bool = False
    weights: str | Literal[False] | None = None
    expects_weights: bool = False

    def __post_init__(self) -> None:
        if self.kind is not None:
            check_choice("kind", self.kind, get_args(Kind))
        if self.unranked is not None:
            check_choice("unranked", self.unranked, get_args(Unranked))
        if not isinstance(self.weights, str | None) and self.weights is not False:
            raise ValueError("weights is the name of a column, or False for none.")

    @property
    def weight_column(self) -> str | None:
        """The column that `weights` names, if it names one."""
        return self.weights if self.weights and self.weights.casefold() != "none" else None

    @property
    def column_entries(self) -> list[str]:
        """`columns` as a list of texts, each of which may still hold several."""
        if isinstance(self.columns, Mapping):
            return [f"{role}={name}" for role, name in self.columns.items()]
        if isinstance(self.columns, str):
            return [self.columns]
        return [] if self.columns is None else [str(entry) for entry in self.columns]


def option(name: str, value: str | None = None) -> str:
    """An option as it is typed in the shell and in Python, for a message."""
    flag = "--" + name.replace("_", "-")
    if value is None:
        return f"{flag} (in Python, {name}=True)"
    return f'{flag} {value} (in Python, {name}="{value}")'


def refuse_option(name: str, value: object, scope: str) -> None:
    """Refuse an option that does not apply, if it was given."""
    if value not in (None, False):
        raise ValueError(f"The option {name} (--{name.replace('_', '-')}) applies only to {scope}.")
