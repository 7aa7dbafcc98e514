"""Groups of flags. Each is a frozen dataclass, which several commands may share."""

import csv
from collections.abc import Sequence
from dataclasses import Field, fields
from typing import Any, ClassVar, Protocol


class Flags(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]


def given(flags: Flags) -> dict[str, Any]:
    """The fields of a group of flags that are not at their defaults."""
    values = vars(flags)
    return {
        field.name: values[field.name]
        for field in fields(flags)
        if values[field.name] != field.default
    }


def flag(name: str) -> str:
    """How a field is spelled in the shell."""
    return "--scheduler" if name == "executor" else "--" + name.replace("_", "-")


def listed_in(texts: Sequence[str]) -> list[str]:
    """The labels in repeated flags, each of which may hold several, as in a line of CSV."""
    return [label.strip() for row in csv.reader(texts, skipinitialspace=True) for label in row]
