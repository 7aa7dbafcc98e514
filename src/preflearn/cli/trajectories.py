"""`preflearn trajectories`."""

from dataclasses import replace
from typing import Literal

from preflearn.cli.fitting import fitted, open_saved
from preflearn.cli.modelling import Modelling, Sampling
from preflearn.cli.output import Output
from preflearn.cli.reading import Reading
from preflearn.errors import check_whole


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
    from preflearn.data import Comparisons, Dataset
    from preflearn.display.overview import Table

    check_whole("--ahead", ahead, least=0)
    output.check(files)
    result = open_saved(files, reading, modelling, sampling)
    if result is None:
        data = reading.read_all(files)
        paired = any(isinstance(part, Comparisons) for part in Dataset(data).parts)
        usual = "dynamic-bradley-terry" if paired else "dynamic-mallows"
        model, _ = modelling.choose(data, usual=usual)
        _check_dynamic(model)
        result = fitted(model, data, modelling, sampling, output)
    _check_dynamic(result.model)
    rows, whole = result.trajectories(item, ahead), result.overview()
    if rows["period"].dtype.kind != "i":
        rows["period"] = rows["period"].astype(str)
    hidden = (replace(each, shown=False) for each in whole.tables)
    overview = replace(whole, tables=(Table("trajectories", rows), *hidden))
    return output.deliver(
        result, files[0], overview, draw=lambda: result.plot.trajectories(item, of=of, ahead=ahead)
    )


def _check_dynamic(model: object) -> None:
    if not hasattr(model, "period"):
        raise ValueError(
            f"{model!r} does not change over time. Use --model dynamic-bradley-terry or "
            "dynamic-mallows."
        )
