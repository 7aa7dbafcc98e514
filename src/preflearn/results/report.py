"""What a result's report says: the answer, how sure it is, groups, individuals and details."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from preflearn.data import Comparisons
from preflearn.data.labels import positions
from preflearn.display import text
from preflearn.display.escapes import plain
from preflearn.display.names import Names
from preflearn.display.overview import Overview
from preflearn.display.report import (
    MOST_ROWS,
    Answer,
    Certainty,
    Chains,
    CloseCall,
    Grid,
    People,
    Report,
)
from preflearn.display.table import Table
from preflearn.files import FilePath, check_writable
from preflearn.results.fit import Fit
from preflearn.results.over_time import OverTime
from preflearn.results.people import leaves_items_unranked, people_table
from preflearn.results.result import Result
from preflearn.results.tallies import pooled_tallies

# Drawing individual rankings takes time in proportion to assessors × items.
_MOST_PERSON_CELLS = 1_000_000
_FEWEST_PEOPLE = 500
_GRID_ITEMS = 15
_GRID_LABEL_LENGTH = 60
_PERIODS_SHOWN = 8
_QUANTITIES_SHOWN = 8
_PARAMETERS_TRACED = 2
_NAMED_IN_A_SENTENCE = 3
_SURE = 0.95
_LIKELY = 0.65
_CONCEIVABLE = 0.01


def write_report(
    result: Result,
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
    called = Names(result.items, names)
    overview = result.overview_to_share(people)
    consensus = overview.table("consensus")
    notes = result.notes if people else result.respondents().unnamed(result.notes)
    n_data_notes = len(result.data.notes)
    tables = list(overview.tables)

    certainty = chains = None
    if isinstance(result, Fit) and consensus is not None:
        answer = _likely_answer(result, consensus.frame, called)
        certainty = _certainty(result, consensus.frame.index, called)
        chains = _chains(result)
    else:
        answer = _single_answer(consensus and called.table(consensus))
    if isinstance(result, OverTime) and consensus is not None:
        answer = replace(answer, detail=f"The order is {result.moment}. {answer.detail}")
        tables.append(_changes(result, consensus.frame.index))

    Report(
        title=title or "Preference report",
        overview=replace(overview, tables=tuple(map(called.table, tables))),
        answer=answer,
        certainty=certainty,
        chains=chains,
        lead=lead,
        segments=segments,
        people=None if lead else _people(result, called, people),
        tallies=[called.table(table) for table in _tallies(result, consensus)],
        data_notes=notes[:n_data_notes],
        model_notes=notes[n_data_notes:],
    ).write(path)


def _likely_answer(fit: Fit, consensus: pd.DataFrame, called: Names) -> Answer:
    chances = fit.top_k(1).to_numpy()[positions(fit.items, consensus.index)]
    order = called.of(consensus.index)
    best = _as_subject(order[0])
    if fit.n_clusters > 1:
        headline = f"{best} does best across the {fit.n_clusters} groups."
        detail = "Groups differ, so read each group's own order as well."
    elif chances[0] >= _LIKELY:
        headline = f"{best} {'comes' if chances[0] >= _SURE else 'probably comes'} first."
        detail = f"The chance that it is truly first is {text.percent(chances[0])}."
        if len(order) > 2:
            detail += f" Next are {text.joined(order[1:_NAMED_IN_A_SENTENCE])}."
    else:
        headline = "There is no clear winner."
        rivals = [
            f"{order[place]} ({text.percent(chances[place])})"
            for place in np.argsort(-chances, kind="stable")[:_NAMED_IN_A_SENTENCE]
            if chances[place] > _CONCEIVABLE
        ]
        detail = f"The likeliest to be first: {text.joined(rivals)}." if rivals else ""
    ranges = [text.span(str(low), str(high)) for low, high in consensus[["low", "high"]].to_numpy()]
    shown = consensus[["rank"]].assign(likely_rank=ranges, chance_of_first=chances)
    ranking = Table("ranking", shown.set_axis(order), probabilities=["chance_of_first"])
    return Answer(headline, detail, ranking, intervals=consensus[["low", "high", "mean_rank"]])


def _single_answer(consensus: Table | None) -> Answer:
    if consensus is None:
        return Answer("Each person has their own suggestions.", "Look them up below.")
    ranks = consensus.frame["rank"]
    best = ranks.index[ranks == ranks.min()]
    if len(best) == 1:
        headline = f"{_as_subject(best[0])} comes first."
    elif len(best) <= _NAMED_IN_A_SENTENCE:
        headline = f"{text.joined(best)} share first place."
    else:
        headline = f"{len(best)} share first place."
    detail = "This is a single best answer, with no probabilities for the order."
    return Answer(headline, detail, consensus)


def _as_subject(item: object) -> str:
    """A sentence cannot begin with a bare number."""
    return plain(item) if any(map(str.isalpha, str(item))) else f"Item {plain(item)}"


def _certainty(fit: Fit, order: pd.Index, called: Names) -> Certainty:
    sample = fit.rank_sample().of(positions(fit.items, order)[:MOST_ROWS])
    above_next = sample.mean(sample.ranks[:, :-1] < sample.ranks[:, 1:])
    unsure = np.flatnonzero(above_next < _SURE)
    close_calls = [
        CloseCall(called(order[place]), called(order[place + 1]), above_next[place])
        for place in unsure[:_NAMED_IN_A_SENTENCE]
    ]
    overall = _chances_of_places(fit, None, called)
    places = {"": overall}
    if fit.n_clusters > 1:
        places = {
            f"Cluster {cluster}": _chances_of_places(fit, cluster, called)
            for cluster in range(fit.n_clusters)
        }
    n_shown = len(overall.rows)
    numbered = [f"{place}. {name}" for place, name in enumerate(overall.rows, 1)]
    return Certainty(
        steps=len(above_next),
        sure_steps=len(above_next) - len(unsure),
        close_calls=close_calls,
        agreement=fit.parameters()["mean"].get("agreement"),
        places=places,
        pairs=Grid(numbered, overall.columns[:n_shown], sample.of(np.arange(n_shown)).above()),
        n_items=len(order),
    )


def _chances_of_places(fit: Fit, cluster: int | None, called: Names) -> Grid:
    sample = fit.rank_sample(cluster=cluster)
    best = np.argsort(sample.mean(sample.ranks), kind="stable")[:_GRID_ITEMS]
    places = [str(place) for place in range(1, len(best) + 1)]
    chances = sample.of(best).probabilities_up_to(len(best))
    if len(fit.items) > len(best):
        places.append("lower")
        chances = np.column_stack([chances, np.clip(1 - chances.sum(axis=1), 0, 1)])
    return Grid(text.shortened(called.of(fit.items[best]), _GRID_LABEL_LENGTH), places, chances)


def _chains(fit: Fit) -> Chains:
    worst_first = fit.diagnostics().sort_values(["converged", "ess"], kind="stable")
    parameters = fit.posterior.parameters(fit.run.draws)
    traces = {name: parameters[name] for name in list(parameters)[:_PARAMETERS_TRACED]}
    if not traces and fit.n_clusters == 1:
        ranks = fit.draws["consensus"]
        least_sure = int(np.argmax(ranks[0].std(axis=0)))
        traces = {f"Rank of {fit.items[least_sure]}": ranks[..., least_sure]}
    return Chains(fit.converged, Table("diagnostics", worst_first.head(_QUANTITIES_SHOWN)), traces)


def _people(result: Result, called: Names, labelled: bool) -> People | None:
    parts = result.data.parts
    if all(isinstance(part, Comparisons) and part.anonymous for part in parts):
        return None
    count = MOST_ROWS
    # What an unconverged fit infers about each person is slow to draw, and not to be relied on.
    infer = result.converged if isinstance(result, Fit) else True
    if isinstance(result, Fit) and leaves_items_unranked(result.data):
        count = min(count, max(_FEWEST_PEOPLE, _MOST_PERSON_CELLS // len(result.items)))
    frame = people_table(result, count, called, infer=infer)
    frame.index = result.respondents().called(np.arange(len(frame)), labelled)
    if len(parts) == 1 and parts[0].anonymous and (parts[0].counts != 1).any():
        frame.insert(0, "people", parts[0].counts[: len(frame)])
    if result.data.has_weights:
        frame.insert(0, "weight", result.data.assessor_weights[: len(frame)])
    table = Table(
        "people", frame, probabilities=["chance_of_group"], shares=["shared_with_consensus"]
    )
    return People(table, total=len(result.data.assessors), by_number=not labelled)


def _changes(result: OverTime, order: pd.Index) -> Table:
    """Each item's place in a few periods, spread evenly over the data's."""
    evenly = np.linspace(0, len(result.periods) - 1, _PERIODS_SHOWN).round().astype(int)
    places = {
        str(period): result.places_in(period).reindex(order)
        for period in result.periods[np.unique(evenly)]
    }
    frame = pd.DataFrame(places).rename_axis(columns="period")
    caption = "Each item's place in some periods, from its first with data:"
    return Table("changes", frame, caption, heading="Change over time")


def _tallies(result: Result, consensus: Table | None) -> list[Table]:
    tables = []
    for kind, parts in result.data.by_kind().items():
        frame = pooled_tallies(parts)
        if consensus is None:
            order = np.argsort(-frame.iloc[:, 0].to_numpy(), kind="stable")
        else:
            order = np.argsort(positions(consensus.frame.index, frame.index))
        caption = kind.described(parts) + (", weighted" if result.data.has_weights else "")
        tables.append(Table("tallies", frame.iloc[order], caption))
    return tables
