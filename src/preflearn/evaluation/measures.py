"""How well a fit predicts data that it has not seen."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array, Sparse
from preflearn.data import Choices, Clicks, Data, Preferences, Rankings, Ratings
from preflearn.data.labels import locate, positions
from preflearn.data.ragged import rows_of
from preflearn.errors import DataError, check_whole
from preflearn.evaluation.abilities import (
    Fitted,
    HasConsensus,
    PredictsChoices,
    PredictsPairs,
    PredictsRankings,
    PredictsRatings,
    Recommends,
)
from preflearn.evaluation.baseline import Baseline
from preflearn.evaluation.pairs import pairs_of
from preflearn.evaluation.splits import single_part
from preflearn.models.recommenders.factorization.fit import Factorization
from preflearn.models.recommenders.fit import RecommenderFit
from preflearn.models.recommenders.item_to_item.fit import ItemToItemFit
from preflearn.models.recommenders.lists import best_first
from preflearn.models.recommenders.observations import least_liked
from preflearn.models.recommenders.validation import hits_in, lists_by_one_order, ndcg
from preflearn.results import Fit
from preflearn.results.individuals import placed_items

# In order of preference for ranking models. Higher is better, except for RMSE.
MEASURES = (
    "log_likelihood",
    "choice_log_likelihood",
    "choice_accuracy",
    "rmse",
    "ndcg",
    "pair_log_likelihood",
    "pair_accuracy",
    "hits",
    "precision",
    "recall",
)
BINS = 10
# A probability from a finite number of draws can be 0, and one such miss would outweigh all else.
LEAST_PROBABILITY = 1e-3


@dataclass
class Scores:
    """One fit's record on one test set.

    Attributes:
        rows: For each measure, the sum of its values and their number in each row of the test.
        bins: By tenth of predicted probability: the predictions' number, sum and successes.
    """

    n_rows: int
    rows: dict[str, Array] = field(default_factory=dict)
    bins: Array = field(default_factory=lambda: np.zeros((3, BINS)))

    def add(self, name: str, rows: Array, values: Array, counts: Array | float = 1.0) -> None:
        counts = np.broadcast_to(counts, len(rows))
        sums = [np.bincount(rows, each, self.n_rows) for each in (values * counts, counts)]
        self.rows[name] = np.array(sums, dtype=np.float64)

    def add_predictions(
        self, probabilities: Array, outcomes: Array, counts: Array | float = 1.0
    ) -> None:
        which = np.minimum((probabilities * BINS).astype(np.int64), BINS - 1)
        for total, values in zip(
            self.bins, (np.ones(len(which)), probabilities, outcomes), strict=True
        ):
            total += np.bincount(which, values * counts, BINS)


def mean_of(name: str, rows: Array) -> float:
    mean = float(rows[0].sum() / rows[1].sum())
    return mean**0.5 if name == "rmse" else mean


def calibration_error(bins: Array) -> float:
    """The mean gap between a bin's predicted and observed frequency."""
    return float(np.abs(bins[1] - bins[2]).sum() / bins[0].sum()) if bins[0].any() else np.nan


def list_length(n_items: int, k: int | None) -> int:
    if k is None:
        return int(np.clip(n_items // 4, 1, 10))
    check_whole("k", k)
    return min(k, n_items)


def evaluate(fit: Fitted, test: Data, k: int | None = None) -> pd.Series:
    """Each measure that the fit and the kind of `test` allow, by name.

    Args:
        test: Data that the fit has not seen, about its items. Rankings count as those of new
            people. In other kinds, an assessor whom the fit knows gets her own predictions.
        k: The length of the lists for ratings and clicks; by default 10, or a quarter of the
            items if less. A rated item is a hit if it is liked.
    """
    part = single_part(test)
    scores = score(fit, part, list_length(len(fit.items), k))
    if isinstance(fit, ItemToItemFit) and isinstance(part, Ratings) and fit.least_liked is not None:
        _score_ratings(scores, fit.factorization, part, _positions(fit, part))
    values = {
        name: mean_of(name, scores.rows[name])
        for name in MEASURES
        if name in scores.rows and scores.rows[name][1].any()
    }
    if not values:
        raise DataError(f"This fit predicts nothing of {part.describe()}.")
    if scores.bins.any():
        values["calibration_error"] = calibration_error(scores.bins)
    return pd.Series(values, name="value").rename_axis("measure")


class _Positions(NamedTuple):
    """Where a test's items and assessors are among the fit's. A new person is at -1."""

    items: Array
    assessors: Array


def score(fit: Fitted, test: Preferences, k: int, *, next_items: bool = False) -> Scores:
    """`next_items` says that the clicks are each assessor's best `k` of the rest."""
    scores = Scores(len(test))
    if isinstance(test, Choices):
        if isinstance(fit, PredictsChoices):
            _score_choices(scores, fit, test)
        if test.attributes:
            return scores
    known = _positions(fit, test)
    # A result may have an ability that fails for these rows, such as positions with gaps.
    with suppress(NotImplementedError):
        if isinstance(test, Clicks | Ratings):
            _score_lists(scores, fit, test, known, k, next_items)
    # It has only lists of its own. The ratings that it predicts are a factorization's.
    if isinstance(fit, ItemToItemFit):
        return scores
    with suppress(NotImplementedError):
        if not isinstance(test, Clicks):
            _score_pairs(scores, fit, test, known)
    with suppress(NotImplementedError):
        if isinstance(test, Rankings) and isinstance(fit, PredictsRankings):
            _score_rankings(scores, fit, test)
        if isinstance(test, Ratings) and isinstance(fit, PredictsRatings):
            _score_ratings(scores, fit, test, known)
    return scores


def score_answers(fit: Fit, test: Preferences) -> Scores:
    """Only the log probability of each ranking or, for other data, the measures of pairs."""
    scores = Scores(len(test))
    with suppress(NotImplementedError):
        if isinstance(test, Rankings) and isinstance(fit, PredictsRankings):
            _score_rankings(scores, fit, test)
        else:
            _score_pairs(scores, fit, test, _positions(fit, test))
    return scores


def _positions(fit: Fitted, test: Preferences) -> _Positions:
    items = np.arange(test.n_items) if test.items is fit.items else locate(fit.items, test.items)
    unnamed = test.anonymous or all(part.anonymous for part in fit.data.parts)
    if unnamed or isinstance(test, Rankings):
        return _Positions(items, np.full(len(test.assessors), -1))
    return _Positions(items, positions(fit.data.assessors, test.assessors))


def _score_rankings(scores: Scores, fit: PredictsRankings, test: Rankings) -> None:
    rows = np.flatnonzero(test.lengths * test.row_weights)
    if len(rows):
        log_chances = fit.log_predictive(test.take(rows))
        scores.add("log_likelihood", rows, log_chances, test.row_weights[rows])


def _score_choices(scores: Scores, fit: PredictsChoices, test: Choices) -> None:
    """The best of each task is one pick, and any worst is another."""
    task_of = rows_of(test.offsets)
    in_table = np.argsort(np.argsort(test.table_rows))
    found = []
    for worst, is_picked in ((False, test.is_best), (True, test.is_worst)):
        if not is_picked.any():
            continue
        chances = fit.choice_probabilities(test, worst=worst).to_numpy()[in_table]
        highest = np.maximum.reduceat(chances, test.offsets[:-1])
        is_likeliest = np.isclose(chances, highest[task_of], rtol=1e-9, atol=0)
        credit = is_likeliest / np.bincount(task_of, is_likeliest)[task_of]
        tasks = task_of[is_picked]
        found.append((tasks, chances[is_picked], credit[is_picked], highest[tasks]))
    tasks, chances, right, stated = map(np.concatenate, zip(*found, strict=True))
    weights = test.row_weights[tasks]
    log_chances = np.log(np.maximum(chances, LEAST_PROBABILITY))
    scores.add("choice_log_likelihood", tasks, log_chances, weights)
    scores.add("choice_accuracy", tasks, right, weights)
    scores.add_predictions(stated, right, weights)


def _score_pairs(scores: Scores, fit: Fitted, test: Preferences, known: _Positions) -> None:
    pairs = pairs_of(test)
    winners = known.items[pairs.winners]
    losers = known.items[pairs.losers]
    if not isinstance(fit, PredictsPairs):
        merits = _common_merits(fit)
        scores.add(
            "pair_accuracy", pairs.rows, _credit(merits[winners] - merits[losers]), pairs.weights
        )
        return
    who = known.assessors[test.assessor_codes[pairs.rows]]
    chances = np.empty(0)
    if len(winners):
        chances = fit.pair_probabilities(winners, losers, who if (who >= 0).any() else None)
    right = _credit(np.round(chances - 0.5, 9))
    log_chances = np.log(np.maximum(chances, LEAST_PROBABILITY))
    scores.add("pair_accuracy", pairs.rows, right, pairs.weights)
    scores.add("pair_log_likelihood", pairs.rows, log_chances, pairs.weights)
    scores.add_predictions(np.maximum(chances, 1 - chances), right, pairs.weights)


def _credit(winners_lead: Array) -> Array:
    """1 where the winner was favoured, 0 where the loser was, and a half for neither."""
    return np.asarray((1 + np.sign(winners_lead)) / 2)


def _score_ratings(scores: Scores, fit: PredictsRatings, test: Ratings, known: _Positions) -> None:
    predicted = np.empty(len(test))
    strangers = known.assessors[test.assessor_codes] < 0
    for rows, are_strangers in ((~strangers, False), (strangers, True)):
        if not rows.any():
            continue
        who = test.assessors[test.assessor_codes[rows]]
        items = test.items[test.item_codes[rows]]
        if not isinstance(fit, Factorization):
            predicted[rows] = fit.predicted_ratings(who, items)
            continue
        source = fit.predict(assessors=who.unique()) if are_strangers else fit
        context = None
        if fit.model.context and test.covariates is not None:
            context = test.covariates[rows]
        predicted[rows] = source.predicted_ratings(who, items, context)
    scores.add("rmse", np.arange(len(test)), (predicted - test.values) ** 2, test.row_weights)


def _score_lists(
    scores: Scores, fit: Fitted, test: Clicks | Ratings, known: _Positions, k: int, next_items: bool
) -> None:
    from scipy.sparse import csr_array, vstack

    # The last row, which -1 picks, is empty: a new person has placed nothing.
    nothing = csr_array((1, len(fit.items)), dtype=bool)
    placed = vstack([placed_items(fit.data), nothing], format="csr")[known.assessors]
    cells = test.replace(items=fit.items, item_codes=known.items[test.item_codes])
    if isinstance(cells, Ratings):
        cells.values = (cells.values >= _least_liked(fit, cells)).astype(np.float64)
    # No list holds what she had clicked before, so a second click cannot count against one.
    wanted = (cells.to_matrix() > 0) > placed
    tested = np.flatnonzero(np.diff(wanted.indptr))
    wanted = wanted[tested]
    lists, probabilities = _lists(fit, known.assessors[tested], placed[tested], k)
    hits = hits_in(lists, wanted)
    found = hits.sum(axis=1)
    rows = test.first_rows()[tested]
    weights = test.assessor_weights[tested]
    scores.add("hits", rows, found, weights)
    if next_items:
        stated = ~np.isnan(probabilities)
        of_places = np.broadcast_to(weights[:, None], hits.shape)
        scores.add_predictions(probabilities[stated], hits[stated], of_places[stated])
        return
    sizes = np.diff(wanted.indptr)
    scores.add("ndcg", rows, ndcg(hits, sizes), weights)
    scores.add("precision", rows, found / k, weights)
    scores.add("recall", rows, found / sizes, weights)


def _least_liked(fit: Fitted, test: Ratings) -> float:
    """By the fit's own ratings, if it has any, so that every model of them has the same hits."""
    own = [part.values for part in fit.data.parts if isinstance(part, Ratings)]
    return least_liked(np.concatenate(own or [test.values]))


def _lists(fit: Fitted, people: Array, placed: Sparse, k: int) -> tuple[Array, Array]:
    """Each person's `k` items, with -1 for none, and any probabilities that the fit states."""
    lists = np.full((len(people), k), -1)
    probabilities = np.full((len(people), k), np.nan)
    personal = np.zeros(len(people), dtype=bool)
    if (people >= 0).any() and isinstance(fit, Recommends) and _knows_individuals(fit):
        personal = people >= 0
        labels = fit.data.assessors[people[personal]]
        table = fit.recommend(k, labels)
        row = np.flatnonzero(personal)[labels.get_indexer(table["assessor"])]
        place = pd.Series(row).groupby(row).cumcount().to_numpy()
        lists[row, place] = fit.items.get_indexer(table["item"])
        probabilities[row, place] = table.get("probability", np.nan)
    if not personal.all():
        lists[~personal] = lists_by_one_order(best_first(_common_merits(fit)), placed[~personal], k)
    return lists, probabilities


def _knows_individuals(fit: Recommends) -> bool:
    return not isinstance(fit, Fit) or fit.has_individuals


def _common_merits(fit: Fitted) -> Array:
    """How good each item is for someone of whom nothing is known."""
    if isinstance(fit, Baseline):
        return fit.popularity
    if isinstance(fit, RecommenderFit):
        return np.asarray(fit.popularity)
    if isinstance(fit, HasConsensus):
        return -np.asarray(fit.consensus()["rank"].reindex(fit.items), dtype=np.float64)
    raise NotImplementedError
