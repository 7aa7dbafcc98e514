"""The Mallows-Bradley-Terry model."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled.random import new_stream
from preflearn.data import Comparisons, Dataset, Preferences, Rankings
from preflearn.deadline import out_of_time
from preflearn.errors import DataError
from preflearn.inference.optimize import maximize
from preflearn.models.scores.likelihoods.likelihood import Likelihood
from preflearn.models.scores.likelihoods.logistic_pairs import LogisticPairs
from preflearn.models.scores.likelihoods.order_term import OrderTerm
from preflearn.models.scores.likelihoods.tournament_draws import draw_places
from preflearn.models.scores.likelihoods.tournament_normalizers import MOST_EXACT
from preflearn.models.scores.likelihoods.tournament_orders import TournamentOrders
from preflearn.models.scores.model import ScoreModel
from preflearn.models.scores.options import DEFAULT_STRENGTH
from preflearn.models.scores.predictions import PairPredictor
from preflearn.models.scores.priors.joint import JointPrior, LogPosterior
from preflearn.models.scores.priors.normal import NormalPrior
from preflearn.models.scores.terms import (
    PairReading,
    add_pairs,
    exact_orders,
    has_tied_pairs,
    noted_orders,
)

# The largest share of rankings that may have scattered empty places.
_MOST_WITHOUT_PLACES = 0.05
_MOST_ANCHORINGS = 20
# Anchoring ends once it moves the mode by less log density than this, for each item.
_SETTLED = 0.005
_FLAT_SD = 100.0
_FRESH_RANKINGS = 1000


@dataclass(frozen=True, repr=False)
class MallowsBradleyTerry(ScoreModel):
    """A ranking is a Bradley-Terry contest of every pair, given that the outcome is transitive.

    So its probability is proportional to exp(Σ score × number of items below). Scores have mean
    zero, and a tie is an unknown order. The normalizer is exact for rankings of up to 20 items,
    and simulated for longer ones. Mallows (1957).

    Args:
        item_covariates, score_sd, prior_scores, prior_strength: As in `BradleyTerry`.

    Example:
        >>> races = Rankings.from_orderings([list("ABC"), list("BAC"), list("ACB")])
        >>> MallowsBradleyTerry().mle(races).consensus().index.tolist()
        ['A', 'B', 'C']
    """

    name = "Mallows-Bradley-Terry"

    item_covariates: pd.DataFrame | None = None
    score_sd: float | None = None
    prior_scores: Mapping[Hashable, float] | None = None
    prior_strength: float = DEFAULT_STRENGTH

    def likelihood(self, data: Dataset, *, merge: bool = True, discount: bool = True) -> Likelihood:
        likelihood = Likelihood(len(data.items))
        tied = has_tied_pairs(data)
        if tied:
            likelihood.add_detail("Davidson ties")
        reading = PairReading(LogisticPairs, "tie" if tied else None)
        for part in data.parts:
            if isinstance(part, Comparisons):
                add_pairs(likelihood, reading, data, part, merge=merge, discount=discount)
                continue
            orders = noted_orders(likelihood, data, part).unordered()
            if orders.lost_gaps > _MOST_WITHOUT_PLACES * orders.weights.sum():
                # Here some items' order among all is surer than their order alone would be.
                raise DataError(
                    "MallowsBradleyTerry cannot use rankings with scattered empty places. "
                    "Mallows, PlackettLuce and Thurstone can."
                )
            likelihood.add(TournamentOrders.of(orders, len(data.items)))
        if _is_simulated(likelihood):
            likelihood.add_note(
                f"For rankings of more than {MOST_EXACT} items the normalizer is simulated at the "
                "best scores and approximated around them, so the intervals and the likelihood are "
                "approximate."
            )
        return likelihood

    def anchored(self, likelihood: Likelihood, prior: JointPrior | None) -> Likelihood:
        """Simulate the normalizers at the mode, which in turn depends on them, until it settles."""
        if not _is_simulated(likelihood) or out_of_time():
            return likelihood
        scores = slice(0, likelihood.n_scores)
        flat = JointPrior([scores], [NormalPrior(_FLAT_SD)], likelihood.parameters)
        target = LogPosterior(likelihood, flat if prior is None else prior.fixed())
        theta = np.zeros(target.size)
        for _ in range(_MOST_ANCHORINGS):
            before = target.value(theta)
            mode = maximize(target, theta, dense=target.analytic)
            if out_of_time():
                break
            theta = mode.point
            likelihood = _changed(likelihood, TournamentOrders.anchored, theta)
            target = LogPosterior(likelihood, target.prior)
            if mode.value - before < _SETTLED * likelihood.n_scores:
                break
        if prior is not None:
            return likelihood
        # An estimate reports its log-likelihood, so the value must be right as well as the slope.
        theta = maximize(target, theta, dense=target.analytic).point
        return _changed(likelihood, TournamentOrders.calibrated, theta)

    def ranking_term(self, data: Dataset, part: Preferences) -> OrderTerm:
        return TournamentOrders.of(exact_orders(data, part), len(data.items))

    def pair_predictor(
        self, data: Dataset, scores: Array, parameters: Mapping[str, Array]
    ) -> PairPredictor:
        """Where the data rank all items, so does a fresh answer; otherwise it compares the two."""
        if not all(isinstance(p, Rankings) and p.unranked != "unseen" for p in data.parts):
            return super().pair_predictor(data, scores, parameters)
        scores = scores[np.arange(_FRESH_RANKINGS) * len(scores) // _FRESH_RANKINGS]
        stream = new_stream(0)
        places = np.concatenate([draw_places(stream, draw, 1) for draw in scores])

        def predict(a: Array, b: Array) -> Array:
            gaps = (scores[:, a] - scores[:, b]) * np.abs(places[:, a] - places[:, b])
            return np.asarray(self.win_probability(gaps, parameters).mean(axis=0))

        return predict


def _is_simulated(likelihood: Likelihood) -> bool:
    return any(isinstance(term, TournamentOrders) and term.simulated for term in likelihood.terms)


def _changed(
    likelihood: Likelihood,
    change: Callable[[TournamentOrders, Array], TournamentOrders],
    theta: Array,
) -> Likelihood:
    return likelihood.with_terms(
        change(term, theta) if isinstance(term, TournamentOrders) else term
        for term in likelihood.terms
    )
