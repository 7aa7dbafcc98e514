"""`--at`: the period, or the values of the covariates, that a fit is to answer for."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from preflearn.cli.flags import listed_in

if TYPE_CHECKING:
    from preflearn.data import Data
    from preflearn.models.base import Model
    from preflearn.results.result import Result

_CANNOT_MOVE = "--at is for one fit of a dynamic model, or of one with --assessor-covariates."
_FORECAST = "next"


@runtime_checkable
class _HasCovariates(Protocol):
    def effects(self) -> object: ...

    def at(self, covariates: Mapping[str, str], /) -> "Result": ...


def moved_to(result: object, at: str) -> "Result":
    from preflearn.results.over_time import OverTime

    if isinstance(result, OverTime):
        return result.forecast() if at == _FORECAST else result.at(at)
    if isinstance(result, _HasCovariates):
        return result.at(_values(at))
    raise ValueError(_CANNOT_MOVE)


def check_at(model: "Model", data: "Data", at: str) -> None:
    """Refuse what `moved_to` would, before the work of fitting."""
    from preflearn.data import Dataset
    from preflearn.data.periods import Periods
    from preflearn.models.scores.predictors.covariates import Context

    options = vars(model)
    if covariates := options.get("assessor_covariates"):
        Context.of(Dataset(data), covariates).at(_values(at))
    elif "period" not in options:
        raise ValueError(_CANNOT_MOVE)
    elif at != _FORECAST:
        Periods.of(Dataset(data), options["period"]).position(at)


def _values(text: str) -> dict[str, str]:
    entries = [entry.partition("=") for entry in listed_in([text])]
    if not entries or not all(equals for _, equals, _ in entries):
        raise ValueError(f"--at needs NAME=VALUE, as in age=30, not {text!r}.")
    return {name.strip(): value.strip() for name, _, value in entries}
