"""Groups against a continuum, each fitted to some people and scored on the others."""

from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Dataset, Rankings
from preflearn.errors import counted
from preflearn.evaluation.continuum.choices import Panel
from preflearn.evaluation.continuum.populations import Likelihood, Population

MOST_ITEMS = 300
_MOST_DIRECTIONS = 4
_FOLDS = 4
_FIRST_STEP = 0.7
_SLIGHT = 4.0
_MOST_OF_THE_GAIN = 0.95
# A few points on a line are nearly a continuum, so groups must lead by this share of their gain.
_LEAST_LEAD = 0.02


class Mixture(Protocol):
    """What the contest needs of a fit with clusters."""

    data: Dataset

    @property
    def n_clusters(self) -> int: ...

    def log_predictive(self, new_data: Rankings) -> Array: ...


class Contest(NamedTuple):
    """Held-out people's weighted log probabilities.

    Attributes:
        by_groups: For 1, 2, ... groups.
        by_directions: For one population whose tastes vary in so many directions.
        of_mixture: For the mixture that is in question, if it gives the same events a probability.
    """

    by_groups: dict[int, Array]
    by_directions: dict[int, Array]
    of_mixture: Array | None

    @property
    def groups(self) -> int:
        """Of the counts that are real, the fewest that predict about as well as any; else 1."""
        real = {count: scores for count, scores in self.by_groups.items() if self._is_real(count)}
        if not real:
            return 1
        best = max(real.values(), key=np.sum)
        slight = max(_SLIGHT, (1 - _MOST_OF_THE_GAIN) * (best - self.by_groups[1]).sum())
        return next(
            count
            for count, scores in real.items()
            if (best - scores).sum() <= max(slight, _standard_error(best - scores))
        )

    def _is_real(self, count: int) -> bool:
        """Whether so many groups beat one, and a continuum in the directions that they span."""
        gains = self.by_groups[count] - self.by_groups[1]
        if gains.sum() <= max(_SLIGHT, 2 * _standard_error(gains)):
            return False
        spanned = min(count - 1, max(self.by_directions))
        rival = max(scores.sum() for ways, scores in self.by_directions.items() if ways <= spanned)
        score = self.by_groups[count].sum()
        if self.of_mixture is not None and count == len(self.by_groups):
            # Where the mixture's own family suits better than this one, it speaks for its count.
            score = max(score, self.of_mixture.sum())
        return bool(score - rival > _LEAST_LEAD * gains.sum())

    @property
    def table(self) -> pd.DataFrame:
        """Each population's `score`, and its `difference` from the highest with the error `se`."""
        rows = {
            f"one group, tastes varied in {counted(count, 'way')}": scores
            for count, scores in self.by_directions.items()
        }
        rows |= {counted(count, "group"): scores for count, scores in self.by_groups.items()}
        if self.of_mixture is not None:
            rows["the clusters above"] = self.of_mixture
        best = max(rows.values(), key=np.sum)
        figures = [
            [scores.sum(), (scores - best).sum(), _standard_error(scores - best)]
            for scores in rows.values()
        ]
        index = pd.Index(list(rows), name="population")
        return pd.DataFrame(figures, index, ["score", "difference", "se"])


def hold_contest(mixture: Mixture, most_groups: int, seed: int) -> Contest:
    """Up to `most_groups` groups, and continua with no more parameters than those have.

    Raises:
        OutOfTime: If the deadline passes.
    """
    data = mixture.data
    random = np.random.default_rng(seed)
    panel = Panel.of(random, data)
    n_people = len(panel.weights)
    most_directions = min(most_groups - 1, _MOST_DIRECTIONS, len(data.items) - 1)
    contest = Contest(
        {count: np.zeros(n_people) for count in range(1, most_groups + 1)},
        {count: np.zeros(n_people) for count in range(1, most_directions + 1)},
        _mixture_scores(mixture, panel),
    )
    for fold in range(min(_FOLDS, n_people)):
        # The panel's people are in a random order.
        held_out = np.arange(n_people) % _FOLDS == fold
        fitter = _Fitter(random, Likelihood(panel.only(~held_out)), len(data.items))
        test = Likelihood(panel.only(held_out))
        for count, scores in contest.by_groups.items():
            groups = fitter.groups(count)
            scores[held_out] = test.weights * test.by_person(groups)
            if (rival := contest.by_directions.get(count - 1)) is not None:
                rival[held_out] = test.weights * test.by_person(fitter.continuum(groups))
    return contest


def _mixture_scores(mixture: Mixture, panel: Panel) -> Array | None:
    """It has seen these people, so it gives up a unit for each parameter, as in Akaike's rule."""
    rankings = panel.as_rankings(mixture.data)
    if rankings is None:
        return None
    try:
        logs = mixture.log_predictive(rankings)
    except NotImplementedError:
        return None
    n_parameters = mixture.n_clusters * len(mixture.data.items)
    return np.asarray(panel.weights * (logs - n_parameters / mixture.data.effective_people))


class _Fitter:
    """Fits each kind of population to some people, from a start that is near its best."""

    def __init__(self, random: np.random.Generator, likelihood: Likelihood, n_items: int) -> None:
        self._random = random
        self._likelihood = likelihood
        self._shared = likelihood.fitted(Population.of_groups(np.zeros((1, n_items))))
        self._mean = self._shared.basis[0]
        leanings = _FIRST_STEP * likelihood.leanings(self._mean)
        _, axes = np.linalg.eigh(leanings.T @ leanings)
        self._axes = axes.T[::-1]
        self._places = leanings @ self._axes.T

    def groups(self, count: int) -> Population:
        """They start from k-means, in the main directions in which people's tastes differ."""
        from scipy.cluster.vq import kmeans

        if count == 1:
            return self._shared
        places = self._places[:, :count]
        centres, _ = kmeans(places, min(count, len(places)), iter=6, thresh=1e-3, seed=self._random)
        scores = self._mean + centres @ self._axes[:count]
        return self._likelihood.fitted(Population.of_groups(scores))

    def continuum(self, groups: Population) -> Population:
        """It starts with the mean and the spread of the groups."""
        shares = np.exp(groups.log_shares[1:] - np.logaddexp.reduce(groups.log_shares[1:]))
        scores = groups.basis - groups.basis.mean(axis=1, keepdims=True)
        mean = shares @ scores
        _, sds, axes = np.linalg.svd(np.sqrt(shares)[:, None] * (scores - mean), False)
        directions = (sds[:, None] * axes)[: max(len(scores) - 1, 1)]
        start = Population.of_continuum(mean, directions)
        return self._likelihood.fitted(start._replace(log_sharpness=groups.log_sharpness))


def _standard_error(differences: Array) -> float:
    """Of their sum."""
    return float(differences.std() * np.sqrt(len(differences)))
