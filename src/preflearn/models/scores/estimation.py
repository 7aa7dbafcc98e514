"""Maximum likelihood, with standard errors that may be clustered."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Dataset, Preferences, Rankings
from preflearn.data.notes import condensed
from preflearn.errors import DataError, listed, quoted, suggestion
from preflearn.inference.objective import Objective
from preflearn.inference.optimize import cholesky, maximize
from preflearn.limits import check_limit
from preflearn.models.scores.connectivity import check_estimate_exists
from preflearn.models.scores.likelihoods.likelihood import Likelihood
from preflearn.models.scores.predictors.covariates import ItemDesign
from preflearn.models.scores.results import NORMAL_95, ScoreEstimate
from preflearn.models.scores.variances import sampled_variances

MOST_FOR_COVARIANCE = 3000
_MOST_SECONDS_FOR_COVARIANCE = 60.0
# A parameter on its way to infinity stops with a variance far above this.
_MOST_VARIANCE = 1e7
_MOST_INFLATION = 1e6
_FEW_CLUSTERS = 30


class _Free(Objective):
    """The likelihood with a free score for each item. Only their mean is not determined."""

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood, self.n = likelihood, likelihood.n_items
        self.size, self.seconds = likelihood.size, likelihood.seconds
        self.analytic = likelihood.analytic

    def evaluate(self, point: Array) -> tuple[float, Array]:
        return self.likelihood.evaluate(point)

    def diagonal(self, point: Array) -> Array:
        return self.likelihood.diagonal(point)

    def information(self, point: Array) -> Array:
        matrix, n = self.likelihood.information(point), self.n
        matrix[:n, :n] += abs(np.trace(matrix[:n, :n])) / n**2
        return matrix

    def expand(self, free: Array) -> Array:
        """The likelihood's vector, along the first axis."""
        full = free.copy()
        full[: self.n] -= full[: self.n].mean(axis=0)
        return full

    def reduce(self, gradients: Any) -> Any:
        """Gradients in the likelihood's vector, along the last axis, as gradients in this one."""
        return gradients


class _Explained(_Free):
    """The likelihood with scores that the items' covariates determine."""

    def __init__(self, likelihood: Likelihood, design: ItemDesign) -> None:
        from scipy.linalg import block_diag

        super().__init__(likelihood)
        others = len(likelihood.parameters)
        self.basis = block_diag(design.matrix, np.eye(others)) if others else design.matrix
        self.size, self.analytic = self.basis.shape[1], False

    def evaluate(self, point: Array) -> tuple[float, Array]:
        value, gradient = self.likelihood.evaluate(self.expand(point))
        return value, self.reduce(gradient)

    def diagonal(self, point: Array) -> Array:
        return np.asarray(self.likelihood.diagonal(self.expand(point)) @ self.basis**2)

    def information(self, point: Array) -> Array:
        return Objective.information(self, point)

    def expand(self, free: Array) -> Array:
        return np.asarray(self.basis @ free)

    def reduce(self, gradients: Any) -> Any:
        return gradients @ self.basis


def estimate(
    model: Any,
    data: Dataset,
    build: Callable[[bool], Likelihood],
    design: ItemDesign,
    cluster: str | None,
) -> ScoreEstimate:
    """`build(merge)` makes the likelihood; its rows are needed apart only for clustering."""
    clusters = None if cluster is None else _clusters(data, cluster)
    likelihood, n = build(True), len(data.items)
    if not design.parameters:
        check_estimate_exists(likelihood, data.items)
    objective = _Explained(likelihood, design) if design.parameters else _Free(likelihood)
    parameters = design.parameters + likelihood.parameters
    dense = objective.size <= MOST_FOR_COVARIANCE and (
        objective.analytic or objective.size * objective.seconds < _MOST_SECONDS_FOR_COVARIANCE
    )
    sandwich = clusters is not None or bool(likelihood.split)
    if sandwich:
        advice = "fit() has no such limit."
        check_limit(
            "items for clustered standard errors", objective.size, MOST_FOR_COVARIANCE, advice
        )
    found = maximize(objective, np.zeros(objective.size), dense=dense or sandwich)
    theta, notes = objective.expand(found.point), list(condensed(likelihood.notes))
    values: dict[str, Any] = {"log_likelihood": found.value}
    if found.information is None:
        variances, note = sampled_variances(likelihood, theta)
        errors, own = np.sqrt(variances[:n]), variances[n:]
        worst = variances if found.converged else np.inf * variances
        _check_finite(worst, data.items, parameters)
        notes.append(note)
    else:
        covariance = _inverse(found.information, len(parameters))
        _check_finite(
            covariance.diagonal() * (1 if found.converged else np.inf), data.items, parameters
        )
        if sandwich:
            covariance = _sandwich(
                objective, build(False), data, theta, covariance, clusters, notes
            )
        own = covariance.diagonal()[objective.size - len(parameters) :]
        half = objective.expand(covariance)[:n]
        if n <= MOST_FOR_COVARIANCE:
            scores = objective.expand(half.T)[:n]
            values["covariance"] = pd.DataFrame(scores, data.items, data.items, copy=False)
            errors = np.sqrt(np.maximum(scores.diagonal(), 0))
        else:
            errors = np.sqrt((half[:, : design.matrix.shape[1]] * design.matrix).sum(axis=1))
    held = found.point[objective.size - len(parameters) :]
    rows = [
        [
            each.value(at),
            each.value(at) * sd if each.positive else each.value(sd),
            each.value(at - NORMAL_95 * sd),
            each.value(at + NORMAL_95 * sd),
        ]
        for each, at, sd in zip(parameters, held, np.sqrt(own), strict=True)
    ]
    names = pd.Index([each.name for each in parameters], name="parameter")
    table = np.array(rows).reshape(-1, 4)
    values["parameter_table"] = pd.DataFrame(table, names, _PARAMETER_COLUMNS)
    values |= {name: float(value) for name, value in zip(names, table[:, 0], strict=True)}
    title = ", ".join([model.name, *likelihood.details, "maximum likelihood, scores centred on 0"])
    return ScoreEstimate.of(model, data, title, theta[:n], errors, values, tuple(notes))


_PARAMETER_COLUMNS = pd.Index(["estimate", "standard_error", "low", "high"])


def _inverse(information: Array, n_parameters: int) -> Array:
    from scipy.linalg.lapack import dpotri

    lower = dpotri(cholesky(information), lower=True)[0]
    inverse: Array = lower + lower.T
    inverse[np.diag_indices(len(inverse))] /= 2
    # Rounding leaves a flat direction a curvature in proportion to the amount of data.
    flat = inverse.diagonal() * information.diagonal() > _MOST_INFLATION
    flat[: len(flat) - n_parameters] = False
    inverse[flat, flat] = np.inf
    return inverse


def _check_finite(variances: Array, items: pd.Index, parameters: list[Any]) -> None:
    loose = ~(variances < _MOST_VARIANCE)
    if not loose.any():
        return
    first = len(loose) - len(parameters)
    names = [each.name for each, bad in zip(parameters, loose[first:], strict=True) if bad]
    what = listed(names) if names else f"the scores of {listed(items[loose[:first]])}"
    raise DataError(
        f"The maximum-likelihood estimate does not exist: the data do not pin down {what}. "
        "Either the outcomes are predicted perfectly, or two effects cannot be told apart. "
        "Use fit(), which always has an answer, or leave out the option at fault."
    )


def _clusters(data: Dataset, column: str) -> list[Array]:
    """For each part, the cluster of each of its rows."""
    if column == "assessor":
        if any(isinstance(p, Comparisons) and p.anonymous and not p.derived for p in data.parts):
            raise DataError("cluster='assessor' needs comparisons with an assessor column.")
        return [_assessors(data, number) for number in range(len(data.parts))]
    cells = [_column(part, column) for part in data.parts]
    codes = pd.factorize(pd.concat(cells))[0]
    return np.split(codes, np.cumsum([len(each) for each in cells])[:-1])


def _assessors(data: Dataset, number: int) -> Array:
    part, codes = data.parts[number], data.assessor_codes(number)
    return codes[part.assessor_codes] if isinstance(part, Comparisons | Rankings) else codes


def _column(part: Preferences, name: str) -> pd.Series:
    if not isinstance(part, Comparisons | Rankings):
        raise DataError(f"{type(part).__name__} can only be clustered by 'assessor'.")
    columns = {} if part.covariates is None else dict(part.covariates.items())
    columns |= {} if part.time is None else {"time": part.time}
    if name not in columns:
        known = ["assessor", *columns]
        raise DataError(
            f"There is no column {quoted(name)} to cluster by; there are {listed(known)}."
            + suggestion(name, known)
        )
    cells = columns[name]
    if (empty := (cells.isna() | (cells.astype(object) == "")).to_numpy()).any():
        raise part.error([np.argmax(empty)], "the cell is empty, and needs a cluster.", name)
    return cells


def _sandwich(
    objective: _Free,
    rows: Likelihood,
    data: Dataset,
    theta: Array,
    inverse: Array,
    clusters: list[Array] | None,
    notes: list[str],
) -> Array:
    """The covariance from how the gradient varies between clusters, by default the assessors."""
    from scipy.sparse import diags_array

    by_assessor = [_assessors(data, number) for number in range(len(data.parts))]
    groups = by_assessor if clusters is None else clusters
    people = np.ones(1 + max(int(codes.max()) for codes in groups))
    used = np.zeros(len(people), dtype=bool)
    gradients, independent = [], np.zeros((len(theta), len(theta)) if clusters is None else 0)
    for number, (part, term) in enumerate(zip(data.parts, rows.terms, strict=True)):
        if clusters is None and number not in rows.split:
            term.add_information(theta, independent)
            continue
        codes = groups[number][term.rows]
        used[codes] = True
        gradients.append(term.group_gradients(theta, codes, len(people)))
        if isinstance(part, Rankings) and np.array_equal(groups[number], by_assessor[number]):
            people[codes] = part.counts[term.rows]
    # A counted ranking is that many clusters, each with its share of the gradient.
    each = objective.reduce(diags_array(people**-0.5) @ sum(gradients[1:], gradients[0]))
    count = int(people[used].sum())
    if count < 2:
        raise DataError("Clustered standard errors need at least two clusters, and there is one.")
    spread = each.T @ each
    spread = spread if isinstance(spread, np.ndarray) else spread.toarray()
    if clusters is None:
        spread += objective.reduce(objective.reduce(independent).T)
    covariance: Array = (
        inverse @ spread @ inverse * (1 if clusters is None else count / (count - 1))
    )
    advice = " So few clusters make them rough." * (count < _FEW_CLUSTERS)
    notes.append(f"Standard errors allow for dependence within each of {count:,} clusters.{advice}")
    if clusters is None and count <= objective.size:
        # Too few rankings to see every direction vary: no error is less than if pairs were free.
        values, vectors = np.linalg.eigh(covariance - inverse)
        covariance = inverse + (vectors * np.maximum(values, 0)) @ vectors.T
    return covariance
