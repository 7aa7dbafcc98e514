"""What a result's report says: the answer, what people said, groups, individuals and details."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Dataset, Rankings
from preflearn.data.labels import positions
from preflearn.data.units import as_answers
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
    Contests,
    Grid,
    People,
    Report,
    Tally,
    Verdict,
)
from preflearn.display.table import Table
from preflearn.files import FilePath, check_writable
from preflearn.results.checks.pairs import head_to_head
from preflearn.results.checks.spread import THIRDS, divisive_items
from preflearn.results.estimate import Estimate
from preflearn.results.fit import Fit
from preflearn.results.gaps import mostly_thin, thin
from preflearn.results.headlines import NAMED_IN_A_SENTENCE, SURE, basis_of, headline_of
from preflearn.results.over_time import OverTime
from preflearn.results.people import leaves_items_unranked, people_table
from preflearn.results.result import Result
from preflearn.results.standings import standings_of
from preflearn.results.tallies import tallies

# Drawing individual rankings takes time in proportion to assessors × items.
_MOST_PERSON_CELLS = 1_000_000
_FEWEST_PEOPLE = 500
# Holding her answers against the order takes time in proportion to the square of their length.
_MOST_PERSON_PAIRS = 10**9
_GRID_ITEMS = 15
_GRID_LABEL_LENGTH = 60
_DIVISIVE_SHOWN = 10
_PERIODS_SHOWN = 8
_QUANTITIES_SHOWN = 8
_PARAMETERS_TRACED = 2


def write_report(
    result: Result,
    path: FilePath,
    title: str | None,
    *,
    segments: Overview | None = None,
    names: Mapping[Any, str] | None = None,
    people: bool = False,
) -> None:
    """`segments` joins the groups."""
    check_writable(path)
    called = Names(result.items, names)
    overview = result.overview_to_share(people)
    notes = overview.notes
    n_data_notes = len(result.data.notes)
    tables = list(overview.tables)
    consensus = overview.frame("consensus")
    order = None if consensus is None else positions(result.items, consensus.index)
    said = tallies(result.data, order)

    certainty = chains = contests = divisive = None
    if isinstance(result, Fit) and order is not None:
        certainty = _certainty(result, order, called)
        chains = chains_of(result)
    if result.check().checked and order is not None:
        contests = _contests(result, order[:_GRID_ITEMS], called)
        divisive = _divisive(result, called)
    if isinstance(result, OverTime) and consensus is not None:
        tables.append(_changes(result, consensus.index))

    Report(
        title=title or "Preference report",
        overview=replace(overview, tables=tuple(map(called.table, tables))),
        answer=_answer(result, overview, said, called),
        verdict=verdict_of(result, called),
        n_items=len(result.items),
        tallies=[tally._replace(table=called.table(tally.table)) for tally in said],
        contests=contests,
        divisive=divisive,
        certainty=certainty,
        chains=chains,
        segments=segments,
        people=_people(result, called, people),
        data_notes=notes[:n_data_notes],
        model_notes=notes[n_data_notes:],
    ).write(path)


def _answer(result: Result, overview: Overview, said: list[Tally], called: Names) -> Answer:
    basis = basis_of(result.data)
    if not isinstance(result, Fit | Estimate):
        return Answer("Each person has their own suggestions.", "Look them up below.", basis)
    consensus = overview.tables[0].frame
    headline, detail = headline_of(result, consensus, overview.frame("gaps"), called)
    if isinstance(result, OverTime):
        detail = f"The order is {result.moment}. {detail}"
    elif result.n_clusters == 1 and _everyone_saw_every_item(result):
        detail += _other_favourite(said[0].table.frame["put_first"], called)
    standings = standings_of(result, overview, called)
    return Answer(headline, detail, basis, standings)


def _everyone_saw_every_item(result: Result) -> bool:
    parts = result.data.parts
    return all(isinstance(part, Rankings) and part.unranked != "unseen" for part in parts)


def _other_favourite(put_first: pd.Series, called: Names) -> str:
    """A reader would otherwise wonder why the item with the most first choices is not on top."""
    most = text.share(put_first.max())
    leaders = text.share(put_first.iloc[0])
    if most == leaders:
        return ""
    return (
        f" The most first choices go to {plain(called(put_first.idxmax()))} ({most}, against "
        f"{leaders} for {plain(called(put_first.index[0]))}), but the order counts every place, "
        "not only the first."
    )


def verdict_of(result: Result, called: Names) -> Verdict:
    check = result.check()
    found = check.named_table(called)
    found = found[found["clear"]].drop(columns=["z", "clear"]).dropna(axis=1, how="all")
    findings = Table("check", found.fillna({"other": ""}), shares=["observed", "expected"])
    return Verdict(
        check.worded(called), replace(check, limits=()).worded(called), check.passed, findings
    )


def _contests(result: Result, best: Array, called: Names) -> Contests | None:
    found = head_to_head(result.data, best)
    votes = found.votes.to_numpy()
    if not votes.any():
        return None
    is_a_pair = ~np.eye(len(best), dtype=bool)
    few = thin(votes, result.data) & is_a_pair
    shares = _each_against_each(result, best, found.shares.to_numpy(), called)
    return Contests(shares, few, mostly_thin(votes[is_a_pair], result.data), found.sampled)


def _each_against_each(result: Result, items: Array, values: Array, called: Names) -> Grid:
    names = text.shortened(called.of(result.items[items]), _GRID_LABEL_LENGTH)
    numbers = [str(place) for place in range(1, len(items) + 1)]
    rows = [f"{number}. {name}" for number, name in zip(numbers, names, strict=True)]
    return Grid(rows, numbers, values)


def _divisive(result: Result, called: Names) -> Table | None:
    found = divisive_items(result.data).head(_DIVISIVE_SHOWN)
    if found.empty:
        return None
    frame = found[list(THIRDS)].add_suffix("_third")
    return called.table(Table("divisive", frame, shares=list(frame.columns)))


def _certainty(fit: Fit, order: Array, called: Names) -> Certainty:
    sample = fit.rank_sample().of(order[:MOST_ROWS])
    above_next = sample.mean(sample.ranks[:, :-1] < sample.ranks[:, 1:])
    unsure = np.flatnonzero(above_next < SURE)
    items = fit.items[order]
    close_calls = [
        CloseCall(called(items[place]), called(items[place + 1]), above_next[place])
        for place in unsure[:NAMED_IN_A_SENTENCE]
    ]
    if fit.n_clusters > 1:
        places = {
            f"Cluster {cluster}": _chances_of_places(fit, cluster, called)
            for cluster in range(fit.n_clusters)
        }
    else:
        places = {"": _chances_of_places(fit, None, called)}
    best = order[:_GRID_ITEMS]
    return Certainty(
        steps=len(above_next),
        sure_steps=len(above_next) - len(unsure),
        close_calls=close_calls,
        places=places,
        pairs=_each_against_each(fit, best, fit.rank_sample().of(best).above(), called),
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


def chains_of(fit: Fit) -> Chains:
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
    if result.data.has_teams:
        return None
    count = _people_who_can_be_counted(result.data)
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
    frame = frame.rename_axis("person").rename(columns={"shared_with_consensus": "agreement"})
    table = Table("people", frame, probabilities=["chance_of_group"], shares=["agreement"])
    return People(table, total=len(result.data.assessors), by_number=not labelled)


def _people_who_can_be_counted(data: Dataset) -> int:
    ballots = [part for part in as_answers(data).parts if isinstance(part, Rankings)]
    pairs = sum(float(np.square(part.lengths).sum()) for part in ballots)
    affordable = _MOST_PERSON_PAIRS * len(data.assessors) / max(pairs, 1)
    return int(np.clip(affordable, 1, MOST_ROWS))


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
