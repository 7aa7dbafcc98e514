"""Turning the parts of a data set into terms of a likelihood, and noting what is lost."""

from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Comparisons, Dataset, Preferences, Rankings
from preflearn.data.gaps import free_slots, has_inner_gap, is_best_and_worst, lost_positions
from preflearn.data.margins import ONE_CLASS, MarginClasses
from preflearn.data.orders import Orders, orders_of
from preflearn.data.pair_covariates import (
    covariate_column,
    covariate_names,
    is_relative,
    source_columns,
    style_names,
)
from preflearn.data.pairs import Pairs, is_split, pairs_of
from preflearn.data.teams import extra_members
from preflearn.errors import DataError, counted, listed, quoted
from preflearn.models.scores.likelihoods.graded_pairs import GradedPairs
from preflearn.models.scores.likelihoods.likelihood import Likelihood, Parameter
from preflearn.models.scores.likelihoods.outcomes import BOTH_BAD, BOTH_BAD_SLOPE, margin_parameters
from preflearn.models.scores.likelihoods.pair_term import OverPairs, PairTerm
from preflearn.models.scores.predictors.teams import OfTeams

# That of the log of a tie parameter, for each tied item after the first.
TIE_PRIOR_SD = 3.0
EXTRA_MEMBER = "extra_member"


class PairReading(NamedTuple):
    """How a model reads data as pairs.

    Attributes:
        kind: The likelihood of a pair.
        tie: The name of the tie parameter. Without one, a tie is half a win.
        order_effect: Whether the item that was first gains something.
        covariates: Names of what differs between the two sides.
        margins, both_bad: The classes of margins to tell apart, and whether "both bad" is no
            ordinary tie. Either makes the likelihood `GradedPairs`.
    """

    kind: type[PairTerm]
    tie: str | None
    order_effect: bool = False
    covariates: tuple[str, ...] = ()
    margins: MarginClasses | None = None
    both_bad: bool = False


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
    covariates = _scaled_covariates(likelihood, data, part, reading.covariates)
    teams = part.teams if isinstance(part, Comparisons) else None
    if teams is not None and (extra := extra_members(teams)).any():
        covariates[Parameter(EXTRA_MEMBER)] = extra
    positions = np.array([likelihood.position(each) for each in (*effects, *covariates)], np.int64)
    columns = list(covariates.values())
    graded = (reading.margins is not None or reading.both_bad) and not is_split(part)
    if graded:
        assert isinstance(part, Comparisons)
        columns.append(_grades(reading, part))
    merge = merge and teams is None
    design = np.column_stack(columns) if columns else None
    order = reading.order_effect
    pairs = pairs_of(data, part, merge=merge, discount=discount, order=order, covariates=design)
    if isinstance(part, Rankings):
        _note_gaps(likelihood, part, any_pairs=len(pairs) > 0)
    if is_split(part):
        likelihood.split.append(len(likelihood.terms))
        note = "Pairs that come from one ranking were not counted as independent evidence."
        likelihood.add_note(note)
    tie = None
    if reading.tie is not None and not is_split(part):
        tie = likelihood.position(Parameter(reading.tie, positive=True, prior_sd=TIE_PRIOR_SD))
    elif pairs.ties.any() and not graded:
        pairs = pairs.halved()
    term: OverPairs
    if graded:
        pairs = pairs.merged() if merge and not covariates else pairs
        term = _graded_term(likelihood, reading, pairs, positions, tie)
    else:
        term = reading.kind(pairs, likelihood.n_scores, positions, tie)
    if teams is None:
        likelihood.add(term)
    else:
        likelihood.add_detail("teams as sums of their members")
        likelihood.add(OfTeams.of(term, teams, data.item_codes(part)))


def _grades(reading: PairReading, part: Comparisons) -> Array:
    """Each row's outcome, as `GradedPairs` numbers them."""
    grades = np.ones(len(part))
    n_classes = 1
    if reading.margins is not None and part.margins is not None:
        grades += reading.margins.of(part.margins)
        n_classes = len(reading.margins.labels)
    grades[part.ties] = 0
    if reading.both_bad and part.both_bad is not None:
        grades[part.both_bad] = n_classes + 1
    return grades


def _graded_term(
    likelihood: Likelihood, reading: PairReading, pairs: Pairs, effects: Array, tie: int | None
) -> GradedPairs:
    n_scores = likelihood.n_scores

    def place(parameter: Parameter) -> int:
        return likelihood.position(parameter) - n_scores

    both_bad = None
    if reading.both_bad:
        odds = Parameter(BOTH_BAD, positive=True, prior_sd=TIE_PRIOR_SD, level_slope=BOTH_BAD_SLOPE)
        both_bad = place(odds), place(Parameter(BOTH_BAD_SLOPE, prior_sd=1.0))
    classes = reading.margins or ONE_CLASS
    margins = np.array([place(each) for each in margin_parameters(classes.labels)], dtype=np.int64)
    tie = None if tie is None else tie - n_scores
    return GradedPairs(pairs, n_scores, effects, margins, classes.frequencies, tie, both_bad)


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
    likelihood: Likelihood, data: Dataset, part: Preferences, names: tuple[str, ...]
) -> dict[Parameter, Array]:
    """Columns in units of their size, so that the prior does not depend on the user's units."""
    names = tuple(covariate_names(data, names))
    first = data.parts[0]
    found = {}
    for name in names:
        column = covariate_column(part, name)
        if not column.any():
            raise DataError(f"The covariate {quoted(name)} never differs between the two sides.")
        if is_relative(part, name) != is_relative(first, name):
            raise DataError(f"Give {quoted(name)} under the same headings in all the data.")
        # The first part sets the units.
        size = _size(column if part is first else covariate_column(first, name), first)
        effect = Parameter(f"effect[{name}]", scale=1.0 if is_relative(part, name) else size)
        found[effect] = column / size
    _note_covariates(likelihood, part, names)
    return found


def _size(column: Array, part: Preferences) -> float:
    """It goes by the counts alone, so that a model's discounts leave the units as they are."""
    weights = part.counts * part.scaled_weights
    return float(np.sqrt(np.average(column**2, weights=weights))) + 1e-300


def _note_covariates(likelihood: Likelihood, part: Preferences, names: tuple[str, ...]) -> None:
    if names:
        likelihood.add_detail(f"at equal {', '.join(names)}")
    elif styles := style_names(part):
        likelihood.add_note(
            f"The scores include any effect of {listed(styles)}. For scores at equal style, give "
            'BradleyTerry(covariates="style") or --covariates style.'
        )
    if relative := [name for name in names if is_relative(part, name)]:
        likelihood.add_note(
            f"The effect of {listed(relative)} is per typical size of (a − b) / (a + b), as on "
            "the Arena."
        )
    single = [name for name in names if source_columns(part, name) == (name,)]
    if single and isinstance(part, Comparisons) and part.a_won is not None:
        likelihood.add_note(
            f"{listed(single)} was taken as side a's value less side b's, whichever of them won."
        )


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
