"""The tables that sum up a result, whichever model gave it."""

from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np
import pandas as pd

from preflearn.display.overview import Overview, Table

if TYPE_CHECKING:
    from preflearn.results import Fit
    from preflearn.results.result import Result

_FAVOURITES, _DISTINCTIVE = 3, 2


def is_posterior(result: "Result") -> "TypeGuard[Fit]":
    return hasattr(result, "draws")


def overview_of(result: Any) -> Overview:
    facts: dict[str, Any] = {"model": repr(result.model)}
    if result.n_clusters > 1:
        tables = [Table("consensus", result.consensus()), *_cluster_tables(result)]
    elif hasattr(result, "elo"):
        tables = _score_tables(result)
    else:
        tables = [Table("consensus", result.consensus())]
    if hasattr(result, "parameters") and len(parameters := result.parameters()):
        tables.append(Table("parameters", parameters))
    verdict = ""
    if is_posterior(result):
        convergence = result.convergence
        verdict = convergence.describe()
        facts |= {"converged": result.converged, "seed": result.settings.seed}
        facts |= {"rhat": convergence.largest_rhat, "ess": convergence.smallest_ess}
    elif single := _single_values(result):
        facts |= single
        values = pd.Series(single, name="value", dtype=object).rename_axis("quantity")
        tables.append(Table("estimates", values.to_frame()))
    return Overview(
        result.title, result.data.describe(), tuple(tables), verdict, result.notes, facts
    )


def _single_values(result: Any) -> dict[str, Any]:
    values = getattr(result, "values", {})
    listed = result.parameters().index if hasattr(result, "parameters") else ()
    return {k: value for k, value in values.items() if np.isscalar(value) and k not in listed}


def _score_tables(result: Any) -> list[Table]:
    consensus = result.consensus()
    scores, elo = result.score_table(), result.elo()
    scores = scores.rename(columns={"low": "score_low", "high": "score_high"})
    scores = scores.assign(elo=elo["elo"], elo_low=elo["low"], elo_high=elo["high"])
    further = ["score", "score_low", "score_high", "elo"]
    consensus = consensus.assign(**{name: scores[name] for name in further})
    return [Table("consensus", consensus), Table("scores", scores, shown=False)]


def _cluster_tables(result: Any) -> list[Table]:
    each = [result.consensus(cluster=cluster) for cluster in range(result.n_clusters)]
    favourites = [" > ".join(map(str, table.index[:_FAVOURITES])) for table in each]
    sizes = result.weights.rename("weight").rename_axis("cluster").to_frame()
    for name, value in getattr(result, "values", {}).items():
        if isinstance(value, pd.Series) and value.index.name == "cluster" and name != "weights":
            sizes[name] = value
    order = result.consensus().index
    side_by_side = pd.DataFrame(
        {f"cluster_{number}": table["rank"].reindex(order) for number, table in enumerate(each)}
    )
    long = pd.concat([table.reset_index().assign(cluster=n) for n, table in enumerate(each)])
    tables = [
        Table("clusters", sizes.assign(favourites=favourites), shares=["weight"]),
        Table("cluster_ranks", side_by_side, "Each item's rank in each cluster:"),
        Table("cluster_consensus", long.set_index("cluster"), shown=False),
    ]
    if is_posterior(result):
        apart = {n: result.distinctive_items(n).head(_DISTINCTIVE) for n in range(len(each))}
        rows = pd.concat(apart, names=["cluster"]).drop(columns=["difference", "probability"])
        caption = "The items that most set each cluster apart, with their mean rank in the others:"
        tables.append(Table("cluster_differences", rows, caption))
    return tables
