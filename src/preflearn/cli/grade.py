"""`preflearn grade`."""

from dataclasses import replace

from preflearn.cli.fitting import fitted, open_saved, read_and_choose
from preflearn.cli.modelling import Modelling, Sampling
from preflearn.cli.output import Output
from preflearn.cli.reading import Reading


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
    from preflearn.grading import Grades, as_rankings, check_grading

    check_grading(grades, sure)
    output.check([file])
    result = open_saved([file], reading, modelling, sampling)
    if result is None:
        reading = replace(reading, unranked=reading.unranked or "unseen")
        data, model = read_and_choose([file], reading, modelling, output, usual="plackett-luce")
        result = fitted(model, as_rankings(data), modelling, sampling, output)
    return output.deliver(Grades(result, grades, sure), file, rows=30)
