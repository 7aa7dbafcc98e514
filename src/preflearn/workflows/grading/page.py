"""Grades in a teacher's words: the summary, the exported tables and the page."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import pandas as pd

from preflearn import __version__
from preflearn.data import Dataset
from preflearn.display.bars import Track
from preflearn.display.overview import Overview
from preflearn.display.pages import render
from preflearn.display.report import MOST_ROWS
from preflearn.display.table import Table
from preflearn.errors import counted, listed
from preflearn.files import FilePath, replacing
from preflearn.workflows.grading.advice import graders_to_ask
from preflearn.workflows.grading.one_class import GradedClass, chance_columns

if TYPE_CHECKING:
    from preflearn.workflows.grading.grades import Grades

_IN_MARKS = ("mark", "mark_high", "staff_mark", "bias", "bias_high", "noise")
_HEADINGS = {
    "mark_high": "Likely range",
    "probability": "How sure",
    "alternative": "Could be",
    "marks": "Peers gave",
    "places": "Peers placed it",
    "bias": "Above the others by",
}
_OF_GRADERS = {
    "marks": "Marks given",
    "bias": "Above the others by",
    "bias_high": "Likely range",
    "noise": "Usual error",
    "lazy": "Did not look",
    "agreement": "Same order as others",
}


def overview(grades: "Grades") -> Overview:
    fits = list(grades.fits.values())
    table = grades.table()
    to_check = grades.to_check()
    what = "Marks" if grades.scheme is None else "Grades"
    title = f"{what} for {counted(len(table), 'submission')}"
    if grades.by is not None:
        title += f" in {len(fits):,} classes"
    title += f", {len(to_check):,} of them to check" if len(to_check) else ", none of them in doubt"
    facts: dict[str, object] = {
        "model": repr(fits[0].model),
        "data": Dataset([fit.data for fit in fits]).describe(),
        "converged": grades.converged,
        "seed": fits[0].settings.seed,
        "rhat": max(fit.convergence.largest_rhat for fit in fits),
        "ess": min(fit.convergence.smallest_ess for fit in fits),
        **({"by": grades.by} if grades.by is not None else fits[0].data.weight_facts),
    }
    tables = _tables(grades, table, to_check)
    return Overview(title, _subject(grades), tables, verdict(grades), _notes(grades), facts)


def verdict(grades: "Grades") -> str:
    if grades.by is None:
        return grades.fit.convergence.describe()
    unsettled = [label for label, fit in grades.fits.items() if not fit.converged]
    return f"NOT converged in {listed(unsettled)}." if unsettled else "Converged in every class."


def write(grades: "Grades", path: FilePath, title: str) -> None:
    whole = overview(grades)
    table = whole.tables[0].frame
    solutions = [each.solution for each in grades.classes.values() if each.solution is not None]
    track = None
    if solutions:
        marks = table[["mark", "mark_low", "mark_high"]]
        ends = marks["mark_low"].min(), marks["mark_high"].max()
        track = Track.of(marks.to_numpy(), *ends, [f"{end:.4g}" for end in ends])
    page = render(
        "grades.html",
        title=title,
        overview=whole,
        track=track,
        has_marks=bool(solutions),
        scheme=grades.scheme,
        sure=grades.sure,
        warnings=_by_class(grades, {label: each.notes for label, each in grades.classes.items()}),
        remarks=_by_class(
            grades, {label: _remarks(each) for label, each in grades.classes.items()}
        ),
        most_rows=MOST_ROWS,
        version=__version__,
    )
    with replacing(path) as stream:
        stream.write(page.encode())


def _tables(grades: "Grades", table: pd.DataFrame, to_check: pd.DataFrame) -> tuple[Table, ...]:
    chances = chance_columns(grades.scheme)
    unprinted = ["borderline", "graders"]
    decimals = {}
    if "mark" in table:
        unprinted += chances if table["staff_mark"].notna().any() else [*chances, "staff_mark"]
        places = max(graded.decimals for graded in grades.classes.values())
        decimals = dict.fromkeys(_IN_MARKS, places)

    def worded(name: str, frame: pd.DataFrame, caption: str = "", *, shown: bool = True) -> Table:
        return Table(
            name,
            frame,
            caption,
            probabilities=["probability", *chances],
            shown=shown and len(frame) > 0,
            unprinted=unprinted,
            headings=_HEADINGS,
            decimals=decimals,
        )

    tables = [worded("grades", table)]
    if grades.scheme is not None:
        name = "quotas" if grades.scheme.is_by_quota else "thresholds"
        tables.append(Table(name, grades.joined(_counts), shares=["share"]))
        tables.append(worded("borderline", grades.borderline(), shown=False))
    if "mark" not in table:
        order = grades.joined(lambda graded: graded.fit.consensus())
        tables.append(Table("consensus", order, shown=False))
    return (
        *tables,
        worded("to_check", to_check, "Check these first:"),
        worded("graders_to_ask", grades.joined(graders_to_ask), "Graders who stand apart:"),
        Table(
            "graders",
            grades.graders(),
            probabilities=["lazy", "reliability"],
            shares=["agreement"],
            shown=False,
            headings=_OF_GRADERS,
            decimals=decimals,
        ),
    )


def _counts(graded: GradedClass) -> pd.DataFrame:
    assert graded.scheme is not None
    given = graded.table["grade"].value_counts().reindex(graded.scheme.names, fill_value=0)
    values = graded.scheme.values
    if not graded.scheme.is_by_quota:
        values = values.convert_dtypes()
    return pd.DataFrame({graded.scheme.kind: values, "submissions": given})


def _subject(grades: "Grades") -> str:
    data = Dataset([fit.data for fit in grades.fits.values()])
    graders = counted(int(data.people.sum()), "grader")
    solutions = [each.solution for each in grades.classes.values() if each.solution is not None]
    if not solutions:
        return f"From the rankings of {graders}"
    n_marks = sum(int(solution.judges["marks"].sum()) for solution in solutions)
    subject = f"From {counted(n_marks, 'mark')} by {graders}, on a scale of {solutions[0].scale}"
    if n_staff := sum(int(solution.is_anchored.sum()) for solution in solutions):
        subject += f", and {counted(n_staff, 'staff mark')}"
    return subject


def _notes(grades: "Grades") -> tuple[str, ...]:
    of_classes = {}
    for label, graded in grades.classes.items():
        # The class's own note on its parts replaces a score model's.
        of_fit = [note for note in graded.fit.notes if "never compared with each" not in note]
        of_classes[label] = [*of_fit, *graded.notes]
    return (*grades.notes, *_by_class(grades, of_classes))


def _by_class(grades: "Grades", texts: dict[Hashable, list[str]]) -> list[str]:
    """Each text once. One that holds for only some classes names them."""
    holders: dict[str, list[Hashable]] = {}
    for label, own in texts.items():
        for text in own:
            holders.setdefault(text, []).append(label)
    return [
        text if len(labels) == len(texts) else f"In {listed(labels)}: {text}"
        for text, labels in holders.items()
    ]


def _remarks(graded: GradedClass) -> list[str]:
    """How the class marked."""
    if graded.solution is None:
        return []
    found = graded.solution.parameters
    places = graded.decimals
    remarks = [
        f"A typical grader is {found['bias_sd']:.{places}f} marks kinder or harsher than the rest, "
        f"and is off by {found['noise_sd']:.{places}f} on each submission besides."
    ]
    if not graded.solution.is_anchored.any():
        return [
            *remarks,
            "There are no staff marks, so if the whole class marks too high or too low, these "
            "marks do too.",
        ]
    shift = found["staff_shift"]
    side = "more" if shift > 0 else "less"
    return [
        *remarks,
        f"To middling work, staff give about {abs(shift):.{places}f} marks {side} than careful "
        "peers do. Every mark here is on the staff's scale, and a staff mark is final.",
    ]
