"""The Plackett-Luce model."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from preflearn.data import Comparisons, Data, Dataset, Preferences, Rankings
from preflearn.data.orders import Orders
from preflearn.errors import DataError, check_choice, check_positive, counted
from preflearn.limits import check_limit
from preflearn.models.scores.crowd import Fitted, ScoreCrowd
from preflearn.models.scores.likelihoods.likelihood import Likelihood, Parameter
from preflearn.models.scores.likelihoods.logistic_pairs import LogisticPairs
from preflearn.models.scores.likelihoods.luce import LuceOrders
from preflearn.models.scores.likelihoods.luce_ties import DavidsonTies, UnorderedTies
from preflearn.models.scores.likelihoods.order_term import OrderTerm
from preflearn.models.scores.mixture.model import MixableModel
from preflearn.models.scores.options import DEFAULT_STRENGTH
from preflearn.models.scores.priors.base import Prior
from preflearn.models.scores.priors.gamma import GammaPrior
from preflearn.models.scores.terms import (
    TIE_PRIOR_SD,
    PairReading,
    add_pairs,
    exact_orders,
    has_tied_pairs,
    noted_orders,
)

_LARGEST_AUTOMATIC_TIE = 6
_LARGEST_DAVIDSON_TIE = 30


@dataclass(frozen=True, repr=False)
class PlackettLuce(MixableModel):
    """Each place goes to one of the items left, in proportion to its worth, exp(score).

    Scores have mean zero. Plackett (1975); Luce (1959); Caron and Doucet (2012).

    Args:
        clusters: How many groups of assessors there are, each with its own scores (Mollica and
            Tardella, 2017), or "nonparametric" for the mixture of Caron, Teh and Murphy (2014).
        weight_prior: The Dirichlet prior on the clusters' weights, or the prior mean of the
            nonparametric mixture's concentration.
        score_prior: The shape of the gamma prior on each worth, or (shape, rate); the rate only
            sets a scale that no answer depends on. By default a mixture has the shape 1, and
            a single group has normal scores, with a spread that is learned from the data.
        ties: "davidson" (a tie is an outcome: k items are chosen together in proportion to
            `tie_k` times the geometric mean of their worths) or "unordered" (their order is just
            not known). "auto" is "davidson" for comparisons, and for rankings that tie all of up
            to 6 items and have no tie above another item. Otherwise, and in a mixture, it is
            "unordered".
        item_covariates: A table indexed by item. In `mle` they determine the scores; in `fit` each
            item also keeps a part of its own.
        assessor_covariates, prior_scores, prior_strength: As in `BradleyTerry`.
        robust: Widen the intervals by as much as the assessors differ beyond the model, even if
            each gave one ranking. Those of a mixture are never widened.

    Example:
        >>> races = Rankings.from_orderings([list("ABC"), list("BAC"), list("ACB")])
        >>> PlackettLuce().mle(races).consensus().index.tolist()
        ['A', 'B', 'C']
    """

    name = "Plackett-Luce"

    clusters: int | Literal["nonparametric"] = 1
    weight_prior: float = 1
    score_prior: float | tuple[float, float] | None = None
    ties: Literal["auto", "davidson", "unordered"] = "auto"
    item_covariates: pd.DataFrame | None = None
    assessor_covariates: tuple[str, ...] = ()
    prior_scores: Mapping[Hashable, float] | None = None
    prior_strength: float = DEFAULT_STRENGTH
    robust: bool = False

    def __post_init__(self) -> None:
        check_choice("ties", self.ties, ("auto", "davidson", "unordered"))
        check_choice("robust", self.robust, (False, True))
        super().__post_init__()
        if isinstance(self.score_prior, tuple | list) and len(self.score_prior) == 2:
            object.__setattr__(self, "score_prior", tuple(self.score_prior))
            for value in self.score_prior:
                check_positive("score_prior", value)
        elif self.score_prior is not None:
            check_positive("score_prior", self.score_prior)

    def prior(self) -> Prior:
        shape = self.score_prior[0] if isinstance(self.score_prior, tuple) else self.score_prior
        if shape is None and self.clusters == 1:
            return super().prior()
        return GammaPrior(float(shape or 1))

    @property
    def is_plain_luce(self) -> bool:
        has_covariates = bool(self.assessor_covariates) or self.item_covariates is not None
        return self.ties != "davidson" and not has_covariates

    def as_mixed(self) -> Self:
        return replace(self, ties="unordered") if self.ties == "auto" else self

    def mle(
        self,
        data: Data,
        cluster: str | None = None,
        *,
        seed: int | None = None,
        threads: int | None = None,
    ) -> Any:
        found = super().mle(data, cluster, seed=seed, threads=threads)
        # A size of tie that never occurs has the estimate 0.
        sizes = [int(name[4:]) for name in found.values if name.startswith("tie_")]
        for size in range(2, max(sizes, default=0)):
            found.values.setdefault(f"tie_{size}", 0.0)
        return found

    def likelihood(self, data: Dataset, *, merge: bool = True, discount: bool = True) -> Likelihood:
        likelihood = Likelihood(len(data.items))
        tied_pairs = has_tied_pairs(data) and self.ties != "unordered"
        if tied_pairs:
            likelihood.add_detail("Davidson ties")
        reading = PairReading(LogisticPairs, "tie_2" if tied_pairs else None)
        for part in data.parts:
            if not isinstance(part, Comparisons):
                likelihood.add(self._order_term(likelihood, data, part, merge))
                continue
            if part.has_ties and not tied_pairs:
                ties = counted(int(part.counts[part.ties].sum()), "tied comparison")
                likelihood.notes.append(f"{ties} left the order of two items open.")
                part = part.replace(counts=np.where(part.ties, 0, part.counts))
            add_pairs(likelihood, reading, data, part, merge=merge, discount=discount)
        return likelihood

    def _order_term(
        self, likelihood: Likelihood, data: Dataset, part: Preferences, merge: bool
    ) -> OrderTerm:
        orders = noted_orders(likelihood, data, part)
        if self._ties_are_outcomes(part, orders):
            likelihood.add_detail("Davidson ties")
            return _davidson_term(likelihood, orders.merged() if merge else orders)
        orders = orders.unordered()
        if orders.sizes is None:
            term = LuceOrders(orders, likelihood.n_scores)
            return term.merged() if merge else term
        likelihood.add_detail("ties as unknown orders")
        return UnorderedTies(orders.merged() if merge else orders, likelihood.n_scores)

    def crowd(self, fitted: Fitted) -> ScoreCrowd:
        return ScoreCrowd(
            fitted, self.win_probability, lambda random, shape: random.gumbel(size=shape)
        )

    def ranking_term(self, data: Dataset, part: Preferences) -> OrderTerm:
        orders = exact_orders(data, part)
        return (LuceOrders if orders.sizes is None else UnorderedTies)(orders, len(data.items))

    def _ties_are_outcomes(self, part: Preferences, orders: Orders) -> bool:
        if orders.wide_gaps:
            if self.ties == "davidson":
                raise DataError(
                    "The items in a gap are not tied, so ties='davidson' does not suit."
                )
            return False
        if orders.sizes is None or self.ties != "auto":
            return orders.sizes is not None and self.ties == "davidson"
        if not isinstance(part, Rankings) or orders.sizes.max() > _LARGEST_AUTOMATIC_TIE:
            return False
        # Davidson's model splits the credit for a place among those who share it, which can put
        # them below the next item. Ties only for last place are top-k lists, written out in full.
        for_first = (orders.sizes[orders.offsets[:-1]] > 1).any()
        return bool(for_first) and orders.unordered().sizes is None


def _davidson_term(likelihood: Likelihood, orders: Orders) -> DavidsonTies:
    sizes = np.flatnonzero(np.bincount(orders.block_sizes)[2:]) + 2
    check_limit("items in one tie", sizes[-1], _LARGEST_DAVIDSON_TIE, "Use ties='unordered'.")
    ties = [
        Parameter(f"tie_{size}", positive=True, prior_sd=TIE_PRIOR_SD * (size - 1))
        for size in sizes
    ]
    at = np.array([likelihood.position(tie) for tie in ties])
    return DavidsonTies(orders, likelihood.n_scores, sizes, at)
