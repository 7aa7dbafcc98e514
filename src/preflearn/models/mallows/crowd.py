"""New people as a fitted Mallows model imagines them, for its check."""

from collections.abc import Mapping

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import new_stream
from preflearn.permutations.draws import draw_mallows
from preflearn.results import Estimate, Fit
from preflearn.results.checks import Crowd


class MallowsCrowd(Crowd):
    """Each person has her own draw of the consensus. The other parameters are at their medians."""

    def __init__(self, result: Fit | Estimate, distance: int) -> None:
        values = _medians(result) if isinstance(result, Fit) else result.values
        self._distance = distance
        self._alphas = np.atleast_1d(values["alpha"])
        self._weights = np.atleast_1d(values.get("weights", 1.0))
        self._values = values
        ranks = result.draws["consensus"] if isinstance(result, Fit) else result.ranks
        self._centres = ranks.reshape(-1, len(self._alphas), len(result.items))

    def tastes(self, random: np.random.Generator, people: int) -> Array:
        n = self._centres.shape[-1]
        stream = new_stream(int(random.integers(2**32)))
        clusters = random.choice(len(self._weights), people, p=self._weights / self._weights.sum())
        ranks = np.empty((people, n))
        for cluster, alpha in enumerate(self._alphas):
            members = np.flatnonzero(clusters == cluster)
            around = draw_mallows(stream, n, alpha / n, self._distance, len(members))
            centres = self._centres[random.integers(len(self._centres), size=len(members)), cluster]
            ranks[members] = np.take_along_axis(around, centres - 1, axis=1)
        return -ranks

    def win_chances(self, gaps: Array, first: Array) -> Array:
        mistakes = self._values.get("theta", 0.0)
        if "beta0" in self._values:
            logits = self._values["beta0"] + self._values["beta1"] * np.abs(gaps)
            mistakes = 0.5 + 0.5 * np.tanh(logits / 2)
        return np.where(gaps > 0, 1 - mistakes, mistakes)


def _medians(fit: Fit) -> Mapping[str, Array]:
    names = fit.draws.keys() & {"alpha", "weights", "theta", "beta0", "beta1"}
    return {name: np.median(fit.draws[name], axis=(0, 1)) for name in names}
