"""The time-varying Mallows model."""

from dataclasses import dataclass

from preflearn.data import Dataset
from preflearn.data.periods import check_period
from preflearn.errors import check_choice, check_positive
from preflearn.models.base import BayesianModel
from preflearn.models.mallows.dynamic_posterior import DynamicMallowsPosterior
from preflearn.permutations.distances import distance_code
from preflearn.results.over_time import DynamicFit


@dataclass(frozen=True, repr=False)
class DynamicMallows(BayesianModel[DynamicFit]):
    """Rankings in period t are Mallows(ρ_t, α_t), and ρ_t is Mallows(ρ_(t−1), β).

    A larger β means a steadier consensus. The first α and β have the default prior of `Mallows`,
    and log α takes a normal step each period, of a size that is learned. An assessor has a full
    ranking of her own in each period, which agrees with what she said then. After Asfaw, Vitelli,
    Sørensen, Arjas and Frigessi (2017).

    Args:
        period: As in `DynamicBradleyTerry`.
        distance: As in `Mallows`.
        alpha, beta: Fix α in every period, or β.
        constant_alpha: Learn one α for all periods.

    Example:
        >>> from preflearn import Rankings
        >>> lists, time = [["A", "B", "C"]] * 5 + [["B", "A", "C"]] * 5, [1] * 5 + [2] * 5
        >>> fit = DynamicMallows().fit(Rankings.from_orderings(lists, time=time), seed=1)
        >>> fit.at(1).consensus().index[0], fit.consensus().index[0]
        ('A', 'B')
    """

    period: str | float | None = None
    distance: str = "footrule"
    alpha: float | None = None
    beta: float | None = None
    constant_alpha: bool = False

    fit_type = DynamicFit

    def __post_init__(self) -> None:
        check_period(self.period)
        distance_code(self.distance)
        check_choice("constant_alpha", self.constant_alpha, (False, True))
        if self.alpha is not None:
            check_positive("alpha", self.alpha)
        if self.beta is not None:
            check_positive("beta", self.beta)
        if self.constant_alpha and self.alpha is not None:
            raise ValueError("constant_alpha has no meaning when alpha is fixed.")

    def posterior(self, data: Dataset) -> DynamicMallowsPosterior:
        return DynamicMallowsPosterior(self, data)
