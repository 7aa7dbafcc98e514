"""`preflearn recommend`."""

from dataclasses import replace
from typing import Annotated, Any

from cyclopts import Parameter

from preflearn.cli.fitting import fitted, open_saved, read_and_choose
from preflearn.cli.modelling import Modelling, Sampling
from preflearn.cli.output import Output
from preflearn.cli.reading import Reading
from preflearn.errors import DataError, check_whole, counted, listed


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
    from preflearn.data import Dataset
    from preflearn.display.overview import Table
    from preflearn.io.reading.names import read_names
    from preflearn.results.people import has_individuals

    check_whole("--top", top)
    output.check([*files, *filter(None, [new, names])])

    def names_of(data: Any) -> dict[str, str] | None:
        return None if names is None else read_names(names, reading.encoding, Dataset(data).items)

    result = open_saved(files, modelling, sampling, *[reading] * (new is None))
    if result is None:
        data, model = read_and_choose(files, reading, modelling, output, individuals=True)
        titles = names_of(data)
        result = fitted(model, data, modelling, sampling, output)
    else:
        titles = names_of(result.data)
    if not has_individuals(result):
        raise DataError(
            f"{result.title} gives everyone the same order. Suggestions need data that name "
            "their assessors, and mallows, hierarchical-bradley-terry or matrix-factorization."
        )
    people = result if new is None else result.predict(reading.read_beside(result, new))
    rows = people.recommend(top, assessor)
    if titles is not None:
        rows.insert(2, "name", rows["item"].map(str).map(titles))
        if len(unnamed := rows["item"][rows["name"].isna()].unique()):
            output.note(f"{names} has no name for {listed(unnamed, 3)}.")
    whole = result.overview()
    caption = f"The best {counted(top, 'item')} for each assessor"
    caption += ", with the chance of being among them:" if "probability" in rows else ":"
    lists = Table("recommendations", rows, caption, ["probability"])
    hidden = (replace(table, shown=False) for table in whole.tables)
    notes = whole.notes + ("Everyone has ranked, rated or clicked every item.",) * rows.empty
    overview = replace(whole, tables=(lists, *hidden), notes=notes)
    return output.deliver(result, files[0], overview, names=titles)
