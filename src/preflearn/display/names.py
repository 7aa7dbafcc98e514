"""Names to show in place of the items' labels."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from preflearn.display.overview import Table


class Names:
    """Gives an item's name, or its label if it has none. Items that share a name show both."""

    def __init__(self, items: Iterable[Any], names: Mapping[Any, str] | None) -> None:
        given = {} if names is None else {str(key): str(name) for key, name in names.items()}
        own = {key: given[key] for key in map(str, items) if key in given} if given else {}
        uses = Counter(own.values())
        self._names = {k: name if uses[name] == 1 else f"{name} [{k}]" for k, name in own.items()}

    def __call__(self, item: Any) -> Any:
        return self._names.get(str(item), item)

    def of(self, items: pd.Index) -> pd.Index:
        return items.map(self) if self._names else items

    def table(self, table: Table) -> Table:
        """The table with names wherever it has items."""
        frame = table.frame
        if not self._names:
            return table
        if "item" in frame.index.names:
            frame = frame.rename(index=self, level="item")
        if "favourites" in frame:
            lists = (text.split(" > ") for text in frame["favourites"])
            frame = frame.assign(favourites=[" > ".join(map(self, each)) for each in lists])
        return replace(table, frame=frame)
