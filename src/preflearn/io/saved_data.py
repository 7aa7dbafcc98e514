"""The data inside a saved fit. The names here are part of the saved format."""

from typing import Any

from preflearn.data import Clicks, Comparisons, Dataset, Preferences, Rankings, Ratings

_SHARED = (
    *("items", "assessors", "anonymous", "assessor_codes", "counts"),
    *("time", "covariates", "notes", "row_numbers"),
)
_KINDS: dict[str, tuple[type[Preferences], tuple[str, ...]]] = {
    "rankings": (Rankings, ("offsets", "entries", "places", "unranked", "has_ties")),
    "comparisons": (Comparisons, ("winners", "losers", "ties", "first", "derived")),
    "ratings": (Ratings, ("item_codes", "values")),
    "clicks": (Clicks, ("item_codes",)),
}


def data_state(data: Dataset) -> dict[str, Any]:
    """A part's `items` are None where they are those of the whole."""
    parts = []
    for part in data.parts:
        kind = next(kind for kind, (cls, _) in _KINDS.items() if isinstance(part, cls))
        fields = {name: getattr(part, name) for name in _SHARED + _KINDS[kind][1]}
        parts.append(
            {"kind": kind} | fields | ({"items": None} if part.items is data.items else {})
        )
    return {"items": data.items, "parts": parts}


def restored_data(state: dict[str, Any]) -> Dataset:
    parts = []
    for saved in state["parts"]:
        cls, own = _KINDS[saved["kind"]]
        part = cls.assemble(**{name: saved[name] for name in _SHARED + own})
        part.items = state["items"] if saved["items"] is None else saved["items"]
        parts.append(part)
    return Dataset(parts, state["items"])
