"""Which items the data connect: Ford's condition, and groups that never met."""

from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.errors import DataError, counted, listed
from preflearn.models.scores.likelihoods.likelihood import Likelihood

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_GROUPS_NAMED = 12
_FIRST_ROWS = 50
# A largest group of more items than this is counted, not listed.
_MOST_ITEMS_NAMED = 6


def check_estimate_exists(likelihood: Likelihood, items: pd.Index) -> None:
    """Refuse data in which some items never lost to, or never beat, the others."""
    graph = _graph(likelihood)
    groups = _groups(graph, len(items), "strong")
    if groups.max() == 0:
        return
    apart = _groups(graph, len(items), "weak").max() > 0
    cause = "never met, or won or lost every time" if apart else "won or lost every time"
    raise DataError(
        "The maximum-likelihood estimate does not exist: the items fall into "
        f"{groups.max() + 1:,} groups, and against another group each one {cause}. "
        f"{_describe(groups, items)} Use fit(), which always has an answer, or leave out the "
        "items at fault."
    )


def separate_groups(likelihood: Likelihood, items: pd.Index) -> list[str]:
    """A note, if some groups of items were never compared with each other."""
    if _first_rows_connect(likelihood):
        return []
    groups = _groups(_graph(likelihood), len(items), "weak")
    if groups.max() == 0:
        return []
    return [
        f"The items fall into {groups.max() + 1:,} groups that were never compared with each "
        f"other, so the gaps between them come from the prior alone. {_describe(groups, items)}"
    ]


def _first_rows_connect(likelihood: Likelihood) -> bool:
    """A few rows often show what a graph of all of them would take seconds to."""
    largest = max(likelihood.terms, key=lambda term: len(term.weights))
    if len(largest.weights) < 10 * _FIRST_ROWS:
        return False
    first = likelihood.with_terms([largest.take(np.arange(_FIRST_ROWS))])
    try:
        return bool(_groups(_graph(first), likelihood.n_scores, "weak").max() == 0)
    except DataError:
        # These rows hold no preference, though later ones may.
        return False


def _graph(likelihood: Likelihood) -> "csr_array":
    """Who beat whom. The items are the first nodes, and each term's relays follow."""
    from scipy.sparse import coo_array

    n_items = likelihood.n_scores
    n_nodes = n_items
    arrows = []
    for term in likelihood.terms:
        ends = np.stack(term.edges(n_items)).astype(np.int32, copy=False)
        n_relays = max(int(ends.max(initial=0)) + 1 - n_items, 0)
        if n_relays:
            ends = np.where(ends < n_items, ends, ends + (n_nodes - n_items))
        arrows.append(ends)
        n_nodes += n_relays
    sources, targets = np.concatenate(arrows, axis=1)
    if not len(sources):
        raise DataError("No assessor prefers any item to another, so there is nothing to fit.")
    return coo_array((np.ones(len(sources)), (sources, targets)), (n_nodes, n_nodes)).tocsr()


def _groups(graph: "csr_array", n_items: int, connection: Literal["weak", "strong"]) -> Array:
    from scipy.sparse.csgraph import connected_components

    labels = connected_components(graph, connection=connection)[1]
    return np.asarray(pd.factorize(labels[:n_items])[0])


def _describe(groups: Array, items: pd.Index) -> str:
    sizes = np.bincount(groups)
    smallest_first = np.argsort(sizes, kind="stable")
    has_main = sizes.max() > _MOST_ITEMS_NAMED
    others = smallest_first[:-1] if has_main else smallest_first
    named = np.sort(others[:_MOST_GROUPS_NAMED])
    text = ", ".join(f"{{{listed(items[groups == group])}}}" for group in named)
    if len(others) > len(named):
        text += f" and {len(others) - len(named):,} more"
    if has_main:
        return f"Apart from the main group of {counted(sizes.max(), 'item')}: {text}."
    return f"The groups are {text}."
