"""Newcomers' answers, less the items that a fit has never heard of."""

from collections.abc import Hashable
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data.base import Preferences
from preflearn.data.comparisons import Comparisons
from preflearn.data.dataset import Data, Dataset
from preflearn.data.interactions import Interactions
from preflearn.data.ragged import offsets_of, rows_of
from preflearn.data.rankings import Rankings
from preflearn.errors import DataError, counted, listed

Part = TypeVar("Part", bound=Preferences)


class Known(NamedTuple):
    """Data over a fit's items, and how often each other item was passed over."""

    data: Dataset
    unknown: dict[Hashable, int]


def over_known_items(new_data: Data, items: pd.Index) -> Known:
    """Everyone stays, even if nothing is left of her answers. Weights are dropped."""
    data = Dataset(new_data, items).without_weights()
    if len(data.items) == len(items):
        return Known(data, {})
    mentions = np.zeros(len(data.items), dtype=np.int64)
    parts = []
    for part in data.parts:
        codes = data.item_codes(part)
        is_known = codes < len(items)
        if not is_known.all():
            part, mentioned = _only(part, is_known)
            mentions += np.bincount(codes[mentioned], minlength=len(mentions))
        parts.append(part)
    each = zip(data.items[len(items) :], mentions[len(items) :].tolist(), strict=True)
    return Known(Dataset(parts, items), {label: count for label, count in each if count})


def unknown_notes(unknown: dict[Hashable, int]) -> tuple[str, ...]:
    if not unknown:
        return ()
    return (
        f"Passed over {counted(sum(unknown.values()), 'mention')} of "
        f"{counted(len(unknown), 'item')} that the fit does not know: {listed(unknown, 3)}. "
        "To learn about new items, use update.",
    )


def _only(part: Preferences, is_known: Array) -> tuple[Preferences, Array]:
    """The part with only the known of its items, and the item of every mention that it had."""
    recode = (np.cumsum(is_known) - 1).astype(np.int32)
    items = part.items[is_known]
    if isinstance(part, Interactions):
        cells = _rows(part, is_known[part.item_codes])
        return cells.replace(items=items, item_codes=recode[cells.item_codes]), part.item_codes
    if isinstance(part, Comparisons) and part.teams is None:
        pairs = _rows(part, is_known[part.winners] & is_known[part.losers])
        sides = {"winners": recode[pairs.winners], "losers": recode[pairs.losers]}
        return pairs.replace(items=items, **sides), np.append(part.winners, part.losers)
    if isinstance(part, Rankings) and part.unranked != "gaps":
        kept = is_known[part.entries]
        n_before = offsets_of(kept)
        offsets = n_before[part.offsets]
        places = n_before[part.blocks()[0]] - offsets[rows_of(part.offsets)]
        shorter = part.replace(
            items=items,
            offsets=offsets,
            entries=recode[part.entries[kept]],
            places=places[kept].astype(part.places.dtype),
        )
        return shorter, part.entries
    raise DataError(
        f"The fit has no item {listed(part.items[~is_known])}, and these answers would mean "
        "something else without it. To learn about new items, use update."
    )


def _rows(part: Part, kept: Array) -> Part:
    return part.take(kept).replace(
        assessors=part.assessors, assessor_codes=part.assessor_codes[kept]
    )
