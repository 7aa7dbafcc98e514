"""Finding the maximum-likelihood scores and their standard errors."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.data.notes import condensed
from preflearn.errors import DataError, listed
from preflearn.inference.matrices import inverse
from preflearn.inference.objective import Objective
from preflearn.inference.optimize import maximize
from preflearn.limits import check_limit
from preflearn.models.scores.connectivity import check_estimate_exists
from preflearn.models.scores.likelihoods.likelihood import Likelihood, Parameter
from preflearn.models.scores.mle.estimate import ScoreEstimate
from preflearn.models.scores.mle.sandwich import cluster_codes, sandwich
from preflearn.models.scores.mle.variances import simulated_variances
from preflearn.models.scores.predictors.covariates import ItemDesign
from preflearn.models.scores.predictors.item_effects import ItemEffects
from preflearn.models.scores.predictors.shared import SharedScores
from preflearn.results.normal import NORMAL_95

if TYPE_CHECKING:
    from preflearn.models.scores.model import ScoreModel

MOST_FOR_COVARIANCE = 3000
_MOST_SECONDS_FOR_COVARIANCE = 60.0
# A parameter on its way to infinity stops with a variance far above this.
_MOST_VARIANCE = 1e7
# So is its variance this many times what it would be if all other parameters were known.
_MOST_INFLATION = 1e6
# Scores that differ only by rounding share a rank.
_SAME_SCORE = 1e-8


class _Levelled(Objective):
    """The likelihood of free scores. It leaves their mean open, so its information pins that."""

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood = likelihood
        self.size = likelihood.size
        self.seconds = likelihood.seconds
        self.analytic = likelihood.analytic

    def evaluate(self, point: Array) -> tuple[float, Array]:
        return self.likelihood.evaluate(point)

    def diagonal(self, point: Array) -> Array:
        return self.likelihood.diagonal(point)

    def information(self, point: Array) -> Array:
        n = self.likelihood.n_scores
        matrix = self.likelihood.information(point)
        matrix[:n, :n] += abs(np.trace(matrix[:n, :n])) / n**2
        return matrix


class _Errors(NamedTuple):
    """The variances of the centred scores and of the whole vector, and perhaps the covariance."""

    of_scores: Array
    of_vector: Array
    covariance: Array | None


def estimate(model: "ScoreModel", data: Dataset, cluster: str | None) -> ScoreEstimate:
    """The vector has a score for each item or else the item effects, then the other parameters."""
    n_items = len(data.items)
    design = model.item_design(data)
    clusters = None if cluster is None else cluster_codes(data, cluster)
    plain = model.likelihood(data, discount=False)
    if design is None:
        check_estimate_exists(plain, data.items)
    predictor = SharedScores(n_items) if design is None else ItemEffects(design)
    likelihood = predictor.composed(model.anchored(plain, None), data)
    objective = _Levelled(likelihood) if design is None else likelihood
    parameters = [*(design.parameters if design else ()), *likelihood.parameters]

    dependent = clusters is not None or bool(likelihood.split)
    if dependent:
        what = "items for clustered standard errors"
        check_limit(what, objective.size, MOST_FOR_COVARIANCE, "fit() has no such limit.")
    affordable = objective.size <= MOST_FOR_COVARIANCE
    affordable = affordable and objective.has_information_within(_MOST_SECONDS_FOR_COVARIANCE)
    dense = affordable or dependent or design is not None
    found = maximize(objective, np.zeros(objective.size), dense=dense)

    notes = list(condensed(likelihood.notes))
    if found.information is None:
        variances, note = simulated_variances(likelihood, found.point)
        _check_pinned_down(variances, found.converged, data.items, parameters)
        errors = _Errors(variances[:n_items], variances, None)
        notes.append(note)
    else:
        covariance = _covariance(found.information, len(parameters))
        _check_pinned_down(covariance.diagonal(), found.converged, data.items, parameters)
        if dependent or data.has_unequal_weights:
            unmerged = model.likelihood(data, merge=False, discount=False)
            by_row = predictor.composed(unmerged, data)
            covariance, note = sandwich(by_row, data, found.point, covariance, clusters)
            notes.append(note)
        errors = _errors_of(covariance, n_items, design)

    coefficients = found.point[: predictor.size]
    scores = coefficients - coefficients.mean() if design is None else design.matrix @ coefficients
    first = objective.size - len(parameters)
    table = parameter_table(parameters, found.point[first:], errors.of_vector[first:])
    standard_errors = np.sqrt(np.maximum(errors.of_scores, 0))
    values: dict[str, object] = {"log_likelihood": found.value}
    if errors.covariance is not None:
        values["covariance"] = pd.DataFrame(errors.covariance, data.items, data.items, copy=False)
    values["parameter_table"] = table
    values |= {str(name): float(value) for name, value in table["estimate"].items()}
    values["scores"] = pd.Series(scores, data.items, name="score")
    values["standard_errors"] = pd.Series(standard_errors, data.items, name="standard_error")
    title = ", ".join([model.name, *likelihood.details, "maximum likelihood, scores centred on 0"])
    columns = {"score": scores, "standard_error": standard_errors}
    return ScoreEstimate(
        model, data, title, _tied_ranks(scores), columns=columns, values=values, notes=tuple(notes)
    )


def _covariance(information: Array, n_parameters: int) -> Array:
    """The inverse, with an infinite variance for each single parameter that is not determined."""
    covariance = inverse(information)
    # Rounding leaves a flat direction a curvature in proportion to the amount of data.
    flat = covariance.diagonal() * information.diagonal() > _MOST_INFLATION
    flat[: len(flat) - n_parameters] = False
    covariance[flat, flat] = np.inf
    return covariance


def _check_pinned_down(
    variances: Array, converged: bool, items: pd.Index, parameters: list[Parameter]
) -> None:
    loose = ~(variances < _MOST_VARIANCE) | (not converged)
    if not loose.any():
        return
    first = len(loose) - len(parameters)
    names = [
        each.name for each, is_loose in zip(parameters, loose[first:], strict=True) if is_loose
    ]
    what = listed(names) if names else f"the scores of {listed(items[loose[:first]])}"
    raise DataError(
        f"The maximum-likelihood estimate does not exist: the data do not pin down {what}. "
        "Either the outcomes are predicted perfectly, or two effects cannot be told apart. "
        "Use fit(), which always has an answer, or leave out the option at fault."
    )


def _errors_of(covariance: Array, n_items: int, design: ItemDesign | None) -> _Errors:
    """From the covariance of the vector."""
    of_vector = covariance.diagonal()
    if design is None:
        of_scores = covariance[:n_items, :n_items] - covariance[:n_items, :n_items].mean(axis=0)
        of_scores -= of_scores.mean(axis=1, keepdims=True)
        return _Errors(of_scores.diagonal(), of_vector, of_scores)
    n_effects = len(design.parameters)
    half = design.matrix @ covariance[:n_effects, :n_effects]
    whole = half @ design.matrix.T if n_items <= MOST_FOR_COVARIANCE else None
    return _Errors((half * design.matrix).sum(axis=1), of_vector, whole)


def parameter_table(parameters: Sequence[Parameter], held: Array, variances: Array) -> pd.DataFrame:
    """Estimates, errors and intervals in the user's units, from those of the vector."""
    rows = np.empty((len(parameters), 4))
    for row, parameter, at, sd in zip(rows, parameters, held, np.sqrt(variances), strict=True):
        value = parameter.value(at)
        error = value * sd if parameter.positive else parameter.value(sd)
        low, high = parameter.value(at + np.array([-NORMAL_95, NORMAL_95]) * sd)
        row[:] = value, error, low, high
    names = pd.Index([parameter.name for parameter in parameters], name="parameter")
    return pd.DataFrame(rows, names, _PARAMETER_COLUMNS)


# Making an index takes as long as a small estimate does.
_PARAMETER_COLUMNS = pd.Index(["estimate", "standard_error", "low", "high"])


def _tied_ranks(scores: Array) -> Array:
    order = np.argsort(-scores, kind="stable")
    lower_than_last = np.append(True, np.diff(scores[order]) < -_SAME_SCORE)
    ranks = np.empty(len(scores), dtype=np.int64)
    ranks[order] = np.maximum.accumulate(np.where(lower_than_last, np.arange(len(scores)), 0)) + 1
    return ranks
