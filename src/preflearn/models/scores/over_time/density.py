"""A likelihood of knots, times the random-walk prior."""

import numpy as np

from preflearn.arrays import Array
from preflearn.models.scores.likelihoods.likelihood import Likelihood
from preflearn.models.scores.over_time.metric import WalkMetric
from preflearn.models.scores.priors.joint import JointPrior, LogPosterior
from preflearn.models.scores.priors.random_walk import RandomWalk


class WalkDensity(LogPosterior):
    """The log posterior of the knots and the likelihood's parameters, given the step."""

    def __init__(self, likelihood: Likelihood, prior: JointPrior) -> None:
        super().__init__(likelihood, prior)
        (walk,) = prior.priors
        assert isinstance(walk, RandomWalk)
        self.walk = walk

    @property
    def anchors(self) -> Array:
        """The prior precision that holds each entry of the vector to zero."""
        of_parameters = [parameter.prior_sd**-2 for parameter in self.prior.parameters]
        return np.append(self.walk.anchors, of_parameters)

    def changed(self, *, step: float | None = None, spread: float | None = None) -> "WalkDensity":
        walk = RandomWalk(self.walk.links, step or self.walk.step, spread or self.walk.spread)
        return WalkDensity(self.likelihood, self.prior.with_priors([walk]))

    def metric(self, point: Array) -> WalkMetric:
        own = self.likelihood.diagonal(point) + self.anchors
        return WalkMetric.of(own, self.walk.links, self.walk.step)
