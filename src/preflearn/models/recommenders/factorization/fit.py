"""A fitted factorization."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import asdict, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled.lanes import padded, padded_copy
from preflearn.data import Data, Dataset, Preferences
from preflearn.data.labels import positions
from preflearn.data.tables import TableLike
from preflearn.errors import DataError, counted
from preflearn.models.recommenders.context import Context
from preflearn.models.recommenders.factorization.best import Catalogue
from preflearn.models.recommenders.factorization.learning import Learned, learn, open_settings, pose
from preflearn.models.recommenders.factorization.lists import FactorLists, ItemSide
from preflearn.models.recommenders.factorization.newcomers import Newcomers
from preflearn.models.recommenders.factorization.problem import (
    ASSESSORS,
    ITEMS,
    Settings,
    n_columns,
)
from preflearn.models.recommenders.factorization.training import Solution
from preflearn.models.recommenders.factorization.tuning import Validation
from preflearn.models.recommenders.features import read_features
from preflearn.models.recommenders.fit import MOST_GROWTH, RecommenderFit, Request
from preflearn.models.recommenders.heaps import filled
from preflearn.models.recommenders.observations import Observations, interactions
from preflearn.models.recommenders.validation import LIST_LENGTH
from preflearn.models.recommenders.workers import Workers
from preflearn.results.result import Result

if TYPE_CHECKING:
    from preflearn.models.recommenders.factorization.model import MatrixFactorization

_SIDES = ("assessor", "item")
# The share of the ratings' scale that their error is never taken to be under.
_LEAST_ERROR = 1e-6


class Factorization(RecommenderFit, FactorLists):
    """The vectors of a `MatrixFactorization`, and the answers that they give.

    Attributes:
        settings: The `factors`, `regularization` and so on that were given or chosen.
        mean: What every predicted rating starts from; 0 for clicks and without offsets.
        losses: The loss after each step of ALS, which solves for one side.
    """

    tag = "factorization"

    def __init__(
        self,
        model: "MatrixFactorization",
        observed: Observations,
        learned: Learned,
        threads: int | None,
    ) -> None:
        solution = learned.solution
        data = observed.data
        implicit = observed.implicit
        self._learned = learned
        self.settings = learned.settings
        self.seed = learned.seed
        self.mean = learned.centre
        self.losses = np.array(solution.losses)
        self.iterations = solution.iterations
        limits = None if implicit else (observed.ratings.min(), observed.ratings.max())
        side = ItemSide(
            labels=data.items,
            vectors=solution.vectors[ITEMS],
            observed=observed,
            factors=self.settings.factors,
            offsets=model.offsets and not implicit,
            centre=learned.centre,
            scale=learned.scale,
            limits=limits,
            least_liked=observed.least_liked,
            context=learned.context,
        )
        FactorLists.__init__(self, side, observed, solution.vectors[ASSESSORS], threads)
        kind = "clicks" if implicit else "ratings"
        title = f"Matrix factorization of {kind}, {counted(self.settings.factors, 'factor')}"
        notes = observed.notes + self._notes_on_settings(model)
        Result.__init__(self, model, data, title, notes)

    @property
    def item_factors(self) -> pd.DataFrame:
        """A row for each item, a column for each factor."""
        return self._side.factor_table(self._side.vectors, self.items)

    @property
    def item_offsets(self) -> pd.Series:
        """How far above the mean each item is rated; zeros in a model without offsets."""
        return self._side.offset_series(self._side.vectors, self.items, ITEMS)

    def columns_used(self, part: Preferences) -> set[Hashable]:
        """Of two ratings of one item, in whichever batches, the later counts."""
        used = super().columns_used(part)
        return used if self._observed.implicit else used | {"time"}

    def predict(
        self,
        new_data: Data | None = None,
        *,
        assessors: Iterable[Hashable] = (),
        assessor_features: "TableLike | None" = None,
    ) -> FactorLists:
        """The same answers for assessors who were not in the fit, without refitting.

        Args:
            new_data: Their ratings or clicks. An item that the fit lacks is passed over.
            assessors: Labels of further people, who have no history.
            assessor_features: Their features, if the fit has assessor features.
        """
        return self._newcomers.lists(new_data, assessors, assessor_features, self.threads)

    def update(
        self,
        more_data: Data,
        *,
        threads: int | None = None,
        assessor_features: "TableLike | None" = None,
        item_features: "TableLike | None" = None,
    ) -> Self:
        """A new fit of the old and the new data together, which starts from these vectors.

        The settings stay, until the data have doubled since they were chosen; then the fit starts
        afresh. If it has features, give those of the new assessors and items.
        """
        features = (
            self._more_features(ASSESSORS, assessor_features),
            self._more_features(ITEMS, item_features),
        )
        more = interactions(Dataset(more_data))
        data = interactions(Dataset([self.data, more]), features)
        observed = Observations(data, features, self.model.context)
        observed.build_on(self._observed)
        if threads is None:
            threads = self.threads
        start = None
        if observed.n_cells <= MOST_GROWTH * self._learned.cells_at_start:
            vectors = padded(len(data.assessors), self._vectors.shape[1])
            for number in range(len(self.data.parts)):
                known = self._vectors[self.data.assessor_codes(number)]
                vectors[data.assessor_codes(number)[: len(known)]] = known
            start = replace(self._learned, solution=Solution([vectors, self._side.vectors]))
        learned = learn(self.model, observed, self.seed, threads, start)
        return type(self)(self.model, observed, learned, threads)

    @cached_property
    def rating_error(self) -> float:
        """The root mean squared error of predicted ratings, on cells hidden from a trial fit."""
        if self._observed.implicit:
            raise NotImplementedError("Scores of clicks are not probabilities, and have no error.")
        if self._learned.validated is not None:
            return self._learned.validated
        with Workers(self.threads) as workers:
            problem = pose(self.model, self._observed, self._learned.scale).problem
            validation = Validation(problem, self.seed, workers)
            return validation.measure(self.settings) if validation.folds else problem.scale

    def pair_probabilities(
        self, a_codes: Array, b_codes: Array, assessor_codes: Array | None = None
    ) -> Array:
        """The probability that item a is rated above item b, if the two ratings differ.

        Each rating is taken as normal around its score, with `rating_error` as its deviation.
        Codes are positions in `items` and `assessors`; -1 or None is a person with no history.
        """
        from scipy.special import expit, log_ndtr

        scale = self._learned.scale
        spread = 2**0.5 * max(self.rating_error, _LEAST_ERROR * scale)
        people = np.asarray(-1 if assessor_codes is None else assessor_codes)
        # Indexing checks the codes, which the kernel trusts.
        items = np.arange(len(self.items))
        everyone = np.arange(-1, len(self.assessors))
        a, b, people = np.broadcast_arrays(items[a_codes], items[b_codes], everyone[people + 1])
        rows = np.maximum(people, 0)
        of_a = self._side.scores(self._vectors, rows, a)
        of_b = self._side.scores(self._vectors, rows, b)
        typical = np.average(self._vectors, axis=0, weights=self.data.assessor_weights)
        average = scale * (self._side.vectors * typical).sum(axis=1)
        gaps = np.where(people < 0, average[a] - average[b], of_a - of_b)
        # On a scale of stars, two ratings within half a step of each other are a tie.
        levels = np.unique(self._observed.ratings)
        tied = np.diff(levels).min() / 2 if len(levels) > 1 else 0.0
        above = log_ndtr((gaps - tied) / spread)
        below = log_ndtr((-gaps - tied) / spread)
        probabilities: Array = expit(above - below)
        return probabilities

    def saved_state(self) -> dict[str, Any]:
        """Arrays, tables, numbers and text from which `from_saved_state` rebuilds the fit."""
        learned = self._learned
        solution = learned.solution
        state = asdict(self.settings) | {
            "seed": str(self.seed),
            "choice": self.choice,
            "centre": learned.centre,
            "scale": learned.scale,
            "validated": learned.validated,
            "cells_at_start": learned.cells_at_start,
            "equations": solution.equations,
            "losses": self.losses,
            "iterations": solution.iterations,
            "settled": int(solution.settled),
            "context_effects": None if learned.context is None else learned.context.effects,
        }
        for number, side in enumerate(_SIDES):
            state[f"{side}_vectors"] = solution.vectors[number]
            state[f"{side}_coefficients"] = solution.coefficients[number]
            state[f"{side}_features"] = self._observed.features[number]
        return {name: value for name, value in state.items() if value is not None}

    @classmethod
    def from_saved_state(
        cls, model: "MatrixFactorization", data: Dataset, state: Mapping[str, Any]
    ) -> Self:
        """The fit that gave `state`."""
        settings = Settings(**{field.name: state[field.name] for field in fields(Settings)})
        features = (state.get("assessor_features"), state.get("item_features"))
        observed = Observations(data, features, model.context)
        solution = Solution(
            vectors=[padded_copy(state[f"{side}_vectors"]) for side in _SIDES],
            coefficients=[state.get(f"{side}_coefficients") for side in _SIDES],
            equations=state["equations"],
            losses=list(state["losses"]),
            iterations=int(state["iterations"]),
            settled=bool(state["settled"]),
        )
        offsets = model.offsets and not observed.implicit
        width = padded(0, n_columns(settings.factors, offsets)).shape[1]
        shapes = [(len(data.assessors), width), (len(data.items), width)]
        if [side.shape for side in solution.vectors] != shapes:
            raise DataError("The saved fit is damaged: its factors do not match its data.")
        context = None
        if observed.situations is not None:
            context = Context(observed.situations, observed.row_weights)
            context.effects = state["context_effects"]
        learned = Learned(
            settings=settings,
            solution=solution,
            seed=int(state["seed"]),
            centre=float(state["centre"]),
            scale=float(state["scale"]),
            context=context,
            validated=state.get("validated"),
            cells_at_start=int(state["cells_at_start"]),
        )
        fit = cls(model, observed, learned, None)
        fit.explain_choice(state.get("choice", ""))
        return fit

    @property
    def _popularity_name(self) -> str:
        return "clicked_by" if self._observed.implicit else "rating"

    @cached_property
    def _newcomers(self) -> Newcomers:
        return Newcomers(self._side, self._learned)

    def _for(self, person: int, request: Request) -> tuple[Array, Array]:
        return self._for_vector(self._vectors[person : person + 1], request)

    def _for_history(self, values: dict[int, float], request: Request) -> tuple[Array, Array]:
        return self._for_vector(self._newcomers.vector(values), request)

    def _for_vector(self, query: Array, request: Request) -> tuple[Array, Array]:
        catalogue = self._side.catalogue_of(request.allowed)
        codes, products = filled(*catalogue.best_for(query, request.barred, request.m))
        return codes, self._side.shown(products)

    def _nearest(self, item: int, request: Request) -> tuple[Array, Array]:
        likeness = self._side.likeness
        catalogue = likeness.catalogue
        if request.allowed is not None:
            catalogue = Catalogue(likeness.shrunk, np.intersect1d(request.allowed, likeness.known))
        query = likeness.directions[item : item + 1]
        codes, cosines = filled(*catalogue.best_for(query, request.barred, request.m))
        # An item without factors has no direction, and nothing is like it.
        return (codes, cosines) if np.count_nonzero(cosines) else (codes[:0], cosines[:0])

    def _more_features(self, side: int, table: "TableLike | None") -> pd.DataFrame | None:
        """A side's features, with the rows of `table` added or put in place of the old."""
        known = self._observed.features[side]
        key = _SIDES[side]
        if table is None:
            return known
        if known is None:
            raise ValueError(f"This fit has no {key} features. To add them, fit the model again.")
        new = read_features(table, key, known)
        return pd.concat([known[positions(new.index, known.index) < 0], new])

    def _notes_on_settings(self, model: "MatrixFactorization") -> tuple[str, ...]:
        learned = self._learned
        implicit = self._observed.implicit
        values = asdict(self.settings)
        chosen = ", ".join(f"{name}={values[name]:g}" for name in open_settings(model, implicit))
        notes = []
        if chosen and learned.validated is None:
            notes.append(f"There are too few data for validation, so the fit used {chosen}.")
        elif chosen:
            measure = f"NDCG@{LIST_LENGTH}" if implicit else "RMSE"
            notes.append(f"Chosen by validation ({measure} {learned.validated:.3g}): {chosen}.")
        if model.iterations is None and not learned.solution.settled:
            notes.append(
                f"The loss was still falling after {self.iterations} iterations. "
                "Ask for more, or for more regularization."
            )
        return tuple(notes)
