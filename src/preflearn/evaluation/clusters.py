"""Fit a mixture with each number of clusters, side by side."""

import math
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Data, Dataset
from preflearn.deadline import Deadline
from preflearn.errors import NotConverged, check_whole
from preflearn.evaluation.cluster_choice import Candidate, ClusterChoice
from preflearn.inference import Run, Settings, run_chains, seed_or_random, thread_count
from preflearn.inference.executors import Workers, wake
from preflearn.inference.mixtures import TooFewAssessors
from preflearn.inference.optimize import one_blas_thread
from preflearn.inference.progress import ProgressBar
from preflearn.models.mallows import Mallows
from preflearn.models.scores import PlackettLuce

MOST_CLUSTERS = 100
_LONGER = 4


class Crew(NamedTuple):
    pool: ThreadPoolExecutor
    deadline: Deadline


def choose_clusters(
    data: Data,
    model: Any = None,
    max_clusters: int = 6,
    *,
    seed: int | None = None,
    chains: int = 4,
    min_ess: float = 300,
    max_seconds: float = 40,
    threads: int | None = None,
    executor: Workers | None = None,
) -> ClusterChoice:
    """Fit 1 to `max_clusters` clusters, score each count, and recommend one.

    Args:
        model: `Mallows()` by default, or a `PlackettLuce`. Its options other than `clusters`
            are kept.
        max_seconds: For each count. One whose time runs out is marked, and the others go on. If
            it is the recommended one, it then gets four times as long.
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
    model = Mallows() if model is None else model
    if isinstance(model, type) or not hasattr(model, "clusters"):
        raise ValueError(f"Clusters need a model such as Mallows() or PlackettLuce(), not {model}.")
    if isinstance(model, PlackettLuce):
        # The mixtures' options must hold for one cluster too, or the scores would not compare.
        model = replace(replace(model, clusters=2), ties="unordered")
    check_whole("max_clusters", max_clusters, most=MOST_CLUSTERS)
    settings = Settings(seed_or_random(seed), chains, min_ess, max_seconds, threads, executor)
    if executor is not None:
        wake(executor)
    dataset, cores = model._dataset(data), thread_count(threads)
    futures: list[Future[Candidate | None]] = []
    with (
        one_blas_thread(),
        ThreadPoolExecutor(cores) as pool,
        ThreadPoolExecutor(max_clusters if executor else cores) as leaders,
    ):
        crew = Crew(pool, Deadline(math.inf))
        try:
            for count in range(1, max_clusters + 1):
                weight_prior = model.weight_prior if count > 1 else 1
                each = replace(model, clusters=count, weight_prior=weight_prior)
                futures.append(leaders.submit(_first_try, each, dataset, settings, crew))
            _await(futures)
            choice, retried = _choice(futures, max_clusters), set()
            # Better figures may move the recommendation to a count that has not had its turn.
            while not choice.best.converged and choice.clusters not in retried:
                retried.add(choice.clusters)
                again = leaders.submit(_second_try, choice.best, crew)
                _await([again])
                futures[choice.clusters - 1] = again
                choice = _choice(futures, max_clusters)
            return choice
        except KeyboardInterrupt:
            finished = [future for future in futures if future.done()]
            if not futures or futures[0] not in finished:
                raise
        finally:
            crew.deadline.stop()
    choice = _choice(finished, max_clusters, interrupted=True)
    raise NotConverged("The comparison was interrupted. The error's fit has what is done.", choice)


def _await(futures: list["Future[Candidate | None]"]) -> None:
    with ProgressBar("Counts of clusters") as bar:
        while True:
            done, waiting = wait(futures, timeout=0.2)
            for future in done:
                future.result()
            if not waiting:
                return
            bar.show(len(done) / len(futures), f"{len(done)} of {len(futures)} fitted")


def _choice(
    futures: list["Future[Candidate | None]"], cap: int, *, interrupted: bool = False
) -> ClusterChoice:
    candidates = [each for future in futures if (each := future.result()) is not None]
    return ClusterChoice(candidates, cap, interrupted)


def _first_try(model: Any, data: Dataset, settings: Settings, crew: Crew) -> Candidate | None:
    if crew.deadline.stopped:
        return None
    try:
        return _candidate(model.posterior(data), Run.new(settings), crew)
    except TooFewAssessors:
        return None


def _second_try(fit: Any, crew: Crew) -> Candidate | None:
    settings = replace(fit.settings, max_seconds=_LONGER * fit.settings.max_seconds)
    return _candidate(fit.posterior, fit.run.continued(settings), crew)


def _candidate(posterior: Any, run: Run, crew: Crew) -> Candidate | None:
    run = crew.deadline.call(run_chains, posterior, run, pool=crew.pool)
    if crew.deadline.stopped:
        return None
    fit = posterior.model.fit_type(posterior, run)
    if fit.n_clusters > 1 and all(chain.state is None for chain in run.chains):
        return Candidate(fit, None, None, None)
    return Candidate(fit, fit.within_distance(), *_pointwise_scores(fit))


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
