"""Thurstone's model."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Dataset, Preferences
from preflearn.data.orders import Orders
from preflearn.errors import DataError
from preflearn.limits import check_limit, check_memory
from preflearn.models.scores.crowd import Fitted, ScoreCrowd
from preflearn.models.scores.likelihoods.gaussian_orders import GaussianOrders
from preflearn.models.scores.likelihoods.likelihood import Likelihood
from preflearn.models.scores.likelihoods.order_term import OrderTerm
from preflearn.models.scores.likelihoods.outcomes import Chances
from preflearn.models.scores.likelihoods.probit_pairs import ProbitPairs
from preflearn.models.scores.mixture.model import MixableModel
from preflearn.models.scores.options import DEFAULT_STRENGTH
from preflearn.models.scores.terms import (
    PairReading,
    add_pairs,
    exact_orders,
    has_tied_pairs,
    noted_orders,
    uses_order,
)

MOST_RANKED = 300
_MOST_SECONDS = 5.0
_ADVICE = "PlackettLuce takes such data."


@dataclass(frozen=True, repr=False)
class Thurstone(MixableModel):
    """Each answer orders the items by score plus fresh normal noise (Thurstone, 1927, case V).

    The noise in a difference has variance 1, so a beats b with probability Φ(score of a − score
    of b). Scores have mean zero. Rankings get their real likelihood, in which a tie is an unknown
    order. A comparison is a tie if its noisy difference is within `tie` of zero.

    Args:
        order_effect, covariates, item_covariates, score_sd: As in `BradleyTerry`.
        assessor_covariates, prior_scores, prior_strength, clusters, weight_prior: Likewise.

    Example:
        >>> games = Comparisons({"winner": ["A", "B"], "loser": ["B", "A"], "count": [6, 2]})
        >>> round(Thurstone().mle(games).difference("A", "B").estimate, 4)
        0.6745
    """

    name = "Thurstone"
    # The logistic curve nearest to the normal one.
    log_odds_per_unit = 1.702

    order_effect: bool | None = None
    covariates: tuple[str, ...] = ()
    item_covariates: pd.DataFrame | None = None
    score_sd: float | None = None
    assessor_covariates: tuple[str, ...] = ()
    prior_scores: Mapping[Hashable, float] | None = None
    prior_strength: float = DEFAULT_STRENGTH
    clusters: int = 1
    weight_prior: float = 1

    def likelihood(self, data: Dataset, *, merge: bool = True, discount: bool = True) -> Likelihood:
        likelihood = Likelihood(len(data.items))
        tie = None
        if has_tied_pairs(data):
            tie = "tie"
            likelihood.add_detail("ties within a threshold")
        order_effect = uses_order(data, self.order_effect)
        reading = PairReading(ProbitPairs, tie, order_effect, self.covariates)
        for part in data.parts:
            if isinstance(part, Comparisons) or self.covariates:
                add_pairs(likelihood, reading, data, part, merge=merge, discount=discount)
            else:
                orders = noted_orders(likelihood, data, part).unordered()
                likelihood.add(_checked(orders.merged() if merge else orders, len(data.items)))
        return likelihood

    def crowd(self, fitted: Fitted) -> ScoreCrowd:
        return ScoreCrowd(
            fitted, self.win_probability, lambda random, shape: random.normal(0, 0.5**0.5, shape)
        )

    def ranking_term(self, data: Dataset, part: Preferences) -> OrderTerm:
        return _checked(exact_orders(data, part), len(data.items))

    def win_probability(self, gaps: Array, parameters: Mapping[str, Array]) -> Array:
        from scipy.special import expit, log_ndtr

        tie = parameters["tie"][:, None] if "tie" in parameters else 0.0
        return np.asarray(expit(log_ndtr(gaps - tie) - log_ndtr(-gaps - tie)))

    def outcome_chances(
        self, gaps: Array, levels: Array, parameters: Mapping[str, Array]
    ) -> Chances:
        from scipy.special import ndtr

        threshold = parameters["tie"][:, None] if "tie" in parameters else 0.0
        tie = ndtr(threshold - np.abs(gaps)) - ndtr(-threshold - np.abs(gaps))
        return Chances.of_odds(ndtr(gaps - threshold), tie, ndtr(-gaps - threshold))


def _checked(orders: Orders, n_items: int) -> GaussianOrders:
    longest = int((orders.lengths - orders.tails).max(initial=0))
    check_limit("items in one ranking for Thurstone", longest, MOST_RANKED, _ADVICE)
    term = GaussianOrders(orders, n_items)
    check_memory("Thurstone's tables", 64 * n_items * 16 / term.spacing, _ADVICE)
    if orders.sizes is not None and term.seconds > _MOST_SECONDS:
        raise DataError(f"There are too many long rankings with ties for Thurstone. {_ADVICE}")
    return term
