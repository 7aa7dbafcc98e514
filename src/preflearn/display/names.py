"""Names to show in place of the items' labels."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from preflearn.display.table import Table

# Between the items in the column `favourites`.
ABOVE = " > "


class Names:
    """Gives an item's name, or its label if it has none. Items that share a name show both."""

    def __init__(self, items: Iterable[Hashable], names: Mapping[Any, str] | None) -> None:
        self._names: dict[str, str] = {}
        if names is None:
            return
        given = {str(label): str(name) for label, name in names.items()}
        own = {label: given[label] for label in map(str, items) if label in given}
        uses = Counter(own.values())
        for label, name in own.items():
            self._names[label] = name if uses[name] == 1 else f"{name} [{label}]"

    def __call__(self, item: Hashable) -> Hashable:
        return self._names.get(str(item), item)

    def of(self, items: pd.Index) -> pd.Index:
        return items.map(self) if self._names else items

    def table(self, table: Table) -> Table:
        """The table with names wherever it has items."""
        if not self._names:
            return table
        frame = table.frame
        if "item" in frame.index.names:
            frame = frame.rename(index=self, level="item")
        if "next_item" in frame:
            frame = frame.assign(next_item=frame["next_item"].map(self))
        if "favourites" in frame:
            frame = frame.assign(favourites=frame["favourites"].map(self._in_list))
        return replace(table, frame=frame)

    def _in_list(self, labels: str) -> str:
        return ABOVE.join(self._names.get(label, label) for label in labels.split(ABOVE))
