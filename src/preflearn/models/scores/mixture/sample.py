"""Some of a fit's draws, in the form in which answers about people need them."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from preflearn.arrays import Array
from preflearn.inference import Draws
from preflearn.models.scores.predictors.base import Predictor


class MixtureSample(NamedTuple):
    """Each has the draw first. A fit of one group is a mixture of one cluster.

    Attributes:
        coefficients: By cluster, and then those of the predictor.
        parameters: Those that the clusters share, by name and in the user's units.
    """

    coefficients: Array
    weights: Array
    parameters: Mapping[str, Array]

    @classmethod
    def of(cls, draws: Draws, predictor: Predictor, most: float, *, atoms: bool = True) -> Self:
        """Up to `most` evenly spaced draws.

        With `atoms`, a nonparametric fit gives all its clusters and not only its main groups.
        """
        if atoms and "atom_scores" in draws:
            draws = {"scores": draws["atom_scores"], "weights": draws["atom_weights"]}
        chains, length = draws["scores"].shape[:2]
        count = min(int(most), chains * length)
        chosen = np.divmod(np.arange(count) * (chains * length) // count, length)
        some = {name: values[chosen] for name, values in draws.items()}
        coefficients = predictor.coefficients(some).reshape(count, -1, predictor.size)
        weights = some.get("weights", np.ones((count, 1)))
        single = {name: values for name, values in some.items() if values.ndim == 1}
        return cls(coefficients.astype(np.float64), weights, single)

    @property
    def n_draws(self) -> int:
        return len(self.weights)

    @property
    def log_weights(self) -> Array:
        return np.log(np.maximum(self.weights, 1e-300))
