"""`preflearn compare`."""

from typing import TYPE_CHECKING, Literal

import preflearn
from preflearn.cli.delivery import delivering, fit_of
from preflearn.cli.flags import given
from preflearn.cli.modelling import Modelling, model_class
from preflearn.cli.output import Form, Output
from preflearn.cli.reading import Reading, is_saved_fit
from preflearn.cli.sampling import Effort, Scheduler
from preflearn.cli.status import DONE

if TYPE_CHECKING:
    from preflearn.models.base import Model


def compare(
    file: str,
    /,
    *,
    model: list[str] | None = None,
    holdout: Literal["assessors", "pairs", "cells", "next", "latest", "recent"] | None = None,
    folds: int = 5,
    measure: str | None = None,
    k: int | None = None,
    seed: int | None = None,
    min_ess: float = 100,
    max_seconds: float | None = None,
    threads: int | None = None,
    scheduler: Scheduler = None,
    reading: Reading = Reading(),
    output: Output = Output(),
) -> int:
    """Find which model best predicts data that it has not seen, and how surely.

    For example:

        preflearn compare pairs.csv
        preflearn compare rankings.csv --model mallows:distance=kendall --model plackett-luce

    Args:
        file: The data (- for standard input).
        model: A model to try, with any options after colons; may be repeated. By default, those
            that suit the data.
        holdout: What is hidden from the fits. By default, what suits the kind of data.
        folds: In how many turns.
        measure: What sets the order, such as log_likelihood, pair_accuracy, rmse or ndcg.
        k: The length of the lists for ratings and clicks, or how many next items are hidden.
        seed: Gives the same result on every run.
        min_ess: The effective sample size that each fit must reach.
        max_seconds: For the whole comparison; by default each model gets 60. A model whose share
            runs out is marked.
        threads: By default, one for each core.
        scheduler: The address of a Dask scheduler, whose workers then do the work.
    """
    output.refuse([Form.FIT, Form.REPORT, Form.FIGURE], "a comparison has only tables.")
    models = None if model is None else {text: _named_model(text) for text in model}
    effort = Effort(min_ess=min_ess, max_seconds=max_seconds, threads=threads, executor=scheduler)
    with delivering(output, [file]) as delivery:
        data = (
            fit_of(preflearn.load(file)).data
            if is_saved_fit([file])
            else reading.read(file, effort)
        )
        standings = preflearn.compare(
            data,
            models,
            holdout=holdout,
            folds=folds,
            measure=measure,
            k=k,
            seed=seed,
            **given(effort),
        )
        overview = standings.overview_to_share(output.people)
        delivery.write_tables(overview)
        delivery.print(overview)
    return DONE


def _named_model(text: str) -> "Model":
    name, *options = text.split(":")
    return Modelling(set=options).build(model_class(name))
