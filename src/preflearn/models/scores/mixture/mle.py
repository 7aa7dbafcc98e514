"""The maximum-likelihood estimate of a finite mixture."""

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.errors import listed
from preflearn.inference.mixtures import (
    check_cluster_count,
    cluster_index,
    estimate_values,
    largest_first,
)
from preflearn.inference.mode_search import find_best
from preflearn.inference.optimize import Rules
from preflearn.models.scores.connectivity import check_estimate_exists
from preflearn.models.scores.mixture.landscape import ScoreLandscape
from preflearn.models.scores.mixture.likelihood import ProfileLikelihood
from preflearn.models.scores.mixture.objective import Mixture
from preflearn.models.scores.mixture.posterior import FinitePosterior
from preflearn.models.scores.mle.maximize import parameter_table
from preflearn.results import Estimate
from preflearn.results.ranks import ranks_of_scores

_SEARCH_SECONDS = 1.0
_POLISHING = Rules(most_iterations=2000, least_gain=1e-12, least_progress=1e-8, plain_iterations=6)
# A mode this close to the best may yet overtake it when both are polished.
_CONTENDING = 1.0
_MOST_FOR_ERRORS = 2000
_LEAST_EIGENVALUE = 1e-9
_UNBOUNDED_ERROR = 20.0


class MixtureEstimate(Estimate):
    """The best point that a search found.

    Attributes:
        scores, standard_errors: Items, in the data's order, by clusters.
        weights, log_likelihood: At the estimate.
    """

    def parameters(self) -> pd.DataFrame:
        """The `estimate`, `standard_error` and 95% interval of each number that clusters share."""
        none = parameter_table((), np.empty(0), np.empty(0))
        table: pd.DataFrame = self.values.get("parameter_table", none)
        return table.copy()


def estimate_mixture(posterior: FinitePosterior, seed: int, threads: int | None) -> MixtureEstimate:
    data = posterior.data
    mixture = posterior.mixture.under(posterior.mixture.prior.faint())
    prior = mixture.prior
    check_cluster_count(prior.clusters, mixture.electorate.n_people)
    check_estimate_exists(posterior.likelihood, data.items)

    point = _best_point(mixture, seed, threads)
    found = prior.split(point)
    errors = prior.split(_standard_errors(mixture, point))
    notes = posterior.notes
    unbounded = np.flatnonzero((errors.scores > _UNBOUNDED_ERROR).any(axis=1))
    if len(unbounded):
        errors.scores[unbounded] = np.nan
        notes += (
            f"The data do not bound some scores of cluster {listed(unbounded.tolist())}: their "
            "size means nothing, and they have no standard errors. fit() always gives a range.",
        )

    mixed = mixture.mixed_at(point)
    memberships = mixed.memberships[:, mixture.electorate.profiles]
    clusters = cluster_index(prior.clusters)
    values: dict[str, object] = {
        "log_likelihood": float(mixed.log_likelihoods @ mixture.electorate.ballots.people),
        "scores": pd.DataFrame(found.scores.T, data.items, clusters),
        "standard_errors": pd.DataFrame(errors.scores.T, data.items, clusters),
        **estimate_values(found.log_weights, memberships, data.assessors),
    }
    if prior.shared:
        table = parameter_table(prior.shared, found.shared, errors.shared**2)
        values |= {"parameter_table": table, **table["estimate"].to_dict()}
    ranks = ranks_of_scores(found.scores).astype(np.int64)
    columns = {"score": found.scores, "standard_error": errors.scores}
    return MixtureEstimate(
        posterior.model, data, posterior.name, ranks, columns=columns, values=values, notes=notes
    )


def _best_point(mixture: Mixture[ProfileLikelihood], seed: int, threads: int | None) -> Array:
    """Its clusters are in order of size."""
    landscape = ScoreLandscape(mixture, _SEARCH_SECONDS)
    modes = find_best(landscape, seed, threads if landscape.mixture.suits_threads else 1)
    contenders = modes.points[modes.heights > modes.best_height - _CONTENDING]
    heights = [landscape.ascend(point, _POLISHING) for point in contenders]
    best = contenders[np.argmax(heights)]
    return mixture.prior.reordered(best, largest_first(mixture.prior.split(best).log_weights))


def _standard_errors(mixture: Mixture[ProfileLikelihood], point: Array) -> Array:
    """From the observed information. Those of the scores are with each cluster's centred."""
    if mixture.size > _MOST_FOR_ERRORS:
        return np.full(mixture.size, np.nan)
    eigenvalues, eigenvectors = np.linalg.eigh(mixture.information(point))
    variances = (eigenvectors**2 / np.maximum(eigenvalues, _LEAST_EIGENVALUE)).sum(axis=1)
    # The prior that holds the mean of each cluster's scores adds this much.
    mixture.prior.split(variances).scores[:] -= 1 / mixture.electorate.n_items
    return np.asarray(np.sqrt(np.maximum(variances, 0)))
