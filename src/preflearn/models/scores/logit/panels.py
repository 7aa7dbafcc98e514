"""People who gave about as many answers form a *panel*, and are moved side by side.

A panel joins a predictor and a likelihood. From a person's standard utilities, the predictor makes
an own score for every item or, over attributes, for every alternative that she was shown.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Choices, Dataset
from preflearn.data.orders import Orders
from preflearn.data.ragged import cells_of, counting, offsets_of, rows_of, spans
from preflearn.data.whole_people import Leanings, whole_people
from preflearn.models.scores.likelihoods.luce_ties import UnorderedTies
from preflearn.models.scores.likelihoods.term import UNWANTED
from preflearn.models.scores.logit.basis import Basis
from preflearn.models.scores.logit.likelihood import OwnLikelihood, Picks, TiedOrders
from preflearn.models.scores.mixture.ballots import Ballots, Electorate, gather

# A panel's arrays should stay in the processor's cache.
_UTILITIES_IN_A_PANEL = 2**14
# Within a panel, nobody has made more than this many times the choices of anyone else.
_WIDEST_RATIO = 4.0


class Standing(NamedTuple):
    """Some people's utilities, and the `gradient` and the `values` of their log-likelihoods."""

    own: Array
    gradient: Array
    values: Array


@dataclass(frozen=True)
class Panel:
    """Some people, with their answers.

    Attributes:
        profiles: Each person's.
        covariates: A row of ones and then the covariates, with a column for each person.
        design: Standard utilities by alternatives by people, or None over items.
        likelihood: Of the own scores, which have a column for each person.
        most_information: For each item, a bound on the curvature of a typical member's likelihood.
    """

    profiles: Array
    covariates: Array
    design: Array | None
    likelihood: OwnLikelihood
    most_information: Array

    def __len__(self) -> int:
        return len(self.profiles)

    @property
    def seconds(self) -> float:
        """A rough cost of `standing`."""
        of_design = 0 if self.design is None else 5e-10 * self.design.size
        return of_design + self.likelihood.seconds

    def standing(self, own: Array, *, exact: bool = True) -> Standing:
        """Unless it is `exact`, it has no values."""
        scores = own if self.design is None else np.einsum("kap,kp->ap", self.design, own)
        values = np.zeros(len(self.profiles)) if exact else UNWANTED
        gradient = self.likelihood.gradient(scores, values)
        if self.design is not None:
            gradient = np.einsum("kap,ap->kp", self.design, gradient)
        return Standing(own, gradient, values)


class Alternatives(NamedTuple):
    """Assessor j was shown the rows of `design` from `starts[j]` up to `starts[j + 1]`."""

    starts: Array
    design: Array

    def side_by_side(self, assessors: Array) -> Array:
        """As `Panel.design`."""
        counts = np.diff(self.starts)[assessors]
        design = np.zeros((self.design.shape[1], counts.max(), len(assessors)), dtype=np.float32)
        people = np.repeat(np.arange(len(assessors)), counts)
        design[:, counting(counts), people] = self.design[spans(self.starts[assessors], counts)].T
        return design


@dataclass(frozen=True)
class Responses:
    """All that the assessors of some data said, from which panels are made.

    Attributes:
        electorate: Over attributes, each assessor is a profile, and her ballots rank her own
            `alternatives` by their numbers.
        covariates: As in `Panel`, for each profile.
    """

    electorate: Electorate
    covariates: Array
    alternatives: Alternatives | None
    n_items: int

    @classmethod
    def of(cls, data: Dataset, basis: Basis, covariates: Array) -> Self:
        """`covariates` has a row for each assessor, which begins with a one."""
        alternatives = None
        n_items = len(data.items)
        if data.attributes:
            data, alternatives = _numbered(data, basis)
        merge = alternatives is None and covariates.shape[1] == 1
        electorate = gather(data.with_choices_ranked(), merge=merge)
        of_profiles = covariates[electorate.examples].T.astype(np.float32)
        return cls(electorate, of_profiles, alternatives, n_items)

    @property
    def share_met_again(self) -> float:
        """Of all the times that someone met an item, the share in which she had met it before."""
        ballots = self.electorate.ballots
        rows = rows_of(ballots.offsets)
        owners = rows_of(ballots.starts)[rows]
        is_first = ~pd.Index(cells_of(owners, ballots.entries, self.n_items)).duplicated()
        people = ballots.people[owners]
        meetings = people @ ballots.repeats[rows]
        return float(1 - people[is_first].sum() / meetings) if meetings else 0.0

    def everyone(self) -> Array:
        """The profile of each whole person who said something, by counts and sampling weights."""
        ballots = self.electorate.ballots
        if self.alternatives is None:
            people = self.electorate.with_whole_people().ballots.people
        else:
            owners = rows_of(ballots.starts)
            best = self.alternatives.starts[owners] + ballots.entries[ballots.offsets[:-1]]
            chosen = np.zeros((self.electorate.n_profiles, self.n_items))
            np.add.at(chosen, owners, self.alternatives.design[best])
            people = whole_people(ballots.people, Leanings.of_table(chosen))
        copies = people.astype(np.int64) * (np.diff(ballots.starts) > 0)
        return np.repeat(np.arange(len(copies)), copies)

    def panels(self, profiles: Array) -> Iterator[Panel]:
        """Panels with a person for each of `profiles`, in some order."""
        ballots = self.electorate.ballots
        of_rows = ballots.repeats * ballots.stages
        choices = np.bincount(rows_of(ballots.starts), of_rows, len(ballots.people))[profiles]
        bands = np.log(max(choices.max(), 1) / np.maximum(choices, 1)) // np.log(_WIDEST_RATIO)
        for band in np.unique(bands):
            members = profiles[bands == band]
            count = -(-len(members) * self.n_items // _UTILITIES_IN_A_PANEL)
            yield from map(self._panel, np.array_split(members, min(count, len(members))))

    def _panel(self, profiles: Array) -> Panel:
        design = None if self.alternatives is None else self.alternatives.side_by_side(profiles)
        n_scores = len(profiles) * (self.n_items if design is None else design.shape[1])
        orders = _own_orders(self.electorate.ballots, profiles).merged()
        is_picks = orders.sizes is None or self._is_best_and_worst
        likelihood = Picks.of(orders) if is_picks else TiedOrders(UnorderedTies(orders, n_scores))
        covariates = np.ascontiguousarray(self.covariates[:, profiles])
        picks = np.repeat(orders.weights * (orders.lengths - orders.tails), orders.lengths)
        bounds = np.bincount(orders.entries, picks / 2, n_scores).reshape(-1, len(profiles))
        if design is not None:
            bounds = np.einsum("kap,ap->kp", design**2, bounds.astype(np.float32))
        most_information = bounds.mean(axis=1).astype(np.float32)
        return Panel(profiles, covariates, design, likelihood, most_information)

    @cached_property
    def _is_best_and_worst(self) -> bool:
        """Whether every tie is all of a row but its first and its last."""
        ballots = self.electorate.ballots
        starts = ballots.offsets[:-1][ballots.tied]
        stages = ballots.stages[ballots.tied]
        has_one_last = stages == np.diff(ballots.offsets)[ballots.tied] - 1
        is_middle = (ballots.sizes[starts] == 1) & (ballots.sizes[starts + 1] == stages - 1)
        return bool((has_one_last & is_middle).all())


def _own_orders(ballots: Ballots, profiles: Array) -> Orders:
    """The rows of some people, over their own scores."""
    counts = np.diff(ballots.starts)[profiles]
    rows = spans(ballots.starts[profiles], counts)
    people = np.repeat(np.arange(len(profiles)), counts)
    lengths = ballots.offsets[rows + 1] - ballots.offsets[rows]
    flat = spans(ballots.offsets[rows], lengths)
    entries = ballots.entries[flat] * len(profiles) + np.repeat(people, lengths)
    return Orders(
        offsets=offsets_of(lengths),
        entries=entries.astype(np.int32),
        tails=(lengths - ballots.stages[rows]).astype(np.int32),
        sizes=ballots.sizes[flat] if ballots.tied[rows].any() else None,
        weights=ballots.repeats[rows],
        rows=people,
    )


def _numbered(data: Dataset, basis: Basis) -> tuple[Dataset, Alternatives]:
    """Choices over attributes as choices among each assessor's own numbered alternatives."""
    parts = [part for part in data.parts if isinstance(part, Choices)]
    owners = np.concatenate(
        [
            np.repeat(data.assessor_codes(number)[part.assessor_codes], part.lengths)
            for number, part in enumerate(parts)
        ]
    )
    by_owner = np.argsort(owners, kind="stable")
    counts = np.bincount(owners, minlength=len(data.assessors))
    numbers = np.empty((len(owners), 1), dtype=np.int32)
    numbers[by_owner, 0] = counting(counts)
    items = pd.RangeIndex(counts.max())
    of_parts = np.split(numbers, np.cumsum([len(part.entries) for part in parts])[:-1])
    numbered = [
        part.replace(attributes=(), items=items, entries=entries)
        for part, entries in zip(parts, of_parts, strict=True)
    ]
    design = np.vstack([basis.design(data, part) for part in parts])
    return Dataset(numbered), Alternatives(offsets_of(counts), design[by_owner])
