"""Which items the data connect: Ford's condition, and groups that never met."""

from typing import Any

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.errors import DataError, counted, listed
from preflearn.models.scores.likelihoods.likelihood import Likelihood

_MOST_GROUPS_NAMED = 12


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
    groups = _groups(_graph(likelihood), len(items), "weak")
    if groups.max() == 0:
        return []
    return [
        f"The items fall into {groups.max() + 1:,} groups that were never compared with each "
        f"other, so the gaps between them come from the prior alone. {_describe(groups, items)}"
    ]


def _graph(likelihood: Likelihood) -> Any:
    from scipy.sparse import coo_array

    n = nodes = likelihood.n_scores
    arrows = []
    for term in likelihood.terms:
        ends = np.stack(term.edges(n)).astype(np.int32, copy=False)
        relays = max(int(ends.max(initial=0)) + 1 - n, 0)
        arrows.append(np.where(ends < n, ends, ends + (nodes - n)) if relays else ends)
        nodes += relays
    sources, targets = np.concatenate(arrows, axis=1)
    if not len(sources):
        raise DataError("No assessor prefers any item to another, so there is nothing to fit.")
    return coo_array((np.ones(len(sources)), (sources, targets)), (nodes, nodes)).tocsr()


def _groups(graph: Any, n_items: int, connection: str) -> Array:
    from scipy.sparse.csgraph import connected_components

    labels = connected_components(graph, connection=connection)[1]
    return np.asarray(pd.factorize(labels[:n_items])[0])


def _describe(groups: Array, items: pd.Index) -> str:
    sizes = np.bincount(groups)
    order = np.argsort(sizes, kind="stable")
    main = sizes[order[-1]] > 6
    named = np.sort(order[: min(_MOST_GROUPS_NAMED, len(order) - main)])
    text = ", ".join(f"{{{listed(items[groups == group])}}}" for group in named)
    if more := len(order) - main - len(named):
        text += f" and {more:,} more"
    if main:
        return f"Apart from the main group of {counted(sizes[order[-1]], 'item')}: {text}."
    return f"The groups are {text}."
