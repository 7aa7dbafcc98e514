"""A sample of the people, with all that each said as choices of one item from a set."""

from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Comparisons, Dataset, Preferences, Rankings
from preflearn.data.ballots import as_ballots
from preflearn.data.ragged import counting, rows_of, spans

N_STAGES = 8
_MOST_PEOPLE = 4000
_FEWEST_PEOPLE = 600
_USUAL_CHOICES = 24_000
_MOST_CHOICES = 48_000


class Choices(NamedTuple):
    """One row for each choice.

    Attributes:
        people, chosen: The person's number in the sample, and the item's position.
        offered: Choices by items: whether the item was there to be chosen.
        stages: How far down its ranking the choice is, from 0 to `N_STAGES` - 1.
    """

    people: Array
    chosen: Array
    offered: Array
    stages: Array

    def take(self, rows: Array) -> Self:
        return type(self)(*(column[rows] for column in self))


class Panel(NamedTuple):
    """The `choices` of some people, and each person's sampling weight and position in the data."""

    choices: Choices
    weights: Array
    assessors: Array

    @classmethod
    def of(cls, random: np.random.Generator, data: Dataset) -> Self:
        ballots = as_ballots(data)
        total = int(ballots.people.sum())
        affordable = _USUAL_CHOICES * total / max(sum(map(_n_choices, ballots.parts)), 1)
        count = min(total, int(np.clip(affordable, _FEWEST_PEOPLE, _MOST_PEOPLE)))
        picked = random.choice(total, count, replace=False)
        assessors = np.searchsorted(np.cumsum(ballots.people), picked, side="right")
        pieces = [_choices(random, ballots, at, assessors) for at in range(len(ballots.parts))]
        choices = Choices(*map(np.concatenate, zip(*pieces, strict=True)))
        return cls(choices, ballots.assessor_weights[assessors], assessors)

    def only(self, kept: Array) -> Self:
        """Those people, numbered afresh."""
        choices = self.choices.take(kept[self.choices.people])
        numbers = np.cumsum(kept) - 1
        renumbered = choices._replace(people=numbers[choices.people])
        return type(self)(renumbered, self.weights[kept], self.assessors[kept])

    def as_rankings(self, data: Dataset) -> Rankings | None:
        """Each person's one ranking, if her choices say just what that says."""
        part, *others = data.parts
        if others or not isinstance(part, Rankings) or part.has_ties or part.unranked == "gaps":
            return None
        if len(part.assessors) < len(part) or len(self.choices.chosen) >= _MOST_CHOICES:
            return None
        rankings = part.take(part.first_rows()[self.assessors])
        return rankings.replace(counts=np.ones(len(rankings), dtype=np.int64), weights=None)


def _n_choices(part: Preferences) -> float:
    if isinstance(part, Rankings):
        return float(part.counts @ np.minimum(part.lengths, part.n_items - 1))
    return float(part.counts.sum())


def _choices(random: np.random.Generator, data: Dataset, number: int, assessors: Array) -> Choices:
    """Those of one part, by the people of the sample, who are these assessors."""
    part = data.parts[number]
    owners = data.assessor_codes(number)[part.assessor_codes]
    by_owner = np.argsort(owners, kind="stable")
    starts, ends = (np.searchsorted(owners[by_owner], assessors, at) for at in ("left", "right"))
    rows = by_owner[spans(starts, ends - starts)]
    people = np.repeat(np.arange(len(assessors)), ends - starts)
    answers = _at_most(random, part.repeats[rows], _MOST_CHOICES)
    given = part.take(rows[answers])
    people = people[answers]
    if isinstance(given, Comparisons):
        local = _of_comparisons(given, people)
    else:
        assert isinstance(given, Rankings)
        local = _of_rankings(random, given, people)
    codes = data.item_codes(part)
    offered = np.zeros((len(local.chosen), len(data.items)), dtype=bool)
    offered[:, codes] = local.offered
    return local._replace(chosen=codes[local.chosen], offered=offered)


def _at_most(random: np.random.Generator, repeats: Array, most: int) -> Array:
    """Each position as often as it is repeated or, if that makes too many, a sample of those."""
    total = int(repeats.sum())
    picked = np.sort(random.choice(total, min(total, most), replace=False))
    return np.asarray(np.searchsorted(np.cumsum(repeats), picked, side="right"))


def _of_comparisons(given: Comparisons, people: Array) -> Choices:
    rows = np.arange(len(given))
    offered = np.zeros((len(given), given.n_items), dtype=bool)
    offered[rows, given.winners] = True
    offered[rows, given.losers] = True
    return Choices(people, given.winners, offered, np.zeros_like(rows)).take(~given.ties)


def _of_rankings(random: np.random.Generator, given: Rankings, people: Array) -> Choices:
    """Each place is a choice among the items left. Ties are put in a random order."""
    rows = rows_of(given.offsets)
    entries = given.entries[np.lexsort((random.random(len(rows)), given.places, rows))]
    turns = counting(given.lengths)
    leaves_out = given.unranked == "below"
    n_seen = np.full(len(rows), given.n_items) if leaves_out else given.lengths[rows]
    is_choice = given.places + given.blocks()[1] < n_seen
    kept = _at_most(random, is_choice, _MOST_CHOICES)

    turn_of = np.full((len(given), given.n_items), given.n_items if leaves_out else -1, np.int16)
    turn_of[rows, entries] = turns
    offered = turn_of[rows[kept]] >= turns[kept, None]
    stages = np.rint((N_STAGES - 1) * turns[kept] / np.maximum(n_seen[kept] - 2, 1))
    return Choices(people[rows[kept]], entries[kept], offered, stages.astype(np.int64))
