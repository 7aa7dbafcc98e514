"""Whether alternatives were picked as often as the fit expects.

It looks for what a sum of utilities cannot express: an amount whose effect is not a straight line,
two levels that go well or badly together, and an item that suffers beside another.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Choices
from preflearn.data.attributes import NONE
from preflearn.data.ragged import rows_of, spans
from preflearn.display.escapes import plain
from preflearn.display.text import share
from preflearn.results.checks.outcome import NO_ITEM, Check, Finding, Namer
from preflearn.results.checks.shares import clear_z

_ALONE = "picked"
_TOGETHER = "picked with"
_BESIDE = "picked beside"
_NOT_STRAIGHT = " An amount's effect is a straight line, unless it is made a category."
_FALSE_ALARMS = 0.04
# With enough people every model fails. A smaller gap between two shares is let pass.
_SLIGHT = 0.03
_MOST_LISTED = 5
_DRAWS = 80
# An amount with more values than this is cut into as many bands.
_MOST_VALUES = 8
_MOST_SIGHTINGS = 2_000_000


@dataclass(frozen=True, repr=False)
class ChoiceCheck(Check):
    """Its `items` are whatever an alternative may have: an item, a level or some amount."""

    def worded(self, name: Namer) -> str:
        if self.obstacle:
            return super().worded(name)
        if self.passed:
            return "The check found nothing that was picked clearly more or less than expected."
        first = self.findings[0]
        what = plain(name(self.items[first.item]))
        if first.other != NO_ITEM:
            link = first.kind.removeprefix(_ALONE)
            what += f"{link} {plain(name(self.items[first.other]))}"
        words = (
            f"The model misses something: {what} was picked {share(first.observed)} of the time, "
            f"where it expects {share(first.expected)}."
        )
        return words + (_NOT_STRAIGHT if first.kind == _ALONE and " = " in what else "")

    def saved_state(self) -> dict[str, Any]:
        return super().saved_state() | {"items": self.items}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        rest = {name: value for name, value in state.items() if name != "items"}
        return cls.from_saved_state(state["items"], rest)


class _Sightings(NamedTuple):
    """Each time that one of `alternatives` had the trait `items`, and perhaps met `others`."""

    kind: str
    alternatives: Array
    items: Array
    others: Array


def examine_choices(choices: Choices, utilities: Array) -> ChoiceCheck:
    """`utilities` is draws by assessors by items."""
    width = choices.entries.shape[1]
    per_task = choices.lengths * (width**2 / 2 if choices.attributes else choices.lengths)
    some = slice(None, None, int(np.ceil(per_task.sum() / _MOST_SIGHTINGS)))
    people = choices.assessor_codes[some]
    choices = choices.take(some)
    labels, traits = _traits(choices)
    chances = _chances(choices, people, utilities[:: max(1, len(utilities) // _DRAWS)])
    sightings = _sightings(choices, traits)
    table = pd.concat(_compared(choices, chances, each) for each in sightings).reset_index()
    is_clear = (table["z"].abs() > clear_z(len(table), _FALSE_ALARMS)) & (
        (table["observed"] - table["expected"]).abs() > _SLIGHT
    )
    # A trait that is missed alone is missed with every other too, and is the thing to tell.
    table = table.assign(clear=is_clear, cause=is_clear & (table["kind"] == _ALONE))
    worst = table.sort_values(["cause", "clear", "z"], key=abs, ascending=False).head(_MOST_LISTED)
    rows = worst[list(Finding._fields)].itertuples(index=False)
    return ChoiceCheck(labels, tuple(Finding(*row) for row in rows))


def _chances(choices: Choices, people: Array, utilities: Array) -> Array:
    """That each alternative is picked as the best, if each task is answered by one of `people`."""
    task = rows_of(choices.offsets)
    starts = choices.offsets[:-1]
    cells = people[task, None] * choices.n_items + choices.entries
    total = np.zeros(len(task))
    for draw in utilities:
        scores = np.vecdot(choices.values, draw.take(cells))
        worths = np.exp(scores - np.maximum.reduceat(scores, starts)[task])
        total += worths / np.add.reduceat(worths, starts)[task]
    return total / len(utilities)


def _traits(choices: Choices) -> tuple[pd.Index, Array]:
    """Labels, and for each alternative its code in them under each attribute, or `NO_ITEM`."""
    labels = list(choices.items)
    traits = np.where(choices.values != 0, choices.entries, NO_ITEM)
    offered = ~choices.is_none
    for k, attribute in enumerate(choices.attributes):
        if attribute.levels or attribute == NONE:
            continue
        amounts = pd.Series(choices.values[offered, k])
        few = amounts.nunique() <= _MOST_VALUES
        bands = amounts if few else pd.qcut(amounts, _MOST_VALUES, labels=False, duplicates="drop")
        grouped = amounts.groupby(bands)
        traits[offered, k] = len(labels) + grouped.ngroup()
        for low, high in zip(grouped.min(), grouped.max(), strict=True):
            labels.append(f"{attribute.name} = {low:g}" + (f" to {high:g}" if high > low else ""))
    return pd.Index(labels, name="item", dtype=object, tupleize_cols=False), traits


def _sightings(choices: Choices, traits: Array) -> Iterator[_Sightings]:
    alternatives = np.arange(len(traits))
    for column in traits.T:
        has = column != NO_ITEM
        yield _Sightings(_ALONE, alternatives[has], column[has], np.full(has.sum(), NO_ITEM))
    for one, other in combinations(traits.T, 2):
        has = (one != NO_ITEM) & (other != NO_ITEM)
        yield _Sightings(_TOGETHER, alternatives[has], one[has], other[has])
    if not choices.attributes:
        task = rows_of(choices.offsets)
        own = np.repeat(alternatives, choices.lengths[task])
        rival = spans(choices.offsets[task], choices.lengths[task])
        differ = own != rival
        yield _Sightings(_BESIDE, own[differ], traits[own[differ], 0], traits[rival[differ], 0])


def _compared(choices: Choices, chances: Array, seen: _Sightings) -> pd.DataFrame:
    """Errors are those of having drawn these people, and never less than the model's own."""
    task = rows_of(choices.offsets)[seen.alternatives]
    weights = choices.row_weights[task]
    expected = chances[seen.alternatives]
    columns = {
        "item": seen.items,
        "other": seen.others,
        "person": choices.assessor_codes[task],
        "weight": weights,
        "observed": weights * choices.is_best[seen.alternatives],
        "expected": weights * expected,
        "variance": weights**2 * expected * (1 - expected),
    }
    by_person = pd.DataFrame(columns).groupby(["item", "other", "person"], sort=False).sum()
    by_person["square"] = (by_person["observed"] - by_person["expected"]) ** 2
    sums = by_person.groupby(["item", "other"]).sum().query("weight > 0")
    error = np.sqrt(np.maximum(sums["square"], sums["variance"]).clip(1e-12))
    shares = sums[["observed", "expected"]].div(sums["weight"], axis=0)
    return shares.assign(kind=seen.kind, z=(sums["observed"] - sums["expected"]) / error)
