"""The posterior of any likelihood, with knots for a predictor and random walks for a prior."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator
from preflearn.data.notes import condensed
from preflearn.data.units import Units, answer_units, weighted_units
from preflearn.deadline import out_of_time
from preflearn.inference import Draws, Quantity
from preflearn.inference.matrices import one_blas_thread
from preflearn.models.scores.connectivity import separate_groups
from preflearn.models.scores.dependence.pulls import RowLikelihood
from preflearn.models.scores.dependence.widening import Widening
from preflearn.models.scores.judges.influence import may_need_limits
from preflearn.models.scores.likelihoods.likelihood import Likelihood, Parameter
from preflearn.models.scores.over_time.density import WalkDensity
from preflearn.models.scores.over_time.mode import WalkMode, with_learned_spread, with_learned_step
from preflearn.models.scores.over_time.sampler import WalkSampler
from preflearn.models.scores.posterior import ScorePosterior
from preflearn.models.scores.predictors.base import score_draws
from preflearn.models.scores.predictors.knots import Knots
from preflearn.models.scores.priors.joint import JointPrior
from preflearn.models.scores.priors.random_walk import USUAL_SPREAD, RandomWalk, StepPrior
from preflearn.results.over_time import DynamicPosterior

if TYPE_CHECKING:
    from preflearn.models.scores.over_time.models import DynamicScoreModel


class WalkPosterior(DynamicPosterior, ScorePosterior):
    """Its draws include "step", and "knots": each item's score in the periods when it has data."""

    model: "DynamicScoreModel"
    errors_of_estimate: Array | None = None
    rough_errors_of_estimate: Array | None = None

    @cached_property
    def likelihood(self) -> Likelihood:
        """That of the items' scores, before the knots take their place."""
        return self.model.static.likelihood(self.data, merge=False)

    @cached_property
    def knots(self) -> Knots:
        return Knots.of(self.likelihood, self.periods)

    @cached_property
    def others(self) -> list[Parameter]:
        """What follows the knots in the vector."""
        return self.likelihood.parameters

    @cached_property
    def debuts(self) -> Array:
        return np.asarray(self.knots.periods[self.knots.firsts])

    @cached_property
    def units(self) -> tuple[Units, ...]:
        return answer_units(self.data)

    @cached_property
    def title(self) -> str:
        name = f"Dynamic {self.model.static.name} over {self.periods.describe()}"
        return ", ".join([name, *self.likelihood.details])

    @cached_property
    def notes(self) -> tuple[str, ...]:
        of_data = condensed(self.likelihood.notes)
        apart = separate_groups(self.likelihood, self.data.items)
        return (*self.periods.notes, *of_data, *self.unit_notes, *apart)

    def layout(self) -> dict[str, Any]:
        """What a saved fit keeps, so that answers for other periods need not convert the data."""
        return {"knots": self.knots.keys, "others": [each._asdict() for each in self.others]}

    def restore_layout(self, state: dict[str, Any]) -> None:
        """Files of format 1 have none, and then it is worked out from the data when needed."""
        if "knots" in state:
            self.knots = Knots(state["knots"], len(self.data.items), self.periods)
            self.others = [Parameter(**each) for each in state["others"]]

    def density(self, by_row: Likelihood, step: float) -> WalkDensity:
        walk = RandomWalk.over(self.knots, step, self.model.score_sd or USUAL_SPREAD)
        likelihood = self.knots.composed(by_row, self.data)
        return WalkDensity(likelihood, JointPrior(self.knots.blocks, [walk], likelihood.parameters))

    def find_mode(self, by_row: Likelihood) -> WalkMode:
        """The most probable walks, with whichever of the spread and the step is not given."""
        model = self.model
        step_prior = StepPrior.over(self.knots)
        density = self.density(by_row, model.step or step_prior.mean)
        with one_blas_thread():
            mode = WalkMode.of(density, np.zeros(density.size))
            if model.score_sd is None:
                mode = with_learned_spread(mode, of_teams=self.data.has_teams)
            if model.step is None:
                mode = with_learned_step(mode, step_prior)
        return mode

    def new_sampler(self) -> WalkSampler:
        step_prior = StepPrior.over(self.knots) if self.model.step is None else None
        with one_blas_thread():
            data = self.data
            by_row = self.likelihood
            mode = self.find_mode(by_row)
            if self.model.limit_influence and may_need_limits(data):
                data = self.within_limits(self.model.static, by_row, self.knots, mode.point)
            if data is not self.data:
                by_row = self.model.static.likelihood(data, merge=False)
                mode = self.find_mode(by_row)
            widening = None
            units = self.units or weighted_units(self.data)
            if units and not out_of_time():
                rows = RowLikelihood(by_row, self.knots, data, units)
                widening = Widening.of(rows, mode.density, mode.maximum)
            return WalkSampler(self.knots, mode, step_prior, widening)

    def draws_at(self, draws: Draws, position: int, stream: Array) -> Draws:
        random = generator(stream)
        return score_draws(self.knots.scores_in(position, draws["knots"], draws["step"], random))

    def quantities(self, draws: Draws) -> list[Quantity]:
        in_every_period = Quantity("score", draws["knots"], "item", _KnotNames(self))
        return [*super().quantities(draws), in_every_period]


class _KnotNames(Sequence[str]):
    """Names for the diagnostics, made only when they are read."""

    def __init__(self, posterior: WalkPosterior) -> None:
        self.posterior = posterior

    def __len__(self) -> int:
        return self.posterior.knots.size

    def __iter__(self) -> Iterator[str]:
        knots = self.posterior.knots
        items = [f"{item}, " for item in self.posterior.data.items]
        periods = [f"{period}" for period in knots.calendar.labels]
        pairs = zip(knots.items.tolist(), knots.periods.tolist(), strict=True)
        return (items[item] + periods[period] for item, period in pairs)

    def __getitem__(self, knot: Any) -> Any:
        knots = self.posterior.knots
        item = self.posterior.data.items[knots.items[knot]]
        return f"{item}, {knots.calendar.label(knots.periods[knot])}"
