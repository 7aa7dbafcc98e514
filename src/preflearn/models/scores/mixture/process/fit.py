"""The answers that only the nonparametric mixture gives."""

from functools import cached_property
from typing import Self, Unpack

import numpy as np
import pandas as pd

from preflearn.errors import check_positive
from preflearn.inference import Run
from preflearn.inference.settings import Changes
from preflearn.models.scores.fit import summarized
from preflearn.models.scores.mixture.fit import MixtureFit
from preflearn.models.scores.mixture.process.groups import count_groups
from preflearn.models.scores.mixture.process.posterior import ProcessPosterior

_FINITE_NOTE = (
    "This fit was saved when the nonparametric mixture had 24 independent clusters and no "
    "unlisted items. Its chains cannot go on: resume and update fit the present model afresh."
)


class ProcessFit(MixtureFit):
    """`weights`, `memberships()` and `cluster=` refer to the main groups."""

    posterior: ProcessPosterior

    @cached_property
    def title(self) -> str:  # type: ignore[override]
        if not self._is_finite:
            return self.posterior.title
        return f"{self.model.name}, {self.posterior.kind}, finite form"

    @cached_property
    def notes(self) -> tuple[str, ...]:  # type: ignore[override]
        return super().notes + ((_FINITE_NOTE,) if self._is_finite else ())

    def group_counts(self, least_share: float | None = None) -> pd.Series:
        """The posterior of the number of groups that hold `least_share` of the assessors.

        By default that is 25 people, kept between 1% and 5%. With 0, every cluster that holds
        anybody counts.
        """
        check_positive("least_share", least_share or 0, or_zero=True)
        if least_share is not None and least_share > 1:
            raise ValueError(f"least_share must be from 0 to 1, not {least_share}.")
        people = self.posterior.n_people(self.run.draws)
        counts = count_groups(self.draws["atom_members"], people, least_share)
        if not least_share:
            # These two counts include the clusters that the draws do not keep.
            counts = self.draws.get("groups" if least_share is None else "clusters", counts)
        shares = (
            pd.Series(counts.ravel().astype(np.int64)).value_counts(normalize=True).sort_index()
        )
        return shares.rename("probability").rename_axis("groups")

    def unlisted(self) -> pd.DataFrame:
        """Each group's share of worth in items that nobody has listed: `mean`, `sd`, `low`, `high`.

        That is the chance that a new member puts such an item first.
        """
        if "unlisted" not in self.draws:
            raise ValueError(
                _FINITE_NOTE
                if self._is_finite
                else "This fit knows all its items. Others have a share only where every answer "
                "is a list with the unranked items below it, and no score_prior is given."
            )
        draws = self.draws["unlisted"].reshape(-1, self.n_clusters)
        return pd.DataFrame(summarized(draws), self.weights.index)

    def resume(self, **settings: Unpack[Changes]) -> Self:
        if not self._is_finite:
            return super().resume(**settings)
        # Neither its draws nor its wording are those of the present model.
        return self.sample(
            self.model.posterior(self.data), Run.new(self.settings.changed(settings))
        )

    @property
    def _is_finite(self) -> bool:
        return "dependence" not in self.draws
