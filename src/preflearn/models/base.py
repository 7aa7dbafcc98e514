"""What all models share, and the one `fit` of the Bayesian ones."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import fields
from typing import Any, ClassVar, Generic, TypeVar

from preflearn.data import Data, Dataset
from preflearn.errors import DataError
from preflearn.inference import Run, Settings, seed_or_random
from preflearn.inference.executors import Workers
from preflearn.results import Estimate, Fit, Posterior
from preflearn.results.checks import Claims
from preflearn.results.result import Result

FitType = TypeVar("FitType", bound=Fit)


class Model:
    """A subclass is a `dataclass(frozen=True, repr=False)` of options, checked on creation."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    # Any other model gets each task as a ranking of its items.
    takes_choices: ClassVar[bool] = False

    def check_teams(self, data: Dataset) -> None:
        """Refuse teams, of which most models would see only the first members."""
        if data.has_teams:
            raise DataError(
                f"{self!r} takes no teams. One group of BradleyTerry, Thurstone or PlackettLuce "
                "does, and so do their dynamic forms."
            )

    @property
    def estimate_type(self) -> type[Estimate]:
        """The class of its answer without a posterior."""
        return Estimate

    @property
    def result_types(self) -> tuple[type[Result], ...]:
        """The classes of its results, from which a saved fit's tag picks one."""
        return (self.estimate_type,)

    def claims(self, result: Fit | Estimate) -> Claims:
        """What one of its results says about the answers besides their order, for `check`."""
        return Claims()

    def __repr__(self) -> str:
        """The call that makes this model, without the options that are at their defaults."""
        shown = {field: repr(getattr(self, field.name)) for field in fields(self)}
        given = [
            f"{field.name}={text}" for field, text in shown.items() if text != repr(field.default)
        ]
        return f"{type(self).__name__}({', '.join(given)})"

    def _dataset(self, data: Data) -> Dataset:
        dataset = Dataset(data) if self.takes_choices else Dataset(data).with_choices_ranked()
        self.check_teams(dataset)
        if not dataset.attributes and len(dataset.items) < 2:
            raise DataError("Preferences need at least two items, and the data have one.")
        return dataset


class BayesianModel(Model, ABC, Generic[FitType]):
    """A model whose posterior the chain runner samples."""

    fit_type: type[FitType]

    @property
    def result_types(self) -> tuple[type[Result], ...]:
        return (self.fit_type, self.estimate_type)

    @abstractmethod
    def posterior(self, data: Dataset) -> Posterior:
        """The model together with these data. It does its work only when that is needed."""

    def fit(
        self,
        data: Data,
        seed: int | None = None,
        chains: int = 4,
        min_ess: float = 400,
        max_seconds: float = 600,
        threads: int | None = None,
        executor: Workers | None = None,
    ) -> FitType:
        """Sample the posterior until the chains have converged.

        Args:
            data: One kind of data, or a list of several from the same assessors.
            seed: Gives the same draws on any number of threads or workers.
            chains: How many chains start from different places.
            min_ess: The effective sample size that every parameter and rank must reach.
            max_seconds: When to give up, set-up included. Compiling does not count.
            threads: How many chains run at once; by default, one for each core.
            executor: Where to run them instead: a `concurrent.futures.Executor`, or a Dask
                client or the address of its scheduler.

        Raises:
            NotConverged: If the time runs out, or on Ctrl-C. Its `fit` can be resumed.
        """
        settings = Settings(seed_or_random(seed), chains, min_ess, max_seconds, threads, executor)
        return self.fit_type.sample(self.posterior(self._dataset(data)), Run.new(settings))


class UnitAwareModel(BayesianModel[FitType]):
    """A model whose intervals allow for rows that belong together; see `data.units`."""

    def fit(
        self,
        data: Data,
        seed: int | None = None,
        chains: int = 4,
        min_ess: float = 400,
        max_seconds: float = 600,
        threads: int | None = None,
        executor: Workers | None = None,
        *,
        errors_by: Iterable[Hashable] | Hashable | None = None,
    ) -> FitType:
        """Sample until the chains have converged. The other options are those of any model.

        Args:
            errors_by: A column or a list of them ("assessor" is one), whose rows are not
                independent; `[]` says that all rows are. By default it follows from the data.
        """
        dataset = Dataset(data).with_errors_by(errors_by)
        return super().fit(dataset, seed, chains, min_ess, max_seconds, threads, executor)
