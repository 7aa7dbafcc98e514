"""The tables that sum up a posterior or an estimate.

A result with more to say overrides `overview` and adds a `Table`, which then appears in its
summary, its exports and its report.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from preflearn.display.names import ABOVE
from preflearn.display.overview import Overview
from preflearn.display.table import Section, Table
from preflearn.results.gaps import with_gaps

if TYPE_CHECKING:
    from preflearn.results.estimate import Estimate
    from preflearn.results.fit import Fit

_FAVOURITES = 3
_DISTINCTIVE_ITEMS = 2


def posterior_overview(fit: "Fit") -> Overview:
    tables = [Table("consensus", fit.consensus())]
    if fit.n_clusters > 1:
        tables += [*_cluster_tables(fit, {}), _cluster_differences(fit)]
    if len(parameters := fit.parameters()):
        tables.append(Table("parameters", parameters, section=Section.MODEL))
    return _with_gaps(overview_of_tables(fit, tables), fit)


def overview_of_tables(fit: "Fit", tables: list[Table]) -> Overview:
    """Some tables, with what is said of every posterior."""
    facts: dict[str, object] = {
        "model": repr(fit.model),
        "converged": fit.converged,
        "seed": fit.settings.seed,
        "rhat": fit.convergence.largest_rhat,
        "ess": fit.convergence.smallest_ess,
        **fit.data.weight_facts,
    }
    verdict = fit.convergence.describe()
    return Overview(fit.title, fit.data.describe(), tuple(tables), verdict, fit.notes, facts)


def estimate_overview(estimate: "Estimate") -> Overview:
    tables = [Table("consensus", estimate.consensus())]
    if estimate.n_clusters > 1:
        by_cluster = {
            name: value
            for name, value in estimate.values.items()
            if isinstance(value, pd.Series) and value.index.name == "cluster" and name != "weights"
        }
        tables += _cluster_tables(estimate, by_cluster)
    parameters = estimate.values.get("parameter_table", pd.DataFrame())
    if len(parameters):
        tables.append(Table("parameters", parameters, section=Section.MODEL))
    single = {
        name: value
        for name, value in estimate.values.items()
        if np.isscalar(value) and name not in parameters.index
    }
    if single:
        values = pd.Series(single, name="value", dtype=object).rename_axis("quantity")
        tables.append(Table("estimates", values.to_frame(), section=Section.MODEL))
    facts: dict[str, object] = {"model": repr(estimate.model), **single}
    facts |= estimate.data.weight_facts
    subject = estimate.data.describe()
    overview = Overview(estimate.title, subject, tuple(tables), notes=estimate.notes, facts=facts)
    return _with_gaps(overview, estimate)


def with_scores(overview: Overview, scores: pd.DataFrame, elo: pd.DataFrame) -> Overview:
    """The overview with a score model's `score_table` and `elo` beside the consensus."""
    consensus, *others = overview.tables
    scores = scores.rename(columns={"low": "score_low", "high": "score_high"})
    scores = scores.assign(elo=elo["elo"], elo_low=elo["low"], elo_high=elo["high"])
    beside = {name: scores[name] for name in ("score", "score_low", "score_high", "elo")}
    tables = (
        replace(consensus, frame=consensus.frame.assign(**beside)),
        Table("scores", scores, shown=False, section=Section.DETAILS),
        *others,
    )
    return replace(overview, tables=tables)


def _with_gaps(overview: Overview, result: "Fit | Estimate") -> Overview:
    """An order that cannot be held against the answers, such as one period's, has no gaps."""
    if not result.check().checked:
        return overview
    return with_gaps(overview, result.data.with_choices_ranked())


def _cluster_tables(result: "Fit | Estimate", by_cluster: dict[str, pd.Series]) -> list[Table]:
    each = [result.consensus(cluster=cluster) for cluster in range(result.n_clusters)]
    favourites = [ABOVE.join(map(str, table.index[:_FAVOURITES])) for table in each]
    clusters = result.weights.rename("weight").rename_axis("cluster").to_frame()
    clusters = clusters.assign(**by_cluster, favourites=favourites)
    order = result.consensus().index
    side_by_side = pd.DataFrame(
        {f"cluster_{number}": table["rank"].reindex(order) for number, table in enumerate(each)}
    )
    stacked = pd.concat(
        table.reset_index().assign(cluster=number) for number, table in enumerate(each)
    )
    caption = "Each item's rank in each cluster:"
    return [
        Table("clusters", clusters, shares=["weight"], section=Section.GROUPS),
        Table("cluster_ranks", side_by_side, caption, section=Section.GROUPS),
        Table("cluster_consensus", stacked.set_index("cluster"), shown=False),
    ]


def _cluster_differences(fit: "Fit") -> Table:
    each = {
        cluster: fit.distinctive_items(cluster).head(_DISTINCTIVE_ITEMS)
        for cluster in range(fit.n_clusters)
    }
    rows = pd.concat(each, names=["cluster"]).drop(columns=["difference", "probability"])
    caption = "The items that most set each cluster apart, with their mean rank in the others:"
    return Table("cluster_differences", rows, caption, section=Section.GROUPS)
