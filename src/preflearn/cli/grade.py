"""`preflearn grade`."""

from dataclasses import replace

from preflearn.cli.delivery import View
from preflearn.cli.fitting import fitting
from preflearn.cli.modelling import Modelling
from preflearn.cli.output import Output
from preflearn.cli.reading import Reading
from preflearn.cli.sampling import Sampling

_TERMINAL_ROWS = 30


def grade(
    file: str,
    /,
    *,
    grades: str,
    sure: float = 0.6,
    reading: Reading = Reading(),
    modelling: Modelling = Modelling(),
    sampling: Sampling = Sampling(),
    output: Output = Output(),
) -> int:
    """Grade submissions from their peers' rankings.

    Each student ranks a few submissions. The model is Plackett-Luce unless --model says
    otherwise, and a submission that a grader did not rank counts as unseen.

    For example:

        preflearn grade peers.csv --grades A=5,B=20,C=50,D=25
        preflearn grade peers.csv --grades Pass=80,Fail=20 --out grades.xlsx

    Args:
        file: The rankings, or a saved fit of them.
        grades: Each grade and its percentage of the submissions, best first.
        sure: A grade whose probability is below this is listed for the teacher to check.
    """
    from preflearn.workflows.grading import Grades, as_rankings, check_grading

    check_grading(grades, sure)
    with fitting([file], reading, modelling, sampling, output) as job:
        fit = job.saved_fit()
        if fit is None:
            reading = replace(reading, unranked=reading.unranked or "unseen")
            rankings = as_rankings(reading.read(file, sampling))
            job.delivery.saving.choose_columns(rankings)
            fit = job.fit(job.model_for(rankings, usual="plackett-luce"), rankings)
        return job.delivery.deliver(Grades(fit, grades, sure), View(rows=_TERMINAL_ROWS))
