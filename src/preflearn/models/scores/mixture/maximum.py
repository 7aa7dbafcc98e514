"""The maximum-likelihood estimate of a finite mixture."""

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.errors import listed
from preflearn.inference.mode_search import find_best
from preflearn.inference.objective import differenced
from preflearn.models.scores.mixture.density import (
    Target,
    log_density,
    new_work,
    normalized,
    split,
)
from preflearn.models.scores.mixture.landscape import LuceLandscape
from preflearn.models.scores.mixture.posterior import FinitePosterior
from preflearn.results import Estimate
from preflearn.results.ranks import ranks_of_scores

# A prior this faint changes no finite estimate, and keeps the others from running off for ever.
_FAINT = 1e-6
_SEARCH_SECONDS = 1.0
_MOST_FOR_ERRORS = 2000
_UNBOUNDED_ERROR = 20.0


def maximize(posterior: FinitePosterior, seed: int, threads: int | None) -> Estimate:
    """The best point that a search from `seed` finds."""
    target, data = posterior.target._replace(shape=_FAINT, weight_shape=_FAINT), posterior.data
    landscape = LuceLandscape(target, posterior.seconds, _SEARCH_SECONDS)
    found = find_best(landscape, seed, threads)
    modes = found.points[found.heights > found.best_height - 1]
    point = modes[np.argmax([landscape.ascend(mode, -np.inf, 1e-8, 2000) for mode in modes])]
    scores, log_weights = split(point, target.clusters)
    by_size = np.argsort(-log_weights, kind="stable")
    scores[:], log_weights[:] = scores[by_size], log_weights[by_size]
    work, nothing = new_work(target), np.empty(0)
    height = log_density(target, work, point, 0.0, nothing, nothing)[0]
    shares = work.shares[posterior.electorate.profiles, : target.clusters]
    errors, notes = _standard_errors(target, point), posterior.notes
    if unbounded := np.flatnonzero((errors > _UNBOUNDED_ERROR).any(axis=1)).tolist():
        errors[unbounded] = np.nan
        notes += (
            f"The data do not bound some scores of cluster {listed(unbounded)}: their size means "
            "nothing, and they have no standard errors. fit() always gives a range.",
        )
    clusters = pd.RangeIndex(target.clusters, name="cluster")
    values = {
        "log_likelihood": height,
        "weights": pd.Series(normalized(log_weights), clusters, name="weights"),
        "scores": pd.DataFrame(scores.T, data.items, clusters),
        "standard_errors": pd.DataFrame(errors.T, data.items, clusters),
        "membership_table": pd.DataFrame(shares, data.assessors, clusters),
    }
    title, columns = (
        posterior.title.rpartition(", ")[0],
        {"score": scores, "standard_error": errors},
    )
    ranks = ranks_of_scores(scores).astype(np.int64)
    return Estimate(
        posterior.model, data, title, ranks, columns=columns, values=values, notes=notes
    )


def _standard_errors(target: Target, point: Array) -> Array:
    """Of the centred scores, from the observed information."""
    n, work = target.n_items, new_work(target)
    if len(point) > _MOST_FOR_ERRORS:
        return np.full((target.clusters, n), np.nan)

    def gradient(at: Array) -> Array:
        slopes = np.empty(len(at))
        log_density(target, work, at, 1.0, slopes, np.empty(len(at)))
        return slopes

    values, vectors = np.linalg.eigh(differenced(gradient, point))
    variances = (vectors**2 / np.maximum(values, 1e-9)).sum(axis=1)
    # The prior that pins each block's mean adds 1 / n.
    return np.sqrt(np.maximum(split(variances, target.clusters)[0] - 1 / n, 0))
