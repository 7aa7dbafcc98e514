"""`preflearn fit`."""

import inspect
import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from cyclopts import Group, Parameter

import preflearn
from preflearn.cli.delivery import Derived
from preflearn.cli.fitting import Job, fitting, work_until
from preflearn.cli.flags import given, listed_in
from preflearn.cli.modelling import Modelling
from preflearn.cli.moments import check_at, moved_to
from preflearn.cli.output import Output
from preflearn.cli.reading import Reading
from preflearn.cli.sampling import Sampling

if TYPE_CHECKING:
    from preflearn.data import Data
    from preflearn.models.base import Model
    from preflearn.results.result import Result


@runtime_checkable
class _HasEstimate(Protocol):
    def mle(self, data: "Data", **settings: Any) -> "Result": ...


@Parameter(name="*", group=Group("The analysis", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class Analysis:
    """
    Args:
        by: A column whose values are segments, to be fitted apart and set side by side.
        mle: Find the maximum-likelihood estimate instead of the posterior.
        errors_by: Columns (assessor is one) whose rows are not independent, or none. By default
            they follow from the data.
        at: For a dynamic model, the period to answer for, or next for a forecast. With
            --assessor-covariates, their values, as in age=30,region=north.
    """

    by: str | None = None
    mle: bool = False
    errors_by: list[str] | None = None
    at: str | None = None

    @property
    def unit_columns(self) -> list[str] | None:
        """`errors_by` as Python takes it."""
        if self.errors_by is None:
            return None
        return [] if self.errors_by == ["none"] else listed_in(self.errors_by)


def fit(
    *files: str,
    analysis: Analysis = Analysis(),
    reading: Reading = Reading(),
    modelling: Modelling = Modelling(),
    sampling: Sampling = Sampling(),
    output: Output = Output(),
) -> int:
    """Find what the group prefers, and how sure that is.

    For example:

        preflearn fit rankings.csv
        preflearn fit ballots.csv --unranked below --clusters auto
        preflearn fit survey.xlsx --by Region --report survey.html
        preflearn fit battles.csv --out table.csv --out battles.fit

    Args:
        files: A file of data (- for standard input), several from the same assessors, a
            folder of Parquet files, or a saved fit.
    """
    with fitting(files, reading, modelling, sampling, output) as job:
        saved = job.saved([replace(analysis, at=None), reading, modelling, sampling])
        result = _analyse(job, analysis) if saved is None else saved
        if analysis.at is not None:
            result = moved_to(result, analysis.at)
        return job.delivery.deliver(result)


def _analyse(job: Job, analysis: Analysis) -> "Result | Derived":
    from preflearn.models.base import BayesianModel, UnitAwareModel
    from preflearn.models.choice import choose_model

    _check(analysis, job.modelling)
    if analysis.by is not None:
        return _segments(job, analysis.by, analysis.unit_columns)
    data = job.read()
    model = job.model_for(data, mle=analysis.mle)
    samples = isinstance(model, BayesianModel) and not analysis.mle
    if not samples and any(map(os.path.isdir, job.files)):
        # The cluster has done its part, which was to count the rows.
        job = replace(job, sampling=replace(job.sampling, executor=None))
    if analysis.at is not None:
        check_at(model, data, analysis.at)
    if job.modelling.clusters == "auto":
        is_named = job.modelling.model is not None or len(job.modelling.options()) > 1
        return job.choose_clusters(model, data, None if is_named else choose_model(data).model)
    if analysis.mle:
        return _estimate(model, data, job.sampling, analysis.unit_columns)
    if analysis.unit_columns is None:
        return job.fit(model, data)
    if not isinstance(model, UnitAwareModel):
        raise ValueError(f"{type(model).__name__} has no use for --errors-by.")
    return job.fit(model, data, errors_by=analysis.unit_columns)


def _check(analysis: Analysis, modelling: Modelling) -> None:
    if analysis.errors_by is not None and modelling.clusters == "auto":
        raise ValueError("With --errors-by, give --clusters a number.")
    if modelling.clusters == "auto" and (analysis.mle or analysis.by is not None):
        raise ValueError("With --mle or --by, give --clusters a number.")
    if analysis.by is not None and analysis.mle:
        raise ValueError("--by compares posteriors, so cannot go with --mle.")
    if analysis.by is not None and analysis.at is not None:
        raise ValueError("--at is for one fit, and --by makes several.")


def _segments(job: Job, by: str, errors_by: list[str] | None) -> Derived:
    if len(job.files) > 1:
        raise ValueError("--by takes one file.")
    columns = [*(job.reading.columns or ()), f"segment={by}"]
    data = replace(job.reading, columns=columns).read(job.files[0], job.sampling)
    job.show_first_answer(data)
    job.delivery.saving.choose_columns(data)
    # The reader puts the column of segments first.
    segments = next(iter(data.further_columns.values()))
    model = job.model_for(data)
    settings = given(job.sampling)
    settings["errors_by"] = errors_by
    return work_until(
        job.deadline, lambda: preflearn.fit_segments(data, segments, model, **settings)
    )


def _estimate(
    model: "Model", data: "Data", sampling: Sampling, errors_by: list[str] | None
) -> "Result":
    name = type(model).__name__
    if not isinstance(model, _HasEstimate):
        raise ValueError(f"{name} has no maximum-likelihood estimate. Leave out --mle.")
    settings = sampling.taken_by(model.mle, "--mle")
    if errors_by:
        if "cluster" not in inspect.signature(model.mle).parameters:
            raise ValueError(f"--errors-by is for score models, and {name} is not one.")
        if len(errors_by) > 1:
            raise ValueError("With --mle, --errors-by takes one column.")
        settings["cluster"] = errors_by[0]
    return model.mle(data, **settings)
