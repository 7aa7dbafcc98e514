"""`preflearn update`."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import preflearn
from preflearn.cli import interruptions
from preflearn.cli.delivery import Delivery, Several
from preflearn.cli.fitting import work_until
from preflearn.cli.output import Output
from preflearn.cli.reading import COUNTED_TWICE, Reading, is_saved_fit, name_of
from preflearn.cli.sampling import Effort
from preflearn.cli.saving import resume_advice
from preflearn.errors import DataError

if TYPE_CHECKING:
    from preflearn.data import Data, Preferences
    from preflearn.results.result import Result
    from preflearn.workflows.grading import Grades


@runtime_checkable
class _Updatable(Protocol):
    def update(self, more_data: "Data", **settings: Any) -> "Result": ...


def update(
    saved: str,
    /,
    *files: str,
    reading: Reading = Reading(),
    effort: Effort = Effort(),
    output: Output = Output(),
) -> int:
    """Add new data to a saved fit.

    The saved fit is replaced, unless --out names another. If the command fails or is interrupted,
    the fit is left as it was. Settings that are not given stay as they were, except that it gets
    at least the usual 600 seconds.

    For example:

        preflearn update league.fit week-12.csv
        preflearn update survey.fit late.xlsx --out all.fit --report all.html

    Args:
        saved: A fit that --out saved.
        files: The new data alone (- for standard input). A file whose rows the fit already has
            is refused, unless --again is given.
    """
    if not files:
        raise ValueError(f"Name the new data too: preflearn update {saved} FILE.")
    for file in files:
        if is_saved_fit([file]):
            raise ValueError(f"{file} is a saved fit. The fit comes first, and then the new data.")
    output = output.replacing_fit(saved)
    output.check(files)
    delivery = Delivery(output, saved)
    delivery.saving.put_last(saved)
    with ExitStack() as lock:
        try:
            lock.enter_context(delivery.saving.alone())
            updated = _updated(saved, files, reading, effort, delivery)
            # Whatever can fail comes before the fit is replaced: a failed command is run again.
            overview = delivery.show(updated)
            interruptions.pass_point_of_no_return()
            delivery.saving.save(updated)
        except BaseException as error:
            error.add_note(f"Nothing was added: {saved} is as it was.")
            raise
    if not overview.converged:
        output.note("The new data are in the saved fit, so do not add them again.")
    return delivery.status(updated, overview)


def _updated(
    saved: str, files: Sequence[str], reading: Reading, effort: Effort, delivery: Delivery
) -> "Result | Grades":
    from preflearn.deadline import INTERRUPTED
    from preflearn.results import Fit
    from preflearn.workflows.grading import Grades

    deadline = effort.start_clock()
    loaded = preflearn.load(saved)
    is_one_class = isinstance(loaded, Grades) and loaded.by is None
    result: Result = loaded.fit if is_one_class else loaded
    if isinstance(result, Several) or not isinstance(result, _Updatable):
        raise ValueError(
            f"{saved} cannot be updated: only one posterior, one class's grades or a recommender "
            "can. Fit the old and the new data together."
        )
    if isinstance(result, Fit):
        settings = effort.going_on_from(result)
    else:
        settings = effort.taken_by(result.update, result.title)
    batches = [_read_batch(result, file, reading, effort) for file in files]
    if not reading.again:
        for file, batch in zip(files, batches, strict=True):
            _refuse_known(batch, file, result, saved)
    reading.refuse_repeats(files, batches)
    delivery.saving.choose_columns([result.data, *batches])
    updated = work_until(deadline, lambda: result.update(batches, **settings))
    if isinstance(updated, Fit) and updated.run.stopped == INTERRUPTED:
        raise KeyboardInterrupt
    return loaded.with_fits([updated]) if is_one_class else updated


def _read_batch(result: "Result", file: str, reading: Reading, effort: Effort) -> "Preferences":
    try:
        return reading.read_beside(result.data, file, effort)
    except DataError as error:
        raise DataError(f"{file}: {error}") from None


def _refuse_known(batch: "Preferences", file: str, result: "Result", saved: str) -> None:
    from preflearn.data.overlap import first_repeated
    from preflearn.results import Fit

    parts = result.data.parts
    if (number := first_repeated(batch, parts)) is None:
        return
    message = (
        f"{saved} already has rows of {name_of(file)}, in batch {number + 1} of {len(parts)} "
        f"({parts[number].describe()}). {COUNTED_TWICE}"
    )
    if isinstance(result, Fit) and not result.converged:
        message += f"\nThat batch is in, but the fit has not converged. {resume_advice(saved)}"
    raise DataError(message)
