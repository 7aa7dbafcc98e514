"""The options of the Mallows model, and the choice of a sampler for the data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from preflearn.data import Comparisons, Data, Dataset, Rankings
from preflearn.data.labels import locate
from preflearn.errors import DataError, check_choice, check_positive, check_whole
from preflearn.inference import seed_or_random
from preflearn.inference.mixtures import check_cluster_count
from preflearn.models.base import BayesianModel
from preflearn.models.mallows.fit import MallowsFit
from preflearn.models.mallows.mle import maximize
from preflearn.models.mallows.posterior import MallowsPosterior
from preflearn.models.mallows.profiles import Contradiction, Evidence, gather, tie_notes
from preflearn.models.mallows.samplers.latent.sampler import LatentPosterior
from preflearn.models.mallows.samplers.marginal.sampler import SummedPosterior, worth_summing
from preflearn.models.mallows.samplers.table.sampler import TablePosterior, has_table
from preflearn.permutations.distances import distance_code
from preflearn.results import Estimate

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
    prior_ranking: Any = None
    prior_strength: int = 1

    fit_type = MallowsFit

    def __post_init__(self) -> None:
        distance_code(self.distance)
        check_whole("clusters", self.clusters)
        check_choice("mistakes", self.mistakes, MISTAKES)
        for name in ("alpha", "alpha_rate", "alpha_shape", "weight_prior"):
            if getattr(self, name) is not None or name in ("alpha_shape", "weight_prior"):
                check_positive(name, getattr(self, name))
        for name in ("theta_prior", "beta_rates"):
            object.__setattr__(self, name, _pair(name, getattr(self, name)))
        self._refuse_idle("alpha_rate", self.alpha is not None, "when alpha is fixed")
        self._refuse_idle("alpha_shape", self.alpha_rate is None, "without alpha_rate")
        self._refuse_idle("weight_prior", self.clusters == 1, "with one cluster")
        self._refuse_idle("beta_rates", self.mistakes != "logistic", 'without mistakes="logistic"')
        check_whole("prior_strength", self.prior_strength)
        self._refuse_idle("prior_strength", self.prior_ranking is None, "without prior_ranking")
        if self.prior_ranking is not None:
            if self.clusters > 1 or not isinstance(self.prior_ranking, Mapping | pd.Series):
                raise ValueError("prior_ranking is a dict or Series of ranks, for one cluster.")
            object.__setattr__(self, "prior_ranking", dict(self.prior_ranking.items()))
        idle = self.mistakes in ("none", "logistic")
        self._refuse_idle("theta_prior", idle, f'with mistakes="{self.mistakes}"')

    def mle(self, data: Data, seed: int | None = None, threads: int | None = None) -> Estimate:
        """The maximum-likelihood estimate, with `alpha`, `log_likelihood` and `standard_errors`.

        The consensus is exact for one group of complete rankings under the footrule, Spearman and
        Hamming distances. Otherwise it is the best that a search from `seed` finds.
        """
        if self.prior_ranking is not None:
            raise ValueError("mle uses no prior. Leave out prior_ranking, or use fit.")
        return maximize(self.posterior(self._dataset(data)), seed_or_random(seed), threads)

    def posterior(self, data: Dataset) -> MallowsPosterior:
        evidence, mistakes, notes = self._evidence(self._with_prior(data))
        evidence = evidence.informative()
        distance = distance_code(self.distance)
        check_cluster_count(self.clusters, evidence.n_people)
        if self.clusters == 1 and has_table(evidence, distance):
            return TablePosterior(self, data, evidence, mistakes, notes)
        evidence = evidence.merged()
        if (profiles := worth_summing(evidence, distance)) is not None:
            return SummedPosterior(profiles, self, data, evidence, mistakes, notes)
        return LatentPosterior(self, data, evidence, mistakes, notes)

    def _with_prior(self, data: Dataset) -> Dataset:
        """The conjugate prior is further assessors. They have not seen the items that it omits."""
        if self.prior_ranking is None:
            return data
        items = data.items[locate(data.items, self.prior_ranking)]
        ranks = pd.DataFrame([list(self.prior_ranking.values())], columns=items)
        try:
            return Dataset([data, Rankings(ranks, "unseen", [self.prior_strength])])
        except DataError as error:
            raise DataError(f"prior_ranking cannot be used. {error}") from None

    def _evidence(self, data: Dataset) -> tuple[Evidence, str, tuple[str, ...]]:
        """The evidence, the mistake model that goes with it, and notes on both."""
        compared = any(isinstance(part, Comparisons) and not part.derived for part in data.parts)
        mistakes, notes = self.mistakes, tie_notes(data)
        if mistakes in ("auto", "none"):
            try:
                evidence = gather(data, mistakes=False)
            except Contradiction as error:
                if not compared:
                    raise
                if mistakes == "none":
                    advice = 'To allow for mistakes, use mistakes="bernoulli" or "logistic".'
                    raise DataError(f"{error} {advice}") from None
                mistakes = "bernoulli"
                notes += (f"{error} So comparisons are taken to have random mistakes.",)
            else:
                self._refuse_idle("theta_prior", True, 'on these data without mistakes="bernoulli"')
                return evidence, "none", notes
        if not compared:
            raise DataError(f'mistakes="{mistakes}" is about comparisons, and the data have none.')
        return gather(data, mistakes=True), mistakes, notes

    def _refuse_idle(self, name: str, idle: bool, when: str) -> None:
        if idle and getattr(self, name) != self.__dataclass_fields__[name].default:
            raise ValueError(f"{name} has no meaning {when}.")


def _pair(name: str, value: Any) -> tuple[float, float]:
    if isinstance(value, str) or not hasattr(value, "__len__") or len(value) != 2:
        raise ValueError(f"{name} must be a pair of positive numbers, not {value!r}.")
    for number in value:
        check_positive(f"Each of {name}", number)
    return value[0], value[1]
