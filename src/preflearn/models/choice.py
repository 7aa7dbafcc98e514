"""The model that suits some data, for those who name none."""

from typing import Any, NamedTuple

import preflearn
from preflearn.data import Comparisons, Data, Dataset, Rankings

# Mallows gives each assessor with incomplete data a ranking of every item, in every chain.
_MOST_LATENT_ITEMS = 500
_MOST_LATENT_RANKS = 5_000_000
_MOST_COMPLETE_ITEMS = 2_000
# Past this, what each assessor saw says too little about a ranking of all the items.
_MOST_SUBSET_ITEMS = 30
_MOST_COMPARED_ITEMS = 100


class Choice(NamedTuple):
    """A model with its default options, and a sentence that says why it suits the data."""

    model: Any
    reason: str


def choose_model(data: Data, *, individuals: bool = False) -> Choice:
    """The model that `preflearn fit` takes for these data, and why.

    Args:
        individuals: Whether each assessor's own preferences are wanted, as for `recommend`.

    Example:
        >>> choose_model(preflearn.Rankings([[1, 2, 3], [2, 1, 3]])).model
        Mallows()
    """
    name, because = _choose(Dataset(data), individuals)
    return Choice(getattr(preflearn, name)(), f"Chose {name}, since {because}.")


def _choose(data: Dataset, individuals: bool) -> tuple[str, str]:
    n_items = len(data.items)
    parts = data.parts
    people = max(part.n_assessors for part in parts)
    large = n_items > _MOST_LATENT_ITEMS or n_items * people > _MOST_LATENT_RANKS
    too_large = "the data are too large to give each assessor a ranking of every item"
    rankings = [part for part in parts if isinstance(part, Rankings)]
    pairs = [part for part in parts if isinstance(part, Comparisons)]
    if len(pairs) == len(parts):
        if all(part.counts_people for part in pairs):
            return "BradleyTerry", "the comparisons name no assessors"
        if individuals and large:
            return "HierarchicalBradleyTerry", too_large
        if not individuals and any(part.has_ties for part in pairs):
            return "BradleyTerry", "some comparisons are ties"
        if not individuals and (large or n_items > _MOST_COMPARED_ITEMS):
            return "BradleyTerry", f"the comparisons are among many items ({n_items:,})"
        return "Mallows", "the comparisons name their assessors, who may each differ"
    if len(rankings) == len(parts):
        complete = all(part.unranked is None and not part.has_ties for part in rankings)
        subsets = any(part.unranked == "unseen" for part in rankings)
        if individuals:
            return "Mallows", "it gives each assessor a full ranking of their own"
        if subsets and n_items > _MOST_SUBSET_ITEMS:
            return "PlackettLuce", f"each ranking covers a subset of many items ({n_items:,})"
        if n_items > _MOST_COMPLETE_ITEMS or (large and not complete):
            return "PlackettLuce", too_large
        return "Mallows", "the data are rankings"
    if large and not rankings and not pairs:
        return "MatrixFactorization", too_large
    if len(parts) > 1:
        return "Mallows", "it joins several kinds of data from the same assessors"
    return "Mallows", "the data are small enough to give each assessor a ranking of every item"
