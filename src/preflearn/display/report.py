"""The parts of a report, and the one self-contained page that shows them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from preflearn import __version__
from preflearn.arrays import Array
from preflearn.display.bars import Stacks, Track
from preflearn.display.overview import Overview
from preflearn.display.pages import render
from preflearn.display.table import Column, Section, Table
from preflearn.files import FilePath, replacing

MOST_ROWS = 20_000
_CHAINS_TRACED = 8
_TRACE_POINTS = 250
# Where a trace is drawn, within the template's box of 1000 by 100.
_TRACE_WIDTH = 1000
_TRACE_BOTTOM = 95
_TRACE_HEIGHT = 90


class Standings(NamedTuple):
    """The order, with further `columns`, and a `track` that draws the last of them.

    Attributes:
        meanings: By heading, what a column means.
    """

    table: Table
    columns: Sequence[Column]
    track: Track | None
    meanings: Mapping[str, str]


class Answer(NamedTuple):
    """The top of the page. `basis` says what data it rests on."""

    headline: str
    detail: str
    basis: str
    standings: Standings | None = None


class Verdict(NamedTuple):
    """That of the check, with what it found. `gist` leaves out what was not checked."""

    words: str
    gist: str
    passed: bool
    findings: Table


class Tally(NamedTuple):
    """What people said of each item, in one kind of data."""

    title: str
    explanation: str
    table: Table
    stacks: Stacks


class Grid(NamedTuple):
    """Probabilities or shares to show as shaded cells."""

    rows: list[str]
    columns: list[str]
    values: Array


class Contests(NamedTuple):
    """The share who prefer each row's item to each column's, and where that rests on `few`."""

    shares: Grid
    few: Array
    mostly_few: bool
    sampled: bool


class CloseCall(NamedTuple):
    above: object
    below: object
    chance: float


@dataclass(frozen=True)
class Certainty:
    """
    Attributes:
        steps, sure_steps: From one item down to the next, and how many of those are sure.
        places: The best items by places, under a caption for each cluster.
        pairs: The chance that each of the best items is above each other.
    """

    steps: int
    sure_steps: int
    close_calls: Sequence[CloseCall]
    places: Mapping[str, Grid]
    pairs: Grid


@dataclass(frozen=True)
class Chains:
    """
    Attributes:
        traces: Chains by draws, for a few quantities.
    """

    converged: bool
    diagnostics: Table
    traces: Mapping[str, Array]

    def polylines(self, name: str) -> Iterator[str]:
        """The points of an SVG line for each chain of a trace."""
        draws = self.traces[name]
        stride = int(np.ceil(draws.shape[1] / _TRACE_POINTS))
        values = draws[:_CHAINS_TRACED, ::stride].astype(float)
        heights = _TRACE_BOTTOM - _TRACE_HEIGHT * (values - values.min()) / (np.ptp(values) or 1)
        across = np.linspace(0, _TRACE_WIDTH, values.shape[1])
        for chain in heights:
            yield " ".join(f"{x:.0f},{y:.0f}" for x, y in zip(across, chain, strict=True))


class People(NamedTuple):
    """A row for each of the first few of `total` assessors."""

    table: Table
    total: int
    by_number: bool


@dataclass(frozen=True, kw_only=True)
class Report:
    """
    Attributes:
        overview: The result's own. Each of its tables says in which section it goes.
        certainty, chains: None without a posterior.
        segments: Joins the section on groups.
        contests, divisive: None where there is nothing to show.
    """

    title: str
    overview: Overview
    answer: Answer
    certainty: Certainty | None
    chains: Chains | None
    segments: Overview | None
    people: People | None
    n_items: int
    verdict: Verdict
    tallies: Sequence[Tally]
    contests: Contests | None
    divisive: Table | None
    data_notes: Sequence[str]
    model_notes: Sequence[str]

    def write(self, path: FilePath) -> None:
        page = render(
            "report.html",
            **vars(self),
            sections={section.value: self._tables_in(section) for section in Section},
            most_rows=MOST_ROWS,
            version=__version__,
        )
        with replacing(path) as stream:
            stream.write(page.encode())

    def _tables_in(self, section: Section) -> list[Table]:
        """The consensus is in none, since the answer shows it."""
        return [
            table
            for table in self.overview.tables
            if table.section is section
            and table.name != "consensus"
            and (table.shown or section is Section.DETAILS)
        ]
