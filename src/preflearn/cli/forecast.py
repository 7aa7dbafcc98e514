"""`preflearn forecast`."""

from typing import TYPE_CHECKING

from preflearn.cli.delivery import View
from preflearn.cli.fitting import Job, fitting
from preflearn.cli.modelling import Modelling
from preflearn.cli.moments import moved_to
from preflearn.cli.output import Form, Output
from preflearn.cli.reading import Reading
from preflearn.cli.sampling import Sampling
from preflearn.errors import RowError, listed

if TYPE_CHECKING:
    from preflearn.results.result import Result

_OUTCOMES = ["win", "tie", "loss"]


def forecast(
    *files: str,
    fixtures: str | None = None,
    at: str | None = None,
    reading: Reading = Reading(),
    modelling: Modelling = Modelling(),
    sampling: Sampling = Sampling(),
    output: Output = Output(),
) -> int:
    """Give the chances of a win, a tie and a loss in games to come.

    For example:

        preflearn forecast results.csv next.csv
        preflearn forecast league.fit next.csv --at next --out chances.csv

    Args:
        files: Past results or a saved fit, and then the fixtures.
        fixtures: A file with a column for each side, such as a and b, or home and away. By
            default, the last of the files.
        at: For a dynamic model, the period to answer for, or next. By default, the latest.
    """
    from preflearn.display.table import Table
    from preflearn.io.reading.fixtures import read_fixtures
    from preflearn.models.scores.predictions import PairAnswers

    if fixtures is None:
        if len(files) < 2:
            raise ValueError("Name the results or a saved fit, and then the file of fixtures.")
        fixtures = files[-1]
        files = files[:-1]
    output.refuse([Form.REPORT, Form.FIGURE], "a forecast is a table.")
    output.check([fixtures])
    games = read_fixtures(fixtures)
    with fitting(files, reading, modelling, sampling, output) as job:
        result = job.saved_fit() or _fit_scores(job)
        job.delivery.saving.save(result)
        result = result if at is None else moved_to(result, at)
        if not isinstance(result, PairAnswers):
            raise ValueError(f"{result.model!r} has no scores. Use --model bradley-terry.")
        try:
            chances = result.outcome_probabilities(games)
        except RowError as error:
            raise ValueError(f"In {fixtures}: {error}") from None
        if newcomers := chances.attrs["newcomers"]:
            output.note(f"Note: Not in the data, and so taken as newcomers: {listed(newcomers)}.")
        # The judges' labels stay out of what is handed on.
        sides = games.drop(columns="assessor", errors="ignore").fillna("").map(_as_text)
        caption = "The chances of side a:"
        table = Table("forecasts", sides.join(chances), caption, probabilities=_OUTCOMES)
        view = View(lambda whole: whole.led_by(table))
        return job.delivery.status(result, job.delivery.show(result, view))


def _fit_scores(job: Job) -> "Result":
    from preflearn.data import Comparisons, Dataset

    data = job.read()
    has_pairs = all(isinstance(part, Comparisons) for part in Dataset(data).parts)
    return job.fit(job.model_for(data, usual="" if has_pairs else "plackett-luce"), data)


def _as_text(cell: object) -> str:
    if isinstance(cell, list):
        return " + ".join(cell)
    return str(cell)
