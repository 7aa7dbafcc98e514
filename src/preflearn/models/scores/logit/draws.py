"""The draws of a mixed logit: populations as the user reads them, and as the model needs them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.inference import Draws
from preflearn.models.scores.logit.basis import Basis
from preflearn.models.scores.logit.covariance import Covariance
from preflearn.models.scores.logit.prior import Population
from preflearn.models.scores.predictors.covariates import Context
from preflearn.results.ranks import ranks_of_scores


class Recorder(NamedTuple):
    """`context` is that of the assessors' covariates, if they have any."""

    basis: Basis
    context: Context | None

    def draws(self, populations: list[Population]) -> Draws:
        """The draws named "standard" hold the populations whole."""
        coefficients = np.array([each.coefficients for each in populations])
        loadings = np.array([each.covariance.loadings for each in populations])
        sds = np.array([each.covariance.sds for each in populations])
        matrix = self.basis.matrix
        by_column = (matrix @ coefficients).transpose(0, 2, 1)
        variances = ((matrix @ loadings) ** 2).sum(axis=2) + sds**2 @ (matrix**2).T
        draws = draws_of_means(by_column[:, 0]) | {
            "spreads": np.sqrt(variances),
            "standard_coefficients": coefficients.astype(np.float32),
            "standard_loadings": loadings.astype(np.float32),
            "standard_sds": sds.astype(np.float32),
        }
        if self.context is not None:
            draws["slopes"] = self.context.in_users_units(by_column[:, 1:])
        return draws


def draws_of_means(means: Array) -> Draws:
    """The means are also the group's scores, and give its order."""
    means = np.ascontiguousarray(means)
    return {"means": means, "scores": means, "consensus": ranks_of_scores(means)}


def populations_in(draws: Mapping[str, Array], count: int) -> list[Population]:
    """`count` evenly spaced draws from all the chains, with repeats if there are too few."""
    coefficients, loadings, sds = (
        draws[f"standard_{name}"] for name in ("coefficients", "loadings", "sds")
    )
    chains, length = sds.shape[:2]
    places = zip(*np.divmod(np.arange(count) * chains * length // count, length), strict=True)
    return [
        Population(coefficients[at], Covariance(loadings[at].astype(float), sds[at].astype(float)))
        for at in places
    ]
