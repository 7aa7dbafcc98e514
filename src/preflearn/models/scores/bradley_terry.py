"""The Bradley-Terry model."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from preflearn.data import Dataset
from preflearn.errors import check_choice
from preflearn.models.scores.crowd import Fitted, ScoreCrowd
from preflearn.models.scores.likelihoods.likelihood import Likelihood
from preflearn.models.scores.likelihoods.logistic_pairs import LogisticPairs
from preflearn.models.scores.mixture.model import MixableModel
from preflearn.models.scores.options import DEFAULT_STRENGTH
from preflearn.models.scores.terms import PairReading, add_pairs, has_tied_pairs, uses_order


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
            `second_length`, or `length` with the winner's value less the loser's.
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

    def __post_init__(self) -> None:
        check_choice("ties", self.ties, ("davidson", "half"))
        super().__post_init__()

    def likelihood(self, data: Dataset, *, merge: bool = True, discount: bool = True) -> Likelihood:
        likelihood = Likelihood(len(data.items))
        davidson = self.ties == "davidson"
        tied = has_tied_pairs(data)
        if tied:
            likelihood.add_detail("Davidson ties" if davidson else "ties as half a win")
        tie = "tie" if tied and davidson else None
        order_effect = uses_order(data, self.order_effect)
        reading = PairReading(LogisticPairs, tie, order_effect, self.covariates)
        for part in data.parts:
            add_pairs(likelihood, reading, data, part, merge=merge, discount=discount)
        return likelihood

    def crowd(self, fitted: Fitted) -> ScoreCrowd:
        return ScoreCrowd(fitted, self.win_probability, halves_ties=self.ties == "half")
