"""Choose the settings that the user left out, by the lists that they give."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from preflearn.arrays import Array
from preflearn.deadline import OutOfTime
from preflearn.inference.progress import ProgressBar
from preflearn.models.recommenders.item_to_item.sums import Rows, best_sums
from preflearn.models.recommenders.item_to_item.weights import Evidence, Settings
from preflearn.models.recommenders.lists import best_first
from preflearn.models.recommenders.validation import (
    LIST_LENGTH,
    Fold,
    ListValidation,
    lists_by_one_order,
)

USUAL = Settings(regularization=200, neighbours=0.5, fading=0.3, liking=0.25, popularity=0)
# The values that each setting may take, in the order in which the settings are searched.
_LADDERS: dict[str, tuple[float, ...]] = {
    "fading": (0, 0.03, 0.1, 0.3, 1, 3),
    "neighbours": (0, 0.25, 0.5, 0.75, 1),
    "regularization": (1, 10, 50, 200, 800, 3000, 12_000, 50_000),
    "liking": (0, 0.25, 1, 2, 4),
}
_POPULARITIES: tuple[float, ...] = (0.03, 0.1, 0.3, 0.6)
# The usual settings suit most data, so a move must gain this many standard errors.
_ERRORS_TO_MOVE = 1.0
_USUAL_TRIALS = 16


class Tuned(NamedTuple):
    """Settings, and each tested person's NDCG under them and under popularity, if measured."""

    settings: Settings
    gains: Array | None = None
    popular_gains: Array | None = None
    finished: bool = True


class Search:
    """Climbs one setting at a time, and ends with popularity unless that is beaten.

    Args:
        given: The fields of `Settings` that are not to be chosen.
    """

    def __init__(
        self, validation: ListValidation, given: dict[str, float], threads: int | None
    ) -> None:
        self.validation = validation
        self.given = given
        self.threads = threads
        self.best = replace(USUAL, **given)
        self._evidence = [Evidence(fold.known, threads) for fold in validation.folds]
        self._measured: dict[Settings, Array] = {}
        self._bar = ProgressBar("Choosing settings")

    def run(self) -> Tuned:
        validation = self.validation
        if not validation.folds:
            return Tuned(self.best)
        popular = validation.gains(
            lists_by_one_order(best_first(fold.known.popularity), fold.theirs.matrix, LIST_LENGTH)
            for fold in validation.folds
        )
        finished = False
        with suppress(OutOfTime), self._bar:
            for name in _LADDERS:
                if name not in self.given:
                    self._climb(name)
            self._weigh_popularity(popular)
            finished = True
        if self.best.popularity == 1:
            return Tuned(self.best, popular, popular, finished)
        return Tuned(self.best, self._measured.get(self.best), popular, finished)

    def _climb(self, name: str) -> None:
        if name == "regularization" and self.best.neighbours == 1:
            return
        ladder = _LADDERS[name]
        start = ladder.index(getattr(self.best, name))
        for values in (ladder[start + 1 :], ladder[:start][::-1]):
            before = self.best
            furthest = before
            # Small gains may add up to a clear one.
            for value in values:
                trial = replace(before, **{name: value})
                if not self._leads(trial, furthest, 0):
                    break
                furthest = trial
                if self._leads(trial, before, _ERRORS_TO_MOVE):
                    self.best = trial
            if self.best != before:
                return

    def _weigh_popularity(self, popular: Array) -> None:
        """Where there is no clear lead over popularity, a list stays close to it."""
        validation = self.validation
        gains = self._gains(self.best)
        if "popularity" in self.given:
            return
        shares = _POPULARITIES
        if validation.leads(gains, popular, 2):
            shares = (0, *shares)
        trials = [replace(self.best, popularity=share) for share in shares]
        self.best = max(trials, key=lambda trial: validation.mean(self._gains(trial)))
        if not validation.leads(self._gains(self.best), popular, _ERRORS_TO_MOVE):
            self.best = replace(self.best, popularity=1)

    def _leads(self, settings: Settings, rival: Settings, errors: float) -> bool:
        rival_gains = self._gains(rival)
        return self.validation.leads(self._gains(settings), rival_gains, errors)

    def _gains(self, settings: Settings) -> Array:
        if settings not in self._measured:
            pairs = zip(self._evidence, self.validation.folds, strict=True)
            lists = [self._lists(settings, evidence, fold) for evidence, fold in pairs]
            self._measured[settings] = self.validation.gains(lists)
            self._bar.show(len(self._measured) / _USUAL_TRIALS)
        return self._measured[settings]

    def _lists(self, settings: Settings, evidence: Evidence, fold: Fold) -> Array:
        queries = Rows.of(settings.queries(fold.theirs))
        weights = Rows.of(evidence.weights(settings))
        base = settings.base(fold.known.popularity)
        return best_sums(queries, weights, base, queries, LIST_LENGTH, self.threads)[0]
