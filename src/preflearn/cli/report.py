"""`preflearn report`."""

from dataclasses import replace
from pathlib import Path

from preflearn.cli.fit import Analysis, fit
from preflearn.cli.modelling import Modelling
from preflearn.cli.output import Form, Output, form_of
from preflearn.cli.reading import Reading
from preflearn.cli.sampling import Sampling


def report(
    *files: str,
    analysis: Analysis = Analysis(),
    reading: Reading = Reading(),
    modelling: Modelling = Modelling(),
    sampling: Sampling = Sampling(),
    output: Output = Output(),
) -> int:
    """Write one HTML page that anyone can read.

    For example:

        preflearn report survey.csv
        preflearn report survey.csv results.html --by Gender
        preflearn report saved.fit results.html

    Args:
        files: Data or a saved fit, and then the page, which is NAME-report.html unless given.
    """
    if len(files) > 1 and form_of(Path(files[-1])) is Form.REPORT:
        output = output.adding(Path(files[-1]))
        files = files[:-1]
    if files and not output.paths(Form.REPORT):
        name = "preflearn" if files[0] == "-" else Path(files[0].removesuffix(".gz")).stem
        output = replace(output, report=Path(f"{name}-report.html"))
    return fit(
        *files,
        analysis=analysis,
        reading=reading,
        modelling=modelling,
        sampling=sampling,
        output=output,
    )
