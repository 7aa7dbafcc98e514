"""From files and flags to a result, for every command that fits a model."""

from collections.abc import Callable, Sequence
from typing import Any

import preflearn
from preflearn.cli.modelling import Effort, Modelling, Sampling, flag, given
from preflearn.cli.output import Output
from preflearn.cli.reading import Reading, is_saved_fit
from preflearn.errors import NotConverged


def open_saved(files: Sequence[str], *flags: Any) -> Any:
    """The saved fit that `files` names, or None if they are data. It takes none of `flags`."""
    if not files:
        raise ValueError("Name a file of data, or - for standard input.")
    if not is_saved_fit(files):
        return None
    for name in (name for group in flags for name in given(group)):
        raise ValueError(f"{flag(name)} is for fitting data, and {files[0]} is already a fit.")
    return preflearn.load(files[0])


def kept(work: Callable[[], Any]) -> Any:
    """The result of the work, also if it was stopped before it converged."""
    try:
        return work()
    except NotConverged as error:
        if error.fit is None:
            raise
        return error.fit


def cluster_choice(model: Any, data: Any, modelling: Modelling, sampling: Sampling) -> Any:
    """What `--clusters auto` finds."""
    cap = [] if modelling.max_clusters is None else [modelling.max_clusters]
    return kept(lambda: preflearn.choose_clusters(data, model, *cap, **given(sampling)))


def fitted(model: Any, data: Any, modelling: Modelling, sampling: Sampling, output: Output) -> Any:
    """The posterior, or for a model that has none, its one answer."""
    if modelling.clusters == "auto":
        choice = cluster_choice(model, data, modelling, sampling)
        output.note(choice.verdict)
        return choice.best
    settings = sampling.taken_by(model.fit, type(model).__name__)
    return kept(lambda: model.fit(data, **settings))


def read_and_choose(
    files: Sequence[str],
    reading: Reading,
    modelling: Modelling,
    output: Output,
    effort: Effort = Effort(),
    **wanted: Any,
) -> tuple[Any, Any]:
    """The data, and the model for them."""
    data = reading.read_all(files, effort)
    model, reason = modelling.choose(data, **wanted)
    output.note(reason and f"{reason} Use --model for another.")
    return data, model
