"""`preflearn judges`."""

from preflearn.cli.delivery import View
from preflearn.cli.fitting import fitting
from preflearn.cli.modelling import Modelling
from preflearn.cli.output import Form, Output
from preflearn.cli.reading import Reading
from preflearn.cli.sampling import Sampling

_CAPTION = (
    "A reliability of 1 follows the scores as expected, and 0 is chance. A position bias is in log "
    "odds for the item shown first."
)


def judges(
    *files: str,
    reading: Reading = Reading(),
    modelling: Modelling = Modelling(),
    sampling: Sampling = Sampling(),
    output: Output = Output(),
) -> int:
    """List each judge of comparisons, with her reliability, position bias and tie rate.

    For example:

        preflearn judges votes.csv
        preflearn judges board.fit --out judges.csv

    Args:
        files: Comparisons that name their judges, or a saved fit of them.
    """
    from preflearn.display.table import Table
    from preflearn.models.scores.answers import ScoreAnswers
    from preflearn.models.scores.judges.votes import judged_parts

    output.refuse([Form.REPORT, Form.FIGURE], "the judges are a table.")
    with fitting(files, reading, modelling, sampling, output) as job:
        result = job.saved_fit()
        if result is None:
            data = job.read()
            result = job.fit(job.model_for(data), data)
        job.delivery.saving.save(result)
        if not isinstance(result, ScoreAnswers) or not judged_parts(result.data):
            raise ValueError(
                "This needs comparisons with a column of judges (--columns assessor=NAME), and one "
                "group of a score model."
            )
        table = Table("judges", result.judges().dropna(axis=1), _CAPTION, shares=["tie_rate"])
        view = View(lambda whole: whole.led_by(table))
        return job.delivery.status(result, job.delivery.show(result, view))
