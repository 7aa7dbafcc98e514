"""How well a person's own utilities explain her choices, beside what random answers achieve."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Choices
from preflearn.data.picks import Picks
from preflearn.data.ragged import offsets_of, spans
from preflearn.display.table import Table

# So many of those who answer at random fall below the cut-off.
RANDOM_CAUGHT = 0.95
# With fewer tasks for each person, nobody can be told from a guesser.
FEWEST_TASKS = 4
_RANDOM_PEOPLE = 400
# People whose numbers of picks are within this factor share a cut-off.
_ALIKE_IN_PICKS = 1.5


def consistency_of(
    choices: Choices,
    utilities: Array,
    utilities_of: Callable[[Choices], Array],
    random: np.random.Generator,
) -> pd.DataFrame:
    """The rows of `MixedLogitFit.consistency`. `utilities_of` estimates those of newcomers."""
    picks = Picks.of(choices)
    n_picks = np.bincount(picks.people, minlength=len(utilities))
    bands = np.log(n_picks.max() / np.maximum(n_picks, 1)) // np.log(_ALIKE_IN_PICKS)
    members = [np.flatnonzero((bands == band) & (n_picks > 0)) for band in np.unique(bands)]
    members = [people for people in members if len(people)]
    models = np.concatenate([random.choice(people, _RANDOM_PEOPLE) for people in members])
    guesses = _at_random(choices, models, random)
    by_chance = _root_likelihoods(Picks.of(guesses), utilities_of(guesses))
    cutoffs = np.full(len(utilities), np.nan)
    for people, theirs in zip(members, by_chance.reshape(len(members), -1), strict=True):
        cutoffs[people] = np.quantile(theirs, RANDOM_CAUGHT)
    own = _root_likelihoods(picks, utilities)
    columns = {"consistency": own, "cutoff": cutoffs, "consistent": own > cutoffs}
    return pd.DataFrame(columns, choices.assessors)


def consistency_table(people: pd.DataFrame) -> Table:
    """The rows of `consistency_of` in one line."""
    answered = people.dropna()
    below = int((~answered["consistent"]).sum())
    columns = {
        "people": len(answered),
        "median": answered["consistency"].median(),
        "cutoff": answered["cutoff"].median(),
        "below_cutoff": below,
    }
    caption = (
        f"How consistently people answered (RLH). {RANDOM_CAUGHT:.0%} of those who answer at "
        "random stay below the cutoff, as do some with weak tastes. Nobody was left out:"
    )
    return Table("consistency", pd.DataFrame([columns]), caption)


def _root_likelihoods(picks: Picks, utilities: Array) -> Array:
    """For each person, the geometric mean of the probabilities of her picks; NaN without any."""
    totals = np.bincount(picks.people, picks.own_log_chances(utilities), len(utilities))
    counts = np.bincount(picks.people, minlength=len(utilities))
    return np.asarray(np.exp(totals / np.where(counts > 0, counts, np.nan)))


def _at_random(choices: Choices, models: Array, random: np.random.Generator) -> Choices:
    """New people, each of whom gets the tasks of one of `models` and picks blindly."""
    n_tasks = np.bincount(choices.assessor_codes, minlength=len(choices.assessors))
    by_person = np.argsort(choices.assessor_codes, kind="stable")
    tasks = choices.take(by_person[spans(offsets_of(n_tasks)[models], n_tasks[models])])
    best = random.integers(tasks.lengths)
    worst = (best + random.integers(1, tasks.lengths)) % tasks.lengths
    return tasks.replace(
        assessors=pd.RangeIndex(len(models), name="assessor"),
        assessor_codes=np.repeat(np.arange(len(models), dtype=np.int32), n_tasks[models]),
        anonymous=False,
        best=best.astype(np.int32),
        worst=np.where(tasks.worst < 0, -1, worst).astype(np.int32),
        weights=None,
    )
