"""From files and flags to a result, for every command that fits a model."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

import preflearn
from preflearn.cli.delivery import Delivery, Derived, delivering, fit_of, fits_of
from preflearn.cli.flags import Flags, flag, given
from preflearn.cli.modelling import Chooser, Modelling
from preflearn.cli.output import Output
from preflearn.cli.reading import Reading, is_saved_fit
from preflearn.cli.sampling import Sampling
from preflearn.errors import NotConverged

if TYPE_CHECKING:
    from preflearn.data import Data
    from preflearn.deadline import Deadline
    from preflearn.evaluation.cluster_choice import ClusterChoice
    from preflearn.models.base import Model
    from preflearn.results.result import Result

Outcome = TypeVar("Outcome")


class _Fittable(Protocol):
    """Every model has `fit`, each with settings of its own."""

    def fit(self, data: "Data", **settings: Any) -> "Result": ...


@dataclass(frozen=True)
class Job:
    """A command that fits its files, or opens the saved fit that stands in their place."""

    files: Sequence[str]
    reading: Reading
    modelling: Modelling
    sampling: Sampling
    delivery: Delivery
    deadline: "Deadline"

    def saved_fit(self, refused: Sequence[Flags] | None = None) -> "Result | None":
        """As `saved`, with the fit that any grades or segments come from."""
        saved = self.saved(refused)
        return None if saved is None else fit_of(saved)

    def saved(self, refused: Sequence[Flags] | None = None) -> "Result | Derived | None":
        """None if the files are data.

        Args:
            refused: The flags that have no meaning for a saved fit; by default, all the job's.
        """
        if not is_saved_fit(self.files):
            return None
        if refused is None:
            refused = [self.reading, self.modelling, self.sampling]
        if names := [name for group in refused for name in given(group)]:
            raise ValueError(
                f"{flag(names[0])} is for fitting data, and {self.files[0]} is already a fit."
            )
        result: Result | Derived = preflearn.load(self.files[0])
        self.delivery.saving.choose_columns(fits_of(result)[0].data)
        return result

    def read(self) -> "Data":
        data = self.reading.read_all(self.files, self.sampling)
        self.delivery.saving.choose_columns(data)
        self.show_first_answer(data)
        return data

    def show_first_answer(self, data: "Data") -> None:
        """A scale that was read the wrong way round shows here at a glance."""
        from preflearn.data import Preferences
        from preflearn.io.reading.gist import first_answer

        for part in data if isinstance(data, Sequence) else [data]:
            if isinstance(part, Preferences) and (answer := first_answer(part)):
                self.delivery.output.note(answer)

    def model_for(
        self, data: "Data", default: Chooser | None = None, *, usual: str = "", mle: bool = False
    ) -> "Model":
        model, reason = self.modelling.choose(data, default, usual=usual, mle=mle)
        if reason:
            self.delivery.output.note(f"{reason} Use --model for another.")
        return model

    def fit(self, model: "Model", data: "Data", **options: Any) -> "Result":
        """The posterior, or for a model that has none, its one answer."""
        if self.modelling.clusters == "auto":
            choice = self.choose_clusters(model, data)
            self.delivery.output.note(choice.verdict)
            return cast("Result", choice.best)
        fit = cast(_Fittable, model).fit
        settings = self.sampling.taken_by(fit, type(model).__name__) | options
        with self.delivery.saving.checkpoints():
            return work_until(self.deadline, lambda: fit(data, **settings))

    def choose_clusters(
        self, model: "Model", data: "Data", one_group: "Model | None" = None
    ) -> "ClusterChoice":
        """What `--clusters auto` finds."""
        settings = given(self.sampling)
        settings["one_group"] = one_group
        if self.modelling.max_clusters is not None:
            settings["max_clusters"] = self.modelling.max_clusters
        with self.delivery.saving.checkpoints():
            return work_until(
                self.deadline, lambda: preflearn.choose_clusters(data, model, **settings)
            )


@contextmanager
def fitting(
    files: Sequence[str], reading: Reading, modelling: Modelling, sampling: Sampling, output: Output
) -> Iterator[Job]:
    """A job whose outputs are checked and locked, and whose time has begun to run."""
    with delivering(output, files) as delivery:
        yield Job(files, reading, modelling, sampling, delivery, sampling.start_clock())


def work_until(deadline: "Deadline", work: Callable[[], Outcome]) -> Outcome:
    """The result of the work, also if it was stopped before it converged."""
    try:
        return deadline.call(work)
    except NotConverged as error:
        if error.fit is None:
            raise
        return cast(Outcome, error.fit)
