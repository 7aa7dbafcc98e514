"""The predictor that gives each person an own score for each item that she compared.

Her scores for the other items touch no data, so they are integrated out.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.data.orders import answers_in
from preflearn.data.pairs import Pairs, pairs_of
from preflearn.data.ragged import offsets_of, spans
from preflearn.data.whole_people import Leanings, whole_people
from preflearn.limits import check_memory
from preflearn.models.scores.likelihoods.logistic_pairs import LogisticPairs
from preflearn.models.scores.likelihoods.pieces import pieces

_PAIR_SECONDS = 1.5e-7
_PAIR_BYTES = 200.0
_NO_EFFECTS = np.empty(0, dtype=np.int64)


class OwnScores(NamedTuple):
    """Which own scores there are, sorted by person and then by item, and what the data say of them.

    Attributes:
        person_starts: Person j has the own scores from `person_starts[j]` to the next one's.
        items: The item of each own score.
        term: The Bradley-Terry likelihood of all pairs, over the own scores.
    """

    person_starts: Array
    items: Array
    term: LogisticPairs

    @classmethod
    def of(cls, data: Dataset, *, every_person: bool) -> Self:
        """Once time is out, the later people are left without answers.

        Args:
            every_person: Whether an assessor becomes as many people as her count and her weight
                make her. Otherwise the people are just the assessors.
        """
        n_items = len(data.items)
        pairs, n_people = _pairs_by_person(data, every_person)
        by_person = np.argsort(pairs.rows)
        pair_starts = offsets_of(np.bincount(pairs.rows, minlength=n_people))
        keys = []
        own_pairs = []
        size = 0
        for start, stop in pieces(pair_starts, _PAIR_SECONDS):
            theirs = pairs.take(by_person[pair_starts[start] : pair_starts[stop]])
            term = _term(theirs.halved(), n_items)
            distinct, which = np.unique(
                term.entry_rows * n_items + term.entries, return_inverse=True
            )
            keys.append(distinct)
            own_pairs.append(term.reindexed(size + which, size + len(distinct)).merged().pairs)
            size += len(distinct)
        people, items = np.divmod(np.concatenate(keys), n_items)
        person_starts = offsets_of(np.bincount(people, minlength=n_people))
        return cls(person_starts, items.astype(np.int32), _term(Pairs.joined(own_pairs), size))


def _term(pairs: Pairs, n_scores: int) -> LogisticPairs:
    return LogisticPairs(pairs, n_scores, _NO_EFFECTS, tie=None)


def _pairs_by_person(data: Dataset, every_person: bool) -> tuple[Pairs, int]:
    """All the parts' pairs, with their person in place of their row, and the number of people."""
    found = []
    for number, part in enumerate(data.parts):
        table = answers_in(part)
        pairs = pairs_of(data, part, merge=False)
        assessors = data.assessor_codes(number)[table.assessor_codes].astype(np.int64)
        repeats = table.repeats.astype(np.float64)
        found.append(replace(pairs, weights=repeats[pairs.rows], rows=assessors[pairs.rows]))
    pairs = Pairs.joined(found)
    people = data.weighted_people
    if not every_person or (people == 1).all():
        return pairs, len(people)
    copies = whole_people(people, _net_wins(pairs))
    of_pairs = copies[pairs.rows]
    check_memory("Scores for each assessor", _PAIR_BYTES * of_pairs.sum(dtype=float))
    persons = spans(offsets_of(copies)[pairs.rows], of_pairs)
    copied = pairs.take(np.repeat(np.arange(len(pairs)), of_pairs))
    return replace(copied, rows=persons), int(copies.sum())


def _net_wins(pairs: Pairs) -> Leanings:
    margins = pairs.weights * (pairs.wins - pairs.losses)
    return Leanings(
        np.tile(pairs.rows, 2), np.append(pairs.a, pairs.b), np.append(margins, -margins)
    )
