"""`preflearn fit`."""

import os
from dataclasses import dataclass, replace
from typing import Any

from cyclopts import Group, Parameter

import preflearn
from preflearn.cli.fitting import cluster_choice, fitted, kept, open_saved, read_and_choose
from preflearn.cli.modelling import Modelling, Sampling
from preflearn.cli.output import Output
from preflearn.cli.reading import Reading, listed_in

_NOT_DYNAMIC = "--at is for one fit of a dynamic model, or of one with --assessor-covariates."


@Parameter(name="*", group=Group("The analysis", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class Analysis:
    """
    Args:
        by: A column whose values are segments, to be fitted apart and set side by side.
        mle: Find the maximum-likelihood estimate instead of the posterior.
        errors_by: With --mle, a column (or assessor) whose rows need not be independent.
        at: For a dynamic model, the period to answer for, or next for a forecast. With
            --assessor-covariates, their values, as in age=30,region=north.
    """

    by: str | None = None
    mle: bool = False
    errors_by: str | None = None
    at: str | None = None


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
    if analysis.by is not None:
        output.check(files, ["fit"], "--by makes several fits. Write tables or a report.")
    output.check(files)
    result = open_saved(files, replace(analysis, at=None), reading, modelling, sampling)
    if result is None:
        if analysis.by is not None:
            if len(files) > 1:
                raise ValueError("--by takes one file.")
            reading = replace(reading, columns=[*(reading.columns or ()), f"segment={analysis.by}"])
        data, model = read_and_choose(files, reading, modelling, output, sampling)
        if (analysis.mle or not hasattr(model, "posterior")) and any(map(os.path.isdir, files)):
            # The cluster has done its part, which was to count the rows.
            sampling = replace(sampling, executor=None)
        if analysis.at is not None:
            _check_at(model, data, analysis)
        result = _analyse(data, model, analysis, modelling, sampling, output)
    if analysis.at is not None and hasattr(result, "effects"):
        result = result.at(_values(analysis.at))
    elif analysis.at is not None:
        if not hasattr(result, "forecast"):
            raise ValueError(_NOT_DYNAMIC)
        result = result.forecast() if analysis.at == "next" else result.at(analysis.at)
    return output.deliver(result, files[0])


def _values(text: str) -> dict[str, str]:
    entries = [entry.partition("=") for entry in listed_in([text])]
    if not entries or not all(equals for _, equals, _ in entries):
        raise ValueError(f"--at needs NAME=VALUE, as in age=30, not {text!r}.")
    return {name.strip(): value.strip() for name, _, value in entries}


def _check_at(model: Any, data: Any, analysis: Analysis) -> None:
    """Refuse --at before the work of fitting."""
    from preflearn.data import Dataset
    from preflearn.data.periods import Periods
    from preflearn.models.scores.predictors.covariates import Context

    if (names := getattr(model, "assessor_covariates", ())) and analysis.by is None:
        Context.of(Dataset(data), names).at(_values(analysis.at or ""))
        return
    if not hasattr(model, "period") or analysis.by is not None:
        raise ValueError(_NOT_DYNAMIC)
    if analysis.at != "next":
        Periods.of(Dataset(data), model.period).position(analysis.at)


def _analyse(
    data: Any,
    model: Any,
    analysis: Analysis,
    modelling: Modelling,
    sampling: Sampling,
    output: Output,
) -> Any:
    name = type(model).__name__
    if analysis.errors_by is not None and not analysis.mle:
        raise ValueError("--errors-by is for the standard errors of --mle.")
    if modelling.clusters == "auto" and (analysis.mle or analysis.by is not None):
        raise ValueError("With --mle or --by, give --clusters a number.")
    if analysis.by is not None:
        if analysis.mle:
            raise ValueError("--by compares posteriors, so cannot go with --mle.")
        settings = sampling.taken_by(model.fit, name)
        by = data.covariates.iloc[:, 0]
        return kept(lambda: preflearn.fit_segments(data, by, model, **settings))
    if modelling.clusters == "auto":
        return cluster_choice(model, data, modelling, sampling)
    if not analysis.mle:
        return fitted(model, data, modelling, sampling, output)
    if not hasattr(model, "mle"):
        raise ValueError(f"{name} has no maximum-likelihood estimate. Leave out --mle.")
    settings = sampling.taken_by(model.mle, "--mle")
    if analysis.errors_by is not None:
        if not hasattr(model, "win_probability"):
            raise ValueError(f"--errors-by is for score models, and {name} is not one.")
        settings["cluster"] = analysis.errors_by
    return model.mle(data, **settings)
