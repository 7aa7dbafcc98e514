"""The answers of a score model whose assessors have covariates."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Self, cast

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.display.overview import Overview
from preflearn.display.table import Table
from preflearn.inference import Draws
from preflearn.models.scores.answers import predictive_draws
from preflearn.models.scores.fit import ScoreFit, summarized
from preflearn.models.scores.likelihoods.term import Term
from preflearn.models.scores.posterior import SmoothPosterior
from preflearn.models.scores.predictors.base import Predictor, score_draws
from preflearn.models.scores.predictors.covariates import Context
from preflearn.models.scores.predictors.slopes import Slopes
from preflearn.results.views import ViewedFit

if TYPE_CHECKING:
    from preflearn.models.scores.mixture.posterior import MixturePosterior
    from preflearn.models.scores.model import ScoreModel

_NUMBERS_AT_ONCE = 2**21


class AtCovariates(ViewedFit[dict[str, object]]):
    """Every usual answer is for an average assessor, unless moved by `at`."""

    saved_as = "covariates"

    @property
    def covariates(self) -> dict[str, object]:
        """The values that `at` was given."""
        return self.viewpoint or {}

    @property
    def context(self) -> Context:
        return self._predictor.context

    def at(self, covariates: Mapping[str, object] | None = None, /, **named: object) -> Self:
        """The same fit, answering for assessors with these values: `fit.at(age=30)`.

        A covariate that is left out is at its average.
        """
        if not isinstance(covariates, Mapping | pd.Series | None):
            raise ValueError("Give each value with its covariate's name, as in at(age=30).")
        values = named if covariates is None else dict(covariates.items()) | named
        # A bad value is refused now, and not at the first answer.
        self.context.at(values)
        return self._moved(values)

    def effects(self) -> pd.DataFrame:
        """How each covariate shifts each item's score against the others, largest first.

        `effect` is for one more unit of a number, or for a level against the average assessor.
        It has an `sd`, 95% limits `low` and `high`, and the `probability` that it is positive.
        """
        return self._effects_of(self.draws["slopes"])

    def _effects_of(self, draws: Array) -> pd.DataFrame:
        tables = {}
        for number, name in enumerate(self.context.columns):
            slopes = draws[:, :, number].reshape(-1, len(self.items))
            table = pd.DataFrame(summarized(slopes), self.items).rename(columns={"mean": "effect"})
            table["probability"] = (slopes > 0).mean(axis=0)
            tables[name] = table.sort_values("effect", ascending=False)
        return pd.concat(tables, names=["covariate"])

    def overview(self) -> Overview:
        whole = super().overview()
        effects = self.effects().rename(columns={"probability": "p_positive"})
        caption = "How the covariates shift each score: per unit, or against the average assessor."
        table = Table("effects", effects, caption, ["p_positive"], heading="Who prefers what")
        return replace(whole, tables=(*whole.tables, table))

    @property
    def _predictor(self) -> Slopes:
        predictor = cast("SmoothPosterior | MixturePosterior", self.posterior).predictor
        assert isinstance(predictor, Slopes)
        return predictor

    def _changed_draws(self, draws: Draws) -> Draws:
        if not self.covariates:
            return {}
        offsets = self.context.at(self.covariates) - self.context.centres
        return score_draws(draws["scores"] + offsets @ draws["slopes"])

    def _caption(self) -> str:
        columns = self.context.at(self.covariates)
        places = []
        for name, span in self.context.spans.items():
            if self.context.levels[name] is not None:
                value = self.covariates.get(name, "the mix in the data")
            elif name in self.covariates:
                value = f"{columns[span.start]:g}"
            else:
                value = f"{columns[span.start]:g} (its average)"
            places.append(f"{name} = {value}")
        return f". Answers for {', '.join(places)}."

    def _cautions(self) -> tuple[str, ...]:
        context = self.context
        columns = context.at(self.covariates)
        notes = []
        for name, span in context.spans.items():
            value = columns[span.start]
            low = context.lows[span.start]
            high = context.highs[span.start]
            if context.levels[name] is None and not low <= value <= high:
                notes.append(
                    f"The data have {name} from {low:g} to {high:g}, so the answers at {value:g} "
                    "rest on a straight line alone."
                )
        return tuple(notes)


class ContextFit(AtCovariates, ScoreFit):
    """The fit of one group.

    In predictions, an assessor of the data answers at her own average covariates, and a new row at
    its own.
    """

    model: "ScoreModel"
    posterior: SmoothPosterior

    def _own_probabilities(self, a: Array, b: Array, assessors: Array) -> Array:
        coefficients = predictive_draws(self._predictor.coefficients(self.run.draws))
        others = self._predictive_sample().parameters
        found = np.empty(len(a))
        step = max(1, _NUMBERS_AT_ONCE // len(coefficients))
        for start in range(0, len(a), step):
            rows = slice(start, start + step)
            conditions = self._own_conditions[assessors[rows]]
            design = self._predictor.design(a[rows], conditions)
            design -= self._predictor.design(b[rows], conditions)
            gaps = coefficients @ design.T
            found[rows] = self.model.win_probability(gaps, others).mean(axis=0)
        return found

    def _mean_coefficients(self) -> tuple[Predictor, Array]:
        return self._predictor, self._predictor.coefficients(self.run.draws).mean(axis=0)

    @cached_property
    def _own_conditions(self) -> Array:
        return self._predictor.own_conditions(self.data)

    def _predictive(self, term: Term, data: Dataset, part_number: int) -> tuple[Term, Array]:
        coefficients = self._predictor.coefficients(self.run.draws)
        return self._predictor.applied(term, data, part_number), coefficients
