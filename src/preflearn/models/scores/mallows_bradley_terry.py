"""The Mallows-Bradley-Terry model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import new_stream
from preflearn.data import Comparisons, Dataset, Preferences, Rankings
from preflearn.errors import DataError, check_positive
from preflearn.inference.optimize import maximize, one_blas_thread
from preflearn.models.scores.known_scores import DEFAULT_STRENGTH
from preflearn.models.scores.likelihoods.likelihood import Likelihood
from preflearn.models.scores.likelihoods.logistic_pairs import LogisticPairs
from preflearn.models.scores.likelihoods.order_term import OrderTerm
from preflearn.models.scores.likelihoods.tournament_draws import draw_places
from preflearn.models.scores.likelihoods.tournament_normalizers import MOST_EXACT
from preflearn.models.scores.likelihoods.tournament_orders import TournamentOrders
from preflearn.models.scores.model import (
    ScoreModel,
    add_pairs,
    exact_orders,
    has_tied_pairs,
    normal_prior,
    noted_orders,
)
from preflearn.models.scores.predictors.covariates import ItemDesign
from preflearn.models.scores.priors import LogPosterior, NormalPrior, Prior

_MOST_WITHOUT_PLACES = 0.05
_ROUNDS = 20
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

    item_covariates: Any = None
    score_sd: float | None = None
    prior_scores: Any = None
    prior_strength: float = DEFAULT_STRENGTH

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.score_sd is not None:
            check_positive("score_sd", self.score_sd)

    def prior(self) -> Prior:
        return normal_prior(self.score_sd)

    def likelihood(self, data: Dataset, *, merge: bool = True, discount: bool = True) -> Likelihood:
        likelihood, tied = self._without_data(data), has_tied_pairs(data)
        likelihood.details += ["Davidson ties"] * tied
        for part in data.parts:
            if isinstance(part, Comparisons):
                tie = "tie" if tied else None
                add_pairs(
                    likelihood, LogisticPairs, data, part, merge=merge, discount=discount, tie=tie
                )
            else:
                orders = noted_orders(likelihood, data, part).unordered()
                if orders.lost_gaps > _MOST_WITHOUT_PLACES * orders.weights.sum():
                    # Here some items' order among all is surer than their order alone would be.
                    raise DataError(
                        "MallowsBradleyTerry cannot use rankings with scattered empty places. "
                        "Mallows, PlackettLuce and Thurstone can."
                    )
                likelihood.add(TournamentOrders.of(orders, len(data.items)))
        if any(isinstance(term, TournamentOrders) and term.simulated for term in likelihood.terms):
            with one_blas_thread():
                _anchor(likelihood, self.prior().fixed() if discount else None)
        return likelihood

    def ranking_term(self, data: Dataset, part: Preferences) -> OrderTerm:
        return TournamentOrders.of(exact_orders(data, part), len(data.items))

    def pair_predictor(
        self, data: Dataset, scores: Array, parameters: Mapping[str, Array]
    ) -> Callable[[Array, Array], Array]:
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


def _anchor(likelihood: Likelihood, prior: Prior | None) -> None:
    """Simulate the normalizers at the mode, which in turn depends on them, until it settles."""
    terms, theta = likelihood.terms, np.zeros(likelihood.size)
    design = ItemDesign(np.empty((likelihood.n_items, 0)), [])
    target = LogPosterior(likelihood, [prior or NormalPrior(_FLAT_SD)], design)
    for _ in range(_ROUNDS):
        before = target.value(theta)
        mode = maximize(target, theta, dense=target.analytic)
        theta = mode.point
        terms[:] = [t.anchored(theta) if isinstance(t, TournamentOrders) else t for t in terms]
        if mode.value - before < 0.005 * likelihood.n_items:
            break
    if prior is None:
        theta = maximize(target, theta, dense=target.analytic).point
        terms[:] = [t.calibrated(theta) if isinstance(t, TournamentOrders) else t for t in terms]
    likelihood.notes.append(
        f"For rankings of more than {MOST_EXACT} items the normalizer is simulated at the best "
        "scores and approximated around them, so the intervals and the likelihood are approximate."
    )
