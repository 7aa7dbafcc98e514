"""`preflearn grade`."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from cyclopts import Group, Parameter

import preflearn
from preflearn.cli.delivery import View, fit_of
from preflearn.cli.fitting import Job, fitting, work_until
from preflearn.cli.flags import given
from preflearn.cli.modelling import Modelling
from preflearn.cli.output import Output
from preflearn.cli.reading import Reading
from preflearn.cli.sampling import Sampling
from preflearn.errors import DataError, RowError

if TYPE_CHECKING:
    from preflearn.workflows.grading import Grades

_TERMINAL_ROWS = 30


@Parameter(name="*", group=Group("The grades", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class Grading:
    """
    Args:
        grades: Each grade and its percentage of the submissions, best first.
        thresholds: Instead, each grade and its lowest mark.
        sure: A grade whose probability is below this is borderline (0.6).
    """

    grades: str | None = None
    thresholds: str | None = None
    sure: float | None = None


@Parameter(name="*", group=Group("The grades", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class Course:
    """
    Args:
        anchors: A file of submissions and the marks that staff gave them. These are final, and put
            all other marks on the staff's scale.
        by: A column of classes or assignments, each of which is graded on its own.
        scale: The lowest and the highest mark possible, as in 0-100. By default they follow from
            the marks.
    """

    anchors: str | None = None
    by: str | None = None
    scale: str | None = None


def grade(
    *files: str,
    grading: Grading = Grading(),
    course: Course = Course(),
    reading: Reading = Reading(),
    modelling: Modelling = Modelling(),
    sampling: Sampling = Sampling(),
    output: Output = Output(),
) -> int:
    """Mark and grade submissions from their peers' marks or rankings.

    Marks allow for each grader's bias and care. Rankings alone get Plackett-Luce, and a submission
    that a grader did not rank counts as unseen.

    For example:

        preflearn grade marks.csv --thresholds A=80,B=65,C=50,F=0 --report grades.html
        preflearn grade marks.csv --anchors staff.csv --out marks.xlsx
        preflearn grade ranks.csv --grades A=5,B=20,C=50,D=25 --by section

    Args:
        files: The marks, the rankings or a file of each; or saved grades.
    """
    from preflearn.workflows.grading import Grades
    from preflearn.workflows.grading.grades import check_sure
    from preflearn.workflows.grading.schemes import Scheme

    Scheme.of(grading.grades, grading.thresholds)
    check_sure(grading.sure or 0)
    if modelling.clusters == "auto":
        raise ValueError("With grade, give --clusters a number.")
    if course.anchors is not None:
        output.check([course.anchors])
    with fitting(files, reading, modelling, sampling, output) as job:
        saved = job.saved([course, reading, modelling, sampling])
        if saved is None:
            result = _graded(job, grading, course)
        elif isinstance(saved, Grades):
            result = preflearn.grade(saved, **given(grading))
        else:
            result = preflearn.grade(fit_of(saved), **given(grading))
        return job.delivery.deliver(result, View(rows=_TERMINAL_ROWS))


def _graded(job: Job, grading: Grading, course: Course) -> "Grades":
    from preflearn.data import Dataset
    from preflearn.io.reading.anchors import read_anchors
    from preflearn.workflows.grading import Grades
    from preflearn.workflows.grading.fitting import has_marks

    reading = replace(job.reading, unranked=job.reading.unranked or "unseen")
    if course.by is not None:
        reading = replace(reading, columns=[*(reading.columns or ()), f"segment={course.by}"])
    data = Dataset(replace(job, reading=reading).read())
    model = job.model_for(data, usual="marks" if has_marks(data) else "plackett-luce")
    options: dict[str, Any] = given(grading) | given(job.sampling) | {"scale": course.scale}
    if course.by is not None:
        # The reader puts the column of classes first.
        options["by"] = str(next(iter(data.parts[0].further_columns)))
    if course.anchors is not None:
        options["anchors"] = read_anchors(course.anchors, data.items, options.get("by"))
    # A checkpoint is one fit, so it cannot hold several classes.
    checkpoints = job.delivery.saving.checkpoints() if course.by is None else nullcontext()
    try:
        with checkpoints:
            result = work_until(job.deadline, lambda: preflearn.grade(data, model=model, **options))
    except RowError as error:
        if error.column != "anchors":
            raise
        raise DataError(f"{course.anchors}: {RowError(error.rows, error.cause)}") from None
    # An unconverged class comes back as its fit.
    return result if isinstance(result, Grades) else preflearn.grade(result, **given(grading))
