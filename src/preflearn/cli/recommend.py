"""`preflearn recommend`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, cast

from cyclopts import Parameter

from preflearn.cli.delivery import View
from preflearn.cli.fitting import fitting
from preflearn.cli.modelling import Modelling
from preflearn.cli.output import Output
from preflearn.cli.reading import Reading
from preflearn.cli.sampling import Sampling
from preflearn.errors import DataError, check_whole, counted, listed

if TYPE_CHECKING:
    import pandas as pd

    from preflearn.data import Data
    from preflearn.display.overview import Overview


def recommend(
    *files: str,
    top: Annotated[int, Parameter(alias=["-m", "-n"])] = 3,
    assessor: list[str] | None = None,
    new: str | None = None,
    names: str | None = None,
    reading: Reading = Reading(),
    modelling: Modelling = Modelling(),
    sampling: Sampling = Sampling(),
    output: Output = Output(),
) -> int:
    """Suggest items to each person, leaving out what they have ranked, rated or clicked.

    For example:

        preflearn recommend pairs.csv --top 3
        preflearn recommend ratings.csv --top 10 --names movies.csv --out lists.csv
        preflearn recommend saved.fit --new newcomers.csv

    Args:
        files: Data, or a saved fit.
        top: How many items each person gets.
        assessor: Only this person; may be repeated.
        new: A file of people who are not in the fit. They get the suggestions, without refitting.
        names: A table with a column of the items, and one of their names, headed title or name.
            They are shown in the lists and in the report.
    """
    from preflearn.results.people import Personal

    check_whole("--top", top)
    # The lists are about people, so they keep their labels.
    output = replace(output, people=True)
    output.check([file for file in (new, names) if file is not None])
    with fitting(files, reading, modelling, sampling, output) as job:
        # The flags for reading are still of use on a file of newcomers.
        result = job.saved_fit(None if new is None else [modelling, sampling])
        data = job.read() if result is None else result.data
        titles = _read_titles(names, reading, data)
        # A saved fit of the group's answer holds the data that a model of individuals needs.
        if result is None or not result.has_individuals:
            result = job.fit(job.model_for(data, individuals=True), data)
        if not result.has_individuals:
            raise DataError(
                f"{result.title} gives everyone the same order. Suggestions need data that name "
                "their assessors, and mallows, hierarchical-bradley-terry or matrix-factorization."
            )
        # Drawing everyone's ranking may be slow, and may fail on a label.
        job.delivery.saving.save(result)
        personal = cast(Personal, result)
        newcomers = None if new is None else personal.predict(reading.read_beside(result.data, new))
        rows = (newcomers or personal).recommend(top, assessor)
        if titles is not None:
            rows.insert(2, "name", rows["item"].map(str).map(titles))
            if len(unnamed := rows["item"][rows["name"].isna()].unique()):
                output.note(f"{names} has no name for {listed(unnamed, 3)}.")
        view = View(lambda whole: _with_lists(whole, rows, top), names=titles)
        return job.delivery.status(result, job.delivery.show(result, view))


def _read_titles(file: str | None, reading: Reading, data: "Data") -> Mapping[str, str] | None:
    from preflearn.data import Dataset
    from preflearn.io.reading.names import read_names

    return None if file is None else read_names(file, reading.encoding, Dataset(data).items)


def _with_lists(whole: "Overview", rows: "pd.DataFrame", top: int) -> "Overview":
    from preflearn.display.table import Table

    caption = f"The best {counted(top, 'item')} for each assessor"
    caption += ", with the chance of being among them:" if "probability" in rows else ":"
    overview = whole.led_by(Table("recommendations", rows, caption, probabilities=["probability"]))
    if rows.empty:
        note = "Everyone has ranked, rated or clicked every item."
        return replace(overview, notes=(*overview.notes, note))
    return overview
