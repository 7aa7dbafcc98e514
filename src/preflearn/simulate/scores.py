"""Data drawn from the score models.

`scores` is a dict or Series by item, a list (the items are then 0, 1, ...), or a number of items,
whose scores then fall evenly from 1.5 to −1.5.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled.random import generator, new_stream
from preflearn.data import Comparisons, Rankings
from preflearn.data.rank_meanings import Unranked
from preflearn.data.rank_rows import RankRows
from preflearn.errors import check_positive, check_whole
from preflearn.inference import seed_or_random
from preflearn.limits import check_memory
from preflearn.models.scores.likelihoods.tournament_draws import draw_places
from preflearn.simulate.arguments import Scores, cluster_shares, labelled_scores, seeded

# Beyond these log odds, exp would overflow.
_MOST_LOG_ODDS = 600


def bradley_terry(
    scores: Scores,
    n_comparisons: int,
    *,
    tie: float = 0,
    order_effect: float = 0,
    seed: int | None = None,
) -> Comparisons:
    """Comparisons of pairs picked at random.

    Args:
        tie: Davidson's parameter: between equals, a tie is this many times as likely as a win.
        order_effect: The log odds gained by the item shown first, which the data then name.
    """
    items, values = labelled_scores(scores)
    check_positive("tie", tie, or_zero=True)
    if not isinstance(order_effect, int | float | np.number) or not np.isfinite(order_effect):
        raise ValueError(f"order_effect must be a number, not {order_effect!r}.")
    random = seeded(seed)
    check_whole("n_comparisons", n_comparisons)
    a, b = _pairs(random, n_comparisons, len(items))
    log_odds = np.clip(values[a] - values[b] + order_effect, -_MOST_LOG_ODDS, _MOST_LOG_ODDS)
    # The weights of a win for a, a win for b and a tie lie end to end, and a point falls on them.
    win = np.exp(log_odds / 2)
    loss = 1 / win
    point = random.random(len(a)) * (win + loss + tie)
    columns = {"tie": point >= win + loss}
    if order_effect:
        columns["first"] = items[a]
    return _comparisons(items, a, b, point < win, columns)


def hierarchical_bradley_terry(
    scores: Scores,
    n_assessors: int,
    per_assessor: int = 20,
    *,
    shape: float = 1,
    seed: int | None = None,
) -> Comparisons:
    """Each assessor compares random pairs by her own worths, gamma around exp(`scores`)."""
    items, values = labelled_scores(scores)
    check_whole("n_assessors", n_assessors)
    check_whole("per_assessor", per_assessor)
    check_positive("shape", shape)
    random = seeded(seed)
    a, b = _pairs(random, n_assessors * per_assessor, len(items))
    who = np.repeat(np.arange(n_assessors), per_assessor)
    # A worth is drawn only for each assessor and item that meet.
    cells, which = np.unique(np.stack([a, b]) + who * len(items), return_inverse=True)
    # The log of a gamma variate, in a form that cannot underflow.
    own = np.log(random.gamma(shape + 1, size=len(cells)))
    own += values[cells % len(items)] - random.exponential(1 / shape, len(cells))
    left, right = own[which.reshape(2, -1)]
    return _comparisons(items, a, b, left - right > random.logistic(size=len(a)), {"assessor": who})


def plackett_luce(
    scores: Scores,
    n_assessors: int,
    *,
    top: int | None = None,
    subset: int | None = None,
    seed: int | None = None,
) -> Rankings:
    """Rankings of all items, of only the best `top`, or of a random `subset` of that many."""
    items, values = labelled_scores(scores)
    survey = _Survey(items, n_assessors, top, subset, seed)
    noise = generator(survey.stream).gumbel(size=survey.shown.shape)
    return survey.ranked_by(values[survey.shown] + noise)


def plackett_luce_mixture(
    scores: Iterable[Scores] | pd.DataFrame,
    n_assessors: int,
    *,
    weights: Iterable[float] | None = None,
    top: int | None = None,
    subset: int | None = None,
    seed: int | None = None,
) -> Rankings:
    """Rankings as in `plackett_luce`, from groups. Each assessor's is in `covariates["cluster"]`.

    Args:
        scores: A list with each cluster's scores, or a table of items by clusters.
        weights: The clusters' relative sizes, equal by default.
    """
    table = _scores_by_cluster(scores)
    shares = cluster_shares(weights, table.shape[1])
    survey = _Survey(table.index.rename("item"), n_assessors, top, subset, seed)
    random = generator(survey.stream)
    clusters = random.choice(len(shares), n_assessors, p=shares)
    own = table.to_numpy()[survey.shown, clusters[:, None]]
    rankings = survey.ranked_by(own + random.gumbel(size=own.shape))
    return rankings.replace(covariates=pd.DataFrame({"cluster": clusters}))


def thurstone(
    scores: Scores,
    n_assessors: int,
    *,
    top: int | None = None,
    subset: int | None = None,
    seed: int | None = None,
) -> Rankings:
    """Rankings as in `plackett_luce`, by score plus normal noise. `subset=2` gives pairs."""
    items, values = labelled_scores(scores)
    survey = _Survey(items, n_assessors, top, subset, seed)
    # The difference between two items then has variance 1.
    return survey.ranked_by(generator(survey.stream).normal(values[survey.shown], 0.5**0.5))


def mallows_bradley_terry(
    scores: Scores,
    n_assessors: int,
    *,
    top: int | None = None,
    subset: int | None = None,
    seed: int | None = None,
) -> Rankings:
    """Rankings as in `plackett_luce`, each from a long run of random swaps."""
    items, values = labelled_scores(scores)
    survey = _Survey(items, n_assessors, top, subset, seed)
    if subset is None:
        places = draw_places(survey.stream, values.copy(), n_assessors)
    else:
        places = np.concatenate(
            [draw_places(survey.stream, values[row], 1) for row in survey.shown]
        )
    return survey.ranked_by(-places)


def _pairs(random: np.random.Generator, count: int, n_items: int) -> tuple[Array, Array]:
    check_memory("This simulation", 120 * count)
    a = random.integers(n_items, size=count)
    return a, (a + random.integers(1, n_items, size=count)) % n_items


def _comparisons(
    items: pd.Index, a: Array, b: Array, won: Array, columns: dict[str, Array | pd.Index]
) -> Comparisons:
    sides = {"winner": items[np.where(won, a, b)], "loser": items[np.where(won, b, a)]}
    return Comparisons(sides | columns, items)


def _scores_by_cluster(scores: Iterable[Scores] | pd.DataFrame) -> pd.DataFrame:
    """A table of items by clusters."""
    if isinstance(scores, pd.DataFrame):
        each = [column for _, column in scores.items()]
    else:
        each = list(scores) if isinstance(scores, Iterable) else []
    if not each or np.isscalar(each[0]):
        raise ValueError("scores must be a list that holds each cluster's scores.")
    columns = [pd.Series(values, items) for items, values in map(labelled_scores, each)]
    table = pd.concat(columns, axis=1)
    if table.isna().any(axis=None):
        raise ValueError("Every cluster must have scores for the same items.")
    return table


class _Survey:
    """Which items each assessor is shown, and how many of them she ranks.

    Attributes:
        shown: Item codes, with a row for each assessor.
    """

    def __init__(
        self,
        items: pd.Index,
        n_assessors: int,
        top: int | None,
        subset: int | None,
        seed: int | None,
    ) -> None:
        n = len(items)
        check_whole("n_assessors", n_assessors)
        if top is not None and subset is not None:
            raise ValueError("Give top or subset, not both.")
        check_whole("top", n if top is None else top, most=n)
        check_whole("subset", n if subset is None else subset, least=2, most=n)
        check_memory("This simulation", 48 * n_assessors * (subset or n))
        self.items = items
        self.top = top
        self.unranked: Unranked = "below" if subset is None else "unseen"
        self.stream = new_stream(seed_or_random(seed))
        if subset is None:
            self.shown = np.broadcast_to(np.arange(n), (n_assessors, n))
        else:
            self.shown = _subsets(generator(self.stream), n_assessors, n, subset)

    def ranked_by(self, utilities: Array) -> Rankings:
        """Each assessor's items in order of their `utilities` to her, highest first."""
        order = np.argsort(-utilities, axis=1)[:, : self.top]
        n_assessors, length = order.shape
        entries = np.take_along_axis(self.shown, order, axis=1).astype(np.int32)
        given = np.tile(np.arange(1, length + 1, dtype=np.int32), n_assessors)
        rows = RankRows(np.arange(n_assessors + 1) * length, entries.ravel(), given)
        return Rankings.from_rows(rows, self.items, self.unranked)


def _subsets(random: np.random.Generator, count: int, n_items: int, size: int) -> Array:
    """Floyd's method, which needs no table of assessors by items."""
    chosen = np.empty((count, size), dtype=np.int64)
    for k, last in enumerate(range(n_items - size, n_items)):
        pick = random.integers(last + 1, size=count)
        chosen[:, k] = np.where((chosen[:, :k] == pick[:, None]).any(axis=1), last, pick)
    return chosen
