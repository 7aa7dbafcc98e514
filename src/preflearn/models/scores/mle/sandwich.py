"""Standard errors that allow for dependence within clusters of rows, and for sampling weights."""

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Dataset, Preferences, Rankings
from preflearn.data.orders import answers_in
from preflearn.errors import DataError, listed, quoted, suggestion
from preflearn.models.scores.likelihoods.likelihood import Likelihood
from preflearn.models.scores.likelihoods.term import Term
from preflearn.models.scores.terms import assessors_of_rows

_FEW_CLUSTERS = 30


def cluster_codes(data: Dataset, column: str) -> list[Array]:
    """For each part, the cluster of each of its rows."""
    if column == "assessor":
        if any(isinstance(p, Comparisons) and p.anonymous and not p.derived for p in data.parts):
            raise DataError("cluster='assessor' needs comparisons with an assessor column.")
        return assessors_of_rows(data)
    labels = [_column(part, column) for part in data.parts]
    codes, _ = pd.factorize(pd.concat(labels))
    return np.split(codes, np.cumsum([len(each) for each in labels])[:-1])


def sandwich(
    likelihood: Likelihood,
    data: Dataset,
    theta: Array,
    naive: Array,
    clusters: list[Array] | None,
) -> tuple[Array, str]:
    """The covariance from how the gradient varies between clusters, and a note that says so.

    Args:
        likelihood: With its rows unmerged.
        naive: The inverse of the information.
        clusters: As from `cluster_codes`. Without any, the pairs from each assessor's rankings are
            a cluster, and all other rows are independent.
    """
    from scipy.sparse import diags_array

    assessors = assessors_of_rows(data)
    groups = assessors if clusters is None else clusters
    # A counted ranking is that many clusters, each with its share of the gradient.
    people = np.ones(1 + max(int(codes.max()) for codes in groups))
    used = np.zeros(len(people), dtype=bool)
    gradients = []
    spread = np.zeros_like(naive)
    for number, (part, term) in enumerate(zip(data.parts, likelihood.terms, strict=True)):
        if clusters is None and number not in likelihood.split:
            _add_independent_rows(spread, term, part, theta, data.has_unequal_weights)
            continue
        codes = groups[number][term.rows]
        used[codes] = True
        gradients.append(term.group_gradients(theta, codes, len(people)))
        if isinstance(part, Rankings) and np.array_equal(groups[number], assessors[number]):
            people[codes] = part.counts[term.rows]
    if not gradients:
        covariance = naive @ spread @ naive
        answers = sum(answers_in(part).row_weights.sum() for part in data.parts)
        if answers < max(_FEW_CLUSTERS, 2 * len(theta)):
            covariance = _at_least(covariance, naive)
        return covariance, "Standard errors allow for the sampling weights."
    count = int(people[used].sum())
    if count < 2:
        raise DataError("Clustered standard errors need at least two clusters, and there is one.")
    by_cluster = diags_array(people**-0.5) @ sum(gradients[1:], gradients[0])
    spread += (by_cluster.T @ by_cluster).toarray()
    covariance = naive @ spread @ naive
    if clusters is not None:
        covariance *= count / (count - 1)
    elif min(count, data.effective_people) <= len(theta):
        covariance = _at_least(covariance, naive)
    note = f"Standard errors allow for dependence within each of {count:,} clusters."
    if count < _FEW_CLUSTERS:
        note += " So few clusters make them rough."
    return covariance, note


def _add_independent_rows(
    spread: Array, term: Term, part: Preferences, theta: Array, weighted: bool
) -> None:
    """Without weights their gradient varies as the information says. With them it is measured."""
    from scipy.sparse import diags_array

    if not weighted:
        term.add_information(theta, spread)
        return
    copies = np.maximum(answers_in(part).counts, 1)
    by_row = diags_array(copies**-0.5) @ term.group_gradients(theta, term.rows, len(copies))
    spread += (by_row.T @ by_row).toarray()


def _at_least(covariance: Array, naive: Array) -> Array:
    """For too few clusters to see every direction vary: no error is less than the naive one."""
    excess, directions = np.linalg.eigh(covariance - naive)
    return np.asarray(naive + (directions * np.maximum(excess, 0)) @ directions.T)


def _column(part: Preferences, name: str) -> pd.Series:
    if not isinstance(part, Comparisons | Rankings):
        raise DataError(f"{type(part).__name__} can only be clustered by 'assessor'.")
    columns = part.further_columns
    if name not in columns:
        known = ["assessor", *columns]
        raise DataError(
            f"There is no column {quoted(name)} to cluster by; there are {listed(known)}."
            + suggestion(name, known)
            + part.advice_on_missing_column
        )
    labels = columns[name]
    empty = (labels.isna() | (labels.astype(object) == "")).to_numpy()
    if empty.any():
        raise part.error([np.argmax(empty)], "the cell is empty, and needs a cluster.", name)
    return labels
