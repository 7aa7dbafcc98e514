"""The options `clusters` and `weight_prior`, which make a mixture of any score model."""

from typing import Any, Literal, Self

from preflearn.data import Comparisons, Data, Dataset
from preflearn.errors import DataError, check_choice, check_positive, check_whole, option_name
from preflearn.inference import seed_or_random
from preflearn.models.scores.mixture.fit import ContextMixtureFit, MixtureFit
from preflearn.models.scores.mixture.measures import OneGroupContextFit, OneGroupFit
from preflearn.models.scores.mixture.mle import MixtureEstimate, estimate_mixture
from preflearn.models.scores.mixture.posterior import FinitePosterior
from preflearn.models.scores.mixture.process.fit import ProcessFit
from preflearn.models.scores.mixture.process.posterior import ProcessPosterior
from preflearn.models.scores.model import ScoreModel
from preflearn.results import Estimate, Fit, Posterior


class MixableModel(ScoreModel):
    """A subclass lists the two options as fields, and needs nothing more to have clusters."""

    clusters: int | Literal["nonparametric"] = 1
    weight_prior: float = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.clusters, str):
            check_choice("clusters, unless it is a number,", self.clusters, ["nonparametric"])
        else:
            check_whole("clusters", self.clusters)
        check_positive("weight_prior", self.weight_prior)
        if self.clusters == 1 and self.weight_prior != 1:
            raise ValueError("weight_prior has no meaning with one cluster.")
        if self.clusters != 1 and self.prior_scores:
            raise ValueError(
                "A mixture takes no prior_scores, which would pull its clusters together."
            )
        if self.clusters == "nonparametric" and not self.is_plain_luce:
            raise ValueError(
                'clusters="nonparametric" needs PlackettLuce, with neither covariates nor '
                'ties="davidson". Give a number, or let choose_clusters find one.'
            )

    @property
    def is_plain_luce(self) -> bool:
        """Whether its mixtures are of the kind that `mixture.luce` speeds up."""
        return False

    def as_mixed(self) -> Self:
        """The same model, with any choice that it leaves to the data made as in a mixture."""
        return self

    def check_teams(self, data: Dataset) -> None:
        if self.clusters != 1:
            super().check_teams(data)

    def check_mixable(self, data: Dataset) -> None:
        """Refuse data in which a mixture cannot tell what each person said."""
        pairs = [part for part in data.parts if isinstance(part, Comparisons)]
        if any(part.derived for part in pairs):
            raise DataError(
                "These pairs come from rankings. Give a mixture the rankings themselves."
            )
        # Plain Plackett-Luce mixtures answer from their prior then, with a note.
        if sum(part.anonymous for part in pairs) == len(data.parts) and not self.is_plain_luce:
            raise DataError(
                "Clusters are groups of assessors, and these comparisons name none. Give the "
                "column 'assessor', with several comparisons from each."
            )

    def posterior(self, data: Dataset) -> Posterior:
        if self.clusters == 1:
            return super().posterior(data)
        if data.errors_by:
            raise ValueError(
                f"A mixture cannot widen its intervals by {option_name('errors_by')}. Leave that "
                "out, or fit one group."
            )
        if self.clusters == "nonparametric":
            return ProcessPosterior(self, data)
        return FinitePosterior(self, data)

    @property
    def fit_type(self) -> type[Fit]:  # type: ignore[override]
        if self.clusters == 1:
            return OneGroupContextFit if self.assessor_covariates else OneGroupFit
        if self.clusters == "nonparametric":
            return ProcessFit
        return ContextMixtureFit if self.assessor_covariates else MixtureFit

    @property
    def estimate_type(self) -> type[Estimate]:
        return super().estimate_type if self.clusters == 1 else MixtureEstimate

    def mle(
        self,
        data: Data,
        cluster: str | None = None,
        *,
        seed: int | None = None,
        threads: int | None = None,
    ) -> Any:
        """The maximum-likelihood scores, with standard errors.

        For a mixture it is the best that a search from `seed` finds.

        Args:
            cluster: For one group: "assessor", or a further column of the data, such as a prompt.
                Rows that share its value need not be independent.

        Raises:
            DataError: If the estimate does not exist. The message names the items at fault.
        """
        if self.clusters == 1:
            return super().mle(data, cluster)
        if self.clusters == "nonparametric":
            raise ValueError("Only fit() finds the number of clusters. Give mle() a number.")
        if cluster is not None:
            raise ValueError("A mixture has no standard errors by a column.")
        if self.assessor_covariates or self.item_covariates is not None:
            raise ValueError("A mixture with covariates of items or assessors needs fit().")
        posterior = FinitePosterior(self, self._dataset(data))
        return estimate_mixture(posterior, seed_or_random(seed), threads)
