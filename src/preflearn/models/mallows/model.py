"""The options of the Mallows model."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass

import pandas as pd

from preflearn.data import Data, Dataset
from preflearn.errors import check_choice, check_positive, check_whole
from preflearn.inference import seed_or_random
from preflearn.models.base import BayesianModel
from preflearn.models.mallows.crowd import MallowsCrowd
from preflearn.models.mallows.fit import MallowsFit
from preflearn.models.mallows.mle import maximize
from preflearn.models.mallows.posterior import MallowsPosterior
from preflearn.permutations.distances import distance_code
from preflearn.results import Estimate, Fit
from preflearn.results.checks import Claims

MISTAKES = ("auto", "none", "bernoulli", "logistic")


@dataclass(frozen=True, repr=False)
class Mallows(BayesianModel[MallowsFit]):
    """P(R | α, ρ) = exp(-α / n × d(R, ρ)) / Z(α), for a ranking R of n items.

    The consensus ρ has a uniform prior, and a larger α means closer agreement. Where the data are
    incomplete, each assessor has a full ranking of her own that agrees with them. See Liu,
    Crispino, Scheel, Vitelli and Frigessi (2019) and, for mistakes, Crispino, Vitelli, Arjas and
    Frigessi (2016).

    Args:
        distance: "footrule", "spearman", "kendall", "cayley", "hamming" or "ulam".
        clusters: How many groups of assessors there are, each with its own ρ and α.
        mistakes: How comparisons may contradict the assessor's own ranking: "none", "bernoulli"
            (each with probability θ), "logistic" (logit β₀ + β₁ × the gap in rank), or "auto"
            (Bernoulli if anyone contradicts herself, and otherwise none).
        alpha: Fixes α.
        alpha_rate, alpha_shape: A gamma prior on α. Without a rate, the prior is uniform on
            agreement, 1 - E[d | α] / E[d | 0].
        weight_prior: The Dirichlet prior on the clusters' weights.
        theta_prior: The Beta prior on θ, which is cut to [0, 0.5).
        prior_ranking, prior_strength: What is known beforehand: a rank for each item, as a dict or
            Series, which counts as the complete ranking of `prior_strength` more assessors.
        beta_rates: The rates of the exponential priors on -(β₀ + β₁) and on -β₁.

    Example:
        >>> from preflearn import Rankings
        >>> data = Rankings.from_orderings([["A", "B", "C"]] * 5 + [["B", "A", "C"]])
        >>> list(Mallows().fit(data, seed=1).consensus().index)
        ['A', 'B', 'C']
    """

    distance: str = "footrule"
    clusters: int = 1
    mistakes: str = "auto"
    alpha: float | None = None
    alpha_rate: float | None = None
    alpha_shape: float = 1
    weight_prior: float = 1
    theta_prior: tuple[float, float] = (1, 3)
    beta_rates: tuple[float, float] = (1, 1)
    prior_ranking: Mapping[Hashable, float] | pd.Series | None = None
    prior_strength: int = 1

    fit_type = MallowsFit

    def __post_init__(self) -> None:
        distance_code(self.distance)
        check_whole("clusters", self.clusters)
        check_choice("mistakes", self.mistakes, MISTAKES)
        if self.alpha is not None:
            check_positive("alpha", self.alpha)
        if self.alpha_rate is not None:
            check_positive("alpha_rate", self.alpha_rate)
        check_positive("alpha_shape", self.alpha_shape)
        check_positive("weight_prior", self.weight_prior)
        check_whole("prior_strength", self.prior_strength)
        object.__setattr__(self, "theta_prior", _pair("theta_prior", self.theta_prior))
        object.__setattr__(self, "beta_rates", _pair("beta_rates", self.beta_rates))

        if self.alpha is not None:
            self.refuse_idle("alpha_rate", "when alpha is fixed")
        if self.alpha_rate is None:
            self.refuse_idle("alpha_shape", "without alpha_rate")
        if self.clusters == 1:
            self.refuse_idle("weight_prior", "with one cluster")
        if self.mistakes != "logistic":
            self.refuse_idle("beta_rates", 'without mistakes="logistic"')
        if self.mistakes in ("none", "logistic"):
            self.refuse_idle("theta_prior", f'with mistakes="{self.mistakes}"')
        if self.prior_ranking is None:
            self.refuse_idle("prior_strength", "without prior_ranking")
        elif self.clusters > 1 or not isinstance(self.prior_ranking, Mapping | pd.Series):
            raise ValueError("prior_ranking is a dict or Series of ranks, for one cluster.")
        else:
            object.__setattr__(self, "prior_ranking", dict(self.prior_ranking.items()))

    def mle(self, data: Data, seed: int | None = None, threads: int | None = None) -> Estimate:
        """The maximum-likelihood estimate, with `alpha`, `log_likelihood` and `standard_errors`.

        The consensus is exact for one group of complete rankings under the footrule, Spearman and
        Hamming distances. Otherwise it is the best that a search from `seed` finds.
        """
        if self.prior_ranking is not None:
            raise ValueError("mle uses no prior. Leave out prior_ranking, or use fit.")
        return maximize(self.posterior(self._dataset(data)), seed_or_random(seed), threads)

    def posterior(self, data: Dataset) -> MallowsPosterior:
        return MallowsPosterior(self, data)

    def claims(self, result: Fit | Estimate) -> Claims:
        return Claims(MallowsCrowd(result, distance_code(self.distance)))

    def refuse_idle(self, name: str, when: str) -> None:
        """Refuse an option that was given though it can have no effect."""
        if getattr(self, name) != self.__dataclass_fields__[name].default:
            raise ValueError(f"{name} has no meaning {when}.")


def _pair(name: str, value: object) -> tuple[float, float]:
    if isinstance(value, str) or not isinstance(value, Collection) or len(value) != 2:
        raise ValueError(f"{name} must be a pair of positive numbers, not {value!r}.")
    first, second = value
    check_positive(f"Each of {name}", first)
    check_positive(f"Each of {name}", second)
    return first, second
