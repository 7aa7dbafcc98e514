"""Fit a mixture with each number of clusters, side by side."""

from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Data, Dataset
from preflearn.data.studies import is_study
from preflearn.data.units import answer_units
from preflearn.deadline import Deadline, OutOfTime
from preflearn.errors import NotConverged, check_whole
from preflearn.evaluation import continuum
from preflearn.evaluation.budget import Budget
from preflearn.evaluation.cluster_choice import Candidate, ClusterChoice, SecondOpinion
from preflearn.inference import Run, Settings, run_chains, seed_or_random, thread_count
from preflearn.inference.checkpoints import Checkpoints
from preflearn.inference.executors import Workers, wake
from preflearn.inference.matrices import one_blas_thread
from preflearn.inference.mixtures import TooFewAssessors
from preflearn.inference.progress import ProgressBar
from preflearn.models.base import BayesianModel, UnitAwareModel
from preflearn.models.choice import choose_model
from preflearn.models.mallows import Mallows
from preflearn.models.scores.latent_classes.model import LatentClassLogit
from preflearn.models.scores.mixture.model import MixableModel
from preflearn.results import Fit, Posterior

MOST_CLUSTERS = 100
_LONGER = 4
_SECONDS_A_COUNT = 40

Attempt: TypeAlias = Future[Candidate | None]


def choose_clusters(
    data: Data,
    model: Any = None,
    max_clusters: int = 6,
    *,
    one_group: Any = None,
    seed: int | None = None,
    chains: int = 4,
    min_ess: float = 300,
    max_seconds: float | None = None,
    threads: int | None = None,
    executor: Workers | None = None,
) -> ClusterChoice:
    """Fit 1 to `max_clusters` clusters, score each count, and recommend one.

    A mixture also adds clusters to mend a model that does not suit. So they must then predict
    held-out people better than fewer groups in a more flexible model, and better than one group
    with varied tastes.

    Args:
        model: `Mallows()` by default, and for choices `LatentClassLogit()`; or a `PlackettLuce`,
            `BradleyTerry` or `Thurstone`. Its options other than `clusters` are kept.
        one_group: The model to fit if the answer is one group. By default that is `model` or, if
            none is named, the one that `preflearn.fit` takes.
        max_seconds: For the whole call. By default each count gets 40, and the recommended one
            then four times as long if it needs it. A count whose time runs out is marked.
        seed, chains, min_ess, threads, executor: As for `fit`. A seed gives the same result on
            any threads or executor, if every count converges.

    Raises:
        NotConverged: On Ctrl-C, if some counts were finished. Its `fit` is the choice among those.

    Example:
        >>> import preflearn as pf
        >>> data = pf.simulate.mallows(80, 4, 6, consensus=[[1, 2, 3, 4], [4, 3, 2, 1]], seed=1)
        >>> pf.choose_clusters(data, max_clusters=3, seed=1).clusters
        2
    """
    if model is None:
        model = LatentClassLogit() if is_study(Dataset(data)) else Mallows()
        one_group = one_group or choose_model(data).model
    if isinstance(model, type) or not hasattr(model, "clusters"):
        raise ValueError(f"Clusters need a model such as Mallows() or PlackettLuce(), not {model}.")
    if isinstance(model, MixableModel):
        # The mixtures' options must hold for one cluster too, or the scores would not compare.
        model = replace(model, clusters=2).as_mixed()
    check_whole("max_clusters", max_clusters, most=MOST_CLUSTERS)
    limit = _SECONDS_A_COUNT if max_seconds is None else max_seconds
    settings = Settings(seed_or_random(seed), chains, min_ess, limit, threads, executor)
    if executor is not None:
        wake(executor)
    dataset = model._dataset(data)
    cores = thread_count(threads)
    at_once = max_clusters if executor else cores
    budget = Budget(max_seconds, _SECONDS_A_COUNT, at_once)
    futures: list[Attempt] = []
    with (
        one_blas_thread(),
        ThreadPoolExecutor(cores) as pool,
        ThreadPoolExecutor(at_once) as leaders,
    ):
        counts = _Counts(model, dataset, settings, max_clusters, budget, pool)
        try:
            for count in range(1, max_clusters + 1):
                futures.append(leaders.submit(counts.first_try, count))
            _await(futures, partial(counts.save_if_due, Checkpoints()))
            return counts.settled(futures, leaders, one_group)
        except KeyboardInterrupt:
            finished = [future for future in futures if future.done()]
            if not futures or futures[0] not in finished:
                raise
        finally:
            budget.deadline.stop()
    choice = counts.choice(finished, interrupted=True)
    raise NotConverged("The comparison was interrupted. The error's fit has what is done.", choice)


def _await(futures: list[Attempt], on_news: Callable[[list[Attempt]], None] | None = None) -> None:
    """`on_news` gets the finished ones whenever there are more."""
    n_known = 0
    with ProgressBar("Counts of clusters") as bar:
        while True:
            done, waiting = wait(futures, timeout=0.2)
            for future in done:
                future.result()
            if on_news is not None and len(done) > n_known:
                on_news([future for future in futures if future in done])
            n_known = len(done)
            if not waiting:
                return
            bar.show(len(done) / len(futures), f"{len(done)} of {len(futures)} fitted")


@dataclass(frozen=True)
class _Counts:
    """Fits and scores one count at a time. The chains of all counts share the threads of `pool`."""

    model: Any
    data: Dataset
    settings: Settings
    cap: int
    budget: Budget
    pool: Executor
    without_turn: list[int] = field(default_factory=list)
    opinions: dict[int, SecondOpinion] = field(default_factory=dict)

    def choice(self, attempts: list[Attempt], *, interrupted: bool = False) -> ClusterChoice:
        candidates = [each for attempt in attempts if (each := attempt.result()) is not None]
        without_turn = [] if interrupted else sorted(self.without_turn)
        ask = self._known_opinion if interrupted else self._second_opinion
        return ClusterChoice(candidates, without_turn, self.cap, interrupted, ask)

    def settled(self, attempts: list[Attempt], leaders: Executor, one_group: Any) -> ClusterChoice:
        """The choice, once its best fit has had what time there is. `attempts` is kept current."""
        choice = self.choice(attempts)
        retried = set()
        # Better figures may move the recommendation to a count that has not had its turn.
        while not choice.best.converged and choice.clusters not in retried:
            retried.add(choice.clusters)
            again = leaders.submit(self.second_try, choice.best)
            _await([again])
            if again.result() is not None:
                attempts[choice.clusters - 1] = again
                choice = self.choice(attempts)
        if choice.clusters == 1:
            choice.best = self._one_group(one_group) or choice.best
        return choice

    def save_if_due(self, checkpoints: Checkpoints, finished: list[Attempt]) -> None:
        if (first := finished[0].result()) is not None and first.fit.n_clusters == 1:
            checkpoints.save_if_due(lambda: self.choice(finished, interrupted=True).best)

    def first_try(self, count: int) -> Candidate | None:
        """None if the count has no turn. One cluster always has, so that there is an answer."""
        if count > 1 and self.budget.deadline.passed:
            self.without_turn.append(count)
            return None
        weight_prior = self.model.weight_prior if count > 1 else 1
        model = replace(self.model, clusters=count, weight_prior=weight_prior)
        # A mixture's draws are not widened for rows that belong together, so neither are these.
        data = self.data.with_errors_by(()) if count == 1 and self._is_widened else self.data
        # The second opinion comes last, and takes a share like a count's.
        seconds = self.budget.seconds_for(self.cap - count + 2)
        try:
            return self._candidate(model.posterior(data), Run.new(self.settings), seconds)
        except TooFewAssessors:
            return None

    def second_try(self, fit: Fit) -> Candidate | None:
        """None if there is no time to do better than the first."""
        seconds = self.budget.seconds_for(1)
        if not seconds:
            return None
        settings = self.settings
        if self.budget.unlimited:
            seconds *= _LONGER
            settings = replace(settings, max_seconds=seconds)
        candidate = self._candidate(fit.posterior, fit.run.continued(settings), seconds)
        return None if candidate.scores is None else candidate

    @property
    def _is_widened(self) -> bool:
        return isinstance(self.model, UnitAwareModel) and bool(answer_units(self.data))

    def _one_group(self, model: Any) -> Fit | None:
        """None if the fit of one cluster is as good, or if the time runs out."""
        if model is None and self._is_widened:
            model = replace(self.model, clusters=1, weight_prior=1)
        if not isinstance(model, BayesianModel) or self.budget.deadline.passed:
            return None
        posterior = model.posterior(self.data)
        with self.budget.deadline.applied(), Deadline(self.settings.max_seconds).applied():
            run = run_chains(posterior, Run.new(self.settings), pool=self.pool)
        fit: Fit = model.fit_type(posterior, run)
        return fit if fit.converged else None

    def _second_opinion(self, mixture: Any, groups: int) -> SecondOpinion:
        if groups not in self.opinions:
            self.opinions[groups] = self._new_opinion(mixture, groups)
        return self.opinions[groups]

    def _known_opinion(self, mixture: Fit, groups: int) -> SecondOpinion:
        return self.opinions.get(groups, SecondOpinion(obstacle="the comparison was not finished"))

    def _new_opinion(self, mixture: Any, groups: int) -> SecondOpinion:
        if len(self.data.items) > continuum.MOST_ITEMS:
            return SecondOpinion(obstacle=f"that takes at most {continuum.MOST_ITEMS} items")
        if isinstance(self.model, LatentClassLogit):
            return SecondOpinion(obstacle="that test knows no choices")
        if isinstance(self.model, MixableModel) and self.model.assessor_covariates:
            return SecondOpinion(obstacle="that test knows no covariates")
        try:
            with self.budget.deadline.applied():
                return SecondOpinion(continuum.hold_contest(mixture, groups, self.settings.seed))
        except OutOfTime:
            return SecondOpinion(obstacle="the time ran out")

    def _candidate(self, posterior: Posterior, run: Run, seconds: float) -> Candidate:
        with self.budget.deadline.applied() as deadline:
            share = Deadline(seconds, stated=run.settings.max_seconds)
            run = share.call(run_chains, posterior, run, pool=self.pool)
            fit = posterior.model.fit_type(posterior, run)
            unscored = Candidate(fit, None, None, None)
            unstarted = fit.n_clusters > 1 and all(chain.state is None for chain in run.chains)
            if unstarted or deadline.overrun:
                return unscored
            try:
                scored = Candidate(fit, fit.within_distance(), *_pointwise_scores(fit))
            except OutOfTime:
                return unscored
            # After an overrun, the scoring may have been cut short.
            return unscored if deadline.overrun else scored


def _pointwise_scores(fit: Any) -> tuple[Array, Array]:
    """Each distinct assessor's log probability given all the others, and her count.

    It is found by importance sampling. The WAIC estimates the same, but rewards the rare draws in
    which a spare cluster sits on an outlier, and so finds groups where there are none.
    """
    logs, counts = fit.pointwise_log_likelihood()
    if not fit.converged:
        # Chains in different modes would pass for a vague posterior, so only the best one counts.
        owners = np.arange(len(logs)) * fit.settings.chains // len(logs)
        best = max(np.unique(owners), key=lambda c: (logs[owners == c].mean(axis=0) * counts).sum())
        logs = logs[owners == best]
    least = logs.min(axis=0)
    return least - np.log(np.exp(least - logs).mean(axis=0)), counts
