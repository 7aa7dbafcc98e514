"""The posterior of a model in which everyone shares one set of scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator, new_stream
from preflearn.data import Dataset
from preflearn.data.notes import condensed
from preflearn.inference import Draws, Quantity, Run, State
from preflearn.inference.hmc import Hamiltonian
from preflearn.inference.optimize import Maximum, cholesky, maximize, one_blas_thread
from preflearn.models.scores.connectivity import separate_groups
from preflearn.models.scores.likelihoods.likelihood import Likelihood
from preflearn.models.scores.predictors.covariates import Context, ItemDesign
from preflearn.models.scores.predictors.slopes import Sloped
from preflearn.models.scores.priors import LearnedPrior, LogPosterior, Prior
from preflearn.results import Posterior
from preflearn.results.posterior import SelfSampling
from preflearn.results.ranks import ranks_of_scores

_MOST_FOR_MATRIX = 1000
_MOST_SECONDS_FOR_MATRIX = 5.0
_QUICK_SECONDS = 0.05
_MOST_FOR_DOUBLES = 1000
# In log odds for each standard deviation of a covariate.
_TYPICAL_SLOPE = 0.2
_MOST_DOUBT = 0.1
_MOST_SLACK = 0.85
_MOST_GROWTH = 0.25
_LEAST_EFFICIENCY = 0.6
_SETTLING_STEPS = 10


def score_draws(scores: Array) -> Draws:
    """Draws by items, as centred scores and as ranks."""
    centred = scores - scores.mean(axis=-1, keepdims=True)
    dtype = np.float64 if scores.shape[-1] <= _MOST_FOR_DOUBLES else np.float32
    return {"scores": centred.astype(dtype, copy=False), "consensus": ranks_of_scores(centred)}


class ScorePosterior(SelfSampling):
    """Its draws include "scores": on the log scale, with mean zero."""

    def quantities(self, draws: Draws) -> list[Quantity]:
        scores = Quantity("score", draws["scores"], "item", self.data.items)
        return [*super().quantities(draws), scores]


class SmoothPosterior(ScorePosterior):
    """Samples a likelihood times a prior.

    With covariates of the assessors, the scores are those at their averages, and the draws
    include "slopes": columns of the `context` by items, in the user's units and with mean zero.

    Args:
        earlier: The same model's posterior on fewer data, from whose mode the search starts.
    """

    def __init__(self, model: Any, data: Dataset, earlier: "SmoothPosterior | None" = None) -> None:
        design = ItemDesign.of(model.item_covariates, data.items)
        names, priors = model.assessor_covariates, [model.prior()]
        self.context = Context.of(data, names) if names else None
        likelihood = model.likelihood(data, merge=not names)
        if self.context is not None:
            likelihood = _sloped(likelihood, data, self.context)
            slope_prior = LearnedPrior.around(_TYPICAL_SLOPE / model.log_odds_per_unit)
            priors += [slope_prior] * len(self.context.columns)
        notes = (*condensed(likelihood.notes), *separate_groups(likelihood, data.items))
        self.target = LogPosterior(likelihood, priors, design)
        start = np.zeros(self.target.size)
        if earlier is not None and self._has_layout_of(earlier):
            priors, start = list(earlier.target.priors), earlier.moves.mode
        with one_blas_thread():
            self.target, mode, doubt = _find_mode(likelihood, priors, design, start)
            guide, rough = self.target, likelihood.rough(mode.point)
            if rough is not likelihood:
                guide = LogPosterior(rough, self.target.priors, design)
            self.moves: Hamiltonian = Hamiltonian(
                self.target, mode, guide, wide=doubt > _MOST_DOUBT
            )
        details = [*likelihood.details, *(f"slopes on {name}" for name in names)]
        super().__init__(
            model, data, ", ".join([model.name, *details, priors[0].describe()]), notes
        )
        self.step_seconds = self.moves.step_seconds + 5e-8 * self.target.size
        self.state_bytes = 64 * self.target.size
        self.draw_bytes = (10 if len(data.items) <= _MOST_FOR_DOUBLES else 8) * self.target.size

    def start(self, stream: Array) -> State:
        return self.moves.start(stream)

    def warm_up(self, state: State) -> bool:
        return self.moves.warm_up(state)

    def advance(self, state: State, draws: int, thin: int) -> Draws:
        points, target = self.moves.advance(state, draws, thin), self.target
        others = zip(target.parameters, points[:, target.singles].T, strict=True)
        found = score_draws(points[:, : target.n_items])
        found |= {each.name: each.value(held) for each, held in others}
        if self.context is not None:
            slopes = points[:, target.singles.stop :].reshape(draws, -1, target.n_items)
            slopes = (slopes - slopes.mean(axis=2, keepdims=True)) / self.context.scales[:, None]
            for name, span in self.context.spans.items():
                if self.context.levels[name] is not None:
                    # A level's effect is then its difference from the average assessor.
                    slopes[:, span] -= (self.context.centres[span] @ slopes[:, span])[:, None]
            found["slopes"] = slopes.astype(found["scores"].dtype, copy=False)
        return found

    def quantities(self, draws: Draws) -> list[Quantity]:
        columns = enumerate(() if self.context is None else self.context.columns)
        return super().quantities(draws) + [
            Quantity(f"slope on {name}", draws["slopes"][:, :, k], "item", self.data.items)
            for k, name in columns
        ]

    def extended(self, data: Dataset) -> Posterior:
        return SmoothPosterior(self.model, data, self)

    def take_over(self, run: Run, earlier: Posterior, finished: Run) -> None:
        """Keep the chains' tuning and places and, if the new data change little, their draws."""
        before = earlier
        assert isinstance(before, SmoothPosterior)
        similar = self.data.size <= (1 + _MOST_GROWTH) * before.data.size
        if not (similar and self._has_layout_of(before)) or len(run.chains) != len(finished.chains):
            return
        weights = self._weights(before, finished.draws)
        for number, (chain, old) in enumerate(zip(run.chains, finished.chains, strict=True)):
            assert old.state is not None
            # With the same seed, new draws must not repeat the randomness of the kept ones.
            chain.state = self.start(new_stream(run.settings.seed, number, len(self.data.parts)))
            if self.moves.take_over(chain.state, old.state, before.moves):
                chain.warm, chain.skipped = True, -_SETTLING_STEPS
            if weights is not None:
                # Systematic resampling keeps the order, so the checks see each repeated draw.
                count, offset = weights.shape[1], generator(chain.state["stream"]).random()
                ends = np.cumsum(weights[number])
                kept = np.searchsorted(ends, (np.arange(count) + offset) * (ends[-1] / count))
                kept = np.minimum(kept, count - 1)
                chain.blocks = [{k: each[number, kept] for k, each in finished.draws.items()}]
                run.thin, run.length = finished.thin, count

    def _has_layout_of(self, other: "SmoothPosterior") -> bool:
        def layout(target: LogPosterior) -> Any:
            return target.n_items, target.size, [each.name for each in target.parameters]

        return bool(layout(self.target) == layout(other.target))

    def _weights(self, before: "SmoothPosterior", draws: Draws) -> Array | None:
        """The new data's likelihood at each earlier draw, unless that is too uneven to use."""
        target, likelihood = self.target, self.target.likelihood
        # Covariates are scaled by the data, so new data move their priors too.
        if self.context is not None or target.parameters != before.target.parameters:
            return None
        known, mode = before.target.likelihood, self.moves.mode
        old = likelihood.with_terms(likelihood.terms[: len(known.terms)])
        # New data can change how the old are read, as a first tie does.
        if abs(old.value(mode) - known.value(mode)) > 1e-6:
            return None
        new = likelihood.with_terms(likelihood.terms[len(known.terms) :])
        shape = draws["scores"].shape[:2]
        columns = [each.held(draws[each.name])[..., None] for each in target.parameters]
        points = np.concatenate([draws["scores"], *columns], axis=2).reshape(-1, target.size)
        logs = np.empty(0)
        for batch in np.array_split(points, -(-len(points) // 64)):
            logs = np.append(logs, new.values(batch.astype(np.float64)))
            if not logs.std() < 1:
                return None
        weights = np.exp(logs - logs.max()).reshape(shape)
        return weights if weights.mean() ** 2 > _LEAST_EFFICIENCY * (weights**2).mean() else None


def _sloped(likelihood: Likelihood, data: Dataset, context: Context) -> Likelihood:
    first, terms = len(likelihood.terms) - len(data.parts), list(likelihood.terms)
    for at, part in enumerate(data.parts, first):
        columns = context.rows(part)
        terms[at] = Sloped.of(terms[at], likelihood.n_items, likelihood.size, columns, merge=True)
    return likelihood.with_terms(terms)


def _variances(target: LogPosterior, mode: Maximum) -> Array:
    """Of each parameter, with each block centred. Without a matrix they are too small."""
    from scipy.linalg.lapack import dpotri

    if mode.information is None:
        return np.asarray(1 / target.diagonal(mode.point))
    pinned = mode.information.copy()
    for block in target.blocks:
        pinned[block, block] += pinned[block, block].diagonal().mean()
    return np.asarray(dpotri(cholesky(pinned), lower=True)[0].diagonal())


def _loosen(target: LogPosterior, mode: Array, information: Array) -> None:
    """Take from a likeness's information what a learned spread gives way along its own values."""
    from scipy.linalg import cho_solve

    each = zip(target.priors, target.under_priors(mode), target.blocks, strict=True)
    for prior, values, block in each:
        if isinstance(prior, LearnedPrior):
            slack = np.zeros(target.size)
            slack[block] = prior.slack(values)
            share = slack @ cho_solve((cholesky(information), True), slack, check_finite=False)
            information -= np.outer(slack, slack) * _MOST_SLACK / max(share, _MOST_SLACK)


def _find_mode(
    likelihood: Likelihood, priors: Sequence[Prior], design: ItemDesign, start: Array
) -> tuple[LogPosterior, Maximum, float]:
    """The target, and the mode of its likeness in which each learned spread is a best guess.

    The last value is the largest share of a learned spread that the data leave open. If
    that is small, the mode is the target's own.
    """
    from scipy.linalg import cho_solve

    for _ in range(12):
        target = LogPosterior(likelihood, priors, design)
        likeness = LogPosterior(likelihood, [prior.fixed() for prior in priors], design)
        dense = target.size <= _MOST_FOR_MATRIX and (
            target.analytic or target.size * target.seconds < _MOST_SECONDS_FOR_MATRIX
        )
        quick = dense and (target.analytic or target.size * target.seconds < _QUICK_SECONDS)
        mode = maximize(likeness, start, dense=quick)
        start, variances = mode.point, _variances(likeness, mode)
        each = zip(priors, target.under_priors(start), target.blocks, strict=True)
        priors = [prior.refitted(values, variances[block]) for prior, values, block in each]
        # The change is set against the posterior's width, so a prior that hardly counts is left.
        changes = [
            np.abs(new.diagonal(start[block]) - old.diagonal(start[block])) * variances[block]
            for new, old, block in zip(priors, target.priors, target.blocks, strict=True)
        ]
        if np.max(changes) < 0.02:
            break
    if dense and not quick:
        mode = mode._replace(information=likeness.information(mode.point))
    if mode.information is not None:
        _loosen(target, mode.point, mode.information)
    shares = [
        float(np.mean(prior.diagonal(start[block]) * variances[block]))
        for prior, block in zip(target.priors, target.blocks, strict=True)
        if isinstance(prior, LearnedPrior)
    ]
    doubt = max(shares, default=0.0)
    if mode.information is not None and doubt <= _MOST_DOUBT:
        # Over many items, a guess that moves each score a little moves proposals well off centre.
        pull = target.evaluate(mode.point)[1]
        step = cho_solve((cholesky(mode.information), True), pull, check_finite=False)
        if target.value(mode.point + step) > target.value(mode.point):
            mode = mode._replace(point=mode.point + step)
    return target, mode, doubt
