"""Fit several models to the same folds, and test each on what it did not see."""

import inspect
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import Any

from preflearn.data import Clicks, Data, Rankings
from preflearn.errors import NotConverged, check_choice
from preflearn.evaluation.baseline import Baseline
from preflearn.evaluation.candidates import BASELINE, named_models, suitable_models
from preflearn.evaluation.measures import MEASURES, list_length, score
from preflearn.evaluation.splits import Split, holdout_for, next_count, single_part
from preflearn.evaluation.splits import holdout as make_splits
from preflearn.evaluation.standings import Standings, Trial
from preflearn.inference import Settings, seed_or_random, thread_count
from preflearn.inference.executors import Courier, Workers
from preflearn.inference.progress import ProgressBar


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
    max_seconds: float = 60,
    threads: int | None = None,
    executor: Workers | None = None,
) -> Standings:
    """Rank models by how well they predict held-out data, beside a naive baseline.

    Args:
        models: A list, or a dict by name. By default, those that suit the data.
        holdout, folds: What is hidden, as for `preflearn.holdout`.
        measure: What sets the order. By default, the most informative that every model has.
        k: The length of the lists for clicks, or how many next items are hidden.
        seed: Gives the same result on any threads or executor, if every fit converges.
        min_ess: For each fit. Predictions need fewer draws than intervals do.
        max_seconds: For each model, shared among its folds. If it runs out, the model is marked.
        threads, executor: How many fits run at once, or a `concurrent.futures.Executor` for them.

    Example:
        >>> import preflearn as pf
        >>> clicks = pf.simulate.clicks(300, 60, seed=1)
        >>> pf.compare(clicks, [pf.MatrixFactorization()], seed=1).best
        'MatrixFactorization()'
    """
    part, seed = single_part(data), seed_or_random(seed)
    Settings(seed, min_ess=min_ess, max_seconds=max_seconds, threads=threads, executor=executor)
    by = holdout_for(part, holdout)
    if measure is not None:
        check_choice("measure", measure, MEASURES)
    if k is not None and by != "next" and not isinstance(part, Clicks):
        raise ValueError('k is the length of a list, which only clicks and holdout="next" have.')
    ranked = isinstance(part, Rankings) and by == "next"
    k = (
        next_count(part, k)
        if isinstance(part, Rankings) and ranked
        else list_length(part.n_items, k)
    )
    named, notes = suitable_models(part, by) if models is None else (named_models(models), ())
    splits = make_splits(part, by, folds, k=k if ranked else None, seed=seed)
    n_fits = len(named) * len(splits)
    options = {"seed": seed, "min_ess": min_ess, "max_seconds": max_seconds / len(splits)}
    options["threads"] = 1 if executor else max(1, thread_count(threads) // n_fits)
    futures: dict[str, list[Future[Trial]]] = {}
    with ExitStack() as stack, ProgressBar("Comparing") as bar:
        if executor is None:
            executor = ThreadPoolExecutor(thread_count(threads))
            stack.callback(executor.shutdown, wait=False)
        courier = Courier(executor)
        for name, model in (named | {BASELINE: Baseline}).items():
            futures[name] = [courier.submit(_trial, model, s, options, k, ranked) for s in splits]
            for future in futures[name]:
                stack.callback(future.cancel)
        every = [future for each in futures.values() for future in each]
        while (finished := wait(every, timeout=0.2)).not_done:
            bar.show(len(finished.done) / len(every), f"{len(finished.done)} of {len(every)} fits")
        trials = {name: list(map(courier.result, each)) for name, each in futures.items()}
    return Standings(part, by, splits, named, trials, measure, k, seed, notes)


def _trial(model: Any, split: Split, options: dict[str, Any], k: int, next_items: bool) -> Trial:
    accepted = inspect.signature(model.fit).parameters
    try:
        try:
            given = {name: value for name, value in options.items() if name in accepted}
            fit, converged = model.fit(split.train, **given), True
        except NotConverged as error:
            fit, converged = error.fit, False
        return Trial(score(fit, split.test, k, next_items=next_items), converged)
    except (ValueError, NotImplementedError) as error:
        return Trial(None, failure=str(error) or "It cannot use these data.")
