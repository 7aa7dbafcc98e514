"""How well a fit predicts data that it has not seen."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Clicks, Data, Preferences, Rankings, Ratings
from preflearn.data.labels import locate, positions
from preflearn.data.ragged import offsets_of
from preflearn.errors import DataError, check_whole
from preflearn.evaluation.baseline import Baseline
from preflearn.evaluation.pairs import pairs_of, row_of_each
from preflearn.evaluation.splits import single_part
from preflearn.models.factorization.tuning import hits_in, ndcg
from preflearn.results.individuals import placed_items

# In order of preference for ranking models. Higher is better, except for RMSE.
MEASURES = (
    *("log_likelihood", "rmse", "pair_log_likelihood", "pair_accuracy"),
    *("ndcg", "hits", "precision", "recall"),
)
BINS = 10
# A probability from a finite number of draws can be 0, and one such miss would outweigh all else.
_LEAST_PROBABILITY = 1e-3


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

    def add(self, name: str, rows: Array, values: Array, counts: Any = 1.0) -> None:
        counts = np.broadcast_to(counts, len(rows))
        sums = [np.bincount(rows, each, self.n_rows) for each in (values * counts, counts)]
        self.rows[name] = np.array(sums, dtype=np.float64)

    def add_predictions(self, probabilities: Array, outcomes: Array, counts: Any = 1.0) -> None:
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


def evaluate(fit: Any, test: Data, k: int | None = None) -> pd.Series:
    """Each measure that the fit and the kind of `test` allow, by name.

    Args:
        test: Data that the fit has not seen, about its items. Rankings count as those of new
            people. In other kinds, an assessor whom the fit knows gets her own predictions.
        k: The length of the lists for clicks; by default 10, or a quarter of the items if less.
    """
    part = single_part(test)
    scores = score(fit, part, list_length(len(fit.items), k))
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


def score(fit: Any, test: Preferences, k: int, *, next_items: bool = False) -> Scores:
    """`next_items` says that the clicks are each assessor's best `k` of the rest."""
    scores = Scores(len(test))
    items = (
        locate(fit.items, test.items) if test.items is not fit.items else np.arange(test.n_items)
    )
    new = test.anonymous or isinstance(test, Rankings) or all(p.anonymous for p in fit.data.parts)
    people = (
        np.full(len(test.assessors), -1) if new else positions(fit.data.assessors, test.assessors)
    )
    steps: list[Callable[[], None]] = []
    if isinstance(test, Clicks):
        steps.append(lambda: _score_lists(scores, fit, test, items, people, k, next_items))
    else:
        steps.append(lambda: _score_pairs(scores, fit, test, items, people))
    if isinstance(test, Rankings) and hasattr(fit, "log_predictive"):
        steps.append(lambda: _score_rankings(scores, fit, test))
    if isinstance(test, Ratings) and hasattr(fit, "predicted_ratings"):
        steps.append(lambda: _score_ratings(scores, fit, test, people))
    for step in steps:
        with suppress(NotImplementedError):
            step()
    return scores


def _score_rankings(scores: Scores, fit: Any, test: Rankings) -> None:
    rows = np.flatnonzero(test.lengths * test.counts)
    if len(rows):
        scores.add("log_likelihood", rows, fit.log_predictive(test.take(rows)), test.counts[rows])


def _score_pairs(scores: Scores, fit: Any, test: Preferences, items: Array, people: Array) -> None:
    rows, winners, losers, counts = pairs_of(test)
    a, b, who = items[winners], items[losers], people[test.assessor_codes[rows]]
    if not hasattr(fit, "pair_probabilities"):
        merits = _common_merits(fit)
        scores.add("pair_accuracy", rows, (1 + np.sign(merits[a] - merits[b])) / 2, counts)
        return
    p = fit.pair_probabilities(a, b, who if (who >= 0).any() else None) if len(a) else np.empty(0)
    right = (1 + np.sign(np.round(p - 0.5, 9))) / 2
    scores.add("pair_accuracy", rows, right, counts)
    scores.add("pair_log_likelihood", rows, np.log(np.maximum(p, _LEAST_PROBABILITY)), counts)
    scores.add_predictions(np.maximum(p, 1 - p), right, counts)


def _score_ratings(scores: Scores, fit: Any, test: Ratings, people: Array) -> None:
    predicted, known = np.empty(len(test)), people[test.assessor_codes] >= 0
    for rows, source in ((known, fit), (~known, None)):
        if rows.any():
            who = test.assessors[test.assessor_codes[rows]]
            arguments = [who, test.items[test.item_codes[rows]]]
            if getattr(getattr(fit, "model", None), "context", ()) and test.covariates is not None:
                arguments.append(test.covariates[rows])
            source = _for_strangers(fit, who.unique()) if source is None else source
            predicted[rows] = source.predicted_ratings(*arguments)
    scores.add("rmse", np.arange(len(test)), (predicted - test.values) ** 2)


def _for_strangers(fit: Any, labels: pd.Index) -> Any:
    return fit if isinstance(fit, Baseline) else fit.predict(assessors=labels)


def _score_lists(
    scores: Scores, fit: Any, test: Clicks, items: Array, people: Array, k: int, next_items: bool
) -> None:
    from scipy.sparse import csr_array, vstack

    placed = placed_items(fit.data)
    placed = vstack([placed, csr_array((1, len(fit.items)), dtype=bool)], format="csr")[people]
    clicked = test.replace(items=fit.items, item_codes=items[test.item_codes]).to_matrix() > 0
    # No list holds what she had clicked before, so a second click cannot count against one.
    wanted = clicked > placed
    tested = np.flatnonzero(np.diff(wanted.indptr))
    wanted, known = wanted[tested], (people[tested] >= 0) & _is_personal(fit)
    lists, probabilities = np.full((len(tested), k), -1), np.full((len(tested), k), np.nan)
    if known.any():
        labels = fit.data.assessors[people[tested[known]]]
        table = fit.recommend(k, labels)
        row = np.flatnonzero(known)[labels.get_indexer(table["assessor"])]
        place = pd.Series(row).groupby(row).cumcount().to_numpy()
        lists[row, place] = fit.items.get_indexer(table["item"])
        probabilities[row, place] = table.get("probability", np.nan)
    if not known.all():
        lists[~known] = _common_lists(_common_merits(fit), placed[tested[~known]], k)
    hits, sizes, rows = hits_in(lists, wanted), np.diff(wanted.indptr), row_of_each(test)[tested]
    found = hits.sum(axis=1)
    values = {"ndcg": ndcg(hits, sizes), "precision": found / k, "recall": found / sizes}
    for name, each in (({} if next_items else values) | {"hits": found}).items():
        scores.add(name, rows, each)
    if next_items:
        stated = ~np.isnan(probabilities)
        scores.add_predictions(probabilities[stated], hits[stated])


def _is_personal(fit: Any) -> bool:
    """A posterior that gives everyone the same preferences refuses to speak of individuals."""
    try:
        getattr(fit, "individuals", None)
    except ValueError:
        return False
    return hasattr(fit, "recommend")


def _common_merits(fit: Any) -> Array:
    """How good each item is for someone of whom nothing is known."""
    if isinstance(fit, Baseline):
        return fit.merits
    if not hasattr(fit, "consensus"):
        return np.asarray(fit.popularity)
    return -np.asarray(fit.consensus()["rank"].reindex(fit.items), dtype=np.float64)


def _common_lists(merits: Array, placed: Any, k: int) -> Array:
    """Each row's best `k` items by one order, without those that it has placed."""
    order = np.argsort(-merits, kind="stable")
    lengths = np.minimum(np.diff(placed.indptr) + k, len(order))
    row = np.repeat(np.arange(len(lengths)), lengths)
    item = order[np.arange(len(row)) - offsets_of(lengths)[row]]
    free = ~np.asarray(placed[row, item], dtype=bool) if len(row) else np.empty(0, dtype=bool)
    row, item = row[free], item[free]
    place = np.arange(len(row)) - np.searchsorted(row, row)
    lists = np.full((len(lengths), k), -1)
    lists[row[place < k], place[place < k]] = item[place < k]
    return lists
