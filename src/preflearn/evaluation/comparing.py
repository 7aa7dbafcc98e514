"""Fit several models to the same folds, and test each on what it did not see."""

import inspect
from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple

from preflearn.data import Clicks, Data, Preferences, Rankings, Ratings
from preflearn.deadline import Deadline, OutOfTime
from preflearn.errors import NotConverged, check_choice
from preflearn.evaluation.baseline import Baseline
from preflearn.evaluation.budget import Budget
from preflearn.evaluation.candidates import BASELINE, named_models, suitable_models
from preflearn.evaluation.measures import MEASURES, list_length, score
from preflearn.evaluation.splits import Split, holdout_for, next_count, single_part
from preflearn.evaluation.splits import holdout as make_splits
from preflearn.evaluation.standings import OUT_OF_TIME, Standings, Trial
from preflearn.inference import Settings, seed_or_random, thread_count
from preflearn.inference.executors import Courier, Workers
from preflearn.inference.progress import ProgressBar

_SECONDS_A_MODEL = 60
_POLL_SECONDS = 0.1


def compare(
    data: Data,
    models: Any = None,
    *,
    holdout: str | None = None,
    folds: int = 5,
    measure: str | None = None,
    k: int | None = None,
    seed: int | None = None,
    min_ess: float = 100,
    max_seconds: float | None = None,
    threads: int | None = None,
    executor: Workers | None = None,
) -> Standings:
    """Rank models by how well they predict held-out data, beside a naive baseline.

    Args:
        models: A list, or a dict by name. By default, those that suit the data.
        holdout, folds: What is hidden, as for `preflearn.holdout`.
        measure: What sets the order. By default, the most informative that every model has.
        k: The length of the lists for ratings and clicks, or how many next items are hidden.
        seed: Gives the same result on any threads or executor, if every fit converges.
        min_ess: For each fit. Predictions need fewer draws than intervals do.
        max_seconds: For the whole comparison; by default each model gets 60. A model whose share
            runs out is marked.
        threads, executor: How many fits run at once, or a `concurrent.futures.Executor` for them.

    Raises:
        NotConverged: If the time runs out before any model has been tested.

    Example:
        >>> import preflearn as pf
        >>> clicks = pf.simulate.clicks(300, 60, seed=1)
        >>> pf.compare(clicks, [pf.MatrixFactorization()], seed=1).best
        'MatrixFactorization()'
    """
    part = single_part(data)
    seed = seed_or_random(seed)
    limit = _SECONDS_A_MODEL if max_seconds is None else max_seconds
    Settings(seed, min_ess=min_ess, max_seconds=limit, threads=threads, executor=executor)
    by = holdout_for(part, holdout)
    if measure is not None:
        check_choice("measure", measure, MEASURES)
    if k is not None and by != "next" and not isinstance(part, Ratings | Clicks):
        raise ValueError('k is the length of a list, for ratings, clicks and holdout="next".')
    next_items = by == "next"
    if isinstance(part, Rankings) and next_items:
        k = next_count(part, k)
    else:
        k = list_length(part.n_items, k)
    named, notes = suitable_models(part, by) if models is None else (named_models(models), ())
    splits = make_splits(part, by, folds, k=k if next_items else None, seed=seed)
    cores = thread_count(threads)
    budget = Budget(max_seconds, _SECONDS_A_MODEL / len(splits), cores)
    threads_a_fit = 1 if executor else max(1, cores // (len(named) * len(splits)))
    test = _Test(seed, min_ess, threads_a_fit, k, next_items)
    # The baseline comes first, since no table can do without it.
    jobs = [(model, split) for model in [Baseline, *named.values()] for split in splits]
    done = iter(_run_all(test, jobs, budget, cores, executor))
    baseline = [next(done) for _ in splits]
    trials = {name: [next(done) for _ in splits] for name in named}
    if OUT_OF_TIME in baseline or all(OUT_OF_TIME in each for each in trials.values()):
        raise NotConverged(f"{budget.deadline.reason} before any model was tested on every fold.")
    trials[BASELINE] = baseline
    return Standings(part, by, splits, named, trials, measure, k, seed, notes)


class _Test(NamedTuple):
    """How every model is fitted and scored."""

    seed: int
    min_ess: float
    threads: int
    k: int
    next_items: bool

    def trial(self, model: Any, split: Split, seconds: float, deadline: Deadline) -> Trial:
        options = {
            "seed": self.seed,
            "min_ess": self.min_ess,
            "threads": self.threads,
            "max_seconds": seconds,
            # It is each model's own posterior whose predictions are compared.
            "errors_by": [],
        }
        accepted = inspect.signature(model.fit).parameters
        given = {name: value for name, value in options.items() if name in accepted}
        try:
            with deadline.applied():
                fit, converged = _fit(model, split.train, given)
                scores = score(fit, split.test, self.k, next_items=self.next_items)
        except OutOfTime:
            return OUT_OF_TIME
        except (ValueError, NotImplementedError) as error:
            return Trial(None, failure=str(error) or "It cannot use these data.")
        # After an overrun, predictions may have been cut short.
        return OUT_OF_TIME if deadline.overrun else Trial(scores, converged)


def _fit(model: Any, data: Preferences, options: dict[str, Any]) -> tuple[Any, bool]:
    """The result, and whether it converged."""
    try:
        return model.fit(data, **options), True
    except NotConverged as error:
        return error.fit, False


def _run_all(
    test: _Test, jobs: list[tuple[Any, Split]], budget: Budget, cores: int, executor: Workers | None
) -> list[Trial]:
    """The trial of each job, in order."""
    deadline = budget.deadline
    trials = [OUT_OF_TIME] * len(jobs)
    waiting = deque(enumerate(jobs))
    running: dict[Future[Trial], int] = {}
    # On our own threads a job waits here, so that it gets the time that earlier ones left.
    at_once = cores if executor is None else len(jobs)
    pool = ThreadPoolExecutor(cores)
    courier = Courier(executor or pool, deadline=deadline)
    try:
        with ProgressBar("Comparing") as bar:
            while running or (waiting and not deadline.passed):
                while waiting and len(running) < at_once and not deadline.passed:
                    seconds = budget.seconds_for(len(waiting) if executor is None else len(jobs))
                    number, job = waiting.popleft()
                    running[courier.submit(test.trial, *job, seconds, deadline)] = number
                for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                    trials[running.pop(future)] = courier.result(future)
                courier.check_workers()
                if deadline.overrun and not courier.may_be_compiling:
                    break
                finished = len(jobs) - len(waiting) - len(running)
                bar.show(finished / len(jobs), f"{finished} of {len(jobs)} fits")
    except BaseException:
        deadline.stop()
        raise
    finally:
        for future in running:
            future.cancel()
        pool.shutdown(wait=False)
    return trials
