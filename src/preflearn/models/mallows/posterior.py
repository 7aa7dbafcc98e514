"""What the three Mallows samplers share."""

import math
from typing import TYPE_CHECKING

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.models.mallows.dispersion import Dispersion
from preflearn.models.mallows.evidence import Evidence
from preflearn.permutations.distances import SPEARMAN, distance_code
from preflearn.permutations.partition import agreement, partition_table
from preflearn.results import Posterior
from preflearn.sampling import Draws

if TYPE_CHECKING:
    from preflearn.models.mallows.model import Mallows


class MallowsPosterior(Posterior):
    """The evidence, the priors, and the meaning of the draws.

    Args:
        mistakes: The mistake model in use, which is never "auto".
    """

    model: "Mallows"

    def __init__(
        self,
        model: "Mallows",
        data: Dataset,
        evidence: Evidence,
        mistakes: str,
        notes: tuple[str, ...],
    ) -> None:
        title = f"Mallows model with the {model.distance} distance"
        title += f", {model.clusters} clusters" * (model.clusters > 1)
        title += f", {mistakes} mistakes" * (mistakes != "none")
        for name in ("spearman", "kendall", "cayley", "hamming", "ulam", "bernoulli"):
            title = title.replace(name, name.capitalize())
        super().__init__(model, data, title, notes)
        n = evidence.n_items
        self.evidence, self.mistakes = evidence, mistakes
        self.distance = distance_code(model.distance)
        self.dispersion = Dispersion(
            partition_table(n, self.distance),
            model.alpha is not None,
            float(model.alpha_shape),
            float(n * (model.alpha_rate or 0)),
        )
        self.draw_bytes = model.clusters * (2 * n + 16)

    def first_log_rate(self) -> float:
        """The fixed log rate, or one at which rankings are nearly random."""
        n = self.evidence.n_items
        return math.log((self.model.alpha or (2 / n if self.distance == SPEARMAN else 1)) / n)

    def alpha_of(self, log_rates: Array) -> Array:
        if self.model.alpha is not None:
            return np.full(log_rates.shape, float(self.model.alpha))
        return np.asarray(self.evidence.n_items * np.exp(log_rates))

    def parameters(self, draws: Draws) -> dict[str, Array]:
        alpha = draws["alpha"]
        both = {"alpha": alpha, "agreement": agreement(self.evidence.n_items, alpha, self.distance)}
        return both | super().parameters(draws)
