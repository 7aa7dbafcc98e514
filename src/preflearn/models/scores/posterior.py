"""The posterior of a score model: likelihood × predictor × prior, for one data set."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.data.notes import condensed
from preflearn.data.units import Units, answer_units, are_values_of, named_units, weighted_units
from preflearn.deadline import out_of_time
from preflearn.inference import Draws, Quantity, Run
from preflearn.inference.matrices import one_blas_thread
from preflearn.models.scores import updating
from preflearn.models.scores.connectivity import separate_groups
from preflearn.models.scores.dependence.pulls import RowLikelihood
from preflearn.models.scores.judges.influence import limited, may_need_limits
from preflearn.models.scores.judges.votes import Votes
from preflearn.models.scores.likelihoods.likelihood import Likelihood
from preflearn.models.scores.mode import approximate
from preflearn.models.scores.predictors.base import Predictor
from preflearn.models.scores.predictors.slopes import Slopes
from preflearn.models.scores.priors.joint import JointPrior, LogPosterior
from preflearn.models.scores.sampler import ScoreSampler
from preflearn.results import Posterior

if TYPE_CHECKING:
    from preflearn.models.scores.model import ScoreModel

# Chains go on from an earlier fit's if the data have grown by no more than this share.
_MOST_GROWTH = 0.25


class ScorePosterior(Posterior):
    """Its draws include "scores": on the log scale, with mean zero."""

    def quantities(self, draws: Draws) -> list[Quantity]:
        scores = Quantity("score", draws["scores"], "item", self.data.items)
        return [*super().quantities(draws), scores]

    def within_limits(
        self, model: "ScoreModel", by_row: Likelihood, predictor: Predictor, mode: Array
    ) -> Dataset:
        """The data with any assessor's undue influence on the `mode` discounted, and noted."""
        if out_of_time():
            return self.data
        votes = Votes.of(self.data, by_row, predictor, mode, model.log_odds_per_unit)
        limits = limited(self.data, votes)
        for note in limits.notes:
            self.add_note(note)
        return limits.data


class SmoothPosterior(ScorePosterior):
    """A posterior with a single mode, which `ScoreSampler` samples.

    Args:
        earlier: The same model's posterior on fewer data, from whose mode the search starts.
    """

    model: "ScoreModel"
    sampler: ScoreSampler

    def __init__(
        self, model: "ScoreModel", data: Dataset, earlier: "SmoothPosterior | None" = None
    ) -> None:
        super().__init__(model, data)
        self._earlier = earlier

    @cached_property
    def predictor(self) -> Predictor:
        return self.model.predictor(self.data)

    @cached_property
    def likelihood(self) -> Likelihood:
        """That of the items' scores, before the predictor is applied."""
        return self.model.likelihood(self.data, merge=not self.predictor.uses_rows)

    @cached_property
    def prior(self) -> JointPrior:
        return self.model.joint_prior(self.data, self.predictor, self.likelihood.parameters)

    @cached_property
    def units(self) -> tuple[Units, ...]:
        found = answer_units(self.data, or_each_person=self.model.robust)
        if not isinstance(self.predictor, Slopes):
            return found
        # Units that are the levels of a covariate have scores of their own already.
        levels = self.predictor.context.levels
        categories = [name for name in levels if levels[name] is not None]
        return tuple(
            units
            for units in found
            if not any(are_values_of(self.data, units, name) for name in categories)
        )

    @property
    def unit_notes(self) -> tuple[str, ...]:
        if not self.units or answer_units(self.data):
            return super().unit_notes
        note = (
            f"The intervals are those of having drawn {named_units(self.units)}, whether or not "
            "they follow the model."
        )
        return (note,)

    @cached_property
    def title(self) -> str:
        words = [self.model.name]
        if self.prior.known is not None:
            words.append(self.prior.known.describe())
        words += [*self.likelihood.details, *self.predictor.details]
        return ", ".join([*words, self.prior.priors[0].describe()])

    @cached_property
    def notes(self) -> tuple[str, ...]:
        of_prior = () if self.prior.known is None else self.prior.known.notes
        of_data = condensed(self.likelihood.notes)
        apart = separate_groups(self.likelihood, self.data.items)
        return (*of_prior, *of_data, *self.unit_notes, *apart)

    def new_sampler(self) -> ScoreSampler:
        data = self.data
        with one_blas_thread():
            target = self._target(self.likelihood, self.prior)
            start = np.zeros(target.size)
            earlier = None if self._earlier is None else self._earlier.sampler
            if earlier is not None and updating.same_layout(target, earlier.target):
                guessed = self.prior.with_priors(earlier.target.prior.priors)
                target = LogPosterior(target.likelihood, guessed)
                start = earlier.mode
            if self.model.limit_influence and may_need_limits(data) and not out_of_time():
                target, mode, *_ = approximate(target, start)
                start = mode.point
                data = self.within_limits(self.model, self._by_row(data), self.predictor, start)
            if data is not self.data:
                likelihood = self.model.likelihood(data, merge=not self.predictor.uses_rows)
                target = self._target(likelihood, target.prior)
            sampler = ScoreSampler(target, self.predictor, start, self._rows(data))
        if not out_of_time():
            # Or else a long line of updates would keep every earlier fit's data in memory.
            self._earlier = None
        return sampler

    def _target(self, likelihood: Likelihood, prior: JointPrior) -> LogPosterior:
        composed = self.predictor.composed(likelihood, self.data)
        return LogPosterior(self.model.anchored(composed, self.prior), prior)

    def _by_row(self, data: Dataset) -> Likelihood:
        if self.predictor.uses_rows and data is self.data:
            return self.likelihood
        return self.model.likelihood(data, merge=False)

    def _rows(self, data: Dataset) -> RowLikelihood | None:
        units = self.units or weighted_units(self.data)
        if not units or out_of_time():
            return None
        return RowLikelihood(self._by_row(data), self.predictor, data, units)

    def quantities(self, draws: Draws) -> list[Quantity]:
        quantities = super().quantities(draws)
        if isinstance(self.predictor, Slopes):
            for number, name in enumerate(self.predictor.context.columns):
                slopes = draws["slopes"][:, :, number]
                quantities.append(Quantity(f"slope on {name}", slopes, "item", self.data.items))
        return quantities

    def extended(self, data: Dataset) -> Posterior:
        return SmoothPosterior(self.model, data, self)

    def take_over(self, run: Run, earlier: Posterior, finished: Run) -> None:
        assert isinstance(earlier, SmoothPosterior)
        if self.data.growth_since(earlier.data) <= _MOST_GROWTH:
            updating.take_over(run, self.sampler, finished, earlier.sampler)
