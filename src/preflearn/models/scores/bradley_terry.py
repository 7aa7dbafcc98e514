"""The Bradley-Terry model."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Data, Dataset
from preflearn.data.margins import MarginClasses, margin_classes
from preflearn.errors import DataError, check_choice
from preflearn.models.scores.crowd import Fitted, ScoreCrowd
from preflearn.models.scores.likelihoods.likelihood import Likelihood
from preflearn.models.scores.likelihoods.logistic_pairs import LogisticPairs
from preflearn.models.scores.likelihoods.outcomes import has_margins
from preflearn.models.scores.mixture.model import MixableModel
from preflearn.models.scores.options import DEFAULT_STRENGTH
from preflearn.models.scores.terms import PairReading, add_pairs, has_tied_pairs, uses_order

_FOR_ONE_GROUP = ("margins", "both_bad", "limit_influence")


@dataclass(frozen=True, repr=False)
class BradleyTerry(MixableModel):
    """Item a beats item b with odds exp(score of a − score of b). Scores have mean zero.

    Rankings, ratings and clicks are split into pairs, which are not counted as independent.
    Bradley and Terry (1952); Davidson (1970).

    Args:
        ties: "davidson" (a win, a loss and a tie have odds μa : μb : tie × √(μa μb), where μ is
            exp(score)) or "half" (a tie is half a win for each side).
        order_effect: Whether the item at home or shown first gains some log odds. By default it
            does if the data have the column `first`.
        covariates: Names of what differs between the two sides of a comparison. For "length", the
            data have the columns `winner_length` and `loser_length`, or `first_length` and
            `second_length`, or `length` with the winner's value less the loser's. Where a file has
            two sides, they are `length_a` and `length_b` or the like, or `length` with a's value
            less b's. "style" stands for every such count of style.
        item_covariates: A table indexed by item. In `mle` they determine the scores; in `fit` each
            item also keeps a part of its own.
        score_sd: The standard deviation of the normal prior on each score. By default it is
            learned from the data.
        assessor_covariates: Names of further columns that describe the assessor or the occasion.
            Each item's score gets a slope on each; see the fit's `effects` and `at`.
        prior_scores, prior_strength: Scores by item that are known beforehand, each as surely as
            from `prior_strength` comparisons with an equal rival.
        clusters: How many groups of assessors there are, each with its own scores. The groups
            share the effects of order and of `covariates`, and the tie parameter.
        weight_prior: The Dirichlet prior on the clusters' weights.
        margins: Whether a wide win says more than a narrow one. By default it does if the data
            have the column `margin`, except in `mle`, in a mixture and with `ties="half"`.
        both_bad: Whether "both bad" is an outcome of its own, likelier between weak items, and
            not an ordinary tie. It is for `fit` with one group.
        limit_influence: Whether to discount an assessor's votes on an item where they are far
            from everyone else's. It is for `fit` with one group, and `errors_by=[]` turns it off.

    Example:
        >>> from preflearn import Comparisons
        >>> games = Comparisons({"winner": ["A", "B"], "loser": ["B", "A"], "count": [6, 2]})
        >>> round(BradleyTerry().mle(games).win_probability("A", "B"), 2)
        0.75
    """

    name = "Bradley-Terry"

    ties: Literal["davidson", "half"] = "davidson"
    order_effect: bool | None = None
    covariates: tuple[str, ...] = ()
    item_covariates: pd.DataFrame | None = None
    score_sd: float | None = None
    assessor_covariates: tuple[str, ...] = ()
    prior_scores: Mapping[Hashable, float] | None = None
    prior_strength: float = DEFAULT_STRENGTH
    clusters: int = 1
    weight_prior: float = 1
    margins: bool | None = None
    both_bad: bool = False
    limit_influence: bool = False

    def __post_init__(self) -> None:
        check_choice("ties", self.ties, ("davidson", "half"))
        check_choice("both_bad", self.both_bad, (False, True))
        if self.ties == "half" and (self.margins or self.both_bad):
            raise ValueError("margins and both_bad need ties as an outcome, not ties='half'.")
        super().__post_init__()

    def as_mixed(self) -> Self:
        return replace(self, margins=False, both_bad=False)

    def check_mixable(self, data: Dataset) -> None:
        if asked := [name for name in _FOR_ONE_GROUP if getattr(self, name)]:
            raise ValueError(
                f"A mixture cannot use {' or '.join(asked)}. Leave that out, or fit one group."
            )
        super().check_mixable(data)

    def mle(
        self,
        data: Data,
        cluster: str | None = None,
        *,
        seed: int | None = None,
        threads: int | None = None,
    ) -> Any:
        if self.both_bad or self.limit_influence:
            raise ValueError("both_bad and limit_influence need fit().")
        # A class of margins that says no more than the one below has no finite estimate.
        unasked = self.margins is None and self._margin_classes(Dataset(data)) is not None
        model = replace(self, margins=False) if unasked else self
        return MixableModel.mle(model, data, cluster, seed=seed, threads=threads)

    def likelihood(self, data: Dataset, *, merge: bool = True, discount: bool = True) -> Likelihood:
        likelihood = Likelihood(len(data.items))
        davidson = self.ties == "davidson"
        if has_tied_pairs(data):
            likelihood.add_detail("Davidson ties" if davidson else "ties as half a win")
        both_bad = self.both_bad and _has_both_bad(data)
        if both_bad:
            likelihood.add_detail("both bad as an outcome")
        elif _has_both_bad(data) and self.clusters == 1:
            likelihood.add_note(
                '"Both bad" counts as a tie in the scores, as on the Arena. With '
                "BradleyTerry(both_bad=True) (--set both_bad=true) it counts against both items."
            )
        margins = self._margin_classes(data)
        if margins is not None:
            likelihood.add_detail("margins")
        elif self.margins is None and davidson and _has_margins_in_part(data):
            likelihood.add_note("The margins were not used, since only some of the data have any.")
        tie = "tie" if has_tied_pairs(data) and davidson else None
        order_effect = uses_order(data, self.order_effect)
        reading = PairReading(LogisticPairs, tie, order_effect, self.covariates, margins, both_bad)
        for part in data.parts:
            add_pairs(likelihood, reading, data, part, merge=merge, discount=discount)
        return likelihood

    def crowd(self, fitted: Fitted) -> ScoreCrowd:
        return ScoreCrowd(fitted, self.win_probability, halves_ties=self.ties == "half")

    def win_probability(self, gaps: Array, parameters: Mapping[str, Array]) -> Array:
        if not has_margins(parameters):
            return super().win_probability(gaps, parameters)
        chances = self.outcome_chances(gaps, np.zeros(gaps.shape), parameters)
        return np.asarray(chances.win / (chances.win + chances.loss))

    def _margin_classes(self, data: Dataset) -> MarginClasses | None:
        if self.margins is False or self.ties == "half":
            return None
        classes = margin_classes(data)
        if classes is None and self.margins:
            raise DataError("margins=True needs the column 'margin', with wins of several sizes.")
        return classes


def _has_both_bad(data: Dataset) -> bool:
    """Whether some comparisons say so, and none has a fractional win, which is no one outcome."""
    parts = [part for part in data.parts if isinstance(part, Comparisons)]
    whole = all(part.win_shares is None for part in parts)
    return whole and any(part.both_bad is not None for part in parts)


def _has_margins_in_part(data: Dataset) -> bool:
    parts = [part for part in data.parts if isinstance(part, Comparisons)]
    return len({part.margins is None for part in parts}) > 1
