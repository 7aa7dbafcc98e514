"""The hierarchical model's posterior for one data set."""

from functools import cached_property
from typing import TYPE_CHECKING

from preflearn.arrays import Array
from preflearn.data import Comparisons, Dataset
from preflearn.data.whole_people import WHOLE_PEOPLE_NOTE, are_whole
from preflearn.errors import DataError
from preflearn.models.scores.bradley_terry import BradleyTerry
from preflearn.models.scores.personal.individuals import PersonalScores
from preflearn.models.scores.personal.predictor import OwnScores
from preflearn.models.scores.personal.prior import MeanPrior
from preflearn.models.scores.personal.sampler import HierarchicalSampler
from preflearn.models.scores.posterior import ScorePosterior, SmoothPosterior
from preflearn.models.scores.priors.gamma import GammaPrior
from preflearn.models.scores.priors.known_scores import KnownScores
from preflearn.results import Fit

if TYPE_CHECKING:
    from preflearn.models.scores.personal.model import HierarchicalBradleyTerry


class HierarchicalPosterior(ScorePosterior):
    """The fit in which everyone shares the scores gives its start, and the width of its prior."""

    model: "HierarchicalBradleyTerry"

    @cached_property
    def title(self) -> str:
        """A shape that is learned joins it once the sampler is built."""
        return self._title(self.model.score_prior)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        return self._pooled.notes + (() if self._known is None else self._known.notes)

    def new_sampler(self) -> HierarchicalSampler:
        _check_assessors(self.data)
        pooled_scores = self._pooled.sampler.mode
        prior_shape = self._prior_shape(pooled_scores)
        # The title tells of the prior that was used, even if time ran out in the search for it.
        self.title = self._title(prior_shape)
        prior = MeanPrior.of(prior_shape, len(self.data.items), self._known)
        own_scores = OwnScores.of(self.data, every_person=True)
        if not are_whole(self.data.weighted_people):
            self.add_note(WHOLE_PEOPLE_NOTE)
        return HierarchicalSampler(own_scores, prior, self.model.shape, pooled_scores)

    def individuals(self, fit: Fit, data: Dataset) -> PersonalScores:
        return PersonalScores(fit, data)

    @cached_property
    def _pooled(self) -> SmoothPosterior:
        # Only its mode is wanted, and here each assessor has scores of her own.
        data = self.data.with_errors_by(())
        return SmoothPosterior(BradleyTerry(ties="half", order_effect=False), data)

    @cached_property
    def _known(self) -> KnownScores | None:
        if self.model.prior_scores is None:
            return None
        return KnownScores.of(self.model.prior_scores, self.model.prior_strength, self.data.items)

    def _prior_shape(self, pooled_scores: Array) -> float:
        """Inverse worths are gamma, so the scores are given with their signs changed."""
        return float(self.model.score_prior or GammaPrior(1.0).widened(-pooled_scores).shape)

    def _title(self, prior_shape: float | None) -> str:
        title = f"{self.model.name}, inverse gamma prior"
        if prior_shape is not None:
            title += f" with shape {prior_shape:.3g}"
        return title if self._known is None else f"{title}, {self._known.describe()}"


def _check_assessors(data: Dataset) -> None:
    if any(isinstance(part, Comparisons) and part.counts_people for part in data.parts):
        raise DataError(
            "HierarchicalBradleyTerry needs to know who made each comparison: add the column "
            "'assessor', or use BradleyTerry."
        )
