"""One self-contained page: the answer, how sure it is, groups, individuals, then the details."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from preflearn import __version__
from preflearn.arrays import Array
from preflearn.data.labels import positions
from preflearn.display import text
from preflearn.display.escapes import plain
from preflearn.display.names import Names
from preflearn.display.overview import Overview, Table
from preflearn.display.pages import render
from preflearn.display.result_tables import is_posterior
from preflearn.display.tallies import pooled_tallies
from preflearn.files import FilePath, check_writable, replacing

if TYPE_CHECKING:
    from preflearn.results import Fit

MOST_ROWS = 20_000
# Drawing individual rankings takes time in proportion to assessors × items.
_MOST_PERSON_CELLS = 1_000_000
_GRID_ITEMS = 15
_TRACE_POINTS = 250
_PERIODS_SHOWN = 8
_SURE, _LIKELY = 0.95, 0.65


class Grid(NamedTuple):
    """Probabilities to show as shaded cells."""

    rows: list[str]
    columns: list[str]
    values: Array


def write_report(
    result: Any,
    path: FilePath,
    title: str | None,
    *,
    lead: Overview | None = None,
    segments: Overview | None = None,
    names: Mapping[Any, str] | None = None,
    people: bool = False,
) -> None:
    """`lead` takes the place of the answer and of the individuals. `segments` joins the groups."""
    check_writable(path)
    overview, name = result.overview_to_share(people), Names(result.items, names)
    notes = result.notes if people else result.respondents().unnamed(result.notes)
    consensus = next((table for table in overview.tables if table.name == "consensus"), None)
    overview = replace(overview, tables=tuple(map(name.table, overview.tables)))
    tables = {table.name: table for table in overview.tables}
    values: dict[str, Any] = {
        "title": title or "Preference report",
        "overview": overview,
        "tables": tables,
        "lead": lead,
        "segments": segments,
        "by_number": not people,
        "mixture": getattr(result, "n_clusters", 1) > 1,
        "people": None if lead else _people(result, names, people),
        "n_people": len(result.data.assessors),
        "data_notes": notes[: len(result.data.notes)],
        "model_notes": notes[len(result.data.notes) :],
        "tallies": list(map(name.table, _tallies(result, consensus))),
        "changes": (changes := _changes(result)) and name.table(changes),
        "most_rows": MOST_ROWS,
        "version": __version__,
        "posterior": None,
    }
    if is_posterior(result) and consensus is not None:
        values |= _answer(result, consensus.frame, name)
        values["posterior"] = _certainty(result, consensus.frame, name) | _chains(result)
    else:
        values |= _single_answer(tables.get("consensus"))
    if hasattr(result, "period"):
        values["detail"] = f"The order is {result.moment}. {values['detail']}"
    with replacing(path) as stream:
        stream.write(render("report.html", **values).encode())


def _answer(fit: "Fit", consensus: pd.DataFrame, name: Names) -> dict[str, Any]:
    first = fit.top_k(1).iloc[positions(fit.items, consensus.index)]
    first, consensus = (
        first.set_axis(name.of(first.index)),
        consensus.set_axis(name.of(consensus.index)),
    )
    likeliest = first.iloc[np.argsort(-first.to_numpy(), kind="stable")]
    best, chance = _called(consensus.index[0]), first.iloc[0]
    detail = f"The chance that it is truly first is {text.percent(chance)}."
    if fit.n_clusters > 1:
        headline = f"{best} does best across the {fit.n_clusters} groups."
        detail = "Groups differ, so read each group's own order as well."
    elif chance >= _LIKELY:
        headline = f"{best} {'comes' if chance >= _SURE else 'probably comes'} first."
        if len(first) > 2:
            detail += f" Next are {text.joined(consensus.index[1:3])}."
    else:
        headline = "There is no clear winner."
        rivals = [
            f"{item} ({text.percent(p)})" for item, p in likeliest.head(3).items() if p > 0.01
        ]
        detail = f"The likeliest to be first: {text.joined(rivals)}." if rivals else ""
    ranges = [f"{a}" if a == b else f"{a} to {b}" for a, b in consensus[["low", "high"]].to_numpy()]
    shown = consensus[["rank"]].assign(likely_rank=ranges, chance_of_first=first.to_numpy())
    spans = (consensus[["low", "high", "mean_rank"]].to_numpy() - [1, 0, 0.5]) * 100 / len(first)
    table = Table("ranking", shown, probabilities=["chance_of_first"])
    return {"headline": headline, "detail": detail, "ranking": table, "spans": spans}


def _called(item: Any) -> str:
    """A sentence cannot begin with a bare number."""
    return plain(item) if any(map(str.isalpha, str(item))) else f"Item {plain(item)}"


def _single_answer(consensus: Table | None) -> dict[str, Any]:
    if consensus is None:
        headline, detail = "Each person has their own suggestions.", "Look them up below."
    else:
        best = consensus.frame.index[consensus.frame["rank"] == consensus.frame["rank"].min()]
        headline = f"{_called(best[0])} comes first."
        if len(best) > 1:
            headline = f"{text.joined(best) if len(best) < 4 else len(best)} share first place."
        detail = "This is a single best answer, with no probabilities for the order."
    return {"headline": headline, "detail": detail, "ranking": consensus, "spans": None}


def _certainty(fit: "Fit", consensus: pd.DataFrame, called: Names) -> dict[str, Any]:
    order = positions(fit.items, consensus.index)
    sample = fit.rank_sample().of(order[:MOST_ROWS])
    steps = sample.mean(sample.ranks[:, :-1] < sample.ranks[:, 1:])
    best = sample.of(np.arange(min(len(order), _GRID_ITEMS)))
    overall = _places(fit, None, called)
    numbered = [f"{place}. {name}" for place, name in enumerate(overall.rows, 1)]
    places = {"": overall}
    if fit.n_clusters > 1:
        places = {
            f"Cluster {number}": _places(fit, number, called) for number in range(fit.n_clusters)
        }
    unsure = np.flatnonzero(steps < _SURE)
    return {
        "steps": len(steps),
        "sure_steps": len(steps) - len(unsure),
        "close_calls": [(*called.of(consensus.index[i : i + 2]), steps[i]) for i in unsure[:3]],
        "agreement": fit.parameters()["mean"].get("agreement"),
        "places": places,
        "pairs": Grid(numbered, overall.columns[: len(numbered)], best.above()),
        "n_items": len(order),
    }


def _places(fit: "Fit", cluster: int | None, name: Names) -> Grid:
    sample = fit.rank_sample(cluster=cluster)
    best = np.argsort(sample.mean(sample.ranks), kind="stable")[:_GRID_ITEMS]
    places = [str(place) for place in range(1, len(best) + 1)]
    chances = sample.of(best).probabilities_up_to(len(best))
    if len(fit.items) > len(best):
        places.append("lower")
        chances = np.column_stack([chances, np.clip(1 - chances.sum(axis=1), 0, 1)])
    return Grid(text.shortened(name.of(fit.items[best]), 60), places, chances)


def _chains(fit: "Fit") -> dict[str, Any]:
    worst = fit.diagnostics().sort_values(["converged", "ess"], kind="stable").head(8)
    paths = dict(list(fit.posterior.parameters(fit.run.draws).items())[:2])
    if not paths and fit.n_clusters == 1:
        item = int(np.argmax(fit.draws["consensus"][0].std(axis=0)))
        paths = {f"Rank of {fit.items[item]}": fit.draws["consensus"][..., item]}
    traces = {}
    for name, draws in paths.items():
        some = draws[:8, :: -(-draws.shape[1] // _TRACE_POINTS)].astype(float)
        heights = 95 - 90 * (some - some.min()) / (np.ptp(some) or 1)
        across = np.linspace(0, 1000, some.shape[1])
        lines = [zip(across, chain, strict=True) for chain in heights]
        traces[name] = [" ".join(f"{x:.0f},{y:.0f}" for x, y in line) for line in lines]
    return {
        "converged": fit.converged,
        "diagnostics": Table("diagnostics", worst),
        "traces": traces,
    }


def _people(result: Any, names: Mapping[Any, str] | None, people: bool) -> Table | None:
    parts = result.data.parts
    if all(part.anonymous and hasattr(part, "winners") for part in parts):
        return None
    drawn = is_posterior(result) and any(
        getattr(part, "unranked", "") is not None for part in parts
    )
    most = min(MOST_ROWS, max(500, _MOST_PERSON_CELLS // len(result.items))) if drawn else MOST_ROWS
    table = result.people(most, names=names)
    table.index = result.respondents().called(np.arange(len(table)), people)
    if len(parts) == 1 and parts[0].anonymous and (parts[0].counts != 1).any():
        table.insert(0, "people", parts[0].counts[: len(table)])
    return Table("people", table, "", ["chance_of_group"], ["shared_with_consensus"])


def _changes(result: Any) -> Table | None:
    """Each item's place in a few periods, spread evenly over the data's."""
    if not hasattr(result, "period"):
        return None
    periods, order = result.periods, result.consensus().index
    shown = periods[np.unique(np.linspace(0, len(periods) - 1, _PERIODS_SHOWN).round().astype(int))]
    frame = pd.DataFrame(
        {str(period): result.places_in(period).reindex(order) for period in shown}
    ).rename_axis(columns="period")
    return Table("changes", frame, "Each item's place in some periods, from its first with data:")


def _tallies(result: Any, consensus: Table | None) -> list[Table]:
    tables = []
    for kind, parts in result.data.by_kind().items():
        table = pooled_tallies(parts)
        if consensus is None:
            order = np.argsort(-table.iloc[:, 0].to_numpy(), kind="stable")
        else:
            order = np.argsort(positions(consensus.frame.index, table.index))
        tables.append(Table("tallies", table.iloc[order], kind.described(parts)))
    return tables
