"""Which of two posteriors better predicts each person: a quick test, on one split of a sample."""

from typing import Any, NamedTuple

import numpy as np

from preflearn.compiled.random import generator, new_stream
from preflearn.data import Comparisons, Preferences, Rankings
from preflearn.deadline import INTERRUPTED, Deadline, OutOfTime
from preflearn.errors import DataError, NotConverged
from preflearn.evaluation.measures import Scores, score_answers
from preflearn.evaluation.splits import Split, holdout, holdout_for
from preflearn.evaluation.uncertainty import independent_units, paired_standing
from preflearn.models.base import BayesianModel
from preflearn.results import Fit

MOST_PEOPLE = 450
# A third of the people are hidden, or a fifth of the comparisons.
_FOLDS = {"assessors": 3, "pairs": 5}
# A mean prediction needs far fewer draws than an interval does.
_CHAINS = 2
_MIN_ESS = 30


class Outcome(NamedTuple):
    """Each model's mean log probability of a hidden answer; minus infinity if it has none.

    Attributes:
        error: The paired standard error of their difference.
    """

    first: float
    second: float
    error: float = 0.0


def duel(
    part: Rankings | Comparisons,
    models: tuple[BayesianModel[Any], BayesianModel[Any]],
    seed: int,
    threads: int | None,
    seconds_each: float,
) -> Outcome:
    sample = _sample(part, seed)
    by = holdout_for(sample, None)
    try:
        split = holdout(sample, by, _FOLDS[by], seed=seed)[0]
    except DataError:
        return Outcome(-np.inf, -np.inf)
    measure = "log_likelihood" if isinstance(part, Rankings) else "pair_log_likelihood"
    rows = {}
    for name, model in zip(("first", "second"), models, strict=True):
        scores = _trial(model, split, seed, threads, seconds_each)
        if measure in scores.rows and scores.rows[measure][1].any():
            rows[name] = scores.rows[measure]
    if not rows:
        return Outcome(-np.inf, -np.inf)
    table = paired_standing(measure, rows, *independent_units(sample, by, [split]))
    means = table[measure].reindex(["first", "second"], fill_value=-np.inf)
    return Outcome(means["first"], means["second"], table["se"].fillna(0).max())


def _sample(part: Preferences, seed: int) -> Preferences:
    """At most `MOST_PEOPLE` people, with all of their answers."""
    random = generator(new_stream(seed, 2))
    rows = np.flatnonzero(part.row_weights)
    owners, whose = np.unique(part.assessor_codes[rows], return_inverse=True)
    people = part.people[part.first_rows()[owners]]
    if people.sum() <= MOST_PEOPLE:
        return part.take(rows)
    picks = random.choice(int(people.sum()), MOST_PEOPLE, replace=False)
    picked = np.bincount(np.searchsorted(np.cumsum(people), picks, "right"), minlength=len(people))
    counts = picked[whose] * part.repeats[rows]
    return part.take(rows[counts > 0]).replace(counts=counts[counts > 0])


def _trial(
    model: BayesianModel[Fit], split: Split, seed: int, threads: int | None, seconds: float
) -> Scores:
    """No scores if the model cannot use the data, or is too slow even for this."""
    try:
        with Deadline(seconds).applied():
            fit = model.fit(split.train, seed, _CHAINS, _MIN_ESS, seconds, threads)
            return score_answers(fit, split.test)
    except NotConverged as error:
        if error.fit is not None and error.fit.run.stopped == INTERRUPTED:
            raise KeyboardInterrupt from None
    except (DataError, OutOfTime):
        pass
    return Scores(len(split.test))
