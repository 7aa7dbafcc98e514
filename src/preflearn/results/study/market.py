"""Draws of a whole population's utilities, and the averages over it that a study reports."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array, Sparse
from preflearn.data import Choices
from preflearn.data.attributes import NONE
from preflearn.data.labels import positions
from preflearn.inference.mixtures import normalized
from preflearn.results.normal import NORMAL_95

_TINY = 1e-12
_SEARCH_STARTS = 10


class Market(NamedTuple):
    """Kinds of people. The draws differ by all that is uncertain about the population.

    Attributes:
        utilities: Draws by kinds by items.
        weights: Draws by kinds: each one's share of the population.
    """

    utilities: Array
    weights: Array

    @classmethod
    def of_sample(
        cls, utilities: Array, people: Array, weights: Array, random: np.random.Generator
    ) -> Self:
        """From draws for the assessors, each of whom is so many `people` of some sampling weight.

        The Bayesian bootstrap adds the uncertainty of having asked them and not others. So the
        averages follow the people's own tastes, however far those are from normal.
        """
        luck = random.gamma(people, size=utilities.shape[:2]) * weights
        return cls(utilities, luck / luck.sum(axis=1, keepdims=True))

    def average(self, by_kind: Iterable[Array]) -> Array:
        """Draws of the population's mean, from an array of kinds by anything for each draw."""
        return np.array([own @ each for own, each in zip(self.weights, by_kind, strict=True)])

    def share_draws(self, design: Sparse) -> Array:
        """Draws by products: who would pick each, if all of them were on offer."""
        return self.average(normalized((design @ each.T).T) for each in self.utilities)

    def importance_draws(self, choices: Choices) -> pd.DataFrame:
        """Draws by attributes: a person's range of utility in each, as a share of her total."""
        ranges = dict(_ranges(choices, self.utilities))
        stacked = np.stack(list(ranges.values()), axis=2)
        own = stacked / stacked.sum(axis=2, keepdims=True).clip(_TINY)
        return pd.DataFrame(self.average(own), columns=pd.Index(list(ranges), name="attribute"))

    def reach_draws(self, k: int, top: int) -> tuple[list[int], Array]:
        """The `k` items that reach most, and draws of the reach of the first 1, 2, ... of them."""
        from scipy.sparse import csr_array

        favourites = np.argpartition(-self.utilities, top - 1, axis=2)[..., :top]
        cells = (np.ones(favourites.size), favourites.ravel(), range(0, favourites.size + 1, top))
        likes = csr_array(cells, shape=(self.weights.size, self.utilities.shape[2])).tocsc()
        items = _Coverage(likes, self.weights.ravel()).best(k)
        is_reached = np.zeros(self.weights.shape, dtype=bool)
        reaches = []
        for item in items:
            is_reached |= (favourites == item).any(axis=2)
            reaches.append((self.weights * is_reached).sum(axis=1))
        return items, np.transpose(reaches)


def share_table(draws: Array, name: str, index: pd.Index) -> pd.DataFrame:
    """The mean of each column of shares, and its 95% interval `low` to `high`.

    The draws are too few for quantiles, so each share gets the beta distribution of its moments.
    """
    from scipy.special import betaincinv

    mean = draws.mean(axis=0)
    inside = mean.clip(_TINY, 1 - _TINY)
    size = (inside * (1 - inside) / draws.var(axis=0, ddof=1).clip(_TINY**2) - 1).clip(1, 1e9)
    low, high = betaincinv(inside * size, (1 - inside) * size, [[0.025], [0.975]])
    columns = {name: mean, "low": np.minimum(low, mean), "high": np.maximum(high, mean)}
    return pd.DataFrame(columns, index)


def leads_clearly(draws: Array) -> bool:
    """Whether the largest share is above every other, allowing for its being picked as largest."""
    from scipy.special import ndtri

    leader = draws.mean(axis=0).argmax()
    leads = draws[:, [leader]] - np.delete(draws, leader, axis=1)
    least_z = max(ndtri(1 - 0.05 / draws.shape[1]), NORMAL_95)
    return bool((leads.mean(axis=0) > least_z * leads.std(axis=0, ddof=1)).all())


def _ranges(choices: Choices, utilities: Array) -> Iterator[tuple[str, Array]]:
    """How much utility lies between each attribute's best and worst values that were shown."""
    for k, attribute in enumerate(choices.attributes):
        own = utilities[..., positions(choices.items, attribute.labels)]
        if attribute.levels:
            yield attribute.name, np.ptp(own, axis=2)
        elif attribute != NONE:
            yield attribute.name, np.abs(own[..., 0]) * np.ptp(choices.values[~choices.is_none, k])


class _Coverage(NamedTuple):
    """`likes` is people by items, and 1 where the item would reach the person."""

    likes: Sparse
    weights: Array

    def best(self, k: int) -> list[int]:
        """Greedy sets from several first items, each improved by swaps, in order of their gains."""
        firsts = np.argsort(-self._gains([]), kind="stable")[:_SEARCH_STARTS]
        sets = [self._improved(self._filled([int(first)], k)) for first in firsts]
        best = min(sets, key=lambda items: self._unreached(items).sum())
        return self._filled([], k, among=best)

    def _unreached(self, items: list[int]) -> Array:
        weights = self.weights.copy()
        weights[self.likes[:, items].indices] = 0
        return weights

    def _gains(self, items: list[int]) -> Array:
        gains: Array = self._unreached(items) @ self.likes
        gains[items] = -1
        return gains

    def _filled(self, items: list[int], k: int, among: list[int] | None = None) -> list[int]:
        candidates = np.arange(self.likes.shape[1]) if among is None else np.array(among)
        while len(items) < k:
            items = [*items, int(candidates[self._gains(items)[candidates].argmax()])]
        return items

    def _improved(self, items: list[int]) -> list[int]:
        """Replace each item in turn by the best in its place, until a whole round changes none."""
        unchanged = 0
        while unchanged < len(items):
            first, *rest = items
            gains = self._gains(rest)
            is_better = gains.max() > gains[first] + _TINY
            items = [*rest, int(gains.argmax()) if is_better else first]
            unchanged = 0 if is_better else unchanged + 1
        return items
