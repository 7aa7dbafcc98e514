"""What `preflearn shares` and `preflearn reach` have in common."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from preflearn.cli.fitting import fitting
from preflearn.cli.modelling import Modelling
from preflearn.cli.output import Form, Output
from preflearn.cli.reading import Reading
from preflearn.cli.sampling import Sampling

if TYPE_CHECKING:
    from preflearn.display.table import Table
    from preflearn.results.study import StudyFit


def answer(
    ask: "Callable[[StudyFit], Table]",
    files: Sequence[str],
    reading: Reading,
    modelling: Modelling,
    sampling: Sampling,
    output: Output,
) -> int:
    """Deliver one table about the people of a saved fit, or of data that are fitted first."""
    from preflearn.data import Dataset
    from preflearn.data.studies import is_study
    from preflearn.display.overview import Overview
    from preflearn.results.study import StudyFit

    output.refuse([Form.REPORT, Form.FIGURE], "this command gives one table.")
    with fitting(files, reading, modelling, sampling, output) as job:
        fit = job.saved_fit()
        if fit is None:
            data = job.read()
            usual = "" if is_study(Dataset(data)) else "mixed-logit"
            fit = job.fit(job.model_for(data, usual=usual), data)
        if not isinstance(fit, StudyFit):
            raise ValueError(
                f"This needs each person's utilities, which {fit.model!r} does not give. Fit the "
                "data with --model mixed-logit."
            )
        job.delivery.saving.save(fit)
        facts: dict[str, object] = {"model": repr(fit.model), "converged": fit.converged}
        overview = Overview(
            fit.title, fit.data.describe(), (ask(fit),), notes=fit.notes, facts=facts
        )
        if not output.people:
            overview = overview.without_labels(fit.respondents())
        job.delivery.write_tables(overview)
        job.delivery.print(overview)
        return job.delivery.status(fit, overview)
