"""The sampler of likelihood × predictor × prior, whatever the three are."""

from preflearn.arrays import Array
from preflearn.compiled.random import generator
from preflearn.deadline import out_of_time
from preflearn.inference import Draws
from preflearn.inference.smooth import HamiltonianSampler
from preflearn.models.scores.dependence.pulls import RowLikelihood
from preflearn.models.scores.dependence.widening import Widening
from preflearn.models.scores.mode import approximate
from preflearn.models.scores.predictors.base import Predictor
from preflearn.models.scores.priors.joint import LogPosterior


class ScoreSampler(HamiltonianSampler):
    """Its draws are the predictor's, and each single parameter's under its own name.

    Args:
        start: Where the search for the mode begins.
        rows: The likelihood row by row, if some rows belong together. The chains still follow the
            exact posterior, and each draw is then widened.
    """

    def __init__(
        self,
        target: LogPosterior,
        predictor: Predictor,
        start: Array,
        rows: RowLikelihood | None = None,
    ) -> None:
        self.target, mode, wide, quadratic = approximate(target, start)
        self.predictor = predictor
        guide = self.target if out_of_time() else self.target.rough(mode.point)
        super().__init__(self.target, quadratic or guide, mode, wide=wide)
        self.widening = None
        if rows is not None and not out_of_time():
            self.widening = Widening.of(rows, guide, mode)
            self.step_seconds += self.widening.seconds_per_draw

    def name_draws(self, points: Array, stream: Array) -> Draws:
        if self.widening is not None:
            points = self.widening.widened(points, generator(stream))
        coefficients = points[:, : self.predictor.size]
        return self.predictor.draws(coefficients) | self.target.prior.named_parameters(points)
