"""`preflearn trajectories`."""

from typing import TYPE_CHECKING, Literal

from preflearn.cli.delivery import View
from preflearn.cli.fitting import Job, fitting
from preflearn.cli.modelling import Modelling, option_names
from preflearn.cli.output import Output
from preflearn.cli.reading import Reading
from preflearn.cli.sampling import Sampling
from preflearn.errors import check_whole

if TYPE_CHECKING:
    from preflearn.models.base import Model
    from preflearn.results.result import Result


def trajectories(
    *files: str,
    item: list[str] | None = None,
    ahead: int = 0,
    of: Literal["score", "rank"] | None = None,
    reading: Reading = Reading(),
    modelling: Modelling = Modelling(),
    sampling: Sampling = Sampling(),
    output: Output = Output(),
) -> int:
    """Follow each item through time.

    For example:

        preflearn trajectories matches.csv --period year --out paths.csv
        preflearn trajectories saved.fit --item Brazil --item Japan --ahead 4 --out paths.png

    Args:
        files: Data with times, or a saved fit of a dynamic model.
        item: Only this item; may be repeated. Without it, a figure shows the best five.
        ahead: How many periods of forecast to add.
        of: What a figure shows.
    """
    from preflearn.display.table import Table
    from preflearn.results.over_time import OverTime

    check_whole("--ahead", ahead, least=0)
    with fitting(files, reading, modelling, sampling, output) as job:
        result = job.saved_fit() or _fit_over_time(job)
        if not isinstance(result, OverTime):
            raise _not_dynamic(result.model)
        job.delivery.saving.save(result)
        rows = result.trajectories(item, ahead)
        if rows["period"].dtype.kind != "i":
            rows["period"] = rows["period"].astype(str)
        view = View(
            revise=lambda whole: whole.led_by(Table("trajectories", rows)),
            draw=lambda: result.plot.trajectories(item, of=of, ahead=ahead),
        )
        return job.delivery.status(result, job.delivery.show(result, view))


def _fit_over_time(job: Job) -> "Result":
    from preflearn.data import Comparisons, Dataset

    data = job.read()
    has_pairs = any(isinstance(part, Comparisons) for part in Dataset(data).parts)
    model = job.model_for(data, usual="dynamic-bradley-terry" if has_pairs else "dynamic-mallows")
    if "period" not in option_names(model):
        raise _not_dynamic(model)
    return job.fit(model, data)


def _not_dynamic(model: "Model") -> ValueError:
    return ValueError(
        f"{model!r} does not change over time. Use --model dynamic-bradley-terry, "
        "dynamic-plackett-luce or dynamic-mallows."
    )
