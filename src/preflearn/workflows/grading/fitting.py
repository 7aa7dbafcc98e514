"""From the peers' marks or rankings to a fit for each class."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from preflearn.data import Data, Dataset, Rankings, Ratings
from preflearn.data.orders import as_rankings
from preflearn.deadline import Deadline
from preflearn.errors import DataError, RowError, quoted
from preflearn.inference import Settings, seed_or_random
from preflearn.models.base import BayesianModel, Model
from preflearn.models.scores.marks import Marks
from preflearn.models.scores.marks.anchors import Anchors, as_series
from preflearn.models.scores.marks.evidence import scale_of
from preflearn.models.scores.plackett_luce import PlackettLuce
from preflearn.results import Fit
from preflearn.results.result import Result
from preflearn.workflows import several
from preflearn.workflows.grading.classes import Classes
from preflearn.workflows.grading.grades import DEFAULT_SURE, Grades, check_sure
from preflearn.workflows.grading.one_class import check_scheme
from preflearn.workflows.grading.schemes import GradeList, Scheme


def grade(
    data: Data | Result | Grades,
    grades: "GradeList | None" = None,
    model: Model | None = None,
    *,
    anchors: "Anchors | None" = None,
    thresholds: "GradeList | None" = None,
    by: str | Iterable[Hashable] | None = None,
    scale: tuple[float, float] | None = None,
    sure: float | None = None,
    **settings: Any,
) -> Grades:
    """Mark and grade submissions from their peers' marks or rankings.

    Args:
        data: `Ratings`, `Rankings` with `unranked="unseen"`, or a list of these. The assessors are
            the graders and the items the submissions. A fit, or earlier grades, is not refitted.
        grades: Each grade's percentage of the submissions, best first: `{"A": 5, "B": 20, "C":
            75}`, or the text "A=5,B=20,C=75". Fractions that add up to 1 do as well.
        model: `Marks()` if there are ratings, and otherwise `PlackettLuce()`. Any other model
            counts marks only by their order.
        anchors: Staff marks by submission. Where classes share labels, by class and submission.
        thresholds: In place of `grades`, each grade's lowest mark: "A=80,B=65,C=50,F=0".
        by: The column of classes, or a value for each row. Each class is graded on its own.
        scale: The lowest and the highest mark possible. By default they follow from the marks.
        sure: A grade is borderline if its probability is below this (0.6).
        settings: As for `fit`: `seed`, `max_seconds` and so on.

    Raises:
        NotConverged: As `fit` does. Resume its fit, and pass that to `grade`.
    """
    scheme = Scheme.of(grades, thresholds)
    check_sure(sure or 0)
    if isinstance(data, Result | Grades):
        if settings or any(option is not None for option in (model, anchors, by, scale)):
            raise ValueError(
                "A fit is graded as it stands, so takes no model, anchors, by, scale or settings. "
                "Give those with the data."
            )
        if isinstance(data, Result):
            return Grades({None: data}, scheme, DEFAULT_SURE if sure is None else sure)
        sure = data.sure if sure is None else sure
        return Grades(data.fits, scheme or data.scheme, sure, data.by, data.notes)
    dataset = Dataset(data)
    if model is None:
        model = Marks() if has_marks(dataset) else PlackettLuce()
    if not isinstance(model, BayesianModel):
        raise ValueError(f"The probability of a grade needs a posterior; {model!r} has none.")
    model = _with_staff(model, anchors, scale)
    check_scheme(scheme, has_marks=isinstance(model, Marks))
    sure = DEFAULT_SURE if sure is None else sure
    if by is None:
        return Grades({None: _fit(model, dataset, settings)}, scheme, sure)
    classes = Classes.of(dataset, by)
    fits = _fit_each(classes, _model_of_each(classes, model), settings)
    return Grades(fits, scheme, sure, classes.name, classes.notes).unless_unconverged()


def has_marks(data: Dataset) -> bool:
    return Ratings in data.by_kind()


def _with_staff(
    model: BayesianModel[Any], anchors: "Anchors | None", scale: tuple[float, float] | None
) -> BayesianModel[Any]:
    if anchors is None and scale is None:
        return model
    if not isinstance(model, Marks):
        raise ValueError(
            f"Anchors and a scale are for marks, and {type(model).__name__} gives only an order."
        )
    anchors = model.anchors if anchors is None else as_series(anchors)
    return replace(model, anchors=anchors, scale=model.scale if scale is None else scale)


def _fit(model: BayesianModel[Fit], data: Dataset, settings: dict[str, Any]) -> Fit:
    if isinstance(model, Marks):
        return model.fit(data, **settings)
    for part in data.parts:
        if not isinstance(part, Rankings | Ratings):
            raise DataError(f"Peer grading takes Rankings or Ratings, not {type(part).__name__}.")
    return model.fit([as_rankings(part) for part in data.parts], **settings)


def _model_of_each(
    classes: Classes, model: BayesianModel[Any]
) -> dict[Hashable, BayesianModel[Any]]:
    if not isinstance(model, Marks):
        return dict.fromkeys(classes.data, model)
    parts = [part for own in classes.data.values() for part in own]
    if model.scale is None and has_marks(Dataset(parts)):
        # A weak class alone would seem to be marked out of less.
        model = replace(model, scale=scale_of(parts, None))
    if model.anchors is None:
        return dict.fromkeys(classes.data, model)
    anchors = classes.anchors_of_each(model.anchors)
    return {label: replace(model, anchors=own) for label, own in anchors.items()}


def _fit_each(
    classes: Classes, models: dict[Hashable, BayesianModel[Any]], settings: dict[str, Any]
) -> dict[Hashable, Fit]:
    """`max_seconds` is for all of them together."""
    seed = seed_or_random(settings.get("seed"))
    settings = {name: value for name, value in settings.items() if name != "seed"}
    deadline = Deadline(Settings(seed, **settings).max_seconds)
    fits = {}
    for number, (label, parts) in enumerate(classes.data.items()):
        fitting = partial(_fit, models[label], Dataset(parts), settings | {"seed": seed + number})
        try:
            fits[label] = several.fit_until(deadline, fitting)
        except RowError:
            raise
        except DataError as error:
            raise DataError(f"In the class {quoted(label)}: {error}") from None
    return fits
