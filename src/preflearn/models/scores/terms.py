"""Turning the parts of a data set into terms of a likelihood, and noting what is lost."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Comparisons, Dataset, Preferences, Rankings
from preflearn.data.gaps import free_slots, has_inner_gap, is_best_and_worst, lost_positions
from preflearn.data.orders import Orders, orders_of
from preflearn.data.pair_covariates import covariate_columns
from preflearn.data.pairs import is_split, pairs_of
from preflearn.errors import DataError, counted
from preflearn.models.scores.likelihoods.likelihood import Likelihood, Parameter
from preflearn.models.scores.likelihoods.pair_term import PairTerm

# That of the log of a tie parameter, for each tied item after the first.
TIE_PRIOR_SD = 3.0


class PairReading(NamedTuple):
    """How a model reads data as pairs.

    Attributes:
        kind: The likelihood of a pair.
        tie: The name of the tie parameter. Without one, a tie is half a win.
        order_effect: Whether the item that was first gains something.
        covariates: Names of what differs between the two sides.
    """

    kind: type[PairTerm]
    tie: str | None
    order_effect: bool = False
    covariates: tuple[str, ...] = ()


def assessors_of_rows(data: Dataset) -> list[Array]:
    """For each part, the assessor of each row. Ratings and clicks have a row for each assessor."""
    found = []
    for number, part in enumerate(data.parts):
        codes = data.assessor_codes(number)
        has_rows = isinstance(part, Comparisons | Rankings)
        found.append(codes[part.assessor_codes] if has_rows else codes)
    return found


def has_tied_pairs(data: Dataset) -> bool:
    return any(isinstance(part, Comparisons) and part.has_ties for part in data.parts)


def uses_order(data: Dataset, order_effect: bool | None) -> bool:
    """Whether to fit an order effect: by default, if the data say who was first."""
    known = any(isinstance(part, Comparisons) and part.first.any() for part in data.parts)
    if order_effect and not known:
        raise DataError("An order effect needs comparisons with the column 'first'.")
    return known and order_effect is not False


def add_pairs(
    likelihood: Likelihood,
    reading: PairReading,
    data: Dataset,
    part: Preferences,
    *,
    merge: bool,
    discount: bool,
) -> None:
    """Add a part as pairs. `merge` and `discount` are as in `pairs_of`."""
    effects = []
    if reading.order_effect:
        effects.append(Parameter("order_effect"))
        likelihood.add_detail("order effect")
    columns = None
    if reading.covariates:
        slopes, columns = _scaled_covariates(likelihood, part, reading.covariates)
        effects += slopes
    order = reading.order_effect
    pairs = pairs_of(data, part, merge=merge, discount=discount, order=order, covariates=columns)
    positions = np.array([likelihood.position(effect) for effect in effects], dtype=np.int64)
    if isinstance(part, Rankings):
        _note_gaps(likelihood, part, any_pairs=len(pairs) > 0)
    if is_split(part):
        likelihood.split.append(len(likelihood.terms))
        note = "Pairs that come from one ranking were not counted as independent evidence."
        likelihood.add_note(note)
    tie = None
    if reading.tie is not None and not is_split(part):
        tie = likelihood.position(Parameter(reading.tie, positive=True, prior_sd=TIE_PRIOR_SD))
    elif pairs.ties.any():
        pairs = pairs.halved()
    likelihood.add(reading.kind(pairs, likelihood.n_scores, positions, tie))


def noted_orders(likelihood: Likelihood, data: Dataset, part: Preferences) -> Orders:
    """A part's orders, with a note if some positions could not be used."""
    orders = orders_of(data, part)
    _note_lost_positions(likelihood, orders.lost_gaps)
    return orders


def lost_positions_note(n_rankings: int) -> str:
    return (
        f"In {counted(n_rankings, 'ranking')} with several empty places, only the order of the "
        "ranked items was used, not their positions."
    )


def _note_lost_positions(likelihood: Likelihood, n_rankings: int) -> None:
    if n_rankings:
        likelihood.notes.append(lost_positions_note(n_rankings))


def exact_orders(data: Dataset, part: Preferences) -> Orders:
    """A part's orders, with ties as unknown orders, for the probability of each row."""
    orders = orders_of(data, part)
    if orders.lost_gaps:
        raise NotImplementedError("Score models give no probability to positions with gaps.")
    return orders.unordered()


def _scaled_covariates(
    likelihood: Likelihood, part: Preferences, names: tuple[str, ...]
) -> tuple[list[Parameter], Array]:
    """Columns in units of their size, so that the prior does not depend on the user's units."""
    columns = covariate_columns(part, names)
    sizes = np.sqrt(np.average(columns**2, axis=0, weights=part.row_weights)) + 1e-300
    # An earlier part has already set the units.
    known = {parameter.name: parameter for parameter in likelihood.parameters}
    effects = [
        known.get(f"effect[{name}]", Parameter(f"effect[{name}]", scale=size))
        for name, size in zip(names, sizes, strict=True)
    ]
    return effects, columns / [effect.scale for effect in effects]


def _note_gaps(likelihood: Likelihood, part: Rankings, any_pairs: bool) -> None:
    """Say what the pairs leave out of rankings that give positions."""
    if part.unranked == "gaps":
        _note_lost_positions(likelihood, lost_positions(part))
        inner = has_inner_gap(part, free_slots(part))
    else:
        inner = (part.lengths > 3) & is_best_and_worst(part)
    n_cut = int(part.counts[inner].sum())
    if not n_cut:
        return
    if not any_pairs:
        raise DataError(
            "These rankings give only the last place, and pairs made from it would exaggerate the "
            "differences. Use PlackettLuce, which takes them as they are."
        )
    likelihood.notes.append(
        f"In {counted(n_cut, 'ranking')}, the items in a gap were not paired with those below it, "
        "as that would exaggerate the differences. PlackettLuce uses all that they say."
    )
