"""Which comparisons to ask for next, judged from the draws that a fit already has.

An answer is one of two outcomes, so the expected fall in the posterior variance of any quantity y
is exactly Cov(y, p)² / (p̄ (1 − p̄)), where p is the answer's probability in each draw.
"""

from collections.abc import Callable, Iterable, Sized
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data.labels import locate
from preflearn.errors import DataError, check_whole, quoted

MOST_QUESTIONS = 1000
_MOST_DRAWS = 1000
# With more items, only some pairs are weighed: those of the least certain items with their peers.
_MOST_ITEMS = 64
_CANDIDATES = _MOST_ITEMS * (_MOST_ITEMS - 1) // 2
# How many places away an uncertain item's opponents are.
_NEIGHBOURS = np.array([1, -1, 2, -2, 3, -5, 8, -13])
# Too small to matter, except between things that are otherwise equal.
_TIE_BREAK = 1e-9
# No answer is taken to be free of noise.
_LEAST_NOISE = 1e-4


class Beliefs(NamedTuple):
    """Draws of what is to be learned, and of how a question would be answered.

    Attributes:
        ranks: Draws by rankings by items; a mixture has a ranking for each cluster.
        chances: Given some draws and items a and b, the chance in each draw that a is preferred.
    """

    ranks: Array
    chances: Callable[[Array, Array, Array], Array]


def chances_by_lead(
    ranks: Array, by_lead: Array, weights: Array | None = None
) -> Callable[[Array, Array, Array], Array]:
    """`by_lead[ranking, n + g]` is the chance of preferring an item that leads by g places."""
    n = ranks.shape[-1]
    table = np.atleast_2d(by_lead).astype(np.float32)

    def chances(draws: Array, a: Array, b: Array) -> Array:
        total = np.zeros((len(a), len(draws)), dtype=np.float32)
        for number, row in enumerate(table):
            own = np.ascontiguousarray(ranks[draws, number].T, dtype=np.int32)
            total += row.take(own[b] - own[a] + n) * (
                1 if weights is None else weights[draws, number]
            )
        return total

    return chances


def chances_by_score(
    scores: Array, log_odds_per_unit: float, weights: Array | None = None
) -> Callable[[Array, Array, Array], Array]:
    """For draws by rankings by items of scores, whose differences are about log odds."""

    def chances(draws: Array, a: Array, b: Array) -> Array:
        total = np.full((len(a), len(draws)), 0.5, dtype=np.float32)
        for number in range(scores.shape[1]):
            own = np.ascontiguousarray(scores[draws, number].T * log_odds_per_unit / 2, np.float32)
            share = 0.5 if weights is None else 0.5 * weights[draws, number].astype(np.float32)
            total += share * np.tanh(own[a] - own[b])
        return total

    return chances


def with_slips(n_items: int, slip: Array | float) -> Array:
    """The `by_lead` of someone who contradicts her ranking with this chance at gaps 1 to n - 1."""
    wrong = np.broadcast_to(slip, n_items - 1)
    return np.concatenate([[0], wrong[::-1], [0.5], 1 - wrong])


def best_questions(
    beliefs: Beliefs,
    items: pd.Index,
    m: int,
    top: int | None,
    exclude: Iterable[Any] = (),
    cluster: int | None = None,
) -> pd.DataFrame:
    """The table of `suggest`."""
    check_whole("m", m, most=MOST_QUESTIONS)
    n = len(items)
    if top is not None:
        check_whole("top", top, most=n - 1)
    count = min(len(beliefs.ranks), _MOST_DRAWS)
    # Not at even steps: a person's draws may pass over those of the fit several times.
    draws = np.sort(np.random.default_rng(0).permutation(len(beliefs.ranks))[:count])
    ranks = beliefs.ranks[draws] if cluster is None else beliefs.ranks[draws, cluster, None]
    mean_ranks = ranks.mean(axis=0)
    # What is to be learned, as items by rankings by draws.
    targets = np.ascontiguousarray((ranks if top is None else ranks <= top).T, dtype=np.float32)
    _centre(targets)
    variances = np.einsum("ird,ird->i", targets, targets)
    a, b = _candidates(mean_ranks, variances, top, _keys(items, exclude), m)
    chances = beliefs.chances(draws, a, b)
    mean_chances = _centre(chances)
    nearness = _nearness_to_top(mean_ranks, variances, top, a, b)
    chosen, gains = _greedy(targets, chances, mean_chances, nearness, a, b, min(m, len(a)))
    b_is_favoured = mean_chances[chosen] < 0.5
    return pd.DataFrame(
        {
            "a": items[np.where(b_is_favoured, b[chosen], a[chosen])],
            "b": items[np.where(b_is_favoured, a[chosen], b[chosen])],
            "probability": (0.5 + abs(mean_chances[chosen] - 0.5)).astype(np.float64),
            "gain": gains / max(float(variances.sum()), np.finfo(float).tiny),
        }
    )


def _centre(draws: Array) -> Array:
    """Centre and scale the last axis in place, so that products are covariances. Returns means."""
    means = draws.mean(axis=-1)
    draws -= means[..., None]
    draws /= np.float32(np.sqrt(draws.shape[-1]))
    return np.asarray(means)


def _nearness_to_top(
    mean_ranks: Array, variances: Array, top: int | None, a: Array, b: Array
) -> Array:
    """A factor for each pair's worth, which falls as its sure items lie further from the cut.

    Among thousands of pairs far from a nearly settled top, some would look useful by chance.
    """
    if top is None:
        return np.ones(len(a))
    from_cut = np.abs(mean_ranks - top - 0.5).min(axis=0)
    away = np.where(variances < _TIE_BREAK, from_cut, 0)
    # An item in doubt may be best measured against a sure one, so the nearer one counts most.
    nearer = np.minimum(away[a], away[b])
    return np.asarray((1 + nearer) ** -2 / (1 + (away[a] + away[b]) / len(away)))


def _keys(items: pd.Index, pairs: Iterable[Any]) -> Array:
    """One number for each pair of labels, whichever comes first."""
    pairs = (
        pairs.iloc[:, :2].to_numpy().tolist() if isinstance(pairs, pd.DataFrame) else list(pairs)
    )
    for pair in pairs:
        if isinstance(pair, str) or not isinstance(pair, Sized) or len(pair) != 2:
            raise DataError(f"exclude must list pairs of items, and has {quoted(pair)}.")
    codes = np.sort(locate(items, [item for pair in pairs for item in pair]).reshape(-1, 2))
    return np.asarray(codes[:, 0] * len(items) + codes[:, 1])


def _candidates(
    mean_ranks: Array, variances: Array, top: int | None, excluded: Array, m: int
) -> tuple[Array, Array]:
    """The two items of each pair that is worth weighing."""
    n = len(variances)
    wanted = max(_CANDIDATES, 4 * m) + len(excluded)
    if n * (n - 1) // 2 <= wanted:
        a, b = np.triu_indices(n, 1)
    else:
        each = [
            _doubtful_pairs(own, variances, top, wanted / len(mean_ranks)) for own in mean_ranks
        ]
        a, b = np.sort(np.hstack(each), axis=0)
    return np.divmod(np.setdiff1d((a * n + b)[a != b], excluded), n)


def _doubtful_pairs(mean_ranks: Array, variances: Array, top: int | None, wanted: float) -> Array:
    """Two rows of items: the least certain with each other, and with their neighbours."""
    n = len(variances)
    order = np.argsort(mean_ranks, kind="stable")
    from_cut = 0 if top is None else np.abs(np.arange(n) - top)
    doubtful_first = np.argsort(_TIE_BREAK * from_cut - variances[order], kind="stable")
    most_doubtful = order[doubtful_first[: int(np.sqrt(wanted))]]
    with_each_other = most_doubtful[np.array(np.triu_indices(len(most_doubtful), 1))]
    places = doubtful_first[: int(wanted // len(_NEIGHBOURS)) + 1, None]
    both_places = np.broadcast_arrays(places, np.clip(places + _NEIGHBOURS, 0, n - 1))
    with_neighbours = order[np.reshape(both_places, (2, -1))]
    return np.hstack([with_each_other, with_neighbours])


def _greedy(
    targets: Array, chances: Array, means: Array, nearness: Array, a: Array, b: Array, m: int
) -> tuple[Array, Array]:
    """Take the best pair, shrink the draws as its answer would on average, and go on.

    The shrinking is that of an ensemble Kalman filter. Both arrays are changed.
    """
    chosen = np.empty(m, dtype=np.int64)
    gains = np.empty(m)
    # An answer's variance is that of its chance between draws, plus the noise within a draw.
    spreads = np.einsum("pd,pd->p", chances, chances)
    noise = np.maximum(means * (1 - means) - spreads, _LEAST_NOISE)
    involved = np.union1d(a, b)
    flat = targets[involved].reshape(-1, targets.shape[2])
    for turn in range(m):
        covariances = flat @ chances.T
        # Part of each squared covariance is the noise of a finite sample.
        sampling = spreads * np.einsum("td,td->", flat, flat) / flat.shape[1]
        worth = np.maximum(np.einsum("tp,tp->p", covariances, covariances) - sampling, 0)
        worth /= spreads + noise
        # Where the draws leave no doubt, the closest call is asked.
        ordering = (worth + _TIE_BREAK * (spreads + noise)) * nearness
        ordering[chosen[:turn]] = -1
        chosen[turn] = best = int(np.argmax(ordering))
        gains[turn] = worth[best]
        if turn + 1 < m:
            total = spreads[best] + noise[best]
            asked = chances[best].copy()
            shrink = asked / (total + np.sqrt(total * noise[best]))
            flat -= np.outer(covariances[:, best], shrink)
            chances -= np.outer(chances @ asked, shrink)
            spreads = np.einsum("pd,pd->p", chances, chances)
    return chosen, gains
