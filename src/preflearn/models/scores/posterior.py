"""The posterior of a model in which everyone shares one set of scores."""

from typing import Any

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.models.scores.connectivity import separate_groups
from preflearn.models.scores.hamiltonian import Hamiltonian
from preflearn.models.scores.likelihood import Likelihood
from preflearn.models.scores.optimize import Maximum, maximize, one_blas_thread
from preflearn.models.scores.priors import ItemDesign, LogPosterior, Prior
from preflearn.results import Posterior
from preflearn.results.ranks import ranks_of_scores
from preflearn.sampling import Draws, Quantity, State

_MOST_FOR_MATRIX = 1000
_MOST_SECONDS_FOR_MATRIX = 5.0
_MOST_FOR_DOUBLES = 1000


def score_draws(scores: Array) -> Draws:
    """Draws by items, as centred scores and as ranks."""
    centred = scores - scores.mean(axis=-1, keepdims=True)
    dtype = np.float64 if scores.shape[-1] <= _MOST_FOR_DOUBLES else np.float32
    return {"scores": centred.astype(dtype, copy=False), "consensus": ranks_of_scores(centred)}


class ScorePosterior(Posterior):
    """Its draws include "scores": on the log scale, with mean zero."""

    def quantities(self, draws: Draws) -> list[Quantity]:
        scores = Quantity("score", draws["scores"], "item", self.data.items)
        return [*super().quantities(draws), scores]


class SmoothPosterior(ScorePosterior):
    """Samples a likelihood times a prior.

    Args:
        adapt: Widen the prior to the spread of the scores, where the data show it too narrow.
    """

    def __init__(
        self,
        model: Any,
        data: Dataset,
        likelihood: Likelihood,
        prior: Prior,
        design: ItemDesign,
        *,
        adapt: bool,
    ) -> None:
        notes = (*likelihood.notes, *separate_groups(likelihood, data.items))
        with one_blas_thread():
            self.target, mode = _find_mode(likelihood, prior, design, adapt)
            guide, rough = self.target, likelihood.rough(mode.point)
            if rough is not likelihood:
                guide = LogPosterior(rough, self.target.prior, design)
            self.sampler = Hamiltonian(self.target, mode, guide)
        title = ", ".join([model.name, *likelihood.details, self.target.prior.describe()])
        super().__init__(model, data, title, notes)
        self.step_seconds = self.sampler.step_seconds + 5e-8 * self.target.size
        self.state_bytes = 64 * self.target.size
        self.draw_bytes = (10 if len(data.items) <= _MOST_FOR_DOUBLES else 8) * self.target.size

    def start(self, stream: Array) -> State:
        return self.sampler.start(stream)

    def warm_up(self, state: State) -> bool:
        return self.sampler.warm_up(state)

    def advance(self, state: State, draws: int, thin: int) -> Draws:
        points, n = self.sampler.advance(state, draws, thin), len(self.data.items)
        others = zip(self.target.parameters, points[:, n:].T, strict=True)
        return score_draws(points[:, :n]) | {each.name: each.value(held) for each, held in others}


def _find_mode(
    likelihood: Likelihood, prior: Prior, design: ItemDesign, adapt: bool
) -> tuple[LogPosterior, Maximum]:
    # Covariates may explain most of the scores, so the rest is allowed a narrower prior.
    narrowest = prior.narrowed(3) if adapt and design.parameters else prior
    target = LogPosterior(likelihood, prior, design)
    dense = target.size <= _MOST_FOR_MATRIX and (
        target.analytic or target.size * target.seconds < _MOST_SECONDS_FOR_MATRIX
    )
    quick = dense and target.analytic
    mode = maximize(target, np.zeros(target.size), dense=quick)
    for _ in range(12 if adapt else 0):
        variances = 1 / target.diagonal(mode.point)[: likelihood.n_items]
        prior = narrowest.widened(target.unexplained(mode.point), variances)
        if abs(prior.width / target.prior.width - 1) < 0.03:
            break
        target = LogPosterior(likelihood, prior, design)
        mode = maximize(target, mode.point, dense=quick)
    if dense and not quick:
        mode = mode._replace(information=target.information(mode.point))
    return target, mode
