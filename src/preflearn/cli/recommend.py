"""`preflearn recommend`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, cast

from cyclopts import Parameter

import preflearn
from preflearn.cli.delivery import View
from preflearn.cli.fitting import Job, fitting
from preflearn.cli.flags import given
from preflearn.cli.modelling import Modelling
from preflearn.cli.output import Output
from preflearn.cli.reading import Reading
from preflearn.cli.sampling import Sampling
from preflearn.errors import DataError, check_whole, counted, listed

if TYPE_CHECKING:
    import pandas as pd

    from preflearn.data import Data
    from preflearn.display.overview import Overview
    from preflearn.display.table import Table
    from preflearn.models.choice import Choice
    from preflearn.models.recommenders.fit import RecommenderFit
    from preflearn.results.people import Recommending
    from preflearn.results.result import Result

# Beside each column of items, the one for their names.
_NAME_COLUMNS = {"similar_to": "similar_to_name", "item": "name", "because": "because_name"}


def recommend(
    *files: str,
    top: Annotated[int, Parameter(alias=["-m", "-n"])] = 3,
    assessor: list[str] | None = None,
    new: str | None = None,
    names: str | None = None,
    exclude: list[str] | None = None,
    exclude_file: str | None = None,
    because: bool = False,
    similar: list[str] | None = None,
    reading: Reading = Reading(),
    modelling: Modelling = Modelling(),
    sampling: Sampling = Sampling(),
    output: Output = Output(),
) -> int:
    """Suggest items to each person, leaving out what they have ranked, rated or clicked.

    For example:

        preflearn recommend pairs.csv --top 3
        preflearn recommend ratings.csv --top 10 --names movies.csv --because --out lists.csv
        preflearn recommend saved.fit --new newcomers.csv --exclude-file sold-out.csv
        preflearn recommend saved.fit --similar 260

    Args:
        files: Data, or a saved fit.
        top: How many items each person gets.
        assessor: Only this person; may be repeated.
        new: A file of people who are not in the fit. They get the suggestions, without refitting.
            An item that the fit lacks is passed over.
        names: A table with a column of the items, and one of their names, headed title or name.
            They are shown in the lists and in the report.
        exclude: An item to leave out of every list; may be repeated.
        exclude_file: A table with a column of items to leave out. With a column of assessors too,
            each is left out for that person alone.
        because: Show which item, of those a person clicked or liked, speaks most for each.
        similar: List the items most like this one, in place of people's lists; may be repeated.
    """
    from preflearn.results.people import Personal

    check_whole("--top", top)
    if similar and (assessor or new or because):
        raise ValueError("--similar cannot go with --assessor, --new or --because.")
    # The lists are about people, so they keep their labels.
    output = replace(output, people=True)
    output.check([file for file in (new, names, exclude_file) if file is not None])
    with fitting(files, reading, modelling, sampling, output) as job:
        # The flags for reading are still of use on a file of newcomers.
        saved = job.saved_fit(None if new is None else [modelling, sampling])
        data = job.read() if saved is None else saved.data
        titles = _read_titles(names, reading, data)
        barred = _exclusions(exclude or [], exclude_file, job, data)
        result = _personal_fit(job, saved, data)
        # Drawing everyone's ranking may be slow, and may fail on a label.
        job.delivery.saving.save(result)
        notes: tuple[str, ...] = ()
        if similar:
            table = _similar(_of_items(result, "--similar"), similar, top, barred)
        else:
            if because:
                _of_items(result, "--because")
            source: Recommending = cast(Personal, result)
            if new is not None:
                source = cast(Personal, result).predict(reading.read_beside(result.data, new))
                notes = source.notes
            table = _lists(source, top, assessor, because, barred)
        if titles is not None and (unnamed := _add_names(table.frame, titles)):
            output.note(f"{names} has no name for {listed(unnamed, 3)}.")
        view = View(partial(_led_by, table, notes), names=titles)
        return job.delivery.status(result, job.delivery.show(result, view))


def _exclusions(items: list[str], file: str | None, job: Job, data: "Data") -> "pd.DataFrame":
    """What --exclude and --exclude-file leave out, as one table."""
    import pandas as pd

    from preflearn.data import Dataset
    from preflearn.data.labels import positions
    from preflearn.io.reading.exclusions import read_exclusions

    table = pd.DataFrame({"item": items}, dtype=object)
    if file is not None:
        read = read_exclusions(file, job.reading.encoding)
        table = pd.concat([table, read.astype(object)], ignore_index=True)
    labels = table["item"].unique()
    if len(unknown := labels[positions(Dataset(data).items, labels) < 0]):
        job.delivery.output.note(f"There is no item {listed(unknown, 3)} to exclude.")
    return table


def _personal_fit(job: Job, saved: "Result | None", data: "Data") -> "Result":
    """A saved fit of the group's answer holds the data that a model of individuals needs."""
    from preflearn.data import Dataset

    if Dataset(data).attributes:
        raise DataError(
            "Suggestions are of items, and these choices are among products with attributes. "
            "`preflearn shares` compares products, and `fit --out` has each person's part-worths."
        )
    if saved is not None and saved.has_individuals:
        return saved
    result = job.fit(job.model_for(data, partial(_default, job)), data)
    if not result.has_individuals:
        raise DataError(
            f"{result.title} gives everyone the same order. Suggestions need data that name their "
            "assessors, and a model such as mallows, mixed-logit or item-to-item."
        )
    return result


def _default(job: Job, data: "Data") -> "Choice":
    """A model's flag, such as --distance, goes with the usual model, which then has no rival."""
    from preflearn.inference import Settings, seed_or_random
    from preflearn.workflows.default import validated_choice

    if given(job.modelling):
        return preflearn.choose_model(data, individuals=True)
    settings = replace(Settings(seed_or_random(job.sampling.seed)), **given(job.sampling))
    return job.deadline.call(validated_choice, data, settings)


def _of_items(result: "Result", flag: str) -> "RecommenderFit":
    from preflearn.models.recommenders.fit import RecommenderFit

    if not isinstance(result, RecommenderFit):
        raise ValueError(
            f"{flag} needs item-to-item or matrix-factorization as the --model, and so ratings, "
            "clicks or top-k lists."
        )
    return result


def _lists(
    source: "Recommending", top: int, who: list[str] | None, because: bool, barred: "pd.DataFrame"
) -> "Table":
    from preflearn.display.table import Table
    from preflearn.models.recommenders.lists import Lists

    if isinstance(source, Lists):
        rows = source.recommend(top, who, exclude=barred, because=because)
    else:
        rows = source.recommend(top, who, exclude=barred)
    caption = f"The best {counted(top, 'item')} for each assessor"
    caption += ", with the chance of being among them:" if "probability" in rows else ":"
    return Table("recommendations", rows, caption, probabilities=["probability"])


def _similar(fit: "RecommenderFit", items: list[str], top: int, barred: "pd.DataFrame") -> "Table":
    import pandas as pd

    from preflearn.data.labels import locate
    from preflearn.display.table import Table

    if "assessor" in barred:
        barred = barred[barred["assessor"].isna()]
    labels = fit.items[locate(fit.items, items)].unique()
    each = {label: fit.similar_items(label, top, exclude=barred["item"]) for label in labels}
    rows = pd.concat(each, names=["similar_to"]).reset_index()
    return Table("similar_items", rows, f"The {counted(top, 'item')} most like each:")


def _read_titles(file: str | None, reading: Reading, data: "Data") -> Mapping[str, str] | None:
    from preflearn.data import Dataset
    from preflearn.io.reading.names import read_names

    return None if file is None else read_names(file, reading.encoding, Dataset(data).items)


def _add_names(rows: "pd.DataFrame", titles: Mapping[str, str]) -> list[object]:
    """Put names beside the columns of items, and return the listed items that have none."""
    for column, heading in _NAME_COLUMNS.items():
        if column in rows:
            named = rows[column].map(lambda label: titles.get(str(label)), na_action="ignore")
            rows.insert(rows.columns.get_loc(column) + 1, heading, named)
    return list(rows["item"][rows["name"].isna()].unique())


def _led_by(table: "Table", notes: tuple[str, ...], whole: "Overview") -> "Overview":
    if table.frame.empty and table.name == "recommendations":
        notes += ("Everyone has ranked, rated or clicked every item that is not excluded.",)
    return replace(whole.led_by(table), notes=whole.notes + notes)
