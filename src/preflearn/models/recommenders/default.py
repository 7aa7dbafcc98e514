"""The recommender for those who name none."""

from dataclasses import dataclass

from preflearn.arrays import Array
from preflearn.data import Data, Dataset
from preflearn.deadline import Deadline, out_of_time
from preflearn.inference import Settings as RunSettings
from preflearn.inference import seed_or_random
from preflearn.models.base import Model
from preflearn.models.recommenders.factorization import learning as factoring
from preflearn.models.recommenders.factorization import tuning as trials
from preflearn.models.recommenders.factorization.fit import Factorization
from preflearn.models.recommenders.factorization.model import MatrixFactorization
from preflearn.models.recommenders.factorization.problem import Problem, Settings
from preflearn.models.recommenders.fit import RecommenderFit
from preflearn.models.recommenders.histories import Histories, only_cells
from preflearn.models.recommenders.item_to_item.fit import ItemToItemFit
from preflearn.models.recommenders.item_to_item.learning import (
    CHOOSING_SHARE,
    learn,
    tune,
    tuning_notes,
)
from preflearn.models.recommenders.item_to_item.model import ItemToItem
from preflearn.models.recommenders.observations import Observations, interactions
from preflearn.models.recommenders.validation import ListValidation
from preflearn.models.recommenders.workers import Workers

# Tuning a factorization takes many fits. It is done if a first one reaches this share of the lead.
_WITHIN_REACH = 0.95
# The factorization must lead by so many standard errors. It is the less steady on small data.
_ERRORS_TO_WIN = 1.0


@dataclass(frozen=True, repr=False)
class Recommender(Model):
    """Fits whichever of `ItemToItem`, `MatrixFactorization` and popularity gives the best lists.

    It hides each person's latest items, or without times some at random, and sees whose lists
    find those that she clicked or liked. The result is the winner's, with a note that says why.

    Example:
        >>> import preflearn as pf
        >>> fit = Recommender().fit(pf.simulate.clicks(300, 60, seed=1), seed=1)
        >>> fit.recommend(3, [0]).shape
        (3, 4)
    """

    def fit(
        self,
        data: Data,
        seed: int | None = None,
        threads: int | None = None,
        max_seconds: float = 600,
    ) -> RecommenderFit:
        """It takes the same arguments as `ItemToItem.fit`."""
        seed = seed_or_random(seed)
        RunSettings(seed, max_seconds=max_seconds, threads=threads)
        with Deadline(max_seconds).applied() as deadline:
            observed = Observations(self._dataset(interactions(Dataset(data))))
            return _Contest(observed, seed, threads).winner(deadline)


class _Contest:
    """The families, on the same hidden items."""

    def __init__(self, observed: Observations, seed: int, threads: int | None) -> None:
        self.observed = observed
        self.seed = seed
        self.threads = threads
        self.histories = Histories.of(observed, observed.least_liked)
        self.validation = ListValidation(self.histories, seed)

    def winner(self, deadline: Deadline) -> RecommenderFit:
        model = ItemToItem()
        validation = self.validation
        gains: dict[str, Array] = {}
        fit: RecommenderFit | None = None
        with Deadline(CHOOSING_SHARE * deadline.remaining).applied():
            tuned = tune(model, self.histories, validation, self.threads)
            leader = "popularity" if tuned.settings.popularity == 1 else "the item-to-item model"
            if tuned.gains is not None and tuned.popular_gains is not None:
                gains = {leader: tuned.gains, "popularity": tuned.popular_gains}
                fit, of_factors = self._factorization(tuned.gains)
                if not out_of_time():
                    gains["matrix factorization"] = of_factors
        if fit is None:
            notes = tuning_notes(model, self.histories, validation, tuned)
            learned = learn(self.histories, tuned.settings, self.seed, notes, self.threads)
            fit = ItemToItemFit(model, self.observed, self.histories, learned, self.threads)
            if learned.settings != tuned.settings:
                return fit
        else:
            leader = "matrix factorization"
        if gains:
            means = ", ".join(f"{name} {validation.mean(each):.3f}" for name, each in gains.items())
            fit.explain_choice(f"Validation chose {leader}. {validation.description}: {means}.")
        return fit

    def _factorization(self, to_beat: Array) -> tuple[Factorization | None, Array]:
        """The fit if it wins, and each person's NDCG under the best settings tried."""
        model = MatrixFactorization()
        validation = self.validation
        problem = factoring.pose(model, self.observed, None).problem
        search = trials.Search(problem, factoring.given_settings(model, problem.implicit))
        gains = self._gains(problem, search.settings(search.point))
        if validation.mean(gains) < _WITHIN_REACH * validation.mean(to_beat) or out_of_time():
            return None, gains
        learned = factoring.learn(model, self.observed, self.seed, self.threads)
        gains = self._gains(problem, learned.settings)
        if out_of_time() or not validation.leads(gains, to_beat, _ERRORS_TO_WIN):
            return None, gains
        return Factorization(model, self.observed, learned, self.threads), gains

    def _gains(self, problem: Problem, settings: Settings) -> Array:
        lists = []
        with Workers(self.threads) as workers:
            for fold in self.validation.folds:
                known = problem.with_cells(only_cells(problem.matrix, fold.kept))
                solution = trials.trial_solution(known, settings, self.seed, workers)
                lists.append(trials.lists_of(solution, known, fold.people, workers))
        return self.validation.gains(lists)
