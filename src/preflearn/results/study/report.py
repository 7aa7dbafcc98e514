"""What a study's report says."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from preflearn.data.products import Products
from preflearn.data.studies import as_choices
from preflearn.display import text
from preflearn.display.bars import Band, Stacks, Track
from preflearn.display.escapes import plain
from preflearn.display.names import Names
from preflearn.display.overview import Overview
from preflearn.display.report import MOST_ROWS, Answer, People, Report, Standings, Tally
from preflearn.display.table import Column, Table
from preflearn.files import FilePath, check_writable
from preflearn.results.headlines import NAMED_IN_A_SENTENCE, Headline, as_subject
from preflearn.results.report import chains_of, verdict_of
from preflearn.results.study.market import leads_clearly
from preflearn.results.study.overview import people_of

if TYPE_CHECKING:
    from preflearn.results.study.fit import StudyFit

_MEANINGS = {
    "share": (
        "how many would pick it if every item were on offer together. An item that some love and "
        "others dislike can have a larger share than one that all find fairly good."
    ),
    "importance": (
        "how much of a person's choice it decides, on average. That depends on the values that the "
        "study showed: a wider range of prices makes price more important."
    ),
}
_OF_CONSISTENCY = (
    "Consistency is how likely a typical one of a person's picks was, given that person's own "
    "tastes. Random answers stay below the cutoff 19 times in 20, and so can weak tastes."
)


def write_study_report(
    fit: "StudyFit",
    path: FilePath,
    title: str | None,
    called: Names,
    people: bool,
    segments: Overview | None,
) -> None:
    check_writable(path)
    overview = fit.overview_to_share(people)
    n_data_notes = len(fit.data.notes)
    leading = fit.leading_table()
    is_conjoint = bool(fit.data.attributes)
    headline = _of_importances(fit, leading) if is_conjoint else _of_shares(fit, leading, called)
    others = [table for table in overview.tables if table.name not in ("shares", "importances")]
    counts = next(table for table in overview.tables if table.name == "counts")
    if not is_conjoint:
        counts = replace(counts, frame=counts.frame.loc[leading.index])
    Report(
        title=title or "Preference report",
        overview=replace(overview, tables=tuple(map(called.table, others))),
        answer=Answer(*headline, f"Based on {overview.subject}.", _standings(leading, called)),
        verdict=verdict_of(fit, called),
        n_items=len(fit.items),
        tallies=[_tally(called.table(counts))] if len(counts.frame) else [],
        contests=None,
        divisive=None,
        certainty=None,
        chains=chains_of(fit),
        segments=segments,
        people=_people(fit, called, people),
        data_notes=overview.notes[:n_data_notes],
        model_notes=overview.notes[n_data_notes:],
    ).write(path)


def _of_shares(fit: "StudyFit", shares: pd.DataFrame, called: Names) -> Headline:
    best = shares["share"].head(NAMED_IN_A_SENTENCE)
    told = [f"{text.share(share)} {plain(called(item))}" for item, share in best.items()]
    told[0] = told[0].replace(" ", " of people would pick ", 1)
    detail = f"With every item on offer, {text.joined(told)}"
    if leads_clearly(fit.market.share_draws(Products.of(fit.data, None).design)):
        leader = as_subject(called(best.index[0]))
        return Headline(f"{leader} has the largest share.", text.sentences(detail))
    doubt = "More answers could change that order"
    return Headline("There is no clear winner.", text.sentences(detail, doubt))


def _of_importances(fit: "StudyFit", importances: pd.DataFrame) -> Headline:
    most = importances["importance"].head(NAMED_IN_A_SENTENCE)
    told = text.joined([f"{name} ({text.share(share)})" for name, share in most.items()])
    detail = f"Of what was varied, the choices hang most on {told}."
    if leads_clearly(fit.market.importance_draws(as_choices(fit.data)).to_numpy()):
        return Headline(f"What matters most is {plain(most.index[0])}.", detail)
    return Headline("No one attribute clearly matters most.", detail)


def _standings(leading: pd.DataFrame, called: Names) -> Standings:
    name = leading.columns[0]
    cells = [f"{share:.1%}" for share in leading[name]]
    ranges = list(map(text.share_span, leading["low"], leading["high"]))
    column = Column(name.capitalize(), cells, numeric=True, ranges=ranges)
    end = leading["high"].max()
    ranks = pd.DataFrame({"rank": np.arange(1, len(leading) + 1)}, called.of(leading.index))
    return Standings(
        Table("ranking", ranks, heading=f"{column.heading}s"),
        [column],
        Track.of(leading.to_numpy(), 0, end, ["0%", text.share(end)]),
        {column.heading: _MEANINGS[name]},
    )


def _tally(counts: Table) -> Tally:
    frame = counts.frame
    best = frame["best"].to_numpy()
    worst = np.asarray(frame.get("worst", 0 * best))
    bands = [Band("Picked as best", 1), Band("Not picked", 0), Band("Picked as worst", -1)]
    return Tally(
        "How often each was picked",
        "Of the times that it was shown, the share in which it was picked. These are plain counts, "
        "which take no account of what it was shown with.",
        replace(counts, frame=frame.drop(columns=list(counts.shares))),
        Stacks(bands, np.column_stack([best, 1 - best - worst, worst])),
    )


def _people(fit: "StudyFit", called: Names, labelled: bool) -> People:
    frame = people_of(fit, called).head(MOST_ROWS)
    frame.index = fit.respondents().called(np.arange(len(frame)), labelled).rename("person")
    caption = _OF_CONSISTENCY if "consistency" in frame else ""
    chances = [name for name in frame.columns if name.startswith("p_")]
    table = Table("people", frame, caption, probabilities=chances)
    return People(table, total=len(fit.data.assessors), by_number=not labelled)
